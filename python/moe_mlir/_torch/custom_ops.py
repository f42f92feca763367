"""Registers each op, and the call of a program, as torch.ops.moe_mlir.NAME."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves, tree_map

from .._activations import Activation, ActivationLike
from .._frameworks import DTYPE_NAMES, dtype_name
from .._op import OPS, DType, Op, Tensor
from .._operands import common_framework
from .._program import Program, programs

_SCHEMA_TYPES = {
    Tensor: "Tensor",
    Tensor | None: "Tensor?",
    int: "int",
    int | None: "int?",
    bool: "bool",
    float: "float",
    str: "str",
    str | None: "str?",
    DType | None: "str?",
    ActivationLike: "str",
}
_NO_GRADIENTS = "moe_mlir computes no gradients, but one was asked of {}"
_PROGRAM_TITLE = "a program or a compiled block"

_library = torch.library.Library("moe_mlir", "DEF")


def encode_activation(activation: Activation) -> str:
    return f"{activation.layout} {activation.region}"


def _decode_activation(text: str) -> ActivationLike:
    return Activation(*text.split(" ", 1)) if " {" in text else text


def _define(
    name: str, schema: str, real: Callable[..., Any], fake: Callable[..., Any]
) -> None:
    # With exact strides, a transposed view arrives as one.
    tags = torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides
    _library.define(name + schema, tags=tags)
    _library.impl(name, real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"moe_mlir::{name}", fake, lib=_library)


def _refuse_gradients(name: str, title: str) -> None:
    """torch.compile traces the backward pass early, so an op in it raises the error."""

    def remember_inputs(ctx: Any, inputs: Any, output: Any) -> None:
        def describe(x: Any) -> Any:
            wanted = isinstance(x, torch.Tensor) and x.requires_grad
            return _Gradient(x.shape, x.dtype) if wanted else None

        ctx.gradients = tree_map(describe, tuple(inputs))

    def backward(ctx: Any, *output_gradients: Any) -> Any:
        cause = next(x for x in tree_leaves(output_gradients) if x is not None)

        def refusal(x: _Gradient | None) -> Any:
            return x and torch.ops.moe_mlir.no_gradient(cause, x.shape, x.dtype, title)

        return tree_map(refusal, ctx.gradients[: len(ctx.needs_input_grad)])

    torch.library.register_autograd(
        f"moe_mlir::{name}", backward, setup_context=remember_inputs, lib=_library
    )


class _Gradient:
    def __init__(self, shape: torch.Size, dtype: torch.dtype) -> None:
        self.shape, self.dtype = shape, dtype


def _no_gradient(cause: Any, shape: Any, dtype: Any, name: str) -> Any:
    raise NotImplementedError(_NO_GRADIENTS.format(name))


def _refuse_transforms(title: str, tensors: list[Any]) -> None:
    """Forward mode and torch.func.grad do not reach our backward function."""
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError(_NO_GRADIENTS.format(f"{title} in forward mode"))
    transformed = torch._C._are_functorch_transforms_active()
    if transformed and any(tensor.requires_grad for tensor in tensors):
        raise NotImplementedError(_NO_GRADIENTS.format(f"{title} by torch.func"))


def _empty_results(program: Program, inputs: list[Any]) -> list[Any]:
    return [
        inputs[0].new_empty(shape, dtype=getattr(torch, DTYPE_NAMES[dtype]))
        for shape, dtype in program.result_types([tensor.shape for tensor in inputs])
    ]


def _schema_name(parameter: str) -> str:
    return parameter.replace(".", "_")


def _schema(op: Op) -> str:
    def declare(name: str) -> str:
        annotation, default = op.parameters[name]
        text = f"{_SCHEMA_TYPES[annotation]} {_schema_name(name)}"
        return text if default is inspect.Parameter.empty else f"{text}={default!r}"

    returned = typing.get_args(op.signature.return_annotation)
    results = f"({', '.join(['Tensor'] * len(returned))})" if returned else "Tensor"
    parameters = ", ".join(map(declare, op.parameters))
    return f"({parameters}) -> {'Tensor[]' if ... in returned else results}"


def _register(op: Op) -> None:
    names, schema = tuple(op.parameters), _schema(op)

    def as_declared(results: Any) -> Any:
        is_lone = schema.endswith("[]") and isinstance(results, torch.Tensor)
        return [results] if is_lone else results

    def by_name(args: tuple[Any, ...]) -> dict[str, Any]:
        arguments = dict(zip(names, args, strict=False))
        if "activation" in arguments:
            arguments["activation"] = _decode_activation(arguments["activation"])
        return arguments

    def real(*args: Any) -> Any:
        arguments = by_name(args)
        return as_declared(op.run(arguments, op.split(arguments)))

    def fake(*args: Any) -> Any:
        arguments = by_name(args)
        inputs = list(op.split(arguments).values())
        results = _empty_results(op.program(arguments), inputs)
        return as_declared(results[0] if len(results) == 1 else tuple(results))

    _define(op.name, schema, real, fake)
    _refuse_gradients(op.name, op.title)


def call_op(name: str, arguments: dict[str, Any]) -> Any:
    op, activation = OPS[name], arguments.get("activation")
    if arguments.get("out_dtype") is not None:
        arguments["out_dtype"] = dtype_name(arguments["out_dtype"])
    if torch.compiler.is_dynamo_compiling():
        if callable(activation):
            from .dynamo import trace_under_dynamo

            like, width = arguments[op.tensors[0]], op.activation_width(arguments)
            arguments["activation"] = trace_under_dynamo(activation, like, width)
    else:
        _refuse_transforms(op.title, list(op.split(arguments).values()))
        if not _fits_schema(op, arguments):
            op.program(arguments)  # Its errors are clearer than the dispatcher's.
    if isinstance(activation, Activation):
        arguments["activation"] = encode_activation(activation)
    return getattr(torch.ops.moe_mlir, name)(
        **{_schema_name(parameter): value for parameter, value in arguments.items()}
    )


def _fits_schema(op: Op, arguments: dict[str, Any]) -> bool:
    parameters = op.parameters
    return all(
        name in parameters
        and (
            isinstance(value, torch.Tensor) and value.layout is torch.strided
            if name in op.tensors and value is not None
            else type(value) in (parameters[name].annotation, Activation)
            or value is parameters[name].default
        )
        for name, value in arguments.items()
    )


def _program(source: str) -> Program:
    if source not in programs:
        raise ValueError("this process has not made the program with moe_mlir.trace")
    return programs[source]


def _run_program(source: str, inputs: list[Any]) -> list[Any]:
    results = _program(source).run(inputs)
    return list(results) if isinstance(results, tuple) else [results]


def _fake_program(source: str, inputs: list[Any]) -> list[Any]:
    program = _program(source)
    common_framework(dict(zip(program.input_names, inputs, strict=True)))
    return _empty_results(program, inputs)


def call_program(source: str, inputs: list[Any]) -> Any:
    if not torch.compiler.is_dynamo_compiling():
        _refuse_transforms(_PROGRAM_TITLE, inputs)
    results = torch.ops.moe_mlir.program(source, inputs)
    return results[0] if len(results) == 1 else tuple(results)


_define(
    "no_gradient",
    "(Tensor cause, SymInt[] shape, ScalarType dtype, str name) -> Tensor",
    _no_gradient,
    lambda cause, shape, dtype, name: cause.new_empty(shape, dtype=dtype),
)
_define(
    "program", "(str source, Tensor[] inputs) -> Tensor[]", _run_program, _fake_program
)
_refuse_gradients("program", _PROGRAM_TITLE)
for _op in OPS.values():
    _register(_op)
