"""Small modules of transformers with random weights.

They all have the same sizes, so that those which compute alike share an executable.
"""

import copy
import importlib
import inspect

import torch
import transformers

EXPERTS, K, HIDDEN, INNER, VOCABULARY = 16, 4, 128, 64, 96

SIZES = {
    "hidden_size": HIDDEN,
    "vocab_size": VOCABULARY,
    "num_experts": EXPERTS,
    "num_local_experts": EXPERTS,
    "n_routed_experts": EXPERTS,
    "num_experts_per_tok": K,
    "intermediate_size": INNER,
    "moe_intermediate_size": INNER,
    "shared_expert_intermediate_size": INNER,
    "moe_shared_expert_intermediate_size": INNER,
    "n_group": 4,
    "topk_group": 2,
}

BLOCKS = {
    "deepseek_v2": "DeepseekV2Moe",
    "deepseek_v3": "DeepseekV3MoE",
    "deepseek_v4": "DeepseekV4SparseMoeBlock",
    "ernie4_5_moe": "Ernie4_5_MoeSparseMoeBlock",
    "glm4_moe": "Glm4MoeMoE",
    "gpt_oss": "GptOssMLP",
    "granitemoe": "GraniteMoeMoE",
    "llama4": "Llama4TextMoe",
    "mixtral": "MixtralSparseMoeBlock",
    "nemotron_h": "NemotronHMoE",
    "olmoe": "OlmoeSparseMoeBlock",
    "qwen2_moe": "Qwen2MoeSparseMoeBlock",
    "qwen3_moe": "Qwen3MoeSparseMoeBlock",
    "qwen3_next": "Qwen3NextSparseMoeBlock",
}


def model_class(family, name):
    module = importlib.import_module(f"transformers.models.{family}.modeling_{family}")
    return getattr(module, name)


def small_config(family, **options):
    config = transformers.AutoConfig.for_model(family).get_text_config()
    for name, size in SIZES.items():
        if hasattr(config, name):
            setattr(config, name, size)
    for name, value in options.items():
        assert hasattr(config, name), f"{family} has no {name}"
        setattr(config, name, value)
    config._experts_implementation = "eager"
    return config


@torch.no_grad()
def randomize(module):
    """Gate and up often pass 10, so that clamps matter, and so does each bias."""
    for name, tensor in module.state_dict().items():
        if not tensor.is_floating_point():
            tensor.random_(EXPERTS)
        elif "correction_bias" in name:
            tensor.normal_(std=0.1)
        elif "bias" in name:
            tensor.normal_()
        else:
            tensor.normal_(std=0.5 if "up_proj" in name or "gate_proj" in name else 0.1)
    return module.eval()


def small_block(family, layer=-1, **options):
    cls, config = model_class(family, BLOCKS[family]), small_config(family, **options)
    takes_layer = "layer_idx" in inspect.signature(cls).parameters
    return randomize(cls(config, layer) if takes_layer else cls(config))


def precise(module):
    """A copy that transformers' own code runs, in float64."""
    reference = copy.deepcopy(module).to("cpu", torch.float64)
    for part in reference.modules():
        if hasattr(part, "config"):
            part.config._experts_implementation = "eager"
    return reference


def replayed(function, *inputs):
    """`function(*inputs)`, by a CUDA graph that was captured on zeros."""
    buffers = [torch.zeros_like(tensor) for tensor in inputs]
    function(*buffers)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(*buffers)
    for buffer, tensor in zip(buffers, inputs, strict=True):
        buffer.copy_(tensor)
    graph.replay()
    torch.cuda.synchronize()
    return result
