// RUN: moe-opt %s -moe-decompose -canonicalize -moe-cpu-widen-rows \
// RUN:   -canonicalize | FileCheck %s

// CHECK-LABEL: func @argument
// CHECK-SAME: (%[[X:.*]]: tensor<?x16xf16>,
// CHECK: %[[WIDE:.*]] = linalg.copy ins(%[[X]] : {{.*}} -> tensor<?x16xf32>
// CHECK: scf.forall
// CHECK: %[[ROWS:.*]] = tensor.extract_slice %[[WIDE]]
// CHECK: linalg.matmul
// CHECK-SAME: ins(%[[ROWS]], %{{.*}} : tensor<?x16xf32>, tensor<24x16xf16>)
func.func @argument(%x: tensor<?x16xf16>, %w: tensor<4x24x16xf16>,
                    %offsets: tensor<4xi32>) -> tensor<?x24xf16> {
  %y = moe.grouped_gemm %x, %w, %offsets
      : (tensor<?x16xf16>, tensor<4x24x16xf16>, tensor<4xi32>)
      -> tensor<?x24xf16>
  return %y : tensor<?x24xf16>
}

// The activation is still rounded, but never stored in 16 bits.
// CHECK-LABEL: func @produced
// CHECK-NOT: tensor.empty({{.*}}) : tensor<?x16xbf16>
// CHECK: %[[TANH:.*]] = math.tanh
// CHECK-NEXT: %[[ROUNDED:.*]] = arith.truncf %[[TANH]] : f32 to bf16
// CHECK-NEXT: %[[WIDE:.*]] = arith.extf %[[ROUNDED]] : bf16 to f32
// CHECK-NEXT: linalg.yield %[[WIDE]]
// CHECK-NOT: math.tanh
// CHECK: linalg.matmul {{.*}} : tensor<?x16xf32>, tensor<24x16xbf16>)
func.func @produced(%x: tensor<?x16xbf16>, %w: tensor<4x24x16xbf16>,
                    %offsets: tensor<4xi32>) -> tensor<?x24xbf16> {
  %h = moe.activation %x : (tensor<?x16xbf16>) -> tensor<?x16xbf16> {
  ^bb0(%up: f32):
    %tanh = math.tanh %up : f32
    moe.yield %tanh : f32
  }
  %y = moe.grouped_gemm %h, %w, %offsets
      : (tensor<?x16xbf16>, tensor<4x24x16xbf16>, tensor<4xi32>)
      -> tensor<?x24xbf16>
  return %y : tensor<?x24xbf16>
}

// CHECK-LABEL: func @shared_by_two
// CHECK: %[[WIDE:.*]] = linalg.copy {{.*}} -> tensor<?x16xf32>
// CHECK-NOT: linalg.copy
// CHECK: linalg.matmul {{.*}}ins(%[[WIDE]], %{{.*}} : tensor<?x16xf32>, tensor<8x16xf32>)
// CHECK-NOT: linalg.copy
// CHECK: linalg.matmul ins(%[[WIDE]], %{{.*}} : tensor<?x16xf32>, tensor<16x1xf16>)
func.func @shared_by_two(%x: tensor<?x16xf16>, %router: tensor<8x16xf32>,
                         %gate: tensor<16x1xf16>)
    -> (tensor<?x8xf32>, tensor<?x1xf32>) {
  %logits = moe.grouped_gemm %x, %router
      : (tensor<?x16xf16>, tensor<8x16xf32>) -> tensor<?x8xf32>
  %gates = moe.grouped_gemm %x, %gate transposed
      : (tensor<?x16xf16>, tensor<16x1xf16>) -> tensor<?x1xf32>
  return %logits, %gates : tensor<?x8xf32>, tensor<?x1xf32>
}
