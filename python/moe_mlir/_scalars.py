"""Expressions on scalars, which print as the region of an activation."""

import math
import struct
from collections.abc import Mapping


class Scalar:
    """The result of one op, whose `syntax` has a "{}" for each operand."""

    def __init__(self, syntax: str, *operands: "Scalar", type: str = "f32") -> None:
        self.syntax, self.operands, self.type = syntax, operands, type

    def __add__(self, other: "Operand") -> "Scalar":
        return apply("arith.addf", self, other)

    def __radd__(self, other: float) -> "Scalar":
        return apply("arith.addf", other, self)

    def __sub__(self, other: "Operand") -> "Scalar":
        return apply("arith.subf", self, other)

    def __mul__(self, other: "Operand") -> "Scalar":
        return apply("arith.mulf", self, other)

    def __rmul__(self, other: float) -> "Scalar":
        return apply("arith.mulf", other, self)

    def __truediv__(self, other: "Operand") -> "Scalar":
        return apply("arith.divf", self, other)

    def __rtruediv__(self, other: float) -> "Scalar":
        return apply("arith.divf", other, self)

    def __neg__(self) -> "Scalar":
        return apply("arith.negf", self)


Operand = Scalar | float


def _nearest_f32(number: float) -> float:
    try:
        return float(struct.unpack("=f", struct.pack("=f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def literal(number: float) -> str:
    """MLIR's shortest spelling of the f32 nearest to `number`."""
    number = _nearest_f32(number)
    if not math.isfinite(number):
        return "0x" + struct.pack(">f", number).hex().upper()
    candidates = (float(f"{number:.{digits}e}") for digits in range(9))
    text = repr(next(c for c in candidates if _nearest_f32(c) == number))
    return text if "." in text else text.replace("e", ".0e")


def as_float(x: Operand) -> Scalar:
    if not isinstance(x, Scalar):
        return Scalar(f"arith.constant {literal(x)} : f32")
    return x if x.type == "f32" else Scalar("arith.uitofp {} : i1 to f32", x)


def as_bool(x: Operand) -> Scalar:
    if not isinstance(x, Scalar):
        return Scalar(f"arith.constant {'true' if x else 'false'}", type="i1")
    return x if x.type == "i1" else compare("une", x, 0)


def apply(op: str, *operands: Operand) -> Scalar:
    """An op whose operands and result are f32."""
    holes = ", ".join(["{}"] * len(operands))
    return Scalar(f"{op} {holes} : f32", *map(as_float, operands))


def logic(op: str, a: Operand, b: Operand) -> Scalar:
    return Scalar(f"{op} {{}}, {{}} : i1", as_bool(a), as_bool(b), type="i1")


def compare(predicate: str, a: Operand, b: Operand) -> Scalar:
    syntax = f"arith.cmpf {predicate}, {{}}, {{}} : f32"
    return Scalar(syntax, as_float(a), as_float(b), type="i1")


def select(condition: Operand, a: Operand, b: Operand) -> Scalar:
    operands = as_bool(condition), as_float(a), as_float(b)
    return Scalar("arith.select {}, {}, {} : f32", *operands)


def round_to(type: str, x: Operand) -> Scalar:
    narrow = Scalar(f"arith.truncf {{}} : f32 to {type}", as_float(x), type=type)
    return Scalar(f"arith.extf {{}} : {type} to f32", narrow)


def clamp(x: Scalar, min: Operand | None = None, max: Operand | None = None) -> Scalar:
    if min is not None:
        x = apply("arith.maximumf", x, min)
    return x if max is None else apply("arith.minimumf", x, max)


def sigmoid(x: Scalar) -> Scalar:
    return 1 / (1 + apply("math.exp", -x))


def silu(x: Scalar) -> Scalar:
    return x / (1 + apply("math.exp", -x))


def gelu(x: Scalar, approximate: str = "none") -> Scalar:
    if approximate == "tanh":
        cubic = x + 0.044715 * (x * x * x)
        step = apply("math.tanh", cubic * math.sqrt(2 / math.pi))
    else:
        step = apply("math.erf", x * math.sqrt(0.5))
    return 0.5 * x * (1 + step)


def post_order(root: Scalar) -> list[Scalar]:
    """Each scalar that `root` is made of, once and after its operands."""
    order: dict[Scalar, None] = {}
    pending = [root]
    while pending:
        missing = [x for x in pending[-1].operands if x not in order]
        if missing:
            pending += reversed(missing)
        else:
            order[pending.pop()] = None
    return list(order)


def region(result: Scalar, arity: int, arguments: Mapping[Scalar, int]) -> str:
    """The region that yields `result`. `arguments` numbers its leaves."""
    # The dots keep these names apart from those of the enclosing function.
    parameters = ["%in.gate", "%in.up"] if arity == 2 else ["%in.x"]
    names = {leaf: parameters[index] for leaf, index in arguments.items()}
    ops: dict[str, str] = {}
    for scalar in post_order(result):
        if scalar not in names:
            op = scalar.syntax.format(*(names[x] for x in scalar.operands))
            names[scalar] = ops.setdefault(op, f"%{len(ops)}")
    lines = [
        "{",
        f"^bb0({', '.join(f'{name}: f32' for name in parameters)}):",
        *(f"  {name} = {op}" for op, name in ops.items()),
        f"  moe.yield {names[result]} : f32",
        "}",
    ]
    return "\n".join(lines)
