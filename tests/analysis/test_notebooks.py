"""Each notebook runs from top to bottom, and gives its answer."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

ANALYSIS = Path(__file__).resolve().parents[2] / "analysis"

ANSWERS = {
    "all_reduce": r"No: it takes \d\.\d\d times.*\nWithin 5% of it with: .*order of the hosts",
    "ecn_thresholds": r"ecn.kmin = \d+KB.*\nends the incast in \d+ ± \d+ µs",
    "fabric_for_the_money": r"(3:1|7:1|rail-only).* \+0\.0%\n(.* with .* \+\d+\.\d%\n){4}$",
}
# So that a notebook of real size is quick.
SMALLER = {
    "gpus, radix = 4096, 64": "gpus, radix = 256, 16",
    "micro_batches = 16": "micro_batches = 2",
    'engine = "flow"': 'engine = "flow"\npricing_budget = 1_000_000',
}


@pytest.mark.parametrize(
    "path", sorted(ANALYSIS.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)
def test_notebook(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "clear the outputs before committing"
    for cell in cells:
        for real, small in SMALLER.items():
            cell.source = cell.source.replace(real, small)
    monkeypatch.setenv("PYTHONPATH", str(ANALYSIS))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    nbclient.NotebookClient(notebook, timeout=300).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert re.match(ANSWERS[path.stem], "".join(output.text for output in cells[-1].outputs))
