"""Times one MoE layer beside the machine's floor and each installed peer.

A layer goes from f32 router logits and hidden states to its output. On a GPU,
one CUDA graph holds several layers, each with its own input and routing, that
rotate over copies of the weights so that these come from memory, not cache.
"""

import argparse
import contextlib
import functools
import json
import os
import platform
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import torch

import table
import timing
import workload
from rivals import DEFAULT_PEERS, PEERS, MoeMlir, Rival
from table import OURS, Json
from workload import Reference, Sampler, Shape, Weights

WEIGHT_COPIES = {"cuda": 4, "cpu": 1}
FEW_TOKENS = 128
TOLERANCE = 1.5e-2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default="layer.json", help="the JSON report")
    add(
        "--shapes",
        nargs="+",
        type=workload.parse_shape,
        default=list(workload.SHAPES.values()),
        help=f"any of {', '.join(workload.SHAPES)}, or sizes as E,k,H,I",
    )
    add("--tokens", nargs="+", type=int, default=workload.TOKENS)
    add("--peers", nargs="*", choices=PEERS, help="with no names, time only ours")
    add("--peers-path", type=Path, help="a folder to import peers from")
    add("--runs", type=int, default=3, help="interleaved runs, each with its floor")
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--dtype", choices=workload.DTYPES, default="bf16")
    add(
        "--variant",
        action="append",
        default=[],
        metavar="'OPTION=VALUE ...'",
        help="also time ours with these compiler options; may be repeated",
    )
    add("--kernels", action="store_true", help="also report each GPU kernel's time")
    add("--compile-only", action="store_true", help="only fill the peers' caches")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; try --device cpu")
    if min(args.runs, *args.tokens) < 1:
        parser.error("--runs and --tokens must be positive")
    if args.peers is None:
        args.peers = DEFAULT_PEERS[args.device]
    return args


def log(message: str, start: float = time.monotonic()) -> None:
    print(f"[{time.monotonic() - start:4.0f} s] {message}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def noting_failure(notes: Json, key: str) -> Iterator[None]:
    """Keeps one rival's failure from costing the others' results."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, ImportError):
            log("".join(traceback.format_exception(error, limit=-4))[:1500])
        notes[key] = f"{type(error).__name__}: {error}".splitlines()[0][:200]


def load_rivals(args: argparse.Namespace, absent: Json) -> dict[str, Rival]:
    makers: dict[str, Callable[[], Rival]] = {name: PEERS[name] for name in args.peers}
    for variant in [] if args.compile_only else ["", *args.variant]:
        options = dict(option.split("=", 1) for option in variant.split())
        maker = functools.partial(
            MoeMlir, args.shapes, args.device, args.dtype, options
        )
        makers[f"{OURS} {variant}".strip()] = maker
    rivals = {}
    for name, make in makers.items():
        with noting_failure(absent, name):
            rivals[name] = make()
    return rivals


def compile_here(args: argparse.Namespace) -> None:
    sampler = Sampler(args.device, workload.DTYPES[args.dtype])
    for rival in load_rivals(args, {}).values():
        for shape in args.shapes:
            for tokens in args.tokens:
                with noting_failure({}, "failure"):
                    layer = sampler.layer(shape, tokens, sampler.weights(shape))
                    rival.bind(shape, layer)()
                    del layer


@contextlib.contextmanager
def compiling_elsewhere(args: argparse.Namespace) -> Iterator[None]:
    """Fills the peers' caches on disk, a process a cell, while the body runs."""
    cells = [(shape, tokens) for shape in args.shapes for tokens in args.tokens]
    if len(cells) == 1 or not {"torch.compile", "vllm"} & set(args.peers):
        yield
        return

    def compile_cell(shape: Shape, tokens: int) -> None:
        command = [sys.executable, *sys.argv, "--compile-only"]
        command += ["--shapes", shape.name, "--tokens", str(tokens)]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        # What fails there fails again here, where it is reported.
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, env=environment, capture_output=True, timeout=120)

    workers = len(os.sched_getaffinity(0))
    if args.device == "cuda":
        workers = min(workers, torch.cuda.mem_get_info()[0] // 5_000_000_000 or 1)
    with ThreadPoolExecutor(workers) as pool:
        for cell in cells:
            pool.submit(compile_cell, *cell)
        yield


def kernel_times(replay: timing.Replay, layers: int) -> dict[str, float]:
    """Microseconds a layer in each kernel. Kernels that overlap both count."""
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        replay.run(4)
    return {
        event.key[:60]: round(event.device_time_total / (4 * layers), 1)
        for event in profile.key_averages()
        if event.device_time_total
    }


class Cell:
    """One shape at one token count: the same layers for every rival."""

    def __init__(
        self, shape: Shape, tokens: int, copies: list[Weights], sampler: Sampler
    ) -> None:
        self.shape, self.device = shape, sampler.generator.device.type
        self.duration = 0.15 if tokens <= FEW_TOKENS else 1.2
        count = len(copies) * (4 if tokens <= FEW_TOKENS else 1)
        self.layers = [
            sampler.layer(shape, tokens, copies[i % len(copies)]) for i in range(count)
        ]
        self.references = {i: Reference.of(shape, self.layers[i]) for i in (0, -1)}
        self.replays: dict[str, timing.Replay] = {}
        self.report: Json = {
            "shape": shape.name,
            "tokens": tokens,
            "bytes": mean(workload.least_bytes(shape, layer) for layer in self.layers),
            "flops": workload.least_flops(shape, tokens),
            "floor_us": [],
            "rivals": {},
        }

    def run(self, rivals: dict[str, Rival], rates: timing.Rates) -> None:
        floor = rates.floor(self.report["bytes"], self.report["flops"]) * 1e6
        self.report["floor_us"].append(floor)
        line = f"{self.shape.name} T={self.report['tokens']}: floor {floor:.1f}"
        # Each run starts with another rival, so that none always has a cool GPU.
        names = list(rivals)
        first = len(self.report["floor_us"]) % len(names)
        for name in names[first:] + names[:first]:
            result = self.report["rivals"].setdefault(name, {"us": []})
            if "failure" not in result:
                with noting_failure(result, "failure"):
                    self._time(name, rivals[name], result)
            line += f"; {name} {result.get('failure') or round(result['us'][-1], 1)}"
        log(line)

    def profile(self) -> None:
        for name, replay in self.replays.items():
            if name.startswith(OURS):
                times = kernel_times(replay, len(self.layers))
                self.report["rivals"][name]["kernel_us"] = times
                log(f"{self.shape.name} T={self.report['tokens']}: {name} {times}")

    def _time(self, name: str, rival: Rival, result: Json) -> None:
        if name not in self.replays:
            calls = [rival.bind(self.shape, layer) for layer in self.layers]
            work: timing.Work = lambda: [call() for call in calls]  # noqa: E731
            self.replays[name] = timing.record(work, self.device)
        replay = self.replays[name]
        for output in replay.outputs:
            output.fill_(torch.nan)
        seconds = timing.steady_seconds(replay, self.duration)
        result["us"].append(seconds / len(self.layers) * 1e6)
        for index, reference in self.references.items():
            error = reference.worst_row_error(replay.outputs[index])
            if not error <= TOLERANCE:
                raise ArithmeticError(f"a row's relative error is {error:.3g}")
            result["worst_row_error"] = max(error, result.get("worst_row_error", 0))


def current_commit() -> str:
    if bundled := os.environ.get("MOE_COMMIT"):
        return bundled
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "-C", str(Path(__file__).parent), "describe", "--always"]
        return subprocess.check_output([*command, "--dirty"], text=True).strip()
    return "unknown"


