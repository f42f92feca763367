"""Prints the MLIR of a model's MoE block."""

import argparse
import sys

from ._block import compile_block
from ._config import load


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m moe_mlir.hf", description=__doc__)
    add = parser.add_argument
    add("config", help="a config.json, the folder that holds it, or a name on the hub")
    add("--dtype", choices=["bfloat16", "float16", "float32"], help="of the weights")
    add("--hash-layer", action="store_true", help="DeepSeek-V4's block of that kind")
    args = parser.parse_args(arguments)
    try:
        model = load(args.config, args.dtype, args.hash_layer)
        source = compile_block(model.block).source
    except (TypeError, ValueError) as error:
        sys.exit(f"error: {args.config}: {error}")

    title = f'{model.family.block} of transformers. "?" is the number of tokens.'
    for line in title, *model.notes:
        print(f"// {line}")
    print(f"\n{source}", end="")


if __name__ == "__main__":
    main()
