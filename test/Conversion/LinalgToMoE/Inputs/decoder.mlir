#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map6 = affine_map<(d0, d1, d2) -> (d2)>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (0, d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map13 = affine_map<()[s0] -> (s0 * 2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<1x?x128xbf16>, tensor<8x128x64xbf16>, tensor<128xbf16>, tensor<8x128x128xbf16>, tensor<8x128xbf16>) -> tensor<1x?x128xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<1x?x128xbf16>, %arg1: tensor<8x128x64xbf16>, %arg2: tensor<128xbf16>, %arg3: tensor<8x128x128xbf16>, %arg4: tensor<8x128xbf16>):
    %0 = "arith.constant"() <{value = true}> : () -> i1
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 2 : index}> : () -> index
    %5 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %6 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %7 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %8 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %9 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %10 = "arith.constant"() <{value = 9.9999999999999995E-7 : f64}> : () -> f64
    %11 = "arith.constant"() <{value = 1.280000e+02 : bf16}> : () -> bf16
    %12 = "arith.constant"() <{value = 5.000000e-01 : bf16}> : () -> bf16
    %13 = "tensor.dim"(%arg0, %1) : (tensor<1x?x128xbf16>, index) -> index
    %14 = "arith.index_cast"(%13) : (index) -> i64
    %15 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %16 = "linalg.transpose"(%arg4, %15) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg122: bf16, %arg123: bf16):
      "linalg.yield"(%arg122) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %17 = "tensor.collapse_shape"(%arg0) <{reassociation = [[0, 1], [2]]}> : (tensor<1x?x128xbf16>) -> tensor<?x128xbf16>
    %18 = "tensor.empty"(%13) : (index) -> tensor<?x8xf32>
    %19 = "linalg.fill"(%5, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg120: f32, %arg121: f32):
      "linalg.yield"(%arg120) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %20 = "linalg.matmul"(%17, %16, %19) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg117: bf16, %arg118: bf16, %arg119: f32):
      %212 = "arith.extf"(%arg117) : (bf16) -> f32
      %213 = "arith.extf"(%arg118) : (bf16) -> f32
      %214 = "arith.mulf"(%212, %213) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %215 = "arith.addf"(%arg119, %214) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%215) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %21 = "tensor.empty"(%13) : (index) -> tensor<?x8xbf16>
    %22 = "linalg.generic"(%20, %21) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg115: f32, %arg116: bf16):
      %211 = "arith.truncf"(%arg115) : (f32) -> bf16
      "linalg.yield"(%211) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %23 = "tensor.expand_shape"(%22, %13) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, -9223372036854775808, 8>}> : (tensor<?x8xbf16>, index) -> tensor<1x?x8xbf16>
    %24 = "tensor.empty"(%13) : (index) -> tensor<1x?x8xf32>
    %25 = "linalg.generic"(%23, %24) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg113: bf16, %arg114: f32):
      %210 = "arith.extf"(%arg113) : (bf16) -> f32
      "linalg.yield"(%210) : (f32) -> ()
    }) : (tensor<1x?x8xbf16>, tensor<1x?x8xf32>) -> tensor<1x?x8xf32>
    %26 = "tensor.empty"(%13) : (index) -> tensor<1x?xi64>
    %27 = "linalg.fill"(%2, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg111: i64, %arg112: i64):
      "linalg.yield"(%arg111) : (i64) -> ()
    }) : (i64, tensor<1x?xi64>) -> tensor<1x?xi64>
    %28 = "tensor.empty"(%13) : (index) -> tensor<1x?xf32>
    %29 = "linalg.fill"(%7, %28) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg109: f32, %arg110: f32):
      "linalg.yield"(%arg109) : (f32) -> ()
    }) : (f32, tensor<1x?xf32>) -> tensor<1x?xf32>
    %30:2 = "linalg.generic"(%25, %29, %27) <{indexing_maps = [#map4, #map2, #map2], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg106: f32, %arg107: f32, %arg108: i64):
      %205 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %206 = "arith.index_cast"(%205) : (index) -> i64
      %207 = "arith.maximumf"(%arg106, %arg107) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %208 = "arith.cmpf"(%arg106, %arg107) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %209 = "arith.select"(%208, %206, %arg108) : (i1, i64, i64) -> i64
      "linalg.yield"(%207, %209) : (f32, i64) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?xf32>, tensor<1x?xi64>) -> (tensor<1x?xf32>, tensor<1x?xi64>)
    %31 = "tensor.expand_shape"(%30#0, %13) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 1, -9223372036854775808, 1>}> : (tensor<1x?xf32>, index) -> tensor<1x?x1xf32>
    %32 = "linalg.generic"(%25, %31, %24) <{indexing_maps = [#map4, #map5, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg103: f32, %arg104: f32, %arg105: f32):
      %204 = "arith.subf"(%arg103, %arg104) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%204) : (f32) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?x1xf32>, tensor<1x?x8xf32>) -> tensor<1x?x8xf32>
    %33 = "linalg.generic"(%32, %24) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg101: f32, %arg102: f32):
      %203 = "math.exp"(%arg101) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%203) : (f32) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?x8xf32>) -> tensor<1x?x8xf32>
    %34 = "tensor.empty"(%13) : (index) -> tensor<1x?x1xf32>
    %35 = "linalg.fill"(%5, %34) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg99: f32, %arg100: f32):
      "linalg.yield"(%arg99) : (f32) -> ()
    }) : (f32, tensor<1x?x1xf32>) -> tensor<1x?x1xf32>
    %36 = "linalg.generic"(%33, %35) <{indexing_maps = [#map4, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg97: f32, %arg98: f32):
      %202 = "arith.addf"(%arg97, %arg98) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%202) : (f32) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?x1xf32>) -> tensor<1x?x1xf32>
    %37 = "linalg.generic"(%33, %36, %24) <{indexing_maps = [#map4, #map5, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg94: f32, %arg95: f32, %arg96: f32):
      %201 = "arith.divf"(%arg94, %arg95) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%201) : (f32) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?x1xf32>, tensor<1x?x8xf32>) -> tensor<1x?x8xf32>
    %38 = "tensor.dim"(%37, %1) : (tensor<1x?x8xf32>, index) -> index
    %39 = "tensor.empty"(%38) : (index) -> tensor<1x?x8xi64>
    %40 = "linalg.generic"(%39) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg93: i64):
      %199 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %200 = "arith.index_cast"(%199) : (index) -> i64
      "linalg.yield"(%200) : (i64) -> ()
    }) : (tensor<1x?x8xi64>) -> tensor<1x?x8xi64>
    %41:2 = "tm_tensor.sort"(%37, %40) <{dimension = 2 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg89: f32, %arg90: f32, %arg91: i64, %arg92: i64):
      %198 = "arith.cmpf"(%arg89, %arg90) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%198) : (i1) -> ()
    }) : (tensor<1x?x8xf32>, tensor<1x?x8xi64>) -> (tensor<1x?x8xf32>, tensor<1x?x8xi64>)
    %42 = "tensor.dim"(%41#0, %1) : (tensor<1x?x8xf32>, index) -> index
    %43 = "tensor.extract_slice"(%41#0, %42) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, -9223372036854775808, 2>, static_strides = array<i64: 1, 1, 1>}> : (tensor<1x?x8xf32>, index) -> tensor<1x?x2xf32>
    %44 = "tensor.dim"(%41#1, %1) : (tensor<1x?x8xi64>, index) -> index
    %45 = "tensor.extract_slice"(%41#1, %44) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, -9223372036854775808, 2>, static_strides = array<i64: 1, 1, 1>}> : (tensor<1x?x8xi64>, index) -> tensor<1x?x2xi64>
    %46 = "tensor.empty"(%42) : (index) -> tensor<1x?x1xf32>
    %47 = "linalg.fill"(%5, %46) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg87: f32, %arg88: f32):
      "linalg.yield"(%arg87) : (f32) -> ()
    }) : (f32, tensor<1x?x1xf32>) -> tensor<1x?x1xf32>
    %48 = "linalg.generic"(%43, %47) <{indexing_maps = [#map4, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg85: f32, %arg86: f32):
      %197 = "arith.addf"(%arg85, %arg86) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%197) : (f32) -> ()
    }) : (tensor<1x?x2xf32>, tensor<1x?x1xf32>) -> tensor<1x?x1xf32>
    %49 = "tensor.empty"(%42) : (index) -> tensor<1x?x2xf32>
    %50 = "linalg.generic"(%43, %48, %49) <{indexing_maps = [#map4, #map5, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg82: f32, %arg83: f32, %arg84: f32):
      %196 = "arith.divf"(%arg82, %arg83) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%196) : (f32) -> ()
    }) : (tensor<1x?x2xf32>, tensor<1x?x1xf32>, tensor<1x?x2xf32>) -> tensor<1x?x2xf32>
    %51 = "tensor.empty"(%42) : (index) -> tensor<1x?x2xbf16>
    %52 = "linalg.generic"(%50, %51) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: f32, %arg81: bf16):
      %195 = "arith.truncf"(%arg80) : (f32) -> bf16
      "linalg.yield"(%195) : (bf16) -> ()
    }) : (tensor<1x?x2xf32>, tensor<1x?x2xbf16>) -> tensor<1x?x2xbf16>
    %53 = "tensor.empty"(%13) : (index) -> tensor<1x?x128xbf16>
    %54 = "linalg.generic"(%arg0, %arg0, %53) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg77: bf16, %arg78: bf16, %arg79: bf16):
      %194 = "arith.mulf"(%arg77, %arg78) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%194) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x?x128xbf16>, tensor<1x?x128xbf16>) -> tensor<1x?x128xbf16>
    %55 = "tensor.empty"(%13) : (index) -> tensor<1x?x1xbf16>
    %56 = "linalg.fill"(%8, %55) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg75: bf16, %arg76: bf16):
      "linalg.yield"(%arg75) : (bf16) -> ()
    }) : (bf16, tensor<1x?x1xbf16>) -> tensor<1x?x1xbf16>
    %57 = "linalg.generic"(%54, %56) <{indexing_maps = [#map4, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg73: bf16, %arg74: bf16):
      %193 = "arith.addf"(%arg73, %arg74) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%193) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x?x1xbf16>) -> tensor<1x?x1xbf16>
    %58 = "linalg.generic"(%57, %55) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg71: bf16, %arg72: bf16):
      %192 = "arith.divf"(%arg71, %11) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%192) : (bf16) -> ()
    }) : (tensor<1x?x1xbf16>, tensor<1x?x1xbf16>) -> tensor<1x?x1xbf16>
    %59 = "linalg.generic"(%58, %55) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg69: bf16, %arg70: bf16):
      %190 = "arith.truncf"(%10) : (f64) -> bf16
      %191 = "arith.addf"(%arg69, %190) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%191) : (bf16) -> ()
    }) : (tensor<1x?x1xbf16>, tensor<1x?x1xbf16>) -> tensor<1x?x1xbf16>
    %60 = "linalg.generic"(%59, %55) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg67: bf16, %arg68: bf16):
      %189 = "math.rsqrt"(%arg67) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      "linalg.yield"(%189) : (bf16) -> ()
    }) : (tensor<1x?x1xbf16>, tensor<1x?x1xbf16>) -> tensor<1x?x1xbf16>
    %61 = "linalg.generic"(%arg0, %60, %53) <{indexing_maps = [#map4, #map5, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg64: bf16, %arg65: bf16, %arg66: bf16):
      %188 = "arith.mulf"(%arg64, %arg65) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%188) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x?x1xbf16>, tensor<1x?x128xbf16>) -> tensor<1x?x128xbf16>
    %62 = "linalg.generic"(%61, %arg2, %53) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg61: bf16, %arg62: bf16, %arg63: bf16):
      %187 = "arith.mulf"(%arg61, %arg62) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%187) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<128xbf16>, tensor<1x?x128xbf16>) -> tensor<1x?x128xbf16>
    %63 = "tensor.empty"(%44) : (index) -> tensor<1x?x2x128x128xbf16>
    %64 = "linalg.generic"(%45, %63) <{indexing_maps = [#map7, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: i64, %arg60: bf16):
      %180 = "arith.cmpi"(%arg59, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %181 = "arith.addi"(%arg59, %6) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %182 = "arith.select"(%180, %181, %arg59) : (i1, i64, i64) -> i64
      %183 = "arith.index_cast"(%182) : (i64) -> index
      %184 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %185 = "linalg.index"() <{dim = 4 : i64}> : () -> index
      %186 = "tensor.extract"(%arg3, %183, %184, %185) : (tensor<8x128x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%186) : (bf16) -> ()
    }) : (tensor<1x?x2xi64>, tensor<1x?x2x128x128xbf16>) -> tensor<1x?x2x128x128xbf16>
    %65 = "tensor.expand_shape"(%62, %13) <{reassociation = [[0], [1], [2, 3, 4]], static_output_shape = array<i64: 1, -9223372036854775808, 128, 1, 1>}> : (tensor<1x?x128xbf16>, index) -> tensor<1x?x128x1x1xbf16>
    %66 = "tensor.empty"(%13) : (index) -> tensor<?x128x1x1x1xbf16>
    %67 = "linalg.transpose"(%65, %66) <{permutation = array<i64: 1, 2, 0, 3, 4>}> ({
    ^bb0(%arg57: bf16, %arg58: bf16):
      "linalg.yield"(%arg57) : (bf16) -> ()
    }) : (tensor<1x?x128x1x1xbf16>, tensor<?x128x1x1x1xbf16>) -> tensor<?x128x1x1x1xbf16>
    %68 = "tensor.collapse_shape"(%67) <{reassociation = [[0], [1, 2, 3, 4]]}> : (tensor<?x128x1x1x1xbf16>) -> tensor<?x128xbf16>
    %69 = "tensor.expand_shape"(%68, %13) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x1x128xbf16>
    %70 = "tensor.empty"(%44) : (index) -> tensor<?x128x1x2x128xbf16>
    %71 = "linalg.transpose"(%64, %70) <{permutation = array<i64: 1, 4, 0, 2, 3>}> ({
    ^bb0(%arg55: bf16, %arg56: bf16):
      "linalg.yield"(%arg55) : (bf16) -> ()
    }) : (tensor<1x?x2x128x128xbf16>, tensor<?x128x1x2x128xbf16>) -> tensor<?x128x1x2x128xbf16>
    %72 = "tensor.collapse_shape"(%71) <{reassociation = [[0], [1], [2, 3, 4]]}> : (tensor<?x128x1x2x128xbf16>) -> tensor<?x128x256xbf16>
    %73 = "arith.index_cast"(%44) : (index) -> i64
    %74 = "arith.cmpi"(%14, %73) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%74) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %75 = "tensor.empty"(%13) : (index) -> tensor<?x1x256xf32>
    %76 = "linalg.fill"(%5, %75) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg53: f32, %arg54: f32):
      "linalg.yield"(%arg53) : (f32) -> ()
    }) : (f32, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %77 = "linalg.batch_matmul"(%69, %72, %76) <{indexing_maps = [#map9, #map10, #map11], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg50: bf16, %arg51: bf16, %arg52: f32):
      %176 = "arith.extf"(%arg50) : (bf16) -> f32
      %177 = "arith.extf"(%arg51) : (bf16) -> f32
      %178 = "arith.mulf"(%176, %177) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %179 = "arith.addf"(%arg52, %178) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%179) : (f32) -> ()
    }) : (tensor<?x1x128xbf16>, tensor<?x128x256xbf16>, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %78 = "tensor.empty"(%13) : (index) -> tensor<?x1x256xbf16>
    %79 = "linalg.generic"(%77, %78) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg48: f32, %arg49: bf16):
      %175 = "arith.truncf"(%arg48) : (f32) -> bf16
      "linalg.yield"(%175) : (bf16) -> ()
    }) : (tensor<?x1x256xf32>, tensor<?x1x256xbf16>) -> tensor<?x1x256xbf16>
    %80 = "tensor.expand_shape"(%79, %13) <{reassociation = [[0], [1], [2, 3, 4]], static_output_shape = array<i64: -9223372036854775808, 1, 1, 2, 128>}> : (tensor<?x1x256xbf16>, index) -> tensor<?x1x1x2x128xbf16>
    %81 = "tensor.empty"(%13) : (index) -> tensor<1x?x2x128x1xbf16>
    %82 = "linalg.transpose"(%80, %81) <{permutation = array<i64: 2, 0, 3, 4, 1>}> ({
    ^bb0(%arg46: bf16, %arg47: bf16):
      "linalg.yield"(%arg46) : (bf16) -> ()
    }) : (tensor<?x1x1x2x128xbf16>, tensor<1x?x2x128x1xbf16>) -> tensor<1x?x2x128x1xbf16>
    %83 = "tensor.collapse_shape"(%82) <{reassociation = [[0], [1], [2], [3, 4]]}> : (tensor<1x?x2x128x1xbf16>) -> tensor<1x?x2x128xbf16>
    %84 = "tensor.extract_slice"(%83, %13) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0, 0>, static_sizes = array<i64: 1, -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1, 1>}> : (tensor<1x?x2x128xbf16>, index) -> tensor<1x?x2x64xbf16>
    %85 = "tensor.extract_slice"(%83, %13) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0, 64>, static_sizes = array<i64: 1, -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1, 1>}> : (tensor<1x?x2x128xbf16>, index) -> tensor<1x?x2x64xbf16>
    %86 = "tensor.empty"(%13) : (index) -> tensor<1x?x2x64xf32>
    %87 = "linalg.generic"(%84, %86) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg44: bf16, %arg45: f32):
      %174 = "arith.extf"(%arg44) : (bf16) -> f32
      "linalg.yield"(%174) : (f32) -> ()
    }) : (tensor<1x?x2x64xbf16>, tensor<1x?x2x64xf32>) -> tensor<1x?x2x64xf32>
    %88 = "linalg.generic"(%87, %86) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg42: f32, %arg43: f32):
      %170 = "arith.negf"(%arg42) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %171 = "math.exp"(%170) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %172 = "arith.addf"(%171, %9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %173 = "arith.divf"(%9, %172) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%173) : (f32) -> ()
    }) : (tensor<1x?x2x64xf32>, tensor<1x?x2x64xf32>) -> tensor<1x?x2x64xf32>
    %89 = "linalg.generic"(%87, %88, %86) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg39: f32, %arg40: f32, %arg41: f32):
      %169 = "arith.mulf"(%arg39, %arg40) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%169) : (f32) -> ()
    }) : (tensor<1x?x2x64xf32>, tensor<1x?x2x64xf32>, tensor<1x?x2x64xf32>) -> tensor<1x?x2x64xf32>
    %90 = "tensor.empty"(%13) : (index) -> tensor<1x?x2x64xbf16>
    %91 = "linalg.generic"(%89, %90) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: f32, %arg38: bf16):
      %168 = "arith.truncf"(%arg37) : (f32) -> bf16
      "linalg.yield"(%168) : (bf16) -> ()
    }) : (tensor<1x?x2x64xf32>, tensor<1x?x2x64xbf16>) -> tensor<1x?x2x64xbf16>
    %92 = "linalg.generic"(%91, %85, %90) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: bf16, %arg35: bf16, %arg36: bf16):
      %167 = "arith.mulf"(%arg34, %arg35) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%167) : (bf16) -> ()
    }) : (tensor<1x?x2x64xbf16>, tensor<1x?x2x64xbf16>, tensor<1x?x2x64xbf16>) -> tensor<1x?x2x64xbf16>
    %93 = "tensor.empty"(%44) : (index) -> tensor<1x?x2x128x64xbf16>
    %94 = "linalg.generic"(%45, %93) <{indexing_maps = [#map7, #map8], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg32: i64, %arg33: bf16):
      %160 = "arith.cmpi"(%arg32, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %161 = "arith.addi"(%arg32, %6) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %162 = "arith.select"(%160, %161, %arg32) : (i1, i64, i64) -> i64
      %163 = "arith.index_cast"(%162) : (i64) -> index
      %164 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %165 = "linalg.index"() <{dim = 4 : i64}> : () -> index
      %166 = "tensor.extract"(%arg1, %163, %164, %165) : (tensor<8x128x64xbf16>, index, index, index) -> bf16
      "linalg.yield"(%166) : (bf16) -> ()
    }) : (tensor<1x?x2xi64>, tensor<1x?x2x128x64xbf16>) -> tensor<1x?x2x128x64xbf16>
    %95 = "tensor.expand_shape"(%92, %13) <{reassociation = [[0], [1], [2], [3, 4]], static_output_shape = array<i64: 1, -9223372036854775808, 2, 64, 1>}> : (tensor<1x?x2x64xbf16>, index) -> tensor<1x?x2x64x1xbf16>
    %96 = "tensor.empty"(%13) : (index) -> tensor<?x2x64x1x1xbf16>
    %97 = "linalg.transpose"(%95, %96) <{permutation = array<i64: 1, 2, 3, 0, 4>}> ({
    ^bb0(%arg30: bf16, %arg31: bf16):
      "linalg.yield"(%arg30) : (bf16) -> ()
    }) : (tensor<1x?x2x64x1xbf16>, tensor<?x2x64x1x1xbf16>) -> tensor<?x2x64x1x1xbf16>
    %98 = "tensor.collapse_shape"(%97) <{reassociation = [[0, 1], [2, 3, 4]]}> : (tensor<?x2x64x1x1xbf16>) -> tensor<?x64xbf16>
    %99 = "affine.apply"(%13) <{map = #map13}> : (index) -> index
    %100 = "tensor.expand_shape"(%98, %99) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 64>}> : (tensor<?x64xbf16>, index) -> tensor<?x1x64xbf16>
    %101 = "tensor.empty"(%44) : (index) -> tensor<?x2x64x1x128xbf16>
    %102 = "linalg.transpose"(%94, %101) <{permutation = array<i64: 1, 2, 4, 0, 3>}> ({
    ^bb0(%arg28: bf16, %arg29: bf16):
      "linalg.yield"(%arg28) : (bf16) -> ()
    }) : (tensor<1x?x2x128x64xbf16>, tensor<?x2x64x1x128xbf16>) -> tensor<?x2x64x1x128xbf16>
    %103 = "tensor.collapse_shape"(%102) <{reassociation = [[0, 1], [2], [3, 4]]}> : (tensor<?x2x64x1x128xbf16>) -> tensor<?x64x128xbf16>
    %104 = "affine.apply"(%44) <{map = #map13}> : (index) -> index
    %105 = "arith.index_cast"(%99) : (index) -> i64
    %106 = "arith.index_cast"(%104) : (index) -> i64
    %107 = "arith.cmpi"(%105, %106) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%107) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %108 = "tensor.empty"(%99) : (index) -> tensor<?x1x128xf32>
    %109 = "linalg.fill"(%5, %108) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg26: f32, %arg27: f32):
      "linalg.yield"(%arg26) : (f32) -> ()
    }) : (f32, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %110 = "linalg.batch_matmul"(%100, %103, %109) <{indexing_maps = [#map9, #map10, #map11], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg23: bf16, %arg24: bf16, %arg25: f32):
      %156 = "arith.extf"(%arg23) : (bf16) -> f32
      %157 = "arith.extf"(%arg24) : (bf16) -> f32
      %158 = "arith.mulf"(%156, %157) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %159 = "arith.addf"(%arg25, %158) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%159) : (f32) -> ()
    }) : (tensor<?x1x64xbf16>, tensor<?x64x128xbf16>, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %111 = "tensor.empty"(%99) : (index) -> tensor<?x1x128xbf16>
    %112 = "linalg.generic"(%110, %111) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg21: f32, %arg22: bf16):
      %155 = "arith.truncf"(%arg21) : (f32) -> bf16
      "linalg.yield"(%155) : (bf16) -> ()
    }) : (tensor<?x1x128xf32>, tensor<?x1x128xbf16>) -> tensor<?x1x128xbf16>
    %113 = "arith.divsi"(%99, %4) : (index, index) -> index
    %114 = "tensor.expand_shape"(%112, %113) <{reassociation = [[0, 1], [2], [3, 4]], static_output_shape = array<i64: -9223372036854775808, 2, 1, 1, 128>}> : (tensor<?x1x128xbf16>, index) -> tensor<?x2x1x1x128xbf16>
    %115 = "tensor.empty"(%113) : (index) -> tensor<1x?x2x128x1xbf16>
    %116 = "linalg.transpose"(%114, %115) <{permutation = array<i64: 3, 0, 1, 4, 2>}> ({
    ^bb0(%arg19: bf16, %arg20: bf16):
      "linalg.yield"(%arg19) : (bf16) -> ()
    }) : (tensor<?x2x1x1x128xbf16>, tensor<1x?x2x128x1xbf16>) -> tensor<1x?x2x128x1xbf16>
    %117 = "tensor.collapse_shape"(%116) <{reassociation = [[0], [1], [2], [3, 4]]}> : (tensor<1x?x2x128x1xbf16>) -> tensor<1x?x2x128xbf16>
    %118 = "tensor.expand_shape"(%52, %42) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 1, -9223372036854775808, 1, 2>}> : (tensor<1x?x2xbf16>, index) -> tensor<1x?x1x2xbf16>
    %119 = "arith.cmpi"(%14, %2) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%119) <{msg = "unimplemented: dynamic negative broadcast sizes"}> : (i1) -> ()
    %120 = "tensor.empty"(%13) : (index) -> tensor<1x?x1x2xbf16>
    %121 = "linalg.generic"(%120) <{indexing_maps = [#map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg18: bf16):
      %150 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %151 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %152 = "arith.cmpi"(%42, %1) <{predicate = 0 : i64}> : (index, index) -> i1
      %153 = "arith.select"(%152, %3, %150) : (i1, index, index) -> index
      %154 = "tensor.extract"(%118, %3, %153, %3, %151) : (tensor<1x?x1x2xbf16>, index, index, index, index) -> bf16
      "linalg.yield"(%154) : (bf16) -> ()
    }) : (tensor<1x?x1x2xbf16>) -> tensor<1x?x1x2xbf16>
    %122 = "tensor.collapse_shape"(%121) <{reassociation = [[0, 1], [2], [3]]}> : (tensor<1x?x1x2xbf16>) -> tensor<?x1x2xbf16>
    "cf.assert"(%119) <{msg = "unimplemented: dynamic negative broadcast sizes"}> : (i1) -> ()
    %123 = "tensor.empty"(%13) : (index) -> tensor<1x?x2x128xbf16>
    %124 = "linalg.generic"(%123) <{indexing_maps = [#map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg17: bf16):
      %144 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %145 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %146 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %147 = "arith.cmpi"(%113, %1) <{predicate = 0 : i64}> : (index, index) -> i1
      %148 = "arith.select"(%147, %3, %144) : (i1, index, index) -> index
      %149 = "tensor.extract"(%117, %3, %148, %145, %146) : (tensor<1x?x2x128xbf16>, index, index, index, index) -> bf16
      "linalg.yield"(%149) : (bf16) -> ()
    }) : (tensor<1x?x2x128xbf16>) -> tensor<1x?x2x128xbf16>
    %125 = "tensor.collapse_shape"(%124) <{reassociation = [[0, 1], [2], [3]]}> : (tensor<1x?x2x128xbf16>) -> tensor<?x2x128xbf16>
    %126 = "tensor.empty"(%13) : (index) -> tensor<?x1x128xf32>
    %127 = "linalg.fill"(%5, %126) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: f32):
      "linalg.yield"(%arg15) : (f32) -> ()
    }) : (f32, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %128 = "linalg.batch_matmul"(%122, %125, %127) <{indexing_maps = [#map9, #map10, #map11], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg12: bf16, %arg13: bf16, %arg14: f32):
      %140 = "arith.extf"(%arg12) : (bf16) -> f32
      %141 = "arith.extf"(%arg13) : (bf16) -> f32
      %142 = "arith.mulf"(%140, %141) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %143 = "arith.addf"(%arg14, %142) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x1x2xbf16>, tensor<?x2x128xbf16>, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %129 = "tensor.empty"(%13) : (index) -> tensor<?x1x128xbf16>
    %130 = "linalg.generic"(%128, %129) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg10: f32, %arg11: bf16):
      %139 = "arith.truncf"(%arg10) : (f32) -> bf16
      "linalg.yield"(%139) : (bf16) -> ()
    }) : (tensor<?x1x128xf32>, tensor<?x1x128xbf16>) -> tensor<?x1x128xbf16>
    %131 = "tensor.expand_shape"(%130, %13) <{reassociation = [[0, 1], [2], [3]], static_output_shape = array<i64: 1, -9223372036854775808, 1, 128>}> : (tensor<?x1x128xbf16>, index) -> tensor<1x?x1x128xbf16>
    %132 = "tensor.extract_slice"(%131, %13) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0, 0>, static_sizes = array<i64: 1, -9223372036854775808, 1, 128>, static_strides = array<i64: 1, 1, 1, 1>}> : (tensor<1x?x1x128xbf16>, index) -> tensor<1x?x1x128xbf16>
    %133 = "tensor.collapse_shape"(%132) <{reassociation = [[0], [1, 2], [3]]}> : (tensor<1x?x1x128xbf16>) -> tensor<1x?x128xbf16>
    %134 = "tensor.empty"(%13) : (index) -> tensor<1x?x128xbf16>
    %135 = "linalg.generic"(%133, %134) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg8: bf16, %arg9: bf16):
      %138 = "arith.mulf"(%arg8, %12) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%138) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x?x128xbf16>) -> tensor<1x?x128xbf16>
    "cf.assert"(%0) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %136 = "linalg.generic"(%arg0, %135, %53) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg5: bf16, %arg6: bf16, %arg7: bf16):
      %137 = "arith.addf"(%arg5, %arg6) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%137) : (bf16) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x?x128xbf16>, tensor<1x?x128xbf16>) -> tensor<1x?x128xbf16>
    "func.return"(%136) : (tensor<1x?x128xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
