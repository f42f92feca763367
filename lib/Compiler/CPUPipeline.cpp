//===- CPUPipeline.cpp - The moe-lower-to-cpu pipeline --------------------===//

#include "moe/Compiler/Pipelines.h"
#include "moe/Conversion/CPUCodegen/Passes.h"
#include "moe/Conversion/MoEToStandard/Passes.h"

#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::moe;

/// Returns a tile that fills this machine's vector registers: one for each sum,
/// one for each column's weights and one for the input.
static CPUVectorizeMatmulsPassOptions chooseRegisterTile() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  if (features.lookup("avx512f"))
    return {/*lanes=*/16, /*rows=*/4, /*columns=*/6};
  if (features.lookup("avx"))
    return {/*lanes=*/8, /*rows=*/4, /*columns=*/3};
  return {/*lanes=*/4, /*rows=*/4, /*columns=*/3};
}

void moe::buildLowerToCPUPipeline(OpPassManager &pm,
                                  const PipelineOptions &options) {
  buildFrontPipeline(pm, options, "cpu");
  pm.addPass(createDecomposePass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCPUWidenRowsPass());
  pm.addPass(createCanonicalizerPass());
  buildBufferizationPipeline(pm);

  // Bufferization leaves each tile of an scf.forall copied onto itself.
  pm.addPass(createCSEPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createForallToParallelLoopPass());
  pm.addPass(createCPUTileMatmulsPass());
  pm.addPass(createCPUVectorizeMatmulsPass(chooseRegisterTile()));
  pm.addPass(createCPULowerToLoopsPass());
  pm.addPass(createCPUKeepLoopsRolledPass());

  pm.addPass(arith::createArithExpandOpsPass());
  pm.addPass(createCPUExpandArithmeticPass());
  pm.addPass(createConvertMathToFuncs());
  buildHostToLLVMPipeline(pm);
  pm.addPass(createCPUBF16AsI16Pass());
}
