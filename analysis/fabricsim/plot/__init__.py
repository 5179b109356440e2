"""Plots of runs, comparisons and sweeps.

Each draws on `ax`, or on a new figure, and returns the axes. With nothing to draw, it says why.
"""

from fabricsim.plot.comparisons import comparison
from fabricsim.plot.congestion import pauses, queue_depth, rate
from fabricsim.plot.fabric import topology, uplinks
from fabricsim.plot.jobs import job_times
from fabricsim.plot.ranks import slowdown, timeline
from fabricsim.plot.sweeps import sweep_heat_map, sweep_lines

__all__ = [
    "comparison",
    "job_times",
    "pauses",
    "queue_depth",
    "rate",
    "slowdown",
    "sweep_heat_map",
    "sweep_lines",
    "timeline",
    "topology",
    "uplinks",
]
