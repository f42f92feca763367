//===- MoEDialect.cpp - The moe dialect -----------------------------------===//

#include "moe/Dialect/MoEDialect.h"
#include "Bytecode.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ParallelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;

#include "moe/Dialect/MoEDialect.cpp.inc"
#include "moe/Dialect/MoEEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "moe/Dialect/MoEAttributes.cpp.inc"

namespace {
/// The ops may move to any caller, and a branch may take in any callee.
struct MoEInlinerInterface final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *destination, Region *source, bool,
                       IRMapping &) const final {
    return isa<BranchParallelOp>(destination->getParentOp()) &&
           source->hasOneBlock();
  }
};
} // namespace

void MoEDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "moe/Dialect/MoEAttributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "moe/Dialect/MoEOps.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "moe/Dialect/ParallelOps.cpp.inc"
      >();
  addInterfaces<MoEBytecodeInterface, MoEInlinerInterface>();
}
