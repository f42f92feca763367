"""Capacities, expert maps, and the ops that count, list and pack slots."""

import pytest
import torch

import reference
from inputs import (
    DTYPES,
    FEW_TOKEN_COUNTS,
    TOKEN_COUNTS,
    describe,
    on,
    options_on,
    random_expert_map,
    random_indices,
)
from moe_mlir import ops
from reference import assert_rows_close, exact

CHOICE_MAJOR = {"order": "choice_major"}


def random_ids(tokens, k, experts, expert_map=None, integer=torch.int32):
    """Skewed, so that some experts overflow while others have room."""
    limit = experts if expert_map is None else len(expert_map)
    ids = random_indices((tokens, k), limit, integer)
    return ids.where(torch.rand(ids.shape) < 0.7, torch.randint_like(ids, 3) % limit)


def make_map(integer, experts):
    return integer and random_expert_map(experts, getattr(torch, integer))


@pytest.mark.parametrize(
    ("experts", "k", "hidden", "dtype", "options"),
    [
        (8, 2, 256, "bf16", {"capacity": 9}),
        (8, 3, 40, "f16", CHOICE_MAJOR),
        (5, 2, 64, "bf16", {"capacity": 1, "padded": True}),
        (64, 6, 24, "f32", CHOICE_MAJOR | {"capacity": 150, "padded": True}),
        (12, 4, 72, "bf16", {"expert_map": "int32", "weights": "f32"}),
        pytest.param(
            *(7, 3, 37, "f16"),
            CHOICE_MAJOR
            | {
                "capacity": 21,
                "padded": True,
                "expert_map": "int64",
                "weights": "bf16",
            },
            marks=pytest.mark.sanitizer,
        ),
        (4096, 32, 8, "bf16", CHOICE_MAJOR | {"capacity": 5}),
        (1500, 11, 3, "f32", {"capacity": 3, "padded": True, "expert_map": "int32"}),
    ],
    ids=describe,
)
def test_permute_and_back(device, experts, k, hidden, dtype, options):
    options = options | {"expert_map": make_map(options.get("expert_map"), experts)}
    weight_dtype = options.get("weights")
    for tokens in FEW_TOKEN_COUNTS:
        x = torch.randn(tokens, hidden).to(DTYPES[dtype])
        ids = random_ids(tokens, k, experts, options["expert_map"])
        if weight_dtype:
            options["weights"] = torch.randn(tokens, k).to(DTYPES[weight_dtype])
        got = ops.permute(*on(device, x, ids), experts, **options_on(device, **options))
        rows, offsets, positions = reference.permute(x, ids, experts, **options)
        assert torch.equal(got[1].cpu(), offsets.int())
        assert torch.equal(got[2].cpu(), positions.int())
        assert torch.equal(got[0].cpu(), rows)
        if options.get("padded"):
            slots = ops.unpermute(got[0], got[2])
            assert torch.equal(slots.cpu(), reference.unpermute(rows, positions))


def test_capacity_over_several_leading_axes(device):
    x, ids = torch.randn(3, 7, 16).half(), random_ids(21, 2, 4).view(3, 7, 2)
    options = CHOICE_MAJOR | {"capacity": 6, "padded": True}
    got = ops.permute(*on(device, x, ids), 4, **options)
    for result, want in zip(got, reference.permute(x, ids, 4, **options), strict=True):
        assert result.tolist() == want.tolist()


@pytest.mark.parametrize(
    ("hidden", "dtype", "weighted", "addend_dtype"),
    [(256, "bf16", True, "bf16"), (37, "f16", False, "f32"), (8, "f32", False, None)],
)
def test_combine(device, hidden, dtype, weighted, addend_dtype):
    for tokens in [0, 1, 33, 700]:
        slots = torch.randn(tokens, 3, hidden).to(DTYPES[dtype])
        weights = torch.randn(tokens, 3) if weighted else None
        addend = addend_dtype and torch.randn(tokens, hidden).to(DTYPES[addend_dtype])
        got = ops.combine(
            *on(device, slots, weights), **options_on(device, addend=addend)
        )
        want = reference.combine(slots, weights if weighted else torch.ones(tokens, 3))
        assert_rows_close(got, want if addend is None else want + exact(addend))


@pytest.mark.sanitizer
@pytest.mark.parametrize(
    ("integer", "map_integer"),
    [(torch.int32, torch.int64), (torch.int64, torch.int32)],
    ids=str,
)
def test_map_experts(device, integer, map_integer):
    expert_map = random_expert_map(30, map_integer)
    # Python's indexing would take -1 here.
    expert_map[-1] = 7
    for tokens in [0, 1, 700]:
        ids = random_indices((tokens, 3), 60, integer)
        got = ops.map_experts(*on(device, ids, expert_map))
        assert got.dtype == map_integer
        assert torch.equal(got.cpu().long(), reference.map_experts(ids, expert_map))


SLOT_SIZES = pytest.mark.parametrize(
    ("experts", "k", "block", "integer", "map_integer"),
    [
        (8, 2, 64, torch.int32, None),
        pytest.param(60, 3, 5, torch.int64, "int32", marks=pytest.mark.sanitizer),
        (4096, 31, 16, torch.int32, None),
        (1, 1, 1, torch.int32, "int64"),
    ],
    ids=str,
)


@SLOT_SIZES
def test_count_tokens(device, experts, k, block, integer, map_integer):
    expert_map = make_map(map_integer, experts)
    for tokens in TOKEN_COUNTS:
        ids = random_ids(tokens, k, experts, expert_map, integer)
        options = options_on(device, expert_map=expert_map)
        got = ops.count_tokens(ids.to(device), experts, **options)
        assert got.dtype == torch.int32
        assert got.tolist() == [*map(len, reference.queues(ids, experts, expert_map))]


@SLOT_SIZES
def test_align_blocks(device, experts, k, block, integer, map_integer):
    expert_map = make_map(map_integer, experts)
    for tokens in TOKEN_COUNTS:
        ids = random_ids(tokens, k, experts, expert_map, integer)
        options = options_on(device, expert_map=expert_map)
        got = ops.align_blocks(ids.to(device), experts, block, **options)
        want = reference.align_blocks(ids, experts, block, expert_map)
        assert all(result.dtype == torch.int32 for result in got)
        assert tuple(result.tolist() for result in got) == want


@pytest.mark.parametrize(
    ("integer", "dtype"),
    [(torch.int32, "f32"), (torch.int64, "bf16"), (torch.int32, "f16")],
    ids=str,
)
def test_pack_routing(device, integer, dtype):
    # Halfway cases on both sides, and one that rounds up to infinity.
    edges = [1 + 2**-8, 1 + 3 * 2**-8, -0.0, 3.4e38, -torch.inf, 1e-40]
    for tokens in [0, 1, 700]:
        ids = torch.randint(-1, 4096, (tokens, 6), dtype=integer)
        weights = torch.randn(tokens, 6)
        ids[:1, :2], weights[:1] = torch.tensor([-1, 40000]), torch.tensor(edges)
        weights = weights.to(DTYPES[dtype])
        got = ops.pack_routing(*on(device, ids, weights))
        halves = [weights.bfloat16().view(torch.int16), ids.short()]
        assert torch.equal(got.cpu(), torch.stack(halves, -1).view(torch.int32)[..., 0])

    nan = torch.full((1, 6), -1, dtype=torch.int32).view(torch.float32)
    got = ops.pack_routing(*on(device, ids[1:2], nan.to(DTYPES[dtype]))).cpu()
    assert torch.equal(got >> 16, ids[1:2].int())
    assert got.short().view(torch.bfloat16).isnan().all()
