"""Fits each generation's presets to measured tables, and predicts clusters that a fit never saw.

A fit starts from figures that owe nothing to the tables: NCCL's tuning model, and four fifths of a
link's signalling rate. A figure that no table bears on stays there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from accuracy import (
    GENERATIONS,
    LARGE,
    Row,
    Table,
    compare,
    generation,
    gpu,
    is_healthy,
    report,
    tables_in,
)
from numpy.typing import NDArray
from scipy.optimize import least_squares  # type: ignore[import]

Vector = NDArray[np.float64]

# A row that is off by much more than this counts for less. Large sizes are measured more steadily.
USUAL_ERROR, USUAL_LARGE_ERROR = 0.1, 0.04
MOST_FACTOR = {"us": 5, "GB/s": 1.6}
SLOPE_STEP = 0.2
STEPS = 3


@dataclass(frozen=True)
class Figure:
    key: str
    start: float
    unit: str
    only_gpu: str = ""  # how their names start

    def applies_to(self, table: Table) -> bool:
        has_links = table["gpus_per_node"] != "1" or not self.key.startswith("topology")
        return has_links and gpu(table).startswith(self.only_gpu)


def rate(key: str, gigabytes: float, only_gpu: str = "") -> Figure:
    return Figure(key, gigabytes, "GB/s", only_gpu)


SHARED = [
    Figure("host.launch_latency", 6.6, "us"),
    Figure("host.fence_latency", 2.8, "us"),
    Figure("host.proxy_latency", 1, "us"),
    Figure("topology.scale_up_delay", 0.3, "us"),
    rate("host.peer_channel_rate", 14),
    rate("host.network_channel_rate", 14),
]
LINKS, CHANNEL, SWITCH = "topology.scale_up_rate", "host.channel_rate", "host.reduction_rate"
FIGURES = {
    "Ampere": [*SHARED, rate(LINKS, 240), rate(CHANNEL, 20), rate("host.bandwidth", 24)],
    "Hopper": [*SHARED, rate(LINKS, 360), rate(CHANNEL, 30), rate(SWITCH, 272)],
    "Blackwell": [
        *SHARED,
        rate(LINKS, 720),
        rate(CHANNEL, 45),
        rate(SWITCH, 411, "b"),
        rate(SWITCH, 411, "gb"),
    ],
    "AMD": [*SHARED, rate(LINKS, 358, "mi300x"), rate(LINKS, 430, "mi355x"), rate(CHANNEL, 30)],
}


class Model:
    """One generation's tables, predicted with its figures moved by given logarithms."""

    def __init__(self, program: Path, folder: Path, figures: list[Figure]) -> None:
        self.program, self.folder, self.figures = program, folder, figures
        self.known: dict[tuple[str, ...], list[Row]] = {}

    def settings(self, moves: Vector, table: Table | None = None) -> list[str]:
        return [
            f"{figure.key}={figure.start * np.exp(move):.3g}{figure.unit}"
            + (f" ({figure.only_gpu}*)" if table is None and figure.only_gpu else "")
            for figure, move in zip(self.figures, moves, strict=True)
            if table is None or figure.applies_to(table)
        ]

    def rows(self, moves: Vector, tables: Sequence[Table]) -> list[Row]:
        rows = []
        for table in tables:
            run = (table["name"], *self.settings(moves, table))
            if run not in self.known:
                self.known[run] = compare(self.program, self.folder, table, run[1:])
            rows += self.known[run]
        return rows

    def fit(self, tables: Sequence[Table]) -> Vector:
        """Gauss-Newton steps that all use the slopes at the start, which every fit can share."""

        def misfit(moves: Vector) -> Vector:
            rows = self.rows(moves, tables)
            usual = [USUAL_LARGE_ERROR if row.size >= LARGE else USUAL_ERROR for row in rows]
            errors = np.log1p([row.error for row in rows]) / np.array(usual)
            return np.concatenate([errors, moves])  # the last pull each figure toward its start

        moves = np.zeros(len(self.figures))
        steps = SLOPE_STEP * np.eye(len(moves))
        slopes = np.array([misfit(step) - misfit(moves) for step in steps]).T / SLOPE_STEP
        most = np.log([MOST_FACTOR[figure.unit] for figure in self.figures])
        for _ in range(STEPS):
            moves = least_squares(
                lambda x, offset: offset + slopes @ x,
                moves,
                bounds=(-most, most),
                loss="cauchy",
                args=(misfit(moves) - slopes @ moves,),
            ).x
        return moves


def healthy_tables(folder: Path, name: str) -> list[Table]:
    return [table for table in tables_in(folder) if generation(table) == name and is_healthy(table)]


def blind_rows(program: Path, folder: Path, left_out: Sequence[str]) -> list[Row]:
    """Of those clusters, or of all if none is named, each from a fit to all the others."""
    clusters = {table["cluster"] for table in tables_in(folder) if is_healthy(table)}
    if unknown := set(left_out) - clusters:
        raise SystemExit(f"no healthy table is from {min(unknown)}; there are {sorted(clusters)}")
    rows: list[Row] = []
    for name in GENERATIONS:
        model, own = Model(program, folder, FIGURES[name]), healthy_tables(folder, name)
        for cluster in sorted({table["cluster"] for table in own} & set(left_out or clusters)):
            moves = model.fit([table for table in own if table["cluster"] != cluster])
            rows += model.rows(moves, [table for table in own if table["cluster"] == cluster])
    return rows


def fit(program: Path, folder: Path, left_out: Sequence[str] | None) -> None:
    if left_out is not None:
        report(blind_rows(program, folder, left_out))
        return
    for name in GENERATIONS:
        model = Model(program, folder, FIGURES[name])
        print(name, *model.settings(model.fit(healthy_tables(folder, name))), flush=True)
