// RUN: moe-opt %s -moe-cpu-lower-to-loops -canonicalize | FileCheck %s

// CHECK-LABEL: func @weighted_sum
// CHECK-SAME: (%[[W:.*]]: memref<?x4xf32>, %[[X:.*]]: memref<?x4x16xf32>,
// CHECK-SAME: %[[Y:.*]]: memref<?x16xf32>)
// CHECK: scf.parallel (%[[T:[^,]*]]) =
// CHECK-NEXT: scf.for %[[J:.*]] = %c0 to %c4
// CHECK-NEXT: memref.load %[[W]][%[[T]], %[[J]]]
// CHECK-NEXT: scf.for %[[H:.*]] = %c0 to %c16
// CHECK-NEXT: memref.load %[[X]][%[[T]], %[[J]], %[[H]]]
// CHECK-NEXT: memref.load %[[Y]][%[[T]], %[[H]]]
// CHECK-NEXT: %[[SUM:.*]] = math.fma
// CHECK-NEXT: memref.store %[[SUM]], %[[Y]][%[[T]], %[[H]]]
func.func @weighted_sum(%w: memref<?x4xf32>, %x: memref<?x4x16xf32>,
                        %y: memref<?x16xf32>) {
  linalg.generic {
    indexing_maps = [affine_map<(t, j, h) -> (t, j)>,
                     affine_map<(t, j, h) -> (t, j, h)>,
                     affine_map<(t, j, h) -> (t, h)>],
    iterator_types = ["parallel", "reduction", "parallel"]
  } ins(%w, %x : memref<?x4xf32>, memref<?x4x16xf32>)
    outs(%y : memref<?x16xf32>) {
  ^bb0(%weight: f32, %element: f32, %sum: f32):
    %next = math.fma %weight, %element, %sum : f32
    linalg.yield %next : f32
  }
  return
}

// CHECK-LABEL: func @index_and_affine_subscript
// CHECK-NOT: scf.parallel
// CHECK: scf.for %[[I:.*]] = %c0 to %c4
// CHECK-NEXT: %[[TWICE:.*]] = affine.apply #{{.*}}(%[[I]])
// CHECK-NEXT: %[[X:.*]] = memref.load %{{.*}}[%[[TWICE]]]
// CHECK-NEXT: arith.addi %[[X]], %[[I]]
func.func @index_and_affine_subscript(%x: memref<8xindex>, %y: memref<4xindex>) {
  linalg.generic {
    indexing_maps = [affine_map<(i) -> (2 * i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%x : memref<8xindex>) outs(%y : memref<4xindex>) {
  ^bb0(%element: index, %unused: index):
    %i = linalg.index 0 : index
    %sum = arith.addi %element, %i : index
    linalg.yield %sum : index
  }
  return
}

// CHECK-LABEL: func @strided_copy
// CHECK: scf.parallel (%{{.*}}, %{{.*}}) = (%c0, %c0) to (%c2, %c3)
// CHECK-NEXT: scf.for %{{.*}} = %c0 to %c4
// CHECK-NEXT: memref.load
// CHECK-NEXT: memref.store
func.func @strided_copy(%x: memref<2x3x4xf32, strided<[24, 8, 2]>>,
                        %y: memref<2x3x4xf32>) {
  memref.copy %x, %y
      : memref<2x3x4xf32, strided<[24, 8, 2]>> to memref<2x3x4xf32>
  return
}

// CHECK-LABEL: func @already_threaded
// CHECK: scf.forall
// CHECK-NOT: scf.parallel
// CHECK: memref.store
func.func @already_threaded(%y: memref<2x3x4xf32>, %value: f32) {
  scf.forall (%i) in (2) {
    %part = memref.subview %y[%i, 0, 0] [1, 3, 4] [1, 1, 1]
        : memref<2x3x4xf32> to memref<3x4xf32, strided<[4, 1], offset: ?>>
    linalg.fill ins(%value : f32)
        outs(%part : memref<3x4xf32, strided<[4, 1], offset: ?>>)
  }
  return
}
