// RUN: moe-opt %s --split-input-file --moe-lower-to-ptx --verify-diagnostics \
// RUN: | FileCheck %s

// The second layer starts 2 * 8 * 16 * 2 bytes into the weights.
// CHECK-NOT: moeCallCopy
// CHECK:     %[[OFFSET:.*]] = llvm.mlir.constant(512 : i64)
// CHECK-NOT: moeCallCopy
// CHECK:     llvm.add %{{.*}}, %[[OFFSET]]
// CHECK-NOT: moeCallCopy
// CHECK:     {{^// -+$}}
func.func @layer(%rows: tensor<4x16xbf16>, %stacked: tensor<3x2x8x16xbf16>,
                 %offsets: tensor<2xi32>) -> tensor<4x8xbf16> {
  %w = tensor.extract_slice %stacked[1, 0, 0, 0] [1, 2, 8, 16] [1, 1, 1, 1]
      : tensor<3x2x8x16xbf16> to tensor<2x8x16xbf16>
  %y = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<4x16xbf16>, tensor<2x8x16xbf16>, tensor<2xi32>)
      -> tensor<4x8xbf16>
  return %y : tensor<4x8xbf16>
}

// -----

// CHECK: llvm.call @moeCallCopy
func.func @misaligned(%x: tensor<100xbf16>) -> tensor<64xbf16> {
  // expected-remark @+1 {{this tensor is copied on every call}}
  %part = tensor.extract_slice %x[3] [64] [1] : tensor<100xbf16> to tensor<64xbf16>
  %y = moe.activation %part : (tensor<64xbf16>) -> tensor<64xbf16> {
  ^bb0(%a: f32):
    %twice = arith.addf %a, %a : f32
    moe.yield %twice : f32
  }
  return %y : tensor<64xbf16>
}
