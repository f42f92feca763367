//===- Error.h - Reporting failures -----------------------------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_ERROR_H
#define MOE_LIB_RUNTIME_ERROR_H

#include "moe/Runtime/Status.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#define MOE_RETURN_IF_FAILED(expression)                                       \
  do {                                                                         \
    if (MoeStatus failure = (expression))                                      \
      return failure;                                                          \
  } while (false)

namespace moe::runtime {

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&](const auto &part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

inline std::string formatSizes(const int64_t *sizes, int64_t count) {
  std::string text;
  for (int64_t i = 0; i < count; ++i)
    text += concat(i ? "x" : "", sizes[i]);
  return text;
}

/// Sets the thread's last error to the joined `parts`, and returns `status`.
template <typename... Parts>
[[gnu::cold]] MoeStatus fail(MoeStatus status, const Parts &...parts) {
  return moeSetLastError(status, concat(parts...).c_str());
}

template <typename... Parts>
MoeStatus invalidArgument(const Parts &...parts) {
  return fail(MOE_STATUS_INVALID_ARGUMENT, parts...);
}

inline MoeStatus checkNotNull(const void *pointer, std::string_view name) {
  return pointer ? MOE_STATUS_SUCCESS : invalidArgument("'", name, "' is null");
}

} // namespace moe::runtime

#endif // MOE_LIB_RUNTIME_ERROR_H
