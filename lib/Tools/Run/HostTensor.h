//===- HostTensor.h - Tensors in host memory --------------------*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_HOSTTENSOR_H
#define MOE_LIB_TOOLS_RUN_HOSTTENSOR_H

#include "moe/Runtime/Tensor.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <optional>
#include <string>

namespace mlir::moe {

bool isFloat(MoeDType dtype);

/// For example, "tensor<?x8xf32>".
std::string formatType(StringRef elementType, ArrayRef<int64_t> shape);

/// Returns nothing if a size is negative or their product overflows.
std::optional<int64_t> getByteSize(MoeDType dtype, ArrayRef<int64_t> shape);

inline ArrayRef<int64_t> getShape(const MoeTensorSpec &spec) {
  return {spec.shape, static_cast<size_t>(spec.rank)};
}

/// A dense row-major tensor that owns its elements.
class HostTensor {
public:
  /// Leaves the elements uninitialised.
  static llvm::Expected<HostTensor> allocate(MoeDType dtype,
                                             ArrayRef<int64_t> shape);

  MoeDType getDType() const { return dtype; }
  ArrayRef<int64_t> getShape() const { return shape; }
  std::string formatType() const;
  size_t getElementSize() const { return moeDTypeGetSize(dtype); }
  size_t getNumElements() const { return getBytes().size() / getElementSize(); }
  /// The size of the last axis, or 1 for a scalar.
  size_t getRowLength() const { return shape.empty() ? 1 : shape.back(); }

  MutableArrayRef<char> getBytes() { return buffer->getBuffer(); }
  ArrayRef<char> getBytes() const { return buffer->getBuffer(); }
  template <typename T>
  T *getData() const {
    return reinterpret_cast<T *>(buffer->getBufferStart());
  }

  // Elements by row-major index. The setters round or truncate.
  double getFloat(size_t index) const;
  int64_t getInteger(size_t index) const;
  void setFloat(size_t index, double value);
  void setInteger(size_t index, int64_t value);

  /// Valid until the tensor is moved.
  MoeTensor getView() const;

private:
  HostTensor(MoeDType dtype, ArrayRef<int64_t> shape,
             std::unique_ptr<llvm::WritableMemoryBuffer> buffer)
      : dtype(dtype), shape(shape), buffer(std::move(buffer)) {}

  MoeDType dtype;
  SmallVector<int64_t, 4> shape;
  std::unique_ptr<llvm::WritableMemoryBuffer> buffer;
};

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_HOSTTENSOR_H
