"""`fabricsim import ns3`, on files written here and on that model's own results."""

import subprocess
import sys
import tomllib

import h5py
import pytest

CONFIG = """\
TOPOLOGY_FILE mix/topology.txt
FLOW_FILE mix/flow.txt
FCT_OUTPUT_FILE mix/fct.txt
CC_MODE 1
RP_TIMER 300
EWMA_GAIN 0.00390625
RATE_AI 20Mb/s
RATE_HAI 200Mb/s
L2_ACK_INTERVAL 1
HAS_WIN 0
KMIN_MAP 2 100000000000 400 400000000000 1600
KMAX_MAP 2 100000000000 1600 400000000000 6400
PMAX_MAP 2 100000000000 0.2 400000000000 0.2
"""

# Hosts 0 and 1 are on switch 3, and host 2 on switch 4. Switches 5 and 6 each join those two.
TOPOLOGY = """\
7 4 7
3 4 5 6
0 3 100Gbps 1us 0
1 3 100Gbps 1us 0
2 4 100Gbps 1us 0
3 5 400Gbps 1us 0
3 6 400Gbps 1us 0
4 5 400Gbps 1us 0
4 6 400Gbps 1us 0
"""

SIMAI_TOPOLOGY = """\
7 2 2 1 8 H100
4 5 6
0 4 2400Gbps 25ns 0
1 4 2400Gbps 25ns 0
2 5 2400Gbps 25ns 0
3 5 2400Gbps 25ns 0
0 6 400Gbps 1us 0
1 6 400Gbps 1us 0
2 6 400Gbps 1us 0
3 6 400Gbps 1us 0
"""


@pytest.fixture
def config(fabricsim):
    def write(more="", flows="1\n0 1 3 100 1000000 2.0\n", text=CONFIG):
        fabricsim.write("mix/topology.txt", TOPOLOGY)
        fabricsim.write("mix/flow.txt", flows)
        return fabricsim.write("mix/config.txt", text + more)

    return write


def imported(fabricsim, *arguments):
    done = fabricsim("import", "ns3", *arguments)
    fabricsim.write("elsewhere/imported.toml", done.stdout)
    return tomllib.loads(done.stdout), done.stderr


def simulated(fabricsim, path):
    imported(fabricsim, path)
    fabricsim("run", "elsewhere/imported.toml", "-o", "out.h5")
    return h5py.File(fabricsim.folder / "out.h5")


@pytest.mark.parametrize(("mode", "header"), [(1, 48), (7, 56), (8, 48), (0, 48)])
def test_a_lone_flow_takes_that_models_time(fabricsim, config, mode, header):
    with simulated(fabricsim, config(f"CC_MODE {mode}\n")) as file:
        wire_bytes = 1001 * (1000 + header) + 2 * 60
        assert file["flows/fct_us"][0] == pytest.approx(wire_bytes * 8 / 100e3 + 4, abs=1e-3)


def test_the_figures_that_follow_from_the_topology(fabricsim, config):
    experiment, _ = imported(fabricsim, config("CC_MODE 3\nHAS_WIN 1\nVAR_WIN 1\n"))
    assert experiment["switch"]["alpha"] == [["100Gbps", 0.125], ["400Gbps", 0.5]]
    assert experiment["pfc"]["headroom"] == [["100Gbps", "37500B"], ["400Gbps", "150KB"]]
    assert experiment["hpcc"]["base_round_trip"] == "8200ns"
    assert experiment["transport"]["window"] == "102500B"
    assert experiment["transport"]["header_size"] == "90B"


def test_each_line_without_effect_is_reported(fabricsim, config):
    _, notes = imported(
        fabricsim, config("U_TARGET 0.9\nRATE_HIA 5\n# remark\nRP_TIMER 55\nRATE_BOUND 0\n")
    )
    lines = notes.splitlines()
    expected = [
        ":3: FCT_OUTPUT_FILE",
        ":5: RP_TIMER",
        ":14: U_TARGET",
        ":15: 'RATE_HIA'",
        ":18: RATE_BOUND",
    ]
    assert len(lines) == len(expected)
    for line, place in zip(lines, expected, strict=True):
        assert f"config.txt{place} has no effect" in line


def test_a_config_saved_on_windows_is_the_same(fabricsim, config):
    plain, _ = imported(fabricsim, config())
    assert (
        imported(fabricsim, config(text="\ufeff" + CONFIG.replace("\n", " \r\n\r\n")))[0] == plain
    )


def test_each_class_becomes_a_job(fabricsim, config):
    flows = "3\n0 1 5 100 1000 2\n2 1 3 100 2000 2\n0 2 5 100 4000 2\n"
    with simulated(fabricsim, config(flows=flows)) as file:
        assert list(file["jobs/name"].asstr()) == ["class3", "class5"]
        assert list(file["jobs/size_bytes"]) == [2000, 5000]


