"""Checks the operands of one op of the dialect, and compiles a function around it."""

import functools
from typing import Any, NamedTuple

from . import _native
from ._executable import GPU_TARGET, Function, compile
from ._frameworks import DTYPE_NAMES
from ._operands import Operands

FLOATS = ("bf16", "f16", "f32")
INTEGERS = ("i32", "i64")


class TensorType(NamedTuple):
    """A tensor type whose first `leading` sizes are dynamic."""

    leading: int
    sizes: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        parts = ["?"] * self.leading + [*map(str, self.sizes), self.dtype]
        return f"tensor<{'x'.join(parts)}>"


class _Signature(NamedTuple):
    op: str
    operands: tuple[tuple[str, TensorType], ...]
    results: tuple[TensorType, ...]
    attributes: str
    regions: str

    def source(self) -> str:
        arguments = ", ".join(f"%{name}: {type}" for name, type in self.operands)
        operands = ", ".join(f"%{name}" for name, _ in self.operands)
        operand_types = ", ".join(str(type) for _, type in self.operands)
        results = ", ".join(f"%{i}" for i in range(len(self.results)))
        result_types = ", ".join(map(str, self.results))
        return (
            f"func.func @{self.op}({arguments}) -> ({result_types}) {{\n"
            f'  {results} = "moe.{self.op}"({operands}) {self.regions} '
            f"{{{self.attributes}}} : ({operand_types}) -> ({result_types})\n"
            f"  return {results} : {result_types}\n"
            "}\n"
        )


@functools.cache
def _compile(signature: _Signature, target: str) -> Function:
    return compile(signature.source(), target=target).functions[signature.op]


class OpBuilder:
    """One call of one op. Its operands are declared in the op's order.

    Axes are named by letters. The first operand with a letter sets its size in
    `sizes`, and later ones must agree; likewise for the leading axes, "...".
    """

    def __init__(self, op: str, tensors: dict[str, Any]) -> None:
        self._op = op
        self._operands = Operands(tensors)
        self._types: list[tuple[str, TensorType]] = []
        self._leading: tuple[int, ...] | None = None
        self._origins: dict[str, str] = {}
        self.sizes: dict[str, int] = {}
        self.on_gpu = self._operands.device != _native.CPU

    def operand(self, name: str, axes: str, dtypes: tuple[str, ...]) -> str:
        """Checks an operand against `axes`, such as "...H", and returns its dtype.

        "?" in front stands for one dynamic axis of any size.
        """
        view = self._operands.views[name]
        shape, dtype = view.shape, view.dtype
        if dtype not in dtypes:
            allowed = " or ".join(DTYPE_NAMES[d] for d in dict.fromkeys(dtypes))
            where = " on a GPU" if self.on_gpu and dtype in FLOATS else ""
            raise TypeError(
                f"{name} must be {allowed}{where}, not {DTYPE_NAMES[dtype]}"
            )

        letters = axes.lstrip(".?")
        leading = len(shape) - len(letters)
        if leading < 0 or (axes[0] != "." and len(shape) != len(axes)):
            rank = f"at least {len(letters)}" if axes[0] == "." else len(axes)
            raise ValueError(f"{name} must have {rank} axes, not shape {shape}")
        if axes[0] == ".":
            self._bind_leading(name, shape[:leading])
        for axis, letter in enumerate(letters, leading):
            self._bind(letter, name, shape, axis)
        self._types.append((name, TensorType(leading, shape[leading:], dtype)))
        return dtype

    def result(self, axes: str, dtype: str) -> TensorType:
        letters = axes.lstrip(".?")
        leading = len(self._leading or ()) if axes[0] == "." else axes.count("?")
        return TensorType(leading, tuple([self.sizes[a] for a in letters]), dtype)

    def run(self, *results: TensorType, attributes: str = "", regions: str = "") -> Any:
        target = GPU_TARGET if self.on_gpu else "cpu"
        signature = _Signature(
            self._op, tuple(self._types), results, attributes, regions
        )
        return _compile(signature, target)._run(self._operands)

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
