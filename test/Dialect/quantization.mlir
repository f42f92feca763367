// Formats and quantized ops survive their syntax, the generic one and bytecode.

// RUN: moe-opt %s | moe-opt | FileCheck %s
// RUN: moe-opt %s --mlir-print-op-generic | moe-opt | FileCheck %s
// RUN: moe-opt %s --emit-bytecode | moe-opt | FileCheck %s

// A format prints as the nearest preset with its blocks, or as its element.
// CHECK-LABEL: @formats
// CHECK-SAME: t.a = #moe.format<nvfp4>
// CHECK-SAME: t.b = #moe.format<fp8_block128, offset = [64, 32], row_parts = 2, scale = f8E8M0FNU>
// CHECK-SAME: t.c = #moe.format<int4, block = [1, 64], scale = f16, rule = asymmetric, packing = high_first>
// CHECK-SAME: t.d = #moe.format<int8_token>
// CHECK-SAME: t.e = #moe.format<e4m3, block = [*, 8], rounding = reciprocal>
func.func private @formats() attributes {
  t.a = #moe.format<nvfp4>,
  t.b = #moe.format<fp8_block128, scale = f8E8M0FNU, row_parts = 2, offset = [64, 32]>,
  t.c = #moe.format<int4_group128, block = [1, 64], scale = f16, rule = asymmetric, packing = high_first>,
  t.d = #moe.format<int8, block = [1, *], rule = clamped_max, rounding = ties_away>,
  t.e = #moe.format<fp8_tensor, block = [*, 8]>}

// CHECK-LABEL: @quantize
func.func @quantize(%x: tensor<?x200xbf16>, %w: tensor<4x384x192xf32>, %row: tensor<6xf16>, %s: tensor<f32>, %each: tensor<4xf32>, %offsets: tensor<4xi32>) {
  // CHECK: %codes, %scales = moe.quantize %arg0 format(fp8_group128) :
  %0:2 = moe.quantize %x format(fp8_group128) : (tensor<?x200xbf16>) -> (tensor<?x200xf8E4M3FN>, tensor<?x2xf32>)
  // CHECK: moe.quantize %arg0 format(fp8_tensor) :
  %1:2 = moe.quantize %x format(fp8_tensor) : (tensor<?x200xbf16>) -> (tensor<?x200xf8E4M3FN>, tensor<1x1xf32>)
  // CHECK: moe.quantize %arg0 format(int8_tensor, %arg4) offsets(%arg5) :
  %2 = moe.quantize %x format(int8_tensor, %each) offsets(%offsets) : (tensor<?x200xbf16>, tensor<4xf32>, tensor<4xi32>) -> tensor<?x200xi8>
  // CHECK: moe.quantize %arg0 format(nvfp4, %arg3) alignment(128) swizzled :
  %3:2 = moe.quantize %x format(nvfp4, %s) swizzled alignment(128) : (tensor<?x200xbf16>, tensor<f32>) -> (tensor<?x128xi8>, tensor<?x16xf8E4M3FN>)
  // CHECK: moe.quantize %arg1 format(fp8_block128, offset = [0, 96], row_parts = 2) :
  %4:2 = moe.quantize %w format(fp8_block128, offset = [0, 96], row_parts = 2) : (tensor<4x384x192xf32>) -> (tensor<4x384x192xf8E4M3FN>, tensor<4x4x3xf32>)
  // CHECK: %zero_points = moe.quantize %arg2 format(int4_channel, rule = asymmetric) :
  %5:3 = moe.quantize %row format(int4_channel, rule = asymmetric) : (tensor<6xf16>) -> (tensor<3xi8>, tensor<1xf32>, tensor<1xf32>)
  return
}

// CHECK-LABEL: @dequantize
func.func @dequantize(%codes: tensor<4x6x32xi8>, %tiles: tensor<4x128x4xf8E4M3FN>, %global: tensor<4x2xf32>) {
  // CHECK: %[[SCALES:.*]] = moe.unswizzle_scales %arg1, %arg0 format(nvfp4) :
  %scales = moe.unswizzle_scales %tiles, %codes format(nvfp4) : (tensor<4x128x4xf8E4M3FN>, tensor<4x6x32xi8>) -> tensor<4x6x4xf8E4M3FN>
  // CHECK: moe.swizzle_scales %[[SCALES]] :
  %0 = moe.swizzle_scales %scales : (tensor<4x6x4xf8E4M3FN>) -> tensor<4x128x4xf8E4M3FN>
  // CHECK: moe.dequantize %arg0 format(nvfp4, row_parts = 2, %[[SCALES]], %arg2) :
  %1 = moe.dequantize %codes format(nvfp4, row_parts = 2, %scales, %global) : (tensor<4x6x32xi8>, tensor<4x6x4xf8E4M3FN>, tensor<4x2xf32>) -> tensor<4x6x64xbf16>
  return
}

// CHECK-LABEL: @grouped_gemm
func.func @grouped_gemm(%x: tensor<?x64xi8>, %w: tensor<4x8x32xi8>, %offsets: tensor<4xi32>, %each: tensor<4xf32>, %s: tensor<4x8x1xf32>) {
  // CHECK: moe.grouped_gemm %arg0, %arg1, %arg2 input_format(int8_tensor, %arg3) weight_format(int4_channel, rule = asymmetric, %arg4, %arg4) :
  %0 = moe.grouped_gemm %x, %w, %offsets input_format(int8_tensor, %each) weight_format(int4_channel, rule = asymmetric, %s, %s)
      : (tensor<?x64xi8>, tensor<4x8x32xi8>, tensor<4xi32>, tensor<4xf32>, tensor<4x8x1xf32>, tensor<4x8x1xf32>) -> tensor<?x8xf16>
  return
}

// CHECK-LABEL: @dispatch_ffn_combine
func.func @dispatch_ffn_combine(%x: tensor<?x64xbf16>, %ids: tensor<?x2xi32>, %w: tensor<4x64x32xi8>, %s: tensor<4x64x2xf8E8M0FNU>, %each: tensor<4xf32>) {
  // CHECK: w_up(%arg2) input_format(mxfp8) w_gate_up_format(mxfp4, %arg3) w_up_parameters(%arg3) inner_format(fp8_tensor, %arg4) w_down_format(mxfp4, %arg3) :
  %0 = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) w_up(%w) input_format(mxfp8) w_gate_up_format(mxfp4, %s) w_up_parameters(%s) inner_format(fp8_tensor, %each) w_down_format(mxfp4, %s)
      : (tensor<?x64xbf16>, tensor<?x2xi32>, tensor<4x64x32xi8>, tensor<4x64x32xi8>, tensor<4x64x32xi8>, tensor<4x64x2xf8E8M0FNU>, tensor<4x64x2xf8E8M0FNU>, tensor<4xf32>, tensor<4x64x2xf8E8M0FNU>) -> tensor<?x2x64xf32> {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}
