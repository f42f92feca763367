"""Whole layers, written unfused, from logits to output."""

import pytest

import moe_mlir
from inputs import TARGETS, TOKEN_COUNTS, Layer, on, random_logits, skip_f32_gemm_on_gpu
from reference import assert_rows_close, same_bits

# Unfused, gate and up are rounded too, and the activation magnifies that.
ROUNDINGS = {True: 2, False: 3}
FUSED_AND_NOT = pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])


def check(device, layer, fuse, token_counts):
    executable = layer.compile(device, fuse=fuse)
    parameters = *layer.matrices(), *layer.biases()
    device_parameters = on(device, *parameters)
    for tokens in token_counts:
        logits, x = random_logits(tokens, layer.experts), layer.tokens(tokens)[0]
        inputs = *on(device, logits, x), *device_parameters
        got = executable(*inputs)
        assert_rows_close(got, layer.expected(logits, x, *parameters), ROUNDINGS[fuse])
        assert same_bits(executable(*inputs), got)


@FUSED_AND_NOT
@pytest.mark.parametrize(
    "layer",
    [
        Layer(experts=128, k=8, hidden=256, inner=192),
        Layer(experts=6, hidden=136, dtype="f16", bias="f32", activation="clamped"),
        Layer(hidden=75, inner=43, dtype="f32", bias="f32", activation="relu2"),
    ],
    ids=str,
)
def test_token_counts(device, layer, fuse):
    skip_f32_gemm_on_gpu(device, layer.dtype)
    check(device, layer, fuse, TOKEN_COUNTS)


@pytest.mark.sanitizer
@FUSED_AND_NOT
def test_sizes_that_are_no_multiples_of_eight(device, fuse):
    check(device, Layer(experts=5, k=3, hidden=75, inner=43), fuse, [0, 1, 20, 150])


@pytest.mark.sanitizer
def test_sizes_that_fill_no_tile(device):
    layer = Layer(experts=5, k=3, hidden=200, inner=72, bias="bf16")
    check(device, layer, True, [1, 20, 150, 700])


def test_static_token_count(device):
    layer = Layer(k=1, hidden=64, inner=64)
    source = layer.source().replace("?", "19")
    inputs = layer.inputs(19)
    got = moe_mlir.compile(source, target=TARGETS[device])(*on(device, *inputs))
    assert_rows_close(got, layer.expected(*inputs), ROUNDINGS[True])
