"""Chakra traces written here, and every outside file in ../shared/data/formats."""

import gzip
import json
import struct
import tarfile

import h5py
import pytest

COMPUTE, SEND, RECEIVE, COLLECTIVE = 4, 5, 6, 7
ALL_REDUCE, ALL_GATHER = 0, 2
PLAIN_RING = ["job.0.algorithm=ring", "job.0.protocol=simple"]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def attribute(name, value):
    typed = field(29, value.encode()) if isinstance(value, str) else field(9, value)
    return field(10, field(1, name.encode()) + typed)


def node(number, kind, after=(), us=0, more=b"", **attributes):
    body = field(1, number) + field(3, kind) + field(5, b"".join(map(varint, after))) + field(7, us)
    return body + more + b"".join(attribute(*item) for item in attributes.items())


def write_ranks(fabricsim, ranks, pack=bytes, ending=".et"):
    for rank, nodes in enumerate(ranks):
        messages = [field(1, b"0.0.4"), *nodes]
        data = b"".join(varint(len(message)) + message for message in messages)
        (fabricsim.folder / f"t.{rank}{ending}").write_bytes(pack(data))
    return experiment(fabricsim, "chakra", "t", hosts=4)


def experiment(fabricsim, form, path, hosts):
    kind = "flows" if form == "htsim" else "trace"
    return fabricsim.write(
        "e.toml",
        f'[topology]\nkind = "star"\nhosts = {hosts}\n[host]\nstack = "ideal"\n'
        f'[[job]]\nkind = "{kind}"\nformat = "{form}"\npath = "{path}"\n',
    )


def traffic(fabricsim, summary):
    """Bytes by source and destination."""
    with h5py.File(fabricsim.folder / summary["output"]) as file:
        flows = file["flows"]
        pairs = {}
        rows = zip(flows["src"], flows["dst"], flows["size_bytes"], strict=True)
        for source, destination, size in rows:
            pairs[source, destination] = pairs.get((source, destination), 0) + size
        return pairs


def notes(summary):
    return " ".join(each["message"] for each in summary["findings"] if each["kind"] == "import")


def test_chakra_s_all_gather_size_is_one_rank_s_input(fabricsim):
    gather = node(0, COLLECTIVE, comm_type=ALL_GATHER, comm_size=1000)
    path = write_ranks(fabricsim, [[gather]] * 4, gzip.compress, ".et.gz")
    summary = fabricsim.json("run", path, set=PLAIN_RING)
    assert traffic(fabricsim, summary) == {(rank, (rank + 1) % 4): 3000 for rank in range(4)}


def test_chakra_groups_come_from_a_side_file_or_a_node(fabricsim):
    def reduce(rank):
        return node(1, COLLECTIVE, comm_type=ALL_REDUCE, comm_size=800, pg_name=f"g{rank % 2}")

    expected = {(rank, (rank + 2) % 4): 800 for rank in range(4)}
    groups = {"g0": [0, 2], "g1": [1, 3]}
    path = write_ranks(fabricsim, [[reduce(rank)] for rank in range(4)])
    assert "'g0' is defined nowhere" in fabricsim.refusal("run", path)
    side = [f"job.0.groups={fabricsim.write('groups.json', json.dumps(groups))}", *PLAIN_RING]
    assert traffic(fabricsim, fabricsim.json("run", path, set=side)) == expected
    fabricsim.write("groups.json", "[" * 100_000)
    assert "nests more than 16" in fabricsim.refusal("run", path, set=side)

    listed = json.dumps([{"pg_name": name, "ranks": ranks} for name, ranks in groups.items()])
    metadata = node(0, 1, more=field(8, field(1, f"['{listed}']".encode())))
    write_ranks(fabricsim, [[metadata, reduce(rank)] for rank in range(4)])
    assert traffic(fabricsim, fabricsim.json("run", path, set=PLAIN_RING)) == expected


def test_chakra_times_are_microseconds_and_repairs_are_counted(fabricsim):
    fixed_width = field(10, field(1, b"num_ops") + varint(21 << 3 | 1) + struct.pack("<Q", 10**9))
    nodes = [
        node(1, COMPUTE, us=10, more=field(4, 99) + field(4, 98)),
        node(2, COMPUTE, us=20),
        node(3, COLLECTIVE, after=[2], us=5, is_cpu_op=1),
        node(4, COMPUTE, after=[3], more=fixed_width),
    ]
    path = write_ranks(fabricsim, [nodes])
    summary = fabricsim.json("run", path)
    assert summary["jobs"][0]["time_us"] == 35
    for note in ("absent nodes, ignored: 2.", "run as computations: 1.", "this one file: 4."):
        assert note in notes(summary)
    faster = ["job.0.teraflops=100", "job.0.compute_scale=0.5"]
    assert fabricsim.json("run", path, set=faster)["jobs"][0]["time_us"] == (35 + 10) / 2


