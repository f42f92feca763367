"""Each op's definition in float64 on the CPU, and the comparison with it."""

import torch
from torch.nn import functional

ACTIVATIONS = {
    "swiglu": lambda gate, up: functional.silu(gate) * up,
    "geglu": lambda gate, up: functional.gelu(gate) * up,
    "geglu_tanh": lambda gate, up: functional.gelu(gate, approximate="tanh") * up,
    "clamped": lambda gate, up: functional.silu(gate.clamp(max=1)) * up.clamp(-1, 1),
    "relu2": lambda up: up.relu().square(),
}


def arity(activation):
    return ACTIVATIONS[activation].__code__.co_argcount


def exact(tensor):
    return tensor.cpu().double()


def row_errors(got, want):
    """Each row's relative error. Where zeros are due, anything else is infinite."""
    miss = (exact(got) - want).norm(dim=-1)
    errors = torch.where(miss == 0, 0, miss / want.norm(dim=-1))
    return errors.nan_to_num(nan=torch.inf, posinf=torch.inf).flatten()


def assert_rows_close(got, want, roundings=1.1):
    """No row is further off than so many worst-case roundings to its type.

    In float32 the long sums matter more than the last rounding.
    """
    assert got.shape == want.shape
    tolerance = max(roundings * torch.finfo(got.dtype).eps / 2, 1e-5)
    errors = row_errors(got, want)
    wrong = (errors > tolerance).nonzero().flatten().tolist()
    assert not wrong, (
        f"{len(wrong)} rows of {tuple(got.shape)} are off, from {wrong[:8]}, "
        f"by up to {errors.max():.3g}, where {tolerance:.3g} is allowed"
    )


def same_bits(a, b):
    return torch.equal(a.view(torch.uint8), b.view(torch.uint8))


def gating(logits, k, renormalize=False):
    scores = exact(logits).softmax(-1)
    ranks = scores.float().nan_to_num(nan=-1)
    ids = ranks.argsort(dim=-1, descending=True, stable=True)[..., :k]
    weights = scores.gather(-1, ids)
    if renormalize:
        weights = weights / weights.sum(-1, keepdim=True)
    return weights, ids


def permute(x, ids, experts):
    tokens, slots = x.cpu().reshape(-1, x.shape[-1]), ids.flatten().tolist()
    order = sorted((e, slot) for slot, e in enumerate(slots) if 0 <= e < experts)
    sorted_experts, sources = torch.tensor(order).long().view(-1, 2).unbind(1)
    rows = tokens.new_zeros(len(slots), x.shape[-1])
    rows[: len(order)] = tokens[sources // ids.shape[-1]]
    positions = torch.full((len(slots),), -1)
    positions[sources] = torch.arange(len(order))
    offsets = sorted_experts.bincount(minlength=experts).cumsum(0)
    return rows, offsets, positions.view(ids.shape)


def unpermute(rows, positions):
    rows, positions = rows.cpu(), positions.cpu()
    slots = rows.new_zeros(*positions.shape, rows.shape[-1])
    valid = (positions >= 0) & (positions < len(rows))
    slots[valid] = rows[positions[valid]]
    return slots


def combine(slots, weights):
    return (exact(slots) * exact(weights)[..., None]).sum(-2)


def linear(rows, weight, bias, expert):
    product = exact(rows) @ exact(weight[expert]).T
    return product if bias is None else product + exact(bias[expert])


def grouped_gemm(a, w, offsets, bias=None):
    result = torch.zeros(len(a), w.shape[1], dtype=torch.float64)
    start = 0
    for expert, offset in enumerate(offsets.tolist()):
        end = min(max(start, offset), len(a))
        result[start:end] = linear(a[start:end], w, bias, expert)
        start = end
    return result


def activate(x, activation):
    return ACTIVATIONS[activation](*exact(x).chunk(arity(activation), -1))


def experts(
    x, ids, weights, w_gate_up, w_down, b_gate_up=None, b_down=None, activation="swiglu"
):
    ids = ids.cpu()
    copies = exact(x)[..., None, :].expand(*ids.shape, x.shape[-1])
    slots = torch.zeros(*ids.shape, w_down.shape[1], dtype=torch.float64)
    valid = (ids >= 0) & (ids < len(w_down))
    for expert in ids[valid].unique().tolist():
        chosen = torch.where(ids == expert)
        inner = linear(copies[chosen], w_gate_up, b_gate_up, expert)
        slots[chosen] = linear(activate(inner, activation), w_down, b_down, expert)
    return slots if weights is None else combine(slots, exact(weights).where(valid, 0))
