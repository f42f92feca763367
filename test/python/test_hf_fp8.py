"""experts_implementation="moe_mlir" in the FP8 models of transformers."""

import pytest
import torch
from transformers import FineGrainedFP8Config, Qwen3MoeConfig, Qwen3MoeModel
from transformers.integrations.finegrained_fp8 import replace_with_fp8_linear

import reference
from inputs import Layer, on, sample
from moe_mlir import hf
from quantization import dequantize, random_weight

# The weights' scheme and whether gate and up have their own scales, the inner size,
# and the fields of the quantization config.
CASES = {
    "blocks": ("fp8_block128", True, 192, {}),
    "whole-blocks": (
        "fp8_block128, scale = f8E8M0FNU",
        False,
        128,
        {"scale_fmt": "ue8m0"},
    ),
    "static": (
        "fp8_tensor",
        True,
        64,
        {"weight_block_size": None, "activation_scheme": "static"},
    ),
    "fp4": ("mxfp4", False, 128, {"scale_fmt": "ue8m0"}),
}


@pytest.mark.parametrize("case", sample(CASES, "blocks"))
def test_experts(device, case):
    scheme, has_parts, inner, fields = case
    hf.register()
    config = Qwen3MoeConfig(
        vocab_size=8,
        hidden_size=256,
        num_hidden_layers=1,
        num_experts=4,
        num_experts_per_tok=2,
        moe_intermediate_size=inner,
        expert_dtype="fp4" if scheme == "mxfp4" else "fp8",
    )
    with torch.device("meta"):
        model = Qwen3MoeModel(config)
    replace_with_fp8_linear(model, quantization_config=FineGrainedFP8Config(**fields))
    model.set_experts_implementation("moe_mlir")
    experts = model.layers[0].mlp.experts.to_empty(device=device)

    weights = {
        "gate_up_proj": random_weight(
            f"{scheme}, row_parts = {1 + has_parts}", 4, 2 * inner, 256
        ),
        "down_proj": random_weight(scheme, 4, 256, inner),
    }
    for name, weight in weights.items():
        codes = weight.codes.view(getattr(experts, name).dtype)
        for key, tensor in (name, codes), (f"{name}_scale_inv", weight.scales):
            setattr(experts, key, torch.nn.Parameter(tensor.to(device), False))
        if experts.activation_scheme == "static":
            getattr(experts, f"{name}_activation_scale").data.fill_(0.1)

    x, ids, routing = Layer(4, 2).tokens(21)
    with torch.no_grad():
        got = experts(*on(device, x, ids.long(), routing))
    want = reference.experts(x, ids, routing, *map(dequantize, weights.values()))
    assert got.dtype == x.dtype
    # Each of the two quantizations to e4m3 costs a few percent.
    assert 0.01 < reference.row_errors(got, want).max() < 0.1
