"""permute, unpermute and combine."""

import pytest
import torch

import reference
from inputs import DTYPES, TOKEN_COUNTS, on, random_indices
from moe_mlir import ops
from reference import assert_rows_close

SIZES = pytest.mark.parametrize(
    ("experts", "k", "hidden", "dtype", "integer"),
    [
        (8, 2, 256, "bf16", torch.int32),
        pytest.param(60, 3, 37, "f16", torch.int64, marks=pytest.mark.sanitizer),
        (1500, 10, 24, "f32", torch.int32),
        (1, 1, 1, "bf16", torch.int32),
    ],
    ids=str,
)


def check_permute(device, x, ids, experts):
    rows, offsets, positions = ops.permute(*on(device, x, ids), experts)
    want_rows, want_offsets, want_positions = reference.permute(x, ids, experts)
    assert offsets.dtype == positions.dtype == torch.int32
    assert torch.equal(offsets.cpu().long(), want_offsets)
    assert torch.equal(positions.cpu().long(), want_positions)
    assert torch.equal(rows.cpu(), want_rows)


@SIZES
def test_permute(device, experts, k, hidden, dtype, integer):
    for tokens in TOKEN_COUNTS:
        x = torch.randn(tokens, hidden).to(DTYPES[dtype])
        check_permute(device, x, random_indices((tokens, k), experts, integer), experts)


@pytest.mark.parametrize("expert", [5, -1])
def test_permute_with_one_id_everywhere(device, expert):
    ids = torch.full((3000, 2), expert, dtype=torch.int32)
    check_permute(device, torch.randn(3000, 256).bfloat16(), ids, 8)


@SIZES
def test_unpermute(device, experts, k, hidden, dtype, integer):
    for tokens, count in [(0, 0), (0, 4), (3, 0), (1, k), (33, 7), (700, 700 * k)]:
        rows = torch.randn(count, hidden).to(DTYPES[dtype])
        positions = random_indices((tokens, k), count, integer)
        slots = ops.unpermute(*on(device, rows, positions))
        assert torch.equal(slots.cpu(), reference.unpermute(rows, positions))


@pytest.mark.parametrize(
    ("k", "hidden", "dtype", "weight_dtype"),
    [
        (8, 256, "bf16", "f32"),
        pytest.param(3, 37, "f16", "bf16", marks=pytest.mark.sanitizer),
        (10, 24, "f32", "f16"),
        (1, 4104, "bf16", "bf16"),
    ],
)
def test_combine(device, k, hidden, dtype, weight_dtype):
    for tokens in [0, 1, 33, 700]:
        slots = torch.randn(tokens, k, hidden).to(DTYPES[dtype])
        weights = torch.randn(tokens, k).to(DTYPES[weight_dtype])
        got = ops.combine(*on(device, slots, weights))
        assert got.dtype == slots.dtype
        assert_rows_close(got, reference.combine(slots, weights))


def test_combine_sums_in_f32_in_order(device):
    # In f32, 2**30 swallows what came before it, and 256 does not swallow 1.
    column = torch.tensor([4, 2.0**30, -(2.0**30), 256, 1, -256, 0, 0])
    slots = column[None, :, None].repeat(2, 1, 256).bfloat16()
    got = ops.combine(*on(device, slots, torch.ones(2, 8)))
    assert (got == 1).all()


@pytest.mark.parametrize("leading", [(), (3, 5)], ids=str)
def test_round_trip_with_leading_axes(device, leading):
    x = torch.randn(*leading, 40).half().to(device)
    ids = torch.randint(6, (*leading, 4)).to(device)
    check_permute(device, x, ids, 6)
    rows, _, positions = ops.permute(x, ids, 6)
    quarters = torch.full(ids.shape, 0.25, device=device)
    assert torch.equal(ops.combine(ops.unpermute(rows, positions), quarters), x)
