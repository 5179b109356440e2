"""A setting that cannot change a time is reported, and one that can is not."""

import pytest

STAR = '[topology]\nkind = "star"\nhosts = 8\n[[job]]\nkind = "incast"\nsize = "1MiB"\n'
HPCC = "transport.congestion_control=hpcc"
ALL_TO_ALL = ["job.0.kind=collective", "job.0.operation=all_to_all"]
HALO = ["job.0.size=", "job.0.kind=stencil", "job.0.reduction=none"]
INFERENCE = ["job.0.size=", "job.0.kind=inference", "job.0.model=gpt_13b", "job.0.rate=9"]
ONE_SERVER = ["topology.gpus_per_server=8"]
TRAINING = ["job.0.size=", "job.0.kind=training", "job.0.layers=2", "job.0.hidden=256"]
ONE_REPLICA = [*TRAINING, "job.0.vocabulary=0", "job.0.tensor_parallel=2", "job.0.ranks=2"]
COLLECTIVE = ["job.0.kind=collective"]
ONE_POD = ["topology.kind=clos", "topology.radix=4"]
ONE_LEAF = ["topology.kind=clos", "topology.hosts_per_leaf=8"]
TWO_HOSTS_APART = ["topology.gpus_per_server=4", "job.0.hosts=[0,4]"]


def idle_keys(fabricsim, text, settings):
    found = fabricsim.json("check", fabricsim.write("run.toml", text), set=settings)["findings"]
    return [finding["message"].split()[0] for finding in found if finding["kind"] == "idle_setting"]


@pytest.mark.parametrize(
    ("setting", "context"),
    [
        ("host.scale_up_latency=9us", []),
        ("host.launch_latency=90us", []),
        ("host.channel_rate=1Gbps", []),
        ("host.channel_rate=1Gbps", ALL_TO_ALL),
        ("host.launch_latency=90us", HALO),
        ("host.launch_latency=90us", [*INFERENCE, "job.0.requests=1", "job.0.prompt_tokens=8"]),
        ("host.scale_up_latency=9us", TWO_HOSTS_APART),
        ("host.send_latency=9us", ONE_SERVER),
        ("switch.latency=9us", ONE_SERVER),
        ("dcqcn.g=0.5", ONE_SERVER),
        ("routing.salted=false", []),
        ("ecn.kmin=1KB", [HPCC]),
        ("ecn.kmax=2MB", [HPCC]),
        ("ecn.pmax=0.9", [HPCC]),
        ("job.0.zero=3", ONE_REPLICA),
        ("job.0.bucket=1KiB", ONE_REPLICA),
        ("job.0.skew=2", ONE_REPLICA),
        ("job.0.skew=2", COLLECTIVE),
        ("job.0.root=99", COLLECTIVE),
        ("job.0.channels=2", [*COLLECTIVE, "job.0.algorithm=naive"]),
        ("job.0.size=1GiB", [*COLLECTIVE, "job.0.operation=barrier", "job.0.size="]),
        ("job.0.scale_up_alpha=9us", COLLECTIVE),
        (
            "job.0.efficiency=0.1",
            [
                *INFERENCE,
                "job.0.requests=1",
                "job.0.prefill_time=1ms",
                "job.0.token_time=1ms",
                "job.0.prompt_tokens=8",
            ],
        ),
        ("topology.scale_up_rate=1Gbps", []),
        ("topology.scale_up=nvlink3", []),
        ("topology.core_rate=1Gbps", ONE_POD),
        ("topology.spine_oversubscription=2", ONE_POD),
        ("topology.uplink_delay=9us", ONE_LEAF),
        ("classes.scheduling=strict", []),
    ],
)
def test_an_idle_setting_is_named_and_changes_no_time(fabricsim, setting, context):
    assert idle_keys(fabricsim, STAR, context) == []
    assert idle_keys(fabricsim, STAR, [*context, setting]) == [setting.split("=")[0]]

    def simulated(settings):
        lines = fabricsim("run", "run.toml", "--no-output", set=settings).stdout.splitlines()
        return next(line for line in lines if "Simulated" in line)

    assert simulated([*context, setting]) == simulated(context)


def test_settings_in_use_are_not_reported(fabricsim):
    collective = STAR.replace('"incast"', '"collective"\noperation = "all_reduce"')
    settings = ["host.launch_latency=90us", "host.channel_rate=1Gbps", "ecn.kmin=1KB"]
    assert idle_keys(fabricsim, collective, settings) == []
    assert idle_keys(fabricsim, STAR, ["transport.protocol=uec", "ecn.pmax=0.9"]) == []
    assert idle_keys(fabricsim, STAR, [*HALO[:2], "host.launch_latency=90us"]) == []


def test_other_commands_say_what_they_leave_out(fabricsim):
    experiment = fabricsim.write("run.toml", STAR)
    fault = ["fault.0.kind=straggler", "fault.0.host=1", "fault.0.delay=1us"]
    for command in ("topology", "traffic"):
        assert "fault.0.kind has no effect" in fabricsim(command, experiment, set=fault).stderr
    settings = ["job.0.kind=collective", "trace.messages=true", "pfc.headroom=20KB"]
    said = fabricsim("compare", experiment, "--sizes=1KB", set=settings).stderr
    assert "trace.messages has no effect" in said and "headroom is too small" in said


@pytest.mark.parametrize(("in_file", "compared"), [("naive", "ring"), ("ring", "naive")])
def test_compare_goes_by_the_algorithms_that_it_runs(fabricsim, in_file, compared):
    experiment = fabricsim.write("star.toml", STAR)
    settings = ["job.0.kind=collective", f"job.0.algorithm={in_file}", "host.channel_rate=1Gbps"]
    done = fabricsim("compare", experiment, "--sizes=1MiB", "--algorithms", compared, set=settings)
    assert ("host.channel_rate changes no time" in done.stderr) == (compared == "naive")


def test_a_trace_without_collectives_leaves_their_keys_idle(fabricsim):
    fabricsim.write("one.goal", "num_ranks 1\nrank 0 {\nl1: calc 5\n}\n")
    trace = ["job.0.size=", "job.0.kind=trace", "job.0.format=goal", "job.0.path=one.goal"]
    keys = idle_keys(fabricsim, STAR, [*trace, "job.0.algorithm=ring", "job.0.protocol=ll"])
    assert keys == ["job.0.algorithm", "job.0.protocol"]


def test_topology_and_traffic_name_idle_settings_too(fabricsim):
    experiment = fabricsim.write("run.toml", STAR)
    for command in ("topology", "traffic"):
        said = fabricsim(command, experiment, set=[*ONE_POD, "topology.core_rate=1Gbps"]).stderr
        assert "topology.core_rate changes no time" in said
