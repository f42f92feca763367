// A small layer whose routing is given.
func.func @layer(%x: tensor<?x64xbf16>, %ids: tensor<?x2xi64>,
                 %weights: tensor<?x2xf32>, %w_gate_up: tensor<4x64x64xbf16>,
                 %w_down: tensor<4x64x32xbf16>) -> tensor<?x64xbf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4)
      : (tensor<?x64xbf16>, tensor<?x2xi64>)
      -> (tensor<?x64xbf16>, tensor<4xi32>, tensor<?x2xi32>)
  %gate_up = moe.grouped_gemm %rows, %w_gate_up, %offsets
      : (tensor<?x64xbf16>, tensor<4x64x64xbf16>, tensor<4xi32>)
      -> tensor<?x64xbf16>
  %inner = moe.activation %gate_up : (tensor<?x64xbf16>) -> tensor<?x32xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %tanh = math.tanh %gate : f32
    %product = arith.mulf %tanh, %up : f32
    moe.yield %product : f32
  }
  %down = moe.grouped_gemm %inner, %w_down, %offsets
      : (tensor<?x32xbf16>, tensor<4x64x32xbf16>, tensor<4xi32>)
      -> tensor<?x64xbf16>
  %slots = moe.unpermute %down, %positions
      : (tensor<?x64xbf16>, tensor<?x2xi32>) -> tensor<?x2x64xbf16>
  %y = moe.combine %slots, %weights
      : (tensor<?x2x64xbf16>, tensor<?x2xf32>) -> tensor<?x64xbf16>
  return %y : tensor<?x64xbf16>
}
