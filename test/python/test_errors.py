"""Bad input to `ops` raises an exception that names the parameter."""

import pytest
import torch

from inputs import Layer
from moe_mlir import ops

LAYER = Layer(hidden=16, inner=8, dtype="f32", bias="f32")
NAMES = ["x", "ids", "weights", "w_gate_up", "w_down", "b_gate_up", "b_down"]


@pytest.fixture
def operands():
    tensors = *LAYER.tokens(5), *LAYER.matrices(), *LAYER.biases()
    return dict(zip(NAMES, tensors, strict=True))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        pytest.param(lambda t: t[:-1], ValueError, id="first-axis"),
        pytest.param(lambda t: t[..., :-1].contiguous(), ValueError, id="last-axis"),
        pytest.param(lambda t: t[None], ValueError, id="more-axes"),
        pytest.param(lambda t: t.flatten()[0], ValueError, id="no-axes"),
        pytest.param(lambda t: t.double(), TypeError, id="float64"),
        pytest.param(lambda t: t.bool(), TypeError, id="bool"),
        pytest.param(lambda t: t.tolist(), TypeError, id="list"),
        pytest.param(lambda t: t.numpy(), TypeError, id="numpy"),
        pytest.param(lambda t: t.to_sparse(), TypeError, id="sparse"),
        pytest.param(lambda t: t.to("meta"), ValueError, id="meta"),
    ],
)
def test_spoilt_operand(operands, name, spoil, error):
    operands[name] = spoil(operands[name])
    with pytest.raises(error, match=rf"\b{name}\b"):
        ops.dispatch_ffn_combine(**operands)


@pytest.mark.parametrize("name", ["w_gate_up", "w_down", "b_gate_up", "b_down"])
def test_floats_of_another_type(operands, name):
    operands[name] = operands[name].half()
    with pytest.raises(TypeError, match=f"{name} must be float32, not float16"):
        ops.dispatch_ffn_combine(**operands)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_message_has_the_given_dtype(dtype):
    offsets = torch.ones(2, dtype=getattr(torch, dtype))
    with pytest.raises(TypeError, match=f"offsets must be .*, not {dtype}"):
        ops.grouped_gemm(torch.ones(1, 8), torch.ones(2, 8, 8), offsets)


@pytest.mark.parametrize("activation", ["swish", None, "relu2"])
def test_activation_that_is_unknown_or_does_not_fit(operands, activation):
    with pytest.raises(ValueError, match=str(activation)):
        ops.dispatch_ffn_combine(**operands, activation=activation)


@pytest.mark.parametrize(
    ("k", "error"),
    [(0, ValueError), (9, ValueError), (2.0, TypeError), (True, TypeError)],
)
def test_bad_k(k, error):
    with pytest.raises(error, match="k must be"):
        ops.topk_gating(torch.randn(3, 8), k)


def test_other_ops():
    x, ids, w = torch.randn(3, 8), torch.zeros(3, 2).int(), torch.randn(2, 4, 8)
    with pytest.raises(ValueError, match="logits is empty"):
        ops.topk_gating(torch.randn(3, 0), 1)
    with pytest.raises(ValueError, match="num_experts"):
        ops.permute(x, ids, 0)
    with pytest.raises(TypeError, match="positions must be int32 or int64"):
        ops.unpermute(x, ids.float())
    with pytest.raises(ValueError, match="weights must have size 4 to match slots"):
        ops.combine(w, torch.randn(2, 3))
    with pytest.raises(ValueError, match="offsets must have size 2 to match w"):
        ops.grouped_gemm(x, w, torch.tensor([1, 2, 3]))
    with pytest.raises(ValueError, match="a must have 2 axes"):
        ops.grouped_gemm(x[0], w, ids[0])
    with pytest.raises(ValueError, match="bias"):
        ops.grouped_gemm(x, w, ids[0], bias=torch.randn(4))


