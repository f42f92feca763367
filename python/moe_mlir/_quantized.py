"""Codes together with all that says what they stand for."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class QuantizedTensor(NamedTuple):
    """Stands for `(codes - zero_points) * (scales / global_scale)`.

    `prepare_weight` and `quantize_weight` return one. The op that takes it checks it.
    """

    codes: Any
    scales: Any
    scheme: str
    zero_points: Any = None
    global_scale: Any = None

    def to(self, device: Any) -> "QuantizedTensor":
        """Moves PyTorch's tensors to `device`."""
        parts: Iterable[Any] = self
        moved = (p.to(device=device) if hasattr(p, "to") else p for p in parts)
        return QuantizedTensor(*moved)


def part_names(name: str) -> tuple[str, ...]:
    """What the fields are called once they are parameters of their own."""
    return (name, *[f"{name}.{field}" for field in QuantizedTensor._fields[1:]])


def take_apart(arguments: dict[str, Any], names: Iterable[str]) -> None:
    """Replaces each QuantizedTensor among these `arguments` by its fields."""
    for name in names:
        if isinstance(whole := arguments.get(name), QuantizedTensor):
            arguments[name] = whole.codes
            arguments[name + ".scales"] = whole.scales
            arguments[name + ".scheme"] = whole.scheme
            arguments[name + ".zero_points"] = whole.zero_points
            arguments[name + ".global_scale"] = whole.global_scale


def assemble(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes `take_apart`."""
    wholes = {}
    for name in arguments:
        if "." not in name:
            codes, *rest = map(arguments.get, part_names(name))
            is_plain = all(part is None for part in rest)
            wholes[name] = codes if is_plain else QuantizedTensor._make([codes, *rest])
    return wholes
