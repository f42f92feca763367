// Random codes and scales stand for floats that keep a product near 1.

// RUN: moe-run %s --target=cpu --tokens=64 | FileCheck %s

// CHECK: result 0: tensor<64x32xf32>, from -{{[2-9](\.[0-9]+)?}} to {{[2-9](\.[0-9]+)?$}}
// CHECK: result 1: tensor<64x32xf32>, from -{{[2-9](\.[0-9]+)?}} to {{[2-9](\.[0-9]+)?$}}
// CHECK: result 2: tensor<64x512xf32>, from -{{[1-4](\.[0-9]+)?}} to {{[1-4](\.[0-9]+)?$}}
// CHECK: result 3: tensor<64x512xf32>, from -{{[2-6](\.[0-9]+)?}} to {{[2-6](\.[0-9]+)?$}}
func.func @f(%x: tensor<?x512xf32>, %offsets: tensor<2xi32>,
             %codes: tensor<?x512xf8E4M3FN>, %scales: tensor<?x4xf32>,
             %fp8: tensor<2x32x512xf8E4M3FN>, %blocks: tensor<2x1x4xf32>,
             %fp4: tensor<2x32x256xi8>, %powers: tensor<2x32x16xf8E8M0FNU>,
             %nibbles: tensor<?x256xi8>, %local: tensor<?x32xf8E4M3FN>,
             %global: tensor<f32>, %static: tensor<f32>)
    -> (tensor<?x32xf32>, tensor<?x32xf32>, tensor<?x512xf32>, tensor<?x512xf32>) {
  %0 = moe.grouped_gemm %codes, %fp8, %offsets
      input_format(fp8_group128, %scales) weight_format(fp8_block128, %blocks)
      : (tensor<?x512xf8E4M3FN>, tensor<2x32x512xf8E4M3FN>, tensor<2xi32>,
         tensor<?x4xf32>, tensor<2x1x4xf32>) -> tensor<?x32xf32>
  %1 = moe.grouped_gemm %x, %fp4, %offsets weight_format(mxfp4, %powers)
      : (tensor<?x512xf32>, tensor<2x32x256xi8>, tensor<2xi32>,
         tensor<2x32x16xf8E8M0FNU>) -> tensor<?x32xf32>
  %2 = moe.dequantize %nibbles format(nvfp4, %local, %global)
      : (tensor<?x256xi8>, tensor<?x32xf8E4M3FN>, tensor<f32>) -> tensor<?x512xf32>
  %int8 = moe.quantize %x format(int8_tensor, %static)
      : (tensor<?x512xf32>, tensor<f32>) -> tensor<?x512xi8>
  %3 = moe.dequantize %int8 format(int8_tensor, %static)
      : (tensor<?x512xi8>, tensor<f32>) -> tensor<?x512xf32>
  return %0, %1, %2, %3
      : tensor<?x32xf32>, tensor<?x32xf32>, tensor<?x512xf32>, tensor<?x512xf32>
}
