"""Loss recovery, a host's limits and a real cluster's defaults, through the program."""

import pytest

SPRAY = """\
topology = { kind = "fat_tree", k = 8, loss = 1e-5 }
routing.load_balancing = "spray"
job = { kind = "permutation", size = "4MiB" }
"""
TWO_LEAVES = """\
topology = { kind = "leaf_spine", leaves = 2, spines = 2, hosts_per_leaf = 2 }
transport.protocol = "lossy_roce"
job = { kind = "collective", size = "256MiB" }
"""
INCAST = """\
topology = { kind = "star", hosts = 9 }
job = { kind = "incast", size = "8MiB" }
"""


def run(fabricsim, text, *settings):
    experiment = fabricsim.write("e.toml", text)
    return fabricsim.json("run", experiment, "--no-output", set=settings)


@pytest.mark.parametrize("protocol", ["roce", "lossy_roce"])
@pytest.mark.parametrize("buffer", [[], ["switch.buffer=1GiB"], ["switch.buffer=unlimited"]])
def test_a_loss_costs_round_trips_whatever_the_buffer(fabricsim, protocol, buffer):
    summary = run(fabricsim, SPRAY, f"transport.protocol={protocol}", *buffer)
    counters = summary["counters"]
    assert 0 < counters["drops"] <= counters["retransmits"] <= 3 * counters["drops"]
    assert summary["completion_time_us"] < 2000


@pytest.mark.parametrize(
    "choice",
    [
        ["routing.load_balancing=flowlet"],
        ["routing.load_balancing=", "transport.protocol=infiniband"],
        ["routing.load_balancing=", "transport.protocol=uec"],
    ],
)
def test_so_it_does_wherever_packets_are_reordered(fabricsim, choice):
    summary = run(fabricsim, SPRAY, *choice)
    assert summary["counters"]["drops"] > 0 and summary["completion_time_us"] < 2000


@pytest.mark.parametrize(
    "settings",
    [
        ["topology.uplink_delay=1ms"],
        ["topology.uplink_delay=1ms", "routing.load_balancing=spray"],
        ["topology.link_delay=20ms", "job.0.size=1MiB"],
        ["topology.link_rate=1G", "job.0.size=8MiB"],
        ["topology.link_rate=1G", "job.0.size=8MiB", "transport.protocol=uec"],
        ["topology.link_rate=10G", "job.0.kind=incast", "job.0.size=400KB", "switch.buffer=64MB"],
    ],
)
def test_a_healthy_fabric_has_no_timeout(fabricsim, settings):
    assert run(fabricsim, TWO_LEAVES, *settings)["counters"]["timeouts"] == 0


def test_a_slow_path_among_fast_ones_draws_few_needless_resends(fabricsim):
    slow = ["fault.0.kind=slow_link", "fault.0.link=[leaf0, spine0]", "fault.0.rate=100G"]
    settings = ["transport.protocol=roce", "routing.load_balancing=spray", "topology.loss=1e-12"]
    job = ["job.0.kind=permutation", "job.0.size=64MiB"]
    counters = run(fabricsim, TWO_LEAVES, *slow, *settings, *job)["counters"]
    assert counters["drops"] == 0 and counters["retransmits"] < 0.01 * 4 * (64 << 20) / 4096


