"""The report of a sweep."""

from functools import partial

import pandas as pd

from fabricsim import plot
from fabricsim.report.page import Finding, Page
from fabricsim.sweeps import Sweep, tied_to, varying
from fabricsim.units import counted, number, quantity

MOST_PLOTS = 6


def sweep_page(sweep: Sweep, figure: str) -> Page:
    settings, best = sweep.settings(figure), sweep.best(figure)
    units = sweep.points.attrs["units"]
    page = Page(
        title=sweep.path.parent.name,
        subtitle=f"A sweep over {', '.join(sweep.parameters) or 'seeds'}, ranked by {figure}",
        config=sweep.config,
        footer=f"fabricsim {sweep.version}. The experiment is that of the first point.",
        findings=_failures(sweep)
        + _verdict(sweep, best, figure)
        + _warnings(sweep)
        + _causes(sweep, figure),
        figures={
            "Points": number(len(sweep.points)),
            "Completed": number((sweep.points["status"] == "completed").sum()),
            "Engine": ", ".join(sorted(set(sweep.points.get("engine", ["packet"])) - {""})),
            "Settings": number(len(settings)),
            "Seeds of each": number(settings["seeds"].max()),
        },
    )
    top = best.head(10)[[*sweep.parameters, "mean", "margin_95", "seeds"]]
    headings = {"mean": f"mean {figure}", "margin_95": "± 95%"}
    page.add_table(
        "Best settings",
        top.rename(columns=headings),
        dict.fromkeys(headings.values(), units[figure]),
    )
    if len(best):
        _add_plots(page, sweep, settings, best.iloc[0], figure)
    page.add_table("Every point", sweep.points, units, folded=True)
    return page


def _failures(sweep: Sweep) -> list[Finding]:
    findings = []
    for status, own in sweep.points.groupby("status", sort=False):
        if status != "completed":
            first = own.iloc[0]
            message = (
                f"{len(own):,} of {counted(len(sweep.points), 'point')} ended as {status}, and "
                f"their settings are not ranked. The first is point {first['point']} "
                f"({_setting(sweep, first)}). {first['problem']}"
            )
            findings.append(Finding("error", status, message))
    return findings


def _warnings(sweep: Sweep) -> list[Finding]:
    kinds = sweep.points.get("warnings", pd.Series(dtype=object)).str.split().explode().dropna()
    return [
        Finding(
            "warning",
            kind.replace("_", " "),
            f"At {counted(len(points), 'point')}, from point {points.index[0]}. "
            "`fabricsim run` on one of them gives the figures.",
        )
        for kind, points in kinds.groupby(kinds)
    ]


def _verdict(sweep: Sweep, best: pd.DataFrame, figure: str) -> list[Finding]:
    if best.empty:
        return [Finding("warning", "warning", f"No setting has a {figure} for all of its seeds.")]
    unit = sweep.points.attrs["units"][figure]

    def result(setting: pd.Series) -> str:
        margin = setting["margin_95"]
        interval = "" if pd.isna(margin) else f" ± {quantity(margin, unit, 2)}"
        return f"{_setting(sweep, setting)} gives {quantity(setting['mean'], unit)}{interval}."

    first, rest = best.iloc[0], best.iloc[1:]
    findings = [Finding("good", "best", result(first))]
    if rest.empty:
        return findings
    findings.append(Finding("note", "worst", result(rest.iloc[-1])))
    overlaps = (rest["mean"] - first["mean"]).abs() <= rest["margin_95"] + first["margin_95"]
    if first["seeds"] == 1:
        message = "With one seed, differences may be chance. Add seed = [1, 2, 3] to [sweep]."
        findings.append(Finding("warning", "one seed", message))
    elif overlaps.any():
        message = (
            f"The best's 95% interval overlaps that of {counted(overlaps.sum(), 'other setting')}"
            ", so these seeds do not show it to be the only best."
        )
        findings.append(Finding("warning", "close", message))
    return findings


def _causes(sweep: Sweep, figure: str) -> list[Finding]:
    """Those of the job that `figure` is of, or else of each job."""
    columns = [name for name in sweep.points if name.endswith(".main_cause")]
    own = [name for name in columns if figure.startswith(name.removesuffix("main_cause"))]
    findings = []
    for column in own or columns or ["main_cause"]:
        counts = sweep.points[column].value_counts().drop("", errors="ignore")
        kinds = [f"{kind.replace('_', ' ')} at {counted(n, 'point')}" for kind, n in counts.items()]
        whose = f"job {column.split('.')[1]}'s" if columns else "a"
        message = f"The main cause of {whose} gap to α-β is {', '.join(kinds)}."
        findings += [Finding("cause", "causes", message)] if kinds else []
    return findings


def _setting(sweep: Sweep, row: pd.Series) -> str:
    given = [key for key in sweep.parameters if pd.notna(row[key]) and row[key] != ""]
    values = [f"{row[key]:g}" if isinstance(row[key], float) else row[key] for key in given]
    pairs = [f"{key} = {value}" for key, value in zip(given, values, strict=True)]
    return ", ".join(pairs) or "The experiment"


def _add_plots(
    page: Page, sweep: Sweep, settings: pd.DataFrame, best: pd.Series, figure: str
) -> None:
    """Lines and a heat map through the best setting, or the scatter of random samples."""
    axes: list[str] = []
    for key in varying(sweep, settings):
        if not any(key in tied_to(sweep, settings, [axis]) for axis in axes):
            axes.append(key)
    sampled = [
        key
        for axis in axes
        if settings[axis].nunique() > 12
        for key in tied_to(sweep, settings, [axis])
    ]

    def at_best(*free: str) -> dict[str, object]:
        moving = [*free, *tied_to(sweep, settings, list(free))]
        return {key: best[key] for key in axes if key not in moving}

    for key in axes[:MOST_PLOTS]:
        beside = [axis for axis in axes if axis != key and settings[axis].nunique() <= 6][:1]
        page.add_plot(partial(plot.sweep_lines, where=at_best(key, *beside)), sweep, key, figure)
    for key in sampled[:MOST_PLOTS]:
        page.add_plot(plot.sweep_lines, sweep, key, figure)
    if len(axes) > 1 and not sampled:
        draw = partial(plot.sweep_heat_map, where=at_best(*axes[:2]))
        page.add_plot(draw, sweep, *axes[:2], figure, height=4.4)
