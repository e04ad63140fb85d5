import pytest

from opfit_vectors import pebble

WELL_FORMED = [
    call
    for call in pebble.vectors("linear", count=200)
    if not any(".valid." in rule for rule in call["breaks"])
]


def driver_accepts(call):
    """Stands for your compiler or driver."""
    tensors = [call["args"]["input"], *call.get("outputs", [])]
    types = {tensor.get("dtype", "int8") for tensor in tensors}
    return types == {"int8"} and tensors[0]["shape"][-1] <= 4096


@pytest.mark.parametrize("call", WELL_FORMED, ids=lambda call: call["id"])
def test_the_driver_agrees_with_the_manual(call):
    assert driver_accepts(call) == (call["expect"] == "supported")
