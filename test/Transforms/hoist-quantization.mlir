// RUN: moe-opt %s --moe-hoist-quantization=remarks --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @quantize_gather_swizzle
// CHECK-NEXT: %[[CODES:.*]], %[[SCALES:.*]] = moe.quantize %arg0 format(nvfp4, %arg2) :
// CHECK-NEXT: %[[ALL:.*]]:3 = moe.all_gather %[[CODES]], %[[SCALES]], %arg1
// CHECK-SAME: -> (tensor<?x32xi8>, tensor<?x4xf8E4M3FN>, tensor<?x2xi32>)
// CHECK-NEXT: %[[TILES:.*]] = moe.swizzle_scales %[[ALL]]#1
// CHECK-NEXT: return %[[ALL]]#0, %[[TILES]], %[[ALL]]#2
func.func @quantize_gather_swizzle(%x: tensor<?x64xbf16>, %ids: tensor<?x2xi32>, %g: tensor<f32>)
    -> (tensor<?x32xi8>, tensor<?x4xf8E4M3FN>, tensor<?x2xi32>) {
  %all:2 = moe.all_gather %x, %ids rank(0) rank_group([0, 1])
      : (tensor<?x64xbf16>, tensor<?x2xi32>) -> (tensor<?x64xbf16>, tensor<?x2xi32>)
  %codes, %tiles = moe.quantize %all#0 format(nvfp4, %g) swizzled
      : (tensor<?x64xbf16>, tensor<f32>) -> (tensor<?x32xi8>, tensor<?x4xf8E4M3FN>)
  return %codes, %tiles, %all#1 : tensor<?x32xi8>, tensor<?x4xf8E4M3FN>, tensor<?x2xi32>
}

// CHECK-LABEL: @near_misses
// CHECK-NEXT: moe.all_gather %arg0, %arg0
func.func @near_misses(%x: tensor<?x64xbf16>) -> tensor<?x64xbf16> {
  %all:2 = moe.all_gather %x, %x rank(0) rank_group([0, 1])
      : (tensor<?x64xbf16>, tensor<?x64xbf16>) -> (tensor<?x64xbf16>, tensor<?x64xbf16>)
  // expected-remark @below {{a scale is computed from several rows}}
  %0:2 = moe.quantize %all#0 format(fp8_tensor)
      : (tensor<?x64xbf16>) -> (tensor<?x64xf8E4M3FN>, tensor<1x1xf32>)
  // expected-remark @below {{something else needs the floats}}
  %1:2 = moe.quantize %all#1 format(fp8_token)
      : (tensor<?x64xbf16>) -> (tensor<?x64xf8E4M3FN>, tensor<?x1xf32>)
  return %all#1 : tensor<?x64xbf16>
}
