"""Branches of any PyTorch computation, on a group of torch.distributed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class _Layout(NamedTuple):
    """What other ranks must know to receive a branch's results."""

    is_tuple: bool
    tensors: list[tuple[tuple[int, ...], Any, str]]


def _as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _describe(result: Any) -> _Layout:
    import torch

    if not all(isinstance(tensor, torch.Tensor) for tensor in _as_list(result)):
        raise TypeError("a branch must return a tensor, or a tuple of them")
    return _Layout(
        isinstance(result, tuple | list),
        [(tuple(t.shape), t.dtype, t.device.type) for t in _as_list(result)],
    )


class _Branches:
    """Runs this rank's branches, and learns the shapes and dtypes of all."""

    def __init__(
        self, function: Callable[[Any], Any], branches: Sequence[Any], group: Any
    ) -> None:
        import torch.distributed as dist

        self.group = dist.group.WORLD if group is None else group
        self.index = dist.get_rank(self.group)
        if self.index < 0:
            raise ValueError(f"rank {dist.get_rank()} is not in the group")
        self.ranks = dist.get_process_group_ranks(self.group)

        self.own: dict[int, list[Any]] = {}
        layouts, failure = {}, None
        try:
            for number in range(self.index, len(branches), len(self.ranks)):
                result = function(branches[number])
                layouts[number], self.own[number] = _describe(result), _as_list(result)
        except Exception as error:  # The others must hear of it, or they would wait.
            failure = error

        reports: list[Any] = [None] * len(self.ranks)
        report = len(branches), layouts, failure and repr(failure)
        dist.all_gather_object(reports, report, group=self.group)
        if failure:
            raise failure
        self.layouts: dict[int, _Layout] = {}
        for rank, (count, theirs, problem) in zip(self.ranks, reports, strict=True):
            if problem:
                raise RuntimeError(f"a branch failed on rank {rank}: {problem}")
            if count != len(branches):
                raise ValueError(
                    f"rank {rank} has {count} branches, not {len(branches)}"
                )
            self.layouts |= theirs

    def fetch(self, number: int, position: int) -> Any:
        """Gives every rank one result of one branch."""
        import torch
        import torch.distributed as dist

        if number in self.own:
            tensor = self.own[number][position].resolve_conj().resolve_neg()
            tensor = tensor.contiguous()
        else:
            shape, dtype, device = self.layouts[number].tensors[position]
            tensor = torch.empty(shape, dtype=dtype, device=device)
        if tensor.numel():
            # As bytes, since not every backend takes every dtype. A lone element is
            # contiguous whatever its stride, which a view would keep.
            raw = tensor.detach().as_strided([tensor.numel()], [1]).view(torch.uint8)
            dist.broadcast(raw, self.ranks[number % len(self.ranks)], group=self.group)
        return tensor

    def fetch_all(self) -> list[Any]:
        results = []
        for number, layout in sorted(self.layouts.items()):
            tensors = [self.fetch(number, i) for i in range(len(layout.tensors))]
            results.append(tuple(tensors) if layout.is_tuple else tensors[0])
        return results


def branch_parallel(
    function: Callable[[Any], Any], branches: Sequence[Any], group: Any = None
) -> list[Any]:
    """Returns `[function(branch) for branch in branches]` on every rank.

    Branch `i` runs only on rank `i mod P` of `group`, by default the world, and
    gives a tensor or a tuple of them. If one fails, every rank raises an error.
    """
    return _Branches(function, branches, group).fetch_all()


def _widen(tensor: Any) -> Any:
    return tensor.float() if tensor.itemsize < 4 else tensor


def _correct(mixed: Any, conditional: Any, normalization: float, rescale: float) -> Any:
    y, c = _widen(mixed), _widen(conditional)
    if normalization > 0:
        factor = normalization * c.norm() / y.norm()
        y = y * factor.where(factor < 1, 1.0)
    if rescale > 0:
        axes = tuple(range(1, y.ndim))
        if not axes:
            raise ValueError("rescale needs samples, and at least one more axis")
        ratio = c.std(axes, keepdim=True) / y.std(axes, keepdim=True)
        y = y * (rescale * ratio + 1 - rescale)
    return y.to(conditional.dtype)


def guidance_mix(
    conditional: Any,
    unconditional: Any,
    scale: float,
    *,
    normalization: float = 0,
    rescale: float = 0,
) -> Any:
    """Mixes two tensors, or two tuples of them, as moe.guidance_mix does."""
    pairs = list(zip(_as_list(conditional), _as_list(unconditional), strict=True))
    mixed = [_widen(u) + scale * (_widen(c) - _widen(u)) for c, u in pairs]
    mixed[0] = _correct(mixed[0], pairs[0][0], normalization, rescale)
    results = tuple(y.to(c.dtype) for y, (c, _) in zip(mixed, pairs, strict=True))
    return results if isinstance(conditional, tuple | list) else results[0]


def guided(
    function: Callable[[Any], Any],
    conditional: Any,
    unconditional: Any,
    scale: float,
    *,
    normalization: float = 0,
    rescale: float = 0,
    group: Any = None,
    all_reduce: bool = False,
) -> Any:
    """Runs two branches by `branch_parallel`, and returns their `guidance_mix`.

    With `all_reduce`, two ranks sum `scale * c` and `(1 - scale) * u` instead,
    which rounds differently.
    """
    import torch.distributed as dist

    if all_reduce and (count := dist.get_world_size(group)) != 2:
        raise ValueError(f"all_reduce needs two ranks, not {count}")
    branches = _Branches(function, (conditional, unconditional), group)
    if branches.layouts[0] != branches.layouts[1]:
        raise ValueError("the two branches' results differ in shape, dtype or device")
    if not all_reduce:
        c, u = branches.fetch_all()
        return guidance_mix(c, u, scale, normalization=normalization, rescale=rescale)

    factor = 1 - scale if branches.index else scale
    mixed = [(factor * tensor).contiguous() for tensor in branches.own[branches.index]]
    for tensor in mixed:
        dist.all_reduce(tensor, group=branches.group)
    if normalization > 0 or rescale > 0:
        mixed[0] = _correct(mixed[0], branches.fetch(0, 0), normalization, rescale)
    return tuple(mixed) if branches.layouts[0].is_tuple else mixed[0]
