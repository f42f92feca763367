#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map5 = affine_map<(d0, d1) -> (d0)>
#map6 = affine_map<(d0, d1) -> (d0, 0)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xf32>, tensor<3x64x128xf32>, tensor<3x128xf32>, tensor<3x128x64xf32>) -> tensor<?x128xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xf32>, %arg1: tensor<3x64x128xf32>, %arg2: tensor<3x128xf32>, %arg3: tensor<3x128x64xf32>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 3 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %4 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %5 = "tensor.empty"() : () -> tensor<128x3xf32>
    %6 = "linalg.transpose"(%arg2, %5) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      "linalg.yield"(%arg78) : (f32) -> ()
    }) : (tensor<3x128xf32>, tensor<128x3xf32>) -> tensor<128x3xf32>
    %7 = "tensor.dim"(%arg0, %0) : (tensor<?x128xf32>, index) -> index
    %8 = "tensor.empty"(%7) : (index) -> tensor<?x3xf32>
    %9 = "linalg.fill"(%3, %8) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg76: f32, %arg77: f32):
      "linalg.yield"(%arg76) : (f32) -> ()
    }) : (f32, tensor<?x3xf32>) -> tensor<?x3xf32>
    %10 = "linalg.matmul"(%arg0, %6, %9) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg73: f32, %arg74: f32, %arg75: f32):
      %114 = "arith.mulf"(%arg73, %arg74) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %115 = "arith.addf"(%arg75, %114) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%115) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %11 = "tensor.dim"(%10, %0) : (tensor<?x3xf32>, index) -> index
    %12 = "tensor.empty"(%11) : (index) -> tensor<?x3xi64>
    %13 = "linalg.generic"(%12) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg72: i64):
      %112 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %113 = "arith.index_cast"(%112) : (index) -> i64
      "linalg.yield"(%113) : (i64) -> ()
    }) : (tensor<?x3xi64>) -> tensor<?x3xi64>
    %14:2 = "tm_tensor.sort"(%10, %13) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg68: f32, %arg69: f32, %arg70: i64, %arg71: i64):
      %111 = "arith.cmpf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%111) : (i1) -> ()
    }) : (tensor<?x3xf32>, tensor<?x3xi64>) -> (tensor<?x3xf32>, tensor<?x3xi64>)
    %15 = "tensor.dim"(%14#0, %0) : (tensor<?x3xf32>, index) -> index
    %16 = "tensor.extract_slice"(%14#0, %15) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x3xf32>, index) -> tensor<?x2xf32>
    %17 = "tensor.dim"(%14#1, %0) : (tensor<?x3xi64>, index) -> index
    %18 = "tensor.extract_slice"(%14#1, %17) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x3xi64>, index) -> tensor<?x2xi64>
    %19 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %20 = "tensor.collapse_shape"(%19) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %21 = "tensor.empty"(%7) : (index) -> tensor<?x64xf32>
    %22 = "linalg.fill"(%3, %21) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg66: f32, %arg67: f32):
      "linalg.yield"(%arg66) : (f32) -> ()
    }) : (f32, tensor<?x64xf32>) -> tensor<?x64xf32>
    %23 = "linalg.matmul"(%arg0, %20, %22) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg63: f32, %arg64: f32, %arg65: f32):
      %109 = "arith.mulf"(%arg63, %arg64) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %110 = "arith.addf"(%arg65, %109) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%110) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %24 = "linalg.generic"(%23, %21) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg61: f32, %arg62: f32):
      %108 = "math.tanh"(%arg61) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%108) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %25 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %26 = "tensor.collapse_shape"(%25) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %27 = "tensor.empty"(%7) : (index) -> tensor<?x128xf32>
    %28 = "linalg.fill"(%3, %27) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: f32, %arg60: f32):
      "linalg.yield"(%arg59) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %29 = "linalg.matmul"(%24, %26, %28) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg56: f32, %arg57: f32, %arg58: f32):
      %106 = "arith.mulf"(%arg56, %arg57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %107 = "arith.addf"(%arg58, %106) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%107) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %30 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %31 = "tensor.collapse_shape"(%30) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %32 = "linalg.matmul"(%arg0, %31, %22) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg53: f32, %arg54: f32, %arg55: f32):
      %104 = "arith.mulf"(%arg53, %arg54) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %105 = "arith.addf"(%arg55, %104) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%105) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %33 = "linalg.generic"(%32, %21) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg51: f32, %arg52: f32):
      %103 = "math.tanh"(%arg51) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%103) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %34 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %35 = "tensor.collapse_shape"(%34) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %36 = "linalg.matmul"(%33, %35, %28) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg48: f32, %arg49: f32, %arg50: f32):
      %101 = "arith.mulf"(%arg48, %arg49) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %102 = "arith.addf"(%arg50, %101) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%102) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %37 = "tensor.extract_slice"(%arg3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 2, 0, 0>, static_sizes = array<i64: 1, 128, 64>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x128x64xf32>) -> tensor<1x128x64xf32>
    %38 = "tensor.collapse_shape"(%37) <{reassociation = [[0, 1], [2]]}> : (tensor<1x128x64xf32>) -> tensor<128x64xf32>
    %39 = "linalg.matmul"(%arg0, %38, %22) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg45: f32, %arg46: f32, %arg47: f32):
      %99 = "arith.mulf"(%arg45, %arg46) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %100 = "arith.addf"(%arg47, %99) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%100) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %40 = "linalg.generic"(%39, %21) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg43: f32, %arg44: f32):
      %98 = "math.tanh"(%arg43) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%98) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
    %41 = "tensor.extract_slice"(%arg1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 2, 0, 0>, static_sizes = array<i64: 1, 64, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<3x64x128xf32>) -> tensor<1x64x128xf32>
    %42 = "tensor.collapse_shape"(%41) <{reassociation = [[0, 1], [2]]}> : (tensor<1x64x128xf32>) -> tensor<64x128xf32>
    %43 = "linalg.matmul"(%40, %42, %28) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg40: f32, %arg41: f32, %arg42: f32):
      %96 = "arith.mulf"(%arg40, %arg41) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %97 = "arith.addf"(%arg42, %96) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%97) : (f32) -> ()
    }) : (tensor<?x64xf32>, tensor<64x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %44 = "tensor.empty"(%17) : (index) -> tensor<?x2x128xi64>
    %45 = "linalg.generic"(%18, %44) <{indexing_maps = [#map2, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg38: i64, %arg39: i64):
      "linalg.yield"(%arg38) : (i64) -> ()
    }) : (tensor<?x2xi64>, tensor<?x2x128xi64>) -> tensor<?x2x128xi64>
    %46 = "tensor.concat"(%29, %36, %43) <{dim = 1 : i64}> : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x384xf32>
    %47 = "tensor.dim"(%29, %0) : (tensor<?x128xf32>, index) -> index
    %48 = "tensor.expand_shape"(%46, %47) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 3, 128>}> : (tensor<?x384xf32>, index) -> tensor<?x3x128xf32>
    %49 = "tensor.empty"(%17) : (index) -> tensor<?x2x128xf32>
    %50 = "linalg.fill"(%3, %49) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg36: f32, %arg37: f32):
      "linalg.yield"(%arg36) : (f32) -> ()
    }) : (f32, tensor<?x2x128xf32>) -> tensor<?x2x128xf32>
    %51 = "linalg.generic"(%45, %50) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg34: i64, %arg35: f32):
      %90 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %91 = "arith.index_cast"(%arg34) : (i64) -> index
      %92 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %93 = "arith.cmpi"(%91, %2) <{predicate = 2 : i64}> : (index, index) -> i1
      "cf.assert"(%93) <{msg = "index must be smaller than dim size"}> : (i1) -> ()
      %94 = "arith.cmpi"(%arg34, %1) <{predicate = 5 : i64}> : (i64, i64) -> i1
      "cf.assert"(%94) <{msg = "index must be larger or equal to 0"}> : (i1) -> ()
      %95 = "tensor.extract"(%48, %90, %91, %92) : (tensor<?x3x128xf32>, index, index, index) -> f32
      "linalg.yield"(%95) : (f32) -> ()
    }) : (tensor<?x2x128xi64>, tensor<?x2x128xf32>) -> tensor<?x2x128xf32>
    %52 = "tensor.empty"(%15) : (index) -> tensor<?xi64>
    %53 = "linalg.fill"(%1, %52) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg32: i64, %arg33: i64):
      "linalg.yield"(%arg32) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %54 = "tensor.empty"(%15) : (index) -> tensor<?xf32>
    %55 = "linalg.fill"(%4, %54) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg30: f32, %arg31: f32):
      "linalg.yield"(%arg30) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %56:2 = "linalg.generic"(%16, %55, %53) <{indexing_maps = [#map3, #map5, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg27: f32, %arg28: f32, %arg29: i64):
      %85 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %86 = "arith.index_cast"(%85) : (index) -> i64
      %87 = "arith.maximumf"(%arg27, %arg28) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %88 = "arith.cmpf"(%arg27, %arg28) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %89 = "arith.select"(%88, %86, %arg29) : (i1, i64, i64) -> i64
      "linalg.yield"(%87, %89) : (f32, i64) -> ()
    }) : (tensor<?x2xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %57 = "tensor.expand_shape"(%56#0, %15) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %58 = "tensor.empty"(%15) : (index) -> tensor<?x2xf32>
    %59 = "linalg.generic"(%16, %57, %58) <{indexing_maps = [#map3, #map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg24: f32, %arg25: f32, %arg26: f32):
      %84 = "arith.subf"(%arg24, %arg25) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%84) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %60 = "linalg.generic"(%59, %58) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg22: f32, %arg23: f32):
      %83 = "math.exp"(%arg22) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%83) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %61 = "tensor.empty"(%15) : (index) -> tensor<?x1xf32>
    %62 = "linalg.fill"(%3, %61) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg20: f32, %arg21: f32):
      "linalg.yield"(%arg20) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %63 = "linalg.generic"(%60, %62) <{indexing_maps = [#map3, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg18: f32, %arg19: f32):
      %82 = "arith.addf"(%arg18, %arg19) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%82) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %64 = "linalg.generic"(%60, %63, %58) <{indexing_maps = [#map3, #map6, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg15: f32, %arg16: f32, %arg17: f32):
      %81 = "arith.divf"(%arg15, %arg16) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%81) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %65 = "tensor.extract_slice"(%64, %15) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x2xf32>, index) -> tensor<?x1xf32>
    %66 = "tensor.extract_slice"(%51, %17) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: -9223372036854775808, 1, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xf32>, index) -> tensor<?x1x128xf32>
    %67 = "tensor.collapse_shape"(%66) <{reassociation = [[0, 1], [2]]}> : (tensor<?x1x128xf32>) -> tensor<?x128xf32>
    %68 = "arith.cmpi"(%15, %17) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%68) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %69 = "tensor.empty"(%15) : (index) -> tensor<?x128xf32>
    %70 = "linalg.generic"(%65, %67, %69) <{indexing_maps = [#map6, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg12: f32, %arg13: f32, %arg14: f32):
      %80 = "arith.mulf"(%arg12, %arg13) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%80) : (f32) -> ()
    }) : (tensor<?x1xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %71 = "linalg.generic"(%70, %69) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg10: f32, %arg11: f32):
      %79 = "arith.addf"(%arg10, %3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%79) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %72 = "tensor.extract_slice"(%64, %15) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 1>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (tensor<?x2xf32>, index) -> tensor<?x1xf32>
    %73 = "tensor.extract_slice"(%51, %17) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 1, 0>, static_sizes = array<i64: -9223372036854775808, 1, 128>, static_strides = array<i64: 1, 1, 1>}> : (tensor<?x2x128xf32>, index) -> tensor<?x1x128xf32>
    %74 = "tensor.collapse_shape"(%73) <{reassociation = [[0, 1], [2]]}> : (tensor<?x1x128xf32>) -> tensor<?x128xf32>
    "cf.assert"(%68) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %75 = "linalg.generic"(%72, %74, %69) <{indexing_maps = [#map6, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg7: f32, %arg8: f32, %arg9: f32):
      %78 = "arith.mulf"(%arg7, %arg8) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%78) : (f32) -> ()
    }) : (tensor<?x1xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %76 = "linalg.generic"(%71, %75, %69) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32):
      %77 = "arith.addf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%77) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "func.return"(%76) : (tensor<?x128xf32>) -> ()
  }) : () -> ()
}) : () -> ()
