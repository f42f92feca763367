"""Every layout of the experts' weights, with every other option of the fused op.

A CopyWarning is an error in all tests, so the transposed views are read in place.
"""

import pytest
import torch

import reference
from inputs import (
    DTYPES,
    FEW_TOKEN_COUNTS,
    Layer,
    describe,
    on,
    options_on,
    random_expert_map,
    random_indices,
    random_matrix,
    skip_f32_gemm_on_gpu,
    stored_transposed,
)
from moe_mlir import CopyWarning, ops
from reference import assert_rows_close, exact

ROUNDINGS = 2

# Whole tiles, multiples of 8 that fill no tile, and odd sizes.
WHOLE = {"hidden": 256, "inner": 256, "experts": 4}
RAGGED = {"hidden": 200, "inner": 136, "experts": 6, "k": 3}
ODD = {"hidden": 75, "inner": 43, "experts": 5, "k": 3}


def arrange(layer, layout, transposed, w_gate_up, w_down, b_gate_up=None, b_down=None):
    """The arguments that hold these parameters in `layout`."""
    tensors = {"w_down": w_down, "b_down": b_down}
    for kind, packed in ("w", w_gate_up), ("b", b_gate_up):
        if packed is not None and layout == "separate":
            packed, tensors[f"{kind}_up"] = (t.contiguous() for t in packed.chunk(2, 1))
        if packed is not None and layout == "interleaved":
            packed = torch.stack(packed.chunk(2, 1), 2).flatten(1, 2)
        tensors[f"{kind}_gate_up"] = packed
    if transposed:
        tensors |= {n: stored_transposed(t) for n, t in tensors.items() if n[0] == "w"}
    limited = layer.activation == "clamped"
    return tensors | {
        "interleaved": layout == "interleaved",
        "activation": "swiglu" if limited else layer.activation,
        "swiglu_limit": 1.0 if limited else 0.0,
    }


def case(sizes, layout, transposed, options=None, sanitizer=False, **fields):
    layer, options = Layer(**sizes | fields), options or {}
    name = [str(layer), layout, "transposed" * transposed, describe(options)]
    return pytest.param(
        *(layer, layout, transposed, options),
        id="-".join(filter(None, name)),
        marks=[pytest.mark.sanitizer] * sanitizer,
    )


ON_INPUT = {"weight_on_input": True}
MAPPED = {"expert_map": "int32"}
BY_CHOICE = {"capacity": 100, "order": "choice_major"}
ALL = ON_INPUT | MAPPED | BY_CHOICE | {"addend": "bf16"}


