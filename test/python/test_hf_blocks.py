"""hf.compile_block against transformers' blocks."""

import copy
import pickle

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from hf_modules import (
    BLOCKS,
    HIDDEN,
    VOCABULARY,
    model_class,
    precise,
    replayed,
    small_block,
    small_config,
)
from moe_mlir import hf
from moe_mlir._program import compile_once
from reference import assert_rows_close, exact

pytestmark = pytest.mark.filterwarnings("ignore:Initializing zero-element tensors")

HASH_LAYER = 0
OPTIONS = [
    ("qwen3_moe", {"norm_topk_prob": True}),
    ("olmoe", {"norm_topk_prob": True}),
    ("qwen2_moe", {"norm_topk_prob": True}),
    ("qwen3_next", {"norm_topk_prob": False}),
    ("qwen2_moe", {"shared_expert_intermediate_size": 0}),
    ("deepseek_v2", {"norm_topk_prob": True}),
    (
        "deepseek_v2",
        {
            "topk_method": "group_limited_greedy",
            "routed_scaling_factor": 16.0,
            "mlp_bias": True,
        },
    ),
    ("deepseek_v3", {"norm_topk_prob": False, "n_shared_experts": 0}),
    ("glm4_moe", {"n_group": 1, "topk_group": 1, "hidden_act": "gelu_new"}),
    ("deepseek_v4", {"scoring_func": "sigmoid", "swiglu_limit": 3.0}),
    ("ernie4_5_moe", {"moe_num_shared_experts": 0}),
    ("llama4", {"num_experts_per_tok": 1}),
    ("nemotron_h", {"moe_latent_size": 64, "mlp_bias": True}),
]


def shares(family):
    """Keeps in one process the tests that may use the same executables."""
    if family in ("mixtral", "olmoe", "qwen3_moe"):
        family = "softmax"
    return pytest.mark.xdist_group(f"hf_{family.replace('qwen3_next', 'qwen2_moe')}")


def families(*names):
    return [pytest.param(name, marks=shares(name)) for name in names]


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def make_block(family, device, **options):
    return small_block(family, **options).to(device, torch.bfloat16)


def make_input(device, shape=(2, 19), dtype=torch.bfloat16):
    return torch.randn(*shape, HIDDEN).to(device, dtype)


def assert_like(block, got, x, *token_ids):
    want = precise(block)(exact(x), *(ids.cpu() for ids in token_ids))
    assert type(got) is type(want)
    pairs = zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]
    for ours, theirs in pairs:
        assert (ours.dtype, ours.device) == (x.dtype, x.device)
        assert_rows_close(ours, theirs, roundings=2.5)


def check(block, x, *token_ids):
    assert_like(block, hf.compile_block(block)(x, *token_ids), x, *token_ids)


@pytest.mark.parametrize("family", families(*BLOCKS))
def test_family(device, family):
    block = make_block(family, device)
    for shape in (2, 19), (1, 1), (1, 300):
        check(block, make_input(device, shape))


@pytest.mark.parametrize(
    ("family", "options"),
    [pytest.param(f, o, id="-".join([f, *o]), marks=shares(f)) for f, o in OPTIONS],
)
def test_option(device, family, options):
    check(make_block(family, device, **options), make_input(device))


@shares("deepseek_v4")
def test_hash_layer(device):
    block, x = make_block("deepseek_v4", device, layer=HASH_LAYER), make_input(device)
    assert block.is_hash
    token_ids = torch.randint(VOCABULARY, x.shape[:-1], device=device)
    compiled = hf.compile_block(block)
    assert_like(block, compiled(x, input_ids=token_ids), x, token_ids)
    for wrong in None, token_ids[:1]:
        with pytest.raises(ValueError, match="input_ids"):
            compiled(x, wrong)


def test_a_router_that_stays_in_float32(device):
    block = small_block("ernie4_5_moe").to(device)
    block.experts.bfloat16()
    block.shared_experts.bfloat16()
    check(block, make_input(device))


@shares("llama4")
def test_llama4_ranks_logits_whose_sigmoids_are_equal(device):
    block = make_block("llama4", device)
    block.router.weight.mul_(128)
    check(block, make_input(device))


@shares("qwen2_moe")
def test_no_tokens(device):
    compiled = hf.compile_block(make_block("qwen2_moe", device))
    assert compiled(make_input(device, (2, 0))).shape == (2, 0, HIDDEN)


@shares("deepseek_v3")
def test_changed_weights_are_seen(device):
    block, x = make_block("deepseek_v3", device), make_input(device)
    compiled = hf.compile_block(block)
    compiled(x)
    block.gate.e_score_correction_bias.normal_()
    block.gate.weight.data.normal_(std=0.1)
    block.experts.down_proj = torch.nn.Parameter(-block.experts.down_proj)
    assert_like(block, compiled(x), x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_the_module_converts_and_loads_like_the_block(dtype):
    compiled = hf.compile_block(make_block("gpt_oss", "cpu")).to(dtype)
    other, x = small_block("gpt_oss").to(dtype), make_input("cpu", dtype=dtype)
    compiled.load_state_dict(other.state_dict())
    assert_like(other, compiled(x), x)


def test_copies_work():
    block, x = make_block("mixtral", "cpu"), make_input("cpu")
    compiled = hf.compile_block(block)
    for duplicate in copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled)):
        assert_like(block, duplicate(x), x)
    assert hf.compile_block(compiled) is compiled


@shares("qwen2_moe")
def test_layers_and_token_counts_share_an_executable(device):
    hf.compile_block(make_block("qwen2_moe", device))(make_input(device))
    compiled = compile_once.cache_info().misses
    for shape in (1, 1), (50,), (2, 3, 4):
        hf.compile_block(make_block("qwen2_moe", device))(make_input(device, shape))
    assert compile_once.cache_info().misses == compiled


