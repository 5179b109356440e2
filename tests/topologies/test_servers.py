"""Generations of GPU, racks, meshes and shared NICs, against times worked out from their rates."""

import pytest

ENGINES = pytest.mark.parametrize("engine", ["packet", "flow"])
MIB = 1 << 20

RAILS = """\
[topology]
kind = "rail_optimized"
servers = 4

[host]
stack = "ideal"
"""


@pytest.fixture
def rails(fabricsim):
    return fabricsim.write("rails.toml", RAILS)


@pytest.fixture
def send(fabricsim, rails):
    """Runs flows of 16 MiB between pairs of hosts, and gives the job's figures."""

    def run(pairs, *settings):
        rows = "".join(f"{source},{destination},{16 * MIB},0us\n" for source, destination in pairs)
        fabricsim.write("flows.csv", "src,dst,size,start\n" + rows)
        job = ["job.0.kind=flows", "job.0.path=flows.csv", "job.0.format=csv"]
        summary = fabricsim.json("run", rails, "-o", "run.h5", set=[*job, *settings])
        return summary["jobs"][0]

    return run


def microseconds(flows, gigabytes_per_second):
    return flows * 16 * MIB / gigabytes_per_second / 1000


def assert_takes(job, expected):
    assert job["time_us"] == pytest.approx(expected, rel=0.04)
    assert job["alpha_beta_us"] == pytest.approx(expected, rel=0.04)
    assert 0.95 * expected < job["lower_bound_us"] <= job["time_us"]


@pytest.mark.parametrize(
    ("gpu", "hosts", "nic", "scale_up"),
    [("a100", 32, 200, 232), ("h800", 32, 400, 160), ("gb300", 16, 800, 682)],
)
def test_a_gpu_brings_its_usual_server(fabricsim, rails, gpu, hosts, nic, scale_up):
    figures = fabricsim.json("topology", rails, set=[f"topology.gpu={gpu}"])
    assert (figures["hosts"], figures["scale_out_Gbps"]) == (hosts, nic)
    assert figures["scale_up_Gbps"] == pytest.approx(8 * scale_up, rel=0.1)


def test_each_part_of_that_server_can_be_overridden(fabricsim, rails):
    changes = ["gpu=gb300", "gpus_per_server=2", "link_rate=100Gbps", "scale_up_rate=1Tbps"]
    figures = fabricsim.json("topology", rails, set=[f"topology.{each}" for each in changes])
    assert [figures[key] for key in ("hosts", "scale_out_Gbps", "scale_up_Gbps")] == [8, 100, 1000]


def test_a_gpu_is_the_same_as_its_parts(fabricsim, rails):
    def time(*settings):
        job = ["host.stack=gpudirect", "job.0.kind=collective", "job.0.size=1GiB"]
        options = ("--analytic-only", "--sizes=1GiB")
        return fabricsim.json("compare", rails, *options, set=[*job, *settings])["rows"]

    parts = time("topology.scale_up=nvlink3", "topology.link_rate=200Gbps")
    assert time("topology.gpu=a100") == parts != time("topology.link_rate=200Gbps")


@ENGINES
def test_a_rack_carries_traffic_between_its_trays(send, engine):
    racks = ["topology.gpu=gb200", "topology.servers=19", "topology.scale_up_rate=600GB/s"]
    assert_takes(send([(0, 71), (5, 71)], *racks, f"engine={engine}"), microseconds(2, 600))
    assert_takes(send([(70, 74)], *racks, f"engine={engine}"), microseconds(1, 49))


@ENGINES
def test_a_pair_in_a_mesh_has_only_its_own_link(send, engine):
    mesh = ["topology.gpu=mi300x", "topology.scale_up_rate=350GB/s", f"engine={engine}"]
    assert_takes(send([(8, 9)], *mesh), microseconds(1, 50))
    assert_takes(send([(8, 9), (8, 10), (11, 9), (9, 8)], *mesh), microseconds(1, 50))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["scale_up_domain=20"], "20 GPUs do not make whole servers of 8"),
        (["gpu=mi300x", "scale_up_domain=16"], "only a scale-up switch can join servers"),
        (["scale_up=none", "scale_up_domain=16"], "only a scale-up switch can join servers"),
        (["gpu=mi355x", "scale_up_reduces=true"], "a mesh has no switch"),
        (["gpu=mi355x", "gpus_per_server=32"], "a mesh joins at most 16"),
        (["gpu=h10"], "nearest: 'h100'"),
    ],
)
def test_impossible_servers_are_refused(fabricsim, rails, settings, cause):
    assert cause in fabricsim.refusal("topology", rails, set=[f"topology.{s}" for s in settings])
