// RUN: moe-opt %s -moe-cpu-keep-loops-rolled -convert-scf-to-cf \
// RUN:   -mlir-print-local-scope | FileCheck %s

// The annotation reaches the loop's back edge, where LLVM looks for it.
// CHECK: memref.store
// CHECK: cf.br {{.*}}loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>
func.func @fill(%buffer: memref<64xf32>, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %c64 step %c1 {
    memref.store %value, %buffer[%i] : memref<64xf32>
  }
  return
}
