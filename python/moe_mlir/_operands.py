"""The tensors of one call, made ready for the runtime."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from . import _native
from ._frameworks import Framework, framework_of


class CopyWarning(UserWarning):
    """An input had to be copied because of its strides or alignment."""


def device_name(device: int) -> str:
    return "cpu" if device == _native.CPU else f"cuda:{device}"


def _warn_of_copy(name: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    message = f"{name} is not contiguous or not aligned, so each call copies it"
    warnings.warn(message, CopyWarning, stacklevel=level)


class Operands:
    """Named inputs of one framework on one device, as the runtime's views."""

    def __init__(self, tensors: Mapping[str, Any]) -> None:
        if not tensors:
            raise TypeError("a function needs an input to tell where it runs")
        self._first, first = next(iter(tensors.items()))
        framework = framework_of(type(first))  # type: ignore[arg-type]
        if framework is None:
            raise TypeError(
                f"{self._first} must be a PyTorch tensor or a NumPy array, "
                f"not {type(first).__name__}"
            )
        self.framework: Framework = framework
        self.views = {name: self._read(name, value) for name, value in tensors.items()}
        self.device = self.views[self._first].device
        for name, view in self.views.items():
            self._check_device(name, view)

    def destination(self, name: str, tensor: Any) -> _native.Tensor:
        """The view of a tensor that the call writes, where no copy can help."""
        self._check(name, tensor)
        if not self.framework.is_dense(tensor):
            raise ValueError(f"{name} must be contiguous and aligned")
        view = self.framework.view(tensor)
        self._check_device(name, view)
        self.framework.will_write(name, tensor)
        return view

    def _read(self, name: str, tensor: Any) -> _native.Tensor:
        self._check(name, tensor)
        if not self.framework.is_dense(tensor):
            _warn_of_copy(name)
            tensor = self.framework.dense_copy(tensor)
        return self.framework.view(tensor)

    def _check(self, name: str, tensor: Any) -> None:
        if not isinstance(tensor, self.framework.tensor_type):
            raise TypeError(
                f"{name} must be {self.framework.description}, like {self._first}, "
                f"not {type(tensor).__name__}"
            )
        self.framework.check(name, tensor)

    def _check_device(self, name: str, view: _native.Tensor) -> None:
        if view.device != self.device:
            raise ValueError(
                f"{name} is on {device_name(view.device)}, "
                f"but {self._first} is on {device_name(self.device)}"
            )
