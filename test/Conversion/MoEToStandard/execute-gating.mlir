// Every way to score, select and weigh, run by upstream tools alone.

// RUN: %{execute-decomposed} | FileCheck %s

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})
func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})

// -0 ties with 0, and NaN ranks below -inf.
// CHECK-LABEL: sizes = [5]
// CHECK-NEXT: [-0, 0, -3, -inf, nan]
// CHECK-LABEL: sizes = [5]
// CHECK-NEXT: [1, 3, 4, 2, 0]
func.func @rank_order() {
  %logits = arith.constant dense<[0x7FC00000, -0.0, 0xFF800000, 0.0, -3.0]>
      : tensor<5xf32>
  %weights, %ids = moe.topk_gating %logits k(5) scoring(none)
      : (tensor<5xf32>) -> (tensor<5xf32>, tensor<5xi32>)
  %any_weights = tensor.cast %weights : tensor<5xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<5xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// Only the chosen two share the softmax. Low logits do not tie.
// CHECK-LABEL: sizes = [2, 2]
// CHECK-NEXT{LITERAL}: [[0.731059, 0.268941],
// CHECK-NEXT: [1, 0]]
// CHECK-LABEL: sizes = [2, 2]
// CHECK-NEXT{LITERAL}: [[2, 1],
// CHECK-NEXT: [2, 1]]
func.func @softmax_after_topk() {
  %logits = arith.constant dense<[[1.0, 2.0, 3.0], [-900.0, -800.0, 0.0]]>
      : tensor<2x3xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(softmax_after_topk)
      : (tensor<2x3xf32>) -> (tensor<2x2xf32>, tensor<2x2xi32>)
  %any_weights = tensor.cast %weights : tensor<2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<2x2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// exp(90) overflows f32, but the sigmoid of -90 does not vanish.
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [1, 0.5, 0.268941, 8.194{{[0-9]*}}e-40]
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [2, 1, 3, 0]
func.func @sigmoid() {
  %logits = arith.constant dense<[-90.0, 0.0, 1.0e30, -1.0]> : tensor<4xf32>
  %weights, %ids = moe.topk_gating %logits k(4) scoring(sigmoid)
      : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xi32>)
  %any_weights = tensor.cast %weights : tensor<4xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// exp(-160) underflows and exp(1e30) overflows, but neither score does.
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [1e+15, 0.832555, 0.559698, 1.80485e-35]
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [2, 1, 3, 0]
func.func @sqrt_softplus() {
  %logits = arith.constant dense<[-160.0, 0.0, 1.0e30, -1.0]> : tensor<4xf32>
  %weights, %ids = moe.topk_gating %logits k(4) scoring(sqrt_softplus)
      : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xi32>)
  %any_weights = tensor.cast %weights : tensor<4xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// The bias selects two tiny scores, and does not swallow them. The scale comes
// after renormalising.
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [0.537883, 1.46212]
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [0, 1]
func.func @bias() {
  %logits = arith.constant dense<[-18.0, -17.0, 0.0, 0.0]> : tensor<4xf32>
  %bias = arith.constant dense<[12.5, 12.0, 0.0, 0.0]> : tensor<4xbf16>
  %weights, %ids = moe.topk_gating %logits bias(%bias) k(2) scoring(sigmoid)
      renormalize scale(2.0)
      : (tensor<4xf32>, tensor<4xbf16>) -> (tensor<2xf32>, tensor<2xi32>)
  %any_weights = tensor.cast %weights : tensor<2xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// The best two beat the best one; tied groups go to the lower; a group with NaN
// in its best two is last; and an excluded group ranks below NaN.
// CHECK-LABEL: sizes = [3, 4]
// CHECK-NEXT{LITERAL}: [[2, 1, -9, 9],
// CHECK-NEXT: [-1, -2, -3, -3],
// CHECK-NEXT: [-4, -5, nan, 9]]
// CHECK-LABEL: sizes = [3, 4]
// CHECK-NEXT{LITERAL}: [[5, 3, 4, 0],
// CHECK-NEXT: [0, 1, 2, 3],
// CHECK-NEXT: [5, 4, 3, 0]]
func.func @groups_top2() {
  %logits = arith.constant dense<[[9.0, -9.0, -9.0, 1.0, -9.0, 2.0],
                                  [-1.0, -2.0, -3.0, -3.0, -2.0, -1.0],
                                  [9.0, 0x7FC00000, 0x7FC00000,
                                   0x7FC00000, -5.0, -4.0]]> : tensor<3x6xf32>
  %weights, %ids = moe.topk_gating %logits k(4) scoring(none) groups(2)
      : (tensor<3x6xf32>) -> (tensor<3x4xf32>, tensor<3x4xi32>)
  %any_weights = tensor.cast %weights : tensor<3x4xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<3x4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// The groups score 1, 9 and 3.
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [9, 3, -7]
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [3, 4, 5]
func.func @groups_max() {
  %logits = arith.constant dense<[1.0, 1.0, 0x7FC00000, 9.0, 3.0, -7.0]>
      : tensor<6xf32>
  %weights, %ids = moe.topk_gating %logits k(3) scoring(none) groups(3)
      topk_groups(2) group_score(max)
      : (tensor<6xf32>) -> (tensor<3xf32>, tensor<3xi32>)
  %any_weights = tensor.cast %weights : tensor<3xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// An id out of range is in no softmax, even if all are. 2^32 is not 0.
// CHECK-LABEL: sizes = [2, 3]
// CHECK-NEXT{LITERAL}: [[0.268941, 0, 0.731059],
// CHECK-NEXT: [0, 0, 0]]
// CHECK-LABEL: sizes = [2, 3]
// CHECK-NEXT{LITERAL}: [[0, -1, 1],
// CHECK-NEXT: [-1, -1, -1]]
func.func @given_ids() {
  %logits = arith.constant dense<[[1.0, 2.0, 3.0], [1.0, 2.0, 3.0]]>
      : tensor<2x3xf32>
  %given = arith.constant dense<[[0, 4294967296, 1], [-1, 3, -7]]>
      : tensor<2x3xi64>
  %weights, %ids = moe.topk_gating %logits given_ids(%given) k(3)
      scoring(softmax_after_topk) renormalize
      : (tensor<2x3xf32>, tensor<2x3xi64>)
      -> (tensor<2x3xf32>, tensor<2x3xi32>)
  %any_weights = tensor.cast %weights : tensor<2x3xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<2x3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// Shared columns are neither renormalised nor scaled.
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [1.5, 0.5, 0.25, 0.25]
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [2, 0, 3, 4]
func.func @shared_experts() {
  %logits = arith.constant dense<[1.0, 0.0, 3.0]> : tensor<3xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(none) renormalize
      scale(2.0) shared_experts(2) shared_weight(0.25)
      : (tensor<3xf32>) -> (tensor<4xf32>, tensor<4xi32>)
  %any_weights = tensor.cast %weights : tensor<4xf32> to tensor<*xf32>
  call @printMemrefF32(%any_weights) : (tensor<*xf32>) -> ()
  %any_ids = tensor.cast %ids : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_ids) : (tensor<*xi32>) -> ()
  return
}

// -1 does not wrap to the last entry, nor 2^32 to the first.
// CHECK-LABEL: sizes = [6]
// CHECK-NEXT: [0, -1, -1, -1, -1, 5]
func.func @map_experts() {
  %ids = arith.constant dense<[2, -1, 1, 3, 4294967296, 0]> : tensor<6xi64>
  %map = arith.constant dense<[5, -1, 0]> : tensor<3xi32>
  %local = moe.map_experts %ids, %map
      : (tensor<6xi64>, tensor<3xi32>) -> tensor<6xi32>
  %any_local = tensor.cast %local : tensor<6xi32> to tensor<*xi32>
  call @printMemrefI32(%any_local) : (tensor<*xi32>) -> ()
  return
}

// 0x00053F80, 0xFFFFC000, and two ties that round to 0x3F80 and 0x3F82.
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [343936, -16384, 16256, 16258]
func.func @pack_routing() {
  %ids = arith.constant dense<[5, -1, 65536, 0]> : tensor<4xi32>
  %weights = arith.constant dense<[1.0, -2.0, 0x3F808000, 0x3F818000]>
      : tensor<4xf32>
  %packed = moe.pack_routing %ids, %weights
      : (tensor<4xi32>, tensor<4xf32>) -> tensor<4xi32>
  %any_packed = tensor.cast %packed : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_packed) : (tensor<*xi32>) -> ()
  return
}

func.func @main() {
  call @rank_order() : () -> ()
  call @softmax_after_topk() : () -> ()
  call @sigmoid() : () -> ()
  call @sqrt_softplus() : () -> ()
  call @bias() : () -> ()
  call @groups_top2() : () -> ()
  call @groups_max() : () -> ()
  call @given_ids() : () -> ()
  call @shared_experts() : () -> ()
  call @map_experts() : () -> ()
  call @pack_routing() : () -> ()
  return
}
