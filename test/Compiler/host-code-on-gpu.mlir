// RUN: moe-opt %s --split-input-file --moe-lower-to-ptx --verify-diagnostics \
// RUN: | FileCheck %s

func.func @element(%x: tensor<4xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{would make the host touch device memory}}
  %value = tensor.extract %x[%c0] : tensor<4xf32>
  %y = tensor.from_elements %value : tensor<1xf32>
  return %y : tensor<1xf32>
}

// -----

// CHECK: constant @[[NAME:.*]].data("\00\00\80>\00\00@?\00")
// CHECK: %[[MODULE:.*]] = llvm.mlir.addressof @[[NAME]].module
// CHECK: llvm.call @moeCallGetData
// CHECK: llvm.call @moeCallLaunch
func.func @constant(%slots: tensor<1x2x8xbf16>) -> tensor<1x8xbf16> {
  %weights = arith.constant dense<[[0.25, 0.75]]> : tensor<1x2xf32>
  %y = moe.combine %slots, %weights : (tensor<1x2x8xbf16>, tensor<1x2xf32>) -> tensor<1x8xbf16>
  return %y : tensor<1x8xbf16>
}

// -----

func.func @elided() -> tensor<4xf32> {
  // expected-error @+1 {{expected the resource '__elided__' to hold 16 bytes, but it holds 0}}
  %y = arith.constant dense_resource<__elided__> : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @gather(%x: tensor<4xf32>, %i: tensor<2x1xi32>) -> tensor<2xf32> {
  // expected-error @+1 {{cannot compile 'tensor.gather'}}
  %y = tensor.gather %x[%i] gather_dims([0]) : (tensor<4xf32>, tensor<2x1xi32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// CHECK:     .entry moe_map(
// CHECK-NOT: moeCallCopy
func.func @columns(%x: tensor<4x8xf32>) -> tensor<4x2xf32> {
  %y = tensor.extract_slice %x[0, 0] [4, 2] [1, 1] : tensor<4x8xf32> to tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
