// Each case is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @grouped_gemm_c1_padded_experts(%x: tensor<5x3x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>) {
  // expected-error @+1 {{expected axis 0 of 'weight' (E) to be 5, to match axis 0 of 'input', but got 4}}
  %0 = moe.grouped_gemm %x, %w, %offsets : (tensor<5x3x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>) -> tensor<5x3x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_not_transposed(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>) {
  // expected-error @+1 {{expected axis 1 of 'weight' (K) to be 8, to match axis 1 of 'input', but got 6}}
  %0 = moe.grouped_gemm %x, %w, %offsets transposed : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_no_offsets(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>) {
  // expected-error @+1 {{expected 'weight' to be [N, K], of rank 2}}
  %0 = moe.grouped_gemm %x, %w : (tensor<?x8xf16>, tensor<4x6x8xf16>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_wide_weight_narrow_result(%x: tensor<?x8xf16>, %w: tensor<6x8xf32>) {
  // expected-error @+1 {{expected the elements of 'weight' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.grouped_gemm %x, %w : (tensor<?x8xf16>, tensor<6x8xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_wide_weight_in_groups(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf32>, %offsets: tensor<4xi32>) {
  // expected-error @+1 {{expected the elements of 'weight' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.grouped_gemm %x, %w, %offsets : (tensor<?x8xf16>, tensor<4x6x8xf32>, tensor<4xi32>) -> tensor<?x6xf32>
  return
}

// -----

func.func @grouped_gemm_c4_dense(%x: tensor<?x8xf16>, %w: tensor<6x8xf16>, %bias: tensor<1x6xf16>) {
  // expected-error @+1 {{expected 'bias' to be [N], of rank 1}}
  %0 = moe.grouped_gemm %x, %w bias(%bias) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<1x6xf16>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c5_dense(%x: tensor<?x8xf16>, %w: tensor<6x8xf16>) {
  // expected-error @+1 {{expected the elements of 'result' to be f32 or f16, as in 'input', but got 'bf16'}}
  %0 = moe.grouped_gemm %x, %w : (tensor<?x8xf16>, tensor<6x8xf16>) -> tensor<?x6xbf16>
  return
}

// -----

func.func @grouped_gemm_c5_padded(%x: tensor<4x3x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>) {
  // expected-error @+1 {{expected 'result' to be [E, C, N], of rank 3}}
  %0 = moe.grouped_gemm %x, %w, %offsets : (tensor<4x3x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>) -> tensor<12x6xf16>
  return
}

// -----

func.func @activation_c5_type(%x: tensor<?x8xf16>, %y: tensor<?x8xf32>) {
  // expected-error @+1 {{expected the elements of 'up' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.activation %x, %y : (tensor<?x8xf16>, tensor<?x8xf32>) -> tensor<?x8xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @activation_c5_size(%x: tensor<?x8xf16>, %y: tensor<?x4xf16>) {
  // expected-error @+1 {{expected axis 1 of 'up' (I) to be 8, to match axis 1 of 'input', but got 4}}
  %0 = moe.activation %x, %y : (tensor<?x8xf16>, tensor<?x4xf16>) -> tensor<?x4xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @activation_c6_up(%x: tensor<?x8xf16>, %y: tensor<?x8xf16>) {
  // expected-error @+1 {{expected 'up' to come with an activation of 2 arguments}}
  %0 = moe.activation %x, %y : (tensor<?x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return
}

// -----

func.func @activation_c6_interleaved(%x: tensor<?x8xf16>) {
  // expected-error @+1 {{expected 'interleaved' to come with an activation of 2 arguments}}
  %0 = moe.activation %x interleaved : (tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return
}

// -----

func.func @activation_c6_both(%x: tensor<?x8xf16>, %y: tensor<?x8xf16>) {
  // expected-error @+1 {{expected 'up' or 'interleaved', but got both}}
  %0 = moe.activation %x, %y interleaved : (tensor<?x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c4_shared(%x: tensor<?x8xf16>, %weights: tensor<?x2xf32>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>) {
  // expected-error @+1 {{expected axis 1 of 'weights' to be 1, but got 2}}
  %0 = moe.dispatch_ffn_combine %x weights(%weights) experts(%w1, %w2) : (tensor<?x8xf16>, tensor<?x2xf32>, tensor<6x8xf16>, tensor<5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c5_shared(%x: tensor<?x8xf16>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>) {
  // expected-error @+1 {{expected 'w_gate_up' to be [2*I, H], of rank 2}}
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4x5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c5_half_transposed(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x8x6xf16>, %w2: tensor<4x5x3xf16>) {
  // expected-error @+1 {{expected axis 1 of 'w_down' (I) to be 3, to match axis 2 of 'w_gate_up', but got 5}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) transposed : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x8x6xf16>, tensor<4x5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c5_up_twice(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %w3: tensor<4x3x8xf16>) {
  // expected-error @+1 {{expected axis 2 of 'w_down' (I) to be 6, to match axis 1 of 'w_gate_up', but got 3}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x3x8xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c5_up_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>, %w3: tensor<4x3x8xf32>) {
  // expected-error @+1 {{expected the elements of 'w_up' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3x8xf32>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c6_up(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>, %w3: tensor<4x3x8xf16>, %b3: tensor<4x6xf16>) {
  // expected-error @+1 {{expected axis 1 of 'b_up' (I) to be 3, to match axis 1 of 'w_gate_up', but got 6}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) b_up(%b3) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3x8xf16>, tensor<4x6xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c7_shared(%x: tensor<?x8xf16>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>) {
  // expected-error @+1 {{expected 'result' to be [..., Hout], of rank 2}}
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>) -> tensor<?x1x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c8_map_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %map: tensor<8xi16>) {
  // expected-error @+1 {{expected the elements of 'expert_map' to be i32 or i64, but got 'i16'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) expert_map(%map) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<8xi16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c8_no_capacity(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>) {
  // expected-error @+1 {{expected 'capacity' to be from 1 to 16777216, but got -1}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) capacity(-1) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c8_shared_map(%x: tensor<?x8xf16>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>, %map: tensor<16xi32>) {
  // expected-error @+1 {{expected 'expert_map' to come with 'ids'}}
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) expert_map(%map) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>, tensor<16xi32>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c8_shared_capacity(%x: tensor<?x8xf16>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>) {
  // expected-error @+1 {{expected 'capacity' to come with 'ids'}}
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) capacity(3) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c8_shared_order(%x: tensor<?x8xf16>, %w1: tensor<6x8xf16>, %w2: tensor<5x3xf16>) {
  // expected-error @+1 {{expected 'order' to come with 'ids'}}
  %0 = moe.dispatch_ffn_combine %x experts(%w1, %w2) order(choice_major) : (tensor<?x8xf16>, tensor<6x8xf16>, tensor<5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c9_size(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %addend: tensor<?x8xf16>) {
  // expected-error @+1 {{expected axis 1 of 'addend' (Hout) to be 5, to match axis 1 of 'w_down', but got 8}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) addend(%addend) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<?x8xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c9_no_sum(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %addend: tensor<?x5xf16>) {
  // expected-error @+1 {{expected 'addend' to come with 'weights'}}
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) addend(%addend) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<?x5xf16>) -> tensor<?x2x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c10_ungated_up(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>, %w3: tensor<4x3x8xf16>) {
  // expected-error @+1 {{expected 'w_up' to come with an activation of 2 arguments}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3x8xf16>) -> tensor<?x5xf16> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return
}

// -----

func.func @ffn_c10_ungated_interleaved(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>) {
  // expected-error @+1 {{expected 'interleaved' to come with an activation of 2 arguments}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) interleaved : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return
}

// -----

func.func @ffn_c10_both(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x3x8xf16>, %w2: tensor<4x5x3xf16>, %w3: tensor<4x3x8xf16>) {
  // expected-error @+1 {{expected 'w_up' or 'interleaved', but got both}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) w_up(%w3) interleaved : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x3x8xf16>, tensor<4x5x3xf16>, tensor<4x3x8xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c10_bias_alone(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b3: tensor<4x3xf16>) {
  // expected-error @+1 {{expected 'b_up' to come with 'w_up'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_up(%b3) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x3xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}

// -----

func.func @ffn_c10_no_weights(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>) {
  // expected-error @+1 {{expected 'weight_on_input' to come with 'weights'}}
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) weight_on_input : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>) -> tensor<?x2x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return
}
