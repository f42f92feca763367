"""What is particular to the CPU: its tiles and its threads."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import moe_mlir
import reference
from inputs import DTYPES, Layer
from reference import assert_rows_close


@pytest.mark.parametrize(
    ("n", "k", "dtype"),
    [(1, 1, "f32"), (2, 7, "bf16"), (49, 33, "f16"), (100, 4099, "f32")],
)
def test_every_remainder_of_a_tile(n, k, dtype):
    counts = torch.arange(30)
    x = torch.randn(int(counts.sum()), k).to(DTYPES[dtype])
    w = torch.randn(len(counts), n, k).to(DTYPES[dtype])
    got = moe_mlir.ops.grouped_gemm(x, w, counts.cumsum(0))
    groups = zip(x.double().split(counts.tolist()), w.double(), strict=True)
    assert_rows_close(got, torch.cat([rows @ weight.T for rows, weight in groups]))


@pytest.mark.parametrize("fuse", [True, False])
def test_one_expert_whose_accumulators_have_one_shape(fuse):
    layer = Layer(experts=1, k=1, hidden=64, inner=32, dtype="f32")
    inputs = layer.inputs(9)
    got = layer.compile("cpu", fuse=fuse)(*inputs)
    assert_rows_close(got, layer.expected(*inputs))


def test_a_tokens_bits_do_not_depend_on_its_batch():
    layer = Layer(hidden=100, inner=52, dtype="f32")
    function, (logits, x, *parameters) = layer.compile("cpu"), layer.inputs(61)
    whole = function(logits, x, *parameters)
    for tokens in (1, 2, 7, 30):
        part = function(logits[-tokens:], x[-tokens:], *parameters)
        assert reference.same_bits(part, whole[-tokens:])


RUN_LAYER = """
import sys
from pathlib import Path
import numpy as np
import moe_mlir

folder = Path(sys.argv[1])
layer = moe_mlir.compile(folder / "layer.mlir", target="cpu")
np.save(folder / "output.npy", layer(*np.load(folder / "inputs.npz").values()))
"""


@pytest.mark.parametrize("threads", [1, 7])
def test_bits_do_not_depend_on_the_thread_count(threads, tmp_path):
    layer = Layer(hidden=200, inner=120, dtype="f32", bias="f32")
    inputs = layer.inputs(300)
    (tmp_path / "layer.mlir").write_text(layer.source())
    np.savez(tmp_path / "inputs.npz", *inputs)
    environment = os.environ | {"MOE_NUM_THREADS": str(threads)}
    command = [sys.executable, "-c", RUN_LAYER, tmp_path]
    subprocess.run(command, env=environment, check=True)

    got = torch.from_numpy(np.load(tmp_path / "output.npy"))
    assert_rows_close(got, layer.expected(*inputs))
    assert reference.same_bits(got, layer.compile("cpu")(*inputs))
