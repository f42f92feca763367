// RUN: moe-opt %s --canonicalize | FileCheck %s

!codes = tensor<?x64xf8E4M3FN>
!scales = tensor<?x2xf8E8M0FNU>
!tiles = tensor<?x4xf8E8M0FNU>

// CHECK-LABEL: @idle_layouts
// CHECK-NEXT: %codes, %scales = moe.quantize %arg0 format(mxfp8) :
// CHECK-NEXT: return %scales
func.func @idle_layouts(%x: tensor<?x64xbf16>) -> !scales {
  %codes, %scales = moe.quantize %x format(mxfp8) alignment(32) : (tensor<?x64xbf16>) -> (!codes, !scales)
  %tiles = moe.swizzle_scales %scales : (!scales) -> !tiles
  %plain = moe.unswizzle_scales %tiles, %codes format(mxfp8) : (!tiles, !codes) -> !scales
  return %plain : !scales
}

// The codes may have fewer rows than the scales had.
// CHECK-LABEL: @other_codes
// CHECK: moe.unswizzle_scales
func.func @other_codes(%codes: !codes, %scales: !scales) -> !scales {
  %tiles = moe.swizzle_scales %scales : (!scales) -> !tiles
  %plain = moe.unswizzle_scales %tiles, %codes format(mxfp8) : (!tiles, !codes) -> !scales
  return %plain : !scales
}

// The format fixes the scales' type.
// CHECK-LABEL: @widened_scale
// CHECK-NEXT: arith.extf
func.func @widened_scale(%x: tensor<2x8xbf16>, %w: tensor<4x8xi8>, %narrow: tensor<bf16>) -> tensor<2x4xbf16> {
  %scale = arith.extf %narrow : tensor<bf16> to tensor<f32>
  %y = moe.grouped_gemm %x, %w weight_format(int8_tensor, %scale) : (tensor<2x8xbf16>, tensor<4x8xi8>, tensor<f32>) -> tensor<2x4xbf16>
  return %y : tensor<2x4xbf16>
}
