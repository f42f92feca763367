"""Tells cheaply whether a function would still trace as it did.

From a function we follow whatever its code can read: cells, defaults, globals,
and the attributes that any code on the way names. That gives a list of steps,
each of which fetches a value from an earlier one and sums it up. The steps start
at the function and hold none of its objects, so they serve other functions of the
same code too, and keep no model alive.
"""

import dis
import enum
import functools
import itertools
import logging
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .symbolic import MAX_CONSTANTS

MAX_STEPS = 400

# Their functions depend on nothing but their arguments.
_PURE_PACKAGES = frozenset(
    ["_functools", "_operator", "builtins", "functools", "math", "operator", "torch"]
)
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), slice, range)
_FIXED = (enum.Enum, logging.Logger, torch.dtype, torch.device)
# What Python or torch.nn.Module reads of an object that is called or passed on.
_IMPLICIT = """
    __bool__ __call__ __enter__ __float__ __getitem__ __index__ __iter__ __mul__
    __rmul__ _forward_hooks _forward_pre_hooks forward
"""
_IMPLICIT_NAMES = frozenset(_IMPLICIT.split())
# The name of a value that the code reaches without one.
_UNNAMED = ""

Fetch = Callable[[Any], Any]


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
        # A method names attributes, and a closure may wrap the user's function.
        leads_on = value.__code__.co_varnames[:1] == ("self",) or value.__closure__
        return _is_pure(value.__globals__.get("__name__")) and not leads_on
    kinds = type | types.BuiltinFunctionType | torch._ops.OpOverloadPacket
    return isinstance(value, kinds) and _is_pure(value.__module__)


def _has_only_attributes(value: Any) -> bool:
    """Whether its classes are written in Python, and so hold no other state."""
    is_native = any(
        isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        for base in type(value).__mro__[:-1]
    )
    return isinstance(value, types.SimpleNamespace) or not is_native


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _read_cell(index: int, function: Any) -> Any:
    return function.__closure__[index].cell_contents


def _read_global(name: str, function: Any) -> Any:
    return function.__globals__[name]


def _itself(value: Any) -> Any:
    return value


def _constant(value: Any) -> Any:
    return type(value), value if isinstance(value, _CONSTANTS) else None


def _keys(container: Any) -> Any:
    keys = tuple(container) if isinstance(container, dict) else len(container)
    return type(container), keys


def _kind(value: Any) -> Any:
    # The sizes show an attribute that was missing.
    if isinstance(value, torch.nn.Module):
        members = len(value._modules), len(value._parameters), len(value._buffers)
        return type(value), len(value.__dict__), members
    return type(value), len(value.__dict__)


