// Fusion moves the activation's last bits, and so its scale and its codes.

// RUN: moe-run %s --target=cpu --tokens=256 --check | FileCheck %s

// CHECK: check 0: passed, greatest relative error 0.{{[0-9]+}}, tolerance 0.125
!rows = tensor<?x64xbf16>
!codes = tensor<?x64xf8E4M3FN>
!ids = tensor<?x2xi32>
!offsets = tensor<4xi32>
!w = tensor<4x64x64xf8E4M3FN>
!scale = tensor<1x1xf32>

func.func @f(%x: !rows, %ids: !ids, %w: !w, %s: tensor<4xf32>)
    -> tensor<?x2x64xbf16> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4)
      : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w, %offsets weight_format(fp8_tensor, %s)
      : (!rows, !w, !offsets, tensor<4xf32>) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %codes, %scale = moe.quantize %inner format(fp8_tensor)
      : (!rows) -> (!codes, !scale)
  %second = moe.grouped_gemm %codes, %w, %offsets
      input_format(fp8_tensor, %scale) weight_format(fp8_tensor, %s)
      : (!codes, !w, !offsets, !scale, tensor<4xf32>) -> !rows
  %slots = moe.unpermute %second, %positions
      : (!rows, !ids) -> tensor<?x2x64xbf16>
  return %slots : tensor<?x2x64xbf16>
}
