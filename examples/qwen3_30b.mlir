// One Mixture-of-Experts layer of Qwen3-30B-A3B, at its real size: 128 experts,
// of which each token visits 8, a hidden width of 2048, and an inner width of
// 768 in each expert. "?" is the number of tokens, known only at run time.
//
// The layer is written one step at a time. The compiler fuses everything after
// the gating into a single op:
//
//   moe-opt --moe-fuse examples/qwen3_30b.mlir
//   moe-run --tokens=16 --check examples/qwen3_30b.mlir

func.func @qwen3_30b(
    %x: tensor<?x2048xbf16>,
    // The router's score of each expert, for each token.
    %logits: tensor<?x128xf32>,
    // Each expert's gate projection (768 rows), then its up projection.
    %w_gate_up: tensor<128x1536x2048xbf16>,
    %w_down: tensor<128x2048x768xbf16>) -> tensor<?x2048xbf16> {

  // Choose each token's 8 best experts, with weights that sum to one.
  %weights, %ids = moe.topk_gating %logits k(8) renormalize
      : (tensor<?x128xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)

  // Copy each token once per choice, and sort the copies by expert. %offsets
  // says where each expert's rows end, and %positions where each copy went.
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(128)
      : (tensor<?x2048xbf16>, tensor<?x8xi32>)
      -> (tensor<?x2048xbf16>, tensor<128xi32>, tensor<?x8xi32>)

  // Multiply each expert's rows by that expert's first matrix.
  %gate_up = moe.grouped_gemm %rows, %w_gate_up, %offsets
      : (tensor<?x2048xbf16>, tensor<128x1536x2048xbf16>, tensor<128xi32>)
      -> tensor<?x1536xbf16>

  // SwiGLU: gate / (1 + exp(-gate)) * up. Any function written with arith and
  // math ops can stand here.
  %inner = moe.activation %gate_up
      : (tensor<?x1536xbf16>) -> tensor<?x768xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }

  // Project back to the hidden width.
  %down = moe.grouped_gemm %inner, %w_down, %offsets
      : (tensor<?x768xbf16>, tensor<128x2048x768xbf16>, tensor<128xi32>)
      -> tensor<?x2048xbf16>

  // Return the rows to their tokens, and sum each token's 8 rows by weight.
  %slots = moe.unpermute %down, %positions
      : (tensor<?x2048xbf16>, tensor<?x8xi32>) -> tensor<?x8x2048xbf16>
  %y = moe.combine %slots, %weights
      : (tensor<?x8x2048xbf16>, tensor<?x8xf32>) -> tensor<?x2048xbf16>

  return %y : tensor<?x2048xbf16>
}
