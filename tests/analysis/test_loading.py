"""Running experiments from Python, and reading their files."""

import shutil
import statistics
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import fabricsim as fs


@pytest.fixture
def copy(two_jobs):
    return Path(shutil.copy(two_jobs.path, "copy.h5"))


def test_tables_have_the_files_values_units_and_words(two_jobs):
    incast = two_jobs.flows[two_jobs.flows["job"] == 0]
    assert list(incast["size_bytes"]) == [2 * 2**20] * 7
    assert two_jobs.flows.attrs["units"]["fct_us"] == "us"
    assert two_jobs.flows["uses_nic"].dtype == bool
    assert two_jobs.jobs["name"][1].endswith("训练")
    assert list(two_jobs.findings["severity"]) == [
        finding["severity"] for finding in two_jobs.summary["findings"]
    ]
    busiest = two_jobs.ports["utilisation"].idxmax()
    assert two_jobs.ports["name"][busiest] == two_jobs.summary["busiest_port"]["name"]
    assert two_jobs.table("events/pfc")["pause"].any()


def test_series_add_up_to_the_counters_of_their_ports(two_jobs):
    rates = two_jobs.series("throughput_Gbps")
    sent = rates.sum() * rates.attrs["interval_us"] * 1000 / 8
    assert np.allclose(sent, two_jobs.ports["wire_bytes"][rates.columns], rtol=1e-4)
    assert rates.attrs["unit"] == "Gb/s"
    assert two_jobs.series("throughput_Gbps", [9, 2]).equals(rates[[9, 2]])


def test_what_the_file_lacks_is_named(two_jobs):
    with pytest.raises(ValueError, match="no series queue, only .*queue_bytes"):
        two_jobs.series("queue")
    with pytest.raises(ValueError, match="999 is not a row number of `ports`"):
        two_jobs.series("queue_bytes", [999])
    with pytest.raises(ValueError, match="no table events/packets, only .*events/pfc"):
        two_jobs.table("events/packets")


def test_series_are_read_late_but_never_from_another_run(copy, config):
    run = fs.load(copy)
    with h5py.File(copy, "r+") as file:
        file["series/queue_bytes"][0, 0] = 123
    assert run.series("queue_bytes").iloc[0, 0] == 123
    fs.run(config, output=copy)
    with pytest.raises(fs.FormatError, match="now holds another run"):
        run.series("queue_bytes")


def test_new_columns_and_categories_need_no_new_package(copy):
    with h5py.File(copy, "r+") as file:
        kind = h5py.enum_dtype({"late": 7, "early": 2})
        column = file["jobs"].create_dataset("mood", data=[7, 2], dtype=kind)
        column.attrs.update(unit="text", description="New")
    assert list(fs.load(copy).jobs["mood"]) == ["late", "early"]


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_truncated_file_is_refused(copy, share):
    whole = copy.read_bytes()
    copy.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(fs.FormatError, match="copy.h5 is truncated"):
        fs.load(copy)


def test_other_files_are_refused(copy, config, grid):
    with pytest.raises(FileNotFoundError):
        fs.load("absent.h5")
    with pytest.raises(fs.FormatError, match="not an HDF5 file"):
        fs.load(config)
    h5py.File("other.h5", "w").close()
    with pytest.raises(fs.FormatError, match="not one that fabricsim wrote"):
        fs.load("other.h5")
    with pytest.raises(fs.FormatError, match="read it with load_sweep"):
        fs.load(grid.path.parent)
    with pytest.raises(fs.FormatError, match=r"read it with load\(\)"):
        fs.load_sweep(copy)
    Path("sweep.journal").touch()
    with pytest.raises(fs.FormatError, match="run it again to resume it"):
        fs.load_sweep(".")
    with h5py.File(copy, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(fs.FormatError, match="has format 2.*update the package"):
        fs.load(copy)


def test_overrides_of_each_type_reach_the_program(config):
    overrides = {
        "seed": np.int64(7),
        "pfc.enabled": False,
        "ecn.pmax": 0.5,
        "job.0.hosts": np.array([4, 2]),
        "job.0.name": 'a "b" $HOME',
        "topology.kind": "fat_tree",
        "topology.k": 4,
        "topology.hosts": None,
    }
    resolved = tomllib.loads(fs.run(config, overrides).config)
    assert (resolved["seed"], resolved["pfc"]["enabled"], resolved["ecn"]["pmax"]) == (
        7,
        False,
        0.5,
    )
    assert (resolved["job"][0]["hosts"], resolved["job"][0]["name"]) == ([4, 2], 'a "b" $HOME')
    assert fs.topology(config, {"topology.hosts": 6})["hosts"] == 6
    assert fs.traffic(config, {"topology.hosts": 6})["jobs"][0]["ranks"] == 6
    lossy = fs.check(config, {"topology.loss": 1e-4})
    assert "long_timeout" in [finding["kind"] for finding in lossy["findings"]]


def test_the_programs_refusal_is_raised(config, monkeypatch):
    with pytest.raises(fs.CommandError, match="ecn.kmim"):
        fs.run(config, {"ecn.kmim": "1KB"})
    monkeypatch.setenv("FABRICSIM", "./absent")
    with pytest.raises(fs.CommandError, match="cannot find the program ./absent"):
        fs.run(config)


def test_an_unfinished_run_has_no_time(unfinished):
    assert unfinished.status == "time_limit"
    assert unfinished.jobs["time_us"].isna().all()


def test_settings_have_students_interval(grid):
    assert grid.parameters == ["ecn.kmin", "ecn.kmax", "ecn.pmax"]
    times = grid.points["max_fct_us"][6:9]
    setting = grid.settings("max_fct_us").iloc[2]
    assert setting["mean"] == pytest.approx(statistics.mean(times))
    assert setting["margin_95"] > 0
    assert setting["margin_95"] == pytest.approx(4.302653 * statistics.stdev(times) / 3**0.5)
    assert grid.trace(7).fingerprint == grid.points["fingerprint"][7]


@pytest.mark.parametrize("figure", ["max_fct_us", "algbw_GBps"])
def test_the_ranking_is_the_programs(fabricsim, config, figure):
    lines = ["sweep.ecn.kmin=['25KB', '400KB', '100KB']", "sweep.seed=[1, 2]"]
    printed = fabricsim.json("sweep", config, "-o", "out", "--best", figure, set=lines)["best"]
    best = fs.load_sweep("out").best(figure)
    assert list(best["ecn.kmin"]) == [row["parameters"]["ecn.kmin"] for row in printed]
    assert np.allclose(best["margin_95"], [row["margin_95"] for row in printed], rtol=1e-3)


def test_edited_points_are_ranked_as_the_program_ranks(grid):
    edited = fs.load_sweep(grid.path)
    edited.points["mine"] = 0
    for figure in ("max_fct_us", "algbw_GBps", "busbw_GBps"):
        pd.testing.assert_frame_equal(edited.best(figure), grid.best(figure))


def test_a_setting_with_an_unfinished_seed_is_not_ranked(grid):
    sweep = fs.load_sweep(grid.path)
    sweep.points.loc[4, "status"] = "deadlock"
    assert sorted(sweep.best().index) == [0, 2, 3, 4, 5]


def test_the_package_has_the_programs_version(fabricsim, two_jobs):
    project = tomllib.loads((fabricsim.root / "analysis/pyproject.toml").read_text())["project"]
    assert project["version"] == two_jobs.version
