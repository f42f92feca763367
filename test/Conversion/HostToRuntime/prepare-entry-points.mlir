// RUN: moe-opt %s --split-input-file --moe-prepare-entry-points=target=sm_90a | FileCheck %s

// CHECK-LABEL: func.func @combine(
// CHECK-SAME:    {bufferization.writable = false, moe.name = "slots"}
// CHECK-SAME:    {bufferization.writable = false})
// CHECK-SAME:    attributes {moe.shapes = @combine.shapes, moe.target = "sm_90a"}
// CHECK:         moe.combine
// CHECK:       func.func private @combine.shapes(%[[SLOTS:.*]]: tensor<?x2x64xbf16>, %[[WEIGHTS:.*]]: tensor<?x2xf32>) -> (index, index)
// CHECK-DAG:     %[[WIDTH:.*]] = arith.constant 64 : index
// CHECK-DAG:     %[[TOKENS:.*]] = tensor.dim %[[SLOTS]]
// CHECK-DAG:     %[[OTHER:.*]] = tensor.dim %[[WEIGHTS]]
// CHECK:         %[[SAME:.*]] = arith.cmpi eq, %[[OTHER]], %[[TOKENS]]
// CHECK:         call @moe.check(%[[SAME]], %[[OTHER]], %[[TOKENS]])
// CHECK-SAME:      "moe.combine: axis 0 of 'weights' must be {1} to match axis 0 of 'slots', but is {0} (from axis 0 of input 1 and axis 0 of input 'slots')"
// CHECK:         'slots' may have at most {1} slots
// CHECK-NOT:     = moe.combine
// CHECK:         return %[[TOKENS]], %[[WIDTH]]
func.func @combine(%slots: tensor<?x2x64xbf16> loc("slots"), %weights: tensor<?x2xf32>)
    -> tensor<?x64xbf16> {
  %y = moe.combine %slots, %weights
      : (tensor<?x2x64xbf16>, tensor<?x2xf32>) -> tensor<?x64xbf16>
  return %y : tensor<?x64xbf16>
}

// -----

// CHECK-LABEL: func.func private @static.shapes(
// CHECK-NOT:     moe.check
// CHECK:         return
func.func @static(%slots: tensor<4x2x64xbf16>, %weights: tensor<4x2xf32>) -> tensor<4x64xbf16> {
  %y = moe.combine %slots, %weights
      : (tensor<4x2x64xbf16>, tensor<4x2xf32>) -> tensor<4x64xbf16>
  return %y : tensor<4x64xbf16>
}

// -----

// CHECK-LABEL: func.func private @cast.shapes(
// CHECK:         "tensor.cast: axis 0 must be {1}, but is {0} (from axis 0 of input 0)"
func.func @cast(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// An op is checked only in the branch that runs it.

// CHECK-LABEL: func.func private @branch.shapes(
// CHECK-NOT:     moe.check
// CHECK:         scf.if
// CHECK:           axis 0 of 'weights' must be
func.func @branch(%x: tensor<?x8xf32>, %slots: tensor<?x2x8xf32>, %weights: tensor<?x2xf32>)
    -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %tokens = tensor.dim %x, %c0 : tensor<?x8xf32>
  %empty = arith.cmpi eq, %tokens, %c0 : index
  %y = scf.if %empty -> tensor<?x8xf32> {
    scf.yield %x : tensor<?x8xf32>
  } else {
    %sum = moe.combine %slots, %weights
        : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
    scf.yield %sum : tensor<?x8xf32>
  }
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func.func @reshape(
// CHECK-NOT:     tensor.from_elements
// CHECK:         tensor.collapse_shape
// CHECK:         tensor.expand_shape
// CHECK-NOT:     tensor.reshape
// CHECK:       func.func private @reshape.shapes(
// CHECK:         the product of its parts
func.func @reshape(%x: tensor<?x6xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %shape = tensor.from_elements %rows, %c4 : tensor<2xindex>
  %y = tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<2xindex>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: func.func private @concat.shapes(
// CHECK:         "tensor.concat: axis 0 of operand 1 must be {1} to match the result, but is {0}
func.func @concat(%x: tensor<?x2xf32>, %y: tensor<?x3xf32>) -> tensor<?x5xf32> {
  %z = tensor.concat dim(1) %x, %y : (tensor<?x2xf32>, tensor<?x3xf32>) -> tensor<?x5xf32>
  return %z : tensor<?x5xf32>
}

// -----

// A cast that a moe op needs, as those of shape inference, is blamed on the op.

// CHECK-LABEL: func.func private @inferred_cast.shapes(
// CHECK:         "moe.combine: axis 1 of 'weights' must be {1}, but is {0} (from axis 1 of input 1)"
func.func @inferred_cast(%slots: tensor<?x2x8xf32>, %any: tensor<?x?xf32>) -> tensor<?x8xf32> {
  %weights = tensor.cast %any : tensor<?x?xf32> to tensor<?x2xf32>
  %y = moe.combine %slots, %weights : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func.func private @static_blocks.shapes(
// CHECK-DAG:     %[[ROUNDING:.*]] = arith.constant 12 : index
// CHECK-DAG:     %[[B:.*]] = arith.constant 4 : index
// CHECK:         %[[ROUNDED:.*]] = arith.addi %{{.*}}, %[[ROUNDING]]
// CHECK:         %[[BLOCKS:.*]] = arith.divui %[[ROUNDED]], %[[B]]
// CHECK:         call @moe.check(%{{.*}}, %{{.*}}, %[[BLOCKS]]) {{.*}}moe.align_blocks: axis 0 of 'block_experts' must be {1}
func.func @static_blocks(%ids: tensor<?x2xi32>) -> tensor<5xi32> {
  %0:3 = moe.align_blocks %ids num_experts(3) block_size(4)
      : (tensor<?x2xi32>) -> (tensor<?xi32>, tensor<5xi32>, tensor<1xi32>)
  return %0#1 : tensor<5xi32>
}
