//===- LowerCollectives.cpp - From collectives to runtime calls -----------===//
//
// A call `@moe.ranks.all_gather` stands for moeCallAllGather of
// moe/Runtime/ABI.h, and has its arguments after the first, as indices.
//
//===----------------------------------------------------------------------===//

#include "Conventions.h"
#include "moe/Conversion/HostToRuntime/Passes.h"
#include "moe/Dialect/ParallelOps.h"
#include "moe/Support/TensorBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::moe {
#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "moe/Conversion/HostToRuntime/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::host;

namespace {
class CollectiveLowering {
public:
  CollectiveLowering(func::FuncOp function, bool targetsGPU)
      : b(function.getLoc(), function), targetsGPU(targetsGPU) {}

  void run(CollectiveOpInterface op);

private:
  using Buffers = SmallVector<Value>;

  // These return the buffers of the results, but for the last, which gives a
  // tensor.
  Buffers lower(AllReduceOp op);
  Buffers lower(AllGatherOp op);
  Buffers lower(AllToAllOp op);
  Buffers lower(BroadcastOp op);
  Value lower(ReduceScatterOp op);

  func::CallOp call(StringRef name, ValueRange operands = {},
                    TypeRange results = {}) {
    return callRuntime(b, (kRanksPrefix + name).str(), results, operands);
  }
  void queue(StringRef name, ArrayRef<Value> operands) {
    queued.emplace_back(name, operands);
  }
  void exchange();
  Value getAddress(Value tensorOrBuffer);
  Value readCounts(Value counts);
  Value countRows(Value tensor) { return b.index(b.sizes(tensor).front()); }
  /// The bytes of what follows the first `numAxes` axes.
  Value countBytes(Value tensor, unsigned numAxes);
  /// A buffer like `tensor`, but with `rows` in place of axis 0 if any.
  Value allocateLike(Value tensor, ArrayRef<OpFoldResult> rows = {});
  Value toTensor(Value buffer);

  TensorBuilder b;
  bool targetsGPU;
  SmallVector<std::pair<StringRef, SmallVector<Value>>> queued;
  /// The counts that the host has read, by the block that did so.
  DenseMap<std::pair<Block *, Value>, Value> handles;
};
} // namespace

/// All addresses are taken before the first call, so that no two buffers of one
/// exchange share their place in the workspace.
void CollectiveLowering::exchange() {
  if (queued.empty())
    return;
  for (const auto &[name, operands] : queued)
    call(name, operands);
  call("exchange");
  queued.clear();
}

Value CollectiveLowering::getAddress(Value tensorOrBuffer) {
  Value buffer = tensorOrBuffer;
  if (auto type = dyn_cast<RankedTensorType>(buffer.getType()))
    buffer = bufferization::ToBufferOp::create(
        b, MemRefType::get(type.getShape(), type.getElementType()), buffer,
        /*read_only=*/true);
  return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
}

Value CollectiveLowering::readCounts(Value counts) {
  Value &handle = handles[{b.getBlock(), counts}];
  if (!handle)
    handle =
        call("read_counts", getAddress(counts), b.getIndexType()).getResult(0);
  return handle;
}

Value CollectiveLowering::countBytes(Value tensor, unsigned numAxes) {
  Sizes factors(llvm::drop_begin(b.sizes(tensor), numAxes));
  factors.push_back(
      b.getIndexAttr(getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() / 8));
  return b.product(factors);
}

Value CollectiveLowering::allocateLike(Value tensor,
                                       ArrayRef<OpFoldResult> rows) {
  Sizes sizes(rows);
  llvm::append_range(sizes, llvm::drop_begin(b.sizes(tensor), !rows.empty()));
  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  return memref::AllocOp::create(
      b, MemRefType::get(shape, getElementTypeOrSelf(tensor)), dynamicSizes);
}

Value CollectiveLowering::toTensor(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return bufferization::ToTensorOp::create(
      b, RankedTensorType::get(type.getShape(), type.getElementType()), buffer,
      /*restrict=*/true, /*writable=*/true);
}

