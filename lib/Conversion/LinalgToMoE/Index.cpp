//===- Index.cpp - Symbolic sizes and positions in tensors ----------------===//

#include "Index.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

using namespace mlir;
using namespace mlir::moe::raising;

//===----------------------------------------------------------------------===//
// Size
//===----------------------------------------------------------------------===//

// Factors wrap around, as the arithmetic that they stand for does.

Size Size::operator*(const Size &other) const {
  Size product(static_cast<uint64_t>(factor) * other.factor);
  if (product.factor != 0)
    std::merge(symbols.begin(), symbols.end(), other.symbols.begin(),
               other.symbols.end(), std::back_inserter(product.symbols));
  return product;
}

std::optional<Size> Size::plus(const Size &other) const {
  if (factor == 0 || other.factor == 0)
    return factor == 0 ? other : *this;
  if (symbols != other.symbols)
    return std::nullopt;
  Size sum = *this;
  sum.factor = static_cast<uint64_t>(factor) + other.factor;
  return sum.factor == 0 ? Size(0) : sum;
}

/// Whether `size` has every symbol of `part`.
static bool includes(const Size &size, const Size &part) {
  return std::includes(size.symbols.begin(), size.symbols.end(),
                       part.symbols.begin(), part.symbols.end());
}

std::optional<Size> Size::over(const Size &divisor) const {
  if (divisor.factor <= 0 || factor % divisor.factor != 0 ||
      !includes(*this, divisor))
    return std::nullopt;
  Size quotient(factor / divisor.factor);
  std::set_difference(symbols.begin(), symbols.end(), divisor.symbols.begin(),
                      divisor.symbols.end(),
                      std::back_inserter(quotient.symbols));
  return quotient;
}

Size moe::raising::getVolume(ArrayRef<Size> shape) {
  Size volume;
  for (const Size &size : shape)
    volume = volume * size;
  return volume;
}

//===----------------------------------------------------------------------===//
// Index
//===----------------------------------------------------------------------===//

bool Index::Digit::operator==(const Digit &other) const {
  return weight == other.weight && variable == other.variable &&
         stride == other.stride && extent == other.extent;
}

/// Returns the one digit that equals `low + high`, if there is one.
static std::optional<Index::Digit> join(Index::Digit low,
                                        const Index::Digit &high) {
  if (low.variable != high.variable)
    return std::nullopt;
  if (low.stride == high.stride && low.extent == high.extent) {
    std::optional<Size> weight = low.weight.plus(high.weight);
    if (!weight)
      return std::nullopt;
    low.weight = *weight;
    return low;
  }
  if (high.stride != low.stride * low.extent ||
      high.weight != low.weight * low.extent)
    return std::nullopt;
  low.extent = low.extent * high.extent;
  return low;
}

void Index::add(Digit digit) {
  if (digit.weight == 0 || (digit.variable && digit.extent == 1))
    return;
  for (Digit &other : digits) {
    std::optional<Digit> joined = join(digit, other);
    if (joined || (joined = join(other, digit))) {
      digits.erase(&other);
      return add(*joined);
    }
  }
  digits.push_back(std::move(digit));
}

std::optional<Size> Index::getConstant() const {
  if (digits.empty())
    return Size(0);
  if (digits.size() == 1 && !digits[0].variable)
    return digits[0].weight;
  return std::nullopt;
}

const Variable *Index::getVariable() const {
  const Variable *variable = digits.empty() ? nullptr : digits[0].variable;
  return variable && *this == variable ? variable : nullptr;
}

/// Where a tensor has an element to speak of, its sizes are at least 1.
static bool isAtMost(const Size &size, const Size &limit) {
  return size.factor <= limit.factor && includes(limit, size);
}

bool Index::isBelow(const Size &limit) const {
  uint64_t greatest = 0;
  SmallVector<Digit> dynamic;
  for (const Digit &digit : digits) {
    if (digit.weight.factor < 0)
      return false;
    Size span = digit.weight * digit.extent;
    if (span.isStatic())
      greatest += span.factor - (digit.variable ? digit.weight.factor : 0);
    else if (digit.variable)
      dynamic.push_back(digit);
    else
      return false;
  }

  // Each further digit must step over all that the ones before it can reach.
  llvm::sort(dynamic, [](const Digit &lhs, const Digit &rhs) {
    return lhs.weight.symbols.size() < rhs.weight.symbols.size();
  });
  Size bound(greatest + 1);
  for (const Digit &digit : dynamic) {
    if (!isAtMost(bound, digit.weight))
      return false;
    bound = digit.weight * digit.extent;
  }
  return isAtMost(bound, limit);
}

bool Index::operator==(const Index &other) const {
  return std::is_permutation(digits.begin(), digits.end(), other.digits.begin(),
                             other.digits.end());
}

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  for (const Digit &digit : other.digits)
    sum.add(digit);
  return sum;
}

Index Index::operator*(const Size &factor) const {
  Index product;
  for (Digit digit : digits) {
    digit.weight = digit.weight * factor;
    product.add(digit);
  }
  return product;
}

std::optional<std::pair<Index, Index>>
Index::divide(const Size &divisor) const {
  if (divisor.factor <= 0)
    return std::nullopt;
  Index quotient, remainder;
  for (Digit digit : digits) {
    if (digit.weight.factor < 0)
      return std::nullopt;
    if (std::optional<Size> weight = digit.weight.over(divisor)) {
      digit.weight = *weight;
      quotient.add(digit);
      continue;
    }
    if (!digit.variable && digit.weight.isStatic() && divisor.isStatic()) {
      quotient.add({digit.weight.factor / divisor.factor});
      remainder.add({digit.weight.factor % divisor.factor});
      continue;
    }
    // A digit that reaches across the divisor is cut in two.
    std::optional<Size> low = divisor.over(digit.weight);
    if (std::optional<Size> high = low ? digit.extent.over(*low) : low) {
      quotient.add({1, digit.variable, digit.stride * *low, *high});
      digit.extent = *low;
    }
    remainder.add(digit);
  }
  if (!remainder.isBelow(divisor))
    return std::nullopt;
  return std::pair(quotient, remainder);
}

Index moe::raising::linearize(ArrayRef<Index> indices, ArrayRef<Size> shape) {
  Index place;
  for (auto [index, size] : llvm::zip_equal(indices, shape))
    place = place * size + index;
  return place;
}

std::optional<Indices> moe::raising::delinearize(Index place,
                                                 ArrayRef<Size> shape) {
  Indices indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    auto parts = place.divide(shape[axis]);
    if (!parts)
      return std::nullopt;
    std::tie(place, indices[axis]) = *parts;
  }
  if (!shape.empty())
    indices[0] = place;
  return indices;
}
