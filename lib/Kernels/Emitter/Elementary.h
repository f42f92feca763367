//===- Elementary.h - The functions of activations --------------*- C++ -*-===//
//
// Each function is free of branches, is within 5e-6 of the exact result,
// relatively, and treats NaN, infinities and signed zeros as C's does. No
// argument may be a literal.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_KERNELS_EMITTER_ELEMENTARY_H
#define MOE_LIB_KERNELS_EMITTER_ELEMENTARY_H

#include "moe/Kernels/Emitter/Math.h"

namespace mlir::moe::kernels {

/// Applies one of the special function unit's approximations.
F32 approximate(StringRef intrinsic, ArrayRef<F32> operands);
/// Evaluates a polynomial, given its highest coefficient first.
F32 evaluate(ArrayRef<float> coefficients, F32 x);
F32 copySign(F32 magnitude, F32 sign);

namespace elementary {

/// Within 1 ulp, but subnormal arguments and results are zero.
inline F32 reciprocal(F32 x) { return approximate("rcp.approx.ftz.f", x); }
inline F32 divide(F32 x, F32 y) { return approximate("div.full", {x, y}); }
inline F32 sqrt(F32 x) { return approximate("sqrt.approx.f", x); }
inline F32 rsqrt(F32 x) { return approximate("rsqrt.approx.f", x); }
/// Subnormal results are zero.
inline F32 exp2(F32 x) { return approximate("ex2.approx.ftz", x); }

// Exponentials.cpp
F32 expm1(F32 x);
F32 log(F32 x);
F32 log2(F32 x);
F32 log10(F32 x);
F32 log1p(F32 x);
F32 pow(F32 x, F32 y);
F32 cbrt(F32 x);
F32 sinh(F32 x);
F32 cosh(F32 x);
F32 tanh(F32 x);
F32 asinh(F32 x);
F32 acosh(F32 x);
F32 atanh(F32 x);
F32 erf(F32 x);
F32 erfc(F32 x);

// Periodic.cpp
F32 sin(F32 x);
F32 cos(F32 x);
F32 tan(F32 x);
F32 asin(F32 x);
F32 acos(F32 x);
F32 atan(F32 x);
F32 atan2(F32 y, F32 x);
/// Exact.
F32 fmod(F32 x, F32 y);

} // namespace elementary
} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_EMITTER_ELEMENTARY_H
