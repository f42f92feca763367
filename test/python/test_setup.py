"""Expert maps and stacked weights."""

import numpy as np
import pytest
import torch

import reference
from inputs import Layer, on
from moe_mlir import ops
from reference import assert_rows_close

LIKE = torch.zeros(1)


def maps(build, experts, ranks, **options):
    return [
        build(experts, r, ranks, like=LIKE, **options).tolist() for r in range(ranks)
    ]


def test_linear_map_gives_the_extra_experts_to_the_first_ranks():
    assert maps(ops.linear_expert_map, 5, 3) == [
        [0, 1, -1, -1, -1],
        [-1, -1, 0, 1, -1],
        [-1, -1, -1, -1, 0],
    ]


def test_linear_map_with_given_counts():
    got = maps(ops.linear_expert_map, 4, 3, counts=[1, 0, 3])
    assert got == [[0, -1, -1, -1], [-1] * 4, [-1, 0, 1, 2]]


def test_round_robin_map():
    got = maps(ops.round_robin_expert_map, 5, 2)
    assert got == [[0, -1, 1, -1, 2], [-1, 0, -1, 1, -1]]


def test_every_rank_holds_the_shared_experts():
    got = maps(ops.linear_expert_map, 4, 2, shared_experts=2)
    assert got == [[0, 1, -1, -1, 2, 3], [-1, -1, 0, 1, 2, 3]]
    got = maps(ops.round_robin_expert_map, 3, 2, shared_experts=1)
    assert got == [[0, -1, 1, 2], [-1, 0, -1, 1]]


def test_a_map_is_where_its_model_is(device):
    expert_map = ops.linear_expert_map(4, 0, 2, like=LIKE.to(device))
    assert (expert_map.dtype, expert_map.device.type) == (torch.int32, device)
    assert ops.linear_expert_map(4, 0, 2, like=np.zeros(1)).dtype == np.int32


@pytest.mark.parametrize(
    ("options", "error", "name"),
    [
        ({"rank": 2}, ValueError, "rank"),
        ({"num_ranks": 0}, ValueError, "num_ranks"),
        ({"counts": [1, 2]}, ValueError, "counts"),
        ({"counts": [5, -1]}, ValueError, "counts"),
        ({"counts": 2}, TypeError, "counts"),
        ({"shared_experts": -1}, ValueError, "shared_experts"),
        ({"like": "cuda"}, TypeError, "like"),
    ],
)
def test_bad_map(options, error, name):
    good = {"num_experts": 4, "rank": 0, "num_ranks": 2, "like": LIKE}
    with pytest.raises(error, match=f"^{name} must"):
        ops.linear_expert_map(**good | options)


def test_the_ranks_add_up_to_the_layer(device):
    layer, ranks = Layer(experts=7, hidden=64, inner=64), 2
    x, logits, matrices = layer.tokens(50)[0], torch.randn(50, 6), layer.matrices()
    options = {"shared_experts": 1, "shared_weight": 1 / ranks}
    weights, ids = ops.topk_gating(logits.to(device), 2, **options)
    total = 0
    for rank in range(ranks):
        expert_map = ops.linear_expert_map(6, rank, ranks, like=ids, shared_experts=1)
        local = on(device, *(w[expert_map.cpu() >= 0] for w in matrices))
        y = ops.dispatch_ffn_combine(
            x.to(device), ids, weights, *local, expert_map=expert_map
        )
        total = total + y.float()
    weights, ids = reference.gating(logits, 2, shared_experts=1)
    want = reference.experts(x, ids, weights, *matrices)
    assert_rows_close(total.bfloat16(), want, roundings=2)


def test_stacked_lists(device):
    layer = Layer(experts=3, hidden=64, inner=64, bias="bf16")
    (x, ids, _), matrices = layer.tokens(2, 9), layer.matrices()
    b_down = layer.biases()[1]
    b_down[1] = 0
    lists = ([w.T.contiguous().to(device) for w in matrix] for matrix in matrices)
    got = ops.dispatch_ffn_combine(
        *on(device, x, ids, None),
        *(ops.stack_experts(each).mT for each in lists),
        b_gate_up=ops.stack_experts([None] * 3),
        b_down=ops.stack_experts(on(device, b_down[0], None, b_down[2])),
    )
    want = reference.experts(x, ids, None, *matrices, b_down=b_down)
    assert_rows_close(got, want, roundings=2)


def test_bad_lists():
    w = torch.zeros(4, 8)
    assert ops.stack_experts([w.numpy(), None]).shape == (2, 4, 8)
    with pytest.raises(ValueError, match=r"tensors\[1\] must have the shape \(4, 8\)"):
        ops.stack_experts([w, w.T])
    with pytest.raises(TypeError, match=r"tensors\[2\] must be torch.float32"):
        ops.stack_experts([w, None, w.half()])
    with pytest.raises(ValueError, match="at least one"):
        ops.stack_experts([])
    with pytest.raises(TypeError, match="tensors must be a list"):
        ops.stack_experts(w)
    with pytest.raises(TypeError, match=r"w_gate_up must be .*stack_experts"):
        ops.dispatch_ffn_combine(w, w.int(), None, [w], [w])
