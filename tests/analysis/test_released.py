"""A result file of each released format must open, whole, in every later release."""

from pathlib import Path

import h5py
import pytest

import fabricsim as fs
from fabricsim.report.command_line import main

FORMAT_1 = Path(__file__).parent / "released/format_1.h5"


def test_every_column_and_series_of_format_1_opens():
    run = fs.load(FORMAT_1)
    with h5py.File(FORMAT_1) as file:
        assert file.attrs["format_version"] == 1
        for name in ("jobs", "flows", "nodes", "ports", "events/pfc", "events/drops"):
            assert set(file[name]) <= set(run.table(name).columns)
    assert run.jobs.time_us[0] == pytest.approx(14.16312)
    assert list(run.flows.delivered_bytes) == [200_000] * 2
    assert run.series("queue_bytes").max().max() == run.ports.peak_queue_bytes.max()


def test_format_1_makes_a_report(tmp_path):
    assert main([str(FORMAT_1), "-o", str(tmp_path / "report.html")]) == 0
    assert "PFC pauses" in (tmp_path / "report.html").read_text()


def test_a_sweep_of_version_0_2_opens_and_ranks(tmp_path):
    path = FORMAT_1.with_name("sweep_0_2.h5")
    sweep = fs.load_sweep(path)
    with h5py.File(path) as file:
        assert set(file["points"]) == set(sweep.points.columns)
    # As that version printed them.
    best = sweep.best("algbw_GBps")
    assert list(best["topology.spines"]) == [4, 2, 1]
    assert list(best["mean"]) == pytest.approx([117.923, 105.094, 97.698], abs=1e-3)
    assert list(best["margin_95"]) == pytest.approx([55.177, 0.0, 31.862], abs=1e-3)
    assert main([str(path), "-o", str(tmp_path / "report.html")]) == 0
