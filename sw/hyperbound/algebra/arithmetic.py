"""Products and lengths of rows: exact for integers, and in floats where any value is real."""

import numpy as np

from .. import kernels
from ..base.errors import InputError

_EXACT_FLOAT32 = 2**24


def holding(largest: int, what: str) -> type:
    """The narrowest integer type that holds +-`largest`."""
    for bits, kind in ((8, np.int8), (16, np.int16), (32, np.int32), (64, np.int64)):
        if largest < 1 << bits - 1:
            return kind
    raise InputError(f"{what} could pass 64 bits; `normalize` the vectors first")


def is_real(*arrays: np.ndarray) -> bool:
    return "f" in [array.dtype.kind for array in arrays]


def float_type(*arrays: np.ndarray) -> np.dtype:
    """The widest float type among them, or float64 if all are integers."""
    kinds = [array.dtype for array in arrays if array.dtype.kind == "f"]
    return np.result_type(*kinds) if kinds else np.dtype(np.float64)


def as_floats(*arrays: np.ndarray) -> list[np.ndarray]:
    kind = float_type(*arrays)
    return [array.astype(kind, copy=False) for array in arrays]


def finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(f"the result is too large for {values.dtype}")
    return values


def dot_bound(a: int, b: int, length: int) -> int:
    """What no dot product of rows of these magnitudes passes."""
    holding(a * b * length, "a sum of products")
    return a * b * length


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T`."""
    if is_real(a, b):
        a, b = as_floats(a, b)
        with np.errstate(over="ignore", invalid="ignore"):
            return finite(a @ b.T)
    return kernels.dot(a, b, dot_bound(kernels.magnitude(a), kernels.magnitude(b), a.shape[1]))


def pair_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot product of each row of `a` with the same row of `b`, as float64."""
    if a.dtype == b.dtype == np.int8:
        return kernels.byte_dots(a, b).astype(np.float64)
    found = np.einsum("...i,...i", a, b, dtype=float_type(a, b), casting="same_kind")
    return finite(found).astype(np.float64, copy=False)


def squares(rows: np.ndarray) -> np.ndarray:
    """Each row's squared length."""
    return pair_dots(rows, rows)


def as_cosines(products: np.ndarray, squares_a: np.ndarray, squares_b: np.ndarray) -> np.ndarray:
    """From products and squared lengths that broadcast; 0 beside a vector of zeros."""
    return products / np.sqrt((squares_a + (squares_a == 0)) * (squares_b + (squares_b == 0)))


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if is_real(a, b):
        a, b = as_floats(a, b)
        products = dots(a, b)
    else:
        sizes, dim = (kernels.magnitude(a), kernels.magnitude(b)), a.shape[1]
        if max(sizes) ** 2 * dim <= _EXACT_FLOAT32:  # then one copy serves the dots and the squares
            a, b = a.astype(np.float32), b.astype(np.float32)
        products = kernels.dot(a, b, dot_bound(*sizes, dim))
    return as_cosines(products, squares(a)[:, None], squares(b))


def weighted(weights: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """A sum of the rows `votes` for each row of weights."""
    if is_real(votes):  # float32 vectors are not widened for the sake of their weights
        weights = weights.astype(votes.dtype, copy=False)
    return dots(weights, votes.T)


def added(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if is_real(a, b):
        return finite(np.add(a, b, dtype=np.float64))
    holding(kernels.magnitude(a) + kernels.magnitude(b), "the sum")
    return a + b
