"""The presets of transformers, and Hugging Face's config.json."""

import json

import pytest


@pytest.mark.parametrize(
    ("model", "published", "tolerance"),
    [
        ("gpt_13b", 13.0e9, 0.012),  # the paper rounds these two
        ("gpt_175b", 175.0e9, 0.003),
        ("llama3_70b", 70_553_706_496, 0),  # the released checkpoints
        ("llama3_405b", 405_853_388_800, 0),
        ("mixtral_8x7b", 46_702_792_704, 0),
        ("llama3_8b", 8_030_261_248, 0),
        ("qwen3_235b", 235_093_634_560, 0),
        ("gpt_oss_120b", 116.83e9, 5e-5),  # its model card
        ("deepseek_v3", 671e9, 1e-4),  # its report
    ],
)
def test_a_preset_has_its_published_parameters(fabricsim, model, published, tolerance):
    text = f'[topology]\nkind = "star"\nhosts = 2\n[[job]]\nkind = "training"\nmodel = "{model}"'
    experiment = fabricsim.write("preset.toml", text)
    alone = fabricsim.json("run", experiment, "--no-output", set=["job.0.ranks=1"])["jobs"][0]
    assert alone["parameters"] == pytest.approx(published, rel=tolerance, abs=0)
    assert alone["time_us"] == alone["alpha_beta_us"] == alone["lower_bound_us"]


def hugging_face(model_type, layers, hidden, inner, heads, kv_heads, vocabulary, **more):
    return more | {
        "model_type": model_type,
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocabulary,
    }


CONFIGS = {
    "llama3_8b": hugging_face("llama", 32, 4096, 14336, 32, 8, 128256, head_dim=None),
    "mixtral_8x7b": hugging_face("mixtral", 32, 4096, 14336, 32, 8, 32000)
    | {"num_local_experts": 8, "num_experts_per_tok": 2, "sliding_window": None},
    "qwen3_235b": hugging_face("qwen3_moe", 94, 4096, 12288, 64, 4, 151936, head_dim=128)
    | {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536},
    "gpt_oss_120b": hugging_face("gpt_oss", 36, 2880, 2880, 64, 8, 201088, head_dim=64)
    | {"num_local_experts": 128, "num_experts_per_tok": 4, "sliding_window": 128},
    "deepseek_v3": hugging_face("deepseek_v3", 61, 7168, 18432, 128, 128, 129280, n_group=8)
    | {"n_routed_experts": 256, "num_experts_per_tok": 8, "moe_intermediate_size": 2048}
    | {"n_shared_experts": 1, "first_k_dense_replace": 3, "topk_group": 4, "v_head_dim": 128}
    | {"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64},
}
ANY_MODEL = '[topology]\nkind = "star"\nhosts = 2\n[[job]]\nkind = "training"\nsequence = 4096'


@pytest.mark.parametrize("preset", CONFIGS)
def test_a_config_json_is_its_preset(fabricsim, preset):
    fabricsim.write("model/config.json", "\ufeff" + json.dumps(CONFIGS[preset], indent=2))
    experiment = fabricsim.write("any.toml", ANY_MODEL)
    read, built_in = (
        fabricsim.json("traffic", experiment, set=[f"job.0.model={model}"])["jobs"][0]
        for model in ("model", preset)
    )
    assert read | {"description": ""} == built_in | {"description": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"model_type": "mamba"}', "'mamba' is not supported"),
        ('{"model_type": "llama"}', "'num_hidden_layers' is missing"),
        (json.dumps(CONFIGS["llama3_8b"] | {"hidden_size": "wide"}), "'hidden_size' must be"),
        ("[1, 2]", "'model_type' is missing"),
        ('{"model_type": ', "not JSON"),
    ],
)
def test_a_config_json_that_cannot_be_read_is_refused(fabricsim, text, cause):
    fabricsim.write("config.json", text)
    experiment = fabricsim.write("any.toml", ANY_MODEL)
    assert cause in fabricsim.refusal("check", experiment, set=["job.0.model=config.json"])
