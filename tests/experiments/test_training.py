"""Training steps against their formulas, and `fabricsim traffic`."""

import csv
import math

import h5py
import pytest

LAYERS, HIDDEN, SEQUENCE = 8, 256, 128
ACTIVATIONS = 2 * SEQUENCE * HIDDEN
LAYER_BYTES = 2 * (12 * HIDDEN**2 + 13 * HIDDEN)  # Narayanan et al. 2021, equation 2
FREE_NETWORK = ["topology.link_rate=100000Gbps", "topology.link_delay=1ns", "host.stack=ideal"]
PARTS = ("tensor", "data", "pipeline", "expert")


@pytest.fixture
def step(fabricsim):
    return fabricsim.write(
        "step.toml",
        f"""
[topology]
kind = "star"
hosts = 16

[[job]]
kind = "training"
layers = {LAYERS}
hidden = {HIDDEN}
heads = 8
sequence = {SEQUENCE}
vocabulary = 0
gpu_tflops = 10
efficiency = 0.5
""",
    )


def job(**keys):
    return [f"job.0.{key}={value}" for key, value in keys.items()]


def traffic(fabricsim, step, *options, **keys):
    return fabricsim.json("traffic", step, *options, set=job(**keys))["jobs"][0]


def sent(fabricsim, step, part, **keys):
    return traffic(fabricsim, step, **keys)["parts"][part]["bytes_per_rank"]


def run(fabricsim, step, settings=(), **keys):
    return fabricsim.json("run", step, "--no-output", set=[*settings, *job(**keys)])["jobs"][0]


def test_compute_follows_megatron_s_flops(fabricsim, step):
    forward = 24 * SEQUENCE * LAYERS * HIDDEN**2 * (1 + SEQUENCE / (12 * HIDDEN))  # causal
    scores = 1 / (1 + 12 * HIDDEN / SEQUENCE)
    for recompute, passes in (("false", 3), ("selective", 3 + scores), ("true", 4)):
        alone = run(fabricsim, step, ranks=1, efficiency=0.4, recompute=recompute)
        assert alone["time_us"] == pytest.approx(passes * forward / 4e12 * 1e6, rel=0.005)
        assert alone["mfu"] == pytest.approx(0.4 * 3 / passes, rel=0.005)


@pytest.mark.parametrize("sequence_parallel", ["true", "false"])
def test_tensor_and_pipeline_bytes(fabricsim, step, sequence_parallel):
    keys = {"tensor_parallel": 4, "pipeline_parallel": 4, "micro_batches": 6}
    report = traffic(fabricsim, step, sequence_parallel=sequence_parallel, **keys)
    tensor, pipeline = report["parts"]["tensor"], report["parts"]["pipeline"]
    # Each block gathers its input again in the backward pass, which is half an all-reduce.
    all_reduces = (5 if sequence_parallel == "true" else 4) * (LAYERS / 4) * 6
    assert tensor["bytes_per_rank"] == pytest.approx(all_reduces * 1.5 * ACTIVATIONS, rel=1e-3)
    message = ACTIVATIONS / (4 if sequence_parallel == "true" else 1)
    assert pipeline["busiest_rank_bytes"] == 2 * 6 * message
    assert pipeline["bytes_per_rank"] == 2 * 6 * message * 3 / 4
    assert (report["dominant"], report["parts"]["data"]["bytes_per_rank"]) == ("tensor", 0)


@pytest.mark.parametrize(("zero", "passes"), [(0, 4), (1, 2 + 1), (2, 2 * 5 + 1), (3, 4 * 5)])
@pytest.mark.parametrize("overlap", ["true", "false"])
def test_data_parallel_bytes(fabricsim, step, zero, passes, overlap):
    """A gradient has twice the bytes of its weight."""
    keys = {"tensor_parallel": 2, "pipeline_parallel": 2, "micro_batches": 5, "bucket": "1MB"}
    weights = LAYERS * LAYER_BYTES / 4
    assert sent(fabricsim, step, "data", zero=zero, overlap=overlap, **keys) == pytest.approx(
        passes * 3 / 4 * weights, rel=1e-3
    )


