"""What every workload gets from running as a schedule."""

import h5py
import pytest

PARTS = ("tensor", "data", "pipeline", "expert")
STAR = 'topology = { kind = "star", hosts = 8 }\n'
TRAINING = """kind = "training", layers = 4, hidden = 128, heads = 4, vocabulary = 256, \
sequence = 64, gpu_tflops = 1, tensor_parallel = 2, pipeline_parallel = 2, micro_batches = 3, \
experts = 4, expert_parallel = 2, efficiency = 0.5"""
AICB_TEXT = """\
HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ep: 2 all_gpus: 8
2
attention -1 1000 ALLREDUCE 40000 2000 NONE 0 3000 ALLREDUCE 80000 0
experts -1 4000 ALLTOALL_EP 20000 5000 NONE 0 6000 ALLREDUCE_DP_EP 10000 0
"""
AICB_STAGES = """\
[rank0 ~ rank3]
comm_type,comm_group,comm_group_size,msg_size,additional
all_reduce,tp_group,2,40000,
isend,pp_group,2,6000,send_next
all_reduce,dp_group,2,80000,
[rank4 ~ rank7]
comm_type,comm_group,comm_group_size,msg_size,additional
irecv,pp_group,2,6000,recv_prev
all_reduce,tp_group,2,40000,
all_reduce,dp_group,2,80000,
"""
# Rank 1 sends first, but its message takes longer, so the formula decides which is taken first.
WILDCARD = """\
num_ranks 3
rank 0 {
a: recv 1b from -1 tag -1
c: calc 50000
c requires a
b: recv 1b from -1 tag -1
}
rank 1 {
p: send 1000000b to 2 tag 0
s: send 1b to 0 tag 0
s requires p
}
rank 2 {
r: recv 1000000b from 1 tag 0
c: calc 60000
s: send 1b to 0 tag 0
s requires c
}
"""


def experiment(fabricsim, job, trace=None, form="aicb"):
    if trace:
        fabricsim.write("trace", trace)
        job = f'kind = "trace", format = "{form}", path = "trace"'
    return fabricsim.write("e.toml", f"{STAR}job = {{ {job} }}\n")


def run(fabricsim, path, *settings):
    return fabricsim.json("run", path, "-o", "run.h5", set=settings)


def test_payload_never_counts_the_flags_of_ll(fabricsim):
    row = "MICRO\n1\none -1 1 NONE 0 1 NONE 0 1 ALLTOALL 65536 1\n"
    path = experiment(fabricsim, "", row)
    settings = ["topology.hosts=4", "job.0.protocol=ll", "trace.messages=true"]
    parts = fabricsim.json("traffic", path, set=settings)["jobs"][0]["parts"]
    assert sum(part["bytes_per_rank"] for part in parts.values()) == 48 << 10
    run(fabricsim, path, *settings)
    with h5py.File(fabricsim.folder / "run.h5") as file:
        for column in ("flows/size_bytes", "flows/delivered_bytes", "events/messages/size_bytes"):
            assert sum(file[column]) == 4 * (48 << 10)
        assert sum(file["ports/wire_bytes"]) > 2 * 2 * 4 * (48 << 10)  # two hops, and half is flags


