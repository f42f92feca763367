//===- Values.cpp - Scalars of generated code -----------------------------===//

#include "moe/Kernels/Emitter/Values.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::moe::kernels {

/// Returns the builder of the first operand that is not a literal.
template <typename... Scalars>
static ImplicitLocOpBuilder &getBuilder(const Scalars &...operands) {
  for (ImplicitLocOpBuilder *builder : {operands.getBuilder()...})
    if (builder)
      return *builder;
  llvm_unreachable("an operation on literals alone must be folded");
}

template <typename OpTy, typename T>
static T emitBinary(T lhs, T rhs) {
  ImplicitLocOpBuilder &b = getBuilder(lhs, rhs);
  Value left = lhs.materialize(b);
  Value right = rhs.materialize(b);
  return {b, b.createOrFold<OpTy>(left, right)};
}

template <typename T>
static T emitSelect(Pred condition, T ifTrue, T ifFalse) {
  if (std::optional<bool> known = condition.getLiteral())
    return *known ? ifTrue : ifFalse;
  ImplicitLocOpBuilder &b = getBuilder(condition);
  Value first = ifTrue.materialize(b);
  Value second = ifFalse.materialize(b);
  return {b,
          arith::SelectOp::create(b, condition.materialize(b), first, second)};
}

I32 select(Pred condition, I32 ifTrue, I32 ifFalse) {
  return emitSelect(condition, ifTrue, ifFalse);
}
I64 select(Pred condition, I64 ifTrue, I64 ifFalse) {
  return emitSelect(condition, ifTrue, ifFalse);
}
F32 select(Pred condition, F32 ifTrue, F32 ifFalse) {
  return emitSelect(condition, ifTrue, ifFalse);
}

//===----------------------------------------------------------------------===//
// Pred
//===----------------------------------------------------------------------===//

Value Pred::materialize(ImplicitLocOpBuilder &b) const {
  return value ? value : arith::ConstantOp::create(b, b.getBoolAttr(literal));
}

Pred operator&(Pred lhs, Pred rhs) {
  if (rhs.getLiteral())
    std::swap(lhs, rhs);
  if (std::optional<bool> known = lhs.getLiteral())
    return *known ? rhs : lhs;
  return emitBinary<arith::AndIOp>(lhs, rhs);
}

Pred operator|(Pred lhs, Pred rhs) {
  if (rhs.getLiteral())
    std::swap(lhs, rhs);
  if (std::optional<bool> known = lhs.getLiteral())
    return *known ? lhs : rhs;
  return emitBinary<arith::OrIOp>(lhs, rhs);
}

Pred operator!(Pred operand) {
  if (std::optional<bool> known = operand.getLiteral())
    return !*known;
  return emitBinary<arith::XOrIOp>(operand, Pred(true));
}

//===----------------------------------------------------------------------===//
// Int
//===----------------------------------------------------------------------===//

template <unsigned Bits>
Value Int<Bits>::materialize(ImplicitLocOpBuilder &b) const {
  if (value)
    return value;
  return arith::ConstantIntOp::create(b, llvm::SignExtend64<Bits>(literal),
                                      Bits);
}

template <unsigned Bits>
Int<Bits> Int<Bits>::apply(Op op, Int lhs, Int rhs) {
  bool folds = !lhs.value && !rhs.value;
  int64_t a = lhs.literal, b = rhs.literal;
  uint64_t bitsOfA = a & llvm::maxUIntN(Bits),
           bitsOfB = b & llvm::maxUIntN(Bits);
  switch (op) {
  case Op::Add:
    return folds ? a + b : emitBinary<arith::AddIOp>(lhs, rhs);
  case Op::Sub:
    return folds ? a - b : emitBinary<arith::SubIOp>(lhs, rhs);
  case Op::Mul:
    return folds ? a * b : emitBinary<arith::MulIOp>(lhs, rhs);
  case Op::Div:
    return folds ? int64_t(bitsOfA / bitsOfB)
                 : emitBinary<arith::DivUIOp>(lhs, rhs);
  case Op::Rem:
    return folds ? int64_t(bitsOfA % bitsOfB)
                 : emitBinary<arith::RemUIOp>(lhs, rhs);
  case Op::And:
    return folds ? a & b : emitBinary<arith::AndIOp>(lhs, rhs);
  case Op::Or:
    return folds ? a | b : emitBinary<arith::OrIOp>(lhs, rhs);
  case Op::Xor:
    return folds ? a ^ b : emitBinary<arith::XOrIOp>(lhs, rhs);
  case Op::Shl:
    return folds ? a << b : emitBinary<arith::ShLIOp>(lhs, rhs);
  case Op::Shr:
    return folds ? int64_t(bitsOfA >> b) : emitBinary<arith::ShRUIOp>(lhs, rhs);
  case Op::Min:
    return folds ? std::min(a, b) : emitBinary<arith::MinSIOp>(lhs, rhs);
  case Op::Max:
    return folds ? std::max(a, b) : emitBinary<arith::MaxSIOp>(lhs, rhs);
  }
  llvm_unreachable("unknown integer operation");
}

