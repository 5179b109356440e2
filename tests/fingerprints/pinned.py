"""The pinned results. `./dev pin` runs this file, which writes table.csv anew."""

import csv
import json
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TABLE = HERE / "table.csv"
COUNTERS = ["packet_hops", "ecn_marks", "cnps", "pfc_pauses", "drops", "retransmits"]


def experiments() -> dict[str, Path]:
    """Every small bundled example, and a case of each job kind and trace format."""
    return {
        str(path.relative_to(folder.parent).with_suffix("")): path
        for folder in (ROOT / "experiments/configs", HERE / "cases")
        for path in sorted(folder.rglob("*.toml"))
        if path.parent.name != "real_size"
    }


def measure(name: str) -> dict[str, str]:
    program = ROOT / "build/bin/fabricsim"
    command = [str(program), "run", str(experiments()[name]), "--no-output", "--json"]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return {
        "experiment": name,
        "fingerprint": summary["fingerprint"],
        **{
            figure: " ".join(f"{job[figure]:.3f}" for job in summary["jobs"])
            for figure in ("time_us", "alpha_beta_us", "lower_bound_us")
        },
        **{counter: _cell(summary["counters"][counter]) for counter in COUNTERS},
    }


def _cell(count: int | None) -> str:
    return "" if count is None else str(count)


def pinned_rows() -> dict[str, dict[str, str]]:
    with TABLE.open(newline="") as file:
        return {row["experiment"]: row for row in csv.DictReader(file)}


if __name__ == "__main__":
    rows = [measure(name) for name in experiments()]
    with TABLE.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
