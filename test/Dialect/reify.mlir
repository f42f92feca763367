// RUN: moe-opt %s --resolve-ranked-shaped-type-result-dims --canonicalize --cse \
// RUN:   | FileCheck %s --implicit-check-not=moe.

// CHECK-LABEL: @topk_gating
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[K:.*]] = arith.constant 2 :
// CHECK: %[[TOKENS:.*]] = tensor.dim %arg0, %[[C1]]
// CHECK: return %[[TOKENS]], %[[K]]
func.func @topk_gating(%logits: tensor<3x?x8xf32>) -> (index, index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<3x?x8xf32>) -> (tensor<3x?x2xf32>, tensor<3x?x?xi32>)
  %0 = tensor.dim %weights, %c1 : tensor<3x?x2xf32>
  %1 = tensor.dim %ids, %c2 : tensor<3x?x?xi32>
  return %0, %1 : index, index
}

// CHECK-LABEL: @permute
// CHECK-DAG: %[[C0:.*]] = arith.constant 0 :
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[K:.*]] = arith.constant 3 :
// CHECK-DAG: %[[E:.*]] = arith.constant 4 :
// CHECK-DAG: %[[BATCH:.*]] = tensor.dim %arg0, %[[C0]]
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg0, %[[C1]]
// CHECK: %[[TOKENS:.*]] = arith.muli %[[BATCH]], %[[LENGTH]]
// CHECK: %[[SLOTS:.*]] = arith.muli %[[TOKENS]], %[[K]]
// CHECK: return %[[SLOTS]], %[[E]], %[[LENGTH]]
func.func @permute(%x: tensor<?x?x8xf16>, %ids: tensor<?x?x3xi32>) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (tensor<?x?x8xf16>, tensor<?x?x3xi32>) -> (tensor<?x8xf16>, tensor<?xi32>, tensor<?x?x3xi32>)
  %0 = tensor.dim %rows, %c0 : tensor<?x8xf16>
  %1 = tensor.dim %offsets, %c0 : tensor<?xi32>
  %2 = tensor.dim %positions, %c1 : tensor<?x?x3xi32>
  return %0, %1, %2 : index, index, index
}

// CHECK-LABEL: @unpermute_and_combine
// CHECK-DAG: %[[C0:.*]] = arith.constant 0 :
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[TOKENS:.*]] = tensor.dim %arg1, %[[C0]]
// CHECK-DAG: %[[H:.*]] = tensor.dim %arg0, %[[C1]]
// CHECK: return %[[TOKENS]], %[[H]]
func.func @unpermute_and_combine(%rows: tensor<?x?xf16>, %positions: tensor<?x2xi32>, %weights: tensor<?x2xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slots = moe.unpermute %rows, %positions : (tensor<?x?xf16>, tensor<?x2xi32>) -> tensor<?x2x?xf16>
  %y = moe.combine %slots, %weights : (tensor<?x2x?xf16>, tensor<?x2xf32>) -> tensor<?x?xf16>
  %0 = tensor.dim %y, %c0 : tensor<?x?xf16>
  %1 = tensor.dim %y, %c1 : tensor<?x?xf16>
  return %0, %1 : index, index
}

// CHECK-LABEL: @gemm_and_activation
// CHECK-DAG: %[[C0:.*]] = arith.constant 0 :
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[C2:.*]] = arith.constant 2 :
// CHECK-DAG: %[[M:.*]] = tensor.dim %arg0, %[[C0]]
// CHECK-DAG: %[[N:.*]] = tensor.dim %arg1, %[[C1]]
// CHECK-DAG: %[[I:.*]] = arith.divui %[[N]], %[[C2]]
// CHECK: return %[[M]], %[[I]]
func.func @gemm_and_activation(%x: tensor<?x8xf16>, %w: tensor<4x?x8xf16>, %offsets: tensor<4xi32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %gate_up = moe.grouped_gemm %x, %w, %offsets : (tensor<?x8xf16>, tensor<4x?x8xf16>, tensor<4xi32>) -> tensor<?x?xf16>
  %h = moe.activation %gate_up : (tensor<?x?xf16>) -> tensor<?x?xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  %0 = tensor.dim %h, %c0 : tensor<?x?xf16>
  %1 = tensor.dim %h, %c1 : tensor<?x?xf16>
  return %0, %1 : index, index
}

// The static token count of the ids wins over the dynamic one of the input.
// CHECK-LABEL: @dispatch_ffn_combine
// CHECK-DAG: %[[TOKENS:.*]] = arith.constant 7 :
// CHECK-DAG: %[[C1:.*]] = arith.constant 1 :
// CHECK-DAG: %[[K:.*]] = tensor.dim %arg1, %[[C1]]
// CHECK-DAG: %[[HOUT:.*]] = tensor.dim %arg3, %[[C1]]
// CHECK: return %[[TOKENS]], %[[K]], %[[HOUT]]
func.func @dispatch_ffn_combine(%x: tensor<?x8xf16>, %ids: tensor<7x?xi32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x?x3xf16>) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) : (tensor<?x8xf16>, tensor<7x?xi32>, tensor<4x3x8xf16>, tensor<4x?x3xf16>) -> tensor<?x?x?xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  %0 = tensor.dim %y, %c0 : tensor<?x?x?xf16>
  %1 = tensor.dim %y, %c1 : tensor<?x?x?xf16>
  %2 = tensor.dim %y, %c2 : tensor<?x?x?xf16>
  return %0, %1, %2 : index, index, index
}

