"""Each strategy as real processes, against the result of one device."""

import contextlib
import functools
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import torch.distributed as dist

import moe_mlir
import rank_cases as cases
from moe_mlir.distributed import Communicator, branch_parallel, guidance_mix, guided
from mpi_settings import MPI_ENVIRONMENT

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")

ROOT = Path(__file__).parents[2]
WORKER = [sys.executable, str(ROOT / "test/python/rank_worker.py")]
ENVIRONMENT = {
    "MOE_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    **MPI_ENVIRONMENT,
    # With these, and an NCCL_HOSTID each, two ranks can share one GPU.
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_P2P_DISABLE": "1",
    "NCCL_SHM_DISABLE": "1",
}


def launch(commands, seconds):
    """Runs pairs of arguments and environment until one fails or the time is up."""
    processes = [
        subprocess.Popen(
            command, env=os.environ | ENVIRONMENT | own, start_new_session=True
        )
        for command, own in commands
    ]
    try:
        deadline = time.monotonic() + seconds
        while None in (codes := [p.poll() for p in processes]) and not any(codes):
            assert time.monotonic() < deadline, "the ranks did not finish"
            time.sleep(0.05)
        return not any(codes)
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def run_ranks(engine, size, folder, jobs):
    """Whether the job succeeded, and each rank's records."""
    command = [*WORKER, engine, str(folder), *jobs]
    if engine == "mpi":
        passed = launch([(["mpirun", "-n", str(size), *command], {})], 240)
    else:
        ranks = [{"RANK": str(i), "NCCL_HOSTID": f"rank{i}"} for i in range(size)]
        passed = launch([(command, own) for own in ranks], 30)
    files = [folder / f"{rank}.pickle" for rank in range(size)]
    return passed, [pickle.loads(f.read_bytes()) if f.exists() else {} for f in files]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(n, marks=pytest.mark.xdist_group(f"ranks{n}")) for n in cases.CASES
    ],
)
def records(request, tmp_path_factory):
    jobs = [*cases.CASES[request.param], "branch"]
    folder = tmp_path_factory.mktemp("ranks")
    passed, found = run_ranks("mpi", request.param, folder, jobs)
    assert passed
    return found


@functools.cache
def compile_for_one_device(layer):
    return moe_mlir.compile(cases.LAYERS[layer].source, target="cpu")


def assert_rows_close(actual, expected, tolerance):
    assert actual.shape == expected.shape
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    error = np.linalg.norm(actual - expected, axis=-1)
    assert (error <= tolerance * np.linalg.norm(expected, axis=-1)).all()


def model_traffic(case, inputs, counts):
    """Each rank's bytes sent, received and all-reduced, as docs/ranks.md has them."""
    layer, ranks = cases.LAYERS[case.layer], len(counts)
    if case.strategy in ("all-reduce", "tensor"):
        return [[0, 0, sum(counts) * layer.combine_bytes]] * ranks

    # rows[i, j] go from rank i to rank j, and as many come back.
    rows, header = np.outer(counts, np.ones(ranks, int)), 0
    if "max_tokens" in case.options:
        rows[:] = case.options["max_tokens"]
    elif case.strategy == "all-to-all":
        parts = case.options.get("tensor_ranks", 1)
        runs = np.array_split(range(cases.EXPERTS), ranks // parts)
        places = [place for place, run in enumerate(runs) for _ in run]
        places = np.array(case.options.get("placement", places))
        places = places[inputs["map"]] if "map" in inputs else places
        rows[:], header = 0, 4 * (ranks - 1)
        for home, ids in zip(
            np.repeat(range(ranks), counts), inputs["ids"], strict=True
        ):
            for place in {places[i] for i in ids if 0 <= i < cases.EXPERTS}:
                rows[home, place * parts : (place + 1) * parts] += 1
    np.fill_diagonal(rows, 0)
    sent = rows * layer.dispatch_bytes + rows.T * layer.combine_bytes
    return [
        [sent[i].sum() + header, sent[:, i].sum() + header, 0] for i in range(ranks)
    ]


def check_layer(records, name, tolerance=2.5e-3):
    case = cases.CASES[len(records)][name]
    members = [records[rank] for rank in case.group or range(len(records))]
    for batch, (counts, skewed) in cases.list_batches(len(members)).items():
        inputs = cases.LAYERS[case.layer].draw(sum(counts), skewed)
        expected = compile_for_one_device(case.layer)(*inputs.values())
        assert np.isfinite(expected).all()
        assert expected.any() or not sum(counts)
        results, traffic = zip(
            *(member[name, batch] for member in members), strict=True
        )
        if case.strategy in ("all-gather", "all-to-all"):
            assert list(map(len, results)) == counts
            results = [np.concatenate(results)]
        for result in results:
            assert_rows_close(result, expected, tolerance)
            assert np.array_equal(result, results[0])
        assert list(traffic) == model_traffic(case, inputs, counts)


def mix(c, u, scale, normalization=0, rescale=0):
    c, u = np.asarray(c, np.float64), np.asarray(u, np.float64)
    y = u + scale * (c - u)
    if normalization:
        y *= min(1, normalization * np.linalg.norm(c) / np.linalg.norm(y))
    if rescale:
        ratio = c.std(1, ddof=1, keepdims=True) / y.std(1, ddof=1, keepdims=True)
        y = rescale * y * ratio + (1 - rescale) * y
    return y


def check_branch_results(results, count):
    x, scale, *texts = cases.draw_branch_inputs(count)
    pairs = [(x * text, text[1:4].astype(np.float16)) for text in texts]
    (c, c2), (u, u2), *others = pairs
    assert_rows_close(results[0], mix(c, u, scale, 1.5, 0.7), 1e-5)
    assert_rows_close(results[1], mix(c2, u2, scale), 2.5e-3)
    for actual, expected in zip(results[2:], sum(others, ()), strict=True):
        assert np.array_equal(actual, expected)


def check_branches(records):
    for count, _ in cases.BRANCH_CASES[len(records)]:
        for record in records:
            check_branch_results(record["branch", count], count)


@needs_mpi
@pytest.mark.parametrize("name", cases.CASES[2])
def test_strategy_matches_one_device(records, name):
    check_layer(records, name)


@needs_mpi
def test_branches_reach_every_rank(records):
    check_branches(records)


def test_branches_on_one_device():
    function = moe_mlir.compile(cases.branch_source(3), target="cpu")
    check_branch_results(function(*cases.draw_branch_inputs(3)), 3)


@needs_mpi
def test_every_rank_hears_of_a_mistake(records):
    for record in records:
        assert "axis 0 of input 0 is 2, but on rank 1 " in record["error", "sizes"]
        if ("fixed", "uneven") in record:
            assert "more tokens than max-tokens=12" in record["error", "room"]
        if len(records) == 2:
            assert record["error", "placement"] == (
                "the ranks disagree: on rank 0 of the group the placement is "
                "0,1,0,1,0,1,0, but on rank 1 the placement is 0,0,0,0,1,1,1"
            )


@pytest.mark.parametrize(
    "engine",
    [pytest.param("mpi", marks=needs_mpi), pytest.param("nccl", marks=pytest.mark.gpu)],
)
def test_silent_peer_is_no_hang(engine, tmp_path):
    passed, (record, _) = run_ranks(engine, 2, tmp_path, ["stall"])
    assert not passed
    assert record["sum"] == [2] * 4
    assert "another rank has not answered in 2 s" in record["timeout"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*cases.CASES[2], "branch"])
