#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1) -> ()>
#map7 = affine_map<(d0) -> (d0, 0)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map10 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map15 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map16 = affine_map<()[s0] -> (s0 * 2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xbf16>, tensor<8x128x64xbf16>, tensor<8x128x128xbf16>, tensor<8x128xbf16>) -> tensor<?x128xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xbf16>, %arg1: tensor<8x128x64xbf16>, %arg2: tensor<8x128x128xbf16>, %arg3: tensor<8x128xbf16>):
    %0 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 2 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %6 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %7 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %8 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %9 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %10 = "linalg.transpose"(%arg3, %9) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg109: bf16, %arg110: bf16):
      "linalg.yield"(%arg109) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %11 = "tensor.dim"(%arg0, %3) : (tensor<?x128xbf16>, index) -> index
    %12 = "tensor.empty"(%11) : (index) -> tensor<?x8xf32>
    %13 = "linalg.fill"(%0, %12) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg107: f32, %arg108: f32):
      "linalg.yield"(%arg107) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %14 = "linalg.matmul"(%arg0, %10, %13) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg104: bf16, %arg105: bf16, %arg106: f32):
      %197 = "arith.extf"(%arg104) : (bf16) -> f32
      %198 = "arith.extf"(%arg105) : (bf16) -> f32
      %199 = "arith.mulf"(%197, %198) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %200 = "arith.addf"(%arg106, %199) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%200) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %15 = "tensor.empty"(%11) : (index) -> tensor<?x8xbf16>
    %16 = "linalg.generic"(%14, %15) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg102: f32, %arg103: bf16):
      %196 = "arith.truncf"(%arg102) : (f32) -> bf16
      "linalg.yield"(%196) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %17 = "linalg.generic"(%16, %12) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg100: bf16, %arg101: f32):
      %195 = "arith.extf"(%arg100) : (bf16) -> f32
      "linalg.yield"(%195) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %18 = "tensor.empty"(%11) : (index) -> tensor<?xi64>
    %19 = "linalg.fill"(%1, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg98: i64, %arg99: i64):
      "linalg.yield"(%arg98) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %20 = "tensor.empty"(%11) : (index) -> tensor<?xf32>
    %21 = "linalg.fill"(%4, %20) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg96: f32, %arg97: f32):
      "linalg.yield"(%arg96) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %22:2 = "linalg.generic"(%17, %21, %19) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg93: f32, %arg94: f32, %arg95: i64):
      %190 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %191 = "arith.index_cast"(%190) : (index) -> i64
      %192 = "arith.maximumf"(%arg93, %arg94) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %193 = "arith.cmpf"(%arg93, %arg94) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %194 = "arith.select"(%193, %191, %arg95) : (i1, i64, i64) -> i64
      "linalg.yield"(%192, %194) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %23 = "tensor.expand_shape"(%22#0, %11) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %24 = "linalg.generic"(%17, %23, %12) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg90: f32, %arg91: f32, %arg92: f32):
      %189 = "arith.subf"(%arg90, %arg91) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%189) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %25 = "linalg.generic"(%24, %12) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg88: f32, %arg89: f32):
      %188 = "math.exp"(%arg88) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%188) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %26 = "tensor.empty"(%11) : (index) -> tensor<?x1xf32>
    %27 = "linalg.fill"(%0, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg86: f32, %arg87: f32):
      "linalg.yield"(%arg86) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %28 = "linalg.generic"(%25, %27) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg84: f32, %arg85: f32):
      %187 = "arith.addf"(%arg84, %arg85) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%187) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %29 = "linalg.generic"(%25, %28, %12) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg81: f32, %arg82: f32, %arg83: f32):
      %186 = "arith.divf"(%arg81, %arg82) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%186) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %30 = "tensor.expand_shape"(%29, %11) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 4, 2>}> : (tensor<?x8xf32>, index) -> tensor<?x4x2xf32>
    %31 = "tensor.extract_slice"(%30, %11) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 4, 1>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x4x2xf32>, index) -> tensor<?x4x1xf32>
    %32 = "tensor.collapse_shape"(%31) <{reassociation = [[0], [1, 2]]}> : (tensor<?x4x1xf32>) -> tensor<?x4xf32>
    %33 = "tensor.dim"(%32, %3) : (tensor<?x4xf32>, index) -> index
    %34 = "tensor.empty"(%33) : (index) -> tensor<?x4xi64>
    %35 = "linalg.generic"(%34) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg80: i64):
      %184 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %185 = "arith.index_cast"(%184) : (index) -> i64
      "linalg.yield"(%185) : (i64) -> ()
    }) : (tensor<?x4xi64>) -> tensor<?x4xi64>
    %36:2 = "tm_tensor.sort"(%32, %35) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg76: f32, %arg77: f32, %arg78: i64, %arg79: i64):
      %183 = "arith.cmpf"(%arg76, %arg77) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%183) : (i1) -> ()
    }) : (tensor<?x4xf32>, tensor<?x4xi64>) -> (tensor<?x4xf32>, tensor<?x4xi64>)
    %37 = "tensor.dim"(%36#1, %3) : (tensor<?x4xi64>, index) -> index
    %38 = "tensor.extract_slice"(%36#1, %37) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x4xi64>, index) -> tensor<?x2xi64>
    %39 = "arith.index_cast"(%11) : (index) -> i64
    %40 = "arith.cmpi"(%39, %1) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%40) <{msg = "negative values not allowed in new dimensions"}> : (i1) -> ()
    %41 = "tensor.empty"(%11) : (index) -> tensor<?x4xf32>
    %42 = "linalg.generic"(%8, %41) <{indexing_maps = [#map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg74: f32, %arg75: f32):
      "linalg.yield"(%arg74) : (f32) -> ()
    }) : (tensor<f32>, tensor<?x4xf32>) -> tensor<?x4xf32>
    %43 = "arith.index_cast"(%37) : (index) -> i64
    %44 = "arith.cmpi"(%43, %1) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%44) <{msg = "negative values not allowed in new dimensions"}> : (i1) -> ()
    %45 = "tensor.empty"(%37) : (index) -> tensor<?x2xf32>
    %46 = "linalg.generic"(%7, %45) <{indexing_maps = [#map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg72: f32, %arg73: f32):
      "linalg.yield"(%arg72) : (f32) -> ()
    }) : (tensor<f32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %47 = "arith.muli"(%37, %2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
    %48 = "tensor.empty"(%47) : (index) -> tensor<?x1xi64>
    %49 = "linalg.fill"(%1, %48) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: i64, %arg71: i64):
      "linalg.yield"(%arg70) : (i64) -> ()
    }) : (i64, tensor<?x1xi64>) -> tensor<?x1xi64>
    %50 = "tensor.empty"(%47) : (index) -> tensor<?xf32>
    %51 = "linalg.fill"(%0, %50) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32):
      "linalg.yield"(%arg68) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %52:3 = "linalg.generic"(%49, %49, %51) <{indexing_maps = [#map7, #map7, #map8], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 3>}> ({
    ^bb0(%arg65: i64, %arg66: i64, %arg67: f32):
      %176 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %177 = "arith.remsi"(%176, %2) : (index, index) -> index
      %178 = "arith.divsi"(%176, %2) : (index, index) -> index
      %179 = "arith.remsi"(%178, %37) : (index, index) -> index
      %180 = "tensor.extract"(%38, %179, %177) : (tensor<?x2xi64>, index, index) -> i64
      %181 = "tensor.extract"(%46, %179, %177) : (tensor<?x2xf32>, index, index) -> f32
      %182 = "arith.index_cast"(%179) : (index) -> i64
      "linalg.yield"(%182, %180, %181) : (i64, i64, f32) -> ()
    }) : (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xf32>) -> (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xf32>)
    %53 = "tensor.empty"(%47) : (index) -> tensor<?x2xi64>
    %54 = "linalg.fill"(%1, %53) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg63: i64, %arg64: i64):
      "linalg.yield"(%arg63) : (i64) -> ()
    }) : (i64, tensor<?x2xi64>) -> tensor<?x2xi64>
    %55 = "tensor.insert_slice"(%52#0, %54, %47) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %56 = "tensor.insert_slice"(%52#1, %55, %47) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 1>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %57 = "tm_tensor.scatter"(%52#2, %56, %42) <{dimension_map = array<i64: 0, 1>, operandSegmentSizes = array<i32: 2, 1>, unique_indices = false}> ({
    ^bb0(%arg61: f32, %arg62: f32):
      "tm_tensor.yield"(%arg61) : (f32) -> ()
    }) : (tensor<?xf32>, tensor<?x2xi64>, tensor<?x4xf32>) -> tensor<?x4xf32>
    %58 = "tensor.dim"(%57, %3) : (tensor<?x4xf32>, index) -> index
    %59 = "tensor.expand_shape"(%57, %58) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 4, 1>}> : (tensor<?x4xf32>, index) -> tensor<?x4x1xf32>
    %60 = "arith.cmpi"(%11, %58) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%60) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %61 = "tensor.empty"(%11) : (index) -> tensor<?x4x2xf32>
    %62 = "linalg.generic"(%30, %59, %61) <{indexing_maps = [#map9, #map10, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg58: f32, %arg59: f32, %arg60: f32):
      %175 = "arith.mulf"(%arg58, %arg59) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%175) : (f32) -> ()
    }) : (tensor<?x4x2xf32>, tensor<?x4x1xf32>, tensor<?x4x2xf32>) -> tensor<?x4x2xf32>
    %63 = "tensor.collapse_shape"(%62) <{reassociation = [[0], [1, 2]]}> : (tensor<?x4x2xf32>) -> tensor<?x8xf32>
    %64 = "tensor.dim"(%63, %3) : (tensor<?x8xf32>, index) -> index
    %65 = "tensor.empty"(%64) : (index) -> tensor<?x8xi64>
    %66 = "linalg.generic"(%65) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg57: i64):
      %173 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %174 = "arith.index_cast"(%173) : (index) -> i64
      "linalg.yield"(%174) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %67:2 = "tm_tensor.sort"(%63, %66) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg53: f32, %arg54: f32, %arg55: i64, %arg56: i64):
      %172 = "arith.cmpf"(%arg53, %arg54) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%172) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %68 = "tensor.dim"(%67#0, %3) : (tensor<?x8xf32>, index) -> index
    %69 = "tensor.extract_slice"(%67#0, %68) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x2xf32>
    %70 = "tensor.dim"(%67#1, %3) : (tensor<?x8xi64>, index) -> index
    %71 = "tensor.extract_slice"(%67#1, %70) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %72 = "tensor.empty"(%68) : (index) -> tensor<?x2xbf16>
    %73 = "linalg.generic"(%69, %72) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg51: f32, %arg52: bf16):
      %171 = "arith.truncf"(%arg51) : (f32) -> bf16
      "linalg.yield"(%171) : (bf16) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xbf16>) -> tensor<?x2xbf16>
    %74 = "tensor.empty"(%70) : (index) -> tensor<?x2x128x128xbf16>
    %75 = "linalg.generic"(%71, %74) <{indexing_maps = [#map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: i64, %arg50: bf16):
      %164 = "arith.cmpi"(%arg49, %1) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %165 = "arith.addi"(%arg49, %5) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %166 = "arith.select"(%164, %165, %arg49) : (i1, i64, i64) -> i64
      %167 = "arith.index_cast"(%166) : (i64) -> index
      %168 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %169 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %170 = "tensor.extract"(%arg2, %167, %168, %169) : (tensor<8x128x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%170) : (bf16) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2x128x128xbf16>) -> tensor<?x2x128x128xbf16>
    %76 = "tensor.expand_shape"(%arg0, %11) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x1x128xbf16>
    %77 = "tensor.empty"(%70) : (index) -> tensor<?x128x2x128xbf16>
    %78 = "linalg.transpose"(%75, %77) <{permutation = array<i64: 0, 3, 1, 2>}> ({
    ^bb0(%arg47: bf16, %arg48: bf16):
      "linalg.yield"(%arg47) : (bf16) -> ()
    }) : (tensor<?x2x128x128xbf16>, tensor<?x128x2x128xbf16>) -> tensor<?x128x2x128xbf16>
    %79 = "tensor.collapse_shape"(%78) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x128x2x128xbf16>) -> tensor<?x128x256xbf16>
    %80 = "arith.index_cast"(%70) : (index) -> i64
    %81 = "arith.cmpi"(%39, %80) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%81) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %82 = "tensor.empty"(%11) : (index) -> tensor<?x1x256xf32>
    %83 = "linalg.fill"(%0, %82) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg45: f32, %arg46: f32):
      "linalg.yield"(%arg45) : (f32) -> ()
    }) : (f32, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %84 = "linalg.batch_matmul"(%76, %79, %83) <{indexing_maps = [#map13, #map14, #map15], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg42: bf16, %arg43: bf16, %arg44: f32):
      %160 = "arith.extf"(%arg42) : (bf16) -> f32
      %161 = "arith.extf"(%arg43) : (bf16) -> f32
      %162 = "arith.mulf"(%160, %161) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %163 = "arith.addf"(%arg44, %162) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%163) : (f32) -> ()
    }) : (tensor<?x1x128xbf16>, tensor<?x128x256xbf16>, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %85 = "tensor.empty"(%11) : (index) -> tensor<?x1x256xbf16>
    %86 = "linalg.generic"(%84, %85) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg40: f32, %arg41: bf16):
      %159 = "arith.truncf"(%arg40) : (f32) -> bf16
      "linalg.yield"(%159) : (bf16) -> ()
    }) : (tensor<?x1x256xf32>, tensor<?x1x256xbf16>) -> tensor<?x1x256xbf16>
    %87 = "tensor.expand_shape"(%86, %11) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: -9223372036854775808, 1, 2, 128>}> : (tensor<?x1x256xbf16>, index) -> tensor<?x1x2x128xbf16>
    %88 = "tensor.empty"(%11) : (index) -> tensor<?x2x128x1xbf16>
    %89 = "linalg.transpose"(%87, %88) <{permutation = array<i64: 0, 2, 3, 1>}> ({
    ^bb0(%arg38: bf16, %arg39: bf16):
      "linalg.yield"(%arg38) : (bf16) -> ()
    }) : (tensor<?x1x2x128xbf16>, tensor<?x2x128x1xbf16>) -> tensor<?x2x128x1xbf16>
    %90 = "tensor.collapse_shape"(%89) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x2x128x1xbf16>) -> tensor<?x2x128xbf16>
    %91 = "tensor.extract_slice"(%90, %11) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xbf16>, index) -> tensor<?x2x64xbf16>
    %92 = "tensor.extract_slice"(%90, %11) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 64>, static_sizes = array<i64: -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xbf16>, index) -> tensor<?x2x64xbf16>
    %93 = "tensor.empty"(%11) : (index) -> tensor<?x2x64xf32>
    %94 = "linalg.generic"(%91, %93) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg36: bf16, %arg37: f32):
      %158 = "arith.extf"(%arg36) : (bf16) -> f32
      "linalg.yield"(%158) : (f32) -> ()
    }) : (tensor<?x2x64xbf16>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %95 = "linalg.generic"(%94, %93) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg34: f32, %arg35: f32):
      %154 = "arith.negf"(%arg34) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %155 = "math.exp"(%154) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %156 = "arith.addf"(%155, %6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %157 = "arith.divf"(%6, %156) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%157) : (f32) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %96 = "linalg.generic"(%94, %95, %93) <{indexing_maps = [#map9, #map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg31: f32, %arg32: f32, %arg33: f32):
      %153 = "arith.mulf"(%arg31, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%153) : (f32) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xf32>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %97 = "tensor.empty"(%11) : (index) -> tensor<?x2x64xbf16>
    %98 = "linalg.generic"(%96, %97) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg29: f32, %arg30: bf16):
      %152 = "arith.truncf"(%arg29) : (f32) -> bf16
      "linalg.yield"(%152) : (bf16) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xbf16>) -> tensor<?x2x64xbf16>
    %99 = "linalg.generic"(%98, %92, %97) <{indexing_maps = [#map9, #map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg26: bf16, %arg27: bf16, %arg28: bf16):
      %151 = "arith.mulf"(%arg26, %arg27) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%151) : (bf16) -> ()
    }) : (tensor<?x2x64xbf16>, tensor<?x2x64xbf16>, tensor<?x2x64xbf16>) -> tensor<?x2x64xbf16>
    %100 = "tensor.empty"(%70) : (index) -> tensor<?x2x128x64xbf16>
    %101 = "linalg.generic"(%71, %100) <{indexing_maps = [#map11, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg24: i64, %arg25: bf16):
      %144 = "arith.cmpi"(%arg24, %1) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %145 = "arith.addi"(%arg24, %5) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %146 = "arith.select"(%144, %145, %arg24) : (i1, i64, i64) -> i64
      %147 = "arith.index_cast"(%146) : (i64) -> index
      %148 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %149 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %150 = "tensor.extract"(%arg1, %147, %148, %149) : (tensor<8x128x64xbf16>, index, index, index) -> bf16
      "linalg.yield"(%150) : (bf16) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2x128x64xbf16>) -> tensor<?x2x128x64xbf16>
    %102 = "tensor.collapse_shape"(%99) <{reassociation = [[0, 1], [2]]}> : (tensor<?x2x64xbf16>) -> tensor<?x64xbf16>
    %103 = "affine.apply"(%11) <{map = #map16}> : (index) -> index
    %104 = "tensor.expand_shape"(%102, %103) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 64>}> : (tensor<?x64xbf16>, index) -> tensor<?x1x64xbf16>
    %105 = "tensor.empty"(%70) : (index) -> tensor<?x2x64x128xbf16>
    %106 = "linalg.transpose"(%101, %105) <{permutation = array<i64: 0, 1, 3, 2>}> ({
    ^bb0(%arg22: bf16, %arg23: bf16):
      "linalg.yield"(%arg22) : (bf16) -> ()
    }) : (tensor<?x2x128x64xbf16>, tensor<?x2x64x128xbf16>) -> tensor<?x2x64x128xbf16>
    %107 = "tensor.collapse_shape"(%106) <{reassociation = [[0, 1], [2], [3]]}> : (tensor<?x2x64x128xbf16>) -> tensor<?x64x128xbf16>
    %108 = "affine.apply"(%70) <{map = #map16}> : (index) -> index
    %109 = "arith.index_cast"(%103) : (index) -> i64
    %110 = "arith.index_cast"(%108) : (index) -> i64
    %111 = "arith.cmpi"(%109, %110) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%111) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %112 = "tensor.empty"(%103) : (index) -> tensor<?x1x128xf32>
    %113 = "linalg.fill"(%0, %112) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg20: f32, %arg21: f32):
      "linalg.yield"(%arg20) : (f32) -> ()
    }) : (f32, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %114 = "linalg.batch_matmul"(%104, %107, %113) <{indexing_maps = [#map13, #map14, #map15], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg17: bf16, %arg18: bf16, %arg19: f32):
      %140 = "arith.extf"(%arg17) : (bf16) -> f32
      %141 = "arith.extf"(%arg18) : (bf16) -> f32
      %142 = "arith.mulf"(%140, %141) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %143 = "arith.addf"(%arg19, %142) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x1x64xbf16>, tensor<?x64x128xbf16>, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %115 = "tensor.empty"(%103) : (index) -> tensor<?x1x128xbf16>
    %116 = "linalg.generic"(%114, %115) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: bf16):
      %139 = "arith.truncf"(%arg15) : (f32) -> bf16
      "linalg.yield"(%139) : (bf16) -> ()
    }) : (tensor<?x1x128xf32>, tensor<?x1x128xbf16>) -> tensor<?x1x128xbf16>
    %117 = "arith.divsi"(%103, %2) : (index, index) -> index
    %118 = "tensor.expand_shape"(%116, %117) <{reassociation = [[0, 1], [2], [3]], static_output_shape = array<i64: -9223372036854775808, 2, 1, 128>}> : (tensor<?x1x128xbf16>, index) -> tensor<?x2x1x128xbf16>
    %119 = "tensor.empty"(%117) : (index) -> tensor<?x2x128x1xbf16>
    %120 = "linalg.transpose"(%118, %119) <{permutation = array<i64: 0, 1, 3, 2>}> ({
    ^bb0(%arg13: bf16, %arg14: bf16):
      "linalg.yield"(%arg13) : (bf16) -> ()
    }) : (tensor<?x2x1x128xbf16>, tensor<?x2x128x1xbf16>) -> tensor<?x2x128x1xbf16>
    %121 = "tensor.collapse_shape"(%120) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x2x128x1xbf16>) -> tensor<?x2x128xbf16>
    %122 = "tensor.empty"(%117) : (index) -> tensor<?x128x2xbf16>
    %123 = "linalg.transpose"(%121, %122) <{permutation = array<i64: 0, 2, 1>}> ({
    ^bb0(%arg11: bf16, %arg12: bf16):
      "linalg.yield"(%arg11) : (bf16) -> ()
    }) : (tensor<?x2x128xbf16>, tensor<?x128x2xbf16>) -> tensor<?x128x2xbf16>
    %124 = "tensor.expand_shape"(%73, %68) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2, 1>}> : (tensor<?x2xbf16>, index) -> tensor<?x2x1xbf16>
    %125 = "arith.index_cast"(%117) : (index) -> i64
    %126 = "arith.index_cast"(%68) : (index) -> i64
    %127 = "arith.cmpi"(%125, %126) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%127) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %128 = "tensor.empty"(%117) : (index) -> tensor<?x128x1xf32>
    %129 = "linalg.fill"(%0, %128) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg9: f32, %arg10: f32):
      "linalg.yield"(%arg9) : (f32) -> ()
    }) : (f32, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %130 = "linalg.batch_matmul"(%123, %124, %129) <{indexing_maps = [#map13, #map14, #map15], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg6: bf16, %arg7: bf16, %arg8: f32):
      %135 = "arith.extf"(%arg6) : (bf16) -> f32
      %136 = "arith.extf"(%arg7) : (bf16) -> f32
      %137 = "arith.mulf"(%135, %136) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %138 = "arith.addf"(%arg8, %137) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%138) : (f32) -> ()
    }) : (tensor<?x128x2xbf16>, tensor<?x2x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %131 = "tensor.empty"(%117) : (index) -> tensor<?x128x1xbf16>
    %132 = "linalg.generic"(%130, %131) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg4: f32, %arg5: bf16):
      %134 = "arith.truncf"(%arg4) : (f32) -> bf16
      "linalg.yield"(%134) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %133 = "tensor.collapse_shape"(%132) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    "func.return"(%133) : (tensor<?x128xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
