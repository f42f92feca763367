// RUN: moe-opt %s -moe-decompose -canonicalize -mlir-print-local-scope \
// RUN: | FileCheck %s --implicit-check-not=moe.

// CHECK-LABEL: func @gating
// CHECK: arith.extf %{{.*}} : bf16 to f32
// CHECK: arith.maximumf
// CHECK: math.exp %{{.*}} : f32
// CHECK: arith.divf
// CHECK: %[[KEYS:.*]] = scf.forall {{.*}} -> (tensor<?x?x2xi64>)
// CHECK: %[[IDS:.*]] = linalg.generic {{.*}} ins(%[[KEYS]] :
// CHECK: linalg.generic {{.*}} ins(%[[IDS]] :
// CHECK-NOT: arith.divf
// CHECK: arith.truncf %{{.*}} : f32 to bf16
// CHECK: return %{{.*}}, %[[IDS]]
func.func @gating(%logits: tensor<?x?x8xbf16>)
    -> (tensor<?x?x2xbf16>, tensor<?x?x2xi64>) {
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<?x?x8xbf16>) -> (tensor<?x?x2xbf16>, tensor<?x?x2xi64>)
  return %weights, %ids : tensor<?x?x2xbf16>, tensor<?x?x2xi64>
}

// CHECK-LABEL: func @gating_one_token
// CHECK-NOT: scf.forall
// CHECK: return
func.func @gating_one_token(%logits: tensor<8xf32>) -> tensor<2xi32> {
  %weights, %ids = moe.topk_gating %logits k(2) renormalize
      : (tensor<8xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %ids : tensor<2xi32>
}

// Each expert reads a slice of the weights, in their own type.
// CHECK-LABEL: func @grouped_gemm
// CHECK-SAME: %[[X:.*]]: tensor<?x16xf16>, %[[W:.*]]: tensor<4x24x16xf16>
// CHECK: scf.forall (%[[E:.*]]) in (4)
// CHECK-DAG: %[[LHS:.*]] = tensor.extract_slice %[[X]]
// CHECK-DAG: %[[RHS:.*]] = tensor.extract_slice %[[W]][%[[E]], 0, 0] [1, 24, 16]
// CHECK: linalg.matmul
// CHECK-SAME: ins(%[[LHS]], %[[RHS]] : tensor<?x16xf16>, tensor<24x16xf16>)
// CHECK-SAME: -> tensor<?x24xf32>
// CHECK: scf.forall (%{{.*}}) in (4)
// CHECK: arith.addf %{{.*}} : f32
// CHECK: arith.truncf %{{.*}} : f32 to f16
func.func @grouped_gemm(%x: tensor<?x16xf16>, %w: tensor<4x24x16xf16>,
                        %offsets: tensor<4xi32>, %bias: tensor<4x24xf16>)
    -> tensor<?x24xf16> {
  %y = moe.grouped_gemm %x, %w, %offsets bias(%bias)
      : (tensor<?x16xf16>, tensor<4x24x16xf16>, tensor<4xi32>, tensor<4x24xf16>)
      -> tensor<?x24xf16>
  return %y : tensor<?x24xf16>
}

// CHECK-LABEL: func @activation
// CHECK: %[[GATE:.*]] = tensor.extract_slice %{{.*}}[0, 0] [%{{.*}}, 5]
// CHECK: %[[UP:.*]] = tensor.extract_slice %{{.*}}[0, 5] [%{{.*}}, 5]
// CHECK: linalg.generic {{.*}} ins(%[[GATE]], %[[UP]] :
// CHECK-NEXT: ^bb0(%[[G:.*]]: bf16, %[[U:.*]]: bf16, %{{.*}}: bf16):
// CHECK-NEXT: %[[G32:.*]] = arith.extf %[[G]]
// CHECK-NEXT: %[[U32:.*]] = arith.extf %[[U]]
// CHECK-NEXT: %[[Q:.*]] = arith.divf %[[G32]], %[[U32]] : f32
// CHECK-NEXT: arith.truncf %[[Q]] : f32 to bf16
func.func @activation(%x: tensor<?x10xbf16>) -> tensor<?x5xbf16> {
  %y = moe.activation %x : (tensor<?x10xbf16>) -> tensor<?x5xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %quotient = arith.divf %gate, %up : f32
    moe.yield %quotient : f32
  }
  return %y : tensor<?x5xbf16>
}

