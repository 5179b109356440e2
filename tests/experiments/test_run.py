"""`fabricsim run` and `check` as a user meets them."""

import json
import os
import resource
import signal

import h5py
import numpy as np
import pytest

ENDLESS = ["job.0.size=1TiB", "engine=packet"]
CONGESTED = ["switch.buffer=2MiB", "ecn.kmin=20KB", "ecn.kmax=2MB", "job.0.size=4MiB"]
RING_OF_FIVE = (
    "10 5 10\n5 6 7 8 9\n"
    + "".join(f"{i} {5 + i} 100Gbps 1us 0\n" for i in range(5))
    + "".join(f"{5 + i} {5 + (i + 1) % 5} 100Gbps 1us 0\n" for i in range(5))
)
FROM_FILES = """\
[topology]
kind = "file"
format = "hpcc"
path = "topology.txt"

[transport]
congestion_control = "none"

[[job]]
kind = "flows"
path = "flows.csv"
"""


def from_files(fabricsim, topology, pairs):
    fabricsim.write("inputs/topology.txt", topology)
    rows = "".join(f"{source},{destination},50000000\n" for source, destination in pairs)
    fabricsim.write("inputs/flows.csv", "src,dst,size\n" + rows)
    return fabricsim.write("inputs/files.toml", FROM_FILES)


def test_help_version_and_mistyped_commands(fabricsim, incast):
    assert "Exit status" in fabricsim("--help").stdout
    assert "--threads" in fabricsim("run", "--help").stdout
    assert fabricsim("help", "run").stdout == fabricsim("run", "-h").stdout
    assert fabricsim("--version").stdout.startswith("fabricsim 0.")
    assert "Commands" in fabricsim(status=2).stderr
    assert "choose run" in fabricsim.refusal("rnu")
    assert "FILE is missing" in fabricsim.refusal("run")
    assert "too many" in fabricsim.refusal("run", incast, incast)
    assert "'--threads'" in fabricsim.refusal("run", incast, "--thread", "2")
    assert "at least 1" in fabricsim.refusal("run", incast, "--threads", "0")


def test_summary_fits_a_screen_and_agrees_with_the_json(fabricsim, incast):
    text = fabricsim("run", incast, set=CONGESTED)
    summary = fabricsim.json("run", incast, set=CONGESTED)
    assert text.stderr == ""
    lines = text.stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    counters = summary["counters"]
    for expected in [
        f"{counters['ecn_marks']:,} ECN marks",
        f"{counters['cnps']:,} CNPs",
        f"{counters['pfc_pauses']:,} PFC pauses",
        f"{summary['jobs'][0]['ratio']:.2f} times α-β",
        "dcqcn slowed 8 flows",
        summary["busiest_port"]["name"],
        summary["fingerprint"],
        summary["output"],
    ]:
        assert expected in text.stdout
    assert counters["packet_hops"] == 8 * 1024 * 2
    assert "dcqcn never acted" in fabricsim("run", incast, set=["job.0.senders=1"]).stdout


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("hosts = 9", "host = 9", ["bad.toml:3", "topology.host", "'topology.hosts'"]),
        ("[topology]", "[topolgy]", ["bad.toml:2", "'topology.kind'"]),
        ('kind = "incast"', 'knid = "incast"', ["bad.toml:9", "'job.0.kind'"]),
        ("hosts = 9", "hosts = 9\nlink_rate = 400", ["bad.toml:4", "link_rate", "Gbps"]),
        ('"star"\nhosts = 9', '"fat_tree"\nk = 5', ["bad.toml:3", "topology.k", "4", "6"]),
        ("[host]", '[switch]\nbuffer = "100KB"\n[host]', ["bad.toml:6", "headroom"]),
        ('"incast"\nsize = "1MiB"', '"flows"\npath = "no.csv"', ["bad.toml:10", "no.csv"]),
        ('size = "1MiB"', "size = 1MiB", ["bad.toml:10", "quotes"]),
        ('size = "1MiB"', "", ["bad.toml", "job.0.size", "missing"]),
        ('[[job]]\nkind = "incast"\nsize = "1MiB"', "", ["bad.toml", "[[job]]"]),
    ],
)
def test_bad_input_names_the_place_and_the_cure(fabricsim, incast, old, new, expected):
    fabricsim.write("bad.toml", incast.read_text().replace(old, new))
    message = fabricsim.refusal("run", "bad.toml")
    assert all(part in message for part in expected), message
    assert not (fabricsim.folder / "results").exists()