def device_name(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    return f"{torch.get_num_threads()} {platform.machine()} CPU threads"


def save(report: Json, path: Path) -> None:
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps(report, indent=1) + "\n")
    draft.replace(path)


def benchmark(args: argparse.Namespace) -> Json:
    report: Json = {
        "commit": current_commit(),
        "device": device_name(args.device),
        "dtype": args.dtype,
        "rivals": {},
        "absent": {},
        "rates": [],
        "cells": [],
    }
    save(report, args.output)
    with compiling_elsewhere(args):
        rivals = load_rivals(args, report["absent"])
    if OURS not in rivals:
        sys.exit(f"cannot time {OURS}: {report['absent'][OURS]}")
    report["rivals"] = {name: rival.description for name, rival in rivals.items()}

    sampler = Sampler(args.device, workload.DTYPES[args.dtype])
    meter = timing.RateMeter(args.device, sampler.dtype)
    cells = []
    for shape in args.shapes:
        copies = [sampler.weights(shape) for _ in range(WEIGHT_COPIES[args.device])]
        cells += [Cell(shape, tokens, copies, sampler) for tokens in args.tokens]

    for run in range(args.runs):
        rates = meter.measure()
        report["rates"].append(rates._asdict())
        log(f"run {run + 1}: {rates[0] / 1e12:.3g} TB/s, {rates[1] / 1e12:.3g} TFLOP/s")
        for cell in cells:
            cell.run(rivals, rates)
            if run == 0:
                report["cells"].append(cell.report)
            save(report, args.output)

    # Last, since a profiler that has once been attached slows later launches.
    if args.kernels and args.device == "cuda":
        for cell in cells:
            with noting_failure(cell.report, "profile_failure"):
                cell.profile()
        save(report, args.output)
    return report


def main() -> int:
    args = parse_arguments()
    if args.peers_path:
        sys.path.insert(0, str(args.peers_path))
    torch.set_grad_enabled(False)
    if args.compile_only:
        compile_here(args)
        return 0
    report = benchmark(args)
    print(table.render(report))
    return any("failure" in cell["rivals"][OURS] for cell in report["cells"])


if __name__ == "__main__":
    sys.exit(main())
