"""Whole layers, written with ops and traced into one function."""

import pytest
import torch

import moe_mlir
import reference
from inputs import (
    FEW_TOKEN_COUNTS,
    TARGETS,
    Layer,
    describe,
    on,
    options_on,
    random_logits,
    random_matrix,
    stored_transposed,
)
from moe_mlir import _program, ops
from reference import assert_rows_close, exact, same_bits

# Unfused, gate and up are rounded too, and the activation magnifies that.
ROUNDINGS = {True: 2, False: 3}


def unfused_layer(k, on_input=False, **permutation):
    def layer(logits, x, w_gate, w_up, w_down, b_down, expert_map):
        weights, ids = ops.topk_gating(logits, k, renormalize=True)
        if expert_map is not None:
            ids = ops.map_experts(ids, expert_map)
        rows, offsets, positions = ops.permute(
            x,
            ids,
            w_down.shape[0],
            weights=weights if on_input else None,
            **permutation,
        )
        gate, up = (ops.grouped_gemm(rows, w, offsets) for w in (w_gate, w_up))
        rows = ops.grouped_gemm(
            ops.activation(gate, up=up), w_down, offsets, bias=b_down
        )
        return ops.combine(
            ops.unpermute(rows, positions), None if on_input else weights
        )

    return layer


@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])
@pytest.mark.parametrize(
    ("layer", "mapped", "options"),
    [
        (Layer(), False, {"capacity": 70, "order": "choice_major", "padded": True}),
        (Layer(6, 3, 136, 72), True, {"capacity": 20, "on_input": True}),
        pytest.param(
            *(Layer(5, 3, 75, 43), True, {"capacity": 9, "padded": True}),
            marks=pytest.mark.sanitizer,
        ),
    ],
    ids=describe,
)
def test_capacity_limited_layer(device, layer, mapped, options, fuse):
    w_gate_up, w_down = layer.matrices()
    w_gate, w_up = (w.contiguous() for w in w_gate_up.chunk(2, 1))
    b_down = torch.randn(layer.experts, layer.hidden) / 4
    routed = layer.experts * (2 if mapped else 1)
    expert_map = (
        ops.round_robin_expert_map(routed, 1, 2, like=b_down) if mapped else None
    )
    parameters = {"w_gate": w_gate, "w_up": w_up, "w_down": w_down, "b_down": b_down}
    program = moe_mlir.trace(
        unfused_layer(layer.k, **options),
        logits=random_logits(3, routed),
        x=layer.tokens(3)[0],
        **parameters,
        expert_map=expert_map,
    )
    executable = moe_mlir.compile(
        program.source, target=TARGETS[device], options={"fuse": fuse, "remarks": True}
    )
    assert ("dispatch_ffn_combine" in executable.remarks) == fuse

    limits = {name: options[name] for name in ("capacity", "order") if name in options}
    for tokens in FEW_TOKEN_COUNTS:
        logits, x = random_logits(tokens, routed), layer.tokens(tokens)[0]
        weights, ids = reference.gating(logits, layer.k, renormalize=True)
        ids = reference.kept_ids(ids, layer.experts, expert_map, **limits)
        want = reference.experts(
            *(x, ids, weights, w_gate_up, w_down),
            b_down=b_down,
            weight_on_input="on_input" in options,
        )
        inputs = logits, x, *parameters.values(), *[expert_map] * mapped
        assert_rows_close(executable(*on(device, *inputs)), want, ROUNDINGS[fuse])


def block(x, w_router, w_gate_up, w_down, s_gate_up, s_down, s_gate):
    weights, ids = ops.route(x, w_router, 2, renormalize=True)
    y = ops.dispatch_ffn_combine(x, ids, weights, w_gate_up, w_down)
    return ops.shared_expert(x, s_gate_up, s_down, w_output_gate=s_gate, addend=y), ids


def block_parameters():
    w_gate_up, w_down = map(stored_transposed, Layer().matrices())
    return {
        "w_router": random_matrix(8, 256),
        "w_gate_up": w_gate_up,
        "w_down": w_down,
        "s_gate_up": random_matrix(2 * 72, 256),
        "s_down": random_matrix(256, 72),
        "s_gate": random_matrix(1, 256),
    }


