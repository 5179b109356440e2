"""Dispatch and combine against published measurements."""

import itertools
import statistics

from training_accuracy import deepep_errors


def test_dispatch_and_combine_agree_with_deepep(shared):
    errors = deepep_errors(shared / "data/training/deepep.csv")
    assert statistics.median(map(abs, itertools.chain(*errors.values()))) <= 0.15
