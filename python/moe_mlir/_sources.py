"""For each function of `ops`, what it accepts and the MLIR that it runs."""

from ._activations import ACTIVATIONS
from ._builder import OpBuilder

FLOATS = ("bf16", "f16", "f32")
INTEGERS = ("i32", "i64")


def _gemm_input(op: OpBuilder, name: str, axes: str) -> str:
    dtype = op.operand(name, axes, FLOATS)
    if op.on_gpu and dtype == "f32":
        raise TypeError(f"{name} must be bfloat16 or float16 on a GPU, not float32")
    return dtype


def topk_gating(op: OpBuilder, k: int, renormalize: bool) -> str:
    op.operand("logits", "...E", FLOATS)
    if not 1 <= k <= op.sizes["E"]:
        raise ValueError(f"k must be from 1 to the {op.sizes['E']} experts, not {k}")
    op.sizes["k"] = k
    return op.source(
        "topk_gating",
        op.type("...k", "f32"),
        op.type("...k", "i32"),
        attributes=f"k = {k}, operandSegmentSizes = array<i32: 1, 0, 0>"
        + (", renormalize" if renormalize else ""),
    )


def permute(op: OpBuilder, num_experts: int) -> str:
    dtype = op.operand("x", "...H", FLOATS)
    op.operand("ids", "...k", INTEGERS)
    if not 1 <= num_experts < 2**31:
        raise ValueError(f"num_experts must be a positive int32, not {num_experts}")
    op.sizes["E"] = num_experts
    return op.source(
        "permute",
        op.type("?H", dtype),
        op.type("E", "i32"),
        op.type("...k", "i32"),
        attributes=f"num_experts = {num_experts}, "
        "operandSegmentSizes = array<i32: 1, 1, 0, 0>",
    )


def unpermute(op: OpBuilder) -> str:
    dtype = op.operand("rows", "?H", FLOATS)
    op.operand("positions", "...k", INTEGERS)
    return op.source("unpermute", op.type("...kH", dtype))


def combine(op: OpBuilder) -> str:
    dtype = op.operand("slots", "...kH", FLOATS)
    op.operand("weights", "...k", FLOATS)
    segments = "operandSegmentSizes = array<i32: 1, 1, 0>"
    return op.source("combine", op.type("...H", dtype), attributes=segments)


def grouped_gemm(op: OpBuilder) -> str:
    dtype = _gemm_input(op, "a", "?K")
    op.operand("w", "ENK", (dtype,))
    op.operand("offsets", "E", INTEGERS)
    if "bias" in op.given:
        op.operand("bias", "EN", (dtype, "f32"))
    segments = f"operandSegmentSizes = array<i32: 1, 1, 1, {int('bias' in op.given)}>"
    return op.source("grouped_gemm", op.type("?N", dtype), attributes=segments)


def dispatch_ffn_combine(op: OpBuilder, activation: str) -> str:
    dtype = _gemm_input(op, "x", "...H")
    op.operand("ids", "...k", INTEGERS)
    if "weights" in op.given:
        op.operand("weights", "...k", FLOATS)
    op.operand("w_gate_up", "ENH", (dtype,))
    op.operand("w_down", "EOI", (dtype,))
    function = ACTIVATIONS[activation]
    if op.sizes["N"] != len(function.arguments) * op.sizes["I"]:
        raise ValueError(
            f"for {activation}, axis 1 of w_gate_up must be {len(function.arguments)} "
            f"times axis 2 of w_down, but they are {op.sizes['N']} and {op.sizes['I']}"
        )
    if "b_gate_up" in op.given:
        op.operand("b_gate_up", "EN", (dtype, "f32"))
    if "b_down" in op.given:
        op.operand("b_down", "EO", (dtype, "f32"))

    operands = "x", "ids", "weights", "w_gate_up", "w_down", "b_gate_up", "b_down"
    segments = ", ".join("1" if name in op.given else "0" for name in operands)
    return op.source(
        "dispatch_ffn_combine",
        op.type("...O" if "weights" in op.given else "...kO", dtype),
        attributes=f"operandSegmentSizes = array<i32: {segments}, 0, 0, 0, 0>",
        regions=f"({function.region()})",
    )
