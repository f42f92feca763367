// RUN: moe-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @absorbs_hiding_casts
// CHECK-NEXT: moe.combine %arg0, %arg1 : (tensor<5x2x8xf16>, tensor<5x2xf32>) -> tensor<?x8xf16>
func.func @absorbs_hiding_casts(%slots: tensor<5x2x8xf16>, %weights: tensor<5x2xf32>) -> tensor<?x8xf16> {
  %0 = tensor.cast %slots : tensor<5x2x8xf16> to tensor<?x?x8xf16>
  %1 = tensor.cast %weights : tensor<5x2xf32> to tensor<?x2xf32>
  %2 = moe.combine %0, %1 : (tensor<?x?x8xf16>, tensor<?x2xf32>) -> tensor<?x8xf16>
  return %2 : tensor<?x8xf16>
}

// CHECK-LABEL: @keeps_refining_cast
// CHECK-NEXT: %[[CAST:.*]] = tensor.cast
// CHECK-NEXT: moe.combine %[[CAST]]
func.func @keeps_refining_cast(%slots: tensor<?x2x?xf16>, %weights: tensor<?x2xf32>) -> tensor<?x8xf16> {
  %0 = tensor.cast %slots : tensor<?x2x?xf16> to tensor<?x2x8xf16>
  %1 = moe.combine %0, %weights : (tensor<?x2x8xf16>, tensor<?x2xf32>) -> tensor<?x8xf16>
  return %1 : tensor<?x8xf16>
}

// CHECK-LABEL: @keeps_cast_that_hides_a_conflict
// CHECK-NEXT: %[[CAST:.*]] = tensor.cast
// CHECK-NEXT: moe.topk_gating %[[CAST]]
func.func @keeps_cast_that_hides_a_conflict(%logits: tensor<?x2xf32>) -> tensor<?x4xi32> {
  %0 = tensor.cast %logits : tensor<?x2xf32> to tensor<?x?xf32>
  %weights, %ids = moe.topk_gating %0 k(4) : (tensor<?x?xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %ids : tensor<?x4xi32>
}

// CHECK-LABEL: @absorbs_widened_logits
// CHECK-NEXT: moe.topk_gating %arg0 k(2) : (tensor<?x8xbf16>) -> (tensor<?x2xf32>,
func.func @absorbs_widened_logits(%logits: tensor<?x8xbf16>) -> tensor<?x2xf32> {
  %0 = arith.extf %logits : tensor<?x8xbf16> to tensor<?x8xf32>
  %weights, %ids = moe.topk_gating %0 k(2) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %weights : tensor<?x2xf32>
}

// CHECK-LABEL: @absorbs_widened_routing_and_bias
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) b_down(%arg5)
func.func @absorbs_widened_routing_and_bias(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xbf16>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x8x3xf16>, %bias: tensor<4x8xf16>) -> tensor<?x8xf16> {
  %0 = arith.extsi %ids : tensor<?x2xi32> to tensor<?x2xi64>
  %1 = arith.extf %weights : tensor<?x2xbf16> to tensor<?x2xf32>
  %2 = arith.extf %bias : tensor<4x8xf16> to tensor<4x8xf32>
  %3 = moe.dispatch_ffn_combine %x, %0 weights(%1) experts(%w1, %w2) b_down(%2)
      : (tensor<?x8xf16>, tensor<?x2xi64>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x8x3xf16>, tensor<4x8xf32>) -> tensor<?x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %3 : tensor<?x8xf16>
}

// Narrower slots would make a narrower result.
// CHECK-LABEL: @keeps_widened_slots
// CHECK-NEXT: %[[SLOTS:.*]] = arith.extf %arg0
// CHECK-NEXT: moe.combine %[[SLOTS]], %arg1
func.func @keeps_widened_slots(%slots: tensor<?x2x8xf16>, %weights: tensor<?x2xf16>) -> tensor<?x8xf32> {
  %0 = arith.extf %slots : tensor<?x2x8xf16> to tensor<?x2x8xf32>
  %1 = arith.extf %weights : tensor<?x2xf16> to tensor<?x2xf32>
  %2 = moe.combine %0, %1 : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
  return %2 : tensor<?x8xf32>
}

// CHECK-LABEL: @keeps_widening_from_types_that_the_op_rejects
// CHECK-NEXT: arith.extsi
// CHECK-NEXT: arith.extf
func.func @keeps_widening_from_types_that_the_op_rejects(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi16>, %bias: tensor<4x6xbf16>) -> tensor<?x6xf16> {
  %0 = arith.extsi %offsets : tensor<4xi16> to tensor<4xi32>
  %1 = arith.extf %bias : tensor<4x6xbf16> to tensor<4x6xf32>
  %2 = moe.grouped_gemm %x, %w, %0 bias(%1) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return %2 : tensor<?x6xf16>
}

