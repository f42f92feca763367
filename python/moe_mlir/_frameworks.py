"""What differs between PyTorch's tensors and NumPy's arrays.

Neither library is imported until the caller has passed one of its tensors.
"""

import functools
import sys
from collections.abc import Hashable
from typing import Any, Protocol

from . import _native

GPU_ALIGNMENT = 16

# MLIR's name of each element type, and PyTorch's and NumPy's.
DTYPE_NAMES = {
    "bf16": "bfloat16",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E8M0FNU": "float8_e8m0fnu",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
}


class Framework(Protocol):
    tensor_type: type
    # Those of its types that hold nothing but their elements.
    plain_types: tuple[type, ...]
    description: str
    # Whether a workspace may come from DLPack's allocator, and not from `empty`.
    lends_memory: bool = True

    def check(self, name: str, tensor: Any) -> None:
        """Raises an error if not even a copy of `tensor` would serve."""

    def dtype(self, tensor: Any) -> str: ...

    def signature(self, tensor: Any) -> Hashable:
        """Tensors that agree in this are checked and passed alike."""

    def check_readable(self, name: str, tensor: Any) -> None:
        """Raises an error unless the runtime may use the memory of `tensor`."""

    def is_contiguous(self, tensor: Any) -> bool:
        """Whether `tensor` is row-major and without gaps."""

    def is_dense(self, tensor: Any) -> bool:
        """Whether `tensor` is contiguous and aligned."""

    def dense_copy(self, tensor: Any) -> Any: ...

    def view(self, tensor: Any) -> _native.Tensor: ...

    def checked_view(self, tensor: Any) -> _native.Tensor:
        """The view of `tensor`, or any error if the runtime cannot take it as is."""
        self.check("", tensor)
        self.check_readable("", tensor)
        return self.view(tensor)

    def will_write(self, name: str, tensor: Any) -> None:
        """Announces a write to `tensor`, or raises an error if it is read-only."""

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> Any: ...

    def stream(self, device: int) -> int:
        """The handle of the CUDA stream that work on `device` goes to."""

    def is_capturing(self) -> bool:
        """Whether a CUDA graph is recording that stream."""


def _unsupported_dtype(name: str, dtype: object) -> TypeError:
    return TypeError(f"{name} has the unsupported dtype {dtype}")


def _mlir_name(dtype: _native.DType) -> str:
    return "i8" if dtype is _native.DType.ui8 else dtype.name


class PyTorch(Framework):
    description = "a PyTorch tensor"

    def __init__(self) -> None:
        self.torch = torch = sys.modules["torch"]
        self.tensor_type: type = torch.Tensor
        self.plain_types = torch.Tensor, torch.nn.Parameter
        self.increment_version = torch.autograd.graph.increment_version
        self.place = functools.cache(
            lambda n: torch.device("cpu" if n == _native.CPU else f"cuda:{n}")
        )
        self.dtypes = {
            ours: getattr(torch, its)
            for ours, its in DTYPE_NAMES.items()
            if hasattr(torch, its)
        }
        self.native_dtypes = {
            dtype: _native.DType[name] for name, dtype in self.dtypes.items()
        }
        self.native_dtypes[torch.uint8] = _native.DType.ui8

    def check(self, name: str, tensor: Any) -> None:
        if tensor.dtype not in self.native_dtypes:
            raise _unsupported_dtype(name, tensor.dtype)
        if tensor.layout is not self.torch.strided or tensor.is_nested:
            raise TypeError(f"{name} must be dense, not sparse or nested")

    def dtype(self, tensor: Any) -> str:
        return _mlir_name(self.native_dtypes[tensor.dtype])

    def signature(self, tensor: Any) -> Hashable:
        misalignment = tensor.data_ptr() % GPU_ALIGNMENT
        return tensor.shape, tensor.stride(), tensor.dtype, tensor.device, misalignment

    def check_readable(self, name: str, tensor: Any) -> None:
        if not (tensor.is_cuda or tensor.is_cpu):
            raise ValueError(f"{name} is on the unsupported device {tensor.device}")
        if tensor.requires_grad and self.torch.is_grad_enabled():
            raise ValueError(
                f"{name} requires grad, but moe_mlir computes no gradients; "
                "call it under torch.no_grad(), or detach the tensor"
            )

    def is_contiguous(self, tensor: Any) -> bool:
        return bool(tensor.is_contiguous())

    def is_dense(self, tensor: Any) -> bool:
        alignment = GPU_ALIGNMENT if tensor.is_cuda else tensor.itemsize
        is_aligned = tensor.data_ptr() % alignment == 0
        # The memory of a negated view, such as z.conj().imag, lacks its sign.
        return bool(tensor.is_contiguous() and is_aligned and not tensor.is_neg())

    def dense_copy(self, tensor: Any) -> Any:
        return tensor.clone(memory_format=self.torch.contiguous_format)

    def view(self, tensor: Any) -> _native.Tensor:
        # Tensor.__dlpack__ is slower, and would synchronise streams.
        capsule = self.torch.to_dlpack(tensor)
        return _native.Tensor(capsule, self.native_dtypes[tensor.dtype])

    def checked_view(self, tensor: Any) -> _native.Tensor:
        if tensor.is_neg():
            raise ValueError("a negated view needs a copy")
        return super().checked_view(tensor)

    def will_write(self, name: str, tensor: Any) -> None:
        self.increment_version(tensor)

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> Any:
        # By position, the shape takes PyTorch a microsecond longer to parse.
        return self.torch.empty(
            size=shape, dtype=self.dtypes[dtype], device=self.place(device)
        )

    def stream(self, device: int) -> int:
        # torch.cuda.current_stream takes microseconds to wrap this.
        return int(self.torch._C._cuda_getCurrentRawStream(device))

    def is_capturing(self) -> bool:
        return bool(self.torch._C._cuda_isCurrentStreamCapturing())