@pytest.mark.parametrize(
    ("layer", "layout", "transposed", "options"),
    [
        case(WHOLE, "halves", False, MAPPED, activation="clamped"),
        case(WHOLE, "halves", True, ON_INPUT, k=1),
        case(WHOLE, "interleaved", False, {"addend": "f32"}, dtype="f16"),
        case(WHOLE, "interleaved", True, bias="bf16", activation="clamped"),
        case(WHOLE, "separate", False, {"capacity": 130}, bias="f32"),
        case(WHOLE, "separate", True, activation="geglu_tanh"),
        case(WHOLE, "halves", True, BY_CHOICE, activation="relu2"),
        case(RAGGED, "halves", False, ALL, bias="bf16", sanitizer=True),
        case(RAGGED, "halves", True, {"unweighted": True} | BY_CHOICE, bias="f32"),
        case(RAGGED, "interleaved", False, ON_INPUT, bias="f32"),
        case(RAGGED, "interleaved", True, MAPPED, dtype="f16", sanitizer=True),
        case(RAGGED, "separate", False, {"expert_map": "int64"}, activation="geglu"),
        case(RAGGED, "separate", True, ALL, bias="bf16", sanitizer=True),
        case(RAGGED, "halves", True, ON_INPUT, bias="bf16", activation="relu2"),
        case(ODD, "halves", True, {"capacity": 1}, dtype="f16", bias="f16"),
        case(ODD, "interleaved", False, {"unweighted": True} | MAPPED, bias="bf16"),
        case(ODD, "interleaved", True, ALL, sanitizer=True),
        case(ODD, "separate", False, ON_INPUT, bias="f32"),
        case(ODD, "separate", True, {"addend": "f32"}, dtype="f32", bias="f32"),
        case(ODD, "separate", True, hidden=64, inner=36),
        case(ODD, "halves", True, activation="relu2", hidden=36, inner=64),
        case(WHOLE, "interleaved", True, hidden=1024, inner=576, experts=2, k=1),
        case(RAGGED, "halves", False, MAPPED, hidden=16, inner=16, experts=700, k=20),
    ],
)
def test_routed_experts(device, layer, layout, transposed, options):
    skip_f32_gemm_on_gpu(device, layer.dtype)
    parameters = *layer.matrices(), *layer.biases()
    arguments = options_on(device, **arrange(layer, layout, transposed, *parameters))
    routing = {name: options[name] for name in BY_CHOICE if name in options}
    limit = layer.experts
    if "expert_map" in options:
        integer = getattr(torch, options["expert_map"])
        routing["expert_map"], limit = random_expert_map(limit, integer), 2 * limit
    on_input = "weight_on_input" in options

    for tokens in FEW_TOKEN_COUNTS:
        x = torch.randn(tokens, layer.hidden).to(DTYPES[layer.dtype])
        ids = random_indices((tokens, layer.k), limit)
        kept = reference.kept_ids(ids, layer.experts, **routing)
        # Nothing of a slot that is skipped or dropped may reach the result.
        x[(kept < 0).all(-1)] = torch.nan
        weights = (torch.rand(ids.shape) + 0.25).where(kept >= 0, torch.nan)
        if "unweighted" in options:
            weights = None
        want = reference.experts(
            *(x, kept, weights, *parameters),
            activation=layer.activation,
            weight_on_input=on_input,
        )
        addend = None
        if "addend" in options:
            addend = (torch.randn(x.shape) / 4).to(DTYPES[options["addend"]])
            want += exact(addend)
        got = ops.dispatch_ffn_combine(
            *on(device, x, ids, weights),
            **arguments,
            **options_on(device, **routing, addend=addend, weight_on_input=on_input),
        )
        assert_rows_close(got, want, ROUNDINGS)


@pytest.mark.parametrize(
    ("layer", "layout", "transposed", "options"),
    [
        case(WHOLE, "halves", False),
        case(WHOLE, "separate", False, {"gated": True, "addend": "bf16"}),
        case(RAGGED, "interleaved", True, {"weights": True}, bias="f32", dtype="f16"),
        case(RAGGED, "halves", False, {"addend": "f32"}, activation="relu2"),
        case(RAGGED, "separate", True, {"weights": True} | ON_INPUT, bias="bf16"),
        case(ODD, "separate", False, {"gated": True, "addend": "bf16"}, sanitizer=True),
    ],
)
def test_shared_expert(device, layer, layout, transposed, options):
    parameters = [t[:1] for t in (*layer.matrices(), *layer.biases())]
    arguments = {
        name: value[0] if isinstance(value, torch.Tensor) else value
        for name, value in arrange(layer, layout, transposed, *parameters).items()
    }
    on_input = arguments["weight_on_input"] = "weight_on_input" in options
    for tokens in FEW_TOKEN_COUNTS:
        x = torch.randn(tokens, layer.hidden).to(DTYPES[layer.dtype])
        weights = torch.ones(tokens, 1)
        if "weights" in options:
            weights = arguments["weights"] = torch.rand(tokens, 1) + 0.25
        if "gated" in options:
            gate = arguments["w_output_gate"] = random_matrix(1, layer.hidden)
            weights = (exact(x) @ exact(gate).T).sigmoid()
        want = reference.experts(
            *(x, torch.zeros(tokens, 1).long(), weights, *parameters),
            activation=layer.activation,
            weight_on_input=on_input,
        )
        if "addend" in options:
            arguments["addend"] = (torch.randn(x.shape) / 4).to(
                DTYPES[options["addend"]]
            )
            want += exact(arguments["addend"])
        got = ops.shared_expert(x.to(device), **options_on(device, **arguments))
        assert_rows_close(got, want, ROUNDINGS)


