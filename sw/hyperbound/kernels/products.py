"""Exact products of integer matrices."""

from functools import cached_property

import numpy as np

from .dispatch import cpu_has, in_threads, loops, read_only, tuned

_EXACT_FLOAT32 = 2**24
_EXACT_FLOAT64 = 2**53
_PRODUCTS_PER_SECOND = 20e9  # of the plain form, conversions included
_PRODUCTS_PER_THREAD = 20_000_000  # fewer do not repay waking a thread
_WORD_FEATURES, _FEW_ROWS = 1024, 8  # with more of both, int16 leaves the cache and BLAS wins
_SHARING_OUTPUTS = 256  # fewer never repay filling a table of partial sums


def dot(a: np.ndarray, b: np.ndarray, bound: int) -> np.ndarray:
    """`a @ b.T` for integer matrices, as int64. No sum of |products| may exceed `bound`.

    BLAS is far faster than numpy's integer product, and exact while every partial sum is an
    integer that the float type holds.
    """
    kind: type = np.int64
    if bound <= _EXACT_FLOAT64:
        kind = np.float32 if bound <= _EXACT_FLOAT32 else np.float64
    return (a.astype(kind, copy=False) @ b.astype(kind, copy=False).T).astype(np.int64)


def magnitude(values: np.ndarray) -> int:
    """The largest absolute value, or 0 if there is none."""
    return max(int(values.max(initial=0)), -int(values.min(initial=0)))


def _pairs(rows: np.ndarray) -> np.ndarray:
    """Each two adjacent values as one word."""
    if rows.shape[1] % 2:
        rows = read_only(np.concatenate([rows, np.zeros((len(rows), 1), rows.dtype)], axis=1))
    return rows.view(np.uint16 if rows.dtype == np.uint8 else np.uint32)


class Matrix:
    """int8 weights and a bias, kept in the layouts that multiply them fastest."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray) -> None:
        self.weights, self.bias = weights, np.array(bias, dtype=np.int64)
        magnitudes = np.abs(weights).view(np.uint8)
        self._ternary = bool(magnitudes.max() <= 1)
        self._heaviest = int(magnitudes.sum(axis=1, dtype=np.int64).max())
        self._panels: dict[bool, np.ndarray] = {}

    @cached_property
    def _floats(self) -> np.ndarray:
        return self.weights.astype(np.float32)

    @cached_property
    def _at_128(self) -> np.ndarray:
        """What the sums gain when 128 is added to each feature, to make signed bytes unsigned."""
        return 128 * self.weights.sum(axis=1, dtype=np.int64)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """`rows @ weights.T + bias` for integer rows, as int64."""
        largest = 255 if rows.dtype == np.uint8 else magnitude(rows)
        bound, size = largest * self._heaviest, self.weights.size
        in_bytes = self._ternary and (rows.dtype == np.uint8 or largest < 2**7)
        in_words = largest < 2**15 and (rows.shape[1] <= _WORD_FEATURES or len(rows) <= _FEW_ROWS)
        if (
            (in_bytes or in_words)
            and rows.dtype.kind in "iu"
            and tuned(len(rows) * size / _PRODUCTS_PER_SECOND)
            and cpu_has("avx2")
            and max(largest, 255) * self._heaviest < 2**31
            and rows.shape[1:] == self.weights.shape[1:]
        ):
            return self._tuned(rows, in_bytes)
        sums = dot(rows, self._floats, bound)
        sums += self.bias
        return sums

    def _tuned(self, rows: np.ndarray, in_bytes: bool) -> np.ndarray:
        bias = self.bias
        if in_bytes and rows.dtype != np.uint8:
            rows, bias = rows.astype(np.uint8) ^ np.uint8(128), bias - self._at_128
        rows = read_only(rows.astype(np.uint8 if in_bytes else np.int16, copy=False))
        sums = np.empty((len(rows), len(self.bias)), dtype=np.int64)

        def work(start: int, stop: int) -> None:
            sharing = in_bytes and self._sharing_pays(rows[start:stop])
            kernel = self._by_partial_sums if sharing else self._by_pairs
            kernel(rows[start:stop], bias, sums[start:stop])

        in_threads(work, len(rows), _PRODUCTS_PER_THREAD // self.weights.size)
        return sums

    def _by_pairs(self, rows: np.ndarray, bias: np.ndarray, sums: np.ndarray) -> None:
        jit, in_bytes = loops("products"), rows.dtype == np.uint8
        if in_bytes not in self._panels:
            self._panels[in_bytes] = jit.panels(self.weights, in_bytes)
        kernel = jit.bytes_times if in_bytes else jit.words_times
        kernel(_pairs(rows), self._panels[in_bytes], bias, sums)

    def _sharing_pays(self, rows: np.ndarray) -> bool:
        """Products of pairs skip zeros, and tables of partial sums need many rows and outputs."""
        outputs, features = self.weights.shape
        if outputs < _SHARING_OUTPUTS or len(rows) <= _FEW_ROWS:
            return False
        cost = loops("partial_sums").cost(len(rows), features, outputs, self._base)
        return cost < int(np.count_nonzero(_pairs(rows))) * outputs

    @cached_property
    def _base(self) -> int:
        """How many values a ternary weight takes."""
        return 2 if self.weights.all() else 3

    @cached_property
    def _slots(self) -> np.ndarray:
        return loops("partial_sums").slots(self.weights, self._base)

    def _by_partial_sums(self, rows: np.ndarray, bias: np.ndarray, sums: np.ndarray) -> None:
        loops("partial_sums").times(rows, self._slots, self._base, bias + self._at_128, sums)
