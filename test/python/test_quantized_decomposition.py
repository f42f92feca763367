"""The definitions of the quantized ops, which kernels are compared with."""

import dataclasses

import numpy as np
import pytest

import moe_mlir
from number_formats import DTYPES, F32, LARGEST, WHOLE, Format

BF16 = DTYPES["bf16"]
E8M0 = "f8E8M0FNU"
TENSOR, ROW = (WHOLE, WHOLE), (1, WHOLE)

FP8_TENSOR = Format("e4m3", TENSOR, rounding="reciprocal")
FP8_GROUP = Format("e4m3", (1, 128), "clamped_max")
FP8_BLOCK = Format("e4m3", (128, 128), "clamped_max")
INT8_TOKEN = Format("int8", ROW, "clamped_max", "ties_away")
INT4_OFFSET = Format("int4", ROW, "asymmetric", high_first=True)
NVFP4 = Format("e2m1", (1, 16), "two_level", "reciprocal", "f8E4M3FN")
MXFP4 = Format("e2m1", (1, 32), "mx_even", scale=E8M0)


class Program:
    """Gathers ops on arrays, to be compiled at once and compared with `want`."""

    def __init__(self):
        self.inputs, self.lines, self.results = [], [], []

    @staticmethod
    def type_of(array):
        name = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
        return "tensor<" + "".join(f"{size}x" for size in array.shape) + name + ">"

    def add(self, syntax, operands, want, region="", tolerance=0):
        names = [f"%arg{len(self.inputs) + i}" for i in range(len(operands))]
        results = [f"%r{len(self.results) + i}" for i in range(len(want))]
        self.inputs += operands
        self.results += [(syntax, array, tolerance) for array in want]
        types = [", ".join(map(self.type_of, arrays)) for arrays in (operands, want)]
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
                error = np.linalg.norm(got.astype(F32) - want.astype(F32), axis=-1)
                limit = tolerance * np.linalg.norm(want.astype(F32), axis=-1)
                assert (error <= limit).all(), syntax
            elif want.itemsize == 1:
                np.testing.assert_array_equal(got.view("u1"), want.view("u1"), syntax)
            else:
                np.testing.assert_array_equal(got.astype(F32), want.astype(F32), syntax)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def slots(count):
    return ", {}" * count


def test_every_bf16_value():
    x = np.arange(1 << 16, dtype=np.uint16).view(BF16).reshape(256, 256)
    program = Program()
    for element in LARGEST:
        format = Format(element, TENSOR)
        with np.errstate(invalid="ignore"):
            codes = format.encode(x.astype(F32))
        program.add(
            f"quantize {{}} format({format}, {{}})", [x, np.ones((), F32)], [codes]
        )
    program.check()


def awkward_rows(rng, dtype):
    x = rng.normal(size=(2, 12, 200)) * np.logspace(-4, 4, 12)[:, None]
    x[0, 1], x[0, 2, :64], x[0, 3] = 0, -0.0, x[0, 3] * 1e-36
    x[1, 4, 7], x[1, 5, 150], x[1, 6] = np.nan, -np.inf, 3
    x[0, 4, :6] = 127, 2.5, -2.5, 1.75, -0.5, 0.5
    return x.astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "formats"),
    [
        (
            BF16,
            [
                FP8_TENSOR,
                Format("e4m3", ROW, "clamped_scale"),
                Format("e4m3", (1, 128), "power_of_two", scale=E8M0),
                Format("int8", (1, 8), "max_in_input_type"),
                INT8_TOKEN,
                MXFP4,
                Format("e3m2", (1, 32), "mx_even", scale=E8M0),
            ],
        ),
        (
            F32,
            [
                Format("e4m3", (4, 128), "clamped_max", offset=(3, 65), row_parts=2),
                Format("int8", (1, 128), "clamped_max", "truncate"),
                Format("int4", (WHOLE, 3), "max_or_one", scale="f16"),
                INT4_OFFSET,
                Format("e4m3", (1, 32), "mx_ceil", scale=E8M0),
                Format("e2m3", (1, 32), "mx_floor", scale="bf16"),
            ],
        ),
    ],
)
def test_rules_bit_for_bit(rng, dtype, formats):
    x, program = awkward_rows(rng, dtype), Program()
    for format in formats:
        tensors = format.quantize(x)
        program.add(f"quantize {{}} format({format})", [x], tensors)
        program.add(
            f"dequantize {{}} format({format}{slots(len(tensors) - 1)})",
            tensors,
            [format.dequantize(*tensors).astype(dtype)],
        )
    program.check()


def test_layouts(rng):
    program = Program()
    x = rng.normal(size=(2, 131, 70)).astype(BF16)
    scale = np.array([300, 0.5], F32)
    codes, scales = NVFP4.quantize(
        np.pad(x, [(0, 0), (0, 0), (0, 10)]), scale[:, None, None]
    )
    padded = np.pad(scales.view("u1"), [(0, 0), (0, 125), (0, 3)]).view(scales.dtype)
    tiles = (
        padded.reshape(2, 2, 4, 32, 2, 4).transpose(0, 1, 4, 3, 2, 5).reshape(2, 256, 8)
    )
    program.add(
        "quantize {} format(nvfp4, {}) alignment(40) swizzled",
        [x, scale],
        [codes, tiles],
    )
    program.add("swizzle_scales {}", [scales], [tiles])
    program.add("unswizzle_scales {}, {} format(nvfp4)", [tiles, codes], [scales])

    # The second group is empty, and the last two rows are in none.
    offsets, scales = np.array([2, 1, 5], np.int32), np.array([0.25, 9, 0.5], F32)
    rows, per_row = x[0, :7].astype(F32), scales[[0, 0, 2, 2, 2, 2, 2], None]
    codes = FP8_TENSOR.encode(np.where(np.arange(7)[:, None] < 5, rows / per_row, 0))
    rows[6] = np.nan
    syntax = "quantize {} format(fp8_tensor, {}) offsets({})"
    program.add(syntax, [rows, scales, offsets], [codes])
    values, codes = codes.astype(F32) * per_row, codes.copy()
    codes[5] = np.nan
    program.add("de" + syntax, [codes, scales, offsets], [values])
    program.check()


