"""Modules of MLIR, which come and go as text or bytecode."""

import os
import re
from pathlib import Path
from typing import TypeAlias

from . import _native

Source: TypeAlias = "str | bytes | os.PathLike[str] | Module"

# Text without a brace holds no function.
_FILE_NAME = re.compile(r"[^{\n]+\.mlir(bc)?")


class CompileError(ValueError):
    """The source does not compile. The message holds the diagnostics."""


class Module:
    """A verified module of MLIR, from text, bytecode or a `pathlib.Path`.

    It is immutable and holds no object of MLIR's, so it can be pickled, and can
    pass to and from any other MLIR in the process.
    """

    def __init__(self, source: Source) -> None:
        self._data, self._name = read_source(source)
        self.remarks = self._run("", as_bytecode=True)[1]
        """The warnings and remarks of the step that made this module."""

    def run(self, pipeline: str) -> "Module":
        """Returns the result of passes, such as "moe-fuse,func.func(cse)"."""
        if not isinstance(pipeline, str):
            raise TypeError(f"pipeline must be text, not {type(pipeline).__name__}")
        result = Module.__new__(Module)
        result._name = self._name
        result._data, result.remarks = self._run(pipeline, as_bytecode=True)
        return result

    @property
    def text(self) -> str:
        return self._run("", as_bytecode=False)[0].decode()

    @property
    def bytecode(self) -> bytes:
        return self._run("", as_bytecode=True)[0]

    def __str__(self) -> str:
        return self.text

    def _run(self, pipeline: str, *, as_bytecode: bool) -> tuple[bytes, str]:
        return _native.run_pipeline(self._data, self._name, pipeline, as_bytecode)


def read_source(source: Source) -> tuple[bytes, str]:
    """Returns the text or bytecode of `source`, and its name for diagnostics."""
    if isinstance(source, Module):
        return source._data, source._name
    if isinstance(source, os.PathLike):
        return Path(source).read_bytes(), os.fspath(source)
    if isinstance(source, str):
        if _FILE_NAME.fullmatch(source):
            raise CompileError(
                f"source is read as MLIR text, but {source!r} looks like a file's "
                f"name; pass pathlib.Path({source!r})"
            )
        return source.encode(), "<source>"
    if isinstance(source, bytes):
        return source, "<source>"
    kind = type(source).__name__
    raise TypeError(f"source must be text, bytes or a path, not {kind}")
