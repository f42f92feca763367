// The dispatch layouts survive custom syntax, the generic one and bytecode.

// RUN: moe-opt %s | moe-opt | FileCheck %s
// RUN: moe-opt %s --mlir-print-op-generic | moe-opt | FileCheck %s
// RUN: moe-opt %s --emit-bytecode | moe-opt | FileCheck %s

// CHECK-LABEL: @mapped_and_weighted(
// CHECK-NEXT: moe.permute %arg0, %arg1 expert_map(%arg2) weights(%arg3) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<16xi32>, tensor<?x2xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
func.func @mapped_and_weighted(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %map: tensor<16xi32>, %weights: tensor<?x2xf32>) {
  %0:3 = moe.permute %x, %ids expert_map(%map) weights(%weights) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<16xi32>, tensor<?x2xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @weighted(
// CHECK-NEXT: moe.permute %arg0, %arg1 weights(%arg2) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
func.func @weighted(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>) {
  %0:3 = moe.permute %x, %ids weights(%weights) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @capacity(
// CHECK-NEXT: moe.permute %arg0, %arg1 num_experts(4) capacity(3) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
func.func @capacity(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  %0:3 = moe.permute %x, %ids num_experts(4) capacity(3) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @padded(
// CHECK-NEXT: moe.permute %arg0, %arg1 num_experts(4) capacity(3) order(choice_major) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x3x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
func.func @padded(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  %0:3 = moe.permute %x, %ids num_experts(4) padded order(choice_major) capacity(3) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x3x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @default_order(
// CHECK-NEXT: moe.permute %arg0, %arg1 num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
func.func @default_order(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  %0:3 = moe.permute %x, %ids num_experts(4) order(token_major) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @unpermute_padded(
// CHECK-NEXT: moe.unpermute %arg0, %arg1 : (tensor<4x3x8xf16>, tensor<?x2xi32>) -> tensor<?x2x8xf16>
func.func @unpermute_padded(%rows: tensor<4x3x8xf16>, %positions: tensor<?x2xi32>) {
  %0 = moe.unpermute %rows, %positions : (tensor<4x3x8xf16>, tensor<?x2xi32>) -> tensor<?x2x8xf16>
  return
}

// CHECK-LABEL: @combine_addend(
// CHECK-NEXT: moe.combine %arg0, %arg1 addend(%arg2) : (tensor<?x2x8xf16>, tensor<?x2xf32>, tensor<?x8xf32>) -> tensor<?x8xf16>
func.func @combine_addend(%slots: tensor<?x2x8xf16>, %weights: tensor<?x2xf32>, %addend: tensor<?x8xf32>) {
  %0 = moe.combine %slots, %weights addend(%addend) : (tensor<?x2x8xf16>, tensor<?x2xf32>, tensor<?x8xf32>) -> tensor<?x8xf16>
  return
}

// CHECK-LABEL: @combine_unweighted(
// CHECK-NEXT: moe.combine %arg0 : (tensor<?x2x8xf16>) -> tensor<?x8xf16>
func.func @combine_unweighted(%slots: tensor<?x2x8xf16>) {
  %0 = moe.combine %slots : (tensor<?x2x8xf16>) -> tensor<?x8xf16>
  return
}

// CHECK-LABEL: @combine_unweighted_addend(
// CHECK-NEXT: moe.combine %arg0 addend(%arg1) : (tensor<?x2x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16>
func.func @combine_unweighted_addend(%slots: tensor<?x2x8xf16>, %addend: tensor<?x8xf16>) {
  %0 = moe.combine %slots addend(%addend) : (tensor<?x2x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16>
  return
}

// CHECK-LABEL: @count_tokens(
// CHECK-NEXT: moe.count_tokens %arg0 num_experts(4) : (tensor<?x2xi32>) -> tensor<4xi32>
func.func @count_tokens(%ids: tensor<?x2xi32>) {
  %0 = moe.count_tokens %ids num_experts(4) : (tensor<?x2xi32>) -> tensor<4xi32>
  return
}

// CHECK-LABEL: @count_tokens_mapped(
// CHECK-NEXT: moe.count_tokens %arg0 expert_map(%arg1) num_experts(4) : (tensor<?x2xi32>, tensor<16xi32>) -> tensor<4xi32>
func.func @count_tokens_mapped(%ids: tensor<?x2xi32>, %map: tensor<16xi32>) {
  %0 = moe.count_tokens %ids expert_map(%map) num_experts(4) : (tensor<?x2xi32>, tensor<16xi32>) -> tensor<4xi32>
  return
}

// CHECK-LABEL: @align_blocks(
// CHECK-NEXT: moe.align_blocks %arg0 num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<1xi32>)
func.func @align_blocks(%ids: tensor<5x2xi32>) {
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<1xi32>)
  return
}

// CHECK-LABEL: @align_blocks_no_tokens(
// CHECK-NEXT: moe.align_blocks %arg0 num_experts(3) block_size(4) : (tensor<0x2xi32>) -> (tensor<9xi32>, tensor<3xi32>, tensor<1xi32>)
func.func @align_blocks_no_tokens(%ids: tensor<0x2xi32>) {
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<0x2xi32>) -> (tensor<9xi32>, tensor<3xi32>, tensor<1xi32>)
  return
}

// CHECK-LABEL: @align_blocks_mapped(
// CHECK-NEXT: moe.align_blocks %arg0 expert_map(%arg1) num_experts(3) block_size(4) : (tensor<?x2xi32>, tensor<16xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
func.func @align_blocks_mapped(%ids: tensor<?x2xi32>, %map: tensor<16xi32>) {
  %0:3 = moe.align_blocks %ids expert_map(%map) num_experts(3) block_size(4) : (tensor<?x2xi32>, tensor<16xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
  return
}
