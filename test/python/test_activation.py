import pytest
import torch

import moe_mlir
import reference
from inputs import DTYPES, TARGETS, region, tensor
from reference import assert_rows_close


def compile_activation(device, activation, inner, dtype):
    wide = tensor("?", "?", reference.arity(activation) * inner, dtype)
    narrow = tensor("?", "?", inner, dtype)
    source = f"""
    func.func @activate(%x: {wide}) -> {narrow} {{
      %y = moe.activation %x : ({wide}) -> {narrow} {region(activation)}
      return %y : {narrow}
    }}"""
    return moe_mlir.compile(source, target=TARGETS[device])


@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
@pytest.mark.parametrize(("inner", "dtype"), [(256, "bf16"), (37, "f16"), (50, "f32")])
def test_activation(device, activation, inner, dtype):
    activate = compile_activation(device, activation, inner, dtype)
    width = reference.arity(activation) * inner
    # At the larger scale, exp overflows.
    for leading, scale in [((0, 2), 1), ((1, 1), 1), ((7, 43), 2), ((2, 9), 40)]:
        x = (torch.randn(*leading, width) * scale).to(DTYPES[dtype])
        got = activate(x.to(device))
        assert got.dtype == x.dtype
        assert_rows_close(got, reference.activate(x, activation))
