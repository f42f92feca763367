"""Every option of topk_gating, and the router's matmul before it."""

import pytest
import torch

import reference
from inputs import (
    DTYPES,
    FEW_TOKEN_COUNTS,
    describe,
    on,
    options_on,
    random_indices,
    random_logits,
    random_matrix,
    skip_f32_gemm_on_gpu,
    stored_transposed,
)
from moe_mlir import ops
from reference import exact, same_bits

NAN, INF = torch.nan, torch.inf
DEEPSEEK_V3 = {
    "scoring": "sigmoid",
    "bias": "f32",
    "groups": 8,
    "topk_groups": 4,
    "renormalize": True,
    "scale": 2.5,
}


def with_tensors(options, tokens, experts, k):
    """Puts a random tensor in the place of each option that names its type."""
    options = dict(options)
    if "bias" in options:
        options["bias"] = (torch.randn(experts) / 8).to(DTYPES[options["bias"]])
    if "given_ids" in options:
        integer = getattr(torch, options["given_ids"])
        options["given_ids"] = random_indices((tokens, k), experts, integer)
    return options


def check(got, logits, k, margin=2e-6, **options):
    """Ids must match unless scores are within `margin`. Weights must match the ids."""
    weights, ids = got[0], got[1].cpu().long()
    assert (got[0].dtype, got[1].dtype) == (torch.float32, torch.int32)
    if "given_ids" not in options:
        want_ids, unclear = reference.select(logits, k, margin=margin, **options)
        assert unclear.sum() <= max(unclear.numel() // 4, 1)
        assert torch.equal(ids[..., :k][~unclear], want_ids[~unclear])
        assert (ids.sort().values.diff() > 0).all()
        options["given_ids"] = ids[..., :k]
    want_weights, want_ids = reference.gating(logits, k, **options)
    assert torch.equal(ids, want_ids)
    torch.testing.assert_close(
        exact(weights), want_weights, rtol=max(2e-5, margin), atol=0, equal_nan=True
    )


def gate(device, logits, k, **options):
    got = ops.topk_gating(logits.to(device), k, **options_on(device, **options))
    check(got, logits, k, **options)
    return got[0].cpu(), got[1].tolist()


@pytest.mark.parametrize(
    ("experts", "k", "dtype", "options"),
    [
        (32, 4, "bf16", {"scoring": "softmax_after_topk"}),
        (41, 9, "f32", {"scoring": "softmax_after_topk", "bias": "f16", "scale": -2.0}),
        (64, 6, "f32", {"bias": "f32", "renormalize": True}),
        (16, 1, "f16", {"scoring": "sigmoid"}),
        (384, 6, "bf16", {"scoring": "sqrt_softplus", "bias": "bf16", "scale": 1.5}),
        (13, 13, "f32", {"scoring": "none", "bias": "f32"}),
        (160, 6, "f32", {"groups": 8, "topk_groups": 3, "group_score": "max"}),
        (256, 8, "f32", DEEPSEEK_V3),
        pytest.param(
            *(105, 7, "bf16"),
            DEEPSEEK_V3 | {"groups": 5, "topk_groups": 2, "shared_experts": 1},
            marks=pytest.mark.sanitizer,
        ),
        (140, 11, "f16", {"scoring": "sigmoid", "groups": 70, "topk_groups": 37}),
        (24, 3, "f32", {"groups": 24, "topk_groups": 5, "group_score": "max"}),
        (60, 31, "f32", {"shared_experts": 3, "shared_weight": 0.4, "scale": 3.0}),
        (1025, 17, "bf16", {"scoring": "softmax_after_topk", "renormalize": True}),
        (3003, 29, "f32", DEEPSEEK_V3 | {"groups": 11, "topk_groups": 3}),
        (4096, 32, "f32", {"renormalize": True, "shared_experts": 2}),
        (50, 6, "f32", {"given_ids": "int64", "scoring": "sqrt_softplus"}),
        (50, 5, "bf16", {"given_ids": "int32", "scoring": "softmax_after_topk"}),
        pytest.param(
            *(1300, 3, "f16"),
            {"given_ids": "int32", "renormalize": True, "shared_experts": 1},
            marks=pytest.mark.sanitizer,
        ),
    ],
    ids=describe,
)
def test_options(device, experts, k, dtype, options):
    # The reference sorts whole rows.
    for tokens in FEW_TOKEN_COUNTS[: None if experts < 1000 else -1]:
        logits = random_logits(tokens, experts).to(DTYPES[dtype])
        gate(device, logits, k, **with_tensors(options, tokens, experts, k))


def test_rank_order(device):
    logits = torch.tensor([[NAN, -INF, 0.0, -0.0, INF, NAN, -3e38, 0, -INF, 1e-42]])
    _, ids = gate(device, logits, 10, scoring="none")
    assert ids == [[4, 9, 2, 3, 7, 6, 1, 8, 0, 5]]


def test_order_of_groups(device):
    logits = torch.tensor(
        [
            [1, 1, 1, 1, 1, 1, 1, 1, 1],
            [9, -9, -9, 2, 2, 0, 3, 1, 1],
            [5, NAN, NAN, -INF, -INF, NAN, NAN, NAN, NAN],
            [NAN] * 9,
        ]
    )
    # k reaches into the groups that lose.
    assert gate(device, logits, 5, scoring="none", groups=3)[1] == [
        [0, 1, 2, 3, 4],
        [3, 4, 5, 0, 1],
        [3, 4, 5, 0, 1],
        [0, 1, 2, 3, 4],
    ]


@pytest.mark.parametrize("scoring", ["sigmoid", "sqrt_softplus", "softmax_after_topk"])
def test_scores_are_accurate_far_from_zero(device, scoring):
    values = torch.tensor([-80, -40, -17, -9, -1e-3, 0, 4, 15, 21, 60, 100, 1e4])
    logits = values[:, None] + torch.tensor([0, 0.5])
    gate(device, logits, 2, scoring=scoring, given_ids=torch.tensor([[0, 1]] * 12))


def test_nan_row_harms_no_other(device):
    options = with_tensors(DEEPSEEK_V3, 5, 256, 8)
    logits = random_logits(5, 256)
    clean_weights, clean_ids = gate(device, logits, 8, **options)
    logits[1], logits[3, ::3] = NAN, NAN
    weights, ids = gate(device, logits, 8, **options)
    assert ids[1] == list(range(8))
    assert ids[::2] == clean_ids[::2]
    assert same_bits(weights[::2], clean_weights[::2])


@pytest.mark.parametrize(
    ("hidden", "experts", "k", "dtypes", "options"),
    [
        (2048, 128, 8, ("bf16", "bf16"), {"renormalize": True}),
        (512, 256, 8, ("bf16", "f32"), DEEPSEEK_V3 | {"shared_experts": 1}),
        (360, 32, 4, ("f16", "f16", "f16"), {"scoring": "softmax_after_topk"}),
        (200, 1100, 10, ("bf16", "bf16"), {"scoring": "sqrt_softplus", "scale": 1.5}),
        (128, 24, 3, ("bf16", "bf16"), {"given_ids": "int64", "transposed": True}),
        pytest.param(
            *(75, 7, 3, ("bf16", "bf16", "f32")),
            {"scoring": "sigmoid", "bias": "bf16"},
            marks=pytest.mark.sanitizer,
        ),
        (50, 9, 2, ("f32", "f32"), {}),
    ],
    ids=describe,
)
def test_route(device, hidden, experts, k, dtypes, options):
    x_dtype, w_dtype, *b_dtype = dtypes
    skip_f32_gemm_on_gpu(device, x_dtype)
    options = dict(options)
    w = random_matrix(experts, hidden, dtype=w_dtype)
    if options.pop("transposed", False):
        w = stored_transposed(w)
    b = torch.randn(experts).to(DTYPES[b_dtype[0]]) if b_dtype else None
    for tokens in [0, 1, 2, 3, 8, 9, 16, 17, 33, 65, 300, 2100]:
        x = torch.randn(tokens, hidden).to(DTYPES[x_dtype])
        gating = with_tensors(options, tokens, experts, k)
        got = ops.route(
            *on(device, x, w), k, **options_on(device, b_router=b, **gating)
        )
        logits = exact(x) @ exact(w).T + (0 if b is None else exact(b))
        check(got, logits, k, margin=3e-5, **gating)