def test_missing_file_bad_override_and_unreachable_pair(fabricsim, incast):
    assert "absent.toml: no such file" in fabricsim.refusal("run", "absent.toml")
    assert "--set: ecn.kmn" in fabricsim.refusal("run", incast, set=["ecn.kmn=1KB"])
    islands = "4 2 2\n2 3\n0 2 100Gbps 1us 0\n1 3 100Gbps 1us 0\n"
    message = fabricsim.refusal("run", from_files(fabricsim, islands, [(0, 1)]))
    assert "host0" in message and "host1" in message


def test_too_many_flows_are_refused(fabricsim, incast):
    huge = ["topology.hosts=60000", "job.0.kind=collective", "job.0.operation=all_to_all"]
    assert "at most 33554432 flows" in fabricsim.refusal("run", incast, set=huge)


def test_output_is_checked_before_simulating(fabricsim, incast):
    text = incast.read_text()
    os.mkfifo(fabricsim.folder / "pipe")
    for path in ["absent/out.h5", ".", "pipe", "incast.toml", "incast.toml/out.h5"]:
        assert f"cannot write {path}" in fabricsim.refusal("run", incast, "-o", path, set=ENDLESS)
    assert incast.read_text() == text


def test_a_failed_write_exits_1_and_keeps_the_earlier_file(fabricsim, incast):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    fabricsim("run", incast, "-o", "out.h5", set=["job.0.size=1KB"])
    earlier = (fabricsim.folder / "out.h5").read_bytes()
    done = fabricsim("run", incast, "-o", "out.h5", status=1, preexec_fn=limit_file_size)
    assert "could not write out.h5" in done.stderr
    assert (fabricsim.folder / "out.h5").read_bytes() == earlier
    assert sorted(os.listdir(fabricsim.folder)) == ["incast.toml", "out.h5"]


def test_the_file_is_described_and_agrees_with_the_summary(fabricsim, incast):
    traced = [*CONGESTED, "trace.messages=true", "trace.packets=[9]", "job.0.name=naïve"]
    summary = fabricsim.json("run", incast, set=traced)
    manual = (fabricsim.root / "docs/results.md").read_text()

    def check_described(path, item):
        if isinstance(item, h5py.Dataset):
            assert item.attrs["unit"] and item.attrs["description"], path
            assert f"`{path.rsplit('/')[-1]}`" in manual, path

    with h5py.File(fabricsim.folder / summary["output"]) as file:
        file.visititems(check_described)
        assert (file.attrs["format_version"], file.attrs["status"]) == (1, "completed")
        assert json.loads(file.attrs["summary"]) == {**summary, "output": None}
        assert file["jobs/name"].asstr()[0] == "naïve"
        assert file["jobs/time_us"][0] == summary["jobs"][0]["time_us"]
        assert file["flows/fct_us"][:].mean() == pytest.approx(summary["flows"]["mean_fct_us"])
        assert file["flows/fct_us"][:].max() == summary["flows"]["max_fct_us"]
        assert list(file["findings/kind"].asstr()) == [f["kind"] for f in summary["findings"]]
        assert file["events/pfc/pause"][:].sum() == summary["counters"]["pfc_pauses"] > 0
        kinds = h5py.check_enum_dtype(file["events/packets/kind"].dtype)
        assert (file["events/packets/kind"][:] == kinds["data"]).sum() == 8 * 1024

        ports = {name: column[:] for name, column in file["ports"].items()}
        assert ports["ecn_marks"].sum() == summary["counters"]["ecn_marks"] > 0
        assert (ports["node"][ports["peer_port"]] == ports["peer"]).all()
        at_switch = file["nodes/tier"][:][ports["node"]] > 0
        assert (ports["kmin_bytes"][at_switch] == 20_000).all()
        assert np.isnan(ports["kmin_bytes"][~at_switch]).all()

        series = file["series"]
        followed = series["port"][:]
        sent = series["throughput_Gbps"][:].sum(axis=1) * series.attrs["interval_us"] * 1000 / 8
        assert sent == pytest.approx(ports["wire_bytes"][followed], rel=1e-4)
        paused = series["paused_us"][:].sum(axis=1)
        assert paused == pytest.approx(ports["paused_us"][followed], rel=1e-4)
        assert series["queue_bytes"][:].max() == summary["counters"]["peak_queue_bytes"]


def test_a_collective_has_a_row_and_a_timeline_and_a_lone_flow_no_slowdown(fabricsim, incast):
    summary = fabricsim.json("run", incast, set=["job.0.kind=collective", "job.0.start=5us"])
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        assert list(file["collectives/ranks"]) == [9]
        assert file["collectives/end_us"][0] == pytest.approx(5 + summary["jobs"][0]["time_us"])
        assert sorted(file["timeline/host"]) == list(range(9))
    summary = fabricsim.json("run", incast, set=["job.0.senders=1"])
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        assert list(file["flows/slowdown"]) == [1]


