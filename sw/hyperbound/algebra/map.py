"""Multiply, add, permute: integer vectors, bound by product, bundled by sum, compared by cosine."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import kernels
from ..errors import InputError, require
from .space import Items, Space


def _holding(largest: int, what: str, least_bits: int = 8) -> type:
    """The narrowest integer type that holds +-`largest`."""
    for bits, kind in ((8, np.int8), (16, np.int16), (32, np.int32), (64, np.int64)):
        if bits >= least_bits and largest < 1 << bits - 1:
            return kind
    raise InputError(f"{what} could pass 64 bits; `normalize` the vectors first")


def _product_type(magnitudes: Iterable[int]) -> type:
    return _holding(math.prod(max(int(size), 1) for size in magnitudes), "the product")


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    bound = kernels.magnitude(a) * kernels.magnitude(b) * a.shape[1]
    _holding(bound, "a dot product")
    return kernels.dot(a, b, bound)


def _squares(rows: np.ndarray) -> np.ndarray:
    """Each row's squared length as a float, with 1 for a row of zeros."""
    return np.maximum(np.einsum("ij,ij->i", rows, rows, dtype=np.float64), 1)


class MAP(Space):
    """A single vector is an integer array, and a batch is a matrix. Random vectors hold +1 and -1:
    -1 where the BSC vector of the same seed has a 1, so that a product mirrors XOR.

    Results come in a type wide enough for them, so nothing overflows.
    """

    def rows(self, vectors: Any) -> tuple[np.ndarray, bool]:
        try:
            array = np.asarray(vectors if hasattr(vectors, "__array__") else list(vectors))
        except (TypeError, ValueError):
            raise InputError(f"MAP vectors must be rows of {self.dim:,} integers") from None
        if array.shape == (0,):
            return np.zeros((0, self.dim), dtype=np.int8), False
        require(
            array.ndim in (1, 2) and array.shape[-1] == self.dim,
            f"the vectors must have dimension {self.dim:,}, not shape {array.shape}",
        )
        if array.dtype.kind not in "iu":
            raise InputError(f"MAP vectors must hold integers, not {array.dtype}")
        return array.reshape(-1, self.dim), array.ndim == 1

    def _result(self, rows: np.ndarray, single: bool) -> np.ndarray:
        return rows[0] if single else rows

    def _from_packed(self, packed: np.ndarray) -> np.ndarray:
        return 1 - 2 * kernels.unpack(packed, self.dim).view(np.int8)

    def items(self, vectors: Any) -> "CosineItems":
        return CosineItems(self, vectors)

    def bind(self, a: Any, b: Any, *more: Any) -> np.ndarray:
        """The product of each element."""
        operands, single = self._operands(a, b, *more)
        if len(operands) == 2 and operands[0].dtype == operands[1].dtype == np.int8:
            product, *sizes = kernels.byte_products(*operands)  # one pass, and usually enough
            if _product_type(sizes) is np.int8:
                return self._result(product, single)
        kind = _product_type(map(kernels.magnitude, operands))
        product = operands[0].astype(kind, copy=False)
        for operand in operands[1:]:
            product = product * operand.astype(kind, copy=False)
        return self._result(product, single)

    def unbind(self, bound: Any, key: Any) -> np.ndarray:
        """Exact for a key of +1 and -1. Another key scales each element by its square."""
        return self.bind(bound, key)

    def permute(self, vectors: Any, shift: int = 1) -> np.ndarray:
        """Rotate: element j moves to (j + shift) mod dim. A negative shift undoes it."""
        rows, single = self.rows(vectors)
        cut = self.dim - self._shift(shift)
        return self._result(np.concatenate([rows[:, cut:], rows[:, :cut]], axis=1), single)

    def bundle(self, vectors: Any) -> np.ndarray:
        """The sum, in 32 bits or more."""
        rows = self._bundled(vectors)
        if rows.dtype == np.int8 and 128 * len(rows) < 2**31:
            return kernels.byte_sums(rows)
        return rows.sum(axis=0, dtype=_holding(kernels.magnitude(rows) * len(rows), "the sum", 32))

    def normalize(self, vectors: Any) -> np.ndarray:
        """Each element's sign. A zero becomes +1 or -1 by the seed and its neighbour."""
        rows, single = self.rows(vectors)
        # Flipping one of the vectors in a sum changes it by 2.
        negative = np.where(rows == 0, self.tie_bits(rows >> 1 & 1), rows < 0)
        return self._result(1 - 2 * negative.astype(np.int8), single)

    def dot(self, a: Any, b: Any) -> Any:
        """The exact dot product of each of `a` with each of `b`."""
        return self._each_to_each(a, b, _dots)

    def similarity(self, a: Any, b: Any) -> Any:
        """The cosine from each of `a` to each of `b`; 0 beside a vector of zeros."""
        return self._each_to_each(a, b, lambda a, b: _cosines(_dots(a, b), a, _squares(b)))


def _cosines(dots: np.ndarray, queries: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return dots / np.sqrt(_squares(queries)[:, None] * squares)


class CosineItems(Items):
    """Scores and thresholds are cosines, from -1 to 1: the higher the nearer."""

    def __init__(self, space: MAP, vectors: Any) -> None:
        super().__init__(space, vectors)
        self._squares, self._largest = _squares(self.vectors), kernels.magnitude(self.vectors)
        self._matrix = None
        if self._largest < 128:
            self._matrix = kernels.Matrix(self.vectors.astype(np.int8), np.zeros(len(self)))

    def _costs(self, queries: np.ndarray) -> np.ndarray:
        _holding(kernels.magnitude(queries) * self._largest * self.space.dim, "a dot product")
        dots = self._matrix.times(queries) if self._matrix else _dots(queries, self.vectors)
        return -_cosines(dots, queries, self._squares)

    def _cost_limits(self, thresholds: np.ndarray) -> np.ndarray:
        require(
            thresholds.dtype.kind in "iuf" and (np.abs(thresholds) <= 1).all(),
            "a MAP threshold is a cosine, from -1 to 1",
        )
        return -thresholds.astype(np.float64)

    def _scores(self, costs: np.ndarray) -> np.ndarray:
        return -costs
