//===- DispatchOps.td - Ops that sort slots by expert ------*- tablegen -*-===//

#ifndef MOE_DIALECT_DISPATCHOPS_TD
#define MOE_DIALECT_DISPATCHOPS_TD

include "moe/Dialect/MoEOpBase.td"

def MoE_PermuteOp : MoE_TensorOp<"permute", [
    AttrSizedOperandSegments, MoE_NamedResults]> {
  let summary = "Sorts copies of the tokens by expert";
  let description = [{
    A slot is one of a token's `k` choices. Each slot gets a copy of its token
    in `rows`, ordered by expert. `offsets[e]` counts the slots of experts 0 to
    `e`, and `positions` holds each slot's row. A row that no slot has is zero.

    A token's ids may repeat. A slot whose id, after `expert_map` (see
    `moe.map_experts`), is outside `[0, E)` counts nowhere, and gets no row and
    the position -1.

    - `order` sorts an expert's slots: by token and then choice (`token_major`,
      the default), or by choice and then token (`choice_major`).
    - With `capacity`, an expert keeps only its first `C` slots. A dropped slot
      has the position -1, but still counts in `offsets` and leaves its row
      zero, so that the others stay where they would be.
    - With `padded`, slot `r` of expert `e` is in `rows[e, r, :]` and has the
      position `e*C + r`.
    - With `weights`, a row is its token times its slot's weight, multiplied in
      `f32` and rounded once.

    Constraints:

    - (C1) `input` is `[..., H]`, of floats. Without `weights` it may hold codes
      or scales, whose zero is then a byte of zeros.
    - (C2) `ids` is `[..., k]`, of integers.
    - (C3) `num_experts` is `E`, and `capacity`, if given, is `C`.
    - (C4) `rows` is `[S, H]`, or `[E, C, H]` if `padded`, of the type of
      `input`.
    - (C5) `offsets` is `[E]`, of `i32`.
    - (C6) `positions` is `[..., k]`, of `i32`.
    - (C7) `expert_map`, if given, is `[G]`, of integers.
    - (C8) `weights`, if given, is `[..., k]`, of floats of any type.
    - (C9) `padded` needs `capacity`.

    ```mlir
    // With %x = [a, b] and %ids = [[2, 0], [0, 7]]: %rows = [a, b, a, 0],
    // %offsets = [2, 2, 3] and %positions = [[2, 0], [1, -1]].
    %rows, %offsets, %positions = moe.permute %x, %ids num_experts(3)
        : (tensor<2x64xbf16>, tensor<2x2xi32>)
        -> (tensor<4x64xbf16>, tensor<3xi32>, tensor<2x2xi32>)
    // Here %rows = [[b], [0], [a]], %offsets = [2, 2, 3] and
    // %positions = [[2, -1], [0, -1]].
    %rows, %offsets, %positions = moe.permute %x, %ids num_experts(3)
        capacity(1) order(choice_major) padded
        : (tensor<2x64xbf16>, tensor<2x2xi32>)
        -> (tensor<3x1x64xbf16>, tensor<3xi32>, tensor<2x2xi32>)
    ```
  }];
  let arguments = (ins
    MoE_Tensor<"floats, codes or scales">:$input,
    MoE_IntegerTensor:$ids,
    Optional<MoE_IntegerTensor>:$expert_map,
    Optional<MoE_FloatTensor>:$weights,
    MoE_SizeAttr:$num_experts,
    OptionalAttr<MoE_SizeAttr>:$capacity,
    MoE_OptionalRowOrder:$order,
    UnitAttr:$padded);
  let results = (outs MoE_Tensor<"floats, codes or scales">:$rows,
                      MoE_I32Tensor:$offsets, MoE_I32Tensor:$positions);
  let builders = [
    OpBuilder<(ins "Value":$input, "Value":$ids, "int64_t":$numExperts), [{
      build($_builder, $_state, input, ids, /*expert_map=*/Value(),
            /*weights=*/Value(), numExperts, /*capacity=*/IntegerAttr());
    }]>
  ];
  let assemblyFormat = [{
    $input `,` $ids (`expert_map` `(` $expert_map^ `)`)?
    (`weights` `(` $weights^ `)`)? `num_experts` `(` $num_experts `)`
    oilist(`capacity` `(` $capacity `)`
      | `order` `(` custom<Enum>($order) `)`
      | `padded` $padded)
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_UnpermuteOp : MoE_TensorOp<"unpermute"> {
  let summary = "Returns rows to their tokens' slots";
  let description = [{
    `result[..., j, :]` is `rows[positions[..., j], :]`, or zero if that
    position is outside `[0, M)`. Padded rows are read as `M = E*C` rows.

    Constraints:

    - (C1) `rows` is `[M, H]` or, padded, `[E, C, H]`, of floats.
    - (C2) `positions` is `[..., k]`, of integers.
    - (C3) `result` is `[..., k, H]`, of the type of `rows`.

    ```mlir
    %slots = moe.unpermute %rows, %positions
        : (tensor<?x2048xbf16>, tensor<?x8xi32>) -> tensor<?x8x2048xbf16>
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$rows, MoE_IntegerTensor:$positions);
  let results = (outs MoE_FloatTensor:$result);
  let assemblyFormat = [{
    $rows `,` $positions attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_CombineOp : MoE_TensorOp<"combine", [AttrSizedOperandSegments]> {
  let summary = "Sums each token's slots by weight";
  let description = [{
    `result[..., :]` is the sum of `weights[..., j] * slots[..., j, :]`, taken
    in `f32` in the order `j = 0, ..., k - 1`, plus `addend[..., :]` last, and
    rounded once. Without `weights`, each weight is 1.

    Constraints:

    - (C1) `slots` is `[..., k, H]`, of floats.
    - (C2) `weights`, if given, is `[..., k]`, of floats of any type.
    - (C3) `result` is `[..., H]`, of the type of `slots`.
    - (C4) `addend`, if given, is `[..., H]`, of `f32` or the type of `slots`.

    ```mlir
    %y = moe.combine %slots, %weights addend(%shared)
        : (tensor<?x8x2048xbf16>, tensor<?x8xf32>, tensor<?x2048xbf16>)
        -> tensor<?x2048xbf16>
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$slots,
                       Optional<MoE_FloatTensor>:$weights,
                       Optional<MoE_FloatTensor>:$addend);
  let results = (outs MoE_FloatTensor:$result);
  let builders = [
    OpBuilder<(ins "Value":$slots, "Value":$weights), [{
      build($_builder, $_state, slots, weights, /*addend=*/Value());
    }]>
  ];
  let assemblyFormat = [{
    $slots (`,` $weights^)? (`addend` `(` $addend^ `)`)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_CountTokensOp : MoE_TensorOp<"count_tokens"> {
  let summary = "Counts each expert's slots";
  let description = [{
    `result[e]` is the number of `ids` that equal `e`, after `expert_map` (see
    `moe.map_experts`). A repeated id counts each time, and one outside `[0, E)`
    counts nowhere.

    Constraints:

    - (C1) `ids` is `[..., k]`, of integers.
    - (C2) `expert_map`, if given, is `[G]`, of integers.
    - (C3) `num_experts` is `E`.
    - (C4) `result` is `[E]`, of `i32`.

    ```mlir
    // With %ids = [[2, 0], [0, 7]]: %counts = [2, 0, 1].
    %counts = moe.count_tokens %ids num_experts(3)
        : (tensor<2x2xi32>) -> tensor<3xi32>
    ```
  }];
  let arguments = (ins MoE_IntegerTensor:$ids,
                       Optional<MoE_IntegerTensor>:$expert_map,
                       MoE_SizeAttr:$num_experts);
  let results = (outs MoE_I32Tensor:$result);
  let assemblyFormat = [{
    $ids (`expert_map` `(` $expert_map^ `)`)? `num_experts` `(` $num_experts `)`
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_AlignBlocksOp : MoE_TensorOp<"align_blocks", [MoE_NamedResults]> {
  let summary = "Lists the slots by expert, in whole blocks";
  let description = [{
    `sorted_slots` lists the row-major index of each slot, by expert and then by
    index. Each expert's list is padded with the value `S` to a multiple of `B`,
    so an expert without slots takes no block. `padded_count[0]` is the length
    of all the lists, and the rest of `sorted_slots` is `S` too.
    `block_experts` holds each block's expert, and -1 past the last.

    A slot whose id, after `expert_map` (see `moe.map_experts`), is outside
    `[0, E)` is left out. To keep the blocks of remote experts and mark them -1,
    align the global ids and apply `moe.map_experts` to `block_experts`.

    Constraints:

    - (C1) `ids` is `[..., k]`, of integers.
    - (C2) `expert_map`, if given, is `[G]`, of integers.
    - (C3) `num_experts` is `E`, `block_size` is `B`, and `E*B < 2^31`.
    - (C4) `sorted_slots` is `[P]`, of `i32`, where `P = S + E*(B - 1)`.
    - (C5) `block_experts` is `[ceil(P/B)]`, of `i32`.
    - (C6) `padded_count` is `[1]`, of `i32`.

    ```mlir
    // With %ids = [[2, 0], [0, 7]]: %slots = [1, 2, 0, 4, 4, 4, 4],
    // %experts = [0, 2, -1, -1] and %count = [4].
    %slots, %experts, %count = moe.align_blocks %ids num_experts(3)
        block_size(2)
        : (tensor<2x2xi32>) -> (tensor<7xi32>, tensor<4xi32>, tensor<1xi32>)
    ```
  }];
  let arguments = (ins MoE_IntegerTensor:$ids,
                       Optional<MoE_IntegerTensor>:$expert_map,
                       MoE_SizeAttr:$num_experts, MoE_SizeAttr:$block_size);
  let results = (outs MoE_I32Tensor:$sorted_slots, MoE_I32Tensor:$block_experts,
                      MoE_I32Tensor:$padded_count);
  let assemblyFormat = [{
    $ids (`expert_map` `(` $expert_map^ `)`)? `num_experts` `(` $num_experts `)`
    `block_size` `(` $block_size `)`
    attr-dict `:` functional-type(operands, results)
  }];
}

#endif // MOE_DIALECT_DISPATCHOPS_TD