CollectiveLowering::Buffers CollectiveLowering::lower(AllReduceOp op) {
  Value input = op.getInput(), result = allocateLike(input);
  call("all_reduce",
       {getAddress(result), getAddress(input), b.product(b.sizes(input)),
        b.index(int64_t(*getDType(getElementTypeOrSelf(input))))});
  return {result};
}

CollectiveLowering::Buffers CollectiveLowering::lower(AllGatherOp op) {
  Buffers results;
  for (Value input : op.getInputs()) {
    Value rows = countRows(input);
    Value total = TotalTokensOp::create(b, rows);
    results.push_back(allocateLike(input, OpFoldResult(total)));
    queue("all_gather", {getAddress(results.back()), getAddress(input), rows,
                         countBytes(input, 1)});
  }
  return results;
}

CollectiveLowering::Buffers CollectiveLowering::lower(AllToAllOp op) {
  Value room = op.getRows();
  if (room && targetsGPU && !handles.contains({b.getBlock(), op.getSent()}))
    emitRemark(op.getLoc(),
               "the host waits here for the counts of rows, so a CUDA graph "
               "cannot capture this function; max-tokens avoids that");
  Value sent = room ? readCounts(op.getSent()) : nullptr;
  Value received = room ? readCounts(op.getReceived()) : nullptr;
  Buffers results;
  for (Value input : op.getInputs()) {
    results.push_back(room ? allocateLike(input, OpFoldResult(room))
                           : allocateLike(input));
    Value to = getAddress(results.back()), from = getAddress(input);
    Value rows = countRows(input), rowSize = countBytes(input, 1);
    if (room)
      queue("ragged_all_to_all",
            {to, room, received, from, rows, sent, rowSize});
    else
      queue("all_to_all", {to, from, rows, rowSize});
  }
  return results;
}

CollectiveLowering::Buffers CollectiveLowering::lower(BroadcastOp op) {
  Buffers results;
  for (Value input : op.getInputs()) {
    results.push_back(allocateLike(input));
    queue("broadcast",
          {getAddress(results.back()),
           op.getRoot() == op.getRank() ? getAddress(input) : b.index(0),
           countBytes(input, 0), b.index(op.getIndexOf(op.getRoot()))});
  }
  return results;
}

Value CollectiveLowering::lower(ReduceScatterOp op) {
  Value input = op.getInput(), tokens = op.getTokens();
  if (isa<func::FuncOp>(op->getParentOp())) {
    Value total = TotalTokensOp::create(b, tokens);
    cf::AssertOp::create(
        b,
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, countRows(input),
                              total),
        "moe.reduce_scatter needs a row for each token of all ranks");
  }
  Value buffer =
      allocateLike(input, {b.getIndexAttr(op.getNumRanks()), tokens});
  queue("scatter", {getAddress(buffer), tokens, getAddress(input),
                    countRows(input), countBytes(input, 1)});
  exchange();
  Value terms = toTensor(buffer);
  Sizes sizes(llvm::drop_begin(b.sizes(terms)));
  return b.generate(sizes, getElementTypeOrSelf(input), {}, [&](ValueRange) {
    SmallVector<Value> indices = {nullptr};
    llvm::append_range(indices, b.loopIndices(sizes.size()));
    Value sum;
    for (int64_t sender : llvm::seq(op.getNumRanks())) {
      indices.front() = b.index(sender);
      Value term = b.toF32(b.extract(terms, indices));
      sum = sum ? arith::AddFOp::create(b, sum, term) : term;
    }
    return sum;
  });
}

void CollectiveLowering::run(CollectiveOpInterface op) {
  b.setLoc(op.getLoc());
  b.setInsertionPoint(op);
  SmallVector<Value> results =
      TypeSwitch<Operation *, SmallVector<Value>>(op)
          .Case([&](ReduceScatterOp sum) { return SmallVector{lower(sum)}; })
          .Case<AllReduceOp, AllGatherOp, AllToAllOp, BroadcastOp>(
              [&](auto typed) {
                Buffers buffers = lower(typed);
                exchange();
                return llvm::map_to_vector(
                    buffers, [&](Value buffer) { return toTensor(buffer); });
              });
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    result = b.createOrFold<tensor::CastOp>(type, result);
  op->replaceAllUsesWith(results);
  op.erase();
}

