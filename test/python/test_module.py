"""Modules as text and bytecode, and life beside other copies of LLVM."""

import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import moe_mlir

LAYER = Path(__file__).parents[2] / "examples/embedding/layer.mlir"


def test_text_and_bytecode_hold_the_same_module():
    layer = moe_mlir.Module(LAYER)
    assert layer.bytecode.startswith(b"ML\xefR")
    copies = [layer.text, layer.bytecode, pickle.loads(pickle.dumps(layer))]
    assert [str(moe_mlir.Module(copy)) for copy in copies] == [layer.text] * 3


def test_running_passes_makes_a_new_module():
    layer = moe_mlir.Module(LAYER)
    fused = layer.run("moe-fuse").run("func.func(cse)")
    assert "moe.permute" in layer.text
    assert "moe.permute" not in fused.text
    function = moe_mlir.compile(fused, target="cpu").functions["layer"]
    assert function.inputs == (("x", (None, 2), "f32"),)


def test_errors_name_their_cause():
    with pytest.raises(moe_mlir.CompileError, match=r"<source>:1:1: .*moe\.what"):
        moe_mlir.Module("moe.what")
    layer = moe_mlir.Module(LAYER)
    with pytest.raises(moe_mlir.CompileError):
        moe_mlir.Module(layer.bytecode[:-20])
    with pytest.raises(ValueError, match="'moe-fuze' does not refer to a"):
        layer.run("moe-fuze")
    with pytest.raises(TypeError, match="pipeline must be text, not list"):
        layer.run(["moe-fuse"])
    # Locations outlive a step.
    with pytest.raises(moe_mlir.CompileError, match=r"layer\.mlir:\d+:\d+: .*f32"):
        layer.run("cse").run("convert-moe-to-gpu")


# Each makes its library's LLVM, if it has one, do some work.
USES = {
    "moe_mlir": f"""
import numpy, pathlib, moe_mlir
run = moe_mlir.compile(pathlib.Path({str(LAYER)!r}), target="cpu")
assert run(numpy.float32([[1, 4]])).tolist() == [[10, 40]]
""",
    "torch": """
import torch
assert torch.ones(3).sum() == 3
""",
    "triton": """
from triton._C.libtriton import ir, llvm
ir.load_dialects(ir.context())
llvm.init_targets()
""",
    "jax": """
import jax
jax.config.update("jax_platforms", "cpu")
assert jax.jit(lambda x: x + 1)(2) == 3
""",
}


@pytest.mark.parametrize("position", ["first", "last"])
def test_import_order(position):
    others = ["torch", "triton", "jax"]
    if missing := [name for name in others if not importlib.util.find_spec(name)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    order = ["moe_mlir"] * (position == "first") + others + ["moe_mlir"]
    script = "".join(USES[name] for name in order)
    subprocess.run([sys.executable, "-c", script], check=True)