def test_flows_finish_when_a_link_goes_down(fabricsim, config):
    flows = "8\n" + "0 2 3 100 1000000 2\n" * 8
    with simulated(fabricsim, config("LINK_DOWN 100 4 5\n", flows)) as file:
        assert sum(file["ports/drops"]) > 0
        assert sum(file["flows/delivered_bytes"]) == 8_000_000


def test_a_simai_config_takes_its_topology_from_the_command_line(fabricsim, config):
    path = config("HAS_WIN 1\nGLOBAL_T 0\n", "0\n", CONFIG.partition("\n")[2])
    assert "--topology" in fabricsim.refusal("import", "ns3", path)
    fabricsim.write("rails", SIMAI_TOPOLOGY)
    experiment, notes = imported(fabricsim, path, "--topology", "rails")
    assert experiment["topology"]["format"] == "simai"
    assert experiment["transport"]["window_path"] == "own"
    assert "add a [[job]]" in notes
    job = ["job.0.kind=collective", "job.0.size=1MiB"]
    assert fabricsim.json("run", "elsewhere/imported.toml", set=job)["status"] == "completed"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("KMIN_MAP 1 100000000000 400", "400Gbps"),
        ("KMIN_MAP 2 100000000000 400", "2 of the 4 values"),
        ("CC_MODE 10", "PINT"),
        ("EWMA_GAIN 1/16", "expected a number"),
        ("EWMA_GAIN 16", "out of range"),
        ("BUFFER_SIZE 0", "switch.buffer"),
        ("RATE_AI fast", "RATE_AI"),
        ("TOPOLOGY_FILE absent.txt", "cannot find"),
        ("LB_MODE 9", "ConWeave"),
        ("LINK_DOWN 5 3 99", "no node 99"),
        ("# CC_MODE 3", "even in a comment"),
    ],
)
def test_a_bad_line_is_named(fabricsim, config, line, cause):
    message = fabricsim.refusal("import", "ns3", config(line + "\n"))
    assert "config.txt:14: " in message
    assert cause in message


def test_an_hpcc_incast_of_16_takes_that_models_times(fabricsim, config):
    path = config(
        "CC_MODE 3\nHAS_WIN 1\nVAR_WIN 1\nMI_THRESH 0\nRATE_AI 40Mb/s\nMIN_RATE 1000Mb/s\n",
        "16\n" + "".join(f"{host} 0 3 100 4000000 2.0\n" for host in range(1, 17)),
    )
    links = "".join(f"{host} 17 100Gbps 1000ns 0\n" for host in range(17))
    fabricsim.write("mix/topology.txt", "18 1 17\n17\n" + links)
    with simulated(fabricsim, path) as file:
        times = file["flows/fct_us"][:]
    assert (times.mean(), times.max()) == pytest.approx((5299.5, 5916.4), rel=0.1)


def test_conweave_s_keys_carry_over(fabricsim, config):
    more = "ENABLE_PFC 0\nENABLE_IRN 1\nLB_MODE 0\nRANDOM_SEED 5\nFLOWGEN_STOP_TIME 4\n"
    flows = "2\n0 2 3 50000 2.000001\n1 2 3 70000 2.000002\n"
    experiment, _ = imported(fabricsim, config(more, flows))
    assert experiment["pfc"] == {"enabled": False}
    assert experiment["transport"]["loss_recovery"] == "selective_repeat"
    assert experiment["transport"]["window"] == "102500B"
    assert (experiment["seed"], experiment["time_limit"]) == (5, "14s")
    with simulated(fabricsim, config(more, flows)) as file:
        assert list(file["flows/delivered_bytes"]) == [50_000, 70_000]


@pytest.mark.parametrize(
    ("more", "note"), [("FLOW_FILE absent.txt\n", "no file 'absent.txt'"), ("", "lists no flows")]
)
def test_a_config_without_flows_makes_an_experiment_without_a_job(fabricsim, config, more, note):
    experiment, notes = imported(fabricsim, config(more, flows="0\n"))
    assert "job" not in experiment
    assert note in notes and "add a [[job]]" in notes


def test_a_config_of_ns3_rdma_is_named(fabricsim, config):
    text = CONFIG.partition("KMIN_MAP")[0] + "KMIN 20\nKMAX 300\nPMAX 0.5\n"
    message = fabricsim.refusal("import", "ns3", config(text=text))
    assert "config.txt:11: KMIN: this is a config of ns3-rdma" in message


def test_results_agree_with_that_models(fabricsim, shared):
    script = fabricsim.root / "tests/benchmarks/ns3_agreement.py"
    done = subprocess.run(
        [sys.executable, script, shared / "data/ns3", "--quick"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "incast16_timely" in done.stdout
