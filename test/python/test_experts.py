"""dispatch_ffn_combine on given routing."""

import pytest
import torch

import reference
from inputs import TOKEN_COUNTS, Layer, on, skip_f32_gemm_on_gpu
from moe_mlir import ops
from reference import assert_rows_close, same_bits

# The activation, each expert's output and the sum are rounded. Their errors are
# independent, and each averages under half of its worst case.
ROUNDINGS = 2


def run(device, *operands, activation="swiglu", **biases):
    biases = {name: bias.to(device) for name, bias in biases.items()}
    operands = on(device, *operands)
    return ops.dispatch_ffn_combine(*operands, activation=activation, **biases).cpu()


def check(device, *operands, **options):
    got = run(device, *operands, **options)
    assert got.dtype == operands[0].dtype
    assert_rows_close(got, reference.experts(*operands, **options), ROUNDINGS)


@pytest.mark.parametrize(
    "layer",
    [
        Layer(dtype="f16", bias="f16", activation="geglu"),
        Layer(dtype="f32", bias="f32", hidden=100, inner=50),
        Layer(experts=4, hidden=1024, inner=768),
        Layer(experts=60, k=4, hidden=328, inner=176, bias="f32", activation="relu2"),
        Layer(experts=3, k=1, hidden=72, inner=200, activation="geglu_tanh"),
        Layer(experts=1100, k=10, hidden=64, inner=64),
        Layer(experts=5, k=3, hidden=75, inner=43, bias="bf16"),
    ],
    ids=str,
)
def test_token_counts(device, layer):
    skip_f32_gemm_on_gpu(device, layer.dtype)
    matrices = layer.matrices()
    options = dict(zip(["b_gate_up", "b_down"], layer.biases(), strict=False))
    for tokens in TOKEN_COUNTS:
        operands = *layer.tokens(tokens), *matrices
        check(device, *operands, activation=layer.activation, **options)


def test_without_weights_each_slot_is_a_result(device):
    layer = Layer(bias="bf16")
    matrices, (_, b_down) = layer.matrices(), layer.biases()
    for leading in [(0, 3), (1, 1), (3, 11), (2, 400)]:
        x, ids, _ = layer.tokens(*leading)
        ids.view(-1)[1::7] = -1
        check(device, x, ids, None, *matrices, b_down=b_down)


def test_wide_ids_narrow_weights_and_another_output_size(device):
    layer = Layer(bias="f32")
    (w_gate_up, w_down), (b_gate_up, _) = layer.matrices(), layer.biases()
    w_down = w_down[:, :72].contiguous()
    for leading in [(1, 1, 1), (2, 3, 4), (5, 2, 70)]:
        x, ids, weights = layer.tokens(*leading)
        ids = ids.long()
        ids.view(-1)[1::7] += 2**32
        check(
            device, x, ids, weights.bfloat16(), w_gate_up, w_down, b_gate_up=b_gate_up
        )


def test_one_token_without_leading_axes(device):
    layer = Layer()
    check(device, *layer.tokens(), *layer.matrices())


@pytest.mark.xdist_group("experts")
@pytest.mark.parametrize("tokens", [3, 40, 257, 1500])
class TestEdges:
    """At each token count, since each may have kernels of its own."""

    @pytest.fixture
    def operands(self, tokens):
        return *Layer().tokens(tokens), *Layer().matrices()

    def test_every_token_on_one_expert_twice(self, device, operands):
        operands[1].fill_(5)
        check(device, *operands)

    def test_skewed_routing(self, device, operands):
        ids = operands[1]
        ids.copy_((torch.rand(ids.shape) ** 6 * 7).int())
        check(device, *operands)

    @pytest.mark.sanitizer
    def test_skipped_slots_add_exactly_nothing(self, device, operands):
        x, ids, weights, *_ = operands
        ids[0::3, 1], ids[1::3, 0], ids[1::3, 1] = -1, 8, -(2**31)
        weights[0::3, 1] = weights[1::3] = x[1::3] = torch.nan
        check(device, *operands)

    def test_every_slot_skipped(self, device, operands):
        operands[1].fill_(-1)
        assert not run(device, *operands).any()

    def test_an_unused_expert_is_not_read(self, device, operands):
        _, ids, _, w_gate_up, w_down = operands
        ids[ids == 3] = 4
        w_gate_up[3] = w_down[3] = torch.nan
        check(device, *operands)

    def test_nan_stays_in_its_token(self, device, operands):
        clean = run(device, *operands)
        operands[0][1, 200] = torch.nan
        got = run(device, *operands)
        assert got[1].isnan().all()
        got[1] = clean[1]
        assert same_bits(got, clean)

    def test_same_bits_on_every_run(self, device, operands):
        first = run(device, *operands)
        assert all(same_bits(run(device, *operands), first) for _ in range(5))


def test_gate_and_up_stay_in_f32(device):
    # Many gates are beyond the range of f16, but no activation is.
    layer = Layer(dtype="f16")
    x, ids, weights = layer.tokens(9)
    w_gate_up, w_down = layer.matrices()
    w_gate_up[:, :128] *= 2.0**12
    w_gate_up[:, 128:] *= 2.0**-10
    check(device, x * 16, ids, weights, w_gate_up, w_down)