// Only the activation and the result are rounded.
// CHECK-LABEL: func @layer
// CHECK-NOT: arith.truncf
// CHECK: linalg.matmul {{.*}} -> tensor<?x24xf32>
// CHECK-NOT: arith.truncf
// CHECK: ^bb0(%[[GATE:.*]]: f32, %[[UP:.*]]: f32, %{{.*}}: bf16):
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.mulf %[[GATE]], %[[UP]]
// CHECK-NEXT: arith.truncf %[[PRODUCT]]
// CHECK-NOT: arith.truncf
// CHECK: linalg.matmul {{.*}} -> tensor<?x16xf32>
// CHECK-NOT: arith.truncf
// CHECK: iterator_types = ["parallel", "reduction", "parallel"]
// CHECK: arith.truncf
// CHECK-NOT: arith.truncf
// CHECK: return
func.func @layer(%x: tensor<?x16xbf16>, %ids: tensor<?x2xi32>,
                 %weights: tensor<?x2xf32>, %w_gate_up: tensor<4x24x16xbf16>,
                 %w_down: tensor<4x16x12xbf16>) -> tensor<?x16xbf16> {
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down)
      : (tensor<?x16xbf16>, tensor<?x2xi32>, tensor<?x2xf32>,
         tensor<4x24x16xbf16>, tensor<4x16x12xbf16>) -> tensor<?x16xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x16xbf16>
}

// CHECK-LABEL: func @every_size_dynamic
// CHECK-COUNT-2: linalg.matmul {{.*}} -> tensor<?x?xf32>
// CHECK: return %{{.*}} : tensor<?x?x?x?xf32>
func.func @every_size_dynamic(
    %x: tensor<?x?x?xf32>, %ids: tensor<?x?x?xi64>,
    %w_gate_up: tensor<?x?x?xf32>, %w_down: tensor<?x?x?xf32>)
    -> tensor<?x?x?x?xf32> {
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w_gate_up, %w_down)
      : (tensor<?x?x?xf32>, tensor<?x?x?xi64>, tensor<?x?x?xf32>,
         tensor<?x?x?xf32>) -> tensor<?x?x?x?xf32> {
  ^bb0(%up: f32):
    moe.yield %up : f32
  }
  return %y : tensor<?x?x?x?xf32>
}

// Each operand knows a size that the others do not.
// CHECK-LABEL: func @partly_known_sizes
// CHECK: return %{{.*}} : tensor<3x16xf32>
func.func @partly_known_sizes(%slots: tensor<3x?x?xf32>,
                              %weights: tensor<?x2xf16>) -> tensor<3x16xf32> {
  %y = moe.combine %slots, %weights
      : (tensor<3x?x?xf32>, tensor<?x2xf16>) -> tensor<3x16xf32>
  return %y : tensor<3x16xf32>
}

// Each option works on sizes that are all dynamic.
// CHECK-LABEL: func @dynamic_gating
// CHECK: math.log1p
// CHECK-COUNT-2: scf.forall (
// CHECK: return %{{.*}} : tensor<?x3xf32>, tensor<?x3xi32>
func.func @dynamic_gating(%logits: tensor<?x?xf16>, %bias: tensor<?xf32>)
    -> (tensor<?x3xf32>, tensor<?x3xi32>) {
  %weights, %ids = moe.topk_gating %logits bias(%bias) k(2)
      scoring(sqrt_softplus) groups(4) shared_experts(1)
      : (tensor<?x?xf16>, tensor<?xf32>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
  return %weights, %ids : tensor<?x3xf32>, tensor<?x3xi32>
}

// CHECK-LABEL: func @dynamic_padded_chain
// CHECK: linalg.matmul ins({{.*}} -> tensor<?x?xf32>
// CHECK: tensor.extract_slice %{{.*}}[0, 0, 1] {{.*}} [1, 1, 2]
// CHECK: return %{{.*}} : tensor<?x?x?xf32>
func.func @dynamic_padded_chain(
    %x: tensor<?x?xf32>, %ids: tensor<?x?xi64>, %map: tensor<?xi32>,
    %w: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %rows, %offsets, %positions = moe.permute %x, %ids expert_map(%map)
      num_experts(4) capacity(3) padded
      : (tensor<?x?xf32>, tensor<?x?xi64>, tensor<?xi32>)
      -> (tensor<?x?x?xf32>, tensor<?xi32>, tensor<?x?xi32>)
  %gate_up = moe.grouped_gemm %rows, %w, %offsets transposed
      : (tensor<?x?x?xf32>, tensor<?x?x?xf32>, tensor<?xi32>)
      -> tensor<?x?x?xf32>
  %hidden = moe.activation %gate_up interleaved
      : (tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  ^bb0(%gate: f32, %up: f32):
    %h = arith.mulf %gate, %up : f32
    moe.yield %h : f32
  }
  %slots = moe.unpermute %hidden, %positions
      : (tensor<?x?x?xf32>, tensor<?x?xi32>) -> tensor<?x?x?xf32>
  return %slots : tensor<?x?x?xf32>
}
