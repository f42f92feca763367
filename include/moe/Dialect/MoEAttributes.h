//===- MoEAttributes.h - Attributes of the moe ops --------------*- C++ -*-===//

#ifndef MOE_DIALECT_MOEATTRIBUTES_H
#define MOE_DIALECT_MOEATTRIBUTES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "moe/Dialect/MoEEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "moe/Dialect/MoEAttributes.h.inc"

#endif // MOE_DIALECT_MOEATTRIBUTES_H