@pytest.mark.parametrize("dynamic", [None, True])
@pytest.mark.parametrize("family", families("deepseek_v4", "ernie4_5_moe", "gpt_oss"))
def test_torch_compile(device, family, dynamic):
    torch.compiler.reset()
    hashed = family == "deepseek_v4"
    block = make_block(family, device, layer=HASH_LAYER)
    compiled = torch.compile(
        hf.compile_block(block), fullgraph=True, dynamic=dynamic, backend="aot_eager"
    )
    for shape in (2, 19), (3, 5):
        x = make_input(device, shape)
        ids = [torch.randint(VOCABULARY, shape, device=device)] if hashed else []
        assert_like(block, compiled(x, *ids), x, *ids)


@pytest.mark.gpu
@shares("qwen2_moe")
def test_cuda_graph():
    block, x = make_block("qwen2_moe", "cuda"), make_input("cuda")
    assert_like(block, replayed(hf.compile_block(block), x), x)


@pytest.mark.gpu
def test_float32_on_a_gpu_is_refused():
    compiled = hf.compile_block(small_block("mixtral").cuda())
    with pytest.raises(TypeError, match="bfloat16 or float16"):
        compiled(make_input("cuda", dtype=torch.float32))


def test_a_gradient_is_an_error():
    compiled = hf.compile_block(make_block("mixtral", "cpu"))
    with torch.enable_grad(), pytest.raises(NotImplementedError, match="gradient"):
        compiled(make_input("cpu")).sum().backward()


@pytest.mark.parametrize("family", ["qwen2_moe", "llama4", "nemotron_h"])
def test_activations_have_their_real_width(family):
    class Scaled(torch.nn.Module):
        def forward(self, x):
            return x / x.shape[-1] ** 0.5

    block = make_block(family, "cpu")
    for module in list(block.modules()):
        for name in {"act_fn", "activation_fn"} & set(dir(module)):
            setattr(module, name, Scaled())
    check(block, make_input("cpu"))


@pytest.mark.parametrize("kind", ["forward_hook", "forward_pre_hook"])
def test_hooks_are_refused_by_name(kind):
    block = make_block("qwen2_moe", "cpu")
    getattr(block.shared_expert.up_proj, f"register_{kind}")(lambda *_: None)
    with pytest.raises(ValueError, match=r"block\.shared_expert\.up_proj has a .*hook"):
        hf.compile_block(block)


def test_router_logits_are_refused_by_name():
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 50}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = AutoConfig.for_model("mixtral", intermediate_size=16, **sizes)
    model, ids = AutoModelForCausalLM.from_config(config), torch.tensor([[1, 2, 3]])
    # This leaves the hooks of transformers on the router.
    want = model.eval()(ids, output_router_logits=True).logits
    model.model.layers[0].mlp = hf.compile_block(model.model.layers[0].mlp)
    torch.testing.assert_close(model(ids).logits, want)
    with pytest.raises(ValueError, match="output_router_logits"):
        model(ids, output_router_logits=True)


def test_other_blocks_are_refused_by_name():
    other = model_class("phimoe", "PhimoeSparseMoeBlock")(small_config("phimoe"))
    with pytest.raises(TypeError, match=r"mixtral.*not PhimoeSparseMoeBlock"):
        hf.compile_block(other)

    class Changed(model_class("mixtral", BLOCKS["mixtral"])):
        pass

    with pytest.raises(TypeError, match="not Changed"):
        hf.compile_block(Changed(small_config("mixtral")))


def test_replaced_parts_are_refused_by_name():
    class Adapter(torch.nn.Linear):
        pass

    block = make_block("qwen2_moe", "cpu")
    compiled = hf.compile_block(block)
    block.shared_expert.up_proj = Adapter(HIDDEN, 64)
    with pytest.raises(TypeError, match=r"up_proj .*Adapter"):
        compiled(make_input("cpu"))
    block.gate = Adapter(HIDDEN, 16)
    with pytest.raises(TypeError, match=r"block\.gate .*Adapter"):
        hf.compile_block(block)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("deepseek_v2", {"topk_method": "noaux_tc"}, "topk_method .* not noaux_tc"),
        ("deepseek_v3", {"n_group": None}, "n_group"),
        ("deepseek_v3", {"n_group": 3}, "groups must divide"),
        ("deepseek_v4", {"scoring_func": "tanh"}, "scoring_func .* not Tanh"),
        ("ernie4_5_moe", {"moe_norm_min": 0.5}, "moe_norm_min"),
    ],
)
def test_options_that_cannot_be_honoured(family, options, message):
    with pytest.raises(ValueError, match=message):
        hf.compile_block(small_block(family, **options))


def test_jitter_in_training_is_refused():
    compiled = hf.compile_block(make_block("mixtral", "cpu", router_jitter_noise=0.1))
    compiled(make_input("cpu"))
    with pytest.raises(ValueError, match="router_jitter_noise"):
        compiled.train()(make_input("cpu"))


@pytest.mark.parametrize(
    ("x", "error"),
    [
        (torch.zeros(4, HIDDEN // 2), ValueError),
        (torch.zeros(()), ValueError),
        (torch.zeros(4, HIDDEN, dtype=torch.int32), TypeError),
        ([0.0] * HIDDEN, TypeError),
    ],
)
def test_wrong_input(x, error):
    with pytest.raises(error, match="hidden_states"):
        hf.compile_block(make_block("mixtral", "cpu"))(x)
