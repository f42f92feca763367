"""Small cases that other MoE kernels have got wrong, with derived answers."""

import functools

import pytest
import torch
from torch.nn import functional

import moe_mlir
from inputs import TARGETS, TILINGS, Layer, describe, on, options_on, random_logits
from moe_mlir import ops
from multiprocessors import stream_on_few_multiprocessors
from reference import same_bits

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


def test_a_padding_row_of_nan_gets_valid_ids(device):
    logits = random_logits(3, 128).to(device)
    clean = ops.topk_gating(logits, 8)
    logits[1] = torch.nan
    weights, ids = ops.topk_gating(logits, 8)
    assert ids[1].tolist() == list(range(8))
    assert same_bits(weights[::2], clean[0][::2])
    assert torch.equal(ids[::2], clean[1][::2])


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

    def test_no_tokens(self, run):
        assert run(torch.zeros(0, 2), torch.zeros(0, 2)).shape == (0, 1)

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


SCALED_SUM = """
!sum = tensor<1x8xbf16>
func.func @main(%slots: tensor<1x2x8xbf16>, %weights: tensor<1x2xf32>, %shared: !sum)
    -> !sum {
  %routed = moe.combine %slots, %weights : (tensor<1x2x8xbf16>, tensor<1x2xf32>) -> !sum
  %factor = arith.constant dense<2.5> : !sum
  %scaled = arith.mulf %routed, %factor : !sum
  %y = arith.addf %scaled, %shared : !sum
  return %y : !sum
}"""


@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])
def test_the_routed_factor_counts_once(device, fuse):
    options = {"fuse": fuse, "remarks": True}
    add = moe_mlir.compile(SCALED_SUM, target=TARGETS[device], options=options)
    assert ("fused" in add.remarks) == fuse
    got = add(*on(device, ones(1, 2, 8), torch.full((1, 2), 0.5), ones(1, 8)))
    assert got.tolist() == [[3.5] * 8]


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


@pytest.mark.xdist_group("numbered groups")
class TestGroupsThatGiveTheirNumberPlusOne:
    @pytest.fixture
    def run(self, device):
        w = torch.arange(1, 4).view(3, 1, 1) * ones(3, 8, 8) / 8
        return lambda a, *ends: ops.grouped_gemm(*on(device, a, w, torch.tensor(ends)))

    def test_an_empty_group(self, run):
        assert run(ones(5, 8), 2, 2, 5).tolist() == [[n] * 8 for n in (1, 1, 3, 3, 3)]

    def test_rows_past_the_last_group(self, run):
        a = ones(8, 8)
        a[5:] = torch.nan
        want = [[n] * 8 for n in (1, 1, 2, 2, 2, 0, 0, 0)]
        assert run(a, 2, 5, 5).tolist() == want


@pytest.mark.parametrize("width", [768, 1536])
def test_a_product_of_2048_rows_and_depth_128(device, width):
    operands = ones(4096, 128), ones(2, width, 128), torch.tensor([2048, 4096])
    assert (ops.grouped_gemm(*on(device, *operands)) == 128).all()


@pytest.mark.parametrize("capacity", [8, 16, 32])
def test_small_padded_groups(device, capacity):
    offsets = torch.tensor([1, 9], dtype=torch.int32)
    got = ops.grouped_gemm(
        *on(device, ones(2, capacity, 128), ones(2, 64, 128), offsets)
    )
    valid = torch.arange(capacity) < torch.tensor([[1], [8]])
    assert_all_near(got, 128 * valid[..., None])


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("cpu", {}),
        *(
            pytest.param("cuda", options, marks=pytest.mark.gpu)
            for options in [{}, *({"gemm_plan": tiling} for tiling in TILINGS)]
        ),
    ],
    ids=describe,
)
def test_each_gate_meets_its_own_up(device, options):
    columns = torch.arange(1, 129)
    w_gate_up = 0 * ones(1, 256, 128)
    w_gate_up[0, :128, 0], w_gate_up[0, 128:, 0] = 1, columns
    matrices = w_gate_up, torch.eye(128).bfloat16()[None]
    layer = Layer(1, 1, 128, 128).compile(device, **options)
    for tokens in [1, 9, 17, 33, 65, 129, 2000]:
        got = layer(*on(device, torch.zeros(tokens, 1), ones(tokens, 128), *matrices))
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


@pytest.mark.xdist_group("runtime faults")
class TestRunningALayer:
    layer = Layer(16, 4)
    compile = staticmethod(functools.cache(layer.compile))

    def inputs(self, tokens, device="cuda"):
        return on(device, *self.layer.inputs(tokens))

    def test_a_row_has_the_same_bits_in_any_batch(self, device):
        logits, x, *matrices = self.inputs(1024, device)
        first, *others = (
            self.compile(device)(logits[:tokens], x[:tokens], *matrices)[7]
            for tokens in (16, 64, 1024)
        )
        assert first.isfinite().all()
        assert all(same_bits(first, other) for other in others)

    @pytest.mark.gpu
    @pytest.mark.parametrize("count", [16, 78])
    def test_fewer_multiprocessors(self, count):
        batches = [self.inputs(tokens) for tokens in (1, 16, 200, 8192)]
        wanted = [self.compile("cuda")(*inputs) for inputs in batches]
        torch.cuda.synchronize()
        with stream_on_few_multiprocessors(count):
            results = [self.compile("cuda")(*inputs) for inputs in batches]
        assert all(map(same_bits, results, wanted))

    @pytest.mark.gpu
    @pytest.mark.usefixtures("ordinary_memory")
    def test_a_graph_survives_a_larger_call(self):
        layer, inputs = self.compile("cuda"), self.inputs(1)
        want = layer(*inputs)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            got = layer(*inputs)
        layer(*self.inputs(8192))
        torch.cuda.empty_cache()
        canaries = [torch.full((2**n,), 7, device="cuda") for n in range(6, 24)]
        got.fill_(torch.nan)
        graph.replay()
        assert same_bits(got, want)
        assert all((canary == 7).all() for canary in canaries)


@pytest.mark.xdist_group("large")
@pytest.mark.usefixtures("much_memory")
class TestOffsetsPast2To31:
    def test_the_last_rows(self, device):
        """Only those are touched, so the CPU needs no memory for the others."""
        rows = torch.empty(320_000, 7168, dtype=torch.bfloat16, device=device)
        rows[-8:] = torch.randn(8, 7168)
        positions = torch.arange(319_992, 320_000, dtype=torch.int32, device=device)
        assert torch.equal(ops.unpermute(rows, positions[None])[0], rows[-8:])

    @pytest.mark.exhaustive
    def test_there_and_back(self, device):
        x = torch.randn(40_000, 7168, dtype=torch.bfloat16, device=device)
        ids = torch.randint(4, (40_000, 8), device=device)
        rows, _, positions = ops.permute(x, ids, 4)
        eighths = torch.full(ids.shape, 0.125, device=device)
        assert torch.equal(ops.combine(ops.unpermute(rows, positions), eighths), x)
