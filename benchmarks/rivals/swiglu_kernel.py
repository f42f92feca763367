"""Plain SwiGLU as an epilogue for triton_kernels, which has only gpt-oss's."""

import triton
import triton.language as tl


@triton.jit
def swiglu(tile):  # type: ignore[no-untyped-def]
    pairs = tl.reshape(tile.to(tl.float32), (tile.shape[0], tile.shape[1] // 2, 2))
    gate, up = tl.split(pairs)
    return gate / (1 + tl.exp(-gate)) * up
