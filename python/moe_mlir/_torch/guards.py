"""Tells cheaply whether a function would still trace as it did.

From a function we follow whatever its code can read: cells, defaults, globals,
and the attributes that any code on the way names. That gives a list of steps,
each of which fetches a value from an earlier one and sums it up. The steps start
at the function and hold no object, so they serve other functions of the same
code too, and keep no model alive.
"""

import dis
import enum
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes

MAX_STEPS = 400
MAX_COMPARED_ELEMENTS = 256

# Their functions depend on nothing but their arguments.
_PURE_PACKAGES = frozenset(
    ["_functools", "_operator", "builtins", "functools", "math", "operator", "torch"]
)
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), slice, range)
_CONSTANTS_OF_LIBRARIES = (enum.Enum, torch.dtype, torch.device)
# What Python or torch.nn.Module reads, though no code on the way names it.
_IMPLICIT_NAMES = """
    __bool__ __call__ __enter__ __float__ __getattr__ __getitem__ __index__ __iter__
    __mul__ __rmul__ _forward_hooks _forward_pre_hooks forward
"""

Step = tuple[int, Callable[[Any], Any], Callable[[Any], Any], Any]


class _Opaque(Exception):
    """Some state cannot be watched, so the function is traced on every call."""


def code_of(function: Any) -> Any:
    if isinstance(function, types.BuiltinFunctionType):
        return function.__qualname__
    return getattr(function, "__code__", type(function))


