"""Ops that run whole experts."""

from typing import Any, NamedTuple

from .._activations import ActivationLike
from .._builder import FLOATS, INTEGERS, OpBuilder, are_transposed, flag
from .._op import Tensor, op
from . import _stages
from ._dispatch import add_capacity


class _Experts(NamedTuple):
    w_gate_up: Any
    w_down: Any
    b_gate_up: Any
    b_down: Any
    w_up: Any
    b_up: Any
    activation: ActivationLike
    interleaved: bool
    swiglu_limit: float

    def add_operands(self, ffn: OpBuilder, dtype: str, axis: str) -> bool:
        """Returns whether they are transposed. `axis` is "E", or empty for one."""
        if self.b_up is not None and self.w_up is None:
            raise ValueError("b_up needs w_up")
        flip = are_transposed(self.w_gate_up, self.w_down, self.w_up)
        same, biases = (dtype,), (dtype, "f32")
        ffn.operand("w_gate_up", self.w_gate_up, f"{axis}NH", same, "experts({}", flip)
        ffn.operand("w_down", self.w_down, f"{axis}OI", same, ", {})", flip)
        ffn.optional("b_gate_up", self.b_gate_up, f"{axis}N", biases)
        ffn.optional("b_down", self.b_down, f"{axis}O", biases)
        ffn.optional("w_up", self.w_up, f"{axis}IH", same, flip)
        ffn.optional("b_up", self.b_up, f"{axis}I", biases)
        return flip

    def add_activation(self, ffn: OpBuilder) -> str:
        """Returns the region."""
        width, inner = ffn.size("N"), ffn.size("I")
        separate_up = None if self.w_up is None else "w_up"
        function, interleaved = _stages.choose_activation(
            self.activation, self.swiglu_limit, width, self.interleaved, separate_up
        )
        parts = 1 if separate_up else function.arity
        if width != parts * inner:
            named = self.activation if isinstance(self.activation, str) else None
            raise ValueError(
                f"for {separate_up or named or 'this activation'}, w_gate_up must have "
                f"{parts} x {inner} rows to match w_down, but has {width}"
            )
        ffn.attribute("interleaved", interleaved)
        return function.region


@op(width=("w_gate_up", -2))
def dispatch_ffn_combine(
    x: Tensor,
    ids: Tensor,
    weights: Tensor | None,
    w_gate_up: Tensor,
    w_down: Tensor,
    *,
    b_gate_up: Tensor | None = None,
    b_down: Tensor | None = None,
    w_up: Tensor | None = None,
    b_up: Tensor | None = None,
    activation: ActivationLike = "swiglu",
    interleaved: bool = False,
    swiglu_limit: float = 0.0,
    expert_map: Tensor | None = None,
    capacity: int | None = None,
    order: str = "token_major",
    weight_on_input: bool = False,
    addend: Tensor | None = None,
) -> Tensor:
    """Runs each token of `x` [..., H] through the experts in its `ids` [..., k].

    Returns the experts' outputs times `weights` [..., k], summed with `addend` to
    [..., H]; or, if `weights` is None, each of them as [..., k, H]. With
    `weight_on_input` the weights multiply the experts' inputs instead.

    `w_gate_up` is [E, 2I, H] and `w_down` is [E, H, I]; their biases are [E, 2I]
    and [E, H]. The gate comes first, or in the even rows if `interleaved`. With
    `w_up` [E, I, H], or an ungated activation, `w_gate_up` has I rows.

    `activation` is "swiglu", "geglu", "geglu_tanh", the ungated "relu2" or
    "sigmoid", or what `trace_activation` takes or returns. A `swiglu_limit` L
    above 0 first clamps the gate to at most L, and up to [-L, L].

    `expert_map`, `capacity` and `order` are those of `permute`. A slot that it
    would give no row adds exactly nothing.
    """
    experts = _Experts(
        *(w_gate_up, w_down, b_gate_up, b_down, w_up, b_up),
        *(activation, interleaved, swiglu_limit),
    )
    weight_on_input = flag("weight_on_input", weight_on_input)
    if weights is None and (weight_on_input or addend is not None):
        name = "weight_on_input" if weight_on_input else "addend"
        raise ValueError(f"{name} needs weights")

    ffn = OpBuilder("dispatch_ffn_combine")
    dtype = _stages.gemm_input(ffn, "x", x, "...H")
    ffn.operand("ids", ids, "...k", INTEGERS)
    ffn.optional("weights", weights, "...k", FLOATS)
    transposed = experts.add_operands(ffn, dtype, "E")
    ffn.optional("expert_map", expert_map, "G", INTEGERS)
    ffn.optional("addend", addend, "...O", (dtype, "f32"))
    add_capacity(ffn, capacity, order)
    region = experts.add_activation(ffn)
    ffn.attribute("transposed", transposed)
    ffn.attribute("weight_on_input", weight_on_input)
    axes = "...kO" if weights is None else "...O"
    return ffn.emit({"y": ffn.type(axes, dtype)}, region)


@op(width=("w_gate_up", -2))
def shared_expert(
    x: Tensor,
    w_gate_up: Tensor,
    w_down: Tensor,
    *,
    b_gate_up: Tensor | None = None,
    b_down: Tensor | None = None,
    w_up: Tensor | None = None,
    b_up: Tensor | None = None,
    activation: ActivationLike = "swiglu",
    interleaved: bool = False,
    swiglu_limit: float = 0.0,
    weights: Tensor | None = None,
    w_output_gate: Tensor | None = None,
    weight_on_input: bool = False,
    addend: Tensor | None = None,
) -> Tensor:
    """Runs every token of `x` [..., H] through one expert, and adds `addend`.

    The parameters are those of `dispatch_ffn_combine`, without the axis E. The
    expert's weight is 1, or `weights` [..., 1], or `sigmoid(x @ w_output_gate.T)`
    for a `w_output_gate` [1, H].
    """
    experts = _Experts(
        *(w_gate_up, w_down, b_gate_up, b_down, w_up, b_up),
        *(activation, interleaved, swiglu_limit),
    )
    if w_output_gate is not None:
        if weights is not None:
            raise ValueError("w_output_gate excludes weights")
        names = "w_output_gate", "", "shared_logit"
        logit = _stages.dense_gemm(x, w_output_gate, None, True, names)
        if logit.shape[-1] != 1:
            raise ValueError(f"w_output_gate must have 1 row, not {logit.shape[-1]}")
        weights = _stages.activation(logit, "sigmoid")
    weight_on_input = flag("weight_on_input", weight_on_input)
    if weights is None and weight_on_input:
        raise ValueError("weight_on_input needs weights")

    ffn = OpBuilder("dispatch_ffn_combine")
    dtype = _stages.gemm_input(ffn, "x", x, "...H")
    ffn.set_size("k", 1, "the one expert")
    ffn.optional("weights", weights, "...k", FLOATS)
    transposed = experts.add_operands(ffn, dtype, "")
    ffn.optional("addend", addend, "...O", (dtype, "f32"))
    region = experts.add_activation(ffn)
    ffn.attribute("transposed", transposed)
    ffn.attribute("weight_on_input", weight_on_input)
    return ffn.emit({"y": ffn.type("...O", dtype)}, region)
