// A SwiGLU layer: 8 experts, 2 for each token, hidden width 256, inner width 128.
func.func @layer(%x: tensor<?x256xbf16>, %logits: tensor<?x8xf32>,
                 %w_gate_up: tensor<8x256x256xbf16>,
                 %w_down: tensor<8x256x128xbf16>) -> tensor<?x256xbf16> {
  %weights, %ids = moe.topk_gating %logits k(2) renormalize
      : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down)
      : (tensor<?x256xbf16>, tensor<?x2xi32>, tensor<?x2xf32>,
         tensor<8x256x256xbf16>, tensor<8x256x128xbf16>) -> tensor<?x256xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x256xbf16>
}
