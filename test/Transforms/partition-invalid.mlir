// RUN: moe-opt %s --moe-partition="strategy=all-gather rank=0 rank-group=0,1" --split-input-file --verify-diagnostics

func.func @not_fused(%x: tensor<?x8xf32>, %w: tensor<2x8x8xf32>, %offsets: tensor<2xi32>) {
  // expected-error @below {{cannot be partitioned, as it is not fused}}
  %y = moe.grouped_gemm %x, %w, %offsets
      : (tensor<?x8xf32>, tensor<2x8x8xf32>, tensor<2xi32>) -> tensor<?x8xf32>
  return
}

// -----

func.func @computed(%x: tensor<?x8xf32>, %ids: tensor<?x1xi32>, %v: tensor<2x8x8xf32>) {
  %w = arith.negf %v : tensor<2x8x8xf32>
  // expected-error @below {{operand 2 must be an argument of the function}}
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w, %w)
      : (tensor<?x8xf32>, tensor<?x1xi32>, tensor<2x8x8xf32>, tensor<2x8x8xf32>) -> tensor<?x1x8xf32> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return
}

// -----

func.func @used_whole(%x: tensor<?x8xf32>, %ids: tensor<?x1xi32>, %w: tensor<2x8x8xf32>) {
  // expected-error @below {{needs more of argument 2 than the part}}
  %other = arith.negf %w : tensor<2x8x8xf32>
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w, %w)
      : (tensor<?x8xf32>, tensor<?x1xi32>, tensor<2x8x8xf32>, tensor<2x8x8xf32>) -> tensor<?x1x8xf32> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return
}

// -----

func.func @scale_of_own_tokens(%x: tensor<?x8xf32>, %ids: tensor<?x1xi32>,
    %up: tensor<2x8x8xi8>, %down: tensor<2x8x8xf32>, %s: tensor<f32>) {
  %codes, %scale = moe.quantize %x format(int8_tensor)
      : (tensor<?x8xf32>) -> (tensor<?x8xi8>, tensor<1x1xf32>)
  // expected-error @below {{a scale that is given for all tokens must be an argument or a constant}}
  %y = moe.dispatch_ffn_combine %codes, %ids experts(%up, %down)
      input_format(int8_tensor, %scale) w_gate_up_format(int8_tensor, %s)
      : (tensor<?x8xi8>, tensor<?x1xi32>, tensor<2x8x8xi8>, tensor<2x8x8xf32>, tensor<1x1xf32>,
         tensor<f32>) -> tensor<?x1x8xf32> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return
}
