"""A layer under load, and after errors."""

import functools
import resource
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest
import torch

from inputs import Layer, on
from reference import assert_rows_close, same_bits

pytestmark = pytest.mark.xdist_group("load")

LAYER = Layer(16, 4)


@functools.cache
def compiled(device, **options):
    return LAYER.compile(device, **options)


def memory_in_use():
    """In bytes: the process's, the whole GPU's, and what PyTorch has of that."""
    torch.cuda.synchronize()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    free, total = torch.cuda.mem_get_info()
    return pages * resource.getpagesize(), total - free, torch.cuda.memory_reserved()


def assert_no_leak(work, rounds):
    """A leak shows in every round. Other processes on the GPU show only in some."""
    sizes = []
    for _ in range(rounds):
        work()
        sizes.append(memory_in_use())
    host, gpu, pytorch = torch.tensor(sizes).diff(dim=0).T
    assert host.min() < 2**16, sizes
    assert gpu.min() <= 0, sizes
    assert not pytorch.any(), sizes


@pytest.mark.gpu
@pytest.mark.usefixtures("ordinary_memory")
@pytest.mark.parametrize("bound", [False, True], ids=["plain", "bound"])
def test_eight_threads_on_their_own_streams(bound):
    matrices = LAYER.inputs(1)[2:]
    batches = [LAYER.inputs(n)[:2] for n in (1, 2, 16, 30, 200, 300, 1000, 3000)]
    jobs = [on("cuda", *inputs) for inputs in batches]
    w_gate_up, w_down = on("cuda", *matrices)

    def layer(logits, x):
        return compiled("cuda")(logits, x, w_gate_up, w_down)

    wanted = [layer(*inputs) for inputs in jobs]
    for got, inputs in zip(wanted, batches, strict=True):
        assert_rows_close(got, LAYER.expected(*inputs, *matrices), roundings=2)
    if bound:
        layer = compiled("cuda").bind(w_gate_up=w_gate_up, w_down=w_down)
    streams = [torch.cuda.Stream() for _ in jobs]

    def run(inputs, want, stream):
        with torch.cuda.stream(stream):
            differs = torch.zeros_like(want, dtype=torch.bool)
            for _ in range(150):
                got = layer(*inputs)
                differs |= got != want
                got.fill_(torch.nan)
                del got
            return differs.any().item()

    def run_all():
        assert not any(pool.map(run, jobs, wanted, streams))

    with ThreadPoolExecutor(len(jobs)) as pool:
        assert_no_leak(run_all, rounds=8)


@pytest.mark.gpu
def test_a_graph_replays_100000_times():
    layer, inputs = compiled("cuda"), on("cuda", *LAYER.inputs(20))
    want = layer(*inputs)
    differs = want != want
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        # Each replay poisons its result and workspace anew.
        differs |= layer(*inputs) != want

    def replay():
        for _ in range(10_000):
            graph.replay()

    assert_no_leak(replay, rounds=10)
    assert not differs.any()


@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])
def test_the_workspace_grows_no_faster_than_the_tokens(device, fuse):
    logits, x, *matrices = on(device, *LAYER.inputs(1))

    def size(tokens):
        rows = (t.new_empty(tokens, t.shape[1]) for t in (logits, x))
        return compiled(device, fuse=fuse).workspace_size(*rows, *matrices)

    for first in 1, 2, 3, 5, 7:
        sizes = [size(first * 10**power) for power in range(6)]
        assert all(less <= more <= 11 * less for less, more in pairwise(sizes)), sizes


class TestAfterAnError:
    @pytest.fixture
    def inputs(self, device):
        """Once the test has had its error, they must give the result of before."""
        inputs = on(device, *LAYER.inputs(50))
        want = compiled(device)(*inputs)
        yield inputs
        assert same_bits(compiled(device)(*inputs), want)

    def test_a_short_workspace(self, device, inputs):
        out, workspace = torch.ones_like(inputs[1]), inputs[1].new_ones(8)
        with pytest.raises(ValueError, match="workspace must have at least"):
            compiled(device)(*inputs, out=out, workspace=workspace)
        assert (out == 1).all()
        assert (workspace == 1).all()

    def test_a_wrong_dtype(self, device, inputs):
        logits, x, *matrices = inputs
        with pytest.raises(TypeError, match="'x'"):
            compiled(device)(logits, x.half(), *matrices)

    @pytest.mark.gpu
    @pytest.mark.parametrize("device", ["cuda"])
    def test_a_wrong_device(self, inputs):
        with pytest.raises(ValueError, match="w_down is on cpu"):
            compiled("cuda")(*inputs[:-1], inputs[-1].cpu())
        with pytest.raises(ValueError, match="workspace is on cpu"):
            compiled("cuda")(*inputs, workspace=torch.empty(2**20))
        with pytest.raises(ValueError, match="'logits' is on the CPU"):
            compiled("cuda")(*on("cpu", *inputs))
        with pytest.raises(ValueError, match="'logits' is on GPU 0"):
            compiled("cpu")(*inputs)

    @pytest.mark.gpu
    @pytest.mark.parametrize("device", ["cuda"])
    def test_no_memory_for_the_workspace(self, inputs):
        wide = Layer(experts=8, k=8, hidden=8, inner=2**16)
        with pytest.raises(torch.OutOfMemoryError):
            wide.compile("cuda")(*on("cuda", *wide.inputs(2**19)))
