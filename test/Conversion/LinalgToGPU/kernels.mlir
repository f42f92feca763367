// RUN: moe-opt %s -split-input-file -moe-convert-linalg-to-gpu -canonicalize \
// RUN: | FileCheck %s --implicit-check-not=gpu.launch_func

// Only rows that are known to be aligned are read as vectors.
// CHECK-LABEL: func @slices(
// CHECK:       gpu.launch_func @moe_map
// CHECK:       griddepcontrol.wait
// CHECK:       llvm.load {{.*}} -> vector<8xf16>
// CHECK-COUNT-8: llvm.load {{.*}} -> vector<1xf16>
// CHECK:       llvm.store {{.*}} : vector<8xf16>
func.func @slices(%x: memref<4x64xf16>, %y: memref<4x16xf16>) {
  %a = memref.subview %x[0, 8] [4, 16] [1, 1] : memref<4x64xf16> to memref<4x16xf16, strided<[64, 1], offset: 8>>
  %b = memref.subview %x[0, 4] [4, 16] [1, 1] : memref<4x64xf16> to memref<4x16xf16, strided<[64, 1], offset: 4>>
  linalg.add ins(%a, %b : memref<4x16xf16, strided<[64, 1], offset: 8>>, memref<4x16xf16, strided<[64, 1], offset: 4>>)
      outs(%y : memref<4x16xf16>)
  return
}

// -----

// CHECK-LABEL: func @same_rows(
// CHECK:       gpu.launch_func @moe_reduce{{.*}} threads in (%c32,
// CHECK:       griddepcontrol.wait
// CHECK:       llvm.store {{.*}} : vector<1xf32>
// CHECK:       nvvm.barrier
// CHECK:       nvvm.shfl.sync
// CHECK:       nvvm.barrier
// CHECK:       nvvm.barrier
// CHECK:       llvm.store {{.*}} : vector<4xf32>
func.func @same_rows(%x: memref<?x64xf32>, %sums: memref<?xf32>, %zero: f32) {
  linalg.fill ins(%zero : f32) outs(%sums : memref<?xf32>)
  linalg.reduce { arith.addf } ins(%x : memref<?x64xf32>) outs(%sums : memref<?xf32>) dimensions = [1]
  linalg.broadcast ins(%sums : memref<?xf32>) outs(%x : memref<?x64xf32>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @two_reductions(
// CHECK:       gpu.launch_func @moe_reduce
func.func @two_reductions(%x: memref<?x64xf32>, %a: memref<?xf32>, %b: memref<?xf32>, %one: f32) {
  linalg.reduce { arith.addf } ins(%x : memref<?x64xf32>) outs(%a : memref<?xf32>) dimensions = [1]
  linalg.fill ins(%one : f32) outs(%b : memref<?xf32>)
  linalg.reduce { arith.mulf } ins(%x : memref<?x64xf32>) outs(%b : memref<?xf32>) dimensions = [1]
  return
}

// -----

// Each row of the second op needs the sums of all rows.
// CHECK-LABEL: func @other_rows(
// CHECK:       gpu.launch_func @moe_reduce
// CHECK:       gpu.launch_func @moe_map
func.func @other_rows(%x: memref<64x64xf32>, %sums: memref<64xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<64x64xf32>) outs(%sums : memref<64xf32>) dimensions = [1]
  linalg.broadcast ins(%sums : memref<64xf32>) outs(%x : memref<64x64xf32>) dimensions = [0]
  return
}

// -----

// CHECK-LABEL: func @overlapping_views(
// CHECK:       gpu.launch_func @moe_reduce
// CHECK:       gpu.launch_func @moe_map
func.func @overlapping_views(%x: memref<5x64xf32>, %sums: memref<4xf32>) {
  %a = memref.subview %x[0, 0] [4, 64] [1, 1] : memref<5x64xf32> to memref<4x64xf32, strided<[64, 1]>>
  %b = memref.subview %x[1, 0] [4, 64] [1, 1] : memref<5x64xf32> to memref<4x64xf32, strided<[64, 1], offset: 64>>
  linalg.reduce { arith.addf } ins(%a : memref<4x64xf32, strided<[64, 1]>>) outs(%sums : memref<4xf32>) dimensions = [1]
  linalg.broadcast ins(%sums : memref<4xf32>) outs(%b : memref<4x64xf32, strided<[64, 1], offset: 64>>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @order_matters(
// CHECK:       gpu.launch_func @moe_map
func.func @order_matters(%x: memref<?x64xf32>, %y: memref<?xf32>) {
  linalg.reduce { arith.subf } ins(%x : memref<?x64xf32>) outs(%y : memref<?xf32>) dimensions = [1]
  return
}
