"""The flow engine's results have the packet engine's form, and agree with it where they must."""

import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "experiments/configs"
JOBS = [
    *sorted((ROOT / "tests/fingerprints/cases").glob("*.toml")),
    *sorted((CONFIGS / "traces").glob("*.toml")),
]

COLLIDING = """\
engine = "flow"

[topology]
kind = "leaf_spine"
leaves = 4
spines = 4
hosts_per_leaf = 4

[[job]]
kind = "permutation"
size = "4MiB"
"""
PACKET = ["engine=packet"]
UPLINK = "fault.0.link=[leaf0,spine0]"
# Two flows into one host, without congestion control, so that fair shares are the whole truth.
TWO_JOBS = """\
engine = "flow"
slowdown = true

[topology]
kind = "star"
hosts = 3

[transport]
congestion_control = "none"

[[job]]
kind = "incast"
hosts = [0, 1]
size = "16MiB"

[[job]]
kind = "incast"
hosts = [0, 2]
size = "16MiB"
"""


@pytest.fixture
def colliding(fabricsim):
    return fabricsim.write("colliding.toml", COLLIDING)


def columns(fabricsim, summary, table):
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        return {name: column[:] for name, column in file[table].items()}


def payloads(fabricsim, summary):
    flows = columns(fabricsim, summary, "flows")
    keys = ("job", "src", "dst", "channel", "size_bytes", "delivered_bytes")
    return sorted(zip(*(flows[key] for key in keys), strict=True))


@pytest.mark.parametrize("experiment", JOBS, ids=lambda path: path.stem)
def test_every_kind_of_job_delivers_what_it_does_with_packets(fabricsim, experiment):
    large = ["job.0.path=", "job.0.size=1MiB"] if experiment.stem == "background" else []
    packets, flows = (
        fabricsim.json("run", experiment, set=[f"engine={engine}", *large])
        for engine in ("packet", "flow")
    )
    assert payloads(fabricsim, flows) == payloads(fabricsim, packets)
    for one, other in zip(flows["jobs"], packets["jobs"], strict=True):
        assert {name: value is None for name, value in one.items()} == {
            name: value is None for name, value in other.items()
        }
        assert one["time_us"] >= one["lower_bound_us"]


def test_one_result_on_any_number_of_threads_and_from_the_resolved_config(fabricsim, colliding):
    one, two = (fabricsim.json("run", colliding, "--threads", threads) for threads in (1, 2))
    assert one == two and one["pricing"]["runs"] > 0
    with h5py.File(fabricsim.folder / one["output"]) as file:
        resolved = fabricsim.write("resolved.toml", file.attrs["config"])
    assert fabricsim.json("run", resolved)["fingerprint"] == one["fingerprint"]


@pytest.mark.parametrize(
    "settings",
    [[], ["seed=2"], ["routing.load_balancing=pinned"], ["fault.0.kind=link_down", UPLINK]],
)
def test_the_same_paths_and_bytes_on_each_port_as_packets(fabricsim, colliding, settings):
    flows, packets = (
        columns(fabricsim, fabricsim.json("run", colliding, set=[*settings, *engine]), "ports")
        for engine in ([], PACKET)
    )
    assert packets["wire_bytes"].max() > 2 * 4 * 2**20 or "pinned" in str(settings)
    # ACKs and CNPs add under 3% of a flow, and a flow on another path would add all of it.
    assert np.abs(flows["wire_bytes"] - packets["wire_bytes"]).max() < 0.1 * 4 * 2**20


def test_what_only_packets_count_is_missing_and_not_zero(fabricsim, colliding):
    summary = fabricsim.json("run", colliding)
    assert set(summary["counters"].values()) == {None}
    assert summary["congestion_control"] == {"name": "dcqcn", "flows_slowed": None}
    assert list(columns(fabricsim, summary, "ports"))[-1] == "wire_bytes"
    assert list(columns(fabricsim, summary, "flows"))[-1] == "slowdown"
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        assert "events" not in file and "series" not in file
    text = fabricsim("run", colliding).stdout
    assert not any(word in text for word in ("ECN mark", "drop", "never acted", " 0 B"))
    fabricsim("sweep", colliding, "-o", "out", set=["sweep.seed=[1, 2]"])
    with h5py.File(fabricsim.folder / "out/sweep.h5") as file:
        assert np.isnan(file["points/ecn_marks"][:]).all()


def test_pricing_and_episodes_are_in_the_summary_the_json_and_the_file(fabricsim, colliding):
    summary = fabricsim.json("run", colliding)
    pricing = summary["pricing"]
    assert pricing["sampled_share"] == 1 and pricing["packet_hops"] > 0
    episodes = columns(fabricsim, summary, "episodes")
    assert list(episodes["priced_us"]) == [each["priced_us"] for each in pricing["episodes"]]
    costs = list((episodes["priced_us"] - episodes["alone_us"]) * episodes["occurrences"])
    assert costs == sorted(costs, reverse=True) and costs[-1] > 0
    text = " ".join(fabricsim("run", colliding).stdout.split())
    assert "100% priced by packets" in text and pricing["episodes"][0]["port"] in text
    unpriced = fabricsim.json("run", colliding, set=["pricing_budget=0"])["pricing"]
    assert (unpriced["sampled_share"], unpriced["runs"]) == (0, 0)


