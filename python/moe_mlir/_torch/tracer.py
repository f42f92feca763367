"""Traces a Python function into an activation, and finds the layout it expects."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._activations import Activation, TraceError
from .._scalars import Scalar, as_float, post_order, region
from .guards import Guards, code_of
from .symbolic import Input, OutsideState, Symbolic

# More than one, so that mixing rows shows.
ROWS = 3
TRACES_PER_FUNCTION = 128

_traces: dict[tuple[Any, int], list[tuple[Guards, Activation]]] = {}


def _required_parameters(function: Any) -> tuple[str, ...]:
    # torch.compile cannot follow inspect.signature for a function made under it.
    if isinstance(function, torch.nn.Module):
        return _required_parameters(function.forward)
    if isinstance(function, functools.partial):
        names = _required_parameters(function.func)[len(function.args) :]
        return tuple(name for name in names if name not in function.keywords)
    if isinstance(function, types.MethodType):
        return _required_parameters(function.__func__)[1:]
    if isinstance(function, types.FunctionType):
        code = function.__code__
        if code.co_flags & inspect.CO_VARARGS and hasattr(function, "__wrapped__"):
            return _required_parameters(function.__wrapped__)
        return code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
    if isinstance(type(function).__call__, types.FunctionType):
        return _required_parameters(type(function).__call__)[1:]
    return ()


def arity_of(function: Callable[..., Any]) -> int:
    """How many tensors `function` needs: one, if its signature does not tell."""
    count = len(_required_parameters(function))
    if count > 2:
        raise TypeError(f"activation must take 1 or 2 tensors, not {count}")
    return max(count, 1)


def _layouts(inputs: torch.Tensor) -> dict[str, list[torch.Tensor]]:
    """For each layout, the input elements that each argument of the region gets."""
    if len(inputs) == 2:
        return {"pair": list(inputs)}
    (x,) = inputs
    if x.shape[1] % 2:
        return {"ungated": [x]}
    return {
        "ungated": [x],
        "halves": list(x.chunk(2, dim=1)),
        "interleaved": [x[:, 0::2], x[:, 1::2]],
    }


def _match_layout(result: Symbolic, inputs: torch.Tensor) -> Activation:
    scalar = as_float(result.scalar)
    leaves = [leaf for leaf in post_order(scalar) if isinstance(leaf, Input)]
    for layout, parts in _layouts(inputs).items():
        arguments: dict[Scalar, int] = {
            leaf: index
            for leaf in leaves
            for index, part in enumerate(parts)
            if torch.equal(leaf.elements, part)
        }
        if result.shape == parts[0].shape and len(arguments) == len(leaves):
            return Activation(layout, region(scalar, len(parts), arguments))
    raise TraceError(
        f"activation makes shape {tuple(result.shape)} of {tuple(inputs.shape[1:])} "
        "by indexing or slicing that gives neither whole tensors, nor the two halves, "
        "nor the even and odd columns"
    )


def trace(function: Callable[..., Any], arity: int, width: int) -> Activation:
    # The caller may be tracing too. In inference mode ATen would hand over its
    # composite operations whole.
    with _disable_current_modes(), torch.inference_mode(False), torch.no_grad():
        inputs = torch.arange(arity * ROWS * width, device="cpu").view(-1, ROWS, width)
        peers: list[Symbolic] = []
        tensors = [Symbolic(Input(x), x.float(), peers) for x in inputs]
        try:
            with OutsideState():
                result = function(*tensors)
        except TraceError:
            raise
        except Exception as error:
            raise TraceError(
                f"activation fails on {arity} traced float32 tensor(s) of shape "
                f"{(ROWS, width)}: {error}"
            ) from error
        if not isinstance(result, Symbolic):
            raise TraceError(
                "activation must return one tensor that it computes from its "
                f"arguments, not this {type(result).__name__}"
            )
        return _match_layout(result, inputs)


def cached_trace(function: Callable[..., Any], width: int) -> Activation:
    # By code, so that the layers of a model, or a lambda made anew, share a trace.
    key = code_of(function), width
    known = _traces.get(key, [])
    for guards, activation in known:
        if guards.hold(function):
            return activation
    # Before the call, which may change what it reads.
    new_guards = Guards.of(function)
    activation = trace(function, arity_of(function), width)
    if new_guards:
        _traces[key] = [(new_guards, activation), *known][:TRACES_PER_FUNCTION]
    return activation
