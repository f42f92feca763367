"""compile() and the calling convention."""

import functools
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch

import moe_mlir
import reference
from inputs import TARGETS, Layer, on
from moe_mlir import (
    CompileError,
    CopyWarning,
    TensorSpec,
    _frameworks,
    _function,
    _program,
    ops,
)
from reference import assert_rows_close, same_bits

LAYER = Layer(hidden=64, inner=64)
TWO_FUNCTIONS = """
func.func @best(%logits: tensor<?x4xf32>) -> (tensor<?x1xf32>, tensor<?x1xi32>) {
  %w, %i = moe.topk_gating %logits k(1)
      : (tensor<?x4xf32>) -> (tensor<?x1xf32>, tensor<?x1xi32>)
  return %w, %i : tensor<?x1xf32>, tensor<?x1xi32>
}
func.func @ranking(%logits: tensor<?x4xf32>) -> tensor<?x4xi32> {
  %w, %i = moe.topk_gating %logits k(4)
      : (tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
  return %i : tensor<?x4xi32>
}
"""

pytestmark = pytest.mark.xdist_group("executable")
compile_layer = functools.cache(LAYER.compile)


@pytest.fixture
def layer(device):
    return compile_layer(device)


@pytest.fixture
def inputs(device):
    return on(device, *LAYER.inputs(21))


def test_signature(layer, device):
    function = layer.functions["layer"]
    assert layer.target == TARGETS[device]
    assert function.inputs[1] == TensorSpec("x", (None, 64), "bf16")
    assert [spec[1:] for spec in function.outputs] == [((None, 64), "bf16")]


def test_given_output_and_workspace(layer, inputs, device):
    out = torch.full_like(inputs[1], torch.nan)
    size = layer.workspace_size(*inputs)
    workspace = torch.randint(256, (size,), dtype=torch.uint8, device=device)
    assert layer(*inputs, out=out, workspace=workspace) is out
    assert_rows_close(out, LAYER.expected(*inputs), roundings=2)
    # What one call leaves in the workspace does not disturb the next.
    assert same_bits(layer(*inputs, workspace=workspace), out)


def test_inputs_are_left_alone(layer, inputs):
    copies = [tensor.clone() for tensor in inputs]
    layer(*inputs)
    assert all(map(same_bits, inputs, copies))


def test_small_workspace_is_refused(layer, inputs, device):
    size = 300
    with pytest.raises(ValueError, match="workspace must have at least"):
        layer(*inputs, workspace=torch.empty(size, dtype=torch.uint8, device=device))


def test_bound_inputs(layer, inputs):
    logits, x, w_gate_up, w_down = inputs
    want = layer(*inputs)
    bound = layer.bind(w_down=w_down, logits=logits, w_gate_up=w_gate_up)
    assert same_bits(bound(x), want)
    # The call follows a weight that has moved.
    w_down.data = 2 * w_down
    out = torch.full_like(x, torch.nan)
    assert bound(x, out=out) is out
    assert same_bits(out, 2 * want)

    with pytest.raises(TypeError, match=r"takes 1 inputs \(x\), not 2"):
        bound(logits, x)
    with pytest.raises(TypeError, match="layer has no input w, only logits, x,"):
        layer.bind(w=w_down)


@pytest.mark.usefixtures("ordinary_memory")
def test_a_workspace_from_dlpack_is_given_back():
    layer, inputs = compile_layer("cpu"), LAYER.inputs(21)
    size = layer.workspace_size(*inputs)
    want = layer(*inputs, workspace=torch.empty(size, dtype=torch.uint8))
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        got = layer(*inputs)
    assert same_bits(got, want)
    changes = [event.self_cpu_memory_usage for event in profile.function_events]
    assert size in changes
    assert sum(changes) == got.nbytes


