//===- ParallelOps.td - Ops for many ranks -----------------*- tablegen -*-===//
//
// These have a header of their own, since few passes need them.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_DIALECT_PARALLELOPS_TD
#define MOE_DIALECT_PARALLELOPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "moe/Dialect/MoEBase.td"

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

def MoE_CollectiveOpInterface : OpInterface<"CollectiveOpInterface"> {
  let cppNamespace = "::mlir::moe";
  let description = [{
    An op that every rank of a group runs, in the same order.
  }];
  let methods = [
    InterfaceMethod<"Returns this rank's number in the world.",
      "int64_t", "getRank">,
    InterfaceMethod<"Returns the numbers of all ranks of the group.",
      "::llvm::ArrayRef<int64_t>", "getRankGroup">
  ];
  let extraSharedClassDeclaration = [{
    int64_t getNumRanks() { return $_op.getRankGroup().size(); }
    /// Where `rank` is in the group, or the number of ranks if it is not.
    int64_t getIndexOf(int64_t rank) {
      ArrayRef<int64_t> group = $_op.getRankGroup();
      return llvm::find(group, rank) - group.begin();
    }
  }];
  let verify = "return ::mlir::moe::verifyCollective($_op);";
}

// The other ranks wait for it, so it must neither move nor die.
class MoE_CollectiveOp<string mnemonic, list<Trait> traits = []>
    : Op<MoE_Dialect, mnemonic,
         traits # [MemoryEffects<[MemWrite]>, MoE_CollectiveOpInterface]> {
  dag group = (ins MoE_SizeAttr:$rank, DenseI64ArrayAttr:$rank_group);
  code groupSyntax =
      "`rank` `(` $rank `)` `rank_group` `(` $rank_group `)` attr-dict";
  code types = " `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let useCustomPropertiesEncoding = 1;
}

def MoE_AllReduceOp
    : MoE_CollectiveOp<"all_reduce", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Sums a tensor over the ranks";
  let description = [{
    Every rank gets the sum of all ranks' `input`, which have one shape. The
    engine chooses the order of the sum, and may round after each term.

    This op, `moe.all_gather`, `moe.reduce_scatter`, `moe.all_to_all` and
    `moe.broadcast` are the **collectives**. `rank_group` lists the ranks that
    take part, by their numbers in the world, and `rank` is the one that runs
    this program. Below, `P` is the size of the group, and rank `i` is its
    `i`-th. All of them must run the same collectives in the same order, so a
    collective is not pure, and has no decomposition.

    Constraints:

    - (C1) For every collective, `rank_group` ascends from 0 or more, and holds
      `rank`.
    - (C2) `input` and `result` have one type, of floats.

    ```mlir
    %y = moe.all_reduce %partial rank(2) rank_group([0, 2, 3])
        : tensor<?x7168xbf16>
    ```
  }];
  let arguments = !con((ins MoE_FloatTensor:$input), group);
  let results = (outs MoE_FloatTensor:$result);
  let assemblyFormat = "$input " # groupSyntax # " `:` type($input)";
}

def MoE_AllGatherOp : MoE_CollectiveOp<"all_gather"> {
  let summary = "Gives every rank the tokens of all ranks";
  let description = [{
    Each result is that input of all ranks, joined along axis 0 in their order.
    Ranks may have different numbers of tokens, or none: this is an all-gatherv.

    Constraints:

    - (C1) Axis 0 of each input counts this rank's tokens.
    - (C2) Each result has the type of its input, with axis 0 dynamic.

    ```mlir
    %all_x, %all_ids = moe.all_gather %x, %ids rank(0) rank_group([0, 1])
        : (tensor<?x7168xbf16>, tensor<?x8xi32>)
        -> (tensor<?x7168xbf16>, tensor<?x8xi32>)
    ```
  }];
  let arguments = !con((ins Variadic<AnyRankedTensor>:$inputs), group);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = "$inputs " # groupSyntax # types;
}

