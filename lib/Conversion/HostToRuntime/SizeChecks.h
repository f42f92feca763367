//===- SizeChecks.h - Run-time checks of dynamic sizes ----------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_HOSTTORUNTIME_SIZECHECKS_H
#define MOE_LIB_CONVERSION_HOSTTORUNTIME_SIZECHECKS_H

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::moe::host {

/// Inserts before `op` a call to `@moe.check` for each thing that it assumes
/// about dynamic sizes.
void insertSizeChecks(Operation *op);

/// Tells whether `op` is a `cf.assert` that insertSizeChecks can replace.
bool assertsSizes(Operation *op);

/// If `op` divides integers, makes a divisor of zero fail a check instead of
/// trapping, since the code after a failed check still runs.
void guardDivision(Operation *op);

} // namespace mlir::moe::host

#endif // MOE_LIB_CONVERSION_HOSTTORUNTIME_SIZECHECKS_H
