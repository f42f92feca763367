//===- BF16AsI16.cpp - bf16 values as plain bits --------------------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUBF16ASI16PASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

namespace {

struct CPUBF16AsI16Pass : moe::impl::CPUBF16AsI16PassBase<CPUBF16AsI16Pass> {
  void runOnOperation() override {
    Type i16 = IntegerType::get(&getContext(), 16);
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](BFloat16Type) { return i16; });
    replacer.addReplacement([&](FloatAttr value) -> Attribute {
      if (!value.getType().isBF16())
        return value;
      return IntegerAttr::get(i16, value.getValue().bitcastToAPInt());
    });
    replacer.addReplacement([&](DenseElementsAttr values) -> Attribute {
      return values.getElementType().isBF16() ? values.bitcast(i16) : values;
    });
    replacer.addReplacement([&](DenseResourceElementsAttr values) -> Attribute {
      if (!values.getElementType().isBF16())
        return values;
      return DenseResourceElementsAttr::get(values.getType().clone(i16),
                                            values.getRawHandle());
    });
    replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
  }
};

} // namespace
