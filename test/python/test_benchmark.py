"""The benchmark's command, on the CPU with a tiny layer."""

import json
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"

WRONG_VLLM = """
import torch
def fused_topk(x, logits, k, renormalize): return *logits.topk(k), None
def fused_experts(x, *rest): return torch.zeros_like(x)
"""


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True)


def test_a_wrong_peer_is_reported_and_the_rest_are_timed(tmp_path):
    layers = tmp_path / "vllm/model_executor/layers"
    layers.mkdir(parents=True)
    (layers / "fused_moe.py").write_text(WRONG_VLLM)
    (tmp_path / "vllm/__init__.py").write_text("__version__ = 'wrong'")
    path = tmp_path / "report.json"
    options = "--device cpu --dtype f32 --shapes 4,2,32,16 --tokens 5 --runs 2"
    printed = python(
        *[BENCHMARKS / "layer.py", "-o", path, *options.split()],
        *["--peers", "vllm", "eager", "--peers-path", tmp_path],
    )

    (cell,) = json.loads(path.read_text())["cells"]
    assert cell["flops"] == 6 * 5 * 2 * 32 * 16
    assert "relative error is 1" in cell["rivals"]["vllm"]["failure"]
    for name in "moe-mlir", "eager":
        assert len(cell["rivals"][name]["us"]) == len(cell["floor_us"]) == 2
        assert cell["rivals"][name]["worst_row_error"] < 1e-5
    assert "| 4,2,32,16 | 5 | failed |" in printed
    assert python(BENCHMARKS / "table.py", path) == printed
