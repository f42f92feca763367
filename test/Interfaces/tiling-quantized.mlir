// A tile never holds part of what one scale is computed from.

// REQUIRES: plugin
// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%{plugin}
// DEFINE: %{execute} = %{opt} --test-transform-dialect-erase-schedule \
// DEFINE:   --one-shot-bufferize=bufferize-function-boundaries | %{execute-buffers} | grep -v base@
// RUN: %{opt} %s --transform-interpreter --cse --canonicalize -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: cat %s | %{execute} > %t.whole
// RUN: cat %t.mlir | %{execute} > %t.tiled
// RUN: diff %t.whole %t.tiled
// RUN: FileCheck %s --check-prefix=NUMBERS --implicit-check-not=nan < %t.whole

// NUMBERS-COUNT-24: {{[1-9].*,.*[1-9]}}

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

  func.func private @printMemrefF32(tensor<*xf32>)

  func.func @main() {
    // Rows grow, so that a scale from only some of them would show.
    %noise = tensor.generate {
    ^bb0(%i: index, %j: index, %k: index):
      %n = affine.apply affine_map<(i, j, k) -> (i * 1024 + j * 32 + k)>(%i, %j, %k)
      %integer = arith.index_cast %n : index to i32
      %size = arith.sitofp %integer : i32 to f32
      %sine = math.sin %size : f32
      %value = arith.mulf %size, %sine : f32
      tensor.yield %value : f32
    } : tensor<2x32x32xf32>
    %x = tensor.extract_slice %noise[0, 0, 0] [1, 8, 32] [1, 1, 1] : tensor<2x32x32xf32> to tensor<8x32xf32>
    %w, %unused = moe.quantize %noise format(fp8_tensor) : (tensor<2x32x32xf32>) -> (!w, tensor<2x1x1xf32>)
    %matrix = tensor.extract_slice %w[1, 0, 0] [1, 32, 32] [1, 1, 1] : !w to tensor<32x32xf8E4M3FN>
    %scale = arith.constant dense<0.5> : tensor<f32>
    %scales = arith.constant dense<[0.5, 0.25]> : tensor<2xf32>
    %ids = arith.constant dense<[[0], [1], [1], [0], [0], [0], [1], [1]]> : tensor<8x1xi32>
    %weights = arith.constant dense<1.0e-9> : tensor<8x1xf32>
    %tokens = tensor.empty() : tensor<8x32xbf16>
    %rounded = linalg.copy ins(%x : tensor<8x32xf32>) outs(%tokens : tensor<8x32xbf16>) -> tensor<8x32xbf16>

    %a = call @by_row(%x, %scale) : (tensor<8x32xf32>, tensor<f32>) -> tensor<8x32xf32>
    %b = call @one_scale(%x, %matrix, %scale)
        : (tensor<8x32xf32>, tensor<32x32xf8E4M3FN>, tensor<f32>) -> tensor<8x32xf32>
    %y = call @fused(%rounded, %ids, %weights, %w, %scales)
        : (tensor<8x32xbf16>, tensor<8x1xi32>, tensor<8x1xf32>, !w, tensor<2xf32>) -> tensor<8x32xbf16>
    %c = linalg.copy ins(%y : tensor<8x32xbf16>) outs(%x : tensor<8x32xf32>) -> tensor<8x32xf32>
    %all = tensor.concat dim(0) %a, %b, %c
        : (tensor<8x32xf32>, tensor<8x32xf32>, tensor<8x32xf32>) -> tensor<24x32xf32>
    %unranked = tensor.cast %all : tensor<24x32xf32> to tensor<*xf32>
    call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
    return
  }
}
