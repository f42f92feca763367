"""One function of MLIR under construction, and its values."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ._frameworks import DTYPE_NAMES, Framework, dtype_name, is_on_gpu
from ._operands import common_framework

LINE_WIDTH = 78

Shapes = Sequence[Sequence[int]]
# A dynamic size is a function of the shapes of the function's arguments.
Size = int | Callable[[Shapes], int]


def evaluate(size: Size, shapes: Shapes) -> int:
    return size(shapes) if callable(size) else size


class Type(NamedTuple):
    sizes: tuple[Size, ...]
    dtype: str

    def __str__(self) -> str:
        sizes = ("?" if callable(size) else str(size) for size in self.sizes)
        return f"tensor<{'x'.join([*sizes, self.dtype])}>"

    def shape(self, shapes: Shapes) -> tuple[int, ...]:
        return tuple(evaluate(size, shapes) for size in self.sizes)


class Value:
    """Stands for a tensor while `trace` runs. `shape` is that of the example."""

    def __init__(self, graph: "Graph", name: str, type: Type) -> None:
        self.graph, self.name, self.dtype = graph, name, type.dtype
        self.shape = type.shape(graph.shapes)
        self.sizes = type.sizes
        self.transposed = False

    @property
    def dtype_name(self) -> str:
        """What the caller's library calls the dtype."""
        return DTYPE_NAMES[self.dtype]

    @property
    def type(self) -> Type:
        sizes = self.sizes
        if self.transposed:
            sizes = (*sizes[:-2], sizes[-1], sizes[-2])
        return Type(sizes, self.dtype)

    def layouts(self) -> set[bool]:
        """The values of `transposed` with which it needs no copy."""
        return {self.transposed}

    def use(self, dynamic_axes: int, transposed: bool) -> None:
        """Announces an op that lets this many leading axes vary."""

    def read_bytes_as(self, dtype: str) -> None:
        """Announces an op that wants `dtype`, for which uint8 may stand."""


class Argument(Value):
    """Its first use decides which axes are dynamic, and whether it is transposed."""

    def __init__(self, graph: "Graph", name: str, index: int, example: Any) -> None:
        dtype = graph.framework.dtype(example)
        super().__init__(graph, name, Type(tuple(example.shape), dtype))
        self._index, self._example, self._used = index, example, False

    @property
    def dtype_name(self) -> str:
        # MLIR's i8 stands for uint8 too.
        return dtype_name(self._example.dtype)

    def read_bytes_as(self, dtype: str) -> None:
        if not self._used and self.dtype_name == "uint8" and dtype.startswith("f8"):
            self.dtype = dtype

    def layouts(self) -> set[bool]:
        if self._used or len(self.shape) < 2:
            return super().layouts()
        views = {False: self._example, True: self._example.swapaxes(-1, -2)}
        is_contiguous = self.graph.framework.is_contiguous
        dense = {layout for layout, view in views.items() if is_contiguous(view)}
        return dense or set(views)

    def use(self, dynamic_axes: int, transposed: bool) -> None:
        if self._used:
            return
        self._used, self.transposed = True, transposed
        # int() makes torch.compile specialise its code to a symbolic size.
        self.sizes = tuple(
            _size_of(self._index, axis) if axis < dynamic_axes else int(size)
            for axis, size in enumerate(self.shape)
        )


def _size_of(argument: int, axis: int) -> Size:
    return lambda shapes: shapes[argument][axis]


class Graph:
    def __init__(self, examples: Mapping[str, Any]) -> None:
        self.framework: Framework = common_framework(examples)
        self.on_gpu = is_on_gpu(next(iter(examples.values())))
        self.shapes = [example.shape for example in examples.values()]
        self._names: set[str] = set()
        self._ops: list[str] = []
        self.arguments = {
            name: Argument(self, self._unique(name), index, example)
            for index, (name, example) in enumerate(examples.items())
        }

    def append(
        self,
        syntax: Sequence[str],
        operands: Sequence[Value],
        results: Mapping[str, Type],
        region: str,
    ) -> list[Value]:
        values = [Value(self, self._unique(n), type) for n, type in results.items()]
        inputs = _fill(_listed(": ", operands), "    ", "       ")
        outputs = (
            [f"-> {values[0].type}"] if len(values) == 1 else _listed("-> ", values)
        )
        lines = [
            _fill([f"{_names(values)} =", *syntax], "", "    "),
            _fill([inputs, _fill(outputs, "", " " * 8)], "", "    "),
        ]
        self._ops.append("\n".join(lines) + (f" {region}" if region else ""))
        return values

    def one(self) -> Value:
        """A float32 tensor without axes that holds 1."""
        value = Value(self, self._unique("one"), Type((), "f32"))
        self._ops.append(f"%{value.name} = arith.constant dense<1.0> : {value.type}")
        return value

    def source(self, name: str, results: Sequence[Value]) -> str:
        for argument in self.arguments.values():
            argument.use(0, False)
        arguments = [f"    %{v.name}: {v.type}" for v in self.arguments.values()]
        types = ", ".join(str(value.type) for value in results)
        body = [*self._ops, f"return {_names(results)} : {types}"]
        return "\n".join(
            [
                f"func.func @{_identifier(name)}(",
                ",\n".join(arguments),
                f") -> {types if len(results) == 1 else f'({types})'} {{",
                textwrap.indent("\n".join(body), "  "),
                "}\n",
            ]
        )

    def _unique(self, wanted: str) -> str:
        name = wanted = _identifier(wanted)
        count = 0
        while name in self._names:
            count += 1
            name = f"{wanted}_{count}"
        self._names.add(name)
        return name


def _identifier(name: str) -> str:
    name = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
    return name if name[:1].isalpha() else f"v{name}"


def _names(values: Sequence[Value]) -> str:
    return ", ".join(f"%{value.name}" for value in values)


def _listed(prefix: str, values: Sequence[Value]) -> list[str]:
    """The types in parentheses, as words between which a line may break."""
    words = [f"{value.type}," for value in values[:-1]] + [f"{values[-1].type})"]
    return [f"{prefix}({words[0]}", *words[1:]]


def _fill(words: Sequence[str], first_indent: str, indent: str) -> str:
    text = first_indent + words[0]
    for word in words[1:]:
        fits = len(text.rpartition("\n")[2]) + len(word) < LINE_WIDTH
        text += f" {word}" if fits else f"\n{indent}{word}"
    return text
