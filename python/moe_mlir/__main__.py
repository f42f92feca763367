"""Tells which moe-mlir is installed, and where."""

import argparse

from . import __version__
from ._tools import find_prefix


def main() -> None:
    parser = argparse.ArgumentParser("python -m moe_mlir", description=__doc__)
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument("--version", action="version", version=f"moe-mlir {__version__}")
    query.add_argument(
        "--prefix",
        action="store_true",
        help="print the folder that holds the C headers, libraries and tools",
    )
    parser.parse_args()
    print(find_prefix())


if __name__ == "__main__":
    main()
