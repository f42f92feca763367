//===- Pointer.cpp - Memory access in kernels -----------------------------===//

#include "moe/Kernels/Emitter/Pointer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <numeric>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

int kernels::getVectorLength(Type type, int64_t rowLength) {
  return std::gcd<int64_t>(kVectorBytes / getByteWidth(type), rowLength);
}

static int getAlignment(Type type, int64_t count) {
  return std::min<int64_t>(count * getByteWidth(type), kVectorBytes);
}

template <typename T>
static SmallVector<T> unpack(ImplicitLocOpBuilder &b, Value vector) {
  SmallVector<T> elements;
  for (int64_t i :
       llvm::seq(cast<VectorType>(vector.getType()).getNumElements()))
    elements.emplace_back(
        b, LLVM::ExtractElementOp::create(b, vector, I32(i).materialize(b)));
  return elements;
}

template <typename T>
static Value pack(ImplicitLocOpBuilder &b, ArrayRef<T> elements, Type type) {
  Value vector =
      LLVM::PoisonOp::create(b, VectorType::get(elements.size(), type));
  for (auto [i, element] : llvm::enumerate(elements)) {
    Value index = I32(i).materialize(b);
    vector =
        LLVM::InsertElementOp::create(b, vector, element.materialize(b), index);
  }
  return vector;
}

Ptr Ptr::advance(Value count) const {
  Value next = LLVM::GEPOp::create(*builder, address.getType(), elementType,
                                   address, ValueRange(count));
  return {*builder, next, elementType};
}

Ptr kernels::select(Pred condition, Ptr ifTrue, Ptr ifFalse) {
  ImplicitLocOpBuilder &b = *ifTrue.builder;
  Value address = LLVM::SelectOp::create(b, condition.materialize(b),
                                         ifTrue.address, ifFalse.address);
  return {b, address, ifTrue.elementType};
}

static I32 getLowBits(ImplicitLocOpBuilder &b, Value address) {
  return {b, LLVM::PtrToIntOp::create(b, b.getI32Type(), address)};
}

I32 Ptr::getSharedOffset() const { return getLowBits(*builder, address); }

Pred Ptr::isAlignedTo(int bytes) const {
  return (getLowBits(*builder, address) & (bytes - 1)) == 0;
}

Value Ptr::loadVector(int count) const {
  return LLVM::LoadOp::create(*builder, VectorType::get(count, elementType),
                              address, getAlignment(elementType, count));
}

void Ptr::storeVector(Value vector) const {
  int64_t count = cast<VectorType>(vector.getType()).getNumElements();
  LLVM::StoreOp::create(*builder, vector, address,
                        getAlignment(elementType, count));
}

I32 Ptr::loadInt() const {
  Value value = LLVM::LoadOp::create(*builder, elementType, address);
  if (elementType.isInteger(32))
    return {*builder, value};
  return narrow(max(min(I64(*builder, value), INT32_MAX), INT32_MIN));
}

void Ptr::storeInt(I32 value) const {
  Value stored = value.materialize(*builder);
  if (stored.getType() != elementType)
    stored = arith::ExtSIOp::create(*builder, elementType, stored);
  LLVM::StoreOp::create(*builder, stored, address);
}

SmallVector<I32> Ptr::loadInts(int count) const {
  Value vector = loadVector(count);
  if (!elementType.isInteger(32))
    vector = arith::ExtUIOp::create(
        *builder, VectorType::get(count, builder->getI32Type()), vector);
  return unpack<I32>(*builder, vector);
}

void Ptr::storeInts(ArrayRef<I32> values) const {
  Value vector = pack(*builder, values, builder->getI32Type());
  if (!elementType.isInteger(32))
    vector = arith::TruncIOp::create(
        *builder, VectorType::get(values.size(), elementType), vector);
  storeVector(vector);
}

I32 Ptr::atomicAdd(I32 addend) const {
  return {*builder,
          LLVM::AtomicRMWOp::create(*builder, LLVM::AtomicBinOp::add, address,
                                    addend.materialize(*builder),
                                    LLVM::AtomicOrdering::monotonic)};
}

SmallVector<F32> Ptr::loadFloats(int count) const {
  Value vector = loadVector(count);
  if (!elementType.isF32())
    vector = arith::ExtFOp::create(
        *builder, VectorType::get(count, builder->getF32Type()), vector);
  return unpack<F32>(*builder, vector);
}

void Ptr::storeFloats(ArrayRef<F32> values) const {
  Value vector = pack(*builder, values, builder->getF32Type());
  if (!elementType.isF32())
    vector = arith::TruncFOp::create(
        *builder, VectorType::get(values.size(), elementType), vector);
  storeVector(vector);
}
