"""Writes the tensor files that moe-run is tested on, and checks what it writes.

Usage: tensor_files.py COMMAND, in a scratch directory.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn
from safetensors.numpy import load_file, save_file

X = np.array([[1, 2, 3], [4, 5, -6.5]], np.float32)
MANY = {
    "b": np.array([1.5, -256, np.inf], bfloat16),
    "h": np.arange(12, dtype=np.float16).reshape(2, 3, 2) / 4,
    "i": np.array([-7, 2**31 - 1], np.int32),
    "l": np.array(-(2**60) - 1, np.int64),
}


def write_npy(name, header, data=b""):
    length = struct.pack("<H", len(header))
    Path(name).write_bytes(b"\x93NUMPY\1\0" + length + header.encode() + data)


def write_safetensors(name, header, data=b""):
    text = header if isinstance(header, str) else json.dumps(header)
    Path(name).write_bytes(struct.pack("<Q", len(text)) + text.encode() + data)


def write_valid():
    np.save("x.npy", X)
    np.save("fortran.npy", np.asfortranarray(X))
    np.save("big-endian.npy", X.astype(">f4"))
    np.save("no-rows.npy", X[:0])
    for version in (2, 3):
        with open(f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, X, version=(version, 0))
    header = '{"shape":(2L,3L),"fortran_order":False,"descr":"<f4"}\n'
    write_npy("other-writer.npy", header, X.tobytes())
    save_file({"anything": X}, "single.safetensors")
    checkpoint = {"model.mlp:x": X, "mask": np.array([True])}
    save_file(checkpoint, "checkpoint.safetensors", metadata={"note": '[{"' * 99})

    np.save("codes.npy", np.array([448, -0.5, 2**-9], float8_e4m3fn))
    np.save("scales.npy", np.uint8([125, 130]))

    save_file(MANY, "many.safetensors")
    for name, array in MANY.items():
        np.save(f"{name}.npy", array)
    np.save("h.npy", np.asfortranarray(MANY["h"].astype(">f2")))


def write_invalid():
    write_valid()
    npy = Path("x.npy").read_bytes()
    Path("empty.npy").write_bytes(b"")
    Path("cut-magic.npy").write_bytes(npy[:4])
    Path("cut-header.npy").write_bytes(npy[:40])
    Path("cut-data.npy").write_bytes(npy[:-1])
    Path("twice.npy").write_bytes(npy + npy)
    Path("version4.npy").write_bytes(npy[:6] + b"\4" + npy[7:])
    Path("text.npy").write_text("1,2,3\n4,5,6\n")
    np.savez("archive.npz", x=X)
    np.save("f64.npy", X.astype(np.float64))
    np.save("u32.npy", X.view(np.uint32))
    np.save("transposed.npy", X.T)
    np.save("flat.npy", X.ravel())
    np.save("records.npy", np.zeros(2, [("a", "f4")]))
    header = "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, 3)}"
    write_npy("huge.npy", header % 2**62)
    write_npy("negative.npy", header % -1)

    safetensors = Path("single.safetensors").read_bytes()
    Path("cut-header.safetensors").write_bytes(safetensors[:20])
    Path("cut-data.safetensors").write_bytes(safetensors[:-1])
    Path("long.safetensors").write_bytes(safetensors + b"\0")
    Path("lfs.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    write_safetensors("syntax.safetensors", '{"x": }')
    write_safetensors("deep.safetensors", '{"x": ' + "[" * 10**6)
    entry = {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}
    for name, change in {
        "size": {"shape": [3, 3]},
        "negative": {"shape": [-2, -3]},
        "backwards": {"data_offsets": [24, 0]},
        "field": {"shape": "2x3"},
    }.items():
        write_safetensors(f"{name}.safetensors", {"x": entry | change}, X.tobytes())


def check_outputs():
    saved = load_file("out.safetensors")
    assert len(saved) == len(MANY)
    for index, expected in enumerate(MANY.values()):
        npy = np.load(f"out{index}.npy")
        if expected.dtype == bfloat16:
            npy = npy.view(bfloat16)
        for actual in (saved[f"result{index}"], npy):
            np.testing.assert_array_equal(actual, expected, strict=True)


def write_layer():
    random = np.random.default_rng(0)
    inputs = {
        "x": random.normal(size=(9, 64)).astype(bfloat16),
        "ids": random.integers(4, size=(9, 2)),
        "weights": random.random((9, 2), np.float32),
        "w_gate_up": (random.normal(size=(4, 64, 64)) / 8).astype(bfloat16),
        "w_down": (random.normal(size=(4, 64, 32)) / 6).astype(bfloat16),
    }
    save_file(inputs, "layer.safetensors")
    np.save("x.npy", inputs["x"])
    np.save("five-ids.npy", inputs["ids"][:5])


def check_layer():
    inputs = load_file("layer.safetensors")
    ids = inputs.pop("ids")
    wide = {name: array.astype(np.float64) for name, array in inputs.items()}
    gate_up = np.einsum("tknh,th->tkn", wide["w_gate_up"][ids], wide["x"])
    inner = np.tanh(gate_up[..., :32]) * gate_up[..., 32:]
    expected = np.einsum("tkhi,tki,tk->th", wide["w_down"][ids], inner, wide["weights"])
    actual = np.load("y.npy").view(bfloat16).astype(np.float64)
    error = np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert error.max() < 1e-2, error


def check_random():
    saved = load_file("random.safetensors")
    x, weight, offsets, ids, weights = (saved[f"result{i}"] for i in range(5))
    assert x.shape == (1000, 256)
    for array, deviation in ((x, 1), (weight, 1 / 16)):
        values = array.astype(np.float64) / deviation
        assert abs(values.mean()) < 0.02
        assert abs(values.std() - 1) < 0.02
    assert len(np.unique(x, axis=0)) == len(x)
    assert (np.diff(offsets, prepend=0) > 0).all()
    assert offsets[-1] == len(x)
    assert set(ids.ravel()) == set(range(5))
    assert all(len(set(row)) == len(row) for row in ids)
    assert weights.min() >= 0
    assert abs(weights.sum(axis=1).mean() - 1) < 0.05


def check_random_options():
    saved = load_file("options.safetensors")
    router, bias, given, ids, expert_map = (saved[f"result{i}"] for i in range(5))
    assert abs(router.astype(np.float64).std() * 16 - 1) < 0.02
    assert 0.005 < bias.std() < 0.02
    assert set(given.ravel()) == set(range(64))
    assert set(ids.ravel()) == set(range(12))
    assert sorted(expert_map) == [-1] * 9 + [0, 1, 2]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
