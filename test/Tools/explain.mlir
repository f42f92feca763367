// RUN: moe-compile %s --explain | FileCheck %s
// RUN: moe-compile %s --explain --pipeline-options=gemm-plan=rows:48,stages:3 \
// RUN:   | FileCheck %s --check-prefix=FORCED
// RUN: not moe-compile %s --explain --target=cpu 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CPU

// CPU: error: --explain needs a GPU target

// CHECK:      Kernels of @product:
// CHECK-NEXT:   Kernel Tokens Threads Shared bytes Plan
// CHECK-NEXT:   moe_{{.*}} 1+ {{[0-9]+ [0-9]+$}}
// CHECK-NEXT:   moe_gemm_{{.*}} 1-32 {{[0-9]+ [0-9]+}} rows:32,
// CHECK-NEXT:   moe_gemm_{{.*}} 33-
// FORCED:       moe_gemm_48x64 1+ 256 {{[0-9]+}} rows:48,{{.*}},stages:3

// An expert has 32 MiB. One row reads one, 128 read all, and 8192 take
// 2 * 8192 * 4096 * 4096 operations.
// CHECK:      Predicted microseconds
// CHECK-NEXT:   Tokens 1 16 128 1024 8192
// CHECK:        Floor 10.5 74.1 84.5 89.1 422.9
// CHECK-NEXT:   Total / floor{{( 1\.[0-9]+){5}$}}
func.func @product(%rows: tensor<?x4096xbf16>, %w: tensor<8x4096x4096xbf16>,
                   %offsets: tensor<8xi32>) -> tensor<?x4096xbf16> {
  %y = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<?x4096xbf16>, tensor<8x4096x4096xbf16>, tensor<8xi32>)
      -> tensor<?x4096xbf16>
  return %y : tensor<?x4096xbf16>
}

// CHECK:      Kernels of @fixed:
// CHECK:        moe_{{.*}} fixed
// CHECK:        Total 21.5
// CHECK-NEXT:   Floor 20.0
func.func @fixed(%x: tensor<8000x1000xf32>) -> tensor<8000x1000xf32> {
  %y = arith.negf %x : tensor<8000x1000xf32>
  return %y : tensor<8000x1000xf32>
}

// CHECK:      Kernels of @batch:
// CHECK:        Floor 0.0 0.0 0.3 2.6 20.5
func.func @batch(%x: tensor<?x?x1000xf32>) -> tensor<?x1000xf32> {
  %flat = tensor.collapse_shape %x [[0, 1], [2]]
      : tensor<?x?x1000xf32> into tensor<?x1000xf32>
  %y = arith.negf %flat : tensor<?x1000xf32>
  return %y : tensor<?x1000xf32>
}

// CHECK: @copy launches no kernels.
func.func @copy(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
