"""For sweeps without the program's ranking: files of version 0.2.0, and edited `points`."""

import h5py
import numpy as np
import pandas as pd

from fabricsim.files import read_table

HIGHEST_FIRST_IN_0_2 = ("_GBps", "_per_second", "_efficiency", "flows_finished")


def highest_first(file: h5py.File) -> set[str]:
    """The figures of which more is better."""
    if "figures" not in file:
        return {name for name in file["points"] if name.endswith(HIGHEST_FIRST_IN_0_2)}
    figures = read_table(file["figures"])
    return set(figures["name"][figures["more_is_better"]])


def rank(points: pd.DataFrame, setting: pd.Series, figure: str, descending: bool) -> pd.DataFrame:
    """A table like those under /rankings."""
    from scipy.special import stdtrit  # here, since importing it takes longer than a load

    samples = points[figure].where(points["status"] == "completed").groupby(setting)
    seeds = samples.size()
    margin = stdtrit(seeds - 1.0, 0.975) * samples.std() / np.sqrt(seeds)
    first = points["point"].groupby(setting).first()
    frame = pd.DataFrame({"point": first, "mean": samples.mean(), "margin_95": margin})
    whole = frame[samples.count() == seeds]
    return whole.sort_values("mean", ascending=not descending, kind="stable")
