func.func @gating(%logits: tensor<?x16xf32>, %bias: tensor<16xf32>, %given: tensor<?x2xi64>,
                  %map: tensor<16xi32>) -> (tensor<?x3xi32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %weights, %ids = moe.topk_gating %logits bias(%bias) k(2) scoring(sigmoid) groups(4)
      topk_groups(2) group_score(max) renormalize scale(2.5) shared_experts(1) shared_weight(0.5)
      : (tensor<?x16xf32>, tensor<16xf32>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
  %replayed:2 = moe.topk_gating %logits given_ids(%given) k(2) scoring(softmax_after_topk)
      : (tensor<?x16xf32>, tensor<?x2xi64>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %softplus:2 = moe.topk_gating %logits k(2) scoring(sqrt_softplus) groups(2) group_score(top2)
      : (tensor<?x16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %raw:2 = moe.topk_gating %logits k(2) scoring(none)
      : (tensor<?x16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %plain:2 = moe.topk_gating %logits k(2)
      : (tensor<?x16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>)
  %local = moe.map_experts %ids, %map : (tensor<?x3xi32>, tensor<16xi32>) -> tensor<?x3xi32>
  %packed = moe.pack_routing %local, %weights : (tensor<?x3xi32>, tensor<?x3xf32>) -> tensor<?x3xi32>
  return %packed, %replayed#0, %softplus#0, %raw#0, %plain#0
      : tensor<?x3xi32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}

func.func @counting(%ids: tensor<?x2xi32>, %map: tensor<16xi32>)
    -> (tensor<4xi32>, tensor<?xi32>, tensor<?xi32>, tensor<1xi32>) {
  %counts = moe.count_tokens %ids expert_map(%map) num_experts(4)
      : (tensor<?x2xi32>, tensor<16xi32>) -> tensor<4xi32>
  %slots, %experts, %count = moe.align_blocks %ids expert_map(%map) num_experts(4) block_size(8)
      : (tensor<?x2xi32>, tensor<16xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
  return %counts, %slots, %experts, %count : tensor<4xi32>, tensor<?xi32>, tensor<?xi32>, tensor<1xi32>
}

func.func @steps(%x: tensor<?x8xbf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>,
                 %map: tensor<16xi32>, %w: tensor<4x8x8xbf16>, %bias: tensor<4x8xf32>,
                 %dense: tensor<8x8xbf16>) -> (tensor<?x8xbf16>, tensor<?x4xbf16>) {
  %rows, %offsets, %positions = moe.permute %x, %ids expert_map(%map) weights(%weights)
      num_experts(4) capacity(6) order(choice_major) padded
      : (tensor<?x8xbf16>, tensor<?x2xi32>, tensor<16xi32>, tensor<?x2xf32>)
      -> (tensor<4x6x8xbf16>, tensor<4xi32>, tensor<?x2xi32>)
  %gates = moe.grouped_gemm %rows, %w, %offsets bias(%bias) transposed
      : (tensor<4x6x8xbf16>, tensor<4x8x8xbf16>, tensor<4xi32>, tensor<4x8xf32>) -> tensor<4x6x8xbf16>
  %inner = moe.activation %gates, %rows : (tensor<4x6x8xbf16>, tensor<4x6x8xbf16>) -> tensor<4x6x8xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %slots = moe.unpermute %inner, %positions : (tensor<4x6x8xbf16>, tensor<?x2xi32>) -> tensor<?x2x8xbf16>
  %shared = moe.grouped_gemm %x, %dense : (tensor<?x8xbf16>, tensor<8x8xbf16>) -> tensor<?x8xf32>
  %y = moe.combine %slots, %weights addend(%shared)
      : (tensor<?x2x8xbf16>, tensor<?x2xf32>, tensor<?x8xf32>) -> tensor<?x8xbf16>
  %halved = moe.activation %y interleaved : (tensor<?x8xbf16>) -> tensor<?x4xbf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return %y, %halved : tensor<?x8xbf16>, tensor<?x4xbf16>
}

func.func @fused(%x: tensor<?x8xbf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>,
                 %map: tensor<16xi32>, %w_gate: tensor<4x8x8xbf16>, %w_up: tensor<4x8x8xbf16>,
                 %w_down: tensor<4x8x8xbf16>, %b_gate: tensor<4x8xf32>, %b_up: tensor<4x8xf32>,
                 %b_down: tensor<4x8xf32>, %s_gate_up: tensor<16x8xbf16>, %s_down: tensor<8x8xbf16>)
    -> tensor<?x8xbf16> {
  %shared = moe.dispatch_ffn_combine %x experts(%s_gate_up, %s_down) interleaved
      : (tensor<?x8xbf16>, tensor<16x8xbf16>, tensor<8x8xbf16>) -> tensor<?x8xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w_gate, %w_down)
      b_gate_up(%b_gate) b_down(%b_down) w_up(%w_up) b_up(%b_up) expert_map(%map) addend(%shared)
      capacity(6) order(choice_major) transposed weight_on_input
      : (tensor<?x8xbf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x8x8xbf16>, tensor<4x8x8xbf16>,
         tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8x8xbf16>, tensor<4x8xf32>, tensor<16xi32>,
         tensor<?x8xbf16>) -> tensor<?x8xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x8xbf16>
}