def test_scale_is_rounded_before_use_and_shards_start_mid_block():
    program = Program()
    full = np.full((1, 128), 1, DTYPES["f8E4M3FN"])
    program.add(
        "quantize {} format(fp8_group128, rule = power_of_two)",
        [np.full((1, 128), 3, F32)],
        [np.full_like(full, 384), np.array([[2**-7]], F32)],
    )
    x, ones = np.ones((1, 192), F32), np.ones((1, 192), full.dtype)
    for offset, scales, want in (0, [1, 2], 256), (64, [2, 3], 512):
        program.add(
            "grouped_gemm {}, {} "
            f"weight_format(fp8_block128, offset = [0, {offset}], {{}})",
            [x, ones, np.array([scales], F32)],
            [np.array([[want]], F32)],
        )
    program.check()


def test_grouped_gemm(rng):
    program = Program()
    offsets, bias = np.array([5, 5, 8], np.int32), rng.normal(size=(3, 50)).astype(F32)
    experts = np.array([0] * 5 + [2] * 3)
    x, w = (
        rng.normal(size=(9, 192)).astype(F32),
        rng.normal(size=(3, 50, 192)).astype(F32),
    )
    for x_format, w_format in (FP8_GROUP, FP8_BLOCK), (INT8_TOKEN, INT4_OFFSET):
        (x_codes, x_scales), (w_codes, *parameters) = (
            x_format.quantize(x),
            w_format.quantize(w),
        )
        want = np.zeros((9, 50))
        want[:8] = bias[experts] + np.einsum(
            "mk,mnk->mn",
            x_format.emulate(x)[:8],
            w_format.emulate(w)[experts],
            dtype="f8",
        )
        program.add(
            f"grouped_gemm {{}}, {{}}, {{}} bias({{}}) input_format({x_format}, {{}}) "
            f"weight_format({w_format}{slots(len(parameters))})",
            [x_codes, w_codes, offsets, bias, x_scales, *parameters],
            [want.astype(F32)],
            tolerance=1e-5,
        )
    program.check()


def test_layers(rng):
    product = """{ ^bb0(%gate: f32, %up: f32):
      %product = arith.mulf %gate, %up : f32
      moe.yield %product : f32 }"""
    program = Program()
    x = rng.normal(size=(6, 64)).astype(F32)
    ids = np.array([[0, 2], [2, 0], [2, 2], [7, 0], [0, 2], [-1, 2]], np.int32)
    live, experts = (ids >= 0) & (ids < 3), ids.clip(0, 2)

    def add(options, operands, rows, gate_up, down, emulate_inner):
        gate, up = np.split(np.einsum("tkh,tknh->tkn", rows, gate_up[experts]), 2, -1)
        inner = emulate_inner((gate * up * live[..., None]).astype(F32))
        want = np.einsum("tki,tkni->tkn", inner, down[experts]).astype(F32)
        syntax = "dispatch_ffn_combine {}, {} experts({}, {}) " + options
        program.add(syntax, [operands[0], ids, *operands[1:]], [want], product, 1e-4)

    # Gate and up have their own global scales, and the tokens arrive as codes.
    halves = dataclasses.replace(NVFP4, row_parts=2)
    global_scale = np.array([[1, 4], [2, 3], [8, 0.5]], F32)
    gate_up = halves.quantize(rng.normal(size=(3, 64, 64)).astype(F32))
    down = MXFP4.quantize(rng.normal(size=(3, 40, 32)).astype(F32))
    tokens = FP8_GROUP.quantize(x)
    gate_up_values = halves.dequantize(
        *gate_up, global_scale=global_scale.repeat(32, 1)[..., None]
    )
    matrices = gate_up_values.astype("f8"), MXFP4.dequantize(*down).astype("f8")
    weights = f"w_gate_up_format({halves}, {{}}, {{}})", "w_down_format(mxfp4, {})"
    add(
        f"input_format(fp8_group128, {{}}) {weights[0]} "
        f"inner_format(fp8_tensor) {weights[1]}",
        [tokens[0], gate_up[0], down[0], tokens[1], gate_up[1], global_scale, down[1]],
        FP8_GROUP.emulate(x)[:, None].repeat(2, 1),
        *matrices,
        lambda inner: FP8_TENSOR.emulate(inner.reshape(12, 32)).reshape(inner.shape),
    )

    # Each expert has its own static scale for the tokens.
    scales = np.array([2**-8, 1, 2**-3], F32)
    per_slot = scales[experts][..., None]
    add(
        f"input_format(fp8_tensor, {{}}) {weights[0]} inner_format(mxfp4) {weights[1]}",
        [x, gate_up[0], down[0], scales, gate_up[1], global_scale, down[1]],
        FP8_TENSOR.encode(x[:, None] / per_slot).astype(F32) * per_slot,
        *matrices,
        MXFP4.emulate,
    )
    program.check()