@pytest.mark.parametrize("protocol", ["roce", "infiniband", "lossy_roce"])
@pytest.mark.parametrize(
    ("host", "bytes_per_us"),
    [
        (["host.stack=tcp"], 12_500),
        (["host.stack=rdma", "topology.link_delay=10us"], 15_000),
        (["host.bandwidth=2GB/s"], 2_000),
    ],
)
def test_a_host_receives_no_faster_than_it_sends(fabricsim, protocol, host, bytes_per_us):
    settings = [f"transport.protocol={protocol}", "transport.congestion_control=none", *host]
    if protocol == "lossy_roce":
        settings.append("switch.buffer=unlimited")
    job = run(fabricsim, INCAST, *settings)["jobs"][0]
    assert job["time_us"] == pytest.approx(8 * (8 << 20) / bytes_per_us, rel=0.02)
    assert job["ratio"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("protocol", ["roce", "uec"])
def test_a_limited_host_pauses_every_lane_of_a_switch_that_may_trim(fabricsim, protocol):
    text = "[topology]\nkind = 'dragonfly'\nswitches_per_group = 2\nhosts_per_switch = 2\n"
    text += "global_links = 2\n"
    settings = ["job.0.kind=incast", "job.0.size=1MB", "job.0.senders=8", "host.bandwidth=2GB/s"]
    transport = [f"transport.protocol={protocol}", "transport.congestion_control=none"]
    summary = run(fabricsim, text, *settings, *transport)
    assert summary["completion_time_us"] == pytest.approx(8e6 / 2000, rel=0.05)
    # The excess waits in the switches, not in the NIC.
    assert summary["counters"]["trims" if protocol == "uec" else "pfc_pauses"] > 10


def test_the_gaps_of_many_senders_do_not_add_up(fabricsim):
    job = run(fabricsim, INCAST, "topology.hosts=513", "job.0.size=64")["jobs"][0]
    # The sender's stack, four cables, and 512 frames at 400 Gb/s.
    assert job["time_us"] == pytest.approx(1 + 4 + 512 * (64 + 82) / 50_000, rel=0.01)
    assert job["ratio"] == pytest.approx(1, abs=0.01)


def test_near_senders_use_the_time_before_far_ones_arrive(fabricsim):
    settings = [
        "topology.hosts_per_leaf=4",
        "topology.uplink_delay=20us",
        "topology.uplink_rate=1600G",
    ]
    job = ["job.0.kind=incast", "job.0.size=1MB", "transport.congestion_control=none"]
    summary = run(fabricsim, TWO_LEAVES, *settings, *job, "switch.buffer=unlimited")
    # The three near flows take 61 us, so the receiver's link never idles. The last ACK goes far.
    busy = 7 * 1e6 * 4178 / 4096 / 50_000
    assert summary["jobs"][0]["alpha_beta_us"] == pytest.approx(1 + 2 + busy + 42, rel=0.01)
    assert summary["jobs"][0]["ratio"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "topology",
    [
        "kind = 'dragonfly_plus', leaves_per_group = 2, groups = 4",
        "kind = 'dragonfly_plus', leaves_per_group = 4",
        "kind = 'dragonfly', switches_per_group = 4, hosts_per_switch = 2, global_links = 2",
    ],
)
def test_valiants_detour_is_in_alpha(fabricsim, topology):
    text = f"topology = {{ {topology} }}\njob = {{ kind = 'permutation', size = 1 }}"
    direct, detour = (
        run(fabricsim, text, f"routing.algorithm={routing}") for routing in ("minimal", "valiant")
    )
    assert detour["jobs"][0]["alpha_beta_us"] > 1.2 * direct["jobs"][0]["alpha_beta_us"]
    assert detour["jobs"][0]["ratio"] == pytest.approx(1, abs=0.1)
    assert "unexplained" not in [finding["kind"] for finding in detour["findings"]]


@pytest.mark.parametrize("kind", ["rail_optimized", "rail_only"])
def test_a_rail_fabric_has_servers_of_eight(fabricsim, kind):
    text = (
        f"topology = {{ kind = '{kind}', servers = 2 }}\njob = {{ kind = 'collective', size = 8 }}"
    )
    assert "on 16 ranks" in run(fabricsim, text)["jobs"][0]["description"]
    assert (
        "on 2 ranks" in run(fabricsim, text, "topology.gpus_per_server=1")["jobs"][0]["description"]
    )


def test_infiniband_routes_round_collisions(fabricsim):
    settings = ["topology.loss=0", "transport.protocol=infiniband"]
    assert run(fabricsim, SPRAY, *settings, "routing.load_balancing=")["jobs"][0]["ratio"] < 1.3
    assert run(fabricsim, SPRAY, *settings, "routing.load_balancing=ecmp")["jobs"][0]["ratio"] > 2


def test_spectrum4_pauses_within_its_ingress_pool(fabricsim):
    settings = ["switch.preset=spectrum4", "transport.congestion_control=none", "job.0.size=32MiB"]
    counters = run(fabricsim, INCAST, *settings)["counters"]
    # Eight saturated ingresses hold 8/9 of the pool at alpha 1.
    assert counters["peak_queue_bytes"] == pytest.approx(67_737_959 * 8 / 9, rel=0.05)