@pytest.mark.parametrize(
    ("options", "error", "name"),
    [
        ({"scoring": "tanh"}, ValueError, "scoring"),
        ({"bias": torch.zeros(7)}, ValueError, "bias"),
        ({"bias": torch.zeros(8).int()}, TypeError, "bias"),
        ({"renormalize": "no"}, TypeError, "renormalize"),
        ({"groups": 3}, ValueError, "groups"),
        ({"groups": 8}, ValueError, "groups"),
        ({"groups": 2, "topk_groups": 3}, ValueError, "topk_groups"),
        ({"group_score": "sum"}, ValueError, "group_score"),
        ({"scale": torch.nan}, ValueError, "scale"),
        ({"scale": 1e39}, ValueError, "scale"),
        ({"scale": [2.0]}, TypeError, "scale"),
        ({"scale": torch.tensor(2.0)}, TypeError, "scale"),
        ({"shared_experts": -1}, ValueError, "shared_experts"),
        ({"given_ids": torch.zeros(3, 3).int()}, ValueError, "given_ids"),
        ({"given_ids": torch.zeros(3, 2).int(), "groups": 2}, ValueError, "given_ids"),
        ({"logits": None}, TypeError, "logits"),
        ({"sorted": True}, TypeError, "sorted"),
    ],
)
def test_bad_router(options, error, name):
    with pytest.raises(error, match=rf"\b{name}\b"):
        ops.topk_gating(**{"logits": torch.randn(3, 8), "k": 2} | options)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"capacity": 0}, "capacity"),
        ({"capacity": 2**24 + 1}, "capacity must be from 1 to 16777216"),
        ({"order": "random"}, "order"),
        ({"expert_map": torch.zeros(2, 8).int()}, "expert_map"),
        ({"swiglu_limit": -1.0}, "swiglu_limit"),
        ({"swiglu_limit": 1.0, "activation": "geglu"}, "swiglu_limit"),
        ({"b_up": torch.zeros(8, 8)}, "b_up"),
        ({"w_up": torch.zeros(8, 8, 16)}, "w_up"),
        ({"w_up": torch.zeros(8, 8, 16), "interleaved": True}, "interleaved"),
        ({"activation": torch.nn.GLU(), "interleaved": True}, "interleaved"),
        ({"activation": torch.relu}, "w_gate_up"),
        ({"addend": torch.zeros(5, 15)}, "addend"),
        ({"addend": torch.zeros(5, 16), "weights": None}, "addend"),
        ({"weight_on_input": True, "weights": None}, "weight_on_input"),
    ],
)
def test_bad_experts(operands, options, name):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        ops.dispatch_ffn_combine(**operands | options)


def test_composite_ops_name_their_own_parameters():
    x, w = torch.randn(3, 8), torch.randn(4, 8)
    with pytest.raises(ValueError, match="w_router must have size 8"):
        ops.route(x, w.T, 2)
    with pytest.raises(ValueError, match="w_output_gate must have 1 row"):
        ops.shared_expert(x, w, torch.randn(8, 2), w_output_gate=w)
    with pytest.raises(ValueError, match="gate_logits must have the leading axes"):
        ops.gate_dispatch(x, w, None, 2, 4, True)
    with pytest.raises(ValueError, match="corr_bias must have size 8"):
        ops.gate_dispatch(x, x, torch.randn(4), 2, 4, True)
    with pytest.raises(ValueError, match="x must have 2 axes"):
        ops.gate_dispatch(x[None], x, None, 2, 4, True)
    with pytest.raises(ValueError, match="padded needs a capacity"):
        ops.permute(x, x.int(), 4, padded=True)
    with pytest.raises(ValueError, match="block_size"):
        ops.align_blocks(x.int(), 4, 2**30)


def test_a_good_call_does_not_excuse_a_bad_one():
    logits = torch.randn(3, 8)
    ops.topk_gating(logits, 1)
    for k in 1.0, True:
        with pytest.raises(TypeError, match="k must be"):
            ops.topk_gating(logits, k)
