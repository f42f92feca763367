"""Reads the recipe and the weights of a block of transformers."""

import copy
from typing import Any

import torch
from transformers.utils import output_capturing

from .._activations import Activation, resolve, trace_activation
from ._experts import expert_tensors, experts_activation
from ._families import Family
from ._recipe import Recipe


def _child(module: Any, name: str | None) -> Any:
    # Module.__getattr__ is slow, above all when it finds nothing.
    return module._modules.get(name)


def _check_parts(family: Family, block: Any) -> None:
    for name in family.router, "experts", family.shared:
        part = _child(block, name)
        if part is not None and type(part).__module__ != family.module:
            raise TypeError(
                f"block.{name} must be {family.name}'s own module, "
                f"not {type(part).__name__}"
            )


def _check_hooks(block: Any) -> None:
    """Those that transformers leaves behind act only while it collects outputs."""
    for name, module in block.named_modules(prefix="block"):
        for hook in (
            *module._forward_pre_hooks.values(),
            *module._forward_hooks.values(),
        ):
            if getattr(hook, "__module__", None) != output_capturing.__name__:
                raise ValueError(
                    f"{name} has a forward hook, which a compiled block would not "
                    "run; remove it, or use hf.register()"
                )


def _shared_expert(family: Family, block: Any) -> Any:
    mlp = _child(block, family.shared)
    if mlp is None:
        return None
    # With n_shared_experts = 0, the module is there but has no width.
    down = _child(mlp, "down_proj")
    return None if down.in_features == 0 and down.bias is None else mlp


def _trace_mlp(mlp: Any) -> Activation:
    """Traces what the module's `forward` does between its projections."""

    def between(**projections: Any) -> Any:
        stand_in = copy.copy(mlp)
        vars(stand_in).update(projections, down_proj=lambda inner: inner)
        return type(mlp).forward(stand_in, None)

    width = max(mlp.down_proj.in_features, 1)
    if _child(mlp, "gate_proj") is None:
        return trace_activation(lambda up: between(up_proj=lambda _: up), width)
    return trace_activation(
        lambda gate, up: between(gate_proj=lambda _: gate, up_proj=lambda _: up), width
    )


def _trace_experts(family: Family, experts: Any) -> Activation:
    if family.name == "llama4":
        width = experts.down_proj.shape[-2]
        return trace_activation(lambda gate, up: experts.act_fn(gate) * up, width)
    flags = experts.has_gate, experts.has_bias, experts.is_transposed
    columns = expert_tensors(experts, *flags)["w_gate_up"].shape[-2]
    return resolve(experts_activation(experts), columns, has_up=False)


def read_recipe(family: Family, block: Any) -> Recipe:
    _check_parts(family, block)
    _check_hooks(block)
    router, shared = _child(block, family.router), _shared_expert(family, block)
    return Recipe(
        gating={"k": router.top_k} | family.gating(router),
        activation=_trace_experts(family, block.experts),
        shared_activation=None if shared is None else _trace_mlp(shared),
        hashed=getattr(block, "is_hash", False),
        scales_input=family.name == "llama4",
        also_returns=family.also_returns,
    )


def _linear(parent: Any, member: str, weight: str, bias: str) -> dict[str, Any]:
    """The tensors of `parent.member` under the names `weight` and `bias`."""
    linear = _child(parent, member)
    if linear is None or type(linear) is torch.nn.Identity:
        return {}
    # An adapter or a quantized layer has a `weight` too, which is not all of it.
    if type(linear) is not torch.nn.Linear:
        kind = f"{type(linear).__module__}.{type(linear).__name__}"
        raise TypeError(f"{member} must be a torch.nn.Linear, not {kind}")
    return {weight: linear.weight, bias: linear.bias}


def _router_tensors(router: Any) -> dict[str, Any]:
    statics = _child(router, "moe_statics")
    return {
        "w_router": router.weight,
        "b_router": router._parameters.get("bias"),
        "selection_bias": router._buffers.get("e_score_correction_bias")
        if statics is None
        else statics.e_score_correction_bias[0],
    }


def read_weights(family: Family, block: Any) -> dict[str, Any]:
    """The block's present tensors, by their names in the program. None is copied."""
    tensors = _router_tensors(_child(block, family.router))
    tensors |= _linear(block, "fc1_latent_proj", "w_to_latent", "b_to_latent")
    experts = _child(block, "experts")
    if family.name == "llama4":
        tensors |= expert_tensors(experts, True, False, is_transposed=True)
    else:
        flags = experts.has_gate, experts.has_bias, experts.is_transposed
        tensors |= expert_tensors(experts, *flags)
    tensors |= _linear(block, "fc2_latent_proj", "w_from_latent", "b_from_latent")

    if (mlp := _shared_expert(family, block)) is not None:
        first = "shared_w_gate_up", "shared_b_gate_up"
        gate = _linear(mlp, "gate_proj", *first)
        up = ("shared_w_up", "shared_b_up") if gate else first
        tensors |= gate | _linear(mlp, "up_proj", *up)
        tensors |= _linear(mlp, "down_proj", "shared_w_down", "shared_b_down")
        tensors |= _linear(block, "shared_expert_gate", "shared_w_output_gate", "")
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}
