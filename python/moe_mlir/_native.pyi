import enum
from collections.abc import Callable
from typing import Any

VERSION: str
CPU: int
DYNAMIC: int

def compute_capabilities() -> list[int]: ...
def import_tensor(capsule: object, name: str, is_written: bool, /) -> Tensor: ...
def run_pipeline(
    source: bytes, source_name: str, pipeline: str, as_bytecode: bool, /
) -> tuple[bytes, str]: ...
def unload_released_kernels() -> None: ...

class DType(enum.Enum):
    f32 = 0
    f16 = 1
    bf16 = 2
    f64 = 3
    i8 = 4
    i16 = 5
    i32 = 6
    i64 = 7
    f8E4M3FN = 8
    f8E8M0FNU = 9
    ui8 = 10

class Tensor:
    def __init__(self, array: object, dtype: DType) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> int: ...

class Function:
    @property
    def name(self) -> str: ...
    @property
    def inputs(self) -> list[tuple[str, tuple[int, ...], str]]: ...
    @property
    def outputs(self) -> list[tuple[str, tuple[int, ...], str]]: ...
    @property
    def has_independent_tokens(self) -> bool: ...
    def output_shapes(self, inputs: list[Tensor], /) -> list[tuple[int, ...]]: ...
    def workspace_size(self, inputs: list[Tensor], /) -> int: ...
    def load(self, device: int, /) -> None: ...
    def run(
        self,
        inputs: list[Tensor],
        outputs: list[Tensor],
        workspace: Tensor,
        stream: int,
        /,
    ) -> None: ...

class Launcher:
    def __init__(self, framework: object, /) -> None: ...
    def run(
        self,
        function: Function,
        inputs: tuple[object, ...],
        out: object,
        workspace: object,
        find_stream: Callable[[Any, int], int],
        /,
    ) -> object: ...

class Executable:
    def __init__(
        self, source: bytes, source_name: str, target: str, options: str, /
    ) -> None: ...
    @property
    def num_functions(self) -> int: ...
    def function(self, index: int, /) -> Function: ...
    @property
    def diagnostics(self) -> str: ...
    @property
    def ptx(self) -> str: ...
    @property
    def kernel_names(self) -> list[str]: ...
