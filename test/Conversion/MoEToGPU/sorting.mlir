// RUN: moe-opt %s -split-input-file -convert-moe-to-gpu -cse \
// RUN: | FileCheck %s --implicit-check-not=gpu.launch_func

// One launch for few slots, and otherwise three.
// CHECK-LABEL: func @permute(
// CHECK: scf.if
// CHECK:   gpu.launch_func @moe_sort::@moe_sort
// CHECK-SAME: clusters in (%[[N:[0-9]+]], {{.*}}) blocks in (%[[N]],
// CHECK: } else {
// CHECK:   gpu.launch_func @moe_count::
// CHECK:   gpu.launch_func @moe_sum_counts::
// CHECK:   gpu.launch_func @moe_place::
// CHECK: gpu.launch_func @moe_gather_rows::

// Users see this order, so no atomic may decide it.
// CHECK: llvm.func @moe_sort(
// CHECK-NOT: llvm.atomicrmw
// CHECK: nvvm.match.sync
// CHECK: nvvm.cluster.arrive
// CHECK-NEXT: nvvm.cluster.wait
// CHECK-NOT: llvm.atomicrmw
func.func @permute(%x: tensor<?x64xbf16>, %ids: tensor<?x2xi64>)
    -> tensor<?x64xbf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(8)
      : (tensor<?x64xbf16>, tensor<?x2xi64>)
      -> (tensor<?x64xbf16>, tensor<8xi32>, tensor<?x2xi32>)
  return %rows : tensor<?x64xbf16>
}

// -----

// The sort applies the map, and lists the token and the weight of E * C rows.
// CHECK-LABEL: func @padded(
// CHECK: %[[MAP:.*]] = bufferization.to_buffer %arg2
// CHECK: %[[ROWS:.*]] = memref.alloc() : memref<4x3x64xf16>
// CHECK: %[[TOKENS:.*]] = memref.alloc() : memref<12xi32>
// CHECK: %[[SCALES:.*]] = memref.alloc() : memref<12xf32>
// CHECK: gpu.launch_func @moe_sort::{{.*}} %[[MAP]] : {{.*}} %[[TOKENS]] : {{.*}} %[[SCALES]] :
// CHECK: gpu.launch_func @moe_gather_rows::{{.*}}(%[[ROWS]] : {{.*}} %[[TOKENS]] : {{.*}} %[[SCALES]] :
func.func @padded(%x: tensor<10x64xf16>, %ids: tensor<10x2xi32>,
                  %map: tensor<16xi32>, %weights: tensor<10x2xbf16>)
    -> tensor<4x3x64xf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids expert_map(%map)
      weights(%weights) num_experts(4) capacity(3) order(choice_major) padded
      : (tensor<10x64xf16>, tensor<10x2xi32>, tensor<16xi32>, tensor<10x2xbf16>)
      -> (tensor<4x3x64xf16>, tensor<4xi32>, tensor<10x2xi32>)
  return %rows : tensor<4x3x64xf16>
}

// -----

// Gating joins the first op that sorts its ids, and the second reads them.
// CHECK-LABEL: func @gate_and_sort(
// CHECK: %[[IDS:.*]] = memref.alloc() : memref<100x2xi32>
// CHECK: gpu.launch_func @moe_gate_and_sort::@moe_gate_and_sort clusters in (%c8,
// CHECK-SAME: %[[IDS]] :
// CHECK: %[[TENSOR:.*]] = bufferization.to_tensor %[[IDS]]
// CHECK: %[[AGAIN:.*]] = bufferization.to_buffer %[[TENSOR]]
// CHECK: gpu.launch_func @moe_sort::{{.*}}%[[AGAIN]] :
func.func @gate_and_sort(%logits: tensor<100x8xf32>)
    -> (tensor<8xi32>, tensor<224xi32>) {
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<100x8xf32>) -> (tensor<100x2xf32>, tensor<100x2xi32>)
  %counts = moe.count_tokens %ids num_experts(8)
      : (tensor<100x2xi32>) -> tensor<8xi32>
  %slots, %experts, %count = moe.align_blocks %ids num_experts(8) block_size(4)
      : (tensor<100x2xi32>) -> (tensor<224xi32>, tensor<56xi32>, tensor<1xi32>)
  return %counts, %slots : tensor<8xi32>, tensor<224xi32>
}

// -----

// Another op needs the weights before the sort.
// CHECK-LABEL: func @earlier_user(
// CHECK: gpu.launch_func @moe_gate::
// CHECK: arith.negf
// CHECK: gpu.launch_func @moe_sort::
func.func @earlier_user(%logits: tensor<4x8xf32>)
    -> (tensor<4x2xf32>, tensor<8xi32>) {
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  %negated = arith.negf %weights : tensor<4x2xf32>
  %counts = moe.count_tokens %ids num_experts(8)
      : (tensor<4x2xi32>) -> tensor<8xi32>
  return %negated, %counts : tensor<4x2xf32>, tensor<8xi32>
}

// -----

// In this order a block's slots are not those of whole tokens.
// CHECK-LABEL: func @choice_major(
// CHECK: gpu.launch_func @moe_gate::
// CHECK: gpu.launch_func @moe_sort::
// CHECK: gpu.launch_func @moe_gather_rows::
func.func @choice_major(%x: tensor<4x8xf32>) -> tensor<8x8xf32> {
  %weights, %ids = moe.topk_gating %x k(2)
      : (tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(8)
      order(choice_major) : (tensor<4x8xf32>, tensor<4x2xi32>)
      -> (tensor<8x8xf32>, tensor<8xi32>, tensor<4x2xi32>)
  return %rows : tensor<8x8xf32>
}

// -----

// Counts have to be written even without tokens.
// CHECK-LABEL: func @no_tokens(
// CHECK: gpu.launch_func @moe_sort::{{.*}} blocks in (%c1, %c1, %c1)
func.func @no_tokens(%ids: tensor<0x2xi32>) -> tensor<8xi32> {
  %counts = moe.count_tokens %ids num_experts(8)
      : (tensor<0x2xi32>) -> tensor<8xi32>
  return %counts : tensor<8xi32>
}
