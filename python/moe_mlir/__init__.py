"""Compiles Mixture-of-Experts layers and runs them on PyTorch or NumPy tensors."""

from . import _native, ops
from ._executable import CompileError, Executable, Function, TensorSpec, compile
from ._operands import CopyWarning

__version__ = _native.VERSION
__all__ = [
    "CompileError",
    "CopyWarning",
    "Executable",
    "Function",
    "TensorSpec",
    "compile",
    "ops",
]
