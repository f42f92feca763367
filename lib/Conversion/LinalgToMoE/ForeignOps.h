//===- ForeignOps.h - The exporters' sort and scatter -----------*- C++ -*-===//
//
// Upstream has neither op, so torch-mlir and IREE each bring their own. They
// are known by name, and so may be registered or not. Nothing has verified
// them, which `match` makes up for.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_CONVERSION_LINALGTOMOE_FOREIGNOPS_H
#define MOE_LIB_CONVERSION_LINALGTOMOE_FOREIGNOPS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

#include <optional>

namespace mlir::moe::raising {

/// Reads an attribute or a property, of an op that may be unregistered.
template <typename AttrTy>
AttrTy getProperty(Operation *op, StringRef name) {
  auto properties =
      dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute());
  AttrTy attr = properties ? properties.getAs<AttrTy>(name) : nullptr;
  return attr ? attr : op->getAttrOfType<AttrTy>(name);
}

/// Sorts `keys` along `axis`, and `payload`, if there is one, with them.
struct SortOp {
  static std::optional<SortOp> match(Operation *op);

  /// Whether the comparator puts greater keys first, whatever the payload.
  bool isDescending() const;
  /// Whether it puts the greater payload first where keys are equal.
  bool prefersHigherPayload() const;

  Operation *op;
  Value keys, payload;
  int64_t axis;
};

/// Combines each of `updates` with the element of `original` that its row of
/// `indices` names.
struct ScatterOp {
  static std::optional<ScatterOp> match(Operation *op);

  Value updates, indices, original;
  /// The op that combines the two, or null if the update takes the place.
  Operation *combiner;
};

} // namespace mlir::moe::raising

#endif // MOE_LIB_CONVERSION_LINALGTOMOE_FOREIGNOPS_H
