//===- GatingOps.td - Ops that choose experts --------------*- tablegen -*-===//

#ifndef MOE_DIALECT_GATINGOPS_TD
#define MOE_DIALECT_GATINGOPS_TD

include "moe/Dialect/MoEOpBase.td"

def MoE_TopKGatingOp : MoE_TensorOp<"topk_gating", [
    AttrSizedOperandSegments, MoE_NamedResults]> {
  let summary = "Chooses k experts for each token";
  let description = [{
    Returns each token's `k` best experts as `ids`, best first, and their
    `weights`. Every step is in `f32`.

    1. **Score** each logit `x` by `scoring`: `softmax` over the experts (the
       default), `sigmoid`, `sqrt_softplus` for `sqrt(log(1 + exp(x)))`, or `x`
       itself for `none` and `softmax_after_topk`.
    2. **Rank** by the score plus `bias`, which plays no other part. Numbers
       come first, down to -inf and with -0 equal to +0, and then NaN. Ties go
       to the lower expert, also between scores that underflow to zero.
    3. **Keep groups**, if `groups` is above 1. The experts form that many equal
       runs. Each is rated by `group_score`: the sum of its two best-ranked
       values (`top2`, the default), or the best (`max`). The groups are ranked
       like experts, and the first `topk_groups` (default 1) are kept. Experts
       of the other groups tie with each other, below even NaN.
    4. **Weigh** the first `k` by their scores, or with `softmax_after_topk` by
       the softmax of those `k` scores. With `renormalize`, divide each weight
       by their sum plus 1e-20. Then multiply it by `scale` (default 1).
    5. **Append** `shared_experts` (default 0) columns, with the ids `E`,
       `E + 1`, ... and exactly the weight `shared_weight` (default 1).

    The chosen ids are always distinct and in `[0, E)`: a token whose scores are
    all NaN gets the ids 0 to `k - 1`, and NaN weights.

    `given_ids` takes the place of steps 2 and 3. Its ids keep their order and
    may repeat. One outside `[0, E)` comes out as -1 with weight 0, and takes no
    part in the softmax or the sum of step 4.

    Constraints:

    - (C1) `logits` is `[..., E]`, of floats.
    - (C2) `1 <= k <= E`, and `shared_experts` is `Es >= 0`.
    - (C3) `weights` is `[..., k+Es]`, of `f32` (inferred) or the type of
      `logits`.
    - (C4) `ids` is `[..., k+Es]`, of `i32` (inferred) or `i64`.
    - (C5) `bias`, if given, is `[E]`, of floats of any type.
    - (C6) `1 <= topk_groups <= groups`, and `groups` divides `E`. If there are
      several groups, `top2` needs two experts in each.
    - (C7) `given_ids`, if given, is `[..., k]`, of integers. It excludes `bias`
      and `groups`.
    - (C8) `scale` and `shared_weight` are finite.

    ```mlir
    // Qwen3
    %weights, %ids = moe.topk_gating %logits k(8) renormalize
        : (tensor<?x128xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
    // DeepSeek-V3
    %weights, %ids = moe.topk_gating %logits bias(%bias) k(8) scoring(sigmoid)
        groups(8) topk_groups(4) renormalize scale(2.5)
        : (tensor<?x256xf32>, tensor<256xf32>)
        -> (tensor<?x8xf32>, tensor<?x8xi32>)
    ```
  }];
  let arguments = (ins
    MoE_FloatTensor:$logits,
    Optional<MoE_FloatTensor>:$bias,
    Optional<MoE_IntegerTensor>:$given_ids,
    MoE_SizeAttr:$k,
    UnitAttr:$renormalize,
    DefaultValuedOptionalAttr<MoE_ScoringAttr, "Scoring::Softmax">:$scoring,
    DefaultValuedOptionalAttr<MoE_SizeAttr, "1">:$groups,
    DefaultValuedOptionalAttr<MoE_SizeAttr, "1">:$topk_groups,
    DefaultValuedOptionalAttr<MoE_GroupScoreAttr,
                              "GroupScore::Top2">:$group_score,
    DefaultValuedOptionalAttr<MoE_FactorAttr, "1.0F">:$scale,
    DefaultValuedOptionalAttr<MoE_SizeAttr, "0">:$shared_experts,
    DefaultValuedOptionalAttr<MoE_FactorAttr, "1.0F">:$shared_weight);
  let results = (outs MoE_FloatTensor:$weights, MoE_IntegerTensor:$ids);
  let builders = [
    OpBuilder<(ins "Value":$logits, "int64_t":$k,
                   CArg<"bool", "false">:$renormalize), [{
      build($_builder, $_state, logits, /*bias=*/Value(), /*given_ids=*/Value(),
            k, renormalize);
    }]>
  ];
  let assemblyFormat = [{
    $logits (`bias` `(` $bias^ `)`)? (`given_ids` `(` $given_ids^ `)`)?
    `k` `(` $k `)`
    oilist(`scoring` `(` custom<Enum>($scoring) `)` | `groups` `(` $groups `)`
      | `topk_groups` `(` $topk_groups `)`
      | `group_score` `(` custom<Enum>($group_score) `)`
      | `renormalize` $renormalize | `scale` `(` $scale `)`
      | `shared_experts` `(` $shared_experts `)`
      | `shared_weight` `(` $shared_weight `)`)
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_MapExpertsOp : MoE_TensorOp<"map_experts"> {
  let summary = "Renumbers experts by a table";
  let description = [{
    Each id becomes `expert_map[id]`, or -1 if it is outside `[0, G)`; so -1
    stays -1. Under expert parallelism the table holds the local number of each
    of the `G` global experts, and -1 for those that live elsewhere.

    An op that has an `expert_map` operand applies this to its `ids` first.

    Constraints:

    - (C1) `ids` is `[...]`, of integers.
    - (C2) `expert_map` is `[G]`, of integers.
    - (C3) `result` is `[...]`, of the type of `expert_map`.

    ```mlir
    // With %ids = [[3, 0], [-1, 2]] and %map = [-1, -1, 0, 1]:
    // %local = [[1, -1], [-1, 0]].
    %local = moe.map_experts %ids, %map
        : (tensor<2x2xi64>, tensor<4xi32>) -> tensor<2x2xi32>
    ```
  }];
  let arguments = (ins MoE_IntegerTensor:$ids, MoE_IntegerTensor:$expert_map);
  let results = (outs MoE_IntegerTensor:$result);
  let assemblyFormat = [{
    $ids `,` $expert_map attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_PackRoutingOp : MoE_TensorOp<"pack_routing"> {
  let summary = "Packs each id and its weight into one integer";
  let description = [{
    Bits 31 to 16 of a result are the low 16 bits of the id. Bits 15 to 0 are
    the weight as `bf16`, rounded to nearest with ties to even. Which NaN a NaN
    becomes is unspecified.

    Constraints:

    - (C1) `ids` is `[..., k]`, of integers.
    - (C2) `weights` is `[..., k]`, of floats.
    - (C3) `result` is `[..., k]`, of `i32`.

    ```mlir
    // The id 5 and the weight 1.0 give 0x00053F80.
    %packed = moe.pack_routing %ids, %weights
        : (tensor<?x8xi32>, tensor<?x8xf32>) -> tensor<?x8xi32>
    ```
  }];
  let arguments = (ins MoE_IntegerTensor:$ids, MoE_FloatTensor:$weights);
  let results = (outs MoE_I32Tensor:$result);
  let assemblyFormat = [{
    $ids `,` $weights attr-dict `:` functional-type(operands, results)
  }];
}

#endif // MOE_DIALECT_GATINGOPS_TD
