"""The layers that are timed, their data, and the results they must give."""

from dataclasses import dataclass
from typing import NamedTuple

import torch


class Shape(NamedTuple):
    name: str
    experts: int
    k: int
    hidden: int
    inner: int


SHAPES = {
    shape.name: shape
    for shape in [
        Shape("qwen3-30b", 128, 8, 2048, 768),
        Shape("mixtral", 8, 2, 4096, 14336),
        Shape("qwen3-next", 512, 10, 2048, 512),
    ]
}
TOKENS = [1, 16, 128, 1024, 8192]
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}


def parse_shape(text: str) -> Shape:
    """A model's name, or the sizes "E,k,H,I"."""
    return SHAPES.get(text) or Shape(text, *map(int, text.split(",")))


class Weights(NamedTuple):
    gate_up: torch.Tensor
    down: torch.Tensor


class Layer(NamedTuple):
    logits: torch.Tensor
    x: torch.Tensor
    weights: Weights


class Sampler:
    """Draws normal random data on the device."""

    def __init__(self, device: str, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.generator = torch.Generator(device).manual_seed(0)

    def normal(self, *sizes: int, dtype: torch.dtype, std: float = 1) -> torch.Tensor:
        data = torch.empty(sizes, dtype=dtype, device=self.generator.device)
        return data.normal_(std=std, generator=self.generator)

    def weights(self, shape: Shape) -> Weights:
        _, experts, _, hidden, inner = shape
        return Weights(
            self.normal(experts, 2 * inner, hidden, dtype=self.dtype, std=hidden**-0.5),
            self.normal(experts, hidden, inner, dtype=self.dtype, std=inner**-0.5),
        )

    def layer(self, shape: Shape, tokens: int, weights: Weights) -> Layer:
        logits = self.normal(tokens, shape.experts, dtype=torch.float32)
        x = self.normal(tokens, shape.hidden, dtype=self.dtype)
        return Layer(logits, x, weights)


def route(logits: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    scores, ids = logits.softmax(-1).topk(k)
    return scores / scores.sum(-1, keepdim=True), ids


def least_bytes(shape: Shape, layer: Layer) -> int:
    """What any implementation moves: the chosen experts, inputs and output."""
    touched = route(layer.logits, shape.k)[1].unique().numel()
    expert = sum(matrix[0].nbytes for matrix in layer.weights)
    return touched * expert + layer.logits.nbytes + 2 * layer.x.nbytes


def least_flops(shape: Shape, tokens: int) -> int:
    return 6 * tokens * shape.k * shape.hidden * shape.inner


@dataclass
class Reference:
    """A layer's output in f32, on the rows whose routing is beyond doubt."""

    rows: torch.Tensor
    output: torch.Tensor

    @classmethod
    def of(cls, shape: Shape, layer: Layer) -> "Reference":
        scores, ids = route(layer.logits, shape.k)
        output = torch.zeros_like(layer.x, dtype=torch.float32)
        for expert in ids.unique().tolist():
            token, choice = torch.where(ids == expert)
            gate_up, down = (matrix[expert].float() for matrix in layer.weights)
            gate, up = (layer.x[token].float() @ gate_up.T).chunk(2, -1)
            y = (torch.nn.functional.silu(gate) * up) @ down.T
            output[token] += y * scores[token, choice, None]

        # Where the last chosen expert all but ties with the next, either is right.
        ranked = layer.logits.sort(descending=True).values
        gaps = ranked[:, shape.k - 1 : shape.k + 1].diff()
        rows = (gaps.abs() > 1e-5).all(-1)
        return cls(rows, output[rows])

    def worst_row_error(self, output: torch.Tensor) -> float:
        miss = (output[self.rows].float() - self.output).norm(dim=-1)
        return (miss / self.output.norm(dim=-1)).max().item()