def test_the_default_name_follows_the_config_and_the_input_files(fabricsim):
    experiment = from_files(fabricsim, RING_OF_FIVE, [(0, 1)])
    first = fabricsim.json("run", experiment)["output"]
    contents = (fabricsim.folder / first).read_bytes()
    assert fabricsim.json("run", experiment, "--threads=2", set=["seed=1"])["output"] == first
    assert (fabricsim.folder / first).read_bytes() == contents
    reseeded = fabricsim.json("run", experiment, set=["seed=2"])["output"]
    edited = fabricsim.json("run", from_files(fabricsim, RING_OF_FIVE, [(0, 2)]))["output"]
    assert len({first, reseeded, edited}) == 3


def test_the_fingerprint_ignores_threads_and_tracing_but_not_the_seed(fabricsim, incast):
    def fingerprint(*options):
        return fabricsim.json("run", incast, "--no-output", *options, set=CONGESTED)["fingerprint"]

    assert fingerprint() == fingerprint("--threads=3") == fingerprint("--set=trace.samples=0")
    assert fingerprint() != fingerprint("--set=seed=2")
    assert os.listdir(fabricsim.folder) == ["incast.toml"]


def test_unfinished_work_exits_3_says_why_and_keeps_its_results(fabricsim, incast):
    summary = fabricsim.json("run", incast, set=["time_limit=20us"], status=3)
    assert (summary["status"], summary["jobs"][0]["time_us"]) == ("time_limit", None)
    assert any("waits for" in finding["message"] for finding in summary["findings"])
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        assert file.attrs["status"] == "time_limit"
        assert np.isnan(file["flows/fct_us"][:]).all()


def test_check_and_run_name_the_same_cycle_of_the_routes_in_use(fabricsim):
    experiment = from_files(fabricsim, RING_OF_FIVE, [(i, (i + 2) % 5) for i in range(5)])
    checked = fabricsim.json("check", experiment)
    ran = fabricsim.json("run", experiment, status=3)
    assert ran["status"] == "deadlock"
    assert len(checked["deadlock_cycle"]) == 5
    assert checked["deadlock_cycle"] == ran["deadlock_cycle"]
    assert checked["findings"][0] in ran["findings"]
    assert checked["deadlock_cycle"][0] in fabricsim("check", experiment).stdout
    assert fabricsim.json("check", experiment, set=["pfc.enabled=false"])["deadlock_cycle"] == []

    experiment = from_files(fabricsim, RING_OF_FIVE, [(i, (i + 2) % 5) for i in range(4)])
    checked = fabricsim.json("check", experiment)
    assert checked["findings"] == checked["deadlock_cycle"] == []
    without_jobs = ["job.0.kind=", "job.0.path="]
    assert len(fabricsim.json("check", experiment, set=without_jobs)["deadlock_cycle"]) == 5


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        (["topology.hosts_per_leaf=4"], []),
        (["topology.hosts_per_leaf=5"], ["oversubscription"]),
        (["topology.hosts_per_leaf=4", "pfc.headroom=10KB"], ["headroom"]),
        (["topology.hosts_per_leaf=4", "switch.buffer=2MB"], ["pfc_before_ecn"]),
    ],
)
def test_check_finds_each_unsafe_setting_alone(fabricsim, incast, settings, kinds):
    fabric = ["kind=leaf_spine", "hosts=", "leaves=2", "spines=1"]
    found = fabricsim.json("check", incast, set=[f"topology.{key}" for key in fabric] + settings)
    assert [finding["kind"] for finding in found["findings"]] == kinds


@pytest.mark.parametrize(
    ("stop", "written"), [(signal.SIGINT, "out.h5"), (signal.SIGTERM, "out.interrupted.h5")]
)
def test_a_signal_leaves_a_readable_file_and_spares_an_earlier(fabricsim, incast, stop, written):
    if written != "out.h5":
        fabricsim("run", incast, "-o", "out.h5")
    status, summary = fabricsim.interrupt(stop, "run", incast, "-o", "out.h5", set=ENDLESS)
    assert (status, summary["status"], summary["output"]) == (130, "interrupted", written)
    with h5py.File(fabricsim.folder / written) as file:
        assert file.attrs["status"] == "interrupted"
        assert file["flows/delivered_bytes"][:].sum() > 0
    if written != "out.h5":
        with h5py.File(fabricsim.folder / "out.h5") as file:
            assert file.attrs["status"] == "completed"
