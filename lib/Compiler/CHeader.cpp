//===- CHeader.cpp - The C header of compiled functions -------------------===//

#include "CHeader.h"

#include "moe/Compiler/Compiler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::moe;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

std::string moe::makeCIdentifier(StringRef name) {
  std::string identifier = name.empty() || !llvm::isAlpha(name[0]) ? "v" : "";
  for (char c : name)
    identifier += llvm::isAlnum(c) ? c : '_';
  return identifier;
}

/// The lower-case keywords of C and C++, and the usual macros.
constexpr StringLiteral kReservedWords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char class co_await co_return co_yield compl complex concept const "
    "const_cast consteval constexpr constinit continue decltype default delete "
    "do double dynamic_cast else enum errno explicit export extern false float "
    "for friend goto if imaginary inline int linux long mutable namespace new "
    "noexcept noreturn not not_eq nullptr operator or or_eq private protected "
    "public register reinterpret_cast requires restrict return short signed "
    "sizeof static static_assert static_cast stderr stdin stdout struct switch "
    "template this thread_local throw true try typedef typeid typename typeof "
    "typeof_unqual union unix unsigned using virtual void volatile while xor "
    "xor_eq";

static bool isReserved(StringRef name) {
  return name.ends_with("_t") ||
         llvm::is_contained(llvm::split(kReservedWords, ' '), name);
}

namespace {
/// A tensor as a member of a struct.
struct Field {
  std::string name;
  const MoeTensorSpec *spec;
};
} // namespace

/// Names are in lower case, which keeps them apart from macros.
static SmallVector<Field> getFields(ArrayRef<MoeTensorSpec> specs,
                                    StringRef unnamed) {
  SmallVector<Field> fields;
  llvm::StringSet<> taken;
  for (auto [index, spec] : llvm::enumerate(specs)) {
    std::string name = llvm::isAlpha(*spec.name)
                           ? makeCIdentifier(StringRef(spec.name).lower())
                           : (unnamed + Twine(index)).str();
    while (isReserved(name) || !taken.insert(name).second)
      name += '_';
    fields.push_back({name, &spec});
  }
  return fields;
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// A float that C lacks is given as its bits.
static std::string getCType(MoeDType dtype) {
  if (dtype == MOE_DTYPE_F32)
    return "float";
  if (dtype == MOE_DTYPE_F64)
    return "double";
  bool isInteger = *moeDTypeGetName(dtype) == 'i';
  return formatv("{0}int{1}_t", isInteger ? "" : "u",
                 8 * moeDTypeGetSize(dtype));
}

static void printStruct(raw_ostream &os, const Twine &name,
                        ArrayRef<Field> fields, StringRef qualifier) {
  os << "typedef struct " << name << " {\n";
  for (const auto &[member, spec] : fields) {
    os << "  /// tensor<";
    for (int64_t size : ArrayRef(spec->shape, spec->rank))
      os << (size == MOE_DYNAMIC_SIZE ? "?" : llvm::itostr(size)) << 'x';
    os << moeDTypeGetName(spec->dtype) << ">\n  struct { " << qualifier
       << getCType(spec->dtype) << " *data; ";
    if (spec->rank > 0)
      os << "int64_t shape[" << spec->rank << "]; ";
    os << "} " << member << ";\n";
  }
  if (fields.empty())
    os << "  char unused;\n";
  os << "} " << name << ";\n\n";
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// Returns the initializer of an array of MoeTensor that views `*owner`.
static std::string getViews(StringRef owner, ArrayRef<Field> fields) {
  if (fields.empty())
    return "\n      {NULL, NULL, NULL, 0, MOE_DTYPE_F32, device},";
  std::string text;
  for (const auto &[member, spec] : fields) {
    std::string tensor = (owner + "->" + member).str();
    text +=
        formatv("\n      {{(void *){0}.data, {1}, NULL, {2}, "
                "MOE_DTYPE_{3}, device},",
                tensor, spec->rank > 0 ? tensor + ".shape" : "NULL", spec->rank,
                StringRef(moeDTypeGetName(spec->dtype)).upper());
  }
  return text;
}

/// Prints a function that takes `device` and `inputs` before `parameters`. Its
/// `body` has `function`, `status` and the tensors `in`.
static void printWrapper(raw_ostream &os, StringRef prefix, StringRef suffix,
                         ArrayRef<Field> inputs, const Twine &parameters,
                         StringRef body) {
  os << formatv(R"(static inline MoeStatus {0}_{1}(
    int32_t device, const {0}_inputs *inputs,
    {2}) {{
  if (!inputs)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'inputs' is null");
  const MoeFunction *function;
  MoeStatus status = {0}_function(device, &function);
  if (status)
    return status;
  const MoeTensor in[] = {{{3}
  };
{4}}

)",
                prefix, suffix, parameters.str(), getViews("inputs", inputs),
                body);
}

constexpr StringLiteral kOutputsCheck = R"(  if (!outputs)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'outputs' is null");
)";

