//===- MoEOps.td - Operations of the moe dialect -----------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEOPS_TD
#define MOE_DIALECT_MOEOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "moe/Dialect/MoEBase.td"
include "moe/Dialect/MoEInterfaces.td"

// An op on tensors. Its `describeShapes` drives inference and reification.
class MoE_TensorOp<string mnemonic, list<Trait> traits = []>
    : Op<MoE_Dialect, mnemonic, traits # [
        Pure, InferTypeOpAdaptorWithIsCompatible,
        DeclareOpInterfaceMethods<MoE_ShapeSignatureOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static void describeShapes(Adaptor op, ShapeSignature &signature);
  }];
  let extraClassDefinition = [{
    void $cppClass::populateShapeSignature(ShapeSignature &signature) {
      describeShapes(Adaptor(*this), signature);
    }
    LogicalResult $cppClass::inferReturnTypes(
        MLIRContext *, std::optional<Location> location, Adaptor adaptor,
        SmallVectorImpl<Type> &types) {
      ShapeSignature signature;
      describeShapes(adaptor, signature);
      return signature.inferResultTypes(location, types);
    }
    // The verifier says which element types a result may have.
    bool $cppClass::isCompatibleReturnTypes(TypeRange lhs, TypeRange rhs) {
      return succeeded(verifyCompatibleShapes(lhs, rhs));
    }
    LogicalResult $cppClass::reifyResultShapes(
        OpBuilder &builder, ReifiedRankedShapedTypeDims &shapes) {
      shapes = ShapeSignature(*this).reifyResultShapes(builder, getLoc());
      return success();
    }
  }];
}

// An op on tensors that holds an activation function.
class MoE_ActivatingOp<string mnemonic, list<Trait> traits = []>
    : MoE_TensorOp<mnemonic, traits # [
        IsolatedFromAbove, MoE_ActivationOpInterface,
        DeclareOpInterfaceMethods<OpAsmOpInterface,
                                  ["getAsmBlockArgumentNames"]>]> {
  let hasRegionVerifier = 1;
  // Those that infer the result would do so before the region exists.
  let skipDefaultBuilders = 1;
}

defvar MoE_NamedResults =
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>;

//===----------------------------------------------------------------------===//
// Routing
//===----------------------------------------------------------------------===//

