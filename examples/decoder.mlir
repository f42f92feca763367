// The second half of a decoder layer, in the forms that exporters use:
// x + 0.5 * experts(rms_norm(x)).

!tokens = tensor<?x?x256xbf16>
!wide = tensor<?x?x256xf32>
!column = tensor<?x?x1xf32>
!rows = tensor<?x256xbf16>
#all = affine_map<(b, s, h) -> (b, s, h)>
#token = affine_map<(b, s, h) -> (b, s, 0)>
#hidden = affine_map<(b, s, h) -> (h)>

func.func @decoder(%x: !tokens, %gain: tensor<256xbf16>,
                   %router: tensor<8x256xbf16>,
                   %w_gate_up: tensor<8x256x256xbf16>,
                   %w_down: tensor<8x256x128xbf16>) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 256.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %half = arith.constant 0.5 : bf16
  %batch = tensor.dim %x, %c0 : !tokens
  %length = tensor.dim %x, %c1 : !tokens
  %no_tokens = tensor.empty(%batch, %length) : !tokens
  %no_column = tensor.empty(%batch, %length) : !column

  %wide = arith.extf %x : !tokens to !wide
  %squares = arith.mulf %wide, %wide : !wide
  %zeros = linalg.fill ins(%zero : f32) outs(%no_column : !column) -> !column
  %sums = linalg.generic {indexing_maps = [#all, #token],
                          iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%squares : !wide) outs(%zeros : !column) {
  ^bb0(%square: f32, %sum: f32):
    %next = arith.addf %square, %sum : f32
    linalg.yield %next : f32
  } -> !column
  %factors = linalg.map ins(%sums : !column) outs(%no_column : !column)
      (%sum: f32, %unused: f32) {
    %mean = arith.divf %sum, %width : f32
    %safe = arith.addf %mean, %epsilon : f32
    %factor = math.rsqrt %safe : f32
    linalg.yield %factor : f32
  }
  %normed = linalg.generic {indexing_maps = [#all, #token, #hidden, #all],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%wide, %factors, %gain : !wide, !column, tensor<256xbf16>)
      outs(%no_tokens : !tokens) {
  ^bb0(%value: f32, %factor: f32, %weight: bf16, %unused: bf16):
    %unit = arith.mulf %value, %factor : f32
    %rounded = arith.truncf %unit : f32 to bf16
    %scaled = arith.mulf %rounded, %weight : bf16
    linalg.yield %scaled : bf16
  } -> !tokens

  %rows = tensor.collapse_shape %normed [[0, 1], [2]] : !tokens into !rows
  %count = tensor.dim %rows, %c0 : !rows
  %no_matrix = tensor.empty() : tensor<256x8xbf16>
  %matrix = linalg.transpose ins(%router : tensor<8x256xbf16>)
      outs(%no_matrix : tensor<256x8xbf16>) permutation = [1, 0]
  %no_logits = tensor.empty(%count) : tensor<?x8xf32>
  %start = linalg.fill ins(%zero : f32) outs(%no_logits : tensor<?x8xf32>)
      -> tensor<?x8xf32>
  %logits = linalg.matmul ins(%rows, %matrix : !rows, tensor<256x8xbf16>)
      outs(%start : tensor<?x8xf32>) -> tensor<?x8xf32>

  %weights, %ids = moe.topk_gating %logits k(2) renormalize
      : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %routed = moe.dispatch_ffn_combine %rows, %ids weights(%weights)
      experts(%w_gate_up, %w_down)
      : (!rows, tensor<?x2xi32>, tensor<?x2xf32>, tensor<8x256x256xbf16>,
         tensor<8x256x128xbf16>) -> !rows {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }

  %y = tensor.expand_shape %routed [[0, 1], [2]]
      output_shape [%batch, %length, 256] : !rows into !tokens
  %halves = linalg.fill ins(%half : bf16) outs(%no_tokens : !tokens) -> !tokens
  %update = linalg.mul ins(%y, %halves : !tokens, !tokens)
      outs(%no_tokens : !tokens) -> !tokens
  %result = linalg.add ins(%x, %update : !tokens, !tokens)
      outs(%no_tokens : !tokens) -> !tokens
  return %result : !tokens
}
