// One whole Mixture-of-Experts block of DeepSeek-V3: the router, 256 routed
// experts of which each token visits 8, and a shared expert that every token
// visits. "?" is the number of tokens, known only at run time. Read
// qwen3_30b.mlir first: it spells out the steps of the routed experts.
//
// The two widths are an eighth of the model's 7168 and 2048, so that the
// weights take 0.35 GB instead of 23 GB. Everything else is as in the model.
//
//   moe-opt --moe-fuse=remarks examples/deepseek_v3.mlir
//   moe-run --tokens=16 --check examples/deepseek_v3.mlir

!tokens = tensor<?x896xbf16>
!inner = tensor<?x256xbf16>

func.func @deepseek_v3(
    %x: !tokens,
    // One row for each routed expert.
    %router: tensor<256x896xbf16>,
    // Steers tokens towards the experts that training found underused.
    %bias: tensor<256xf32>,
    // Each routed expert's gate projection (256 rows), then its up projection.
    %w_gate_up: tensor<256x512x896xbf16>,
    %w_down: tensor<256x896x256xbf16>,
    // The shared expert's three projections.
    %shared_gate: tensor<256x896xbf16>,
    %shared_up: tensor<256x896xbf16>,
    %shared_down: tensor<896x256xbf16>) -> !tokens {

  // Without offsets, a grouped_gemm is a plain matrix product. The result is
  // f32, since rounding it would change which experts win.
  %logits = moe.grouped_gemm %x, %router
      : (!tokens, tensor<256x896xbf16>) -> tensor<?x256xf32>

  // An expert's score is the sigmoid of its logit, and it is ranked by score
  // plus bias. The experts form 8 groups of 32; a token keeps the 4 groups
  // whose two best experts sum highest, and takes its 8 experts from those.
  // Their weights are their scores, without the bias, scaled to sum to 2.5.
  %weights, %ids = moe.topk_gating %logits bias(%bias) k(8)
      scoring(sigmoid) groups(8) topk_groups(4) renormalize scale(2.5)
      : (tensor<?x256xf32>, tensor<256xf32>)
      -> (tensor<?x8xf32>, tensor<?x8xi32>)

  // Run each token through its 8 experts, and sum the results by weight. The
  // region is the activation between an expert's two matrices: SwiGLU, or
  // gate / (1 + exp(-gate)) * up.
  %routed = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down)
      : (!tokens, tensor<?x8xi32>, tensor<?x8xf32>, tensor<256x512x896xbf16>,
         tensor<256x896x256xbf16>) -> !tokens {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }

  // The shared expert is an ordinary feed-forward network. The compiler fuses
  // these steps, and the addition below, into a second dispatch_ffn_combine.
  %gates = moe.grouped_gemm %x, %shared_gate
      : (!tokens, tensor<256x896xbf16>) -> !inner
  %ups = moe.grouped_gemm %x, %shared_up
      : (!tokens, tensor<256x896xbf16>) -> !inner
  %inner = moe.activation %gates, %ups : (!inner, !inner) -> !inner {
  ^bb0(%gate: f32, %up: f32):
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %product = arith.mulf %silu, %up : f32
    moe.yield %product : f32
  }
  %shared = moe.grouped_gemm %inner, %shared_down
      : (!inner, tensor<896x256xbf16>) -> !tokens

  %y = arith.addf %routed, %shared : !tokens
  return %y : !tokens
}
