// RUN: moe-opt %s \
// RUN:   -moe-cpu-tile-matmuls='columns=12 transposed-columns=24 cache-bytes=1200' \
// RUN:   -cse | FileCheck %s
// RUN: not moe-opt %s -moe-cpu-tile-matmuls=columns=0 2>&1 \
// RUN: | FileCheck %s --check-prefix=ERROR

// ERROR: options 'columns', 'transposed-columns' and 'row-multiple' must be positive

#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (n, k)>
#sums = affine_map<(m, n, k) -> (m, n)>

// Nine rows of 128 bytes fit, which rounds down to eight.
// CHECK-LABEL: func @alone
// CHECK-SAME: (%[[A:.*]]: memref<?x64xbf16>, %[[B:.*]]: memref<50x64xbf16>,
// CHECK: scf.parallel (%[[N:.*]], %[[M:.*]]) = (%c0, %c0) to (%c50, %{{.*}}) step (%c12, %c8)
// CHECK: %[[COLUMNS:.*]] = arith.minui %{{.*}}, %c12
// CHECK: %[[ROWS:.*]] = arith.minui %{{.*}}, %c8
// CHECK: memref.subview %[[A]][%[[M]], 0] [%[[ROWS]], 64]
// CHECK: memref.subview %[[B]][%[[N]], 0] [%[[COLUMNS]], 64]
// CHECK: memref.subview %{{.*}}[%[[M]], %[[N]]] [%[[ROWS]], %[[COLUMNS]]]
// CHECK: linalg.matmul
func.func @alone(%a: memref<?x64xbf16>, %b: memref<50x64xbf16>,
                 %c: memref<?x50xf32>) {
  linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
      ins(%a, %b : memref<?x64xbf16>, memref<50x64xbf16>)
      outs(%c : memref<?x50xf32>)
  return
}

!group = memref<4x50xf32, strided<[50, 1], offset: ?>>

// CHECK-LABEL: func @grouped
// CHECK: scf.parallel (%{{.*}}, %{{.*}}) = (%c0, %c0) to (%c8, %c50) step (%c1, %c12)
// CHECK-NOT: scf.parallel
// CHECK: scf.for %{{.*}} = %c0 to %c4 step %c4
// CHECK: linalg.matmul
func.func @grouped(%a: memref<4x64xf32>, %b: memref<50x64xf32>,
                   %begins: memref<8xindex>) -> memref<32x50xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c = memref.alloc() : memref<32x50xf32>
  scf.parallel (%e) = (%c0) to (%c8) step (%c1) {
    %begin = memref.load %begins[%e] : memref<8xindex>
    %group = memref.subview %c[%begin, 0] [4, 50] [1, 1]
        : memref<32x50xf32> to !group
    linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
        ins(%a, %b : memref<4x64xf32>, memref<50x64xf32>) outs(%group : !group)
  }
  return %c : memref<32x50xf32>
}

// The fill must not be repeated for each block of columns.
// CHECK-LABEL: func @other_writes
// CHECK: scf.parallel (%{{.*}}) = (%c0) to (%c32) step (%c4)
// CHECK: linalg.fill
// CHECK: scf.parallel (%{{.*}}) = (%c0, %c0) to (%c50, %c4) step (%c12, %c4)
func.func @other_writes(%a: memref<4x64xf32>, %b: memref<50x64xf32>,
                        %c: memref<32x50xf32>, %value: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  scf.parallel (%begin) = (%c0) to (%c32) step (%c4) {
    %group = memref.subview %c[%begin, 0] [4, 50] [1, 1]
        : memref<32x50xf32> to !group
    linalg.fill ins(%value : f32) outs(%group : !group)
    linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
        ins(%a, %b : memref<4x64xf32>, memref<50x64xf32>) outs(%group : !group)
  }
  return
}

// Twelve rows of 24 sums fit.
// CHECK-LABEL: func @transposed
// CHECK-SAME: (%[[A:.*]]: memref<?x64xf32>, %[[B:.*]]: memref<64x50xbf16>,
// CHECK: scf.parallel (%[[N:.*]], %[[M:.*]]) = (%c0, %c0) to (%c50, %{{.*}}) step (%c24, %c12)
// CHECK: %[[COLUMNS:.*]] = arith.minui %{{.*}}, %c24
// CHECK: %[[ROWS:.*]] = arith.minui %{{.*}}, %c12
// CHECK: memref.subview %[[A]][%[[M]], 0] [%[[ROWS]], 64]
// CHECK: memref.subview %[[B]][0, %[[N]]] [64, %[[COLUMNS]]]
// CHECK: linalg.matmul
func.func @transposed(%a: memref<?x64xf32>, %b: memref<64x50xbf16>,
                      %c: memref<?x50xf32>) {
  linalg.matmul ins(%a, %b : memref<?x64xf32>, memref<64x50xbf16>)
      outs(%c : memref<?x50xf32>)
  return
}

// CHECK-LABEL: func @transposed_rows
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: return
func.func @transposed_rows(%a: memref<64x4xf32>, %b: memref<50x64xf32>,
                           %c: memref<4x50xf32>) {
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, #rhs, #sums]
      ins(%a, %b : memref<64x4xf32>, memref<50x64xf32>)
      outs(%c : memref<4x50xf32>)
  return
}