def MoE_TopKGatingOp : MoE_TensorOp<"topk_gating", [MoE_NamedResults]> {
  let summary = "Chooses k experts for each token";
  let description = [{
    Takes the softmax of each token's `logits` in `f32`, and returns the `k`
    highest scores as `weights` and their experts as `ids`, best first. With
    `renormalize`, each weight is divided by their sum plus 1e-20.

    Ties go to the lower expert, also between scores that underflow to zero,
    and NaN ranks last. A token's ids are always distinct and in `[0, E)`: one
    whose softmax is NaN gets the ids 0 to `k - 1`, and NaN weights.

    Constraints:

    - (C1) `logits` is `[..., E]`, of floats.
    - (C2) `1 <= k <= E`.
    - (C3) `weights` is `[..., k]`, of `f32` (inferred) or the type of `logits`.
    - (C4) `ids` is `[..., k]`, of `i32` (inferred) or `i64`.

    ```mlir
    %weights, %ids = moe.topk_gating %logits k(8) renormalize
        : (tensor<?x128xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$logits, MoE_SizeAttr:$k,
                       UnitAttr:$renormalize);
  let results = (outs MoE_FloatTensor:$weights, MoE_IntegerTensor:$ids);
  let assemblyFormat = [{
    $logits `k` `(` $k `)` (`renormalize` $renormalize^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def MoE_PermuteOp : MoE_TensorOp<"permute", [MoE_NamedResults]> {
  let summary = "Sorts copies of the tokens by expert";
  let description = [{
    A slot is one of a token's `k` choices. Each slot gets a copy of its token
    in `rows`, ordered by expert and then by the slot's row-major index.
    `offsets[e]` counts the rows of experts 0 to `e`, and `positions` holds
    each slot's row.

    A token's ids may repeat. A slot whose id is outside `[0, E)` gets no row
    and the position -1; the rows past the last offset are zero.

    Constraints:

    - (C1) `input` is `[..., H]`, of floats.
    - (C2) `ids` is `[..., k]`, of integers.
    - (C3) `num_experts` is `E`.
    - (C4) `rows` is `[S, H]`, of the type of `input`.
    - (C5) `offsets` is `[E]`, of `i32`.
    - (C6) `positions` is `[..., k]`, of `i32`.

    ```mlir
    // With %x = [a, b] and %ids = [[2, 0], [0, 7]]: %rows = [a, b, a, 0],
    // %offsets = [2, 2, 3] and %positions = [[2, 0], [1, -1]].
    %rows, %offsets, %positions = moe.permute %x, %ids num_experts(3)
        : (tensor<2x64xbf16>, tensor<2x2xi32>)
        -> (tensor<4x64xbf16>, tensor<3xi32>, tensor<2x2xi32>)
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$input, MoE_IntegerTensor:$ids,
                       MoE_SizeAttr:$num_experts);
  let results = (outs MoE_FloatTensor:$rows, MoE_I32Tensor:$offsets,
                      MoE_I32Tensor:$positions);
  let assemblyFormat = [{
    $input `,` $ids `num_experts` `(` $num_experts `)` attr-dict
    `:` functional-type(operands, results)
  }];
}

def MoE_UnpermuteOp : MoE_TensorOp<"unpermute"> {
  let summary = "Returns rows to their tokens' slots";
  let description = [{
    `result[..., j, :]` is `rows[positions[..., j], :]`, or zero if that
    position is outside `[0, M)`.

    Constraints:

    - (C1) `rows` is `[M, H]`, of floats.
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

def MoE_CombineOp : MoE_TensorOp<"combine"> {
  let summary = "Sums each token's slots by weight";
  let description = [{
    `result[..., :]` is the sum of `weights[..., j] * slots[..., j, :]`, taken
    in `f32` in the order `j = 0, ..., k - 1` and rounded once.

    Constraints:

    - (C1) `slots` is `[..., k, H]`, of floats.
    - (C2) `weights` is `[..., k]`, of floats of any type.
    - (C3) `result` is `[..., H]`, of the type of `slots`.

    ```mlir
    %y = moe.combine %slots, %weights
        : (tensor<?x8x2048xbf16>, tensor<?x8xf32>) -> tensor<?x2048xbf16>
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$slots, MoE_FloatTensor:$weights);
  let results = (outs MoE_FloatTensor:$result);
  let assemblyFormat = [{
    $slots `,` $weights attr-dict `:` functional-type(operands, results)
  }];
}

//===----------------------------------------------------------------------===//
// Experts
//===----------------------------------------------------------------------===//

def MoE_GroupedGemmOp : MoE_TensorOp<"grouped_gemm"> {
  let summary = "Multiplies each group of rows by its expert's matrix";
  let description = [{
    For a row `m` of group `e`, `result[m, :]` is
    `weight[e] * input[m, :] + bias[e]`, summed in `f32` and rounded once. The
    order of the sum and the sign of a zero are unspecified.

    Group `e` starts where group `e - 1` ends, and ends before the greatest of
    `offsets[0]` to `offsets[e]`, clamped to `[0, M]`; so any offsets are safe.
    A row in no group comes out zero, without bias, whatever it holds.

    Constraints:

    - (C1) `input` is `[M, K]`, of floats.
    - (C2) `weight` is `[E, N, K]`, of the type of `input`.
    - (C3) `offsets` is `[E]`, of integers.
    - (C4) `bias`, if given, is `[E, N]`, of `f32` or the type of `input`.
    - (C5) `result` is `[M, N]`, of the type of `input`.

    ```mlir
    %y = moe.grouped_gemm %rows, %weight, %offsets bias(%bias)
        : (tensor<?x768xbf16>, tensor<128x2048x768xbf16>, tensor<128xi32>,
           tensor<128x2048xf32>) -> tensor<?x2048xbf16>
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$input, MoE_FloatTensor:$weight,
                       MoE_IntegerTensor:$offsets,
                       Optional<MoE_FloatTensor>:$bias);
  let results = (outs MoE_FloatTensor:$result);
  let builders = [
    OpBuilder<(ins "Value":$input, "Value":$weight, "Value":$offsets), [{
      build($_builder, $_state, input, weight, offsets, /*bias=*/Value());
    }]>
  ];
  let assemblyFormat = [{
    $input `,` $weight `,` $offsets (`bias` `(` $bias^ `)`)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def MoE_ActivationOp : MoE_ActivatingOp<"activation"> {
  let summary = "Applies a scalar function, gated or not";
  let description = [{
    Widens `input` to `f32`, applies `body` to each element, and rounds once.
    A body with two arguments is gated: it takes the gate from the first half
    of the last axis, and the value that it scales ("up") from the second.

    Constraints:

    - (C1) `body` has `n` arguments of type `f32`, where `n` is 1 or 2.
    - (C2) `body` holds only `arith` and `math` ops on scalars, and ends with
      `moe.yield`. It uses no value from outside.
    - (C3) `input` is `[..., n*I]`, of floats.
    - (C4) `result` is `[..., I]`, of the type of `input`.

    ```mlir
    // ReGLU
    %h = moe.activation %gate_up : (tensor<?x1536xbf16>) -> tensor<?x768xbf16> {
    ^bb0(%gate: f32, %up: f32):
      %zero = arith.constant 0.0 : f32
      %relu = arith.maximumf %gate, %zero : f32
      %product = arith.mulf %relu, %up : f32
      moe.yield %product : f32
    }
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$input);
  let results = (outs MoE_FloatTensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let builders = [
    // Leaves the region for the caller to fill.
    OpBuilder<(ins "Type":$resultType, "Value":$input)>,
    // Copies `body` and infers the result's type.
    OpBuilder<(ins "Value":$input, "Region &":$body)>
  ];
  let assemblyFormat = [{
    $input attr-dict `:` functional-type(operands, results) $body
  }];
}

def MoE_DispatchFFNCombineOp
    : MoE_ActivatingOp<"dispatch_ffn_combine", [AttrSizedOperandSegments]> {
  let summary = "Runs each token through its experts";
  let description = [{
    A slot with token `x` and id `e` computes

    ```
    w_down[e] * activation(w_gate_up[e] * x + b_gate_up[e]) + b_down[e]
    ```

    With `weights`, the slots are summed as by `moe.combine`; without, they are
    the result. `Hout` is usually `H`.

    Gate and up stay in `f32`. The activation is rounded to the type of `input`
    once, and each slot at most once. A slot whose id is outside `[0, E)` is
    zero and adds exactly nothing, even if its weight or its token is NaN.

    Constraints:

    - (C1) `activation` has `n` arguments and obeys (C1) and (C2) of
      `moe.activation`.
    - (C2) `input` is `[..., H]`, of floats.
    - (C3) `ids` is `[..., k]`, of integers.
    - (C4) `weights`, if given, is `[..., k]`, of floats of any type.
    - (C5) `w_gate_up` is `[E, n*I, H]` and `w_down` is `[E, Hout, I]`, both of
      the type of `input`.
    - (C6) `b_gate_up`, if given, is `[E, n*I]`, and `b_down` is `[E, Hout]`,
      each of `f32` or the type of `input`.
    - (C7) `result` is `[..., Hout]` with `weights` and `[..., k, Hout]`
      without, of the type of `input`.

    ```mlir
    %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
        experts(%w_gate_up, %w_down) b_down(%b_down)
        : (tensor<?x2048xbf16>, tensor<?x8xi32>, tensor<?x8xf32>,
           tensor<128x1536x2048xbf16>, tensor<128x2048x768xbf16>,
           tensor<128x2048xf32>) -> tensor<?x2048xbf16> {
    ^bb0(%gate: f32, %up: f32):
      %product = arith.mulf %gate, %up : f32
      moe.yield %product : f32
    }
    ```
  }];
  let arguments = (ins MoE_FloatTensor:$input, MoE_IntegerTensor:$ids,
                       Optional<MoE_FloatTensor>:$weights,
                       MoE_FloatTensor:$w_gate_up, MoE_FloatTensor:$w_down,
                       Optional<MoE_FloatTensor>:$b_gate_up,
                       Optional<MoE_FloatTensor>:$b_down);
  let results = (outs MoE_FloatTensor:$result);
  let regions = (region SizedRegion<1>:$activation);
  let builders = [
    // Leaves the region for the caller to fill. Optional operands may be null.
    OpBuilder<(ins "Type":$resultType, "Value":$input, "Value":$ids,
                   "Value":$weights, "Value":$wGateUp, "Value":$wDown,
                   "Value":$bGateUp, "Value":$bDown)>,
    // Copies `activation` and infers the result's type.
    OpBuilder<(ins "Value":$input, "Value":$ids, "Value":$weights,
                   "Value":$wGateUp, "Value":$wDown, "Value":$bGateUp,
                   "Value":$bDown, "Region &":$activation)>
  ];
  let assemblyFormat = [{
    $input `,` $ids (`weights` `(` $weights^ `)`)?
    `experts` `(` $w_gate_up `,` $w_down `)`
    (`b_gate_up` `(` $b_gate_up^ `)`)? (`b_down` `(` $b_down^ `)`)? attr-dict
    `:` functional-type(operands, results) $activation
  }];
}

def MoE_YieldOp : Op<MoE_Dialect, "yield", [
    Pure, Terminator, ParentOneOf<["ActivationOp", "DispatchFFNCombineOp"]>]> {
  let summary = "Ends an activation function";
  let description = [{
    Gives the function's value.

    ```mlir
    moe.yield %value : f32
    ```
  }];
  let arguments = (ins F32:$value);
  // Spelled out, so that a wrong type reaches the verifier.
  let assemblyFormat = "$value attr-dict `:` type(operands)";
}

#endif // MOE_DIALECT_MOEOPS_TD
