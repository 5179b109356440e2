"""No command destroys what it did not write, and none works on without end."""

import resource
import signal

import h5py
import pytest

COLLECTIVE = ["job.0.kind=collective", "job.0.size=2KB"]
TEXT_OUTPUTS = [
    ("topology", "--dot"),
    ("topology", "--graphml"),
    ("traffic", "-o"),
    ("compare", "-o"),
]


def status_of(path):
    with h5py.File(path) as file:
        return file.attrs["status"]


@pytest.mark.parametrize(("command", "option"), TEXT_OUTPUTS)
def test_a_text_output_replaces_only_its_own_kind(fabricsim, incast, command, option):
    others = ["my notes", incast.read_text(), "src,dst,size\n0,1,1MiB\n", "graph { a -- b }"]
    others.append("src,dst,size\n0,1,1000\n")
    others.append((fabricsim.root / "experiments/configs/topologies/dumbbell.graphml").read_text())
    for other in set(TEXT_OUTPUTS) - {(command, option)}:
        fabricsim(other[0], incast, other[1], f"{len(others)}.csv", set=COLLECTIVE)
        others.append((fabricsim.folder / f"{len(others)}.csv").read_text())
    for text in others:
        path = fabricsim.write("out.csv", text)
        refusal = fabricsim.refusal(command, incast, option, path, set=COLLECTIVE)
        assert f"is not a result of 'fabricsim {command}" in refusal
        assert path.read_text() == text
    path.unlink()
    written = set()
    for hosts in (3, 4):
        fabricsim(command, incast, option, path, set=[*COLLECTIVE, f"topology.hosts={hosts}"])
        written.add(path.read_text())
    assert len(written) == 2


def test_an_open_hdf5_file_is_known_for_what_it_is(fabricsim, incast):
    with h5py.File(fabricsim.folder / "mine.h5", "w") as mine:
        mine["data"] = [1]
        mine.flush()
        assert "is not a result" in fabricsim.refusal("run", incast, "-o", "mine.h5")
    fabricsim("run", incast, "-o", "a.h5")
    with h5py.File(fabricsim.folder / "a.h5"):
        fabricsim("run", incast, "-o", "a.h5")


def test_an_unfinished_run_spares_a_finished_one(fabricsim, incast):
    def cut_short():
        return fabricsim.json("run", incast, "-o", "a.h5", set=["time_limit=1us"], status=3)[
            "output"
        ]

    assert [cut_short(), cut_short()] == ["a.h5", "a.h5"]
    fabricsim("run", incast, "-o", "a.h5")
    notes = fabricsim.write("a.time_limit.h5", "my notes")
    assert cut_short() == "a.time_limit.2.h5"
    assert status_of(fabricsim.folder / "a.h5") == "completed"
    assert status_of(fabricsim.folder / "a.time_limit.2.h5") == "time_limit"
    assert notes.read_text() == "my notes"


@pytest.mark.parametrize("ending", ["csv", "h5"])
def test_an_unfinished_comparison_spares_a_finished_one(fabricsim, incast, ending):
    path = fabricsim.folder / f"rows.{ending}"
    fabricsim("compare", incast, "-o", path, set=COLLECTIVE)
    earlier = path.read_bytes()
    done = fabricsim("compare", incast, "-o", path, set=[*COLLECTIVE, "time_limit=1us"], status=3)
    assert path.read_bytes() == earlier
    assert f"rows.failed.{ending}" in done.stderr


def test_a_signal_while_faults_are_priced_leaves_the_run_s_own_status(fabricsim, incast):
    """The job fails at once, as its one link is down; without that fault it is endless."""
    fault = ["fault.0.kind=link_down", 'fault.0.link=["host1", "leaf0"]']
    settings = [*fault, "job.0.size=1TiB", "transport.timeout=10us", "topology.hosts=2"]
    status, summary = fabricsim.interrupt(signal.SIGINT, "run", incast, "-o", "a.h5", set=settings)
    assert status == 130
    assert summary["status"] == status_of(fabricsim.folder / "a.h5") == "failed"
    kinds = [finding["kind"] for finding in summary["findings"]]
    assert "interrupted" in kinds and "fault" not in kinds


@pytest.mark.parametrize("room", [100, 8000, 40_000])
def test_a_full_disk_still_gets_the_summary_and_one_message(fabricsim, incast, room):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = fabricsim("run", incast, "-o", "a.h5", status=1, preexec_fn=fill_disk)
    assert done.stdout.startswith("Completed") and "Results are in" not in done.stdout
    assert (
        done.stderr.startswith("fabricsim: could not write a.h5") and done.stderr.count("\n") == 1
    )
    assert list(fabricsim.folder.iterdir()) == [incast]


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    "job",
    [
        ["kind=stencil", "size=", "cells=8", "compute=1000s", "repeat=10000"],
        ["kind=collective", "size=1TiB"],
        ["size=1GiB", "repeat=10000"],
    ],
)
def test_a_job_that_outlasts_the_clock_is_refused(fabricsim, incast, command, job):
    settings = ["topology.link_rate=1Mbps", *(f"job.0.{each}" for each in job)]
    assert "the clock ends" in fabricsim.refusal(command, incast, set=settings)


def test_a_run_that_a_fault_takes_past_the_clock_is_stopped(fabricsim, incast):
    fault = ["fault.0.kind=straggler", "fault.0.host=1", "fault.0.delay=1000s"]
    settings = [*fault, "job.0.size=8B", "job.0.repeat=10000", "topology.hosts=2"]
    assert "the clock ends" in fabricsim.refusal("run", incast, set=settings)


def test_traffic_refuses_more_flows_than_memory_holds(fabricsim, incast):
    job = ["job.0.kind=collective", "job.0.operation=all_to_all", "topology.hosts=10240"]
    assert "at most 33554432 flows" in fabricsim.refusal("traffic", incast, set=job)
