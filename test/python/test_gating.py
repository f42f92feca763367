import pytest
import torch

import moe_mlir
import reference
from inputs import DTYPES, TARGETS, TOKEN_COUNTS, random_logits
from moe_mlir import ops
from reference import assert_rows_close, same_bits


def check(device, logits, k, renormalize=False):
    weights, ids = ops.topk_gating(logits.to(device), k, renormalize=renormalize)
    want_weights, want_ids = reference.gating(logits, k, renormalize)
    assert (weights.dtype, ids.dtype) == (torch.float32, torch.int32)
    assert torch.equal(ids.cpu().long(), want_ids)
    assert_rows_close(weights, want_weights)
    return ids.tolist()


@pytest.mark.parametrize(
    ("experts", "k", "dtype", "renormalize"),
    [
        (1, 1, "f32", False),
        (8, 2, "bf16", True),
        (7, 7, "f16", False),
        pytest.param(60, 4, "f32", True, marks=pytest.mark.sanitizer),
        (128, 8, "f32", False),
        (512, 10, "bf16", True),
        (1500, 32, "f32", True),
    ],
)
def test_token_counts(device, experts, k, dtype, renormalize):
    for tokens in TOKEN_COUNTS:
        check(device, random_logits(tokens, experts).to(DTYPES[dtype]), k, renormalize)


@pytest.mark.parametrize("leading", [(), (3, 5), (2, 0, 3)], ids=str)
def test_leading_axes(device, leading):
    check(device, random_logits(*leading, 16), 3)


def test_many_equal_terms_do_not_drift(device):
    logits = random_logits(16, 4096).round()
    weights, _ = ops.topk_gating(logits.to(device), 8)
    want, _ = reference.gating(logits, 8)
    torch.testing.assert_close(weights.cpu().double(), want, rtol=1e-6, atol=0)


def test_ties_go_to_the_lower_expert(device):
    logits = torch.zeros(3, 257)
    logits[1, [256, 31, 32]] = 1
    logits[2] = torch.randint(3, (257,))
    ids = check(device, logits, 8)
    assert ids[:2] == [[0, 1, 2, 3, 4, 5, 6, 7], [31, 32, 256, 0, 1, 2, 3, 4]]


def test_extreme_logits(device):
    logits = random_logits(4, 128)
    logits[0] += 8000
    logits[1] -= 8000
    logits[2, :125] = -torch.inf
    logits[3, 100] = 500
    ids = check(device, logits, 8)
    assert ids[2][3:] == [0, 1, 2, 3, 4]
    assert ids[3] == [100, 0, 1, 2, 3, 4, 5, 6], "scores that underflow tie"


def test_a_row_without_a_softmax_harms_no_other(device):
    logits = random_logits(6, 128).to(device)
    clean_weights, clean_ids = ops.topk_gating(logits, 8)
    logits[1], logits[2] = torch.nan, -torch.inf
    logits[3, 77], logits[4, 5] = torch.nan, torch.inf
    weights, ids = ops.topk_gating(logits, 8)
    assert ids[1:5].tolist() == [list(range(8))] * 4
    assert weights[1:5].isnan().all()
    assert same_bits(weights[::5], clean_weights[::5])
    assert torch.equal(ids[::5], clean_ids[::5])


def test_weights_in_the_logits_type_and_wide_ids(device):
    gate = moe_mlir.compile(
        """
        func.func @gate(%logits: tensor<?x24xbf16>)
            -> (tensor<?x3xbf16>, tensor<?x3xi64>) {
          %weights, %ids = moe.topk_gating %logits k(3) renormalize
              : (tensor<?x24xbf16>) -> (tensor<?x3xbf16>, tensor<?x3xi64>)
          return %weights, %ids : tensor<?x3xbf16>, tensor<?x3xi64>
        }""",
        target=TARGETS[device],
    )
    logits = random_logits(50, 24).bfloat16()
    weights, ids = gate(logits.to(device))
    want_weights, want_ids = reference.gating(logits, 3, renormalize=True)
    assert (weights.dtype, ids.dtype) == (torch.bfloat16, torch.int64)
    assert torch.equal(ids.cpu(), want_ids)
    assert_rows_close(weights, want_weights)
