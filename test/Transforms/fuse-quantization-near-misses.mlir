// Each near miss is left as it is, and a remark says why.

// RUN: grep -v // %s | moe-opt > %t.before
// RUN: moe-opt %s --moe-fuse=remarks --verify-diagnostics > %t.after
// RUN: diff %t.before %t.after

!rows = tensor<?x64xbf16>
!codes = tensor<?x64xf8E4M3FN>
!scales = tensor<?x1xf32>
!one = tensor<1x1xf32>
!each = tensor<4xf32>
!ids = tensor<?x2xi32>
!offsets = tensor<4xi32>
!slots = tensor<?x2x64xbf16>
!floats = tensor<4x64x64xbf16>
!w = tensor<4x64x32xi8>
!ws = tensor<4x64x2xf8E8M0FNU>

func.func @scales_used_plain(%x: !rows) -> (tensor<?x2xf8E8M0FNU>, tensor<?x4xf8E8M0FNU>) {
  // expected-remark @+1 {{the swizzle_scales is not fused: 'func.return' also uses the scales}}
  %codes, %scales = moe.quantize %x format(mxfp8) : (!rows) -> (!codes, tensor<?x2xf8E8M0FNU>)
  %tiles = moe.swizzle_scales %scales : (tensor<?x2xf8E8M0FNU>) -> tensor<?x4xf8E8M0FNU>
  // expected-note @+1 {{see here}}
  return %scales, %tiles : tensor<?x2xf8E8M0FNU>, tensor<?x4xf8E8M0FNU>
}

func.func @transposed(%x: !rows, %w: !w, %ws: !ws, %given: !offsets) -> !rows {
  // expected-note @+1 {{see here}}
  %wide = moe.dequantize %w format(mxfp4, %ws) : (!w, !ws) -> !floats
  // expected-remark @+1 {{the dequantize of the weight is not fused: quantized weights cannot be 'transposed'}}
  %y = moe.grouped_gemm %x, %wide, %given transposed : (!rows, !floats, !offsets) -> !rows
  return %y : !rows
}

func.func @float_weight(%floats: !floats, %given: !offsets, %tokens: !codes, %token_scales: !scales) -> !rows {
  // expected-note @+1 {{see here}}
  %rows = moe.dequantize %tokens format(fp8_token, %token_scales) : (!codes, !scales) -> !rows
  // expected-remark @+1 {{the dequantize of the input is not fused: the weight is not quantized}}
  %y = moe.grouped_gemm %rows, %floats, %given : (!rows, !floats, !offsets) -> !rows
  return %y : !rows
}

func.func @other_offsets(%w: !w, %ws: !ws, %each: !each, %given: !offsets, %tokens: !codes, %offsets: !offsets) -> !rows {
  // expected-note @+1 {{see here}}
  %rows = moe.dequantize %tokens format(fp8_tensor, %each) offsets(%given) : (!codes, !each, !offsets) -> !rows
  // expected-remark @+1 {{the dequantize of the input is not fused: it has offsets of its own}}
  %y = moe.grouped_gemm %rows, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  return %y : !rows
}

func.func @one_scale_after_permute(%x: !rows, %ids: !ids, %w: !w, %ws: !ws) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-remark @+2 {{the quantize stays after the permute: its scales are not computed from each token alone}}
  // expected-note @+1 {{see here}}
  %codes, %codes_scales = moe.quantize %rows format(fp8_tensor) : (!rows) -> (!codes, !one)
  %first = moe.grouped_gemm %codes, %w, %offsets input_format(fp8_tensor, %codes_scales) weight_format(mxfp4, %ws) : (!codes, !w, !offsets, !one, !ws) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  // expected-remark @+1 {{not fused: the input's one scale is computed from the permuted rows, not from all tokens}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @codes_escape(%x: !rows, %ids: !ids) -> !codes {
  // expected-remark @+1 {{not fused: no 'moe.unpermute' uses the positions}}
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  // expected-remark @+1 {{the quantize stays after the permute: 'func.return' also uses the codes or scales}}
  %codes, %codes_scales = moe.quantize %rows format(fp8_token) : (!rows) -> (!codes, !scales)
  // expected-note @+1 {{see here}}
  return %codes : !codes
}

