//===- Math.cpp - Elementary functions in kernels -------------------------===//

#include "moe/Kernels/Emitter/Math.h"
#include "Elementary.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

F32 kernels::approximate(StringRef intrinsic, ArrayRef<F32> operands) {
  ImplicitLocOpBuilder &b = *operands.front().getBuilder();
  auto call = LLVM::CallIntrinsicOp::create(
      b, b.getF32Type(), b.getStringAttr("llvm.nvvm." + intrinsic),
      llvm::map_to_vector(operands, [&](F32 x) { return x.materialize(b); }));
  return {b, call.getResult(0)};
}

F32 kernels::evaluate(ArrayRef<float> coefficients, F32 x) {
  F32 sum = coefficients.front();
  for (float coefficient : coefficients.drop_front())
    sum = fma(sum, x, coefficient);
  return sum;
}

F32 kernels::copySign(F32 magnitude, F32 sign) {
  ImplicitLocOpBuilder &b = *sign.getBuilder();
  return {b, LLVM::CopySignOp::create(b, magnitude.materialize(b),
                                      sign.materialize(b))};
}

F32 kernels::exp(F32 x) {
  // Beyond this the result is 0 or infinite; infinite x would make NaN below.
  constexpr float kLimit = 128;
  constexpr float kLog2eHigh = llvm::numbers::log2ef;
  constexpr float kLog2eLow = llvm::numbers::log2e - double(kLog2eHigh);
  x = min(max(x, -kLimit), kLimit);
  // The exponent's rounding error would grow with x, so it is put back.
  F32 exponent = x * kLog2eHigh;
  F32 lost = fma(x, kLog2eLow, fma(x, kLog2eHigh, exponent * -1));
  F32 correction = fma(lost, llvm::numbers::ln2f, 1);
  return approximate("ex2.approx", exponent) * correction;
}

F32 kernels::roughExp(F32 x) {
  return approximate("ex2.approx.ftz", x * llvm::numbers::log2ef);
}

F32 kernels::divideByModerate(F32 dividend, F32 divisor) {
  F32 inverse = approximate("rcp.approx.ftz.f", divisor);
  F32 quotient = dividend * inverse;
  return fma(fma(quotient * -1, divisor, dividend), inverse, quotient);
}

F32 kernels::sigmoid(F32 x) {
  F32 small = exp(abs(x) * -1);
  return divideByModerate(select(x < 0, small, 1), small + 1);
}

/// Returns log(1 + x) for x in [0, 1], as the series of 2 atanh(x / (x + 2)).
static F32 log1pOfFraction(F32 x) {
  constexpr int kLastPower = 15;
  F32 twice = divideByModerate(x, fma(x, 0.5f, 1));
  F32 square = twice * twice * 0.25f;
  F32 series = 1.0f / kLastPower;
  for (int power = kLastPower - 2; power > 1; power -= 2)
    series = fma(series, square, 1.0f / power);
  return fma(twice * square, series, twice);
}

F32 kernels::sqrtSoftplus(F32 x) {
  F32 tail = log1pOfFraction(exp(abs(x) * -1));
  return approximate("sqrt.approx.f", max(x, 0) + tail);
}
