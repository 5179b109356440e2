"""What a user is told of a key that is misspelt or out of place, and lists of hosts."""

import pytest

STAR = '[topology]\nkind = "star"\nhosts = 16\n[[job]]\nkind = "incast"\nsize = "64KiB"\n'


def refusal(fabricsim, *settings):
    return fabricsim.refusal("check", fabricsim.write("run.toml", STAR), set=list(settings))


@pytest.mark.parametrize(
    ("settings", "condition"),
    [
        (["pfc.xoff=1MB"], "`switch.buffer_per_port` is set"),
        (["ecn.enabled=false", "ecn.kmin=1KB"], "`ecn.enabled` is true"),
        (
            ["transport.protocol=infiniband", "switch.cell=8B"],
            "`transport.protocol` is not infiniband",
        ),
        (["transport.window_path=own"], "`transport.window` is bdp"),
        (["routing.flowlet_gap=1us"], "`routing.load_balancing` is flowlet"),
        (["job.0.teraflops=1"], "`job.kind` is trace, and `job.format` is chakra"),
        (["job.0.layers=1"], "`job.kind` is training, inference or checkpoint"),
    ],
)
def test_a_key_out_of_place_is_told_its_condition(fabricsim, settings, condition):
    assert refusal(fabricsim, *settings).strip().endswith(f"it is a key only if {condition}")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ecn.kmn", "ecn.kmin"),
        ("ecn.k_min", "ecn.kmin"),
        ("job.0.szie", "job.0.size"),
        ("job.0.message_size", "job.0.size"),
        ("switch.mtu", "transport.mtu"),
        ("transprot.mtu", "transport.mtu"),
        ("transprot.timeuot", "transport.timeout"),
    ],
)
def test_a_slip_gets_the_key_that_was_meant(fabricsim, typed, meant):
    assert f"the nearest valid one is '{meant}'" in refusal(fabricsim, f"{typed}=1")


@pytest.mark.parametrize(
    ("setting", "help_instead"),
    [
        ("ecn.threshold=1", "the keys here are enabled, kmax, kmin, pmax"),
        ("job.0.gpus=8", "the keys here are"),
        ("cluster.vendor=1", "fabricsim reference"),
        ("transport.protocol=omnipath", "choose roce"),
    ],
)
def test_nothing_far_off_is_called_near(fabricsim, setting, help_instead):
    said = refusal(fabricsim, setting)
    assert "nearest" not in said and help_instead in said


@pytest.mark.parametrize("hosts", ['["4-6", 9]', "4-6,9", '"4 - 6, 9"', '["4-5", "6", "9-9"]'])
def test_ranges_of_hosts_are_the_list_written_out(fabricsim, hosts):
    def fingerprint(listed):
        experiment = fabricsim.write("run.toml", STAR)
        done = fabricsim.json("run", experiment, "--no-output", set=[f"job.0.hosts={listed}"])
        return done["fingerprint"]

    assert fingerprint(hosts) == fingerprint("[4, 5, 6, 9]") != fingerprint("[4, 5, 6, 8]")


@pytest.mark.parametrize(
    ("hosts", "cause"),
    [
        ("7-0", "rising range"),
        ("0..7", "rising range"),
        ("0-16", "no host 16"),
        ('["0-7", 7]', "twice"),
        ("0-99999999999", "at most"),
    ],
)
def test_a_bad_range_of_hosts_is_refused(fabricsim, hosts, cause):
    assert cause in refusal(fabricsim, f"job.0.hosts={hosts}")


def test_an_option_gets_a_hint_only_if_one_is_near(fabricsim, incast):
    assert "nearest is '--threads'" in fabricsim.refusal("run", incast, "--thraeds=2")
    assert "nearest" not in fabricsim.refusal("run", incast, "--verbose")
