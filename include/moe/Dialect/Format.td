//===- Format.td - Number formats of quantized tensors -----*- tablegen -*-===//

#ifndef MOE_DIALECT_FORMAT_TD
#define MOE_DIALECT_FORMAT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "moe/Dialect/MoEBase.td"

def MoE_Element : MoE_Enum<"Element", "what a code stands for", [
  I32EnumCase<"E4M3", 0, "e4m3">,
  I32EnumCase<"E3M2", 1, "e3m2">,
  I32EnumCase<"E2M3", 2, "e2m3">,
  I32EnumCase<"E2M1", 3, "e2m1">,
  I32EnumCase<"Int8", 4, "int8">,
  I32EnumCase<"Int4", 5, "int4">
]>;

def MoE_ScaleRule : MoE_Enum<"ScaleRule", "how a block gets its scale", [
  I32EnumCase<"Max", 0, "max">,
  I32EnumCase<"MaxOrOne", 1, "max_or_one">,
  I32EnumCase<"MaxInInputType", 2, "max_in_input_type">,
  I32EnumCase<"ClampedScale", 3, "clamped_scale">,
  I32EnumCase<"ClampedMax", 4, "clamped_max">,
  I32EnumCase<"PowerOfTwo", 5, "power_of_two">,
  I32EnumCase<"MXFloor", 6, "mx_floor">,
  I32EnumCase<"MXEven", 7, "mx_even">,
  I32EnumCase<"MXCeil", 8, "mx_ceil">,
  I32EnumCase<"TwoLevel", 9, "two_level">,
  I32EnumCase<"Asymmetric", 10, "asymmetric">
]>;

def MoE_Rounding : MoE_Enum<"Rounding", "how a value becomes a code", [
  I32EnumCase<"Nearest", 0, "nearest">,
  I32EnumCase<"Reciprocal", 1, "reciprocal">,
  I32EnumCase<"TiesAway", 2, "ties_away">,
  I32EnumCase<"Truncate", 3, "truncate">
]>;

def MoE_Packing : MoE_Enum<"Packing", "which nibble holds an even column", [
  I32EnumCase<"None", 0, "none">,
  I32EnumCase<"LowFirst", 1, "low_first">,
  I32EnumCase<"HighFirst", 2, "high_first">
]>;

