"""A run's resolved config holds the values that were worked out, and reruns to the same result."""

import re
import tomllib

import h5py
import pytest

TWO_LEAVES = """\
topology = { kind = "leaf_spine", leaves = 2, spines = 2, hosts_per_leaf = 2 }
job = { kind = "incast", size = "4MiB" }
"""
UNITS = {"B": 1, "KB": 1e3, "MB": 1e6, "KiB": 1024, "Mbps": 1e6, "Gbps": 1e9, "bps": 1}
UNITS |= {"GB/s": 8e9, "ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def amount(text):
    number, unit = re.fullmatch(r"([\d.]+)(.*)", text).groups()
    return float(number) * UNITS[unit]


def resolve(fabricsim, *settings):
    first = fabricsim.json("run", fabricsim.write("e.toml", TWO_LEAVES), set=settings)
    with h5py.File(fabricsim.folder / first["output"]) as file:
        text = file.attrs["config"]
    again = fabricsim.json("run", fabricsim.write("resolved.toml", text))
    assert again["fingerprint"] == first["fingerprint"]
    assert all(finding in first["findings"] for finding in again["findings"])
    return text


# Four links of 1 us each way, with a 4,178-byte frame out and an 86-byte ACK back at 400 Gb/s.
ROUND_TRIP = 8e-6 + 4 * (4178 + 86) / 50e9


@pytest.mark.parametrize(
    ("settings", "key", "expected"),
    [
        ([], "ecn.kmin", 4e3 * 400),
        ([], "ecn.kmax", 16e3 * 400),
        ([], "pfc.headroom", 2 * 50e9 * 1e-6 + 3 * 4178 + 98 + 2 * 84),
        ([], "pfc.xon_offset", 2 * 4158),
        ([], "switch.reserve", 4158),
        ([], "dcqcn.additive_step", 5e6 * 400 / 25),
        ([], "dcqcn.hyper_step", 50e6 * 400 / 25),
        ([], "transport.timeout", 4.096e-6 * 2**20),
        (["ecn.kmin=8MB"], "ecn.kmax", 32e6),
        (["pfc.watchdog=1ms"], "pfc.watchdog_restore", 1e-3),
        (["switch.buffer_per_port=1MB", "pfc.headroom=200KB"], "pfc.xoff", 800e3),
        (["transport.protocol=uec"], "switch.buffer_per_port", ROUND_TRIP * 50e9),
        (["transport.protocol=uec"], "nscc.target_delay", 0.75 * ROUND_TRIP),
        (["transport.congestion_control=timely"], "timely.t_high", 25 * ROUND_TRIP),
        (["transport.congestion_control=hpcc"], "hpcc.min_rate", 400e6),
        (
            ["transport.congestion_control=dctcp", "dctcp.controls=rate"],
            "dctcp.additive_step",
            8 * 4096 / ROUND_TRIP,
        ),
        (["topology.gpus_per_server=2", "topology.scale_up=nvlink3"], "host.bandwidth", 8 * 23e9),
        (["job.0.kind=collective"], "host.channel_rate", 8 * 30e9),
    ],
)
def test_it_holds_what_was_worked_out(fabricsim, settings, key, expected):
    table, name = key.split(".")
    config = tomllib.loads(resolve(fabricsim, *settings))
    assert amount(config[table][name]) == pytest.approx(expected, rel=1e-4)


def test_a_threshold_that_follows_the_link_is_listed_by_rate(fabricsim):
    kmin = tomllib.loads(resolve(fabricsim, "topology.uplink_rate=100G"))["ecn"]["kmin"]
    assert {amount(rate): amount(size) for rate, size in kmin} == {100e9: 400e3, 400e9: 1600e3}


@pytest.mark.parametrize(
    ("settings", "comment"),
    [
        (["topology.uplink_delay=5us"], "# headroom varies from"),
        (
            ["transport.protocol=infiniband", "topology.uplink_delay=5us"],
            "# buffer_per_port varies",
        ),
        (["transport.protocol=lossy_roce"], "# timeout follows"),
        (["topology.link_rate=100Mbps", "transport.congestion_control=hpcc"], "# min_rate = "),
        (["transport.congestion_control=hpcc", "hpcc.base_round_trip=own"], "# additive_step var"),
    ],
)
def test_what_no_setting_can_say_is_a_comment(fabricsim, settings, comment):
    assert comment in resolve(fabricsim, *settings)


def test_it_gives_the_sizes_of_the_fabric_and_the_jobs(fabricsim):
    clos = ["topology.kind=clos", "topology.hosts=128", "topology.leaves=", "topology.spines="]
    model = ["kind=training", "size=", "layers=2", "hidden=64", "heads=4", "vocabulary=64"]
    model += ["sequence=16", "ranks=8", "tensor_parallel=2"]
    text = resolve(fabricsim, *clos, "topology.hosts_per_leaf=", *(f"job.0.{key}" for key in model))
    for line in ("radix is 64", "tiers is 2", "hosts_per_leaf is 32", "data_parallel is 4"):
        assert f"\n# {line}\n" in text
