// Every op survives its custom syntax, the generic one and bytecode.

// RUN: moe-opt %s | moe-opt | FileCheck %s
// RUN: moe-opt %s --mlir-print-op-generic | moe-opt | FileCheck %s
// RUN: moe-opt %s --emit-bytecode | moe-opt | FileCheck %s

// CHECK-LABEL: @topk_gating
func.func @topk_gating(%logits: tensor<?x128xf32>, %batched: tensor<2x?x8xbf16>, %one: tensor<8xf16>) {
  // CHECK: %weights, %ids = moe.topk_gating %arg0 k(8) renormalize : (tensor<?x128xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  %0:2 = moe.topk_gating %logits k(8) renormalize : (tensor<?x128xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  // CHECK: moe.topk_gating %arg1 k(8) : (tensor<2x?x8xbf16>) -> (tensor<2x?x8xbf16>, tensor<2x?x8xi64>)
  %1:2 = moe.topk_gating %batched k(8) : (tensor<2x?x8xbf16>) -> (tensor<2x?x8xbf16>, tensor<2x?x8xi64>)
  // CHECK: moe.topk_gating %arg2 k(1) {host.tag} : (tensor<8xf16>) -> (tensor<1xf32>, tensor<1xi32>)
  %2:2 = moe.topk_gating %one k(1) {host.tag} : (tensor<8xf16>) -> (tensor<1xf32>, tensor<1xi32>)
  return
}

// CHECK-LABEL: @permute
func.func @permute(%x: tensor<3x5x64xf16>, %ids: tensor<3x5x2xi64>) {
  // CHECK: %rows, %offsets, %positions = moe.permute %arg0, %arg1 num_experts(4) : (tensor<3x5x64xf16>, tensor<3x5x2xi64>) -> (tensor<30x64xf16>, tensor<4xi32>, tensor<3x5x2xi32>)
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<3x5x64xf16>, tensor<3x5x2xi64>) -> (tensor<30x64xf16>, tensor<4xi32>, tensor<3x5x2xi32>)
  return
}

// CHECK-LABEL: @unpermute_and_combine
func.func @unpermute_and_combine(%rows: tensor<7x64xbf16>, %positions: tensor<?x2xi64>, %weights: tensor<?x2xf16>) {
  // CHECK: %[[SLOTS:.*]] = moe.unpermute %arg0, %arg1 : (tensor<7x64xbf16>, tensor<?x2xi64>) -> tensor<?x2x64xbf16>
  %slots = moe.unpermute %rows, %positions : (tensor<7x64xbf16>, tensor<?x2xi64>) -> tensor<?x2x64xbf16>
  // CHECK: moe.combine %[[SLOTS]], %arg2 : (tensor<?x2x64xbf16>, tensor<?x2xf16>) -> tensor<?x64xbf16>
  %y = moe.combine %slots, %weights : (tensor<?x2x64xbf16>, tensor<?x2xf16>) -> tensor<?x64xbf16>
  return
}

// CHECK-LABEL: @grouped_gemm
func.func @grouped_gemm(%x: tensor<?x8xbf16>, %w: tensor<4x6x8xbf16>, %offsets: tensor<4xi64>, %bias: tensor<4x6xf32>) {
  // CHECK: moe.grouped_gemm %arg0, %arg1, %arg2 : (tensor<?x8xbf16>, tensor<4x6x8xbf16>, tensor<4xi64>) -> tensor<?x6xbf16>
  %0 = moe.grouped_gemm %x, %w, %offsets : (tensor<?x8xbf16>, tensor<4x6x8xbf16>, tensor<4xi64>) -> tensor<?x6xbf16>
  // CHECK: moe.grouped_gemm %arg0, %arg1, %arg2 bias(%arg3) : ({{.*}}, tensor<4x6xf32>) -> tensor<?x6xbf16>
  %1 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xbf16>, tensor<4x6x8xbf16>, tensor<4xi64>, tensor<4x6xf32>) -> tensor<?x6xbf16>
  return
}

// CHECK-LABEL: @activation
func.func @activation(%x: tensor<?x6xf16>) {
  // CHECK:      moe.activation %arg0 : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  // CHECK-NEXT: ^bb0(%gate: f32, %up: f32):
  // CHECK-NEXT:   %[[LESS:.*]] = arith.cmpf olt, %gate, %up
  // CHECK-NEXT:   %[[MIN:.*]] = arith.select %[[LESS]], %gate, %up
  // CHECK-NEXT:   moe.yield %[[MIN]] : f32
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%a: f32, %b: f32):
    %less = arith.cmpf olt, %a, %b : f32
    %min = arith.select %less, %a, %b : f32
    moe.yield %min : f32
  }
  // CHECK:      moe.activation %arg0 : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  // CHECK-NEXT: ^bb0(%x: f32):
  %1 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%a: f32):
    %tanh = math.tanh %a : f32
    moe.yield %tanh : f32
  }
  return
}

// CHECK-LABEL: @dispatch_ffn_combine
func.func @dispatch_ffn_combine(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf16>, %b2: tensor<4x5xf32>) {
  // CHECK: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) b_gate_up(%arg5) b_down(%arg6) : {{.*}} -> tensor<?x5xf16> {
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2)
      : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf16>, tensor<4x5xf32>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  // CHECK: moe.dispatch_ffn_combine %arg0, %arg1 experts(%arg3, %arg4) b_down(%arg6) : {{.*}} -> tensor<?x2x5xf16> {
  %1 = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) b_down(%b2)
      : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x5xf32>) -> tensor<?x2x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// CHECK-LABEL: @results_more_or_less_static
func.func @results_more_or_less_static(%x: tensor<?x64xf32>, %ids: tensor<?x2xi32>) {
  // CHECK: -> (tensor<10x?xf32>, tensor<?xi32>, tensor<5x?xi32>)
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<?x64xf32>, tensor<?x2xi32>) -> (tensor<10x?xf32>, tensor<?xi32>, tensor<5x?xi32>)
  return
}

// CHECK-LABEL: @no_tokens
func.func @no_tokens(%x: tensor<0x?x64xf32>, %ids: tensor<0x?x2xi32>) {
  // CHECK: -> (tensor<0x64xf32>, tensor<4xi32>, tensor<0x?x2xi32>)
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<0x?x64xf32>, tensor<0x?x2xi32>) -> (tensor<0x64xf32>, tensor<4xi32>, tensor<0x?x2xi32>)
  return
}
