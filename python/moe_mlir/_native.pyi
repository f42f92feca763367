import enum

VERSION: str
CPU: int
DYNAMIC: int

def compute_capabilities() -> list[int]: ...

class DType(enum.Enum):
    f32 = 0
    f16 = 1
    bf16 = 2
    f64 = 3
    i8 = 4
    i16 = 5
    i32 = 6
    i64 = 7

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
    def output_shapes(self, inputs: list[Tensor], /) -> list[tuple[int, ...]]: ...
    def workspace_size(self, inputs: list[Tensor], /) -> int: ...
    def run(
        self,
        inputs: list[Tensor],
        outputs: list[Tensor],
        workspace: Tensor,
        stream: int,
        /,
    ) -> None: ...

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
