// RUN: moe-opt %s --split-input-file --convert-host-to-runtime --verify-diagnostics | FileCheck %s

// CHECK-NOT:   gpu.container_module
// CHECK:       llvm.mlir.global private constant @kernels.ptx("the PTX\00") {{.*}}moe.kernels = ["fill"]
// CHECK:       llvm.mlir.global private @kernels.module()
// CHECK:       llvm.func internal @launch.shapes(%[[CALL:[^:]*]]: !llvm.ptr,
// CHECK:         llvm.call @moeCallCheck(%[[CALL]],
// CHECK:       llvm.func internal @launch.workspace(
// CHECK:       llvm.func internal @launch.run(%[[CALL:[^:]*]]: !llvm.ptr,
// CHECK:         llvm.call @moeCallGetMultiprocessorCount(%[[CALL]])
// CHECK:         %[[MODULE:.*]] = llvm.mlir.addressof @kernels.module
// CHECK:         llvm.call @moeCallLaunch(%[[CALL]], %[[MODULE]],
// CHECK:         llvm.call @moeCallCopy(%[[CALL]],
// CHECK:       llvm.func @moe_function_launch() -> !llvm.ptr attributes {moe.target = "sm_90a"}
// CHECK-NEXT:    llvm.mlir.addressof @launch.function
module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target<chip = "sm_90a">,
      kernels = <[#gpu.kernel_metadata<"fill", !llvm.func<void (ptr<1>)>>]>, assembly = "the PTX">]
  func.func private @moe_multiprocessor_count() -> index
  func.func private @moe.check(i1, index, index)

  func.func @launch(%x: memref<4xf32>, %y: memref<4xf32> {moe.output}, %space: memref<?xi8>)
      attributes {moe.shapes = @launch.shapes, moe.target = "sm_90a", moe.workspace = @launch.workspace} {
    %c1 = arith.constant 1 : index
    %blocks = call @moe_multiprocessor_count() : () -> index
    gpu.launch_func @kernels::@fill blocks in (%blocks, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%y : memref<4xf32>)
    memref.copy %x, %y : memref<4xf32> to memref<4xf32>
    return
  }
  func.func private @launch.shapes(%x: memref<4xf32>) -> index {
    %true = arith.constant true
    %c4 = arith.constant 4 : index
    call @moe.check(%true, %c4, %c4) {moe.message = "never"} : (i1, index, index) -> ()
    return %c4 : index
  }
  func.func private @launch.workspace(%x: memref<4xf32>) -> index {
    %c0 = arith.constant 0 : index
    return %c0 : index
  }
}

// -----

// CHECK-LABEL: llvm.func internal @loops.run(
// CHECK-NOT:     scf.parallel
// CHECK:         %[[BODY:.*]] = llvm.mlir.addressof @loops.run.loop0
// CHECK:         llvm.call @moeCallParallelFor(%{{.*}}, %{{.*}}, %[[BODY]], %{{.*}})
// CHECK:       llvm.func internal @loops.run.loop0(
// CHECK-NEXT:    memref.alloca
// CHECK:         scf.for %[[FLAT:.*]] =
// CHECK:           arith.remui %[[FLAT]]
// CHECK:           arith.divui %[[FLAT]]
// CHECK:           scf.parallel
// CHECK:             memref.store
func.func @loops(%y: memref<4x6x8xf32> {moe.output}, %space: memref<?xi8>)
    attributes {moe.shapes = @shapes, moe.target = "cpu", moe.workspace = @workspace} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c6) step (%c1, %c1) {
    %scratch = memref.alloca() : memref<f32>
    scf.parallel (%k) = (%c0) to (%c8) step (%c1) {
      memref.store %one, %y[%i, %j, %k] : memref<4x6x8xf32>
    }
  }
  return
}
func.func private @shapes() {
  return
}
func.func private @workspace() -> index {
  %c0 = arith.constant 0 : index
  return %c0 : index
}

// -----

// expected-error @+1 {{expected a function that has been through moe-prepare-entry-points}}
func.func @unprepared(%x: memref<4xf32>) {
  return
}
