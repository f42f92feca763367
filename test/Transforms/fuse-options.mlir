// Fusion carries every option over.

// RUN: moe-opt %s --moe-fuse=remarks --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=moe.permute --implicit-check-not=moe.map_experts \
// RUN:       --implicit-check-not=moe.grouped_gemm --implicit-check-not=moe.combine \
// RUN:       --implicit-check-not=arith.addf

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

// CHECK-LABEL: @two_first_gemms(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg8) experts(%arg2, %arg6) b_gate_up(%arg3) b_down(%arg7) w_up(%arg4) b_up(%arg5) :
func.func @two_first_gemms(%x: !rows, %ids: !ids, %w1: !matrices, %b1: !bias, %w3: !matrices, %b3: !bias, %w2: !matrices, %b2: !bias, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets bias(%b1) : (!rows, !matrices, !offsets, !bias) -> !rows
  %other = moe.grouped_gemm %rows, %w3, %offsets bias(%b3) : (!rows, !matrices, !offsets, !bias) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets bias(%b2) : (!rows, !matrices, !offsets, !bias) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @up_before_gate(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg7) experts(%arg4, %arg6) b_gate_up(%arg5) w_up(%arg2) b_up(%arg3) :
func.func @up_before_gate(%x: !rows, %ids: !ids, %w1: !matrices, %b1: !bias, %w3: !matrices, %b3: !bias, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets bias(%b1) : (!rows, !matrices, !offsets, !bias) -> !rows
  %other = moe.grouped_gemm %rows, %w3, %offsets bias(%b3) : (!rows, !matrices, !offsets, !bias) -> !rows
  %inner = moe.activation %other, %first : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @one_gemm_as_gate_and_up(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) w_up(%arg2) :
func.func @one_gemm_as_gate_and_up(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first, %first : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @interleaved(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) interleaved :
func.func @interleaved(%x: !rows, %ids: !ids, %w_wide: tensor<4x16x8xf16>, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w_wide, %offsets : (!rows, tensor<4x16x8xf16>, !offsets) -> !wide
  %inner = moe.activation %first interleaved : (!wide) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @transposed(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) transposed :
func.func @transposed(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets transposed : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets transposed : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @capacity(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) capacity(3) :
func.func @capacity(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) capacity(3) : (!rows, !ids) -> (!rows, !offsets, !ids)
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

// CHECK-LABEL: @padded(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg4) experts(%arg2, %arg3) capacity(3) order(choice_major) :
func.func @padded(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) capacity(3) order(choice_major) padded : (!rows, !ids) -> (!padded, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!padded, !matrices, !offsets) -> !padded
  %inner = moe.activation %first : (!padded) -> !padded {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!padded, !matrices, !offsets) -> !padded
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!padded, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @expert_map_and_addend(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg5) experts(%arg3, %arg4) expert_map(%arg2) addend(%arg6) :
func.func @expert_map_and_addend(%x: !rows, %ids: !ids, %map: !map, %w1: !matrices, %w2: !matrices, %weights: !weights, %z: !rows) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids expert_map(%map) num_experts(4) : (!rows, !ids, !map) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %weights addend(%z) : (!slots, !weights, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @weight_on_input(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) weight_on_input :
func.func @weight_on_input(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(4) : (!rows, !ids, !weights) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots : (!slots) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @weight_on_input_and_ones(
// CHECK-NEXT: arith.constant
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) weight_on_input :
func.func @weight_on_input_and_ones(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices) -> !rows {
  %ones = arith.constant dense<1.0> : tensor<5x2xf32>
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(4) : (!rows, !ids, !weights) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+1 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute, combine into}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots, %ones : (!slots, tensor<5x2xf32>) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @unweighted_combine_stays(
// CHECK-NEXT: %[[SLOTS:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 experts(%arg2, %arg3) :
// CHECK: moe.combine %[[SLOTS]] :
func.func @unweighted_combine_stays(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w1, %offsets : (!rows, !matrices, !offsets) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w2, %offsets : (!rows, !matrices, !offsets) -> !rows
  // expected-remark @+2 {{fused permute, grouped_gemm, activation, grouped_gemm, unpermute into}}
  // expected-remark @+1 {{the combine is not fused: neither it nor the permute has weights}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  %y = moe.combine %slots : (!slots) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @shared_expert(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0 experts(%arg1, %arg2) b_down(%arg3) :
func.func @shared_expert(%x: !rows, %m1: !matrix, %m2: !matrix, %v: tensor<8xf32>) -> !rows {
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{fused grouped_gemm, activation, grouped_gemm into 'moe.dispatch_ffn_combine'}}
  %shared = moe.grouped_gemm %inner, %m2 bias(%v) : (!rows, !matrix, tensor<8xf32>) -> !rows
  return %shared : !rows
}

// CHECK-LABEL: @shared_expert_in_three_matrices(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg0 experts(%arg1, %arg3) w_up(%arg2) transposed :
func.func @shared_expert_in_three_matrices(%x: !rows, %m1: !matrix, %m3: !matrix, %m2: !matrix) -> !rows {
  %first = moe.grouped_gemm %x, %m1 transposed : (!rows, !matrix) -> !rows
  %other = moe.grouped_gemm %x, %m3 transposed : (!rows, !matrix) -> !rows
  %inner = moe.activation %first, %other : (!rows, !rows) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  // expected-remark @+1 {{fused grouped_gemm, grouped_gemm, activation, grouped_gemm into}}
  %shared = moe.grouped_gemm %inner, %m2 transposed : (!rows, !matrix) -> !rows
  return %shared : !rows
}

// The second GEMM ends one expert, so it cannot start another.
// CHECK-LABEL: @three_dense_gemms(
// CHECK-NEXT: %[[FUSED:.*]] = moe.dispatch_ffn_combine %arg0 experts(%arg1, %arg2) :
// CHECK: moe.activation %[[FUSED]]
// CHECK: moe.grouped_gemm
func.func @three_dense_gemms(%x: !rows, %m1: !matrix, %m2: !matrix, %m3: !matrix) -> !rows {
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{fused grouped_gemm, activation, grouped_gemm into 'moe.dispatch_ffn_combine'}}
  %shared = moe.grouped_gemm %inner, %m2 : (!rows, !matrix) -> !rows
  %more = moe.activation %shared : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %y = moe.grouped_gemm %more, %m3 : (!rows, !matrix) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @map_into_layer(
// CHECK-NEXT: moe.dispatch_ffn_combine %arg2, %arg0 weights(%arg5) experts(%arg3, %arg4) expert_map(%arg1) :
func.func @map_into_layer(%ids: !ids, %map: !map, %x: !rows, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %local = moe.map_experts %ids, %map : (!ids, !map) -> !ids
  // expected-remark @+1 {{fused map_experts into 'moe.permute'}}
  %rows, %offsets, %positions = moe.permute %x, %local num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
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

// CHECK-LABEL: @map_into_each_user(
// CHECK-NEXT: moe.count_tokens %arg0 expert_map(%arg1)
// CHECK-NEXT: moe.align_blocks %arg0 expert_map(%arg1)
// CHECK-NEXT: moe.dispatch_ffn_combine %arg2, %arg0 experts(%arg3, %arg4) expert_map(%arg1) :
func.func @map_into_each_user(%ids: !ids, %map: !map, %x: !rows, %w1: !matrices, %w2: !matrices) -> (!offsets, tensor<?xi32>, !slots) {
  %local = moe.map_experts %ids, %map : (!ids, !map) -> !ids
  // expected-remark @+1 {{fused map_experts into 'moe.count_tokens'}}
  %counts = moe.count_tokens %local num_experts(4) : (!ids) -> !offsets
  // expected-remark @+1 {{fused map_experts into 'moe.align_blocks'}}
  %sorted, %experts, %count = moe.align_blocks %local num_experts(4) block_size(8) : (!ids) -> (tensor<?xi32>, tensor<?xi32>, tensor<1xi32>)
  // expected-remark @+1 {{fused map_experts into 'moe.dispatch_ffn_combine'}}
  %slots = moe.dispatch_ffn_combine %x, %local experts(%w1, %w2) : (!rows, !ids, !matrices, !matrices) -> !slots {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  return %counts, %sorted, %slots : !offsets, tensor<?xi32>, !slots
}

// CHECK-LABEL: @map_stays_for_another_user(
// CHECK-NEXT: %[[LOCAL:.*]] = moe.map_experts
// CHECK: %[[FIVE:.*]] = tensor.cast %arg0 : tensor<?x2xi32> to tensor<5x2xi32>
// CHECK-NEXT: %[[COUNTS:.*]] = moe.count_tokens %[[FIVE]] expert_map(%arg1)
// CHECK-NEXT: return %[[COUNTS]], %[[LOCAL]]
func.func @map_stays_for_another_user(%ids: !ids, %map: !map) -> (!offsets, !ids) {
  %local = moe.map_experts %ids, %map : (!ids, !map) -> !ids
  %five = tensor.cast %local : !ids to tensor<5x2xi32>
  // expected-remark @+1 {{fused map_experts into 'moe.count_tokens'}}
  %counts = moe.count_tokens %five num_experts(4) : (tensor<5x2xi32>) -> !offsets
  return %counts, %local : !offsets, !ids
}

// CHECK-LABEL: @routed_plus_shared(
// CHECK-NEXT: %[[ROUTED:.*]] = moe.dispatch_ffn_combine %arg0, %arg1 weights(%arg2) experts(%arg3, %arg4) :
// CHECK: %[[Y:.*]] = moe.dispatch_ffn_combine %arg0 experts(%arg5, %arg6) addend(%[[ROUTED]]) :
// CHECK: return %[[Y]]
func.func @routed_plus_shared(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices, %m1: !matrix, %m2: !matrix) -> !rows {
  %routed = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) : (!rows, !ids, !weights, !matrices, !matrices) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %first = moe.grouped_gemm %x, %m1 : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{fused grouped_gemm, activation, grouped_gemm into 'moe.dispatch_ffn_combine'}}
  %shared = moe.grouped_gemm %inner, %m2 : (!rows, !matrix) -> !rows
  // expected-remark @+1 {{fused addf into 'moe.dispatch_ffn_combine'}}
  %y = arith.addf %routed, %shared : !rows
  return %y : !rows
}

// CHECK-LABEL: @addend_that_comes_later(
// CHECK: %[[LATE:.*]] = arith.negf
// CHECK-NEXT: %[[Y:.*]] = moe.combine %{{.*}}, %arg4 addend(%[[LATE]])
// CHECK-NEXT: return %[[Y]]
func.func @addend_that_comes_later(%x: !rows, %ids: !ids, %w1: !matrices, %w2: !matrices, %weights: !weights) -> !rows {
  %slots = moe.dispatch_ffn_combine %x, %ids experts(%w1, %w2) : (!rows, !ids, !matrices, !matrices) -> !slots {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %sum = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  %late = arith.negf %x : !rows
  // expected-remark @+1 {{fused addf into 'moe.combine'}}
  %y = arith.addf %sum, %late : !rows
  return %y : !rows
}

// CHECK-LABEL: @addition_falls_to_the_left(
// CHECK-NEXT: %[[SHARED:.*]] = moe.dispatch_ffn_combine %arg0 experts(%arg5, %arg6) addend(%arg7) :
// CHECK: experts(%arg3, %arg4) addend(%[[SHARED]]) :
func.func @addition_falls_to_the_left(%x: !rows, %ids: !ids, %weights: !weights, %w1: !matrices, %w2: !matrices, %m1: !matrix, %m2: !matrix, %z: !rows) -> !rows {
  %routed = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w1, %w2) : (!rows, !ids, !weights, !matrices, !matrices) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %shared = moe.dispatch_ffn_combine %x experts(%m1, %m2) addend(%z) : (!rows, !matrix, !matrix, !rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-remark @+1 {{fused addf}}
  %y = arith.addf %routed, %shared : !rows
  return %y : !rows
}
