// RUN: moe-opt %s --moe-results-to-outputs | FileCheck %s

func.func private @write(memref<?x4xf32>)

// CHECK-LABEL: func.func @in_place(%{{.*}}: index,
// CHECK-SAME:    %[[OUT:.*]]: memref<?x4xf32> {moe.output}) {
// CHECK-NOT:     memref.alloc
// CHECK:         %[[VIEW:.*]] = memref.reinterpret_cast %[[OUT]]
// CHECK-NEXT:    call @write(%[[VIEW]])
// CHECK-NEXT:    return{{$}}
func.func @in_place(%rows: index) -> memref<?x4xf32> {
  %y = memref.alloc(%rows) : memref<?x4xf32>
  call @write(%y) : (memref<?x4xf32>) -> ()
  return %y : memref<?x4xf32>
}

// CHECK-LABEL: func.func @reshaped(
// CHECK-SAME:    %[[ROWS:.*]]: index, %[[OUT:.*]]: memref<?xf32> {moe.output})
// CHECK:         %[[VIEW:.*]] = memref.reinterpret_cast %[[OUT]] to offset: [0], sizes: [%[[ROWS]], 4], strides: [4, 1]
// CHECK:         call @write(%[[VIEW]])
// CHECK-NOT:     memref.copy
func.func @reshaped(%rows: index) -> memref<?xf32> {
  %y = memref.alloc(%rows) : memref<?x4xf32>
  call @write(%y) : (memref<?x4xf32>) -> ()
  %flat = memref.collapse_shape %y [[0, 1]] : memref<?x4xf32> into memref<?xf32>
  return %flat : memref<?xf32>
}

// CHECK-LABEL: func.func @copied(
// CHECK-SAME:    %[[X:[^:]*]]: memref<4xf32>, %[[A:[^:]*]]: memref<4xf32> {moe.output},
// CHECK-SAME:    %[[B:[^:]*]]: memref<4xf32> {moe.output}, %[[C:[^:]*]]: memref<4xf32> {moe.output})
// CHECK-NEXT:    memref.copy %[[X]], %[[A]]
// CHECK-NEXT:    memref.copy %[[B]], %[[C]]
func.func @copied(%x: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>) {
  %y = memref.alloc() : memref<4xf32>
  return %x, %y, %y : memref<4xf32>, memref<4xf32>, memref<4xf32>
}
