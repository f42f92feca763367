"""Small cases that other MoE kernels have got wrong, with answers found by hand."""

import pytest
import torch
from torch.nn import functional

from inputs import on, options_on
from moe_mlir import ops

SILU_1 = 0.7311


def ones(*shape):
    return torch.ones(shape, dtype=torch.bfloat16)


def assert_all_near(got, want):
    want = torch.as_tensor(want, dtype=torch.float32).expand(got.shape)
    torch.testing.assert_close(got.cpu().float(), want, rtol=2**-7, atol=0)


def experts(device, x, ids, weights, *matrices, **options):
    routing = torch.as_tensor(ids).int(), torch.as_tensor(weights).float()
    operands = on(device, x, *routing, *matrices)
    return ops.dispatch_ffn_combine(*operands, **options_on(device, **options))


def test_losing_groups_rank_below_negative_scores(device):
    logits, bias = on(device, torch.zeros(1, 4), torch.tensor([-1, -1.1, -2, -2]))
    _, ids = ops.topk_gating(logits, 2, scoring="sigmoid", bias=bias, groups=2)
    assert ids.tolist() == [[0, 1]]


def test_a_large_bias_does_not_swallow_the_weights(device):
    logits, bias = torch.tensor([[-17.0, -18, 0, 0]]), torch.tensor([12.0, 12, 0, 0])
    weights, ids = ops.topk_gating(
        logits.to(device), 2, scoring="sigmoid", bias=bias.to(device), renormalize=True
    )
    assert ids.tolist() == [[0, 1]]
    assert weights[0].tolist() == pytest.approx([0.7311, 0.2689], abs=1e-4)


def test_ties_fall_alike_on_every_run(device):
    logits = torch.zeros(2, 257, device=device)
    for _ in range(20):
        assert ops.topk_gating(logits, 8)[1].tolist() == [list(range(8))] * 2


@pytest.mark.xdist_group("unit experts")
class TestExpertsThatGiveTheirNumberPlusOne:
    @pytest.fixture
    def run(self, device):
        matrices = ones(8, 1, 1), torch.arange(1, 9).bfloat16().view(8, 1, 1)
        return lambda ids, weights: experts(
            device, ones(len(ids), 1), ids, weights, *matrices, activation="relu2"
        )

    @pytest.mark.parametrize("tokens", [256, 257])
    def test_repeated_ids(self, run, tokens):
        assert_all_near(run([[5, 5]] * tokens, [[0.25, 0.75]] * tokens), 6)

    def test_id_minus_one(self, run):
        assert run([[0, -1], [-1, -1]], [[0.5, 0.5]] * 2).tolist() == [[0.5], [0]]

    def test_one_expert_is_scaled(self, device, run):
        logits = torch.tensor([[0.0, 9]], device=device)
        weights, ids = ops.topk_gating(logits, 1, renormalize=True, scale=1.5)
        assert run(ids, weights).item() == 3

    def test_a_fused_shared_expert_is_not_scaled(self, device, run):
        logits = torch.zeros(1, 1, device=device)
        weights, ids = ops.topk_gating(
            logits, 1, scoring="sigmoid", renormalize=True, scale=2.5, shared_experts=1
        )
        assert ids.tolist() == [[0, 1]]
        assert run(ids, weights).item() == 2.5 * 1 + 2


def test_the_down_bias_is_weighted(device):
    matrices = 0 * ones(4, 16, 8), 0 * ones(4, 8, 8)
    routing = [[0, 1, 2, 3]], [[0.25] * 4]
    assert_all_near(
        experts(device, ones(1, 8), *routing, *matrices, b_down=ones(4, 8)), 1
    )


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"swiglu_limit": 1.0}, SILU_1),
        (
            {
                "activation": lambda g, u: (
                    functional.silu(g).clamp(max=1) * u.clip(-1, 1)
                )
            },
            1,
        ),
    ],
    ids=["before", "after"],
)
def test_a_clamp_before_or_after_silu(device, options, want):
    matrices = torch.tensor([[[2.0], [3]]]).bfloat16(), ones(1, 1, 1)
    assert_all_near(
        experts(device, ones(1, 1), [[0]], [[1]], *matrices, **options), want
    )


def test_the_weight_goes_on_the_input(device):
    operands = ones(1, 1), [[0]], [[0.5]], ones(1, 2, 1), ones(1, 1, 1)
    assert_all_near(experts(device, *operands, weight_on_input=True), 0.1556)


@pytest.mark.parametrize("capacity", [8, 16, 32])
def test_small_padded_groups(device, capacity):
    offsets = torch.tensor([1, 9], dtype=torch.int32)
    got = ops.grouped_gemm(
        *on(device, ones(2, capacity, 128), ones(2, 64, 128), offsets)
    )
    valid = torch.arange(capacity) < torch.tensor([[1], [8]])
    assert_all_near(got, 128 * valid[..., None])


def test_each_gate_meets_its_own_up(device):
    columns = torch.arange(1, 129)
    w_gate_up = 0 * ones(1, 256, 128)
    w_gate_up[0, :128, 0], w_gate_up[0, 128:, 0] = 1, columns
    matrices = w_gate_up, torch.eye(128).bfloat16()[None]
    for tokens in [1, 9, 17, 33, 65, 129, 2000]:
        got = experts(
            device, ones(tokens, 128), [[0]] * tokens, [[1]] * tokens, *matrices
        )
        assert_all_near(got, SILU_1 * columns)


def fp8_ones(*shape):
    return ones(*shape).to(torch.float8_e4m3fn)


def test_a_dead_expert_gives_zeros(device):
    matrices = (
        ops.prepare_weight(fp8_ones(1, n, 128), torch.tensor([1e-23]), "fp8_tensor")
        for n in (256, 128)
    )
    got = experts(
        device, ones(1, 128), [[0]], [[1]], *matrices, act_scheme="fp8_tensor"
    )
    assert_all_near(got, 0)


def test_codes_follow_the_rounded_scale(device):
    scheme = "fp8_group128, rule = power_of_two"
    codes, scales = ops.quantize(3 * ones(1, 128).to(device), scheme)
    assert scales.item() == 2**-7
    assert_all_near(codes, 384)


@pytest.mark.parametrize(("start", "want"), [(0, 256), (192, 512)])
def test_a_shard_of_192(device, start, want):
    scales, offsets = torch.tensor([[[1.0, 2, 3]]]), torch.tensor([1])
    whole = ops.prepare_weight(fp8_ones(1, 8, 384), scales, "fp8_block128")
    shard = ops.shard_weight(whole, "columns", start, start + 192)
    assert_all_near(ops.grouped_gemm(*on(device, ones(1, 192), shard, offsets)), want)


def test_gate_and_up_keep_their_global_scales(device):
    codes = torch.zeros(1, 32, 8, dtype=torch.uint8)
    codes[..., 0] = 0x02  # The first column is 1.
    gate_up = ops.prepare_weight(
        codes,
        fp8_ones(1, 32, 1),
        "nvfp4, row_parts = 2",
        global_scale=torch.tensor([[1, 1 / 4]]),
    )
    got = experts(device, ones(1, 16), [[0]], [[1]], gate_up, ones(1, 16, 16) / 16)
    assert_all_near(got, 4 * SILU_1)
