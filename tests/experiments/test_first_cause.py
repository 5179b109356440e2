"""The first cause is the one whose removal helps most, as runs without each cause measure it."""

import csv

import pytest

# The plants are sized for these costs, and for the two channels that the fastest tuner then takes.
FABRIC = """\
[host]
launch_latency = "7us"
fence_latency = "2.8us"
proxy_latency = "0us"
channel_rate = "29GB/s"
[topology]
kind = "leaf_spine"
leaves = 4
spines = 4
hosts_per_leaf = 4
"""
# Each step of its ring passes between the first two leaves.
TRAINING = """\
[[job]]
kind = "training"
hosts = [0, 4, 1, 5, 2, 6, 3, 7]
layers = 2
hidden = 768
vocabulary = 0
sequence = 8192
overlap = false
efficiency = 0.5
gradient_size = "2B"
tuner = "fastest"
"""
# On the other two leaves, with a cause of its own.
NEIGHBOUR = """\
[[job]]
kind = "incast"
hosts = "8-11"
size = "1MiB"
bandwidth = "1200Gbps"
"""
SPRAY = ["routing.load_balancing=spray"]
NO_CONTROL = ["transport.congestion_control=none"]
PLANNED = ["routing.load_balancing=pinned"]
COLLIDING = [*PLANNED, "routing.paths=[[host0,spine0,host4], [host1,spine0,host5]]"]
UNCOLLIDE = ["routing.paths="]
SLOW_LINK = ["fault.0.kind=slow_link", "fault.0.link=[leaf0,spine0]"]

# For each: the settings that plant it, and those that remove it and each rival.
PLANTS = {
    "collisions": (
        ["routing.load_balancing=ecmp"],
        {"hash_collisions": SPRAY, "rate_cuts": NO_CONTROL},
    ),
    "collisions that bring pauses": (
        [*COLLIDING, *NO_CONTROL, "switch.buffer=1500KB"],
        {"hash_collisions": UNCOLLIDE, "pfc_pauses": ["switch.buffer=unlimited"]},
    ),
    "collisions that bring deep cuts": (
        [*COLLIDING, "ecn.kmin=20KB", "ecn.kmax=40KB"],
        {"hash_collisions": UNCOLLIDE, "rate_cuts": NO_CONTROL},
    ),
    "collisions that bring loss": (
        [*COLLIDING, *NO_CONTROL, "transport.protocol=lossy_roce", "switch.buffer=300KB"],
        {"hash_collisions": UNCOLLIDE, "retransmission": ["switch.buffer=unlimited"]},
    ),
    "collisions beside a slight fault": (
        [*COLLIDING, "fault.0.kind=straggler", "fault.0.host=3", "fault.0.delay=3us"],
        {"hash_collisions": UNCOLLIDE, "fault": ["fault.0.delay=1ps"]},
    ),
    "oversubscription": (
        ["topology.uplink_rate=100Gbps"],
        {
            "oversubscription": ["topology.uplink_rate="],
            "hash_collisions": SPRAY,
            "rate_cuts": NO_CONTROL,
        },
    ),
    "one spine": (
        ["topology.spines=1"],
        {"oversubscription": ["topology.uplink_rate=1600Gbps"], "rate_cuts": NO_CONTROL},
    ),
    "a small window": (
        [*PLANNED, "transport.window=64KiB"],
        {"rate_cuts": ["transport.window="], "hash_collisions": SPRAY},
    ),
    "few credits": (
        ["transport.protocol=infiniband", "switch.buffer_per_port=40KB"],
        {"credit_stalls": ["switch.buffer_per_port="]},
    ),
    "random loss": (
        [
            *PLANNED,
            "transport.protocol=lossy_roce",
            "topology.loss=0.004",
            "transport.timeout=200us",
            "trace.fault_costs=false",
        ],
        {"retransmission": ["topology.loss=0"], "rate_cuts": NO_CONTROL},
    ),
    "a slow link": (
        [*COLLIDING, *SLOW_LINK, "fault.0.rate=50Gbps"],
        {"fault": ["fault.0.start=1s"], "hash_collisions": UNCOLLIDE, "rate_cuts": NO_CONTROL},
    ),
}


def causes(summary, job):
    found = summary["findings"]
    return [each for each in found if each["severity"] == "cause" and each["job"] == job]


def check_first_cause(fabricsim, text, job, planted, cures):
    """The first of `cures` must be named first, and must in truth save the most."""
    experiment = fabricsim.write("run.toml", text)

    def run(*settings):
        return fabricsim.json("run", experiment, "--no-output", "--threads=1", set=settings)

    summary = run(*planted)
    time = summary["jobs"][job]["time_us"]
    saved = {
        kind: time - run(*planted, *cure)["jobs"][job]["time_us"] for kind, cure in cures.items()
    }
    first = causes(summary, job)[0]
    assert first["kind"] == next(iter(cures))
    assert saved[first["kind"]] >= 0.95 * max(saved.values())
    # The estimate leaves out ranks that wait for the one that was held up.
    assert 1 / 3 < first["cost_us"] / saved[first["kind"]] < 1.5
    return [each["kind"] for each in causes(summary, job)]


@pytest.mark.parametrize("plant", PLANTS)
def test_in_a_training_job(fabricsim, plant):
    check_first_cause(fabricsim, FABRIC + TRAINING, 0, *PLANTS[plant])


@pytest.mark.parametrize("plant", PLANTS)
def test_beside_another_job(fabricsim, plant):
    ring = '[[job]]\nkind = "collective"\nalgorithm = "ring"\nsize = "16MiB"\ntuner = "fastest"\n'
    text = FABRIC + NEIGHBOUR + ring + "hosts = [0, 4, 1, 5, 2, 6, 3, 7]\n"
    check_first_cause(fabricsim, text, 1, *PLANTS[plant])


