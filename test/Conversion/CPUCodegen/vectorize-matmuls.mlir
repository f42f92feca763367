// RUN: moe-opt %s -moe-cpu-vectorize-matmuls='lanes=4 rows=2 columns=3' -cse \
// RUN: | FileCheck %s
// RUN: not moe-opt %s -moe-cpu-vectorize-matmuls=lanes=6 2>&1 \
// RUN: | FileCheck %s --check-prefix=ERROR

// ERROR: option 'lanes' must be a power of two

#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (n, k)>
#sums = affine_map<(m, n, k) -> (m, n)>

// CHECK-LABEL: func @whole_vectors
// CHECK: scf.for %{{.*}} = %c0 to %c50 step %c3
// CHECK-COUNT-3: arith.minui %{{.*}}, %c49
// CHECK: scf.for %{{.*}} = %c0 to %{{.*}} step %c2
// CHECK: %{{.*}}:6 = scf.for %{{.*}} = %c0 to %c64 step %c4
// CHECK: memref.prefetch %{{.*}}, read, {{.*}} : memref<50x64xbf16>
// CHECK: vector.load %{{.*}} : memref<50x64xbf16>, vector<4xbf16>
// CHECK-NEXT: arith.extf %{{.*}} : vector<4xbf16> to vector<4xf32>
// CHECK-COUNT-6: vector.fma %{{.*}} : vector<4xf32>
// CHECK-NOT: vector.fma
// CHECK-COUNT-3: vector.load %{{.*}} : memref<?x50xf32>, vector<1xf32>
// CHECK-COUNT-3: vector.store
// CHECK-COUNT-3: vector.load %{{.*}} : memref<?x50xf32>, vector<1xf32>
// CHECK-COUNT-3: vector.store
// CHECK: scf.if
// CHECK: %{{.*}}:3 = scf.for %{{.*}} = %c0 to %c64 step %c4
// CHECK-NOT: linalg.matmul
func.func @whole_vectors(%a: memref<?x64xbf16>, %b: memref<50x64xbf16>,
                         %c: memref<?x50xf32>) {
  linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
      ins(%a, %b : memref<?x64xbf16>, memref<50x64xbf16>)
      outs(%c : memref<?x50xf32>)
  return
}

// No load reaches past the end of a row.
// CHECK-LABEL: func @remainder
// CHECK: scf.for %{{.*}} = %c0 to %c64 step %c4
// CHECK: vector.fma %{{.*}} : vector<4xf32>
// CHECK: scf.for %{{.*}} = %c64 to %c67 step %c1
// CHECK-NEXT: vector.load %{{.*}} : memref<6x67xf32>, vector<1xf32>
func.func @remainder(%a: memref<?x67xf32>, %b: memref<6x67xf32>,
                     %c: memref<?x6xf32>) {
  linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
      ins(%a, %b : memref<?x67xf32>, memref<6x67xf32>)
      outs(%c : memref<?x6xf32>)
  return
}

// The last tile of whole vectors repeats the one at 40, and the three columns
// that are left go one at a time.
// CHECK-LABEL: func @transposed
// CHECK: scf.for %[[TOP:.*]] = %c0 to %c70 step %c16
// CHECK: %[[BOTTOM:.*]] = arith.minui %{{.*}}, %c70
// CHECK: scf.for %{{.*}} = %c0 to %c44 step %c12
// CHECK-COUNT-3: arith.minui %{{.*}}, %c40
// CHECK: %{{.*}}:6 = scf.for %[[K:.*]] = %[[TOP]] to %[[BOTTOM]] step %c1
// CHECK-NEXT: %[[BELOW:.*]] = arith.addi %[[K]], %c16
// CHECK-NEXT: memref.prefetch %{{.*}}[%[[BELOW]],
// CHECK-COUNT-3: vector.load %{{.*}}[%[[K]], {{.*}}, vector<4xbf16>
// CHECK: vector.broadcast
// CHECK-COUNT-6: vector.fma %{{.*}} : vector<4xf32>
// CHECK-COUNT-6: vector.store %{{.*}}, vector<4xf32>
// CHECK: scf.for %{{.*}} = %c44 to %c47 step %c3
// CHECK-COUNT-3: vector.fma %{{.*}} : vector<1xf32>
// CHECK-NOT: vector.fma
// CHECK: return
func.func @transposed(%a: memref<?x70xf32>, %b: memref<70x47xbf16>,
                      %c: memref<?x47xf32>) {
  linalg.matmul ins(%a, %b : memref<?x70xf32>, memref<70x47xbf16>)
      outs(%c : memref<?x47xf32>)
  return
}

// CHECK-LABEL: func @strided_or_narrow
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: return
func.func @strided_or_narrow(%a: memref<8x8xf16>,
                             %strided: memref<8x8xf16, strided<[16, 2]>>,
                             %wide: memref<8x8xf32>, %narrow: memref<8x8xf16>) {
  linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
      ins(%a, %strided : memref<8x8xf16>, memref<8x8xf16, strided<[16, 2]>>)
      outs(%wide : memref<8x8xf32>)
  linalg.matmul indexing_maps = [#lhs, #rhs, #sums]
      ins(%a, %a : memref<8x8xf16>, memref<8x8xf16>)
      outs(%narrow : memref<8x8xf16>)
  return
}
