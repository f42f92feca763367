// Upstream tools alone run the decomposition, and its edge cases hold.

// RUN: %{execute-decomposed} | FileCheck %s

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})
func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})

// The rows hold distinct scores, a tie, scores that underflow, and a NaN.
// CHECK-LABEL: sizes = [4, 2]
// CHECK-NEXT{LITERAL}: [[3, 1],
// CHECK-NEXT: [1, 2],
// CHECK-NEXT: [2, 0],
// CHECK-NEXT: [0, 1]]
// CHECK-LABEL: sizes = [4, 2]
// CHECK-NEXT{LITERAL}: [[0.731059, 0.268941],
// CHECK-NEXT: [0.5, 0.5],
// CHECK-NEXT: [1, 0],
// CHECK-NEXT: [{{-?}}nan, {{-?}}nan]]
func.func @gating() {
  %logits = arith.constant dense<[[0.0, 2.0, -1.0, 3.0],
                                  [0.0, 1.0, 1.0, 1.0],
                                  [-900.0, -800.0, 0.0, -700.0],
                                  [0.0, 1.0, 0x7FC00000, 5.0]]> : tensor<4x4xf32>
  %weights, %ids = moe.topk_gating %logits k(2) renormalize
      : (tensor<4x4xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  %0 = tensor.cast %ids : tensor<4x2xi32> to tensor<*xi32>
  call @printMemrefI32(%0) : (tensor<*xi32>) -> ()
  %1 = tensor.cast %weights : tensor<4x2xf32> to tensor<*xf32>
  call @printMemrefF32(%1) : (tensor<*xf32>) -> ()
  return
}

// Two leading axes are dynamic. The id 2^32 must not pass for 0.
// CHECK-LABEL: sizes = [6, 1]
// CHECK-NEXT{LITERAL}: [[10],
// CHECK-NEXT: [20],
// CHECK-NEXT: [10],
// CHECK-NEXT: [0],
// CHECK-NEXT: [0],
// CHECK-NEXT: [0]]
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [2, 2, 3]
// CHECK-LABEL: sizes = [1, 2, 3]
// CHECK-NEXT{LITERAL}: [[[2, 0, -1],
// CHECK-NEXT: [-1, 1, -1]]]
func.func @permute(%x: tensor<?x?x1xf32>, %ids: tensor<?x?x3xi64>) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(3)
      : (tensor<?x?x1xf32>, tensor<?x?x3xi64>)
      -> (tensor<?x1xf32>, tensor<3xi32>, tensor<?x?x3xi32>)
  %0 = tensor.cast %rows : tensor<?x1xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  %1 = tensor.cast %offsets : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%1) : (tensor<*xi32>) -> ()
  %2 = tensor.cast %positions : tensor<?x?x3xi32> to tensor<*xi32>
  call @printMemrefI32(%2) : (tensor<*xi32>) -> ()
  return
}

// One token without leading axes, two of whose positions name no row.
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [3.5, 6]
func.func @unpermute_and_combine() {
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %positions = arith.constant dense<[1, -1, 0, 2]> : tensor<4xi32>
  %weights = arith.constant dense<[0.5, 7.0, 2.0, 9.0]> : tensor<4xf32>
  %slots = moe.unpermute %rows, %positions
      : (tensor<2x2xf32>, tensor<4xi32>) -> tensor<4x2xf32>
  %y = moe.combine %slots, %weights
      : (tensor<4x2xf32>, tensor<4xf32>) -> tensor<2xf32>
  %0 = tensor.cast %y : tensor<2xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  return
}

// Offsets that decrease leave the last row in no group.
// CHECK-LABEL: sizes = [3, 1]
// CHECK-NEXT{LITERAL}: [[11],
// CHECK-NEXT: [36],
// CHECK-NEXT: [0]]
// Offsets that are negative or overshoot give every row to expert 1.
// CHECK-LABEL: sizes = [3, 1]
// CHECK-NEXT{LITERAL}: [[22],
// CHECK-NEXT: [24],
// CHECK-NEXT: [{{-?}}nan]]
func.func @grouped_gemm(%offsets: tensor<3xi64>) {
  %x = arith.constant dense<[[1.0], [2.0], [0x7FC00000]]> : tensor<3x1xf32>
  %w = arith.constant dense<[[[1.0]], [[2.0]], [[3.0]]]> : tensor<3x1x1xf32>
  %bias = arith.constant dense<[[10.0], [20.0], [30.0]]> : tensor<3x1xf32>
  %y = moe.grouped_gemm %x, %w, %offsets bias(%bias)
      : (tensor<3x1xf32>, tensor<3x1x1xf32>, tensor<3xi64>, tensor<3x1xf32>)
      -> tensor<3x1xf32>
  %0 = tensor.cast %y : tensor<3x1xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  return
}

// Expert 0 maps x to 3 * (x - 2x), and expert 1 to 5 * (4x - x). The skipped
// slots have NaN weights, and the last token is NaN too.
// CHECK-LABEL: sizes = [3, 1]
// CHECK-NEXT{LITERAL}: [[4.5],
// CHECK-NEXT: [60],
// CHECK-NEXT: [0]]
func.func @layer() {
  %x = arith.constant dense<[[1.0], [2.0], [0x7FC00000]]> : tensor<3x1xf32>
  %ids = arith.constant dense<[[1, 0], [2, 1], [-1, 2]]> : tensor<3x2xi32>
  %weights = arith.constant dense<[[0.5, 1.0], [0x7FC00000, 2.0],
                                   [0x7FC00000, 1.0]]> : tensor<3x2xf32>
  %w_gate_up = arith.constant dense<[[[1.0], [2.0]], [[4.0], [1.0]]]>
      : tensor<2x2x1xf32>
  %w_down = arith.constant dense<[[[3.0]], [[5.0]]]> : tensor<2x1x1xf32>
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down)
      : (tensor<3x1xf32>, tensor<3x2xi32>, tensor<3x2xf32>, tensor<2x2x1xf32>,
         tensor<2x1x1xf32>) -> tensor<3x1xf32> {
  ^bb0(%gate: f32, %up: f32):
    %difference = arith.subf %gate, %up : f32
    moe.yield %difference : f32
  }
  %0 = tensor.cast %y : tensor<3x1xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  return
}

func.func @main() {
  call @gating() : () -> ()

  %x = arith.constant dense<[[[10.0], [20.0]]]> : tensor<1x2x1xf32>
  %ids = arith.constant dense<[[[2, 0, 3], [4294967296, 0, -1]]]>
      : tensor<1x2x3xi64>
  %0 = tensor.cast %x : tensor<1x2x1xf32> to tensor<?x?x1xf32>
  %1 = tensor.cast %ids : tensor<1x2x3xi64> to tensor<?x?x3xi64>
  call @permute(%0, %1) : (tensor<?x?x1xf32>, tensor<?x?x3xi64>) -> ()

  call @unpermute_and_combine() : () -> ()

  %decreasing = arith.constant dense<[1, 0, 2]> : tensor<3xi64>
  call @grouped_gemm(%decreasing) : (tensor<3xi64>) -> ()
  %wild = arith.constant dense<[-5, 4294967296, 1]> : tensor<3xi64>
  call @grouped_gemm(%wild) : (tensor<3xi64>) -> ()

  call @layer() : () -> ()
  return
}
