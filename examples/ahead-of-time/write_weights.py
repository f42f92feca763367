"""Writes random weights for layer.mlir: w_gate_up, then w_down, as raw bf16."""

import random
import struct
import sys
from pathlib import Path

EXPERTS, HIDDEN, INNER = 8, 256, 128

values = [random.gauss(0, HIDDEN**-0.5) for _ in range(EXPERTS * 3 * INNER * HIDDEN)]
# A bf16 is the upper half of a float32.
halves = memoryview(struct.pack(f"{len(values)}f", *values)).cast("H")
Path(sys.argv[1]).write_bytes(halves[1::2].tobytes())
