"""Traces a Python function into an activation, and finds the layout it expects."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._activations import Activation, TraceError
from .._scalars import Scalar, as_float, post_order, region
from .guards import Guards, code_of
from .symbolic import Input, OutsideState, Symbolic

# More than one row, so that mixing them shows; two counts, so that reading it does.
ROW_COUNTS = 3, 4
TRACES_PER_FUNCTION = 128


class Trace(NamedTuple):
    """`learnable` says that a tensor that requires grad has become a constant."""

    activation: Activation
    learnable: bool


_traces: dict[tuple[Any, int], list[tuple[Guards, Trace]]] = {}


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


def argument_width(function: Callable[..., Any], columns: int, has_up: bool) -> int:
    """The width of what `function` gets of an operand with that many columns."""
    return columns if has_up or arity_of(function) == 1 else (columns + 1) // 2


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


def trace_rows(
    function: Callable[..., Any], arity: int, rows: int, width: int
) -> Trace:
    # The caller may be tracing too. In inference mode ATen would hand over its
    # composite operations whole.
    with _disable_current_modes(), torch.inference_mode(False), torch.no_grad():
        inputs = torch.arange(arity * rows * width, device="cpu").view(-1, rows, width)
        peers: list[Symbolic] = []
        tensors = [Symbolic(Input(x), x.float(), peers) for x in inputs]
        try:
            with OutsideState() as outside:
                result = function(*tensors)
        except TraceError:
            raise
        except Exception as error:
            raise TraceError(
                f"activation fails on {arity} traced float32 tensor(s) of shape "
                f"{(rows, width)}: {error}"
            ) from error
        if not isinstance(result, Symbolic):
            raise TraceError(
                "activation must return one tensor that it computes from its "
                f"arguments, not this {type(result).__name__}"
            )
        return Trace(_match_layout(result, inputs), outside.learnable)


def common_trace(first: Trace, second: Trace) -> Trace:
    """The one trace that both of ROW_COUNTS must give."""
    if first != second:
        raise TraceError(
            "activation depends on the number of rows, which is not fixed, "
            "or changes from one call to the next"
        )
    return first


def trace(function: Callable[..., Any], arity: int, width: int) -> Trace:
    return common_trace(*(trace_rows(function, arity, n, width) for n in ROW_COUNTS))


def cached_trace(function: Callable[..., Any], width: int) -> Trace:
    # By code, so that the layers of a model, or a lambda made anew, share a trace.
    key = code_of(function), width
    known = _traces.get(key, [])
    for guards, traced in known:
        if guards.hold(function):
            return traced
    # Before the call, which may change what it reads.
    new_guards = Guards.of(function)
    traced = trace(function, arity_of(function), width)
    if new_guards:
        _traces[key] = [(new_guards, traced), *known][:TRACES_PER_FUNCTION]
    return traced


def requiring_grad(x: Any) -> Any:
    """`x`, such that in grad mode a backward pass reaches the op that takes it."""
    is_float = isinstance(x, torch.Tensor) and x.is_floating_point()
    if not is_float or x.requires_grad or not torch.is_grad_enabled():
        return x
    return x - torch.zeros((), dtype=x.dtype, device="cpu", requires_grad=True)
