"""The experts_implementation "moe_mlir"."""

from typing import Any

from transformers.integrations.moe import ExpertsInterface

from .. import ops


def expert_tensors(
    experts: Any, has_gate: bool, has_bias: bool, is_transposed: bool
) -> dict[str, Any]:
    """The module's own parameters, as `ops.dispatch_ffn_combine` takes them."""
    first = "gate_up_proj" if has_gate else "up_proj"
    w_gate_up, w_down = getattr(experts, first), experts.down_proj
    if is_transposed:
        w_gate_up, w_down = w_gate_up.mT, w_down.mT
    tensors = {"w_gate_up": w_gate_up, "w_down": w_down}
    if has_bias:
        tensors["b_gate_up"] = getattr(experts, f"{first}_bias")
        tensors["b_down"] = experts.down_proj_bias
    return tensors


def experts_activation(experts: Any) -> Any:
    return experts._apply_gate if experts.has_gate else experts.act_fn


def as_dtype(tensor: Any, dtype: Any) -> Any:
    """Like `Tensor.to`, which takes a microsecond to find nothing to do."""
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def forward(
    experts: Any, hidden_states: Any, top_k_index: Any, top_k_weights: Any
) -> Any:
    tensors = expert_tensors(
        experts, experts.has_gate, experts.has_bias, experts.is_transposed
    )
    # Under autocast a norm hands float32 to 16-bit experts.
    x = as_dtype(hidden_states, tensors["w_down"].dtype)
    # The id of an expert on another rank is out of range, and so adds nothing.
    y = ops.dispatch_ffn_combine(
        x.contiguous(),
        top_k_index.contiguous(),
        top_k_weights.contiguous(),
        **tensors,
        activation=experts_activation(experts),
        interleaved=experts.has_gate and not experts.is_concatenated,
    )
    return as_dtype(y, hidden_states.dtype)


def register() -> None:
    """Adds `experts_implementation="moe_mlir"` to transformers."""
    ExpertsInterface.register("moe_mlir", forward)
