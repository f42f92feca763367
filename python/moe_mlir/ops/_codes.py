"""Checks and writes the operands of an op that come with a format."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._builder import OpBuilder, derived
from .._formats import E8M0, WHOLE, Format, parse_scheme
from .._graph import Size, Value
from .._quantized import QuantizedTensor


def mapped(function: Callable[[int], int], size: Size) -> Size:
    """Static if `size` is."""
    return derived(function, size) if callable(size) else function(size)


def scale_sizes(format: Format, sizes: Sequence[Size]) -> tuple[Size, ...]:
    """The shape of the scales of floats of this shape."""

    def blocks(axis: int, size: Size) -> Size:
        if format.block[axis] == WHOLE:
            return format.blocks(axis, 0)
        return mapped(functools.partial(format.blocks, axis), size)

    rows = [blocks(0, size) for size in sizes[-2:-1]]
    return (*sizes[:-2], *rows, blocks(1, sizes[-1]))


def per_matrix_sizes(format: Format, experts: Size | None) -> list[tuple[Size, ...]]:
    """The shapes of a parameter that has one value for each matrix or part."""
    if experts is None:
        return [(), (format.row_parts,)]
    return [(), (experts,), (experts, format.row_parts)]


def check_division(name: str, format: Format, shape: Sequence[Any]) -> None:
    """Checks that floats of this shape can be put in `format`."""
    if shape[-1] % format.codes_per_byte:
        raise ValueError(
            f"{name} must have an even number of columns, since {format.preset} "
            f"packs them in pairs, but has {shape[-1]}"
        )
    if format.row_parts == 2 and shape[-2] % 2:
        raise ValueError(f"{name} must have two halves of rows, but has {shape[-2]}")


def check_row_format(name: str, format: Format) -> None:
    if format.row_parts != 1 or not (format.is_row_wise or format.is_per_tensor):
        raise ValueError(
            f"{name} must have blocks within a row, or one for the whole tensor, "
            f"unlike {format.scheme!r}"
        )


def check_presence(name: str, value: Any, format: Format, is_needed: bool) -> None:
    if (value is not None) != is_needed:
        problem = "is missing, but needed" if is_needed else "has no meaning"
        raise ValueError(f"{name} {problem} for the scheme {format.scheme!r}")


def with_scale_type(format: Format, scales: Any) -> Format:
    """Scales that would be float32 may be of the narrower types too."""
    if format.scale == "f32" and getattr(scales, "dtype", 0) in ("bf16", "f16", E8M0):
        return format._replace(scale=scales.dtype)
    return format


class Codes:
    """A quantized operand. Its parameters' names are their fields after `prefix`."""

    def __init__(self, name: str, tensor: QuantizedTensor, prefix: str) -> None:
        self.name, self.tensor, self._prefix = name, tensor, prefix
        format = parse_scheme(f"{prefix}scheme", tensor.scheme)
        self.format = with_scale_type(format, tensor.scales)
        self.sizes: tuple[Size, ...] = ()

    def add(self, op: OpBuilder, axes: str, syntax: str = ", {}") -> None:
        """`axes` are those of the floats that the codes stand for."""
        codes, format = self.tensor.codes, self.format
        if isinstance(codes, Value) and format.code_dtype == "i8":
            # Unsigned codes of int8 would be misread.
            allowed = ["int8"] if format.element == "int8" else ["uint8", "int8"]
            if codes.dtype_name not in allowed:
                raise TypeError(
                    f"{self.name} must be {allowed[0]}, not {codes.dtype_name}"
                )
        dtypes, packed = (format.code_dtype,), format.codes_per_byte
        op.operand(self.name, codes, axes, dtypes, syntax, packed=packed)
        self.sizes = (*codes.sizes[:-1], op.sizes[axes[-1]])
        check_division(self.name, format, (*codes.shape[:-1], self.sizes[-1]))

    def add_format(self, op: OpBuilder, keyword: str, experts: Size | None) -> None:
        op.open(f"{keyword}({self.format.scheme}")
        self.add_parameters(op, experts)

    def add_parameters(
        self, op: OpBuilder, experts: Size | None, syntax: str = ", {}"
    ) -> None:
        format, prefix = self.format, self._prefix
        _, scales, _, zero_points, global_scale = self.tensor
        per_matrix = per_matrix_sizes(format, experts)
        per_block = block_shapes(format, self.sizes, experts)
        op.shaped(f"{prefix}scales", scales, per_block, (format.scale,), syntax)
        for field, value, shapes, is_needed in [
            ("zero_points", zero_points, per_block, format.has_zero_points),
            ("global_scale", global_scale, per_matrix, format.has_global_scale),
        ]:
            check_presence(prefix + field, value, format, is_needed)
            if is_needed:
                op.shaped(prefix + field, value, shapes, ("f32",))
        op.close()


def block_shapes(
    format: Format, sizes: Sequence[Size], experts: Size | None
) -> list[tuple[Size, ...]]:
    """The shapes that given scales or zero points may have."""
    short = per_matrix_sizes(format, experts)[:2] if format.is_per_tensor else []
    return [scale_sizes(format, sizes), *short]


def add_matrix(
    op: OpBuilder,
    name: str,
    value: Any,
    axes: str,
    dtypes: tuple[str, ...],
    syntax: str = ", {}",
    transposed: bool = False,
) -> Codes | None:
    """Adds floats of `dtypes`, or codes. The caller then adds their format."""
    if not isinstance(value, QuantizedTensor):
        op.operand(name, value, axes, dtypes, syntax, transposed)
        return None
    codes = Codes(name, value, f"{name}.")
    codes.add(op, axes, syntax)
    return codes


def needs_quantized(name: str, weight_name: str, weight: Codes | None) -> Codes:
    if weight is None:
        raise ValueError(
            f"{name} needs a quantized {weight_name}, from ops.prepare_weight or "
            "ops.quantize_weight"
        )
    return weight


def add_quantizer(
    op: OpBuilder,
    keyword: str,
    scheme: tuple[str, Any],
    scale: tuple[str, Any],
    axis: str,
    weight: Codes | None,
) -> None:
    """Writes how a layer quantizes the floats that it multiplies along `axis`.

    `scheme` and `scale` are each a parameter's name and its value. `weight` is None
    if the matrix holds floats.
    """
    format, experts = parse_scheme(*scheme), op.sizes.get("E")
    check_row_format(scheme[0], format)
    if weight and format.offset == (0, 0) and format.block[1] != WHOLE:
        # In a shard, the blocks of both operands then end together.
        format = format._replace(offset=(0, weight.format.offset[1] % format.block[1]))
    check_division(f"what {scheme[0]} quantizes", format, [op.size(axis)])
    if format.has_global_scale:
        scale = scale[0], op.graph.one() if scale[1] is None else scale[1]
    elif not format.is_per_tensor or format.has_zero_points:
        check_presence(*scale, format, False)
    op.open(f"{keyword}({format.scheme}")
    if scale[1] is not None:
        dtype = "f32" if format.has_global_scale else format.scale
        shapes: list[tuple[Size, ...]] = [()] if experts is None else [(), (experts,)]
        op.shaped(*scale, shapes, (dtype,))
    op.close()
