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
#map12 = affine_map<()[s0] -> (s0 * 2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xbf16>, tensor<8x128x64xbf16>, tensor<8x128x128xbf16>, tensor<8x128xbf16>) -> tensor<?x128xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xbf16>, %arg1: tensor<8x128x64xbf16>, %arg2: tensor<8x128x128xbf16>, %arg3: tensor<8x128xbf16>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %3 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %4 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %5 = "arith.constant"() <{value = 2 : index}> : () -> index
    %6 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %7 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %8 = "linalg.transpose"(%arg3, %7) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg93: bf16, %arg94: bf16):
      "linalg.yield"(%arg93) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %9 = "tensor.dim"(%arg0, %0) : (tensor<?x128xbf16>, index) -> index
    %10 = "tensor.empty"(%9) : (index) -> tensor<?x8xf32>
    %11 = "linalg.fill"(%2, %10) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg91: f32, %arg92: f32):
      "linalg.yield"(%arg91) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %12 = "linalg.matmul"(%arg0, %8, %11) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg88: bf16, %arg89: bf16, %arg90: f32):
      %158 = "arith.extf"(%arg88) : (bf16) -> f32
      %159 = "arith.extf"(%arg89) : (bf16) -> f32
      %160 = "arith.mulf"(%158, %159) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %161 = "arith.addf"(%arg90, %160) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%161) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %13 = "tensor.empty"(%9) : (index) -> tensor<?x8xbf16>
    %14 = "linalg.generic"(%12, %13) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg86: f32, %arg87: bf16):
      %157 = "arith.truncf"(%arg86) : (f32) -> bf16
      "linalg.yield"(%157) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %15 = "linalg.generic"(%14, %10) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg84: bf16, %arg85: f32):
      %156 = "arith.extf"(%arg84) : (bf16) -> f32
      "linalg.yield"(%156) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %16 = "tensor.empty"(%9) : (index) -> tensor<?xi64>
    %17 = "linalg.fill"(%1, %16) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: i64, %arg83: i64):
      "linalg.yield"(%arg82) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %18 = "tensor.empty"(%9) : (index) -> tensor<?xf32>
    %19 = "linalg.fill"(%3, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: f32, %arg81: f32):
      "linalg.yield"(%arg80) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %20:2 = "linalg.generic"(%15, %19, %17) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg77: f32, %arg78: f32, %arg79: i64):
      %151 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %152 = "arith.index_cast"(%151) : (index) -> i64
      %153 = "arith.maximumf"(%arg77, %arg78) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %154 = "arith.cmpf"(%arg77, %arg78) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %155 = "arith.select"(%154, %152, %arg79) : (i1, i64, i64) -> i64
      "linalg.yield"(%153, %155) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %21 = "tensor.expand_shape"(%20#0, %9) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %22 = "linalg.generic"(%15, %21, %10) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg74: f32, %arg75: f32, %arg76: f32):
      %150 = "arith.subf"(%arg74, %arg75) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%150) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %23 = "linalg.generic"(%22, %10) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg72: f32, %arg73: f32):
      %149 = "math.exp"(%arg72) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%149) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %24 = "tensor.empty"(%9) : (index) -> tensor<?x1xf32>
    %25 = "linalg.fill"(%2, %24) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: f32, %arg71: f32):
      "linalg.yield"(%arg70) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %26 = "linalg.generic"(%23, %25) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32):
      %148 = "arith.addf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%148) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %27 = "linalg.generic"(%23, %26, %10) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg65: f32, %arg66: f32, %arg67: f32):
      %147 = "arith.divf"(%arg65, %arg66) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%147) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %28 = "tensor.dim"(%27, %0) : (tensor<?x8xf32>, index) -> index
    %29 = "tensor.empty"(%28) : (index) -> tensor<?x8xi64>
    %30 = "linalg.generic"(%29) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg64: i64):
      %145 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %146 = "arith.index_cast"(%145) : (index) -> i64
      "linalg.yield"(%146) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %31:2 = "tm_tensor.sort"(%27, %30) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg60: f32, %arg61: f32, %arg62: i64, %arg63: i64):
      %144 = "arith.cmpf"(%arg60, %arg61) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%144) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %32 = "tensor.dim"(%31#0, %0) : (tensor<?x8xf32>, index) -> index
    %33 = "tensor.extract_slice"(%31#0, %32) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x2xf32>
    %34 = "tensor.dim"(%31#1, %0) : (tensor<?x8xi64>, index) -> index
    %35 = "tensor.extract_slice"(%31#1, %34) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %36 = "tensor.empty"(%32) : (index) -> tensor<?x1xf32>
    %37 = "linalg.fill"(%2, %36) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg58: f32, %arg59: f32):
      "linalg.yield"(%arg58) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %38 = "linalg.generic"(%33, %37) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg56: f32, %arg57: f32):
      %143 = "arith.addf"(%arg56, %arg57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %39 = "tensor.empty"(%32) : (index) -> tensor<?x2xf32>
    %40 = "linalg.generic"(%33, %38, %39) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg53: f32, %arg54: f32, %arg55: f32):
      %142 = "arith.divf"(%arg53, %arg54) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%142) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %41 = "tensor.empty"(%32) : (index) -> tensor<?x2xbf16>
    %42 = "linalg.generic"(%40, %41) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg51: f32, %arg52: bf16):
      %141 = "arith.truncf"(%arg51) : (f32) -> bf16
      "linalg.yield"(%141) : (bf16) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xbf16>) -> tensor<?x2xbf16>
    %43 = "tensor.empty"(%34) : (index) -> tensor<?x2x128x128xbf16>
    %44 = "linalg.generic"(%35, %43) <{indexing_maps = [#map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: i64, %arg50: bf16):
      %134 = "arith.cmpi"(%arg49, %1) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %135 = "arith.addi"(%arg49, %4) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %136 = "arith.select"(%134, %135, %arg49) : (i1, i64, i64) -> i64
      %137 = "arith.index_cast"(%136) : (i64) -> index
      %138 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %139 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %140 = "tensor.extract"(%arg2, %137, %138, %139) : (tensor<8x128x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%140) : (bf16) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2x128x128xbf16>) -> tensor<?x2x128x128xbf16>
    %45 = "tensor.expand_shape"(%arg0, %9) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x1x128xbf16>
    %46 = "tensor.empty"(%34) : (index) -> tensor<?x128x2x128xbf16>
    %47 = "linalg.transpose"(%44, %46) <{permutation = array<i64: 0, 3, 1, 2>}> ({
    ^bb0(%arg47: bf16, %arg48: bf16):
      "linalg.yield"(%arg47) : (bf16) -> ()
    }) : (tensor<?x2x128x128xbf16>, tensor<?x128x2x128xbf16>) -> tensor<?x128x2x128xbf16>
    %48 = "tensor.collapse_shape"(%47) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x128x2x128xbf16>) -> tensor<?x128x256xbf16>
    %49 = "arith.index_cast"(%9) : (index) -> i64
    %50 = "arith.index_cast"(%34) : (index) -> i64
    %51 = "arith.cmpi"(%49, %50) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%51) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %52 = "tensor.empty"(%9) : (index) -> tensor<?x1x256xf32>
    %53 = "linalg.fill"(%2, %52) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg45: f32, %arg46: f32):
      "linalg.yield"(%arg45) : (f32) -> ()
    }) : (f32, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %54 = "linalg.batch_matmul"(%45, %48, %53) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg42: bf16, %arg43: bf16, %arg44: f32):
      %130 = "arith.extf"(%arg42) : (bf16) -> f32
      %131 = "arith.extf"(%arg43) : (bf16) -> f32
      %132 = "arith.mulf"(%130, %131) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %133 = "arith.addf"(%arg44, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%133) : (f32) -> ()
    }) : (tensor<?x1x128xbf16>, tensor<?x128x256xbf16>, tensor<?x1x256xf32>) -> tensor<?x1x256xf32>
    %55 = "tensor.empty"(%9) : (index) -> tensor<?x1x256xbf16>
    %56 = "linalg.generic"(%54, %55) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg40: f32, %arg41: bf16):
      %129 = "arith.truncf"(%arg40) : (f32) -> bf16
      "linalg.yield"(%129) : (bf16) -> ()
    }) : (tensor<?x1x256xf32>, tensor<?x1x256xbf16>) -> tensor<?x1x256xbf16>
    %57 = "tensor.expand_shape"(%56, %9) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: -9223372036854775808, 1, 2, 128>}> : (tensor<?x1x256xbf16>, index) -> tensor<?x1x2x128xbf16>
    %58 = "tensor.empty"(%9) : (index) -> tensor<?x2x128x1xbf16>
    %59 = "linalg.transpose"(%57, %58) <{permutation = array<i64: 0, 2, 3, 1>}> ({
    ^bb0(%arg38: bf16, %arg39: bf16):
      "linalg.yield"(%arg38) : (bf16) -> ()
    }) : (tensor<?x1x2x128xbf16>, tensor<?x2x128x1xbf16>) -> tensor<?x2x128x1xbf16>
    %60 = "tensor.collapse_shape"(%59) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x2x128x1xbf16>) -> tensor<?x2x128xbf16>
    %61 = "tensor.extract_slice"(%60, %9) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xbf16>, index) -> tensor<?x2x64xbf16>
    %62 = "tensor.extract_slice"(%60, %9) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 64>, static_sizes = array<i64: -9223372036854775808, 2, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xbf16>, index) -> tensor<?x2x64xbf16>
    %63 = "tensor.empty"(%9) : (index) -> tensor<?x2x64xf32>
    %64 = "linalg.generic"(%61, %63) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg36: bf16, %arg37: f32):
      %128 = "arith.extf"(%arg36) : (bf16) -> f32
      "linalg.yield"(%128) : (f32) -> ()
    }) : (tensor<?x2x64xbf16>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %65 = "linalg.generic"(%64, %63) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg34: f32, %arg35: f32):
      %124 = "arith.negf"(%arg34) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %125 = "math.exp"(%124) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %126 = "arith.addf"(%125, %6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %127 = "arith.divf"(%6, %126) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%127) : (f32) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %66 = "linalg.generic"(%64, %65, %63) <{indexing_maps = [#map11, #map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg31: f32, %arg32: f32, %arg33: f32):
      %123 = "arith.mulf"(%arg31, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%123) : (f32) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xf32>, tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %67 = "tensor.empty"(%9) : (index) -> tensor<?x2x64xbf16>
    %68 = "linalg.generic"(%66, %67) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg29: f32, %arg30: bf16):
      %122 = "arith.truncf"(%arg29) : (f32) -> bf16
      "linalg.yield"(%122) : (bf16) -> ()
    }) : (tensor<?x2x64xf32>, tensor<?x2x64xbf16>) -> tensor<?x2x64xbf16>
    %69 = "linalg.generic"(%68, %62, %67) <{indexing_maps = [#map11, #map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg26: bf16, %arg27: bf16, %arg28: bf16):
      %121 = "arith.mulf"(%arg26, %arg27) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%121) : (bf16) -> ()
    }) : (tensor<?x2x64xbf16>, tensor<?x2x64xbf16>, tensor<?x2x64xbf16>) -> tensor<?x2x64xbf16>
    %70 = "tensor.empty"(%34) : (index) -> tensor<?x2x128x64xbf16>
    %71 = "linalg.generic"(%35, %70) <{indexing_maps = [#map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg24: i64, %arg25: bf16):
      %114 = "arith.cmpi"(%arg24, %1) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %115 = "arith.addi"(%arg24, %4) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %116 = "arith.select"(%114, %115, %arg24) : (i1, i64, i64) -> i64
      %117 = "arith.index_cast"(%116) : (i64) -> index
      %118 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %119 = "linalg.index"() <{dim = 3 : i64}> : () -> index
      %120 = "tensor.extract"(%arg1, %117, %118, %119) : (tensor<8x128x64xbf16>, index, index, index) -> bf16
      "linalg.yield"(%120) : (bf16) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2x128x64xbf16>) -> tensor<?x2x128x64xbf16>
    %72 = "tensor.collapse_shape"(%69) <{reassociation = [[0, 1], [2]]}> : (tensor<?x2x64xbf16>) -> tensor<?x64xbf16>
    %73 = "affine.apply"(%9) <{map = #map12}> : (index) -> index
    %74 = "tensor.expand_shape"(%72, %73) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 64>}> : (tensor<?x64xbf16>, index) -> tensor<?x1x64xbf16>
    %75 = "tensor.empty"(%34) : (index) -> tensor<?x2x64x128xbf16>
    %76 = "linalg.transpose"(%71, %75) <{permutation = array<i64: 0, 1, 3, 2>}> ({
    ^bb0(%arg22: bf16, %arg23: bf16):
      "linalg.yield"(%arg22) : (bf16) -> ()
    }) : (tensor<?x2x128x64xbf16>, tensor<?x2x64x128xbf16>) -> tensor<?x2x64x128xbf16>
    %77 = "tensor.collapse_shape"(%76) <{reassociation = [[0, 1], [2], [3]]}> : (tensor<?x2x64x128xbf16>) -> tensor<?x64x128xbf16>
    %78 = "affine.apply"(%34) <{map = #map12}> : (index) -> index
    %79 = "arith.index_cast"(%73) : (index) -> i64
    %80 = "arith.index_cast"(%78) : (index) -> i64
    %81 = "arith.cmpi"(%79, %80) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%81) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %82 = "tensor.empty"(%73) : (index) -> tensor<?x1x128xf32>
    %83 = "linalg.fill"(%2, %82) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg20: f32, %arg21: f32):
      "linalg.yield"(%arg20) : (f32) -> ()
    }) : (f32, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %84 = "linalg.batch_matmul"(%74, %77, %83) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg17: bf16, %arg18: bf16, %arg19: f32):
      %110 = "arith.extf"(%arg17) : (bf16) -> f32
      %111 = "arith.extf"(%arg18) : (bf16) -> f32
      %112 = "arith.mulf"(%110, %111) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %113 = "arith.addf"(%arg19, %112) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%113) : (f32) -> ()
    }) : (tensor<?x1x64xbf16>, tensor<?x64x128xbf16>, tensor<?x1x128xf32>) -> tensor<?x1x128xf32>
    %85 = "tensor.empty"(%73) : (index) -> tensor<?x1x128xbf16>
    %86 = "linalg.generic"(%84, %85) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: bf16):
      %109 = "arith.truncf"(%arg15) : (f32) -> bf16
      "linalg.yield"(%109) : (bf16) -> ()
    }) : (tensor<?x1x128xf32>, tensor<?x1x128xbf16>) -> tensor<?x1x128xbf16>
    %87 = "arith.divsi"(%73, %5) : (index, index) -> index
    %88 = "tensor.expand_shape"(%86, %87) <{reassociation = [[0, 1], [2], [3]], static_output_shape = array<i64: -9223372036854775808, 2, 1, 128>}> : (tensor<?x1x128xbf16>, index) -> tensor<?x2x1x128xbf16>
    %89 = "tensor.empty"(%87) : (index) -> tensor<?x2x128x1xbf16>
    %90 = "linalg.transpose"(%88, %89) <{permutation = array<i64: 0, 1, 3, 2>}> ({
    ^bb0(%arg13: bf16, %arg14: bf16):
      "linalg.yield"(%arg13) : (bf16) -> ()
    }) : (tensor<?x2x1x128xbf16>, tensor<?x2x128x1xbf16>) -> tensor<?x2x128x1xbf16>
    %91 = "tensor.collapse_shape"(%90) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x2x128x1xbf16>) -> tensor<?x2x128xbf16>
    %92 = "tensor.empty"(%87) : (index) -> tensor<?x128x2xbf16>
    %93 = "linalg.transpose"(%91, %92) <{permutation = array<i64: 0, 2, 1>}> ({
    ^bb0(%arg11: bf16, %arg12: bf16):
      "linalg.yield"(%arg11) : (bf16) -> ()
    }) : (tensor<?x2x128xbf16>, tensor<?x128x2xbf16>) -> tensor<?x128x2xbf16>
    %94 = "tensor.expand_shape"(%42, %32) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2, 1>}> : (tensor<?x2xbf16>, index) -> tensor<?x2x1xbf16>
    %95 = "arith.index_cast"(%87) : (index) -> i64
    %96 = "arith.index_cast"(%32) : (index) -> i64
    %97 = "arith.cmpi"(%95, %96) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%97) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %98 = "tensor.empty"(%87) : (index) -> tensor<?x128x1xf32>
    %99 = "linalg.fill"(%2, %98) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg9: f32, %arg10: f32):
      "linalg.yield"(%arg9) : (f32) -> ()
    }) : (f32, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %100 = "linalg.batch_matmul"(%93, %94, %99) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg6: bf16, %arg7: bf16, %arg8: f32):
      %105 = "arith.extf"(%arg6) : (bf16) -> f32
      %106 = "arith.extf"(%arg7) : (bf16) -> f32
      %107 = "arith.mulf"(%105, %106) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %108 = "arith.addf"(%arg8, %107) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%108) : (f32) -> ()
    }) : (tensor<?x128x2xbf16>, tensor<?x2x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %101 = "tensor.empty"(%87) : (index) -> tensor<?x128x1xbf16>
    %102 = "linalg.generic"(%100, %101) <{indexing_maps = [#map11, #map11], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg4: f32, %arg5: bf16):
      %104 = "arith.truncf"(%arg4) : (f32) -> bf16
      "linalg.yield"(%104) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %103 = "tensor.collapse_shape"(%102) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    "func.return"(%103) : (tensor<?x128xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
