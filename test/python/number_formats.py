"""`#moe.format` in NumPy and ml_dtypes, written from the ops' documentation."""

import dataclasses

import ml_dtypes
import numpy as np

F32 = np.float32
DTYPES = {
    "f32": F32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "i8": np.int8,
    "i32": np.int32,
}
FLOATS = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
LARGEST = {"e4m3": 448, "e3m2": 28, "e2m3": 7.5, "e2m1": 6, "int8": 127, "int4": 7}
WHOLE = 1 << 30


@dataclasses.dataclass(frozen=True)
class Format:
    element: str
    block: tuple
    rule: str = "max"
    rounding: str = "nearest"
    scale: str = "f32"
    offset: tuple = (0, 0)
    row_parts: int = 1
    high_first: bool = False

    def __str__(self):
        block = ", ".join("*" if size == WHOLE else str(size) for size in self.block)
        return (
            f"{self.element}, block = [{block}], offset = {list(self.offset)}, "
            f"row_parts = {self.row_parts}, scale = {self.scale}, rule = {self.rule}, "
            f"rounding = {self.rounding}" + ", packing = high_first" * self.high_first
        )

    @property
    def is_packed(self):
        return self.element in ("e2m1", "int4")

    def find_blocks(self, shape):
        """The block of each row, and of each column."""
        rows = (np.arange(shape[-2] // self.row_parts) + self.offset[0]) // self.block[
            0
        ]
        parts = [rows + part * (rows[-1] + 1) for part in range(self.row_parts)]
        columns = (np.arange(shape[-1]) + self.offset[1]) // self.block[1]
        return np.concatenate(parts), columns

    def spread(self, parameter, shape):
        rows, columns = self.find_blocks(shape)
        return parameter.astype(F32)[..., rows, :][..., columns]

    def reduce(self, function, x):
        for axis, blocks in zip((-2, -1), self.find_blocks(x.shape), strict=True):
            x = function.reduceat(x, np.unique(blocks, return_index=True)[1], axis)
        return x

    def compute_scales(self, a, dtype, global_scale):
        largest, tiny = F32(LARGEST[self.element]), F32(1e-10)
        if self.rule.startswith("mx"):
            fraction, exponent = np.frexp(a.astype(np.float64))
            top_fraction, top_exponent = np.frexp(largest)
            steps = 2 << ml_dtypes.finfo(FLOATS[self.element]).nmant
            carry = {
                "mx_floor": 0,
                "mx_even": np.round(fraction * steps) == steps,
                "mx_ceil": fraction > top_fraction,
            }[self.rule]
            exponent = np.where(a == 0, -127, exponent + carry - top_exponent)
            return np.ldexp(F32(1), np.maximum(exponent, -127))
        s = a / (2 * largest + 1 if self.rule == "asymmetric" else largest)
        floored = np.maximum(s, tiny)
        return {
            "max": s,
            "max_or_one": np.where(s == 0, F32(1), s),
            "asymmetric": np.where(s == 0, F32(1), s),
            "max_in_input_type": floored.astype(dtype).astype(F32),
            "clamped_scale": np.maximum(s, 1 / (512 * largest)),
            "clamped_max": np.maximum(a, tiny) / largest,
            "power_of_two": 2 ** np.ceil(np.log2(floored.astype(np.float64))),
            "two_level": np.minimum(global_scale * (a * (1 / largest)), 448),
        }[self.rule].astype(F32)

    def encode(self, value):
        largest = LARGEST[self.element]
        if self.element in FLOATS:
            codes = value.clip(-largest, largest).astype(FLOATS[self.element])
            nan = np.array(np.nan if self.element == "e4m3" else largest, codes.dtype)
            codes = np.where(np.isnan(value), nan, codes).view(np.uint8)
        else:
            value = np.nan_to_num(value).astype(np.float64).clip(-largest - 1, largest)
            if self.rounding == "ties_away":
                value += np.copysign(0.5, value)
            elif self.rounding != "truncate":
                value = value.round()
            codes = (value.astype(np.int8) + 8 * self.is_packed).view(np.uint8)
        if self.is_packed:
            low, high = (codes[..., i ^ self.high_first :: 2] for i in (0, 1))
            codes = low | high << 4
        return np.ascontiguousarray(codes).view(
            FLOATS["e4m3"] if self.element == "e4m3" else np.int8
        )

    def decode(self, codes):
        codes = codes.view(np.uint8)
        if self.is_packed:
            pair = [codes & 15, codes >> 4][:: -1 if self.high_first else 1]
            codes = np.stack(pair, -1).reshape(*codes.shape[:-1], -1)
        if self.element in FLOATS:
            return codes.view(FLOATS[self.element]).astype(F32)
        return codes.view(np.int8).astype(F32) - 8 * self.is_packed

    @np.errstate(all="ignore")
    def quantize(self, x, global_scale=1):
        """The codes, the scales and any zero points of `x` [..., M, K]."""
        dtype, x, largest = x.dtype, x.astype(F32), F32(LARGEST[self.element])
        a, least = self.reduce(np.maximum, abs(x)), self.reduce(np.minimum, x)
        if self.rule == "asymmetric":
            a = self.reduce(np.maximum, x) - least
        scales = self.compute_scales(a, dtype, F32(global_scale))
        scales = scales.astype(DTYPES[self.scale])
        scales[~np.isfinite(a) | np.isinf(scales.astype(F32))] = np.nan

        s = self.spread(scales, x.shape)
        factor = F32(global_scale) / s
        if self.rounding == "ties_away":
            factor = largest / np.maximum(self.spread(a, x.shape), F32(1e-10))
        if self.rounding in ("reciprocal", "ties_away"):
            value = x * np.where(np.isinf(factor), F32(0), factor)
        else:
            value = x / np.where(s == 0, F32(np.inf), s)
        if self.rule != "asymmetric":
            return self.encode(value), scales
        zero_points = (-largest - 1) - least / scales.astype(F32)
        value += self.spread(zero_points, x.shape)
        return self.encode(value), scales, zero_points

    @np.errstate(all="ignore")
    def dequantize(self, codes, scales, zero_points=None, global_scale=1):
        values = self.decode(codes)
        if zero_points is not None:
            values = values - self.spread(zero_points, values.shape)
        return values * (self.spread(scales, values.shape) / F32(global_scale))

    def emulate(self, x):
        return self.dequantize(*self.quantize(x))
