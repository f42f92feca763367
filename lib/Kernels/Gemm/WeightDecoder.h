//===- WeightDecoder.h - From codes to wgmma's register operand -*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_WEIGHTDECODER_H
#define MOE_LIB_KERNELS_GEMM_WEIGHTDECODER_H

#include "DepthOrder.h"
#include "WeightScales.h"
#include "moe/Kernels/Emitter/Packed.h"
#include "moe/Kernels/Emitter/Wgmma.h"

namespace mlir::moe::kernels {

/// Turns the codes of a stage into values of the input's type, with their zero
/// points and any scales that are not applied later.
class WeightDecoder {
public:
  WeightDecoder(Kernel &k, const GemmPlan &plan, Type type,
                const StepScales &scales);

  /// Returns what the sums of decoded weights must be multiplied by.
  static float getSumFactor(const GemmPlan &plan, Type type);

  /// Loads the thread's words of a block, for `length` of the step. `weights`
  /// are the consumer's rows of the stage.
  static SmallVector<I32> load(Kernel &k, const GemmPlan &plan, Ptr weights,
                               int block, int length);
  /// Returns the operands for `length` of the step from `depth`.
  SmallVector<MmaOperand> decode(ArrayRef<I32> words, int block, int depth,
                                 int length) const;

private:
  /// A word of each of the thread's two rows in a block, and the registers that
  /// each becomes.
  using Words = std::array<I32, 2>;
  using Registers = std::array<SmallVector<I32, 4>, 2>;

  /// `depth` is that of the first of the four lanes' words.
  Registers decodeWords(Words words, int block, int depth) const;
  Registers widenToBytes(Words words) const;
  Registers decodeE2M1(Words words, int block, int depth) const;
  Registers decodeIntegers(Words words, int block, int depth) const;
  Registers decodeSingly(Words words, int block, int depth) const;
  /// Returns the scales of the thread's two rows, times `gain`.
  FloatPair getScales(int block, int depth, float gain) const;
  /// Fetches a parameter from the lane that has loaded it.
  I32 share(I32 word, int depth) const;
  FloatPair share(FloatPair pair, int depth) const;
  FloatPair splat(float value) const;

  Kernel &k;
  const GemmPlan &plan;
  FormatAttr format;
  Type type;
  const StepScales &scales;
  DepthOrder order;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_WEIGHTDECODER_H
