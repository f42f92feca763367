// RUN: moe-opt --moe-raise --verify-diagnostics %s | FileCheck %s

#each = affine_map<(t, j) -> (t, j)>
#token = affine_map<(t, j) -> (t)>

// CHECK-LABEL: @sigmoid
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(sigmoid) scale(3.0
// CHECK-NEXT: return %weights, %ids
func.func @sigmoid(%logits: tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>) {
  %one = arith.constant dense<1.0> : tensor<3x8xf32>
  %three = arith.constant dense<3.0> : tensor<3x2xf32>
  %negated = arith.negf %logits : tensor<3x8xf32>
  %exp = linalg.exp ins(%negated : tensor<3x8xf32>)
      outs(%one : tensor<3x8xf32>) -> tensor<3x8xf32>
  %sum = arith.addf %one, %exp : tensor<3x8xf32>
  %scores = arith.divf %one, %sum : tensor<3x8xf32>
  %best, %ids = moe.topk_gating %scores k(2) scoring(none)
      : (tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %weights = arith.mulf %three, %best : tensor<3x2xf32>
  return %weights, %ids : tensor<3x2xf32>, tensor<3x2xi32>
}

// The ranking and the weights read different tensors.
// CHECK-LABEL: @other_scores
// CHECK: moe.topk_gating %arg0 k(2) scoring(none) :
// CHECK: tensor.extract %arg1
func.func @other_scores(%ranked: tensor<3x8xf32>, %weighed: tensor<3x8xf32>,
                        %init: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %three = arith.constant 3.0 : f32
  %best, %ids = moe.topk_gating %ranked k(2) scoring(none)
      : (tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %weights = linalg.map ins(%ids : tensor<3x2xi32>) outs(%init : tensor<3x2xf32>)
      (%id: i32, %out: f32) {
    %t = linalg.index 0 : index
    %e = arith.index_cast %id : i32 to index
    %score = tensor.extract %weighed[%t, %e] : tensor<3x8xf32>
    %weight = arith.mulf %score, %three : f32
    linalg.yield %weight : f32
  }
  return %weights : tensor<3x2xf32>
}

// The op would add 1e-20 to the sum, not 1e-3.
// CHECK-LABEL: @large_epsilon
// CHECK: moe.topk_gating %arg0 k(2) scoring(none) :
// CHECK: arith.divf
func.func @large_epsilon(%scores: tensor<3x8xf32>) -> tensor<3x2xf32> {
  %zero = arith.constant dense<0.0> : tensor<3xf32>
  %epsilon = arith.constant 1.0e-3 : f32
  %best, %ids = moe.topk_gating %scores k(2) scoring(none)
      : (tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %sums = linalg.reduce { arith.addf } ins(%best : tensor<3x2xf32>)
      outs(%zero : tensor<3xf32>) dimensions = [1]
  %weights = linalg.generic {indexing_maps = [#token, #each],
      iterator_types = ["parallel", "parallel"]}
      ins(%sums : tensor<3xf32>) outs(%best : tensor<3x2xf32>) {
  ^bb0(%sum: f32, %score: f32):
    %guarded = arith.addf %sum, %epsilon : f32
    %weight = arith.divf %score, %guarded : f32
    linalg.yield %weight : f32
  } -> tensor<3x2xf32>
  return %weights : tensor<3x2xf32>
}