RING = """\
[[job]]
kind = "collective"
algorithm = "ring"
size = "16MiB"
hosts = [0, 4, 1, 5, 2, 6, 3, 7]
"""
REACTIONS = ("rate_cuts", "pfc_pauses", "credit_stalls", "retransmission")


@pytest.mark.parametrize("plant", [plant for plant in PLANTS if plant != "random loss"])
@pytest.mark.parametrize("jobs", [TRAINING, RING + NEIGHBOUR], ids=["training", "two jobs"])
def test_the_flow_engine_names_the_same_first_cause(fabricsim, jobs, plant):
    settings, cures = PLANTS[plant]
    experiment = fabricsim.write("run.toml", FABRIC + jobs)
    summary = fabricsim.json("run", experiment, "--no-output", set=[*settings, "engine=flow"])
    of_packets = next(iter(cures))
    assert causes(summary, 0)[0]["kind"] == ("transport" if of_packets in REACTIONS else of_packets)


@pytest.mark.parametrize(
    "example", ["topologies/fat_tree", "topologies/dragonfly_plus", "load_balancing/flowlet"]
)
def test_both_engines_blame_the_links_of_an_example(fabricsim, example):
    path = fabricsim.root / f"experiments/configs/{example}.toml"
    flows, packets = (
        causes(fabricsim.json("run", path, "--no-output", set=[f"engine={engine}"]), 0)[0]["kind"]
        for engine in ("flow", "packet")
    )
    assert flows == packets


def test_collisions_that_move_from_step_to_step(fabricsim):
    job = '[[job]]\nkind = "collective"\noperation = "all_to_all"\nalgorithm = "pairwise"\n'
    cures = {"hash_collisions": SPRAY, "rate_cuts": NO_CONTROL}
    check_first_cause(fabricsim, FABRIC + job + 'size = "32MiB"\n', 0, [], cures)


def test_another_jobs_incast_on_a_training_jobs_host(fabricsim):
    incast = '[[job]]\nkind = "incast"\nhosts = [0, 8, 9, 10]\nsize = "128MiB"\n'
    cures = {"other_jobs": ["job.1.start=1s"], "rate_cuts": NO_CONTROL}
    kinds = check_first_cause(fabricsim, FABRIC + TRAINING + incast, 0, SPRAY, cures)
    assert "oversubscription" not in kinds


def test_a_job_is_not_blamed_for_sharing_a_link_that_is_not_the_bottleneck(fabricsim):
    incast = '[[job]]\nkind = "incast"\nhosts = "0-7"\nsize = "8MiB"\n'
    beside = '[[job]]\nkind = "incast"\nhosts = [8, 1]\nsize = "128MiB"\n'
    planted = [*SPRAY, "ecn.kmin=20KB", "ecn.kmax=40KB"]
    cures = {"rate_cuts": NO_CONTROL, "other_jobs": ["job.1.start=1s"]}
    kinds = check_first_cause(fabricsim, FABRIC + incast + beside, 0, planted, cures)
    assert "other_jobs" not in kinds


def test_collisions_between_servers_of_a_tensor_parallel_job(fabricsim):
    fabric = FABRIC.replace("leaves = 4", "leaves = 2") + "gpus_per_server = 4\n"
    job = TRAINING.replace("hosts = [0, 4, 1, 5, 2, 6, 3, 7]", "tensor_parallel = 4\nzero = 1")
    job = job.replace("hidden = 768", "hidden = 2048").replace("8192", "1024")
    check_first_cause(
        fabricsim, fabric + job, 0, [], {"hash_collisions": SPRAY, "rate_cuts": NO_CONTROL}
    )


@pytest.mark.parametrize(
    ("best", "ranked"), [([], 1), (["--best=job.0.time_us"], 0), (["--best=job.1.ratio"], 1)]
)
def test_a_sweep_names_the_cause_of_the_job_that_it_ranks(fabricsim, best, ranked):
    experiment = fabricsim.write("run.toml", FABRIC + NEIGHBOUR + TRAINING)
    lines = ["sweep.topology.spines=[4, 1]"]
    fabricsim("sweep", experiment, "-o", "out", *best, set=lines)
    with open(fabricsim.folder / "out/sweep.csv") as file:
        rows = list(csv.DictReader(file))
    expected = [["incast", "incast"], ["hash_collisions", "oversubscription"]]
    for job in (0, 1):
        assert [row[f"job.{job}.main_cause"] for row in rows] == expected[job]
    assert [row["main_cause"] for row in rows] == expected[ranked]


def test_a_job_that_never_uses_the_network_is_told_so(fabricsim):
    def said(text):
        found = fabricsim.json("check", fabricsim.write("run.toml", text))["findings"]
        return [(it["severity"], it["job"]) for it in found if it["kind"] == "no_network_traffic"]

    servers = FABRIC + "gpus_per_server = 4\n"
    tensor_only = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 4 ep: 1 pp: 1 vpp: 1 "
    tensor_only += "ga: 1 all_gpus: 8\n1\nonly -1 1 ALLREDUCE 8388608 1 NONE 0 1 NONE 0 1\n"
    fabricsim.write("w.txt", tensor_only)
    trace = '[[job]]\nkind = "trace"\nformat = "aicb"\npath = "w.txt"\n'
    assert said(servers + trace) == [("warning", 0)]
    assert said(servers + TRAINING + NEIGHBOUR) == [("note", 1)]
    assert said(servers + TRAINING) == []
