"""No result moves unnoticed. If one should, run `./dev pin`, and say why in the commit."""

import pytest
from pinned import experiments, measure, pinned_rows


def test_every_experiment_has_a_row_and_no_other_does():
    assert list(pinned_rows()) == list(experiments())


@pytest.mark.parametrize("name", experiments())
def test_a_result_is_as_pinned(name):
    assert measure(name) == pinned_rows()[name]
