//===- Pipelines.h - Pass pipelines from moe ops to LLVM --------*- C++ -*-===//

#ifndef MOE_COMPILER_PIPELINES_H
#define MOE_COMPILER_PIPELINES_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

#include <string>

namespace mlir::moe {

/// The options of every pipeline.
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> fuse{*this, "fuse",
                    llvm::cl::desc("Fuse each layer into one op"),
                    llvm::cl::init(true)};
  Option<bool> remarks{*this, "remarks",
                       llvm::cl::desc("Say what was fused and planned"),
                       llvm::cl::init(false)};
  Option<bool> batchInvariant{
      *this, "batch-invariant",
      llvm::cl::desc("Give a token's results the same bits in any batch"),
      llvm::cl::init(false)};
  Option<std::string> chip{*this, "chip",
                           llvm::cl::desc("The GPU to compile for"),
                           llvm::cl::init("sm_90a")};
  Option<std::string> gemmPlan{
      *this, "gemm-plan",
      llvm::cl::desc("Override the cost model's plan for GEMM kernels")};
  Option<bool> runtimeGemms{
      *this, "runtime-gemms",
      llvm::cl::desc("On a GPU, call the runtime library's grouped GEMMs"),
      llvm::cl::init(false)};
  Option<bool> trustKernels{
      *this, "trust-kernels",
      llvm::cl::desc("Take kernels in the source, which nothing checks"),
      llvm::cl::init(false)};
  Option<std::string> partition{
      *this, "partition",
      llvm::cl::desc(
          "Compile one rank's part, by these options of moe-partition")};

  /// Like `parseFromString`, but checks the options within `partition` too.
  LogicalResult parse(StringRef text, raw_ostream &errors);
};

/// `moe-lower-to-ptx`: PTX in `gpu.binary` ops, and host code in the LLVM
/// dialect.
void buildLowerToPTXPipeline(OpPassManager &pm, const PipelineOptions &options);

/// `moe-lower-to-cpu`: the LLVM dialect.
void buildLowerToCPUPipeline(OpPassManager &pm, const PipelineOptions &options);

void registerPipelines();

//===----------------------------------------------------------------------===//
// The stages that both pipelines share, in order
//===----------------------------------------------------------------------===//

/// Raises, inlines, infers shapes and fuses, then gives each public function a
/// shape function for `target` ("cpu" or a chip). Leaves moe ops on tensors.
void buildFrontPipeline(OpPassManager &pm, const PipelineOptions &options,
                        StringRef target);

/// Turns the kernels so far into text, which later passes need not visit.
void buildKernelPipeline(OpPassManager &pm);

/// Bufferizes with identity layouts, and turns results into outputs that the
/// caller gives.
void buildBufferizationPipeline(OpPassManager &pm);

/// Moves allocations into the workspace, turns launches, copies and parallel
/// loops into runtime calls, emits the C entry points, and lowers affine,
/// arith, func, math, memref, scf and one-dimensional vector ops to LLVM.
void buildHostToLLVMPipeline(OpPassManager &pm);

} // namespace mlir::moe

#endif // MOE_COMPILER_PIPELINES_H
