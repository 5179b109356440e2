"""Simulated times against α-β and measured ones."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fabricsim.plot import style
from fabricsim.units import quantity

LABELS = {"time": "Time (µs)", "busbw": "Bus bandwidth (GB/s)", "ratio": "Time over α-β time"}


def comparison(
    rows: pd.DataFrame, y: Literal["time", "busbw", "ratio"] = "time", *, ax: Axes | None = None
) -> Axes:
    """The rows of `compare` by size: simulated, α-β and measured, for each algorithm."""
    if y not in LABELS:
        raise ValueError(f"y is {y}; choose from {', '.join(LABELS)}")
    rows = rows[rows["size_bytes"] > 0].sort_values("size_bytes", kind="stable")
    if rows.empty:
        return style.nothing(ax, "No row has a size")
    title = rows.attrs.get("title", "Collective")
    ax = style.begin(ax, style.plain(title, 72))
    values = rows[["simulated_us", "alpha_beta_us", "measured_us"]]
    if y == "busbw":
        bus_bytes = rows["busbw_GBps"] * rows["simulated_us"].fillna(rows["alpha_beta_us"])
        values = values.rdiv(bus_bytes, axis="index")
    elif y == "ratio":
        values = values.div(rows["alpha_beta_us"], axis="index")
    values = values.assign(size=rows["size_bytes"])
    for index, (name, own) in enumerate(values.groupby(rows["requested"], sort=False)):
        look = {"color": style.colour(index)}
        joined = "-" if y == "ratio" else ""
        _line(ax, own, "simulated_us", f"{name}, simulated", marker="o", linestyle=joined, **look)
        if y != "ratio":
            _line(ax, own, "alpha_beta_us", f"{name}, α-β", **look)
        else:
            _line(ax, own, "measured_us", f"{name}, measured", marker="x", linestyle="", **look)
    if y == "ratio":
        ax.axhline(1, color=style.INK, linestyle=":", linewidth=1, label="α-β")
    else:
        _line(ax, values, "measured_us", "measured", marker="x", linestyle="", color=style.INK)

    ax.set_xscale("log", base=2)
    powers = np.log2(rows["size_bytes"])
    sizes = 2 ** np.arange(np.floor(powers.min()), np.ceil(powers.max()) + 1)
    ticks = sizes[style.thinned(len(sizes), 8)]
    ax.set_xticks(ticks, [quantity(size, "B") for size in ticks])
    ax.set(xlabel="Size", ylabel=LABELS[y])
    if y == "time" and (values["alpha_beta_us"] > 0).all():
        ax.set_yscale("log")
        style.plain_log_ticks(ax.yaxis, values["alpha_beta_us"])
    elif y == "busbw":
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1] or 1)
    style.legend(ax)
    return ax


def _line(ax: Axes, values: pd.DataFrame, column: str, label: str, **look: str) -> None:
    if values[column].notna().any():
        ax.plot(values["size"], values[column], label=label, markersize=5.5)[0].set(**look)
