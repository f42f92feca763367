// Each op is named after the constraint that it breaks.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected one of the formats fp8_tensor, fp8_token}}
func.func private @format() attributes {t.a = #moe.format<fp7>}

// -----

// expected-error @+1 {{but got 'blocks'}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, blocks = [1, 2]>}

// -----

// expected-error @+1 {{mx_floor, mx_even, mx_ceil, two_level, asymmetric, but got 'up'}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, rule = up>}

// -----

// expected-error @+1 {{'row_parts' is given twice}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, row_parts = 2, row_parts = 1>}

// -----

// expected-error @+1 {{expected a positive size or '*'}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, block = [1, 0]>}

// -----

// expected-error @+1 {{expected a block to have from 1 to 16777216 rows, but got -1}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, block = [-1, 2]>}

// -----

// expected-error @+1 {{expected the column offset to be within the first block, from 0 to 31, but got 32}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, offset = [0, 32]>}

// -----

// expected-error @+1 {{expected 'row_parts' to be 1 or 2, but got 3}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, row_parts = 3>}

// -----

// expected-error @+1 {{but got 'i8'}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, scale = i8>}

// -----

// expected-error @+1 {{expected 4-bit elements, and no others, to be packed}}
func.func private @format() attributes {t.a = #moe.format<mxfp4, packing = none>}

// -----

// expected-error @+1 {{expected an mx rule to come with a float element}}
func.func private @format() attributes {t.a = #moe.format<int8, rule = mx_even>}

// -----

// expected-error @+1 {{expected the rule 'two_level' and scales of f8E4M3FN to come together}}
func.func private @format() attributes {t.a = #moe.format<nvfp4, scale = f32>}

// -----

// expected-error @+1 {{to come with an integer element}}
func.func private @format() attributes {t.a = #moe.format<fp8_token, rounding = truncate>}

// -----

func.func @quantize_c1(%x: tensor<2x7xf32>) {
  // expected-error @+1 {{expected K to be even, since codes are packed in pairs, but got 7}}
  %0:2 = moe.quantize %x format(int4_channel) : (tensor<2x7xf32>) -> (tensor<2x4xi8>, tensor<2x1xf32>)
  return
}

// -----

func.func @quantize_c1_parts(%x: tensor<3x8xf32>) {
  // expected-error @+1 {{expected N to be even, since the rows are in two parts, but got 3}}
  %0:2 = moe.quantize %x format(fp8_tensor, row_parts = 2) : (tensor<3x8xf32>) -> (tensor<3x8xf8E4M3FN>, tensor<2x1xf32>)
  return
}

// -----

func.func @quantize_c2(%x: tensor<2x16xf32>) {
  // expected-error @+1 {{expected 'parameters' to be scales and a global scale, or the global scale alone, but got 0}}
  %0:2 = moe.quantize %x format(nvfp4) : (tensor<2x16xf32>) -> (tensor<2x8xi8>, tensor<2x1xf8E4M3FN>)
  return
}

// -----

func.func @quantize_c3(%x: tensor<2x64xf32>) {
  // expected-error @+1 {{expected axis 1 of 'codes' (K/2) to be 32, to match axis 1 of 'input', but got 64}}
  %0:2 = moe.quantize %x format(mxfp4) : (tensor<2x64xf32>) -> (tensor<2x64xi8>, tensor<2x2xf8E8M0FNU>)
  return
}

// -----

func.func @quantize_c4(%x: tensor<2x8xf32>) {
  // expected-error @+1 {{expected 2 results, but got 1}}
  %0 = moe.quantize %x format(fp8_token) : (tensor<2x8xf32>) -> (tensor<2x8xf8E4M3FN>)
  return
}

// -----

func.func @quantize_c4_rule(%x: tensor<2x8xf32>) {
  // expected-error @+1 {{expected 'power_of_two' or an mx rule to compute scales of f8E8M0FNU, but got 'clamped_scale'}}
  %0:2 = moe.quantize %x format(fp8_token, scale = f8E8M0FNU) : (tensor<2x8xf32>) -> (tensor<2x8xf8E4M3FN>, tensor<2x1xf8E8M0FNU>)
  return
}

// -----

func.func @quantize_c5(%x: tensor<2x8xf32>, %o: tensor<4xi32>) {
  // expected-error @+1 {{expected the blocks of 'format' to be within a row or the whole tensor}}
  %0:2 = moe.quantize %x format(fp8_block128) offsets(%o) : (tensor<2x8xf32>, tensor<4xi32>) -> (tensor<2x8xf8E4M3FN>, tensor<1x1xf32>)
  return
}

// -----

func.func @quantize_c6(%x: tensor<2x32xf32>) {
  // expected-error @+1 {{expected 'alignment' to be from 1 to 16777216, but got 0}}
  %0:2 = moe.quantize %x format(mxfp8) alignment(0) : (tensor<2x32xf32>) -> (tensor<2x32xf8E4M3FN>, tensor<2x1xf8E8M0FNU>)
  return
}

// -----

func.func @quantize_c7(%x: tensor<2x8xf32>, %s: tensor<f32>) {
  // expected-error @+1 {{expected 'swizzled' to come with computed scales and no zero points}}
  %0 = moe.quantize %x format(fp8_tensor, %s) swizzled : (tensor<2x8xf32>, tensor<f32>) -> (tensor<2x8xf8E4M3FN>)
  return
}

// -----

func.func @dequantize_c2(%c: tensor<8x192xf8E4M3FN>, %s: tensor<1x2xf32>) {
  // expected-error @+1 {{expected axis 1 of 'scales' (ceil((K + 96)/128)) to be 3, to match axis 1 of 'codes', but got 2}}
  %0 = moe.dequantize %c format(fp8_block128, offset = [0, 96], %s) : (tensor<8x192xf8E4M3FN>, tensor<1x2xf32>) -> (tensor<8x192xf32>)
  return
}

// -----

func.func @dequantize_c2_type(%c: tensor<2x16xi8>, %s: tensor<2x1xf32>) {
  // expected-error @+1 {{expected the elements of 'scales' to be f8E8M0FNU, for its format, but got 'f32'}}
  %0 = moe.dequantize %c format(mxfp4, %s) : (tensor<2x16xi8>, tensor<2x1xf32>) -> (tensor<2x32xf32>)
  return
}

// -----

func.func @swizzle_scales_c2(%s: tensor<131x6xf32>) {
  // expected-error @+1 {{expected axis 0 of 'result' (128*ceil(M/128)) to be 256}}
  %0 = moe.swizzle_scales %s : (tensor<131x6xf32>) -> (tensor<131x8xf32>)
  return
}

// -----

func.func @unswizzle_scales_c2(%t: tensor<128x8xf8E8M0FNU>, %c: tensor<2x32xi8>) {
  // expected-error @+1 {{expected axis 1 of 'tiles' (4*ceil(ceil(K/32)/4)) to be 4}}
  %0 = moe.unswizzle_scales %t, %c format(mxfp4) : (tensor<128x8xf8E8M0FNU>, tensor<2x32xi8>) -> (tensor<2x2xf8E8M0FNU>)
  return
}

// -----

func.func @grouped_gemm_c6(%x: tensor<2x8xf16>, %w: tensor<4x6x8xf8E4M3FN>, %o: tensor<4xi32>, %s: tensor<3xf32>) {
  // expected-error @+1 {{expected axis 0 of 'weight.scales' (E) to be 4}}
  %0 = moe.grouped_gemm %x, %w, %o weight_format(fp8_tensor, %s) : (tensor<2x8xf16>, tensor<4x6x8xf8E4M3FN>, tensor<4xi32>, tensor<3xf32>) -> (tensor<2x6xf16>)
  return
}

// -----

func.func @grouped_gemm_c7(%x: tensor<2x8xf8E4M3FN>, %w: tensor<6x8xf16>, %s: tensor<f32>) {
  // expected-error @+1 {{expected 'input_format' to come with 'weight_format'}}
  %0 = moe.grouped_gemm %x, %w input_format(fp8_tensor, %s) : (tensor<2x8xf8E4M3FN>, tensor<6x8xf16>, tensor<f32>) -> (tensor<2x6xf16>)
  return
}

// -----

func.func @grouped_gemm_c7_transposed(%x: tensor<2x8xf16>, %w: tensor<8x6xf8E4M3FN>, %s: tensor<f32>) {
  // expected-error @+1 {{expected 'weight_format' or 'transposed', but got both}}
  %0 = moe.grouped_gemm %x, %w weight_format(fp8_tensor, %s) transposed : (tensor<2x8xf16>, tensor<8x6xf8E4M3FN>, tensor<f32>) -> (tensor<2x6xf16>)
  return
}

// -----

func.func @dispatch_ffn_combine_c11(%x: tensor<2x8xf16>, %w: tensor<8x8xi8>, %d: tensor<8x8xf16>, %s: tensor<f32>) {
  // expected-error @+1 {{expected 'w_up_parameters' to be scales, but got 0}}
  %0 = moe.dispatch_ffn_combine %x experts(%w, %d) w_up(%w) w_gate_up_format(int8_tensor, %s) : (tensor<2x8xf16>, tensor<8x8xi8>, tensor<8x8xf16>, tensor<8x8xi8>, tensor<f32>) -> (tensor<2x8xf16>) {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}

// -----

func.func @dispatch_ffn_combine_c12(%x: tensor<8x8xf16>, %w: tensor<16x8xf16>, %d: tensor<8x8xi8>, %s: tensor<8x1xf32>) {
  // expected-error @+1 {{expected scales that are given for 'inner' to be per tensor, as a scalar or [E]}}
  %0 = moe.dispatch_ffn_combine %x experts(%w, %d) inner_format(int8_token, %s) w_down_format(int8_channel, %s) : (tensor<8x8xf16>, tensor<16x8xf16>, tensor<8x8xi8>, tensor<8x1xf32>, tensor<8x1xf32>) -> (tensor<8x8xf16>) {
  ^bb0(%gate: f32, %up: f32):
    moe.yield %up : f32
  }
  return
}
