#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map11 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map12 = affine_map<()[s0] -> (s0 * 8)>
"builtin.module"() <{sym_name = "module"}> ({
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view, inlining_policy = #util.inline.never, sym_name = "main$async"}> ({
  ^bb0(%arg4: !hal.buffer_view, %arg5: !hal.buffer_view, %arg6: !hal.buffer_view, %arg7: !hal.buffer_view, %arg8: !hal.fence, %arg9: !hal.fence):
    %7 = "arith.constant"() <{value = 0 : index}> : () -> index
    %8 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %9 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %10 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %11 = "arith.constant"() <{value = 128 : i64}> : () -> i64
    %12 = "arith.constant"() <{value = 8 : index}> : () -> index
    %13 = "arith.constant"() <{value = 1.000000e+00 : bf16}> : () -> bf16
    %14 = "hal.buffer_view.dim"(%arg4) <{index = 0 : index}> : (!hal.buffer_view) -> index
    %15 = "hal.tensor.import"(%arg4, %14, %arg8) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>, target_encoding = tensor<?x2048xbf16>}> : (!hal.buffer_view, index, !hal.fence) -> tensor<?x2048xbf16>
    %16 = "hal.tensor.import"(%arg5, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<128x2048x768xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<128x2048x768xbf16>
    %17 = "hal.tensor.import"(%arg6, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<128x1536x2048xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<128x1536x2048xbf16>
    %18 = "hal.tensor.import"(%arg7, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<128x2048xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<128x2048xbf16>
    %19 = "tensor.empty"() : () -> tensor<2048x128xbf16>
    %20 = "linalg.transpose"(%18, %19) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg91: bf16, %arg92: bf16):
      "linalg.yield"(%arg91) : (bf16) -> ()
    }) : (tensor<128x2048xbf16>, tensor<2048x128xbf16>) -> tensor<2048x128xbf16>
    %21 = "tensor.dim"(%15, %7) : (tensor<?x2048xbf16>, index) -> index
    %22 = "tensor.empty"(%21) : (index) -> tensor<?x128xf32>
    %23 = "linalg.fill"(%9, %22) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg89: f32, %arg90: f32):
      "linalg.yield"(%arg89) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %24 = "linalg.matmul"(%15, %20, %23) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg86: bf16, %arg87: bf16, %arg88: f32):
      %163 = "arith.extf"(%arg86) : (bf16) -> f32
      %164 = "arith.extf"(%arg87) : (bf16) -> f32
      %165 = "arith.mulf"(%163, %164) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %166 = "arith.addf"(%arg88, %165) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%166) : (f32) -> ()
    }) : (tensor<?x2048xbf16>, tensor<2048x128xbf16>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %25 = "tensor.empty"(%21) : (index) -> tensor<?x128xbf16>
    %26 = "linalg.generic"(%24, %25) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg84: f32, %arg85: bf16):
      %162 = "arith.truncf"(%arg84) : (f32) -> bf16
      "linalg.yield"(%162) : (bf16) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %27 = "linalg.generic"(%26, %22) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: bf16, %arg83: f32):
      %161 = "arith.extf"(%arg82) : (bf16) -> f32
      "linalg.yield"(%161) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %28 = "tensor.empty"(%21) : (index) -> tensor<?xi64>
    %29 = "linalg.fill"(%8, %28) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: i64, %arg81: i64):
      "linalg.yield"(%arg80) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %30 = "tensor.empty"(%21) : (index) -> tensor<?xf32>
    %31 = "linalg.fill"(%10, %30) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      "linalg.yield"(%arg78) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %32:2 = "linalg.generic"(%27, %31, %29) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg75: f32, %arg76: f32, %arg77: i64):
      %156 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %157 = "arith.index_cast"(%156) : (index) -> i64
      %158 = "arith.maximumf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %159 = "arith.cmpf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %160 = "arith.select"(%159, %157, %arg77) : (i1, i64, i64) -> i64
      "linalg.yield"(%158, %160) : (f32, i64) -> ()
    }) : (tensor<?x128xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %33 = "tensor.expand_shape"(%32#0, %21) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %34 = "linalg.generic"(%27, %33, %22) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg72: f32, %arg73: f32, %arg74: f32):
      %155 = "arith.subf"(%arg72, %arg73) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%155) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %35 = "linalg.generic"(%34, %22) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: f32, %arg71: f32):
      %154 = "math.exp"(%arg70) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%154) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %36 = "tensor.empty"(%21) : (index) -> tensor<?x1xf32>
    %37 = "linalg.fill"(%9, %36) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32):
      "linalg.yield"(%arg68) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %38 = "linalg.generic"(%35, %37) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg66: f32, %arg67: f32):
      %153 = "arith.addf"(%arg66, %arg67) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%153) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %39 = "linalg.generic"(%35, %38, %22) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg63: f32, %arg64: f32, %arg65: f32):
      %152 = "arith.divf"(%arg63, %arg64) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%152) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %40 = "tensor.dim"(%39, %7) : (tensor<?x128xf32>, index) -> index
    %41 = "tensor.empty"(%40) : (index) -> tensor<?x128xi64>
    %42 = "linalg.generic"(%41) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg62: i64):
      %150 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %151 = "arith.index_cast"(%150) : (index) -> i64
      "linalg.yield"(%151) : (i64) -> ()
    }) : (tensor<?x128xi64>) -> tensor<?x128xi64>
    %43 = "tensor.empty"(%40) : (index) -> tensor<?x128xf32>
    %44:2 = "iree_linalg_ext.sort"(%39, %42, %43, %41) <{dimension = 1 : i64, is_stable = false, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg58: f32, %arg59: f32, %arg60: i64, %arg61: i64):
      %145 = "arith.cmpf"(%arg58, %arg59) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %146 = "arith.cmpf"(%arg59, %arg58) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %147 = "arith.xori"(%145, %146) : (i1, i1) -> i1
      %148 = "arith.cmpi"(%arg60, %arg61) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %149 = "arith.select"(%147, %145, %148) : (i1, i1, i1) -> i1
      "iree_linalg_ext.yield"(%149) : (i1) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xi64>, tensor<?x128xf32>, tensor<?x128xi64>) -> (tensor<?x128xf32>, tensor<?x128xi64>)
    %45 = "tensor.dim"(%44#0, %7) : (tensor<?x128xf32>, index) -> index
    %46 = "tensor.extract_slice"(%44#0, %45) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 8>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xf32>, index) -> tensor<?x8xf32>
    %47 = "tensor.dim"(%44#1, %7) : (tensor<?x128xi64>, index) -> index
    %48 = "tensor.extract_slice"(%44#1, %47) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 8>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xi64>, index) -> tensor<?x8xi64>
    %49 = "tensor.empty"(%45) : (index) -> tensor<?x1xf32>
    %50 = "linalg.fill"(%9, %49) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg56: f32, %arg57: f32):
      "linalg.yield"(%arg56) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %51 = "linalg.generic"(%46, %50) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg54: f32, %arg55: f32):
      %144 = "arith.addf"(%arg54, %arg55) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%144) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %52 = "tensor.empty"(%45) : (index) -> tensor<?x8xf32>
    %53 = "linalg.generic"(%46, %51, %52) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg51: f32, %arg52: f32, %arg53: f32):
      %143 = "arith.divf"(%arg51, %arg52) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %54 = "tensor.empty"(%45) : (index) -> tensor<?x8xbf16>
    %55 = "linalg.generic"(%53, %54) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: f32, %arg50: bf16):
      %142 = "arith.truncf"(%arg49) : (f32) -> bf16
      "linalg.yield"(%142) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %56 = "tensor.empty"(%47) : (index) -> tensor<?x8x1536x2048xbf16>
    %57 = "linalg.generic"(%48, %56) <{indexing_maps = [#map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg47: i64, %arg48: bf16):
      %135 = "arith.cmpi"(%arg47, %8) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %136 = "arith.addi"(%arg47, %11) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %137 = "arith.select"(%135, %136, %arg47) : (i1, i64, i64) -> i64
      %138 = "arith.index_cast"(%137) : (i64) -> index
      %139 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %140 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %141 = "tensor.extract"(%17, %138, %139, %140) : (tensor<128x1536x2048xbf16>, index, index, index) -> bf16
      "linalg.yield"(%141) : (bf16) -> ()
    }) : (tensor<?x8xi64>, tensor<?x8x1536x2048xbf16>) -> tensor<?x8x1536x2048xbf16>
    %58 = "tensor.empty"(%47) : (index) -> tensor<?x2048x8x1536xbf16>
    %59 = "linalg.transpose"(%57, %58) <{permutation = array<i64: 0, 3, 1, 2>}> ({
    ^bb0(%arg45: bf16, %arg46: bf16):
      "linalg.yield"(%arg45) : (bf16) -> ()
    }) : (tensor<?x8x1536x2048xbf16>, tensor<?x2048x8x1536xbf16>) -> tensor<?x2048x8x1536xbf16>
    %60 = "tensor.expand_shape"(%15, %21) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 2048>}> : (tensor<?x2048xbf16>, index) -> tensor<?x1x2048xbf16>
    %61 = "tensor.collapse_shape"(%59) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x2048x8x1536xbf16>) -> tensor<?x2048x12288xbf16>
    %62 = "arith.maxui"(%21, %47) : (index, index) -> index
    %63 = "tensor.empty"(%62) : (index) -> tensor<?x1x12288xf32>
    %64 = "linalg.fill"(%9, %63) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg43: f32, %arg44: f32):
      "linalg.yield"(%arg43) : (f32) -> ()
    }) : (f32, tensor<?x1x12288xf32>) -> tensor<?x1x12288xf32>
    %65 = "linalg.batch_matmul"(%60, %61, %64) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg40: bf16, %arg41: bf16, %arg42: f32):
      %131 = "arith.extf"(%arg40) : (bf16) -> f32
      %132 = "arith.extf"(%arg41) : (bf16) -> f32
      %133 = "arith.mulf"(%131, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %134 = "arith.addf"(%arg42, %133) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%134) : (f32) -> ()
    }) : (tensor<?x1x2048xbf16>, tensor<?x2048x12288xbf16>, tensor<?x1x12288xf32>) -> tensor<?x1x12288xf32>
    %66 = "tensor.empty"(%62) : (index) -> tensor<?x1x12288xbf16>
    %67 = "linalg.generic"(%65, %66) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg38: f32, %arg39: bf16):
      %130 = "arith.truncf"(%arg38) : (f32) -> bf16
      "linalg.yield"(%130) : (bf16) -> ()
    }) : (tensor<?x1x12288xf32>, tensor<?x1x12288xbf16>) -> tensor<?x1x12288xbf16>
    %68 = "tensor.collapse_shape"(%67) <{reassociation = [[0], [1, 2]]}> : (tensor<?x1x12288xbf16>) -> tensor<?x12288xbf16>
    %69 = "tensor.expand_shape"(%68, %21) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 8, 1536>}> : (tensor<?x12288xbf16>, index) -> tensor<?x8x1536xbf16>
    %70 = "tensor.extract_slice"(%69, %21) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 8, 768>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x8x1536xbf16>, index) -> tensor<?x8x768xbf16>
    %71 = "tensor.extract_slice"(%69, %21) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 768>, static_sizes = array<i64: -9223372036854775808, 8, 768>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x8x1536xbf16>, index) -> tensor<?x8x768xbf16>
    %72 = "tensor.empty"(%21) : (index) -> tensor<?x8x768xbf16>
    %73 = "linalg.generic"(%70, %72) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg36: bf16, %arg37: bf16):
      %126 = "arith.negf"(%arg36) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %127 = "math.exp"(%126) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %128 = "arith.addf"(%127, %13) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      %129 = "arith.divf"(%13, %128) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%129) : (bf16) -> ()
    }) : (tensor<?x8x768xbf16>, tensor<?x8x768xbf16>) -> tensor<?x8x768xbf16>
    %74 = "linalg.generic"(%73, %70, %72) <{indexing_maps = [#map11, #map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg33: bf16, %arg34: bf16, %arg35: bf16):
      %125 = "arith.mulf"(%arg33, %arg34) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%125) : (bf16) -> ()
    }) : (tensor<?x8x768xbf16>, tensor<?x8x768xbf16>, tensor<?x8x768xbf16>) -> tensor<?x8x768xbf16>
    %75 = "linalg.generic"(%74, %71, %72) <{indexing_maps = [#map11, #map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg30: bf16, %arg31: bf16, %arg32: bf16):
      %124 = "arith.mulf"(%arg30, %arg31) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%124) : (bf16) -> ()
    }) : (tensor<?x8x768xbf16>, tensor<?x8x768xbf16>, tensor<?x8x768xbf16>) -> tensor<?x8x768xbf16>
    %76 = "tensor.empty"(%47) : (index) -> tensor<?x8x2048x768xbf16>
    %77 = "linalg.generic"(%48, %76) <{indexing_maps = [#map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: i64, %arg29: bf16):
      %117 = "arith.cmpi"(%arg28, %8) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %118 = "arith.addi"(%arg28, %11) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %119 = "arith.select"(%117, %118, %arg28) : (i1, i64, i64) -> i64
      %120 = "arith.index_cast"(%119) : (i64) -> index
      %121 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %122 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %123 = "tensor.extract"(%16, %120, %121, %122) : (tensor<128x2048x768xbf16>, index, index, index) -> bf16
      "linalg.yield"(%123) : (bf16) -> ()
    }) : (tensor<?x8xi64>, tensor<?x8x2048x768xbf16>) -> tensor<?x8x2048x768xbf16>
    %78 = "tensor.empty"(%47) : (index) -> tensor<?x8x768x2048xbf16>
    %79 = "linalg.transpose"(%77, %78) <{permutation = array<i64: 0, 1, 3, 2>}> ({
    ^bb0(%arg26: bf16, %arg27: bf16):
      "linalg.yield"(%arg26) : (bf16) -> ()
    }) : (tensor<?x8x2048x768xbf16>, tensor<?x8x768x2048xbf16>) -> tensor<?x8x768x2048xbf16>
    %80 = "tensor.collapse_shape"(%75) <{reassociation = [[0, 1], [2]]}> : (tensor<?x8x768xbf16>) -> tensor<?x768xbf16>
    %81 = "affine.apply"(%21) <{map = #map12}> : (index) -> index
    %82 = "tensor.expand_shape"(%80, %81) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 768>}> : (tensor<?x768xbf16>, index) -> tensor<?x1x768xbf16>
    %83 = "tensor.collapse_shape"(%79) <{reassociation = [[0, 1], [2], [3]]}> : (tensor<?x8x768x2048xbf16>) -> tensor<?x768x2048xbf16>
    %84 = "affine.apply"(%47) <{map = #map12}> : (index) -> index
    %85 = "arith.maxui"(%81, %84) : (index, index) -> index
    %86 = "tensor.empty"(%85) : (index) -> tensor<?x1x2048xf32>
    %87 = "linalg.fill"(%9, %86) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg24: f32, %arg25: f32):
      "linalg.yield"(%arg24) : (f32) -> ()
    }) : (f32, tensor<?x1x2048xf32>) -> tensor<?x1x2048xf32>
    %88 = "linalg.batch_matmul"(%82, %83, %87) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg21: bf16, %arg22: bf16, %arg23: f32):
      %113 = "arith.extf"(%arg21) : (bf16) -> f32
      %114 = "arith.extf"(%arg22) : (bf16) -> f32
      %115 = "arith.mulf"(%113, %114) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %116 = "arith.addf"(%arg23, %115) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%116) : (f32) -> ()
    }) : (tensor<?x1x768xbf16>, tensor<?x768x2048xbf16>, tensor<?x1x2048xf32>) -> tensor<?x1x2048xf32>
    %89 = "tensor.empty"(%85) : (index) -> tensor<?x1x2048xbf16>
    %90 = "linalg.generic"(%88, %89) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg19: f32, %arg20: bf16):
      %112 = "arith.truncf"(%arg19) : (f32) -> bf16
      "linalg.yield"(%112) : (bf16) -> ()
    }) : (tensor<?x1x2048xf32>, tensor<?x1x2048xbf16>) -> tensor<?x1x2048xbf16>
    %91 = "tensor.collapse_shape"(%90) <{reassociation = [[0], [1, 2]]}> : (tensor<?x1x2048xbf16>) -> tensor<?x2048xbf16>
    %92 = "arith.divsi"(%81, %12) : (index, index) -> index
    %93 = "tensor.expand_shape"(%91, %92) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: -9223372036854775808, 8, 2048>}> : (tensor<?x2048xbf16>, index) -> tensor<?x8x2048xbf16>
    %94 = "tensor.empty"(%92) : (index) -> tensor<?x2048x8xbf16>
    %95 = "linalg.transpose"(%93, %94) <{permutation = array<i64: 0, 2, 1>}> ({
    ^bb0(%arg17: bf16, %arg18: bf16):
      "linalg.yield"(%arg17) : (bf16) -> ()
    }) : (tensor<?x8x2048xbf16>, tensor<?x2048x8xbf16>) -> tensor<?x2048x8xbf16>
    %96 = "tensor.expand_shape"(%55, %45) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 8, 1>}> : (tensor<?x8xbf16>, index) -> tensor<?x8x1xbf16>
    %97 = "arith.maxui"(%92, %45) : (index, index) -> index
    %98 = "tensor.empty"(%97) : (index) -> tensor<?x2048x1xf32>
    %99 = "linalg.fill"(%9, %98) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: f32):
      "linalg.yield"(%arg15) : (f32) -> ()
    }) : (f32, tensor<?x2048x1xf32>) -> tensor<?x2048x1xf32>
    %100 = "linalg.batch_matmul"(%95, %96, %99) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg12: bf16, %arg13: bf16, %arg14: f32):
      %108 = "arith.extf"(%arg12) : (bf16) -> f32
      %109 = "arith.extf"(%arg13) : (bf16) -> f32
      %110 = "arith.mulf"(%108, %109) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %111 = "arith.addf"(%arg14, %110) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%111) : (f32) -> ()
    }) : (tensor<?x2048x8xbf16>, tensor<?x8x1xbf16>, tensor<?x2048x1xf32>) -> tensor<?x2048x1xf32>
    %101 = "tensor.empty"(%97) : (index) -> tensor<?x2048x1xbf16>
    %102 = "linalg.generic"(%100, %101) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg10: f32, %arg11: bf16):
      %107 = "arith.truncf"(%arg10) : (f32) -> bf16
      "linalg.yield"(%107) : (bf16) -> ()
    }) : (tensor<?x2048x1xf32>, tensor<?x2048x1xbf16>) -> tensor<?x2048x1xbf16>
    %103 = "tensor.collapse_shape"(%102) <{reassociation = [[0], [1, 2]]}> : (tensor<?x2048x1xbf16>) -> tensor<?x2048xbf16>
    %104 = "hal.tensor.barrier"(%103, %arg9) : (tensor<?x2048xbf16>, !hal.fence) -> tensor<?x2048xbf16>
    %105 = "tensor.dim"(%104, %7) : (tensor<?x2048xbf16>, index) -> index
    %106 = "hal.tensor.export"(%104, %105) <{source_encoding = tensor<?x2048xbf16>}> : (tensor<?x2048xbf16>, index) -> !hal.buffer_view
    "util.return"(%106) : (!hal.buffer_view) -> ()
  }) {iree.abi.model = "coarse-fences", iree.abi.stub} : () -> ()
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> !hal.buffer_view, sym_name = "main"}> ({
  ^bb0(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view, %arg2: !hal.buffer_view, %arg3: !hal.buffer_view):
    %0 = "util.null"() : () -> !hal.fence
    %1 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "hal.devices.get"(%2) : (index) -> !hal.device
    %4 = "hal.fence.create"(%3) <{flags = 0 : i64}> : (!hal.device) -> !hal.fence
    %5 = "util.call"(%arg0, %arg1, %arg2, %arg3, %0, %4) <{callee = @main$async}> : (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
    %6 = "hal.fence.await"(%1, %4) <{flags = 0 : i64}> : (i32, !hal.fence) -> i32
    "util.return"(%5) : (!hal.buffer_view) -> ()
  }) {iree.abi.stub} : () -> ()
}) : () -> ()
