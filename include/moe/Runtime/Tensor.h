//===- Tensor.h - Tensors at the C boundary -----------------------*- C -*-===//

#ifndef MOE_RUNTIME_TENSOR_H
#define MOE_RUNTIME_TENSOR_H

#include "moe/Runtime/Status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum MoeDType {
  MOE_DTYPE_F32 = 0,
  MOE_DTYPE_F16 = 1,
  MOE_DTYPE_BF16 = 2,
  MOE_DTYPE_F64 = 3,
  MOE_DTYPE_I8 = 4,
  MOE_DTYPE_I16 = 5,
  MOE_DTYPE_I32 = 6,
  MOE_DTYPE_I64 = 7,
  MOE_DTYPE_F8E4M3FN = 8,
  MOE_DTYPE_F8E8M0FNU = 9,
  /// Raw bytes, which pass for any type of one byte. No signature has them.
  MOE_DTYPE_U8 = 10,
} MoeDType;

/// Returns MLIR's spelling of `dtype`, such as "bf16", or "unknown".
MOE_EXPORT const char *moeDTypeGetName(MoeDType dtype);

/// Returns the bytes in one element, or 0 if `dtype` is unknown.
MOE_EXPORT size_t moeDTypeGetSize(MoeDType dtype);

/// Returns nonzero if a tensor of type `given` may be passed as `expected`.
MOE_EXPORT int moeDTypePassesFor(MoeDType given, MoeDType expected);

/// The `device` of a tensor in host memory.
#define MOE_DEVICE_CPU (-1)

/// A view of the caller's memory. It owns nothing.
typedef struct MoeTensor {
  /// The first element. On a GPU it must be 16-byte aligned. It may be null if
  /// there are no elements.
  void *data;
  const int64_t *shape;
  /// In elements, or null. Only dense row-major tensors are accepted.
  const int64_t *strides;
  int32_t rank;
  MoeDType dtype;
  /// A CUDA device ordinal, or MOE_DEVICE_CPU.
  int32_t device;
} MoeTensor;

/// A size in a MoeTensorSpec that each call chooses.
#define MOE_DYNAMIC_SIZE (-1)

/// An input or output in the signature of a compiled function.
typedef struct MoeTensorSpec {
  /// The name in the source without its '%', or "" if it has none.
  const char *name;
  const int64_t *shape;
  int32_t rank;
  MoeDType dtype;
} MoeTensorSpec;

#ifdef __cplusplus
}
#endif

#endif // MOE_RUNTIME_TENSOR_H
