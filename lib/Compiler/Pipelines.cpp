//===- Pipelines.cpp - The stages that all pipelines share ----------------===//

#include "moe/Compiler/Pipelines.h"

#include "Canonicalizer.h"
#include "moe/Compiler/Passes.h"
#include "moe/Conversion/HostToRuntime/Passes.h"
#include "moe/Conversion/LinalgToMoE/Passes.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::moe;

void moe::addCanonicalizer(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)));
}

static void addCleanUp(OpPassManager &pm) {
  addCanonicalizer(pm);
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}

/// Returns null if `options` do not parse.
static std::unique_ptr<Pass> parsePartitionPass(StringRef options,
                                                raw_ostream &errors) {
  std::unique_ptr<Pass> pass = createPartitionPass();
  auto report = [&](const Twine &message) {
    errors << message;
    return failure();
  };
  return succeeded(pass->initializeOptions(options, report)) ? std::move(pass)
                                                             : nullptr;
}

LogicalResult PipelineOptions::parse(StringRef text, raw_ostream &errors) {
  return success(succeeded(parseFromString(text, errors)) &&
                 parsePartitionPass(partition, errors));
}

static void addRankPasses(OpPassManager &pm, const PipelineOptions &options,
                          StringRef target) {
  if (!options.partition.empty()) {
    // Without its options the pass fails, as it should.
    std::unique_ptr<Pass> pass =
        parsePartitionPass(options.partition, llvm::errs());
    pm.addPass(pass ? std::move(pass) : createPartitionPass());
  }
  pm.addPass(createExpandBranchesPass());
  pm.addPass(createHoistQuantizationPass({options.remarks}));
  pm.addPass(createLowerCollectivesPass({target.str()}));
}

void moe::buildFrontPipeline(OpPassManager &pm, const PipelineOptions &options,
                             StringRef target) {
  bool hasF32Gemm = target == "cpu";
  pm.addPass(createCheckLimitsPass());
  pm.addPass(createCheckDialectsPass({options.trustKernels}));
  // Early, since upstream's passes give up on unregistered ops with regions.
  pm.addPass(createUnwrapIREEPass());
  pm.addPass(createRaisePass(
      {options.remarks, hasF32Gemm, /*removeForeignOps=*/true}));
  pm.addPass(createInlinerPass());
  pm.addPass(createSymbolDCEPass());
  // A tensor.dim would count as a use of what could be fused.
  pm.addPass(memref::createResolveRankedShapeTypeResultDimsPass());
  pm.addPass(createMatmulToGemmPass({hasF32Gemm}));
  pm.addPass(createInferShapesPass());
  addCleanUp(pm);
  if (options.fuse) {
    pm.addPass(createFusePass({options.remarks}));
    addCleanUp(pm);
  }
  addRankPasses(pm, options, target);
  pm.addNestedPass<func::FuncOp>(createConvertElementwiseToLinalgPass());
  pm.addPass(createPrepareEntryPointsPass({target.str()}));
  pm.addPass(createMarkIndependentTokensPass(
      {options.remarks, options.batchInvariant}));
  pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
}

void moe::buildBufferizationPipeline(OpPassManager &pm) {
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  // Otherwise CSE merges accumulators that start alike, and they are copied.
  pm.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  addCleanUp(pm);
  pm.addPass(bufferization::createOneShotBufferizePass(options));
  addCleanUp(pm);
  pm.addPass(createResultsToOutputsPass());
}

void moe::buildHostToLLVMPipeline(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(createForallToParallelLoopPass());
  pm.addNestedPass<func::FuncOp>(createResolveViewsPass());
  addCleanUp(pm);
  pm.addPass(createPlanWorkspacePass());
  pm.addNestedPass<func::FuncOp>(createLowerAffinePass());
  addCleanUp(pm);
  pm.addPass(createConvertHostToRuntimePass());

  pm.addPass(createPrepareForLLVMPass());
  ConvertToLLVMPassOptions options;
  options.filterDialects = {"arith",  "cf", "func",  "math",
                            "memref", "ub", "vector"};
  options.allowPatternRollback = false;
  pm.addPass(createConvertToLLVMPass(options));
  pm.addPass(createReconcileUnrealizedCastsPass());
}

/// PassPipelineRegistration would end the process if the pipeline were nested
/// in anything but a module.
static void registerModulePipeline(StringRef name, StringRef description,
                                   void (*build)(OpPassManager &,
                                                 const PipelineOptions &)) {
  auto parse = [=](OpPassManager &pm, StringRef text,
                   function_ref<LogicalResult(const Twine &)> fail) {
    if (pm.getOpAnchorName() != ModuleOp::getOperationName())
      return fail(name + " runs on builtin.module, not on " +
                  pm.getOpAnchorName());
    PipelineOptions options;
    std::string message;
    llvm::raw_string_ostream stream(message);
    if (failed(options.parse(text, stream)))
      return fail(message);
    build(pm, options);
    return success();
  };
  registerPassPipeline(name, description, parse,
                       [](auto describe) { describe(PipelineOptions()); });
}

void moe::registerPipelines() {
  registerModulePipeline("moe-lower-to-ptx",
                         "Lower to PTX, and to host code in the LLVM dialect",
                         buildLowerToPTXPipeline);
  registerModulePipeline("moe-lower-to-cpu",
                         "Lower to code for this CPU in the LLVM dialect",
                         buildLowerToCPUPipeline);
}