static std::string getShapesBody(size_t numInputs, ArrayRef<Field> outputs) {
  std::string copies;
  int numSizes = 0;
  for (const auto &[member, spec] : outputs)
    for (int axis = 0; axis < spec->rank; ++axis)
      copies += formatv("  outputs->{0}.shape[{1}] = sizes[{2}];\n", member,
                        axis, numSizes++);
  return formatv(R"({0}  int64_t sizes[{1}];
  status = moeFunctionGetOutputShapes(function, in, {2}, sizes, {1});
  if (status)
    return status;
{3}  return MOE_STATUS_SUCCESS;
)",
                 kOutputsCheck, std::max(numSizes, 1), numInputs, copies);
}

static std::string getRunBody(size_t numInputs, ArrayRef<Field> outputs) {
  return formatv(R"({0}  const MoeTensor out[] = {{{1}
  };
  return moeFunctionRun(function, in, {2}, out, {3}, workspace, size, stream);
)",
                 kOutputsCheck, getViews("outputs", outputs), numInputs,
                 outputs.size());
}

static void printSelector(raw_ostream &os, const CFunction &function) {
  std::string calls;
  for (const std::string &symbol : function.entryPoints) {
    os << "const MoeFunction *" << symbol << "(void);\n";
    calls += "\n      " + symbol + "(),";
  }
  os << formatv(R"(
/// Gives the code that suits `device`, for the rest of the runtime's API.
static inline MoeStatus {0}_function(
    int32_t device, const MoeFunction **function) {{
  const MoeFunction *candidates[] = {{{1}
  };
  return moeFunctionSelect(candidates, {2}, device, function);
}

)",
                function.name, calls, function.entryPoints.size());
}

static void printFunction(raw_ostream &os, const CFunction &function) {
  const std::string &name = function.name;
  const MoeSignature &signature = *function.signature;
  SmallVector<Field> inputs =
      getFields(ArrayRef(signature.inputs, signature.numInputs), "input");
  SmallVector<Field> outputs =
      getFields(ArrayRef(signature.outputs, signature.numOutputs), "result");
  printStruct(os, name + "_inputs", inputs, "const ");
  printStruct(os, name + "_outputs", outputs, "");
  printSelector(os, function);

  os << "/// Checks the inputs' shapes and sets the outputs'. Uses no data.\n";
  printWrapper(os, name, "output_shapes", inputs, name + "_outputs *outputs",
               getShapesBody(inputs.size(), outputs));
  os << "/// Gives the bytes of workspace for a run. Uses no data.\n";
  printWrapper(
      os, name, "workspace_size", inputs, "size_t *size",
      formatv(
          "  return moeFunctionGetWorkspaceSize(function, in, {0}, size);\n",
          inputs.size())
          .str());
  os << "/// Checks all tensors, and runs as moeFunctionRun does.\n";
  printWrapper(os, name, "run", inputs,
               "const " + name +
                   "_outputs *outputs, void *workspace, size_t size, "
                   "void *stream",
               getRunBody(inputs.size(), outputs));
}

std::string moe::printCHeader(ArrayRef<CFunction> functions) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << kHeaderBanner << R"(//
// `device` is a CUDA ordinal or MOE_DEVICE_CPU. Tensors lie there, dense and
// row-major. After a failure, moeGetLastError() tells why.

#pragma once

#include "moe/Runtime/Function.h"
#include "moe/Runtime/Targets.h"

#ifdef __cplusplus
extern "C" {
#endif

)";
  for (const CFunction &function : functions)
    printFunction(os, function);
  os << "#ifdef __cplusplus\n}\n#endif\n";
  return text;
}
