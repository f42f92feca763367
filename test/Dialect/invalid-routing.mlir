// Each case is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @topk_gating_c1_type(%logits: tensor<?x8xf64>) {
  // expected-error @+1 {{expected the elements of 'logits' to be bf16, f16 or f32, but got 'f64'}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x8xf64>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c1_rank(%logits: tensor<f32>) {
  // expected-error @+1 {{expected 'logits' to be [..., E], of rank 1, but got 'tensor<f32>'}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<f32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c1_unranked(%logits: tensor<*xf32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<*xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c2_zero(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected 'k' to be from 1 to 16777216, but got 0}}
  %0:2 = moe.topk_gating %logits k(0) : (tensor<?x8xbf16>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c2_negative(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected 'k' to be from 1 to 16777216, but got -2}}
  %0:2 = moe.topk_gating %logits k(-2) : (tensor<?x8xbf16>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c2_too_many(%logits: tensor<?x1xf32>) {
  // expected-error @+1 {{expected k to be at most E = 1, but got 2}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x1xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c3_type(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected the elements of 'weights' to be f32 or bf16, as in 'logits', but got 'f16'}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x8xbf16>) -> (tensor<?x2xf16>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c3_size(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 2, to match 'k', but got 3}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x8xbf16>) -> (tensor<?x3xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c4_type(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'ui32'}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x8xbf16>) -> (tensor<?x2xf32>, tensor<?x2xui32>)
  return
}

// -----

func.func @topk_gating_c4_tokens(%logits: tensor<?x8xbf16>) {
  // expected-error @+1 {{expected axis 0 of 'ids' (...) to be 3, to match axis 0 of 'weights', but got 4}}
  %0:2 = moe.topk_gating %logits k(2) : (tensor<?x8xbf16>) -> (tensor<3x2xf32>, tensor<4x2xi32>)
  return
}

// -----

func.func @permute_c1_type(%x: tensor<5x8xi16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected the elements of 'input' to be bf16, f16 or f32, but got 'i16'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xi16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c2_type(%x: tensor<5x8xf16>, %ids: tensor<5x2xindex>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'index'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xindex>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c2_rank(%x: tensor<5x8xf16>, %ids: tensor<10xi32>) {
  // expected-error @+1 {{expected 'ids' to be [..., k], of rank 2, but got 'tensor<10xi32>'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<10xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c2_tokens(%x: tensor<5x8xf16>, %ids: tensor<6x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'ids' (...) to be 5, to match axis 0 of 'input', but got 6}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<6x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c3(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected 'num_experts' to be from 1 to 16777216, but got 0}}
  %0:3 = moe.permute %x, %ids num_experts(0) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_type(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected the elements of 'rows' to be f16, as in 'input', but got 'f32'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf32>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_slots(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'rows' (S) to be 10, to match the number of slots, but got 5}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<5x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c4_slots_of_any_tokens(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'rows' (S) to be a multiple of 2, but got 5}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<?x8xf16>, tensor<?x2xi32>) -> (tensor<5x8xf16>, tensor<4xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c5_type(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected the elements of 'offsets' to be i32, but got 'i64'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<4xi64>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c5_size(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 0 of 'offsets' (E) to be 4, to match 'num_experts', but got 5}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<5xi32>, tensor<?x2xi32>)
  return
}

// -----

func.func @permute_c6_type(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected the elements of 'positions' to be i32, but got 'i64'}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x2xi64>)
  return
}

// -----

func.func @permute_c6_size(%x: tensor<5x8xf16>, %ids: tensor<5x2xi32>) {
  // expected-error @+1 {{expected axis 1 of 'positions' (k) to be 2, to match axis 1 of 'ids', but got 1}}
  %0:3 = moe.permute %x, %ids num_experts(4) : (tensor<5x8xf16>, tensor<5x2xi32>) -> (tensor<?x8xf16>, tensor<4xi32>, tensor<?x1xi32>)
  return
}

// -----

func.func @unpermute_c1(%rows: tensor<8xf16>, %positions: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'rows' to be [M, H], of rank 2, but got 'tensor<8xf16>'}}
  %0 = moe.unpermute %rows, %positions : (tensor<8xf16>, tensor<?x2xi32>) -> tensor<?x2x8xf16>
  return
}

// -----

func.func @unpermute_c2(%rows: tensor<?x8xf16>, %positions: tensor<?x2xf32>) {
  // expected-error @+1 {{expected the elements of 'positions' to be i32 or i64, but got 'f32'}}
  %0 = moe.unpermute %rows, %positions : (tensor<?x8xf16>, tensor<?x2xf32>) -> tensor<?x2x8xf16>
  return
}

// -----

func.func @unpermute_c3_type(%rows: tensor<?x8xf16>, %positions: tensor<?x2xi32>) {
  // expected-error @+1 {{expected the elements of 'result' to be f16, as in 'rows', but got 'bf16'}}
  %0 = moe.unpermute %rows, %positions : (tensor<?x8xf16>, tensor<?x2xi32>) -> tensor<?x2x8xbf16>
  return
}

// -----

func.func @unpermute_c3_size(%rows: tensor<?x8xf16>, %positions: tensor<?x2xi32>) {
  // expected-error @+1 {{expected axis 2 of 'result' (H) to be 8, to match axis 1 of 'rows', but got 9}}
  %0 = moe.unpermute %rows, %positions : (tensor<?x8xf16>, tensor<?x2xi32>) -> tensor<?x2x9xf16>
  return
}

// -----

func.func @combine_c1(%slots: tensor<8xf16>, %weights: tensor<?x2xf32>) {
  // expected-error @+1 {{expected 'slots' to be [..., k, H], of rank 2, but got 'tensor<8xf16>'}}
  %0 = moe.combine %slots, %weights : (tensor<8xf16>, tensor<?x2xf32>) -> tensor<?x8xf16>
  return
}

// -----

func.func @combine_c2_type(%slots: tensor<?x2x8xf16>, %weights: tensor<?x2xi32>) {
  // expected-error @+1 {{expected the elements of 'weights' to be bf16, f16 or f32, but got 'i32'}}
  %0 = moe.combine %slots, %weights : (tensor<?x2x8xf16>, tensor<?x2xi32>) -> tensor<?x8xf16>
  return
}

// -----

func.func @combine_c2_size(%slots: tensor<?x2x8xf16>, %weights: tensor<?x3xf32>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 2, to match axis 1 of 'slots', but got 3}}
  %0 = moe.combine %slots, %weights : (tensor<?x2x8xf16>, tensor<?x3xf32>) -> tensor<?x8xf16>
  return
}

// -----

func.func @combine_c3_type(%slots: tensor<?x2x8xf16>, %weights: tensor<?x2xf32>) {
  // expected-error @+1 {{expected the elements of 'result' to be f16, as in 'slots', but got 'f32'}}
  %0 = moe.combine %slots, %weights : (tensor<?x2x8xf16>, tensor<?x2xf32>) -> tensor<?x8xf32>
  return
}

// -----

func.func @combine_c3_rank(%slots: tensor<?x2x8xf16>, %weights: tensor<?x2xf32>) {
  // expected-error @+1 {{expected 'result' to be [..., H], of rank 2, but got 'tensor<?x2x8xf16>'}}
  %0 = moe.combine %slots, %weights : (tensor<?x2x8xf16>, tensor<?x2xf32>) -> tensor<?x2x8xf16>
  return
}

// -----

func.func @misspelled_attribute(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{has no attribute 'renormalise'}}
  %0:2 = moe.topk_gating %logits k(2) {renormalise} : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}
