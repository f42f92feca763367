// Every layout of the weights reaches a vector kernel in a parallel loop, and
// nothing is copied. The results are the only f16 that is written.

// RUN: moe-opt %s -moe-lower-to-cpu -o /dev/null -mlir-disable-threading \
// RUN:   -mlir-print-ir-before=moe-cpu-lower-to-loops 2>&1 \
// RUN: | FileCheck %s --implicit-check-not=linalg.matmul \
// RUN:     --implicit-check-not=memref.copy \
// RUN:     --implicit-check-not='memref.alloc{{.*}}xf16>'

// CHECK-LABEL: func @interleaved_transposed(
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<64x?xf16, {{.*}}>, vector<{{4|8|16}}xf16>
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<48x?xf16, {{.*}}>, vector<{{4|8|16}}xf16>
func.func @interleaved_transposed(
    %x: tensor<?x64xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>,
    %w_gate_up: tensor<8x64x96xf16>, %w_down: tensor<8x48x64xf16>,
    %b_gate_up: tensor<8x96xf16>) -> tensor<?x64xf16> {
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down) b_gate_up(%b_gate_up)
      capacity(5) order(choice_major) interleaved transposed weight_on_input
      : (tensor<?x64xf16>, tensor<?x2xi32>, tensor<?x2xf32>,
         tensor<8x64x96xf16>, tensor<8x48x64xf16>, tensor<8x96xf16>)
      -> tensor<?x64xf16> {
  ^bb0(%gate: f32, %up: f32):
    %h = arith.mulf %gate, %up : f32
    moe.yield %h : f32
  }
  return %y : tensor<?x64xf16>
}

// CHECK-LABEL: func @shared_two_tensors(
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<?x64xf16, {{.*}}>, vector<{{4|8|16}}xf16>
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<?x64xf16, {{.*}}>, vector<{{4|8|16}}xf16>
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<?x96xf16, {{.*}}>, vector<{{4|8|16}}xf16>
func.func @shared_two_tensors(
    %x: tensor<?x?x64xf16>, %w_gate: tensor<96x64xf16>,
    %w_down: tensor<64x96xf16>, %w_up: tensor<96x64xf16>)
    -> tensor<?x?x64xf16> {
  %y = moe.dispatch_ffn_combine %x experts(%w_gate, %w_down) w_up(%w_up)
      : (tensor<?x?x64xf16>, tensor<96x64xf16>, tensor<64x96xf16>,
         tensor<96x64xf16>) -> tensor<?x?x64xf16> {
  ^bb0(%gate: f32, %up: f32):
    %h = arith.mulf %gate, %up : f32
    moe.yield %h : f32
  }
  return %y : tensor<?x?x64xf16>
}

// CHECK-LABEL: func @padded(
// CHECK: scf.parallel (%{{.*}}, %{{.*}}) =
// CHECK: vector.load {{.*}} : memref<?x64xf16, {{.*}}>, vector<{{4|8|16}}xf16>
func.func @padded(%rows: tensor<8x5x64xf16>, %w: tensor<8x96x64xf16>,
                  %offsets: tensor<8xi32>) -> tensor<8x5x96xf16> {
  %y = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<8x5x64xf16>, tensor<8x96x64xf16>, tensor<8xi32>)
      -> tensor<8x5x96xf16>
  return %y : tensor<8x5x96xf16>
}

// CHECK-LABEL: func @router(
// CHECK: scf.parallel
// CHECK: vector.load {{.*}} : memref<64x?xf16, {{.*}}>, vector<{{4|8|16}}xf16>
func.func @router(%x: tensor<?x64xf16>, %w: tensor<64x32xf16>,
                  %bias: tensor<32xf32>) -> tensor<?x32xf32> {
  %logits = moe.grouped_gemm %x, %w bias(%bias) transposed
      : (tensor<?x64xf16>, tensor<64x32xf16>, tensor<32xf32>)
      -> tensor<?x32xf32>
  return %logits : tensor<?x32xf32>
}