def test_expert_bytes_and_skew(fabricsim, step):
    keys = {"experts": 8, "experts_per_token": 2, "expert_parallel": 8}
    even = traffic(fabricsim, step, **keys)["parts"]
    routed = 2 * ACTIVATIONS
    assert even["expert"]["bytes_per_rank"] == pytest.approx(4 * LAYERS * routed * 7 / 8, rel=1e-3)
    mlp = 2 * (8 * HIDDEN**2 + 5 * HIDDEN)
    shared = LAYER_BYTES - mlp + 2 * 8 * HIDDEN
    expected = 2 * LAYERS * (2 * 15 / 16 * shared + 2 * 1 / 2 * mlp)
    assert even["data"]["bytes_per_rank"] == pytest.approx(expected, rel=1e-3)

    hot = 1 / sum(1 / k for k in range(1, 9))
    one = traffic(fabricsim, step, skew=1, layers=1, **keys)["parts"]["expert"]
    assert one["busiest_rank_bytes"] == pytest.approx(2 * routed * (1 - hot + 7 * hot), rel=1e-3)
    many = traffic(fabricsim, step, skew=1, **keys)["parts"]["expert"]  # others are hot in each
    assert many["bytes_per_rank"] == pytest.approx(LAYERS * one["bytes_per_rank"])
    assert many["busiest_rank_bytes"] < 0.75 * LAYERS * one["busiest_rank_bytes"]


@pytest.mark.parametrize(("p", "m"), [(2, 1), (4, 4), (4, 13), (8, 3)])
def test_the_pipeline_bubble(fabricsim, step, p, m):
    result = run(fabricsim, step, FREE_NETWORK, pipeline_parallel=p, micro_batches=m, ranks=p)
    bubble = (p - 1) / (m + p - 1)
    assert 1 - result["scaling_efficiency"] == pytest.approx(bubble, rel=1e-3)
    assert result["pipeline_bubble"] == pytest.approx(bubble)
    assert result["amdahl_limit"] == pytest.approx(1, abs=1e-3)


def bubble(fabricsim, step, p, m, **keys):
    """The idle time of a step, in forward passes through a p-th of the model."""
    report = traffic(fabricsim, step, pipeline_parallel=p, micro_batches=m, ranks=p, **keys)
    return report["breakdown"]["idle_us"] / (report["breakdown"]["compute_us"] / (3 * m))


@pytest.mark.parametrize(("p", "v", "m"), [(2, 2, 2), (2, 4, 6), (4, 2, 8), (4, 2, 11)])
def test_interleaving_divides_the_bubble(fabricsim, step, p, v, m):
    """Narayanan et al. 2021, section 2.2.2."""
    assert bubble(fabricsim, step, p, m, virtual_stages=v) == pytest.approx(3 * (p - 1) / v)
    keys = {"pipeline_parallel": p, "micro_batches": m, "virtual_stages": v}
    messages = 2 * m * (p * v - 1) / p
    assert sent(fabricsim, step, "pipeline", **keys) == pytest.approx(messages * ACTIVATIONS)


@pytest.mark.parametrize(("p", "m"), [(2, 4), (4, 8), (8, 20)])
def test_the_bubbles_of_zero_bubble_and_dualpipe(fabricsim, step, p, m):
    """Table 2 of the DeepSeek-V3 report, with F = W = 1 and B = 2: attention is next to nothing."""
    forward, backward, weights = 1, 2, 1
    short = {"sequence": 1, "micro_batch_size": 128}
    assert bubble(fabricsim, step, p, m, schedule="zero_bubble", **short) == pytest.approx(
        (p - 1) * (forward + backward - 2 * weights), rel=0.01
    )
    assert bubble(fabricsim, step, p, m, schedule="dualpipe", **short) == pytest.approx(
        (p / 2 - 1) * (forward + backward + backward - 3 * weights), abs=0.02
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"virtual_stages": 2, "context_parallel": 2, "overlap_gather": "true"},
        {"schedule": "zero_bubble", "tensor_parallel": 2, "overlap_tensor": "true"},
        {"schedule": "dualpipe", "experts": 8, "expert_parallel": 8, "dispatcher": "per_server"},
    ],
)
def test_the_engines_agree_on_each_schedule(fabricsim, step, keys):
    keys = keys | {"pipeline_parallel": 2, "micro_batches": 4, "zero": 1, "gpu_tflops": 100}
    packet, flow = (
        run(fabricsim, step, [f"engine={engine}", "topology.gpus_per_server=4"], **keys)
        for engine in ("packet", "flow")
    )
    assert packet["amdahl_limit"] > 1.2
    assert flow["time_us"] == pytest.approx(packet["time_us"], rel=0.05)
    assert min(flow["time_us"], packet["time_us"]) >= packet["lower_bound_us"]


