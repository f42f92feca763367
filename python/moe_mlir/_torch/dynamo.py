"""Traces an activation while torch.compile traces its caller.

Dynamo runs the function on probe tensors, and so guards the compiled code by all
that the function reads. We replay the nodes that this added to Dynamo's graph.
Nothing uses their results, so the compiler drops them.
"""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.comptime import ComptimeContext, comptime
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_scalar

from .._activations import TraceError
from .custom_ops import encode_activation
from .tracer import ROW_COUNTS, arity_of, common_trace, trace_rows

_SYMBOLS = torch.SymInt, torch.SymFloat, torch.SymBool

# comptime can return nothing to the code that is being traced.
_handover = threading.local()


def _replay(probes: list[Node], result: Node, tensors: tuple[Any, ...]) -> Any:
    values = dict(zip(probes, tensors, strict=True))

    def value_of(node: Node) -> Any:
        example = node.meta.get("example_value")
        if isinstance(example, _SYMBOLS):
            return guard_scalar(example)
        if node not in values:
            raise TraceError(
                f"under torch.compile, activation cannot read the tensor {node.name}; "
                "pass the result of moe_mlir.trace_activation instead"
            )
        return values[node]

    nodes = list(result.graph.nodes)
    for node in nodes[nodes.index(probes[-1]) + 1 :]:
        if isinstance(node.meta.get("example_value"), _SYMBOLS):
            continue
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), value_of)
        if node.op == "call_method":
            values[node] = getattr(args[0], node.target)(*args[1:], **kwargs)
        elif node.op == "call_function":
            values[node] = node.target(*args, **kwargs)
    return value_of(result)


def _trace_graph(context: ComptimeContext) -> None:
    probes = [proxy.node for proxy in context.get_local("probes").as_proxy()]
    result = context.get_local("result").as_proxy().node
    rows, width = map(int, probes[0].meta["example_value"].shape)
    traced = trace_rows(
        lambda *xs: _replay(probes, result, xs), len(probes), rows, width
    )
    if rows == ROW_COUNTS[0]:
        _handover.first = traced
    else:
        activation = common_trace(_handover.first, traced).activation
        _handover.text = encode_activation(activation)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _take_text() -> str:
    return str(_handover.text)


def trace_under_dynamo(function: Callable[..., Any], like: Any, width: int) -> str:
    """The activation as the custom ops take it."""
    arity = arity_of(function)
    for rows in ROW_COUNTS:
        probes = [
            like.new_zeros(rows, width, dtype=torch.float32) for _ in range(arity)
        ]
        result = function(*probes)  # noqa: F841  (read by _trace_graph)
        comptime(_trace_graph)
    return str(_take_text())
