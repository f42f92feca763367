func.func @quantize(%x: tensor<?x64xbf16>, %global: tensor<f32>, %per_expert: tensor<4xf32>,
                    %offsets: tensor<4xi32>)
    -> (tensor<?x64xf32>, tensor<?x64xbf16>, tensor<?x4xf8E4M3FN>, tensor<?x48xi8>) {
  %codes, %tiles = moe.quantize %x format(nvfp4, %global) swizzled
      : (tensor<?x64xbf16>, tensor<f32>) -> (tensor<?x32xi8>, tensor<?x4xf8E4M3FN>)
  %scales = moe.unswizzle_scales %tiles, %codes format(nvfp4)
      : (tensor<?x4xf8E4M3FN>, tensor<?x32xi8>) -> tensor<?x4xf8E4M3FN>
  %again = moe.swizzle_scales %scales : (tensor<?x4xf8E4M3FN>) -> tensor<?x4xf8E4M3FN>
  %floats = moe.dequantize %codes format(nvfp4, %scales, %global)
      : (tensor<?x32xi8>, tensor<?x4xf8E4M3FN>, tensor<f32>) -> tensor<?x64xf32>

  %ragged = moe.quantize %x format(fp8_tensor, %per_expert) offsets(%offsets)
      : (tensor<?x64xbf16>, tensor<4xf32>, tensor<4xi32>) -> tensor<?x64xf8E4M3FN>
  %rows = moe.dequantize %ragged format(fp8_tensor, %per_expert) offsets(%offsets)
      : (tensor<?x64xf8E4M3FN>, tensor<4xf32>, tensor<4xi32>) -> tensor<?x64xbf16>

  %padded:2 = moe.quantize %x format(mxfp4) alignment(96)
      : (tensor<?x64xbf16>) -> (tensor<?x48xi8>, tensor<?x3xf8E8M0FNU>)
  return %floats, %rows, %again, %padded#0
      : tensor<?x64xf32>, tensor<?x64xbf16>, tensor<?x4xf8E4M3FN>, tensor<?x48xi8>
}

!codes = tensor<4x128x128xf8E4M3FN>
!scales = tensor<4x1x1xf32>

func.func @quantized_experts(%x: tensor<?x128xbf16>, %ids: tensor<?x2xi32>, %offsets: tensor<4xi32>,
                             %w_gate: !codes, %w_up: !codes, %w_down: !codes,
                             %s_gate: !scales, %s_up: !scales, %s_down: !scales,
                             %s_input: tensor<f32>, %s_inner: tensor<4xf32>)
    -> (tensor<?x128xbf16>, tensor<?x2x128xbf16>) {
  %codes, %scales = moe.quantize %x format(fp8_group128)
      : (tensor<?x128xbf16>) -> (tensor<?x128xf8E4M3FN>, tensor<?x1xf32>)
  %product = moe.grouped_gemm %codes, %w_gate, %offsets
      input_format(fp8_group128, %scales) weight_format(fp8_block128, %s_gate)
      : (tensor<?x128xf8E4M3FN>, !codes, tensor<4xi32>, tensor<?x1xf32>, !scales)
      -> tensor<?x128xbf16>
  %slots = moe.dispatch_ffn_combine %x, %ids experts(%w_gate, %w_down) w_up(%w_up)
      input_format(fp8_tensor, %s_input) w_gate_up_format(fp8_block128, %s_gate)
      w_up_parameters(%s_up) inner_format(fp8_tensor, %s_inner)
      w_down_format(fp8_block128, %s_down)
      : (tensor<?x128xbf16>, tensor<?x2xi32>, !codes, !codes, !codes, tensor<f32>, !scales,
         !scales, tensor<4xf32>, !scales) -> tensor<?x2x128xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %gated = arith.mulf %gate, %up : f32
    moe.yield %gated : f32
  }
  return %product, %slots : tensor<?x128xbf16>, tensor<?x2x128xbf16>
}

func.func private @formats() attributes {
  test.named = [
    #moe.format<fp8_tensor>,
    #moe.format<fp8_token>,
    #moe.format<fp8_group128>,
    #moe.format<fp8_block128>,
    #moe.format<int8_tensor>,
    #moe.format<int8_token>,
    #moe.format<int8_group128>,
    #moe.format<fp8_channel>,
    #moe.format<int8_channel>,
    #moe.format<int4_channel>,
    #moe.format<int4_group128>,
    #moe.format<nvfp4>,
    #moe.format<mxfp8>,
    #moe.format<mxfp4>,
    #moe.format<mxfp6_e3m2>,
    #moe.format<mxfp6_e2m3>],
  test.others = [
    #moe.format<fp8_block128, offset = [64, 32], row_parts = 2, rule = power_of_two>,
    #moe.format<int4_group128, scale = f16, rule = asymmetric, packing = high_first>,
    #moe.format<mxfp4, rule = mx_floor>],
  test.spelled = [
    #moe.format<e4m3, block = [*, *], scale = f32, rule = max, rounding = reciprocal>,
    #moe.format<e4m3, block = [1, *], scale = f32, rule = clamped_scale, rounding = nearest>,
    #moe.format<e4m3, block = [1, 128], scale = f32, rule = clamped_max, rounding = nearest>,
    #moe.format<e4m3, block = [128, 128], scale = f32, rule = clamped_max, rounding = nearest>,
    #moe.format<int8, block = [*, *], scale = f32, rule = max_in_input_type, rounding = nearest>,
    #moe.format<int8, block = [1, *], scale = f32, rule = clamped_max, rounding = ties_away>,
    #moe.format<int8, block = [1, 128], scale = f32, rule = clamped_max, rounding = truncate>,
    #moe.format<e4m3, block = [1, *], scale = f32, rule = max_or_one, rounding = nearest>,
    #moe.format<int8, block = [1, *], scale = f32, rule = max_or_one, rounding = nearest>,
    #moe.format<int4, block = [1, *], scale = f32, rule = max_or_one, rounding = nearest>,
    #moe.format<int4, block = [1, 128], scale = f32, rule = max_or_one, rounding = nearest>,
    #moe.format<e2m1, block = [1, 16], scale = f8E4M3FN, rule = two_level, rounding = reciprocal>,
    #moe.format<e4m3, block = [1, 32], scale = f8E8M0FNU, rule = mx_ceil, rounding = nearest>,
    #moe.format<e2m1, block = [1, 32], scale = f8E8M0FNU, rule = mx_even, rounding = nearest>,
    #moe.format<e3m2, block = [1, 32], scale = f8E8M0FNU, rule = mx_even, rounding = nearest>,
    #moe.format<e2m3, block = [1, 32], scale = f8E8M0FNU, rule = mx_even, rounding = nearest>]}