def test_any_rank_s_file_changes_the_result_s_name(fabricsim):
    def output(us):
        ranks = [[node(0, COMPUTE, us=1)], [node(0, COMPUTE, us=us)]]
        return fabricsim.json("run", write_ranks(fabricsim, ranks))["output"]

    assert output(1) != output(2)


def collective(number, group, after=(), kind=ALL_REDUCE):
    return node(number, COLLECTIVE, after, comm_type=kind, comm_size=8, pg_name=group)


@pytest.mark.parametrize(
    ("ranks", "cause"),
    [
        ([[collective(0, "")], []], "all_reduce of 8 B (node 0) is unmatched: rank 1 has only 0"),
        ([[collective(0, "")], [collective(0, "", kind=ALL_GATHER)]], "make the ranks agree"),
        (
            [
                [collective(0, ""), collective(1, "0", [0])],
                [collective(0, "0"), collective(1, "", [0])],
            ],
            "cycle: rank 0's all_reduce of 8 B (node 0) waits for "
            "rank 1's all_reduce of 8 B (node 1)",
        ),
        ([[node(7, RECEIVE, comm_size=8, comm_src=1)], []], "(node 7) is unmatched"),
        ([[node(7, SEND, comm_size=8)], [], []], "t.0.et: node 7: it has no comm_dst"),
        ([[node(7, SEND, comm_size=8, comm_dst=2)], []], "rank 2, which has no file"),
        ([[node(1, COMPUTE), node(1, COMPUTE)]], "another has the same id"),
        ([[b"\x12\x7f"]], "t.0.et: message 2, at byte 8: it is cut short"),
    ],
)
def test_a_faulty_chakra_trace_is_refused_by_its_cause(fabricsim, ranks, cause):
    assert cause in fabricsim.refusal("run", write_ranks(fabricsim, ranks))


def test_every_shared_topology_carries_traffic(fabricsim, shared):
    formats = shared / "data/formats"
    files = [("simai", path) for path in formats.glob("simai-topology/*_*")]
    files += [("htsim", path) for path in formats.glob("htsim-cm/*.topo")]
    hosts = []
    for form, path in files:
        text = f'[topology]\nkind = "file"\nformat = "{form}"\npath = "{path}"\n'
        toml = fabricsim.write("e.toml", text + '[[job]]\nkind = "permutation"\nsize = "16KiB"\n')
        hosts.append(fabricsim.json("run", toml, "--no-output")["flows"]["finished"])
    assert sorted(hosts) == [8, 8, 16, 16, 32, 128, 128]


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("goal", "goal/*"),
        ("msccl", "msccl-xml/*"),
        ("chakra", "chakra/*/*.0.et"),
        ("htsim", "htsim-cm/*.cm"),
    ],
)
def test_shared_workloads_run_to_their_end(fabricsim, shared, form, pattern):
    paths = sorted((shared / "data/formats").glob(pattern))
    assert paths
    for path in paths:
        summary = fabricsim.json("run", experiment(fabricsim, form, path, 32), "--no-output")
        assert summary["jobs"][0]["time_us"] >= summary["jobs"][0]["lower_bound_us"] > 0, path


def test_shared_aicb_workloads_start(fabricsim, shared):
    """They take too long to finish here."""
    for path in sorted((shared / "data/formats/simai-workload").iterdir()):
        toml = experiment(fabricsim, "aicb", path, 384 if "analytical" in path.name else 128)
        if path.name.startswith("L65B"):
            assert ":2: it declares 839 rows but has 33" in fabricsim.refusal("check", toml)
            continue
        fewer = ["job.0.ranks=384"] if "analytical" in path.name else []
        summary = fabricsim.json(
            "run", toml, "--no-output", set=["time_limit=20us", *fewer], status=3
        )
        assert summary["status"] == "time_limit"
        assert summary["jobs"][0]["alpha_beta_us"] >= summary["jobs"][0]["lower_bound_us"] > 0


