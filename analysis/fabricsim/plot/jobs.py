"""Where each job's time went."""

import numpy as np
from matplotlib.axes import Axes

from fabricsim.plot import style
from fabricsim.runs import Run
from fabricsim.units import quantity

MOST_JOBS = 12


def job_times(run: Run, *, ax: Axes | None = None) -> Axes:
    """Each job's simulated time: its α-β time, and what the findings' causes added to that."""
    if "zoom" in run.summary:
        return style.nothing(ax, "A zoom holds no whole job")
    jobs = run.jobs.dropna(subset="time_us")
    if jobs.empty:
        return style.nothing(ax, "No job finished")
    note = f"The {MOST_JOBS} longest of {len(jobs):,} jobs" if len(jobs) > MOST_JOBS else ""
    jobs = jobs.nlargest(MOST_JOBS, "time_us").sort_index()
    ax = style.begin(ax, "Where the time went", note, height=job_times_height(run))
    factor, label = style.scaled_label("Simulated time", jobs["time_us"].max(), "us")
    causes = run.findings[run.findings["severity"] == "cause"]
    causes = causes[causes["job"].isin(jobs.index) & (causes["kind"] != "unexplained")]

    ideal = jobs["alpha_beta_us"].clip(upper=jobs["time_us"]).fillna(0)
    parts = [("within α-β", ideal, "#aab4bf")]
    for index, (kind, own) in enumerate(causes.groupby("kind", sort=False)):
        costs = own.groupby("job")["cost_us"].sum().reindex(jobs.index, fill_value=0)
        parts.append((kind.replace("_", " "), costs, style.colour(index)))
    parts.append(("not attributed", jobs["time_us"] - sum(part[1] for part in parts), "#e6e2d8"))
    rows = np.arange(len(jobs))
    left = np.zeros(len(jobs))
    for name, times, colour in parts:
        widths = times.to_numpy() / factor
        if widths.max() > 1e-3 * jobs["time_us"].max() / factor:
            ax.barh(rows, widths, 0.6, left, color=colour, label=name)
        left = left + widths
    for row, job in enumerate(jobs.itertuples()):
        ratio = f"\n{job.time_us / job.alpha_beta_us:.2f} × α-β" if job.alpha_beta_us > 0 else ""
        text = f"{quantity(job.time_us, 'us')}{ratio}"
        end = (job.time_us / factor, row)
        ax.annotate(text, end, (5, 0), textcoords="offset points", va="center", fontsize=9)
    ax.set_yticks(rows, [style.plain(name, 24) for name in jobs["name"]])
    ax.set(xlabel=label, xlim=(0, 1.17 * left.max() or 1), ylim=(len(jobs) - 0.4, -0.6))
    ax.grid(False, axis="y")
    style.legend(ax)
    return ax


def job_times_height(run: Run) -> float:
    return 1.6 + 0.4 * min(len(run.jobs), MOST_JOBS)
