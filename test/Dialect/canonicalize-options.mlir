// RUN: moe-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @router_reads_narrow_operands
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1 bias(%arg2) : (tensor<?x8xbf16>, tensor<4x8xbf16>, tensor<4xbf16>) -> tensor<?x4xf32>
func.func @router_reads_narrow_operands(%x: tensor<?x8xbf16>, %w: tensor<4x8xbf16>, %bias: tensor<4xbf16>) -> tensor<?x4xf32> {
  %0 = arith.extf %x : tensor<?x8xbf16> to tensor<?x8xf32>
  %1 = arith.extf %w : tensor<4x8xbf16> to tensor<4x8xf32>
  %2 = arith.extf %bias : tensor<4xbf16> to tensor<4xf32>
  %3 = moe.grouped_gemm %0, %1 bias(%2) : (tensor<?x8xf32>, tensor<4x8xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %3 : tensor<?x4xf32>
}

// CHECK-LABEL: @router_keeps_weight_of_another_type
// CHECK-NEXT: %[[W:.*]] = arith.extf %arg1
// CHECK-NEXT: moe.grouped_gemm %arg0, %[[W]] :
func.func @router_keeps_weight_of_another_type(%x: tensor<?x8xbf16>, %w: tensor<4x8xf16>) -> tensor<?x4xf32> {
  %0 = arith.extf %x : tensor<?x8xbf16> to tensor<?x8xf32>
  %1 = arith.extf %w : tensor<4x8xf16> to tensor<4x8xf32>
  %2 = moe.grouped_gemm %0, %1 : (tensor<?x8xf32>, tensor<4x8xf32>) -> tensor<?x4xf32>
  return %2 : tensor<?x4xf32>
}

// CHECK-LABEL: @groups_keep_widened_input
// CHECK-NEXT: %[[X:.*]] = arith.extf %arg0
// CHECK-NEXT: moe.grouped_gemm %[[X]]
func.func @groups_keep_widened_input(%x: tensor<?x8xbf16>, %w: tensor<2x4x8xf32>, %offsets: tensor<2xi32>) -> tensor<?x4xf32> {
  %0 = arith.extf %x : tensor<?x8xbf16> to tensor<?x8xf32>
  %1 = moe.grouped_gemm %0, %w, %offsets : (tensor<?x8xf32>, tensor<2x4x8xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// A narrower table would make a narrower result.
// CHECK-LABEL: @map_experts_keeps_widened_table
// CHECK-NEXT: %[[MAP:.*]] = arith.extsi %arg1
// CHECK-NEXT: moe.map_experts %arg0, %[[MAP]]
func.func @map_experts_keeps_widened_table(%ids: tensor<?x2xi32>, %map: tensor<8xi32>) -> tensor<?x2xi64> {
  %0 = arith.extsi %ids : tensor<?x2xi32> to tensor<?x2xi64>
  %1 = arith.extsi %map : tensor<8xi32> to tensor<8xi64>
  %2 = moe.map_experts %0, %1 : (tensor<?x2xi64>, tensor<8xi64>) -> tensor<?x2xi64>
  return %2 : tensor<?x2xi64>
}

// CHECK-LABEL: @permute_absorbs_all_but_its_input
// CHECK-NEXT: %[[X:.*]] = arith.extf %arg0
// CHECK-NEXT: moe.permute %[[X]], %arg1 expert_map(%arg2) weights(%arg3)
func.func @permute_absorbs_all_but_its_input(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %map: tensor<8xi32>, %weights: tensor<?x2xf16>) -> tensor<?x8xf32> {
  %0 = arith.extf %x : tensor<?x8xf16> to tensor<?x8xf32>
  %1 = arith.extsi %map : tensor<8xi32> to tensor<8xi64>
  %2 = arith.extf %weights : tensor<?x2xf16> to tensor<?x2xf32>
  %3:3 = moe.permute %0, %ids expert_map(%1) weights(%2) num_experts(4)
      : (tensor<?x8xf32>, tensor<?x2xi32>, tensor<8xi64>, tensor<?x2xf32>) -> (tensor<?x8xf32>, tensor<4xi32>, tensor<?x2xi32>)
  return %3#0 : tensor<?x8xf32>
}

// CHECK-LABEL: @absorbs_only_an_addend_like_the_slots
// CHECK-NEXT: %[[WIDE:.*]] = arith.extf %arg2
// CHECK-NEXT: moe.combine %arg0 addend(%arg1)
// CHECK-NEXT: moe.combine %arg0 addend(%[[WIDE]])
func.func @absorbs_only_an_addend_like_the_slots(%slots: tensor<?x2x8xf16>, %like: tensor<?x8xf16>, %unlike: tensor<?x8xbf16>) -> (tensor<?x8xf16>, tensor<?x8xf16>) {
  %0 = arith.extf %like : tensor<?x8xf16> to tensor<?x8xf32>
  %1 = arith.extf %unlike : tensor<?x8xbf16> to tensor<?x8xf32>
  %2 = moe.combine %slots addend(%0) : (tensor<?x2x8xf16>, tensor<?x8xf32>) -> tensor<?x8xf16>
  %3 = moe.combine %slots addend(%1) : (tensor<?x2x8xf16>, tensor<?x8xf32>) -> tensor<?x8xf16>
  return %2, %3 : tensor<?x8xf16>, tensor<?x8xf16>
}

// CHECK-LABEL: @drops_zero_bias_and_groups_that_are_all_kept
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(sigmoid) :
func.func @drops_zero_bias_and_groups_that_are_all_kept(%logits: tensor<?x8xf32>) -> tensor<?x2xi32> {
  %zero = arith.constant dense<0.0> : tensor<8xf32>
  %0:2 = moe.topk_gating %logits bias(%zero) k(2) scoring(sigmoid) groups(4) topk_groups(4) group_score(max)
      : (tensor<?x8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#1 : tensor<?x2xi32>
}

// CHECK-LABEL: @keeps_groups_that_can_lose
// CHECK-NEXT: k(2) groups(4) topk_groups(3) :
func.func @keeps_groups_that_can_lose(%logits: tensor<?x8xf32>) -> tensor<?x2xi32> {
  %0:2 = moe.topk_gating %logits k(2) groups(4) topk_groups(3) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#1 : tensor<?x2xi32>
}

// CHECK-LABEL: @drops_zero_up_bias
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0 experts(%arg1, %arg1) w_up(%arg1) addend(%arg0) :
func.func @drops_zero_up_bias(%x: tensor<?x8xf16>, %w: tensor<8x8xf16>) -> tensor<?x8xf16> {
  %zero = arith.constant dense<0.0> : tensor<8xf16>
  %0 = moe.dispatch_ffn_combine %x experts(%w, %w) w_up(%w) b_up(%zero) addend(%x)
      : (tensor<?x8xf16>, tensor<8x8xf16>, tensor<8x8xf16>, tensor<8x8xf16>, tensor<8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return %0 : tensor<?x8xf16>
}

// CHECK-LABEL: @drops_order_without_capacity
// CHECK-NEXT: experts(%arg2, %arg2) :
func.func @drops_order_without_capacity(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w: tensor<4x8x8xf16>) -> tensor<?x2x8xf16> {
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) order(choice_major)
      : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x8x8xf16>, tensor<4x8x8xf16>) -> tensor<?x2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %0 : tensor<?x2x8xf16>
}

// CHECK-LABEL: @drops_capacity_for_all_slots
// CHECK-NEXT: experts(%arg2, %arg2) :
func.func @drops_capacity_for_all_slots(%x: tensor<3x8xf16>, %ids: tensor<3x2xi32>, %w: tensor<4x8x8xf16>) -> tensor<3x2x8xf16> {
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) capacity(6) order(choice_major)
      : (tensor<3x8xf16>, tensor<3x2xi32>, tensor<4x8x8xf16>, tensor<4x8x8xf16>) -> tensor<3x2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %0 : tensor<3x2x8xf16>
}

// A token's ids may repeat, so one expert may get all six slots.
// CHECK-LABEL: @keeps_capacity_below_the_slots
// CHECK-NEXT: experts(%arg2, %arg2) capacity(5) order(choice_major) :
func.func @keeps_capacity_below_the_slots(%x: tensor<3x8xf16>, %ids: tensor<3x2xi32>, %w: tensor<4x8x8xf16>) -> tensor<3x2x8xf16> {
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) capacity(5) order(choice_major)
      : (tensor<3x8xf16>, tensor<3x2xi32>, tensor<4x8x8xf16>, tensor<4x8x8xf16>) -> tensor<3x2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %0 : tensor<3x2x8xf16>
}

// CHECK-LABEL: @keeps_capacity_for_unknown_tokens
// CHECK-NEXT: experts(%arg2, %arg2) capacity(1000) :
func.func @keeps_capacity_for_unknown_tokens(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w: tensor<4x8x8xf16>) -> tensor<?x2x8xf16> {
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) capacity(1000)
      : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x8x8xf16>, tensor<4x8x8xf16>) -> tensor<?x2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %0 : tensor<?x2x8xf16>
}