def test_dualpipe_sums_the_gradients_of_its_two_copies(fabricsim, step):
    keys = {"schedule": "dualpipe", "pipeline_parallel": 4, "ranks": 4}
    assert sent(fabricsim, step, "data", **keys) == pytest.approx(2 * LAYERS * LAYER_BYTES / 2)


def test_tied_embeddings_are_summed_between_the_ends(fabricsim, step):
    keys = {"pipeline_parallel": 4, "ranks": 4, "vocabulary": 1000}
    tied = traffic(fabricsim, step, **keys)["parts"]["data"]
    assert tied["busiest_rank_bytes"] == 2 * tied["bytes_per_rank"] == 4 * 1000 * HIDDEN
    assert sent(fabricsim, step, "data", tied_embeddings="false", **keys) == 0


@pytest.mark.parametrize("exchange", ["ring", "all_gather"])
def test_context_parallel_bytes(fabricsim, step, exchange):
    """Keys and values go to the other slices in both passes, and their gradients come back."""
    keys = {"context_parallel": 4, "context_exchange": exchange, "kv_heads": 2, "ranks": 4}
    keys_and_values = 2 * ACTIVATIONS * 2 / 8
    assert sent(fabricsim, step, "context", **keys) == LAYERS * 3 * keys_and_values * 3 / 4
    assert sent(fabricsim, step, "data", **keys) == sent(
        fabricsim, step, "data", ranks=4, kv_heads=2
    )


def test_hybrid_sharding_keeps_its_gathers_within_a_server(fabricsim, step):
    settings = ["topology.gpus_per_server=4", *job(zero=3, zero_group=4, global_batch=48)]
    data = fabricsim.json("traffic", step, set=settings)["jobs"][0]["parts"]["data"]
    weights = LAYERS * LAYER_BYTES
    between = 2 * 3 / 4 * (2 * weights / 4)
    assert data["between_servers_bytes_per_rank"] == pytest.approx(between, rel=1e-3)
    assert data["bytes_per_rank"] == pytest.approx(between + 3 * 4 * weights * 3 / 4, rel=1e-3)


def test_a_token_crosses_to_each_server_once(fabricsim, step):
    keys = {"experts": 32, "experts_per_token": 4, "expert_parallel": 16, "dispatch_size": "1B"}
    settings = ["topology.gpus_per_server=4", *job(expert_groups=4, groups_per_token=2, **keys)]
    expert = fabricsim.json("traffic", step, set=settings)["jobs"][0]["parts"]["expert"]
    to_server = 2 / 4 * (1 - math.comb(8, 4) / math.comb(16, 4))
    to_gpu = 2 / 4 * (1 - math.comb(14, 4) / math.comb(16, 4))
    out_and_home = 2 * LAYERS * ACTIVATIONS * (1 + (1 + 4 / 128) / 2)
    assert [expert["between_servers_bytes_per_rank"], expert["bytes_per_rank"]] == pytest.approx(
        [out_and_home * 3 * to_server, out_and_home * (3 * to_server + 4 * 3 * to_gpu)], rel=1e-3
    )
    result = run(fabricsim, step, [*settings, "job.0.layers=2"])
    assert result["ratio"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("part", "keys", "overlap"),
    [
        ("tensor", {"tensor_parallel": 4, "sequence_parallel": "true"}, "overlap_tensor"),
        ("data", {"zero": 1, "bucket": "1MiB"}, "overlap_gather"),
        ("expert", {"experts": 4, "expert_parallel": 4, "micro_batches": 8}, "overlap_experts"),
    ],
)
def test_overlap_hides_the_same_bytes(fabricsim, step, part, keys, overlap):
    plain, hidden = (
        traffic(fabricsim, step, ranks=4, gpu_tflops=1, **keys, **{overlap: flag})
        for flag in ("false", "true")
    )
    assert hidden["parts"] == plain["parts"]
    assert hidden["breakdown"][f"{part}_us"] < plain["breakdown"][f"{part}_us"] / 2
    assert sum(hidden["breakdown"].values()) == pytest.approx(hidden["alpha_beta_us"])