// CHECK-LABEL: @align_blocks
// CHECK-DAG: %[[K:.*]] = arith.constant 2 :
// CHECK-DAG: %[[B:.*]] = arith.constant 4 :
// CHECK-DAG: %[[PADDING:.*]] = arith.constant 9 :
// CHECK-DAG: %[[ROUNDING:.*]] = arith.constant 12 :
// CHECK-DAG: %[[TOKENS:.*]] = tensor.dim %arg0
// CHECK-DAG: %[[SLOTS:.*]] = arith.muli %[[TOKENS]], %[[K]]
// CHECK-DAG: %[[P:.*]] = arith.addi %[[SLOTS]], %[[PADDING]]
// CHECK-DAG: %[[ROUNDED:.*]] = arith.addi %[[SLOTS]], %[[ROUNDING]]
// CHECK-DAG: %[[BLOCKS:.*]] = arith.divui %[[ROUNDED]], %[[B]]
// CHECK: return %[[P]], %[[BLOCKS]]
func.func @align_blocks(%ids: tensor<?x2xi32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %slots, %experts, %count = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<?x2xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
  %0 = tensor.dim %slots, %c0 : tensor<?xi32>
  %1 = tensor.dim %experts, %c0 : tensor<?xi32>
  return %0, %1 : index, index
}

// CHECK-LABEL: @shared_columns
// CHECK-DAG: %[[COLUMNS:.*]] = arith.constant 3 :
// CHECK-DAG: %[[TOKENS:.*]] = tensor.dim %arg0
// CHECK: return %[[TOKENS]], %[[COLUMNS]]
func.func @shared_columns(%logits: tensor<?x8xf32>, %map: tensor<9xi32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %weights, %ids = moe.topk_gating %logits k(2) shared_experts(1) : (tensor<?x8xf32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  %local = moe.map_experts %ids, %map : (tensor<?x?xi32>, tensor<9xi32>) -> tensor<?x?xi32>
  %packed = moe.pack_routing %local, %weights : (tensor<?x?xi32>, tensor<?x?xf32>) -> tensor<?x?xi32>
  %0 = tensor.dim %packed, %c0 : tensor<?x?xi32>
  %1 = tensor.dim %packed, %c1 : tensor<?x?xi32>
  return %0, %1 : index, index
}

// CHECK-LABEL: @padded_and_transposed
// CHECK-DAG: %[[C2:.*]] = arith.constant 2 :
// CHECK-DAG: %[[CAPACITY:.*]] = arith.constant 3 :
// CHECK-DAG: %[[N:.*]] = tensor.dim %arg2, %[[C2]]
// CHECK: return %[[CAPACITY]], %[[N]]
func.func @padded_and_transposed(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w: tensor<4x8x?xf16>) -> (index, index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) capacity(3) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  %y = moe.grouped_gemm %rows, %w, %offsets transposed : (tensor<4x?x8xf16>, tensor<4x8x?xf16>, tensor<4xi32>) -> tensor<4x?x?xf16>
  %0 = tensor.dim %y, %c1 : tensor<4x?x?xf16>
  %1 = tensor.dim %y, %c2 : tensor<4x?x?xf16>
  return %0, %1 : index, index
}

// CHECK-LABEL: @shared_expert
// CHECK-DAG: %[[C0:.*]] = arith.constant 0 :
// CHECK-DAG: %[[TOKENS:.*]] = tensor.dim %arg0, %[[C0]]
// CHECK-DAG: %[[HOUT:.*]] = tensor.dim %arg2, %[[C0]]
// CHECK: return %[[TOKENS]], %[[HOUT]]
func.func @shared_expert(%x: tensor<?x8xf16>, %w1: tensor<3x8xf16>, %w2: tensor<?x3xf16>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = moe.dispatch_ffn_combine %x experts(%w1, %w2) : (tensor<?x8xf16>, tensor<3x8xf16>, tensor<?x3xf16>) -> tensor<?x?xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  %0 = tensor.dim %y, %c0 : tensor<?x?xf16>
  %1 = tensor.dim %y, %c1 : tensor<?x?xf16>
  return %0, %1 : index, index
}

// CHECK-LABEL: @quantize
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg0
// CHECK-DAG: %[[PADDED:.*]] = arith.addi %[[ROWS]], %c127
// CHECK-DAG: %[[TILES:.*]] = arith.divui %[[PADDED]], %c128
// CHECK-DAG: %[[SIZE:.*]] = arith.muli %[[TILES]], %c128
// CHECK: return %[[SIZE]], %c8
func.func @quantize(%x: tensor<?x160xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %codes, %tiles = moe.quantize %x format(mxfp4) swizzled : (tensor<?x160xf32>) -> (tensor<?x?xi8>, tensor<?x?xf8E8M0FNU>)
  %rows = tensor.dim %tiles, %c0 : tensor<?x?xf8E8M0FNU>
  %columns = tensor.dim %tiles, %c1 : tensor<?x?xf8E8M0FNU>
  return %rows, %columns : index, index
}
