//===- LoopKernel.cpp - Kernels that run linalg ops -----------------------===//

#include "LoopKernel.h"
#include "View.h"
#include "moe/Kernels/Emitter/Warp.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

constexpr int kMaxThreads = 256;

/// An index for each loop of a nest.
using Point = SmallVector<I64>;
using Values = SmallVector<Value>;

//===----------------------------------------------------------------------===//
// Scalars of any type
//===----------------------------------------------------------------------===//

static Value toIndex(Kernel &k, I64 value) {
  return convertStorage(k, value.materialize(k), k.getIndexType());
}

static I64 fromIndex(Kernel &k, Value index) {
  return {k, convertStorage(k, index, k.getI64Type())};
}

/// Returns the bits of `value`, as one word or two.
static SmallVector<I32> toWords(Kernel &k, Value value) {
  Type stored = getStorageType(value.getType());
  unsigned width = stored.getIntOrFloatBitWidth();
  Value bits = k.createOrFold<arith::BitcastOp>(
      k.getIntegerType(width), convertStorage(k, value, stored));
  I64 wide(k, convertStorage(k, bits, k.getI64Type()));
  if (width <= 32)
    return {narrow(wide)};
  return {narrow(wide), narrow(wide >> 32)};
}

static Value fromWords(Kernel &k, ArrayRef<I32> words, Type type) {
  Type stored = getStorageType(type);
  I64 wide = widen(words.front());
  if (words.size() > 1)
    wide = wide | widen(words.back()) << 32;
  Value bits = convertStorage(k, wide.materialize(k),
                              k.getIntegerType(stored.getIntOrFloatBitWidth()));
  return convertStorage(k, k.createOrFold<arith::BitcastOp>(stored, bits),
                        type);
}

static Value combine(Kernel &k, Operation *combiner, Value lhs, Value rhs) {
  Operation *copy = k.clone(*combiner);
  copy->setOperands({lhs, rhs});
  return copy->getResult(0);
}

/// Folds `total` with the `part` of every thread, in a fixed order. Only thread
/// 0 runs `use` with the result.
static void reduceBlock(Kernel &k, Operation *combiner, Value total, Value part,
                        function_ref<void(Value)> use) {
  Type type = part.getType();
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    SmallVector<I32> words = toWords(k, part);
    for (I32 &word : words)
      word = readLane(k, word, k.lane ^ distance);
    part = combine(k, combiner, part, fromWords(k, words, type));
  }

  SmallVector<I32> words = toWords(k, part);
  int64_t length = words.size(), warps = k.getThreadCount() / kWarpSize;
  Ptr shared = k.allocateShared(k.getI32Type(), warps * length);
  k.when(k.lane == 0, [&] { (shared + k.warp * length).storeInts(words); });
  k.sync();
  k.when(k.thread == 0, [&] {
    for (int64_t warp = 0; warp < warps; ++warp)
      total = combine(
          k, combiner, total,
          fromWords(k, (shared + warp * length).loadInts(length), type));
    use(total);
  });
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

namespace {
/// What Emitter::loop carries.
struct State {
  Values getValues() const { return values; }
  static State withValues(ValueRange values) { return {values}; }
  Values values;
};
} // namespace

/// Emits `for (i = first; i < count; i += step) state = body(i, state);`, for a
/// `first` below `step`. A few steps are unrolled, so that their loads overlap.
static Values iterate(Kernel &k, I64 first, I64 count, int step, Values state,
                      function_ref<Values(I64, Values)> body) {
  constexpr int64_t kMaxUnrolled = 4;
  std::optional<int64_t> known = count.getLiteral();
  if (known && *known / step <= kMaxUnrolled) {
    for (int64_t i = 0; i < *known / step; ++i, first = first + step)
      state = body(first, state);
    if (*known % step == 0)
      return state;
  }
  I32 steps = narrow(ceilDiv(count - first, I64(step)));
  auto takeStep = [&](I32 i, const State &current) {
    return State{body(first + widen(i) * step, current.values)};
  };
  return k.loop(steps, State{state}, takeStep).values;
}

