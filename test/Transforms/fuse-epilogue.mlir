// RUN: moe-opt %s -moe-fuse=remarks -canonicalize -verify-diagnostics | FileCheck %s

!slots = tensor<4x2x8xbf16>
!weights = tensor<4x2xf32>
!sum = tensor<4x8xbf16>
#all = affine_map<(t, h) -> (t, h)>

// CHECK-LABEL: func @scale_and_residual(
// CHECK-NEXT:  moe.topk_gating %arg1 k(2) scale(5.0
// CHECK-NEXT:  %[[Y:.*]] = moe.combine %arg0, %{{.*}} addend(%arg2)
// CHECK-NEXT:  return %[[Y]]
func.func @scale_and_residual(%slots: !slots, %logits: tensor<4x6xf32>, %x: !sum) -> !sum {
  %factor = arith.constant 2.5 : f64
  %weights, %ids = moe.topk_gating %logits k(2) scale(2.0) : (tensor<4x6xf32>) -> (!weights, tensor<4x2xi32>)
  %sum = moe.combine %slots, %weights : (!slots, !weights) -> !sum
  // expected-remark @+1 {{fused addf into 'moe.combine'}}
  %y = linalg.generic {indexing_maps = [#all, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sum, %x : !sum, !sum) outs(%sum : !sum) {
  ^bb0(%a: bf16, %b: bf16, %unused: bf16):
    %narrow = arith.truncf %factor : f64 to bf16
    %scaled = arith.mulf %narrow, %a : bf16
    %total = arith.addf %b, %scaled : bf16
    linalg.yield %total : bf16
  } -> !sum
  return %y : !sum
}

// CHECK-LABEL: func @given_weights(
// CHECK:       %[[QUARTER:.*]] = arith.constant 2.5{{0*}}e-01 : f32
// CHECK:       %[[FILL:.*]] = linalg.fill ins(%[[QUARTER]]
// CHECK-NEXT:  %[[WEIGHTS:.*]] = arith.mulf %arg1, %[[FILL]]
// CHECK-NEXT:  %[[Y:.*]] = moe.combine %arg0, %[[WEIGHTS]]
// CHECK-NEXT:  return %[[Y]]
func.func @given_weights(%slots: !slots, %weights: !weights) -> !sum {
  %four = arith.constant dense<4.0> : !sum
  %sum = moe.combine %slots, %weights : (!slots, !weights) -> !sum
  // expected-remark @+1 {{fused mulf into 'moe.combine'}}
  %y = arith.divf %sum, %four : !sum
  return %y : !sum
}

// CHECK-LABEL: func @two_sums_and_a_reshape(
// CHECK:       %[[X:.*]] = tensor.reshape %arg2
// CHECK-NEXT:  %[[FIRST:.*]] = moe.combine %arg0, %arg1 addend(%[[X]])
// CHECK-NEXT:  %[[SECOND:.*]] = moe.combine %arg0 addend(%[[FIRST]])
// CHECK-NEXT:  %[[Y:.*]] = tensor.collapse_shape %[[SECOND]]
// CHECK-NEXT:  return %[[Y]]
func.func @two_sums_and_a_reshape(%slots: !slots, %weights: !weights, %x: tensor<32xbf16>) -> tensor<32xbf16> {
  %first = moe.combine %slots, %weights : (!slots, !weights) -> !sum
  %second = moe.combine %slots addend(%first) : (!slots, !sum) -> !sum
  %flat = tensor.collapse_shape %second [[0, 1]] : !sum into tensor<32xbf16>
  // expected-remark @+1 {{fused addf into 'moe.combine'}}
  %y = arith.addf %flat, %x : tensor<32xbf16>
  return %y : tensor<32xbf16>
}

// CHECK-LABEL: func @scaled_addend(
// CHECK:       arith.mulf {{.*}} : tensor<4x8xbf16>
func.func @scaled_addend(%slots: !slots, %weights: !weights, %x: !sum) -> !sum {
  %two = arith.constant dense<2.0> : !sum
  // expected-note @+1 {{see here}}
  %sum = moe.combine %slots, %weights addend(%x) : (!slots, !weights, !sum) -> !sum
  // expected-remark @+1 {{the mulf is not fused: the sum already has an addend}}
  %y = arith.mulf %sum, %two : !sum
  return %y : !sum
}

// CHECK-LABEL: func @no_weights(
// CHECK:       arith.mulf {{.*}} : tensor<4x8xbf16>
func.func @no_weights(%slots: !slots) -> !sum {
  %two = arith.constant dense<2.0> : !sum
  // expected-note @+1 {{see here}}
  %sum = moe.combine %slots : (!slots) -> !sum
  // expected-remark @+1 {{the mulf is not fused: the sum has no weights to scale}}
  %y = arith.mulf %sum, %two : !sum
  return %y : !sum
}

// CHECK-LABEL: func @broadcast(
// CHECK-NOT:   addend
func.func @broadcast(%slots: !slots, %bias: tensor<8xbf16>) -> !sum {
  %sum = moe.combine %slots : (!slots) -> !sum
  %y = linalg.elementwise kind=#linalg.elementwise_kind<add>
      indexing_maps = [#all, affine_map<(t, h) -> (h)>, #all]
      ins(%sum, %bias : !sum, tensor<8xbf16>) outs(%sum : !sum) -> !sum
  return %y : !sum
}
