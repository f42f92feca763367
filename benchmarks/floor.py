"""The machine's best rates of reading and multiplying, which give the floor."""

import torch

import timing
from report import READ
from schemes import DTYPES, SCHEMES


def _product(arithmetic: str, side: int, device: str) -> timing.Work:
    if arithmetic in DTYPES or device == "cpu":
        a, b = torch.randn(2, side, side, dtype=DTYPES.get(arithmetic, torch.float32))
        return lambda: [a @ b.T]
    if arithmetic == "int8":
        a, b = SCHEMES["w8a8"].draw(2, side, side).values
        return lambda: [torch._int_mm(a, b.T)]
    a, b = SCHEMES["fp8"].draw(2, side, side).values
    one = torch.ones(())
    options = {"out_dtype": torch.bfloat16, "use_fast_accum": True}
    return lambda: [torch._scaled_mm(a, b.T, one, one, **options)]


class RateMeter:
    """Measures how fast the device reads memory and multiplies dense matrices."""

    def __init__(self, arithmetics: set[str], device: str) -> None:
        length, side = (2**30, 8192) if device == "cuda" else (2**24, 512)
        with torch.device(device):
            data = torch.randn(length)
            products = {name: _product(name, side, device) for name in arithmetics}
        self.readers = [timing.record(lambda: [data.sum()], device)]
        if device == "cuda":
            from read_kernel import read

            self.readers.append(timing.record(lambda: [read(data)], device))
        self.products = {n: timing.record(w, device) for n, w in products.items()}
        self.size, self.flops = data.nbytes, 2 * side**3

    def measure(self, arithmetics: set[str], seconds: float) -> dict[str, float]:
        """Bytes a second under READ, and operations a second under each type."""
        reading = min(timing.steady_seconds(r, seconds / 10) for r in self.readers)
        return {READ: self.size / reading} | {
            name: self.flops / timing.steady_seconds(self.products[name], seconds)
            for name in sorted(arithmetics)
        }
