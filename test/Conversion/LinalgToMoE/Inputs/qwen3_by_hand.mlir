// What the exported qwen3_*.mlir compute, written in the dialect.

func.func @main(%x: tensor<?x2048xbf16>, %down: tensor<128x2048x768xbf16>,
                %gate_up: tensor<128x1536x2048xbf16>,
                %router: tensor<128x2048xbf16>) -> tensor<?x2048xbf16> {
  %logits = moe.grouped_gemm %x, %router
      : (tensor<?x2048xbf16>, tensor<128x2048xbf16>) -> tensor<?x128xbf16>
  %weights, %ids = moe.topk_gating %logits k(8) renormalize
      : (tensor<?x128xbf16>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%gate_up, %down)
      : (tensor<?x2048xbf16>, tensor<?x8xi32>, tensor<?x8xf32>,
         tensor<128x1536x2048xbf16>, tensor<128x2048x768xbf16>)
      -> tensor<?x2048xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %exp, %one : f32
    %sigmoid = arith.divf %one, %denominator : f32
    %silu = arith.mulf %gate, %sigmoid : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x2048xbf16>
}
