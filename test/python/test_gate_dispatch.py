"""gate_dispatch, against Paddle's definition and Paddle's own Python fallback."""

import importlib.util
import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import reference
from inputs import on
from moe_mlir import ops

RESULT_DTYPES = [torch.float32, torch.int32, torch.int64, torch.int32]


def gate_dispatch(device, x, scores, bias, k, capacity, use_pad):
    results = ops.gate_dispatch(*on(device, x, scores, bias), k, capacity, use_pad)
    assert [result.dtype for result in results] == [x.dtype, *RESULT_DTYPES]
    assert all(result.is_contiguous() for result in results)
    return [result.cpu() for result in results]


@pytest.mark.parametrize(
    ("use_pad", "tokens", "scatter_index", "eighths"),
    [
        (
            True,
            [1, 2, 0, 1, 2, None],
            [[2, 0, 1, 0], [0, 3, 4, 0]],
            [[5, 0], [5, 2], [4, 3], [0, 0]],
        ),
        (
            False,
            [0, 1, None, None, 0, 1, None, 2],
            [[4, 1, 0, 0], [0, 5, 7, 0]],
            [[5, 2], [5, 2], [0, 3], [0, 0]],
        ),
    ],
    ids=["padded", "unpadded"],
)
def test_worked_example(device, use_pad, tokens, scatter_index, eighths):
    x = torch.randn(4, 8)
    scores = torch.tensor([[2, 5, 1], [5, 2, 1], [4, 1, 3], [4, 3, 1]]) / 8
    want = [
        [[0] * 8 if token is None else x[token].tolist() for token in tokens],
        (torch.tensor(eighths) / 8).tolist(),
        scatter_index,
        [4, 7, 8],
        [[1, 0], [0, 1], [0, 2], [0, 1]],
    ]
    got = gate_dispatch(device, x, scores, None, 2, 2, use_pad)
    assert [result.tolist() for result in got] == want

    arrays = ops.gate_dispatch(x.numpy(), scores.numpy(), None, 2, 2, use_pad)
    assert [array.tolist() for array in arrays] == want
    assert [torch.from_numpy(a).dtype for a in arrays[1:]] == RESULT_DTYPES
    assert all(array.flags.c_contiguous for array in arrays)


@pytest.mark.parametrize("use_pad", [True, False])
def test_token_counts(device, use_pad):
    bias = torch.randint(-64, 64, (12,)) / 64
    for tokens in [0, 1, 50, 2100]:
        # Most are below -1, where Paddle's kernel stops being a top-k.
        scores = torch.randint(-512, 64, (tokens, 12)) / 64
        x = torch.randn(tokens, 72).bfloat16()
        weights, ids = reference.gating(scores, 3, scoring="none", bias=bias)
        order = "choice_major" if use_pad else "token_major"
        rows, offsets, positions = reference.permute(
            x, ids, 12, capacity=11, padded=use_pad, order=order
        )
        kept = positions >= 0
        want = rows.view(-1, 72), weights * kept, (positions * kept).T, offsets, ids
        got = gate_dispatch(device, x, scores, bias, 3, 11, use_pad)
        for result, expected in zip(got, want, strict=True):
            assert torch.equal(result, expected.to(result.dtype))


def paddle_case(biased, capacity, use_pad):
    scores = torch.randn(40, 6).softmax(-1)
    # The fallback writes dropped slots too, and fails past the last expert's rows.
    scores[:, -1] = -0.5
    bias = torch.randn(6) / 20 if biased else None
    return torch.randn(40, 16), scores, bias, 2, capacity, use_pad


@pytest.mark.skipif(not importlib.util.find_spec("paddle"), reason="needs paddlepaddle")
def test_against_paddles_fallback(device, tmp_path):
    settings = itertools.product([False, True], [14, 40], [True, False])
    cases = [paddle_case(*setting) for setting in settings]
    arrays = [[v.numpy() if torch.is_tensor(v) else v for v in case] for case in cases]
    (tmp_path / "cases").write_bytes(pickle.dumps(arrays))
    script = Path(__file__).with_name("paddle_fallback.py")
    command = [sys.executable, script, "cases", "results"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    results = pickle.loads((tmp_path / "results").read_bytes())
    for case, paddles in zip(cases, results, strict=True):
        _, _, bias, _, capacity, use_pad = case
        ours = gate_dispatch(device, *case)
        drops = bool((ours[1] == 0).any())
        assert drops == (capacity == 14)
        agreement = {
            "y": use_pad and not drops,
            "combine_weights": bias is None and (use_pad or not drops),
            "scatter_index": use_pad,
            "expert_offset": True,
            "expert_id": True,
        }
        for name, got, want in zip(agreement, ours, paddles, strict=True):
            assert not agreement[name] or got.tolist() == want.tolist(), name


def test_a_gradient_is_refused_by_the_public_name():
    scores = torch.randn(4, 5, requires_grad=True)
    weights = ops.gate_dispatch(torch.randn(4, 7), scores, None, 2, 2, False)[1]
    with pytest.raises(NotImplementedError, match=r"asked of ops\.gate_dispatch$"):
        weights.sum().backward()


def test_the_greatest_capacity():
    x, scores = torch.randn(4, 7), torch.randn(4, 5)
    weights = ops.gate_dispatch(x, scores, None, 2, 2**24, False)[1]
    assert torch.equal(weights, scores.topk(2).values)
    with pytest.raises(ValueError, match="capacity must be from 1 to 16777216"):
        ops.gate_dispatch(x, scores, None, 2, 2**24 + 1, False)
