// RUN: moe-opt %s --moe-fuse=remarks --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=moe.permute --implicit-check-not=tensor.cast \
// RUN:       --implicit-check-not=moe.grouped_gemm --implicit-check-not=moe.combine

!rows = tensor<?x8xf16>
!ids = tensor<?x2xi32>
!weights = tensor<?x2xf32>
!matrices = tensor<4x8x8xf16>
!offsets = tensor<4xi32>
!slots = tensor<?x2x8xf16>

// CHECK-LABEL: @with_combine
// CHECK-NEXT: %[[Y:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) : {{.*}} -> tensor<?x8xf16>
// CHECK-NEXT: ^bb0(%x: f32):
// CHECK-NEXT:   %[[SQUARE:.*]] = arith.mulf %x, %x
// CHECK-NEXT:   moe.yield %[[SQUARE]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]
func.func @with_combine(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @without_combine
// CHECK-NEXT: %[[SLOTS:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 experts(%arg2, %arg3) : {{.*}} -> tensor<?x2x8xf16>
// CHECK: return %[[SLOTS]]
func.func @without_combine(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

// CHECK-LABEL: @both_biases
// CHECK-NEXT: moe.dispatch_ffn_combine {{.*}} b_gate_up(%arg4) b_down(%arg5) :
func.func @both_biases(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %b1: tensor<4x8xf32>, %b2: tensor<4x8xf16>) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets bias(%b1) : (!rows, !matrices, !offsets, tensor<4x8xf32>) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets bias(%b2) : (!rows, !matrices, !offsets, tensor<4x8xf16>) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

// CHECK-LABEL: @second_bias
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 experts(%arg2, %arg3) b_down(%arg4) :
func.func @second_bias(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %b2: tensor<4x8xf16>) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets bias(%b2) : (!rows, !matrices, !offsets, tensor<4x8xf16>) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

// CHECK-LABEL: @through_casts
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) {{.*}} -> tensor<?x?xf16>
func.func @through_casts(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> tensor<?x?xf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %any = tensor.cast %rows : !rows to tensor<*xf16>
  %back = tensor.cast %any : tensor<*xf16> to !rows
  %some = tensor.cast %offsets : !offsets to tensor<?xi32>
  %first = moe.grouped_gemm %back, %w1, %some : (!rows, !matrices, tensor<?xi32>) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %vague = tensor.cast %slots : !slots to tensor<?x?x?xf16>
  %y = moe.combine %vague, %weights : (tensor<?x?x?xf16>, !weights) -> tensor<?x?xf16>
  return %y : tensor<?x?xf16>
}

// CHECK-LABEL: @late_weights
// CHECK-NEXT: %[[WEIGHTS:.*]] = math.exp
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%[[WEIGHTS]])
func.func @late_weights(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %logs: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %weights = math.exp %logs : !weights
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @slots_used
// CHECK-NEXT: %[[SLOTS:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 experts
// CHECK: %[[Y:.*]] = moe.combine %[[SLOTS]], %arg4
// CHECK: return %[[Y]], %[[SLOTS]]
func.func @slots_used(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> (!rows, !slots) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+2 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  // expected-remark @+1 {{the combine is not fused: 'func.return' also uses the slots}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  // expected-note @+1 {{see here}}
  return %y, %slots : !rows, !slots
}

// CHECK-LABEL: @combine_in_other_block
// CHECK-NEXT: %[[SLOTS:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 experts
// CHECK: moe.combine %[[SLOTS]], %arg4
func.func @combine_in_other_block(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+2 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  // expected-remark @+1 {{the combine is not fused: it is in another block}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %0 = scf.execute_region -> !rows {
    // expected-note @+1 {{see here}}
    %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
    scf.yield %y : !rows
  }
  return %0 : !rows
}

// CHECK-LABEL: @slots_as_weights
// CHECK-NEXT: %[[SLOTS:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 experts
// CHECK: moe.combine %arg4, %[[SLOTS]]
func.func @slots_as_weights(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %more: tensor<?x2x8x3xf16>) -> tensor<?x2x3xf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %more, %slots : (tensor<?x2x8x3xf16>, !slots) -> tensor<?x2x3xf16>
  return %y : tensor<?x2x3xf16>
}

// CHECK-LABEL: @two_layers
// CHECK-NEXT: %[[FIRST:.*]] = moe.dispatch_ffn_combine %arg0,
// CHECK: %[[SECOND:.*]] = moe.dispatch_ffn_combine %[[FIRST]],
// CHECK: return %[[SECOND]]
func.func @two_layers(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  %rows_2, %offsets_2, %positions_2 = moe.permute %y, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first_2 = moe.grouped_gemm %rows_2, %w1, %offsets_2 : (!rows, !matrices, !offsets) -> !rows
  %inner_2 = moe.activation %first_2 : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second_2 = moe.grouped_gemm %inner_2, %w2, %offsets_2 : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots_2 = moe.unpermute %second_2, %positions_2 : (!rows, !ids) -> !slots
  %y_2 = moe.combine %slots_2, %weights : (!slots, !weights) -> !rows
  return %y_2 : !rows
}
