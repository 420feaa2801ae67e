"""Multiply, add, permute: integer vectors, bound by product, bundled by sum, compared by cosine."""

import math
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .. import kernels
from ..base.errors import InputError, require
from .arguments import from_tensor, is_tensor, numbers
from .arithmetic import as_cosines, as_floats, cosines, dots, finite, holding, is_real, squares
from .compact import handed_out
from .space import Items, Space
from .stored_rows import StoredRows

_ONE_PASS = {np.dtype(np.int8): kernels.byte_products, np.dtype(np.int64): kernels.word_products}


def _product_type(magnitudes: Iterable[int]) -> type:
    return holding(math.prod(max(int(size), 1) for size in magnitudes), "the product")


def _plain(value: Any) -> Any:
    return from_tensor(value, "MAP") if is_tensor(value) else value


def _narrowed(rows: np.ndarray) -> np.ndarray:
    return rows if rows.itemsize == 1 else rows.astype(_product_type([kernels.magnitude(rows)]))


class MAP(Space):
    """A single vector is an integer array, and a batch is a matrix. Random vectors hold +1 and -1:
    -1 where the BSC vector of the same seed has a 1, so that a product mirrors XOR.

    Results come in a type wide enough for them, and for the caller's own arithmetic: int64 for
    one vector, and `Compact` for a batch. Floats that are all whole, as in torchhd's tensors, are
    taken as integers. Other floats stay, and give float results.
    """

    def _array(self, vectors: Any) -> np.ndarray:
        try:
            has_array = hasattr(vectors, "__array__")
            array = np.asarray(_plain(vectors) if has_array else list(map(_plain, vectors)))
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError(f"MAP vectors must be rows of {self.dim:,} numbers") from None
        if array.shape == (0,):
            return np.zeros((0, self.dim), dtype=np.int8)
        if array.shape[-1:] != (self.dim,):
            raise InputError(
                f"the vectors must have dimension {self.dim:,}, not shape {array.shape}"
            )
        if array.dtype.kind in "iu":
            return array
        require(array.dtype != np.bool_, "MAP vectors must hold numbers, not bits")
        return numbers("MAP vectors", array)

    def _result(self, vectors: np.ndarray) -> np.ndarray:
        return handed_out(vectors)

    def _from_packed(self, packed: np.ndarray) -> np.ndarray:
        return 1 - 2 * kernels.unpack(packed, self.dim).view(np.int8)

    def items(self, vectors: Any = ()) -> "CosineItems":
        return CosineItems(self, vectors)

    def bind(self, a: Any, b: Any, *more: Any) -> np.ndarray:
        """The product of each element."""
        operands, shape = self._operands(a, b, *more)
        if is_real(*operands):
            return finite(reduce(np.multiply, as_floats(*operands)))
        if shape:  # one wide vector must not widen a whole batch
            operands = [_narrowed(each) if each.size == self.dim else each for each in operands]
        if len(operands) == 2 and operands[0].dtype == operands[1].dtype and len(shape) < 2:
            rows = operands[0].reshape(-1, self.dim), operands[1].reshape(-1, self.dim)
            if multiply := _ONE_PASS.get(operands[0].dtype):  # which is usually enough
                product, *sizes = multiply(*rows)
                if np.dtype(_product_type(sizes)).itemsize <= product.itemsize:
                    return self._result(product if shape else product[0])
        kind = _product_type(map(kernels.magnitude, operands))
        operands = [each.astype(kind if shape else np.int64, copy=False) for each in operands]
        return self._result(reduce(np.multiply, operands))

    def unbind(self, bound: Any, key: Any) -> np.ndarray:
        """Exact for a key of +1 and -1. Another key scales each element by its square."""
        return self.bind(bound, key)

    def _rotated(self, vectors: np.ndarray, shift: int) -> np.ndarray:
        cut = self.dim - shift
        return np.concatenate([vectors[..., cut:], vectors[..., :cut]], axis=-1)

    def bundle(self, vectors: Any, weights: Any = None) -> Any:
        if weights is None and self._are_singles(vectors):  # they need not be copied into a batch
            total, largest = kernels.word_sums(vectors)
            holding(largest * len(vectors), "the sum")
            return total
        return super().bundle(vectors, weights)

    def _are_singles(self, vectors: Any) -> bool:
        return isinstance(vectors, list | tuple) and {
            type(each) is np.ndarray and (each.dtype, each.shape) for each in vectors
        } == {(np.dtype(np.int64), (self.dim,))}

    def _bundle(self, vectors: np.ndarray) -> np.ndarray:
        count = vectors.shape[-2]
        if is_real(vectors):
            return finite(vectors.sum(axis=-2))
        if vectors.dtype == np.int8 and vectors.ndim == 2 and 128 * count < 2**31:
            return kernels.byte_sums(vectors).astype(np.int64)
        kind = holding(kernels.magnitude(vectors) * count, "the sum")
        return self._result(vectors.sum(axis=-2, dtype=kind))

    def votes(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def from_votes(self, sums: np.ndarray) -> np.ndarray:
        return sums

    def normalize(self, vectors: Any) -> np.ndarray:
        """Each element's sign. A zero becomes +1 or -1, as a tie does in a BSC bundle."""
        array = self._array(vectors)
        return self._result(1 - 2 * self._settled(array < 0, array == 0).view(np.int8))

    def dot(self, a: Any, b: Any) -> Any:
        """The dot product of each of `a` with each of `b`, which for integers is exact."""
        return self._each_to_each(a, b, dots)

    def similarity(self, a: Any, b: Any) -> Any:
        """The cosine from each of `a` to each of `b`; 0 beside a vector of zeros."""
        return self._each_to_each(a, b, cosines)


class CosineItems(Items):
    """Scores and thresholds are cosines, from -1 to 1: the higher the nearer."""

    @cached_property
    def _layout(self) -> StoredRows:
        return StoredRows(self._vectors)

    def _best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        stored = self._layout
        if not is_real(queries) and stored.as_bytes and stored.as_bytes.are_signs:
            if found := stored.as_bytes.nearest(queries, k):
                return found[0], found[1] / self.space.dim
        elif k == 1 and stored.exits_early(queries):
            parts = [stored.nearest(queries[block]) for block in self._blocks(len(queries))]
            rows, scores = (np.concatenate(each)[:, None] for each in zip(*parts, strict=True))
            return rows, scores
        return super()._best(queries, k)

    def _costs(self, queries: np.ndarray) -> np.ndarray:
        stored = self._layout
        return -as_cosines(stored.times(queries), squares(queries)[:, None], stored.squares)

    def _cost_limits(self, thresholds: np.ndarray) -> np.ndarray:
        require(
            thresholds.dtype.kind in "iuf" and (np.abs(thresholds) <= 1).all(),
            "a MAP threshold is a cosine, from -1 to 1",
        )
        return -thresholds.astype(np.float64)

    def _scores(self, costs: np.ndarray) -> np.ndarray:
        return -costs
