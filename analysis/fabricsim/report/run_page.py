"""The report of one run."""

import pandas as pd

from fabricsim import plot
from fabricsim.plot.jobs import job_times_height
from fabricsim.report.page import Finding, Page
from fabricsim.runs import Run
from fabricsim.units import counted, number, quantity

JOB_COLUMNS = {
    "name": "Job",
    "description": "Work",
    "time_us": "Simulated",
    "alpha_beta_us": "α-β",
    "lower_bound_us": "Lower bound",
    "algbw_GBps": "algbw",
    "busbw_GBps": "busbw",
}
PORT_COLUMNS = {
    "name": "Port",
    "utilisation": "Utilisation",
    "peak_queue_bytes": "Deepest queue",
    "ecn_marks": "ECN marks",
    "paused_us": "Paused",
    "drops": "Drops",
}
EPISODE_COLUMNS = {
    "zoom": "--zoom",
    "what": "Operation",
    "port": "Waited for",
    "connections": "Connections",
    "occurrences": "Occurrences",
    "alone_us": "Alone",
    "shared_us": "With fair shares",
    "priced_us": "As priced",
}
MOST_EPISODES = 10
COUNTERS = {
    "ecn_marks": "ECN marks",
    "pfc_pauses": "PFC pauses",
    "drops": "Drops",
    "retransmits": "Retransmits",
}


def run_page(run: Run) -> Page:
    ending = "Completed" if run.status == "completed" else f"Stopped ({run.status})"
    time = quantity(run.summary["completion_time_us"], "us")
    hosts = counted(int((run.nodes["tier"] == 0).sum()), "host")
    page = Page(
        title=run.path.stem,
        subtitle=f"{ending} at {time} by the {run.engine} engine on {run.fabric} ({hosts})",
        config=run.config,
        footer=f"fabricsim {run.version}. Fingerprint {run.fingerprint}.",
        findings=_findings(run),
        figures=_figures(run),
    )
    _add_columns(page, "Jobs", run.jobs, JOB_COLUMNS, run.jobs.attrs["units"])
    page.add_table("Figures of the jobs", _job_figures(run), {})
    page.add_plot(plot.job_times, run, height=job_times_height(run))
    _add_episodes(page, run)
    page.add_plot(plot.timeline, run)
    page.add_plot(plot.slowdown, run)
    page.add_plot(plot.queue_depth, run)
    page.add_plot(plot.rate, run)
    page.add_plot(plot.pauses, run)
    page.add_plot(plot.uplinks, run)
    page.add_plot(plot.topology, run, height=4.8)
    busiest = run.ports[run.ports["wire_bytes"] > 0].nlargest(8, "utilisation")
    busiest = busiest.assign(utilisation=(100 * busiest["utilisation"]).round(1))
    units = {**run.ports.attrs["units"], "utilisation": "%"}
    _add_columns(page, "Busiest ports", busiest, PORT_COLUMNS, units)
    return page


def _findings(run: Run) -> list[Finding]:
    findings = [
        Finding(
            row.severity,
            f"+{quantity(row.cost_us, 'us')}" if row.severity == "cause" else row.severity,
            row.message,
        )
        for row in run.findings.itertuples()
    ]
    if zoom := run.summary.get("zoom"):
        message = (
            f"Episode {zoom['number']} of the flow engine's run: {zoom['what']}, on "
            f"{zoom['port'] or 'a scale-up port'}. Only the traffic around it was simulated."
        )
        findings.insert(0, Finding("note", "zoom", message))
    if findings or run.status != "completed":
        return findings or [Finding("error", "error", f"The run did not finish: {run.status}.")]
    return [Finding("good", "healthy", "No unsafe setting, alarm or gap to α-β was found.")]


def _figures(run: Run) -> dict[str, str]:
    flows, counters = run.summary["flows"], run.summary["counters"]
    figures = {"Flows finished": f"{flows['finished']:,} of {flows['count']:,}"}
    if flows["p99_fct_us"] is not None:
        figures["99th percentile FCT"] = quantity(flows["p99_fct_us"], "us")
    if pricing := run.summary.get("pricing"):
        return figures | {
            "Congestion priced by packets": f"{pricing['sampled_share']:.0%}",
            "Packet runs": number(pricing["runs"]),
            "Their packet-hops": number(pricing["packet_hops"]),
        }
    figures["Deepest queue"] = quantity(counters["peak_queue_bytes"], "B")
    return figures | {name: number(counters[key]) for key, name in COUNTERS.items()}


def _add_episodes(page: Page, run: Run) -> None:
    if run.episodes is None:
        return
    episodes = run.episodes.head(MOST_EPISODES)
    ports = episodes["port"].map(run.ports["name"]).fillna("a scale-up port")
    units = {**run.episodes.attrs["units"], "zoom": "1"}
    episodes = episodes.assign(zoom=episodes.index + 1, port=ports)
    _add_columns(page, "Costliest episodes", episodes, EPISODE_COLUMNS, units)


def _job_figures(run: Run) -> pd.DataFrame:
    """The columns that only some kinds of job have, such as a step's time; they come last."""
    about = run.jobs.attrs
    own = run.jobs.columns[run.jobs.columns.get_loc("busbw_GBps") + 1 :]
    rows = [
        (job["name"], name, quantity(job[name], about["units"][name]), about["descriptions"][name])
        for _, job in run.jobs.iterrows()
        for name in own
        if pd.notna(job[name])
    ]
    return pd.DataFrame(rows, columns=["Job", "Figure", "Value", "Meaning"])


def _add_columns(
    page: Page, title: str, frame: pd.DataFrame, headings: dict[str, str], units: dict[str, str]
) -> None:
    headings = {name: heading for name, heading in headings.items() if name in frame}
    shown = frame[list(headings)].rename(columns=headings)
    page.add_table(title, shown, {heading: units[name] for name, heading in headings.items()})
