"""A tensor that records, at the level of ATen, how its elements are computed.

All elements of such a tensor share one scalar expression. Each leaf of it says,
element by element, which input element is meant. An elementwise operation
extends the expression, and one that moves elements is applied to the leaves.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .._activations import TraceError
from .._scalars import Operand, Scalar, apply, as_bool, as_float, post_order, round_to
from .elementwise import BOOLEAN_OPERATIONS, OPERATIONS

# Operations that only move, repeat or drop the elements of their first operand.
_MOVES = """
    _reshape_alias _unsafe_view alias broadcast_in_dim clone detach expand flip
    index index_select permute select slice split split_with_sizes squeeze t
    transpose unbind unsqueeze view
"""
MOVES = frozenset(_MOVES.split())
# The most elements of a real tensor from which a function may compute a constant.
MAX_CONSTANTS = 256
NARROW_TYPES = {torch.bfloat16: "bf16", torch.float16: "f16"}
_WITHOUT_GRADIENT = (
    torch.ops.aten.detach.default,
    torch.ops.aten._local_scalar_dense.default,
)


class Input(Scalar):
    """A leaf, which holds the numbers of the input elements that it stands for."""

    def __init__(self, elements: torch.Tensor) -> None:
        super().__init__("input")
        self.elements = elements


class Symbolic(torch.Tensor):  # type: ignore[misc]
    """`sample` is a real tensor that lends its shape, strides, type and storage.

    `peers` lists every tensor of the trace.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, scalar: Scalar, sample: torch.Tensor, peers: list[Any]) -> Any:
        return cls._make_wrapper_subclass(
            cls, sample.shape, sample.stride(), dtype=sample.dtype, device="cpu"
        )

    def __init__(self, scalar: Scalar, sample: torch.Tensor, peers: list[Any]) -> None:
        self._scalar, self.sample, self.peers = scalar, sample, peers
        self.overwritten_by: Any = None
        peers.append(self)

    def __repr__(self) -> str:
        return f"Symbolic(shape={tuple(self.shape)}, dtype={self.dtype})"

    @property
    def scalar(self) -> Scalar:
        if self.overwritten_by:
            raise Untraceable(
                self.overwritten_by, "it changes a tensor that is read by another view"
            )
        return self._scalar

    def overwrite(self, scalar: Scalar, op: Any) -> None:
        self._scalar = scalar
        for peer in self.peers:
            if peer is not self and _overlap(peer.sample, self.sample):
                peer.overwritten_by = op

    @classmethod
    def __torch_dispatch__(
        cls, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _record(op, args, kwargs or {})


class Untraceable(TraceError):
    def __init__(self, op: Any, reason: str) -> None:
        super().__init__(f"activation: cannot trace {op.overloadpacket}: {reason}")
        self.reason = reason


class OutsideState(TorchDispatchMode):  # type: ignore[misc]
    """Refuses what no guard can watch, also where no traced tensor takes part."""

    # Whether the function has computed with a tensor that requires grad.
    learnable = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Saves the seconds that importing Dynamo takes.

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if torch.Tag.nondeterministic_seeded in op.tags:
            raise Untraceable(op, "it is random")
        for x in tree_leaves((args, kwargs)):
            is_real = isinstance(x, torch.Tensor) and not isinstance(x, Symbolic)
            if is_real and x.numel() > MAX_CONSTANTS:
                raise Untraceable(op, "it takes a tensor of many constants")
            if is_real and x.requires_grad and op not in _WITHOUT_GRADIENT:
                self.learnable = True
        return op(*args, **kwargs or {})


def _overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    storage = a.untyped_storage()
    if storage.data_ptr() != b.untyped_storage().data_ptr():
        return False
    marks = torch.zeros(storage.nbytes() // a.itemsize, dtype=torch.bool, device="cpu")
    marks.as_strided(a.shape, a.stride(), a.storage_offset()).fill_(True)
    return bool(marks.as_strided(b.shape, b.stride(), b.storage_offset()).any())


def _move_leaves(root: Scalar, move: Callable[[torch.Tensor], torch.Tensor]) -> Scalar:
    moved: dict[Scalar, Scalar] = {}
    for scalar in post_order(root):
        if isinstance(scalar, Input):
            moved[scalar] = Input(move(scalar.elements).contiguous())
        else:
            operands = (moved[operand] for operand in scalar.operands)
            moved[scalar] = Scalar(scalar.syntax, *operands, type=scalar.type)
    return moved[root]


def _record_move(op: Any, source: Symbolic, args: Any, kwargs: Any) -> Any:
    if any(isinstance(x, Symbolic) for x in tree_leaves((args, kwargs))):
        raise Untraceable(op, "its indices depend on the data")
    samples = op(source.sample, *args, **kwargs)
    if op is torch.ops.aten.view.dtype:
        raise Untraceable(op, "it reinterprets bits")
    if isinstance(samples, torch.Tensor):
        scalar = _move_leaves(source.scalar, lambda t: op(t, *args, **kwargs))
        return Symbolic(scalar, samples, source.peers)

    def part(index: int) -> Symbolic:
        scalar = _move_leaves(source.scalar, lambda t: op(t, *args, **kwargs)[index])
        return Symbolic(scalar, samples[index], source.peers)

    return [part(index) for index in range(len(samples))]


def _convert(op: Any, x: Operand, dtype: torch.dtype) -> Scalar:
    if dtype is torch.bool:
        return as_bool(x)
    if dtype in NARROW_TYPES:
        return round_to(NARROW_TYPES[dtype], x)
    if dtype in (torch.float32, torch.float64):
        return as_float(x)
    if dtype in (torch.int32, torch.int64):
        return apply("math.trunc", x)
    raise Untraceable(op, f"it gives {dtype}")


def _record_elementwise(
    op: Any, build: Callable[..., Operand], args: Any, kwargs: Any
) -> Symbolic:
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    peers = next(x.peers for x in tensors if isinstance(x, Symbolic))
    if any(not isinstance(x, Symbolic) and x.numel() != 1 for x in tensors):
        raise Untraceable(op, "it takes a tensor of several constants")
    in_place = op._schema.is_mutable
    if in_place and ("out" in kwargs or not isinstance(args[0], Symbolic)):
        raise Untraceable(op, "it writes to another tensor")

    def sample_of(x: torch.Tensor) -> torch.Tensor:
        return x.sample if isinstance(x, Symbolic) else x.cpu()

    def operand_of(x: torch.Tensor) -> Any:
        if not isinstance(x, Symbolic):
            return x.item()
        if x.shape == sample.shape or op.__name__.startswith("new_"):
            return x.scalar
        return _move_leaves(x.scalar, lambda t: t.expand(sample.shape))

    sample_args, sample_kwargs = tree_map_only(torch.Tensor, sample_of, (args, kwargs))
    sample = op(*sample_args, **sample_kwargs)
    operands, options = tree_map_only(torch.Tensor, operand_of, (args, kwargs))
    scalar = _convert(op, build(*operands, **options), sample.dtype)
    if not in_place:
        return Symbolic(scalar, sample, peers)
    destination: Symbolic = args[0]
    destination.overwrite(scalar, op)
    return destination


def _decompose(op: Any, args: Any, kwargs: Any) -> Any:
    from torch._decomp import decomposition_table

    try:
        result = decomposition_table.get(op, op.decompose)(*args, **kwargs)
    except Untraceable as error:
        # The user knows the outer operation.
        raise Untraceable(op, error.reason) from None
    if result is NotImplemented:
        raise Untraceable(op, "it is not elementwise, or has no scalar form")
    return result


def _record(op: Any, args: Any, kwargs: Any) -> Any:
    name = op.overloadpacket.__name__
    if name in MOVES:
        return _record_move(op, args[0], args[1:], kwargs)
    if name in ("_local_scalar_dense", "equal", "is_nonzero"):
        raise Untraceable(op, "Python reads a tensor's value, as `if` and item() do")

    name = name.removesuffix("_")
    build = OPERATIONS.get(name)
    if all(x.dtype is torch.bool for x in args if isinstance(x, torch.Tensor)):
        build = BOOLEAN_OPERATIONS.get(name, build)
    if build:
        return _record_elementwise(op, build, args, kwargs)
    return _decompose(op, args, kwargs)
