//===- Tensor.cpp - Element types -----------------------------------------===//

#include "moe/Runtime/Tensor.h"

namespace {
struct DTypeInfo {
  const char *name;
  size_t size;
};
} // namespace

static DTypeInfo getInfo(MoeDType dtype) {
  switch (dtype) {
  case MOE_DTYPE_F32:
    return {"f32", 4};
  case MOE_DTYPE_F16:
    return {"f16", 2};
  case MOE_DTYPE_BF16:
    return {"bf16", 2};
  case MOE_DTYPE_F64:
    return {"f64", 8};
  case MOE_DTYPE_I8:
    return {"i8", 1};
  case MOE_DTYPE_I16:
    return {"i16", 2};
  case MOE_DTYPE_I32:
    return {"i32", 4};
  case MOE_DTYPE_I64:
    return {"i64", 8};
  case MOE_DTYPE_F8E4M3FN:
    return {"f8E4M3FN", 1};
  case MOE_DTYPE_F8E8M0FNU:
    return {"f8E8M0FNU", 1};
  case MOE_DTYPE_U8:
    return {"ui8", 1};
  }
  return {"unknown", 0};
}

const char *moeDTypeGetName(MoeDType dtype) { return getInfo(dtype).name; }

size_t moeDTypeGetSize(MoeDType dtype) { return getInfo(dtype).size; }

int moeDTypePassesFor(MoeDType given, MoeDType expected) {
  return given == expected ||
         (given == MOE_DTYPE_U8 && moeDTypeGetSize(expected) == 1);
}