def test_two_ranks_on_one_gpu(name, tmp_path):
    passed, found = run_ranks("nccl", 2, tmp_path, [name])
    assert passed
    if name == "branch":
        check_branches(found)
        return
    # A GEMM on the GPU may round dequantized values to 16 bits.
    quantized = cases.CASES[2][name].layer in ("fp8", "nvfp4")
    check_layer(found, name, 1e-2 if quantized else 2.5e-3)
    for record in found if name != "all-to-all" else ():
        assert np.array_equal(record[name, "graph"], record[name, "uneven"][0])


def test_torchrun_example(capfd):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command = [*torchrun, "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    command += [str(ROOT / "examples/expert_parallel.py")]
    assert launch([(command, {"CUDA_VISIBLE_DEVICES": ""})], 240)
    assert capfd.readouterr().out.count("matches one device") == 2


def call_branches_of_any_function(rank, store):
    os.environ.update(ENVIRONMENT)
    limit = timedelta(seconds=60)
    dist.init_process_group("gloo", store, limit, world_size=3, rank=rank)
    ran = []

    def predict(seed):
        ran.append(seed)
        random = torch.Generator().manual_seed(seed)
        return torch.randn(2, 8, generator=random), torch.full((seed,), 2.0).bfloat16()

    for branches in ([3, 0], [1, 2, 3, 4, 5]):
        ran.clear()
        results = branch_parallel(predict, branches)
        assert ran == branches[rank::3]
        torch.testing.assert_close(
            results, list(map(predict, branches)), rtol=0, atol=0
        )

    grid = torch.arange(12.0).view(3, 4)
    views = [grid[:, 1], grid[:1, 2], grid[1, 1].expand(1), (grid * 1j).conj()]
    torch.testing.assert_close(branch_parallel(lambda view: view, views), views)

    with pytest.raises(ZeroDivisionError if rank == 1 else RuntimeError, match="zero"):
        branch_parallel(lambda divisor: torch.tensor(1 / divisor), [1, 0])

    pair = dist.new_group([0, 2])
    for all_reduce in (False, True) if rank != 1 else ():
        options = {"normalization": 1.5, "rescale": 0.7, "all_reduce": all_reduce}
        first, second = guided(
            lambda seed: (predict(seed)[0],) * 2, 1, 2, 4.5, group=pair, **options
        )
        c, u = predict(1)[0].numpy(), predict(2)[0].numpy()
        assert_rows_close(first.numpy(), mix(c, u, 4.5, 1.5, 0.7), 1e-5)
        assert_rows_close(second.numpy(), mix(c, u, 4.5), 1e-5)
    dist.barrier()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_branches_of_any_function(tmp_path):
    # Forks need not import PyTorch again.
    ranks = [
        multiprocessing.get_context("fork").Process(
            target=call_branches_of_any_function,
            args=(rank, f"file://{tmp_path}/store"),
            daemon=True,
        )
        for rank in range(3)
    ]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join(90)
    assert [process.exitcode for process in ranks] == [0] * 3


def test_device_zero_is_a_gpu(monkeypatch):
    monkeypatch.setattr(moe_mlir._native, "Communicator", Mock())
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(dist, "broadcast_object_list", Mock())
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    try:
        assert Communicator.from_torch().device is None
        assert Communicator.from_torch(device=0).device == 0
    finally:
        dist.destroy_process_group()


def test_mix_keeps_double_precision():
    c, u = torch.randn(2, 3, 8, dtype=torch.float64)
    y = guidance_mix(c, u, 4.5, normalization=1.5, rescale=0.7)
    assert_rows_close(y.numpy(), mix(c.numpy(), u.numpy(), 4.5, 1.5, 0.7), 1e-12)


def test_mix_of_zeros_is_zero():
    zeros = torch.zeros(2, 4)
    assert not guidance_mix(zeros, zeros, 3.0, normalization=1.0).any()
