"""The experts_implementation "moe_mlir"."""

from typing import Any

import torch
from transformers.integrations.finegrained_fp8 import FP8ExpertsInterface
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


def _fp8_matrix(experts: Any, name: str, is_gated: bool) -> ops.QuantizedTensor:
    codes, scales = getattr(experts, name), getattr(experts, f"{name}_scale_inv")
    if codes.dtype == torch.int8:
        scheme = "mxfp4, scale = f32" if scales.dtype == torch.float32 else "mxfp4"
        return ops.QuantizedTensor(codes, scales, scheme)
    rows, columns = experts.block_size or ("*", "*")
    scheme = f"fp8_block128, block = [{rows}, {columns}]"
    # A checkpoint's gate and up were quantized apart. That shows if a block is ragged.
    whole, rest = (0, 1) if rows == "*" else divmod(codes.shape[1] // 2, rows)
    if is_gated and rest and scales.shape[1:2] == (2 * (whole + 1),):
        scheme += ", row_parts = 2"
    return ops.QuantizedTensor(codes, scales, scheme)


def _fp8_options(experts: Any) -> dict[str, Any]:
    first = "gate_up_proj" if experts.has_gate else "up_proj"
    options: dict[str, Any] = {
        "w_gate_up": _fp8_matrix(experts, first, experts.has_gate),
        "w_down": _fp8_matrix(experts, "down_proj", False),
    }
    if experts.activation_scheme == "static":
        return options | {
            "act_scheme": "fp8_tensor",
            "act_scale": experts.gate_up_proj_activation_scale,
            "inner_scale": experts.down_proj_activation_scale,
        }
    if experts.block_size is None:
        return options | {"act_scheme": "fp8_token"}
    scheme = f"fp8_group128, block = [1, {experts.block_size[1]}]"
    if experts.down_proj_scale_inv.element_size() == 1:
        scheme += ", rule = power_of_two"
    return options | {"act_scheme": scheme}


def forward(
    experts: Any, hidden_states: Any, top_k_index: Any, top_k_weights: Any
) -> Any:
    dtype = experts.down_proj.dtype
    if dtype.itemsize == 1:
        options = _fp8_options(experts)
        is_wide = hidden_states.is_cuda and hidden_states.dtype == torch.float32
        dtype = torch.bfloat16 if is_wide else hidden_states.dtype
    else:
        flags = experts.has_gate, experts.has_bias, experts.is_transposed
        options = expert_tensors(experts, *flags)
    # Under autocast a norm hands float32 to 16-bit experts.
    x = as_dtype(hidden_states, dtype)
    # The id of an expert on another rank is out of range, and so adds nothing.
    y = ops.dispatch_ffn_combine(
        x.contiguous(),
        top_k_index.contiguous(),
        top_k_weights.contiguous(),
        **options,
        activation=experts_activation(experts),
        interleaved=experts.has_gate and not experts.is_concatenated,
    )
    return as_dtype(y, hidden_states.dtype)


def register() -> None:
    """Adds `experts_implementation="moe_mlir"` to transformers."""
    ExpertsInterface.register("moe_mlir", forward)
    FP8ExpertsInterface.register("moe_mlir", forward)
