"""Runs the MoE layers of Hugging Face transformers' models with moe-mlir."""

from ._block import CompiledBlock, compile_block
from ._experts import register

__all__ = ["CompiledBlock", "compile_block", "register"]
