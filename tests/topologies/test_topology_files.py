"""Dialects of topology files, and the names that their nodes go by."""

import h5py
import pytest

LINKS = [(0, 4), (1, 4), (2, 5), (3, 5), (4, 6), (5, 6)]
SLOW = ["fault.0.kind=slow_link", "fault.0.rate=1Gbps"]
LATE = ["fault.0.kind=straggler", "fault.0.delay=1ms"]


def rows(links, rate="100Gbps"):
    return "".join(f"{a} {b} {rate} 1us 0\n" for a, b in links)


def experiment(fabricsim, form, text, job='kind = "collective", size = "1MiB"'):
    fabricsim.write("fabric", text)
    topology = f'kind = "file", format = "{form}", path = "fabric"'
    return fabricsim.write("e.toml", f"topology = {{ {topology} }}\njob = {{ {job} }}\n")


def one_flow(fabricsim, hosts, flow, switch="Sw", ids=None):
    """A GraphML star. With `ids`, the names are attributes."""
    names = [*hosts, switch]
    keys = ids or names
    text = """<graphml><key id="k" attr.name="kind"><default>host</default></key>
        <key id="r" attr.name="rate"><default>400Gbps</default></key><key id="n" attr.name="name"/>
        <key id="d" attr.name="delay"><default>1us</default></key><graph>"""
    for key, name in zip(keys, names, strict=True):
        kind = '<data key="k">switch</data>' if name == switch else ""
        label = f'<data key="n">{name}</data>' if ids else ""
        text += f"<node id='{key}'>{kind}{label}</node>"
    text += "".join(f"<edge source='{key}' target='{keys[-1]}'/>" for key in keys[:-1])
    fabricsim.write("flows.csv", f"src,dst,size\n{flow},125000\n")
    job = 'kind = "flows", path = "flows.csv"'
    return experiment(fabricsim, "graphml", text + "</graph></graphml>", job)


def takes_a_millisecond(fabricsim, path, settings):
    """As 125,000 bytes do at 1 Gb/s, or from a sender that is so late."""
    return fabricsim.json("run", path, "--no-output", set=settings)["jobs"][0]["time_us"] > 1000


@pytest.mark.parametrize(
    ("hosts", "flow", "ids"),
    [
        (["host1", "host2", "host3"], "2,1", None),
        (["host1", "host2", "host3"], "host2,host1", None),
        (["7", "2", "5"], "2,7", None),
        (["GPU-a", "GPU b", "GPU-c"], "GPU b,GPU-a", None),
        (["left", "mitté", "right"], "1,0", ["n0", "n1", "n2", "n3"]),
    ],
)
def test_graphml_s_names_are_the_names(fabricsim, hosts, flow, ids):
    path = one_flow(fabricsim, hosts, flow, ids=ids)
    _, sender, idle = hosts
    for host, matters in ((sender, True), (idle, False)):
        link = f'fault.0.link=["{host}", "sw"]'
        assert takes_a_millisecond(fabricsim, path, [*SLOW, link]) == matters
        assert takes_a_millisecond(fabricsim, path, [*LATE, f"fault.0.host={host}"]) == matters
    fabricsim("run", path, "-o", "run.h5")
    with h5py.File(fabricsim.folder / "run.h5") as file:
        names = list(file["nodes/name"].asstr())
        assert sorted(names) == sorted([*hosts, "Sw"])
        assert names[file["flows/src"][0]] == sender


def test_no_node_answers_to_a_name_that_the_file_does_not_give_it(fabricsim):
    path = one_flow(fabricsim, ["host1", "host2", "host3"], "2,1")
    assert takes_a_millisecond(fabricsim, path, [*LATE, "fault.0.host=2"])
    link = 'fault.0.link=["host2", "leaf0"]'
    assert "has no 'leaf0'; the nearest name is 'Sw'" in fabricsim.refusal(
        "run", path, set=[*SLOW, link]
    )
    assert "is a switch" in fabricsim.refusal("run", path, set=[*LATE, "fault.0.host=Sw"])
    path = one_flow(fabricsim, ["gpu1", "gpu2"], "gpu1,gpu2")
    assert "nearest name is 'gpu1'" in fabricsim.refusal("run", path, set=[*LATE, "fault.0.host=1"])


def test_names_survive_export_and_pin_paths(fabricsim):
    path = one_flow(fabricsim, ["A", "B"], "A,B", switch='Rack/1 "top"')
    pinned = ["routing.load_balancing=pinned", """routing.paths=[["A", 'Rack/1 "top"', "B"]]"""]
    assert not takes_a_millisecond(fabricsim, path, pinned)
    fabricsim("topology", path, "--graphml", "again.graphml")
    fabricsim("topology", path, "--dot", "out.dot", set=["topology.path=again.graphml"])
    assert r'label="Rack/1 \"top\""' in (fabricsim.folder / "out.dot").read_text()


