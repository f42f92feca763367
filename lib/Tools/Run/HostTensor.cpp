//===- HostTensor.cpp - Tensors in host memory ----------------------------===//

#include "HostTensor.h"

#include "../Support.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <unistd.h>
#include <vector>

using namespace mlir;
using namespace mlir::moe;

/// Returns null for an integer.
static const llvm::fltSemantics *getSemantics(MoeDType dtype) {
  switch (dtype) {
  case MOE_DTYPE_F8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case MOE_DTYPE_F8E8M0FNU:
    return &APFloat::Float8E8M0FNU();
  case MOE_DTYPE_BF16:
    return &APFloat::BFloat();
  case MOE_DTYPE_F16:
    return &APFloat::IEEEhalf();
  case MOE_DTYPE_F32:
    return &APFloat::IEEEsingle();
  case MOE_DTYPE_F64:
    return &APFloat::IEEEdouble();
  default:
    return nullptr;
  }
}

bool moe::isFloat(MoeDType dtype) { return getSemantics(dtype); }

std::string moe::formatType(StringRef elementType, ArrayRef<int64_t> shape) {
  std::string text = "tensor<";
  for (int64_t size : shape)
    text += (size == MOE_DYNAMIC_SIZE ? "?" : std::to_string(size)) + "x";
  return text + elementType.str() + ">";
}

std::optional<int64_t> moe::getByteSize(MoeDType dtype,
                                        ArrayRef<int64_t> shape) {
  auto bytes = static_cast<int64_t>(moeDTypeGetSize(dtype));
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(bytes, size, bytes))
      return std::nullopt;
  return bytes;
}

llvm::Expected<HostTensor> HostTensor::allocate(MoeDType dtype,
                                                ArrayRef<int64_t> shape) {
  // The system may grant more than it has, and kill us when we touch it.
  int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::optional<int64_t> bytes = getByteSize(dtype, shape);
  if (bytes && *bytes <= memory)
    if (auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
            *bytes, /*BufferName=*/"", llvm::Align(64)))
      return HostTensor(dtype, shape, std::move(buffer));
  return makeError("{0} does not fit in memory",
                   moe::formatType(moeDTypeGetName(dtype), shape));
}

std::string HostTensor::formatType() const {
  return moe::formatType(moeDTypeGetName(dtype), shape);
}

template <MoeDType DType, typename Bits>
static double widen(Bits bits) {
  // APFloat is too slow to call for each element.
  static const std::vector<double> values = [] {
    constexpr unsigned width = 8 * sizeof(Bits);
    std::vector<double> all;
    for (unsigned code = 0; code < 1U << width; ++code)
      all.push_back(
          APFloat(*getSemantics(DType), APInt(width, code)).convertToDouble());
    return all;
  }();
  return values[bits];
}

double HostTensor::getFloat(size_t index) const {
  switch (dtype) {
  case MOE_DTYPE_BF16:
    return llvm::bit_cast<float>(uint32_t{getData<uint16_t>()[index]} << 16);
  case MOE_DTYPE_F16:
    return widen<MOE_DTYPE_F16>(getData<uint16_t>()[index]);
  case MOE_DTYPE_F8E4M3FN:
    return widen<MOE_DTYPE_F8E4M3FN>(getData<uint8_t>()[index]);
  case MOE_DTYPE_F8E8M0FNU:
    return widen<MOE_DTYPE_F8E8M0FNU>(getData<uint8_t>()[index]);
  case MOE_DTYPE_F32:
    return getData<float>()[index];
  case MOE_DTYPE_F64:
    return getData<double>()[index];
  default:
    return static_cast<double>(getInteger(index));
  }
}

int64_t HostTensor::getInteger(size_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &getBytes()[index * getElementSize()], getElementSize());
  return llvm::SignExtend64(bits, 8 * getElementSize());
}

void HostTensor::setInteger(size_t index, int64_t value) {
  static_assert(llvm::endianness::native == llvm::endianness::little);
  std::memcpy(&getBytes()[index * getElementSize()], &value, getElementSize());
}

void HostTensor::setFloat(size_t index, double value) {
  APFloat rounded(value);
  bool isInexact = false;
  rounded.convert(*getSemantics(dtype), APFloat::rmNearestTiesToEven,
                  &isInexact);
  setInteger(index, rounded.bitcastToAPInt().getSExtValue());
}

MoeTensor HostTensor::getView() const {
  return {getData<char>(),
          shape.data(),
          /*strides=*/nullptr,
          static_cast<int32_t>(shape.size()),
          dtype,
          MOE_DEVICE_CPU};
}
