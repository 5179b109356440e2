"""The first page's figures for accuracy are the measured ones."""

import re
import statistics

import pytest
from accuracy import LARGE, groups, measure_rows


def test_the_readme_gives_the_blind_error(fabricsim, shared):
    folder = shared / "data/nccl"
    rows = measure_rows(fabricsim.path, folder)
    tables = {row.table["name"] for row in rows}
    assert len(rows) == sum(len((folder / f"{t}.csv").read_text().split()) - 1 for t in tables)

    readme = " ".join((fabricsim.root / "README.md").read_text().split())
    stated = re.search(r"error of (\d+)% from 256 MiB up, and of (\d+)% over all sizes", readme)
    for percent, least in zip(stated.groups(), (LARGE, 0), strict=True):
        errors = [abs(row.error) for row in groups(rows)["Blind"] if row.size >= least]
        assert 100 * statistics.median(errors) == pytest.approx(int(percent), abs=1)
