// Every op becomes PTX that calls nothing, and host code that allocates nothing.
// RUN: moe-opt %s -moe-lower-to-ptx="gemm-plan=rows:16 fuse=false" \
// RUN: | FileCheck %s --check-prefixes=CHECK,STEPS --implicit-check-not=@malloc \
// RUN:     --implicit-check-not=".extern .func" --implicit-check-not=gather_gemm
// RUN: moe-opt %s -moe-lower-to-ptx="gemm-plan=rows:16" \
// RUN: | FileCheck %s --check-prefixes=CHECK,FUSED --implicit-check-not=@malloc \
// RUN:     --implicit-check-not=".extern .func" --implicit-check-not=list_tiles

// CHECK-DAG: @moe_project_and_gate_and_sort.ptx("{{.*}}.target sm_90a{{.*}}mma.sync{{.*}}barrier.cluster.wait
// CHECK-DAG: @moe_gate_and_count.ptx(
// CHECK-DAG: @moe_gemm_16x64.ptx("{{.*}}wgmma.mma_async
// CHECK-DAG: @moe_combine.ptx(
// STEPS-DAG: @moe_gather_rows.ptx(
// STEPS-DAG: @moe_list_tiles.ptx(
// STEPS-DAG: @moe_activation.ptx(
// FUSED-DAG: @moe_project_and_gate_one_token.ptx(
// FUSED-DAG: @moe_gather_gemm_16x64.ptx(
// CHECK-DAG: @moe_map_experts.ptx(
// CHECK-DAG: @moe_pack_routing.ptx(
// CHECK-DAG: @moe_sort.ptx(
// CHECK-DAG: llvm.call @moeCallEncodeTensorMap(
// CHECK-DAG: llvm.call @moeCallLaunch(
// CHECK-DAG: llvm.func @moe_function_block() {{.*}}moe.target = "sm_90a"

// RUN: not moe-opt %s -moe-lower-to-ptx="gemm-plan=rows:7" 2>&1 \
// RUN: | FileCheck %s --check-prefix=INVALID
// INVALID: error: invalid gemm-plan: expected 'rows' from 16 to 256, but got 7

func.func @block(%x: tensor<?x64xbf16>, %router: tensor<8x64xbf16>,
                 %w: tensor<8x64x64xbf16>) -> tensor<?x64xbf16> {
  %logits = moe.grouped_gemm %x, %router
      : (tensor<?x64xbf16>, tensor<8x64xbf16>) -> tensor<?x8xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(sigmoid)
      : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(8)
      : (tensor<?x64xbf16>, tensor<?x2xi32>)
      -> (tensor<?x64xbf16>, tensor<8xi32>, tensor<?x2xi32>)
  %up = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<?x64xbf16>, tensor<8x64x64xbf16>, tensor<8xi32>)
      -> tensor<?x64xbf16>
  %inner = moe.activation %up : (tensor<?x64xbf16>) -> tensor<?x64xbf16> {
  ^bb0(%value: f32):
    %erf = math.erf %value : f32
    moe.yield %erf : f32
  }
  %down = moe.grouped_gemm %inner, %w, %offsets
      : (tensor<?x64xbf16>, tensor<8x64x64xbf16>, tensor<8xi32>)
      -> tensor<?x64xbf16>
  %slots = moe.unpermute %down, %positions
      : (tensor<?x64xbf16>, tensor<?x2xi32>) -> tensor<?x2x64xbf16>
  %y = moe.combine %slots, %weights
      : (tensor<?x2x64xbf16>, tensor<?x2xf32>) -> tensor<?x64xbf16>
  return %y : tensor<?x64xbf16>
}

func.func @utilities(%ids: tensor<4x2xi32>, %weights: tensor<4x2xf32>,
                     %map: tensor<8xi32>)
    -> (tensor<4x2xi32>, tensor<4xi32>, tensor<12xi32>) {
  %local = moe.map_experts %ids, %map
      : (tensor<4x2xi32>, tensor<8xi32>) -> tensor<4x2xi32>
  %packed = moe.pack_routing %local, %weights
      : (tensor<4x2xi32>, tensor<4x2xf32>) -> tensor<4x2xi32>
  %counts = moe.count_tokens %local num_experts(4)
      : (tensor<4x2xi32>) -> tensor<4xi32>
  %slots, %experts, %count = moe.align_blocks %local num_experts(4)
      block_size(2)
      : (tensor<4x2xi32>) -> (tensor<12xi32>, tensor<6xi32>, tensor<1xi32>)
  return %packed, %counts, %slots
      : tensor<4x2xi32>, tensor<4xi32>, tensor<12xi32>
}
