//===- Rows.h - Kernels that stream over rows -------------------*- C++ -*-===//

#ifndef MOE_KERNELS_ROWS_H
#define MOE_KERNELS_ROWS_H

#include "moe/Kernels/Emitter/Host.h"
#include "moe/Kernels/Emitter/Math.h"

namespace mlir::moe::kernels {

/// `result[r] = source[indices[r]]`, or zeros if there is no such row.
void launchRowGather(Host &host, Buffer source, Buffer indices, Buffer result);

/// `result[t] = sum over j of weights[t, j] * rows[positions[t, j]]`, in f32
/// and in the order of j, leaving out negative positions. Without `positions`,
/// rows are in slot order. With them, they and `weights` must have been
/// complete before the previous kernel started.
void launchCombine(Host &host, Buffer rows, Buffer positions, Buffer weights,
                   Buffer result);

/// Applies `function` to the equal parts of each row of `input`.
void launchActivation(Host &host, const ScalarFunction &function, Buffer input,
                      Buffer result);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_ROWS_H
