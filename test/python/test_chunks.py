"""Running in a workspace that is too small for all tokens."""

import re

import pytest
import torch

import moe_mlir
from inputs import TARGETS, Layer, on, random_matrix
from moe_mlir import ops
from reference import same_bits

LAYER = Layer(k=3, hidden=64, inner=64)
GUARD_BYTES = 256


def run_in(size, executable, inputs):
    memory = inputs[0].new_full((size + GUARD_BYTES,), 0xFF, dtype=torch.uint8)
    results = executable(*inputs, workspace=memory[:size])
    assert (memory[size:] == 0xFF).all(), "a write past the workspace"
    return results if isinstance(results, tuple) else (results,)


def assert_chunks_agree(executable, inputs):
    with pytest.raises(ValueError, match="must have at least") as refusal:
        run_in(1, executable, inputs)
    least = int(re.search(r"at least (\d+)", str(refusal.value))[1])
    whole = executable.workspace_size(*inputs)
    assert least < whole
    want = run_in(whole, executable, inputs)
    for size in whole - 1, (least + whole) // 3 + least, least:
        assert all(map(same_bits, run_in(size, executable, inputs), want))


def compile_traced(function, device, **examples):
    source = moe_mlir.trace(function, **examples).source
    executable = moe_mlir.compile(source, target=TARGETS[device])
    return executable, on(device, *examples.values())


def test_unfused_layer(device):
    executable = LAYER.compile(device, fuse=False)
    assert_chunks_agree(executable, on(device, *LAYER.inputs(101)))


def test_batch_with_router_and_two_results(device):
    def block(x, w_router, w_gate_up, w_down):
        weights, ids = ops.route(x, w_router, LAYER.k)
        return ops.dispatch_ffn_combine(x, ids, weights, w_gate_up, w_down), weights

    # With so many experts, the GPU has three routers that differ in their bits.
    layer = Layer(experts=128, k=LAYER.k, hidden=256, inner=16)
    w_gate_up, w_down = layer.matrices()
    executable, (_, *weights) = compile_traced(
        block,
        device,
        x=layer.tokens(2, 3)[0],
        w_router=random_matrix(layer.experts, layer.hidden),
        w_gate_up=w_gate_up,
        w_down=w_down,
    )
    for length in [5, 37] + [201] * (device == "cuda"):
        x = layer.tokens(3, length)[0].to(device)
        assert_chunks_agree(executable, [x, *weights])


def test_tokens_that_compete_for_capacity_are_not_cut():
    def drop(x, ids):
        rows, _, positions = ops.permute(x, ids, LAYER.experts, capacity=4)
        return ops.unpermute(rows, positions)

    x, ids, _ = LAYER.tokens(50)
    executable, inputs = compile_traced(drop, "cpu", x=x, ids=ids)
    assert not executable.functions["drop"].has_independent_tokens
    size = executable.workspace_size(*inputs)
    with pytest.raises(ValueError, match=f"at least {size} bytes, but has {size - 1}"):
        run_in(size - 1, executable, inputs)
