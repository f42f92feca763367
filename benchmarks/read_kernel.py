"""A GPU kernel that only reads, to find the memory's best rate."""

import torch
import triton
import triton.language as tl

BLOCK = 8192


@triton.jit
def _block_sums(data, sums, block: tl.constexpr):  # type: ignore[no-untyped-def]
    index = tl.program_id(0)
    values = tl.load(data + index.to(tl.int64) * block + tl.arange(0, block))
    tl.store(sums + index, tl.sum(values))


def read(data: torch.Tensor) -> torch.Tensor:
    """Reads `data`, whose length is a multiple of BLOCK, once."""
    sums = data.new_empty(len(data) // BLOCK)
    _block_sums[(len(sums),)](data, sums, BLOCK, num_warps=8)
    return sums
