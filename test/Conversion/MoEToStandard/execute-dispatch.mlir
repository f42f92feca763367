// Every layout of the rows, run by upstream tools alone.

// RUN: %{execute-decomposed} | FileCheck %s

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})
func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})

// Every first choice outranks every second, and offsets count dropped slots.
// CHECK-LABEL: sizes = [3, 2, 1]
// CHECK-NEXT{LITERAL}: [[[11],
// CHECK-NEXT: [12]],
// CHECK-NEXT{LITERAL}: [[10],
// CHECK-NEXT: [11]],
// CHECK-NEXT{LITERAL}: [[12],
// CHECK-NEXT: [0]]]
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [4, 7, 8]
// CHECK-LABEL: sizes = [4, 2]
// CHECK-NEXT{LITERAL}: [[2, -1],
// CHECK-NEXT: [0, 3],
// CHECK-NEXT: [1, 4],
// CHECK-NEXT: [-1, -1]]
func.func @padded() {
  %x = arith.constant dense<[[10.0], [11.0], [12.0], [13.0]]> : tensor<4x1xf32>
  %ids = arith.constant dense<[[1, 0], [0, 1], [0, 2], [0, 1]]>
      : tensor<4x2xi32>
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(3)
      capacity(2) order(choice_major) padded
      : (tensor<4x1xf32>, tensor<4x2xi32>)
      -> (tensor<3x2x1xf32>, tensor<3xi32>, tensor<4x2xi32>)
  %any_rows = tensor.cast %rows : tensor<3x2x1xf32> to tensor<*xf32>
  call @printMemrefF32(%any_rows) : (tensor<*xf32>) -> ()
  %any_offsets = tensor.cast %offsets : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_offsets) : (tensor<*xi32>) -> ()
  %any_positions = tensor.cast %positions : tensor<4x2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_positions) : (tensor<*xi32>) -> ()
  return
}

// Dropped slots leave holes, which a NaN weight does not reach.
// CHECK-LABEL: sizes = [8, 1]
// CHECK-NEXT{LITERAL}: [[20],
// CHECK-NEXT: [33],
// CHECK-NEXT: [0],
// CHECK-NEXT: [0],
// CHECK-NEXT: [10],
// CHECK-NEXT: [44],
// CHECK-NEXT: [0],
// CHECK-NEXT: [60]]
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [4, 7, 8]
// CHECK-LABEL: sizes = [4, 2]
// CHECK-NEXT{LITERAL}: [[4, 0],
// CHECK-NEXT: [1, 5],
// CHECK-NEXT: [-1, 7],
// CHECK-NEXT: [-1, -1]]
func.func @unpadded() {
  %x = arith.constant dense<[[10.0], [11.0], [12.0], [13.0]]> : tensor<4x1xf32>
  %ids = arith.constant dense<[[1, 0], [0, 1], [0, 2], [0, 1]]>
      : tensor<4x2xi32>
  %weights = arith.constant dense<[[1.0, 2.0], [3.0, 4.0],
                                   [0x7FC00000, 5.0], [6.0, 7.0]]>
      : tensor<4x2xf32>
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights)
      num_experts(3) capacity(2)
      : (tensor<4x1xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<8x1xf32>, tensor<3xi32>, tensor<4x2xi32>)
  %any_rows = tensor.cast %rows : tensor<8x1xf32> to tensor<*xf32>
  call @printMemrefF32(%any_rows) : (tensor<*xf32>) -> ()
  %any_offsets = tensor.cast %offsets : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_offsets) : (tensor<*xi32>) -> ()
  %any_positions = tensor.cast %positions : tensor<4x2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_positions) : (tensor<*xi32>) -> ()
  return
}

// The map gives 1, nothing, 0, and an id that is out of range.
// CHECK-LABEL: sizes = [4, 1]
// CHECK-NEXT{LITERAL}: [[7],
// CHECK-NEXT: [7],
// CHECK-NEXT: [0],
// CHECK-NEXT: [0]]
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [1, 2]
// CHECK-LABEL: sizes = [4]
// CHECK-NEXT: [1, -1, 0, -1]
func.func @mapped() {
  %x = arith.constant dense<[7.0]> : tensor<1xf32>
  %ids = arith.constant dense<[0, -1, 2, 1]> : tensor<4xi32>
  %map = arith.constant dense<[1, 4294967296, 0]> : tensor<3xi64>
  %rows, %offsets, %positions = moe.permute %x, %ids expert_map(%map)
      num_experts(2)
      : (tensor<1xf32>, tensor<4xi32>, tensor<3xi64>)
      -> (tensor<4x1xf32>, tensor<2xi32>, tensor<4xi32>)
  %any_rows = tensor.cast %rows : tensor<4x1xf32> to tensor<*xf32>
  call @printMemrefF32(%any_rows) : (tensor<*xf32>) -> ()
  %any_offsets = tensor.cast %offsets : tensor<2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_offsets) : (tensor<*xi32>) -> ()
  %any_positions = tensor.cast %positions : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%any_positions) : (tensor<*xi32>) -> ()
  return
}

