"""experts_implementation="moe_mlir" against transformers' eager experts."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers

import moe_mlir
from hf_modules import (
    EXPERTS,
    HIDDEN,
    SIZES,
    K,
    model_class,
    precise,
    randomize,
    replayed,
)
from moe_mlir import hf
from moe_mlir._program import compile_once
from reference import assert_rows_close, exact

pytestmark = pytest.mark.xdist_group("hf_experts")

QWEN = "qwen3_moe", "Qwen3MoeExperts"
GPT_OSS = "gpt_oss", "GptOssExperts"
DEEPSEEK_V4 = "deepseek_v4", "DeepseekV4Experts"
OPTIONS = {
    "hidden_act": "silu",
    "hidden_activation": "gelu_pytorch_tanh",
    "mlp_hidden_act": "relu2",
    "moe_latent_size": None,
    "swiglu_alpha": 1.702,
    "swiglu_limit": 10.0,
}


def discover():
    """The model and the name of each decorated class."""
    models = Path(transformers.__file__).parent / "models"
    for path in sorted(models.glob("*/modeling_*.py")):
        for rest in path.read_text().split("\n@use_experts_implementation")[1:]:
            yield path.parent.name, re.search(r"^class (\w+)", rest, re.M)[1]


CLASSES = list(discover())


@pytest.fixture(autouse=True)
def registered():
    hf.register()
    with torch.no_grad():
        yield


def make_experts(family, name, device, dtype=torch.bfloat16):
    config = SimpleNamespace(**SIZES, **OPTIONS, _experts_implementation="moe_mlir")
    return randomize(model_class(family, name)(config)).to(device, dtype)


def make_inputs(device, tokens=21, dtype=torch.bfloat16, weights_dtype=torch.float32):
    weights, ids = torch.randn(tokens, EXPERTS).softmax(-1).topk(K)
    x = torch.randn(tokens, HIDDEN).to(device, dtype)
    return x, ids.to(device), weights.to(device, weights_dtype)


def assert_like_eager(experts, got, x, ids, weights):
    assert (got.dtype, got.device) == (x.dtype, x.device)
    want = precise(experts)(exact(x), ids.cpu(), exact(weights))
    assert_rows_close(got, want, roundings=2)


def check(experts, *inputs):
    assert_like_eager(experts, experts(*inputs), *inputs)


def test_discovery_finds_the_classes():
    assert len(CLASSES) > 50
    assert {QWEN, GPT_OSS, DEEPSEEK_V4} <= set(CLASSES)


@pytest.mark.parametrize(("family", "name"), CLASSES, ids=[n for _, n in CLASSES])
def test_every_class(device, family, name):
    check(make_experts(family, name, device), *make_inputs(device))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_routing_weights_in_the_models_dtype(device, dtype):
    experts = make_experts(*QWEN, device, dtype)
    check(experts, *make_inputs(device, dtype=dtype, weights_dtype=dtype))


def test_float32():
    experts = make_experts(*GPT_OSS, "cpu", torch.float32)
    check(experts, *make_inputs("cpu", dtype=torch.float32))


def test_float32_input_as_under_autocast(device):
    experts, (x, ids, weights) = make_experts(*QWEN, device), make_inputs(device)
    got = experts(x.float(), ids, weights)
    assert got.dtype == torch.float32
    assert_like_eager(experts, got.bfloat16(), x, ids, weights)


@pytest.mark.parametrize("tokens", [0, 1, 300])
def test_token_counts(device, tokens):
    check(make_experts(*QWEN, device), *make_inputs(device, tokens))


@pytest.mark.parametrize("which", [QWEN, GPT_OSS])
def test_an_expert_on_another_rank_adds_nothing(device, which):
    experts, (x, ids, weights) = make_experts(*which, device), make_inputs(device)
    remote = ids % 2 == 1
    remote[0] = True
    weights = weights.masked_fill(remote, 0)
    got = experts(x, ids.masked_fill(remote, EXPERTS), weights)
    assert_like_eager(experts, got, x, ids, weights)


@pytest.mark.parametrize("which", [QWEN, GPT_OSS])
def test_changed_weights_are_seen(device, which):
    experts, inputs = make_experts(*which, device), make_inputs(device)
    check(experts, *inputs)
    experts.gate_up_proj.data.normal_(std=0.3)
    check(experts, *inputs)
    experts.down_proj = torch.nn.Parameter(torch.randn_like(experts.down_proj))
    check(experts, *inputs)


def test_a_changed_activation_is_seen():
    experts, inputs = make_experts(*DEEPSEEK_V4, "cpu"), make_inputs("cpu")
    check(experts, *inputs)
    experts.limit = 2.0
    check(experts, *inputs)
    experts.act_fn = torch.nn.Tanh()
    check(experts, *inputs)


def test_an_untraceable_activation_is_named():
    experts = make_experts(*QWEN, "cpu")
    experts.act_fn = torch.nn.Softmax(-1)
    with pytest.raises(moe_mlir.TraceError, match="softmax"):
        experts(*make_inputs("cpu"))


def test_layers_and_token_counts_share_an_executable(device):
    make_experts(*QWEN, device)(*make_inputs(device))
    compiled = compile_once.cache_info().misses
    for tokens in 1, 50:
        make_experts(*QWEN, device)(*make_inputs(device, tokens))
    assert compile_once.cache_info().misses == compiled


def test_a_gradient_is_an_error():
    experts = make_experts(*QWEN, "cpu")
    with torch.enable_grad(), pytest.raises(NotImplementedError, match="gradient"):
        experts(*make_inputs("cpu")).sum().backward()


@pytest.mark.parametrize("dynamic", [None, True])
@pytest.mark.parametrize("which", [GPT_OSS, DEEPSEEK_V4])
def test_torch_compile(device, which, dynamic):
    torch.compiler.reset()
    experts = make_experts(*which, device)
    compiled = torch.compile(
        experts, fullgraph=True, dynamic=dynamic, backend="aot_eager"
    )
    for tokens in 21, 5:
        inputs = make_inputs(device, tokens)
        assert_like_eager(experts, compiled(*inputs), *inputs)


@pytest.mark.gpu
def test_cuda_graph():
    experts, inputs = make_experts(*GPT_OSS, "cuda"), make_inputs("cuda")
    assert_like_eager(experts, replayed(experts, *inputs), *inputs)
