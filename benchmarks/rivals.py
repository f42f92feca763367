"""The implementations that are timed, each from logits to the layer's output."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import torch

from workload import Layer, Shape, route

LAYER = """
func.func @layer(%logits: {logits}, %x: {x}, %w_gate_up: {gate_up}, %w_down: {down})
    -> {x} {{
  %weights, %ids = moe.topk_gating %logits k({k}) renormalize
      : ({logits}) -> (tensor<?x{k}xf32>, tensor<?x{k}xi32>)
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w_gate_up, %w_down)
      : ({x}, tensor<?x{k}xi32>, tensor<?x{k}xf32>, {gate_up}, {down}) -> {x} {{
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }}
  return %y : {x}
}}
"""


class Rival(Protocol):
    description: str

    def bind(self, shape: Shape, layer: Layer) -> Callable[[], torch.Tensor]:
        """Returns a function that runs `layer`."""


class MoeMlir:
    """Gating and experts compiled together, once for all token counts."""

    def __init__(
        self, shapes: list[Shape], device: str, dtype: str, options: dict[str, str]
    ) -> None:
        import moe_mlir

        self.description = f"moe-mlir {moe_mlir.__version__}"
        target = "sm_90a" if device == "cuda" else "cpu"

        def compile_layer(shape: Shape) -> moe_mlir.Executable:
            _, experts, k, hidden, inner = shape
            source = LAYER.format(
                k=k,
                logits=f"tensor<?x{experts}xf32>",
                x=f"tensor<?x{hidden}x{dtype}>",
                gate_up=f"tensor<{experts}x{2 * inner}x{hidden}x{dtype}>",
                down=f"tensor<{experts}x{hidden}x{inner}x{dtype}>",
            )
            return moe_mlir.compile(source, target=target, options=options)

        with ThreadPoolExecutor() as pool:
            self.compiled = {
                shape: pool.submit(compile_layer, shape) for shape in shapes
            }

    def bind(self, shape: Shape, layer: Layer) -> Callable[[], torch.Tensor]:
        executable = self.compiled[shape].result()
        return lambda: executable(layer.logits, layer.x, *layer.weights)


def _route_and_run(
    experts: torch.nn.Module, k: int, logits: torch.Tensor, x: torch.Tensor
) -> torch.Tensor:
    scores, ids = route(logits, k)
    output: torch.Tensor = experts(x, ids, scores)
    return output


class Transformers:
    """The experts of Hugging Face's Qwen3 behind a router in PyTorch."""

    def __init__(self, implementation: str, compiled: bool) -> None:
        import transformers
        from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeExperts

        self.description = (
            f"transformers {transformers.__version__}'s {implementation} experts "
            f"on PyTorch {torch.__version__}" + ", under torch.compile" * compiled
        )
        self.config = transformers.Qwen3MoeConfig(experts_implementation=implementation)
        self.experts_class = Qwen3MoeExperts
        self.run: Callable[..., torch.Tensor] = _route_and_run
        if compiled:
            # Each cell gets code for its own sizes, which is the peer's best.
            # Cells compile in processes of their own, so each needs no pool.
            torch._dynamo.config.recompile_limit = 256
            torch._inductor.config.compile_threads = 1
            self.run = torch.compile(_route_and_run, dynamic=False, fullgraph=True)

    def bind(self, shape: Shape, layer: Layer) -> Callable[[], torch.Tensor]:
        with torch.device("meta"):
            experts = self.experts_class(self.config)
        experts.num_experts = shape.experts
        experts.gate_up_proj, experts.down_proj = (
            torch.nn.Parameter(matrix, requires_grad=False) for matrix in layer.weights
        )
        return lambda: self.run(experts, shape.k, layer.logits, layer.x)


class Vllm:
    """vLLM's Triton kernel between its CUDA routines, configured as shipped."""

    def __init__(self) -> None:
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")  # It logs to stdout.
        import vllm
        from vllm.model_executor.layers.fused_moe import fused_experts, fused_topk

        self.description = f"vLLM {vllm.__version__}'s fused_topk and fused_experts"
        self.fused_topk, self.fused_experts = fused_topk, fused_experts

    def bind(self, shape: Shape, layer: Layer) -> Callable[[], torch.Tensor]:
        def run() -> torch.Tensor:
            scores, ids, _ = self.fused_topk(layer.x, layer.logits, shape.k, True)
            y: torch.Tensor = self.fused_experts(layer.x, *layer.weights, scores, ids)
            return y

        return run


PEERS: dict[str, Callable[[], Rival]] = {
    "torch.compile": lambda: Transformers("grouped_mm", compiled=True),
    "eager": lambda: Transformers("eager", compiled=False),
    "vllm": Vllm,
}
DEFAULT_PEERS = {"cuda": ["torch.compile", "vllm"], "cpu": ["eager"]}
