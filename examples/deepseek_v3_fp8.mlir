// DeepSeek-V3's routed experts in block FP8, as its checkpoint has them: a
// weight is one byte, and each 128 by 128 of them share an f32 scale. Both
// GEMMs' inputs are quantized on the way, with a scale for each 128 elements of
// a row. deepseek_v3.mlir has the router and the shared expert.
//
// The widths are the model's. The 32 experts are one rank's share of its 256,
// and take 1.4 GB.
//
//   moe-opt --moe-fuse=remarks examples/deepseek_v3_fp8.mlir
//   moe-run --tokens=16 --check examples/deepseek_v3_fp8.mlir

!tokens = tensor<?x7168xbf16>
!gate_up = tensor<32x4096x7168xf8E4M3FN>
!gate_up_scales = tensor<32x32x56xf32>
!down = tensor<32x7168x2048xf8E4M3FN>
!down_scales = tensor<32x56x16xf32>

func.func @deepseek_v3_fp8(
    %x: !tokens, %ids: tensor<?x8xi32>, %weights: tensor<?x8xf32>,
    // The scales are the checkpoint's weight_scale_inv.
    %w_gate_up: !gate_up, %gate_up_scales: !gate_up_scales,
    %w_down: !down, %down_scales: !down_scales) -> !tokens {

  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(32)
      : (!tokens, tensor<?x8xi32>)
      -> (tensor<?x7168xbf16>, tensor<32xi32>, tensor<?x8xi32>)

  // A quantized tensor is its codes, a format, and the scales that the format
  // calls for. An op that takes one names the format and lists the scales.
  %codes, %scales = moe.quantize %rows format(fp8_group128)
      : (tensor<?x7168xbf16>) -> (tensor<?x7168xf8E4M3FN>, tensor<?x56xf32>)
  %gate_up = moe.grouped_gemm %codes, %w_gate_up, %offsets
      input_format(fp8_group128, %scales)
      weight_format(fp8_block128, %gate_up_scales)
      : (tensor<?x7168xf8E4M3FN>, !gate_up, tensor<32xi32>, tensor<?x56xf32>,
         !gate_up_scales) -> tensor<?x4096xbf16>

  %inner = moe.activation %gate_up
      : (tensor<?x4096xbf16>) -> tensor<?x2048xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }

  %inner_codes, %inner_scales = moe.quantize %inner format(fp8_group128)
      : (tensor<?x2048xbf16>) -> (tensor<?x2048xf8E4M3FN>, tensor<?x16xf32>)
  %outputs = moe.grouped_gemm %inner_codes, %w_down, %offsets
      input_format(fp8_group128, %inner_scales)
      weight_format(fp8_block128, %down_scales)
      : (tensor<?x2048xf8E4M3FN>, !down, tensor<32xi32>, tensor<?x16xf32>,
         !down_scales) -> tensor<?x7168xbf16>

  // All eight ops fuse into one dispatch_ffn_combine.
  %slots = moe.unpermute %outputs, %positions
      : (tensor<?x7168xbf16>, tensor<?x8xi32>) -> tensor<?x8x7168xbf16>
  %y = moe.combine %slots, %weights
      : (tensor<?x8x7168xbf16>, tensor<?x8xf32>) -> !tokens
  return %y : !tokens
}
