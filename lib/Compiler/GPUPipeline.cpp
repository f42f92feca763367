//===- GPUPipeline.cpp - The moe-lower-to-ptx pipeline --------------------===//

#include "moe/Compiler/Passes.h"
#include "moe/Compiler/Pipelines.h"
#include "moe/Conversion/MoEToGPU/Passes.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::moe;

static void buildKernelPipeline(OpPassManager &pm) {
  pm.addPass(createCSEPass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertNVVMToLLVMPass());
  ConvertToLLVMPassOptions options;
  options.filterDialects = {"arith", "cf", "ub"};
  pm.addPass(createConvertToLLVMPass(options));
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void moe::buildLowerToPTXPipeline(OpPassManager &pm,
                                  const PipelineOptions &options) {
  buildFrontPipeline(pm, options, options.chip);
  pm.addPass(createConvertMoEToGPUPass(
      {options.chip, options.gemmPlan, options.remarks}));

  // From here on the kernels are text, which later passes need not visit.
  buildKernelPipeline(pm.nest("gpu.module"));
  pm.addPass(createSerializeKernelsPass());

  buildBufferizationPipeline(pm);
  buildHostToLLVMPipeline(pm);
}