@pytest.mark.parametrize("by_exchange", [True, False])
def test_usual_calls_take_the_short_way(layer, inputs, monkeypatch, by_exchange):
    want = layer(*inputs)
    if not by_exchange:  # As before PyTorch 2.10.
        monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, False)
    monkeypatch.setattr(_function, "launcher_of", _frameworks.launcher_of.__wrapped__)
    monkeypatch.delattr(moe_mlir.Function, "_run")
    inputs[-1] = torch.nn.Parameter(inputs[-1])
    workspace = want.new_empty(layer.workspace_size(*[t.detach() for t in inputs]))
    with torch.no_grad():
        assert same_bits(layer(*inputs), want)
        out = torch.full_like(want, torch.nan)
        assert same_bits(layer(*inputs, out=out, workspace=workspace), want)
    assert out._version == 1


def test_bad_output_is_refused(layer, inputs):
    x = inputs[1]
    with pytest.raises(ValueError, match="out"):
        layer(*inputs, out=x[:20].clone())
    with pytest.raises(TypeError, match="out"):
        layer(*inputs, out=x.half())
    with pytest.raises(ValueError, match="out must be contiguous"):
        layer(*inputs, out=x.T.contiguous().T)
    with pytest.raises(ValueError, match="out must hold 1 tensors, not 2"):
        layer(*inputs, out=(x.clone(), x.clone()))
    with pytest.raises(ValueError, match="overlap"):
        layer(*inputs, out=x)


def test_bad_input_is_named(layer, inputs):
    logits, x, w_gate_up, w_down = inputs
    with pytest.raises(TypeError, match="takes 4 inputs"):
        layer(logits, x)
    with pytest.raises(TypeError, match="w_down"):
        layer(logits, x, w_gate_up, w_down.half())
    with pytest.raises(ValueError, match="w_down"):
        layer(logits, x, w_gate_up, w_down[:7])
    with pytest.raises(ValueError, match="logits"):
        layer(logits[:20], x, w_gate_up, w_down)


def test_strided_input_is_copied_with_a_warning(layer, inputs):
    logits, x, w_gate_up, w_down = inputs
    with pytest.warns(CopyWarning, match="w_down") as caught:
        got = layer(logits, x, w_gate_up, w_down.mT.contiguous().mT)
    assert caught[0].filename == __file__
    assert same_bits(got, layer(*inputs))


@pytest.mark.filterwarnings("ignore::moe_mlir.CopyWarning")
def test_a_negated_view_keeps_its_sign(device):
    number = torch.tensor([[1 - 3j]], device=device)
    for _ in range(2):
        assert ops.activation(number.conj().imag, "relu2").item() == 9


@pytest.mark.filterwarnings("ignore::moe_mlir.CopyWarning")
def test_input_at_an_odd_address(layer, inputs):
    shifted = [torch.cat([t.new_zeros(1), t.flatten()])[1:].view_as(t) for t in inputs]
    assert same_bits(layer(*shifted), layer(*inputs))


def test_code_for_a_gpu_refuses_cpu_tensors():
    with pytest.raises(ValueError, match="sm_90a"):
        moe_mlir.compile(TWO_FUNCTIONS, target="sm_90a").functions["best"](
            torch.randn(2, 4)
        )


def test_default_target_is_the_best_device(monkeypatch):
    capability = torch.cuda.get_device_capability() if torch.cuda.is_available() else ()
    best = {(9, 0): "sm_90a"}.get(capability, "sm_80" if capability >= (8,) else "cpu")
    monkeypatch.delenv("MOE_GPU_TARGET", raising=False)
    assert moe_mlir.compile(TWO_FUNCTIONS).target == best


