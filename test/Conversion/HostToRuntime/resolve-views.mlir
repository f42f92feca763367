// RUN: moe-opt %s --moe-resolve-views --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @two_dynamic_parts(
// CHECK-SAME:    %[[BATCH:[^:]*]]: index, %[[LENGTH:[^:]*]]: index)
// CHECK:         %[[STRIDE:.*]] = arith.muli %[[LENGTH]], %c8
// CHECK:         memref.reinterpret_cast %{{.*}} to offset: [0], sizes: [%[[BATCH]], %[[LENGTH]], 8], strides: [%[[STRIDE]], 8, 1]
func.func @two_dynamic_parts(%x: memref<?x8xf32>, %batch: index, %length: index)
    -> memref<?x?x8xf32> {
  %y = memref.expand_shape %x [[0, 1], [2]] output_shape [%batch, %length, 8]
      : memref<?x8xf32> into memref<?x?x8xf32>
  return %y : memref<?x?x8xf32>
}

// CHECK-LABEL: func.func @size_of_a_view(
// CHECK-SAME:    %[[ROWS:.*]]: index)
// CHECK-NEXT:    %[[SIZE:.*]] = affine.apply #{{.*}}()[%[[ROWS]]]
// CHECK-NEXT:    return %[[SIZE]]
func.func @size_of_a_view(%rows: index) -> index {
  %c0 = arith.constant 0 : index
  %buffer = memref.alloc(%rows) : memref<?x8xf32>
  %flat = memref.collapse_shape %buffer [[0, 1]] : memref<?x8xf32> into memref<?xf32>
  %size = memref.dim %flat, %c0 : memref<?xf32>
  return %size : index
}
