// RUN: moe-opt %s -split-input-file -convert-moe-to-gpu -cse \
// RUN: | FileCheck %s

// The softmax is taken across the lanes that hold the chosen logits.
// CHECK-LABEL: func @softmax_after_topk(
// CHECK: llvm.func @moe_gate(
// CHECK-NOT: llvm.nvvm.ex2
// CHECK: nvvm.shfl.sync bfly
// CHECK: llvm.nvvm.ex2
// CHECK-NOT: llvm.nvvm.ex2
// CHECK: arith.divf
func.func @softmax_after_topk(%logits: tensor<?x32xf32>) -> tensor<?x4xf32> {
  %weights, %ids = moe.topk_gating %logits k(4) scoring(softmax_after_topk)
      : (tensor<?x32xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %weights : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: func @no_scoring(
// CHECK: llvm.func @moe_gate(
// CHECK-NOT: {{llvm.nvvm.ex2|llvm.nvvm.rcp|arith.divf}}
// CHECK: llvm.return
func.func @no_scoring(%logits: tensor<?x32xf32>) -> tensor<?x4xf32> {
  %weights, %ids = moe.topk_gating %logits k(4) scoring(none)
      : (tensor<?x32xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %weights : tensor<?x4xf32>
}

// -----

// A group's score is no sum.
// CHECK-LABEL: func @group_maximum(
// CHECK: llvm.func @moe_gate(
// CHECK: arith.maxsi
// CHECK-NOT: arith.addf
// CHECK: nvvm.redux.sync max
func.func @group_maximum(%logits: tensor<?x32xf32>) -> tensor<?x4xf32> {
  %weights, %ids = moe.topk_gating %logits k(4) scoring(none) groups(4)
      topk_groups(2) group_score(max)
      : (tensor<?x32xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %weights : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: func @greatest_k(
// CHECK: %[[WEIGHTS:.*]] = memref.alloc({{.*}}) : memref<?x32xf32>
// CHECK: %[[IDS:.*]] = memref.alloc({{.*}}) : memref<?x32xi32>
// CHECK: gpu.launch_func @moe_gate::{{.*}} %[[WEIGHTS]] : {{.*}} %[[IDS]] :
func.func @greatest_k(%logits: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %weights, %ids = moe.topk_gating %logits k(32)
      : (tensor<?x64xf32>) -> (tensor<?x32xf32>, tensor<?x32xi32>)
  return %weights : tensor<?x32xf32>
}

// -----

// CHECK-LABEL: func @separate_up_and_biases(
// CHECK-DAG: %[[B_DOWN:.*]] = bufferization.to_buffer %arg4
// CHECK-DAG: %[[W_UP:.*]] = bufferization.to_buffer %arg5
// CHECK-DAG: %[[B_UP:.*]] = bufferization.to_buffer %arg6
// CHECK: memref.extract_aligned_pointer_as_index %[[W_UP]] :
// CHECK: gpu.launch_func @moe_gather_gemm_{{.*}} %[[B_UP]] :
// CHECK: gpu.launch_func @moe_gemm_{{.*}} %[[B_DOWN]] :
func.func @separate_up_and_biases(
    %x: tensor<?x64xbf16>, %ids: tensor<?x2xi32>, %w_gate: tensor<8x32x64xbf16>,
    %w_down: tensor<8x64x32xbf16>, %b_down: tensor<8x64xf32>,
    %w_up: tensor<8x32x64xbf16>, %b_up: tensor<8x32xbf16>)
    -> tensor<?x2x64xbf16> {
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w_gate, %w_down)
      b_down(%b_down) w_up(%w_up) b_up(%b_up)
      : (tensor<?x64xbf16>, tensor<?x2xi32>, tensor<8x32x64xbf16>,
         tensor<8x64x32xbf16>, tensor<8x64xf32>, tensor<8x32x64xbf16>,
         tensor<8x32xbf16>) -> tensor<?x2x64xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x2x64xbf16>
}
