"""Compiles Mixture-of-Experts layers and runs them on PyTorch or NumPy tensors."""

import sys

from . import _native, ops
from ._activations import Activation, TraceError, trace_activation
from ._executable import CompileError, Executable, Function, TensorSpec, compile
from ._operands import CopyWarning
from ._program import Program, trace

# Otherwise the ops are registered when PyTorch first has to see one.
if "torch" in sys.modules:
    from ._torch import custom_ops  # noqa: F401

__version__ = _native.VERSION
__all__ = [
    "Activation",
    "CompileError",
    "CopyWarning",
    "Executable",
    "Function",
    "Program",
    "TensorSpec",
    "TraceError",
    "compile",
    "ops",
    "trace",
    "trace_activation",
]
