"""The error of the α-β time on every row of a folder of measured nccl-tests tables.

The folder has an index.csv that describes each table's cluster. A cluster is modelled by its GPU
generation, its NVLink domain and its NICs, on a fabric that does not block. All else is default.
"""

import csv
import json
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import MIB

# Tables are rounded to whole elements, so "256 MiB" may be a little less.
LARGE = 255 * MIB
OPERATIONS = {"alltoall": "all_to_all", "sendrecv": "send_recv"}
SCALE_UP = {"nvlink3": "A100", "nvlink4": "G?H[12]00", "nvlink5": "G?B[23]00"}
# In view when the presets were chosen.
SEEN_CLUSTERS = {
    "nvidia_h100",
    "xxrjun_h100",
    "oracle_quickstart_h100",
    "aws_samples_h100",
    "nebius_h200",
    "azure_a100",
    "argonne_lcf_a100",
    "oracle_quickstart_a100",
    "coreweave_a100",
}


@dataclass
class Row:
    table: dict[str, str]
    size: int
    error: float


def number(cell: str, otherwise: int) -> int:
    """Of a cell such as "400 (inferred)"."""
    found = re.match(r"\d+", cell)
    return int(found[0]) if found else otherwise


def scale_up(table: dict[str, str]) -> str | None:
    return next((name for name, gpu in SCALE_UP.items() if re.match(gpu, table["gpu"])), None)


def experiment(table: dict[str, str]) -> str:
    ranks, in_node = int(table["ranks"]), int(table["gpus_per_node"])
    in_server = in_node
    if "multi-node NVLink" in table["transport"]:
        in_server = min(ranks, number(table["nvlink_domain_gpus"], in_node))
    nics = (
        in_node if "per GPU" in table["nics_per_node"] else number(table["nics_per_node"], in_node)
    )
    gbps = number(table["nic_gbps"], 200 if scale_up(table) == "nvlink3" else 400) * nics / in_node
    rails = f"'rail_optimized', servers = {ranks // in_server}"
    # A rack's NVLink domain is one server, with more GPUs than a fabric has rails.
    topology = f"kind = {rails}" if in_server <= 8 else f"kind = 'clos', hosts = {ranks}"
    topology += f", gpus_per_server = {in_server}, link_rate = '{gbps:g}Gbps'"
    if in_server > 1 and scale_up(table):
        topology += f", scale_up = '{scale_up(table)}'"
    operation = OPERATIONS.get(table["collective"], table["collective"])
    job = f"kind = 'collective', operation = '{operation}', size = '1MiB'"
    return f"topology = {{ {topology} }}\njob = {{ {job} }}\n"


def compare(program: Path, folder: Path, table: dict[str, str]) -> list[Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(experiment(table))
        file.flush()
        against = f"--against={folder / table['name']}.csv"
        command = [str(program), "compare", file.name, "--analytic-only", "--json", against]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return [Row(table, row["size_bytes"], row["error"]) for row in json.loads(done.stdout)["rows"]]


def measure_rows(program: Path, folder: Path) -> list[Row]:
    with (folder / "index.csv").open(newline="") as index:
        return [row for table in csv.DictReader(index) for row in compare(program, folder, table)]


def groups(rows: list[Row]) -> dict[str, list[Row]]:
    blind = [row for row in rows if row.table["cluster"] not in SEEN_CLUSTERS]
    nvidia = [row for row in blind if scale_up(row.table)]
    return {
        "In view when the presets were set": [
            row for row in rows if row.table["cluster"] in SEEN_CLUSTERS
        ],
        "Blind": blind,
        "Blind: NVIDIA, one node": [row for row in nvidia if row.table["nodes"] == "1"],
        "Blind: NVIDIA, several nodes": [row for row in nvidia if row.table["nodes"] != "1"],
        "Blind: AMD, taken for H100s": [row for row in blind if not scale_up(row.table)],
        "Blind: graded A or B": [row for row in blind if row.table["grade"] != "C"],
        "All": rows,
    }


def median_error(rows: list[Row], least: int = 0) -> str:
    errors = [abs(row.error) for row in rows if row.size >= least]
    return f"{statistics.median(errors):.1%}" if errors else ""


def print_summary(named_rows: dict[str, list[Row]]) -> None:
    print("| | Tables | Rows | Median error | From 256 MiB | Most too fast | Most too slow |")
    print("|---|---|---|---|---|---|---|")
    for name, rows in named_rows.items():
        errors = [row.error for row in rows]
        tables = len({row.table["name"] for row in rows})
        print(
            f"| {name} | {tables} | {len(rows)} | {median_error(rows)} "
            f"| {median_error(rows, LARGE)} | {min(errors):+.1%} | {max(errors):+.1%} |"
        )
    print()


def accuracy(program: Path, folder: Path) -> None:
    rows = measure_rows(program, folder)
    by_table: dict[str, list[Row]] = {}
    for row in rows:
        by_table.setdefault(row.table["name"], []).append(row)
    print_summary(by_table)
    print_summary(groups(rows))
