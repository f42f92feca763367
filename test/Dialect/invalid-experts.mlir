// Each case is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @grouped_gemm_c1(%x: tensor<?x8xf8E4M3FN>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected the elements of 'input' to be bf16, f16 or f32, but got 'f8E4M3FN'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf8E4M3FN>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_type(%x: tensor<?x8xf16>, %w: tensor<4x6x8xbf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected the elements of 'weight' to be f16, as in 'input', but got 'bf16'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xbf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c2_transposed(%x: tensor<?x8xf16>, %w: tensor<4x8x6xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected axis 2 of 'weight' (K) to be 8, to match axis 1 of 'input', but got 6}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x8x6xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c3_type(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi16>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected the elements of 'offsets' to be i32 or i64, but got 'i16'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi16>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c3_size(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<5xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected axis 0 of 'offsets' (E) to be 4, to match axis 0 of 'weight', but got 5}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<5xi32>, tensor<4x6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c4_type(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xbf16>) {
  // expected-error @+1 {{expected the elements of 'bias' to be f32 or f16, as in 'input', but got 'bf16'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xbf16>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c4_rank(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>, %bias: tensor<6xf32>) {
  // expected-error @+1 {{expected 'bias' to be [E, N], of rank 2, but got 'tensor<6xf32>'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<6xf32>) -> tensor<?x6xf16>
  return
}

// -----

func.func @grouped_gemm_c5_type(%x: tensor<?x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected the elements of 'result' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<?x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<?x6xf32>
  return
}

// -----

func.func @grouped_gemm_c5_size(%x: tensor<3x8xf16>, %w: tensor<4x6x8xf16>, %offsets: tensor<4xi32>, %bias: tensor<4x6xf32>) {
  // expected-error @+1 {{expected axis 0 of 'result' (M) to be 3, to match axis 0 of 'input', but got 4}}
  %0 = moe.grouped_gemm %x, %w, %offsets bias(%bias) : (tensor<3x8xf16>, tensor<4x6x8xf16>, tensor<4xi32>, tensor<4x6xf32>) -> tensor<4x6xf16>
  return
}

// -----

func.func @activation_c1_count(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected 'body' to have 1 or 2 arguments, but got 3}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32, %third: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c1_none(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected 'body' to have 1 or 2 arguments, but got 0}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
    %up = arith.constant 1.0 : f32
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c1_type(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected argument 0 of 'body' to be f32, but got 'f16'}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f16, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c2_dialect(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected 'body' to hold only arith and math ops, but got 'tensor.empty'}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32):
    // expected-note @+1 {{see this op}}
    %1 = tensor.empty() : tensor<f32>
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c2_scalars(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected 'body' to compute only scalar floats and integers, but got 'vector<2xf32>'}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32):
    // expected-note @+1 {{see this op}}
    %1 = arith.constant dense<1.0> : vector<2xf32>
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c2_terminator(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected 'body' to end with 'moe.yield', but got 'llvm.unreachable'}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32):
    // expected-note @+1 {{see this op}}
    llvm.unreachable
  }
  return
}

// -----

func.func @activation_c2_isolated(%x: tensor<?x6xf16>, %outside: f32) {
  // expected-note @+1 {{required by region isolation constraints}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%a: f32):
    // expected-error @+1 {{using value defined outside the region}}
    moe.yield %outside : f32
  }
  return
}

// -----

func.func @yield_type(%x: tensor<?x6xf16>) {
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%a: f32):
    %1 = arith.truncf %a : f32 to f16
    // expected-error @+1 {{must be 32-bit float, but got 'f16'}}
    moe.yield %1 : f16
  }
  return
}

// -----

func.func @activation_c3(%x: tensor<?x7xf16>) {
  // expected-error @+1 {{expected axis 1 of 'input' (2*I) to be a multiple of 2, but got 7}}
  %0 = moe.activation %x : (tensor<?x7xf16>) -> tensor<?x3xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c4_type(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected the elements of 'result' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x3xf32> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @activation_c4_size(%x: tensor<?x6xf16>) {
  // expected-error @+1 {{expected axis 1 of 'result' (I) to be 3, to match axis 1 of 'input', but got 6}}
  %0 = moe.activation %x : (tensor<?x6xf16>) -> tensor<?x6xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c1_count(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected 'activation' to have 1 or 2 arguments, but got 3}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32, %third: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c1_body(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected 'activation' to hold only arith and math ops, but got 'tensor.empty'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    // expected-note @+1 {{see this op}}
    %1 = tensor.empty() : tensor<f32>
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c2(%x: tensor<?x8xf64>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'input' to be bf16, f16 or f32, but got 'f64'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf64>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c3_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi8>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'ids' to be i32 or i64, but got 'i8'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi8>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c3_tokens(%x: tensor<3x8xf16>, %ids: tensor<4x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 0 of 'ids' (...) to be 3, to match axis 0 of 'input', but got 4}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<3x8xf16>, tensor<4x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c4_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf64>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'weights' to be bf16, f16 or f32, but got 'f64'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf64>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c4_size(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x4xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 2, to match axis 1 of 'ids', but got 4}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x4xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c5_gate_up_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf32>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'w_gate_up' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf32>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c5_down_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf32>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'w_down' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf32>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c5_hidden(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x7xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 2 of 'w_gate_up' (H) to be 8, to match axis 1 of 'input', but got 7}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x7xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c5_experts(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<3x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 0 of 'w_down' (E) to be 4, to match axis 0 of 'w_gate_up', but got 3}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<3x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c5_ungated(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 2 of 'w_down' (I) to be 6, to match axis 1 of 'w_gate_up', but got 3}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c6_gate_up_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xbf16>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'b_gate_up' to be f32 or f16, as in 'input', but got 'bf16'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xbf16>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c6_down_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xbf16>) {
  // expected-error @+1 {{expected the elements of 'b_down' to be f32 or f16, as in 'input', but got 'bf16'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xbf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c6_gate_up_size(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x4xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected axis 1 of 'b_gate_up' (2*I) to be 6, to match axis 1 of 'w_gate_up', but got 4}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x4xf32>, tensor<4x5xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c6_down_size(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x8xf16>) {
  // expected-error @+1 {{expected axis 1 of 'b_down' (Hout) to be 5, to match axis 1 of 'w_down', but got 8}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x8xf16>) -> tensor<?x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c7_type(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected the elements of 'result' to be f16, as in 'input', but got 'f32'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x5xf32> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_c7_rank(%x: tensor<?x8xf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>, %w1: tensor<4x6x8xf16>, %w2: tensor<4x5x3xf16>, %b1: tensor<4x6xf32>, %b2: tensor<4x5xf16>) {
  // expected-error @+1 {{expected 'result' to be [..., Hout], of rank 2, but got 'tensor<?x2x5xf16>'}}
  %0 = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) b_gate_up(%b1) b_down(%b2) : (tensor<?x8xf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x6x8xf16>, tensor<4x5x3xf16>, tensor<4x6xf32>, tensor<4x5xf16>) -> tensor<?x2x5xf16> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}