def _is_pure(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _PURE_PACKAGES


def _is_pure_definition(value: Any) -> bool:
    if isinstance(value, types.ModuleType):
        return _is_pure(value.__name__)
    if isinstance(value, types.MethodDescriptorType):
        return _is_pure(value.__objclass__.__module__)
    if isinstance(value, types.FunctionType):
        # A wrapper takes its name from what it wraps, and holds that in a cell.
        return _is_pure(value.__globals__.get("__name__")) and not value.__closure__
    kinds = type | types.BuiltinFunctionType | torch._ops.OpOverloadPacket
    return isinstance(value, kinds) and _is_pure(value.__module__)


def _nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested_code(constant)


def _itself(value: Any) -> Any:
    return value


def _constant(value: Any) -> Any:
    return type(value), value if isinstance(value, _CONSTANTS) else None


def _keys(container: Any) -> Any:
    keys = tuple(container) if isinstance(container, dict) else len(container)
    return type(container), keys


def _kind(value: Any) -> Any:
    # The sizes show an attribute that was missing.
    state = getattr(value, "__dict__", {})
    parts = [state.get(name, ()) for name in ("_modules", "_parameters", "_buffers")]
    return type(value), len(state), *map(len, parts)


class _TensorState:
    """Compares equal for as long as a tensor holds the same."""

    def __init__(self, tensor: torch.Tensor) -> None:
        version = None if tensor.is_inference() else tensor._version
        self.place = tensor.data_ptr(), tensor.shape, tensor.dtype, version
        # Writes through `data` leave the version alone, so we compare values
        # where we can. A graph that is being captured forbids reading them.
        capturing = tensor.is_cuda and torch.cuda.is_current_stream_capturing()
        self.values = None
        if tensor.numel() <= MAX_COMPARED_ELEMENTS and not capturing:
            with _disable_current_modes():
                self.values = tensor.dtype, tensor.tolist()

    def __eq__(self, other: Any) -> bool:
        if self.values is None or other.values is None:
            return bool(self.place == other.place)
        return bool(self.values == other.values)


class _Walk:
    def __init__(self, function: Any) -> None:
        self.steps: list[Step] = []
        self.aliases: list[tuple[int, int]] = []
        self._values: list[Any] = [function]
        self._indices: dict[int, int] = {}
        self._names = set(_IMPLICIT_NAMES.split())
        # For the index of each object, the names already looked up in it.
        self._objects: dict[int, set[str]] = {}

        self._follow(0, _itself)
        while any(done != self._names for done in self._objects.values()):
            for index, done in list(self._objects.items()):
                for name in sorted(self._names - done):
                    done.add(name)
                    self._follow_attribute(index, name)

    def _follow(self, parent: int, fetch: Callable[[Any], Any]) -> None:
        if len(self.steps) == MAX_STEPS:
            raise _Opaque
        value, index = fetch(self._values[parent]), len(self._values)
        self._values.append(value)

        def guard(summary: Callable[[Any], Any]) -> None:
            self.steps.append((parent, fetch, summary, summary(value)))

        if isinstance(value, _CONSTANTS):
            if isinstance(value, str):
                self._names.add(value)
            guard(_constant)
        elif isinstance(value, _CONSTANTS_OF_LIBRARIES) or _is_pure_definition(value):
            guard(_itself)
        elif isinstance(value, torch.Tensor):
            guard(_TensorState)
        elif self._indices.setdefault(id(value), index) != index:
            guard(type)
            self.aliases.append((self._indices[id(value)], index))
        elif isinstance(value, tuple | list | dict):
            guard(_keys)
            for key in value if isinstance(value, dict) else range(len(value)):
                self._follow(index, operator.itemgetter(key))
        elif isinstance(value, types.FunctionType):
            guard(operator.attrgetter("__code__"))
            self._follow_function(index)
        elif isinstance(value, types.MethodType):
            guard(type)
            self._names.update(value.__code__.co_names)
            self._follow_all(index, "__func__", "__self__")
        elif isinstance(value, functools.partial):
            guard(type)
            self._follow_all(index, "func", "args", "keywords")
        elif isinstance(value, type | types.ModuleType):
            guard(_itself)
            self._objects[index] = set()
            if isinstance(value, type):
                self._follow_all(index, "__bases__")
        elif hasattr(value, "__dict__") and not isinstance(value, _native_state()):
            guard(_kind)
            self._objects[index] = set()
            if isinstance(value, torch.nn.Module) and hasattr(value, "__iter__"):
                self._follow_all(index, "_modules")
        else:
            raise _Opaque

    def _follow_all(self, parent: int, *attributes: str) -> None:
        for attribute in attributes:
            self._follow(parent, operator.attrgetter(attribute))

    def _follow_attribute(self, index: int, name: str) -> None:
        owner = self._values[index]
        if not name.isidentifier() or not hasattr(owner, name):
            return
        if name.startswith("__"):
            method = getattr(getattr(owner, name), "__func__", None)
            if method is None or _is_pure(method.__module__):
                return
        self._follow_all(index, name)

    def _follow_function(self, index: int) -> None:
        function = self._values[index]
        self._follow_all(index, "__defaults__", "__kwdefaults__")
        for cell in range(len(function.__closure__ or ())):
            self._follow(index, functools.partial(_read_cell, cell))
        for code in _nested_code(function.__code__):
            self._names.update(code.co_names)
            self._names.update(c for c in code.co_consts if isinstance(c, str))
        if _is_pure(function.__globals__.get("__name__")):
            return
        for name in _globals_read(function.__code__):
            if name in function.__globals__:
                self._follow(index, functools.partial(_read_global, name))


def _native_state() -> tuple[type, ...]:
    """Types with a __dict__ that keep their state elsewhere."""
    numpy = sys.modules.get("numpy")
    return (set, functools._lru_cache_wrapper, *([numpy.ndarray] if numpy else []))


def _globals_read(code: types.CodeType) -> list[str]:
    names = []
    for nested in _nested_code(code):
        for instruction in dis.get_instructions(nested):
            if instruction.opname == "LOAD_GLOBAL":
                names.append(instruction.argval)
            if instruction.opname == "IMPORT_NAME" and not _is_pure(instruction.argval):
                raise _Opaque
    return list(dict.fromkeys(names))


def _read_cell(index: int, function: Any) -> Any:
    return function.__closure__[index].cell_contents


def _read_global(name: str, function: Any) -> Any:
    return function.__globals__[name]


class Guards(NamedTuple):
    steps: list[Step]
    # Pairs of values that are one object, which was followed only once.
    aliases: list[tuple[int, int]]

    @staticmethod
    def of(function: Any) -> "Guards | None":
        """None if `function` may read something that cannot be watched."""
        try:
            walk = _Walk(function)
        except Exception:  # A property, too, may raise anything.
            return None
        return Guards(walk.steps, walk.aliases)

    def hold(self, function: Any) -> bool:
        values = [function]
        try:
            for parent, fetch, summary, expected in self.steps:
                value = fetch(values[parent])
                if summary(value) != expected:
                    return False
                values.append(value)
        except Exception:
            return False
        return all(values[a] is values[b] for a, b in self.aliases)
