//===- Branches.cpp - Branches, and their mix by guidance -----------------===//

#include "Partition.h"
#include "moe/Support/TensorBuilder.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::moe {
#define GEN_PASS_DEF_EXPANDBRANCHESPASS
#include "moe/Transforms/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

//===----------------------------------------------------------------------===//
// The guidance mix
//===----------------------------------------------------------------------===//

/// Returns the squares of each row of `rows`, summed in f64. With `isCentred`,
/// they are those of the distances from the row's mean.
static Value sumSquares(TensorBuilder &b, Value rows, bool isCentred) {
  Type f64 = b.getF64Type();
  Sizes sizes = b.sizes(rows);
  Value length = b.index(sizes.pop_back_val());
  auto sum = [&](ValueRange inputs, TensorBuilder::ScalarBody getTerm) {
    return b.reduce(inputs, b.filled(sizes, b.zero(f64)), sizes.size(),
                    [&](ValueRange x) -> Value {
                      return arith::AddFOp::create(b, getTerm(x), x.back());
                    });
  };
  SmallVector<Value> inputs = {rows};
  if (isCentred)
    inputs.push_back(
        sum(rows, [&](ValueRange x) { return b.convert(x[0], f64); }));
  return sum(inputs, [&](ValueRange x) -> Value {
    Value term = b.convert(x[0], f64);
    if (isCentred) {
      Value count = b.convert(b.convert(length, b.getI64Type()), f64);
      term =
          arith::SubFOp::create(b, term, arith::DivFOp::create(b, x[1], count));
    }
    return arith::MulFOp::create(b, term, term);
  });
}

/// Multiplies `mixed` by a function of how much larger `conditional` is: in its
/// norm, or in each sample's standard deviation.
static Value scaleByRatio(TensorBuilder &b, Value mixed, Value conditional,
                          bool isPerSample,
                          function_ref<Value(Value ratio)> getFactor) {
  auto measure = [&](Value tensor) {
    if (!isPerSample)
      return sumSquares(b, b.flatten(tensor), /*isCentred=*/false);
    SmallVector<ReassociationIndices> groups = {{0}, {}};
    llvm::append_range(groups[1],
                       llvm::seq<int64_t>(1, b.sizes(tensor).size()));
    return sumSquares(b,
                      b.createOrFold<tensor::CollapseShapeOp>(tensor, groups),
                      /*isCentred=*/true);
  };
  Value wanted = measure(conditional), actual = measure(mixed);
  Value factors = b.generate(
      b.sizes(actual), b.getF32Type(), {wanted, actual}, [&](ValueRange x) {
        Value squared = b.toF32(arith::DivFOp::create(b, x[0], x[1]));
        return getFactor(math::SqrtOp::create(b, squared));
      });
  return b.generate(b.sizes(mixed), b.getF32Type(), {mixed, factors},
                    [&](ValueRange x) -> Value {
                      return arith::MulFOp::create(b, b.toF32(x[0]), x[1]);
                    });
}

/// Replaces `op` by `mixed`, whose first tensor is still to be corrected.
static void finishMix(TensorBuilder &b, GuidanceMixOp op,
                      SmallVector<Value> mixed) {
  Value conditional = op.getConditional().front();
  if (float limit = op.getNormalization(); limit > 0)
    mixed[0] = scaleByRatio(
        b, mixed[0], conditional, /*isPerSample=*/false, [&](Value ratio) {
          Value factor = arith::MulFOp::create(b, ratio, b.f32(limit));
          // Two norms of zero give NaN, which leaves the tensor as it is.
          return b.select(arith::CmpFOp::create(b, arith::CmpFPredicate::OLT,
                                                factor, b.f32(1)),
                          factor, b.f32(1));
        });
  if (float share = op.getRescale(); share > 0)
    mixed[0] =
        scaleByRatio(b, mixed[0], conditional, /*isPerSample=*/true,
                     [&](Value ratio) -> Value {
                       Value part =
                           arith::MulFOp::create(b, ratio, b.f32(share));
                       return arith::AddFOp::create(b, part, b.f32(1 - share));
                     });
  for (auto [tensor, type] : llvm::zip_equal(mixed, op.getResultTypes()))
    tensor = b.createOrFold<tensor::CastOp>(
        type, b.convertElements(tensor, getElementTypeOrSelf(type)));
  op->replaceAllUsesWith(mixed);
  op.erase();
}

static void expandMix(GuidanceMixOp op) {
  TensorBuilder b(op.getLoc(), op);
  SmallVector<Value> mixed;
  for (auto [c, u] :
       llvm::zip_equal(op.getConditional(), op.getUnconditional()))
    mixed.push_back(
        b.generate(b.sizes(c), b.getF32Type(), {c, u, op.getScale()},
                   [&](ValueRange x) -> Value {
                     Value base = b.toF32(x[1]);
                     Value step = arith::SubFOp::create(b, b.toF32(x[0]), base);
                     return arith::AddFOp::create(
                         b, base, arith::MulFOp::create(b, x[2], step));
                   }));
  finishMix(b, op, mixed);
}

