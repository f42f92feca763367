"""The number formats of the timed layers: how weights are drawn and decoded."""

from collections.abc import Callable
from typing import NamedTuple

import torch

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}
FP8_BLOCK = 128
MX_BLOCK = 32
E8M0_BIAS = 127


class Matrices(NamedTuple):
    """One matrix for each expert, [E, N, K], as a checkpoint stores them."""

    values: torch.Tensor
    scales: torch.Tensor | None = None
    bias: torch.Tensor | None = None


class Scheme(NamedTuple):
    name: str
    # Returns [E, N, K] on the default device, with a deviation of about 1/sqrt(K).
    draw: Callable[[int, int, int], Matrices]
    # Returns one expert's matrix in f32, from its values and scales.
    decode: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None = None
    # Of the hidden states and biases.
    element: str = "bf16"
    # The floor multiplies at the best dense rate among these types.
    arithmetic: tuple[str, ...] = ("bf16",)
    # Of a row, against a layer that does not quantize its activations. Doing so
    # costs the worst row about 5% in fp8 and 4% in int8.
    tolerance: float = 1.5e-2
    width_unit: int = 1

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.element]


def _floats(element: str) -> Scheme:
    def draw(experts: int, n: int, k: int) -> Matrices:
        values = torch.empty(experts, n, k, dtype=DTYPES[element])
        return Matrices(values.normal_(std=k**-0.5))

    return Scheme(element, draw, element=element, arithmetic=(element,))


def _codes(
    sizes: tuple[int, ...], dtype: torch.dtype, std: float, largest: int
) -> torch.Tensor:
    """Normal codes, drawn in pieces so that no wide copy of them all exists."""
    codes = torch.empty(sizes, dtype=dtype)
    for piece in codes.view(-1).split(2**28):
        wide = torch.empty_like(piece, dtype=torch.float16).normal_(std=std)
        wide.clamp_(-largest, largest)
        piece.copy_(wide if dtype.is_floating_point else wide.round_())
    return codes


def _scales(sizes: tuple[int, ...], mean: float) -> torch.Tensor:
    return torch.empty(sizes).uniform_(mean / 2, mean * 3 / 2)


def _nibbles(packed: torch.Tensor) -> torch.Tensor:
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2)


def _draw_fp8(experts: int, n: int, k: int) -> Matrices:
    codes = _codes((experts, n, k), torch.float8_e4m3fn, 112, 448)
    blocks = experts, n // FP8_BLOCK, k // FP8_BLOCK
    return Matrices(codes, _scales(blocks, k**-0.5 / 112))


def _decode_fp8(codes: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    blocks = codes.float().view(len(scales), FP8_BLOCK, -1, FP8_BLOCK)
    return blocks.mul_(scales[:, None, :, None]).view(codes.shape)


def _draw_int8(experts: int, n: int, k: int) -> Matrices:
    codes = _codes((experts, n, k), torch.int8, 32, 127)
    return Matrices(codes, _scales((experts, n, 1), k**-0.5 / 32))


def _draw_int4(experts: int, n: int, k: int) -> Matrices:
    codes = _codes((2, experts, n, k // 2), torch.int8, 2, 7)
    low, high = codes.add_(8).view(torch.uint8)
    return Matrices(low | high << 4, _scales((experts, n, 1), k**-0.5 / 2))


def _draw_mxfp4(experts: int, n: int, k: int) -> Matrices:
    # Real blocks use all sixteen codes about equally, whose deviation is 2.9.
    codes = torch.randint(256, (experts, n, k // 2), dtype=torch.uint8)
    exponents = _scales((experts, n, k // MX_BLOCK), k**-0.5 / 2.9).log2_().round_()
    return Matrices(codes, exponents.add_(E8M0_BIAS).to(torch.uint8))


def _decode_mxfp4(codes: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    sizes = scales.new_tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float32)
    blocks = torch.cat([sizes, -sizes])[_nibbles(codes).int()].view(*scales.shape, -1)
    return blocks.mul_((scales[..., None].float() - E8M0_BIAS).exp2()).flatten(-2)


# Hopper multiplies both 8-bit types equally fast, but cuBLAS may not.
_INT8 = ("int8", "fp8")
SCHEMES = {
    scheme.name: scheme
    for scheme in [
        *map(_floats, DTYPES),
        Scheme(
            "fp8",
            _draw_fp8,
            _decode_fp8,
            arithmetic=("fp8",),
            tolerance=8e-2,
            width_unit=FP8_BLOCK,
        ),
        Scheme("mxfp4", _draw_mxfp4, _decode_mxfp4, width_unit=MX_BLOCK),
        Scheme(
            "w8a8",
            _draw_int8,
            lambda codes, scales: codes * scales,
            arithmetic=_INT8,
            tolerance=6e-2,
        ),
        Scheme(
            "w4a8",
            _draw_int4,
            lambda codes, scales: (_nibbles(codes).float() - 8) * scales,
            arithmetic=_INT8,
            tolerance=6e-2,
            width_unit=2,
        ),
    ]
}
