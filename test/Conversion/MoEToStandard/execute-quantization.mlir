// Upstream tools alone run the quantized ops, whatever sizes are dynamic.

// RUN: %{execute-decomposed} | FileCheck %s

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

!floats = tensor<?x?x?xf32>
!codes = tensor<?x?x?xi8>
!scales = tensor<?x?x?xf8E8M0FNU>

// Under mx_even a block's 7 becomes 8. The last block is ragged.
// CHECK-LABEL: sizes = [2, 1, 6]
// CHECK-NEXT{LITERAL}: [[[8, 1, -3, 0, 0.375, 0.09375]],
// CHECK-NEXT{LITERAL}: [[0, 0, 0, 0, nan, nan]]]
func.func @round_trip(%x: !floats) {
  %codes, %tiles = moe.quantize %x format(mxfp4, block = [1, 4]) swizzled
      : (!floats) -> (!codes, !scales)
  %scales = moe.unswizzle_scales %tiles, %codes format(mxfp4, block = [1, 4])
      : (!scales, !codes) -> !scales
  %y = moe.dequantize %codes format(mxfp4, block = [1, 4], %scales)
      : (!codes, !scales) -> !floats
  %0 = tensor.cast %y : !floats to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  return
}

// A tensor without rows still has its one scale.
// CHECK-LABEL: sizes = [1, 1]
// CHECK-NEXT{LITERAL}: [[1]]
// CHECK-LABEL: sizes = [1, 1]
// CHECK-NEXT{LITERAL}: [[-128]]
func.func @no_rows(%x: tensor<?x4xf32>) {
  %codes, %scale, %zero_point = moe.quantize %x format(int8, rule = asymmetric)
      : (tensor<?x4xf32>) -> (tensor<?x4xi8>, tensor<1x1xf32>, tensor<1x1xf32>)
  %0 = tensor.cast %scale : tensor<1x1xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  %1 = tensor.cast %zero_point : tensor<1x1xf32> to tensor<*xf32>
  call @printMemrefF32(%1) : (tensor<*xf32>) -> ()
  return
}

// Each expert's padded rows have a scale of their own. The second has one row.
// CHECK-LABEL: sizes = [2, 2, 1]
// CHECK-NEXT{LITERAL}: [[[2.5],
// CHECK-NEXT{LITERAL}: [5.5]],
// CHECK-NEXT{LITERAL}: [[-2],
// CHECK-NEXT{LITERAL}: [0]]]
func.func @padded_gemm() {
  %x = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi8>
  %w = arith.constant dense<[[[1.0, 2.0]], [[1.0, -1.0]]]> : tensor<2x1x2xf8E4M3FN>
  %offsets = arith.constant dense<[2, 3]> : tensor<2xi32>
  %each = arith.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %one = arith.constant dense<1.0> : tensor<f32>
  %y = moe.grouped_gemm %x, %w, %offsets input_format(int8_tensor, %each)
      weight_format(fp8_tensor, %one)
      : (tensor<2x2x2xi8>, tensor<2x1x2xf8E4M3FN>, tensor<2xi32>, tensor<2xf32>,
         tensor<f32>) -> tensor<2x2x1xf32>
  %0 = tensor.cast %y : tensor<2x2x1xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  return
}

func.func @main() {
  %x = arith.constant dense<[[[7.0, 1.0, -3.0, 0.4, 0.375, 0.1]],
                             [[0.0, 0.0, 0.0, 0.0, 0x7F800000, 1.0]]]> : tensor<2x1x6xf32>
  %dynamic = tensor.cast %x : tensor<2x1x6xf32> to !floats
  call @round_trip(%dynamic) : (!floats) -> ()
  %c0 = arith.constant 0 : index
  %empty = tensor.empty(%c0) : tensor<?x4xf32>
  call @no_rows(%empty) : (tensor<?x4xf32>) -> ()
  call @padded_gemm() : () -> ()
  return
}
