"""Exported PyTorch blocks, compiled as they are, against PyTorch."""

import pytest
import torch

import moe_mlir
from inputs import TARGETS, on, skip_f32_gemm_on_gpu
from reference import assert_rows_close, same_bits
from torch_blocks import SMALL, Stateless


def random_parameter(name, shape):
    if name in ("router", "gate.weight", "router_bias"):
        return torch.randint(-1, 2, shape) / 8
    return torch.randn(shape) / (shape[-1] ** 0.5 if len(shape) == 3 else 4)


def random_inputs(fixture, block, tokens):
    """Makes logits exact in 16 bits and distinct, so that there is one routing."""
    parameters = {n: random_parameter(n, shape) for n, shape in block.shapes.items()}
    shape = torch.Size(fixture.shape(tokens))
    count = shape[:-1].numel()
    x = torch.randint(-3, 4, (4 * count + 32, shape[-1])) / 2
    router = parameters.get("router", parameters.get("gate.weight"))
    logits = x @ router.T + parameters.get("router_bias", 0)
    x = x[logits.sort().values.diff().all(-1)][:count].view(shape)
    return [tensor.to(fixture.dtype) for tensor in (x, *parameters.values())]


@pytest.mark.parametrize("fixture", SMALL, ids=lambda fixture: fixture.name)
def test_matches_pytorch(device, fixture):
    skip_f32_gemm_on_gpu(device, "f32" if fixture.dtype == torch.float32 else "")
    executable = moe_mlir.compile(fixture.path, target=TARGETS[device])
    block = Stateless(fixture)
    for tokens in 1, 13:
        x, *parameters = inputs = random_inputs(fixture, block, tokens)
        want = block(x.double(), [parameter.double() for parameter in parameters])
        assert_rows_close(executable(*on(device, *inputs)), want, roundings=2)

    inputs = random_inputs(fixture, block, 0)
    assert executable(*on(device, *inputs)).shape == inputs[0].shape


def test_an_expert_that_is_not_chosen_may_hold_nan(device):
    fixture = SMALL[0]
    block = Stateless(fixture)
    executable = moe_mlir.compile(fixture.path, target=TARGETS[device])
    x, down, gate_up, router = random_inputs(fixture, block, 1)
    clean = executable(*on(device, x, down, gate_up, router))

    down[(x @ router.T).argmin()] = torch.nan
    assert block(x, [down, gate_up, router]).isnan().all()
    assert same_bits(executable(*on(device, x, down, gate_up, router)), clean)
