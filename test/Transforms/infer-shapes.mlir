// RUN: moe-opt %s --split-input-file --moe-infer-shapes | FileCheck %s
// The result is a fixed point.
// RUN: moe-opt %s --split-input-file --moe-infer-shapes --moe-infer-shapes | FileCheck %s

// CHECK-LABEL: @forwards
// CHECK-SAME: -> tensor<2x5x8xf16> {
// CHECK-NEXT: moe.topk_gating {{.*}} -> (tensor<2x5x2xf16>, tensor<2x5x2xi64>)
// CHECK-NEXT: moe.permute {{.*}} -> (tensor<20x8xf16>, tensor<4xi32>, tensor<2x5x2xi32>)
// CHECK-NEXT: moe.grouped_gemm {{.*}} -> tensor<20x16xf16>
// CHECK-NEXT: moe.activation {{.*}} -> tensor<20x8xf16>
// CHECK:      moe.unpermute {{.*}} -> tensor<2x5x2x8xf16>
// CHECK-NEXT: %[[Y:.*]] = moe.combine {{.*}} -> tensor<2x5x8xf16>
// CHECK-NEXT: return %[[Y]]
func.func @forwards(%x: tensor<2x5x8xf16>, %logits: tensor<2x5x4xf16>, %w: tensor<4x16x8xf16>) -> tensor<?x?x?xf16> {
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<2x5x4xf16>) -> (tensor<?x?x?xf16>, tensor<?x?x?xi64>)
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (tensor<2x5x8xf16>, tensor<?x?x?xi64>) -> (tensor<?x?xf16>, tensor<?xi32>, tensor<?x?x?xi32>)
  %0 = moe.grouped_gemm %rows, %w, %offsets : (tensor<?x?xf16>, tensor<4x16x8xf16>, tensor<?xi32>) -> tensor<?x?xf16>
  %1 = moe.activation %0 : (tensor<?x?xf16>) -> tensor<?x?xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  %2 = moe.unpermute %1, %positions : (tensor<?x?xf16>, tensor<?x?x?xi32>) -> tensor<?x?x?x?xf16>
  %3 = moe.combine %2, %weights : (tensor<?x?x?x?xf16>, tensor<?x?x?xf16>) -> tensor<?x?x?xf16>
  return %3 : tensor<?x?x?xf16>
}

// -----

// The weights fix the width of the tokens, and the permute the experts.
// CHECK-LABEL: @backwards(%arg0: tensor<?x?xf16>,
// CHECK-SAME: -> tensor<?x6xf16> {
// CHECK-NEXT: tensor.cast %arg0 : tensor<?x?xf16> to tensor<?x8xf16>
// CHECK-NEXT: moe.permute {{.*}} -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
// CHECK-NEXT: tensor.cast %arg2 : tensor<?x6x8xf16> to tensor<4x6x8xf16>
// CHECK-NEXT: moe.grouped_gemm %rows,
func.func @backwards(%x: tensor<?x?xf16>, %ids: tensor<?x2xi32>, %w: tensor<?x6x8xf16>) -> tensor<?x?xf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (tensor<?x?xf16>, tensor<?x2xi32>) -> (tensor<?x?xf16>, tensor<?xi32>, tensor<?x?xi32>)
  %0 = moe.grouped_gemm %rows, %w, %offsets : (tensor<?x?xf16>, tensor<?x6x8xf16>, tensor<?xi32>) -> tensor<?x?xf16>
  return %0 : tensor<?x?xf16>
}

// -----

// CHECK-LABEL: @casts_and_elementwise_ops
// CHECK-SAME: -> tensor<5x8xf32> {
// CHECK-NEXT: %[[Y:.*]] = moe.combine %arg0, %arg1 {{.*}} -> tensor<5x8xf16>
// CHECK-NEXT: %[[RESIDUAL:.*]] = tensor.cast %arg2 : tensor<?x?xf16> to tensor<5x8xf16>
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[Y]], %[[RESIDUAL]] : tensor<5x8xf16>
// CHECK-NEXT: %[[WIDE:.*]] = arith.extf %[[SUM]] : tensor<5x8xf16> to tensor<5x8xf32>
// CHECK-NEXT: return %[[WIDE]]
func.func @casts_and_elementwise_ops(%slots: tensor<5x2x8xf16>, %weights: tensor<5x2xf32>, %residual: tensor<?x?xf16>) -> tensor<*xf32> {
  %0 = tensor.cast %slots : tensor<5x2x8xf16> to tensor<*xf16>
  %1 = tensor.cast %0 : tensor<*xf16> to tensor<?x2x?xf16>
  %2 = moe.combine %1, %weights : (tensor<?x2x?xf16>, tensor<5x2xf32>) -> tensor<?x?xf16>
  %3 = arith.addf %2, %residual : tensor<?x?xf16>
  %4 = arith.extf %3 : tensor<?x?xf16> to tensor<?x?xf32>
  %5 = tensor.cast %4 : tensor<?x?xf32> to tensor<*xf32>
  return %5 : tensor<*xf32>
}

// -----

// CHECK-LABEL: @caller
// CHECK-SAME: -> tensor<?x2xf32> {
// CHECK-NEXT: %[[WEIGHTS:.*]] = call @callee(%arg0) : (tensor<?x4xf32>) -> tensor<?x2xf32>
// CHECK-NEXT: %[[HIDDEN:.*]] = tensor.cast %[[WEIGHTS]] : tensor<?x2xf32> to tensor<?x?xf32>
// CHECK-NEXT: call @external(%[[HIDDEN]])
// CHECK-NEXT: return %[[WEIGHTS]]
func.func @caller(%logits: tensor<?x4xf32>) -> tensor<?x?xf32> {
  %0 = call @callee(%logits) : (tensor<?x4xf32>) -> tensor<?x?xf32>
  call @external(%0) : (tensor<?x?xf32>) -> ()
  return %0 : tensor<?x?xf32>
}

// CHECK: @callee(%arg0: tensor<?x4xf32>) -> tensor<?x2xf32>
func.func private @callee(%logits: tensor<?x4xf32>) -> tensor<?x?xf32> {
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<?x4xf32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  return %weights : tensor<?x?xf32>
}

func.func private @external(tensor<?x?xf32>)

// -----

// CHECK-LABEL: @address_taken(%arg0: tensor<4xf32>) -> tensor<?xf32>
func.func @address_taken(%x: tensor<4xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %self = constant @address_taken : (tensor<4xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @returns_disagree({{.*}}) -> tensor<?xf32>
func.func @returns_disagree(%condition: i1, %a: tensor<4xf32>, %b: tensor<5xf32>) -> tensor<?xf32> {
  cf.cond_br %condition, ^first, ^second
^first:
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>
^second:
  %1 = tensor.cast %b : tensor<5xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// The cast may never run, so it says nothing about the number of tokens.
// CHECK-LABEL: @conditional_cast
// CHECK-NEXT: moe.topk_gating %arg0 {{.*}} -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @conditional_cast(%logits: tensor<?x4xf32>, %condition: i1) {
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<?x4xf32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  scf.if %condition {
    %0 = tensor.cast %weights : tensor<?x?xf32> to tensor<1x2xf32>
    func.call @external(%0) : (tensor<1x2xf32>) -> ()
  }
  return
}

func.func private @external(tensor<1x2xf32>)
