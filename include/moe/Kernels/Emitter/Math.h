//===- Math.h - Elementary functions in kernels -----------------*- C++ -*-===//
//
// Users may have no CUDA Toolkit, so nothing here calls libdevice.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_EMITTER_MATH_H
#define MOE_KERNELS_EMITTER_MATH_H

#include "mlir/IR/OwningOpRef.h"
#include "moe/Kernels/Emitter/Values.h"

namespace mlir::moe::kernels {

/// Returns e^x within 3 ulp, subnormal results included.
F32 exp(F32 x);
/// Returns e^x in two instructions. Its error grows by about an ulp for each
/// unit of |x|, and subnormal results are zero.
F32 roughExp(F32 x);
/// Divides within 1 ulp, and without the branches of `/`, by a number that is
/// far from overflow and underflow.
F32 divideByModerate(F32 dividend, F32 divisor);
/// Returns 1 / (1 + e^-x) within 4 ulp.
F32 sigmoid(F32 x);
/// Returns the square root of log(1 + e^x) within 4 ulp.
F32 sqrtSoftplus(F32 x);

/// A function of scalars, ready to be inlined into kernels.
class ScalarFunction {
public:
  /// Expands the `math` ops of `region` to what the GPU has. On failure, it
  /// reports the op that has no expansion. Ops of other dialects are kept, and
  /// values from outside the region become further parameters.
  static std::optional<ScalarFunction> expand(Region &region);

  int getArity() const { return getBody().getNumArguments(); }
  F32 emit(ImplicitLocOpBuilder &b, ArrayRef<F32> arguments) const;
  SmallVector<Value> emitValues(OpBuilder &b, ValueRange arguments) const;
  /// The values from outside, other than constants, in the parameters' order.
  ArrayRef<Value> getCaptures() const { return captures; }

private:
  explicit ScalarFunction(Operation *function) : function(function) {}
  Block &getBody() const { return function.get()->getRegion(0).front(); }

  OwningOpRef<Operation *> function;
  SmallVector<Value, 0> captures;
};

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_MATH_H
