"""MoE blocks as people write them in PyTorch. export_blocks.py exports them."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

FIXTURES = Path(__file__).parents[1] / "Conversion/LinalgToMoE/Inputs"


class Sizes(NamedTuple):
    experts: int = 8
    k: int = 2
    hidden: int = 128
    inner: int = 64


QWEN3_30B = Sizes(128, 8, 2048, 768)


class Block(nn.Module):
    """Has a parameter for each entry of `shapes`, which names its axes."""

    shapes = "router:EH gate_up:EGH down:EHI"

    def __init__(self, sizes):
        super().__init__()
        self.experts, self.k, hidden, inner = sizes
        extents = {"E": self.experts, "H": hidden, "I": inner, "G": 2 * inner}
        for entry in self.shapes.split():
            name, axes = entry.split(":")
            setattr(self, name, nn.Parameter(torch.empty([extents[a] for a in axes])))

    def route(self, x):
        scores = functional.linear(x, self.router).softmax(-1, dtype=torch.float32)
        weights, ids = scores.topk(self.k)
        return (weights / weights.sum(-1, keepdim=True)).to(x.dtype), ids


class Dense(Block):
    """Every expert on every token, masked by scattered weights."""

    def forward(self, x):
        weights, ids = self.route(x)
        mask = x.new_zeros(x.shape[0], self.experts).scatter(1, ids, weights)
        gate, up = torch.einsum("th,egh->teg", x, self.gate_up).chunk(2, -1)
        y = torch.einsum("tei,ehi->teh", functional.silu(gate) * up, self.down)
        return (y * mask[..., None]).sum(1)


class Gathered(Block):
    """The chosen experts' matrices, indexed by the ids."""

    def forward(self, x):
        weights, ids = self.route(x)
        gate, up = torch.einsum("th,tkgh->tkg", x, self.gate_up[ids]).chunk(2, -1)
        y = torch.einsum("tki,tkhi->tkh", functional.silu(gate) * up, self.down[ids])
        return torch.einsum("tkh,tk->th", y, weights)


def batched_mm(sizes):
    """transformers' own block, which computes the same as those two."""
    from transformers.models.qwen3_moe import modeling_qwen3_moe as qwen3

    config = qwen3.Qwen3MoeConfig(
        num_experts=sizes.experts,
        num_experts_per_tok=sizes.k,
        hidden_size=sizes.hidden,
        moe_intermediate_size=sizes.inner,
        norm_topk_prob=True,
        experts_implementation="batched_mm",
    )
    return qwen3.Qwen3MoeSparseMoeBlock(config)


class Tiled(Block):
    """Dense, with a softmax over -inf, biases, and a clamped, interleaved gate."""

    shapes = "router:EH router_bias:E gate_up:EHG gate_up_bias:EG down:EIH down_bias:EH"

    def forward(self, x):
        flat = x.flatten(0, 1)
        logits = functional.linear(flat, self.router, self.router_bias)
        best, ids = logits.topk(self.k)
        mask = torch.full_like(logits, -torch.inf).scatter(1, ids, best).softmax(1)
        tiled = flat.repeat(self.experts, 1).view(self.experts, -1, x.shape[-1])
        both = torch.bmm(tiled, self.gate_up) + self.gate_up_bias[:, None]
        gate, up = both[..., ::2].clamp(max=1.5), both[..., 1::2].clamp(-1.5, 1.5)
        hidden = (up + 1) * (gate * torch.sigmoid(gate * 1.702))
        y = torch.bmm(hidden, self.down) + self.down_bias[:, None]
        return (y * mask.t()[..., None]).sum(0).view(x.shape)


class OneHot(Block):
    """Dense and not gated, with sigmoid scores that are applied in the middle."""

    shapes = "router:EH up:EHI down:EIH down_bias:EH"

    def forward(self, x):
        scores = torch.sigmoid(x @ self.router.t())
        chosen = functional.one_hot(scores.topk(self.k).indices, self.experts).sum(1)
        hidden = functional.gelu(torch.einsum("th,ehi->tei", x, self.up))
        mask = scores * chosen
        hidden = (hidden * mask[..., None]).flatten(1)
        return hidden @ self.down.flatten(0, 1) + mask @ self.down_bias


class Biased(Block):
    """Gathered, ranking by sigmoid scores plus a bias, with a residual."""

    shapes = "router:EH balance:E gate:EHI up:EHI up_bias:EI down:EIH"

    def forward(self, x):
        scores = functional.linear(x, self.router).float().sigmoid()
        ids = (scores + self.balance).topk(self.k).indices
        weights = scores.gather(-1, ids)
        weights = 2.5 * weights / (weights.sum(-1, keepdim=True) + 1e-20)
        rows = x[:, :, None, None]
        up = rows @ self.up[ids] + self.up_bias[ids].unsqueeze(-2)
        hidden = up * functional.gelu(rows @ self.gate[ids], approximate="tanh")
        y = (hidden @ self.down[ids]).squeeze(-2)
        return x + (weights[..., None] * y).sum(-2).to(x.dtype)


