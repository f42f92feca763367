#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1) -> ()>
#map7 = affine_map<(d0) -> (d0, 0)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map12 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map13 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xbf16>, tensor<8x128x64xbf16>, tensor<8x128x128xbf16>, tensor<8x128xbf16>) -> tensor<?x128xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xbf16>, %arg1: tensor<8x128x64xbf16>, %arg2: tensor<8x128x128xbf16>, %arg3: tensor<8x128xbf16>):
    %0 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 2 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %6 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %7 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<bf16>}> : () -> tensor<bf16>
    %8 = "tensor.dim"(%arg0, %3) : (tensor<?x128xbf16>, index) -> index
    %9 = "arith.index_cast"(%8) : (index) -> i64
    %10 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %11 = "linalg.transpose"(%arg3, %10) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg102: bf16, %arg103: bf16):
      "linalg.yield"(%arg102) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %12 = "tensor.empty"(%8) : (index) -> tensor<?x8xf32>
    %13 = "linalg.fill"(%4, %12) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg100: f32, %arg101: f32):
      "linalg.yield"(%arg100) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %14 = "linalg.matmul"(%arg0, %11, %13) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg97: bf16, %arg98: bf16, %arg99: f32):
      %152 = "arith.extf"(%arg97) : (bf16) -> f32
      %153 = "arith.extf"(%arg98) : (bf16) -> f32
      %154 = "arith.mulf"(%152, %153) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %155 = "arith.addf"(%arg99, %154) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%155) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %15 = "tensor.empty"(%8) : (index) -> tensor<?x8xbf16>
    %16 = "linalg.generic"(%14, %15) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg95: f32, %arg96: bf16):
      %151 = "arith.truncf"(%arg95) : (f32) -> bf16
      "linalg.yield"(%151) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %17 = "linalg.generic"(%16, %12) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg93: bf16, %arg94: f32):
      %150 = "arith.extf"(%arg93) : (bf16) -> f32
      "linalg.yield"(%150) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %18 = "tensor.empty"(%8) : (index) -> tensor<?xi64>
    %19 = "linalg.fill"(%1, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg91: i64, %arg92: i64):
      "linalg.yield"(%arg91) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %20 = "tensor.empty"(%8) : (index) -> tensor<?xf32>
    %21 = "linalg.fill"(%5, %20) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg89: f32, %arg90: f32):
      "linalg.yield"(%arg89) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %22:2 = "linalg.generic"(%17, %21, %19) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg86: f32, %arg87: f32, %arg88: i64):
      %145 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %146 = "arith.index_cast"(%145) : (index) -> i64
      %147 = "arith.maximumf"(%arg86, %arg87) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %148 = "arith.cmpf"(%arg86, %arg87) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %149 = "arith.select"(%148, %146, %arg88) : (i1, i64, i64) -> i64
      "linalg.yield"(%147, %149) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %23 = "tensor.expand_shape"(%22#0, %8) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %24 = "linalg.generic"(%17, %23, %12) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg83: f32, %arg84: f32, %arg85: f32):
      %144 = "arith.subf"(%arg83, %arg84) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%144) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %25 = "linalg.generic"(%24, %12) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg81: f32, %arg82: f32):
      %143 = "math.exp"(%arg81) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %26 = "tensor.empty"(%8) : (index) -> tensor<?x1xf32>
    %27 = "linalg.fill"(%4, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg79: f32, %arg80: f32):
      "linalg.yield"(%arg79) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %28 = "linalg.generic"(%25, %27) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg77: f32, %arg78: f32):
      %142 = "arith.addf"(%arg77, %arg78) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%142) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %29 = "linalg.generic"(%25, %28, %12) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg74: f32, %arg75: f32, %arg76: f32):
      %141 = "arith.divf"(%arg74, %arg75) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%141) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %30 = "tensor.dim"(%29, %3) : (tensor<?x8xf32>, index) -> index
    %31 = "tensor.empty"(%30) : (index) -> tensor<?x8xi64>
    %32 = "linalg.generic"(%31) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg73: i64):
      %139 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %140 = "arith.index_cast"(%139) : (index) -> i64
      "linalg.yield"(%140) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %33:2 = "tm_tensor.sort"(%29, %32) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg69: f32, %arg70: f32, %arg71: i64, %arg72: i64):
      %138 = "arith.cmpf"(%arg69, %arg70) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%138) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %34 = "tensor.dim"(%33#0, %3) : (tensor<?x8xf32>, index) -> index
    %35 = "tensor.extract_slice"(%33#0, %34) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x2xf32>
    %36 = "tensor.dim"(%33#1, %3) : (tensor<?x8xi64>, index) -> index
    %37 = "tensor.extract_slice"(%33#1, %36) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %38 = "tensor.empty"(%34) : (index) -> tensor<?x1xf32>
    %39 = "linalg.fill"(%4, %38) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg67: f32, %arg68: f32):
      "linalg.yield"(%arg67) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %40 = "linalg.generic"(%35, %39) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg65: f32, %arg66: f32):
      %137 = "arith.addf"(%arg65, %arg66) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%137) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %41 = "tensor.empty"(%34) : (index) -> tensor<?x2xf32>
    %42 = "linalg.generic"(%35, %40, %41) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg62: f32, %arg63: f32, %arg64: f32):
      %136 = "arith.divf"(%arg62, %arg63) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%136) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %43 = "tensor.empty"(%34) : (index) -> tensor<?x2xbf16>
    %44 = "linalg.generic"(%42, %43) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg60: f32, %arg61: bf16):
      %135 = "arith.truncf"(%arg60) : (f32) -> bf16
      "linalg.yield"(%135) : (bf16) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xbf16>) -> tensor<?x2xbf16>
    %45 = "arith.cmpi"(%9, %1) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%45) <{msg = "negative values not allowed in new dimensions"}> : (i1) -> ()
    %46 = "tensor.empty"(%8) : (index) -> tensor<?x8xbf16>
    %47 = "linalg.generic"(%7, %46) <{indexing_maps = [#map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg58: bf16, %arg59: bf16):
      "linalg.yield"(%arg58) : (bf16) -> ()
    }) : (tensor<bf16>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %48 = "arith.muli"(%36, %2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
    %49 = "tensor.empty"(%48) : (index) -> tensor<?x1xi64>
    %50 = "linalg.fill"(%1, %49) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg56: i64, %arg57: i64):
      "linalg.yield"(%arg56) : (i64) -> ()
    }) : (i64, tensor<?x1xi64>) -> tensor<?x1xi64>
    %51 = "tensor.empty"(%48) : (index) -> tensor<?xbf16>
    %52 = "linalg.fill"(%0, %51) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg54: bf16, %arg55: bf16):
      "linalg.yield"(%arg54) : (bf16) -> ()
    }) : (bf16, tensor<?xbf16>) -> tensor<?xbf16>
    %53:3 = "linalg.generic"(%50, %50, %52) <{indexing_maps = [#map7, #map7, #map8], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 3>}> ({
    ^bb0(%arg51: i64, %arg52: i64, %arg53: bf16):
      %128 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %129 = "arith.remsi"(%128, %2) : (index, index) -> index
      %130 = "arith.divsi"(%128, %2) : (index, index) -> index
      %131 = "arith.remsi"(%130, %36) : (index, index) -> index
      %132 = "tensor.extract"(%37, %131, %129) : (tensor<?x2xi64>, index, index) -> i64
      %133 = "tensor.extract"(%44, %131, %129) : (tensor<?x2xbf16>, index, index) -> bf16
      %134 = "arith.index_cast"(%131) : (index) -> i64
      "linalg.yield"(%134, %132, %133) : (i64, i64, bf16) -> ()
    }) : (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xbf16>) -> (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xbf16>)
    %54 = "tensor.empty"(%48) : (index) -> tensor<?x2xi64>
    %55 = "linalg.fill"(%1, %54) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: i64, %arg50: i64):
      "linalg.yield"(%arg49) : (i64) -> ()
    }) : (i64, tensor<?x2xi64>) -> tensor<?x2xi64>
    %56 = "tensor.insert_slice"(%53#0, %55, %48) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %57 = "tensor.insert_slice"(%53#1, %56, %48) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 1>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x1xi64>, tensor<?x2xi64>, index) -> tensor<?x2xi64>
    %58 = "tm_tensor.scatter"(%53#2, %57, %47) <{dimension_map = array<i64: 0, 1>, operandSegmentSizes = array<i32: 2, 1>, unique_indices = false}> ({
    ^bb0(%arg47: bf16, %arg48: bf16):
      "tm_tensor.yield"(%arg47) : (bf16) -> ()
    }) : (tensor<?xbf16>, tensor<?x2xi64>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %59 = "tensor.expand_shape"(%arg2) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 8, 128, 128, 1>}> : (tensor<8x128x128xbf16>) -> tensor<8x128x128x1xbf16>
    %60 = "tensor.expand_shape"(%arg0, %8) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, -9223372036854775808, 128>}> : (tensor<?x128xbf16>, index) -> tensor<1x?x128xbf16>
    %61 = "tensor.empty"() : () -> tensor<128x8x128x1xbf16>
    %62 = "linalg.transpose"(%59, %61) <{permutation = array<i64: 2, 0, 1, 3>}> ({
    ^bb0(%arg45: bf16, %arg46: bf16):
      "linalg.yield"(%arg45) : (bf16) -> ()
    }) : (tensor<8x128x128x1xbf16>, tensor<128x8x128x1xbf16>) -> tensor<128x8x128x1xbf16>
    %63 = "tensor.collapse_shape"(%62) <{reassociation = [[0], [1, 2, 3]]}> : (tensor<128x8x128x1xbf16>) -> tensor<128x1024xbf16>
    %64 = "tensor.expand_shape"(%63) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, 128, 1024>}> : (tensor<128x1024xbf16>) -> tensor<1x128x1024xbf16>
    %65 = "tensor.empty"(%8) : (index) -> tensor<1x?x1024xf32>
    %66 = "linalg.fill"(%4, %65) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg43: f32, %arg44: f32):
      "linalg.yield"(%arg43) : (f32) -> ()
    }) : (f32, tensor<1x?x1024xf32>) -> tensor<1x?x1024xf32>
    %67 = "linalg.batch_matmul"(%60, %64, %66) <{indexing_maps = [#map9, #map10, #map11], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg40: bf16, %arg41: bf16, %arg42: f32):
      %124 = "arith.extf"(%arg40) : (bf16) -> f32
      %125 = "arith.extf"(%arg41) : (bf16) -> f32
      %126 = "arith.mulf"(%124, %125) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %127 = "arith.addf"(%arg42, %126) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%127) : (f32) -> ()
    }) : (tensor<1x?x128xbf16>, tensor<1x128x1024xbf16>, tensor<1x?x1024xf32>) -> tensor<1x?x1024xf32>
    %68 = "tensor.empty"(%8) : (index) -> tensor<1x?x1024xbf16>
    %69 = "linalg.generic"(%67, %68) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg38: f32, %arg39: bf16):
      %123 = "arith.truncf"(%arg38) : (f32) -> bf16
      "linalg.yield"(%123) : (bf16) -> ()
    }) : (tensor<1x?x1024xf32>, tensor<1x?x1024xbf16>) -> tensor<1x?x1024xbf16>
    %70 = "tensor.collapse_shape"(%69) <{reassociation = [[0, 1], [2]]}> : (tensor<1x?x1024xbf16>) -> tensor<?x1024xbf16>
    %71 = "tensor.expand_shape"(%70, %8) <{reassociation = [[0], [1, 2, 3]], static_output_shape = array<i64: -9223372036854775808, 1, 8, 128>}> : (tensor<?x1024xbf16>, index) -> tensor<?x1x8x128xbf16>
    %72 = "tensor.empty"(%8) : (index) -> tensor<?x8x128x1xbf16>
    %73 = "linalg.transpose"(%71, %72) <{permutation = array<i64: 0, 2, 3, 1>}> ({
    ^bb0(%arg36: bf16, %arg37: bf16):
      "linalg.yield"(%arg36) : (bf16) -> ()
    }) : (tensor<?x1x8x128xbf16>, tensor<?x8x128x1xbf16>) -> tensor<?x8x128x1xbf16>
    %74 = "tensor.collapse_shape"(%73) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x8x128x1xbf16>) -> tensor<?x8x128xbf16>
    %75 = "tensor.extract_slice"(%74, %8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 8, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x8x128xbf16>, index) -> tensor<?x8x64xbf16>
    %76 = "tensor.extract_slice"(%74, %8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 64>, static_sizes = array<i64: -9223372036854775808, 8, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x8x128xbf16>, index) -> tensor<?x8x64xbf16>
    %77 = "tensor.empty"(%8) : (index) -> tensor<?x8x64xf32>
    %78 = "linalg.generic"(%75, %77) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg34: bf16, %arg35: f32):
      %122 = "arith.extf"(%arg34) : (bf16) -> f32
      "linalg.yield"(%122) : (f32) -> ()
    }) : (tensor<?x8x64xbf16>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %79 = "linalg.generic"(%78, %77) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg32: f32, %arg33: f32):
      %118 = "arith.negf"(%arg32) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %119 = "math.exp"(%118) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %120 = "arith.addf"(%119, %6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %121 = "arith.divf"(%6, %120) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%121) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %80 = "linalg.generic"(%78, %79, %77) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg29: f32, %arg30: f32, %arg31: f32):
      %117 = "arith.mulf"(%arg29, %arg30) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%117) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x64xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %81 = "tensor.empty"(%8) : (index) -> tensor<?x8x64xbf16>
    %82 = "linalg.generic"(%80, %81) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg27: f32, %arg28: bf16):
      %116 = "arith.truncf"(%arg27) : (f32) -> bf16
      "linalg.yield"(%116) : (bf16) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x64xbf16>) -> tensor<?x8x64xbf16>
    %83 = "linalg.generic"(%82, %76, %81) <{indexing_maps = [#map12, #map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg24: bf16, %arg25: bf16, %arg26: bf16):
      %115 = "arith.mulf"(%arg24, %arg25) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%115) : (bf16) -> ()
    }) : (tensor<?x8x64xbf16>, tensor<?x8x64xbf16>, tensor<?x8x64xbf16>) -> tensor<?x8x64xbf16>
    %84 = "tensor.expand_shape"(%83, %8) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: -9223372036854775808, 8, 64, 1>}> : (tensor<?x8x64xbf16>, index) -> tensor<?x8x64x1xbf16>
    %85 = "tensor.expand_shape"(%arg1) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 8, 128, 64, 1>}> : (tensor<8x128x64xbf16>) -> tensor<8x128x64x1xbf16>
    %86 = "tensor.empty"(%8) : (index) -> tensor<8x?x64x1xbf16>
    %87 = "linalg.transpose"(%84, %86) <{permutation = array<i64: 1, 0, 2, 3>}> ({
    ^bb0(%arg22: bf16, %arg23: bf16):
      "linalg.yield"(%arg22) : (bf16) -> ()
    }) : (tensor<?x8x64x1xbf16>, tensor<8x?x64x1xbf16>) -> tensor<8x?x64x1xbf16>
    %88 = "tensor.collapse_shape"(%87) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<8x?x64x1xbf16>) -> tensor<8x?x64xbf16>
    %89 = "tensor.empty"() : () -> tensor<8x64x128x1xbf16>
    %90 = "linalg.transpose"(%85, %89) <{permutation = array<i64: 0, 2, 1, 3>}> ({
    ^bb0(%arg20: bf16, %arg21: bf16):
      "linalg.yield"(%arg20) : (bf16) -> ()
    }) : (tensor<8x128x64x1xbf16>, tensor<8x64x128x1xbf16>) -> tensor<8x64x128x1xbf16>
    %91 = "tensor.collapse_shape"(%90) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<8x64x128x1xbf16>) -> tensor<8x64x128xbf16>
    %92 = "tensor.empty"(%8) : (index) -> tensor<8x?x128xf32>
    %93 = "linalg.fill"(%4, %92) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg18: f32, %arg19: f32):
      "linalg.yield"(%arg18) : (f32) -> ()
    }) : (f32, tensor<8x?x128xf32>) -> tensor<8x?x128xf32>
    %94 = "linalg.batch_matmul"(%88, %91, %93) <{indexing_maps = [#map9, #map10, #map11], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg15: bf16, %arg16: bf16, %arg17: f32):
      %111 = "arith.extf"(%arg15) : (bf16) -> f32
      %112 = "arith.extf"(%arg16) : (bf16) -> f32
      %113 = "arith.mulf"(%111, %112) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %114 = "arith.addf"(%arg17, %113) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%114) : (f32) -> ()
    }) : (tensor<8x?x64xbf16>, tensor<8x64x128xbf16>, tensor<8x?x128xf32>) -> tensor<8x?x128xf32>
    %95 = "tensor.empty"(%8) : (index) -> tensor<8x?x128xbf16>
    %96 = "linalg.generic"(%94, %95) <{indexing_maps = [#map12, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg13: f32, %arg14: bf16):
      %110 = "arith.truncf"(%arg13) : (f32) -> bf16
      "linalg.yield"(%110) : (bf16) -> ()
    }) : (tensor<8x?x128xf32>, tensor<8x?x128xbf16>) -> tensor<8x?x128xbf16>
    %97 = "tensor.expand_shape"(%96, %8) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 8, -9223372036854775808, 1, 128>}> : (tensor<8x?x128xbf16>, index) -> tensor<8x?x1x128xbf16>
    %98 = "linalg.transpose"(%97, %72) <{permutation = array<i64: 1, 0, 3, 2>}> ({
    ^bb0(%arg11: bf16, %arg12: bf16):
      "linalg.yield"(%arg11) : (bf16) -> ()
    }) : (tensor<8x?x1x128xbf16>, tensor<?x8x128x1xbf16>) -> tensor<?x8x128x1xbf16>
    %99 = "tensor.collapse_shape"(%98) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x8x128x1xbf16>) -> tensor<?x8x128xbf16>
    %100 = "tensor.dim"(%58, %3) : (tensor<?x8xbf16>, index) -> index
    %101 = "tensor.expand_shape"(%58, %100) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 8, 1>}> : (tensor<?x8xbf16>, index) -> tensor<?x8x1xbf16>
    %102 = "arith.cmpi"(%8, %100) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%102) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %103 = "tensor.empty"(%8) : (index) -> tensor<?x8x128xbf16>
    %104 = "linalg.generic"(%99, %101, %103) <{indexing_maps = [#map12, #map13, #map12], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg8: bf16, %arg9: bf16, %arg10: bf16):
      %109 = "arith.mulf"(%arg8, %arg9) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%109) : (bf16) -> ()
    }) : (tensor<?x8x128xbf16>, tensor<?x8x1xbf16>, tensor<?x8x128xbf16>) -> tensor<?x8x128xbf16>
    %105 = "tensor.empty"(%8) : (index) -> tensor<?x128xbf16>
    %106 = "linalg.fill"(%0, %105) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg6: bf16, %arg7: bf16):
      "linalg.yield"(%arg6) : (bf16) -> ()
    }) : (bf16, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %107 = "linalg.generic"(%104, %106) <{indexing_maps = [#map12, #map], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg4: bf16, %arg5: bf16):
      %108 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%108) : (bf16) -> ()
    }) : (tensor<?x8x128xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    "func.return"(%107) : (tensor<?x128xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