class NumPy(Framework):
    description = "a NumPy array"

    def __init__(self) -> None:
        self.numpy = sys.modules["numpy"]
        self.tensor_type: type = self.numpy.ndarray
        self.plain_types = (self.tensor_type,)
        self.native_dtypes = {
            its: _native.DType[ours] for ours, its in DTYPE_NAMES.items()
        }
        self.native_dtypes["uint8"] = _native.DType.ui8

    def check(self, name: str, tensor: Any) -> None:
        if tensor.dtype.name not in self.native_dtypes or not tensor.dtype.isnative:
            raise _unsupported_dtype(name, tensor.dtype)

    def dtype(self, tensor: Any) -> str:
        return _mlir_name(self.native_dtypes[tensor.dtype.name])

    def signature(self, tensor: Any) -> Hashable:
        return tensor.shape, tensor.strides, tensor.dtype, tensor.flags.aligned

    def check_readable(self, name: str, tensor: Any) -> None:
        pass

    def is_contiguous(self, tensor: Any) -> bool:
        return bool(tensor.flags.c_contiguous)

    def is_dense(self, tensor: Any) -> bool:
        return bool(tensor.flags.c_contiguous and tensor.flags.aligned)

    def dense_copy(self, tensor: Any) -> Any:
        return tensor.copy(order="C")

    def view(self, tensor: Any) -> _native.Tensor:
        bits = tensor.view(f"u{tensor.itemsize}")
        return _native.Tensor(bits, self.native_dtypes[tensor.dtype.name])

    def will_write(self, name: str, tensor: Any) -> None:
        if not tensor.flags.writeable:
            raise ValueError(f"{name} is read-only")

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> Any:
        if dtype.startswith(("bf16", "f8")):
            try:
                import ml_dtypes  # noqa: F401  (teaches NumPy these types' names)
            except ImportError:
                if dtype == "bf16":
                    raise
                return self.numpy.empty(shape, "uint8")
        return self.numpy.empty(shape, DTYPE_NAMES[dtype])

    def stream(self, device: int) -> int:
        return 0

    def is_capturing(self) -> bool:
        return False


def dtype_name(dtype: Any) -> str:
    """What both libraries call a dtype, or a scalar type of NumPy."""
    return dtype.__name__ if isinstance(dtype, type) else str(dtype).split(".")[-1]


def library_of(tensor: Any) -> Any:
    """The module torch or numpy."""
    return sys.modules["torch" if hasattr(tensor, "is_cuda") else "numpy"]


def is_on_gpu(tensor: Any) -> bool:
    return bool(getattr(tensor, "is_cuda", False))


@functools.cache
def framework_of(tensor_type: type) -> Framework | None:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and issubclass(tensor_type, torch.Tensor):
        return PyTorch()
    if numpy and issubclass(tensor_type, numpy.ndarray):
        return NumPy()
    return None


@functools.cache
def launcher_of(tensor_type: type) -> _native.Launcher | None:
    framework = framework_of(tensor_type)
    return _native.Launcher(framework) if framework else None