//===----------------------------------------------------------------------===//
// One op
//===----------------------------------------------------------------------===//

namespace {
/// Emits the parts of one nest.
class NestEmitter {
public:
  NestEmitter(Kernel &k, const LoopNest &nest);

  /// Returns, on the host, how many steps the `loops` take in all.
  I64 countSteps(ArrayRef<unsigned> loops) const;
  /// Returns `point` with the `loops` at their step number `step`.
  Point advance(Point point, ArrayRef<unsigned> loops, I64 step) const;
  Point getOrigin() const { return Point(extents.size(), 0); }

  /// Computes the vector of results at `point`, in one thread.
  void computeAlone(const Point &point);
  /// Computes the result at `point`, with the whole block.
  void computeTogether(const Point &point);
  /// Replaces the loads and assertions in the copies of the body.
  void finish();

private:
  Point getLane(Point point, int lane) const;
  Point getSubscripts(OpOperand &operand, const Point &point);
  bool isAccessedAsVector(OpOperand &operand, int lanes);
  Values load(OpOperand &operand, const Point &point, int lanes);
  void store(OpOperand &operand, const Point &point, ValueRange values);
  /// Returns the inputs' elements for each lane.
  SmallVector<Values> loadInputs(const Point &point);
  /// Returns the outputs' elements after one iteration.
  Values applyBody(const Point &point, ValueRange inputs, ValueRange outputs);
  Value captureScalar(Value value);
  const View &getView(Value buffer) {
    return views.try_emplace(buffer, k, cast<Buffer>(buffer)).first->second;
  }

  Kernel &k;
  const LoopNest &nest;
  linalg::LinalgOp op;
  /// The steps of each loop, on the host and in the kernel.
  SmallVector<I64> hostExtents, extents;
  DenseMap<Value, View> views;
  DenseMap<Value, Value> scalars;
};
} // namespace

NestEmitter::NestEmitter(Kernel &k, const LoopNest &nest)
    : k(k), nest(nest), op(nest.op) {
  Host &host = k.getHost();
  for (auto [loop, range] :
       llvm::enumerate(op.createLoopRanges(host, op.getLoc()))) {
    std::optional<int64_t> known = nest.getStaticSteps(loop);
    hostExtents.push_back(known
                              ? I64(*known)
                              : host.fromIndex(getValueOrCreateConstantIndexOp(
                                    host, op.getLoc(), range.size)));
    extents.push_back(k.capture(hostExtents.back()));
  }
  for (Value value : llvm::concat<const Value>(
           llvm::to_vector(op->getOperands()), nest.body.getCaptures()))
    if (!isa<MemRefType>(value.getType()) && !scalars.contains(value))
      scalars[value] = captureScalar(value);
}

Value NestEmitter::captureScalar(Value value) {
  return matchPattern(value, m_Constant())
             ? k.clone(*value.getDefiningOp())->getResult(0)
             : k.captureScalar(value);
}

I64 NestEmitter::countSteps(ArrayRef<unsigned> loops) const {
  I64 steps = 1;
  for (unsigned loop : loops)
    steps = steps * hostExtents[loop];
  return steps;
}

Point NestEmitter::advance(Point point, ArrayRef<unsigned> loops,
                           I64 step) const {
  for (unsigned loop : llvm::reverse(loops)) {
    I64 rest = loop == loops.front() ? 0 : step / extents[loop];
    point[loop] = (step - rest * extents[loop]) *
                  (loop == nest.vectorLoop ? nest.vectorLength : 1);
    step = rest;
  }
  return point;
}

Point NestEmitter::getLane(Point point, int lane) const {
  if (lane > 0)
    point[nest.vectorLoop] = point[nest.vectorLoop] + lane;
  return point;
}