@pytest.fixture
def program():
    examples = {"x": Layer().tokens(2, 3)[0], **block_parameters()}
    return moe_mlir.trace(block, **options_on("meta", **examples))


@pytest.mark.xdist_group("block")
def test_block_with_a_gated_shared_expert(device, program):
    parameters = block_parameters()
    w_router, w_gate_up, w_down, s_gate_up, s_down, s_gate = parameters.values()
    for leading in [(0, 4), (1, 1), (3, 5), (2, 600)]:
        x = Layer().tokens(*leading)[0]
        got, ids = program(x.to(device), **options_on(device, **parameters))
        logits = exact(x) @ exact(w_router).T
        want_ids, unclear = reference.select(logits, 2, margin=3e-5)
        assert torch.equal(ids.cpu().long()[~unclear], want_ids[~unclear])
        weights, _ = reference.gating(logits, 2, renormalize=True, given_ids=ids)
        gate, first = (exact(x) @ exact(s_gate).T).sigmoid(), torch.zeros(*leading, 1)
        want = reference.experts(x, ids, weights, w_gate_up, w_down)
        want += reference.experts(x, first.long(), gate, s_gate_up[None], s_down[None])
        assert_rows_close(got, want, ROUNDINGS[True])


@pytest.mark.xdist_group("block")
def test_block_under_torch_compile(device, program):
    parameters = {
        name: torch.nn.Parameter(tensor)
        for name, tensor in options_on(device, **block_parameters()).items()
    }
    compiled = torch.compile(
        lambda x: program(x, **parameters), fullgraph=True, backend="aot_eager"
    )
    for tokens in [3, 5, 40]:
        x = Layer().tokens(2, tokens)[0].to(device)
        got = compiled(x)
        assert all(map(same_bits, got, program(x, **parameters)))
    for y, _ in got, program(x, **parameters):
        with pytest.raises(NotImplementedError, match="no gradients"):
            y.sum().backward()


@pytest.mark.xdist_group("block")
def test_programs_share_an_executable(program):
    inputs = {"x": Layer().tokens(1, 7)[0], **block_parameters()}
    want, _ = program(*inputs.values())
    compilations = _program.compile_once.cache_info().misses
    assert same_bits(moe_mlir.trace(block, **inputs)(**inputs)[0], want)
    assert _program.compile_once.cache_info().misses == compilations


@pytest.mark.xdist_group("block")
def test_bad_calls(program):
    x, parameters = Layer().tokens(1, 7)[0], block_parameters()
    with pytest.raises(TypeError, match="takes the tensors x, w_router"):
        program(x)
    with pytest.raises(ValueError, match="s_down"):
        program(x, **parameters | {"s_down": random_matrix(256, 64)})
    with pytest.raises(TypeError, match="s_gate"):
        program(x, **parameters | {"s_gate": [1.0]})


def test_bad_functions():
    x, w = torch.randn(3, 8), torch.randn(4, 8)
    with pytest.raises(TypeError, match="w must come from the arguments"):
        moe_mlir.trace(lambda x: ops.linear(x, w), x=x)
    with pytest.raises(TypeError, match=r"must return results of moe_mlir\.ops"):
        moe_mlir.trace(lambda x: w, x=x)
    with pytest.raises(ValueError, match="axis 0 of w may not count tokens"):
        moe_mlir.trace(lambda x: ops.linear(x, x), x=x)


def test_a_slow_kernel_warns_once():
    def compile_for_gpu(width):
        x = torch.empty(1, width, dtype=torch.bfloat16)
        program = moe_mlir.trace(ops.linear, x=x, w=x.new_empty(1024, width))
        _program.compile_once(program.source, "sm_90a")

    with pytest.warns(moe_mlir.SlowKernelWarning, match="width 37 .*slow") as caught:  # noqa: PT031
        for width in 37, 37, 64:
            compile_for_gpu(width)
    assert len(caught) == 1
