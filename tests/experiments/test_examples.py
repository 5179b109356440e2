"""The shipped examples, the reference page, and the experiments in ../shared."""

from pathlib import Path

import h5py
import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "experiments/configs").rglob("*.toml"))
REAL_SIZE = [path for path in EXAMPLES if path.parent.name == "real_size"]
SMALL = [path for path in EXAMPLES if path not in REAL_SIZE]


def rerun(fabricsim, summary, **options):
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        resolved = fabricsim.write("elsewhere/resolved.toml", file.attrs["config"])
    return fabricsim.json("run", resolved, "--no-output", **options)


@pytest.mark.parametrize("example", SMALL, ids=lambda path: path.stem)
def test_an_example_runs_and_its_resolved_config_repeats_it(fabricsim, example):
    status = 3 if "deadlock" in example.stem else 0
    summary = fabricsim.json("run", example, status=status)
    again = rerun(fabricsim, summary, status=status)
    assert again["fingerprint"] == summary["fingerprint"]
    assert all(finding in summary["findings"] for finding in again["findings"])
    for job in summary["jobs"] if status == 0 else []:
        assert job["time_us"] >= job["lower_bound_us"]
    if "\n[sweep]" in example.read_text():
        assert "only 'fabricsim sweep'" in fabricsim("check", example).stderr
        assert len(fabricsim.json("sweep", example)["points"]) > 1


@pytest.mark.parametrize("example", REAL_SIZE, ids=lambda path: path.stem)
def test_an_example_of_real_size_is_sound_and_takes_the_flow_engine(fabricsim, example):
    assert fabricsim.json("check", example)["engine"] == "flow"


def test_each_example_is_listed_with_a_whole_sentence(fabricsim):
    lines = fabricsim("example").stdout.splitlines()
    assert len(lines) == len(EXAMPLES) and all(line.endswith((".", "?")) for line in lines)


def test_the_reference_page_is_current(fabricsim):
    page = (fabricsim.root / "docs/config.md").read_text()
    assert page == fabricsim("reference").stdout, "run: ./dev run reference > docs/config.md"


def test_ring_on_a_star_takes_the_textbook_time(fabricsim, shared):
    summary = fabricsim.json("run", shared / "experiments/allreduce_star.toml")
    job = summary["jobs"][0]
    assert [job["time_us"], job["alpha_beta_us"]] == pytest.approx([2629.5] * 2, rel=0.002)
    assert [summary["counters"][name] for name in ("ecn_marks", "pfc_pauses", "drops")] == [0] * 3
    assert summary["findings"] == []


def test_ring_on_rails_has_a_healthy_cluster_s_bandwidth(fabricsim, shared):
    job = fabricsim.json("run", shared / "experiments/allreduce_rail.toml")["jobs"][0]
    assert 330 <= job["busbw_GBps"] <= 392
    assert job["time_us"] == pytest.approx(job["alpha_beta_us"], rel=0.1)


def test_incast_with_and_without_congestion_control(fabricsim, shared):
    experiment = shared / "experiments/incast.toml"
    summary = fabricsim.json("run", experiment)
    counters = summary["counters"]
    assert counters["ecn_marks"] > 0 and counters["cnps"] > 0 and counters["drops"] == 0
    assert summary["flows"]["max_fct_us"] <= 1.5 * 2742
    bare = ["switch.buffer=unlimited", "pfc.enabled=false", "transport.congestion_control=none"]
    summary = fabricsim.json("run", experiment, set=bare)
    assert summary["flows"]["max_fct_us"] == pytest.approx(2742, rel=0.002)
    assert summary["counters"]["peak_queue_bytes"] == pytest.approx(125.9 * 2**20, rel=0.01)


def test_permutation_has_one_fingerprint(fabricsim, shared):
    experiment = shared / "experiments/permutation.toml"
    one, two = (fabricsim.json("run", experiment, "--threads", threads) for threads in (1, 2))
    assert one == two
    assert one["counters"]["packet_hops"] == pytest.approx(3.0e6, rel=0.05)
    assert one["counters"]["drops"] == 0


def test_websearch_finishes_without_drops(fabricsim, shared):
    summary = fabricsim.json("run", shared / "experiments/websearch.toml")
    assert (summary["flows"]["finished"], summary["counters"]["drops"]) == (3201, 0)


def test_the_ring_of_switches_deadlocks_as_check_foretells(fabricsim, shared):
    experiment = shared / "experiments/deadlock.toml"
    summary = fabricsim.json("run", experiment, status=3)
    assert (summary["status"], summary["counters"]["drops"]) == ("deadlock", 0)
    assert len(summary["deadlock_cycle"]) == 8
    assert summary["deadlock_cycle"] == fabricsim.json("check", experiment)["deadlock_cycle"]
    assert rerun(fabricsim, summary, status=3)["fingerprint"] == summary["fingerprint"]