def test_several_functions_and_results(device):
    executable = moe_mlir.compile(TWO_FUNCTIONS, target=TARGETS[device])
    logits = torch.tensor([[0.0, 3, 1, 2]], device=device)
    with pytest.raises(TypeError, match="best, ranking"):
        executable(logits)
    best, ranking = executable.functions.values()
    del executable
    assert ranking(logits).tolist() == [[1, 3, 2, 0]]
    out = logits.new_zeros(1, 1), logits.new_zeros(1, 1).int()
    best(logits, out=out)
    assert_rows_close(out[0], reference.gating(logits, 1)[0])
    assert out[1].item() == 1


def test_loading_ahead_of_time(device):
    executable = moe_mlir.compile(TWO_FUNCTIONS, target=TARGETS[device])
    with pytest.raises(TypeError, match="device must be a GPU's number"):
        executable.load("cuda")
    executable.load(0)
    logits = torch.tensor([[0.0, 3, 1, 2]], device=device)
    assert executable.functions["ranking"](logits).tolist() == [[1, 3, 2, 0]]


def test_kernels_outlive_their_executable(device):
    inputs = on(device, *LAYER.inputs(300))
    got = LAYER.compile(device)(*inputs)
    moe_mlir.unload_released_kernels()
    assert_rows_close(got, LAYER.expected(*inputs), roundings=2)


@pytest.mark.gpu
def test_dropping_an_executable_spares_a_capture():
    executable, inputs = LAYER.compile("cuda"), on("cuda", *LAYER.inputs(21))
    got, graph = executable(*inputs), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        del executable
        doubled = 2 * got
    graph.replay()
    assert same_bits(doubled, 2 * got)


def test_calls_from_several_threads():
    layer, jobs = compile_layer("cpu"), [LAYER.inputs(n) for n in [1, 30, 200, 90] * 4]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: layer(*inputs), jobs))
    for got, inputs in zip(results, jobs, strict=True):
        assert same_bits(got, layer(*inputs))


def test_python_runs_while_another_thread_compiles(monkeypatch):
    monkeypatch.setenv("MOE_CACHE_DIR", "")
    with ThreadPoolExecutor() as pool:
        compiling, turns = pool.submit(LAYER.compile, "cpu"), 0
        while wait([compiling], timeout=1e-4).not_done:
            turns += 1
    assert compiling.result().target == "cpu"
    assert turns > 10


def test_ops_compile_once_for_all_token_counts():
    before = _program.compile_once.cache_info().misses
    for tokens in [1, 0, 77]:
        ops.topk_gating(torch.randn(tokens, 11), 5)
    assert _program.compile_once.cache_info().misses == before + 1


def test_remarks_are_given_on_request():
    assert compile_layer("cpu").remarks == ""
    assert "dispatch_ffn_combine" in LAYER.compile("cpu", remarks=True).remarks


def test_diagnostics_locate_the_fault(tmp_path):
    path = tmp_path / "gate.mlir"
    path.write_text(TWO_FUNCTIONS.replace("k(4)", "k(5)"))
    with pytest.raises(CompileError, match=r"gate\.mlir:8:\d+: error: .*\bk\b"):
        moe_mlir.compile(path, target="cpu")


@pytest.mark.parametrize("source", ["", "func.func @", b"\xff\xfe\0", b"ML\xefR\x01"])
def test_source_that_is_not_a_program(source):
    with pytest.raises(CompileError, match="error"):
        moe_mlir.compile(source, target="cpu")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"source": 3}, TypeError, "source"),
        ({"target": None}, TypeError, "target"),
        ({"target": "sm_1"}, ValueError, "sm_1"),
        ({"options": "fuse=false"}, TypeError, "options"),
        ({"options": {1: 2}}, TypeError, "names in options must be strings, not 1"),
        ({"source": "layer.mlir"}, CompileError, r"pathlib.Path\('layer.mlir'\)"),
        ({"options": {"fusion": True}}, ValueError, "fusion"),
    ],
)
def test_bad_arguments_of_compile(arguments, error, message):
    with pytest.raises(error, match=message):
        moe_mlir.compile(**{"source": TWO_FUNCTIONS, "target": "cpu"} | arguments)
