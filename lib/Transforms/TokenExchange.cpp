//===- TokenExchange.cpp - The collectives around a rank's experts --------===//
//
// Whatever the strategy, a rank's experts see the tokens that matter to them in
// the order of one device, and with all their slots. So a capacity drops the
// same slots.
//
//===----------------------------------------------------------------------===//

#include "Partition.h"
#include "moe/Support/TensorBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::moe;

namespace {
class TokenExchange {
public:
  TokenExchange(DispatchFFNCombineOp whole, ArrayRef<int32_t> places,
                const Partitioning &plan)
      : b(whole.getLoc(), whole), whole(whole), places(places), plan(plan) {}

  /// Returns what stands for the result of the whole layer.
  Value build();

private:
  /// The operands that have a row for each token; the ids come first.
  using Rows = SmallVector<Value>;

  Value allGather(const Rows &rows);
  Value allToAll(Rows rows);
  Value findDestinations(Value ids);
  Value runExperts(ValueRange rows);
  Value sum(Value terms);

  Value table(ArrayRef<int32_t> values);
  Value countRows(Value tensor) { return b.index(b.sizes(tensor).front()); }
  Value toMatrix(Value tensor, unsigned rowAxes = 1);

  TensorBuilder b;
  DispatchFFNCombineOp whole;
  ArrayRef<int32_t> places;
  const Partitioning &plan;
  /// The operand of `whole` that each of the rows comes from.
  SmallVector<unsigned> rowOperands;
};
} // namespace

Value TokenExchange::table(ArrayRef<int32_t> values) {
  return arith::ConstantOp::create(b, b.getI32TensorAttr(values));
}

/// Merges the last `rowAxes` axes, and all others into a dynamic one.
Value TokenExchange::toMatrix(Value tensor, unsigned rowAxes) {
  tensor = b.flatten(tensor, rowAxes);
  if (rowAxes == 2)
    tensor = tensor::CollapseShapeOp::create(
        b, tensor, ArrayRef<ReassociationIndices>{{0}, {1, 2}});
  return b.createOrFold<tensor::CastOp>(getTypeOfAnyRows(tensor), tensor);
}

/// Returns this rank's term of the result, without the addend, as a matrix.
Value TokenExchange::runExperts(ValueRange rows) {
  SmallVector<int32_t> numbers;
  int32_t next = 0;
  for (int32_t place : places)
    numbers.push_back(place == plan.getPlace() ? next++ : -1);
  Value map = plan.getNumPlaces() > 1 ? table(numbers) : nullptr;

  auto local = cast<DispatchFFNCombineOp>(b.clone(*whole));
  for (auto [number, value] : llvm::zip_equal(rowOperands, rows))
    local->setOperand(number, value);
  local.getExpertMapMutable().assign(map ? ValueRange(map) : ValueRange());
  local.getAddendMutable().clear();
  // The parts of an expert are summed, and its bias must count once.
  if (plan.getPart() != 0)
    local.getBDownMutable().clear();

  SmallVector<int64_t> shape(local.getIds().getType().getShape());
  if (local.isSummed())
    shape.pop_back();
  shape.push_back(whole.getType().getShape().back());
  local.getResult().setType(whole.getType().clone(shape));
  return toMatrix(local, whole.isSummed() ? 1 : 2);
}

/// Sums `terms` [T, n, H] over `n`, and adds the layer's addend.
Value TokenExchange::sum(Value terms) {
  Value addend = whole.getAddend() ? toMatrix(whole.getAddend()) : nullptr;
  return CombineOp::create(b, terms, /*weights=*/Value(), addend);
}

Value TokenExchange::allGather(const Rows &rows) {
  auto gather = AllGatherOp::create(b, ValueRange(rows).getTypes(), rows,
                                    plan.rank, plan.group);
  Value partial = runExperts(gather.getOutputs());
  return ReduceScatterOp::create(b, partial.getType(), partial,
                                 countRows(rows.front()), plan.rank,
                                 plan.group);
}

/// Lists the ranks that each token needs, once each and in ascending order. The
/// rest of a list is out of range.
Value TokenExchange::findDestinations(Value ids) {
  Value owners = MapExpertsOp::create(b, ids, table(places));
  int64_t choices = cast<ShapedType>(ids.getType()).getDimSize(1);
  int64_t most = std::min(choices, plan.getNumPlaces()) * plan.tensorRanks;
  Sizes sizes = {b.sizes(ids).front(), b.getIndexAttr(most)};
  return b.generate(sizes, b.getI32Type(), {}, [&](ValueRange) -> Value {
    Value token = b.loopIndex(0), column = b.loopIndex(1);
    auto findNextPlace = [&](ValueRange, ValueRange previous) {
      auto improve = [&](ValueRange slot, ValueRange least) {
        Value owner = b.extract(owners, {token, slot[0]});
        Value isLater = arith::CmpIOp::create(b, arith::CmpIPredicate::sgt,
                                              owner, previous[0]);
        Value lesser = arith::MinSIOp::create(b, owner, least[0]);
        return SmallVector<Value>{b.select(isLater, lesser, least[0])};
      };
      Value none = b.i32(static_cast<int32_t>(plan.getNumPlaces()));
      return b.loop(OpFoldResult(b.getIndexAttr(choices)), none, improve);
    };
    Value parts = b.index(plan.tensorRanks);
    Value skipped = arith::DivUIOp::create(b, column, parts);
    Value steps = arith::AddIOp::create(b, skipped, b.index(1));
    Value place = b.loop(OpFoldResult(steps), b.i32(-1), findNextPlace)[0];
    Value first = arith::MulIOp::create(b, b.toIndex(place), parts);
    return arith::AddIOp::create(b, first,
                                 arith::RemUIOp::create(b, column, parts));
  });
}

