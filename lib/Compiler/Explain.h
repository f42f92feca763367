//===- Explain.h - A report on a module's kernels ---------------*- C++ -*-===//

#ifndef MOE_LIB_COMPILER_EXPLAIN_H
#define MOE_LIB_COMPILER_EXPLAIN_H

#include "moe/Compiler/Pipelines.h"
#include "moe/Kernels/Estimate.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::moe {

/// Goes the way of `moe-lower-to-ptx` as far as launches on buffers, with a
/// summary of each GEMM, and compiles no kernel.
void buildLowerToLaunchesPipeline(OpPassManager &pm,
                                  const PipelineOptions &options);

/// What a function of that pipeline's result does for one count of tokens.
struct LaunchTrace {
  /// Evaluates the host code with `tokens` as the first dynamic size of each
  /// input, and 1 as any other. Emits a diagnostic on failure.
  static FailureOr<LaunchTrace> record(func::FuncOp function, int64_t tokens);

  struct Launch {
    Operation *op;
    StringRef kernel;
    int64_t threads, sharedBytes;
    /// A GEMM's tiling.
    StringRef plan;
    kernels::Work work;
  };

  SmallVector<Launch> launches;
  /// Reading the inputs that are used and writing the outputs once each, and
  /// the GEMMs' products.
  kernels::Work unavoidable;
};

/// Prints the kernels of each public function, and their predicted times.
LogicalResult explainLaunches(ModuleOp module, raw_ostream &stream);

} // namespace mlir::moe

#endif // MOE_LIB_COMPILER_EXPLAIN_H
