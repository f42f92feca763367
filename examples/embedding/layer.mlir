// A layer small enough to follow by hand. A token goes to the expert that its
// larger element names. Expert 0 gives 2 * relu(x), and expert 1 10 * relu(x).

func.func @layer(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w_in = arith.constant dense<[[[1.0, 0.0], [0.0, 1.0]],
                                [[1.0, 0.0], [0.0, 1.0]]]> : tensor<2x2x2xf32>
  %w_out = arith.constant dense<[[[2.0, 0.0], [0.0, 2.0]],
                                 [[10.0, 0.0], [0.0, 10.0]]]> : tensor<2x2x2xf32>

  %weights, %ids = moe.topk_gating %x k(1) renormalize
      : (tensor<?x2xf32>) -> (tensor<?x1xf32>, tensor<?x1xi32>)
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(2)
      : (tensor<?x2xf32>, tensor<?x1xi32>)
      -> (tensor<?x2xf32>, tensor<2xi32>, tensor<?x1xi32>)
  %up = moe.grouped_gemm %rows, %w_in, %offsets
      : (tensor<?x2xf32>, tensor<2x2x2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %inner = moe.activation %up : (tensor<?x2xf32>) -> tensor<?x2xf32> {
  ^bb0(%value: f32):
    %zero = arith.constant 0.0 : f32
    %relu = arith.maximumf %value, %zero : f32
    moe.yield %relu : f32
  }
  %down = moe.grouped_gemm %inner, %w_out, %offsets
      : (tensor<?x2xf32>, tensor<2x2x2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %slots = moe.unpermute %down, %positions
      : (tensor<?x2xf32>, tensor<?x1xi32>) -> tensor<?x1x2xf32>
  %y = moe.combine %slots, %weights
      : (tensor<?x1x2xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
