"""The package, its plots and the report on a run of the flow engine, and on a zoom into one."""

import pytest

import fabricsim as fs
from fabricsim import plot
from fabricsim.report import html


@pytest.fixture(scope="module")
def flow_run(folder):
    return fs.run(folder / "two_jobs.toml", {"engine": "flow"}, output=folder / "flow.h5")


def test_a_flow_run_has_episodes_in_place_of_packets(flow_run, two_jobs):
    assert (flow_run.engine, two_jobs.engine, two_jobs.episodes) == ("flow", "packet", None)
    assert len(flow_run.episodes) == flow_run.summary["pricing"]["episode_count"] > 0
    assert "drops" not in flow_run.ports and "cnps" not in flow_run.flows
    with pytest.raises(ValueError, match="keeps no series.*--zoom"):
        flow_run.series("queue_bytes")
    with pytest.raises(ValueError, match="keeps no events"):
        flow_run.table("events/pfc")


def test_each_plot_draws_or_says_that_it_needs_packets(flow_run):
    for draw in (plot.job_times, plot.timeline, plot.slowdown, plot.uplinks, plot.topology):
        assert draw(flow_run).has_data()
    for draw in (plot.queue_depth, plot.rate, plot.pauses):
        assert "flow engine" in draw(flow_run).get_title("left")


def test_the_report_lists_episodes_and_no_counters(flow_run):
    page = html(flow_run.path)
    assert "by the flow engine" in page and "Costliest episodes" in page
    assert "ECN marks" not in page and "Deepest queue" not in page


def test_a_zoom_opens_like_any_packet_run(folder):
    zoom = fs.run(folder / "two_jobs.toml", {"engine": "flow"}, zoom=1)
    assert plot.queue_depth(zoom).has_data()
    page = html(zoom.path)
    assert "Episode 1 of the flow engine" in page and "ECN marks" in page
    assert "α-β<" not in page and "healthy" not in page


def test_a_long_timeline_keeps_evenly_spaced_ranks(flow_run):
    whole = fs.rank_timeline(flow_run)
    part = fs.rank_timeline(flow_run, len(whole) // 2 + 1)
    assert list(part["host"]) == list(whole["host"][whole["track"] % 2 == 0])
    assert part.attrs["tracks"] == whole["track"].nunique()
