// The ops are inlined with their regions and, being pure, merged and dropped.

// RUN: moe-opt %s --inline --cse | FileCheck %s

// CHECK-NOT: @square
func.func private @square(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %unused:2 = moe.topk_gating %x k(1) : (tensor<?x4xf32>) -> (tensor<?x1xf32>, tensor<?x1xi32>)
  %0 = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %1 = arith.mulf %a, %a : f32
    moe.yield %1 : f32
  }
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @caller
// CHECK-NEXT: %[[SQUARE:.*]] = moe.activation %arg0
// CHECK:        arith.mulf
// CHECK:      return %[[SQUARE]], %[[SQUARE]]
func.func @caller(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %0 = call @square(%x) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %1 = call @square(%x) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}