class _TensorState:
    """Compares equal for as long as a trace would get the same from a tensor."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.origin: tuple[Any, ...] = tensor.shape, tensor.dtype, tensor.requires_grad
        self.values = None
        if tensor.numel() > MAX_CONSTANTS:
            return  # The tracer refuses to read it.
        # Writes through `data` leave the version alone, so we compare values. But
        # while a graph is being captured, the address and version must do.
        if tensor.is_cuda:
            self.origin += tensor.data_ptr(), tensor.is_inference() or tensor._version
            if torch.cuda.is_current_stream_capturing():
                return
        with _disable_current_modes():
            self.values = tensor.tolist()

    def __eq__(self, traced: Any) -> bool:
        return self.origin == traced.origin and self.values in (None, traced.values)


class _Object(NamedTuple):
    """A value with attributes: what the code calls it, and which we have followed."""

    names: set[str]
    followed: set[str]


class _Walk:
    def __init__(self, function: Any) -> None:
        self.guards = Guards([], [])
        self._values: list[Any] = [function]
        self._indices: dict[int, int] = {}
        self._objects: dict[int, _Object] = {}
        self._attributes = {"__getattr__"}
        # Names whose values the code uses otherwise than for their attributes.
        self._used_whole = {_UNNAMED}

        self._follow(0, _itself)
        while pending := list(self._pending_attributes()):
            for index, name in pending:
                self._objects[index].followed.add(name)
                self._follow_attribute(index, name)

    def _pending_attributes(self) -> Iterator[tuple[int, str]]:
        for index, (names, followed) in self._objects.items():
            implicit = _IMPLICIT_NAMES if names & self._used_whole else frozenset()
            for name in sorted((self._attributes | implicit) - followed):
                yield index, name

    def _follow(self, parent: int, fetch: Fetch, name: str = _UNNAMED) -> None:
        steps, aliases = self.guards
        if len(steps) == MAX_STEPS:
            raise _Opaque
        value, index = fetch(self._values[parent]), len(self._values)
        self._values.append(value)

        def guard(summary: Fetch) -> None:
            steps.append((parent, fetch, summary, summary(value)))

        if isinstance(value, _CONSTANTS):
            guard(_constant)
            self._note_string(value)
        elif isinstance(value, _FIXED) or _is_pure_definition(value):
            guard(_itself)
        elif isinstance(value, torch.Tensor):
            guard(_TensorState)
        elif (first := self._indices.setdefault(id(value), index)) != index:
            guard(type)
            aliases.append((first, index))
            if first in self._objects:
                self._objects[first].names.add(name)
        elif isinstance(value, tuple | list | dict):
            guard(_keys)
            for key in value if isinstance(value, dict) else range(len(value)):
                self._follow(index, operator.itemgetter(key))
        elif isinstance(value, types.FunctionType):
            guard(operator.attrgetter("__code__"))
            self._follow_function(index)
        elif isinstance(value, types.MethodType):
            guard(type)
            self._follow_all(index, "__func__")
            code = value.__code__
            receiver = code.co_varnames[0] if code.co_argcount else _UNNAMED
            self._follow(index, operator.attrgetter("__self__"), receiver)
        elif isinstance(value, functools.partial):
            guard(type)
            self._follow_all(index, "func", "args", "keywords")
        elif isinstance(value, type | types.ModuleType):
            guard(_itself)
            self._objects[index] = _Object({name}, set())
            if isinstance(value, type):
                self._follow_all(index, "__bases__")
        elif _has_only_attributes(value):
            guard(_kind)
            self._objects[index] = _Object({name}, set())
            if isinstance(value, torch.nn.Module) and hasattr(value, "__iter__"):
                self._follow_all(index, "_modules")
        else:
            raise _Opaque

    def _note_string(self, value: Any) -> None:
        """getattr may take it for a name."""
        if isinstance(value, str) and value.isidentifier():
            self._attributes.add(value)
            self._used_whole.add(value)

    def _follow_all(self, parent: int, *attributes: str) -> None:
        for attribute in attributes:
            self._follow(parent, operator.attrgetter(attribute))

    def _follow_attribute(self, index: int, name: str) -> None:
        owner = self._values[index]
        if not hasattr(owner, name):
            return
        if name.startswith("__"):
            method = getattr(getattr(owner, name), "__func__", None)
            if method is None or _is_pure(method.__module__):
                return
        named = name if name in self._attributes else _UNNAMED
        self._follow(index, operator.attrgetter(name), named)

    def _follow_function(self, index: int) -> None:
        function = self._values[index]
        for attribute in "__defaults__", "__kwdefaults__":
            if getattr(function, attribute):
                self._follow_all(index, attribute)
        for cell, name in enumerate(function.__code__.co_freevars):
            self._follow(index, functools.partial(_read_cell, cell), name)
        global_names = self._read_code(function.__code__)
        if _is_pure(function.__globals__.get("__name__")):
            return
        for name in sorted(global_names & function.__globals__.keys()):
            self._follow(index, functools.partial(_read_global, name), name)

    def _read_code(self, code: types.CodeType) -> set[str]:
        """Notes the names that `code` uses, and returns those of its globals."""
        global_names = set()
        for this, after in itertools.pairwise(_instructions(code)):
            if this.opname == "IMPORT_NAME" and not _is_pure(this.argval):
                raise _Opaque
            if this.opname == "LOAD_CONST":
                self._note_string(this.argval)
            elif "LOAD_" in this.opname and this.opname != "LOAD_CLOSURE":
                # From Python 3.13, one instruction may load two variables.
                names = this.argval if isinstance(this.argval, tuple) else [this.argval]
                is_owner = after.opname in ("LOAD_ATTR", "LOAD_METHOD")
                self._used_whole.update(names[:-1] if is_owner else names)
            if this.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
                self._attributes.add(this.argval)
            elif this.opname == "LOAD_GLOBAL":
                global_names.add(this.argval)
        return global_names


class Guards(NamedTuple):
    # The index of an earlier value, a fetch from it, a summary and its result.
    steps: list[tuple[int, Fetch, Fetch, Any]]
    # Pairs of values that are one object, which was followed only once.
    aliases: list[tuple[int, int]]

    @staticmethod
    def of(function: Any) -> "Guards | None":
        """None if `function` may read something that cannot be watched."""
        try:
            return _Walk(function).guards
        except Exception:  # A property, too, may raise anything.
            return None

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
