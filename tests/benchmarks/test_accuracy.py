"""The manual's figures for accuracy are the measured ones."""

import re

import pytest
from accuracy import LARGE, is_healthy, measure_rows, median_error
from fit import blind_rows


def stated(fabricsim, page, pattern):
    text = " ".join((fabricsim.root / page).read_text().split())
    return [float(percent) / 100 for percent in re.search(pattern, text).groups()]


def medians(rows):
    return [median_error(rows, LARGE), median_error(rows)]


def test_the_manual_gives_the_error_of_the_presets(fabricsim, shared):
    folder = shared / "data/nccl"
    rows = measure_rows(fabricsim.path, folder)
    tables = {row.table["name"] for row in rows}
    assert len(rows) == sum(len((folder / f"{t}.csv").read_text().split()) - 1 for t in tables)
    pattern = r"they are off by ([\d.]+)% from 256 MiB up and ([\d.]+)% over all sizes"
    healthy = [row for row in rows if is_healthy(row.table)]
    assert medians(healthy) == pytest.approx(
        stated(fabricsim, "docs/validation.md", pattern), abs=0.002
    )


def test_the_readme_gives_the_blind_error(fabricsim, shared):
    rows = blind_rows(fabricsim.path, shared / "data/nccl", [])
    pattern = r"error of ([\d.]+)% from 256 MiB up, and of ([\d.]+)% over all sizes"
    assert medians(rows) == pytest.approx(stated(fabricsim, "README.md", pattern), abs=0.003)