Value TokenExchange::allToAll(Rows rows) {
  Value tokens = countRows(rows.front());
  Value destinations = findDestinations(rows.front());
  IntegerAttr capacity;
  if (plan.maxTokens) {
    capacity = b.getI64IntegerAttr(plan.maxTokens);
    Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::ule, tokens,
                                       b.index(plan.maxTokens));
    cf::AssertOp::create(b, fits,
                         "this rank has more tokens than max-tokens=" +
                             std::to_string(plan.maxTokens));
  }

  // An id travels as a float, which moe.permute takes, and one too high, so
  // that a row of zeros chooses no expert.
  rows[0] =
      b.generate(b.sizes(rows[0]), b.getF32Type(), rows[0], [&](ValueRange id) {
        Value isExpert = b.isInRange(id[0], b.index(int64_t(places.size())));
        Value next = arith::AddIOp::create(b, b.convert(id[0], b.getI32Type()),
                                           b.i32(1));
        return b.select(isExpert, next, b.i32(0));
      });
  Value positions;
  for (Value &tensor : rows) {
    auto permute = PermuteOp::create(
        b, tensor, destinations, /*expert_map=*/Value(), /*weights=*/Value(),
        plan.getNumRanks(), capacity, RowOrder::TokenMajor,
        /*padded=*/capacity != nullptr);
    tensor = b.flatten(permute.getRows(), /*keptAxes=*/1);
    positions = permute.getPositions();
  }

  auto send = [&](ValueRange inputs, Value sent, Value received, Value room) {
    return AllToAllOp::create(b, inputs.getTypes(), inputs, sent, received,
                              room, plan.rank, plan.group)
        .getOutputs();
  };
  Value sent, received, theirRoom, ourRoom;
  if (!capacity) {
    sent = CountTokensOp::create(b, destinations, /*expert_map=*/Value(),
                                 plan.getNumRanks());
    received = send(sent, {}, {}, {}).front();
    theirRoom = TotalTokensOp::create(b, tokens);
    ourRoom = countRows(rows.front());
  }
  Rows theirs = send(rows, sent, received, theirRoom);
  theirs[0] = b.generate(b.sizes(theirs[0]), b.getI32Type(), theirs[0],
                         [&](ValueRange id) -> Value {
                           Value next = arith::FPToSIOp::create(
                               b, b.getI32Type(), id[0]);
                           return arith::SubIOp::create(b, next, b.i32(1));
                         });
  Value partial = runExperts(theirs);
  Value ours = send(partial, received, sent, ourRoom).front();
  return sum(UnpermuteOp::create(b, ours, positions));
}

Value TokenExchange::build() {
  Value ids = whole.getIds();
  if (Value map = whole.getExpertMap())
    ids = MapExpertsOp::create(b, ids, map);
  Rows rows = {toMatrix(ids)};
  rowOperands = {whole.getIdsMutable()[0].getOperandNumber()};
  auto addRows = [&](OpOperand &use) {
    rows.push_back(toMatrix(use.get()));
    rowOperands.push_back(use.getOperandNumber());
  };
  addRows(whole.getInputMutable());
  llvm::for_each(whole.getWeightsMutable(), addRows);
  Quantized input = whole.getQuantizedInput();
  for (OpOperand &use : whole.getInputParametersMutable())
    if (input.format && input.format.isRowWise() &&
        use.get() != input.globalScale)
      addRows(use);

  Value result;
  if (plan.strategy == Strategy::AllToAll)
    result = allToAll(rows);
  else if (plan.strategy == Strategy::AllGather)
    result = allGather(rows);
  else
    result = AllReduceOp::create(b, runExperts(rows), plan.rank, plan.group);

  // Splits the rows of `result` into `count` runs.
  int64_t width = whole.getType().getShape().back();
  auto splitRows = [&](int64_t count) -> Value {
    return tensor::ExpandShapeOp::create(
        b, whole.getType().clone({ShapedType::kDynamic, count, width}), result,
        ArrayRef<ReassociationIndices>{{0}, {1, 2}});
  };
  if (whole.getAddend() && plan.strategy != Strategy::AllToAll)
    result = sum(splitRows(1));
  Sizes sizes = b.sizes(ids);
  if (whole.isSummed())
    sizes.pop_back();
  else
    result =
        b.flatten(splitRows(whole.getIds().getType().getShape().back()), 1);

  // A reshape wants a merged axis to be static if all of its parts are.
  SmallVector<int64_t> shape = decomposeMixedValues(sizes).first;
  if (ShapedType::isStaticShape(shape))
    result = tensor::CastOp::create(
        b, whole.getType().clone({ShapedType::getNumElements(shape), width}),
        result);
  return b.createOrFold<tensor::CastOp>(whole.getType(),
                                        b.unflatten(result, sizes));
}

void moe::exchangeTokens(DispatchFFNCombineOp op, ArrayRef<int32_t> places,
                         const Partitioning &plan) {
  op.replaceAllUsesWith(TokenExchange(op, places, plan).build());
  op.erase();
}
