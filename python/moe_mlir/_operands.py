"""The tensors of one call, made ready for the runtime."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from . import _native
from ._frameworks import Framework, framework_of


class CopyWarning(UserWarning):
    """An input had to be copied because of its strides or alignment."""


def _warn_of_copy(name: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("moe_mlir."):
        frame, level = frame.f_back, level + 1
    message = f"{name} is not contiguous or not aligned, so each call copies it"
    warnings.warn(message, CopyWarning, stacklevel=level)


def common_framework(tensors: Mapping[str, Any]) -> Framework:
    """Checks that `tensors` are of one framework and on one device."""
    if not tensors:
        raise TypeError("a function needs an input to tell where it runs")
    first_name, first = next(iter(tensors.items()))
    framework = framework_of(type(first))  # type: ignore[arg-type]
    if framework is None:
        raise TypeError(
            f"{first_name} must be a PyTorch tensor or a NumPy array, "
            f"not {type(first).__name__}"
        )
    for name, tensor in tensors.items():
        if not issubclass(type(tensor), framework.tensor_type):
            is_list = isinstance(tensor, list | tuple) and name[:2] in ("w_", "b_")
            raise TypeError(
                f"{name} must be {framework.description}, like {first_name}, "
                f"not {type(tensor).__name__}"
                + ("; ops.stack_experts makes one of a list" if is_list else "")
            )
        framework.check(name, tensor)
        if tensor.device != first.device:
            raise ValueError(
                f"{name} is on {tensor.device}, but {first_name} is on {first.device}"
            )
    return framework


class Operands:
    """Named inputs of one framework on one device, as the runtime's views."""

    def __init__(self, tensors: Mapping[str, Any]) -> None:
        self.framework = common_framework(tensors)
        self._first = next(iter(tensors.items()))
        self.views = [self._read(name, tensor) for name, tensor in tensors.items()]
        self.device = self.views[0].device

    def destination(self, name: str, tensor: Any) -> _native.Tensor:
        """The view of a tensor that the call writes, where no copy can help."""
        common_framework(dict([self._first, (name, tensor)]))
        self.framework.check_readable(name, tensor)
        if not self.framework.is_dense(tensor):
            raise ValueError(f"{name} must be contiguous and aligned")
        self.framework.will_write(name, tensor)
        return self.framework.view(tensor)

    def _read(self, name: str, tensor: Any) -> _native.Tensor:
        self.framework.check_readable(name, tensor)
        if not self.framework.is_dense(tensor):
            _warn_of_copy(name)
            tensor = self.framework.dense_copy(tensor)
        return self.framework.view(tensor)
