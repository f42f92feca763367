"""vLLM's Triton kernel between its CUDA routines."""

import json
import os
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from schemes import FP8_BLOCK
from suites import Case, Model
from workload import Layer, run_in_block

from .base import Call, Rival


def import_fused_moe() -> tuple[ModuleType, str]:
    """Returns vLLM's MoE package and its name with the version."""
    os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")  # It logs to stdout.
    os.environ.setdefault("VLLM_USE_DEEP_GEMM", "0")  # That coarsens the scales.
    import vllm
    from vllm.model_executor.layers import fused_moe

    return fused_moe, f"vLLM {vllm.__version__}"


class Vllm(Rival):
    compile_seconds = 3

    def supports(self, case: Case) -> bool:
        shape, scheme = case.model
        return scheme.name not in ("mxfp4", "w4a8") and not shape.gpt_oss

    def load(self, models: list[Model]) -> str:
        self.moe, name = import_fused_moe()
        return (
            f"{name}'s fused_topk and fused_experts, with the faster of its own tile "
            "sizes and those that it ships for the H200; a block's router and shared "
            "expert are PyTorch's"
        )

    def bind(self, case: Case, layer: Layer) -> list[Call]:
        (shape, scheme), (logits, x, weights) = case.model, layer
        gate_up, down, block = weights
        quantization = None
        if scheme.name == "fp8":
            quantization = self.moe.config.fp8_w8a8_moe_quant_config(
                gate_up.scales, down.scales, block_shape=[FP8_BLOCK, FP8_BLOCK]
            )
        elif scheme.name == "w8a8":
            quantization = self.moe.config.int8_w8a8_moe_quant_config(
                gate_up.scales, down.scales, None, None, per_act_token_quant=True
            )

        def experts(logits: torch.Tensor) -> torch.Tensor:
            scores, ids, _ = self.moe.fused_topk(x, logits, shape.k, True)
            return self.moe.fused_experts(
                x, gate_up.values, down.values, scores, ids, quant_config=quantization
            )

        def run() -> torch.Tensor:
            return run_in_block(shape, x, block, experts) if block else experts(logits)

        def run_with(tiles: dict[str, int]) -> torch.Tensor:
            with self.moe.override_config(tiles):
                return run()

        tiles = None if case.host else self._tuned_for_h200(case)
        return [run, partial(run_with, tiles)] if tiles else [run]

    def _tuned_for_h200(self, case: Case) -> Any:
        """The H200 has the H100's multiprocessors, and tuned files for more shapes."""
        shape, scheme = case.model
        kind = ",dtype=fp8_w8a8,block_shape=[128,128]" * (scheme.name == "fp8")
        name = f"E={shape.experts},N={shape.inner},device_name=NVIDIA_H200{kind}.json"
        path = Path(self.moe.__file__ or "").parent / "configs" / name
        if not path.exists():
            return None
        tuned = json.loads(path.read_text())
        counts = filter(str.isdecimal, tuned)
        return tuned[min(counts, key=lambda count: abs(int(count) - case.tokens))]
