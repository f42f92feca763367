// Each near miss is left as it is, and a remark says why only on request.

// RUN: grep -v // %s > %t.plain.mlir
// RUN: moe-opt %t.plain.mlir > %t.before
// RUN: moe-opt %s --moe-fuse=remarks --verify-diagnostics > %t.after
// RUN: diff %t.before %t.after
// RUN: moe-opt %t.plain.mlir --moe-fuse -o /dev/null 2>&1 | count 0

!rows = tensor<?x8xf16>
!ids = tensor<?x2xi32>
!weights = tensor<?x2xf32>
!matrices = tensor<4x8x8xf16>
!offsets = tensor<4xi32>
!slots = tensor<?x2x8xf16>

func.func @no_second_gemm(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{not fused: the input of the unpermute does not come from 'moe.grouped_gemm'}}
  %slots = moe.unpermute %inner, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @no_activation(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %second = moe.grouped_gemm %first, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the input of the second GEMM does not come from 'moe.activation'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @op_in_between(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-note @+1 {{see here}}
  %negated = arith.negf %first : !rows
  %inner = moe.activation %negated : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the input of the activation does not come from 'moe.grouped_gemm'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

// expected-note @+1 {{see here}}
func.func @unpermuted_input(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %x, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the input of the first GEMM does not come from 'moe.permute'}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @no_unpermute(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !rows {
  // expected-remark @+1 {{not fused: no 'moe.unpermute' uses the positions}}
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  return %second : !rows
}

// expected-note @+1 {{see here}}
func.func @other_first_offsets(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %other: !offsets) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %other : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the first GEMM's offsets are not those of the permute that made the rows}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

// expected-note @+1 {{see here}}
func.func @other_second_offsets(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %other: !offsets) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %other : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the second GEMM's offsets are not those of the permute that made the rows}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @other_positions(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %other_ids: !ids) -> !slots {
  // expected-remark @+1 {{not fused: no 'moe.unpermute' uses the positions}}
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-note @+1 {{see here}}
  %other:3 = moe.permute %x, %other_ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the positions are not those of the permute that made the rows}}
  %slots = moe.unpermute %second, %other#2 : (!rows, !ids) -> !slots
  return %slots : !slots
}

// expected-note @+1 {{see here}}
func.func @ids_as_positions(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  // expected-remark @+1 {{not fused: no 'moe.unpermute' uses the positions}}
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the positions are not those of the permute that made the rows}}
  %slots = moe.unpermute %second, %ids : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @rows_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, !rows) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the permuted rows}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %rows : !slots, !rows
}

func.func @offsets_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, !offsets) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the offsets}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %offsets : !slots, !offsets
}

func.func @positions_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, !ids) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the positions}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %positions : !slots, !ids
}

func.func @first_gemm_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, !rows) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the first GEMM's result}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %first : !slots, !rows
}

func.func @activation_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, !rows) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses the activation's result}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %inner : !slots, !rows
}

func.func @second_gemm_used_through_cast(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> (!slots, tensor<*xf16>) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  %cast = tensor.cast %second : !rows to tensor<*xf16>
  // expected-remark @+1 {{not fused: 'func.return' also uses the second GEMM's result}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %cast : !slots, tensor<*xf16>
}

func.func @other_block(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-note @+1 {{see here}}
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  %0 = scf.execute_region -> !slots {
    // expected-remark @+1 {{not fused: the input of the unpermute comes from another block}}
    %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
    scf.yield %slots : !slots
  }
  return %0 : !slots
}

func.func @cast_hides_number_of_experts(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %five, %positions = moe.permute %x, %ids num_experts(5) : (!rows, !ids) -> (!rows, tensor<?xi32>, !ids)
  %offsets = tensor.cast %five : tensor<?xi32> to !offsets
  // expected-note @+1 {{see here}}
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: a GEMM and the permute differ in their number of experts}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @cast_hides_width(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %seven: tensor<?x7xf16>) -> !slots {
  %narrow, %offsets, %positions = moe.permute %seven, %ids num_experts(4) : (tensor<?x7xf16>, !ids) -> (tensor<?x?xf16>, !offsets, !ids)
  %rows = tensor.cast %narrow : tensor<?x?xf16> to !rows
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{not fused: the fused op expected axis 2 of 'w_gate_up' (H) to be 7}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}
