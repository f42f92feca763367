// Sizes spread through each optional operand, in each layout.

// RUN: moe-opt %s --moe-infer-shapes | FileCheck %s

// CHECK-LABEL: @gating_bias(
// CHECK: moe.topk_gating {{.*}} : (tensor<3x8xf32>, tensor<8xf16>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
func.func @gating_bias(%logits: tensor<3x?xf32>, %bias: tensor<8xf16>) {
  %0:2 = moe.topk_gating %logits bias(%bias) k(2) shared_experts(1) : (tensor<3x?xf32>, tensor<8xf16>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  return
}

// CHECK-LABEL: @given_ids(
// CHECK: moe.topk_gating {{.*}} : (tensor<3x8xf32>, tensor<3x2xi64>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
func.func @given_ids(%logits: tensor<?x8xf32>, %ids: tensor<3x?xi64>) {
  %0:2 = moe.topk_gating %logits given_ids(%ids) k(2) : (tensor<?x8xf32>, tensor<3x?xi64>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  return
}

// CHECK-LABEL: @map_experts(
// CHECK: moe.map_experts {{.*}} : (tensor<3x2xi64>, tensor<8xi32>) -> tensor<3x2xi32>
func.func @map_experts(%ids: tensor<3x?xi64>, %map: tensor<8xi32>) {
  %0 = moe.map_experts %ids, %map : (tensor<3x?xi64>, tensor<8xi32>) -> tensor<?x2xi32>
  return
}

// CHECK-LABEL: @pack_routing(
// CHECK: moe.pack_routing {{.*}} : (tensor<3x2xi32>, tensor<3x2xf32>) -> tensor<3x2xi32>
func.func @pack_routing(%ids: tensor<3x?xi32>, %weights: tensor<?x2xf32>) {
  %0 = moe.pack_routing %ids, %weights : (tensor<3x?xi32>, tensor<?x2xf32>) -> tensor<?x?xi32>
  return
}

// CHECK-LABEL: @padded_permute(
// CHECK: moe.permute {{.*}} : (tensor<5x8xf16>, tensor<5x2xi32>, tensor<16xi32>, tensor<5x2xf32>) -> (tensor<4x3x8xf16>, tensor<4xi32>, tensor<5x2xi32>)
func.func @padded_permute(%x: tensor<?x8xf16>, %ids: tensor<?x?xi32>, %map: tensor<16xi32>, %weights: tensor<5x2xf32>) {
  %0:3 = moe.permute %x, %ids expert_map(%map) weights(%weights) num_experts(4) capacity(3) padded : (tensor<?x8xf16>, tensor<?x?xi32>, tensor<16xi32>, tensor<5x2xf32>) -> (tensor<?x?x?xf16>, tensor<?xi32>, tensor<?x?xi32>)
  return
}

// CHECK-LABEL: @addend(
// CHECK: moe.combine {{.*}} : (tensor<5x2x8xf16>, tensor<5x8xf32>) -> tensor<5x8xf16>
func.func @addend(%slots: tensor<?x2x?xf16>, %addend: tensor<5x8xf32>) {
  %0 = moe.combine %slots addend(%addend) : (tensor<?x2x?xf16>, tensor<5x8xf32>) -> tensor<?x?xf16>
  return
}

// CHECK-LABEL: @count_tokens(
// CHECK: moe.count_tokens {{.*}} : (tensor<?x2xi32>) -> tensor<4xi32>
func.func @count_tokens(%ids: tensor<?x2xi32>) {
  %0 = moe.count_tokens %ids num_experts(4) : (tensor<?x2xi32>) -> tensor<?xi32>
  return
}

// CHECK-LABEL: @align_blocks(
// CHECK: moe.align_blocks {{.*}} : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<1xi32>)
func.func @align_blocks(%ids: tensor<5x2xi32>) {
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// CHECK-LABEL: @padded_transposed_gemm(
// CHECK: moe.grouped_gemm {{.*}} : (tensor<4x3x8xf16>, tensor<4x8x6xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<4x3x6xf16>
func.func @padded_transposed_gemm(%x: tensor<?x3x?xf16>, %w: tensor<?x8x?xf16>, %offsets: tensor<4xi32>, %bias: tensor<?x6xf32>) {
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) transposed : (tensor<?x3x?xf16>, tensor<?x8x?xf16>, tensor<4xi32>, tensor<?x6xf32>) -> tensor<?x?x?xf16>
  return
}

// CHECK-LABEL: @dense_gemm(
// CHECK: moe.grouped_gemm {{.*}} : (tensor<2x?x8xf16>, tensor<6x8xf32>, tensor<6xf32>) -> tensor<2x?x6xf32>
func.func @dense_gemm(%x: tensor<2x?x?xf16>, %w: tensor<?x8xf32>, %bias: tensor<6xf32>) {
  %0 = moe.grouped_gemm %x, %w bias(%bias) : (tensor<2x?x?xf16>, tensor<?x8xf32>, tensor<6xf32>) -> tensor<?x?x?xf32>
  return
}

// CHECK-LABEL: @two_tensors(
// CHECK: moe.activation {{.*}} : (tensor<5x3xf16>, tensor<5x3xf16>) -> tensor<5x3xf16>
func.func @two_tensors(%x: tensor<5x?xf16>, %y: tensor<?x3xf16>) {
  %0 = moe.activation %x, %y : (tensor<5x?xf16>, tensor<?x3xf16>) -> tensor<?x?xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @separate_up(
// CHECK: moe.dispatch_ffn_combine {{.*}} : (tensor<7x8xf16>, tensor<7x2xi32>, tensor<7x2xf32>, tensor<4x8x3xf16>, tensor<4x3x5xf16>, tensor<4x8x3xf16>, tensor<4x3xf32>, tensor<16xi32>, tensor<7x5xf32>) -> tensor<7x5xf16>
func.func @separate_up(%x: tensor<?x?xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<?x?x?xf16>, %w2: tensor<?x?x?xf16>, %w3: tensor<4x8x3xf16>, %b3: tensor<?x?xf32>, %map: tensor<16xi32>, %addend: tensor<7x5xf32>) {
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) b_up(%b3) expert_map(%map) addend(%addend) transposed : (tensor<?x?xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<?x?x?xf16>, tensor<?x?x?xf16>, tensor<4x8x3xf16>, tensor<?x?xf32>, tensor<16xi32>, tensor<7x5xf32>) -> tensor<?x?xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @shared_expert(
// CHECK: moe.dispatch_ffn_combine {{.*}} : (tensor<7x8xf16>, tensor<7x1xf32>, tensor<6x8xf16>, tensor<5x3xf16>) -> tensor<7x5xf16>
func.func @shared_expert(%x: tensor<?x8xf16>, %weights: tensor<7x?xf32>, %w1: tensor<?x?xf16>, %w2: tensor<5x3xf16>) {
  %0 = moe.dispatch_ffn_combine %x weights(%weights) experts(%w1, %w2) : (tensor<?x8xf16>, tensor<7x?xf32>, tensor<?x?xf16>, tensor<5x3xf16>) -> tensor<?x?xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}
