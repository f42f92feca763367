//===- Pointer.h - Memory access in kernels ---------------------*- C++ -*-===//

#ifndef MOE_KERNELS_EMITTER_POINTER_H
#define MOE_KERNELS_EMITTER_POINTER_H

#include "moe/Kernels/Emitter/Values.h"

namespace mlir::moe::kernels {

/// A typed address in global or shared memory. As in C, arithmetic counts
/// elements. An access of several elements must be aligned to its whole size,
/// or to kVectorBytes.
class Ptr {
public:
  /// Makes the null pointer that stands for an absent operand.
  Ptr() = default;
  Ptr(ImplicitLocOpBuilder &builder, Value address, Type elementType)
      : builder(&builder), address(address), elementType(elementType) {}

  explicit operator bool() const { return bool(address); }
  Value getAddress() const { return address; }
  Type getElementType() const { return elementType; }

  Ptr as(Type type) const { return {*builder, address, type}; }
  template <unsigned Bits>
  Ptr operator+(Int<Bits> count) const {
    return advance(count.materialize(*builder));
  }
  Ptr operator+(int64_t count) const { return *this + I64(count); }
  /// Returns the offset of a pointer to shared memory.
  I32 getSharedOffset() const;
  Pred isAlignedTo(int bytes) const;

  /// Integers of any width. A 64-bit one saturates, so that an index that is
  /// out of range stays so.
  I32 loadInt() const;
  void storeInt(I32 value) const;
  /// Integers of up to 32 bits, extended with zeros and truncated.
  SmallVector<I32> loadInts(int count) const;
  void storeInts(ArrayRef<I32> values) const;
  /// Returns the value before the addition.
  I32 atomicAdd(I32 addend) const;

  /// Floats of any width, converted from and to f32.
  F32 loadFloat() const { return loadFloats(1).front(); }
  void storeFloat(F32 value) const { storeFloats(value); }
  SmallVector<F32> loadFloats(int count) const;
  void storeFloats(ArrayRef<F32> values) const;

  /// Elements as they are.
  Value loadVector(int count) const;
  void storeVector(Value vector) const;

  friend Ptr select(Pred condition, Ptr ifTrue, Ptr ifFalse);

private:
  Ptr advance(Value count) const;

  ImplicitLocOpBuilder *builder = nullptr;
  Value address;
  Type elementType;
};

Ptr select(Pred condition, Ptr ifTrue, Ptr ifFalse);

/// The widest access that a thread can make.
constexpr int kVectorBytes = 16;

inline int getByteWidth(Type type) { return type.getIntOrFloatBitWidth() / 8; }

/// Returns how many elements of a row one aligned access can take.
int getVectorLength(Type type, int64_t rowLength);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_POINTER_H
