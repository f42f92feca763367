//===- BufferizableOpInterfaceImpl.cpp - One-shot bufferization -----------===//
//
// The moe ops have no form on buffers. Their decomposition has, but it comes
// too late for the host's analysis, so it gets an analysis of its own.
//
//===----------------------------------------------------------------------===//

#include "moe/Conversion/MoEToStandard/BufferizableOpInterfaceImpl.h"

#include "moe/Conversion/MoEToStandard/Passes.h"
#include "moe/Dialect/MoEOps.h"

#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::moe;

static BaseMemRefType getResultBufferType(Value result,
                                          const BufferizationOptions &options) {
  auto type = cast<TensorType>(result.getType());
  return getMemRefTypeWithStaticIdentityLayout(
      type, options.defaultMemorySpaceFn(type).value_or(nullptr));
}

/// Returns a region before `op` that applies a copy of it to `buffers`. Since
/// they are not writable there and the results are, no result aliases one.
static scf::ExecuteRegionOp wrapInBuffers(Operation *op, ValueRange buffers,
                                          const BufferizationOptions &options) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Type> types;
  for (Value result : op->getResults())
    types.push_back(getResultBufferType(result, options));
  auto region = scf::ExecuteRegionOp::create(b, types);
  b.createBlock(&region.getRegion());

  SmallVector<Value> operands, results;
  for (auto [buffer, type] : llvm::zip_equal(buffers, op->getOperandTypes()))
    operands.push_back(ToTensorOp::create(b, type, buffer, /*restrict=*/true));
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (auto [result, type] : llvm::zip_equal(copy->getResults(), types))
    results.push_back(ToBufferOp::create(b, type, result));
  scf::YieldOp::create(b, results);
  return region;
}

static LogicalResult decomposeOnBuffers(Operation *root,
                                        const BufferizationOptions &options,
                                        BufferizationState &state) {
  RewritePatternSet patterns(root->getContext());
  populateDecompositionPatterns(patterns);
  walkAndApplyPatterns(root, std::move(patterns));

  // The host's allocator and memory spaces hold, but not its choice of ops.
  OneShotBufferizationOptions innerOptions;
  static_cast<BufferizationOptions &>(innerOptions) = options;
  innerOptions.bufferizeFunctionBoundaries = false;
  innerOptions.opFilter = OpFilter();
  return runOneShotBufferize(root, innerOptions, state);
}

namespace {
struct BufferizeByDecomposing
    : BufferizableOpInterface::ExternalModel<BufferizeByDecomposing,
                                             ShapeSignatureOpInterface> {
  bool bufferizesToAllocation(Operation *, Value) const { return true; }

  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }

  AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                      const AnalysisState &) const {
    return {};
  }

  FailureOr<BufferLikeType> getBufferType(Operation *, Value value,
                                          const BufferizationOptions &options,
                                          const BufferizationState &,
                                          SmallVector<Value> &) const {
    return cast<BufferLikeType>(getResultBufferType(value, options));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> buffers;
    for (Value operand : op->getOperands()) {
      FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      buffers.push_back(*buffer);
    }

    // The rewriter must not hear of the ops that come and go in the region.
    scf::ExecuteRegionOp region = wrapInBuffers(op, buffers, options);
    if (failed(decomposeOnBuffers(region, options, state)))
      return failure();
    Block &body = region.getRegion().front();
    SmallVector<Value> results = body.getTerminator()->getOperands();
    body.getTerminator()->erase();
    op->getBlock()->getOperations().splice(op->getIterator(),
                                           body.getOperations());
    region.erase();
    replaceOpWithBufferizedValues(rewriter, op, results);
    return success();
  }
};
} // namespace

void moe::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerSubsetOpInterfaceExternalModels(registry);
  registry.addExtension(
      +[](MLIRContext *context, MoEDialect *, BufferizationDialect *) {
        context->loadDialect<linalg::LinalgDialect, math::MathDialect,
                             scf::SCFDialect>();
        attachToTensorOps<BufferizeByDecomposing>(context);
      });
}
