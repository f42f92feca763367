func.func @collectives(%x: tensor<?x4xf32>, %sent: tensor<2xi32>, %n: index) {
  %0 = moe.all_reduce %x rank(2) rank_group([0, 2]) : tensor<?x4xf32>
  %1 = moe.all_reduce %x rank(2) rank_group([0, 2]) : tensor<?x4xf32>
  %2:2 = moe.all_gather %x, %sent rank(2) rank_group([0, 2])
      : (tensor<?x4xf32>, tensor<2xi32>) -> (tensor<?x4xf32>, tensor<?xi32>)
  %3 = moe.reduce_scatter %x tokens(%n) rank(2) rank_group([0, 2])
      : (tensor<?x4xf32>, index) -> tensor<?x4xf32>
  %total = moe.total_tokens %n
  %received = moe.all_to_all %sent rank(2) rank_group([0, 2]) : (tensor<2xi32>) -> tensor<2xi32>
  %4 = moe.all_to_all %x counts(%sent, %received) rows(%total) rank(2) rank_group([0, 2])
      : (tensor<?x4xf32>, tensor<2xi32>, tensor<2xi32>, index) -> tensor<?x4xf32>
  %5 = moe.broadcast %x root(0) rank(2) rank_group([0, 2]) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return
}

!t = tensor<2x4xf32>
func.func @branches(%a: !t, %b: !t, %scale: tensor<f32>) -> !t {
  %c, %u = moe.branch_parallel %a, %b branches(2) : (!t, !t) -> (!t, !t) {
  ^bb0(%x: !t):
    moe.branch_yield %x : !t
  }
  %y = moe.guidance_mix conditional(%c) unconditional(%u) scale(%scale) normalization(1.5)
      rescale(0.5) : (!t, !t, tensor<f32>) -> !t
  return %y : !t
}
