// Only a slice that is known to be aligned is read at an offset.

// RUN: moe-opt %s -convert-moe-to-gpu | FileCheck %s

// CHECK-LABEL: func @any_layer(
// CHECK: to_buffer {{.*}} to memref<2x8xf16, strided<[8, 1], offset: ?>>
func.func @any_layer(%x: tensor<3x2x8xf16>, %i: index) -> tensor<2x8xf16> {
  %part = tensor.extract_slice %x[%i, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<3x2x8xf16> to tensor<2x8xf16>
  %y = moe.activation %part : (tensor<2x8xf16>) -> tensor<2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<2x8xf16>
}

// CHECK-LABEL: func @any_odd_layer(
// CHECK: to_buffer {{.*}} to memref<2x3xf16>
func.func @any_odd_layer(%x: tensor<3x2x3xf16>, %i: index) -> tensor<2x3xf16> {
  %part = tensor.extract_slice %x[%i, 0, 0] [1, 2, 3] [1, 1, 1] : tensor<3x2x3xf16> to tensor<2x3xf16>
  %y = moe.activation %part : (tensor<2x3xf16>) -> tensor<2x3xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<2x3xf16>
}

// CHECK-LABEL: func @offsets_add_up(
// CHECK: to_buffer {{.*}} to memref<8xf16, strided<[1], offset: ?>>
func.func @offsets_add_up(%x: tensor<2x12xf16>) -> tensor<8xf16> {
  %part = tensor.extract_slice %x[1, 4] [1, 8] [1, 1] : tensor<2x12xf16> to tensor<8xf16>
  %y = moe.activation %part : (tensor<8xf16>) -> tensor<8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<8xf16>
}

// CHECK-LABEL: func @unknown_stride(
// CHECK: to_buffer {{.*}} to memref<8xf16>
func.func @unknown_stride(%x: tensor<2x?xf16>) -> tensor<8xf16> {
  %part = tensor.extract_slice %x[1, 7] [1, 8] [1, 1] : tensor<2x?xf16> to tensor<8xf16>
  %y = moe.activation %part : (tensor<8xf16>) -> tensor<8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<8xf16>
}

// CHECK-LABEL: func @columns(
// CHECK: to_buffer {{.*}} to memref<2x8xf16>
func.func @columns(%x: tensor<2x16xf16>) -> tensor<2x8xf16> {
  %part = tensor.extract_slice %x[0, 8] [2, 8] [1, 1] : tensor<2x16xf16> to tensor<2x8xf16>
  %y = moe.activation %part : (tensor<2x8xf16>) -> tensor<2x8xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<2x8xf16>
}
