"""The named activations, as bodies of the dialect's activation region."""

from typing import NamedTuple


class Activation(NamedTuple):
    """Scalar ops that compute %result from `arguments`, all in f32."""

    arguments: tuple[str, ...]
    body: str

    def region(self) -> str:
        arguments = ", ".join(f"%{name}: f32" for name in self.arguments)
        return f"{{\n  ^bb0({arguments}):{self.body}    moe.yield %result : f32\n  }}"


_SWIGLU = """
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %gate : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %gate, %denominator : f32
    %result = arith.mulf %silu, %up : f32
"""

# Ends either form of GeGLU, whose %step rises from -1 to 1.
_GELU_TIMES_UP = """\
    %one = arith.constant 1.0 : f32
    %half = arith.constant 0.5 : f32
    %twice = arith.addf %one, %step : f32
    %halved = arith.mulf %half, %gate : f32
    %gelu = arith.mulf %halved, %twice : f32
    %result = arith.mulf %gelu, %up : f32
"""

_ERF_STEP = """
    %sqrt_half = arith.constant 0.70710678118654752 : f32
    %scaled = arith.mulf %gate, %sqrt_half : f32
    %step = math.erf %scaled : f32
"""

_TANH_STEP = """
    %sqrt_2_over_pi = arith.constant 0.79788456080286536 : f32
    %coefficient = arith.constant 0.044715 : f32
    %square = arith.mulf %gate, %gate : f32
    %cube = arith.mulf %square, %gate : f32
    %term = arith.mulf %coefficient, %cube : f32
    %sum = arith.addf %gate, %term : f32
    %scaled = arith.mulf %sqrt_2_over_pi, %sum : f32
    %step = math.tanh %scaled : f32
"""

_RELU2 = """
    %zero = arith.constant 0.0 : f32
    %relu = arith.maximumf %up, %zero : f32
    %result = arith.mulf %relu, %relu : f32
"""

ACTIVATIONS = {
    "swiglu": Activation(("gate", "up"), _SWIGLU),
    "geglu": Activation(("gate", "up"), _ERF_STEP + _GELU_TIMES_UP),
    "geglu_tanh": Activation(("gate", "up"), _TANH_STEP + _GELU_TIMES_UP),
    "relu2": Activation(("up",), _RELU2),
}
