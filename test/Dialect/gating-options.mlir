// The options of gating survive custom syntax, the generic one and bytecode.

// RUN: moe-opt %s | moe-opt | FileCheck %s
// RUN: moe-opt %s --mlir-print-op-generic | moe-opt | FileCheck %s
// RUN: moe-opt %s --emit-bytecode | moe-opt | FileCheck %s

// CHECK-LABEL: @softmax_after_topk(
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(softmax_after_topk) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @softmax_after_topk(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(2) scoring(softmax_after_topk) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @sigmoid(
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(sigmoid) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @sigmoid(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(2) scoring(sigmoid) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @sqrt_softplus(
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(sqrt_softplus) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @sqrt_softplus(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(2) scoring(sqrt_softplus) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @none(
// CHECK-NEXT: moe.topk_gating %arg0 k(2) scoring(none) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @none(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(2) scoring(none) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// Attributes come in any order, and are printed in one.
// CHECK-LABEL: @every_option(
// CHECK-NEXT: moe.topk_gating %arg0 bias(%arg1) k(2) scoring(sigmoid) groups(8) topk_groups(3) group_score(max) renormalize scale(2.500000e+00) shared_experts(3) shared_weight(5.000000e-01) : (tensor<?x8xf32>, tensor<8xbf16>) -> (tensor<?x5xf32>, tensor<?x5xi64>)
func.func @every_option(%logits: tensor<?x8xf32>, %bias: tensor<8xbf16>) {
  %0:2 = moe.topk_gating %logits bias(%bias) k(2) shared_weight(0.5) shared_experts(3) scale(2.5) renormalize group_score(max) topk_groups(3) groups(8) scoring(sigmoid) : (tensor<?x8xf32>, tensor<8xbf16>) -> (tensor<?x5xf32>, tensor<?x5xi64>)
  return
}

// CHECK-LABEL: @defaults(
// CHECK-NEXT: moe.topk_gating %arg0 k(2) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @defaults(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(2) scoring(softmax) groups(1) topk_groups(1) group_score(top2) scale(1.0) shared_experts(0) shared_weight(1.0) : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return
}

// CHECK-LABEL: @more_choices_than_kept_experts(
// CHECK-NEXT: moe.topk_gating %arg0 k(3) groups(4) : (tensor<?x8xf32>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
func.func @more_choices_than_kept_experts(%logits: tensor<?x8xf32>) {
  %0:2 = moe.topk_gating %logits k(3) groups(4) : (tensor<?x8xf32>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
  return
}

// CHECK-LABEL: @given_ids(
// CHECK-NEXT: moe.topk_gating %arg0 given_ids(%arg1) k(2) renormalize shared_experts(1) : (tensor<?x8xf32>, tensor<?x2xi64>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
func.func @given_ids(%logits: tensor<?x8xf32>, %given: tensor<?x2xi64>) {
  %0:2 = moe.topk_gating %logits given_ids(%given) k(2) renormalize shared_experts(1) : (tensor<?x8xf32>, tensor<?x2xi64>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
  return
}

// CHECK-LABEL: @map_experts(
// CHECK-NEXT: moe.map_experts %arg0, %arg1 : (tensor<?x2xi64>, tensor<8xi32>) -> tensor<?x2xi32>
func.func @map_experts(%ids: tensor<?x2xi64>, %map: tensor<8xi32>) {
  %0 = moe.map_experts %ids, %map : (tensor<?x2xi64>, tensor<8xi32>) -> tensor<?x2xi32>
  return
}

// CHECK-LABEL: @map_experts_of_any_shape(
// CHECK-NEXT: moe.map_experts %arg0, %arg1 : (tensor<?xi32>, tensor<8xi64>) -> tensor<?xi64>
func.func @map_experts_of_any_shape(%ids: tensor<?xi32>, %map: tensor<8xi64>) {
  %0 = moe.map_experts %ids, %map : (tensor<?xi32>, tensor<8xi64>) -> tensor<?xi64>
  return
}

// CHECK-LABEL: @pack_routing(
// CHECK-NEXT: moe.pack_routing %arg0, %arg1 : (tensor<3x?x2xi64>, tensor<3x?x2xf16>) -> tensor<3x?x2xi32>
func.func @pack_routing(%ids: tensor<3x?x2xi64>, %weights: tensor<3x?x2xf16>) {
  %0 = moe.pack_routing %ids, %weights : (tensor<3x?x2xi64>, tensor<3x?x2xf16>) -> tensor<3x?x2xi32>
  return
}
