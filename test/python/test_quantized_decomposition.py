"""The definitions of the quantized ops, which kernels are compared with."""

import pytest
import torch

import moe_mlir
import reference
from quantization import SCALE_DTYPES, dequantize, encode, format_of, quantize, swizzle

FP8 = torch.float8_e4m3fn
TYPE_NAMES = {dtype: name for name, dtype in SCALE_DTYPES.items()}
TYPE_NAMES |= {torch.int8: "i8", torch.uint8: "i8", torch.int32: "i32"}
INT4_OFFSET = "int4_channel, rule = asymmetric, packing = high_first"


class Program:
    """Gathers ops on tensors, to be compiled at once and compared with `want`."""

    def __init__(self):
        self.inputs, self.lines, self.results = [], [], []

    @staticmethod
    def type_of(tensor):
        return (
            f"tensor<{'x'.join([*map(str, tensor.shape), TYPE_NAMES[tensor.dtype]])}>"
        )

    def add(self, syntax, operands, want, region="", tolerance=0):
        names = [f"%arg{len(self.inputs) + i}" for i in range(len(operands))]
        results = [f"%r{len(self.results) + i}" for i in range(len(want))]
        self.inputs += [operand.contiguous() for operand in operands]
        self.results += [(syntax, tensor, tolerance) for tensor in want]
        types = [", ".join(map(self.type_of, tensors)) for tensors in (operands, want)]
        self.lines.append(
            f"{', '.join(results)} = moe.{syntax.format(*names)}"
            f" : ({types[0]}) -> ({types[1]}) {region}"
        )

    def check(self):
        arguments = [f"%arg{i}: {self.type_of(x)}" for i, x in enumerate(self.inputs)]
        names = ", ".join(f"%r{i}" for i in range(len(self.results)))
        types = ", ".join(self.type_of(want) for _, want, _ in self.results)
        body = "\n".join([*self.lines, f"return {names} : {types}"])
        source = f"func.func @f({', '.join(arguments)}) -> ({types}) {{\n{body}\n}}"
        results = moe_mlir.compile(source, target="cpu")(*self.inputs)
        for got, (syntax, want, tolerance) in zip(results, self.results, strict=True):
            if tolerance:
                assert reference.row_errors(got, want).max() <= tolerance, syntax
            elif want.itemsize == 1:
                assert torch.equal(got.view(torch.uint8), want.view(torch.uint8)), (
                    syntax
                )
            else:
                assert ((got == want) | got.isnan() & want.isnan()).all(), syntax


def parts(tensor):
    """The codes, and then the parameters."""
    return [part for part in tensor if torch.is_tensor(part)]


def format_syntax(tensor):
    """What stands for a tensor's format and parameters, in parentheses."""
    return tensor.scheme + ", {}" * (len(parts(tensor)) - 1)


def test_every_bf16_value():
    x = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16).view(256, 256)
    program = Program()
    for element in "e4m3", "e3m2", "e2m3", "e2m1", "int8", "int4":
        program.add(
            f"quantize {{}} format({element}, {{}})",
            [x, torch.tensor(1.0)],
            [encode(format_of(element), x.float())],
        )
    program.check()


def awkward_rows(dtype):
    x = torch.randn(2, 12, 200) * torch.logspace(-4, 4, 12)[:, None]
    x[0, 1], x[0, 2, :64], x[0, 3] = 0, -0.0, x[0, 3] * 1e-36
    x[1, 4, 7], x[1, 5, 150], x[1, 6] = torch.nan, -torch.inf, 3
    x[0, 4, :6] = torch.tensor([127, 2.5, -2.5, 1.75, -0.5, 0.5])
    return x.to(dtype)


@pytest.mark.parametrize(
    ("dtype", "schemes"),
    [
        (
            torch.bfloat16,
            [
                "fp8_tensor",
                "fp8_token",
                "fp8_group128, rule = power_of_two, scale = f8E8M0FNU",
                "int8_tensor, block = [1, 8]",
                "int8_token",
                "mxfp4",
                "mxfp6_e3m2",
            ],
        ),
        (
            torch.float32,
            [
                "fp8_block128, block = [4, 128], offset = [3, 65], row_parts = 2",
                "int8_group128",
                "int4_channel, block = [*, 3], scale = f16",
                INT4_OFFSET,
                "mxfp8",
                "mxfp6_e2m3, rule = mx_floor, scale = bf16",
            ],
        ),
    ],
)
def test_rules_bit_for_bit(dtype, schemes):
    x, program = awkward_rows(dtype), Program()
    for scheme in schemes:
        tensor = quantize(x, scheme)
        program.add(f"quantize {{}} format({scheme})", [x], parts(tensor))
        program.add(
            f"dequantize {{}} format({format_syntax(tensor)})",
            parts(tensor),
            [dequantize(tensor, torch.float32).to(dtype)],
        )
    program.check()