def MoE_ReduceScatterOp : MoE_CollectiveOp<"reduce_scatter"> {
  let summary = "Sums each token's rows on the rank that has the token";
  let description = [{
    `input` has a row for each token of all ranks, in the order of
    `moe.all_gather`. A rank gets the rows of its own `tokens`, summed over the
    ranks in their order in `f32`, and rounded once: a reduce-scatterv.

    Constraints:

    - (C1) `input` is of floats, and its axis 0 counts all ranks' tokens.
    - (C2) `result` has the type of `input`, with axis 0 dynamic.

    ```mlir
    %y = moe.reduce_scatter %partial tokens(%count) rank(0) rank_group([0, 1])
        : (tensor<?x7168xbf16>, index) -> tensor<?x7168xbf16>
    ```
  }];
  let arguments = !con((ins MoE_FloatTensor:$input, Index:$tokens), group);
  let results = (outs MoE_FloatTensor:$result);
  let assemblyFormat = "$input `tokens` `(` $tokens `)` " # groupSyntax # types;
}

def MoE_AllToAllOp
    : MoE_CollectiveOp<"all_to_all", [AttrSizedOperandSegments]> {
  let summary = "Sends each rank its own run of rows";
  let description = [{
    Cuts axis 0 of each input into `P` runs, and sends run `i` to rank `i`. A
    result holds the runs that arrive, in the order of their senders.

    - By default the runs are equal, and so are all ranks' shapes.
    - In the ragged form, run `i` has `sent[i]` rows, and any others stay behind.
      `received[i]` must be what rank `i` sends here. A result has `rows` rows,
      and those that no run fills are bytes of zeros. On a GPU, the host waits
      for the counts.

    Constraints:

    - (C1) By default, `P` divides axis 0, and each result has the type of its
      input. In the ragged form, axis 0 of a result is dynamic.
    - (C2) `sent`, `received` and `rows` come together. The first two are `[P]`,
      of `i32`.

    ```mlir
    %received = moe.all_to_all %sent rank(0) rank_group([0, 1])
        : (tensor<2xi32>) -> tensor<2xi32>
    %theirs = moe.all_to_all %ours counts(%sent, %received) rows(%most)
        rank(0) rank_group([0, 1])
        : (tensor<?x7168xbf16>, tensor<2xi32>, tensor<2xi32>, index)
        -> tensor<?x7168xbf16>
    ```
  }];
  let arguments = !con((ins
    Variadic<AnyRankedTensor>:$inputs,
    Optional<MoE_I32Tensor>:$sent,
    Optional<MoE_I32Tensor>:$received,
    Optional<Index>:$rows), group);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = [{
    $inputs (`counts` `(` $sent^ `,` $received `)` `rows` `(` $rows `)`)?
  }] # groupSyntax # types;
}

def MoE_BroadcastOp : MoE_CollectiveOp<"broadcast"> {
  let summary = "Gives every rank the tensors of one";
  let description = [{
    The results are the `inputs` of the rank whose number is `root`. On the
    others, the inputs only give the shapes, and may be `tensor.empty`.

    Constraints:

    - (C1) `rank_group` holds `root`.
    - (C2) Each result has the type of its input.

    ```mlir
    %y = moe.broadcast %x root(3) rank(2) rank_group([2, 3])
        : (tensor<?x64xf32>) -> tensor<?x64xf32>
    ```
  }];
  let arguments = !con(
      (ins Variadic<AnyRankedTensor>:$inputs, MoE_SizeAttr:$root), group);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = "$inputs `root` `(` $root `)` " # groupSyntax # types;
}

