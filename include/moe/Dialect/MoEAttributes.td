//===- MoEAttributes.td - Attributes of the moe ops --------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEATTRIBUTES_TD
#define MOE_DIALECT_MOEATTRIBUTES_TD

include "mlir/IR/EnumAttr.td"
include "moe/Dialect/Format.td"
include "moe/Dialect/MoEBase.td"

def MoE_Scoring : MoE_Enum<"Scoring", "how logits become scores", [
  I32EnumCase<"Softmax", 0, "softmax">,
  I32EnumCase<"SoftmaxAfterTopK", 1, "softmax_after_topk">,
  I32EnumCase<"Sigmoid", 2, "sigmoid">,
  I32EnumCase<"SqrtSoftplus", 3, "sqrt_softplus">,
  I32EnumCase<"None", 4, "none">
]>;
def MoE_ScoringAttr : EnumAttr<MoE_Dialect, MoE_Scoring, "scoring">;

def MoE_GroupScore : MoE_Enum<"GroupScore", "how a group of experts is rated", [
  I32EnumCase<"Top2", 0, "top2">,
  I32EnumCase<"Max", 1, "max">
]>;
def MoE_GroupScoreAttr : EnumAttr<MoE_Dialect, MoE_GroupScore, "group_score">;

def MoE_RowOrder : MoE_Enum<"RowOrder", "the order of an expert's slots", [
  I32EnumCase<"TokenMajor", 0, "token_major">,
  I32EnumCase<"ChoiceMajor", 1, "choice_major">
]>;
def MoE_RowOrderAttr : EnumAttr<MoE_Dialect, MoE_RowOrder, "order">;

defvar MoE_OptionalRowOrder =
    DefaultValuedOptionalAttr<MoE_RowOrderAttr, "RowOrder::TokenMajor">;

#endif // MOE_DIALECT_MOEATTRIBUTES_TD
