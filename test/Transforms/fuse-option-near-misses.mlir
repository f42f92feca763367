// Each near miss is left as it is, and a remark says why only on request.

// RUN: grep -v // %s > %t.plain.mlir
// RUN: moe-opt %t.plain.mlir > %t.before
// RUN: moe-opt %s --moe-fuse=remarks --verify-diagnostics > %t.after
// RUN: diff %t.before %t.after
// RUN: moe-opt %t.plain.mlir --moe-fuse -o /dev/null 2>&1 | count 0

!rows = tensor<?x8xf16>
!wide = tensor<?x16xf16>
!padded = tensor<4x3x8xf16>
!ids = tensor<?x2xi32>
!weights = tensor<?x2xf32>
!matrices = tensor<4x8x8xf16>
!matrix = tensor<8x8xf16>
!bias = tensor<4x8xf32>
!offsets = tensor<4xi32>
!map = tensor<16xi32>
!slots = tensor<?x2x8xf16>

func.func @half_transposed(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets transposed : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: only some of the GEMMs are 'transposed'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @up_transposed(%x: !rows, %ids: !ids, %w1: !matrices, %w3: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %other = moe.grouped_gemm %rows, %w3, %offsets transposed : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: only some of the GEMMs are 'transposed'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @up_is_no_gemm(%x: !rows, %ids: !ids, %w1: !matrices, %x2: !rows, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %other = arith.negf %x2 : !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the activation's 'up' does not come from 'moe.grouped_gemm'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @up_of_other_rows(%x: !rows, %ids: !ids, %w1: !matrices, %x2: !rows, %w3: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %other = moe.grouped_gemm %x2, %w3, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the gate and up GEMMs have different inputs}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @up_with_other_offsets(%x: !rows, %ids: !ids, %w1: !matrices, %given: !offsets, %w3: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %twice = arith.addi %given, %given : !offsets
  %other = moe.grouped_gemm %rows, %w3, %twice : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the up GEMM's offsets are not those of the permute}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @up_used(%x: !rows, %ids: !ids, %w1: !matrices, %w3: !matrices, %w2: !matrices, %weights: !weights) -> (!rows, !rows) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %other = moe.grouped_gemm %rows, %w3, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the up GEMM's result}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  // expected-note @+1 {{see here}}
  return %y, %other : !rows, !rows
}

func.func @dense_first_gemm(%x: !rows, %ids: !ids, %m1: !matrix, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %rows, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the first GEMM has no offsets}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @rows_as_addend(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'moe.combine' also uses the permuted rows}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  %y = moe.combine %slots, %weights addend(%rows) : (!slots, !weights, !rows) -> !rows
  return %y : !rows
}

func.func @weighted_rows_never_summed(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices) -> !slots {
  // expected-note @+1 {{see here}}
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(4) : (!rows, !ids, !weights) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the permute has weights, so a combine must fuse too, but there is none}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @weighted_twice(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices, %weights2: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(4) : (!rows, !ids, !weights) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the permute has weights, so a combine must fuse too, but it has weights too}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  %y = moe.combine %slots, %weights2 : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func @shared_gate_used(%x: !rows, %m1: !matrix, %m2: !matrix) -> (!rows, !rows) {
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{not fused: 'func.return' also uses the first GEMM's result}}
  %shared = moe.grouped_gemm %inner, %m2 : (!rows, !matrix) -> !rows
  // expected-note @+1 {{see here}}
  return %shared, %first : !rows, !rows
}

func.func @shared_in_f32(%x: !rows, %m1: !matrix, %m_f32: tensor<8x8xf32>) -> tensor<?x8xf32> {
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> tensor<?x8xf32>
  %inner = moe.activation %first : (tensor<?x8xf32>) -> tensor<?x8xf32> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{not fused: the first GEMM's result is wider than the input}}
  %shared = moe.grouped_gemm %inner, %m_f32 : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
  return %shared : tensor<?x8xf32>
}

func.func @shared_after_grouped(%x: !rows, %w1: !matrices, %given: !offsets, %m2: !matrix) -> !rows {
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %x, %w1, %given : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{not fused: the first GEMM has offsets, but the last has none}}
  %shared = moe.grouped_gemm %inner, %m2 : (!rows, !matrix) -> !rows
  return %shared : !rows
}

func.func @activation_as_matrix(%x: !rows, %m1: !matrix) -> tensor<?x?xf16> {
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{not fused: 'moe.grouped_gemm' also uses the activation's result}}
  %shared = moe.grouped_gemm %inner, %inner : (!rows, !rows) -> tensor<?x?xf16>
  return %shared : tensor<?x?xf16>
}

// Not even a near miss.
func.func @router_and_gate(%x: !rows, %m1: !matrix) -> !rows {
  %logits = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %gates = moe.activation %logits : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return %gates : !rows
}

func.func @mapped_twice(%ids: !ids, %map: !map, %map2: !map) -> !offsets {
  // expected-note @+1 {{see here}}
  %local = moe.map_experts %ids, %map : (!ids, !map) -> !ids
  // expected-remark @+1 {{the map_experts is not fused: its user already has an 'expert_map'}}
  %counts = moe.count_tokens %local expert_map(%map2) num_experts(4) : (!ids, !map) -> !offsets
  return %counts : !offsets
}

func.func @cast_hides_choices(%ids: !ids, %map: !map) -> !offsets {
  // expected-note @+1 {{see here}}
  %local = moe.map_experts %ids, %map : (!ids, !map) -> tensor<?x?xi32>
  %three = tensor.cast %local : tensor<?x?xi32> to tensor<?x3xi32>
  // expected-remark @+1 {{the map_experts is not fused: a cast hides sizes that disagree}}
  %counts = moe.count_tokens %three num_experts(4) : (tensor<?x3xi32>) -> !offsets
  return %counts : !offsets
}

func.func @second_addend(%x: !rows, %m1: !matrix, %m2: !matrix, %z: !rows) -> !rows {
  // expected-note @+1 {{see here}}
  %shared = moe.dispatch_ffn_combine %x experts(%m1, %m2) addend(%z) : (!rows, !matrix, !matrix, !rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{the addf is not fused: the sum already has an addend}}
  %y = arith.addf %shared, %x : !rows
  return %y : !rows
}

func.func @sum_added_to_itself(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices) -> !rows {
  // expected-note @+1 {{see here}}
  %routed = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) : (!rows, !ids, !weights, !matrices, !matrices) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{the addf is not fused: the sum has another use}}
  %y = arith.addf %routed, %routed : !rows
  return %y : !rows
}

func.func @slots_take_no_addend(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %other: !slots) -> !slots {
  %slots = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) : (!rows, !ids, !matrices, !matrices) -> !slots {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %y = arith.addf %other, %slots : !slots
  return %y : !slots
}
