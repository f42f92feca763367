"""Makes a function that appends ops to a graph callable on tensors too."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._activations import Activation, trace_activation
from ._graph import Value
from ._program import LaunchCache, Program, build_program, needs_dispatcher

# A PyTorch tensor, a NumPy array, or what stands for one while `trace` runs.
Tensor = TypeVar("Tensor")

_Parameters = ParamSpec("_Parameters")
_Results = TypeVar("_Results")

OPS: dict[str, "Op"] = {}


class Op:
    """`build` takes Values for the parameters that it annotates as tensors.

    `width` is the parameter and the axis that give the columns of its activation.
    """

    def __init__(self, build: Callable[..., Any], width: tuple[str, int]) -> None:
        self.build, self.width = build, width
        self.name = build.__name__
        self.signature = inspect.signature(build)
        parameters = self.signature.parameters.values()
        self.positional = tuple(p.name for p in parameters if p.kind != p.KEYWORD_ONLY)
        self.tensors = tuple(
            p.name for p in parameters if p.annotation in (Tensor, Tensor | None)
        )
        self._launches = LaunchCache()

    def split(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The tensors among `arguments`, in the order of the signature."""
        return {n: t for n in self.tensors if (t := arguments.get(n)) is not None}

    def program(self, arguments: dict[str, Any]) -> Program:
        self.signature.bind(**arguments)
        if arguments[self.tensors[0]] is None:
            raise TypeError(f"{self.tensors[0]} must be a tensor, not None")
        build = functools.partial(self.build, **arguments)
        return build_program(self.name, build, self.split(arguments))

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
        # The call of `build` also reports arguments that do not fit it.
        if len(arguments) != len(args) + len(kwargs) or isinstance(
            arguments.get(self.tensors[0]), Value
        ):
            return self.build(*args, **kwargs)

        tensors = self.split(arguments)
        if tensors and needs_dispatcher(tensors.values()):
            from ._torch import custom_ops

            return custom_ops.call_op(self.name, arguments)
        if callable(arguments.get("activation")):
            arguments["activation"] = self.traced_activation(arguments)
        return self.run(arguments, tensors)

    def activation_width(self, arguments: dict[str, Any]) -> int:
        name, axis = self.width
        shape = getattr(arguments.get(name), "shape", ())
        # Any width will do for a tensor that `build` is going to refuse.
        return shape[axis] if len(shape) >= -axis and shape[axis] > 0 else 2

    def traced_activation(self, arguments: dict[str, Any]) -> Activation:
        width = int(self.activation_width(arguments))
        return trace_activation(arguments["activation"], width)


def register_custom_ops() -> None:
    """Makes torch.ops.moe_mlir exist, as loading an exported program needs.

    The ops do this themselves when PyTorch first has to see one.
    """
    importlib.import_module("._torch.custom_ops", __package__)


def op(
    width: tuple[str, int] = ("", 0),
) -> Callable[[Callable[_Parameters, _Results]], Callable[_Parameters, _Results]]:
    def decorate(build: Callable[_Parameters, _Results]) -> Any:
        definition = OPS[build.__name__] = Op(build, width)

        @functools.wraps(build)
        def call(*args: Any, **kwargs: Any) -> Any:
            return definition.call(args, kwargs)

        return call

    return decorate