def test_what_the_transport_adds_is_the_time_beyond_fair_shares(fabricsim, colliding):
    priced, fair = (fabricsim.json("run", colliding, set=s) for s in ([], ["pricing_budget=0"]))
    costs = {each["kind"]: each.get("cost_us") for each in priced["findings"]}
    added = priced["jobs"][0]["time_us"] - fair["jobs"][0]["time_us"]
    assert costs["transport"] == pytest.approx(added)
    assert costs["hash_collisions"] > costs["transport"]
    kinds = [each["kind"] for each in fair["findings"]]
    assert "transport" not in kinds and "unpriced" in kinds


def test_two_jobs_on_one_link_each_take_twice_as_long(fabricsim):
    summary = fabricsim.json("run", fabricsim.write("two.toml", TWO_JOBS))
    assert [job["slowdown"] for job in summary["jobs"]] == pytest.approx([2, 2], rel=0.03)
    causes = [each for each in summary["findings"] if each["severity"] == "cause"]
    assert [(each["job"], each["kind"]) for each in causes] == [
        (0, "other_jobs"),
        (1, "other_jobs"),
    ]


def test_a_class_of_three_times_the_weight_gets_three_quarters_of_a_link(fabricsim):
    classes = ["job.1.class=1", "classes.weights=[1, 3]"]
    jobs = fabricsim.json("run", fabricsim.write("two.toml", TWO_JOBS), set=classes)["jobs"]
    assert [job["slowdown"] for job in jobs] == pytest.approx([2, 4 / 3], rel=0.03)


@pytest.mark.parametrize(
    ("fault", "cost_us"),
    [
        (["kind=straggler", "host=1", "delay=500us"], 500),
        # 16 MiB in frames of 4,178 bytes take 342.3 us at 400 Gb/s.
        (["kind=slow_link", "link=[host1,leaf0]", "rate=100Gbps"], 3 * 342.3),
    ],
)
def test_a_fault_s_cost_is_measured_by_the_same_engine(fabricsim, incast, fault, cost_us):
    settings = ["engine=flow", "topology.hosts=2", "job.0.size=16MiB"]
    summary = fabricsim.json("run", incast, set=[*settings, *(f"fault.0.{key}" for key in fault)])
    first = next(each for each in summary["findings"] if each["severity"] == "cause")
    assert (first["kind"], first["cost_us"]) == ("fault", pytest.approx(cost_us, rel=0.01))


def test_a_time_limit_leaves_the_work_unfinished(fabricsim, colliding):
    summary = fabricsim.json("run", colliding, set=["time_limit=50us"], status=3)
    assert (summary["status"], summary["completion_time_us"]) == ("time_limit", 50)
    assert summary["jobs"][0]["time_us"] is None and summary["flows"]["finished"] == 0
    assert summary["findings"][0]["kind"] == "time_limit"


def test_a_signal_during_pricing_leaves_a_readable_file(fabricsim, colliding):
    endless = ["job.0.size=64GiB", f"pricing_budget={10**13}"]
    status, summary = fabricsim.interrupt(signal.SIGINT, "run", colliding, set=endless)
    assert (status, summary["status"], summary["engine"]) == (130, "interrupted", "flow")
    assert np.isnan(columns(fabricsim, summary, "jobs")["time_us"]).all()


def test_a_zoom_shows_the_queue_of_its_episode_and_no_job_s_time(fabricsim, colliding):
    late = ["job.0.start=1s"]
    run = fabricsim.json("run", colliding, set=late)
    zoom = fabricsim.json("run", colliding, "--zoom", 1, set=late)
    episode = run["pricing"]["episodes"][0]
    assert zoom["zoom"] == {"number": 1, **episode} and zoom["engine"] == "packet"
    assert zoom["output"] == run["output"].replace(".h5", "-zoom1.h5")
    assert zoom["counters"]["ecn_marks"] > 0
    assert [zoom["jobs"][0][name] for name in ("time_us", "alpha_beta_us", "ratio")] == [None] * 3
    port = columns(fabricsim, run, "episodes")["port"][0]
    series = columns(fabricsim, zoom, "series")
    assert series["queue_bytes"][list(series["port"]).index(port)].max() > 100_000
    assert series["time_us"][1] - series["time_us"][0] < episode["priced_us"] / 20
    assert columns(fabricsim, zoom, "ports")["utilisation"][port] > 0.3
    text = fabricsim("run", colliding, "--zoom", 1, "--no-output").stdout
    assert "Zoom into episode 1" in text and "α-β" not in text


def test_a_zoom_needs_a_flow_run_and_an_episode(fabricsim, colliding):
    assert "packet engine" in fabricsim.refusal("run", colliding, "--zoom", 1, set=PACKET)
    beyond = fabricsim.json("run", colliding)["pricing"]["episode_count"] + 1
    assert f"no episode {beyond}" in fabricsim.refusal("run", colliding, "--zoom", beyond)
    assert "--zoom" in fabricsim.refusal("run", colliding, "--zoom", 0)
