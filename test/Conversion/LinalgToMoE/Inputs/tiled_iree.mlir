#map = affine_map<()[s0] -> (s0 * 3)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
#map6 = affine_map<(d0, d1) -> ()>
#map7 = affine_map<(d0) -> (d0, 0)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1) -> (d0)>
#map10 = affine_map<(d0, d1) -> (d0, 0)>
#map11 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map12 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map15 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map16 = affine_map<(d0, d1, d2) -> (d0, 0, d2)>
#map17 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
"builtin.module"() <{sym_name = "module"}> ({
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view, inlining_policy = #util.inline.never, sym_name = "main$async"}> ({
  ^bb0(%arg7: !hal.buffer_view, %arg8: !hal.buffer_view, %arg9: !hal.buffer_view, %arg10: !hal.buffer_view, %arg11: !hal.buffer_view, %arg12: !hal.buffer_view, %arg13: !hal.buffer_view, %arg14: !hal.fence, %arg15: !hal.fence):
    %7 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %8 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %9 = "arith.constant"() <{value = 2 : index}> : () -> index
    %10 = "arith.constant"() <{value = 0 : index}> : () -> index
    %11 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %12 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %13 = "arith.constant"() <{value = 1.000000e+00 : bf16}> : () -> bf16
    %14 = "arith.constant"() <{value = 3 : index}> : () -> index
    %15 = "arith.constant"() <{value = dense<0xFF80> : tensor<bf16>}> : () -> tensor<bf16>
    %16 = "arith.constant"() <{value = 1.702000e+00 : f64}> : () -> f64
    %17 = "arith.constant"() <{value = 1.500000e+00 : bf16}> : () -> bf16
    %18 = "arith.constant"() <{value = -1.500000e+00 : bf16}> : () -> bf16
    %19 = "arith.constant"() <{value = 1 : index}> : () -> index
    %20 = "hal.buffer_view.dim"(%arg7) <{index = 1 : index}> : (!hal.buffer_view) -> index
    %21 = "hal.tensor.import"(%arg7, %20, %arg14) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>, target_encoding = tensor<3x?x128xbf16>}> : (!hal.buffer_view, index, !hal.fence) -> tensor<3x?x128xbf16>
    %22 = "hal.tensor.import"(%arg8, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x64x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x64x128xbf16>
    %23 = "hal.tensor.import"(%arg9, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128xbf16>
    %24 = "hal.tensor.import"(%arg10, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128x128xbf16>
    %25 = "hal.tensor.import"(%arg11, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128xbf16>
    %26 = "hal.tensor.import"(%arg12, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128xbf16>
    %27 = "hal.tensor.import"(%arg13, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8xbf16>
    %28 = "tensor.collapse_shape"(%21) <{reassociation = [[0, 1], [2]]}> : (tensor<3x?x128xbf16>) -> tensor<?x128xbf16>
    %29 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %30 = "linalg.transpose"(%26, %29) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg112: bf16, %arg113: bf16):
      "linalg.yield"(%arg112) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %31 = "tensor.dim"(%21, %19) : (tensor<3x?x128xbf16>, index) -> index
    %32 = "affine.apply"(%31) <{map = #map}> : (index) -> index
    %33 = "tensor.empty"(%32) : (index) -> tensor<?x8xf32>
    %34 = "linalg.fill"(%11, %33) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg110: f32, %arg111: f32):
      "linalg.yield"(%arg110) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %35 = "linalg.matmul"(%28, %30, %34) <{indexing_maps = [#map1, #map2, #map3], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg107: bf16, %arg108: bf16, %arg109: f32):
      %168 = "arith.extf"(%arg107) : (bf16) -> f32
      %169 = "arith.extf"(%arg108) : (bf16) -> f32
      %170 = "arith.mulf"(%168, %169) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %171 = "arith.addf"(%arg109, %170) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%171) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %36 = "tensor.empty"(%32) : (index) -> tensor<?x8xbf16>
    %37 = "linalg.generic"(%35, %36) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg105: f32, %arg106: bf16):
      %167 = "arith.truncf"(%arg105) : (f32) -> bf16
      "linalg.yield"(%167) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %38 = "linalg.generic"(%37, %27, %36) <{indexing_maps = [#map4, #map5, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg102: bf16, %arg103: bf16, %arg104: bf16):
      %166 = "arith.addf"(%arg102, %arg103) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%166) : (bf16) -> ()
    }) : (tensor<?x8xbf16>, tensor<8xbf16>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %39 = "tensor.dim"(%38, %10) : (tensor<?x8xbf16>, index) -> index
    %40 = "tensor.empty"(%39) : (index) -> tensor<?x8xi64>
    %41 = "linalg.generic"(%40) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg101: i64):
      %164 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %165 = "arith.index_cast"(%164) : (index) -> i64
      "linalg.yield"(%165) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %42 = "tensor.empty"(%39) : (index) -> tensor<?x8xbf16>
    %43:2 = "iree_linalg_ext.sort"(%38, %41, %42, %40) <{dimension = 1 : i64, is_stable = false, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg97: bf16, %arg98: bf16, %arg99: i64, %arg100: i64):
      %159 = "arith.cmpf"(%arg97, %arg98) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (bf16, bf16) -> i1
      %160 = "arith.cmpf"(%arg98, %arg97) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (bf16, bf16) -> i1
      %161 = "arith.xori"(%159, %160) : (i1, i1) -> i1
      %162 = "arith.cmpi"(%arg99, %arg100) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %163 = "arith.select"(%161, %159, %162) : (i1, i1, i1) -> i1
      "iree_linalg_ext.yield"(%163) : (i1) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xi64>, tensor<?x8xbf16>, tensor<?x8xi64>) -> (tensor<?x8xbf16>, tensor<?x8xi64>)
    %44 = "tensor.dim"(%43#0, %10) : (tensor<?x8xbf16>, index) -> index
    %45 = "tensor.extract_slice"(%43#0, %44) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xbf16>, index) -> tensor<?x2xbf16>
    %46 = "tensor.dim"(%43#1, %10) : (tensor<?x8xi64>, index) -> index
    %47 = "tensor.extract_slice"(%43#1, %46) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %48 = "tensor.empty"(%32) : (index) -> tensor<?x8xbf16>
    %49 = "linalg.generic"(%15, %48) <{indexing_maps = [#map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg95: bf16, %arg96: bf16):
      "linalg.yield"(%arg95) : (bf16) -> ()
    }) : (tensor<bf16>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %50 = "arith.muli"(%46, %9) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
    %51 = "tensor.empty"(%50) : (index) -> tensor<?x1xi64>
    %52 = "linalg.fill"(%8, %51) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg93: i64, %arg94: i64):
      "linalg.yield"(%arg93) : (i64) -> ()
    }) : (i64, tensor<?x1xi64>) -> tensor<?x1xi64>
    %53 = "tensor.empty"(%50) : (index) -> tensor<?xbf16>
    %54 = "linalg.fill"(%7, %53) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg91: bf16, %arg92: bf16):
      "linalg.yield"(%arg91) : (bf16) -> ()
    }) : (bf16, tensor<?xbf16>) -> tensor<?xbf16>
    %55:3 = "linalg.generic"(%52, %52, %54) <{indexing_maps = [#map7, #map7, #map8], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 3>}> ({
    ^bb0(%arg88: i64, %arg89: i64, %arg90: bf16):
      %152 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %153 = "arith.remsi"(%152, %9) : (index, index) -> index
      %154 = "arith.divsi"(%152, %9) : (index, index) -> index
      %155 = "arith.remsi"(%154, %46) : (index, index) -> index
      %156 = "tensor.extract"(%47, %155, %153) : (tensor<?x2xi64>, index, index) -> i64
      %157 = "tensor.extract"(%45, %155, %153) : (tensor<?x2xbf16>, index, index) -> bf16
      %158 = "arith.index_cast"(%155) : (index) -> i64
      "linalg.yield"(%158, %156, %157) : (i64, i64, bf16) -> ()
    }) : (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xbf16>) -> (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xbf16>)
    %56 = "tensor.empty"(%50) : (index) -> tensor<?x2xi64>
    %57 = "linalg.fill"(%8, %56) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg86: i64, %arg87: i64):
      "linalg.yield"(%arg86) : (i64) -> ()
    }) : (i64, tensor<?x2xi64>) -> tensor<?x2xi64>
    %58 = "tensor.insert_slice"(%55#0, %57, %50) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %59 = "tensor.insert_slice"(%55#1, %58, %50) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 1>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %60 = "iree_linalg_ext.scatter"(%55#2, %59, %49) <{dimension_map = array<i64: 0, 1>, unique_indices = false}> ({
    ^bb0(%arg84: bf16, %arg85: bf16):
      "iree_linalg_ext.yield"(%arg84) : (bf16) -> ()
    }) : (tensor<?xbf16>, tensor<?x2xi64>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %61 = "tensor.dim"(%60, %10) : (tensor<?x8xbf16>, index) -> index
    %62 = "tensor.empty"(%61) : (index) -> tensor<?x8xf32>
    %63 = "linalg.generic"(%60, %62) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: bf16, %arg83: f32):
      %151 = "arith.extf"(%arg82) : (bf16) -> f32
      "linalg.yield"(%151) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %64 = "tensor.empty"(%61) : (index) -> tensor<?xi64>
    %65 = "linalg.fill"(%8, %64) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: i64, %arg81: i64):
      "linalg.yield"(%arg80) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %66 = "tensor.empty"(%61) : (index) -> tensor<?xf32>
    %67 = "linalg.fill"(%12, %66) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      "linalg.yield"(%arg78) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %68:2 = "linalg.generic"(%63, %67, %65) <{indexing_maps = [#map4, #map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg75: f32, %arg76: f32, %arg77: i64):
      %146 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %147 = "arith.index_cast"(%146) : (index) -> i64
      %148 = "arith.maximumf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %149 = "arith.cmpf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %150 = "arith.select"(%149, %147, %arg77) : (i1, i64, i64) -> i64
      "linalg.yield"(%148, %150) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %69 = "tensor.expand_shape"(%68#0, %61) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %70 = "linalg.generic"(%63, %69, %62) <{indexing_maps = [#map4, #map10, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg72: f32, %arg73: f32, %arg74: f32):
      %145 = "arith.subf"(%arg72, %arg73) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%145) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %71 = "linalg.generic"(%70, %62) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: f32, %arg71: f32):
      %144 = "math.exp"(%arg70) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%144) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %72 = "tensor.empty"(%61) : (index) -> tensor<?x1xf32>
    %73 = "linalg.fill"(%11, %72) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32):
      "linalg.yield"(%arg68) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %74 = "linalg.generic"(%71, %73) <{indexing_maps = [#map4, #map10], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg66: f32, %arg67: f32):
      %143 = "arith.addf"(%arg66, %arg67) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %75 = "linalg.generic"(%71, %74, %62) <{indexing_maps = [#map4, #map10, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg63: f32, %arg64: f32, %arg65: f32):
      %142 = "arith.divf"(%arg63, %arg64) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%142) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %76 = "tensor.empty"(%61) : (index) -> tensor<?x8xbf16>
    %77 = "linalg.generic"(%75, %76) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg61: f32, %arg62: bf16):
      %141 = "arith.truncf"(%arg61) : (f32) -> bf16
      "linalg.yield"(%141) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %78 = "tensor.empty"(%32) : (index) -> tensor<8x?x128xbf16>
    %79 = "linalg.generic"(%28, %78) <{indexing_maps = [#map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: bf16, %arg60: bf16):
      "linalg.yield"(%arg59) : (bf16) -> ()
    }) : (tensor<?x128xbf16>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %80 = "tensor.empty"(%32) : (index) -> tensor<8x?x128xf32>
    %81 = "linalg.fill"(%11, %80) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg57: f32, %arg58: f32):
      "linalg.yield"(%arg57) : (f32) -> ()
    }) : (f32, tensor<8x?x128xf32>) -> tensor<8x?x128xf32>
    %82 = "linalg.batch_matmul"(%79, %24, %81) <{indexing_maps = [#map13, #map14, #map15], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg54: bf16, %arg55: bf16, %arg56: f32):
      %137 = "arith.extf"(%arg54) : (bf16) -> f32
      %138 = "arith.extf"(%arg55) : (bf16) -> f32
      %139 = "arith.mulf"(%137, %138) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %140 = "arith.addf"(%arg56, %139) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%140) : (f32) -> ()
    }) : (tensor<8x?x128xbf16>, tensor<8x128x128xbf16>, tensor<8x?x128xf32>) -> tensor<8x?x128xf32>
    %83 = "linalg.generic"(%82, %78) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg52: f32, %arg53: bf16):
      %136 = "arith.truncf"(%arg52) : (f32) -> bf16
      "linalg.yield"(%136) : (bf16) -> ()
    }) : (tensor<8x?x128xf32>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %84 = "tensor.expand_shape"(%25) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 8, 1, 128>}> : (tensor<8x128xbf16>) -> tensor<8x1x128xbf16>
    %85 = "linalg.generic"(%83, %84, %78) <{indexing_maps = [#map12, #map16, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg49: bf16, %arg50: bf16, %arg51: bf16):
      %135 = "arith.addf"(%arg49, %arg50) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%135) : (bf16) -> ()
    }) : (tensor<8x?x128xbf16>, tensor<8x1x128xbf16>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %86 = "tensor.extract_slice"(%85, %32) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 8, -9223372036854775808, 64>, static_strides = array<i64: 1, 1, 2>}> : (tensor<8x?x128xbf16>, index) -> tensor<8x?x64xbf16>
    %87 = "tensor.empty"(%32) : (index) -> tensor<8x?x64xbf16>
    %88 = "linalg.generic"(%86, %87) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg47: bf16, %arg48: bf16):
      %133 = "arith.cmpf"(%arg47, %17) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (bf16, bf16) -> i1
      %134 = "arith.select"(%133, %17, %arg47) : (i1, bf16, bf16) -> bf16
      "linalg.yield"(%134) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %89 = "tensor.extract_slice"(%85, %32) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 1>, static_sizes = array<i64: 8, -9223372036854775808, 64>, static_strides = array<i64: 1, 1, 2>}> : (tensor<8x?x128xbf16>, index) -> tensor<8x?x64xbf16>
    %90 = "linalg.generic"(%89, %87) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg45: bf16, %arg46: bf16):
      %129 = "arith.cmpf"(%arg45, %18) <{fastmath = #arith.fastmath<none>, predicate = 11 : i64}> : (bf16, bf16) -> i1
      %130 = "arith.select"(%129, %18, %arg45) : (i1, bf16, bf16) -> bf16
      %131 = "arith.cmpf"(%130, %17) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (bf16, bf16) -> i1
      %132 = "arith.select"(%131, %17, %130) : (i1, bf16, bf16) -> bf16
      "linalg.yield"(%132) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %91 = "linalg.generic"(%90, %87) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg43: bf16, %arg44: bf16):
      %128 = "arith.addf"(%arg43, %13) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%128) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %92 = "linalg.generic"(%88, %87) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg41: bf16, %arg42: bf16):
      %126 = "arith.truncf"(%16) : (f64) -> bf16
      %127 = "arith.mulf"(%arg41, %126) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%127) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %93 = "linalg.generic"(%92, %87) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg39: bf16, %arg40: bf16):
      %122 = "arith.negf"(%arg39) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %123 = "math.exp"(%122) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %124 = "arith.addf"(%123, %13) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      %125 = "arith.divf"(%13, %124) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%125) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %94 = "linalg.generic"(%88, %93, %87) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg36: bf16, %arg37: bf16, %arg38: bf16):
      %121 = "arith.mulf"(%arg36, %arg37) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%121) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %95 = "linalg.generic"(%91, %94, %87) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg33: bf16, %arg34: bf16, %arg35: bf16):
      %120 = "arith.mulf"(%arg33, %arg34) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%120) : (bf16) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x?x64xbf16>, tensor<8x?x64xbf16>) -> tensor<8x?x64xbf16>
    %96 = "linalg.batch_matmul"(%95, %22, %81) <{indexing_maps = [#map13, #map14, #map15], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg30: bf16, %arg31: bf16, %arg32: f32):
      %116 = "arith.extf"(%arg30) : (bf16) -> f32
      %117 = "arith.extf"(%arg31) : (bf16) -> f32
      %118 = "arith.mulf"(%116, %117) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %119 = "arith.addf"(%arg32, %118) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%119) : (f32) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x64x128xbf16>, tensor<8x?x128xf32>) -> tensor<8x?x128xf32>
    %97 = "linalg.generic"(%96, %78) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: f32, %arg29: bf16):
      %115 = "arith.truncf"(%arg28) : (f32) -> bf16
      "linalg.yield"(%115) : (bf16) -> ()
    }) : (tensor<8x?x128xf32>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %98 = "tensor.expand_shape"(%23) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 8, 1, 128>}> : (tensor<8x128xbf16>) -> tensor<8x1x128xbf16>
    %99 = "linalg.generic"(%97, %98, %78) <{indexing_maps = [#map12, #map16, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg25: bf16, %arg26: bf16, %arg27: bf16):
      %114 = "arith.addf"(%arg25, %arg26) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%114) : (bf16) -> ()
    }) : (tensor<8x?x128xbf16>, tensor<8x1x128xbf16>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %100 = "tensor.empty"(%61) : (index) -> tensor<8x?xbf16>
    %101 = "linalg.transpose"(%77, %100) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg23: bf16, %arg24: bf16):
      "linalg.yield"(%arg23) : (bf16) -> ()
    }) : (tensor<?x8xbf16>, tensor<8x?xbf16>) -> tensor<8x?xbf16>
    %102 = "tensor.expand_shape"(%101, %61) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 8, -9223372036854775808, 1>}> : (tensor<8x?xbf16>, index) -> tensor<8x?x1xbf16>
    %103 = "linalg.generic"(%99, %102, %78) <{indexing_maps = [#map12, #map17, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg20: bf16, %arg21: bf16, %arg22: bf16):
      %113 = "arith.mulf"(%arg20, %arg21) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%113) : (bf16) -> ()
    }) : (tensor<8x?x128xbf16>, tensor<8x?x1xbf16>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %104 = "tensor.empty"(%32) : (index) -> tensor<?x128xbf16>
    %105 = "linalg.fill"(%7, %104) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg18: bf16, %arg19: bf16):
      "linalg.yield"(%arg18) : (bf16) -> ()
    }) : (bf16, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %106 = "linalg.generic"(%103, %105) <{indexing_maps = [#map12, #map11], iterator_types = [#linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg16: bf16, %arg17: bf16):
      %112 = "arith.addf"(%arg16, %arg17) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%112) : (bf16) -> ()
    }) : (tensor<8x?x128xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %107 = "arith.divsi"(%32, %14) : (index, index) -> index
    %108 = "tensor.expand_shape"(%106, %107) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 3, -9223372036854775808, 128>}> : (tensor<?x128xbf16>, index) -> tensor<3x?x128xbf16>
    %109 = "hal.tensor.barrier"(%108, %arg15) : (tensor<3x?x128xbf16>, !hal.fence) -> tensor<3x?x128xbf16>
    %110 = "tensor.dim"(%109, %19) : (tensor<3x?x128xbf16>, index) -> index
    %111 = "hal.tensor.export"(%109, %110) <{source_encoding = tensor<3x?x128xbf16>}> : (tensor<3x?x128xbf16>, index) -> !hal.buffer_view
    "util.return"(%111) : (!hal.buffer_view) -> ()
  }) {iree.abi.model = "coarse-fences", iree.abi.stub} : () -> ()
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> !hal.buffer_view, sym_name = "main"}> ({
  ^bb0(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view, %arg2: !hal.buffer_view, %arg3: !hal.buffer_view, %arg4: !hal.buffer_view, %arg5: !hal.buffer_view, %arg6: !hal.buffer_view):
    %0 = "util.null"() : () -> !hal.fence
    %1 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "hal.devices.get"(%2) : (index) -> !hal.device
    %4 = "hal.fence.create"(%3) <{flags = 0 : i64}> : (!hal.device) -> !hal.fence
    %5 = "util.call"(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %0, %4) <{callee = @main$async}> : (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
    %6 = "hal.fence.await"(%1, %4) <{flags = 0 : i64}> : (i32, !hal.fence) -> i32
    "util.return"(%5) : (!hal.buffer_view) -> ()
  }) {iree.abi.stub} : () -> ()
}) : () -> ()
