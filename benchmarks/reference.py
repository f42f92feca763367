"""The results that a timed layer must give."""

import torch
from torch.nn.functional import linear

from schemes import Matrices, Scheme
from suites import Model
from workload import BlockWeights, Layer, activate, route, run_in_block

SAMPLED_ROWS = 64


def _project(
    scheme: Scheme, x: torch.Tensor, matrices: Matrices, expert: int
) -> torch.Tensor:
    values, scales, bias = matrices
    if scheme.decode and scales is not None:
        matrix = scheme.decode(values[expert], scales[expert])
    else:
        matrix = values[expert].float()
    return linear(x, matrix, None if bias is None else bias[expert].float())


def _experts(model: Model, layer: Layer) -> torch.Tensor:
    shape, scheme = model
    scores, ids = route(layer.logits, shape.k)
    experts, counts = ids.unique(return_counts=True)
    slots = ids.flatten().argsort()
    tokens = slots // shape.k
    outputs = []
    groups = layer.x[tokens].split(counts.tolist())
    for expert, rows in zip(experts.tolist(), groups, strict=True):
        inner = activate(shape, _project(scheme, rows, layer.weights.gate_up, expert))
        outputs.append(_project(scheme, inner, layer.weights.down, expert))
    weighted = torch.cat(outputs) * scores.flatten()[slots, None]
    return torch.zeros_like(layer.x).index_add_(0, tokens, weighted)


class Reference:
    """A sample of a layer's rows in f32, from the weights' exact values."""

    def __init__(self, model: Model, layer: Layer) -> None:
        shape, scheme = model
        self.tolerance = scheme.tolerance
        # Where the last chosen expert all but ties with the next, either is right.
        ranked = layer.logits.topk(min(shape.k + 1, shape.experts)).values
        clear = (ranked[:, shape.k - 1 :].diff() < -1e-4).all(-1).nonzero()[:, 0]
        self.rows = clear[torch.randperm(len(clear))[:SAMPLED_ROWS]]

        x = layer.x[self.rows].float()

        def experts(logits: torch.Tensor) -> torch.Tensor:
            return _experts(model, Layer(logits, x, layer.weights))

        if block := layer.weights.block:
            block = BlockWeights(*(matrix.float() for matrix in block))
            self.output = run_in_block(shape, x, block, experts)
        else:
            self.output = experts(layer.logits[self.rows])

    def check(self, output: torch.Tensor) -> float:
        """Returns the worst relative error of a row, or raises if it is too great."""
        if not output.isfinite().all():
            raise ArithmeticError("the output is not finite, or was not all written")
        miss = (output[self.rows].float() - self.output).norm(dim=-1)
        error: float = (miss / self.output.norm(dim=-1)).max().item()
        if error > self.tolerance:
            raise ArithmeticError(f"a row's relative error is {error:.3g}")
        return error