def test_an_edge_list_s_ids_name_its_nodes(fabricsim):
    fabricsim.write("flows.csv", "src,dst,size\n2,1,125000\n")
    text = "4 1 3\n0\n" + rows([(1, 0), (2, 0), (3, 0)])
    path = experiment(fabricsim, "hpcc", text, 'kind = "flows", path = "flows.csv"')
    assert takes_a_millisecond(fabricsim, path, [*SLOW, 'fault.0.link=["2", "0"]'])
    assert not takes_a_millisecond(fabricsim, path, [*SLOW, 'fault.0.link=["3", "leaf0"]'])
    assert takes_a_millisecond(fabricsim, path, [*LATE, "fault.0.host=2"])


@pytest.mark.parametrize("counts", ["7 3 2 8", "7 3 2 8 25000000000 100000000000"])
def test_powertcp_s_topology_counts_its_tors_and_has_bare_rates(fabricsim, counts):
    links = LINKS + LINKS[-2:]
    path = experiment(fabricsim, "hpcc", "7 3 8\n4 5 6\n" + rows(links, "25Gbps"))
    expected = fabricsim.json("topology", path)
    experiment(fabricsim, "hpcc", f"{counts}\n4 5 6\n" + rows(links, "25000000000.0"))
    found = fabricsim.json("topology", path)
    assert found == expected
    assert (found["hosts"], found["switches"], found["links"]) == (4, 3, 8)


def test_simai_s_lone_server_needs_no_network(fabricsim):
    nvlinks = rows([(gpu, 4) for gpu in range(4)], "2400Gbps")
    nics = rows([(gpu, 5) for gpu in range(4)])
    path = experiment(fabricsim, "simai", f"6 4 1 1 8 A100\n4 5\n{nvlinks}{nics}")
    expected = fabricsim.json("run", path, "--no-output")["jobs"][0]["time_us"]
    experiment(fabricsim, "simai", f"5 4 1 0 4 A100\n4\n{nvlinks}")
    found = fabricsim.json("run", path, "--no-output")
    assert found["jobs"][0]["time_us"] == expected
    assert "has no network" in str(found["findings"])


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("hpcc", "3 0 3\n\n" + rows([(0, 1), (1, 2), (2, 0)]), ":3: a link joins hosts 0 and 1"),
        ("simai", "2 1 0 0 1 A100\n" + rows([(0, 1)]), ":2: a link joins hosts 0 and 1"),
        ("hpcc", "7 3 5\n4 5 6\n" + rows(LINKS), ":8: this link is beyond the 5"),
        ("simai", "7 1 0 3 5 H100\n4 5 6\n" + rows(LINKS), ":8: this link is beyond the 5"),
        ("hpcc", "7 3 6\n4 5 6\n" + rows(LINKS, "400"), "not 400bps"),
    ],
)
def test_a_refusal_names_the_real_cause(fabricsim, form, text, cause):
    assert cause in fabricsim.refusal("topology", experiment(fabricsim, form, text))


def hosts_of_ranks(fabricsim, path, hosts):
    topology = path.read_text().splitlines()[0]
    path.write_text(f'{topology}\njob = {{ kind = "collective", size = "1KB" }}')
    fabricsim("run", path, "-o", "run.h5", set=[f"job.0.hosts={hosts}"])
    with h5py.File(fabricsim.folder / "run.h5") as file:
        placed = sorted(zip(file["timeline/rank"], file["timeline/host"], strict=True))
        return [file["nodes/name"].asstr()[host] for _, host in placed]


@pytest.mark.parametrize(
    ("names", "hosts", "expected"),
    [
        (["GPU-a", "GPU b", "GPU-c"], '["GPU-c", "GPU b"]', ["GPU-c", "GPU b"]),
        (["GPU-a", "GPU b", "GPU-c"], "GPU-a-GPU-c", ["GPU-a", "GPU b", "GPU-c"]),
        (["GPU-a", "GPU b", "GPU-c"], '[2, "GPU-a"]', ["GPU-c", "GPU-a"]),
        (["7", "2", "5"], '["host7", "host2"]', ["7", "2"]),
        (["7", "2", "5"], "[2, 0]", ["7", "2"]),
    ],
)
def test_a_job_s_hosts_may_be_named(fabricsim, names, hosts, expected):
    assert hosts_of_ranks(fabricsim, one_flow(fabricsim, names, "0,1"), hosts) == expected


def test_a_job_s_hosts_may_have_an_edge_list_s_ids(fabricsim):
    links = "".join(f"0 {host} 100Gbps 1us 0\n" for host in (1, 2, 3))
    path = experiment(fabricsim, "hpcc", f"4 1 3\n0\n{links}")
    assert hosts_of_ranks(fabricsim, path, "host2-host3") == ["host2", "host3"]
    assert hosts_of_ranks(fabricsim, path, "[1, 2]") == ["host2", "host3"]
    assert "'host0' is no host" in fabricsim.refusal("run", path, set=["job.0.hosts=host0,host1"])