// Padded rows are numbered across the experts.
// CHECK-LABEL: sizes = [4, 1]
// CHECK-NEXT{LITERAL}: [[3],
// CHECK-NEXT: [0],
// CHECK-NEXT: [2],
// CHECK-NEXT: [0]]
func.func @unpermute_padded() {
  %rows = arith.constant dense<[[[0x7FC00000], [2.0]], [[3.0], [4.0]]]>
      : tensor<2x2x1xf32>
  %positions = arith.constant dense<[2, -1, 1, 4]> : tensor<4xi32>
  %slots = moe.unpermute %rows, %positions
      : (tensor<2x2x1xf32>, tensor<4xi32>) -> tensor<4x1xf32>
  %any_slots = tensor.cast %slots : tensor<4x1xf32> to tensor<*xf32>
  call @printMemrefF32(%any_slots) : (tensor<*xf32>) -> ()
  return
}

// The addend comes last, or 1e30 would swallow it.
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [5, 7]
func.func @addend() {
  %slots = arith.constant dense<[[1.0e30, 1.0], [-1.0e30, 2.0]]>
      : tensor<2x2xf32>
  %addend = arith.constant dense<[5.0, 4.0]> : tensor<2xf32>
  %y = moe.combine %slots addend(%addend)
      : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %any_y = tensor.cast %y : tensor<2xf32> to tensor<*xf32>
  call @printMemrefF32(%any_y) : (tensor<*xf32>) -> ()
  return
}

// A repeated id counts twice; a remote, negative or large one not at all.
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [1, 0, 2]
func.func @count_tokens() {
  %ids = arith.constant dense<[[3, 3, 0], [-1, 1, 4], [2, 4294967299, 0]]>
      : tensor<3x3xi64>
  %map = arith.constant dense<[-1, 0, 7, 2]> : tensor<4xi32>
  %counts = moe.count_tokens %ids expert_map(%map) num_experts(3)
      : (tensor<3x3xi64>, tensor<4xi32>) -> tensor<3xi32>
  %any_counts = tensor.cast %counts : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_counts) : (tensor<*xi32>) -> ()
  return
}

// Expert 0 takes two blocks, and expert 1 none.
// CHECK-LABEL: sizes = [9]
// CHECK-NEXT: [1, 2, 4, 6, 0, 6, 6, 6, 6]
// CHECK-LABEL: sizes = [5]
// CHECK-NEXT: [0, 0, 2, -1, -1]
// CHECK-LABEL: sizes = [1]
// CHECK-NEXT: [6]
func.func @align_blocks() {
  %ids = arith.constant dense<[[2, 0], [0, 7], [0, -1]]> : tensor<3x2xi32>
  %slots, %experts, %count = moe.align_blocks %ids num_experts(3)
      block_size(2)
      : (tensor<3x2xi32>) -> (tensor<9xi32>, tensor<5xi32>, tensor<1xi32>)
  %any_slots = tensor.cast %slots : tensor<9xi32> to tensor<*xi32>
  call @printMemrefI32(%any_slots) : (tensor<*xi32>) -> ()
  %any_experts = tensor.cast %experts : tensor<5xi32> to tensor<*xi32>
  call @printMemrefI32(%any_experts) : (tensor<*xi32>) -> ()
  %any_count = tensor.cast %count : tensor<1xi32> to tensor<*xi32>
  call @printMemrefI32(%any_count) : (tensor<*xi32>) -> ()
  return
}

// Without tokens, the padding is 0 and no block has an expert.
// CHECK-LABEL: sizes = [3]
// CHECK-NEXT: [0, 0, 0]
// CHECK-LABEL: sizes = [2]
// CHECK-NEXT: [-1, -1]
// CHECK-LABEL: sizes = [1]
// CHECK-NEXT: [0]
func.func @align_no_tokens() {
  %ids = arith.constant dense<> : tensor<0x2xi32>
  %slots, %experts, %count = moe.align_blocks %ids num_experts(3)
      block_size(2)
      : (tensor<0x2xi32>) -> (tensor<3xi32>, tensor<2xi32>, tensor<1xi32>)
  %any_slots = tensor.cast %slots : tensor<3xi32> to tensor<*xi32>
  call @printMemrefI32(%any_slots) : (tensor<*xi32>) -> ()
  %any_experts = tensor.cast %experts : tensor<2xi32> to tensor<*xi32>
  call @printMemrefI32(%any_experts) : (tensor<*xi32>) -> ()
  %any_count = tensor.cast %count : tensor<1xi32> to tensor<*xi32>
  call @printMemrefI32(%any_count) : (tensor<*xi32>) -> ()
  return
}

func.func @main() {
  call @padded() : () -> ()
  call @unpadded() : () -> ()
  call @mapped() : () -> ()
  call @unpermute_padded() : () -> ()
  call @addend() : () -> ()
  call @count_tokens() : () -> ()
  call @align_blocks() : () -> ()
  call @align_no_tokens() : () -> ()
  return
}