/// Sums `scale * c` from one rank and `(1 - scale) * u` from the other. `own`
/// are the results of this rank's branch.
static void mixByAllReduce(GuidanceMixOp op, ValueRange own, bool isConditional,
                           const Partitioning &plan) {
  TensorBuilder b(op.getLoc(), op);
  SmallVector<Value> mixed;
  for (Value tensor : own) {
    Value term = b.generate(
        b.sizes(tensor), getElementTypeOrSelf(tensor), {tensor, op.getScale()},
        [&](ValueRange x) -> Value {
          Value factor =
              isConditional ? x[1] : arith::SubFOp::create(b, b.f32(1), x[1]);
          return arith::MulFOp::create(b, factor, b.toF32(x[0]));
        });
    mixed.push_back(AllReduceOp::create(b, term, plan.rank, plan.group));
  }
  finishMix(b, op, mixed);
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Copies one branch ahead of `op`, and returns its results.
static SmallVector<Value> copyBranch(BranchParallelOp op, int64_t branch) {
  OpBuilder b(op);
  Block &body = op.getBody().front();
  IRMapping mapping;
  mapping.map(body.getArguments(), op.getBranchInputs(branch));
  for (Operation &nested : body.without_terminator())
    b.clone(nested, mapping);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value result) {
    return mapping.lookupOrDefault(result);
  });
}

void moe::inlineBranches(Operation *root) {
  root->walk([](BranchParallelOp op) {
    for (int64_t branch : llvm::seq(op.getBranches()))
      op.getBranchOutputs(branch).replaceAllUsesWith(copyBranch(op, branch));
    op.erase();
  });
}

/// Returns the branch, of two, that makes all of `tensors`.
static std::optional<int64_t> findBranch(BranchParallelOp op,
                                         ValueRange tensors) {
  for (int64_t branch : {0, 1})
    if (llvm::all_of(tensors, [&](Value tensor) {
          return llvm::is_contained(op.getBranchOutputs(branch), tensor);
        }))
      return branch;
  return std::nullopt;
}

/// Rewrites the mixes of the two branches of `op`, whose results on this rank
/// are `own`.
static LogicalResult rewriteMixes(BranchParallelOp op, ValueRange own,
                                  const Partitioning &plan) {
  bool isFound = false;
  for (GuidanceMixOp mix :
       llvm::make_early_inc_range(op->getBlock()->getOps<GuidanceMixOp>())) {
    std::optional<int64_t> conditional = findBranch(op, mix.getConditional());
    if (!conditional ||
        findBranch(op, mix.getUnconditional()) != 1 - *conditional)
      continue;
    bool isConditional = conditional == plan.getIndex();
    SmallVector<Value> terms;
    for (Value term :
         isConditional ? mix.getConditional() : mix.getUnconditional())
      terms.push_back(own[cast<OpResult>(term).getResultNumber() % own.size()]);
    mixByAllReduce(mix, terms, isConditional, plan);
    isFound = true;
  }
  if (isFound)
    return success();
  return op.emitOpError("has no 'moe.guidance_mix' of its two branches, which "
                        "'guidance-all-reduce' needs");
}

LogicalResult moe::partitionBranches(BranchParallelOp op,
                                     const Partitioning &plan,
                                     bool mixesByAllReduce) {
  if (!isMemoryEffectFree(op))
    return op.emitOpError("cannot be partitioned: its body has side effects");
  if (mixesByAllReduce && (op.getBranches() != 2 || plan.getNumRanks() != 2))
    return op.emitOpError("has ")
           << op.getBranches() << " branches on " << plan.getNumRanks()
           << " ranks, but 'guidance-all-reduce' needs two of each";

  // All of a rank's work comes before it waits for another's. The copies of
  // other ranks' branches give only sizes, and die once those are resolved.
  SmallVector<SmallVector<Value>> results;
  for (int64_t branch : llvm::seq(op.getBranches()))
    results.push_back(copyBranch(op, branch));
  if (mixesByAllReduce &&
      failed(rewriteMixes(op, results[plan.getIndex()], plan)))
    return failure();

  TensorBuilder b(op.getLoc(), op);
  for (auto [branch, tensors] : llvm::enumerate(results)) {
    int64_t root = plan.group[branch % plan.group.size()];
    SmallVector<Value> used, inputs;
    for (auto [result, tensor] :
         llvm::zip_equal(op.getBranchOutputs(int64_t(branch)), tensors)) {
      if (result.use_empty())
        continue;
      used.push_back(result);
      inputs.push_back(
          root == plan.rank
              ? tensor
              : b.createOrFold<tensor::CastOp>(
                    tensor.getType(),
                    b.empty(b.sizes(tensor), getElementTypeOrSelf(tensor))));
    }
    if (used.empty())
      continue;
    auto broadcast = BroadcastOp::create(b, ValueRange(inputs).getTypes(),
                                         inputs, root, plan.rank, plan.group);
    for (auto [result, copy] : llvm::zip_equal(used, broadcast.getOutputs()))
      result.replaceAllUsesWith(copy);
  }
  op.erase();
  return success();
}

namespace {
struct ExpandBranchesPass final
    : moe::impl::ExpandBranchesPassBase<ExpandBranchesPass> {
  void runOnOperation() override {
    inlineBranches(getOperation());
    getOperation()->walk(expandMix);
  }
};
} // namespace
