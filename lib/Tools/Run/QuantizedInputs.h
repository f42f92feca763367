//===- QuantizedInputs.h - Defaults for codes and scales --------*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_QUANTIZEDINPUTS_H
#define MOE_LIB_TOOLS_RUN_QUANTIZEDINPUTS_H

#include "RandomTensor.h"

#include "mlir/IR/Operation.h"

namespace mlir::moe {

/// If `use` takes codes or their parameters, returns values with which they
/// stand for floats of the usual size.
std::optional<Distribution> chooseQuantizedDistribution(OpOperand &use);

/// The relative error by which back ends may differ because `op` has formats.
double getQuantizationTolerance(Operation *op);

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_QUANTIZEDINPUTS_H
