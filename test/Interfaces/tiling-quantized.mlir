// A tile never holds part of what one scale is computed from.

// REQUIRES: plugin
// RUN: mlir-opt --load-dialect-plugin=%{plugin} %s --transform-interpreter --cse --canonicalize \
// RUN: | FileCheck %s

!w = tensor<2x32x32xf8E4M3FN>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !transform.any_op) {
    %last = transform.structured.match attributes {test.tile} in %module
        : (!transform.any_op) -> !transform.any_op
    %tiles, %loops = transform.structured.fuse %last tile_sizes [2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }

  // Scales go with their rows, and the global scale stays whole.
  // CHECK-LABEL: @by_row
  // CHECK-NOT:     moe.quantize
  // CHECK:         scf.for
  // CHECK:           moe.quantize {{.*}} format(nvfp4, %arg1) : {{.*}} -> (tensor<2x16xi8>, tensor<2x2xf8E4M3FN>)
  // CHECK:           moe.dequantize {{.*}} : (tensor<2x16xi8>, tensor<2x2xf8E4M3FN>, tensor<f32>) -> tensor<2x32xf32>
  func.func @by_row(%x: tensor<8x32xf32>, %global: tensor<f32>) -> tensor<8x32xf32> {
    %codes, %scales = moe.quantize %x format(nvfp4, %global)
        : (tensor<8x32xf32>, tensor<f32>) -> (tensor<8x16xi8>, tensor<8x2xf8E4M3FN>)
    %y = moe.dequantize %codes format(nvfp4, %scales, %global) {test.tile}
        : (tensor<8x16xi8>, tensor<8x2xf8E4M3FN>, tensor<f32>) -> tensor<8x32xf32>
    return %y : tensor<8x32xf32>
  }

  // CHECK-LABEL: @by_matrix
  // CHECK:         scf.for
  // CHECK:           moe.quantize {{.*}} -> (tensor<2x8x32xf8E4M3FN>, tensor<2x1x1xf32>)
  // CHECK:           moe.swizzle_scales {{.*}} -> tensor<2x128x4xf32>
  func.func @by_matrix(%x: tensor<4x8x32xf32>) -> tensor<4x128x4xf32> {
    %codes, %scales = moe.quantize %x format(fp8_tensor)
        : (tensor<4x8x32xf32>) -> (tensor<4x8x32xf8E4M3FN>, tensor<4x1x1xf32>)
    %tiles = moe.swizzle_scales %scales {test.tile} : (tensor<4x1x1xf32>) -> tensor<4x128x4xf32>
    return %tiles : tensor<4x128x4xf32>
  }

  // CHECK-LABEL: @one_scale
  // CHECK:         moe.quantize
  // CHECK:         scf.for
  // CHECK-NOT:       moe.quantize
  // CHECK:           moe.grouped_gemm {{.*}} : (tensor<2x32xf8E4M3FN>, tensor<32x32xf8E4M3FN>, tensor<1x1xf32>, tensor<f32>)
  func.func @one_scale(%x: tensor<8x32xf32>, %w: tensor<32x32xf8E4M3FN>, %s: tensor<f32>)
      -> tensor<8x32xf32> {
    %codes, %scale = moe.quantize %x format(fp8_tensor)
        : (tensor<8x32xf32>) -> (tensor<8x32xf8E4M3FN>, tensor<1x1xf32>)
    %y = moe.grouped_gemm %codes, %w input_format(fp8_tensor, %scale) weight_format(fp8_tensor, %s) {test.tile}
        : (tensor<8x32xf8E4M3FN>, tensor<32x32xf8E4M3FN>, tensor<1x1xf32>, tensor<f32>) -> tensor<8x32xf32>
    return %y : tensor<8x32xf32>
  }

  // CHECK-LABEL: @fused
  // CHECK:         moe.dispatch_ffn_combine {{.*}} inner_format(fp8_tensor)
  // CHECK:         scf.for
  // CHECK-NOT:       inner_format(fp8_tensor)
  // CHECK:           moe.dispatch_ffn_combine {{.*}} inner_format(fp8_token)
  func.func @fused(%x: tensor<8x32xbf16>, %ids: tensor<8x1xi32>, %weights: tensor<8x1xf32>,
                   %w: !w, %s: tensor<2xf32>) -> tensor<8x32xbf16> {
    %first = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w, %w)
        w_gate_up_format(fp8_tensor, %s) inner_format(fp8_tensor) w_down_format(fp8_tensor, %s)
        : (tensor<8x32xbf16>, tensor<8x1xi32>, tensor<8x1xf32>, !w, !w, tensor<2xf32>, tensor<2xf32>)
        -> tensor<8x32xbf16> {
    ^bb0(%a: f32):
      moe.yield %a : f32
    }
    %second = moe.dispatch_ffn_combine %first, %ids weights(%weights) experts(%w, %w)
        input_format(fp8_tensor, %s) w_gate_up_format(fp8_tensor, %s)
        inner_format(fp8_token) w_down_format(fp8_tensor, %s) {test.tile}
        : (tensor<8x32xbf16>, tensor<8x1xi32>, tensor<8x1xf32>, !w, !w, tensor<2xf32>, tensor<2xf32>,
           tensor<2xf32>) -> tensor<8x32xbf16> {
    ^bb0(%a: f32):
      moe.yield %a : f32
    }
    return %second : tensor<8x32xbf16>
  }
}
