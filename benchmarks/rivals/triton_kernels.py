"""The matmul_ogs kernels from Triton's repository, with the activation fused."""

from typing import Any

import torch

from schemes import Matrices
from suites import Case, Model
from workload import Layer, Weights

from .base import Call, Rival
from .vllm import import_fused_moe


class TritonKernels(Rival):
    compile_seconds = 5

    def supports(self, case: Case) -> bool:
        shape, scheme = case.model
        return scheme.name in ("bf16", "mxfp4") and not shape.shared and not case.host

    def load(self, models: list[Model]) -> str:
        # This also offers vLLM's copy of triton_kernels, if there is no other.
        self.moe, name = import_fused_moe()
        import triton
        from triton_kernels import matmul_ogs, swiglu, tensor, topk
        from triton_kernels.tensor_details import layout
        from vllm.model_executor.layers.fused_moe.experts import (
            gpt_oss_triton_kernels_moe as bridge,
        )

        from .swiglu_kernel import swiglu as plain_swiglu

        self.ogs, self.tensor, self.layout = matmul_ogs, tensor, layout
        self.topk, self.make_routing = topk.topk, bridge.make_routing_data
        specs, fused = matmul_ogs.FnSpecs, matmul_ogs.FusedActivation
        self.plain = fused(specs("plain", plain_swiglu, (), reduction_n=2))
        self.clamped = fused(
            specs("swiglu", swiglu.swiglu_fn, ("alpha", "limit"), reduction_n=2),
            (1.702, 7.0),
        )
        return (
            f"matmul_ogs on Triton {triton.__version__}, on weights that it repacked; "
            f"routed by {name} where k is no power of two"
        )

    def repack(self, model: Model, weights: Weights) -> Weights:
        def interleave(halves: torch.Tensor) -> torch.Tensor:
            return torch.stack(halves.chunk(2, 1), 2).flatten(1, 2)

        gate_up = weights.gate_up
        if not model.shape.gpt_oss:
            gate_up = Matrices(*(t if t is None else interleave(t) for t in gate_up))
        return Weights(self._as_operands(gate_up), self._as_operands(weights.down))

    def _as_operands(self, matrices: Matrices) -> Matrices:
        values, scales, bias = matrices
        bias = None if bias is None else bias.float()
        if scales is None:
            return Matrices(values.mT, None, bias)

        def swizzle(tensor: torch.Tensor, dtype: Any, default_layout: Any) -> Any:
            layout, options = default_layout(mx_axis=1)
            wrapped = self.tensor.wrap_torch_tensor(tensor.mT, dtype)
            return self.tensor.convert_layout(wrapped, layout, **options)

        layouts, fp4 = self.layout, self.tensor.FP4
        return Matrices(
            swizzle(values, fp4, layouts.make_default_matmul_mxfp4_w_layout),
            swizzle(scales, None, layouts.make_default_matmul_mxfp4_w_scale_layout),
            bias,
        )

    def _route(self, logits: torch.Tensor, k: int) -> Any:
        """Returns the routing, and the indices to gather and to scatter by."""
        experts = logits.shape[1]
        if k & (k - 1):
            scores, ids, _ = self.moe.fused_topk(logits, logits, k, True)
            return self.make_routing(ids, scores, experts)
        chosen = self.topk(logits, k)
        order = chosen.mask_metadata
        slots, rows = order.col_sorted_indx, order.row_sorted_indx
        groups = self.tensor.make_ragged_tensor_metadata(order.col_sum, len(slots))
        scores = chosen.vals.flatten().index_select(0, slots)
        return (
            self.ogs.RoutingData(scores, order.col_sum, experts, k, groups),
            self.ogs.GatherIndx(slots, rows),
            self.ogs.ScatterIndx(rows, slots),
        )

    def bind(self, case: Case, layer: Layer) -> list[Call]:
        shape, (logits, x, (gate_up, down, _)) = case.model.shape, layer
        activation = self.clamped if shape.gpt_oss else self.plain

        def multiply(rows: torch.Tensor, by: Matrices, **options: Any) -> torch.Tensor:
            precision = self.ogs.PrecisionConfig(weight_scale=by.scales)
            return self.ogs.matmul_ogs(
                rows, by.values, by.bias, precision_config=precision, **options
            )

        def run() -> torch.Tensor:
            routing, gather, scatter = self._route(logits, shape.k)
            first = {"gather_indx": gather, "fused_activation": activation}
            second = {"scatter_indx": scatter, "gammas": routing.gate_scal}
            inner = multiply(x, gate_up, routing_data=routing, **first)
            return multiply(inner, down, routing_data=routing, **second)

        return [run]