def MoE_FormatAttr : AttrDef<MoE_Dialect, "Format"> {
  let mnemonic = "format";
  let summary = "The number format of a quantized tensor";
  let description = [{
    A quantized tensor is its *codes*, a format, and *parameters*: scales, then
    zero points or a global scale `G` if the format has them. An element stands
    for `(code - zero point) * (scale / G)`, computed in `f32`.

    A format is written as a preset and the fields that differ from it. Inside
    an op, the parameters follow in the same list.

    ```mlir
    #moe.format<nvfp4>
    #moe.format<fp8_block128, offset = [0, 64], row_parts = 2>
    #moe.format<int4, block = [1, 64], scale = f16, rule = asymmetric>
    ```

    | Field | Meaning |
    |---|---|
    | `block` | Rows and columns that share a scale, over the last two axes. `*` is the whole axis. A last block may be ragged. |
    | `offset` | How far into its first block a shard starts: element `(r, c)` is in block `([r, c] + offset) / block`. |
    | `row_parts` | 1, or 2 if each half of the rows (gate and up) is blocked on its own. The halves' scales follow each other. |
    | `scale` | The scales' type: `f32`, `bf16`, `f16`, `f8E8M0FNU` or `f8E4M3FN`. |
    | `rule`, `rounding` | See `moe.quantize`. The rule `asymmetric` has zero points, and `two_level` has a global scale, `f8E4M3FN` scales and blocks that do not span all rows. |
    | `packing` | For 4-bit elements: whether an even column is in the low nibble (`low_first`) or the high one (`high_first`). |

    | Preset | Element | `block` | `scale` | `rule` | `rounding` |
    |---|---|---|---|---|---|
    | `fp8_tensor` | `e4m3` | `[*, *]` | `f32` | `max` | `reciprocal` |
    | `fp8_token` | `e4m3` | `[1, *]` | `f32` | `clamped_scale` | `nearest` |
    | `fp8_group128` | `e4m3` | `[1, 128]` | `f32` | `clamped_max` | `nearest` |
    | `fp8_block128` | `e4m3` | `[128, 128]` | `f32` | `clamped_max` | `nearest` |
    | `int8_tensor` | `int8` | `[*, *]` | `f32` | `max_in_input_type` | `nearest` |
    | `int8_token` | `int8` | `[1, *]` | `f32` | `clamped_max` | `ties_away` |
    | `int8_group128` | `int8` | `[1, 128]` | `f32` | `clamped_max` | `truncate` |
    | `fp8_channel`, `int8_channel`, `int4_channel` | `e4m3`, `int8`, `int4` | `[1, *]` | `f32` | `max_or_one` | `nearest` |
    | `int4_group128` | `int4` | `[1, 128]` | `f32` | `max_or_one` | `nearest` |
    | `nvfp4` | `e2m1` | `[1, 16]` | `f8E4M3FN` | `two_level` | `reciprocal` |
    | `mxfp8` | `e4m3` | `[1, 32]` | `f8E8M0FNU` | `mx_ceil` | `nearest` |
    | `mxfp4`, `mxfp6_e3m2`, `mxfp6_e2m3` | `e2m1`, `e3m2`, `e2m3` | `[1, 32]` | `f8E8M0FNU` | `mx_even` | `nearest` |
    | the name of an element | itself | `[*, *]` | `f32` | `max` | `nearest` |

    **Codes** are tensors of `f8E4M3FN` for `e4m3`, and of `i8` otherwise. A
    6-bit code is the low bits of a byte. 4-bit codes are two to a byte, so `K`
    columns are stored as `K/2`; presets are `low_first`. `int4` stores its value
    plus 8.

    **Scales** have the codes' leading axes, then an axis each for the blocks of
    rows and of columns. **Zero points** have the same shape, and are `f32`.

    A **global scale** is `f32`. It is *per matrix*: a scalar, `[E]` or
    `[E, row_parts]`, or `[row_parts]` where there are no experts. `E` is the
    first of three axes, or the groups of `offsets`. With `block = [*, *]`,
    scales and zero points that are operands may be a scalar or `[E]` too.
  }];
  let parameters = (ins
    "Element":$element,
    "int64_t":$blockRows, "int64_t":$blockColumns,
    "int64_t":$rowOffset, "int64_t":$columnOffset,
    "int64_t":$rowParts,
    "::mlir::Type":$scaleType,
    "ScaleRule":$scaleRule,
    "Rounding":$rounding,
    "Packing":$packing);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The size of a block that spans its axis.
    static constexpr int64_t kWhole = 0;

    /// Returns null if there is no such preset.
    static FormatAttr getPreset(MLIRContext *context, StringRef name);

    static bool isScaleType(Type type);

    /// Parses what is between the angle brackets. After each comma,
    /// `parseOther` may take an item that is not a field.
    static FormatAttr parseBody(AsmParser &parser,
                                function_ref<OptionalParseResult()> parseOther);
    void printBody(AsmPrinter &printer) const;

    bool getZeroPoint() const {
      return getScaleRule() == ScaleRule::Asymmetric;
    }
    bool getGlobalScale() const {
      return getScaleRule() == ScaleRule::TwoLevel;
    }
    bool isInteger() const;
    bool hasMXRule() const;
    bool isPacked() const { return getPacking() != Packing::None; }
    /// Whether one scale spans a matrix, or each of its parts.
    bool isPerTensor() const {
      return getBlockRows() == kWhole && getBlockColumns() == kWhole;
    }
    /// Whether rows are quantized alone and alike, so that they may be moved.
    bool isRowWise() const { return getBlockRows() == 1 && getRowParts() == 1; }
    /// Whether the scales stay valid when experts take the rows apart.
    bool suitsTokens() const {
      return isRowWise() || (isPerTensor() && getRowParts() == 1);
    }

    /// The bits that a code takes in memory: 4 or 8.
    unsigned getBitWidth() const { return isPacked() ? 4 : 8; }
    Type getCodeType() const;
    /// The greatest value of a code.
    float getLargest() const;
    /// The semantics of an element that is not an integer.
    const llvm::fltSemantics &getFloatSemantics() const;

    /// The shape of the scales of a matrix, from its static unpacked shape.
    int64_t getScaleRows(int64_t rows) const;
    int64_t getScaleColumns(int64_t columns) const;
  }];
}

#endif // MOE_DIALECT_FORMAT_TD
