"""The ops of the dialect as functions on PyTorch tensors or NumPy arrays.

Each runs on its inputs' device. It is compiled at the first call with given
sizes and dtypes, and that code then serves every token count. In shapes, "..."
is any leading axes, E the experts, k the experts of a token, H the hidden size
and I the experts' inner size.
"""

import operator
from typing import Any, TypeVar

from . import _sources
from ._activations import ACTIVATIONS
from ._builder import call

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


def topk_gating(
    logits: Tensor, k: int, *, renormalize: bool = False
) -> tuple[Tensor, Tensor]:
    """Chooses each token's `k` best experts by the softmax of `logits` [..., E].

    Returns their weights (float32) and ids (int32), each [..., k] and best
    first. Ties go to the lower expert. With `renormalize`, a token's weights sum
    to 1.
    """
    weights, ids = call(
        _sources.topk_gating, {"logits": logits}, _integer("k", k), bool(renormalize)
    )
    return weights, ids


def permute(x: Tensor, ids: Tensor, num_experts: int) -> tuple[Tensor, Tensor, Tensor]:
    """Copies each token of `x` [..., H] for its `ids` [..., k], sorted by expert.

    Returns the rows [S, H], where S is the number of ids; the end of each
    expert's rows [E]; and the position of each slot's row [..., k]. The sort is
    stable. An id outside [0, E) gets position -1, and leaves a zero row at the end.
    """
    rows, offsets, positions = call(
        _sources.permute, {"x": x, "ids": ids}, _integer("num_experts", num_experts)
    )
    return rows, offsets, positions


def unpermute(rows: Tensor, positions: Tensor) -> Tensor:
    """Gathers `rows` [M, H] at `positions` [..., k] into slots [..., k, H].

    A position outside [0, M) gives zeros.
    """
    slots: Tensor = call(_sources.unpermute, {"rows": rows, "positions": positions})
    return slots


def combine(slots: Tensor, weights: Tensor) -> Tensor:
    """Sums `slots` [..., k, H] times `weights` [..., k] over k, in float32."""
    result: Tensor = call(_sources.combine, {"slots": slots, "weights": weights})
    return result


def grouped_gemm(
    a: Tensor, w: Tensor, offsets: Tensor, *, bias: Tensor | None = None
) -> Tensor:
    """Multiplies each group of rows of `a` [M, K] by its matrix of `w` [E, N, K].

    Group e is rows `offsets[e - 1]` up to `offsets[e]`, and gets
    `a @ w[e].T + bias[e]`. Rows in no group come out zero.
    """
    tensors = {"a": a, "w": w, "offsets": offsets} | _given(bias=bias)
    result: Tensor = call(_sources.grouped_gemm, tensors)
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
    tensors = {"x": x, "ids": ids} | _given(weights=weights)
    tensors |= {"w_gate_up": w_gate_up, "w_down": w_down}
    tensors |= _given(b_gate_up=b_gate_up, b_down=b_down)
    result: Tensor = call(_sources.dispatch_ffn_combine, tensors, activation)
    return result
