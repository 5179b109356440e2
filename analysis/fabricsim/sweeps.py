"""The result of a sweep, and its statistics over seeds."""

import pandas as pd

from fabricsim.files import PathLike, attribute, open_result, read_table, result_file
from fabricsim.ranking import highest_first, rank
from fabricsim.runs import Run

DEFAULT_FIGURE = "completion_time_us"


class Sweep:
    """A sweep's `points`, one row each. A setting is the points that differ only in their seed."""

    def __init__(self, path: PathLike) -> None:
        self.path = result_file(path).absolute()
        with open_result(self.path, "sweep") as file:
            self.status = attribute(file, "status")
            self.version = attribute(file, "version")
            self.config = attribute(file, "config")
            keys = attribute(file, "parameters").split(",")
            self.ranked_by = attribute(file, "ranked_by", DEFAULT_FIGURE)
            self.points = read_table(file["points"])
            self._rankings = {name: read_table(it) for name, it in file.get("rankings", {}).items()}
            self._highest_first = highest_first(file)
        self._ranked_points = self.points.copy()
        self.parameters = [key for key in keys if key not in ("", "seed")]

    def __repr__(self) -> str:
        return f"<Sweep {self.path.parent.name}: {len(self.points)} points over {self.parameters}>"

    @property
    def figures(self) -> list[str]:
        """The numeric columns that the runs gave."""
        results = self.points.iloc[:, self.points.columns.get_loc("status") :]
        return list(results.select_dtypes("number"))

    def number_column(self, parameter: str) -> str:
        """The column with a quantity as a number, such as ecn.kmin_bytes; else the parameter's."""
        if parameter == "seed":
            raise ValueError("figures are means over the seeds; `points` has a row for each")
        if parameter not in self.parameters:
            raise ValueError(f"{parameter} is not swept; choose from {', '.join(self.parameters)}")
        names = (parameter + suffix for suffix in ("_bytes", "_us", "_Gbps"))
        return next((name for name in names if name in self.points), parameter)

    def settings(self, figure: str = DEFAULT_FIGURE) -> pd.DataFrame:
        """Each setting's `seeds`, and the `mean` of a figure with its `margin_95` by Student's t.

        The mean is NaN if any seed did not complete: that of the survivors would flatter it.
        """
        ranking = self._ranking(figure).set_index("point")
        keys = list(dict.fromkeys([*self.parameters, *map(self.number_column, self.parameters)]))
        setting = setting_numbers(self.points, self.parameters)
        frame = self.points[~setting.duplicated()].join(ranking, on="point")
        frame = frame[[*keys, "mean", "margin_95"]].reset_index(drop=True)
        return frame.assign(seeds=setting.value_counts())

    def best(self, figure: str = DEFAULT_FIGURE) -> pd.DataFrame:
        """The settings that completed, best first."""
        setting = setting_numbers(self.points, self.parameters).set_axis(self.points["point"])
        return self.settings(figure).loc[setting[self._ranking(figure)["point"]].to_numpy()]

    def more_is_better(self, figure: str) -> bool:
        return figure in self._highest_first

    def _ranking(self, figure: str) -> pd.DataFrame:
        if figure not in self.figures:
            raise ValueError(f"{figure} is not a figure; choose from {', '.join(self.figures)}")
        if figure in self._rankings and self.points.equals(self._ranked_points):
            return self._rankings[figure]
        setting = setting_numbers(self.points, self.parameters)
        return rank(self.points, setting, figure, self.more_is_better(figure))

    def trace(self, point: int) -> Run:
        """A point's own result, from a sweep with traces."""
        if point not in self.points.index:
            raise ValueError(f"there is no point {point}; they run to {len(self.points) - 1}")
        if "trace" not in self.points or not self.points["trace"][point]:
            raise ValueError(f"point {point} has no trace; run the sweep with traces")
        return Run(self.path.parent / self.points["trace"][point])


def setting_numbers(frame: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Numbers the distinct combinations of those columns, in order of appearance."""
    rows = pd.Series(list(map(tuple, frame[keys].astype(str).to_numpy())), dtype=object)
    return pd.Series(pd.factorize(rows)[0], index=frame.index)


def varying(sweep: Sweep, settings: pd.DataFrame) -> list[str]:
    return [key for key in sweep.parameters if settings[key].nunique(dropna=False) > 1]


def tied_to(sweep: Sweep, settings: pd.DataFrame, keys: list[str]) -> list[str]:
    """The other parameters that move with those, as ecn.kmax may with ecn.kmin."""
    count = len(settings.drop_duplicates(keys))
    others = [key for key in varying(sweep, settings) if key not in keys]
    return [key for key in others if len(settings.drop_duplicates([*keys, key])) == count]


def load_sweep(path: PathLike) -> Sweep:
    """Reads a sweep's folder, or its sweep.h5."""
    return Sweep(path)
