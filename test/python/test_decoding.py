"""Weights that a GEMM decodes, read back one by one through an identity matrix."""

import pytest
import torch

from inputs import DTYPES, on, sample
from moe_mlir import ops
from quantization import dequantize, random_weight

ROWS, DEPTH = 136, 640
GROUPS = ", block = [1, 32], scale = "

# The scheme, the input's type, and the powers of two that the scales are moved by.
CASES = {
    "int4-channel": ("int4_channel", "bf16", [-100, 0, 100]),
    "int4-channel-f16": ("int4_channel, packing = high_first", "f16", [-100, 0, 100]),
    "int4-f32": ("int4_group128", "bf16", [-60, 0, 44]),
    "int4-bf16": (f"int4_channel{GROUPS}bf16", "bf16", [-60, 0, 44]),
    "int4-f16": (f"int4_channel{GROUPS}f16", "f16", [0, 12]),
    "int4-f32-f16": ("int4_group128", "f16", [0, 12]),
    "int8-channel": ("int8_channel", "bf16", [-100, 0, 100]),
    "int8-channel-f16": ("int8_channel", "f16", [-100, 0, 100]),
    "int8-bf16": (f"int8_channel{GROUPS}bf16", "bf16", [-60, 0, 48]),
    "int8-f16": (f"int8_channel{GROUPS}f16", "f16", [0, 12]),
    "int8-f32": ("int8_group128", "bf16", [-100, 0, 100]),
    "e2m1-channel": ("mxfp4, block = [1, *]", "bf16", [-100, 0, 100]),
    "mxfp4": ("mxfp4", "bf16", [-60, 0, 44]),
}


def read_back(device, weight, dtype):
    identity = torch.eye(DEPTH, dtype=DTYPES[dtype])
    return ops.linear(*on(device, identity, weight), float32=True).cpu().T.double()


@pytest.mark.parametrize("case", sample(CASES, "int4-f32"))
def test_every_code_is_within_two_roundings(device, case):
    """One is of the scale, and one of its product with the code."""
    scheme, dtype, exponents = case
    weight = random_weight(scheme, ROWS, DEPTH)
    for exponent in exponents:
        scales = (weight.scales.float() * 2.0**exponent).to(weight.scales.dtype)
        moved = weight._replace(scales=scales)
        got, want = read_back(device, moved, dtype), dequantize(moved)
        bound = torch.finfo(DTYPES[dtype]).eps * want.abs()
        assert ((got - want).abs() <= bound).all(), exponent


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
@pytest.mark.parametrize("element", ["int4", "int8"])
@pytest.mark.exhaustive
def test_a_zero_point_adds_a_rounding_of_its_own_term(device, element, dtype):
    scheme = f"{element}_channel{GROUPS}{dtype}, rule = asymmetric"
    weight = random_weight(scheme, ROWS, DEPTH)
    weight = weight._replace(scales=weight.scales * 64)
    want = dequantize(weight)
    term = want - dequantize(weight._replace(zero_points=None))
    types = torch.finfo(DTYPES[dtype])
    bound = types.eps * (want.abs() + term.abs() + types.tiny)
    assert ((read_back(device, weight, dtype) - want).abs() <= bound).all()
