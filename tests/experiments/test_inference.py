"""Batched decoding and its traffic, and checkpoints."""

import pytest

LAYERS, HIDDEN, PROMPT, TOKENS = 4, 256, 64, 5
TOKEN_BYTES = 2 * HIDDEN


@pytest.fixture
def served(fabricsim):
    path = fabricsim.write(
        "served.toml",
        f"""
[topology]
kind = "star"
hosts = 9

[[job]]
kind = "inference"
layers = {LAYERS}
hidden = {HIDDEN}
gpus_per_replica = 4
prompt_tokens = {PROMPT}
output_tokens = {TOKENS}
rate = 1e6
requests = 1
""",
    )

    def report(*command, settings=(), **keys):
        settings = [*settings, *(f"job.0.{key}={value}" for key, value in keys.items())]
        return fabricsim.json(*(command or ["run"]), path, set=settings)["jobs"][0]

    return report


def test_every_token_is_reduced_twice_in_each_layer(served):
    tensor = served("traffic", decode_replicas=0)["parts"]["tensor"]
    all_reduces = (PROMPT + TOKENS) * 2 * LAYERS
    assert 9 * tensor["bytes_per_rank"] == pytest.approx(all_reduces * 2 * (4 - 1) * TOKEN_BYTES)


def test_every_token_goes_to_its_experts_and_back(served):
    expert = served("traffic", decode_replicas=0, experts=8, experts_per_token=2)["parts"]["expert"]
    own_tokens = PROMPT / 4 + TOKENS
    assert expert["busiest_rank_bytes"] == own_tokens * 2 * LAYERS * 2 * TOKEN_BYTES * 3 / 4


@pytest.mark.parametrize("engine", ["packet", "flow"])
def test_a_slower_network_makes_tokens_slower(served, engine):
    # Sent by layer, the cache would contend with the experts' traffic, which α-β leaves out.
    keys = {"experts": 8, "experts_per_token": 2, "token_time": "1ms", "kv_by_layer": "false"}
    fast, slow = (
        served(settings=[f"topology.link_rate={rate}", f"engine={engine}"], **keys)
        for rate in ("400Gbps", "100Mbps")
    )
    on_the_wire_us = 2 * LAYERS * 2 * TOKEN_BYTES * 3 / 4 * 8 / 100
    assert on_the_wire_us < slow["p50_token_us"] - fast["p50_token_us"] < 2 * on_the_wire_us
    assert 1000 < fast["p50_token_us"] <= fast["p99_token_us"]
    assert [fast["ratio"], slow["ratio"]] == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("engine", ["packet", "flow"])
def test_a_layer_waits_for_the_all_reduce_of_the_last(served, engine):
    # On links this long the tuner takes a tree, whose way up and way down are separate strands.
    settings = ["topology.link_delay=100us", "host.stack=ideal", f"engine={engine}"]
    keys = {"gpus_per_replica": 2, "decode_replicas": 0, "prompt_tokens": 512}
    result = served(settings=settings, output_tokens=1, **keys)
    there_and_back_us = 4 * 100
    assert result["time_us"] > 2 * (2 * LAYERS) * there_and_back_us
    assert result["ratio"] == pytest.approx(1, abs=0.1)


def test_requests_share_a_batch_up_to_its_limit(served):
    keys = {"gpus_per_replica": 1, "prefill_replicas": 1, "decode_replicas": 0, "requests": 6}
    # Without a limit, the last prompt waits for a batch after each of the other five.
    for limit, batches in ((6, 5 + TOKENS), (1, 6 * TOKENS)):
        result = served(prefill_time="1ms", token_time="10ms", max_batch=limit, **keys)
        assert result["time_us"] == pytest.approx(6000 + batches * 10_000, abs=50)


def test_a_lone_token_takes_the_time_to_read_the_weights(served):
    keys = {"gpus_per_replica": 1, "model": "llama3_8b", "layers": 32, "hidden": 4096}
    ideal = {"matmul_efficiency": 1, "kernel_time": "0s"}
    read = 2 * (8_030_261_248 - 128_256 * 4096)  # all but the embedding
    assert served(**keys, **ideal)["p50_token_us"] == pytest.approx(read / 3.35e6, rel=0.01)


def test_by_layer_only_the_last_layer_of_the_cache_is_waited_for(served):
    keys = {"gpus_per_replica": 1, "prefill_time": "10ms", "settings": ["topology.link_rate=1Gbps"]}
    whole, last = (served(kv_by_layer=by, **keys)["p50_kv_transfer_us"] for by in ("false", "true"))
    assert whole == pytest.approx(PROMPT * LAYERS * 2 * TOKEN_BYTES * 8 / 1e3, rel=0.1)
    assert last == pytest.approx(whole / LAYERS, rel=0.1)


def test_a_checkpoint_writes_14_bytes_a_parameter_and_slows_a_step(fabricsim):
    example = fabricsim.root / "experiments/configs/jobs/checkpoint_beside_training.toml"
    step, checkpoint = fabricsim.json("traffic", example, set=["job.1.stripes=2"])["jobs"]
    assert sum(row[2] for row in checkpoint["matrix"]) == 14 * step["parameters"]
    assert {row[1] for row in checkpoint["matrix"]} == {8, 9, 10, 11}
    assert fabricsim.json("run", example)["jobs"][0]["slowdown"] > 1.05
