// RUN: moe-opt %s -split-input-file -convert-moe-to-gpu -cse \
// RUN: | FileCheck %s --implicit-check-not=gpu.launch_func

// CHECK-LABEL: func @few_tokens(
// CHECK: gpu.launch_func @moe_project_and_gate_and_sort::{{.*}} clusters in (%c8, %c1, %c1) blocks in (%c8, %c1, %c1)
// CHECK: griddepcontrol.wait
// CHECK: nvvm.mma.sync {{.*}}#nvvm.mma_type<bf16>
// CHECK: nvvm.cluster.arrive
// CHECK-NEXT: nvvm.cluster.wait
// CHECK: nvvm.redux.sync
func.func @few_tokens(%x: tensor<16x256xbf16>, %w: tensor<64x256xbf16>)
    -> (tensor<16x64xf32>, tensor<64xi32>) {
  %logits = moe.grouped_gemm %x, %w
      : (tensor<16x256xbf16>, tensor<64x256xbf16>) -> tensor<16x64xf32>
  %weights, %ids = moe.topk_gating %logits k(4)
      : (tensor<16x64xf32>) -> (tensor<16x4xf32>, tensor<16x4xi32>)
  %counts = moe.count_tokens %ids num_experts(64)
      : (tensor<16x4xi32>) -> tensor<64xi32>
  return %logits, %counts : tensor<16x64xf32>, tensor<64xi32>
}

// -----

// An f32 weight never reaches the GEMM kernel.
// CHECK-LABEL: func @any_tokens(
// CHECK: call @moe_batch_rows
// CHECK: %[[FEW:.*]] = arith.cmpi ult, %{{.*}}, %c16_i64
// CHECK: %[[MANY:.*]] = arith.xori %[[FEW]], %true
// CHECK: scf.if %[[MANY]]
// CHECK:   gpu.launch_func @moe_project::
// CHECK: call @moe_batch_rows
// CHECK: %[[STILL_FEW:.*]] = arith.cmpi ult, %{{.*}}, %c16_i64
// CHECK: scf.if %[[STILL_FEW]]
// CHECK:   gpu.launch_func @moe_project_and_gate::
// CHECK: } else {
// CHECK:   gpu.launch_func @moe_gate::
// CHECK: nvvm.mma.sync {{.*}}#nvvm.mma_type<tf32>
func.func @any_tokens(%x: tensor<?x256xf16>, %w: tensor<64x256xf32>)
    -> tensor<?x4xi32> {
  %logits = moe.grouped_gemm %x, %w
      : (tensor<?x256xf16>, tensor<64x256xf32>) -> tensor<?x64xf32>
  %weights, %ids = moe.topk_gating %logits k(4)
      : (tensor<?x64xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %ids : tensor<?x4xi32>
}

// -----

// CHECK-LABEL: func @many_tokens(
// CHECK: %[[LOGITS:.*]] = memref.alloc() : memref<8192x64xf32>
// CHECK: gpu.launch_func @moe_gemm_{{.*}} %[[LOGITS]] :
// CHECK: gpu.launch_func @moe_gate::{{.*}}%[[LOGITS]] :
func.func @many_tokens(%x: tensor<8192x256xbf16>, %w: tensor<64x256xbf16>)
    -> tensor<8192x4xi32> {
  %logits = moe.grouped_gemm %x, %w
      : (tensor<8192x256xbf16>, tensor<64x256xbf16>) -> tensor<8192x64xf32>
  %weights, %ids = moe.topk_gating %logits k(4)
      : (tensor<8192x64xf32>) -> (tensor<8192x4xf32>, tensor<8192x4xi32>)
  return %ids : tensor<8192x4xi32>
}

// -----

// One cluster would take too long to read this weight.
// CHECK-LABEL: func @large_weight(
// CHECK: gpu.launch_func @moe_project::
// CHECK: gpu.launch_func @moe_gate::
func.func @large_weight(%x: tensor<1x7168xbf16>, %w: tensor<256x7168xbf16>)
    -> tensor<1x4xi32> {
  %logits = moe.grouped_gemm %x, %w
      : (tensor<1x7168xbf16>, tensor<256x7168xbf16>) -> tensor<1x256xf32>
  %weights, %ids = moe.topk_gating %logits k(4)
      : (tensor<1x256xf32>) -> (tensor<1x4xf32>, tensor<1x4xi32>)
  return %ids : tensor<1x4xi32>
}

// -----

// Another op needs the logits before the kernel that gates.
// CHECK-LABEL: func @earlier_user(
// CHECK: gpu.launch_func @moe_project::
// CHECK: arith.negf
// CHECK: gpu.launch_func @moe_gate_and_sort::
func.func @earlier_user(%x: tensor<2x256xbf16>, %w: tensor<8x256xbf16>)
    -> (tensor<2x8xf32>, tensor<8xi32>) {
  %logits = moe.grouped_gemm %x, %w
      : (tensor<2x256xbf16>, tensor<8x256xbf16>) -> tensor<2x8xf32>
  %weights, %ids = moe.topk_gating %logits k(4)
      : (tensor<2x8xf32>) -> (tensor<2x4xf32>, tensor<2x4xi32>)
  %negated = arith.negf %logits : tensor<2x8xf32>
  %counts = moe.count_tokens %ids num_experts(8)
      : (tensor<2x4xi32>) -> tensor<8xi32>
  return %negated, %counts : tensor<2x8xf32>, tensor<8xi32>
}
