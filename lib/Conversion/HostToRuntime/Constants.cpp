//===- Constants.cpp - Constant tensors in device memory ------------------===//

#include "Lowering.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::host;

/// Returns the elements as a kernel reads them, in whole bytes each.
static std::optional<std::string> getBytes(Attribute value) {
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value))
    return std::string(resource.getData().begin(), resource.getData().end());
  auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value);
  if (!dense)
    return std::nullopt;
  std::string bytes;
  if (dense.getElementType().isInteger(1)) {
    llvm::append_range(bytes, dense.getValues<bool>());
    return bytes;
  }
  for (int64_t i = 0; i < (dense.isSplat() ? dense.size() : 1); ++i)
    llvm::append_range(bytes, dense.getRawData());
  return bytes;
}

static LogicalResult addModule(RuntimeBuilder &b, memref::GetGlobalOp use,
                               KernelModules &modules) {
  StringAttr name = use.getNameAttr().getAttr();
  if (modules.contains(name))
    return success();
  auto global = b.getSymbols().lookup<memref::GlobalOp>(name);
  std::optional<std::string> bytes = getBytes(global.getConstantInitValue());
  if (!bytes || !use.getType().getLayout().isIdentity())
    return emitError(use.getLoc(),
                     "only a dense constant can be copied to a GPU; pass this "
                     "tensor as an argument");

  b.setLoc(global.getLoc());
  std::string digest =
      llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(*bytes)));
  LLVM::GlobalOp data = b.addString(name.getValue() + ".data", *bytes);
  modules[name].global =
      b.addGlobal(name.getValue() + ".module", /*isConstant=*/false, [&] {
        return b.makeStruct({/*state=*/b.null(), b.getString(digest),
                             /*kernelNames=*/b.null(), /*numKernels=*/b.i32(0),
                             LLVM::AddressOfOp::create(b, data),
                             b.i64(bytes->size())});
      });
  return success();
}

LogicalResult host::convertConstants(RuntimeBuilder &b, func::FuncOp function,
                                     KernelModules &modules) {
  WalkResult result = function.walk([&](memref::GetGlobalOp use) {
    return WalkResult(addModule(b, use, modules));
  });
  return failure(result.wasInterrupted());
}

void host::convertConstantUses(RuntimeBuilder &b, LLVM::LLVMFuncOp function,
                               const KernelModules &modules) {
  function.walk([&](memref::GetGlobalOp use) {
    b.moveTo(use);
    Value module = LLVM::AddressOfOp::create(
        b, modules.lookup(use.getNameAttr().getAttr()).global);
    Value data = b.callRuntime("moeCallGetData", module, b.getPointerType());
    use.replaceAllUsesWith(b.makeBuffer(use.getType(), data));
    use.erase();
  });
}
