"""Adds up the steps of scripts/test.

Usage: summarize.py REPORTS NAME=STATUS...

A step counts as the tests in its JUnit report, REPORTS/NAME.xml, or else as one.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def count(report: Path, succeeded: bool) -> Counter[str]:
    if not report.exists():
        return Counter(["passed" if succeeded else "failed"])
    counts = Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    if not succeeded:
        # A suite can fail outside any test.
        counts["failed"] = max(counts["failed"], 1)
    return counts


def describe(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[key]} {key}" for key in ("passed", "failed", "skipped"))


def main(reports: str, *steps: str) -> int:
    total: Counter[str] = Counter()
    for step in steps:
        name, status = step.split("=")
        counts = count(Path(reports, f"{name}.xml"), status == "0")
        print(f"{name}: {'FAILED' if counts['failed'] else 'ok'}")
        total += counts
    print(describe(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
