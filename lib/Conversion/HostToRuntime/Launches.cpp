//===- Launches.cpp - Kernels, launches and tensor maps -------------------===//

#include "Conventions.h"
#include "Lowering.h"
#include "moe/Conversion/HostToRuntime/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::host;

static FailureOr<KernelModule> convertBinary(RuntimeBuilder &b,
                                             gpu::BinaryOp binary) {
  auto object = cast<gpu::ObjectAttr>(binary.getObjects()[0]);
  if (binary.getObjects().size() != 1 || !object.getKernels() ||
      object.getFormat() != gpu::CompilationTarget::Assembly)
    return emitError(binary.getLoc(),
                     "expected one object of PTX with a table of its kernels");

  KernelModule result;
  for (gpu::KernelMetadataAttr kernel : object.getKernels())
    result.kernelNames.push_back(kernel.getName());
  ArrayRef<StringAttr> names = result.kernelNames;

  b.setLoc(binary.getLoc());
  StringRef name = binary.getName();
  LLVM::GlobalOp ptx = b.addString(name + ".ptx", object.getObject());
  ptx->setAttr(kKernelsAttrName,
               b.getArrayAttr(llvm::to_vector_of<Attribute>(names)));
  result.global = b.addGlobal(name + ".module", /*isConstant=*/false, [&] {
    auto getName = [&](size_t index) { return b.getString(names[index]); };
    return b.makeStruct({/*state=*/b.null(), LLVM::AddressOfOp::create(b, ptx),
                         b.getArray(name + ".kernels", names.size(), getName),
                         b.i32(names.size()), /*data=*/b.null(),
                         /*dataSize=*/b.i64(0)});
  });
  return result;
}

FailureOr<KernelModules> host::convertBinaries(RuntimeBuilder &b,
                                               ModuleOp module) {
  KernelModules modules;
  for (gpu::BinaryOp binary : llvm::to_vector(module.getOps<gpu::BinaryOp>())) {
    FailureOr<KernelModule> converted = convertBinary(b, binary);
    if (failed(converted))
      return failure();
    modules[binary.getNameAttr()] = *converted;
    b.getSymbols().erase(binary);
  }
  module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
  return modules;
}

/// Returns the address of the encoded map.
static FailureOr<Value> convertTensorMap(RuntimeBuilder &b, func::CallOp call) {
  // The address and the element size come first, then 3 * rank - 1 numbers.
  Type mapType = LLVM::LLVMArrayType::get(b.getI64Type(), 16);
  if (call.getNumOperands() % 3 != 1 || call.getNumOperands() < 4 ||
      !llvm::all_of(call.getOperandTypes(), llvm::IsaPred<IndexType>) ||
      call.getResultTypes() != TypeRange(mapType))
    return emitError(call.getLoc(), "a tensor map cannot be encoded by ")
           << call.getCalleeType();

  b.moveTo(call);
  SmallVector<Value> operands = llvm::map_to_vector(
      call.getOperands(), [&](Value operand) { return b.toI64(operand); });
  Value map = b.allocate(mapType);
  b.callRuntime("moeCallEncodeTensorMap",
                {map,
                 LLVM::IntToPtrOp::create(b, b.getPointerType(), operands[0]),
                 operands[1], b.i64(call.getNumOperands() / 3),
                 b.spill(b.makeStruct(ArrayRef(operands).drop_front(2)))});
  return map;
}

/// Returns a MoeLaunchConfig.
static Value buildLaunchConfig(RuntimeBuilder &b, gpu::LaunchFuncOp launch) {
  SmallVector<Value> fields;
  auto append = [&](Value value) {
    fields.push_back(value ? b.toI64(value) : b.i64(0));
  };
  for (gpu::KernelDim3 sizes :
       {launch.getGridSizeOperandValues(), launch.getBlockSizeOperandValues(),
        launch.hasClusterSize() ? launch.getClusterSizeOperandValues()
                                : gpu::KernelDim3()})
    llvm::for_each(ArrayRef({sizes.x, sizes.y, sizes.z}), append);
  append(launch.getDynamicSharedMemorySize());
  fields.push_back(b.i64(launch->hasAttr(kOverlapAttrName)));
  return b.makeStruct(fields);
}

static LogicalResult convertLaunch(RuntimeBuilder &b, gpu::LaunchFuncOp launch,
                                   const KernelModules &modules,
                                   const DenseMap<Value, Value> &tensorMaps) {
  if (launch.getAsyncToken() || launch.getAsyncObject() ||
      !launch.getAsyncDependencies().empty())
    return emitError(launch.getLoc(),
                     "a launch runs on the caller's stream, so it cannot have "
                     "a stream or tokens of its own");
  KernelModule module = modules.lookup(launch.getKernelModuleName());
  StringAttr *kernel = llvm::find(module.kernelNames, launch.getKernelName());
  if (kernel == module.kernelNames.end())
    return emitError(launch.getLoc(), "no 'gpu.binary' has the kernel ")
           << launch.getKernel();

  b.moveTo(launch);
  SmallVector<Value> addresses;
  for (Value operand : launch.getKernelOperands()) {
    if (Value map = tensorMaps.lookup(operand))
      addresses.push_back(map);
    else if (isa<MemRefType>(operand.getType()))
      addresses.push_back(b.spill(b.getData(operand)));
    else if (b.getConverter().convertType(operand.getType()))
      addresses.push_back(b.spill(b.toLLVM(operand)));
    else
      return emitError(launch.getLoc(), "a kernel cannot take ")
             << operand.getType();
  }
  b.callRuntime(
      "moeCallLaunch",
      {LLVM::AddressOfOp::create(b, module.global),
       b.i64(kernel - module.kernelNames.begin()),
       b.spill(buildLaunchConfig(b, launch)),
       addresses.empty() ? b.null() : b.spill(b.makeStruct(addresses))});
  launch.erase();
  return success();
}

LogicalResult host::convertLaunches(RuntimeBuilder &b,
                                    LLVM::LLVMFuncOp function,
                                    const KernelModules &modules) {
  // A launch reads a tensor map where it was encoded.
  SmallVector<func::CallOp> encodings;
  DenseMap<Value, Value> tensorMaps;
  WalkResult result = function.walk([&](Operation *op) -> WalkResult {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      return convertLaunch(b, launch, modules, tensorMaps);
    auto call = dyn_cast<func::CallOp>(op);
    if (!call || !call.getCallee().starts_with(kEncodeTensorMapPrefix))
      return success();
    FailureOr<Value> map = convertTensorMap(b, call);
    if (failed(map))
      return failure();
    encodings.push_back(call);
    tensorMaps[call.getResult(0)] = *map;
    return success();
  });
  if (result.wasInterrupted())
    return failure();

  for (func::CallOp call : encodings) {
    Value map = call.getResult(0);
    b.moveTo(call);
    if (!map.use_empty())
      map.replaceAllUsesWith(
          LLVM::LoadOp::create(b, map.getType(), tensorMaps[map]));
    call.erase();
  }
  return success();
}
