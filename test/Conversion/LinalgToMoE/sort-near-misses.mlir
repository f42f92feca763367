// RUN: moe-opt --allow-unregistered-dialect --moe-raise --verify-diagnostics %s \
// RUN:   | FileCheck %s --implicit-check-not=moe.

#id = affine_map<(t, e) -> (t, e)>

// CHECK-LABEL: @ascending
// CHECK: "tm_tensor.sort"
func.func @ascending(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: its comparator does not put greater keys first}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 1}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %first = arith.cmpf ole, %a, %b : f32
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  %ids = tensor.extract_slice %sorted#1[0, 0] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}

// CHECK-LABEL: @by_magnitude
// CHECK: "tm_tensor.sort"
func.func @by_magnitude(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: its comparator does not put greater keys first}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 1}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %x = math.absf %a : f32
    %y = math.absf %b : f32
    %first = arith.cmpf oge, %x, %y : f32
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  %ids = tensor.extract_slice %sorted#1[0, 0] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}

// CHECK-LABEL: @ties_to_the_higher
// CHECK: "tm_tensor.sort"
func.func @ties_to_the_higher(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: its comparator gives ties to the higher index}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 1}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %tie = arith.cmpf oeq, %a, %b : f32
    %greater = arith.cmpf ogt, %a, %b : f32
    %higher = arith.cmpi sgt, %i, %j : i64
    %first = arith.select %tie, %higher, %greater : i1
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  %ids = tensor.extract_slice %sorted#1[0, 0] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}

// CHECK-LABEL: @along_tokens
// CHECK: "tm_tensor.sort"
func.func @along_tokens(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: it does not run along a last axis}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 0}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %first = arith.cmpf oge, %a, %b : f32
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  %ids = tensor.extract_slice %sorted#1[0, 0] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}

// CHECK-LABEL: @other_payload
// CHECK: "tm_tensor.sort"
func.func @other_payload(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  // expected-note @below {{see here}}
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 0 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: what it sorts with the keys is not their positions}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 1}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %first = arith.cmpf oge, %a, %b : f32
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  %ids = tensor.extract_slice %sorted#1[0, 0] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}

// CHECK-LABEL: @last_entries
// CHECK: "tm_tensor.sort"
func.func @last_entries(%keys: tensor<3x8xf32>, %init: tensor<3x8xi64>) -> tensor<3x2xi64> {
  %iota = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<3x8xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<3x8xi64>
  // expected-remark @below {{the sort is not raised: more is used than a fixed number of its first entries}}
  %sorted:2 = "tm_tensor.sort"(%keys, %iota) <{dimension = 1}> ({
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %first = arith.cmpf oge, %a, %b : f32
    "tm_tensor.yield"(%first) : (i1) -> ()
  }) : (tensor<3x8xf32>, tensor<3x8xi64>) -> (tensor<3x8xf32>, tensor<3x8xi64>)
  // expected-note @below {{see here}}
  %ids = tensor.extract_slice %sorted#1[0, 6] [3, 2] [1, 1] : tensor<3x8xi64> to tensor<3x2xi64>
  return %ids : tensor<3x2xi64>
}
