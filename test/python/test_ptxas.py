"""Every kind of kernel assembles cleanly. This needs ptxas, but no GPU."""

from pathlib import Path

import pytest
import torch

import moe_mlir
from epilogue_programs import CHAINS
from inputs import GPU_TARGET, Layer, compile_file, random_matrix
from programs import PROGRAMS
from ptxas import assert_clean, faults, needs_ptxas
from quantization import random_weight
from quantization_programs import QUANTIZATIONS

pytestmark = needs_ptxas


@pytest.fixture(autouse=True)
def no_toolkit(monkeypatch):
    """Users may have no CUDA Toolkit, so nothing may come from its libdevice."""
    for variable in "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT":
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("layer", "fuse"),
    [
        (Layer(128, 8, 2048, 768), True),
        (Layer(8, 2, 4096, 14336), True),
        (Layer(512, 10, 2048, 512), True),
        (Layer(32, 4, 2880, 2880, "f16", "geglu", bias="f16"), True),
        (Layer(60, 4, 328, 176, activation="relu2", bias="f32"), True),
        (Layer(5, 3, 75, 43, activation="clamped", bias="bf16"), True),
        (Layer(128, 8, 2048, 768, activation="geglu_tanh", bias="f32"), False),
        (Layer(1100, 32, 75, 43, "f16"), False),
    ],
    ids=str,
)
def test_kernels(layer, fuse):
    executable = layer.compile("cuda", fuse=fuse)
    assert_clean(executable)
    if layer.hidden % 8 == 0 and GPU_TARGET == "sm_90a":
        assert "wgmma.mma_async" in executable.ptx


@pytest.mark.parametrize("name", PROGRAMS)
def test_routing_kernels(name):
    # One small plan keeps the GEMMs, which are not the subject, quick to assemble.
    options = {"gemm-plan": "rows:16"}
    source = PROGRAMS[name].source()
    assert_clean(moe_mlir.compile(source, target=GPU_TARGET, options=options))


@pytest.mark.parametrize("path", ["examples/decoder.mlir", "test/python/loops.mlir"])
def test_linalg_kernels(path):
    options = {"gemm-plan": "rows:16"}
    assert_clean(compile_file(path, "cuda", **options))


@pytest.mark.parametrize(
    "path",
    [
        "examples/deepseek_v3_fp8.mlir",
        "examples/gpt_oss_20b_mxfp4.mlir",
        "test/Conversion/MoEToGPU/quantized-gemm.mlir",
    ],
)
def test_quantized_gemms(path):
    assert_clean(compile_file(path, "cuda"))


@pytest.mark.parametrize("scheme", ["int4_group128", "int8_channel"])
def test_integer_weights(scheme):
    """At these sizes, few rows take tiles of one and of two consumers."""
    a, offsets = random_matrix(8, 512), torch.arange(16, dtype=torch.int32)
    weight = random_weight(scheme, 16, 1920, 512)
    program = moe_mlir.trace(
        lambda a, w, offsets: moe_mlir.ops.grouped_gemm(a, w, offsets),
        a=a,
        w=weight,
        offsets=offsets,
    )
    assert_clean(moe_mlir.compile(program.source, target=GPU_TARGET))


@pytest.mark.parametrize("name", ["groups", "tensor"])
def test_quantizing_epilogues(name):
    chain = CHAINS[name]
    program = moe_mlir.trace(chain.run, **chain.rows(8), **chain.parameters())
    assert_clean(moe_mlir.compile(program.source, target=GPU_TARGET))


@pytest.mark.parametrize("name", QUANTIZATIONS)
def test_quantization_kernels(name):
    source = QUANTIZATIONS[name].source()
    assert_clean(moe_mlir.compile(source, target=GPU_TARGET))


@pytest.mark.parametrize(
    ("path", "chip"),
    [
        ("test/Tools/Inputs/layer.mlir", "sm_80"),
        ("test/Conversion/MoEToGPU/ampere.mlir", "sm_86"),
        ("test/Conversion/MoEToGPU/ampere.mlir", "sm_120"),
    ],
)
def test_ampere_and_later(path, chip):
    """A few small kernels. With --target=sm_80, the tests above take all others."""
    source, options = Path(__file__).parents[2] / path, {"gemm-plan": "rows:16"}
    executable = moe_mlir.compile(source, target=chip, options=options)
    assert not faults(executable.ptx, chip)


def test_a_stack_frame_is_noticed():
    ptx = """
    .version 8.0
    .target sm_90a
    .address_size 64
    .visible .entry indexes_an_array(.param .u64 data) {
      .local .align 4 .b8 array[1024];
      .reg .b64 %data, %element;
      .reg .b32 %value;
      ld.param.u64 %data, [data];
      ld.global.u64 %element, [%data];
      st.local.u32 [array], 1;
      ld.local.u32 %value, [%element];
      st.global.u32 [%data], %value;
      ret;
    }"""
    assert "stack frame" in faults(ptx)[0]
