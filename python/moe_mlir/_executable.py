"""Compiling MLIR, and calling the result."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._frameworks import Framework
from ._operands import Operands, common_framework

GPU_TARGET = "sm_90a"

# A CUDA graph refers to its kernels without owning them, and may outlive the
# caller's reference to their executable.
_captured: set["Function"] = set()


class CompileError(ValueError):
    """The source does not compile. The message holds the diagnostics."""


class TensorSpec(NamedTuple):
    """An input or output of a function. A size of None is chosen by each call."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str


def _specs(
    native: list[tuple[str, tuple[int, ...], str]], kind: str
) -> tuple[TensorSpec, ...]:
    return tuple(
        TensorSpec(
            name or f"{kind} {index}",
            tuple(None if size == _native.DYNAMIC else size for size in shape),
            dtype,
        )
        for index, (name, shape, dtype) in enumerate(native)
    )


class Function:
    """One compiled function. Any number of threads may call it at once."""

    def __init__(self, native: _native.Function) -> None:
        self._native = native
        self.name = native.name
        self.inputs = _specs(native.inputs, "input")
        self.outputs = _specs(native.outputs, "output")
        self._input_names = [spec.name for spec in self.inputs]

    def __call__(self, *inputs: Any, out: Any = None, workspace: Any = None) -> Any:
        """Returns the function's result, or a tuple of them if it has several.

        On a GPU the work is queued on PyTorch's current stream. `out` takes the
        results and `workspace` the temporaries; either is allocated if missing.
        """
        return self._run(self._operands(inputs), out, workspace)

    def workspace_size(self, *inputs: Any) -> int:
        """The bytes of workspace that a call on inputs of these shapes needs."""
        return self._native.workspace_size(self._operands(inputs).views)

    def _bind(self, inputs: Sequence[Any]) -> Callable[[Sequence[Any]], Any]:
        """A faster call, without checks, for inputs of just these signatures."""
        framework = common_framework(dict(zip(self._input_names, inputs, strict=True)))
        if not all(map(framework.is_dense, inputs)):
            return lambda tensors: self(*tensors)
        operands = self._operands(tuple(inputs))
        device = operands.device
        shapes = self._native.output_shapes(operands.views)
        types = list(zip(shapes, (spec.dtype for spec in self.outputs), strict=True))
        workspace_shape = (self._native.workspace_size(operands.views),)

        def call(tensors: Sequence[Any]) -> Any:
            view, empty = framework.view, framework.empty
            results = [empty(shape, dtype, device) for shape, dtype in types]
            self._native.run(
                list(map(view, tensors)),
                list(map(view, results)),
                view(empty(workspace_shape, "i8", device)),
                self._stream(framework, device),
            )
            return results[0] if len(results) == 1 else tuple(results)

        return call

    def _stream(self, framework: Framework, device: int) -> int:
        if device == _native.CPU:
            return 0
        if self not in _captured and framework.is_capturing():
            _captured.add(self)
        return framework.stream(device)

    def _operands(self, inputs: tuple[Any, ...]) -> Operands:
        names = self._input_names
        if len(inputs) != len(names):
            raise TypeError(
                f"{self.name} takes {len(names)} inputs ({', '.join(names)}), "
                f"not {len(inputs)}"
            )
        return Operands(dict(zip(names, inputs, strict=True)))

    def _run(self, operands: Operands, out: Any = None, workspace: Any = None) -> Any:
        framework, device, inputs = operands.framework, operands.device, operands.views

        if out is None:
            shapes = self._native.output_shapes(inputs)
            results = [
                framework.empty(shape, spec.dtype, device)
                for shape, spec in zip(shapes, self.outputs, strict=True)
            ]
            outputs = [framework.view(result) for result in results]
        else:
            results = list(out) if isinstance(out, tuple | list) else [out]
            if len(results) != len(self.outputs):
                raise ValueError(
                    f"out must hold {len(self.outputs)} tensors, not {len(results)}"
                )
            outputs = [operands.destination("out", result) for result in results]

        if workspace is None:
            size = self._native.workspace_size(inputs)
            scratch = framework.view(framework.empty((size,), "i8", device))
        else:
            scratch = operands.destination("workspace", workspace)

        self._native.run(inputs, outputs, scratch, self._stream(framework, device))
        return results[0] if len(results) == 1 else tuple(results)


class Executable:
    """The compiled public functions of a module, as `compile` returns them.

    With one function, the executable is called in its place.
    """

    def __init__(self, native: _native.Executable, target: str) -> None:
        self._native = native
        self.target = target
        functions = (Function(native.function(i)) for i in range(native.num_functions))
        self.functions: Mapping[str, Function] = {f.name: f for f in functions}

    def __call__(self, *inputs: Any, out: Any = None, workspace: Any = None) -> Any:
        return self._only_function()(*inputs, out=out, workspace=workspace)

    def workspace_size(self, *inputs: Any) -> int:
        return self._only_function().workspace_size(*inputs)

    @property
    def ptx(self) -> str:
        """All kernels as one PTX module; empty for the CPU."""
        return self._native.ptx

    @property
    def kernel_names(self) -> list[str]:
        return self._native.kernel_names

    @property
    def remarks(self) -> str:
        """The compiler's warnings and, with the option `remarks`, its decisions."""
        return self._native.diagnostics

    def _only_function(self) -> Function:
        function, *others = self.functions.values()
        if others:
            raise TypeError(
                f"choose one of {', '.join(self.functions)} by .functions[name]"
            )
        return function


def _format_option(name: str, value: bool | int | str) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    quoted = f'"{text}"' if " " in text else text
    return f"{name.replace('_', '-')}={quoted}"


def compile(
    source: str | bytes | os.PathLike[str],
    *,
    target: str = "auto",
    options: Mapping[str, bool | int | str] | None = None,
) -> Executable:
    """Compiles a module of MLIR, given as text, bytecode or a `pathlib.Path`.

    `target` is "cpu", "sm_90a", or "auto" for the GPU if there is one that we
    support. `options` are the pipeline's, such as `{"fuse": False}`.
    """
    source_name = "<source>"
    if isinstance(source, os.PathLike):
        source_name, source = os.fspath(source), Path(source).read_bytes()
    elif isinstance(source, str):
        source = source.encode()
    elif not isinstance(source, bytes):
        kind = type(source).__name__
        raise TypeError(f"source must be text, bytes or a path, not {kind}")
    if not isinstance(target, str):
        raise TypeError(f"target must be a string, not {type(target).__name__}")
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a mapping, not {type(options).__name__}")

    if target == "auto":
        target = GPU_TARGET if 90 in _native.compute_capabilities() else "cpu"
    flags = " ".join(_format_option(*option) for option in (options or {}).items())
    return Executable(_native.Executable(source, source_name, target, flags), target)
