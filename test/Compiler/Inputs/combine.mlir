func.func @combine(%slots: tensor<?x2x8xf32>, %weights: tensor<?x2xf32>) -> tensor<?x8xf32> {
  %y = moe.combine %slots, %weights : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