func.func @weighted_rows(%x: !rows, %ids: !ids, %w: !w, %ws: !ws, %weights: tensor<?x2xf32>) -> !slots {
  // expected-note @+1 {{see here}}
  %rows, %offsets, %positions = moe.permute %x, %ids weights(%weights) num_experts(4) : (!rows, !ids, tensor<?x2xf32>) -> (!rows, !offsets, !ids)
  // expected-remark @+1 {{the quantize stays after the permute: the permute has weights}}
  %codes, %codes_scales = moe.quantize %rows format(fp8_token) : (!rows) -> (!codes, !scales)
  %first = moe.grouped_gemm %codes, %w, %offsets input_format(fp8_token, %codes_scales) weight_format(mxfp4, %ws) : (!codes, !w, !offsets, !scales, !ws) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  // expected-remark @+1 {{not fused: the rows are weighted before they are quantized}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @other_scales(%x: !rows, %ids: !ids, %w: !w, %ws: !ws, %token_scales: !scales) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-note @+1 {{see here}}
  %q, %q_scales = moe.quantize %inner format(fp8_token) : (!rows) -> (!codes, !scales)
  %second = moe.grouped_gemm %q, %w, %offsets input_format(fp8_token, %token_scales) weight_format(mxfp4, %ws) : (!codes, !w, !offsets, !scales, !ws) -> !rows
  // expected-remark @+1 {{not fused: the codes are read with another format or other parameters than they were made with}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @inner_scales_escape(%x: !rows, %ids: !ids, %w: !w, %ws: !ws) -> (!slots, !scales) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %q, %q_scales = moe.quantize %inner format(fp8_token) : (!rows) -> (!codes, !scales)
  %second = moe.grouped_gemm %q, %w, %offsets input_format(fp8_token, %q_scales) weight_format(mxfp4, %ws) : (!codes, !w, !offsets, !scales, !ws) -> !rows
  // expected-remark @+1 {{not fused: 'func.return' also uses a result of the quantize}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  // expected-note @+1 {{see here}}
  return %slots, %q_scales : !slots, !scales
}

func.func @scales_permuted_otherwise(%ids: !ids, %w: !w, %ws: !ws, %tokens: !codes, %token_scales: !scales) -> !slots {
  %codes, %offsets, %positions = moe.permute %tokens, %ids num_experts(4) : (!codes, !ids) -> (!codes, !offsets, !ids)
  // expected-note @+1 {{see here}}
  %codes_scales, %unused:2 = moe.permute %token_scales, %ids num_experts(4) order(choice_major) : (!scales, !ids) -> (!scales, !offsets, !ids)
  %first = moe.grouped_gemm %codes, %w, %offsets input_format(fp8_token, %codes_scales) weight_format(mxfp4, %ws) : (!codes, !w, !offsets, !scales, !ws) -> !rows
  %inner = moe.activation %first : (!rows) -> !rows {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> !rows
  // expected-remark @+1 {{not fused: codes and parameters are permuted differently}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @wider_activation(%x: !rows, %ids: !ids, %w: !w, %ws: !ws) -> !slots {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4) : (!rows, !ids) -> (!rows, !offsets, !ids)
  %first = moe.grouped_gemm %rows, %w, %offsets weight_format(mxfp4, %ws) : (!rows, !w, !offsets, !ws) -> tensor<?x64xf32>
  // expected-note @+1 {{see here}}
  %inner = moe.activation %first : (tensor<?x64xf32>) -> tensor<?x64xf32> {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  %second = moe.grouped_gemm %inner, %w, %offsets weight_format(mxfp4, %ws) : (tensor<?x64xf32>, !w, !offsets, !ws) -> !rows
  // expected-remark @+1 {{not fused: the activation has neither the type of the input's floats}}
  %slots = moe.unpermute %second, %positions : (!rows, !ids) -> !slots
  return %slots : !slots
}

func.func @codes_shared(%x: !rows, %ids: !ids, %w: !w, %ws: !ws) -> (!slots, !codes) {
  %codes, %codes_scales = moe.quantize %x format(fp8_token) : (!rows) -> (!codes, !scales)
  // expected-remark @+1 {{the quantize is not fused: 'func.return' also uses its results}}
  %slots = moe.dispatch_ffn_combine %codes, %ids experts(%w, %w) input_format(fp8_token, %codes_scales) w_gate_up_format(mxfp4, %ws) w_down_format(mxfp4, %ws) : (!codes, !ids, !w, !w, !scales, !ws, !ws) -> !slots {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    moe.yield %square : f32
  }
  // expected-note @+1 {{see here}}
  return %slots, %codes : !slots, !codes
}
