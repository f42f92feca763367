//===- Scatter.cpp - Masks that outlive their layer -----------------------===//

#include "Raising.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;

bool raising::expandScatter(TermGraph &graph, Operation *op) {
  std::optional<ScatterOp> scatter = ScatterOp::match(op);
  if (!scatter)
    return false;
  Shape shape = graph.sizes.getShape(scatter->original);
  Indices indices;
  for (const Size &extent : shape)
    indices.push_back(graph.createVariable(extent));
  auto match = graph.matchScatter(graph.getElement(op->getResult(0), indices));
  if (!match)
    return false;
  TopKGatingOp gating = match->first.gating;
  unsigned axis = llvm::find(indices, match->second) - indices.begin();
  shape.erase(shape.begin() + axis);
  shape.push_back(gating.getK());
  if (getVolume(shape) != getVolume(graph.sizes.getShape(gating.getIds())))
    return false;

  // Each element looks for its expert among its token's slots: the last loop.
  ImplicitLocOpBuilder b(op->getLoc(), op);
  AffineMap all = b.getMultiDimIdentityMap(shape.size() + 1);
  AffineMap slots = all.dropResult(axis);
  SmallVector<utils::IteratorType> loops(shape.size(),
                                         utils::IteratorType::parallel);
  loops.push_back(utils::IteratorType::reduction);
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange scalars) {
    ImplicitLocOpBuilder body(loc, builder);
    Value id = scalars[0], update = scalars[1], old = scalars[2];
    if (scatter->combiner) {
      Operation *sum = body.clone(*scatter->combiner);
      sum->setOperands({update, old});
      update = sum->getResult(0);
    }
    Value expert =
        convert(body, linalg::IndexOp::create(body, axis), id.getType());
    Value isChosen =
        arith::CmpIOp::create(body, arith::CmpIPredicate::eq, id, expert);
    Value element = arith::SelectOp::create(body, isChosen, update, old);
    linalg::YieldOp::create(body, element);
  };
  SmallVector<Value> inputs = {graph.sizes.reshape(b, gating.getIds(), shape),
                               graph.sizes.reshape(b, scatter->updates, shape)};
  op->replaceAllUsesWith(linalg::GenericOp::create(
      b, op->getResultTypes(), inputs, scatter->original,
      {slots, slots, all.dropResult(shape.size())}, loops, buildBody));
  return true;
}
