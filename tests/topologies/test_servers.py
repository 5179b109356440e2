"""Generations of GPU, racks, meshes and shared NICs, against times worked out from their rates."""

import h5py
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


@ENGINES
@pytest.mark.parametrize(
    "kind",
    [
        [],
        ["kind=rail_only"],
        ["kind=star", "servers=", "hosts=32"],
        ["kind=torus", "servers=", "dimensions=[2, 2]", "hosts_per_switch=8"],
        ["kind=dragonfly", "servers=", "switches_per_group=2", "hosts_per_switch=8"],
    ],
    ids=str,
)
def test_gpus_that_share_a_nic_share_its_rate(send, engine, kind):
    shared = [f"topology.{each}" for each in [*kind, "gpu=h100", "nics_per_server=2"]]
    shared += [f"engine={engine}", "transport.congestion_control=none", "routing.pxn=false"]
    assert_takes(send([(1, 9), (3, 11), (10, 2)], *shared), microseconds(2, 49))


def test_a_fabric_is_built_for_the_nics_that_there_are(fabricsim, rails):
    shared = ["topology.nics_per_server=2", "topology.kind=rail_only"]
    figures = fabricsim.json("topology", rails, set=shared)
    assert [figures[key] for key in ("hosts", "links", "switches")] == [32, 8, 2]
    assert (figures["scale_out_Gbps"], figures["bisection_Tbps"]) == (100, 1.6)
    in_servers, across = 4 * 28, 6 * 64
    assert figures["hop_pairs"] == {"2": in_servers + across / 2, "4": across / 2}


def test_hops_count_a_rack_as_one_switch_and_a_mesh_as_none(fabricsim, rails):
    racks = ["topology.gpu=gb200", "topology.scale_up_domain=12", "topology.kind=rail_only"]
    assert fabricsim.json("topology", rails, set=racks)["hop_pairs"] == {"2": 66 + 6 + 12, "4": 36}
    assert fabricsim.json("topology", rails, set=["topology.gpu=mi300x"])["hop_pairs"]["1"] == 112


@pytest.mark.parametrize(
    "servers", [["gpu=gb300", "scale_up_domain=8"], ["nics_per_server=2", "scale_up_mesh=true"]]
)
def test_servers_survive_graphml(fabricsim, rails, servers):
    settings = [f"topology.{each}" for each in servers]
    before = fabricsim.json("topology", rails, "--graphml", "out.graphml", set=settings)
    again = 'topology = { kind = "file", format = "graphml", path = "out.graphml" }'
    after = fabricsim.json("topology", fabricsim.write("again.toml", again))
    for key in ("gpu", "scale_up_domain", "nics_per_server", "hop_pairs", "cost_usd"):
        assert after[key] == before[key]


def collective(fabricsim, rails, operation, size, *settings):
    job = ["job.0.kind=collective", f"job.0.operation={operation}", f"job.0.size={size}MiB"]
    return fabricsim.json("run", rails, "--no-output", set=[*job, *settings])["jobs"][0]


@ENGINES
@pytest.mark.parametrize(
    ("servers", "channels", "bus"),
    [
        (["gpu=mi300x", "servers=1", "scale_up_rate=70GB/s"], 14, 70),
        (["gpu=mi300x", "servers=1", "scale_up_rate=70GB/s"], 1, 10),
        (["servers=1", "gpus_per_server=4", "scale_up_mesh=true", "scale_up_rate=60GB/s"], 6, 60),
        (["gpu=mi300x", "servers=2", "scale_up_rate=70GB/s"], 8, 80),
        (["gpu=mi300x", "servers=3", "scale_up_rate=70GB/s", "kind=rail_only"], 8, 80),
        (["servers=3", "nics_per_server=2"], 4, 2 * 49),
        (["gpu=gb200", "servers=6", "scale_up_domain=12", "link_rate=40Gbps"], 12, 12 * 4.9),
    ],
    ids=str,
)
def test_rings_use_every_link_and_nic(fabricsim, rails, engine, servers, channels, bus):
    settings = [f"topology.{each}" for each in servers] + [f"engine={engine}"]
    settings += ["job.0.algorithm=ring", "job.0.protocol=simple", f"job.0.channels={channels}"]
    job = collective(fabricsim, rails, "all_gather", 168, *settings)
    assert job["busbw_GBps"] == pytest.approx(bus, rel=0.05)
    assert job["ratio"] == pytest.approx(1, abs=0.05)


