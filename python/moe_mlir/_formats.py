"""Schemes, which are the text of a #moe.format, and the shapes that they imply."""

import functools
import re
from typing import Any, NamedTuple

# The size of a block that spans its axis.
WHOLE = 0

E4M3, E8M0 = "f8E4M3FN", "f8E8M0FNU"
SCALE_TYPES = ("f32", "bf16", "f16", E8M0, E4M3)


class Format(NamedTuple):
    """A preset, with those of its fields that decide shapes and dtypes.

    The compiler checks the others, and how the fields go together.
    """

    preset: str
    element: str
    block: tuple[int, int] = (WHOLE, WHOLE)
    scale: str = "f32"
    rule: str = ""
    rounding: str = ""
    packing: str = ""
    offset: tuple[int, int] = (0, 0)
    row_parts: int = 1

    @property
    def scheme(self) -> str:
        preset, items = PRESETS[self.preset], [self.preset]
        for field in _FIELDS:
            if (value := getattr(self, field)) == getattr(preset, field):
                continue
            if isinstance(value, tuple):
                zero = "*" if field == "block" else 0
                value = f"[{value[0] or zero}, {value[1] or zero}]"
            items.append(f"{field} = {value}")
        return ", ".join(items)

    @property
    def code_dtype(self) -> str:
        return E4M3 if self.element == "e4m3" else "i8"

    @property
    def codes_per_byte(self) -> int:
        return 2 if self.element in ("e2m1", "int4") else 1

    @property
    def has_zero_points(self) -> bool:
        return self.rule == "asymmetric"

    @property
    def has_global_scale(self) -> bool:
        return self.rule == "two_level"

    @property
    def is_per_tensor(self) -> bool:
        return self.block == (WHOLE, WHOLE)

    @property
    def is_row_wise(self) -> bool:
        return self.block[0] == 1 and self.row_parts == 1

    def blocks(self, axis: int, size: int) -> int:
        """The scales along `size` rows (`axis` 0) or unpacked columns (1)."""
        block, parts = self.block[axis], 1 if axis else self.row_parts
        if block == WHOLE:
            return parts
        return parts * ((size // parts + self.offset[axis] + block - 1) // block)


_ROW = (1, WHOLE)
_ELEMENTS = ("e4m3", "e3m2", "e2m3", "e2m1", "int8", "int4")
PRESETS = {
    format.preset: format
    for format in [
        Format("fp8_tensor", "e4m3"),
        Format("fp8_token", "e4m3", _ROW),
        Format("fp8_channel", "e4m3", _ROW),
        Format("fp8_group128", "e4m3", (1, 128)),
        Format("fp8_block128", "e4m3", (128, 128)),
        Format("int8_tensor", "int8"),
        Format("int8_token", "int8", _ROW),
        Format("int8_channel", "int8", _ROW),
        Format("int8_group128", "int8", (1, 128)),
        Format("int4_channel", "int4", _ROW),
        Format("int4_group128", "int4", (1, 128)),
        Format("nvfp4", "e2m1", (1, 16), E4M3, "two_level"),
        Format("mxfp8", "e4m3", (1, 32), E8M0),
        Format("mxfp6_e3m2", "e3m2", (1, 32), E8M0),
        Format("mxfp6_e2m3", "e2m3", (1, 32), E8M0),
        Format("mxfp4", "e2m1", (1, 32), E8M0),
        *(Format(element, element) for element in _ELEMENTS),
    ]
}

# Each field's pattern, and an example.
_FIELDS = {
    "block": (r"\[(\*|[1-9]\d*),(\*|[1-9]\d*)\]", "[1, 64] or [1, *]"),
    "offset": (r"\[(\d+),(\d+)\]", "[0, 64]"),
    "row_parts": (r"[12]", "1 or 2"),
    "scale": ("|".join(SCALE_TYPES), " or ".join(SCALE_TYPES)),
    "rule": (r"\w+", "power_of_two"),
    "rounding": (r"\w+", "nearest"),
    "packing": ("low_first|high_first", "low_first or high_first"),
}


@functools.cache
def _parse(name: str, scheme: str) -> Format:
    preset, *items = re.split(r",(?![^[]*\])", "".join(scheme.split()))
    if preset not in PRESETS:
        raise ValueError(f"{name} must be one of {', '.join(PRESETS)}, not {preset!r}")
    fields: dict[str, Any] = {}
    for item in items:
        field, _, text = item.partition("=")
        if field not in _FIELDS or field in fields:
            raise ValueError(
                f"{name} may set each of {', '.join(_FIELDS)} once, but has {item!r}"
            )
        pattern, example = _FIELDS[field]
        if not (match := re.fullmatch(pattern, text)):
            raise ValueError(f"{field} of {name} must be like {example}, not {text!r}")
        pair = tuple(WHOLE if size == "*" else int(size) for size in match.groups())
        fields[field] = pair or (int(text) if field == "row_parts" else text)
    return PRESETS[preset]._replace(**fields)


def parse_scheme(name: str, scheme: Any) -> Format:
    """`name` is the parameter that holds `scheme`."""
    if not isinstance(scheme, str):
        raise TypeError(f"{name} must be a string, not {type(scheme).__name__}")
    return _parse(name, scheme)


# What torch.compiler.assume_constant_result does, without importing PyTorch.
parse_scheme._dynamo_marked_constant = True  # type: ignore[attr-defined]
