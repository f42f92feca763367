// Each case is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @topk_gating_unknown_scoring(%logits: tensor<?x8xf32>) {
  // expected-error @+2 {{expected one of [softmax, softmax_after_topk, sigmoid, sqrt_softplus, none]}}
  // expected-error @+1 {{failed to parse}}
  %0:2 = moe.topk_gating %logits k(2) scoring(tanh) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_repeated_option(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{`scale` clause can appear at most once}}
  %0:2 = moe.topk_gating %logits k(2) scale(2.0) scale(3.0) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c2_negative_shared(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'shared_experts' to be at least 0, but got -1}}
  %0:2 = moe.topk_gating %logits k(2) shared_experts(-1) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c2_huge_shared(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'shared_experts' to be from 1 to 16777216, but got 9223372036854775807}}
  %0:2 = moe.topk_gating %logits k(2) shared_experts(9223372036854775807) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c3_no_shared_column(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k+Es) to be 3, to match 'k + shared_experts', but got 2}}
  %0:2 = moe.topk_gating %logits k(2) shared_experts(1) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c5_type(%logits: tensor<?x8xf32>, %bias: tensor<8xi32>) {
  // expected-error @+1 {{expected the elements of 'bias' to be bf16, f16 or f32, but got 'i32'}}
  %0:2 = moe.topk_gating %logits bias(%bias) k(2) : (tensor<?x8xf32>, tensor<8xi32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c5_size(%logits: tensor<?x8xf32>, %bias: tensor<7xf32>) {
  // expected-error @+1 {{expected axis 0 of 'bias' (E) to be 8, to match axis 1 of 'logits', but got 7}}
  %0:2 = moe.topk_gating %logits bias(%bias) k(2) : (tensor<?x8xf32>, tensor<7xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c6_no_groups(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'groups' to be from 1 to 16777216, but got 0}}
  %0:2 = moe.topk_gating %logits k(2) groups(0) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c6_none_kept(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'topk_groups' to be from 1 to 16777216, but got 0}}
  %0:2 = moe.topk_gating %logits k(2) groups(2) topk_groups(0) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c6_too_many_kept(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected topk_groups to be at most groups = 2, but got 3}}
  %0:2 = moe.topk_gating %logits k(2) groups(2) topk_groups(3) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c6_uneven(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'groups' to divide E = 8, but got 3}}
  %0:2 = moe.topk_gating %logits k(2) groups(3) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c6_top2_of_one(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected two experts in each group for 'top2', but got 8 groups of one}}
  %0:2 = moe.topk_gating %logits k(2) groups(8) topk_groups(2) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c7_type(%logits: tensor<?x8xf32>, %ids: tensor<?x2xf32>) {
  // expected-error @+1 {{expected the elements of 'given_ids' to be i32 or i64, but got 'f32'}}
  %0:2 = moe.topk_gating %logits given_ids(%ids) k(2) : (tensor<?x8xf32>, tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c7_size(%logits: tensor<?x8xf32>, %ids: tensor<?x3xi32>) {
  // expected-error @+1 {{expected axis 1 of 'given_ids' (k) to be 2, to match 'k', but got 3}}
  %0:2 = moe.topk_gating %logits given_ids(%ids) k(2) : (tensor<?x8xf32>, tensor<?x3xi32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c7_bias(%logits: tensor<?x8xf32>, %bias: tensor<8xf32>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'given_ids' or 'bias', but got both}}
  %0:2 = moe.topk_gating %logits bias(%bias) given_ids(%ids) k(2) : (tensor<?x8xf32>, tensor<8xf32>, tensor<?x2xi32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c7_groups(%logits: tensor<?x8xf32>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{expected 'given_ids' or 'groups', but got both}}
  %0:2 = moe.topk_gating %logits given_ids(%ids) k(2) groups(2) : (tensor<?x8xf32>, tensor<?x2xi32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c8_scale(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'scale' to be finite}}
  %0:2 = moe.topk_gating %logits k(2) scale(0x7F800000) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @topk_gating_c8_shared_weight(%logits: tensor<?x8xf32>) {
  // expected-error @+1 {{expected 'shared_weight' to be finite}}
  %0:2 = moe.topk_gating %logits k(2) shared_weight(0x7FC00000) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// -----

func.func @map_experts_c1(%ids: tensor<?x2xi8>, %map: tensor<8xi32>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'i8'}}
  %0 = moe.map_experts %ids, %map : (tensor<?x2xi8>, tensor<8xi32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @map_experts_c2_rank(%ids: tensor<?x2xi32>, %map: tensor<2x4xi32>) {
  // expected-error @+1 {{expected 'expert_map' to be [G], of rank 1}}
  %0 = moe.map_experts %ids, %map : (tensor<?x2xi32>, tensor<2x4xi32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @map_experts_c2_empty(%ids: tensor<?x2xi32>, %map: tensor<0xi32>) {
  // expected-error @+1 {{expected axis 0 of 'expert_map' (G) to be from 1 to 16777216, but got 0}}
  %0 = moe.map_experts %ids, %map : (tensor<?x2xi32>, tensor<0xi32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @map_experts_c3(%ids: tensor<?x2xi32>, %map: tensor<8xi64>) {
  // expected-error @+1 {{expected the elements of 'result' to be i64, as in 'expert_map', but got 'i32'}}
  %0 = moe.map_experts %ids, %map : (tensor<?x2xi32>, tensor<8xi64>) -> tensor<?x2xi32>
  return
}

// -----

func.func @pack_routing_c1(%ids: tensor<?x2xi16>, %weights: tensor<?x2xf32>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'i16'}}
  %0 = moe.pack_routing %ids, %weights : (tensor<?x2xi16>, tensor<?x2xf32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @pack_routing_c2(%ids: tensor<?x2xi32>, %weights: tensor<?x3xf32>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 2, to match axis 1 of 'ids', but got 3}}
  %0 = moe.pack_routing %ids, %weights : (tensor<?x2xi32>, tensor<?x3xf32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @pack_routing_c3(%ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>) {
  // expected-error @+1 {{expected the elements of 'result' to be i32, but got 'i64'}}
  %0 = moe.pack_routing %ids, %weights : (tensor<?x2xi32>, tensor<?x2xf32>) -> tensor<?x2xi64>
  return
}
