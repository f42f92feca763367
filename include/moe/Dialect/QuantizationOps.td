//===- QuantizationOps.td - Ops between floats and codes ---*- tablegen -*-===//

#ifndef MOE_DIALECT_QUANTIZATIONOPS_TD
#define MOE_DIALECT_QUANTIZATIONOPS_TD

include "moe/Dialect/MoEOpBase.td"

def MoE_QuantizeOp : MoE_TensorOp<"quantize", [
    AttrSizedOperandSegments, MoE_NamedResults]> {
  let summary = "Turns floats into codes and scales";
  let description = [{
    Gives each block of `input` a scale, unless the scales are among the
    `parameters`, and each element a code. Arithmetic is `f32`, rounded to
    nearest even after every operation, with subnormals. All back ends give the
    same bits, but for the sign and payload of a NaN of 16 or 32 bits.

    **Scales.** Let `a` be the greatest magnitude in a block, 0 if it is empty,
    and `L` the element's greatest value. Write `a = f * 2^n` and `L = F * 2^N`,
    with `f` and `F` in `[1, 2)`.

    | `rule` | Scale `s` |
    |---|---|
    | `max` | `a / L` |
    | `max_or_one` | `a / L`, or 1 if that is 0 |
    | `max_in_input_type` | `max(a / L, 1e-10)`, rounded to the type of `input` |
    | `clamped_scale` | `max(a / L, 1 / (512 * L))` |
    | `clamped_max` | `max(a, 1e-10) / L` |
    | `power_of_two` | the least power of two that is at least `max(a / L, 1e-10)` |
    | `mx_floor` | `2^(n - N)` |
    | `mx_even` | twice that if `f`, rounded to the element's precision, is 2 |
    | `mx_ceil` | twice that if `f > F` |
    | `two_level` | `min(G * (a * (1 / L)), 448)` |
    | `asymmetric` | `(max - min) / (2 * L + 1)`, or 1 if that is 0 |

    The `mx` rules give at least `2^-127`, and that for a block of zeros. `s` is
    rounded to the scales' type before it is used. The zero point `z` is then
    `(-L - 1) - min / s`. A block that holds a NaN or an infinity, or whose `s`
    is infinite, has the scale and zero point NaN, and so dequantizes to NaN.

    **Codes.**

    | `rounding` | Value | Rounded |
    |---|---|---|
    | `nearest` | `x / s + z` | to nearest even |
    | `reciprocal` | `x * (G / s) + z` | to nearest even |
    | `ties_away` | `x * (L / max(a, 1e-10))`; with given scales, `x * (1 / s)` | to nearest, ties away from zero |
    | `truncate` | `x / s + z` | toward zero |

    `G` is 1 and `z` is not added if the format has none. A divisor `s` of 0
    counts as infinity, and an infinite factor as 0, so finite values get the
    code of zero. Values saturate, infinities too: floats at `L` and `-L`,
    integers at `L` and `-L - 1`. NaN becomes `0x7F` in `e4m3`, `L` in the other
    floats, and 0 in integers. Floats keep the sign of a zero.

    - With `offsets`, the rows are in ragged groups as for `moe.grouped_gemm`,
      and take their group's parameters of shape `[E]`. A row in no group is
      read as zeros, and takes the last group's.
    - With `alignment`, the rows are first padded with zeros to a multiple of it.
    - With `swizzled`, the scales are as after `moe.swizzle_scales`.

    Constraints:

    - (C1) `input` is `[..., M, K]`, of floats. It may be `[K]` if a block is one
      row, and is `[M, K]` with `offsets`. `row_parts` divides `M`, and `K` is
      even if codes are packed.
    - (C2) `parameters` are all that `format` has, or its global scale alone.
    - (C3) `codes` are as `format` describes them.
    - (C4) `computed` are the scales and any zero points, unless those are given.
      To be computed, scales of `f8E8M0FNU` need `power_of_two` or an `mx` rule.
    - (C5) `offsets`, if given, is `[E]`, of integers. A block is then within a
      row, or the whole tensor.
    - (C6) `alignment`, if given, is from 1 to 2^24, and even if codes are packed.
    - (C7) `swizzled` needs computed scales without zero points.

    ```mlir
    %codes, %scales = moe.quantize %x format(fp8_group128)
        : (tensor<?x7168xbf16>) -> (tensor<?x7168xf8E4M3FN>, tensor<?x56xf32>)
    %static = moe.quantize %x format(fp8_tensor, %scale)
        : (tensor<?x7168xbf16>, tensor<f32>) -> tensor<?x7168xf8E4M3FN>
    %nibbles, %tiles = moe.quantize %y format(nvfp4, %global) swizzled
        : (tensor<131x96xbf16>, tensor<f32>)
        -> (tensor<131x48xi8>, tensor<256x8xf8E4M3FN>)
    ```
  }];
  let arguments = (ins
    MoE_FloatTensor:$input,
    Variadic<MoE_ScaleTensor>:$parameters,
    Optional<MoE_IntegerTensor>:$offsets,
    MoE_FormatAttr:$format,
    OptionalAttr<MoE_SizeAttr>:$alignment,
    UnitAttr:$swizzled);
  let results = (outs MoE_CodeTensor:$codes,
                      Variadic<MoE_ScaleTensor>:$computed);
  let builders = [
    OpBuilder<(ins "Value":$input, "const Quantizer &":$quantizer,
                   CArg<"Value", "{}">:$offsets), [{
      build($_builder, $_state, input, quantizer.getParameters(), offsets,
            quantizer.format, /*alignment=*/IntegerAttr());
    }]>
  ];
  let extraMethods = [{
    Quantizer getQuantizer() {
      return Quantizer::get(getFormat(), getParameters());
    }
    /// The codes, with their parameters whether given or computed.
    Quantized getQuantized();
  }];
  let assemblyFormat = [{
    $input `format` `(` custom<Format>($format, $parameters) `)`
    (`offsets` `(` $offsets^ `)`)?
    oilist(`alignment` `(` $alignment `)` | `swizzled` $swizzled)
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_DequantizeOp : MoE_TensorOp<"dequantize", [AttrSizedOperandSegments]> {
  let summary = "Turns codes and scales into floats";
  let description = [{
    Computes `(code - zero point) * (scale / G)` in `f32`, and rounds that to the
    type of `result`. The high bits of a 6-bit code's byte are ignored. After
    `moe.quantize`, this emulates a format in floats.

    With `offsets`, the rows are in ragged groups as for `moe.grouped_gemm`, and
    take their group's parameters of shape `[E]`. A row in no group comes out
    zero.

    Constraints:

    - (C1) `result` is as (C1) of `moe.quantize` has `input`; `f32` is inferred.
    - (C2) `codes` and `parameters` are as `format` describes them.
    - (C3) `offsets` obeys (C5) of `moe.quantize`.

    ```mlir
    %w = moe.dequantize %codes format(mxfp4, %scales)
        : (tensor<32x2880x1440xi8>, tensor<32x2880x90xf8E8M0FNU>)
        -> tensor<32x2880x2880xbf16>
    ```
  }];
  let arguments = (ins
    MoE_CodeTensor:$codes,
    Variadic<MoE_ScaleTensor>:$parameters,
    Optional<MoE_IntegerTensor>:$offsets,
    MoE_FormatAttr:$format);
  let results = (outs MoE_FloatTensor:$result);
  let extraMethods = [{
    Quantized getQuantized() {
      return {getCodes(), getFormat(), getParameters()};
    }
  }];
  let assemblyFormat = [{
    $codes `format` `(` custom<Format>($format, $parameters) `)`
    (`offsets` `(` $offsets^ `)`)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_SwizzleScalesOp : MoE_TensorOp<"swizzle_scales"> {
  let summary = "Lays scales out in tiles of 128 by 4";
  let description = [{
    Gives the layout that Blackwell's block-scaled matrix instructions read. Each
    matrix is padded with zero bits to `R` rows, a multiple of 128, and `4*n`
    columns. Scale `(r, c)` then moves, within its matrix, to the row-major index

    ```
    512 * (r / 128 * n + c / 4) + 16 * (r % 32) + 4 * (r % 128 / 32) + c % 4
    ```

    Constraints:

    - (C1) `scales` is `[..., M, N]`, of a type that scales may have.
    - (C2) `result` is `[..., R, 4*n]`, of the type of `scales`.

    ```mlir
    %tiles = moe.swizzle_scales %scales
        : (tensor<131x6xf8E4M3FN>) -> tensor<256x8xf8E4M3FN>
    ```
  }];
  let arguments = (ins MoE_ScaleTensor:$scales);
  let results = (outs MoE_ScaleTensor:$result);
  let extraMethods = [{
    static constexpr int64_t kTileRows = 128, kTileColumns = 4;
  }];
  let assemblyFormat = [{
    $scales attr-dict `:` functional-type(operands, results)
  }];
}

def MoE_UnswizzleScalesOp : MoE_TensorOp<"unswizzle_scales"> {
  let summary = "Undoes `moe.swizzle_scales`";
  let description = [{
    Returns the scales of `codes` in rows and columns, without the padding. Only
    the shape of `codes` is read.

    Constraints:

    - (C1) `codes` has at least two axes. It and `result` are the codes and the
      scales of a tensor in `format`.
    - (C2) `tiles` has the type that `moe.swizzle_scales` gives `result`.

    ```mlir
    %scales = moe.unswizzle_scales %tiles, %codes format(nvfp4)
        : (tensor<256x8xf8E4M3FN>, tensor<131x48xi8>) -> tensor<131x6xf8E4M3FN>
    ```
  }];
  let arguments = (ins MoE_ScaleTensor:$tiles, MoE_CodeTensor:$codes,
                       MoE_FormatAttr:$format);
  let results = (outs MoE_ScaleTensor:$result);
  let assemblyFormat = [{
    $tiles `,` $codes `format` `(` custom<Format>($format) `)`
    attr-dict `:` functional-type(operands, results)
  }];
}

#endif // MOE_DIALECT_QUANTIZATIONOPS_TD