template <unsigned Bits>
Pred Int<Bits>::compare(Order order, Int lhs, Int rhs) {
  auto emit = [&](arith::CmpIPredicate predicate, bool folded) -> Pred {
    if (!lhs.value && !rhs.value)
      return folded;
    ImplicitLocOpBuilder &b = kernels::getBuilder(lhs, rhs);
    Value left = lhs.materialize(b);
    Value right = rhs.materialize(b);
    return {b, arith::CmpIOp::create(b, predicate, left, right)};
  };
  int64_t a = lhs.literal, b = rhs.literal;
  switch (order) {
  case Order::Equal:
    return emit(arith::CmpIPredicate::eq, a == b);
  case Order::Less:
    return emit(arith::CmpIPredicate::slt, a < b);
  case Order::Below:
    return emit(arith::CmpIPredicate::ult, 0 <= a && a < b);
  }
  llvm_unreachable("unknown integer comparison");
}

template class Int<32>;
template class Int<64>;

I64 widen(I32 operand) {
  if (std::optional<int64_t> known = operand.getLiteral())
    return static_cast<uint32_t>(*known);
  ImplicitLocOpBuilder &b = getBuilder(operand);
  return {b, arith::ExtUIOp::create(b, b.getI64Type(), operand.materialize(b))};
}

I32 narrow(I64 operand) {
  if (std::optional<int64_t> known = operand.getLiteral())
    return static_cast<int32_t>(*known);
  ImplicitLocOpBuilder &b = getBuilder(operand);
  return {b,
          arith::TruncIOp::create(b, b.getI32Type(), operand.materialize(b))};
}

//===----------------------------------------------------------------------===//
// F32
//===----------------------------------------------------------------------===//

Value F32::materialize(ImplicitLocOpBuilder &b) const {
  return value ? value
               : arith::ConstantOp::create(b, b.getF32FloatAttr(literal));
}

F32 operator+(F32 lhs, F32 rhs) { return emitBinary<arith::AddFOp>(lhs, rhs); }
F32 operator-(F32 lhs, F32 rhs) { return emitBinary<arith::SubFOp>(lhs, rhs); }
F32 operator*(F32 lhs, F32 rhs) {
  if (lhs.getLiteral() && rhs.getLiteral())
    return *lhs.getLiteral() * *rhs.getLiteral();
  return emitBinary<arith::MulFOp>(lhs, rhs);
}
F32 operator/(F32 lhs, F32 rhs) { return emitBinary<arith::DivFOp>(lhs, rhs); }
F32 min(F32 lhs, F32 rhs) { return emitBinary<arith::MinimumFOp>(lhs, rhs); }
F32 max(F32 lhs, F32 rhs) { return emitBinary<arith::MaximumFOp>(lhs, rhs); }

F32 fma(F32 a, F32 b, F32 addend) {
  ImplicitLocOpBuilder &builder = getBuilder(a, b, addend);
  Value operands[] = {a.materialize(builder), b.materialize(builder),
                      addend.materialize(builder)};
  return {builder,
          LLVM::FMAOp::create(builder, operands[0], operands[1], operands[2])};
}

F32 abs(F32 operand) {
  ImplicitLocOpBuilder &b = getBuilder(operand);
  return {b, LLVM::FAbsOp::create(b, operand.materialize(b))};
}

Pred operator<(F32 lhs, F32 rhs) {
  ImplicitLocOpBuilder &b = getBuilder(lhs, rhs);
  Value left = lhs.materialize(b);
  Value right = rhs.materialize(b);
  return {b, arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, left, right)};
}

Pred isNaN(F32 operand) {
  ImplicitLocOpBuilder &b = getBuilder(operand);
  Value value = operand.materialize(b);
  return {b, arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value)};
}

I32 toBits(F32 operand) {
  ImplicitLocOpBuilder &b = getBuilder(operand);
  return {b,
          arith::BitcastOp::create(b, b.getI32Type(), operand.materialize(b))};
}

F32 fromBits(I32 bits) {
  ImplicitLocOpBuilder &b = getBuilder(bits);
  return {b, arith::BitcastOp::create(b, b.getF32Type(), bits.materialize(b))};
}

F32 convertToFloat(ImplicitLocOpBuilder &b, Value integer) {
  return {b, arith::SIToFPOp::create(b, b.getF32Type(), integer)};
}

I32 packPair(Type type, F32 low, F32 high) {
  ImplicitLocOpBuilder &b = getBuilder(low, high);
  Value pair = LLVM::PoisonOp::create(b, VectorType::get(2, b.getF32Type()));
  for (auto [position, half] :
       {std::pair(I32(0), low), std::pair(I32(1), high)}) {
    Value index = position.materialize(b);
    pair = LLVM::InsertElementOp::create(b, pair, half.materialize(b), index);
  }
  pair = arith::TruncFOp::create(b, VectorType::get(2, type), pair);
  return {b, LLVM::BitcastOp::create(b, b.getI32Type(), pair)};
}

} // namespace mlir::moe::kernels
