"""Training steps against their formulas, and `fabricsim traffic`."""

import csv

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


@pytest.mark.parametrize(
    ("model", "published", "tolerance"),
    [
        ("gpt_13b", 13.0e9, 0.012),  # the paper rounds these two
        ("gpt_175b", 175.0e9, 0.003),
        ("llama3_70b", 70_553_706_496, 0),  # the released checkpoints
        ("llama3_405b", 405_853_388_800, 0),
        ("mixtral_8x7b", 46_702_792_704, 0),
    ],
)
def test_a_preset_has_its_published_parameters(fabricsim, model, published, tolerance):
    text = f'[topology]\nkind = "star"\nhosts = 2\n[[job]]\nkind = "training"\nmodel = "{model}"'
    alone = run(fabricsim, fabricsim.write("preset.toml", text), ranks=1)
    assert alone["parameters"] == pytest.approx(published, rel=tolerance, abs=0)
    assert alone["time_us"] == alone["alpha_beta_us"] == alone["lower_bound_us"]


def test_compute_follows_megatron_s_flops(fabricsim, step):
    forward = 24 * SEQUENCE * LAYERS * HIDDEN**2 * (1 + SEQUENCE / (6 * HIDDEN))
    for recompute, passes in (("false", 3), ("true", 4)):
        alone = run(fabricsim, step, ranks=1, efficiency=0.4, recompute=recompute)
        assert alone["time_us"] == pytest.approx(passes * forward / 4e12 * 1e6, rel=0.005)


@pytest.mark.parametrize("sequence_parallel", ["true", "false"])
def test_tensor_and_pipeline_bytes(fabricsim, step, sequence_parallel):
    keys = {"tensor_parallel": 4, "pipeline_parallel": 4, "micro_batches": 6}
    report = traffic(fabricsim, step, sequence_parallel=sequence_parallel, **keys)
    tensor, pipeline = report["parts"]["tensor"], report["parts"]["pipeline"]
    all_reduces = 4 * (LAYERS / 4) * 6
    assert tensor["bytes_per_rank"] == pytest.approx(all_reduces * 1.5 * ACTIVATIONS, rel=1e-3)
    message = ACTIVATIONS / (4 if sequence_parallel == "true" else 1)
    assert pipeline["busiest_rank_bytes"] == 2 * 6 * message
    assert pipeline["bytes_per_rank"] == 2 * 6 * message * 3 / 4
    assert (report["dominant"], report["parts"]["data"]["bytes_per_rank"]) == ("tensor", 0)


@pytest.mark.parametrize(("zero", "passes"), [(0, 2), (1, 2), (2, 5 + 1), (3, 3 * 5)])
@pytest.mark.parametrize("overlap", ["true", "false"])
def test_data_parallel_bytes(fabricsim, step, zero, passes, overlap):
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
    expected = LAYERS * (2 * 15 / 16 * shared + 2 * 1 / 2 * mlp)
    assert even["data"]["bytes_per_rank"] == pytest.approx(expected, rel=1e-3)

    hot = 1 / sum(1 / k for k in range(1, 9))
    busiest = traffic(fabricsim, step, skew=1, **keys)["parts"]["expert"]["busiest_rank_bytes"]
    assert busiest == pytest.approx(2 * LAYERS * routed * (1 - hot + 7 * hot), rel=1e-3)


@pytest.mark.parametrize(("p", "m"), [(2, 1), (4, 4), (4, 13), (8, 3)])
def test_the_pipeline_bubble(fabricsim, step, p, m):
    result = run(fabricsim, step, FREE_NETWORK, pipeline_parallel=p, micro_batches=m, ranks=p)
    bubble = (p - 1) / (m + p - 1)
    assert 1 - result["scaling_efficiency"] == pytest.approx(bubble, rel=1e-3)
    assert result["pipeline_bubble"] == pytest.approx(bubble)
    assert result["amdahl_limit"] == pytest.approx(1, abs=1e-3)


def test_buckets_hide_behind_the_backward_pass(fabricsim, step):
    keys = {"ranks": 4, "bucket": "1MiB"}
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
    assert target["least_Gbps"] == pytest.approx(1.5 * LAYERS * LAYER_BYTES * 8 / 3e6, rel=0.01)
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
    ],
)
def test_an_impossible_plan_is_refused(fabricsim, step, keys, cause):
    assert cause in fabricsim.refusal("check", step, set=job(**keys))
