// Each case is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @permute_c3(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'capacity' to be from 1 to 16777216, but got 0}}
  %0:3 = moe.permute %x, %ids num_experts(4) capacity(0) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_flat(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'rows' to be [E, C, H], of rank 3}}
  %0:3 = moe.permute %x, %ids num_experts(4) capacity(3) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<12x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_not_padded(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'rows' to be [S, H], of rank 2}}
  %0:3 = moe.permute %x, %ids num_experts(4) capacity(3) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x3x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_capacity(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected axis 1 of 'rows' (C) to be 3, to match 'capacity', but got 2}}
  %0:3 = moe.permute %x, %ids num_experts(4) capacity(3) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x2x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_too_many_rows(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected E*C to be at most 2147483647, but got 65536 x 32768}}
  %0:3 = moe.permute %x, %ids num_experts(65536) capacity(32768) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<?x?x8xf16>, tensor<?xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c7(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %map: tensor<8xf32>) {
  // expected-error @+1 {{expected the elements of 'expert_map' to be i32 or i64, but got 'f32'}}
  %0:3 = moe.permute %x, %ids expert_map(%map) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<8xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c8(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x1xf32>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 2, to match axis 1 of 'ids', but got 1}}
  %0:3 = moe.permute %x, %ids weights(%weights) num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x1xf32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c9(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'padded' to come with 'capacity'}}
  %0:3 = moe.permute %x, %ids num_experts(4) padded : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<4x3x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @unpermute_c1(%rows: tensor<65536x32768x8xf16>, %positions: tensor<?x2xi32>) {
  // expected-error @+1 {{expected E*C to be at most 2147483647}}
  %0 = moe.unpermute %rows, %positions : (tensor<65536x32768x8xf16>, tensor<?x2xi32>) -> tensor<?x2x8xf16>
  return
}

// -----

func.func @combine_c4_type(%slots: tensor<?x2x8xf16>, %addend: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected the elements of 'addend' to be f32 or f16, as in 'slots', but got 'bf16'}}
  %0 = moe.combine %slots addend(%addend) : (tensor<?x2x8xf16>, tensor<?x8xbf16>) -> tensor<?x8xf16>
  return
}

// -----

func.func @combine_c4_size(%slots: tensor<?x2x8xf16>, %addend: tensor<?x7xf16>) {
  // expected-error @+1 {{expected axis 1 of 'addend' (H) to be 8, to match axis 2 of 'slots', but got 7}}
  %0 = moe.combine %slots addend(%addend) : (tensor<?x2x8xf16>, tensor<?x7xf16>) -> tensor<?x8xf16>
  return
}

// -----

func.func @count_tokens_c1(%ids: tensor<i32>) {
  // expected-error @+1 {{expected 'ids' to be [..., k], of rank 1}}
  %0 = moe.count_tokens %ids num_experts(4) : (tensor<i32>) -> tensor<4xi32>
  return
}

// -----

func.func @count_tokens_c2(%ids: tensor<?x2xi32>, %map: tensor<8xi8>) {
  // expected-error @+1 {{expected the elements of 'expert_map' to be i32 or i64, but got 'i8'}}
  %0 = moe.count_tokens %ids expert_map(%map) num_experts(4) : (tensor<?x2xi32>, tensor<8xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @count_tokens_c3(%ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'num_experts' to be from 1 to 16777216, but got 0}}
  %0 = moe.count_tokens %ids num_experts(0) : (tensor<?x2xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @count_tokens_c4(%ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected the elements of 'result' to be i32, but got 'i64'}}
  %0 = moe.count_tokens %ids num_experts(4) : (tensor<?x2xi32>) -> tensor<4xi64>
  return
}

// -----

func.func @align_blocks_c1(%ids: tensor<5x2xf32>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'f32'}}
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xf32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<1xi32>)
  return
}

// -----

func.func @align_blocks_c3_no_block(%ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected 'block_size' to be from 1 to 16777216, but got 0}}
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(0) : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<1xi32>)
  return
}

// -----

func.func @align_blocks_c3_too_many_rows(%ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected E*B to be at most 2147483647, but got 65536 x 65536}}
  %0:3 = moe.align_blocks %ids num_experts(65536) block_size(65536) : (tensor<?x2xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
  return
}

// -----

func.func @align_blocks_c4(%ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'sorted_slots' (P) to be 19, to match the number of slots, but got 20}}
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<20xi32>, tensor<5xi32>, tensor<1xi32>)
  return
}

// -----

func.func @align_blocks_c5(%ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'block_experts' (ceil(P/B)) to be 5, to match the number of slots, but got 4}}
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<4xi32>, tensor<1xi32>)
  return
}

// -----

func.func @align_blocks_c6(%ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'padded_count' to be 1, but got 2}}
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4) : (tensor<5x2xi32>) -> (tensor<19xi32>, tensor<5xi32>, tensor<2xi32>)
  return
}
