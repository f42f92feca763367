"""Quantized layers at sizes where their buffers overwrite each other."""

import inspect

import pytest
import torch

import moe_mlir
import reference
from inputs import GPU_TARGET, Layer, on
from moe_mlir import ops
from quantization import dequantize, random_weight

pytestmark = pytest.mark.gpu

# Its activation is quantized in one, two and three rounds.
WIDE = Layer(experts=4, k=2, hidden=128, inner=4096)
# Its input is as large as its experts' results.
ONE_CHOICE = Layer(experts=16, k=1, hidden=2048, inner=256)
TOKEN_COUNTS = [1, 20, 300, 2500, 9001]


def random_matrices(layer, weight):
    return on(
        "cuda",
        random_weight(weight, layer.experts, layer.width, layer.hidden),
        random_weight(weight, layer.experts, layer.hidden, layer.inner),
    )


def compile_traced(function, inputs, matrices):
    """Returns the executable, and the tensors that it takes for `matrices`."""
    examples = [*on("cuda", *inputs), *matrices]
    names = inspect.signature(function).parameters
    program = moe_mlir.trace(function, **dict(zip(names, examples, strict=True)))
    executable = moe_mlir.compile(program.source, target=GPU_TARGET)
    return executable, program._parts(examples)[len(inputs) :]


def compile_twice_over(layer, weight, act):
    """Returns two layers in a row, which share their memory, and their reference."""

    def layers(x, other, ids, weights, w_gate_up, w_down):
        return tuple(
            ops.dispatch_ffn_combine(
                rows, ids, weights, w_gate_up, w_down, act_scheme=act
            )
            for rows in (x, other)
        )

    x, ids, weights = layer.tokens(1)
    matrices = random_matrices(layer, weight)
    values = [dequantize(matrix) for matrix in matrices]
    return *compile_traced(layers, [x, -x, ids, weights], matrices), values


@pytest.mark.parametrize(
    ("layer", "weight", "act", "limit"),
    [
        (WIDE, "int8_channel", "int8_token", 0.1),
        (WIDE, "int4_channel", "int8_token", 0.1),
        (WIDE, "fp8_channel", "fp8_tensor", 0.15),
        (WIDE, "mxfp4", "fp8_token", 0.15),
        (ONE_CHOICE, "int8_channel", "int8_token", 0.1),
        (ONE_CHOICE, "fp8_block128", "fp8_group128", 0.15),
        (ONE_CHOICE, "mxfp4", None, 0.01),
        (ONE_CHOICE, "mxfp4", "fp8_tensor", 0.15),
    ],
    ids=str,
)
def test_buffers_are_read_before_they_are_overwritten(layer, weight, act, limit):
    """`limit` is above quantization's error in a row, and far below a lost row's."""
    executable, parameters, values = compile_twice_over(layer, weight, act)
    for count in TOKEN_COUNTS:
        x, ids, weights = layer.tokens(count)
        inputs = [*on("cuda", x, -x, ids, weights), *parameters]
        results = executable(*inputs)
        some = slice(None, None, count // 500 + 1)
        for rows, got in zip((x, -x), results, strict=True):
            want = reference.experts(rows[some], ids[some], weights[some], *values)
            assert reference.row_errors(got[some], want).max() < limit, count

        # Chunks lay their buffers out differently, and need fewer rounds.
        size = executable.workspace_size(*inputs)
        if count > 100 and executable.functions["layers"].has_independent_tokens:
            size //= 7
        workspace = torch.empty(size, dtype=torch.uint8, device="cuda")
        again = executable(*inputs, workspace=workspace)
        assert all(map(reference.same_bits, again, results)), count


@pytest.mark.parametrize(
    ("weight", "act"), [("mxfp4", None), ("fp8_block128", "fp8_group128")]
)
def test_a_layer_converts_its_input_only_once_it_is_written(weight, act):
    """The conversion runs beside the sort, which may start during the last combine."""
    layer = Layer(experts=16, k=2, hidden=1024, inner=256)
    matrices = random_matrices(layer, weight)

    def compile_chain(length):
        def chain(logits, x, w_gate_up, w_down):
            for _ in range(length):
                weights, ids = ops.topk_gating(logits, 2, renormalize=True)
                x = ops.dispatch_ffn_combine(
                    x, ids, weights, w_gate_up, w_down, act_scheme=act
                )
            return x

        executable, parameters = compile_traced(chain, layer.inputs(1)[:2], matrices)
        return lambda logits, x: executable(logits, x, *parameters)

    once, twice = compile_chain(1), compile_chain(2)
    for count in TOKEN_COUNTS:
        logits, x = on("cuda", *layer.inputs(count)[:2])
        want = x
        for _ in range(4):
            want = once(logits, want)
            torch.cuda.synchronize()
        assert want.isfinite().all()
        assert want.any()
        twice(logits, x)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            got = twice(logits, twice(logits, x))
        for _ in range(10):
            graph.replay()
            assert reference.same_bits(got, want), count
