"""Steady-state timing, and the machine's rates that give the floor."""

import math
import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch

Work = Callable[[], list[torch.Tensor]]


class CpuReplay:
    """Work that is run again by calling it."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.outputs = work()

    def run(self, count: int) -> list[float]:
        """Runs `count` times back to back, and returns the seconds of each."""
        marks = [time.perf_counter()]
        for _ in range(count):
            self.outputs = self.work()
            marks.append(time.perf_counter())
        return [end - start for start, end in pairwise(marks)]


class GraphReplay:
    """Work that is run again as a CUDA graph, so that the host plays no part."""

    def __init__(self, work: Work) -> None:
        self.work = work  # Keeps alive the tensors that the graph reads.
        self.graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            work()  # Compiles, tunes and loads outside the capture.
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            self.graph.capture_begin()
            try:
                self.outputs = work()
            finally:
                self.graph.capture_end()

    def run(self, count: int) -> list[float]:
        """Runs `count` times back to back, and returns the seconds of each."""
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
        marks[0].record()
        for mark in marks[1:]:
            self.graph.replay()
            mark.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) / 1e3 for start, end in pairwise(marks)]


Replay = CpuReplay | GraphReplay


def record(work: Work, device: str) -> Replay:
    return GraphReplay(work) if device == "cuda" else CpuReplay(work)


def steady_seconds(replay: Replay, duration: float) -> float:
    """The median of replays that last `duration`, without the first third.

    A GPU is faster until its power limit bites, so the start flatters.
    """
    count = max(3, math.ceil(duration / min(replay.run(2))))
    return statistics.median(replay.run(count)[count // 3 :])


class Rates(NamedTuple):
    bytes_per_second: float
    flops_per_second: float

    def floor(self, size: float, flops: float) -> float:
        return max(size / self.bytes_per_second, flops / self.flops_per_second)


class RateMeter:
    """Measures how fast the device reads memory and multiplies dense matrices."""

    def __init__(self, device: str, dtype: torch.dtype) -> None:
        on_gpu = device == "cuda"
        data = torch.randn(2**30 if on_gpu else 2**27, device=device)
        self.readers = [record(lambda: [data.sum()], device)]
        if on_gpu:
            from read_kernel import read

            self.readers.append(record(lambda: [read(data)], device))

        side = 8192 if on_gpu else 1024
        a, b = torch.randn(2, side, side, device=device, dtype=dtype)
        self.product = record(lambda: [a @ b.T], device)
        self.size, self.flops = data.nbytes, 2 * side**3

    def measure(self) -> Rates:
        reading = min(steady_seconds(reader, 0.1) for reader in self.readers)
        multiplying = steady_seconds(self.product, 1.0)
        return Rates(self.size / reading, self.flops / multiplying)
