"""NumPy arrays in place of PyTorch tensors."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import torch

import reference
from inputs import DTYPES, Layer
from moe_mlir import CopyWarning, ops

NUMPY_DTYPES = {"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32}


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_experts(dtype):
    layer = Layer(dtype=dtype)
    for tokens in [0, 9]:
        operands = *layer.tokens(tokens), *layer.matrices()
        x, ids, weights, *matrices = (t.double().numpy() for t in operands)
        x, *matrices = (array.astype(NUMPY_DTYPES[dtype]) for array in (x, *matrices))
        got = ops.dispatch_ffn_combine(
            x, ids.astype(np.int32), weights.astype(np.float32), *matrices
        )
        assert got.dtype == x.dtype
        got = torch.from_numpy(got.astype(np.float32)).to(DTYPES[dtype])
        reference.assert_rows_close(got, reference.experts(*operands), roundings=2)


def test_layouts():
    logits = np.random.default_rng(0).standard_normal((6, 8), np.float32)
    want = np.argsort(-logits)[:, :2]
    read_only = np.frombuffer(logits.tobytes(), np.float32).reshape(6, 8)
    assert (ops.topk_gating(read_only, 2)[1] == want).all()

    misaligned = np.frombuffer(b"\0" + logits.tobytes(), np.float32, offset=1)
    for array in misaligned.reshape(6, 8), logits[::-1].copy()[::-1]:
        with pytest.warns(CopyWarning, match="logits"):
            assert (ops.topk_gating(array, 2)[1] == want).all()

    with pytest.raises(TypeError, match="logits"):
        ops.topk_gating(logits.astype(">f4"), 2)


def test_read_only_output_is_refused():
    layer = Layer(hidden=16, inner=8, dtype="f32")
    inputs = [tensor.numpy() for tensor in layer.inputs(3)]
    out = np.frombuffer(inputs[1].tobytes(), np.float32).reshape(3, 16)
    with pytest.raises(ValueError, match="out is read-only"):
        layer.compile("cpu")(*inputs, out=out)


def test_torch_is_not_imported():
    program = """
import sys, moe_mlir
assert "numpy" not in sys.modules
import numpy
_, ids = moe_mlir.ops.topk_gating(numpy.float32([[1, 3, 2]]), 2)
assert ids.tolist() == [[1, 2]] and "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
