//===- FunctionAnalysis.h - How a function uses its inputs ------*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_FUNCTIONANALYSIS_H
#define MOE_LIB_TOOLS_RUN_FUNCTIONANALYSIS_H

#include "RandomTensor.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::moe {

/// Chooses sensible defaults for running a function, from its source.
class FunctionAnalysis {
public:
  /// Works on a copy of `module`, which is known to compile.
  static llvm::Expected<FunctionAnalysis> create(ModuleOp module,
                                                 StringRef function);

  /// The shape of an input, with the sizes that its uses fix. The others are
  /// MOE_DYNAMIC_SIZE.
  SmallVector<int64_t> getInputShape(unsigned input) const;

  /// Values that suit the first moe op to use `input`. `numRows` stands in for
  /// a dynamic number of rows.
  Distribution chooseDistribution(unsigned input, int64_t numRows) const;

  /// The relative error that rounding to the narrowest float or code in the
  /// function can explain.
  double getTolerance() const;

  /// Whether `moe-fuse` finds anything to fuse in the function.
  bool isChangedByFusion() const;

private:
  FunctionAnalysis(OwningOpRef<ModuleOp> module, Region &body)
      : module(std::move(module)), body(&body) {}

  OwningOpRef<ModuleOp> module;
  Region *body;
};

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_FUNCTIONANALYSIS_H
