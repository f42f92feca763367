//===- RuntimeBuilder.cpp - Shorthand for the runtime's C ABI -------------===//

#include "RuntimeBuilder.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"

using namespace mlir;
using namespace mlir::moe::host;

RuntimeBuilder::RuntimeBuilder(ModuleOp module)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()),
      converter(module.getContext()), symbols(module) {}

void RuntimeBuilder::moveTo(Operation *op) {
  setInsertionPoint(op);
  setLoc(op->getLoc());
}

LLVM::LLVMFuncOp RuntimeBuilder::getEnclosingFunction() {
  return getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Value RuntimeBuilder::i32(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI32Type(), value);
}

Value RuntimeBuilder::i64(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI64Type(), value);
}

Value RuntimeBuilder::null() {
  return LLVM::ZeroOp::create(*this, getPointerType());
}

Value RuntimeBuilder::makeStruct(ValueRange fields) {
  Value result = LLVM::PoisonOp::create(
      *this, LLVM::LLVMStructType::getLiteral(
                 getContext(), llvm::to_vector(fields.getTypes())));
  for (auto [index, field] : llvm::enumerate(fields))
    result = LLVM::InsertValueOp::create(*this, result, field,
                                         ArrayRef<int64_t>(index));
  return result;
}

Value RuntimeBuilder::fromLLVM(Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
}

Value RuntimeBuilder::toLLVM(Value value) {
  return fromLLVM(converter.convertType(value.getType()), value);
}

Value RuntimeBuilder::toI64(Value value) {
  value = toLLVM(value);
  if (value.getType().isInteger(64))
    return value;
  return LLVM::ZExtOp::create(*this, getI64Type(), value);
}

Value RuntimeBuilder::makeBuffer(MemRefType type, Value data,
                                 function_ref<Value(int64_t)> getDynamicSize) {
  Location loc = getLoc();
  auto descriptor =
      MemRefDescriptor::poison(*this, loc, converter.convertType(type));
  descriptor.setAllocatedPtr(*this, loc, data);
  descriptor.setAlignedPtr(*this, loc, data);
  descriptor.setConstantOffset(*this, loc, 0);
  Value stride = i64(1);
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
    Value size = type.isDynamicDim(axis) ? getDynamicSize(axis)
                                         : i64(type.getDimSize(axis));
    descriptor.setSize(*this, loc, axis, size);
    descriptor.setStride(*this, loc, axis, stride);
    if (axis > 0)
      stride = LLVM::MulOp::create(*this, stride, size);
  }
  return fromLLVM(type, descriptor);
}

Value RuntimeBuilder::getData(Value buffer) {
  return MemRefDescriptor(toLLVM(buffer))
      .bufferPtr(*this, getLoc(), converter,
                 cast<MemRefType>(buffer.getType()));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value RuntimeBuilder::allocate(Type type) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&getEnclosingFunction().front());
  return LLVM::AllocaOp::create(*this, getPointerType(), type, i64(1));
}

Value RuntimeBuilder::spill(Value value) {
  Value address = allocate(value.getType());
  LLVM::StoreOp::create(*this, value, address);
  return address;
}

Value RuntimeBuilder::getElement(Type type, Value array, int64_t index) {
  if (index == 0)
    return array;
  return LLVM::GEPOp::create(
      *this, getPointerType(), type, array,
      ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(index)));
}

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

LLVM::LLVMFuncOp RuntimeBuilder::addFunction(const Twine &name, Type resultType,
                                             ArrayRef<Type> argumentTypes) {
  InsertionGuard guard(*this);
  clearInsertionPoint();
  auto function = LLVM::LLVMFuncOp::create(
      *this, name.str(),
      LLVM::LLVMFunctionType::get(resultType ? resultType
                                             : getType<LLVM::LLVMVoidType>(),
                                  argumentTypes),
      LLVM::Linkage::Internal);
  symbols.insert(function);
  function.addEntryBlock(*this);
  return function;
}

LLVM::GlobalOp RuntimeBuilder::addGlobal(const Twine &name, bool isConstant,
                                         function_ref<Value()> initialize) {
  InsertionGuard guard(*this);
  auto *initializer = new Block;
  setInsertionPointToStart(initializer);
  Value value = initialize();
  LLVM::ReturnOp::create(*this, value);

  clearInsertionPoint();
  auto global = LLVM::GlobalOp::create(*this, value.getType(), isConstant,
                                       LLVM::Linkage::Private, name.str(),
                                       /*value=*/Attribute());
  global.getInitializerRegion().push_back(initializer);
  symbols.insert(global);
  return global;
}

LLVM::GlobalOp RuntimeBuilder::addString(const Twine &name, StringRef text) {
  InsertionGuard guard(*this);
  clearInsertionPoint();
  auto global = LLVM::GlobalOp::create(
      *this, LLVM::LLVMArrayType::get(getI8Type(), text.size() + 1),
      /*isConstant=*/true, LLVM::Linkage::Private, name.str(),
      getStringAttr(text + Twine('\0')));
  symbols.insert(global);
  return global;
}

Value RuntimeBuilder::getString(StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global)
    global = addString("moe.string", text);
  return LLVM::AddressOfOp::create(*this, global);
}

Value RuntimeBuilder::getArray(const Twine &name, size_t size,
                               function_ref<Value(size_t)> buildElement) {
  if (size == 0)
    return null();
  return LLVM::AddressOfOp::create(
      *this, addGlobal(name, /*isConstant=*/true, [&] {
        return makeStruct(llvm::map_to_vector(llvm::seq(size), buildElement));
      }));
}

Value RuntimeBuilder::callRuntime(StringRef name, ArrayRef<Value> arguments,
                                  Type resultType) {
  SmallVector<Value> operands = {getEnclosingFunction().getArgument(0)};
  llvm::append_range(operands, arguments);

  LLVM::LLVMFuncOp &callee = runtimeFunctions[name];
  if (!callee) {
    InsertionGuard guard(*this);
    clearInsertionPoint();
    callee = LLVM::LLVMFuncOp::create(
        *this, name,
        LLVM::LLVMFunctionType::get(
            resultType ? resultType : getType<LLVM::LLVMVoidType>(),
            llvm::to_vector(ValueRange(operands).getTypes())));
    symbols.insert(callee);
  }
  return LLVM::CallOp::create(*this, callee, operands).getResult();
}
