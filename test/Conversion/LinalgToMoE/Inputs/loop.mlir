#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1) -> ()>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xf32>, tensor<3x128x64xf32>, tensor<3x128xf32>, tensor<3x64x128xf32>) -> tensor<?x128xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xf32>, %arg1: tensor<3x128x64xf32>, %arg2: tensor<3x128xf32>, %arg3: tensor<3x64x128xf32>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 2 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 1 : i64}> : () -> i64
    %3 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %4 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %6 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %7 = "tensor.empty"() : () -> tensor<128x3xf32>
    %8 = "linalg.transpose"(%arg2, %7) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg122: f32, %arg123: f32):
      "linalg.yield"(%arg122) : (f32) -> ()
    }) : (tensor<3x128xf32>, tensor<128x3xf32>) -> tensor<128x3xf32>
    %9 = "tensor.dim"(%arg0, %0) : (tensor<?x128xf32>, index) -> index
    %10 = "tensor.empty"(%9) : (index) -> tensor<?x3xf32>
    %11 = "linalg.fill"(%4, %10) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg120: f32, %arg121: f32):
      "linalg.yield"(%arg120) : (f32) -> ()
    }) : (f32, tensor<?x3xf32>) -> tensor<?x3xf32>
    %12 = "linalg.matmul"(%arg0, %8, %11) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg117: f32, %arg118: f32, %arg119: f32):
      %147 = "arith.mulf"(%arg117, %arg118) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %148 = "arith.addf"(%arg119, %147) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%148) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %13 = "tensor.empty"(%9) : (index) -> tensor<?xi64>
    %14 = "linalg.fill"(%3, %13) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg115: i64, %arg116: i64):
      "linalg.yield"(%arg115) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %15 = "tensor.empty"(%9) : (index) -> tensor<?xf32>
    %16 = "linalg.fill"(%5, %15) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg113: f32, %arg114: f32):
      "linalg.yield"(%arg113) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %17:2 = "linalg.generic"(%12, %16, %14) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg110: f32, %arg111: f32, %arg112: i64):
      %142 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %143 = "arith.index_cast"(%142) : (index) -> i64
      %144 = "arith.maximumf"(%arg110, %arg111) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %145 = "arith.cmpf"(%arg110, %arg111) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %146 = "arith.select"(%145, %143, %arg112) : (i1, i64, i64) -> i64
      "linalg.yield"(%144, %146) : (f32, i64) -> ()
    }) : (tensor<?x3xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %18 = "tensor.expand_shape"(%17#0, %9) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %19 = "linalg.generic"(%12, %18, %10) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg107: f32, %arg108: f32, %arg109: f32):
      %141 = "arith.subf"(%arg107, %arg108) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%141) : (f32) -> ()
    }) : (tensor<?x3xf32>, tensor<?x1xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %20 = "linalg.generic"(%19, %10) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg105: f32, %arg106: f32):
      %140 = "math.exp"(%arg105) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%140) : (f32) -> ()
    }) : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %21 = "tensor.empty"(%9) : (index) -> tensor<?x1xf32>
    %22 = "linalg.fill"(%4, %21) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg103: f32, %arg104: f32):
      "linalg.yield"(%arg103) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %23 = "linalg.generic"(%20, %22) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg101: f32, %arg102: f32):
      %139 = "arith.addf"(%arg101, %arg102) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%139) : (f32) -> ()
    }) : (tensor<?x3xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %24 = "linalg.generic"(%20, %23, %10) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg98: f32, %arg99: f32, %arg100: f32):
      %138 = "arith.divf"(%arg98, %arg99) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%138) : (f32) -> ()
    }) : (tensor<?x3xf32>, tensor<?x1xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %25 = "tensor.dim"(%24, %0) : (tensor<?x3xf32>, index) -> index
    %26 = "tensor.empty"(%25) : (index) -> tensor<?x3xi64>
    %27 = "linalg.generic"(%26) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg97: i64):
      %136 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %137 = "arith.index_cast"(%136) : (index) -> i64
      "linalg.yield"(%137) : (i64) -> ()
    }) : (tensor<?x3xi64>) -> tensor<?x3xi64>
    %28:2 = "tm_tensor.sort"(%24, %27) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg93: f32, %arg94: f32, %arg95: i64, %arg96: i64):
      %135 = "arith.cmpf"(%arg93, %arg94) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%135) : (i1) -> ()
    }) : (tensor<?x3xf32>, tensor<?x3xi64>) -> (tensor<?x3xf32>, tensor<?x3xi64>)
    %29 = "tensor.dim"(%28#0, %0) : (tensor<?x3xf32>, index) -> index
    %30 = "tensor.extract_slice"(%28#0, %29) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x3xf32>, index) -> tensor<?x2xf32>
    %31 = "tensor.dim"(%28#1, %0) : (tensor<?x3xi64>, index) -> index
    %32 = "tensor.extract_slice"(%28#1, %31) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x3xi64>, index) -> tensor<?x2xi64>
    %33 = "arith.index_cast"(%9) : (index) -> i64
    %34 = "arith.cmpi"(%33, %3) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%34) <{msg = "negative values not allowed in new dimensions"}> : (i1) -> ()
    %35 = "tensor.empty"(%9) : (index) -> tensor<?x128xf32>
    %36 = "linalg.generic"(%6, %35) <{indexing_maps = [#map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg91: f32, %arg92: f32):
      "linalg.yield"(%arg91) : (f32) -> ()
    }) : (tensor<f32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %37 = "tensor.empty"(%31) : (index) -> tensor<?x2xi1>
    %38 = "linalg.generic"(%32, %37) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg89: i64, %arg90: i1):
      %134 = "arith.cmpi"(%arg89, %3) <{predicate = 0 : i64}> : (i64, i64) -> i1
      "linalg.yield"(%134) : (i1) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2xi1>) -> tensor<?x2xi1>
    %39 = "arith.cmpi"(%29, %31) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%39) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %40 = "tensor.empty"(%29) : (index) -> tensor<?x2xf32>
    %41 = "linalg.generic"(%30, %38, %40) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg86: f32, %arg87: i1, %arg88: f32):
      %132 = "arith.uitofp"(%arg87) : (i1) -> f32
      %133 = "arith.mulf"(%arg86, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%133) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xi1>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %42 = "tensor.empty"(%29) : (index) -> tensor<?x1xf32>
    %43 = "linalg.fill"(%4, %42) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg84: f32, %arg85: f32):
      "linalg.yield"(%arg84) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %44 = "linalg.generic"(%41, %43) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: f32, %arg83: f32):
      %131 = "arith.addf"(%arg82, %arg83) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%131) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %45 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %46 = "tensor.collapse_shape"(%45) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %47 = "tensor.empty"() : () -> tensor<128x64xf32>
    %48 = "linalg.transpose"(%46, %47) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg80: f32, %arg81: f32):
      "linalg.yield"(%arg80) : (f32) -> ()
    }) : (tensor<64x128xf32>, tensor<128x64xf32>) -> tensor<128x64xf32>
    %49 = "tensor.empty"(%9) : (index) -> tensor<?x64xf32>
    %50 = "linalg.fill"(%4, %49) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      "linalg.yield"(%arg78) : (f32) -> ()
    }) : (f32, tensor<?x64xf32>) -> tensor<?x64xf32>
    %51 = "linalg.matmul"(%arg0, %48, %50) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg75: f32, %arg76: f32, %arg77: f32):
      %129 = "arith.mulf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %130 = "arith.addf"(%arg77, %129) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%130) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %52 = "linalg.generic"(%51, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg73: f32, %arg74: f32):
      %127 = "arith.cmpf"(%arg73, %4) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (f32, f32) -> i1
      %128 = "arith.select"(%127, %arg73, %4) : (i1, f32, f32) -> f32
      "linalg.yield"(%128) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %53 = "linalg.generic"(%52, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg71: f32, %arg72: f32):
      %126 = "math.fpowi"(%arg71, %1) <{fastmath = #arith.fastmath<none>}> : (f32, i64) -> f32
      "linalg.yield"(%126) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %54 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %55 = "tensor.collapse_shape"(%54) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %56 = "tensor.empty"() : () -> tensor<64x128xf32>
    %57 = "linalg.transpose"(%55, %56) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg69: f32, %arg70: f32):
      "linalg.yield"(%arg69) : (f32) -> ()
    }) : (tensor<128x64xf32>, tensor<64x128xf32>) -> tensor<64x128xf32>
    %58 = "tensor.empty"(%9) : (index) -> tensor<?x128xf32>
    %59 = "linalg.fill"(%4, %58) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg67: f32, %arg68: f32):
      "linalg.yield"(%arg67) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %60 = "linalg.matmul"(%53, %57, %59) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg64: f32, %arg65: f32, %arg66: f32):
      %124 = "arith.mulf"(%arg64, %arg65) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %125 = "arith.addf"(%arg66, %124) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%125) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %61 = "arith.cmpi"(%29, %9) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%61) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %62 = "tensor.empty"(%29) : (index) -> tensor<?x128xf32>
    %63 = "linalg.generic"(%44, %60, %62) <{indexing_maps = [#map5, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg61: f32, %arg62: f32, %arg63: f32):
      %123 = "arith.mulf"(%arg61, %arg62) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%123) : (f32) -> ()
    }) : (tensor<?x1xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %64 = "arith.cmpi"(%9, %29) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%64) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %65 = "linalg.generic"(%36, %63, %35) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg58: f32, %arg59: f32, %arg60: f32):
      %122 = "arith.addf"(%arg58, %arg59) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%122) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %66 = "linalg.generic"(%32, %37) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg56: i64, %arg57: i1):
      %121 = "arith.cmpi"(%arg56, %2) <{predicate = 0 : i64}> : (i64, i64) -> i1
      "linalg.yield"(%121) : (i1) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2xi1>) -> tensor<?x2xi1>
    "cf.assert"(%39) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %67 = "linalg.generic"(%30, %66, %40) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg53: f32, %arg54: i1, %arg55: f32):
      %119 = "arith.uitofp"(%arg54) : (i1) -> f32
      %120 = "arith.mulf"(%arg53, %119) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%120) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xi1>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %68 = "linalg.generic"(%67, %43) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg51: f32, %arg52: f32):
      %118 = "arith.addf"(%arg51, %arg52) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%118) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %69 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %70 = "tensor.collapse_shape"(%69) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %71 = "linalg.transpose"(%70, %47) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg49: f32, %arg50: f32):
      "linalg.yield"(%arg49) : (f32) -> ()
    }) : (tensor<64x128xf32>, tensor<128x64xf32>) -> tensor<128x64xf32>
    %72 = "linalg.matmul"(%arg0, %71, %50) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg46: f32, %arg47: f32, %arg48: f32):
      %116 = "arith.mulf"(%arg46, %arg47) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %117 = "arith.addf"(%arg48, %116) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%117) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %73 = "linalg.generic"(%72, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg44: f32, %arg45: f32):
      %114 = "arith.cmpf"(%arg44, %4) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (f32, f32) -> i1
      %115 = "arith.select"(%114, %arg44, %4) : (i1, f32, f32) -> f32
      "linalg.yield"(%115) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %74 = "linalg.generic"(%73, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg42: f32, %arg43: f32):
      %113 = "math.fpowi"(%arg42, %1) <{fastmath = #arith.fastmath<none>}> : (f32, i64) -> f32
      "linalg.yield"(%113) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %75 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %76 = "tensor.collapse_shape"(%75) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %77 = "linalg.transpose"(%76, %56) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg40: f32, %arg41: f32):
      "linalg.yield"(%arg40) : (f32) -> ()
    }) : (tensor<128x64xf32>, tensor<64x128xf32>) -> tensor<64x128xf32>
    %78 = "linalg.matmul"(%74, %77, %59) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg37: f32, %arg38: f32, %arg39: f32):
      %111 = "arith.mulf"(%arg37, %arg38) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %112 = "arith.addf"(%arg39, %111) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%112) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "cf.assert"(%61) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %79 = "linalg.generic"(%68, %78, %62) <{indexing_maps = [#map5, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: f32, %arg35: f32, %arg36: f32):
      %110 = "arith.mulf"(%arg34, %arg35) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%110) : (f32) -> ()
    }) : (tensor<?x1xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "cf.assert"(%64) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %80 = "linalg.generic"(%65, %79, %35) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg31: f32, %arg32: f32, %arg33: f32):
      %109 = "arith.addf"(%arg31, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%109) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %81 = "linalg.generic"(%32, %37) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg29: i64, %arg30: i1):
      %108 = "arith.cmpi"(%arg29, %1) <{predicate = 0 : i64}> : (i64, i64) -> i1
      "linalg.yield"(%108) : (i1) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2xi1>) -> tensor<?x2xi1>
    "cf.assert"(%39) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %82 = "linalg.generic"(%30, %81, %40) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg26: f32, %arg27: i1, %arg28: f32):
      %106 = "arith.uitofp"(%arg27) : (i1) -> f32
      %107 = "arith.mulf"(%arg26, %106) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%107) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xi1>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %83 = "linalg.generic"(%82, %43) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg24: f32, %arg25: f32):
      %105 = "arith.addf"(%arg24, %arg25) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%105) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %84 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 2, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %85 = "tensor.collapse_shape"(%84) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %86 = "linalg.transpose"(%85, %47) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg22: f32, %arg23: f32):
      "linalg.yield"(%arg22) : (f32) -> ()
    }) : (tensor<64x128xf32>, tensor<128x64xf32>) -> tensor<128x64xf32>
    %87 = "linalg.matmul"(%arg0, %86, %50) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg19: f32, %arg20: f32, %arg21: f32):
      %103 = "arith.mulf"(%arg19, %arg20) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %104 = "arith.addf"(%arg21, %103) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%104) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %88 = "linalg.generic"(%87, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg17: f32, %arg18: f32):
      %101 = "arith.cmpf"(%arg17, %4) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (f32, f32) -> i1
      %102 = "arith.select"(%101, %arg17, %4) : (i1, f32, f32) -> f32
      "linalg.yield"(%102) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %89 = "linalg.generic"(%88, %49) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: f32):
      %100 = "math.fpowi"(%arg15, %1) <{fastmath = #arith.fastmath<none>}> : (f32, i64) -> f32
      "linalg.yield"(%100) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %90 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 2, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %91 = "tensor.collapse_shape"(%90) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %92 = "linalg.transpose"(%91, %56) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg13: f32, %arg14: f32):
      "linalg.yield"(%arg13) : (f32) -> ()
    }) : (tensor<128x64xf32>, tensor<64x128xf32>) -> tensor<64x128xf32>
    %93 = "linalg.matmul"(%89, %92, %59) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg10: f32, %arg11: f32, %arg12: f32):
      %98 = "arith.mulf"(%arg10, %arg11) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %99 = "arith.addf"(%arg12, %98) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%99) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "cf.assert"(%61) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %94 = "linalg.generic"(%83, %93, %62) <{indexing_maps = [#map5, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg7: f32, %arg8: f32, %arg9: f32):
      %97 = "arith.mulf"(%arg7, %arg8) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%97) : (f32) -> ()
    }) : (tensor<?x1xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "cf.assert"(%64) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %95 = "linalg.generic"(%80, %94, %35) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32):
      %96 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%96) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "func.return"(%95) : (tensor<?x128xf32>) -> ()
  }) : () -> ()
}) : () -> ()
