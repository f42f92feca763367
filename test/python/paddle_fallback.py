"""Runs Paddle's Python moe_gate_dispatch on pickled cases: IN OUT.

It is a program of its own, since Paddle and PyTorch need not load side by side.
"""

import pickle
import sys
from pathlib import Path

import paddle
from paddle.incubate.nn.functional.moe_gate_dispatch import math_moe_gate_dispatch


def run(x, gate_logits, corr_bias, *options):
    bias = None if corr_bias is None else paddle.to_tensor(corr_bias)
    tensors = paddle.to_tensor(x), paddle.to_tensor(gate_logits), bias
    return [result.numpy() for result in math_moe_gate_dispatch(*tensors, *options)]


cases = pickle.loads(Path(sys.argv[1]).read_bytes())
Path(sys.argv[2]).write_bytes(pickle.dumps([run(*case) for case in cases]))
