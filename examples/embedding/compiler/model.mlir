// The router sends a token to the expert that its larger element names. Expert
// 0 gives 2 * relu(x), and expert 1 10 * relu(x).

func.func @model(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %router = arith.constant dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf32>
  %w_in = arith.constant dense<[[[2.0, 0.0], [0.0, 2.0]],
                                [[5.0, 0.0], [0.0, 5.0]]]> : tensor<2x2x2xf32>
  %w_out = arith.constant dense<[[[1.0, 0.0], [0.0, 1.0]],
                                 [[2.0, 0.0], [0.0, 2.0]]]> : tensor<2x2x2xf32>
  %y = tiny.sparse_mlp %x, %router, %w_in, %w_out top 1
      : tensor<?x2xf32>, tensor<2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32>
  return %y : tensor<?x2xf32>
}