def test_layouts():
    program = Program()
    x, scale = torch.randn(2, 131, 70).bfloat16(), torch.tensor([300, 0.5])
    codes, scales, *_ = quantize(torch.nn.functional.pad(x, (0, 10)), "nvfp4", scale)
    tiles = swizzle(scales)
    program.add(
        "quantize {} format(nvfp4, {}) alignment(40) swizzled",
        [x, scale],
        [codes, tiles],
    )
    program.add("swizzle_scales {}", [scales], [tiles])
    program.add("unswizzle_scales {}, {} format(nvfp4)", [tiles, codes], [scales])

    # The second group is empty, and the last two rows are in none.
    offsets, scales = torch.tensor([2, 1, 5]).int(), torch.tensor([0.25, 9, 0.5])
    rows, per_row = x[0, :7].float(), scales[[0, 0, 2, 2, 2, 2, 2], None]
    codes = (rows / per_row).where(torch.arange(7)[:, None] < 5, 0).to(FP8)
    rows[6] = torch.nan
    syntax = "quantize {} format(fp8_tensor, {}) offsets({})"
    program.add(syntax, [rows, scales, offsets], [codes])
    values, codes = codes.float() * per_row, codes.clone()
    codes[5] = torch.nan
    program.add("de" + syntax, [codes, scales, offsets], [values])
    program.check()


def test_scale_is_rounded_before_use_and_shards_start_mid_block():
    program = Program()
    program.add(
        "quantize {} format(fp8_group128, rule = power_of_two)",
        [torch.full((1, 128), 3.0)],
        [torch.full((1, 128), 384.0).to(FP8), torch.tensor([[2**-7]])],
    )
    x = torch.ones(1, 192)
    for offset, scales, want in (0, [1.0, 2.0], 256.0), (64, [2.0, 3.0], 512.0):
        program.add(
            "grouped_gemm {}, {} "
            f"weight_format(fp8_block128, offset = [0, {offset}], {{}})",
            [x, x.to(FP8), torch.tensor([scales])],
            [torch.tensor([[want]])],
        )
    program.check()


def test_grouped_gemm():
    program = Program()
    offsets, bias = torch.tensor([5, 5, 8]).int(), torch.randn(3, 50)
    for schemes in ("fp8_group128", "fp8_block128"), ("int8_token", INT4_OFFSET):
        x, w = map(quantize, (torch.randn(9, 192), torch.randn(3, 50, 192)), schemes)
        want = reference.grouped_gemm(dequantize(x), dequantize(w), offsets, bias)
        program.add(
            "grouped_gemm {}, {}, {} bias({}) "
            f"input_format({format_syntax(x)}) weight_format({format_syntax(w)})",
            [x.codes, w.codes, offsets, bias, *parts(x)[1:], *parts(w)[1:]],
            [want.float()],
            tolerance=1e-5,
        )
    program.check()


def test_layers():
    product = """{ ^bb0(%gate: f32, %up: f32):
      %product = arith.mulf %gate, %up : f32
      moe.yield %product : f32 }"""
    program, x = Program(), torch.randn(6, 64)
    ids = torch.tensor([[0, 2], [2, 0], [2, 2], [7, 0], [0, 2], [-1, 2]]).int()
    live, experts = (ids >= 0) & (ids < 3), ids.clamp(0, 2)

    # Gate and up have their own global scales.
    global_scale = torch.tensor([[1, 4], [2, 3], [8, 0.5]])
    gate_up = quantize(torch.randn(3, 64, 64), "nvfp4, row_parts = 2", global_scale)
    down = quantize(torch.randn(3, 40, 32), "mxfp4")

    def add(input, scheme, scales, rows, inner_scheme):
        both = torch.einsum("tkh,tknh->tkn", rows, dequantize(gate_up)[experts])
        gate, up = both.chunk(2, -1)
        inner = (gate * up * live[..., None]).float().flatten(0, 1)
        inner = dequantize(quantize(inner, inner_scheme)).view_as(gate)
        want = torch.einsum("tki,tkni->tkn", inner, dequantize(down)[experts])
        syntax = (
            "dispatch_ffn_combine {}, {} experts({}, {}) "
            f"input_format({scheme}, {{}}) w_gate_up_format({format_syntax(gate_up)}) "
            f"inner_format({inner_scheme}) w_down_format({format_syntax(down)})"
        )
        operands = [input, ids, gate_up.codes, down.codes, scales]
        operands += [*parts(gate_up)[1:], down.scales]
        program.add(syntax, operands, [want.float()], product, 1e-4)

    # The tokens arrive as codes.
    tokens = quantize(x, "fp8_group128")
    rows = dequantize(tokens)[:, None].expand(-1, 2, -1)
    add(tokens.codes, tokens.scheme, tokens.scales, rows, "fp8_tensor")

    # Each expert has its own static scale for the tokens.
    scales = torch.tensor([2**-8, 1, 2**-3])
    per_slot = scales[experts][..., None]
    rows = encode(format_of("e4m3"), x[:, None] / per_slot).double() * per_slot
    add(x, "fp8_tensor", scales, rows, "mxfp4")
    program.check()
