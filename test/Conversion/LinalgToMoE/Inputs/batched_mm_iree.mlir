#map = affine_map<()[s0, s1] -> (s0 * s1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d0)>
#map6 = affine_map<(d0, d1) -> (d0, 0)>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map8 = affine_map<()[s0] -> (s0 * 2)>
#map9 = affine_map<(d0) -> (d0)>
#map10 = affine_map<(d0, d1, d2) -> (d0)>
#map11 = affine_map<()[s0, s1] -> ((s0 * s1) * 2)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
"builtin.module"() <{sym_name = "module"}> ({
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view, inlining_policy = #util.inline.never, sym_name = "main$async"}> ({
  ^bb0(%arg4: !hal.buffer_view, %arg5: !hal.buffer_view, %arg6: !hal.buffer_view, %arg7: !hal.buffer_view, %arg8: !hal.fence, %arg9: !hal.fence):
    %7 = "arith.constant"() <{value = 0 : index}> : () -> index
    %8 = "arith.constant"() <{value = 7 : i64}> : () -> i64
    %9 = "arith.constant"() <{value = 128 : i64}> : () -> i64
    %10 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %11 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %12 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %13 = "arith.constant"() <{value = 8 : i64}> : () -> i64
    %14 = "arith.constant"() <{value = 0.000000e+00 : bf16}> : () -> bf16
    %15 = "arith.constant"() <{value = 1.000000e+00 : bf16}> : () -> bf16
    %16 = "arith.constant"() <{value = 2 : index}> : () -> index
    %17 = "arith.constant"() <{value = 1 : index}> : () -> index
    %18 = "hal.buffer_view.dim"(%arg4) <{index = 0 : index}> : (!hal.buffer_view) -> index
    %19 = "hal.buffer_view.dim"(%arg4) <{index = 1 : index}> : (!hal.buffer_view) -> index
    %20 = "hal.tensor.import"(%arg4, %18, %19, %arg8) <{operandSegmentSizes = array<i32: 1, 2, 1, 0>, target_encoding = tensor<?x?x128xbf16>}> : (!hal.buffer_view, index, index, !hal.fence) -> tensor<?x?x128xbf16>
    %21 = "hal.tensor.import"(%arg5, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128x64xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128x64xbf16>
    %22 = "hal.tensor.import"(%arg6, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128x128xbf16>
    %23 = "hal.tensor.import"(%arg7, %arg8) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, target_encoding = tensor<8x128xbf16>}> : (!hal.buffer_view, !hal.fence) -> tensor<8x128xbf16>
    %24 = "tensor.dim"(%20, %7) : (tensor<?x?x128xbf16>, index) -> index
    %25 = "arith.index_cast"(%24) : (index) -> i64
    %26 = "tensor.dim"(%20, %17) : (tensor<?x?x128xbf16>, index) -> index
    %27 = "arith.index_cast"(%26) : (index) -> i64
    %28 = "tensor.collapse_shape"(%20) <{reassociation = [[0, 1], [2]]}> : (tensor<?x?x128xbf16>) -> tensor<?x128xbf16>
    %29 = "tensor.empty"() : () -> tensor<128x8xbf16>
    %30 = "linalg.transpose"(%23, %29) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg87: bf16, %arg88: bf16):
      "linalg.yield"(%arg87) : (bf16) -> ()
    }) : (tensor<8x128xbf16>, tensor<128x8xbf16>) -> tensor<128x8xbf16>
    %31 = "affine.apply"(%24, %26) <{map = #map}> : (index, index) -> index
    %32 = "tensor.empty"(%31) : (index) -> tensor<?x8xf32>
    %33 = "linalg.fill"(%11, %32) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg85: f32, %arg86: f32):
      "linalg.yield"(%arg85) : (f32) -> ()
    }) : (f32, tensor<?x8xf32>) -> tensor<?x8xf32>
    %34 = "linalg.matmul"(%28, %30, %33) <{indexing_maps = [#map1, #map2, #map3], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg82: bf16, %arg83: bf16, %arg84: f32):
      %170 = "arith.extf"(%arg82) : (bf16) -> f32
      %171 = "arith.extf"(%arg83) : (bf16) -> f32
      %172 = "arith.mulf"(%170, %171) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %173 = "arith.addf"(%arg84, %172) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%173) : (f32) -> ()
    }) : (tensor<?x128xbf16>, tensor<128x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %35 = "tensor.empty"(%31) : (index) -> tensor<?x8xbf16>
    %36 = "linalg.generic"(%34, %35) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: f32, %arg81: bf16):
      %169 = "arith.truncf"(%arg80) : (f32) -> bf16
      "linalg.yield"(%169) : (bf16) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xbf16>) -> tensor<?x8xbf16>
    %37 = "linalg.generic"(%36, %32) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: bf16, %arg79: f32):
      %168 = "arith.extf"(%arg78) : (bf16) -> f32
      "linalg.yield"(%168) : (f32) -> ()
    }) : (tensor<?x8xbf16>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %38 = "tensor.empty"(%31) : (index) -> tensor<?xi64>
    %39 = "linalg.fill"(%10, %38) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg76: i64, %arg77: i64):
      "linalg.yield"(%arg76) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %40 = "tensor.empty"(%31) : (index) -> tensor<?xf32>
    %41 = "linalg.fill"(%12, %40) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg74: f32, %arg75: f32):
      "linalg.yield"(%arg74) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %42:2 = "linalg.generic"(%37, %41, %39) <{indexing_maps = [#map4, #map5, #map5], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg71: f32, %arg72: f32, %arg73: i64):
      %163 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %164 = "arith.index_cast"(%163) : (index) -> i64
      %165 = "arith.maximumf"(%arg71, %arg72) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %166 = "arith.cmpf"(%arg71, %arg72) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %167 = "arith.select"(%166, %164, %arg73) : (i1, i64, i64) -> i64
      "linalg.yield"(%165, %167) : (f32, i64) -> ()
    }) : (tensor<?x8xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    %43 = "tensor.expand_shape"(%42#0, %31) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xf32>, index) -> tensor<?x1xf32>
    %44 = "linalg.generic"(%37, %43, %32) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32, %arg70: f32):
      %162 = "arith.subf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%162) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %45 = "linalg.generic"(%44, %32) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg66: f32, %arg67: f32):
      %161 = "math.exp"(%arg66) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%161) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %46 = "tensor.empty"(%31) : (index) -> tensor<?x1xf32>
    %47 = "linalg.fill"(%11, %46) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg64: f32, %arg65: f32):
      "linalg.yield"(%arg64) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %48 = "linalg.generic"(%45, %47) <{indexing_maps = [#map4, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg62: f32, %arg63: f32):
      %160 = "arith.addf"(%arg62, %arg63) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%160) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %49 = "linalg.generic"(%45, %48, %32) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg59: f32, %arg60: f32, %arg61: f32):
      %159 = "arith.divf"(%arg59, %arg60) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%159) : (f32) -> ()
    }) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
    %50 = "tensor.dim"(%49, %7) : (tensor<?x8xf32>, index) -> index
    %51 = "tensor.empty"(%50) : (index) -> tensor<?x8xi64>
    %52 = "linalg.generic"(%51) <{indexing_maps = [#map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 0, 1>}> ({
    ^bb0(%arg58: i64):
      %157 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %158 = "arith.index_cast"(%157) : (index) -> i64
      "linalg.yield"(%158) : (i64) -> ()
    }) : (tensor<?x8xi64>) -> tensor<?x8xi64>
    %53 = "tensor.empty"(%50) : (index) -> tensor<?x8xf32>
    %54:2 = "iree_linalg_ext.sort"(%49, %52, %53, %51) <{dimension = 1 : i64, is_stable = false, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg54: f32, %arg55: f32, %arg56: i64, %arg57: i64):
      %152 = "arith.cmpf"(%arg54, %arg55) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %153 = "arith.cmpf"(%arg55, %arg54) <{fastmath = #arith.fastmath<none>, predicate = 3 : i64}> : (f32, f32) -> i1
      %154 = "arith.xori"(%152, %153) : (i1, i1) -> i1
      %155 = "arith.cmpi"(%arg56, %arg57) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %156 = "arith.select"(%154, %152, %155) : (i1, i1, i1) -> i1
      "iree_linalg_ext.yield"(%156) : (i1) -> ()
    }) : (tensor<?x8xf32>, tensor<?x8xi64>, tensor<?x8xf32>, tensor<?x8xi64>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
    %55 = "tensor.dim"(%54#0, %7) : (tensor<?x8xf32>, index) -> index
    %56 = "tensor.extract_slice"(%54#0, %55) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xf32>, index) -> tensor<?x2xf32>
    %57 = "tensor.dim"(%54#1, %7) : (tensor<?x8xi64>, index) -> index
    %58 = "tensor.extract_slice"(%54#1, %57) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 2>, static_strides = array<i64: 1, 1>}> : (tensor<?x8xi64>, index) -> tensor<?x2xi64>
    %59 = "tensor.empty"(%55) : (index) -> tensor<?x1xf32>
    %60 = "linalg.fill"(%11, %59) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg52: f32, %arg53: f32):
      "linalg.yield"(%arg52) : (f32) -> ()
    }) : (f32, tensor<?x1xf32>) -> tensor<?x1xf32>
    %61 = "linalg.generic"(%56, %60) <{indexing_maps = [#map4, #map6], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg50: f32, %arg51: f32):
      %151 = "arith.addf"(%arg50, %arg51) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%151) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
    %62 = "tensor.empty"(%55) : (index) -> tensor<?x2xf32>
    %63 = "linalg.generic"(%56, %61, %62) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg47: f32, %arg48: f32, %arg49: f32):
      %150 = "arith.divf"(%arg47, %arg48) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%150) : (f32) -> ()
    }) : (tensor<?x2xf32>, tensor<?x1xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %64 = "tensor.empty"(%55) : (index) -> tensor<?x2xbf16>
    %65 = "linalg.generic"(%63, %64) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg45: f32, %arg46: bf16):
      %149 = "arith.truncf"(%arg45) : (f32) -> bf16
      "linalg.yield"(%149) : (bf16) -> ()
    }) : (tensor<?x2xf32>, tensor<?x2xbf16>) -> tensor<?x2xbf16>
    %66 = "tensor.empty"(%31) : (index) -> tensor<?x2x128xbf16>
    %67 = "linalg.generic"(%28, %66) <{indexing_maps = [#map1, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg43: bf16, %arg44: bf16):
      "linalg.yield"(%arg43) : (bf16) -> ()
    }) : (tensor<?x128xbf16>, tensor<?x2x128xbf16>) -> tensor<?x2x128xbf16>
    %68 = "tensor.collapse_shape"(%67) <{reassociation = [[0, 1], [2]]}> : (tensor<?x2x128xbf16>) -> tensor<?x128xbf16>
    %69 = "tensor.collapse_shape"(%65) <{reassociation = [[0, 1]]}> : (tensor<?x2xbf16>) -> tensor<?xbf16>
    %70 = "tensor.collapse_shape"(%58) <{reassociation = [[0, 1]]}> : (tensor<?x2xi64>) -> tensor<?xi64>
    %71 = "affine.apply"(%57) <{map = #map8}> : (index) -> index
    %72 = "tensor.empty"(%71) : (index) -> tensor<?xi64>
    %73 = "linalg.generic"(%70, %72) <{indexing_maps = [#map9, #map9], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg41: i64, %arg42: i64):
      %147 = "arith.maxsi"(%arg41, %10) : (i64, i64) -> i64
      %148 = "arith.minsi"(%147, %8) : (i64, i64) -> i64
      "linalg.yield"(%148) : (i64) -> ()
    }) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
    %74 = "tensor.dim"(%73, %7) : (tensor<?xi64>, index) -> index
    %75 = "tensor.empty"(%74) : (index) -> tensor<?x128x128xbf16>
    %76 = "linalg.generic"(%73, %75) <{indexing_maps = [#map10, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg39: i64, %arg40: bf16):
      %140 = "arith.cmpi"(%arg39, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %141 = "arith.addi"(%arg39, %13) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %142 = "arith.select"(%140, %141, %arg39) : (i1, i64, i64) -> i64
      %143 = "arith.index_cast"(%142) : (i64) -> index
      %144 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %145 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %146 = "tensor.extract"(%22, %143, %144, %145) : (tensor<8x128x128xbf16>, index, index, index) -> bf16
      "linalg.yield"(%146) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x128x128xbf16>) -> tensor<?x128x128xbf16>
    %77 = "affine.apply"(%24, %26) <{map = #map11}> : (index, index) -> index
    %78 = "tensor.expand_shape"(%68, %77) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 128, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x128x1xbf16>
    %79 = "arith.index_cast"(%74) : (index) -> i64
    %80 = "arith.index_cast"(%77) : (index) -> i64
    %81 = "arith.cmpi"(%79, %80) <{predicate = 0 : i64}> : (i64, i64) -> i1
    "cf.assert"(%81) <{msg = "mismatching contracting dimension"}> : (i1) -> ()
    %82 = "tensor.empty"(%74) : (index) -> tensor<?x128x1xf32>
    %83 = "linalg.fill"(%11, %82) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: f32, %arg38: f32):
      "linalg.yield"(%arg37) : (f32) -> ()
    }) : (f32, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %84 = "linalg.batch_matmul"(%76, %78, %83) <{indexing_maps = [#map12, #map13, #map14], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: bf16, %arg35: bf16, %arg36: f32):
      %136 = "arith.extf"(%arg34) : (bf16) -> f32
      %137 = "arith.extf"(%arg35) : (bf16) -> f32
      %138 = "arith.mulf"(%136, %137) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %139 = "arith.addf"(%arg36, %138) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%139) : (f32) -> ()
    }) : (tensor<?x128x128xbf16>, tensor<?x128x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %85 = "tensor.empty"(%74) : (index) -> tensor<?x128x1xbf16>
    %86 = "linalg.generic"(%84, %85) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg32: f32, %arg33: bf16):
      %135 = "arith.truncf"(%arg32) : (f32) -> bf16
      "linalg.yield"(%135) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %87 = "tensor.collapse_shape"(%86) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    %88 = "tensor.extract_slice"(%87, %74) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 64>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x64xbf16>
    %89 = "tensor.extract_slice"(%87, %74) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 64>, static_sizes = array<i64: -9223372036854775808, 64>, static_strides = array<i64: 1, 1>}> : (tensor<?x128xbf16>, index) -> tensor<?x64xbf16>
    %90 = "tensor.empty"(%74) : (index) -> tensor<?x64xbf16>
    %91 = "linalg.generic"(%88, %90) <{indexing_maps = [#map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg30: bf16, %arg31: bf16):
      %131 = "arith.negf"(%arg30) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %132 = "math.exp"(%131) <{fastmath = #arith.fastmath<none>}> : (bf16) -> bf16
      %133 = "arith.addf"(%132, %15) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      %134 = "arith.divf"(%15, %133) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%134) : (bf16) -> ()
    }) : (tensor<?x64xbf16>, tensor<?x64xbf16>) -> tensor<?x64xbf16>
    %92 = "linalg.generic"(%91, %88, %90) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg27: bf16, %arg28: bf16, %arg29: bf16):
      %130 = "arith.mulf"(%arg27, %arg28) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%130) : (bf16) -> ()
    }) : (tensor<?x64xbf16>, tensor<?x64xbf16>, tensor<?x64xbf16>) -> tensor<?x64xbf16>
    %93 = "linalg.generic"(%92, %89, %90) <{indexing_maps = [#map4, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg24: bf16, %arg25: bf16, %arg26: bf16):
      %129 = "arith.mulf"(%arg24, %arg25) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%129) : (bf16) -> ()
    }) : (tensor<?x64xbf16>, tensor<?x64xbf16>, tensor<?x64xbf16>) -> tensor<?x64xbf16>
    %94 = "tensor.empty"(%74) : (index) -> tensor<?x128x64xbf16>
    %95 = "linalg.generic"(%73, %94) <{indexing_maps = [#map10, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg22: i64, %arg23: bf16):
      %122 = "arith.cmpi"(%arg22, %10) <{predicate = 2 : i64}> : (i64, i64) -> i1
      %123 = "arith.addi"(%arg22, %13) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      %124 = "arith.select"(%122, %123, %arg22) : (i1, i64, i64) -> i64
      %125 = "arith.index_cast"(%124) : (i64) -> index
      %126 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %127 = "linalg.index"() <{dim = 2 : i64}> : () -> index
      %128 = "tensor.extract"(%21, %125, %126, %127) : (tensor<8x128x64xbf16>, index, index, index) -> bf16
      "linalg.yield"(%128) : (bf16) -> ()
    }) : (tensor<?xi64>, tensor<?x128x64xbf16>) -> tensor<?x128x64xbf16>
    %96 = "tensor.expand_shape"(%93, %74) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 64, 1>}> : (tensor<?x64xbf16>, index) -> tensor<?x64x1xbf16>
    %97 = "linalg.batch_matmul"(%95, %96, %83) <{indexing_maps = [#map12, #map13, #map14], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg19: bf16, %arg20: bf16, %arg21: f32):
      %118 = "arith.extf"(%arg19) : (bf16) -> f32
      %119 = "arith.extf"(%arg20) : (bf16) -> f32
      %120 = "arith.mulf"(%118, %119) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %121 = "arith.addf"(%arg21, %120) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%121) : (f32) -> ()
    }) : (tensor<?x128x64xbf16>, tensor<?x64x1xbf16>, tensor<?x128x1xf32>) -> tensor<?x128x1xf32>
    %98 = "linalg.generic"(%97, %85) <{indexing_maps = [#map7, #map7], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg17: f32, %arg18: bf16):
      %117 = "arith.truncf"(%arg17) : (f32) -> bf16
      "linalg.yield"(%117) : (bf16) -> ()
    }) : (tensor<?x128x1xf32>, tensor<?x128x1xbf16>) -> tensor<?x128x1xbf16>
    %99 = "tensor.collapse_shape"(%98) <{reassociation = [[0], [1, 2]]}> : (tensor<?x128x1xbf16>) -> tensor<?x128xbf16>
    %100 = "affine.apply"(%55) <{map = #map8}> : (index) -> index
    %101 = "tensor.expand_shape"(%69, %100) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 1>}> : (tensor<?xbf16>, index) -> tensor<?x1xbf16>
    %102 = "tensor.empty"(%74) : (index) -> tensor<?x128xbf16>
    %103 = "linalg.generic"(%99, %101, %102) <{indexing_maps = [#map4, #map6, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg14: bf16, %arg15: bf16, %arg16: bf16):
      %116 = "arith.mulf"(%arg14, %arg15) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%116) : (bf16) -> ()
    }) : (tensor<?x128xbf16>, tensor<?x1xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %104 = "arith.divsi"(%74, %16) : (index, index) -> index
    %105 = "tensor.expand_shape"(%103, %104) <{reassociation = [[0, 1], [2]], static_output_shape = array<i64: -9223372036854775808, 2, 128>}> : (tensor<?x128xbf16>, index) -> tensor<?x2x128xbf16>
    %106 = "tensor.empty"(%104) : (index) -> tensor<?x128xbf16>
    %107 = "linalg.fill"(%14, %106) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg12: bf16, %arg13: bf16):
      "linalg.yield"(%arg12) : (bf16) -> ()
    }) : (bf16, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %108 = "linalg.generic"(%105, %107) <{indexing_maps = [#map7, #map1], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg10: bf16, %arg11: bf16):
      %115 = "arith.addf"(%arg10, %arg11) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%115) : (bf16) -> ()
    }) : (tensor<?x2x128xbf16>, tensor<?x128xbf16>) -> tensor<?x128xbf16>
    %109 = "tensor.from_elements"(%25, %27, %9) : (i64, i64, i64) -> tensor<3xi64>
    %110 = "tensor.reshape"(%108, %109) : (tensor<?x128xbf16>, tensor<3xi64>) -> tensor<?x?x128xbf16>
    %111 = "hal.tensor.barrier"(%110, %arg9) : (tensor<?x?x128xbf16>, !hal.fence) -> tensor<?x?x128xbf16>
    %112 = "tensor.dim"(%111, %7) : (tensor<?x?x128xbf16>, index) -> index
    %113 = "tensor.dim"(%111, %17) : (tensor<?x?x128xbf16>, index) -> index
    %114 = "hal.tensor.export"(%111, %112, %113) <{source_encoding = tensor<?x?x128xbf16>}> : (tensor<?x?x128xbf16>, index, index) -> !hal.buffer_view
    "util.return"(%114) : (!hal.buffer_view) -> ()
  }) {iree.abi.model = "coarse-fences", iree.abi.stub} : () -> ()
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> !hal.buffer_view, sym_name = "main"}> ({
  ^bb0(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view, %arg2: !hal.buffer_view, %arg3: !hal.buffer_view):
    %0 = "util.null"() : () -> !hal.fence
    %1 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "hal.devices.get"(%2) : (index) -> !hal.device
    %4 = "hal.fence.create"(%3) <{flags = 0 : i64}> : (!hal.device) -> !hal.fence
    %5 = "util.call"(%arg0, %arg1, %arg2, %arg3, %0, %4) <{callee = @main$async}> : (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
    %6 = "hal.fence.await"(%1, %4) <{flags = 0 : i64}> : (i32, !hal.fence) -> i32
    "util.return"(%5) : (!hal.buffer_view) -> ()
  }) {iree.abi.stub} : () -> ()
}) : () -> ()