Point NestEmitter::getSubscripts(OpOperand &operand, const Point &point) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr subscript) {
    if (auto loop = dyn_cast<AffineDimExpr>(subscript))
      return point[loop.getPosition()];
    Values indices =
        llvm::map_to_vector(point, [&](I64 i) { return toIndex(k, i); });
    return fromIndex(
        k, affine::expandAffineExpr(k, k.getLoc(), subscript, indices, {}));
  });
}

bool NestEmitter::isAccessedAsVector(OpOperand &operand, int lanes) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  return getView(operand.get()).hasVectors(lanes) &&
         map.getResults().back() == k.getAffineDimExpr(nest.vectorLoop) &&
         !map.dropResult(map.getNumResults() - 1)
              .isFunctionOfDim(nest.vectorLoop);
}

Values NestEmitter::load(OpOperand &operand, const Point &point, int lanes) {
  if (Value scalar = scalars.lookup(operand.get()))
    return Values(lanes, scalar);
  bool isVector = isAccessedAsVector(operand, lanes);
  const View &view = getView(operand.get());
  if (isVector)
    return view.load(getSubscripts(operand, point), lanes);
  // LLVM merges the loads of lanes that share an element.
  return llvm::map_to_vector(llvm::seq(lanes), [&](int lane) {
    return view.load(getSubscripts(operand, getLane(point, lane)), 1).front();
  });
}

void NestEmitter::store(OpOperand &operand, const Point &point,
                        ValueRange values) {
  bool isVector = isAccessedAsVector(operand, values.size());
  const View &view = getView(operand.get());
  if (isVector)
    return view.store(getSubscripts(operand, point), values);
  for (auto [lane, value] : llvm::enumerate(values))
    view.store(getSubscripts(operand, getLane(point, lane)), value);
}

SmallVector<Values> NestEmitter::loadInputs(const Point &point) {
  SmallVector<Values> lanes(nest.vectorLength);
  for (OpOperand *input : op.getDpsInputOperands())
    for (auto [lane, element] :
         llvm::zip_equal(lanes, load(*input, point, nest.vectorLength)))
      lane.push_back(element);
  return lanes;
}

Values NestEmitter::applyBody(const Point &point, ValueRange inputs,
                              ValueRange outputs) {
  Values arguments(inputs);
  llvm::append_range(arguments, outputs);
  for (I64 index : point)
    arguments.push_back(toIndex(k, index));
  // Buffers stay the host's until the loads that use them are replaced.
  for (Value capture : nest.body.getCaptures())
    arguments.push_back(scalars.lookup_or(capture, capture));
  return nest.body.emitValues(k, arguments);
}

void NestEmitter::computeAlone(const Point &point) {
  int lanes = nest.vectorLength;
  // A lane's outputs lie together. LLVM drops the loads that nothing uses.
  size_t outputs = op.getNumDpsInits();
  Values state(lanes * outputs);
  for (auto [i, init] : llvm::enumerate(op.getDpsInitsMutable()))
    for (auto [lane, element] : llvm::enumerate(load(init, point, lanes)))
      state[lane * outputs + i] = element;

  auto takeStep = [&](I64 step, const Values &before) {
    Point here = advance(point, nest.reductionLoops, step);
    Values after;
    for (auto [lane, inputs] : llvm::enumerate(loadInputs(here)))
      after.append(applyBody(getLane(here, lane), inputs,
                             ArrayRef(before).slice(lane * outputs, outputs)));
    return after;
  };
  state = iterate(k, 0, k.capture(countSteps(nest.reductionLoops)), 1, state,
                  takeStep);

  for (auto [i, init] : llvm::enumerate(op.getDpsInitsMutable())) {
    Values elements;
    for (int lane = 0; lane < lanes; ++lane)
      elements.push_back(state[lane * outputs + i]);
    store(init, point, elements);
  }
}