@pytest.mark.xdist_group("experts")
def test_one_matrix_of_two_transposed_is_copied(device):
    layer = Layer()
    *operands, w_down = *layer.tokens(9), *layer.matrices()
    with pytest.warns(CopyWarning, match="w_down") as caught:
        got = ops.dispatch_ffn_combine(
            *on(device, *operands, stored_transposed(w_down))
        )
    assert caught[0].filename == __file__
    assert_rows_close(got, reference.experts(*operands, w_down), ROUNDINGS)


@pytest.mark.parametrize(
    ("n", "k", "dtype", "padding", "transposed"),
    [
        (256, 512, "bf16", None, True),
        (37, 21, "f16", None, True),
        (256, 128, "bf16", 130, False),
        (200, 72, "f16", 9, True),
        pytest.param(37, 21, "bf16", 300, False, marks=pytest.mark.sanitizer),
    ],
)
def test_grouped_gemm(device, n, k, dtype, padding, transposed):
    w, bias = random_matrix(6, n, k, dtype=dtype), torch.randn(6, n)
    w = stored_transposed(w) if transposed else w
    for rows in FEW_TOKEN_COUNTS:
        offsets = torch.randint(rows + 1, (6,), dtype=torch.int32).sort().values
        offsets[3] = -5
        a = torch.randn(*((6, padding) if padding else (rows,)), k).to(w.dtype)
        gemm = reference.padded_gemm if padding else reference.grouped_gemm
        want = gemm(a, w, offsets, bias)
        a[(want == 0).all(-1)] = torch.nan
        got = ops.grouped_gemm(*on(device, a, w, offsets), bias=bias.to(device))
        assert_rows_close(got, want)


@pytest.mark.parametrize(
    ("n", "k", "dtypes", "bias_dtype", "transposed"),
    [
        (384, 512, ("bf16", "bf16", "bf16"), None, False),
        (200, 72, ("f16", "f16", "f16"), "f16", True),
        (128, 1024, ("bf16", "bf16", "f32"), "f32", False),
        (60, 264, ("bf16", "f32", "f32"), None, False),
        (37, 21, ("f16", "f32", "f32"), "f16", True),
        pytest.param(7, 75, ("bf16",) * 3, "f32", False, marks=pytest.mark.sanitizer),
    ],
    ids=str,
)
def test_linear(device, n, k, dtypes, bias_dtype, transposed):
    w = random_matrix(n, k, dtype=dtypes[1])
    w = stored_transposed(w) if transposed else w
    bias = bias_dtype and torch.randn(n).to(DTYPES[bias_dtype])
    options = options_on(device, bias=bias, float32=dtypes[2] == "f32")
    for leading in [(0, 2), (1, 1), (2, 3), (3, 11), (1, 300), (3, 700)]:
        x = torch.randn(*leading, k).to(DTYPES[dtypes[0]])
        got = ops.linear(*on(device, x, w), **options)
        assert got.dtype == DTYPES[dtypes[2]]
        want = exact(x) @ exact(w).T
        assert_rows_close(got, want if bias is None else want + exact(bias))


@pytest.mark.parametrize("layout", ["interleaved", "separate"])
@pytest.mark.parametrize(("inner", "dtype"), [(256, "bf16"), (37, "f32")])
def test_activation(device, layout, inner, dtype):
    for tokens in [0, 1, 300]:
        gate, up = (torch.randn(2, tokens, inner) * 2).to(DTYPES[dtype])
        x, options = gate.clone(), {"up": up.clone().to(device)}
        if layout == "interleaved":
            x, options = torch.stack([gate, up], -1).flatten(1), {"interleaved": True}
        got = ops.activation(x.to(device), swiglu_limit=1.0, **options)
        assert_rows_close(got, reference.activate(torch.cat([gate, up], 1), "clamped"))
