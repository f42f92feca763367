//===- Wgmma.h - Hopper's matrix instruction --------------------*- C++ -*-===//

#ifndef MOE_KERNELS_EMITTER_WGMMA_H
#define MOE_KERNELS_EMITTER_WGMMA_H

#include "moe/Kernels/Emitter/Kernel.h"

namespace mlir::moe::kernels {

/// One wgmma multiplies kMmaRows rows by a multiple of kMmaColumnStep columns.
constexpr int kMmaRows = 64;
constexpr int kMmaColumnStep = 8;

using Pair = std::array<F32, 2>;

/// A warp group's finished product, `blocks` times kMmaRows rows high. It is
/// made of 8x8 fragments; a warp has two, one above the other, in each block
/// and column step.
class Product {
public:
  Product(Kernel &k, int blocks, ValueRange registers)
      : k(&k), blocks(blocks), registers(registers) {}

  /// Returns this thread's two neighbouring elements of a fragment: in row
  /// `lane / 4`, from column `lane % 4 * 2`. The fragment's first row is
  /// `block * 64 + warp * 16 + half * 8`, and its first column `step * 8`.
  Pair getPair(int block, int half, int step) const;

private:
  Kernel *k;
  int blocks;
  SmallVector<Value> registers;
};

/// A product that the tensor cores may still be writing. Only `finish` gives
/// its values, so no read can come early and make ptxas serialise the wgmmas.
class Accumulator {
public:
  /// Starts from zero. The operands will be of `operandType`.
  Accumulator(Kernel &k, Type operandType, int blocks, int columns);

  /// Emits a copy of `update` for each width up to this one's, and runs the
  /// narrowest that has `columns`. It gets the accumulator's first columns.
  Accumulator updateFirst(I32 columns,
                          function_ref<Accumulator(Accumulator)> update) const;

  /// Starts adding `rows` times the transpose of `columns`, two swizzled tiles
  /// in shared memory. If `transposed`, each block of `rows` is stored so.
  Accumulator multiplyAdd(Ptr rows, Ptr columns, bool transposed) const;
  /// Waits until all but the latest multiplyAdd have read their operands.
  void waitForPrevious() const;
  Product finish() const;

  SmallVector<Value> getValues() const { return registers; }
  Accumulator withValues(ValueRange values) const;

private:
  Kernel *k;
  Type operandType;
  int blocks, width;
  SmallVector<Value> registers;
};

/// Stores the transposes of up to four 8x8 fragments of packed 16-bit pairs.
/// Lane `i` gives the address of row `i % 8` of transposed fragment `i / 8`.
void storeTransposed(Kernel &k, Ptr row, ArrayRef<I32> fragments);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_WGMMA_H