void NestEmitter::computeTogether(const Point &point) {
  Values totals, parts;
  for (auto [init, combiner] :
       llvm::zip_equal(op.getDpsInitsMutable(), nest.combiners)) {
    totals.push_back(load(init, point, 1).front());
    parts.push_back(
        arith::ConstantOp::create(k, *arith::getNeutralElement(combiner)));
  }
  auto takeStep = [&](I64 step, Values sums) {
    Point here = advance(point, nest.reductionLoops, step);
    for (auto [lane, inputs] : llvm::enumerate(loadInputs(here)))
      sums = applyBody(getLane(here, lane), inputs, sums);
    return sums;
  };
  parts =
      iterate(k, widen(k.thread), k.capture(countSteps(nest.reductionLoops)),
              k.getThreadCount(), parts, takeStep);
  for (auto [i, combiner] : llvm::enumerate(nest.combiners)) {
    OpOperand *init = op.getDpsInitOperand(i);
    reduceBlock(k, combiner, totals[i], parts[i],
                [&](Value total) { store(*init, point, total); });
  }
}

void NestEmitter::finish() {
  OpBuilder::InsertionGuard guard(k);
  Block *kernel = k.getBlock();
  kernel->walk([&](memref::LoadOp read) {
    k.setInsertionPoint(read);
    Point subscripts = llvm::map_to_vector(
        read.getIndices(), [&](Value index) { return fromIndex(k, index); });
    read->replaceAllUsesWith(getView(read.getMemRef()).load(subscripts, 1));
    read.erase();
  });
  kernel->walk([&](cf::AssertOp assertion) {
    k.setInsertionPoint(assertion);
    k.when(!Pred(k, assertion.getArg()),
           [&] { k.emitPtx("trap;", "~{memory}", {}, {}); });
    assertion.erase();
  });
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

void kernels::launchMap(Host &host, const LoopNest &nest) {
  Kernel k(host, "moe_map", kMaxThreads);
  NestEmitter emitter(k, nest);
  I64 vectors = emitter.countSteps(nest.parallelLoops);
  k.releaseNextKernel();
  k.waitForPreviousKernel();
  I64 vector = widen(k.block) * kMaxThreads + widen(k.thread);
  k.when(vector < k.capture(vectors), [&] {
    emitter.computeAlone(
        emitter.advance(emitter.getOrigin(), nest.parallelLoops, vector));
  });
  emitter.finish();
  k.launch(ceilDiv(vectors, kMaxThreads));
}

/// Gives a thread two vectors of the longest reduction if there are enough, so
/// that a multiprocessor has more rows, and more loads, in flight.
static int chooseThreadCount(ArrayRef<LoopNest> nests) {
  int64_t steps = 0;
  for (const LoopNest &nest : nests)
    steps = std::max(
        steps, nest.getStaticSteps(nest.reductionLoops).value_or(INT32_MAX));
  return std::clamp<int64_t>(llvm::PowerOf2Ceil(steps) / 2, kWarpSize,
                             kMaxThreads);
}

void kernels::launchRows(Host &host, ArrayRef<LoopNest> nests,
                         unsigned rowLoops) {
  Kernel k(host, "moe_reduce", chooseThreadCount(nests));
  k.releaseNextKernel();
  k.waitForPreviousKernel();
  I64 rows = 0;
  for (const LoopNest &nest : nests) {
    if (&nest != &nests.front())
      k.sync();
    NestEmitter emitter(k, nest);
    ArrayRef<unsigned> outer =
        ArrayRef(nest.parallelLoops).take_front(rowLoops);
    ArrayRef<unsigned> inner =
        ArrayRef(nest.parallelLoops).drop_front(rowLoops);
    rows = emitter.countSteps(outer);
    Point row = emitter.advance(emitter.getOrigin(), outer, widen(k.block));
    if (nest.isCooperative())
      emitter.computeTogether(row);
    else
      iterate(k, widen(k.thread), k.capture(emitter.countSteps(inner)),
              k.getThreadCount(), {}, [&](I64 step, const Values &) {
                emitter.computeAlone(emitter.advance(row, inner, step));
                return Values();
              });
    emitter.finish();
  }
  k.launch(rows);
}