def test_the_backward_pass_hides_its_tensor_parallel_reductions(fabricsim, step):
    keys = {"tensor_parallel": 4, "ranks": 4}
    slow, fast = (traffic(fabricsim, step, gpu_tflops=rate, **keys) for rate in (0.1, 1e6))
    assert slow["exposed_tensor_us"] == pytest.approx(fast["exposed_tensor_us"] / 2, rel=0.01)


def test_rank_order_and_uneven_layers(fabricsim, step):
    keys = {"tensor_parallel": 2, "pipeline_parallel": 2, "rank_order": "tp-cp-pp-dp"}
    assert traffic(fabricsim, step, **keys)["hosts"][:10] == [0, 1, 4, 5, 8, 9, 12, 13, 2, 3]
    keys = {"pipeline_parallel": 4, "ranks": 4, "layers": 6, "micro_batches": 9}
    dealt = traffic(fabricsim, step, **keys)
    assert dealt == traffic(fabricsim, step, stage_layers=[1, 2, 2, 1], **keys)
    assert dealt != traffic(fabricsim, step, stage_layers=[1, 1, 3, 1], **keys)


@pytest.mark.parametrize(("zero", "each"), [(0, 18), (1, 6 + 12 / 16), (2, 3), (3, 18 / 16)])
def test_memory_follows_zero_and_korthikanti(fabricsim, step, zero, each):
    activations = LAYERS * 32 * SEQUENCE * HIDDEN  # their 34, less two dropout masks
    assert traffic(fabricsim, step, zero=zero)["memory_bytes"] == pytest.approx(
        each * LAYERS * LAYER_BYTES / 2 + activations
    )


def test_a_measured_step_scales_the_computation(fabricsim, step):
    fitted = traffic(fabricsim, step, measured_step_time="9ms")
    assert fitted["alpha_beta_us"] == pytest.approx(9000, rel=1e-3)
    again = traffic(fabricsim, step, compute_scale=fitted["compute_scale"])
    assert again["alpha_beta_us"] == pytest.approx(fitted["alpha_beta_us"])
    assert "out of reach" in fabricsim.refusal("check", step, set=job(measured_step_time="1us"))


@pytest.mark.parametrize("placement", ["packed", "random"])
def test_expert_groups_lie_within_racks(fabricsim, step, placement):
    keys = {"experts": 64, "expert_parallel": 64, "data_parallel": 192, "placement": placement}
    settings = ["topology.gpu=gb200", "topology.hosts=216", *job(**keys)]
    expert = fabricsim.json("traffic", step, set=settings)["jobs"][0]["parts"]["expert"]
    assert expert["between_servers_bytes_per_rank"] == 0 < expert["bytes_per_rank"]
    crowded = fabricsim.json("check", step, set=[*settings, "topology.hosts=192"])["findings"]
    assert "experts_over_network" in [finding["kind"] for finding in crowded]


def test_buckets_hide_behind_the_backward_pass(fabricsim, step):
    keys = {"ranks": 4, "bucket": "1MiB", "gradient_size": "2B"}
    ideal = ["host.stack=ideal"]
    serial = run(fabricsim, step, ideal, overlap="false", **keys)
    hidden = run(fabricsim, step, ideal, **keys)
    on_the_wire_us = 1.5 * LAYERS * LAYER_BYTES / 50e3
    assert on_the_wire_us < serial["exposed_data_us"] < 1.5 * on_the_wire_us
    assert hidden["exposed_data_us"] < serial["exposed_data_us"] / 4


