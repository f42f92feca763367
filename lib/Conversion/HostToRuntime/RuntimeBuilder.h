//===- RuntimeBuilder.h - Shorthand for the runtime's C ABI -----*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_HOSTTORUNTIME_RUNTIMEBUILDER_H
#define MOE_LIB_CONVERSION_HOSTTORUNTIME_RUNTIMEBUILDER_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::moe::host {

/// Builds LLVM ops among ops of other dialects. Unrealized casts join the two,
/// and cancel out when the rest is converted.
///
/// A literal struct is laid out like a C struct, and if its fields have one
/// type, like a C array; it stands for both.
class RuntimeBuilder : public ImplicitLocOpBuilder {
public:
  explicit RuntimeBuilder(ModuleOp module);

  const LLVMTypeConverter &getConverter() const { return converter; }
  SymbolTable &getSymbols() { return symbols; }
  Type getPointerType() { return getType<LLVM::LLVMPointerType>(); }

  /// Inserts before `op`, with its location.
  void moveTo(Operation *op);

  Value i32(int64_t value);
  Value i64(int64_t value);
  Value null();
  Value makeStruct(ValueRange fields);

  Value toLLVM(Value value);
  Value fromLLVM(Type type, Value value);
  /// Extends an index or an unsigned integer.
  Value toI64(Value value);
  /// Returns a dense memref at `data`.
  Value makeBuffer(MemRefType type, Value data,
                   function_ref<Value(int64_t)> getDynamicSize = nullptr);
  /// Returns the address of the first element of a memref.
  Value getData(Value buffer);

  /// Returns stack space that lasts as long as the enclosing function.
  Value allocate(Type type);
  /// Returns the address of a copy of `value` on the stack.
  Value spill(Value value);
  /// Returns the address of `array[index]`.
  Value getElement(Type type, Value array, int64_t index);

  /// Adds a private function, after the last one added, with an empty block.
  LLVM::LLVMFuncOp addFunction(const Twine &name, Type resultType,
                               ArrayRef<Type> argumentTypes);
  /// Adds a private global with the value that `initialize` builds.
  LLVM::GlobalOp addGlobal(const Twine &name, bool isConstant,
                           function_ref<Value()> initialize);
  /// Adds a private C string.
  LLVM::GlobalOp addString(const Twine &name, StringRef text);

  /// Returns the address of a constant C string.
  Value getString(StringRef text);
  /// Returns the address of a constant array, or null if it is empty.
  Value getArray(const Twine &name, size_t size,
                 function_ref<Value(size_t)> buildElement);

  /// Calls a function of moe/Runtime/ABI.h, with the enclosing function's first
  /// argument as the MoeCall.
  Value callRuntime(StringRef name, ArrayRef<Value> arguments,
                    Type resultType = {});

private:
  LLVM::LLVMFuncOp getEnclosingFunction();

  LLVMTypeConverter converter;
  SymbolTable symbols;
  llvm::StringMap<LLVM::GlobalOp> strings;
  llvm::StringMap<LLVM::LLVMFuncOp> runtimeFunctions;
};

} // namespace mlir::moe::host

#endif // MOE_LIB_CONVERSION_HOSTTORUNTIME_RUNTIMEBUILDER_H
