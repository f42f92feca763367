// Fused layers compute what their steps do. All is in f32, for a tight check.

// RUN: moe-opt %s --moe-fuse | FileCheck %s --check-prefix=FUSED \
// RUN:   --implicit-check-not=moe.permute --implicit-check-not=moe.grouped_gemm \
// RUN:   --implicit-check-not=moe.map_experts --implicit-check-not=arith.addf
// RUN: moe-run %s --target=cpu --tokens=37 --check | FileCheck %s

// FUSED-COUNT-3: moe.dispatch_ffn_combine
// CHECK: check 0: passed
// CHECK: check 1: passed

!rows = tensor<?x8xf32>
!padded = tensor<4x9x8xf32>
!ids = tensor<?x3xi32>
!weights = tensor<?x3xf32>
!matrices = tensor<4x8x8xf32>
!matrix = tensor<8x8xf32>
!bias = tensor<4x8xf32>
!offsets = tensor<4xi32>
!slots = tensor<?x3x8xf32>

// Four of six experts are local, and each has room for half of its slots.
func.func private @padded(%x: !rows, %ids: !ids, %weights: !weights, %map: tensor<6xi32>,
    %w_gate: !matrices, %w_up: !matrices, %w_down: !matrices, %b_up: !bias, %b_down: !bias) -> !rows {
  %local = moe.map_experts %ids, %map : (!ids, tensor<6xi32>) -> !ids
  %rows, %offsets, %positions = moe.permute %x, %local num_experts(4) capacity(9) order(choice_major) padded
      : (!rows, !ids) -> (!padded, !offsets, !ids)
  %gates = moe.grouped_gemm %rows, %w_gate, %offsets transposed : (!padded, !matrices, !offsets) -> !padded
  %ups = moe.grouped_gemm %rows, %w_up, %offsets bias(%b_up) transposed : (!padded, !matrices, !offsets, !bias) -> !padded
  %inner = moe.activation %gates, %ups : (!padded, !padded) -> !padded {
  ^bb0(%gate: f32, %up: f32):
    %tanh = math.tanh %gate : f32
    %product = arith.mulf %tanh, %up : f32
    moe.yield %product : f32
  }
  %down = moe.grouped_gemm %inner, %w_down, %offsets bias(%b_down) transposed : (!padded, !matrices, !offsets, !bias) -> !padded
  %slots = moe.unpermute %down, %positions : (!padded, !ids) -> !slots
  %y = moe.combine %slots, %weights : (!slots, !weights) -> !rows
  return %y : !rows
}

func.func private @weighted_input(%x: !rows, %ids: !ids, %weights: !weights,
    %w_gate_up: tensor<6x16x8xf32>, %b_gate_up: tensor<6x16xf32>, %w_down: tensor<6x8x8xf32>) -> !rows {
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(6) capacity(15)
      : (!rows, !ids, !weights) -> (!rows, tensor<6xi32>, !ids)
  %gate_up = moe.grouped_gemm %rows, %w_gate_up, %offsets bias(%b_gate_up)
      : (!rows, tensor<6x16x8xf32>, tensor<6xi32>, tensor<6x16xf32>) -> tensor<?x16xf32>
  %inner = moe.activation %gate_up interleaved : (tensor<?x16xf32>) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %tanh = math.tanh %gate : f32
    %product = arith.mulf %tanh, %up : f32
    moe.yield %product : f32
  }
  %down = moe.grouped_gemm %inner, %w_down, %offsets : (!rows, tensor<6x8x8xf32>, tensor<6xi32>) -> !rows
  %slots = moe.unpermute %down, %positions : (!rows, !ids) -> !slots
  %y = moe.combine %slots : (!slots) -> !rows
  return %y : !rows
}

func.func private @plus_shared(%x: !rows, %routed: !rows, %w_in: !matrix, %w_out: !matrix) -> !rows {
  %first = moe.grouped_gemm %x, %w_in : (!rows, !matrix) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %tanh = math.tanh %a : f32
    moe.yield %tanh : f32
  }
  %shared = moe.grouped_gemm %inner, %w_out : (!rows, !matrix) -> !rows
  %y = arith.addf %routed, %shared : !rows
  return %y : !rows
}

func.func @layers(%x: !rows, %ids: !ids, %weights: !weights, %map: tensor<6xi32>,
    %w_gate: !matrices, %w_up: !matrices, %w_down: !matrices, %b_up: !bias, %b_down: !bias,
    %w_first: tensor<6x16x8xf32>, %b_first: tensor<6x16xf32>, %w_second: tensor<6x8x8xf32>,
    %w_in: !matrix, %w_out: !matrix) -> (!rows, !rows) {
  %0 = call @padded(%x, %ids, %weights, %map, %w_gate, %w_up, %w_down, %b_up, %b_down)
      : (!rows, !ids, !weights, tensor<6xi32>, !matrices, !matrices, !matrices, !bias, !bias) -> !rows
  %1 = call @weighted_input(%x, %ids, %weights, %w_first, %b_first, %w_second)
      : (!rows, !ids, !weights, tensor<6x16x8xf32>, tensor<6x16xf32>, tensor<6x8x8xf32>) -> !rows
  %2 = call @plus_shared(%x, %1, %w_in, %w_out) : (!rows, !rows, !matrix, !matrix) -> !rows
  return %0, %2 : !rows, !rows
}