def test_the_shared_pytorch_trace_runs_with_its_repairs(fabricsim, shared):
    archive = shared / "data/formats/chakra/feeder_tests_trace.tar.gz"
    assert "tar archive" in fabricsim.refusal("run", experiment(fabricsim, "chakra", archive, 2))
    with tarfile.open(archive) as tar:
        (fabricsim.folder / "p.0.et").write_bytes(tar.extractfile(tar.getmembers()[0]).read())
    summary = fabricsim.json("run", experiment(fabricsim, "chakra", "p", 2))
    assert "control dependencies on absent nodes, ignored: 1277." in notes(summary)
    assert "without a size, run as computations: 14." in notes(summary)


def test_the_shared_ring_is_the_same_as_msccl_and_as_chakra(fabricsim, shared):
    for form, path in [
        ("msccl", "msccl-xml/custom_allreduce.xml"),
        ("chakra", "chakra/custom_ring_8npus/custom_allreduce"),
    ]:
        toml = experiment(fabricsim, form, shared / "data/formats" / path, 8)
        sent = traffic(fabricsim, fabricsim.json("run", toml))
        assert sent == {(rank, (rank + 1) % 8): 14 * 2**20 // 8 for rank in range(8)}


def test_aicb_s_experts_do_not_wait_behind_the_gradients_of_the_same_ranks(fabricsim):
    fabricsim.write(
        "ep.txt",
        "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 1 ep: 8 pp: 1 all_gpus: 8\n2\n"
        "a -1 0 NONE 0 0 ALLTOALL_EP 8000 1500000 NONE 0 0\n"
        "b -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 40000000 0\n",
    )
    # The all-reduce takes under 1.5 ms, and so hides behind the 1.5 ms of computing.
    assert (
        fabricsim.json("run", experiment(fabricsim, "aicb", "ep.txt", 8))["jobs"][0]["time_us"]
        < 1600
    )


def on_stream(number, kind, stream, **more):
    return node(number, kind, is_cpu_op=0, stream=stream, **more)


def test_a_kernel_and_a_collective_on_one_stream_take_turns(fabricsim):
    def time(*nodes):
        return fabricsim.json("run", write_ranks(fabricsim, [nodes] * 2))["jobs"][0]["time_us"]

    reduce = on_stream(2, COLLECTIVE, 7, comm_type=ALL_REDUCE, comm_size=4_000_000)
    in_turn = pytest.approx(1000 + time(reduce))
    assert time(on_stream(1, COMPUTE, 7, us=1000), reduce) == in_turn
    assert time(reduce, on_stream(3, COMPUTE, 7, us=1000)) == in_turn
    assert time(on_stream(1, COMPUTE, 7, us=1000, after=[2]), reduce) == in_turn
    assert time(on_stream(1, COMPUTE, 8, us=1000), reduce) == 1000


def test_an_exchange_on_one_stream_runs_as_a_group_between_its_kernels(fabricsim):
    def time(us):
        ranks = [
            [
                on_stream(1, COMPUTE, 7, us=us),
                on_stream(2, RECEIVE, 7, comm_size=8000, comm_src=peer),
                on_stream(3, SEND, 7, comm_size=8000, comm_dst=peer),
                on_stream(4, COMPUTE, 7, us=us),
            ]
            for peer in (1, 0)
        ]
        return fabricsim.json("run", write_ranks(fabricsim, ranks))["jobs"][0]["time_us"]

    assert time(100) == pytest.approx(200 + time(0))


AICB_HEADER = "comm_type,comm_group,comm_group_size,msg_size,additional,count\n"


def aicb_traffic(fabricsim, text, hosts, settings=PLAIN_RING):
    path = experiment(fabricsim, "aicb", fabricsim.write("w", text), hosts)
    return traffic(fabricsim, fabricsim.json("run", path, set=settings))


def test_each_stage_of_an_aicb_csv_runs_its_own_table(fabricsim):
    across = "CommType.all_reduce,CommGroup.pp_group,2,2,,1\n"
    text = (
        f"[ pp_stage0: [rank0, rank1, rank2, rank3] ]\n{AICB_HEADER}{across}"
        "CommType.all_reduce,CommGroup.tp_group,2,800,,1\n"
        "CommType.isend,CommGroup.pp_group,1,5000,send_next,2\n,,,,,\n"
        f"[ pp_stage1: [rank4, rank5, rank6, rank7] ]\n{AICB_HEADER}{across}"
        "CommType.irecv,CommGroup.pp_group,1,5000,recv_prev,2\n"
        "CommType.all_reduce,CommGroup.embedding_group,2,64,,1\n"
        "CommType.all_reduce,CommGroup.dp_group,2,1600,,1\n"
    )
    assert aicb_traffic(fabricsim, text, 8) == (
        {(rank, rank ^ 1): 800 for rank in range(4)}
        | {(rank, rank + 4): 10_002 for rank in range(4)}
        | {(rank, rank - 4): 2 for rank in range(4, 8)}
        | {(rank, rank ^ 2): 1600 for rank in range(4, 8)}
    )
    fabricsim.write("w", text.replace("rank4, ", "").replace("rank5", "rank6"))
    assert ":7: the stages must take equal runs of ranks" in fabricsim.refusal("check", "e.toml")


def test_an_aicb_stage_s_exchange_sends_while_it_receives(fabricsim):
    def stage(number, *ways):
        rows = (f"i{way[:4]},pp_group,1,100,{way},1\n" for way in ways)
        return f"[ pp_stage{number}: [rank{number}] ]\n{AICB_HEADER}" + "".join(rows)

    text = stage(0, "recv_prev", "recv_next", "send_next") + stage(1, "recv_prev", "send_prev")
    assert aicb_traffic(fabricsim, text, 2, []) == {(0, 1): 100, (1, 0): 100}


@pytest.mark.parametrize(
    "text",
    [
        "comm_type,comm_group,msg_size\nCommType.all_reduce,CommGroup.dp_group,4000\n",
        AICB_HEADER + "CommType.all_reduce,CommGroup.dp_group,None,4000,,1\n",
    ],
)
def test_an_aicb_group_of_no_size_takes_the_job_s_ranks(fabricsim, text):
    assert aicb_traffic(fabricsim, text, 4) == {(rank, (rank + 1) % 4): 6000 for rank in range(4)}


def test_an_aicb_row_of_no_group_size_takes_that_of_other_rows(fabricsim):
    rows = [("tp", "None", 100), ("tp", 2, 200), ("ep", "None", 400)]
    text = AICB_HEADER + "".join("all_reduce,{}_group,{},{},,1\n".format(*row) for row in rows)
    assert aicb_traffic(fabricsim, text, 4) == {
        (rank, rank ^ apart): size for rank in range(4) for apart, size in [(1, 300), (2, 400)]
    }


def test_in_aicb_s_inference_an_expert_group_spans_tensor_ranks(fabricsim):
    text = (
        "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 8 all_gpus: 8 mode: 1\n"
        "1\nroute -1 1 ALLTOALL_EP 8000 0 NONE 0 0 NONE 0 100\n"
    )
    assert aicb_traffic(fabricsim, text, 8, ["job.0.protocol=simple"]) == {
        (one, other): 1000 for one in range(8) for other in range(8) if one != other
    }


def test_htsim_messages_of_one_id_share_a_connection(fabricsim):
    def flows(*lines):
        fabricsim.write("m.cm", f"Nodes 2\nConnections {len(lines)}\n" + "\n".join(lines))
        return experiment(fabricsim, "htsim", "m.cm", 2)

    first = "1->0 id 7 msg start 0 size 9000"
    path = flows(first, "1->0 id 7 start 0 size 5000 msg 2", "1->0 id 8 start 0 size 300 msg")
    with h5py.File(fabricsim.folder / fabricsim.json("run", path)["output"]) as file:
        assert sorted(file["flows/size_bytes"]) == [300, 14_000]
    assert "from 1 to 0" in fabricsim.refusal("run", flows(first, "0->1 id 7 msg start 0 size 1"))
    assert "needs the id" in fabricsim.refusal("run", flows("0->1 msg start 0 size 1"))


def test_a_chakra_step_has_the_figures_of_a_generated_one(fabricsim):
    reduce = node(1, COLLECTIVE, [0], comm_type=ALL_REDUCE, comm_size=4 << 20)
    beside = node(2, COMPUTE, [0], us=30)
    path = write_ranks(fabricsim, [[node(0, COMPUTE, us=10), reduce, beside]] * 4)
    job = fabricsim.json("run", path, set=[*PLAIN_RING, "job.0.repeat=2"])["jobs"][0]
    assert job["step_time_us"] == pytest.approx(job["time_us"] / 2)
    assert job["ideal_step_time_us"] == 40
    on_the_wire = 1.5 * (4 << 20) / 50e3
    assert job["exposed_communication_us"] == pytest.approx(on_the_wire - 30, rel=0.1)
