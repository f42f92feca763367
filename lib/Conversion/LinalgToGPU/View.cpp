//===- View.cpp - Strided buffers of any type in kernels ------------------===//

#include "View.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

Type kernels::getStorageType(Type type) {
  Builder b(type.getContext());
  if (type.isIndex())
    return b.getI64Type();
  if (type.isSignlessInteger(1))
    return b.getI8Type();
  bool isNative =
      type.isSignlessInteger()
          ? llvm::is_contained({8U, 16U, 32U, 64U},
                               type.getIntOrFloatBitWidth())
          : isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(type);
  return isNative ? type : nullptr;
}

Value kernels::convertStorage(Emitter &b, Value value, Type type) {
  if (type.isIndex() != value.getType().isIndex())
    return b.createOrFold<arith::IndexCastOp>(type, value);
  return convertScalarToDtype(b, b.getLoc(), value, type,
                              /*isUnsignedCast=*/true);
}

/// Returns a number of elements that divides the distance of every row of
/// `buffer` from the start of its allocation. That is 0 for one row at the
/// start.
static int64_t getRowAlignment(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  auto getKnown = [](int64_t n) { return ShapedType::isStatic(n) ? n : 1; };
  if (type.getLayout().isIdentity())
    return type.getRank() > 1 ? getKnown(type.getShape().back()) : 0;

  auto slice = buffer.getDefiningOp<memref::SubViewOp>();
  if (slice && slice.getSourceType().isLastDimUnitStride() &&
      !slice.getDroppedDims().back())
    return std::gcd(getRowAlignment(slice.getSource()),
                    getKnown(slice.getStaticOffsets().back()));

  auto [strides, offset] = type.getStridesAndOffset();
  int64_t alignment = getKnown(offset);
  for (int64_t stride : llvm::drop_end(strides))
    alignment = std::gcd(alignment, getKnown(stride));
  return alignment;
}

View::View(Kernel &k, Buffer buffer)
    : k(k), buffer(buffer), first(k.capture(buffer).as(getStorageType(
                                buffer.getType().getElementType()))) {
  Host &host = k.getHost();
  SmallVector<int64_t> known = buffer.getType().getStridesAndOffset().first;
  for (auto [axis, stride] : llvm::enumerate(known)) {
    if (ShapedType::isStatic(stride)) {
      strides.push_back(stride);
      continue;
    }
    auto layout = memref::ExtractStridedMetadataOp::create(host, buffer);
    strides.push_back(k.capture(host.fromIndex(layout.getStrides()[axis])));
  }
}

bool View::hasVectors(int length) const {
  return !strides.empty() && strides.back().getLiteral() == 1 &&
         getRowAlignment(buffer) % length == 0;
}

Ptr View::locate(ArrayRef<I64> subscripts) const {
  I64 offset = 0;
  for (auto [subscript, stride] : llvm::zip_equal(subscripts, strides))
    offset = offset + subscript * stride;
  return first + offset;
}

SmallVector<Value> View::load(ArrayRef<I64> subscripts, int length) const {
  Value vector = locate(subscripts).loadVector(length);
  return llvm::map_to_vector(llvm::seq(length), [&](int i) {
    Value stored =
        LLVM::ExtractElementOp::create(k, vector, I32(i).materialize(k));
    return convertStorage(k, stored, buffer.getType().getElementType());
  });
}

void View::store(ArrayRef<I64> subscripts, ValueRange elements) const {
  Type type = first.getElementType();
  Value vector =
      LLVM::PoisonOp::create(k, VectorType::get(elements.size(), type));
  for (auto [i, element] : llvm::enumerate(elements)) {
    Value stored = convertStorage(k, element, type);
    vector =
        LLVM::InsertElementOp::create(k, vector, stored, I32(i).materialize(k));
  }
  locate(subscripts).storeVector(vector);
}
