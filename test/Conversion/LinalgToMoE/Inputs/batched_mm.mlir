#map = affine_map<()[s0] -> (s0 * 2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d0)>
#map6 = affine_map<(d0, d1) -> (d0, 0)>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map8 = affine_map<(d0) -> (d0)>
#map9 = affine_map<(d0, d1, d2) -> (d0)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2x?x128xbf16>, tensor<8x128x64xbf16>, tensor<8x128x128xbf16>, tensor<8x128xbf16>) -> tensor<2x?x128xbf16>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<2x?x128xbf16>, %arg1: tensor<8x128x64xbf16>, %arg2: tensor<8x128x128xbf16>, %arg3: tensor<8x128xbf16>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 7 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %3 = "arith.constant"() <{value = 2 : i64}> : () -> i64
    %4 = "arith.constant"() <{value = 2 : index}> : () -> index
    %5 = "arith.constant"() <{value = 1 : index}> : () -> index
    %6 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %7 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %8 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %9 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %10 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %11 = "tensor.dim"(%arg0, %5) : (tensor<2x?x128xbf16>, index) -> index
    %12 = "arith.index_cast"(%11) : (index) -> i64
    %13 = "tensor.collapse_shape"(%arg0) <{reassociation = [[0, 1], [2]]}> : (tensor<2x?x128xbf16>) -> tensor<?x128xbf16>
    %14 = "arith.muli"(%12, %3) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
    %15 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %16 = "linalg.transpose"(%arg3, %15) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg84: bf16, %arg85: bf16):
      "linalg.yield"(%arg84) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %17 = "affine.apply"(%11) <{map = #map}> : (index) -> index
    %18 = "tensor.empty"(%17) : (index) -> tensor<?x8xf32>
    %19 = "linalg.fill"(%6, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: f32, %arg83: f32):
      "linalg.yield"(%arg82) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %20 = "linalg.matmul"(%13, %16, %19) <{indexing_maps = [#map1, #map2, #map3], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg79: bf16, %arg80: bf16, %arg81: f32):
      %161 = "arith.extf"(%arg79) : (bf16) -> f32
      %162 = "arith.extf"(%arg80) : (bf16) -> f32
      %163 = "arith.mulf"(%161, %162) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %164 = "arith.addf"(%arg81, %163) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%164) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %21 = "tensor.empty"(%17) : (index) -> tensor<?x8xbf16>
    %22 = "linalg.generic"(%20, %21) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg77: f32, %arg78: bf16):
      %160 = "arith.truncf"(%arg77) : (f32) -> bf16
      "linalg.yield"(%160) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %23 = "linalg.generic"(%22, %18) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg75: bf16, %arg76: f32):
      %159 = "arith.extf"(%arg75) : (bf16) -> f32
      "linalg.yield"(%159) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %24 = "tensor.empty"(%17) : (index) -> tensor<?xi64>
    %25 = "linalg.fill"(%2, %24) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg73: i64, %arg74: i64):
      "linalg.yield"(%arg73) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %26 = "tensor.empty"(%17) : (index) -> tensor<?xf32>
    %27 = "linalg.fill"(%7, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg71: f32, %arg72: f32):
      "linalg.yield"(%arg71) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %28:2 = "linalg.generic"(%23, %27, %25) <{indexing_maps = [#map4, #map5, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg68: f32, %arg69: f32, %arg70: i64):
      %154 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %155 = "arith.index_cast"(%154) : (index) -> i64
      %156 = "arith.maximumf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %157 = "arith.cmpf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %158 = "arith.select"(%157, %155, %arg70) : (i1, i64, i64) -> i64
      "linalg.yield"(%156, %158) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %29 = "tensor.expand_shape"(%28#0, %17) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %30 = "linalg.generic"(%23, %29, %18) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg65: f32, %arg66: f32, %arg67: f32):
      %153 = "arith.subf"(%arg65, %arg66) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%153) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %31 = "linalg.generic"(%30, %18) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg63: f32, %arg64: f32):
      %152 = "math.exp"(%arg63) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%152) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %32 = "tensor.empty"(%17) : (index) -> tensor<?x1xf32>
    %33 = "linalg.fill"(%6, %32) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg61: f32, %arg62: f32):
      "linalg.yield"(%arg61) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %34 = "linalg.generic"(%31, %33) <{indexing_maps = [#map4, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: f32, %arg60: f32):
      %151 = "arith.addf"(%arg59, %arg60) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%151) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %35 = "linalg.generic"(%31, %34, %18) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg56: f32, %arg57: f32, %arg58: f32):
      %150 = "arith.divf"(%arg56, %arg57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%150) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %36 = "tensor.dim"(%35, %0) : (tensor<?x8xf32>, index) -> index
    %37 = "tensor.empty"(%36) : (index) -> tensor<?x8xi64>
    %38 = "linalg.generic"(%37) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg55: i64):
      %148 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %149 = "arith.index_cast"(%148) : (index) -> i64
      "linalg.yield"(%149) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %39:2 = "tm_tensor.sort"(%35, %38) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg51: f32, %arg52: f32, %arg53: i64, %arg54: i64):
      %147 = "arith.cmpf"(%arg51, %arg52) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%147) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %40 = "tensor.dim"(%39#0, %0) : (tensor<?x8xf32>, index) -> index
    %41 = "tensor.extract_slice"(%39#0, %40) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x2xf32>
    %42 = "tensor.dim"(%39#1, %0) : (tensor<?x8xi64>, index) -> index
    %43 = "tensor.extract_slice"(%39#1, %42) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %44 = "tensor.empty"(%40) : (index) -> tensor<?x1xf32>
    %45 = "linalg.fill"(%6, %44) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg49: f32, %arg50: f32):
      "linalg.yield"(%arg49) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %46 = "linalg.generic"(%41, %45) <{indexing_maps = [#map4, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg47: f32, %arg48: f32):
      %146 = "arith.addf"(%arg47, %arg48) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%146) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %47 = "tensor.empty"(%40) : (index) -> tensor<?x2xf32>
    %48 = "linalg.generic"(%41, %46, %47) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg44: f32, %arg45: f32, %arg46: f32):
      %145 = "arith.divf"(%arg44, %arg45) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%145) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %49 = "tensor.empty"(%40) : (index) -> tensor<?x2xbf16>
    %50 = "linalg.generic"(%48, %49) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg42: f32, %arg43: bf16):
      %144 = "arith.truncf"(%arg42) : (f32) -> bf16
      "linalg.yield"(%144) : (bf16) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xbf16>) -> tensor<?x2xbf16>
    %51 = "tensor.expand_shape"(%13, %17) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 1, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x1x128xbf16>
    %52 = "arith.index_cast"(%14) : (i64) -> index
    %53 = "arith.cmpi"(%14, %2) <{predicate = 5 : i64}> : (i64, i64) -> i1
    "cf.assert"(%53) <{msg = "unimplemented: dynamic negative broadcast sizes"}> : (i1) -> ()
    %54 = "tensor.empty"(%52) : (index) -> tensor<?x2x128xbf16>
    %55 = "linalg.generic"(%54) <{indexing_maps = [#map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg41: bf16):
      %139 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %140 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %141 = "arith.cmpi"(%17, %5) <{predicate = 0 : i64}> : (index, index) -> i1
      %142 = "arith.select"(%141, %0, %139) : (i1, index, index) -> index
      %143 = "tensor.extract"(%51, %142, %0, %140) : (tensor<?x1x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%143) : (bf16) -> ()
    }) : (tensor<?x2x128xbf16>) -> tensor<?x2x128xbf16>
    %56 = "tensor.collapse_shape"(%55) <{reassociation = [[0, 1], [2]]}> : (tensor<?x2x128xbf16>) -> tensor<?x128xbf16>
    %57 = "tensor.collapse_shape"(%50) <{reassociation = [[0, 1]]}> : (tensor<?x2xbf16>) -> tensor<?xbf16>
    %58 = "tensor.collapse_shape"(%43) <{reassociation = [[0, 1]]}> : (tensor<?x2xi64>) -> tensor<?xi64>
    %59 = "affine.apply"(%42) <{map = #map}> : (index) -> index
    %60 = "tensor.empty"(%59) : (index) -> tensor<?xi64>
    %61 = "linalg.generic"(%58, %60) <{indexing_maps = [#map8, #map8], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg39: i64, %arg40: i64):
      %137 = "arith.maxsi"(%arg39, %2) : (i64, i64) -> i64
      %138 = "arith.minsi"(%137, %1) : (i64, i64) -> i64
      "linalg.yield"(%138) : (i64) -> ()
    }) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
    %62 = "tensor.dim"(%61, %0) : (tensor<?xi64>, index) -> index
    %63 = "tensor.empty"(%62) : (index) -> tensor<?x128x128xbf16>
    %64 = "linalg.generic"(%61, %63) <{indexing_maps = [#map9, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: i64, %arg38: bf16):
      %130 = "arith.cmpi"(%arg37, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %131 = "arith.addi"(%arg37, %8) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %132 = "arith.select"(%130, %131, %arg37) : (i1, i64, i64) -> i64
      %133 = "arith.index_cast"(%132) : (i64) -> index
      %134 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %135 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %136 = "tensor.extract"(%arg2, %133, %134, %135) : (tensor<8x128x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%136) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x128x128xbf16>) -> tensor<?x128x128xbf16>
    %65 = "affine.apply"(%52) <{map = #map}> : (index) -> index
    %66 = "tensor.expand_shape"(%56, %65) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 128, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x128x1xbf16>
    %67 = "arith.index_cast"(%62) : (index) -> i64
    %68 = "arith.index_cast"(%65) : (index) -> i64
    %69 = "arith.cmpi"(%67, %68) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%69) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %70 = "tensor.empty"(%62) : (index) -> tensor<?x128x1xf32>
    %71 = "linalg.fill"(%6, %70) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg35: f32, %arg36: f32):
      "linalg.yield"(%arg35) : (f32) -> ()
    }) : (f32, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %72 = "linalg.batch_matmul"(%64, %66, %71) <{indexing_maps = [#map10, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg32: bf16, %arg33: bf16, %arg34: f32):
      %126 = "arith.extf"(%arg32) : (bf16) -> f32
      %127 = "arith.extf"(%arg33) : (bf16) -> f32
      %128 = "arith.mulf"(%126, %127) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %129 = "arith.addf"(%arg34, %128) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%129) : (f32) -> ()
    }) : (tensor<?x128x128xbf16>, tensor<?x128x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %73 = "tensor.empty"(%62) : (index) -> tensor<?x128x1xbf16>
    %74 = "linalg.generic"(%72, %73) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg30: f32, %arg31: bf16):
      %125 = "arith.truncf"(%arg30) : (f32) -> bf16
      "linalg.yield"(%125) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %75 = "tensor.collapse_shape"(%74) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    %76 = "tensor.extract_slice"(%75, %62) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 64>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x64xbf16>
    %77 = "tensor.extract_slice"(%75, %62) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 64>, static_sizes = array<i64: -9223372036854775808, 64>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x64xbf16>
    %78 = "tensor.empty"(%62) : (index) -> tensor<?x64xf32>
    %79 = "linalg.generic"(%76, %78) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: bf16, %arg29: f32):
      %124 = "arith.extf"(%arg28) : (bf16) -> f32
      "linalg.yield"(%124) : (f32) -> ()
    }) : (tensor<?x64xbf16>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %80 = "linalg.generic"(%79, %78) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg26: f32, %arg27: f32):
      %120 = "arith.negf"(%arg26) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %121 = "math.exp"(%120) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %122 = "arith.addf"(%121, %10) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %123 = "arith.divf"(%10, %122) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%123) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %81 = "linalg.generic"(%79, %80, %78) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg23: f32, %arg24: f32, %arg25: f32):
      %119 = "arith.mulf"(%arg23, %arg24) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%119) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %82 = "tensor.empty"(%62) : (index) -> tensor<?x64xbf16>
    %83 = "linalg.generic"(%81, %82) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg21: f32, %arg22: bf16):
      %118 = "arith.truncf"(%arg21) : (f32) -> bf16
      "linalg.yield"(%118) : (bf16) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xbf16>) -> tensor<?x64xbf16>
    %84 = "linalg.generic"(%83, %77, %82) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg18: bf16, %arg19: bf16, %arg20: bf16):
      %117 = "arith.mulf"(%arg18, %arg19) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%117) : (bf16) -> ()
    }) : (tensor<?x64xbf16>, tensor<?x64xbf16>, tensor<?x64xbf16>) -> tensor<?x64xbf16>
    %85 = "tensor.empty"(%62) : (index) -> tensor<?x128x64xbf16>
    %86 = "linalg.generic"(%61, %85) <{indexing_maps = [#map9, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg16: i64, %arg17: bf16):
      %110 = "arith.cmpi"(%arg16, %2) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %111 = "arith.addi"(%arg16, %8) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %112 = "arith.select"(%110, %111, %arg16) : (i1, i64, i64) -> i64
      %113 = "arith.index_cast"(%112) : (i64) -> index
      %114 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %115 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %116 = "tensor.extract"(%arg1, %113, %114, %115) : (tensor<8x128x64xbf16>, index, index, index) -> bf16
      "linalg.yield"(%116) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x128x64xbf16>) -> tensor<?x128x64xbf16>
    %87 = "tensor.expand_shape"(%84, %62) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 64, 1>}> : (tensor<?x64xbf16>, index) -> tensor<?x64x1xbf16>
    %88 = "linalg.batch_matmul"(%86, %87, %71) <{indexing_maps = [#map10, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg13: bf16, %arg14: bf16, %arg15: f32):
      %106 = "arith.extf"(%arg13) : (bf16) -> f32
      %107 = "arith.extf"(%arg14) : (bf16) -> f32
      %108 = "arith.mulf"(%106, %107) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %109 = "arith.addf"(%arg15, %108) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%109) : (f32) -> ()
    }) : (tensor<?x128x64xbf16>, tensor<?x64x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %89 = "linalg.generic"(%88, %73) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg11: f32, %arg12: bf16):
      %105 = "arith.truncf"(%arg11) : (f32) -> bf16
      "linalg.yield"(%105) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %90 = "tensor.collapse_shape"(%89) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    %91 = "affine.apply"(%40) <{map = #map}> : (index) -> index
    %92 = "tensor.expand_shape"(%57, %91) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xbf16>, index) -> tensor<?x1xbf16>
    %93 = "arith.cmpi"(%62, %91) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%93) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %94 = "tensor.empty"(%62) : (index) -> tensor<?x128xbf16>
    %95 = "linalg.generic"(%90, %92, %94) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg8: bf16, %arg9: bf16, %arg10: bf16):
      %104 = "arith.mulf"(%arg8, %arg9) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%104) : (bf16) -> ()
    }) : (tensor<?x128xbf16>, tensor<?x1xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %96 = "arith.divsi"(%62, %4) : (index, index) -> index
    %97 = "tensor.expand_shape"(%95, %96) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: -9223372036854775808, 2, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x2x128xbf16>
    %98 = "tensor.empty"(%96) : (index) -> tensor<?x128xbf16>
    %99 = "linalg.fill"(%9, %98) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg6: bf16, %arg7: bf16):
      "linalg.yield"(%arg6) : (bf16) -> ()
    }) : (bf16, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %100 = "linalg.generic"(%97, %99) <{indexing_maps = [#map7, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg4: bf16, %arg5: bf16):
      %103 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%103) : (bf16) -> ()
    }) : (tensor<?x2x128xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %101 = "arith.divsi"(%96, %4) : (index, index) -> index
    %102 = "tensor.expand_shape"(%100, %101) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 2, -9223372036854775808, 128>}> : (tensor<?x128xbf16>, index) -> tensor<2x?x128xbf16>
    "func.return"(%102) : (tensor<2x?x128xbf16>) -> ()
  }) : () -> ()
}) : () -> ()