def test_an_all_to_all_uses_every_link_of_a_mesh(fabricsim, rails):
    mesh = ["topology.gpu=mi300x", "topology.servers=1", "topology.scale_up_rate=70GB/s"]
    job = collective(fabricsim, rails, "all_to_all", 64, *mesh)
    assert (job["busbw_GBps"], job["ratio"]) == pytest.approx((70, 1), rel=0.03)


def test_an_all_to_all_is_bound_by_shared_nics(fabricsim, rails):
    shared = ["topology.nics_per_server=2", "topology.servers=2"]
    job = collective(fabricsim, rails, "all_to_all", 16, *shared)
    assert (job["time_us"], job["ratio"]) == pytest.approx((microseconds(4 / 2, 49), 1), rel=0.05)


def test_a_job_that_fits_a_rack_does_not_straddle_two(fabricsim, rails):
    settings = ["topology.gpu=gb200", "topology.servers=6", "topology.scale_up_domain=12"]
    for job in ("job.0", "job.1"):
        settings += [f"{job}.kind=collective", f"{job}.size=1MiB", f"{job}.ranks=8"]
    summary = fabricsim.json("run", rails, "--no-output", set=settings)
    assert summary["counters"]["packet_hops"] == 0


@ENGINES
def test_scale_up_ports_have_counters(fabricsim, send, engine):
    send([(0, 2), (1, 2), (3, 12)], f"engine={engine}")
    with h5py.File(fabricsim.folder / "run.h5") as file:
        ports = {name: column[:] for name, column in file["scale_up_ports"].items()}
    assert list(ports["sent_bytes"][:5] / (16 * MIB)) == [1, 1, 0, 1, 0]
    assert list(ports["received_bytes"][:5] / (16 * MIB)) == [0, 0, 2, 0, 1]
    if engine == "packet":
        assert ports["paused_us"][0] == pytest.approx(microseconds(1, 358), rel=0.15)


def causes(summary):
    return [each for each in summary["findings"] if each["severity"] == "cause"]


def test_a_busy_scale_up_link_is_a_cause(fabricsim, rails, send):
    """Under PXN, host 1 must also take in what host 0 sends to host 9."""
    send([(0, 9), (2, 1)])
    slow = ["job.0.kind=flows", "job.0.path=flows.csv", "topology.scale_up_rate=10GB/s"]
    first = causes(fabricsim.json("run", rails, "--no-output", set=slow))[0]
    assert (first["kind"], "the way into host1" in first["message"]) == ("busy_scale_up", True)
    assert first["cost_us"] == pytest.approx(microseconds(1, 10), rel=0.05)


def test_another_job_on_the_same_scale_up_links_is_a_cause(fabricsim, rails):
    settings = []
    for job in ("job.0", "job.1"):
        settings += [f"{job}.kind=collective", f"{job}.size=64MiB", f"{job}.hosts=0-7"]
        settings += [f"{job}.algorithm=ring"]
    found = causes(fabricsim.json("run", rails, "--no-output", set=settings))
    assert [each["kind"] for each in found] == ["other_jobs", "other_jobs"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["scale_up_domain=20"], "20 GPUs do not make whole servers of 8"),
        (["gpu=mi300x", "scale_up_domain=16"], "only a scale-up switch can join servers"),
        (["scale_up=none", "scale_up_domain=16"], "only a scale-up switch can join servers"),
        (["gpu=mi355x", "scale_up_reduces=true"], "a mesh has no switch"),
        (["gpu=mi355x", "gpus_per_server=32"], "a mesh joins at most 16"),
        (["nics_per_server=3"], "choose a divisor"),
        (["nics_per_server=16"], "set planes or dual_homed"),
        (["nics_per_server=4", "scale_up=none"], "need links to each other"),
        (["gpu=h10"], "nearest: 'h100'"),
    ],
)
def test_impossible_servers_are_refused(fabricsim, rails, settings, cause):
    assert cause in fabricsim.refusal("topology", rails, set=[f"topology.{s}" for s in settings])
