"""Writes the fixtures of torch_blocks.py, just as an exporter prints them.

Usage: python export_blocks.py torch-mlir|iree

It needs the package torch-mlir or iree-turbine. The fixtures are from torch 2.11,
transformers 5.17, torch-mlir 20261001, iree-turbine 3.9 and IREE 3.14.
"""

import sys

import torch
from torch.export import Dim

from torch_blocks import FULL_SIZE, SMALL, Stateless


def trace(fixture):
    block = Stateless(fixture)
    x = torch.empty(fixture.shape(5), dtype=fixture.dtype)
    weights = [torch.empty(s, dtype=fixture.dtype) for s in block.shapes.values()]
    axes = [Dim.STATIC if size else Dim.DYNAMIC for size in fixture.tokens]
    dynamic = [*axes, Dim.STATIC], [None] * len(weights)
    return torch.export.export(block, (x, weights), dynamic_shapes=dynamic)


def torch_mlir(program):
    from torch_mlir import fx

    return fx.export_and_import(program, output_type="linalg-on-tensors").operation


def iree(program):
    from iree.compiler.passmanager import PassManager
    from iree.turbine import aot

    # The importer refuses ops that work in place, which this step removes.
    module = aot.export(program.run_decompositions({})).mlir_module
    PassManager.parse("builtin.module(torch-to-iree)", module.context).run(module)
    return module


if __name__ == "__main__":
    exporters = {"torch-mlir": torch_mlir, "iree": iree}
    if len(sys.argv) != 2 or sys.argv[1] not in exporters:
        sys.exit(__doc__)
    for fixture in SMALL + FULL_SIZE:
        if fixture.exporter == sys.argv[1]:
            module = exporters[fixture.exporter](trace(fixture))
            fixture.path.write_text(module.get_asm(print_generic_op_form=True))