@pytest.mark.parametrize(
    "settings",
    [
        ["topology.kind=rail_optimized", "topology.hosts=", "topology.servers=16", "job.0.size=8"],
        ["job.0.algorithm=binomial_tree"],
        ["job.0.algorithm=binomial_tree", "topology.hosts=9"],
    ],
)
def test_the_formula_follows_broadcasts_that_overlap(fabricsim, settings):
    path = experiment(fabricsim, 'kind = "collective", operation = "broadcast", size = 134714')
    job = run(fabricsim, path, "job.0.repeat=20", *settings)["jobs"][0]
    assert job["ratio"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("operation", "algorithm"),
    [
        ("all_reduce", "binomial_tree"),
        ("reduce_scatter", "halving_doubling"),
        ("all_to_all", "pairwise"),
    ],
)
def test_the_formula_follows_paths_within_and_between_servers(fabricsim, operation, algorithm):
    job = f'kind = "collective", operation = "{operation}", algorithm = "{algorithm}", size = 57317'
    rails = 'kind = "rail_only", servers = 3, gpus_per_server = 4, link_rate = "100G"'
    path = fabricsim.write("e.toml", f"topology = {{ {rails} }}\njob = {{ {job} }}\n")
    ratio = run(fabricsim, path, "host.stack=ideal")["jobs"][0]["ratio"]
    assert ratio == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "workload",
    [
        ('kind = "collective", size = "256KiB"',),
        (TRAINING,),
        ("", AICB_TEXT),
        ("", WILDCARD, "goal"),
    ],
)
@pytest.mark.parametrize("given", ["alpha=1ms", "bandwidth=1Gbps"])
def test_a_job_s_own_alpha_and_bandwidth_change_only_the_formula(fabricsim, workload, given):
    path = experiment(fabricsim, *workload)
    plain, changed = run(fabricsim, path), run(fabricsim, path, f"job.0.{given}")
    assert changed["fingerprint"] == plain["fingerprint"]
    assert changed["jobs"][0]["alpha_beta_us"] > 2 * plain["jobs"][0]["alpha_beta_us"]


@pytest.mark.parametrize("workload", [(TRAINING,), ("", AICB_TEXT), ("", AICB_STAGES)])
@pytest.mark.parametrize("repeat", [1, 3])
def test_the_exposed_parts_add_up_to_the_step_less_the_ideal(fabricsim, workload, repeat):
    job = run(fabricsim, experiment(fabricsim, *workload), f"job.0.repeat={repeat}")["jobs"][0]
    exposed = [job[f"exposed_{part}_us"] for part in PARTS]
    assert job["step_time_us"] == pytest.approx(job["time_us"] / repeat)
    assert sum(exposed) == pytest.approx(job["step_time_us"] - job["ideal_step_time_us"])
    assert sum(exposed) == pytest.approx(job["exposed_communication_us"])
    assert sum(time > 0 for time in exposed) >= 3


@pytest.mark.parametrize(
    ("trace", "ideal_us", "sent"),
    [
        (AICB_TEXT, 21, (40000, 1.5 * 80000 + 10000, 0, 20000 / 2)),
        (AICB_STAGES, 0, (40000, 80000, 6000 / 2, 0)),
    ],
)
def test_an_aicb_step_has_the_parts_of_a_generated_one(fabricsim, trace, ideal_us, sent):
    path = experiment(fabricsim, "", trace)
    ring = "job.0.algorithm=ring"
    parts = fabricsim.json("traffic", path, set=[ring])["jobs"][0]["parts"]
    assert tuple(parts[part]["bytes_per_rank"] for part in PARTS) == sent
    job = run(fabricsim, path, ring)["jobs"][0]
    assert job["ideal_step_time_us"] == ideal_us
    assert [job[f"exposed_{part}_us"] > 0 for part in PARTS] == [size > 0 for size in sent]


@pytest.mark.parametrize("budget", [0, 7, 300])
def test_the_timeline_keeps_its_budget_and_changes_nothing_else(fabricsim, budget):
    def rows():
        with h5py.File(fabricsim.folder / "run.h5") as file:
            columns = (file["timeline"][name] for name in ("rank", "start_us", "end_us"))
            return list(zip(*columns, strict=True))

    path = experiment(fabricsim, TRAINING)
    whole, all_rows = run(fabricsim, path), rows()
    thinned, kept = run(fabricsim, path, f"trace.timeline={budget}"), rows()
    assert budget / 3 <= len(kept) <= budget < len(all_rows)
    assert set(kept) <= set(all_rows)
    assert (thinned["fingerprint"], thinned["jobs"]) == (whole["fingerprint"], whole["jobs"])
    more = [finding for finding in thinned["findings"] if finding not in whole["findings"]]
    assert [finding["kind"] for finding in more] == ["timeline"]