// CHECK-LABEL: @drops_zero_bias
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1, %arg2 :
func.func @drops_zero_bias(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>) -> tensor<?x6xf16> {
  %zero = arith.constant dense<0.0> : tensor<4x6xf32>
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%zero) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return %0 : tensor<?x6xf16>
}

// CHECK-LABEL: @drops_only_the_zero_bias
// CHECK-NEXT: %[[ONE:.*]] = arith.constant dense<1.0
// CHECK-NEXT: experts(%arg2, %arg3) b_down(%[[ONE]]) :
func.func @drops_only_the_zero_bias(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x8x3xf16>) -> tensor<?x2x8xf16> {
  %zero = arith.constant dense<0.0> : tensor<4x3xf16>
  %one = arith.constant dense<1.0> : tensor<4x8xf16>
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) b_gate_up(%zero) b_down(%one)
      : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x3x8xf16>, tensor<4x8x3xf16>, tensor<4x3xf16>, tensor<4x8xf16>) -> tensor<?x2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %0 : tensor<?x2x8xf16>
}

// CHECK-LABEL: @drops_identity_activation
// CHECK-NEXT: %[[CAST:.*]] = tensor.cast %arg0 : tensor<5x6xf16> to tensor<?x6xf16>
// CHECK-NEXT: return %[[CAST]]
func.func @drops_identity_activation(%x: tensor<5x6xf16>) -> tensor<?x6xf16> {
  %0 = moe.activation %x : (tensor<5x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%a: f32):
    %one = arith.constant 1.0 : f32
    %1 = arith.mulf %a, %one : f32
    moe.yield %1 : f32
  }
  return %0 : tensor<?x6xf16>
}

// CHECK-LABEL: @keeps_activation_that_takes_the_gate
// CHECK-NEXT: moe.activation
func.func @keeps_activation_that_takes_the_gate(%x: tensor<?x6xf16>) -> tensor<?x3xf16> {
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %gate : f32
  }
  return %0 : tensor<?x3xf16>
}

// CHECK-LABEL: @keeps_constants_in_the_activation
// CHECK-NEXT: moe.activation
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.constant 2.0
func.func @keeps_constants_in_the_activation(%x: tensor<?x6xf16>) -> tensor<?x6xf16> {
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%a: f32):
    %one = arith.constant 1.0 : f32
    %two = arith.addf %one, %one : f32
    %1 = arith.mulf %a, %two : f32
    moe.yield %1 : f32
  }
  return %0 : tensor<?x6xf16>
}

// The offsets have elements even without tokens.
// CHECK-LABEL: @no_tokens
// CHECK-NEXT: %[[IDS:.*]] = tensor.empty() : tensor<0x2xi32>
// CHECK-NEXT: moe.permute %arg0, %[[IDS]]
func.func @no_tokens(%x: tensor<0x8xf16>, %logits: tensor<0x4xf32>) -> tensor<4xi32> {
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<0x4xf32>) -> (tensor<0x2xf32>, tensor<0x2xi32>)
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<0x8xf16>, tensor<0x2xi32>) -> (tensor<0x8xf16>, tensor<4xi32>, tensor<0x2xi32>)
  return %0#1 : tensor<4xi32>
}

// CHECK-LABEL: @keeps_empty_op_with_a_size_to_check
// CHECK-NEXT: moe.combine
func.func @keeps_empty_op_with_a_size_to_check(%slots: tensor<0x2x8xf16>, %weights: tensor<?x2xf32>) -> tensor<0x8xf16> {
  %0 = moe.combine %slots, %weights : (tensor<0x2x8xf16>, tensor<?x2xf32>) -> tensor<0x8xf16>
  return %0 : tensor<0x8xf16>
}

// This is no broadcast: a slot whose id is out of range comes back as zero.
// CHECK-LABEL: @keeps_permute_and_its_inverse
// CHECK-NEXT: moe.permute
// CHECK-NEXT: moe.unpermute
func.func @keeps_permute_and_its_inverse(%x: tensor<?x8xf16>, %ids: tensor<?x1xi32>) -> tensor<?x1x8xf16> {
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<?x8xf16>, tensor<?x1xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x1xi32>)
  %1 = moe.unpermute %0#0, %0#2 : (tensor<?x8xf16>, tensor<?x1xi32>) -> tensor<?x1x8xf16>
  return %1 : tensor<?x1x8xf16>
}
