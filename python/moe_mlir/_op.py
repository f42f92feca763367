"""Makes a function that appends ops to a graph callable on tensors too."""

import functools
import importlib
import inspect
import sys
import typing
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

from ._graph import Value
from ._program import LaunchCache, Program, build_program, needs_dispatcher
from ._quantized import QuantizedTensor, assemble, part_names, take_apart

# A PyTorch tensor, a NumPy array, or what stands for one while `trace` runs.
Tensor = TypeVar("Tensor", bound=Any)
# A dtype of either library, or its name.
DType = TypeVar("DType")

_Parameters = ParamSpec("_Parameters")
_Results = TypeVar("_Results")

OPS: dict[str, "Op"] = {}


def is_dynamo_compiling() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


class Parameter(NamedTuple):
    annotation: Any
    default: Any


def _flat_parameters(signature: inspect.Signature) -> dict[str, Parameter]:
    """With the fields of each QuantizedTensor as parameters, after the others."""
    own, added = {}, {}
    for name, parameter in signature.parameters.items():
        annotation = parameter.annotation
        if QuantizedTensor in (choices := typing.get_args(annotation)):
            annotation = Tensor | None if type(None) in choices else Tensor
            for part in part_names(name)[1:]:
                kind = str if part.endswith(".scheme") else Tensor
                added[part] = Parameter(kind | None, None)
        own[name] = Parameter(annotation, parameter.default)
    return own | added


class Op:
    """`build` takes Values for the parameters that it annotates as tensors.

    `width` is the parameter and the axis that give the columns of its activation.
    `public_name` is the function that users call, if that is not this one.
    """

    def __init__(
        self, build: Callable[..., Any], width: tuple[str, int], public_name: str
    ) -> None:
        self.build, self.width = build, width
        self.name = build.__name__
        self.title = f"ops.{public_name or self.name}"
        self.signature = inspect.signature(build)
        parameters = self.signature.parameters.values()
        self.positional = tuple(p.name for p in parameters if p.kind != p.KEYWORD_ONLY)
        self.parameters = flat = _flat_parameters(self.signature)
        self.tensors = tuple(
            name for name in flat if flat[name].annotation in (Tensor, Tensor | None)
        )
        self.quantizable = tuple(name for name in flat if f"{name}.scheme" in flat)
        self._launches = LaunchCache()

    def split(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The tensors among `arguments`, in the order of the signature."""
        return {n: t for n in self.tensors if (t := arguments.get(n)) is not None}

    def program(self, arguments: dict[str, Any]) -> Program:
        self.signature.bind(**assemble(arguments))
        if arguments[self.tensors[0]] is None:
            raise TypeError(f"{self.tensors[0]} must be a tensor, not None")
        return build_program(self.name, self.build, self.split(arguments), arguments)

    def run(self, arguments: dict[str, Any], tensors: dict[str, Any]) -> Any:
        # With the types, since 1, 1.0 and True are equal.
        context = [
            name if name in tensors else (name, type(value), value)
            for name, value in arguments.items()
        ]
        inputs = list(tensors.values())
        return self._launches.run(
            tuple(context), inputs, lambda: self.program(arguments).bind(inputs)
        )

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = dict(zip(self.positional, args, strict=False)) | kwargs
        fits = len(arguments) == len(args) + len(kwargs)
        take_apart(arguments, self.quantizable)
        # The call of `build` also reports arguments that do not fit it.
        if not fits or isinstance(arguments.get(self.tensors[0]), Value):
            return self.build(*args, **kwargs)

        if callable(arguments.get("activation")) and not is_dynamo_compiling():
            self._trace_activation(arguments)
        tensors = self.split(arguments)
        if tensors and needs_dispatcher(tensors.values()):
            from ._torch import custom_ops

            return custom_ops.call_op(self.name, arguments)
        return self.run(arguments, tensors)

    def activation_width(self, arguments: dict[str, Any]) -> int:
        from ._torch.tracer import argument_width

        name, axis = self.width
        shape = getattr(arguments.get(name), "shape", ())
        # Any width will do for a tensor that `build` is going to refuse.
        columns = shape[axis] if len(shape) >= -axis and shape[axis] > 0 else 2
        has_up = arguments.get("up", arguments.get("w_up")) is not None
        return argument_width(arguments["activation"], columns, has_up)

    def _trace_activation(self, arguments: dict[str, Any]) -> None:
        from ._torch.tracer import cached_trace, requiring_grad

        width, first = int(self.activation_width(arguments)), self.tensors[0]
        traced = cached_trace(arguments["activation"], width)
        arguments["activation"] = traced.activation
        # Or backward would pass the op by, and leave the parameter without a gradient.
        if traced.learnable and first in arguments:
            arguments[first] = requiring_grad(arguments[first])


def register_custom_ops() -> None:
    """Makes torch.ops.moe_mlir exist, as loading an exported program needs.

    The ops do this themselves when PyTorch first has to see one.
    """
    importlib.import_module("._torch.custom_ops", __package__)


def op(
    width: tuple[str, int] = ("", 0),
    public_name: str = "",
) -> Callable[[Callable[_Parameters, _Results]], Callable[_Parameters, _Results]]:
    def decorate(build: Callable[_Parameters, _Results]) -> Any:
        definition = OPS[build.__name__] = Op(build, width, public_name)

        @functools.wraps(build)
        def call(*args: Any, **kwargs: Any) -> Any:
            return definition.call(args, kwargs)

        return call

    return decorate
