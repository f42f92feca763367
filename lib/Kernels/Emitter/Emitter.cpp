//===- Emitter.cpp - Control flow of generated code -----------------------===//

#include "moe/Kernels/Emitter/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::moe::kernels;

void Emitter::when(Pred condition, function_ref<void()> then,
                   function_ref<void()> otherwise) {
  if (std::optional<bool> known = condition.getLiteral()) {
    if (function_ref<void()> taken = *known ? then : otherwise)
      taken();
    return;
  }
  auto branch = scf::IfOp::create(*this, condition.materialize(*this),
                                  /*withElseRegion=*/bool(otherwise));
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  then();
  if (otherwise) {
    setInsertionPoint(branch.elseYield());
    otherwise();
  }
}

void Emitter::loop(I32 begin, I32 end, I32 step, function_ref<void(I32)> body) {
  emitLoop(begin, end, step, {}, [&](I32 index, ValueRange) {
    body(index);
    return SmallVector<Value>();
  });
}

static LLVM::LoopAnnotationAttr getNoUnrollAnnotation(Builder &b) {
  auto unroll = LLVM::LoopUnrollAttr::get(
      b.getContext(), /*disable=*/b.getBoolAttr(true), {}, {}, {}, {}, {}, {});
  return LLVM::LoopAnnotationAttr::get(b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
}

ValueRange
Emitter::emitLoop(I32 begin, I32 end, I32 step, ValueRange initial,
                  function_ref<SmallVector<Value>(I32, ValueRange)> body) {
  Value bounds[] = {begin.materialize(*this), end.materialize(*this),
                    step.materialize(*this)};
  auto loop =
      scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2], initial,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  loop->setDiscardableAttr("loop_annotation", getNoUnrollAnnotation(*this));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(
      *this, body({*this, loop.getInductionVar()}, loop.getRegionIterArgs()));
  return loop.getResults();
}

void Emitter::loopWhile(function_ref<Pred()> condition,
                        function_ref<void()> body) {
  auto loop = scf::WhileOp::create(*this, TypeRange(), ValueRange());
  InsertionGuard guard(*this);
  createBlock(&loop.getBefore());
  // Here, rather than in the second region, the body sees the first's values.
  Pred goesOn = condition();
  if (body)
    when(goesOn, body);
  scf::ConditionOp::create(*this, goesOn.materialize(*this), ValueRange());
  createBlock(&loop.getAfter());
  scf::YieldOp::create(*this);
}

ValueRange Emitter::dispatch(I32 index, int count, TypeRange resultTypes,
                             function_ref<SmallVector<Value>(int)> body) {
  Value selector = arith::IndexCastOp::create(*this, getIndexType(),
                                              index.materialize(*this));
  auto cases = llvm::to_vector(llvm::seq<int64_t>(count - 1));
  auto jump = scf::IndexSwitchOp::create(*this, resultTypes, selector, cases,
                                         cases.size());
  InsertionGuard guard(*this);
  for (int i = 0; i < count; ++i) {
    bool isLast = i + 1 == count;
    createBlock(isLast ? &jump.getDefaultRegion() : &jump.getCaseRegions()[i]);
    scf::YieldOp::create(*this, body(i));
  }
  return jump.getResults();
}
