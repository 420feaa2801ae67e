"""What callers pass beside vectors, checked; and torch's tensors as arrays."""

from typing import Any

import numpy as np

from ..base import limits
from ..base.errors import InputError, require


def whole(what: str, value: Any, least: int, most: int) -> int:
    """`value` as an int, or an error that says what it must be."""
    if type(value) is not int or not least <= value <= most:  # the messages take a microsecond
        is_whole = isinstance(value, int | np.integer)
        require(is_whole, f"{what} must be a whole number, not {value!r}")
        limits.check(what, int(value), least, most)
    return int(value)


def is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def from_tensor(tensor: Any, vsa: str | None = None) -> np.ndarray:
    """With `vsa`, refuse torchhd's vectors of another model, whose operations mean other things."""
    kind = type(tensor)
    require(
        vsa is None or not kind.__module__.startswith("torchhd") or kind.__name__ == f"{vsa}Tensor",
        f"a {kind.__name__} is not a {vsa} vector",
    )
    tensor = tensor.detach().cpu()
    narrow = tensor.is_floating_point() and tensor.element_size() < 4  # numpy has no bfloat16
    return (tensor.float() if narrow else tensor).numpy()


def numbers(what: str, values: Any) -> np.ndarray:
    """Integers if every value is a whole number, and finite floats if not."""
    try:
        array = from_tensor(values) if is_tensor(values) else np.asarray(values)
    except ValueError:
        raise InputError(f"{what} must be rows of equal length") from None
    if array.dtype.kind != "f":
        require(array.dtype.kind in "biu", f"{what} must be numbers, not {array.dtype}")
        return array.view(np.int8) if array.dtype == np.bool_ else array
    largest = max(array.max(initial=0), -array.min(initial=0))
    require(np.isfinite(largest), f"{what} must be integers or finite floats, not NaN or infinity")
    first = array.flat[:64]  # spares most real arrays a whole pass
    if float(largest) < 2**53 and (first == np.rint(first)).all():
        rounded = array.astype(np.int8 if largest < 128 else np.int64)
        if (rounded == array).all():
            return rounded
    return array if array.itemsize in (4, 8) else array.astype(np.float64)


def whole_numbers(what: str, values: Any) -> np.ndarray:
    array = numbers(what, values)
    require(array.dtype.kind != "f", f"{what} must be a whole number, or an array of them")
    return array


def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """What the axes of these batches broadcast to."""
    if len(set(shapes) - {()}) < 2:
        return max(shapes)
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        sizes = " and ".join(" x ".join(map(str, shape)) for shape in shapes if shape)
        raise InputError(f"the batches must be of one length in each axis, not {sizes}") from None
