#map = affine_map<(d0, d1, d2) -> (d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map5 = affine_map<(d0, d1, d2) -> (d2)>
#map6 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map9 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map10 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3, d4)>
#map11 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d4, d5)>
#map12 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3, d5)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
"builtin.module"() <{sym_name = "module"}> ({
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view, inlining_policy = #util.inline.never, sym_name = "main$async"}> ({
  ^bb0(%arg7: !hal.buffer_view, %arg8: !hal.buffer_view, %arg9: !hal.buffer_view, %arg10: !hal.buffer_view, %arg11: !hal.buffer_view, %arg12: !hal.buffer_view, %arg13: !hal.buffer_view, %arg14: !hal.fence, %arg15: !hal.fence):
    %7 = "arith.constant"() <{value = 1 : index}> : () -> index
    %8 = "arith.constant"() <{value = 0 : index}> : () -> index
    %9 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %10 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %11 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %12 = "arith.constant"() <{value = 3 : i64}> : () -> i64
    %13 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %14 = "arith.constant"() <{value = 8 : index}> : () -> index
    %15 = "arith.constant"() <{value = 4.471500e-02 : f32}> : () -> f32
    %16 = "arith.constant"() <{value = 0.797884583 : f32}> : () -> f32
    %17 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
    %18 = "arith.constant"() <{value = 9.9999999999999995E-21 : f64}> : () -> f64
    %19 = "arith.constant"() <{value = 2.500000e+00 : f32}> : () -> f32
    %20 = "hal.buffer_view.dim"(%arg7) <{index = 0 : index}> : (!hal.buffer_view) -> index
    %21 = "hal.buffer_view.dim"(%arg7) <{index = 1 : index}> : (!hal.buffer_view) -> index
    %22 = "hal.tensor.import"(%arg7, %20, %21, %arg14) <{operandSegmentSizes = array<i32: 1, 2, 1, 0>, target_encoding = tensor<?x?x128xf16>}> : (!hal.buffer_view, index, index, !hal.fence) -> tensor<?x?x128xf16>
    %23 = "hal.tensor.import"(%arg8, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8xf16>
    %24 = "hal.tensor.import"(%arg9, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x64x128xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x64x128xf16>
    %25 = "hal.tensor.import"(%arg10, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128x64xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128x64xf16>
    %26 = "hal.tensor.import"(%arg11, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128xf16>
    %27 = "hal.tensor.import"(%arg12, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128x64xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128x64xf16>
    %28 = "hal.tensor.import"(%arg13, %arg14) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x64xf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x64xf16>
    %29 = "tensor.empty"() : () -> tensor<128x8xf16>
    %30 = "linalg.transpose"(%26, %29) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg101: f16, %arg102: f16):
      "linalg.yield"(%arg101) : (f16) -> ()
    }) : (tensor<8x128xf16>, tensor<128x8xf16>) -> tensor<128x8xf16>
    %31 = "tensor.dim"(%22, %8) : (tensor<?x?x128xf16>, index) -> index
    %32 = "tensor.dim"(%22, %7) : (tensor<?x?x128xf16>, index) -> index
    %33 = "tensor.empty"(%31) : (index) -> tensor<?x128x8xf16>
    %34 = "linalg.generic"(%30, %33) <{indexing_maps = [#map, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg99: f16, %arg100: f16):
      "linalg.yield"(%arg99) : (f16) -> ()
    }) : (tensor<128x8xf16>, tensor<?x128x8xf16>) -> tensor<?x128x8xf16>
    %35 = "tensor.empty"(%31, %32) : (index, index) -> tensor<?x?x8xf32>
    %36 = "linalg.fill"(%11, %35) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg97: f32, %arg98: f32):
      "linalg.yield"(%arg97) : (f32) -> ()
    }) : (f32, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %37 = "linalg.batch_matmul"(%22, %34, %36) <{indexing_maps = [#map2, #map3, #map4], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg94: f16, %arg95: f16, %arg96: f32):
      %192 = "arith.extf"(%arg94) : (f16) -> f32
      %193 = "arith.extf"(%arg95) : (f16) -> f32
      %194 = "arith.mulf"(%192, %193) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %195 = "arith.addf"(%arg96, %194) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%195) : (f32) -> ()
    }) : (tensor<?x?x128xf16>, tensor<?x128x8xf16>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %38 = "tensor.empty"(%31, %32) : (index, index) -> tensor<?x?x8xf16>
    %39 = "linalg.generic"(%37, %38) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg92: f32, %arg93: f16):
      %191 = "arith.truncf"(%arg92) : (f32) -> f16
      "linalg.yield"(%191) : (f16) -> ()
    }) : (tensor<?x?x8xf32>, tensor<?x?x8xf16>) -> tensor<?x?x8xf16>
    %40 = "linalg.generic"(%39, %35) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg90: f16, %arg91: f32):
      %190 = "arith.extf"(%arg90) : (f16) -> f32
      "linalg.yield"(%190) : (f32) -> ()
    }) : (tensor<?x?x8xf16>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %41 = "linalg.generic"(%40, %35) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg88: f32, %arg89: f32):
      %186 = "arith.negf"(%arg88) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %187 = "math.exp"(%186) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %188 = "arith.addf"(%187, %13) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %189 = "arith.divf"(%13, %188) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%189) : (f32) -> ()
    }) : (tensor<?x?x8xf32>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %42 = "linalg.generic"(%41, %23, %35) <{indexing_maps = [#map1, #map5, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg85: f32, %arg86: f16, %arg87: f32):
      %184 = "arith.extf"(%arg86) : (f16) -> f32
      %185 = "arith.addf"(%arg85, %184) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%185) : (f32) -> ()
    }) : (tensor<?x?x8xf32>, tensor<8xf16>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %43 = "tensor.dim"(%42, %8) : (tensor<?x?x8xf32>, index) -> index
    %44 = "tensor.dim"(%42, %7) : (tensor<?x?x8xf32>, index) -> index
    %45 = "tensor.empty"(%43, %44) : (index, index) -> tensor<?x?x8xi64>
    %46 = "linalg.generic"(%45) <{indexing_maps = [#map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg84: i64):
      %182 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %183 = "arith.index_cast"(%182) : (index) -> i64
      "linalg.yield"(%183) : (i64) -> ()
    }) : (tensor<?x?x8xi64>) -> tensor<?x?x8xi64>
    %47 = "tensor.empty"(%43, %44) : (index, index) -> tensor<?x?x8xf32>
    %48:2 = "iree_linalg_ext.sort"(%42, %46, %47, %45) <{dimension = 2 : i64, is_stable = false, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg80: f32, %arg81: f32, %arg82: i64, %arg83: i64):
      %177 = "arith.cmpf"(%arg80, %arg81) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %178 = "arith.cmpf"(%arg81, %arg80) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %179 = "arith.xori"(%177, %178) : (i1, i1) -> i1
      %180 = "arith.cmpi"(%arg82, %arg83) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %181 = "arith.select"(%179, %177, %180) : (i1, i1, i1) -> i1
      "iree_linalg_ext.yield"(%181) : (i1) -> ()
    }) : (tensor<?x?x8xf32>, tensor<?x?x8xi64>, tensor<?x?x8xf32>, tensor<?x?x8xi64>) -> (tensor<?x?x8xf32>, tensor<?x?x8xi64>)
    %49 = "tensor.dim"(%48#1, %8) : (tensor<?x?x8xi64>, index) -> index
    %50 = "tensor.dim"(%48#1, %7) : (tensor<?x?x8xi64>, index) -> index
    %51 = "tensor.extract_slice"(%48#1, %49, %50) <{operandSegmentSizes = array<i32: 1, 0, 2, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, -9223372036854775808, 2>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x?x8xi64>, index, index) -> tensor<?x?x2xi64>
    %52 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x2xf32>
    %53 = "linalg.fill"(%11, %52) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      "linalg.yield"(%arg78) : (f32) -> ()
    }) : (f32, tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %54 = "linalg.generic"(%51, %53) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg76: i64, %arg77: f32):
      %171 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %172 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %173 = "arith.index_cast"(%arg76) : (i64) -> index
      %174 = "arith.cmpi"(%173, %14) <{predicate = 2 : i64}> : (index, index) -> i1
      "cf.assert"(%174) <{msg = "index must be smaller than dim size"}> : (i1) -> ()
      %175 = "arith.cmpi"(%arg76, %10) <{predicate = 5 : i64}> : (i64, i64) -> i1
      "cf.assert"(%175) <{msg = "index must be larger or equal to 0"}> : (i1) -> ()
      %176 = "tensor.extract"(%41, %171, %172, %173) : (tensor<?x?x8xf32>, index, index, index) -> f32
      "linalg.yield"(%176) : (f32) -> ()
    }) : (tensor<?x?x2xi64>, tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %55 = "linalg.generic"(%54, %52) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg74: f32, %arg75: f32):
      %170 = "arith.mulf"(%arg74, %19) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%170) : (f32) -> ()
    }) : (tensor<?x?x2xf32>, tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %56 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x1xf32>
    %57 = "linalg.fill"(%11, %56) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg72: f32, %arg73: f32):
      "linalg.yield"(%arg72) : (f32) -> ()
    }) : (f32, tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %58 = "linalg.generic"(%54, %57) <{indexing_maps = [#map1, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: f32, %arg71: f32):
      %169 = "arith.addf"(%arg70, %arg71) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%169) : (f32) -> ()
    }) : (tensor<?x?x2xf32>, tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %59 = "linalg.generic"(%58, %56) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32):
      %167 = "arith.truncf"(%18) : (f64) -> f32
      %168 = "arith.addf"(%arg68, %167) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%168) : (f32) -> ()
    }) : (tensor<?x?x1xf32>, tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %60 = "linalg.generic"(%55, %59, %52) <{indexing_maps = [#map1, #map6, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg65: f32, %arg66: f32, %arg67: f32):
      %166 = "arith.divf"(%arg65, %arg66) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%166) : (f32) -> ()
    }) : (tensor<?x?x2xf32>, tensor<?x?x1xf32>, tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %61 = "tensor.expand_shape"(%22, %31, %32) <{reassociation = [[0], [1], [2, 3, 4]], static_output_shape = array<i64: -9223372036854775808, -9223372036854775808, 1, 1, 128>}> : (tensor<?x?x128xf16>, index, index) -> tensor<?x?x1x1x128xf16>
    %62 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x2x128x64xf16>
    %63 = "linalg.generic"(%51, %62) <{indexing_maps = [#map7, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg63: i64, %arg64: f16):
      %159 = "arith.cmpi"(%arg63, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %160 = "arith.addi"(%arg63, %9) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %161 = "arith.select"(%159, %160, %arg63) : (i1, i64, i64) -> i64
      %162 = "arith.index_cast"(%161) : (i64) -> index
      %163 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %164 = "linalg.index"() <{dim = 4 : i64}> : () -> index
      %165 = "tensor.extract"(%27, %162, %163, %164) : (tensor<8x128x64xf16>, index, index, index) -> f16
      "linalg.yield"(%165) : (f16) -> ()
    }) : (tensor<?x?x2xi64>, tensor<?x?x2x128x64xf16>) -> tensor<?x?x2x128x64xf16>
    %64 = "arith.maxui"(%32, %50) : (index, index) -> index
    %65 = "arith.maxui"(%31, %49) : (index, index) -> index
    %66 = "tensor.empty"(%31, %32) : (index, index) -> tensor<?x?x2x1x128xf16>
    %67 = "tensor.collapse_shape"(%61) <{reassociation = [[0], [1, 2], [3], [4]]}> : (tensor<?x?x1x1x128xf16>) -> tensor<?x?x1x128xf16>
    %68 = "linalg.generic"(%67, %66) <{indexing_maps = [#map9, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg61: f16, %arg62: f16):
      "linalg.yield"(%arg61) : (f16) -> ()
    }) : (tensor<?x?x1x128xf16>, tensor<?x?x2x1x128xf16>) -> tensor<?x?x2x1x128xf16>
    %69 = "tensor.empty"(%65, %64) : (index, index) -> tensor<?x?x2x1x64xf32>
    %70 = "linalg.fill"(%11, %69) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: f32, %arg60: f32):
      "linalg.yield"(%arg59) : (f32) -> ()
    }) : (f32, tensor<?x?x2x1x64xf32>) -> tensor<?x?x2x1x64xf32>
    %71 = "linalg.generic"(%68, %63, %70) <{indexing_maps = [#map10, #map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg56: f16, %arg57: f16, %arg58: f32):
      %155 = "arith.extf"(%arg56) : (f16) -> f32
      %156 = "arith.extf"(%arg57) : (f16) -> f32
      %157 = "arith.mulf"(%155, %156) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %158 = "arith.addf"(%157, %arg58) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%158) : (f32) -> ()
    }) : (tensor<?x?x2x1x128xf16>, tensor<?x?x2x128x64xf16>, tensor<?x?x2x1x64xf32>) -> tensor<?x?x2x1x64xf32>
    %72 = "tensor.empty"(%65, %64) : (index, index) -> tensor<?x?x2x1x64xf16>
    %73 = "linalg.generic"(%71, %72) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg54: f32, %arg55: f16):
      %154 = "arith.truncf"(%arg54) : (f32) -> f16
      "linalg.yield"(%154) : (f16) -> ()
    }) : (tensor<?x?x2x1x64xf32>, tensor<?x?x2x1x64xf16>) -> tensor<?x?x2x1x64xf16>
    %74 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x2x64xf16>
    %75 = "linalg.generic"(%51, %74) <{indexing_maps = [#map4, #map13], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg52: i64, %arg53: f16):
      %148 = "arith.cmpi"(%arg52, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %149 = "arith.addi"(%arg52, %9) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %150 = "arith.select"(%148, %149, %arg52) : (i1, i64, i64) -> i64
      %151 = "arith.index_cast"(%150) : (i64) -> index
      %152 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %153 = "tensor.extract"(%28, %151, %152) : (tensor<8x64xf16>, index, index) -> f16
      "linalg.yield"(%153) : (f16) -> ()
    }) : (tensor<?x?x2xi64>, tensor<?x?x2x64xf16>) -> tensor<?x?x2x64xf16>
    %76 = "tensor.expand_shape"(%75, %49, %50) <{reassociation = [[0], [1], [2], [3, 4]], static_output_shape = array<i64: -9223372036854775808, -9223372036854775808, 2, 1, 64>}> : (tensor<?x?x2x64xf16>, index, index) -> tensor<?x?x2x1x64xf16>
    %77 = "linalg.generic"(%73, %76, %72) <{indexing_maps = [#map8, #map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg49: f16, %arg50: f16, %arg51: f16):
      %147 = "arith.addf"(%arg49, %arg50) <{fastmath = #arith.fastmath<none>}> : (f16, f16) -> f16
      "linalg.yield"(%147) : (f16) -> ()
    }) : (tensor<?x?x2x1x64xf16>, tensor<?x?x2x1x64xf16>, tensor<?x?x2x1x64xf16>) -> tensor<?x?x2x1x64xf16>
    %78 = "linalg.generic"(%51, %62) <{indexing_maps = [#map7, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg47: i64, %arg48: f16):
      %140 = "arith.cmpi"(%arg47, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %141 = "arith.addi"(%arg47, %9) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %142 = "arith.select"(%140, %141, %arg47) : (i1, i64, i64) -> i64
      %143 = "arith.index_cast"(%142) : (i64) -> index
      %144 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %145 = "linalg.index"() <{dim = 4 : i64}> : () -> index
      %146 = "tensor.extract"(%25, %143, %144, %145) : (tensor<8x128x64xf16>, index, index, index) -> f16
      "linalg.yield"(%146) : (f16) -> ()
    }) : (tensor<?x?x2xi64>, tensor<?x?x2x128x64xf16>) -> tensor<?x?x2x128x64xf16>
    %79 = "linalg.generic"(%68, %78, %70) <{indexing_maps = [#map10, #map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg44: f16, %arg45: f16, %arg46: f32):
      %136 = "arith.extf"(%arg44) : (f16) -> f32
      %137 = "arith.extf"(%arg45) : (f16) -> f32
      %138 = "arith.mulf"(%136, %137) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %139 = "arith.addf"(%138, %arg46) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%139) : (f32) -> ()
    }) : (tensor<?x?x2x1x128xf16>, tensor<?x?x2x128x64xf16>, tensor<?x?x2x1x64xf32>) -> tensor<?x?x2x1x64xf32>
    %80 = "linalg.generic"(%79, %72) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg42: f32, %arg43: f16):
      %135 = "arith.truncf"(%arg42) : (f32) -> f16
      "linalg.yield"(%135) : (f16) -> ()
    }) : (tensor<?x?x2x1x64xf32>, tensor<?x?x2x1x64xf16>) -> tensor<?x?x2x1x64xf16>
    %81 = "linalg.generic"(%80, %72) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg40: f16, %arg41: f16):
      %125 = "arith.extf"(%arg40) : (f16) -> f32
      %126 = "math.fpowi"(%125, %12) <{fastmath = #arith.fastmath<none>}> : (f32, i64) -> f32
      %127 = "arith.mulf"(%126, %15) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %128 = "arith.addf"(%125, %127) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %129 = "arith.mulf"(%128, %16) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %130 = "math.tanh"(%129) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %131 = "arith.addf"(%130, %13) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %132 = "arith.mulf"(%131, %17) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %133 = "arith.mulf"(%125, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %134 = "arith.truncf"(%133) : (f32) -> f16
      "linalg.yield"(%134) : (f16) -> ()
    }) : (tensor<?x?x2x1x64xf16>, tensor<?x?x2x1x64xf16>) -> tensor<?x?x2x1x64xf16>
    %82 = "linalg.generic"(%77, %81, %72) <{indexing_maps = [#map8, #map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg37: f16, %arg38: f16, %arg39: f16):
      %124 = "arith.mulf"(%arg37, %arg38) <{fastmath = #arith.fastmath<none>}> : (f16, f16) -> f16
      "linalg.yield"(%124) : (f16) -> ()
    }) : (tensor<?x?x2x1x64xf16>, tensor<?x?x2x1x64xf16>, tensor<?x?x2x1x64xf16>) -> tensor<?x?x2x1x64xf16>
    %83 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x2x64x128xf16>
    %84 = "linalg.generic"(%51, %83) <{indexing_maps = [#map7, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg35: i64, %arg36: f16):
      %117 = "arith.cmpi"(%arg35, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %118 = "arith.addi"(%arg35, %9) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %119 = "arith.select"(%117, %118, %arg35) : (i1, i64, i64) -> i64
      %120 = "arith.index_cast"(%119) : (i64) -> index
      %121 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %122 = "linalg.index"() <{dim = 4 : i64}> : () -> index
      %123 = "tensor.extract"(%24, %120, %121, %122) : (tensor<8x64x128xf16>, index, index, index) -> f16
      "linalg.yield"(%123) : (f16) -> ()
    }) : (tensor<?x?x2xi64>, tensor<?x?x2x64x128xf16>) -> tensor<?x?x2x64x128xf16>
    %85 = "arith.maxui"(%64, %50) : (index, index) -> index
    %86 = "arith.maxui"(%65, %49) : (index, index) -> index
    %87 = "tensor.empty"(%86, %85) : (index, index) -> tensor<?x?x2x1x128xf32>
    %88 = "linalg.fill"(%11, %87) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg33: f32, %arg34: f32):
      "linalg.yield"(%arg33) : (f32) -> ()
    }) : (f32, tensor<?x?x2x1x128xf32>) -> tensor<?x?x2x1x128xf32>
    %89 = "linalg.generic"(%82, %84, %88) <{indexing_maps = [#map10, #map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg30: f16, %arg31: f16, %arg32: f32):
      %113 = "arith.extf"(%arg30) : (f16) -> f32
      %114 = "arith.extf"(%arg31) : (f16) -> f32
      %115 = "arith.mulf"(%113, %114) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %116 = "arith.addf"(%115, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%116) : (f32) -> ()
    }) : (tensor<?x?x2x1x64xf16>, tensor<?x?x2x64x128xf16>, tensor<?x?x2x1x128xf32>) -> tensor<?x?x2x1x128xf32>
    %90 = "tensor.empty"(%86, %85) : (index, index) -> tensor<?x?x2x1x128xf16>
    %91 = "linalg.generic"(%89, %90) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: f32, %arg29: f16):
      %112 = "arith.truncf"(%arg28) : (f32) -> f16
      "linalg.yield"(%112) : (f16) -> ()
    }) : (tensor<?x?x2x1x128xf32>, tensor<?x?x2x1x128xf16>) -> tensor<?x?x2x1x128xf16>
    %92 = "tensor.collapse_shape"(%91) <{reassociation = [[0], [1], [2, 3], [4]]}> : (tensor<?x?x2x1x128xf16>) -> tensor<?x?x2x128xf16>
    %93 = "tensor.expand_shape"(%60, %49, %50) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: -9223372036854775808, -9223372036854775808, 2, 1>}> : (tensor<?x?x2xf32>, index, index) -> tensor<?x?x2x1xf32>
    %94 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x2x128xf32>
    %95 = "linalg.generic"(%93, %92, %94) <{indexing_maps = [#map14, #map13, #map13], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg25: f32, %arg26: f16, %arg27: f32):
      %110 = "arith.extf"(%arg26) : (f16) -> f32
      %111 = "arith.mulf"(%arg25, %110) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%111) : (f32) -> ()
    }) : (tensor<?x?x2x1xf32>, tensor<?x?x2x128xf16>, tensor<?x?x2x128xf32>) -> tensor<?x?x2x128xf32>
    %96 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x128xf32>
    %97 = "linalg.fill"(%11, %96) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg23: f32, %arg24: f32):
      "linalg.yield"(%arg23) : (f32) -> ()
    }) : (f32, tensor<?x?x128xf32>) -> tensor<?x?x128xf32>
    %98 = "linalg.generic"(%95, %97) <{indexing_maps = [#map13, #map2], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg21: f32, %arg22: f32):
      %109 = "arith.addf"(%arg21, %arg22) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%109) : (f32) -> ()
    }) : (tensor<?x?x2x128xf32>, tensor<?x?x128xf32>) -> tensor<?x?x128xf32>
    %99 = "tensor.empty"(%49, %50) : (index, index) -> tensor<?x?x128xf16>
    %100 = "linalg.generic"(%98, %99) <{indexing_maps = [#map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg19: f32, %arg20: f16):
      %108 = "arith.truncf"(%arg19) : (f32) -> f16
      "linalg.yield"(%108) : (f16) -> ()
    }) : (tensor<?x?x128xf32>, tensor<?x?x128xf16>) -> tensor<?x?x128xf16>
    %101 = "tensor.empty"(%31, %32) : (index, index) -> tensor<?x?x128xf16>
    %102 = "linalg.generic"(%22, %100, %101) <{indexing_maps = [#map1, #map1, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg16: f16, %arg17: f16, %arg18: f16):
      %107 = "arith.addf"(%arg16, %arg17) <{fastmath = #arith.fastmath<none>}> : (f16, f16) -> f16
      "linalg.yield"(%107) : (f16) -> ()
    }) : (tensor<?x?x128xf16>, tensor<?x?x128xf16>, tensor<?x?x128xf16>) -> tensor<?x?x128xf16>
    %103 = "hal.tensor.barrier"(%102, %arg15) : (tensor<?x?x128xf16>, !hal.fence) -> tensor<?x?x128xf16>
    %104 = "tensor.dim"(%103, %8) : (tensor<?x?x128xf16>, index) -> index
    %105 = "tensor.dim"(%103, %7) : (tensor<?x?x128xf16>, index) -> index
    %106 = "hal.tensor.export"(%103, %104, %105) <{source_encoding = tensor<?x?x128xf16>}> : (tensor<?x?x128xf16>, index, index) -> !hal.buffer_view
    "util.return"(%106) : (!hal.buffer_view) -> ()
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
