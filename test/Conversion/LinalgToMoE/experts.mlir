// RUN: moe-opt --moe-raise --verify-diagnostics %s | FileCheck %s

#ti = affine_map<(t, j, i) -> (t, j, i)>
#tj = affine_map<(t, j, i) -> (t, j)>
#th = affine_map<(t, j, h) -> (t, h)>
#slot = affine_map<(t, j, n, k) -> (t, j)>
#row = affine_map<(t, j, n, k) -> (t, j, k)>
#token = affine_map<(t, j, n, k) -> (t, k)>
#out = affine_map<(t, j, n, k) -> (t, j, n)>

// Weights that are not those of the top-k stay as they are.
// CHECK-LABEL: @other_weights
// CHECK: moe.topk_gating %arg1 k(2) scoring(none)
// CHECK: moe.permute %arg0, %ids num_experts(4)
// CHECK: moe.activation
// CHECK: math.tanh
// CHECK: moe.combine %{{.*}}, %arg4
func.func @other_weights(%x: tensor<3x8xf32>, %logits: tensor<3x4xf32>, %w_down: tensor<4x8x8xf32>,
    %w_up: tensor<4x8x8xf32>,
    %other: tensor<3x2xf32>) -> tensor<3x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x2x8xf32>
  %zero = arith.constant dense<0.0> : tensor<3x8xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(none)
      : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %up = linalg.generic {indexing_maps = [#token, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %ids : tensor<3x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_up[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  %hidden = math.tanh %up : tensor<3x2x8xf32>
  %down = linalg.generic {indexing_maps = [#row, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%hidden, %ids : tensor<3x2x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_down[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  %y = linalg.contract indexing_maps = [#ti, #tj, #th]
      ins(%down, %other : tensor<3x2x8xf32>, tensor<3x2xf32>)
      outs(%zero : tensor<3x8xf32>) -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// The two projections read different experts.
// CHECK-LABEL: @other_ids
// CHECK-NOT: moe.permute
func.func @other_ids(%x: tensor<3x8xf32>, %logits: tensor<3x4xf32>, %w_down: tensor<4x8x8xf32>,
    // expected-note @below {{see here}}
    %w_up: tensor<4x8x8xf32>,
    %other: tensor<3x2xi32>) -> tensor<3x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x2x8xf32>
  %zero = arith.constant dense<0.0> : tensor<3x8xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(none)
      : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %up = linalg.generic {indexing_maps = [#token, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %other : tensor<3x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_up[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  %hidden = math.tanh %up : tensor<3x2x8xf32>
  %down = linalg.generic {indexing_maps = [#row, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%hidden, %ids : tensor<3x2x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_down[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  // expected-remark @below {{the experts are not raised: a first projection does not read one whole matrix by the ids of the down projection}}
  %y = linalg.contract indexing_maps = [#ti, #tj, #th]
      ins(%down, %weights : tensor<3x2x8xf32>, tensor<3x2xf32>)
      outs(%zero : tensor<3x8xf32>) -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// The activation reads a tensor from outside.
// CHECK-LABEL: @noise
// CHECK-NOT: moe.permute
func.func @noise(%x: tensor<3x8xf32>, %logits: tensor<3x4xf32>, %w_down: tensor<4x8x8xf32>,
    %w_up: tensor<4x8x8xf32>,
    // expected-note @below {{see here}}
    %noise: tensor<3x2x8xf32>) -> tensor<3x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x2x8xf32>
  %zero = arith.constant dense<0.0> : tensor<3x8xf32>
  %weights, %ids = moe.topk_gating %logits k(2) scoring(none)
      : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %up = linalg.generic {indexing_maps = [#token, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %ids : tensor<3x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_up[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  %hidden = arith.maximumf %up, %noise : tensor<3x2x8xf32>
  %down = linalg.generic {indexing_maps = [#row, #slot, #out],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%hidden, %ids : tensor<3x2x8xf32>, tensor<3x2xi32>) outs(%zeros : tensor<3x2x8xf32>) {
  ^bb0(%in: f32, %id: i32, %sum: f32):
    %e = arith.index_cast %id : i32 to index
    %n = linalg.index 2 : index
    %k = linalg.index 3 : index
    %w = tensor.extract %w_down[%e, %n, %k] : tensor<4x8x8xf32>
    %product = arith.mulf %in, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x2x8xf32>
  // expected-remark @below {{the experts are not raised: the activation reads something other than constants and the projections of its token}}
  %y = linalg.contract indexing_maps = [#ti, #tj, #th]
      ins(%down, %weights : tensor<3x2x8xf32>, tensor<3x2xf32>)
      outs(%zero : tensor<3x8xf32>) -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// A body that the algebra cannot read is no reason for a remark.
// CHECK-LABEL: @no_layer
// CHECK-NOT: moe.
func.func @no_layer(%x: tensor<8xf32>, %flag: i1) -> tensor<8xf32> {
  %y = linalg.map ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) (%a: f32, %b: f32) {
    %chosen = scf.if %flag -> f32 {
      %exp = math.exp %a : f32
      scf.yield %exp : f32
    } else {
      scf.yield %a : f32
    }
    linalg.yield %chosen : f32
  }
  return %y : tensor<8xf32>
}
