"""Checks the operands of one op of the dialect, and compiles a function around it."""

import functools
from collections.abc import Callable
from typing import Any

from . import _native
from ._executable import GPU_TARGET, Function, compile
from ._frameworks import DTYPE_NAMES
from ._operands import Operands

# An operand's name, shape and dtype.
Given = tuple[str, tuple[int, ...], str]


class OpBuilder:
    """Builds a function around one op, whose operands are declared in order.

    Axes are named by letters. The first operand with a letter sets its size in
    `sizes`, and later ones must agree; likewise for the leading axes, "...".
    """

    def __init__(self, given: tuple[Given, ...], on_gpu: bool) -> None:
        self.given = {name: (shape, dtype) for name, shape, dtype in given}
        self.on_gpu = on_gpu
        self.sizes: dict[str, int] = {}
        self._types: dict[str, str] = {}
        self._leading: tuple[int, ...] | None = None
        self._origins: dict[str, str] = {}

    def operand(self, name: str, axes: str, dtypes: tuple[str, ...]) -> str:
        """Checks an operand against `axes`, such as "...H", and returns its dtype.

        "?" in front stands for one dynamic axis of any size.
        """
        shape, dtype = self.given[name]
        if dtype not in dtypes:
            allowed = " or ".join(DTYPE_NAMES[d] for d in dict.fromkeys(dtypes))
            raise TypeError(f"{name} must be {allowed}, not {DTYPE_NAMES[dtype]}")

        letters = axes.lstrip(".?")
        leading = len(shape) - len(letters)
        if leading < 0 or (axes[0] != "." and len(shape) != len(axes)):
            rank = f"at least {len(letters)}" if axes[0] == "." else len(axes)
            raise ValueError(f"{name} must have {rank} axes, not shape {shape}")
        if axes[0] == ".":
            self._bind_leading(name, shape[:leading])
        for axis, letter in enumerate(letters, leading):
            self._bind(letter, name, shape, axis)
        self._types[name] = self.type(axes, dtype)
        return dtype

    def type(self, axes: str, dtype: str) -> str:
        """The tensor type with these axes, of which the leading ones are dynamic."""
        dynamic = len(self._leading or ()) if axes[0] == "." else axes.count("?")
        sizes = [str(self.sizes[letter]) for letter in axes.lstrip(".?")]
        return f"tensor<{'x'.join(['?'] * dynamic + sizes + [dtype])}>"

    def source(
        self, op: str, *result_types: str, attributes: str = "", regions: str = ""
    ) -> str:
        arguments = ", ".join(f"%{name}: {type}" for name, type in self._types.items())
        operands = ", ".join(f"%{name}" for name in self._types)
        results = ", ".join(f"%{i}" for i in range(len(result_types)))
        inputs, outputs = ", ".join(self._types.values()), ", ".join(result_types)
        return (
            f"func.func @{op}({arguments}) -> ({outputs}) {{\n"
            f'  {results} = "moe.{op}"({operands}) {regions} {{{attributes}}}\n'
            f"      : ({inputs}) -> ({outputs})\n"
            f"  return {results} : {outputs}\n"
            "}\n"
        )

    def _bind_leading(self, name: str, sizes: tuple[int, ...]) -> None:
        if self._leading is None:
            self._leading, self._origins["..."] = sizes, name
        elif sizes != self._leading:
            raise ValueError(
                f"{name} must have the leading axes {self._leading} of "
                f"{self._origins['...']}, not {sizes}"
            )

    def _bind(self, letter: str, name: str, shape: tuple[int, ...], axis: int) -> None:
        if letter not in self.sizes:
            if shape[axis] == 0:
                raise ValueError(f"axis {axis} of {name} is empty, in shape {shape}")
            self.sizes[letter], self._origins[letter] = shape[axis], name
        elif shape[axis] != self.sizes[letter]:
            raise ValueError(
                f"axis {axis} of {name} must have size {self.sizes[letter]} to match "
                f"{self._origins[letter]}, but its shape is {shape}"
            )


@functools.cache
def _compile(source: str, target: str) -> Function:
    (function,) = compile(source, target=target).functions.values()
    return function


# Shapes seen lately skip the checks. Others find their code in the cache above.
@functools.lru_cache(maxsize=4096)
def _function_for(
    build: Callable[..., str], given: tuple[Given, ...], on_gpu: bool, *options: Any
) -> Function:
    source = build(OpBuilder(given, on_gpu), *options)
    return _compile(source, GPU_TARGET if on_gpu else "cpu")


def call(build: Callable[..., str], tensors: dict[str, Any], *options: Any) -> Any:
    """Runs on `tensors` the source that `build(builder, *options)` returns."""
    operands = Operands(tensors)
    given = [(name, view.shape, view.dtype) for name, view in operands.views.items()]
    on_gpu = operands.device != _native.CPU
    return _function_for(build, tuple(given), on_gpu, *options)._run(operands)
