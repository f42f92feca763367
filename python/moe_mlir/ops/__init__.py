"""The ops of the dialect as functions on PyTorch tensors or NumPy arrays.

Each runs on its inputs' device. It is compiled at the first call with given
sizes, dtypes and options, and that code then serves every token count. In
shapes, "..." is any leading axes, E the experts, k the experts of a token, H the
hidden size and I the experts' inner size.

A matrix that is stored [in, out] is passed as its transposed view, `w.mT`, and
is read where it lies.
"""

from .._quantized import QuantizedTensor
from ._dispatch import align_blocks, combine, count_tokens, permute, unpermute
from ._experts import dispatch_ffn_combine, shared_expert
from ._gating import map_experts, pack_routing, route, topk_gating
from ._paddle import gate_dispatch
from ._quantization import (
    dequantize,
    fake_quantize,
    quantize,
    swizzle_scales,
    unswizzle_scales,
)
from ._setup import linear_expert_map, round_robin_expert_map, stack_experts
from ._stages import activation, grouped_gemm, linear
from ._vllm import (
    OCP_MX_SCHEMES,
    normalize_batched_scales_shape,
    normalize_scales_shape,
    quantize_input,
)
from ._weights import prepare_weight, quantize_weight, shard_weight

__all__ = [
    "OCP_MX_SCHEMES",
    "QuantizedTensor",
    "activation",
    "align_blocks",
    "combine",
    "count_tokens",
    "dequantize",
    "dispatch_ffn_combine",
    "fake_quantize",
    "gate_dispatch",
    "grouped_gemm",
    "linear",
    "linear_expert_map",
    "map_experts",
    "normalize_batched_scales_shape",
    "normalize_scales_shape",
    "pack_routing",
    "permute",
    "prepare_weight",
    "quantize",
    "quantize_input",
    "quantize_weight",
    "round_robin_expert_map",
    "route",
    "shard_weight",
    "shared_expert",
    "stack_experts",
    "swizzle_scales",
    "topk_gating",
    "unpermute",
    "unswizzle_scales",
]
