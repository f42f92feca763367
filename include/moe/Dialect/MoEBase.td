//===- MoEBase.td - The moe dialect and its types ----------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEBASE_TD
#define MOE_DIALECT_MOEBASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def MoE_Dialect : Dialect {
  let name = "moe";
  let cppNamespace = "::mlir::moe";
  let summary = "Mixture-of-Experts layers on tensors";
  let description = [{
    A layer is `topk_gating`, `permute`, `grouped_gemm`, `activation`,
    `grouped_gemm`, `unpermute` and `combine`, in that order.
    `dispatch_ffn_combine` stands for all but the first. None of the ops of one
    device has side effects, and each means what `moe-decompose` turns it into.

    **Shapes.** A name stands for one size throughout an op.

    | Size | Meaning | Range |
    |---|---|---|
    | `...` | any number of token axes, possibly none | 0 or more |
    | `M`, `E*C`, `P` | rows | 0 to 2^31 - 1 |
    | `S` | slots: the number of tokens times `k` | 0 to 2^31 - 1 |
    | `k` | experts chosen per token | 1 to 2^24 |
    | `E` | experts | 1 to 2^24 |
    | `G` | experts on all ranks | 1 to 2^24 |
    | `C`, `B` | rows of one expert, or of one block | 1 to 2^24 |
    | `H`, `Hout`, `I`, `K`, `N` | widths | 1 to 2^24 |

    A tensor has at most 2^48 elements. Any size may be dynamic, and must then
    obey the op's constraints at run time; the back ends need all but `...`,
    `M`, `S` and `P` to be static. A result's type may be more or less static
    than its operands imply.

    **Elements.** Floats are `bf16`, `f16` or `f32`. Integers are `i32` or
    `i64`, read as signed. Codes and their parameters are as `#moe.format` says.

    **Syntax.** Operands come first, in the order that an op's syntax shows,
    and their types follow the colon in that order. The optional attributes come
    last, in any order.

    **Canonical forms.** An op absorbs a `tensor.cast` that only hides static
    sizes, and an `arith.extf` or `arith.extsi` of an operand that it would
    widen anyway. It drops a bias of zeros, groups that are all kept and, once
    fused, a `capacity` or `order` that can drop no slot. An identity activation
    goes, as do an `alignment` that pads nothing and a swizzle that is undone. An
    op whose results have no elements becomes `tensor.empty`.
  }];

  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let hasCanonicalizer = 1;
  let useDefaultAttributePrinterParser = 1;
}

class MoE_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::mlir::moe";
}

// Element types are left to the verifiers, which can name the operand.
class MoE_Tensor<string elements>
    : Type<IsRankedTensorTypePred, "ranked tensor of " # elements,
           "::mlir::RankedTensorType">;

def MoE_FloatTensor : MoE_Tensor<"bf16, f16 or f32">;
def MoE_IntegerTensor : MoE_Tensor<"i32 or i64">;
def MoE_I32Tensor : MoE_Tensor<"i32">;
def MoE_CodeTensor : MoE_Tensor<"f8E4M3FN or i8">;
def MoE_ScaleTensor : MoE_Tensor<"f32, bf16, f16, f8E8M0FNU or f8E4M3FN">;
def MoE_FloatOrCodeTensor : MoE_Tensor<"floats or codes">;

def MoE_SizeAttr : TypedSignlessIntegerAttrBase<
    I64, "int64_t", "64-bit signless integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}

def MoE_FactorAttr : FloatAttrBase<F32, "32-bit float attribute"> {
  let returnType = "float";
  let convertFromStorage = "$_self.getValue().convertToFloat()";
}

#endif // MOE_DIALECT_MOEBASE_TD