static LogicalResult verifyCollectives(ArrayRef<CollectiveOpInterface> ops) {
  CollectiveOpInterface first = ops.front();
  for (CollectiveOpInterface op : ops) {
    if (op.getRank() != first.getRank() ||
        op.getRankGroup() != first.getRankGroup())
      return op.emitOpError("must have the 'rank' and 'rank_group' of the "
                            "function's other collectives");
    for (Operation *parent = op->getParentOp(); !isa<func::FuncOp>(parent);
         parent = parent->getParentOp())
      if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent))
        return op.emitOpError("cannot run within '")
               << parent->getName() << "'";
    for (Type type : op->getResultTypes())
      if (!getDType(getElementTypeOrSelf(type)))
        return op.emitOpError("cannot send ") << type;
  }
  return success();
}

/// Builds what becomes the function's MoePartition.
static DictionaryAttr describePartition(func::FuncOp function,
                                        ArrayRef<CollectiveOpInterface> ops) {
  CollectiveOpInterface first = ops.front();
  SmallVector<std::string> lines = {llvm::formatv(
      "the group is {0:$[,]}", llvm::iterator_range(first.getRankGroup()))};
  if (auto facts = function->getAttrOfType<ArrayAttr>(kAgreementAttrName))
    for (Attribute fact : facts)
      if (auto text = dyn_cast<StringAttr>(fact))
        lines.push_back(text.str());

  bool splitsTokens = false, needsTokenCounts = false;
  for (size_t number : llvm::seq(ops.size())) {
    Operation *op = ops[number];
    llvm::raw_string_ostream os(lines.emplace_back());
    os << "collective " << number << " is " << op->getName() << " of ";
    llvm::interleaveComma(op->getResultTypes(), os);
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      os << " from rank " << broadcast.getRoot();
    splitsTokens |= !isa<AllReduceOp, BroadcastOp>(op);
    needsTokenCounts |= isa<AllGatherOp, ReduceScatterOp>(op);
  }
  function.walk([&](TotalTokensOp) { needsTokenCounts = true; });

  Builder b(function);
  auto integer = [&](StringRef name, int64_t value) {
    return b.getNamedAttr(name, b.getI64IntegerAttr(value));
  };
  return b.getDictionaryAttr(
      {b.getNamedAttr("agreement", b.getStringAttr(llvm::join(lines, "\n"))),
       integer("index", first.getIndexOf(first.getRank())),
       integer("ranks", first.getNumRanks()),
       integer("splits_tokens", splitsTokens),
       integer("needs_token_counts", needsTokenCounts)});
}

static LogicalResult lowerCollectives(func::FuncOp function, bool targetsGPU) {
  SmallVector<CollectiveOpInterface> ops;
  function.walk([&](CollectiveOpInterface op) { ops.push_back(op); });
  if (ops.empty()) {
    auto reject = [](TotalTokensOp op) -> WalkResult {
      return op.emitOpError(
          "needs a collective in its function, for the group");
    };
    return failure(function.walk(reject).wasInterrupted());
  }
  if (failed(verifyCollectives(ops)))
    return failure();
  function->setAttr(kPartitionAttrName, describePartition(function, ops));
  function->removeAttr(kAgreementAttrName);
  CollectiveLowering lowering(function, targetsGPU);
  for (CollectiveOpInterface op : ops)
    lowering.run(op);
  return success();
}

namespace {
struct LowerCollectivesPass
    : moe::impl::LowerCollectivesPassBase<LowerCollectivesPass> {
  using Base::Base;

  void runOnOperation() override {
    for (func::FuncOp function : getPublicFunctions(getOperation()))
      if (failed(lowerCollectives(function, target != "cpu")))
        return signalPassFailure();
  }
};
} // namespace
