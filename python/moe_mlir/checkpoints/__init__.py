"""Reads quantized experts from safetensors files. This needs PyTorch."""

from ._experts import load_experts
from ._files import CheckpointError

__all__ = ["CheckpointError", "load_experts"]
