//===- MoEInterfaces.td - Interfaces of the moe ops --------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEINTERFACES_TD
#define MOE_DIALECT_MOEINTERFACES_TD

include "mlir/IR/OpBase.td"

def MoE_ShapeSignatureOpInterface : OpInterface<"ShapeSignatureOpInterface"> {
  let cppNamespace = "::mlir::moe";
  let description = [{
    An op whose shapes are described by a `ShapeSignature`: every moe op that
    works on tensors.
  }];
  let methods = [
    InterfaceMethod<
      "Adds the op's attributes, operands and results to `signature`.",
      "void", "populateShapeSignature",
      (ins "::mlir::moe::ShapeSignature &":$signature)>
  ];
}

def MoE_ActivationOpInterface : OpInterface<"ActivationOpInterface"> {
  let cppNamespace = "::mlir::moe";
  let description = [{
    An op whose only region is an activation function: one block of scalar
    `arith` and `math` ops, from one or two `f32` values to one.
  }];
  let methods = [
    InterfaceMethod<"Returns the activation function.",
      "::mlir::Region &", "getActivationRegion", (ins), "", [{
        return $_op->getRegion(0);
      }]>,
    InterfaceMethod<"Returns 2 if the activation is gated, and 1 otherwise.",
      "unsigned", "getArity", (ins), "", [{
        return $_op->getRegion(0).getNumArguments();
      }]>
  ];
}

#endif // MOE_DIALECT_MOEINTERFACES_TD
