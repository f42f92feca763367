// RUN: moe-opt %s -moe-mark-independent-tokens=remarks -verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=moe.independent_tokens

#rows = affine_map<(t, h) -> (t, h)>
#columns = affine_map<(t, h) -> (h)>

// CHECK: @unfused({{.*}} attributes {moe.independent_tokens}
func.func @unfused(%x: tensor<?x8xf32>, %logits: tensor<?x4xf32>,
                   %w: tensor<4x8x8xf32>) -> tensor<?x8xf32> {
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4)
      : (tensor<?x8xf32>, tensor<?x2xi32>)
      -> (tensor<?x8xf32>, tensor<4xi32>, tensor<?x2xi32>)
  %product = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<?x8xf32>, tensor<4x8x8xf32>, tensor<4xi32>) -> tensor<?x8xf32>
  %slots = moe.unpermute %product, %positions
      : (tensor<?x8xf32>, tensor<?x2xi32>) -> tensor<?x2x8xf32>
  %y = moe.combine %slots, %weights
      : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK: @upstream_ops({{.*}} attributes {moe.independent_tokens}
func.func @upstream_ops(%x: tensor<?x?x8xf32>, %bias: tensor<4xf32>)
    -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %flat = tensor.collapse_shape %x [[0, 1], [2]]
      : tensor<?x?x8xf32> into tensor<?x8xf32>
  %tokens = tensor.dim %flat, %c0 : tensor<?x8xf32>
  %half = tensor.extract_slice %flat[0, 4] [%tokens, 4] [1, 1]
      : tensor<?x8xf32> to tensor<?x4xf32>
  %empty = tensor.empty(%tokens) : tensor<?x4xf32>
  %sum = linalg.generic {indexing_maps = [#rows, #columns, #rows],
                         iterator_types = ["parallel", "parallel"]}
      ins(%half, %bias : tensor<?x4xf32>, tensor<4xf32>)
      outs(%empty : tensor<?x4xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  } -> tensor<?x4xf32>
  %y = tensor.concat dim(1) %sum, %half
      : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK: @scale_of_each_token({{.*}} attributes {moe.independent_tokens}
func.func @scale_of_each_token(%x: tensor<?x8xf32>) -> tensor<?x8xf8E4M3FN> {
  %codes, %scales = moe.quantize %x format(fp8_token)
      : (tensor<?x8xf32>) -> (tensor<?x8xf8E4M3FN>, tensor<?x1xf32>)
  return %codes : tensor<?x8xf8E4M3FN>
}

func.func @scale_of_all_tokens(%x: tensor<?x8xf32>) -> tensor<?x8xf8E4M3FN> {
  // expected-remark @+1 {{'scale_of_all_tokens' cannot run in chunks: this 'moe.quantize' may not keep its tokens apart}}
  %codes, %scales = moe.quantize %x format(fp8_tensor)
      : (tensor<?x8xf32>) -> (tensor<?x8xf8E4M3FN>, tensor<1x1xf32>)
  return %codes : tensor<?x8xf8E4M3FN>
}

func.func @capacity(%x: tensor<?x8xf32>, %ids: tensor<?x2xi32>,
                    %w: tensor<4x8x8xf32>) -> tensor<?x2x8xf32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w, %w) capacity(3)
      : (tensor<?x8xf32>, tensor<?x2xi32>, tensor<4x8x8xf32>, tensor<4x8x8xf32>)
      -> tensor<?x2x8xf32> {
  ^bb0(%value: f32):
    moe.yield %value : f32
  }
  return %y : tensor<?x2x8xf32>
}

func.func @counts(%ids: tensor<?x2xi32>) -> tensor<4xi32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %counts = moe.count_tokens %ids num_experts(4)
      : (tensor<?x2xi32>) -> tensor<4xi32>
  return %counts : tensor<4xi32>
}

func.func @sorted_rows(%x: tensor<?x8xf32>, %ids: tensor<?x2xi32>)
    -> tensor<?x8xf32> {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4)
      : (tensor<?x8xf32>, tensor<?x2xi32>)
      -> (tensor<?x8xf32>, tensor<4xi32>, tensor<?x2xi32>)
  // expected-remark @+1 {{cannot run in chunks}}
  return %rows : tensor<?x8xf32>
}

func.func @given_offsets(%rows: tensor<?x8xf32>, %w: tensor<4x8x8xf32>,
                         %offsets: tensor<4xi32>) -> tensor<?x8xf32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %y = moe.grouped_gemm %rows, %w, %offsets
      : (tensor<?x8xf32>, tensor<4x8x8xf32>, tensor<4xi32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

func.func @given_positions(%rows: tensor<?x8xf32>, %positions: tensor<?x1xi32>)
    -> tensor<?x1x8xf32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %y = moe.unpermute %rows, %positions
      : (tensor<?x8xf32>, tensor<?x1xi32>) -> tensor<?x1x8xf32>
  return %y : tensor<?x1x8xf32>
}

func.func @sum_over_tokens(%x: tensor<?x8xf32>, %zeros: tensor<8xf32>)
    -> tensor<8xf32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?x8xf32>)
      outs(%zeros : tensor<8xf32>) dimensions = [0]
  return %sum : tensor<8xf32>
}

func.func @token_numbers(%x: tensor<?x8xi32>) -> tensor<?x8xi32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %y = linalg.generic {indexing_maps = [#rows],
                       iterator_types = ["parallel", "parallel"]}
      outs(%x : tensor<?x8xi32>) {
  ^bb0(%unused: i32):
    %token = linalg.index 0 : index
    %number = arith.index_cast %token : index to i32
    linalg.yield %number : i32
  } -> tensor<?x8xi32>
  return %y : tensor<?x8xi32>
}

func.func @token_count(%x: tensor<?x8xi32>) -> tensor<?x8xi32> {
  %c0 = arith.constant 0 : index
  %tokens = tensor.dim %x, %c0 : tensor<?x8xi32>
  %count = arith.index_cast %tokens : index to i32
  // expected-remark @+1 {{cannot run in chunks}}
  %y = linalg.fill ins(%count : i32) outs(%x : tensor<?x8xi32>)
      -> tensor<?x8xi32>
  return %y : tensor<?x8xi32>
}

func.func @transposed_tokens(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  // expected-remark @+1 {{cannot run in chunks}}
  %y = linalg.transpose ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>)
      permutation = [1, 0]
  return %y : tensor<?x?xf32>
}

func.func @some_tokens(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %tokens = tensor.dim %x, %c0 : tensor<?x8xf32>
  %half = arith.divui %tokens, %c2 : index
  // expected-remark @+1 {{cannot run in chunks}}
  %y = tensor.extract_slice %x[0, 0] [%half, 8] [1, 1]
      : tensor<?x8xf32> to tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// expected-remark @+1 {{cannot run in chunks}}
func.func @tokens_last(%x: tensor<8x?xf32>) -> tensor<8x?xf32> {
  return %x : tensor<8x?xf32>
}

func.func @fixed(%x: tensor<4x8xf32>) -> tensor<4x8xf32>
    attributes {moe.independent_tokens} {
  return %x : tensor<4x8xf32>
}
