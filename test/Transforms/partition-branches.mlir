// DEFINE: %{run} = moe-opt %s --inline --moe-partition="strategy=branch
// RUN: %{run} rank=2 rank-group=0,1,2" --canonicalize | FileCheck %s --check-prefix=IDLE
// RUN: %{run} rank=1 rank-group=0,1 guidance-all-reduce" --canonicalize | FileCheck %s --check-prefix=SUM
// RUN: not %{run} rank=1 rank-group=0,1,2 guidance-all-reduce" 2>&1 | FileCheck %s --check-prefix=THREE
// THREE: has 2 branches on 3 ranks, but 'guidance-all-reduce' needs two of each

!t = tensor<2x4xf32>

func.func private @predict(%text: !t) -> !t {
  %y = math.exp %text : !t
  return %y : !t
}

// IDLE-LABEL: @plain
// IDLE-NOT: math.exp
// IDLE: moe.broadcast {{.*}} root(0)
// IDLE-NOT: math.exp
// IDLE: moe.broadcast {{.*}} root(1)
// IDLE-NEXT: moe.guidance_mix

// SUM-LABEL: @plain
// SUM-NOT: math.exp %arg0
// SUM: math.exp %arg1
// SUM-NOT: moe.broadcast
// SUM: moe.all_reduce
// SUM-NEXT: return
func.func @plain(%prompt: !t, %blank: !t, %scale: tensor<f32>) -> !t {
  %c, %u = moe.branch_parallel %prompt, %blank branches(2) : (!t, !t) -> (!t, !t) {
  ^bb0(%text: !t):
    %y = func.call @predict(%text) : (!t) -> !t
    moe.branch_yield %y : !t
  }
  %y = moe.guidance_mix conditional(%c) unconditional(%u) scale(%scale) : (!t, !t, tensor<f32>) -> !t
  return %y : !t
}

// SUM-LABEL: @rescaled
// SUM: moe.broadcast {{.*}} root(0)
// SUM-NOT: moe.broadcast
// SUM: moe.all_reduce
func.func @rescaled(%prompt: !t, %blank: !t, %scale: tensor<f32>) -> !t {
  %c, %u = moe.branch_parallel %prompt, %blank branches(2) : (!t, !t) -> (!t, !t) {
  ^bb0(%text: !t):
    %y = func.call @predict(%text) : (!t) -> !t
    moe.branch_yield %y : !t
  }
  %y = moe.guidance_mix conditional(%c) unconditional(%u) scale(%scale) rescale(0.7)
      : (!t, !t, tensor<f32>) -> !t
  return %y : !t
}
