// RUN: moe-opt %s -split-input-file -convert-moe-to-gpu -cse \
// RUN: | FileCheck %s --implicit-check-not=gpu.launch_func \
// RUN:     --implicit-check-not=math.

// CHECK: module attributes {gpu.container_module}
// CHECK-LABEL: func @softmax(
// CHECK-SAME: %[[ARG:.*]]: tensor<?x128xbf16>
// CHECK: %[[LOGITS:.*]] = bufferization.to_buffer %[[ARG]] read_only
// CHECK: %[[WEIGHTS:.*]] = memref.alloc({{.*}}) : memref<?x8xf32>
// CHECK: %[[IDS:.*]] = memref.alloc({{.*}}) : memref<?x8xi64>
// CHECK: gpu.launch_func @moe_gate::@moe_gate
// CHECK-SAME: %[[LOGITS]] : {{.*}}, %[[WEIGHTS]] : {{.*}}, %[[IDS]] :
// CHECK-SAME: {moe.overlap}
// CHECK: %[[W:.*]] = bufferization.to_tensor %[[WEIGHTS]] restrict writable
// CHECK: %[[I:.*]] = bufferization.to_tensor %[[IDS]] restrict writable
// CHECK: return %[[W]], %[[I]]

// Only a prefetch comes before the wait for the previous kernel.
// CHECK: gpu.module @moe_gate [#nvvm.target<{{.*}}chip = "sm_90a"
// CHECK: llvm.func @moe_gate({{.*}}gpu.kernel, nvvm.kernel
// CHECK-NOT: llvm.load
// CHECK: nvvm.prefetch
// CHECK-NOT: llvm.load
// CHECK: griddepcontrol.wait
// CHECK: llvm.load {{.*}} -> vector<4xbf16>
// CHECK: nvvm.vote.sync ballot
func.func @softmax(%logits: tensor<?x128xbf16>)
    -> (tensor<?x8xf32>, tensor<?x8xi64>) {
  %weights, %ids = moe.topk_gating %logits k(8) renormalize
      : (tensor<?x128xbf16>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
  return %weights, %ids : tensor<?x8xf32>, tensor<?x8xi64>
}

// -----

// CHECK-LABEL: func @every_option(
// CHECK: %[[BIAS:.*]] = bufferization.to_buffer %arg1
// CHECK: gpu.launch_func @moe_gate::@moe_gate {{.*}} %[[BIAS]] :
// CHECK: llvm.func @moe_gate(
// CHECK: llvm.nvvm.sqrt.approx.f
// CHECK: arith.constant 2.500000e+00 : f32
// CHECK: arith.constant 3.750000e-01 : f32
func.func @every_option(%logits: tensor<?x60xf32>, %bias: tensor<60xf16>)
    -> (tensor<?x5xf32>, tensor<?x5xi32>) {
  %weights, %ids = moe.topk_gating %logits bias(%bias) k(4)
      scoring(sqrt_softplus) groups(5) topk_groups(2) renormalize scale(2.5)
      shared_experts(1) shared_weight(0.375)
      : (tensor<?x60xf32>, tensor<60xf16>) -> (tensor<?x5xf32>, tensor<?x5xi32>)
  return %weights, %ids : tensor<?x5xf32>, tensor<?x5xi32>
}

// -----

// Given ids are not ranked.
// CHECK-LABEL: func @given_ids(
// CHECK: %[[GIVEN:.*]] = bufferization.to_buffer %arg1
// CHECK: gpu.launch_func @moe_gate::@moe_gate {{.*}} %[[GIVEN]] :
// CHECK-NOT: nvvm.redux
// CHECK: llvm.return
func.func @given_ids(%logits: tensor<?x64xf32>, %given: tensor<?x2xi64>)
    -> tensor<?x2xf32> {
  %weights, %ids = moe.topk_gating %logits given_ids(%given) k(2)
      scoring(sigmoid)
      : (tensor<?x64xf32>, tensor<?x2xi64>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %weights : tensor<?x2xf32>
}

// -----

// Equal kernels are kept once.
// CHECK-LABEL: func @map_and_pack(
// CHECK-COUNT-2: gpu.launch_func @moe_map_experts::@moe_map_experts
// CHECK: gpu.launch_func @moe_pack_routing::@moe_pack_routing
// CHECK: gpu.module @moe_map_experts
// CHECK-NOT: gpu.module
// CHECK: gpu.module @moe_pack_routing
// CHECK: arith.truncf {{.*}} to vector<2xbf16>
func.func @map_and_pack(%ids: tensor<?x2xi32>, %map: tensor<8xi32>,
                        %weights: tensor<?x2xf32>) -> tensor<?x2xi32> {
  %once = moe.map_experts %ids, %map
      : (tensor<?x2xi32>, tensor<8xi32>) -> tensor<?x2xi32>
  %twice = moe.map_experts %once, %map
      : (tensor<?x2xi32>, tensor<8xi32>) -> tensor<?x2xi32>
  %packed = moe.pack_routing %twice, %weights
      : (tensor<?x2xi32>, tensor<?x2xf32>) -> tensor<?x2xi32>
  return %packed : tensor<?x2xi32>
}
