// The weight layouts survive custom syntax, the generic one and bytecode.

// RUN: moe-opt %s | moe-opt | FileCheck %s
// RUN: moe-opt %s --mlir-print-op-generic | moe-opt | FileCheck %s
// RUN: moe-opt %s --emit-bytecode | moe-opt | FileCheck %s

// CHECK-LABEL: @transposed(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1, %arg2 bias(%arg3) transposed : (tensor<?x8xf16>, tensor<4x8x6xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
func.func @transposed(%x: tensor<?x8xf16>, %w: tensor<4x8x6xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) transposed : (tensor<?x8xf16>, tensor<4x8x6xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// CHECK-LABEL: @padded(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1, %arg2 : (tensor<4x3x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>) -> tensor<4x3x6xf16>
func.func @padded(%x: tensor<4x3x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>) {
  %0 = moe.grouped_gemm %x, %w, %offsets : (tensor<4x3x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>) -> tensor<4x3x6xf16>
  return
}

// CHECK-LABEL: @dense(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1 bias(%arg2) : (tensor<2x?x8xf16>, tensor<6x8xf16>, tensor<6xf16>) -> tensor<2x?x6xf16>
func.func @dense(%x: tensor<2x?x8xf16>, %w: tensor<6x8xf16>, %bias: tensor<6xf16>) {
  %0 = moe.grouped_gemm %x, %w bias(%bias) : (tensor<2x?x8xf16>, tensor<6x8xf16>, tensor<6xf16>) -> tensor<2x?x6xf16>
  return
}

// CHECK-LABEL: @dense_one_token(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1 transposed : (tensor<8xf16>, tensor<8x6xf16>) -> tensor<6xf16>
func.func @dense_one_token(%x: tensor<8xf16>, %w: tensor<8x6xf16>) {
  %0 = moe.grouped_gemm %x, %w transposed : (tensor<8xf16>, tensor<8x6xf16>) -> tensor<6xf16>
  return
}

// CHECK-LABEL: @dense_wide_result(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1 : (tensor<?x8xf16>, tensor<6x8xf16>) -> tensor<?x6xf32>
func.func @dense_wide_result(%x: tensor<?x8xf16>, %w: tensor<6x8xf16>) {
  %0 = moe.grouped_gemm %x, %w : (tensor<?x8xf16>, tensor<6x8xf16>) -> tensor<?x6xf32>
  return
}

// CHECK-LABEL: @dense_wide_weight(
// CHECK-NEXT: moe.grouped_gemm %arg0, %arg1 : (tensor<?x8xf16>, tensor<6x8xf32>) -> tensor<?x6xf32>
func.func @dense_wide_weight(%x: tensor<?x8xf16>, %w: tensor<6x8xf32>) {
  %0 = moe.grouped_gemm %x, %w : (tensor<?x8xf16>, tensor<6x8xf32>) -> tensor<?x6xf32>
  return
}

// CHECK-LABEL: @interleaved(
// CHECK-NEXT: moe.activation %arg0 interleaved : (tensor<?x8xf16>) -> tensor<?x4xf16>
func.func @interleaved(%x: tensor<?x8xf16>) {
  %0 = moe.activation %x interleaved : (tensor<?x8xf16>) -> tensor<?x4xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @two_tensors(
// CHECK-NEXT: moe.activation %arg0, %arg1 : (tensor<?x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16>
func.func @two_tensors(%x: tensor<?x8xf16>, %y: tensor<?x8xf16>) {
  %0 = moe.activation %x, %y : (tensor<?x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @every_operand(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) b_gate_up(%arg5) b_down(%arg6) w_up(%arg7) b_up(%arg8) expert_map(%arg9) addend(%arg10) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3xf16>, tensor<4x5xf32>, tensor<4x3x8xf16>, tensor<4x3xf32>, tensor<16xi32>, tensor<?x5xf32>) -> tensor<?x5xf16>
func.func @every_operand(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x3xf16>, %b2: tensor<4x5xf32>, %w3: tensor<4x3x8xf16>, %b3: tensor<4x3xf32>, %map: tensor<16xi32>, %addend: tensor<?x5xf32>) {
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) w_up(%w3) b_up(%b3) expert_map(%map) addend(%addend) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3xf16>, tensor<4x5xf32>, tensor<4x3x8xf16>, tensor<4x3xf32>, tensor<16xi32>, tensor<?x5xf32>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @every_attribute(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) capacity(7) order(choice_major) interleaved transposed weight_on_input : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x8x6xf16>, tensor<4x3x5xf16>) -> tensor<?x5xf16>
func.func @every_attribute(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x8x6xf16>, %w2: tensor<4x3x5xf16>) {
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) weight_on_input transposed interleaved order(choice_major) capacity(7) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x8x6xf16>, tensor<4x3x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @shared_expert(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0 experts(%arg1, %arg2) addend(%arg3) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>, tensor<?x5xf16>) -> tensor<?x5xf16>
func.func @shared_expert(%x: tensor<?x8xf16>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>, %routed: tensor<?x5xf16>) {
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) addend(%routed) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>, tensor<?x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// CHECK-LABEL: @gated_shared_expert(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0 weights(%arg1) experts(%arg2, %arg3) b_gate_up(%arg4) b_down(%arg5) : (tensor<?x8xf16>, tensor<?x1xf32>, tensor<6x8xf16>, tensor<5x3xf16>, tensor<6xf16>, tensor<5xf32>) -> tensor<?x5xf16>
func.func @gated_shared_expert(%x: tensor<?x8xf16>, %weights: tensor<?x1xf32>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>, %b1: tensor<6xf16>, %b2: tensor<5xf32>) {
  %0 = moe.dispatch_ffn_combine %x weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x1xf32>, tensor<6x8xf16>, tensor<5x3xf16>, tensor<6xf16>, tensor<5xf32>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}
