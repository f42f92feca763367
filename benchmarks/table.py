"""Renders the JSON that layer.py writes as a Markdown table."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

OURS = "moe-mlir"

Json = dict[str, Any]


def _microseconds(runs: list[float]) -> str:
    value = median(runs)
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _runs(cell: Json, rival: str) -> list[float]:
    result = cell["rivals"].get(rival, {})
    return [] if "failure" in result else result.get("us", [])


def _time(cell: Json, rival: str) -> str:
    if runs := _runs(cell, rival):
        return _microseconds(runs)
    return "failed" if rival in cell["rivals"] else "-"


def _ratio(times: list[float], others: list[float]) -> float | None:
    """The median over the runs of one time over another of the same run."""
    ratios = [time / other for time, other in zip(times, others, strict=False)]
    return median(ratios) if ratios else None


def _ratios(cell: Json, peers: list[str]) -> list[float | None]:
    ours = _runs(cell, OURS)
    best = min(filter(None, (_runs(cell, p) for p in peers)), key=median, default=[])
    return [_ratio(ours, cell["floor_us"]), _ratio(ours, best)]


def _notes(report: Json) -> list[str]:
    runs = report["rates"]
    read = median(run["bytes_per_second"] for run in runs) / 1e12
    dense = median(run["flops_per_second"] for run in runs) / 1e12
    notes = [
        f"Microseconds for one {report['dtype']} layer on {report['device']} at "
        f"commit {report['commit']}; medians of {len(runs)} interleaved run(s). "
        f"The floor's rates were {read:.3g} TB/s and {dense:.3g} TFLOP/s.",
        "",
    ]
    notes += [f"- {name}: {text}" for name, text in report["rivals"].items()]
    notes += [f"- {name}: not timed; {why}" for name, why in report["absent"].items()]
    for cell in report["cells"]:
        notes += [
            f"- {name} failed on {cell['shape']}, T = {cell['tokens']}: {r['failure']}"
            for name, r in cell["rivals"].items()
            if "failure" in r
        ]
    return notes


def render(report: Json) -> str:
    rivals = list(report["rivals"])
    peers = [name for name in rivals if not name.startswith(OURS)]
    ratios = [_ratios(cell, peers) for cell in report["cells"]]
    header = ["Shape", "T", *rivals, "Floor", "Ours / floor", "Ours / best peer"]
    rows = [header, ["-"] + ["-:"] * (len(header) - 1)]
    for cell, pair in zip(report["cells"], ratios, strict=True):
        rows.append(
            [cell["shape"], str(cell["tokens"])]
            + [_time(cell, rival) for rival in rivals]
            + [_microseconds(cell["floor_us"])]
            + [f"{ratio:.2f}" if ratio else "-" for ratio in pair]
        )
    means = [
        f"{geometric_mean(column):.2f}" if all(column) else "-"
        for column in zip(*ratios, strict=True)
    ]
    rows.append(["Geometric mean"] + [""] * (len(rivals) + 2) + means)
    table = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*table, "", *_notes(report)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    print(render(json.loads(parser.parse_args().report.read_text())))
