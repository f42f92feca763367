//===- View.h - Strided buffers of any type in kernels ----------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOGPU_VIEW_H
#define MOE_LIB_CONVERSION_LINALGTOGPU_VIEW_H

#include "moe/Kernels/Emitter/Kernel.h"

namespace mlir::moe::kernels {

/// Returns the type in which memory holds a `type`, or null if kernels have no
/// such numbers.
Type getStorageType(Type type);

/// Converts between a type and its storage type, either way.
Value convertStorage(Emitter &b, Value value, Type type);

/// A memref as a kernel sees it.
class View {
public:
  View(Kernel &k, Buffer buffer);

  /// Tells whether one access can take `length` elements of the last axis, from
  /// any multiple of `length` on.
  bool hasVectors(int length) const;

  /// `length` must be 1, or satisfy hasVectors.
  SmallVector<Value> load(ArrayRef<I64> subscripts, int length) const;
  void store(ArrayRef<I64> subscripts, ValueRange elements) const;

private:
  Ptr locate(ArrayRef<I64> subscripts) const;

  Kernel &k;
  Buffer buffer;
  Ptr first;
  SmallVector<I64> strides;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_CONVERSION_LINALGTOGPU_VIEW_H
