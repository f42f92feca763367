//===- Tiny.cpp - A host compiler's own op, and its lowering to moe -------===//

#include "Tiny.h"

#include "moe/Dialect/MoEOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

#include "TinyDialect.h.inc"
#define GET_OP_CLASSES
#include "TinyOps.h.inc"

#include "TinyDialect.cpp.inc"
#define GET_OP_CLASSES
#include "TinyOps.cpp.inc"

using namespace mlir;

void tiny::TinyDialect::initialize() { addOperations<SparseMLPOp>(); }

void tiny::registerDialects(DialectRegistry &registry) {
  registry.insert<TinyDialect, arith::ArithDialect, func::FuncDialect>();
}

static Value buildReLU(ImplicitLocOpBuilder &b, Value input) {
  auto activation = moe::ActivationOp::create(b, input.getType(), input);
  OpBuilder::InsertionGuard guard(b);
  Block *body =
      b.createBlock(&activation.getBody(), {}, b.getF32Type(), b.getLoc());
  Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
  Value relu = arith::MaximumFOp::create(b, body->getArgument(0), zero);
  moe::YieldOp::create(b, relu);
  return activation;
}

/// Writes the layer step by step; `moe-fuse` makes one op of it. The builders
/// infer the types, so a real front end's verifier would check the sizes first.
static Value buildLayer(tiny::SparseMLPOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value x = op.getInput();
  Value logits =
      moe::GroupedGemmOp::create(b, x, op.getRouter(), /*offsets=*/Value());
  auto gating =
      moe::TopKGatingOp::create(b, logits, op.getTop(), /*renormalize=*/true);

  int64_t numExperts = op.getWIn().getType().getDimSize(0);
  auto sorted = moe::PermuteOp::create(b, x, gating.getIds(), numExperts);
  Value offsets = sorted.getOffsets();
  Value up =
      moe::GroupedGemmOp::create(b, sorted.getRows(), op.getWIn(), offsets);
  Value down =
      moe::GroupedGemmOp::create(b, buildReLU(b, up), op.getWOut(), offsets);
  Value slots = moe::UnpermuteOp::create(b, down, sorted.getPositions());
  return moe::CombineOp::create(b, slots, gating.getWeights());
}

namespace {
struct TinyToMoEPass : PassWrapper<TinyToMoEPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TinyToMoEPass)

  StringRef getArgument() const override { return "tiny-to-moe"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, moe::MoEDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([](tiny::SparseMLPOp op) {
      op.getResult().replaceAllUsesWith(buildLayer(op));
      op.erase();
    });
  }
};
} // namespace

std::unique_ptr<Pass> tiny::createTinyToMoEPass() {
  return std::make_unique<TinyToMoEPass>();
}
