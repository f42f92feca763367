//===- Emitter.h - Control flow of generated code ---------------*- C++ -*-===//
//
// A C++ `for` or `if` in a generator runs while generating, and so unrolls or
// specialises. The methods here become control flow in the generated code.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_EMITTER_EMITTER_H
#define MOE_KERNELS_EMITTER_EMITTER_H

#include "moe/Kernels/Emitter/Values.h"

namespace mlir::moe::kernels {

class Emitter : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  // Scalars point to the emitter that made them.
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;

  /// Emits `if (condition) then(); else otherwise();`.
  void when(Pred condition, function_ref<void()> then,
            function_ref<void()> otherwise = nullptr);

  /// Emits `for (i = begin; i < end; i += step) body(i);`. No loop is unrolled
  /// behind the generator's back.
  void loop(I32 begin, I32 end, I32 step, function_ref<void(I32)> body);
  void loop(I32 count, function_ref<void(I32)> body) {
    loop(0, count, 1, body);
  }

  /// Emits `for (i = 0; i < count; ++i) state = body(i, state);`. A `State`
  /// lists its values in `getValues()` and takes new ones in `withValues()`.
  template <typename State, typename Body>
  State loop(I32 count, const State &initial, Body body) {
    return initial.withValues(emitLoop(
        0, count, 1, initial.getValues(), [&](I32 index, ValueRange values) {
          return body(index, initial.withValues(values)).getValues();
        }));
  }

  /// Emits `while (condition()) body();`. The body may use what the condition
  /// has computed.
  void loopWhile(function_ref<Pred()> condition,
                 function_ref<void()> body = nullptr);

  /// Emits a jump to one of `count` copies of `body`, each specialised to its
  /// index, and returns what that copy returns.
  ValueRange dispatch(I32 index, int count, TypeRange resultTypes,
                      function_ref<SmallVector<Value>(int)> body);

private:
  ValueRange emitLoop(I32 begin, I32 end, I32 step, ValueRange initial,
                      function_ref<SmallVector<Value>(I32, ValueRange)> body);
};

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_EMITTER_H
