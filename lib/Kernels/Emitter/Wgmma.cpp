//===- Wgmma.cpp - Hopper's matrix instruction ----------------------------===//
//
// `nvvm.wgmma.mma_async` has no memory clobber, and the fence and the wait do
// not mention the accumulator, so LLVM could move code across all three. Hence
// the inline PTX.
//
//===----------------------------------------------------------------------===//

#include "moe/Kernels/Emitter/Wgmma.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "moe/Kernels/Emitter/Async.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::moe::kernels {

/// The bytes of each operand row that one wgmma consumes.
constexpr int kMmaDepthBytes = 32;

static int getRegisterCount(int columns) {
  return kMmaRows * columns / kWarpGroupSize;
}

/// Emits PTX that updates `registers` in place, as its first operands. Its
/// 64-bit `inputs` are numbered from twice their count.
static SmallVector<Value> emitUpdate(Kernel &k, const Twine &text,
                                     ArrayRef<Value> registers,
                                     ArrayRef<I64> inputs = {}) {
  std::string constraints;
  llvm::raw_string_ostream os(constraints);
  for (size_t i = 0; i < registers.size(); ++i)
    os << "=f,";
  for (size_t i = 0; i < registers.size(); ++i)
    os << i << ',';
  SmallVector<Value> operands(registers);
  for (I64 input : inputs) {
    os << "l,";
    operands.push_back(input.materialize(k));
  }
  os << "~{memory}";
  return k.emitPtx(text, constraints, ValueRange(registers).getTypes(),
                   operands);
}

/// Returns the descriptor of a swizzled tile. It serves a transposed one too,
/// since a block is just one swizzled row wide.
static I64 describe(Ptr tile) {
  constexpr int64_t kLeadingOffset = int64_t(1) << 16;
  constexpr int64_t kGroupStride = int64_t(kSwizzleRows * kSwizzleBytes / 16)
                                   << 32;
  constexpr int64_t kSwizzle128 = int64_t(1) << 62;
  I32 start = (tile.getSharedOffset() & 0x3FFFF) / 16;
  return widen(start) | (kLeadingOffset | kGroupStride | kSwizzle128);
}

Accumulator::Accumulator(Kernel &k, Type operandType, int blocks, int columns)
    : k(&k), operandType(operandType), blocks(blocks), width(columns) {
  // LLVM would sink constant zeros below the first fence.
  for (int i = 0, e = blocks * getRegisterCount(columns); i < e; ++i)
    registers.push_back(
        k.emitPtx("mov.b32 $0, 0;", "=f", k.getF32Type(), {}).front());
}

Accumulator Accumulator::withValues(ValueRange values) const {
  Accumulator next = *this;
  next.registers = values;
  return next;
}

Accumulator Accumulator::multiplyAdd(Ptr rows, Ptr columns,
                                     bool transposed) const {
  int count = getRegisterCount(width);
  std::string outputs;
  llvm::raw_string_ostream os(outputs);
  llvm::interleaveComma(llvm::seq(count), os, [&](int i) { os << '$' << i; });
  std::string instruction =
      llvm::formatv("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, "
                    "${3}, ${4}, 1, 1, 1, {5}, 0;",
                    width, operandType, "{" + outputs + "}", 2 * count,
                    2 * count + 1, int(transposed));

  I64 rowTile = describe(rows);
  I64 columnTile = describe(columns);
  Accumulator next = *this;
  NVVM::WgmmaFenceAlignedOp::create(*k);
  for (int offset = 0; offset < kSwizzleBytes; offset += kMmaDepthBytes) {
    for (int block = 0; block < blocks; ++block) {
      auto sums = MutableArrayRef(next.registers).slice(block * count, count);
      int rowOffset = block * kMmaRows * kSwizzleBytes +
                      (transposed ? offset * kMmaRows : offset);
      I64 descriptors[] = {rowTile + rowOffset / 16, columnTile + offset / 16};
      llvm::copy(emitUpdate(*k, instruction, sums, descriptors), sums.begin());
    }
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(*k);
  return next;
}

Accumulator
Accumulator::updateFirst(I32 columns,
                         function_ref<Accumulator(Accumulator)> update) const {
  auto emitCase = [&](int index) {
    Accumulator narrow = withValues({});
    narrow.width = (index + 1) * kMmaColumnStep;
    int count = getRegisterCount(narrow.width),
        stride = getRegisterCount(width);
    for (int block = 0; block < blocks; ++block)
      llvm::append_range(narrow.registers,
                         ArrayRef(registers).slice(block * stride, count));
    narrow = update(narrow);
    SmallVector<Value> all = registers;
    for (int block = 0; block < blocks; ++block)
      llvm::copy(ArrayRef(narrow.registers).slice(block * count, count),
                 all.begin() + block * stride);
    return all;
  };
  return withValues(k->dispatch((columns - 1) / kMmaColumnStep,
                                width / kMmaColumnStep,
                                ValueRange(registers).getTypes(), emitCase));
}

void Accumulator::waitForPrevious() const {
  NVVM::WgmmaWaitGroupSyncOp::create(*k, 1);
}

Product Accumulator::finish() const {
  return {*k, blocks,
          emitUpdate(*k, "wgmma.wait_group.sync.aligned 0;", registers)};
}

Pair Product::getPair(int block, int half, int step) const {
  size_t first = block * registers.size() / blocks +
                 step * getRegisterCount(kMmaColumnStep) + half * 2;
  return {F32(*k, registers[first]), F32(*k, registers[first + 1])};
}

void storeTransposed(Kernel &k, Ptr row, ArrayRef<I32> fragments) {
  auto values =
      llvm::map_to_vector(fragments, [&](I32 f) { return f.materialize(k); });
  NVVM::StMatrixOp::create(k, row.getAddress(), values, NVVM::MMALayout::col,
                           NVVM::LdStMatrixShapeAttr::get(k.getContext(), 8, 8),
                           NVVM::LdStMatrixEltType::B16);
}

} // namespace mlir::moe::kernels