def MoE_TotalTokensOp : Op<MoE_Dialect, "total_tokens", [Pure]> {
  let summary = "Counts the tokens of all ranks";
  let description = [{
    `tokens` is the number of this rank's tokens, and the result is its sum over
    the group of the function's collectives. The caller tells the communicator
    every rank's count before a call, so this is known without communication,
    and can size a tensor.

    ```mlir
    %total = moe.total_tokens %count
    ```
  }];
  let arguments = (ins Index:$tokens);
  let results = (outs Index:$result);
  let assemblyFormat = "$tokens attr-dict";
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

def MoE_BranchParallelOp
    : Op<MoE_Dialect, "branch_parallel", [RecursiveMemoryEffects]> {
  let summary = "Runs several branches of one computation";
  let description = [{
    Applies `body` to the operands of each of the `branches`. Operands and
    results are listed branch by branch. What all branches share, the body takes
    from around it.

    On one device the branches run in turn. `moe-partition` runs branch `i` on
    rank `i mod P`, and gives every rank all results.

    Constraints:

    - (C1) `branches` is at least 1.
    - (C2) The operands' types are those of the arguments of `body`, and the
      results' those that it yields, once for each branch.

    ```mlir
    %c, %u = moe.branch_parallel %prompt, %blank branches(2)
        : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
    ^bb0(%text: tensor<4xf32>):
      %prediction = arith.mulf %latents, %text : tensor<4xf32>
      moe.branch_yield %prediction : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs,
                       MoE_SizeAttr:$branches);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let useCustomPropertiesEncoding = 1;
  let extraClassDeclaration = [{
    OperandRange getBranchInputs(int64_t branch) {
      size_t count = getNumOperands() / getBranches();
      return getInputs().slice(branch * count, count);
    }
    ResultRange getBranchOutputs(int64_t branch) {
      size_t count = getNumResults() / getBranches();
      return getOutputs().slice(branch * count, count);
    }
  }];
  let assemblyFormat = [{
    $inputs `branches` `(` $branches `)`
    attr-dict `:` functional-type(operands, results) $body
  }];
}

def MoE_BranchYieldOp : Op<MoE_Dialect, "branch_yield", [
    Pure, ReturnLike, Terminator, HasParent<"BranchParallelOp">]> {
  let summary = "Ends a branch";
  let description = [{
    Gives the results of one branch.

    ```mlir
    moe.branch_yield %video, %audio : tensor<?x64xbf16>, tensor<?x8xbf16>
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def MoE_GuidanceMixOp
    : Op<MoE_Dialect, "guidance_mix", [Pure, SameVariadicOperandSize]> {
  let summary = "Mixes two branches by classifier-free guidance";
  let description = [{
    For each `conditional` tensor `c` and its `unconditional` one `u`, computes
    `y = u + scale * (c - u)` in `f32`. Only the first `y` is then corrected:

    1. With `normalization` `n > 0`, it is multiplied by
       `min(1, n * |c| / |y|)`. The Euclidean norms span the whole tensor.
    2. With `rescale` `r > 0`, it is multiplied by
       `r * std(c) / std(y) + 1 - r`. The standard deviations span each sample,
       which is an index of axis 0, and have no epsilon.

    Each result is rounded once.

    Constraints:

    - (C1) A result, its `conditional` and its `unconditional` have one type, of
      floats.
    - (C2) `scale` is a `tensor<f32>`.
    - (C3) `normalization` and `rescale` are finite and not negative. With
      `rescale`, the first result has at least two axes.

    ```mlir
    %y = moe.guidance_mix conditional(%c) unconditional(%u) scale(%s) rescale(0.7)
        : (tensor<2x64xbf16>, tensor<2x64xbf16>, tensor<f32>) -> tensor<2x64xbf16>
    ```
  }];
  let arguments = (ins
    Variadic<MoE_FloatTensor>:$conditional,
    Variadic<MoE_FloatTensor>:$unconditional,
    0DTensorOf<[F32]>:$scale,
    DefaultValuedOptionalAttr<MoE_FactorAttr, "0.0F">:$normalization,
    DefaultValuedOptionalAttr<MoE_FactorAttr, "0.0F">:$rescale);
  let results = (outs Variadic<MoE_FloatTensor>:$outputs);
  let hasVerifier = 1;
  let useCustomPropertiesEncoding = 1;
  let assemblyFormat = [{
    `conditional` `(` $conditional `)` `unconditional` `(` $unconditional `)`
    `scale` `(` $scale `)`
    oilist(`normalization` `(` $normalization `)` | `rescale` `(` $rescale `)`)
    attr-dict `:` functional-type(operands, results)
  }];
}

#endif // MOE_DIALECT_PARALLELOPS_TD
