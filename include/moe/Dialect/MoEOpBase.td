//===- MoEOpBase.td - What the moe ops share ---------------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEOPBASE_TD
#define MOE_DIALECT_MOEOPBASE_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "moe/Dialect/MoEAttributes.td"
include "moe/Dialect/MoEInterfaces.td"

// An op on tensors. Its `describeShapes` drives inference and reification.
class MoE_TensorOp<string mnemonic, list<Trait> traits = []>
    : Op<MoE_Dialect, mnemonic, traits # [
        NoMemoryEffect, DeclareOpInterfaceMethods<ConditionallySpeculatable>,
        InferTypeOpAdaptorWithIsCompatible,
        DeclareOpInterfaceMethods<MoE_ShapeSignatureOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let hasVerifier = 1;
  // See lib/Dialect/Bytecode.cpp.
  let useCustomPropertiesEncoding = 1;
  code extraMethods = "";
  let extraClassDeclaration = extraMethods # [{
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
    // A condition around the op may be what makes its dynamic sizes agree.
    Speculation::Speculatability $cppClass::getSpeculatability() {
      return ShapeSignature(*this).getRuntimeChecks().empty()
          ? Speculation::Speculatable : Speculation::NotSpeculatable;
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

#endif // MOE_DIALECT_MOEOPBASE_TD
