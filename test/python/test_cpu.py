"""What is particular to the CPU: its arithmetic, its tiles and its threads."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import moe_mlir
import reference
from inputs import DTYPES, Layer, tensor
from reference import assert_rows_close

SAME_NAME_IN_TORCH = """
    acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor log
    log10 log1p log2 rsqrt sin sinh sqrt tan tanh trunc"""


def in_torch(name):
    return lambda a, b: getattr(torch, name)(a)


def with_integers(line):
    return f"""
      %i = arith.fptosi %a : f32 to i32
      %j = arith.constant 3 : i32
      %n = {line} : i32
      %r = arith.sitofp %n : i32 to f32"""


def with_predicate(line):
    return f"""
      %zero = arith.constant 0.0 : f32
      %floor = math.floor %a : f32
      %odd = arith.divf %floor, %zero : f32
      %negative = arith.cmpf olt, %b, %zero : f32
      %x = arith.select %negative, %odd, %floor : f32
      %p = {line} %x : f32
      %r = arith.uitofp %p : i1 to f32"""


def special(a, b):
    return torch.where(b < 0, a.floor() / 0, a.floor())


def in_half(dtype):
    return f"""
      %x = arith.truncf %a : f32 to {dtype}
      %y = arith.truncf %b : f32 to {dtype}
      %product = arith.mulf %x, %y : {dtype}
      %sum = arith.addf %product, %x : {dtype}
      %less = arith.cmpf olt, %sum, %y : {dtype}
      %least = arith.select %less, %sum, %y : {dtype}
      %magnitude = math.absf %least : {dtype}
      %wide = arith.extf %magnitude : {dtype} to f64
      %r = arith.truncf %wide : f64 to f32"""


def half_reference(dtype):
    def compute(a, b):
        x, y = a.to(dtype), b.to(dtype)
        return (x * y + x).minimum(y).abs()

    return compute


# The body of an activation from %a and %b to %r, and what it must compute.
BODIES = {
    name: (f"%r = math.{name} %a : f32", in_torch(name))
    for name in SAME_NAME_IN_TORCH.split()
} | {
    "atan2": ("%r = math.atan2 %a, %b : f32", torch.atan2),
    "cbrt": ("%r = math.cbrt %a : f32", lambda a, b: a.sign() * a.abs() ** (1 / 3)),
    "copysign": ("%r = math.copysign %a, %b : f32", torch.copysign),
    "fma": ("%r = math.fma %a, %b, %a : f32", lambda a, b: a * b + a),
    "maxnumf": ("%r = arith.maxnumf %a, %b : f32", torch.fmax),
    "powf": ("%r = math.powf %a, %b : f32", torch.pow),
    "remf": ("%r = arith.remf %a, %b : f32", torch.fmod),
    "round": ("%r = math.round %a : f32", lambda a, b: (a + a.sign() / 2).trunc()),
    "roundeven": ("%r = math.roundeven %a : f32", lambda a, b: a.round()),
    "sincos": ("%s, %r = math.sincos %a : f32", lambda a, b: a.cos()),
    "clampf": (
        """%high = math.absf %b : f32
           %low = arith.negf %high : f32
           %r = math.clampf %a to [%low, %high] : f32""",
        lambda a, b: a.clamp(-b.abs(), b.abs()),
    ),
    "fpowi": (
        """%n = arith.fptosi %b : f32 to i64
           %r = math.fpowi %a, %n : f32, i64""",
        lambda a, b: a ** b.trunc(),
    ),
    "ipowi": (with_integers("math.ipowi %i, %j"), lambda a, b: a.trunc() ** 3),
    "absi": (with_integers("math.absi %i"), lambda a, b: a.trunc().abs()),
    "ceildivsi": (
        with_integers("arith.ceildivsi %i, %j"),
        lambda a, b: (a.trunc() / 3).ceil(),
    ),
    "floordivsi": (
        with_integers("arith.floordivsi %i, %j"),
        lambda a, b: (a.trunc() / 3).floor(),
    ),
    "isnan": (with_predicate("math.isnan"), lambda a, b: special(a, b).isnan()),
    "isinf": (with_predicate("math.isinf"), lambda a, b: special(a, b).isinf()),
    "isfinite": (
        with_predicate("math.isfinite"),
        lambda a, b: special(a, b).isfinite(),
    ),
    "isnormal": (
        with_predicate("math.isnormal"),
        lambda a, b: (b >= 0) & (a.floor() != 0),
    ),
    "bf16": (in_half("bf16"), half_reference(torch.bfloat16)),
    "f16": (in_half("f16"), half_reference(torch.float16)),
}


def activation_source(body, width, dtype):
    wide, narrow = tensor(2 * width, dtype), tensor(width, dtype)
    return f"""
    func.func @activate(%input: {wide}) -> {narrow} {{
      %output = moe.activation %input : ({wide}) -> {narrow} {{
      ^bb0(%a: f32, %b: f32):
        {body}
        moe.yield %r : f32
      }}
      return %output : {narrow}
    }}"""


@pytest.mark.parametrize("name", BODIES)
def test_arithmetic(name):
    body, function = BODIES[name]
    # The small values show whether expm1 and log1p keep their accuracy.
    a = torch.cat([torch.randn(200) * 3, torch.randn(51) * 1e-6])
    b = torch.randn(251) * 2
    activate = moe_mlir.compile(activation_source(body, len(a), "f32"), target="cpu")
    want = function(a.double(), b.double()).float()
    got = activate(torch.cat([a, b]))
    torch.testing.assert_close(got, want, rtol=1e-6, atol=1e-37, equal_nan=True)


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_every_16_bit_value_is_widened_and_rounded_as_in_torch(dtype):
    a = torch.arange(-(2**15), 2**15).short().view(DTYPES[dtype])
    b = a[torch.randperm(len(a))]
    source = activation_source("%r = arith.mulf %a, %b : f32", len(a), dtype)
    got = moe_mlir.compile(source, target="cpu")(torch.cat([a, b]))
    want = (a.float() * b.float()).to(a.dtype)
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("n", "k", "dtype"),
    [(1, 1, "f32"), (2, 7, "bf16"), (49, 33, "f16"), (100, 4099, "f32")],
)
def test_every_remainder_of_a_tile(n, k, dtype):
    counts = torch.arange(30)
    x = torch.randn(int(counts.sum()), k).to(DTYPES[dtype])
    w = torch.randn(len(counts), n, k).to(DTYPES[dtype])
    got = moe_mlir.ops.grouped_gemm(x, w, counts.cumsum(0))
    groups = zip(x.double().split(counts.tolist()), w.double(), strict=True)
    assert_rows_close(got, torch.cat([rows @ weight.T for rows, weight in groups]))


@pytest.mark.parametrize("fuse", [True, False])
def test_one_expert_whose_accumulators_have_one_shape(fuse):
    layer = Layer(experts=1, k=1, hidden=64, inner=32, dtype="f32")
    inputs = layer.inputs(9)
    got = layer.compile("cpu", fuse=fuse)(*inputs)
    assert_rows_close(got, layer.expected(*inputs))


def test_a_tokens_bits_do_not_depend_on_its_batch():
    layer = Layer(hidden=100, inner=52, dtype="f32")
    function, (logits, x, *parameters) = layer.compile("cpu"), layer.inputs(61)
    whole = function(logits, x, *parameters)
    for tokens in (1, 2, 7, 30):
        part = function(logits[-tokens:], x[-tokens:], *parameters)
        assert reference.same_bits(part, whole[-tokens:])


RUN_LAYER = """
import sys
from pathlib import Path
import numpy as np
import moe_mlir

folder = Path(sys.argv[1])
layer = moe_mlir.compile(folder / "layer.mlir", target="cpu")
np.save(folder / "output.npy", layer(*np.load(folder / "inputs.npz").values()))
"""


@pytest.mark.parametrize("threads", [1, 7])
def test_bits_do_not_depend_on_the_thread_count(threads, tmp_path):
    layer = Layer(hidden=200, inner=120, dtype="f32", bias="f32")
    inputs = layer.inputs(300)
    (tmp_path / "layer.mlir").write_text(layer.source())
    np.savez(tmp_path / "inputs.npz", *inputs)
    environment = os.environ | {"MOE_NUM_THREADS": str(threads)}
    command = [sys.executable, "-c", RUN_LAYER, tmp_path]
    subprocess.run(command, env=environment, check=True)

    got = torch.from_numpy(np.load(tmp_path / "output.npy"))
    assert_rows_close(got, layer.expected(*inputs))
    assert reference.same_bits(got, layer.compile("cpu")(*inputs))