class Loop(Block):
    """Dense, one expert at a time, with softmax scores that are not renormalised."""

    shapes = "router:EH up:EIH down:EHI"

    def forward(self, x):
        weights, ids = functional.linear(x, self.router).softmax(-1).topk(self.k)
        y = torch.zeros_like(x)
        for e in range(self.experts):
            weight = (weights * (ids == e)).sum(-1, keepdim=True)
            hidden = functional.linear(x, self.up[e]).relu().square()
            y = y + weight * functional.linear(hidden, self.down[e])
        return y


class Stacked(Block):
    """The chosen rows of a stack of all experts' results, one slot at a time."""

    shapes = "router:EH up:EHI down:EIH"

    def forward(self, x):
        best, ids = functional.linear(x, self.router).topk(self.k)
        each = [(x @ self.up[e]).tanh() @ self.down[e] for e in range(self.experts)]
        rows = ids[..., None].expand(-1, -1, x.shape[-1])
        y = torch.stack(each, 1).gather(1, rows)
        weights = best.softmax(-1)
        return sum(weights[:, j, None] * y[:, j] for j in range(self.k))


class Decoder(Block):
    """Gathered, between a norm and a residual, with the token axes kept apart."""

    shapes = "router:EH gain:H gate_up:EGH down:EHI"

    def forward(self, x):
        weights, ids = self.route(x)
        rows = functional.rms_norm(x, x.shape[-1:], self.gain, 1e-6)
        both = torch.einsum("bth,btkgh->btkg", rows, self.gate_up[ids])
        gate, up = both.chunk(2, -1)
        y = torch.einsum("btki,btkhi->btkh", functional.silu(gate) * up, self.down[ids])
        return x + 0.5 * (weights.unsqueeze(-2) @ y)[:, :, 0]


class Grouped(Gathered):
    """Chooses among the best pairs of experts, by a mask that is not raised."""

    def route(self, x):
        scores = functional.linear(x, self.router).float().softmax(-1)
        pairs = scores.unflatten(1, (-1, 2))
        best = pairs[..., 0].topk(self.k).indices
        mask = torch.zeros_like(pairs[..., 0]).scatter(1, best, 1.0)
        weights, ids = (pairs * mask[..., None]).flatten(1).topk(self.k)
        return weights.to(x.dtype), ids


class Fixture(NamedTuple):
    name: str
    make: type
    exporter: str
    dtype: torch.dtype = torch.bfloat16
    # The token axes, of which those that are None are dynamic.
    tokens: tuple = (None,)
    sizes: Sizes = Sizes()

    @property
    def path(self):
        return FIXTURES / f"{self.name}.mlir"

    def shape(self, tokens):
        return (*(size or tokens for size in self.tokens), self.sizes.hidden)


SMALL = [
    Fixture("dense", Dense, "torch-mlir"),
    Fixture("gathered", Gathered, "torch-mlir"),
    Fixture("batched_mm", batched_mm, "torch-mlir", tokens=(2, None)),
    Fixture("batched_mm_iree", batched_mm, "iree", tokens=(None, None)),
    Fixture("tiled_iree", Tiled, "iree", tokens=(3, None)),
    Fixture("biased_iree", Biased, "iree", torch.float16, tokens=(None, None)),
    Fixture("decoder", Decoder, "torch-mlir", tokens=(1, None)),
    Fixture("grouped", Grouped, "torch-mlir"),
    Fixture("one_hot", OneHot, "torch-mlir", torch.float32),
    Fixture("loop", Loop, "torch-mlir", torch.float32, sizes=Sizes(experts=3)),
    Fixture("stacked", Stacked, "torch-mlir", torch.float32, sizes=Sizes(experts=3)),
]
# One layer in three forms. qwen3_by_hand.mlir is the fourth.
FULL_SIZE = [
    Fixture("qwen3_dense", Dense, "torch-mlir", sizes=QWEN3_30B),
    Fixture("qwen3_gathered_iree", Gathered, "iree", sizes=QWEN3_30B),
    Fixture(
        "qwen3_batched_mm", batched_mm, "torch-mlir", tokens=(1, None), sizes=QWEN3_30B
    ),
]


class Stateless(nn.Module):
    """A block whose parameters are arguments, in the order of their names."""

    def __init__(self, fixture):
        super().__init__()
        with torch.device("meta"):
            block = fixture.make(fixture.sizes).eval()
        self.shapes = {name: p.shape for name, p in sorted(block.named_parameters())}
        self.call = lambda *arguments: torch.func.functional_call(block, *arguments)

    def forward(self, x, parameters):
        return self.call(dict(zip(self.shapes, parameters, strict=True)), x)
