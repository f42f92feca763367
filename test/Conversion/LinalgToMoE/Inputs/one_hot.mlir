#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0) -> (d0)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map6 = affine_map<(d0, d1, d2) -> (d2)>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x128xf32>, tensor<8x64x128xf32>, tensor<8x128xf32>, tensor<8x128xf32>, tensor<8x128x64xf32>) -> tensor<?x128xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xf32>, %arg1: tensor<8x64x128xf32>, %arg2: tensor<8x128xf32>, %arg3: tensor<8x128xf32>, %arg4: tensor<8x128x64xf32>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %3 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %4 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 1.41421354 : f32}> : () -> f32
    %6 = "tensor.empty"() : () -> tensor<128x8xf32>
    %7 = "linalg.transpose"(%arg3, %6) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg55: f32, %arg56: f32):
      "linalg.yield"(%arg55) : (f32) -> ()
    }) : (tensor<8x128xf32>, tensor<128x8xf32>) -> tensor<128x8xf32>
    %8 = "tensor.dim"(%arg0, %0) : (tensor<?x128xf32>, index) -> index
    %9 = "tensor.empty"(%8) : (index) -> tensor<?x8xf32>
    %10 = "linalg.fill"(%2, %9) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg53: f32, %arg54: f32):
      "linalg.yield"(%arg53) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %11 = "linalg.matmul"(%arg0, %7, %10) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg50: f32, %arg51: f32, %arg52: f32):
      %83 = "arith.mulf"(%arg50, %arg51) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %84 = "arith.addf"(%arg52, %83) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%84) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %12 = "linalg.generic"(%11, %9) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg48: f32, %arg49: f32):
      %79 = "arith.negf"(%arg48) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %80 = "math.exp"(%79) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %81 = "arith.addf"(%80, %3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %82 = "arith.divf"(%3, %81) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%82) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %13 = "tensor.dim"(%12, %0) : (tensor<?x8xf32>, index) -> index
    %14 = "tensor.empty"(%13) : (index) -> tensor<?x8xi64>
    %15 = "linalg.generic"(%14) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg47: i64):
      %77 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %78 = "arith.index_cast"(%77) : (index) -> i64
      "linalg.yield"(%78) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %16:2 = "tm_tensor.sort"(%12, %15) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg43: f32, %arg44: f32, %arg45: i64, %arg46: i64):
      %76 = "arith.cmpf"(%arg43, %arg44) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%76) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %17 = "tensor.dim"(%16#1, %0) : (tensor<?x8xi64>, index) -> index
    %18 = "tensor.extract_slice"(%16#1, %17) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %19 = "tensor.empty"() : () -> tensor<8xi64>
    %20 = "linalg.generic"(%19) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg42: i64):
      %74 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %75 = "arith.index_cast"(%74) : (index) -> i64
      "linalg.yield"(%75) : (i64) -> ()
    }) : (tensor<8xi64>) -> tensor<8xi64>
    %21 = "tensor.expand_shape"(%18, %17) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2, 1>}> : (tensor<?x2xi64>, index) -> tensor<?x2x1xi64>
    %22 = "tensor.empty"(%17) : (index) -> tensor<?x2x8xi1>
    %23 = "linalg.generic"(%21, %20, %22) <{indexing_maps = [#map5, #map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg39: i64, %arg40: i64, %arg41: i1):
      %73 = "arith.cmpi"(%arg39, %arg40) <{predicate = 0 : i64}> : (i64, i64) -> i1
      "linalg.yield"(%73) : (i1) -> ()
    }) : (tensor<?x2x1xi64>, tensor<8xi64>, tensor<?x2x8xi1>) -> tensor<?x2x8xi1>
    %24 = "tensor.empty"(%17) : (index) -> tensor<?x2x8xi64>
    %25 = "linalg.generic"(%23, %24) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: i1, %arg38: i64):
      %72 = "arith.extui"(%arg37) : (i1) -> i64
      "linalg.yield"(%72) : (i64) -> ()
    }) : (tensor<?x2x8xi1>, tensor<?x2x8xi64>) -> tensor<?x2x8xi64>
    %26 = "tensor.empty"(%17) : (index) -> tensor<?x8xi64>
    %27 = "linalg.fill"(%1, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg35: i64, %arg36: i64):
      "linalg.yield"(%arg35) : (i64) -> ()
    }) : (i64, tensor<?x8xi64>) -> tensor<?x8xi64>
    %28 = "linalg.generic"(%25, %27) <{indexing_maps = [#map7, #map], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg33: i64, %arg34: i64):
      %71 = "arith.addi"(%arg33, %arg34) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      "linalg.yield"(%71) : (i64) -> ()
    }) : (tensor<?x2x8xi64>, tensor<?x8xi64>) -> tensor<?x8xi64>
    %29 = "tensor.expand_shape"(%arg4) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 8, 128, 64, 1>}> : (tensor<8x128x64xf32>) -> tensor<8x128x64x1xf32>
    %30 = "tensor.expand_shape"(%arg0, %8) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, -9223372036854775808, 128>}> : (tensor<?x128xf32>, index) -> tensor<1x?x128xf32>
    %31 = "tensor.empty"() : () -> tensor<128x8x64x1xf32>
    %32 = "linalg.transpose"(%29, %31) <{permutation = array<i64: 1, 0, 2, 3>}> ({
    ^bb0(%arg31: f32, %arg32: f32):
      "linalg.yield"(%arg31) : (f32) -> ()
    }) : (tensor<8x128x64x1xf32>, tensor<128x8x64x1xf32>) -> tensor<128x8x64x1xf32>
    %33 = "tensor.collapse_shape"(%32) <{reassociation = [[0], [1, 2, 3]]}> : (tensor<128x8x64x1xf32>) -> tensor<128x512xf32>
    %34 = "tensor.expand_shape"(%33) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, 128, 512>}> : (tensor<128x512xf32>) -> tensor<1x128x512xf32>
    %35 = "tensor.empty"(%8) : (index) -> tensor<1x?x512xf32>
    %36 = "linalg.fill"(%2, %35) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg29: f32, %arg30: f32):
      "linalg.yield"(%arg29) : (f32) -> ()
    }) : (f32, tensor<1x?x512xf32>) -> tensor<1x?x512xf32>
    %37 = "linalg.batch_matmul"(%30, %34, %36) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg26: f32, %arg27: f32, %arg28: f32):
      %69 = "arith.mulf"(%arg26, %arg27) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %70 = "arith.addf"(%arg28, %69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%70) : (f32) -> ()
    }) : (tensor<1x?x128xf32>, tensor<1x128x512xf32>, tensor<1x?x512xf32>) -> tensor<1x?x512xf32>
    %38 = "tensor.collapse_shape"(%37) <{reassociation = [[0, 1], [2]]}> : (tensor<1x?x512xf32>) -> tensor<?x512xf32>
    %39 = "tensor.expand_shape"(%38, %8) <{reassociation = [[0], [1, 2, 3]], static_output_shape = array<i64: -9223372036854775808, 1, 8, 64>}> : (tensor<?x512xf32>, index) -> tensor<?x1x8x64xf32>
    %40 = "tensor.empty"(%8) : (index) -> tensor<?x8x64x1xf32>
    %41 = "linalg.transpose"(%39, %40) <{permutation = array<i64: 0, 2, 3, 1>}> ({
    ^bb0(%arg24: f32, %arg25: f32):
      "linalg.yield"(%arg24) : (f32) -> ()
    }) : (tensor<?x1x8x64xf32>, tensor<?x8x64x1xf32>) -> tensor<?x8x64x1xf32>
    %42 = "tensor.collapse_shape"(%41) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x8x64x1xf32>) -> tensor<?x8x64xf32>
    %43 = "tensor.empty"(%8) : (index) -> tensor<?x8x64xf32>
    %44 = "linalg.generic"(%42, %43) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg22: f32, %arg23: f32):
      %64 = "arith.divf"(%arg22, %5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %65 = "math.erf"(%64) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %66 = "arith.addf"(%65, %3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %67 = "arith.mulf"(%66, %4) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %68 = "arith.mulf"(%arg22, %67) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%68) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %45 = "arith.cmpi"(%8, %17) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%45) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %46 = "linalg.generic"(%12, %28, %9) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg19: f32, %arg20: i64, %arg21: f32):
      %62 = "arith.sitofp"(%arg20) : (i64) -> f32
      %63 = "arith.mulf"(%arg19, %62) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%63) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %47 = "tensor.expand_shape"(%46, %8) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 8, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x8x1xf32>
    %48 = "linalg.generic"(%44, %47, %43) <{indexing_maps = [#map7, #map5, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg16: f32, %arg17: f32, %arg18: f32):
      %61 = "arith.mulf"(%arg16, %arg17) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%61) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x1xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %49 = "tensor.collapse_shape"(%48) <{reassociation = [[0], [1, 2]]}> : (tensor<?x8x64xf32>) -> tensor<?x512xf32>
    %50 = "tensor.collapse_shape"(%arg1) <{reassociation = [[0, 1], [2]]}> : (tensor<8x64x128xf32>) -> tensor<512x128xf32>
    %51 = "tensor.empty"(%8) : (index) -> tensor<?x128xf32>
    %52 = "linalg.fill"(%2, %51) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg14: f32, %arg15: f32):
      "linalg.yield"(%arg14) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %53 = "linalg.matmul"(%49, %50, %52) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg11: f32, %arg12: f32, %arg13: f32):
      %59 = "arith.mulf"(%arg11, %arg12) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %60 = "arith.addf"(%arg13, %59) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%60) : (f32) -> ()
    }) : (tensor<?x512xf32>, tensor<512x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %54 = "linalg.matmul"(%46, %arg2, %52) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg8: f32, %arg9: f32, %arg10: f32):
      %57 = "arith.mulf"(%arg8, %arg9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %58 = "arith.addf"(%arg10, %57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%58) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<8x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    %55 = "linalg.generic"(%53, %54, %51) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg5: f32, %arg6: f32, %arg7: f32):
      %56 = "arith.addf"(%arg5, %arg6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%56) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<?x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "func.return"(%55) : (tensor<?x128xf32>) -> ()
  }) : () -> ()
}) : () -> ()