@pytest.mark.parametrize("zero", [0, 1, 2, 3])
def test_a_step_with_everything_adds_up(fabricsim, step, zero):
    keys = {"tensor_parallel": 2, "pipeline_parallel": 2, "expert_parallel": 2, "experts": 4}
    settings = job(zero=zero, skew=0.5, micro_batches=3, repeat=2, bucket="2MB", **keys)
    summary = fabricsim.json("run", step, "-o", "step.h5", "--threads", 1, set=settings)
    result = summary["jobs"][0]
    exposed = [result[f"exposed_{part}_us"] for part in PARTS]
    assert min(exposed) > 0
    assert result["step_time_us"] == pytest.approx(result["time_us"] / 2)
    assert result["ideal_step_time_us"] + sum(exposed) == pytest.approx(
        result["step_time_us"], rel=0.05
    )
    assert result["lower_bound_us"] <= result["time_us"]
    assert result["ratio"] == pytest.approx(1, abs=0.1)
    assert "scaling_efficiency" in [finding["kind"] for finding in summary["findings"]]
    again = fabricsim.json("run", step, "--no-output", "--threads", 2, set=settings)
    assert again["fingerprint"] == summary["fingerprint"]

    payload = sum(
        row[2] for row in fabricsim.json("traffic", step, set=settings)["jobs"][0]["matrix"]
    )
    with h5py.File(fabricsim.folder / "step.h5") as file:
        assert file["jobs/amdahl_limit"][0] == result["amdahl_limit"] > 1
        # The LL protocol's flags at most double it.
        assert 2 * payload <= file["flows/delivered_bytes"][:].sum() <= 4 * payload


def test_the_bandwidth_that_a_target_needs(fabricsim, step):
    keys = {"ranks": 4, "overlap": "false"}
    target = traffic(fabricsim, step, "--target", "3ms", **keys)["target"]
    assert target["least_Gbps"] == pytest.approx(3 * LAYERS * LAYER_BYTES * 8 / 3e6, rel=0.01)
    line_rate = f"topology.link_rate={round(target['needed_Gbps'] * 1.02e3)}Mbps"  # with headers
    assert run(fabricsim, step, [line_rate], **keys)["time_us"] == pytest.approx(3000, rel=0.02)
    assert traffic(fabricsim, step, "--target", "1ms", **keys)["target"]["needed_Gbps"] is None


def test_factors_and_the_matrix(fabricsim, incast):
    report = fabricsim.json("traffic", incast, "-o", "matrix.csv")["jobs"][0]
    assert [report["hotspot_factor"], report["incast_factor"]] == pytest.approx([9 / 8, 9])
    with open(fabricsim.folder / "matrix.csv") as file:
        rows = [(row["src"], row["dst"], row["size"]) for row in csv.DictReader(file)]
    assert rows == [(str(sender), "0", str(2**20)) for sender in range(1, 9)]
    uniform = job(kind="collective", operation="all_to_all", size="9MiB")
    assert "hotspot 1, incast 1\n" in fabricsim("traffic", incast, set=uniform).stdout


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tensor_parallel": 3}, "the job has 16 hosts"),
        ({"tensor_parallel": 16}, "8 attention heads"),
        ({"pipeline_parallel": 16}, "8 layers"),
        ({"expert_parallel": 2}, "1 expert"),
        ({"micro_batches": 100_000}, "at most"),
        ({"global_batch": 24}, "multiple of 16 replicas"),
        ({"global_batch": 32, "micro_batches": 3}, "disagrees"),
        ({"pipeline_parallel": 4, "virtual_stages": 3}, "12 chunks"),
        ({"pipeline_parallel": 2, "stage_layers": [3, 4]}, "add up to the 8 layers"),
        ({"schedule": "dualpipe"}, "must be even"),
        ({"schedule": "dualpipe", "pipeline_parallel": 4, "micro_batches": 6}, "at least 8"),
        ({"zero": 3, "zero_group": 3}, "the 16 ranks"),
        ({"rank_order": "tp-pp"}, "leaves out dp"),
        ({"rank_order": "tp-xp-dp"}, "'xp' is not an axis"),
        ({"model": "lama3_8b"}, "nearest: 'llama3_8b'"),
    ],
)
def test_an_impossible_plan_is_refused(fabricsim, step, keys, cause):
    assert cause in fabricsim.refusal("check", step, set=job(**keys))
