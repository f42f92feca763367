"""Merges reports of layer.py, and writes their tables and chart into the docs."""

import argparse
from pathlib import Path

import chart
import report
import table

ROOT = Path(__file__).parents[1]
BEGIN, END = "<!-- benchmarks/publish.py writes from here -->", "<!-- to here -->"


def publish(merged: report.Json, docs: Path) -> None:
    if not merged["judged"]:
        raise ValueError("only reports of three full runs are published; try --print")
    page = docs / "performance.md"
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} lacks the lines {BEGIN} and {END}")
    picture = chart.render(merged)
    body = ["![Time over the floor against tokens](layer.svg)", table.render(merged)]
    report.save(merged, docs / "layer.json")
    report.write_whole(picture, docs / "layer.svg")
    report.write_whole(before + "\n\n".join([BEGIN, *body, END]) + after, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("reports", nargs="*", type=Path, help="by default, the one in the docs")
    add("--docs", type=Path, default=ROOT / "docs", help="where performance.md is")
    add("--print", action="store_true", help="only print the tables")
    args = parser.parse_args()
    try:
        merged = report.merge(args.reports or [args.docs / "layer.json"])
        if args.print:
            print(table.render(merged))
        else:
            publish(merged, args.docs)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
