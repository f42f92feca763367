// One Mixture-of-Experts block of gpt-oss-20b: 32 experts, of which each token
// visits 4. The weights are MXFP4, as in the checkpoint: two 4-bit floats in a
// byte, and a power of two as the scale of each 32 in a row. They take 0.4 GB,
// and are never expanded in memory. The tokens stay in bf16.
//
//   moe-run --tokens=16 --check examples/gpt_oss_20b_mxfp4.mlir

!tokens = tensor<?x2880xbf16>
!gate_up = tensor<32x5760x1440xi8>
!gate_up_scales = tensor<32x5760x90xf8E8M0FNU>
!down = tensor<32x2880x1440xi8>
!down_scales = tensor<32x2880x90xf8E8M0FNU>

func.func @gpt_oss_20b_mxfp4(
    %x: !tokens, %router: tensor<32x2880xbf16>, %router_bias: tensor<32xbf16>,
    // The checkpoint's gate_up_proj_blocks with its last two axes merged, and
    // gate_up_proj_scales. Rows of the gate and of up alternate.
    %w_gate_up: !gate_up, %gate_up_scales: !gate_up_scales,
    %b_gate_up: tensor<32x5760xbf16>,
    %w_down: !down, %down_scales: !down_scales,
    %b_down: tensor<32x2880xbf16>) -> !tokens {

  %logits = moe.grouped_gemm %x, %router bias(%router_bias)
      : (!tokens, tensor<32x2880xbf16>, tensor<32xbf16>) -> tensor<?x32xf32>
  %weights, %ids = moe.topk_gating %logits k(4) scoring(softmax_after_topk)
      : (tensor<?x32xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)

  // The activation is g * sigmoid(1.702 * g) * (u + 1), where g is the gate
  // capped at 7, and u is up clamped to [-7, 7].
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down) b_gate_up(%b_gate_up) b_down(%b_down)
      w_gate_up_format(mxfp4, %gate_up_scales)
      w_down_format(mxfp4, %down_scales) interleaved
      : (!tokens, tensor<?x4xi32>, tensor<?x4xf32>, !gate_up, !down,
         tensor<32x5760xbf16>, tensor<32x2880xbf16>, !gate_up_scales,
         !down_scales) -> !tokens {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %most = arith.constant 7.0 : f32
    %least = arith.constant -7.0 : f32
    %slope = arith.constant -1.702 : f32
    %g = arith.minimumf %gate, %most : f32
    %capped = arith.minimumf %up, %most : f32
    %u = arith.maximumf %capped, %least : f32
    %exponent = arith.mulf %g, %slope : f32
    %exp = math.exp %exponent : f32
    %denominator = arith.addf %one, %exp : f32
    %gated = arith.divf %g, %denominator : f32
    %shifted = arith.addf %u, %one : f32
    %product = arith.mulf %gated, %shifted : f32
    moe.yield %product : f32
  }
  return %y : !tokens
}
