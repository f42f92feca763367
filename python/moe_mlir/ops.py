"""The ops of the dialect as functions on PyTorch tensors or NumPy arrays.

Each runs on its inputs' device. It is compiled at the first call with given
sizes and dtypes, and that code then serves every token count. In shapes, "..."
is any leading axes, E the experts, k the experts of a token, H the hidden size
and I the experts' inner size.
"""

import operator
from typing import Any, TypeVar

from ._activations import ACTIVATIONS
from ._builder import FLOATS, INTEGERS, OpBuilder

__all__ = [
    "combine",
    "dispatch_ffn_combine",
    "grouped_gemm",
    "permute",
    "topk_gating",
    "unpermute",
]

Tensor = TypeVar("Tensor")


def _integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    return operator.index(value)


def _given(**tensors: Any) -> dict[str, Any]:
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}


def _gemm_dtypes(op: OpBuilder) -> tuple[str, ...]:
    return ("bf16", "f16") if op.on_gpu else FLOATS


def topk_gating(
    logits: Tensor, k: int, *, renormalize: bool = False
) -> tuple[Tensor, Tensor]:
    """Chooses each token's `k` best experts by the softmax of `logits` [..., E].

    Returns their weights (float32) and ids (int32), each [..., k] and best
    first. Ties go to the lower expert. With `renormalize`, a token's weights sum
    to 1.
    """
    op = OpBuilder("topk_gating", {"logits": logits})
    op.operand("logits", "...E", FLOATS)
    op.sizes["k"] = k = _integer("k", k)
    if not 1 <= k <= op.sizes["E"]:
        raise ValueError(f"k must be from 1 to the {op.sizes['E']} experts, not {k}")
    weights, ids = op.run(
        op.result("...k", "f32"),
        op.result("...k", "i32"),
        attributes=f"k = {k}" + (", renormalize" if renormalize else ""),
    )
    return weights, ids


def permute(x: Tensor, ids: Tensor, num_experts: int) -> tuple[Tensor, Tensor, Tensor]:
    """Copies each token of `x` [..., H] for its `ids` [..., k], sorted by expert.

    Returns the rows [S, H], where S is the number of ids; the end of each
    expert's rows [E]; and the position of each slot's row [..., k]. The sort is
    stable. An id outside [0, E) gets position -1, and leaves a zero row at the end.
    """
    op = OpBuilder("permute", {"x": x, "ids": ids})
    dtype = op.operand("x", "...H", FLOATS)
    op.operand("ids", "...k", INTEGERS)
    op.sizes["E"] = num_experts = _integer("num_experts", num_experts)
    if not 1 <= num_experts < 2**31:
        raise ValueError(f"num_experts must be a positive int32, not {num_experts}")
    rows, offsets, positions = op.run(
        op.result("?H", dtype),
        op.result("E", "i32"),
        op.result("...k", "i32"),
        attributes=f"num_experts = {num_experts}",
    )
    return rows, offsets, positions


def unpermute(rows: Tensor, positions: Tensor) -> Tensor:
    """Gathers `rows` [M, H] at `positions` [..., k] into slots [..., k, H].

    A position outside [0, M) gives zeros.
    """
    op = OpBuilder("unpermute", {"rows": rows, "positions": positions})
    dtype = op.operand("rows", "?H", FLOATS)
    op.operand("positions", "...k", INTEGERS)
    slots: Tensor = op.run(op.result("...kH", dtype))
    return slots


def combine(slots: Tensor, weights: Tensor) -> Tensor:
    """Sums `slots` [..., k, H] times `weights` [..., k] over k, in float32."""
    op = OpBuilder("combine", {"slots": slots, "weights": weights})
    dtype = op.operand("slots", "...kH", FLOATS)
    op.operand("weights", "...k", FLOATS)
    result: Tensor = op.run(op.result("...H", dtype))
    return result


def grouped_gemm(
    a: Tensor, w: Tensor, offsets: Tensor, *, bias: Tensor | None = None
) -> Tensor:
    """Multiplies each group of rows of `a` [M, K] by its matrix of `w` [E, N, K].

    Group e is rows `offsets[e - 1]` up to `offsets[e]`, and gets
    `a @ w[e].T + bias[e]`. Rows in no group come out zero.
    """
    op = OpBuilder(
        "grouped_gemm", {"a": a, "w": w, "offsets": offsets} | _given(bias=bias)
    )
    dtype = op.operand("a", "?K", _gemm_dtypes(op))
    op.operand("w", "ENK", (dtype,))
    op.operand("offsets", "E", INTEGERS)
    if bias is not None:
        op.operand("bias", "EN", (dtype, "f32"))
    result: Tensor = op.run(op.result("?N", dtype))
    return result


def dispatch_ffn_combine(
    x: Tensor,
    ids: Tensor,
    weights: Tensor | None,
    w_gate_up: Tensor,
    w_down: Tensor,
    *,
    b_gate_up: Tensor | None = None,
    b_down: Tensor | None = None,
    activation: str = "swiglu",
) -> Tensor:
    """Runs each token of `x` [..., H] through the experts in its `ids` [..., k].

    `w_gate_up` is [E, 2I, H], gate first, and `w_down` is [E, H, I]; their biases
    are [E, 2I] and [E, H]. `activation` is "swiglu", "geglu", "geglu_tanh", or
    the ungated "relu2", which has I in place of 2I.

    Returns the experts' outputs times `weights` [..., k], summed to [..., H]; or,
    if `weights` is None, each of them as [..., k, H]. An id outside [0, E) adds
    exactly nothing.
    """
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        names = ", ".join(ACTIVATIONS)
        raise ValueError(f"activation must be one of {names}, not {activation!r}")
    function = ACTIVATIONS[activation]

    op = OpBuilder(
        "dispatch_ffn_combine",
        {"x": x, "ids": ids}
        | _given(weights=weights)
        | {"w_gate_up": w_gate_up, "w_down": w_down}
        | _given(b_gate_up=b_gate_up, b_down=b_down),
    )
    dtype = op.operand("x", "...H", _gemm_dtypes(op))
    op.operand("ids", "...k", INTEGERS)
    if weights is not None:
        op.operand("weights", "...k", FLOATS)
    op.operand("w_gate_up", "ENH", (dtype,))
    op.operand("w_down", "EOI", (dtype,))
    if op.sizes["N"] != len(function.arguments) * op.sizes["I"]:
        raise ValueError(
            f"for {activation}, axis 1 of w_gate_up must be {len(function.arguments)} "
            f"times axis 2 of w_down, but they are {op.sizes['N']} and {op.sizes['I']}"
        )
    if b_gate_up is not None:
        op.operand("b_gate_up", "EN", (dtype, "f32"))
    if b_down is not None:
        op.operand("b_down", "EO", (dtype, "f32"))

    operands = x, ids, weights, w_gate_up, w_down, b_gate_up, b_down
    segments = ", ".join(["0" if tensor is None else "1" for tensor in operands])
    result: Tensor = op.run(
        op.result("...kO" if weights is None else "...O", dtype),
        attributes=f"operandSegmentSizes = array<i32: {segments}>",
        regions=f"({function.region()})",
    )
    return result
