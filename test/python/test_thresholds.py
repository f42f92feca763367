"""Each plan, and each option of one, on both sides of every change of plans."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import moe_mlir
from inputs import GPU_TARGET, Layer, on, random_matrix
from moe_mlir import ops
from quantization import random_weight
from reference import same_bits

pytestmark = pytest.mark.gpu

LAYER = Layer(experts=16, k=2, hidden=1152, inner=1280)

# Beside the cost model's plans, these give each option two values.
OTHER_PLANS = ["rows:16,consumers:2,dynamic:0,stages:2", "rows:48,blocks:2"]
PING_PONG = "rows:48,consumers:2,ping-pong:1"
MULTICAST = "rows:48,consumers:2,multicast:1"
EARLY = "rows:16,consumers:2,early:1"
# The cost model takes this only for layers with more weights.
MANY_WEIGHTS = "rows:128,consumers:2,early:1"
DEPTHS = [f"rows:16,depth:{depth}" for depth in (64, 128, 256)]


def trace_layer(weight, act):
    def layer(**tensors):
        return ops.dispatch_ffn_combine(**tensors, act_scheme=act)

    def draw(*shape):
        return random_weight(weight, *shape) if weight else random_matrix(*shape)

    matrices = {
        "w_gate_up": draw(LAYER.experts, 2 * LAYER.inner, LAYER.hidden),
        "w_down": draw(LAYER.experts, LAYER.hidden, LAYER.inner),
    }
    x, ids, weights = LAYER.tokens(1)
    program = moe_mlir.trace(layer, x=x, ids=ids, weights=weights, **matrices)
    return program.source, program._parts([x, ids, weights, *matrices.values()])[3:]


@pytest.mark.parametrize(
    ("weight", "act", "on_hopper"),
    [
        (None, None, [PING_PONG, MULTICAST, EARLY, MANY_WEIGHTS]),
        ("fp8_block128", "fp8_group128", [MULTICAST]),
        ("int8_channel", "int8_token", [PING_PONG, MANY_WEIGHTS]),
        ("int4_channel", "int8_token", DEPTHS[1:]),
        ("int4_group128", None, DEPTHS[:1]),
        ("mxfp4", None, [*DEPTHS, EARLY]),
    ],
)
def test_a_forced_plan_gives_the_bits_of_the_chosen_one(weight, act, on_hopper):
    source, matrices = trace_layer(weight, act)

    def compile_with(**options):
        return moe_mlir.compile(source, target=GPU_TARGET, options=options)

    chosen = compile_with(remarks=True)
    limits = [int(rows) for rows in re.findall(r"up to (\d+) rows", chosen.remarks)]
    plans = re.findall(r"rows: (rows:\S+)", chosen.remarks)
    assert len(plans) == len(limits) + 1 >= 3
    plans += OTHER_PLANS + on_hopper * (GPU_TARGET == "sm_90a")

    def force(plan):
        executable = compile_with(gemm_plan=plan)
        executable.load()
        return executable

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(chosen.load)
        forced = list(pool.map(force, plans))
        loading.result()

    matrices = on("cuda", *matrices)
    for tokens in [1, *(rows // LAYER.k + more for rows in limits for more in (0, 1))]:
        inputs = on("cuda", *LAYER.tokens(tokens))
        want = chosen(*inputs, *matrices)
        assert want.isfinite().all()
        assert want.any(dim=1).all()
        for plan, executable in zip(plans, forced, strict=True):
            assert same_bits(executable(*inputs, *matrices), want), (plan, tokens)
