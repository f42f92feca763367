#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map7 = affine_map<()[s0] -> (s0 * 8)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1, d2) -> (d0)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<1x?x2048xbf16>, tensor<128x2048x768xbf16>, tensor<128x1536x2048xbf16>, tensor<128x2048xbf16>) -> tensor<1x?x2048xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<1x?x2048xbf16>, %arg1: tensor<128x2048x768xbf16>, %arg2: tensor<128x1536x2048xbf16>, %arg3: tensor<128x2048xbf16>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 127 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %3 = "arith.constant"() <{value = 1 : index}> : () -> index
    %4 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %6 = "arith.constant"() <{value = 128 : i64}> : () -> i64
    %7 = "arith.constant"() <{value = 8 : index}> : () -> index
    %8 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %9 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %10 = "tensor.dim"(%arg0, %3) : (tensor<1x?x2048xbf16>, index) -> index
    %11 = "arith.index_cast"(%10) : (index) -> i64
    %12 = "tensor.collapse_shape"(%arg0) <{reassociation = [[0, 1], [2]]}> : (tensor<1x?x2048xbf16>) -> tensor<?x2048xbf16>
    %13 = "tensor.empty"() : () -> tensor<2048x128xbf16>
    %14 = "linalg.transpose"(%arg3, %13) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg86: bf16, %arg87: bf16):
      "linalg.yield"(%arg86) : (bf16) -> ()
    }) : (tensor<128x2048xbf16>, tensor<2048x128xbf16>) -> tensor<2048x128xbf16>
    %15 = "tensor.empty"(%10) : (index) -> tensor<?x128xf32>
    %16 = "linalg.fill"(%4, %15) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg84: f32, %arg85: f32):
      "linalg.yield"(%arg84) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %17 = "linalg.matmul"(%12, %14, %16) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg81: bf16, %arg82: bf16, %arg83: f32):
      %159 = "arith.extf"(%arg81) : (bf16) -> f32
      %160 = "arith.extf"(%arg82) : (bf16) -> f32
      %161 = "arith.mulf"(%159, %160) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %162 = "arith.addf"(%arg83, %161) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%162) : (f32) -> ()
    }) : (tensor<?x2048xbf16>, tensor<2048x128xbf16>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %18 = "tensor.empty"(%10) : (index) -> tensor<?x128xbf16>
    %19 = "linalg.generic"(%17, %18) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg79: f32, %arg80: bf16):
      %158 = "arith.truncf"(%arg79) : (f32) -> bf16
      "linalg.yield"(%158) : (bf16) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %20 = "linalg.generic"(%19, %15) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg77: bf16, %arg78: f32):
      %157 = "arith.extf"(%arg77) : (bf16) -> f32
      "linalg.yield"(%157) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %21 = "tensor.empty"(%10) : (index) -> tensor<?xi64>
    %22 = "linalg.fill"(%2, %21) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg75: i64, %arg76: i64):
      "linalg.yield"(%arg75) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %23 = "tensor.empty"(%10) : (index) -> tensor<?xf32>
    %24 = "linalg.fill"(%5, %23) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg73: f32, %arg74: f32):
      "linalg.yield"(%arg73) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %25:2 = "linalg.generic"(%20, %24, %22) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg70: f32, %arg71: f32, %arg72: i64):
      %152 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %153 = "arith.index_cast"(%152) : (index) -> i64
      %154 = "arith.maximumf"(%arg70, %arg71) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %155 = "arith.cmpf"(%arg70, %arg71) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %156 = "arith.select"(%155, %153, %arg72) : (i1, i64, i64) -> i64
      "linalg.yield"(%154, %156) : (f32, i64) -> ()
    }) : (tensor<?x128xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %26 = "tensor.expand_shape"(%25#0, %10) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %27 = "linalg.generic"(%20, %26, %15) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg67: f32, %arg68: f32, %arg69: f32):
      %151 = "arith.subf"(%arg67, %arg68) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%151) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %28 = "linalg.generic"(%27, %15) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg65: f32, %arg66: f32):
      %150 = "math.exp"(%arg65) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%150) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %29 = "tensor.empty"(%10) : (index) -> tensor<?x1xf32>
    %30 = "linalg.fill"(%4, %29) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg63: f32, %arg64: f32):
      "linalg.yield"(%arg63) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %31 = "linalg.generic"(%28, %30) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg61: f32, %arg62: f32):
      %149 = "arith.addf"(%arg61, %arg62) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%149) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %32 = "linalg.generic"(%28, %31, %15) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg58: f32, %arg59: f32, %arg60: f32):
      %148 = "arith.divf"(%arg58, %arg59) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%148) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x1xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %33 = "tensor.dim"(%32, %0) : (tensor<?x128xf32>, index) -> index
    %34 = "tensor.empty"(%33) : (index) -> tensor<?x128xi64>
    %35 = "linalg.generic"(%34) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg57: i64):
      %146 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %147 = "arith.index_cast"(%146) : (index) -> i64
      "linalg.yield"(%147) : (i64) -> ()
    }) : (tensor<?x128xi64>) -> tensor<?x128xi64>
    %36:2 = "tm_tensor.sort"(%32, %35) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg53: f32, %arg54: f32, %arg55: i64, %arg56: i64):
      %145 = "arith.cmpf"(%arg53, %arg54) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%145) : (i1) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xi64>) -> (tensor<?x128xf32>, tensor<?x128xi64>)
    %37 = "tensor.dim"(%36#0, %0) : (tensor<?x128xf32>, index) -> index
    %38 = "tensor.extract_slice"(%36#0, %37) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 8>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xf32>, index) -> tensor<?x8xf32>
    %39 = "tensor.dim"(%36#1, %0) : (tensor<?x128xi64>, index) -> index
    %40 = "tensor.extract_slice"(%36#1, %39) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 8>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xi64>, index) -> tensor<?x8xi64>
    %41 = "tensor.empty"(%37) : (index) -> tensor<?x1xf32>
    %42 = "linalg.fill"(%4, %41) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg51: f32, %arg52: f32):
      "linalg.yield"(%arg51) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %43 = "linalg.generic"(%38, %42) <{indexing_maps = [#map3, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: f32, %arg50: f32):
      %144 = "arith.addf"(%arg49, %arg50) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%144) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %44 = "tensor.empty"(%37) : (index) -> tensor<?x8xf32>
    %45 = "linalg.generic"(%38, %43, %44) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg46: f32, %arg47: f32, %arg48: f32):
      %143 = "arith.divf"(%arg46, %arg47) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%143) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %46 = "tensor.empty"(%37) : (index) -> tensor<?x8xbf16>
    %47 = "linalg.generic"(%45, %46) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg44: f32, %arg45: bf16):
      %142 = "arith.truncf"(%arg44) : (f32) -> bf16
      "linalg.yield"(%142) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %48 = "tensor.expand_shape"(%12, %10) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 2048>}> : (tensor<?x2048xbf16>, index) -> tensor<?x1x2048xbf16>
    %49 = "arith.cmpi"(%11, %2) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%49) <{msg = "unimplemented: dynamic negative broadcast sizes"}> : (i1) -> ()
    %50 = "tensor.empty"(%10) : (index) -> tensor<?x8x2048xbf16>
    %51 = "linalg.generic"(%50) <{indexing_maps = [#map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg43: bf16):
      %137 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %138 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %139 = "arith.cmpi"(%10, %3) <{predicate = 0 : i64}> : (index, index) -> i1
      %140 = "arith.select"(%139, %0, %137) : (i1, index, index) -> index
      %141 = "tensor.extract"(%48, %140, %0, %138) : (tensor<?x1x2048xbf16>, index, index, index) -> bf16
      "linalg.yield"(%141) : (bf16) -> ()
    }) : (tensor<?x8x2048xbf16>) -> tensor<?x8x2048xbf16>
    %52 = "tensor.collapse_shape"(%51) <{reassociation = [[0, 1], [2]]}> : (tensor<?x8x2048xbf16>) -> tensor<?x2048xbf16>
    %53 = "tensor.collapse_shape"(%47) <{reassociation = [[0, 1]]}> : (tensor<?x8xbf16>) -> tensor<?xbf16>
    %54 = "tensor.collapse_shape"(%40) <{reassociation = [[0, 1]]}> : (tensor<?x8xi64>) -> tensor<?xi64>
    %55 = "affine.apply"(%39) <{map = #map7}> : (index) -> index
    %56 = "tensor.empty"(%55) : (index) -> tensor<?xi64>
    %57 = "linalg.generic"(%54, %56) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg41: i64, %arg42: i64):
      %135 = "arith.maxsi"(%arg41, %2) : (i64, i64) -> i64
      %136 = "arith.minsi"(%135, %1) : (i64, i64) -> i64
      "linalg.yield"(%136) : (i64) -> ()
    }) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
    %58 = "tensor.dim"(%57, %0) : (tensor<?xi64>, index) -> index
    %59 = "tensor.empty"(%58) : (index) -> tensor<?x1536x2048xbf16>
    %60 = "linalg.generic"(%57, %59) <{indexing_maps = [#map9, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg39: i64, %arg40: bf16):
      %128 = "arith.cmpi"(%arg39, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %129 = "arith.addi"(%arg39, %6) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %130 = "arith.select"(%128, %129, %arg39) : (i1, i64, i64) -> i64
      %131 = "arith.index_cast"(%130) : (i64) -> index
      %132 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %133 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %134 = "tensor.extract"(%arg2, %131, %132, %133) : (tensor<128x1536x2048xbf16>, index, index, index) -> bf16
      "linalg.yield"(%134) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x1536x2048xbf16>) -> tensor<?x1536x2048xbf16>
    %61 = "affine.apply"(%10) <{map = #map7}> : (index) -> index
    %62 = "tensor.expand_shape"(%52, %61) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2048, 1>}> : (tensor<?x2048xbf16>, index) -> tensor<?x2048x1xbf16>
    %63 = "arith.index_cast"(%58) : (index) -> i64
    %64 = "arith.index_cast"(%61) : (index) -> i64
    %65 = "arith.cmpi"(%63, %64) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%65) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %66 = "tensor.empty"(%58) : (index) -> tensor<?x1536x1xf32>
    %67 = "linalg.fill"(%4, %66) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: f32, %arg38: f32):
      "linalg.yield"(%arg37) : (f32) -> ()
    }) : (f32, tensor<?x1536x1xf32>) -> tensor<?x1536x1xf32>
    %68 = "linalg.batch_matmul"(%60, %62, %67) <{indexing_maps = [#map10, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: bf16, %arg35: bf16, %arg36: f32):
      %124 = "arith.extf"(%arg34) : (bf16) -> f32
      %125 = "arith.extf"(%arg35) : (bf16) -> f32
      %126 = "arith.mulf"(%124, %125) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %127 = "arith.addf"(%arg36, %126) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%127) : (f32) -> ()
    }) : (tensor<?x1536x2048xbf16>, tensor<?x2048x1xbf16>, tensor<?x1536x1xf32>) -> tensor<?x1536x1xf32>
    %69 = "tensor.empty"(%58) : (index) -> tensor<?x1536x1xbf16>
    %70 = "linalg.generic"(%68, %69) <{indexing_maps = [#map6, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg32: f32, %arg33: bf16):
      %123 = "arith.truncf"(%arg32) : (f32) -> bf16
      "linalg.yield"(%123) : (bf16) -> ()
    }) : (tensor<?x1536x1xf32>, tensor<?x1536x1xbf16>) -> tensor<?x1536x1xbf16>
    %71 = "tensor.collapse_shape"(%70) <{reassociation = [[0], [1, 2]]}> : (tensor<?x1536x1xbf16>) -> tensor<?x1536xbf16>
    %72 = "tensor.extract_slice"(%71, %58) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 768>, static_strides = array<i64: 1, 1>}> : (tensor<?x1536xbf16>, index) -> tensor<?x768xbf16>
    %73 = "tensor.extract_slice"(%71, %58) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 768>, static_sizes = array<i64: -9223372036854775808, 768>, static_strides = array<i64: 1, 1>}> : (tensor<?x1536xbf16>, index) -> tensor<?x768xbf16>
    %74 = "tensor.empty"(%58) : (index) -> tensor<?x768xf32>
    %75 = "linalg.generic"(%72, %74) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg30: bf16, %arg31: f32):
      %122 = "arith.extf"(%arg30) : (bf16) -> f32
      "linalg.yield"(%122) : (f32) -> ()
    }) : (tensor<?x768xbf16>, tensor<?x768xf32>) -> tensor<?x768xf32>
    %76 = "linalg.generic"(%75, %74) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: f32, %arg29: f32):
      %118 = "arith.negf"(%arg28) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %119 = "math.exp"(%118) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %120 = "arith.addf"(%119, %9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %121 = "arith.divf"(%9, %120) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%121) : (f32) -> ()
    }) : (tensor<?x768xf32>, tensor<?x768xf32>) -> tensor<?x768xf32>
    %77 = "linalg.generic"(%75, %76, %74) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg25: f32, %arg26: f32, %arg27: f32):
      %117 = "arith.mulf"(%arg25, %arg26) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%117) : (f32) -> ()
    }) : (tensor<?x768xf32>, tensor<?x768xf32>, tensor<?x768xf32>) -> tensor<?x768xf32>
    %78 = "tensor.empty"(%58) : (index) -> tensor<?x768xbf16>
    %79 = "linalg.generic"(%77, %78) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg23: f32, %arg24: bf16):
      %116 = "arith.truncf"(%arg23) : (f32) -> bf16
      "linalg.yield"(%116) : (bf16) -> ()
    }) : (tensor<?x768xf32>, tensor<?x768xbf16>) -> tensor<?x768xbf16>
    %80 = "linalg.generic"(%79, %73, %78) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg20: bf16, %arg21: bf16, %arg22: bf16):
      %115 = "arith.mulf"(%arg20, %arg21) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%115) : (bf16) -> ()
    }) : (tensor<?x768xbf16>, tensor<?x768xbf16>, tensor<?x768xbf16>) -> tensor<?x768xbf16>
    %81 = "tensor.empty"(%58) : (index) -> tensor<?x2048x768xbf16>
    %82 = "linalg.generic"(%57, %81) <{indexing_maps = [#map9, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg18: i64, %arg19: bf16):
      %108 = "arith.cmpi"(%arg18, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %109 = "arith.addi"(%arg18, %6) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %110 = "arith.select"(%108, %109, %arg18) : (i1, i64, i64) -> i64
      %111 = "arith.index_cast"(%110) : (i64) -> index
      %112 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %113 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %114 = "tensor.extract"(%arg1, %111, %112, %113) : (tensor<128x2048x768xbf16>, index, index, index) -> bf16
      "linalg.yield"(%114) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x2048x768xbf16>) -> tensor<?x2048x768xbf16>
    %83 = "tensor.expand_shape"(%80, %58) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 768, 1>}> : (tensor<?x768xbf16>, index) -> tensor<?x768x1xbf16>
    %84 = "tensor.empty"(%58) : (index) -> tensor<?x2048x1xf32>
    %85 = "linalg.fill"(%4, %84) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg16: f32, %arg17: f32):
      "linalg.yield"(%arg16) : (f32) -> ()
    }) : (f32, tensor<?x2048x1xf32>) -> tensor<?x2048x1xf32>
    %86 = "linalg.batch_matmul"(%82, %83, %85) <{indexing_maps = [#map10, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg13: bf16, %arg14: bf16, %arg15: f32):
      %104 = "arith.extf"(%arg13) : (bf16) -> f32
      %105 = "arith.extf"(%arg14) : (bf16) -> f32
      %106 = "arith.mulf"(%104, %105) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %107 = "arith.addf"(%arg15, %106) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%107) : (f32) -> ()
    }) : (tensor<?x2048x768xbf16>, tensor<?x768x1xbf16>, tensor<?x2048x1xf32>) -> tensor<?x2048x1xf32>
    %87 = "tensor.empty"(%58) : (index) -> tensor<?x2048x1xbf16>
    %88 = "linalg.generic"(%86, %87) <{indexing_maps = [#map6, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg11: f32, %arg12: bf16):
      %103 = "arith.truncf"(%arg11) : (f32) -> bf16
      "linalg.yield"(%103) : (bf16) -> ()
    }) : (tensor<?x2048x1xf32>, tensor<?x2048x1xbf16>) -> tensor<?x2048x1xbf16>
    %89 = "tensor.collapse_shape"(%88) <{reassociation = [[0], [1, 2]]}> : (tensor<?x2048x1xbf16>) -> tensor<?x2048xbf16>
    %90 = "affine.apply"(%37) <{map = #map7}> : (index) -> index
    %91 = "tensor.expand_shape"(%53, %90) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xbf16>, index) -> tensor<?x1xbf16>
    %92 = "arith.cmpi"(%58, %90) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%92) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %93 = "tensor.empty"(%58) : (index) -> tensor<?x2048xbf16>
    %94 = "linalg.generic"(%89, %91, %93) <{indexing_maps = [#map3, #map5, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg8: bf16, %arg9: bf16, %arg10: bf16):
      %102 = "arith.mulf"(%arg8, %arg9) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%102) : (bf16) -> ()
    }) : (tensor<?x2048xbf16>, tensor<?x1xbf16>, tensor<?x2048xbf16>) -> tensor<?x2048xbf16>
    %95 = "arith.divsi"(%58, %7) : (index, index) -> index
    %96 = "tensor.expand_shape"(%94, %95) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: -9223372036854775808, 8, 2048>}> : (tensor<?x2048xbf16>, index) -> tensor<?x8x2048xbf16>
    %97 = "tensor.empty"(%95) : (index) -> tensor<?x2048xbf16>
    %98 = "linalg.fill"(%8, %97) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg6: bf16, %arg7: bf16):
      "linalg.yield"(%arg6) : (bf16) -> ()
    }) : (bf16, tensor<?x2048xbf16>) -> tensor<?x2048xbf16>
    %99 = "linalg.generic"(%96, %98) <{indexing_maps = [#map6, #map], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg4: bf16, %arg5: bf16):
      %101 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%101) : (bf16) -> ()
    }) : (tensor<?x8x2048xbf16>, tensor<?x2048xbf16>) -> tensor<?x2048xbf16>
    %100 = "tensor.expand_shape"(%99, %95) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, -9223372036854775808, 2048>}> : (tensor<?x2048xbf16>, index) -> tensor<1x?x2048xbf16>
    "func.return"(%100) : (tensor<1x?x2048xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
