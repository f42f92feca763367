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
  "func.func"() <{function_type = (tensor<?x128xf32>, tensor<8x64x128xf32>, tensor<8x128xf32>, tensor<8x128x64xf32>) -> tensor<?x128xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<?x128xf32>, %arg1: tensor<8x64x128xf32>, %arg2: tensor<8x128xf32>, %arg3: tensor<8x128x64xf32>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %2 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %3 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
    %4 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
    %5 = "arith.constant"() <{value = 1.41421354 : f32}> : () -> f32
    %6 = "tensor.empty"() : () -> tensor<128x8xf32>
    %7 = "linalg.transpose"(%arg2, %6) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg48: f32, %arg49: f32):
      "linalg.yield"(%arg48) : (f32) -> ()
    }) : (tensor<8x128xf32>, tensor<128x8xf32>) -> tensor<128x8xf32>
    %8 = "tensor.dim"(%arg0, %0) : (tensor<?x128xf32>, index) -> index
    %9 = "tensor.empty"(%8) : (index) -> tensor<?x8xf32>
    %10 = "linalg.fill"(%2, %9) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg46: f32, %arg47: f32):
      "linalg.yield"(%arg46) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %11 = "linalg.matmul"(%arg0, %7, %10) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg43: f32, %arg44: f32, %arg45: f32):
      %78 = "arith.mulf"(%arg43, %arg44) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %79 = "arith.addf"(%arg45, %78) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%79) : (f32) -> ()
    }) : (tensor<?x128xf32>, tensor<128x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %12 = "linalg.generic"(%11, %9) <{indexing_maps = [#map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg41: f32, %arg42: f32):
      %74 = "arith.negf"(%arg41) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %75 = "math.exp"(%74) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %76 = "arith.addf"(%75, %3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %77 = "arith.divf"(%3, %76) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%77) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %13 = "tensor.dim"(%12, %0) : (tensor<?x8xf32>, index) -> index
    %14 = "tensor.empty"(%13) : (index) -> tensor<?x8xi64>
    %15 = "linalg.generic"(%14) <{indexing_maps = [#map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg40: i64):
      %72 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %73 = "arith.index_cast"(%72) : (index) -> i64
      "linalg.yield"(%73) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %16:2 = "tm_tensor.sort"(%12, %15) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 0, 2>}> ({
    ^bb0(%arg36: f32, %arg37: f32, %arg38: i64, %arg39: i64):
      %71 = "arith.cmpf"(%arg36, %arg37) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      "tm_tensor.yield"(%71) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %17 = "tensor.dim"(%16#1, %0) : (tensor<?x8xi64>, index) -> index
    %18 = "tensor.extract_slice"(%16#1, %17) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %19 = "tensor.empty"() : () -> tensor<8xi64>
    %20 = "linalg.generic"(%19) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg35: i64):
      %69 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %70 = "arith.index_cast"(%69) : (index) -> i64
      "linalg.yield"(%70) : (i64) -> ()
    }) : (tensor<8xi64>) -> tensor<8xi64>
    %21 = "tensor.expand_shape"(%18, %17) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2, 1>}> : (tensor<?x2xi64>, index) -> tensor<?x2x1xi64>
    %22 = "tensor.empty"(%17) : (index) -> tensor<?x2x8xi1>
    %23 = "linalg.generic"(%21, %20, %22) <{indexing_maps = [#map5, #map6, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg32: i64, %arg33: i64, %arg34: i1):
      %68 = "arith.cmpi"(%arg32, %arg33) <{predicate = 0 : i64}> : (i64, i64) -> i1
      "linalg.yield"(%68) : (i1) -> ()
    }) : (tensor<?x2x1xi64>, tensor<8xi64>, tensor<?x2x8xi1>) -> tensor<?x2x8xi1>
    %24 = "tensor.empty"(%17) : (index) -> tensor<?x2x8xi64>
    %25 = "linalg.generic"(%23, %24) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg30: i1, %arg31: i64):
      %67 = "arith.extui"(%arg30) : (i1) -> i64
      "linalg.yield"(%67) : (i64) -> ()
    }) : (tensor<?x2x8xi1>, tensor<?x2x8xi64>) -> tensor<?x2x8xi64>
    %26 = "tensor.empty"(%17) : (index) -> tensor<?x8xi64>
    %27 = "linalg.fill"(%1, %26) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg28: i64, %arg29: i64):
      "linalg.yield"(%arg28) : (i64) -> ()
    }) : (i64, tensor<?x8xi64>) -> tensor<?x8xi64>
    %28 = "linalg.generic"(%25, %27) <{indexing_maps = [#map7, #map], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg26: i64, %arg27: i64):
      %66 = "arith.addi"(%arg26, %arg27) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      "linalg.yield"(%66) : (i64) -> ()
    }) : (tensor<?x2x8xi64>, tensor<?x8xi64>) -> tensor<?x8xi64>
    %29 = "tensor.expand_shape"(%arg3) <{reassociation = [[0], [1], [2, 3]], static_output_shape = array<i64: 8, 128, 64, 1>}> : (tensor<8x128x64xf32>) -> tensor<8x128x64x1xf32>
    %30 = "tensor.expand_shape"(%arg0, %8) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, -9223372036854775808, 128>}> : (tensor<?x128xf32>, index) -> tensor<1x?x128xf32>
    %31 = "tensor.empty"() : () -> tensor<128x8x64x1xf32>
    %32 = "linalg.transpose"(%29, %31) <{permutation = array<i64: 1, 0, 2, 3>}> ({
    ^bb0(%arg24: f32, %arg25: f32):
      "linalg.yield"(%arg24) : (f32) -> ()
    }) : (tensor<8x128x64x1xf32>, tensor<128x8x64x1xf32>) -> tensor<128x8x64x1xf32>
    %33 = "tensor.collapse_shape"(%32) <{reassociation = [[0], [1, 2, 3]]}> : (tensor<128x8x64x1xf32>) -> tensor<128x512xf32>
    %34 = "tensor.expand_shape"(%33) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: 1, 128, 512>}> : (tensor<128x512xf32>) -> tensor<1x128x512xf32>
    %35 = "tensor.empty"(%8) : (index) -> tensor<1x?x512xf32>
    %36 = "linalg.fill"(%2, %35) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg22: f32, %arg23: f32):
      "linalg.yield"(%arg22) : (f32) -> ()
    }) : (f32, tensor<1x?x512xf32>) -> tensor<1x?x512xf32>
    %37 = "linalg.batch_matmul"(%30, %34, %36) <{indexing_maps = [#map8, #map9, #map10], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg19: f32, %arg20: f32, %arg21: f32):
      %64 = "arith.mulf"(%arg19, %arg20) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %65 = "arith.addf"(%arg21, %64) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%65) : (f32) -> ()
    }) : (tensor<1x?x128xf32>, tensor<1x128x512xf32>, tensor<1x?x512xf32>) -> tensor<1x?x512xf32>
    %38 = "tensor.collapse_shape"(%37) <{reassociation = [[0, 1], [2]]}> : (tensor<1x?x512xf32>) -> tensor<?x512xf32>
    %39 = "tensor.expand_shape"(%38, %8) <{reassociation = [[0], [1, 2, 3]], static_output_shape = array<i64: -9223372036854775808, 1, 8, 64>}> : (tensor<?x512xf32>, index) -> tensor<?x1x8x64xf32>
    %40 = "tensor.empty"(%8) : (index) -> tensor<?x8x64x1xf32>
    %41 = "linalg.transpose"(%39, %40) <{permutation = array<i64: 0, 2, 3, 1>}> ({
    ^bb0(%arg17: f32, %arg18: f32):
      "linalg.yield"(%arg17) : (f32) -> ()
    }) : (tensor<?x1x8x64xf32>, tensor<?x8x64x1xf32>) -> tensor<?x8x64x1xf32>
    %42 = "tensor.collapse_shape"(%41) <{reassociation = [[0], [1], [2, 3]]}> : (tensor<?x8x64x1xf32>) -> tensor<?x8x64xf32>
    %43 = "tensor.empty"(%8) : (index) -> tensor<?x8x64xf32>
    %44 = "linalg.generic"(%42, %43) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg15: f32, %arg16: f32):
      %59 = "arith.divf"(%arg15, %5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %60 = "math.erf"(%59) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %61 = "arith.addf"(%60, %3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %62 = "arith.mulf"(%61, %4) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %63 = "arith.mulf"(%arg15, %62) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%63) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %45 = "arith.cmpi"(%8, %17) <{predicate = 0 : i64}> : (index, index) -> i1
    "cf.assert"(%45) <{msg = "mismatched size for broadcast"}> : (i1) -> ()
    %46 = "linalg.generic"(%12, %28, %9) <{indexing_maps = [#map3, #map3, #map3], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg12: f32, %arg13: i64, %arg14: f32):
      %57 = "arith.sitofp"(%arg13) : (i64) -> f32
      %58 = "arith.mulf"(%arg12, %57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%58) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %47 = "tensor.expand_shape"(%46, %8) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 8, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x8x1xf32>
    %48 = "linalg.generic"(%44, %47, %43) <{indexing_maps = [#map7, #map5, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg9: f32, %arg10: f32, %arg11: f32):
      %56 = "arith.mulf"(%arg9, %arg10) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%56) : (f32) -> ()
    }) : (tensor<?x8x64xf32>, tensor<?x8x1xf32>, tensor<?x8x64xf32>) -> tensor<?x8x64xf32>
    %49 = "tensor.collapse_shape"(%48) <{reassociation = [[0], [1, 2]]}> : (tensor<?x8x64xf32>) -> tensor<?x512xf32>
    %50 = "tensor.collapse_shape"(%arg1) <{reassociation = [[0, 1], [2]]}> : (tensor<8x64x128xf32>) -> tensor<512x128xf32>
    %51 = "tensor.empty"(%8) : (index) -> tensor<?x128xf32>
    %52 = "linalg.fill"(%2, %51) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg7: f32, %arg8: f32):
      "linalg.yield"(%arg7) : (f32) -> ()
    }) : (f32, tensor<?x128xf32>) -> tensor<?x128xf32>
    %53 = "linalg.matmul"(%49, %50, %52) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32):
      %54 = "arith.mulf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %55 = "arith.addf"(%arg6, %54) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%55) : (f32) -> ()
    }) : (tensor<?x512xf32>, tensor<512x128xf32>, tensor<?x128xf32>) -> tensor<?x128xf32>
    "func.return"(%53) : (tensor<?x128xf32>) -> ()
  }) : () -> ()
}) : () -> ()
