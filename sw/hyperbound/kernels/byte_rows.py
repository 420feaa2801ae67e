"""Exact products with stored rows of signed bytes, as a MAP item memory holds them."""

from functools import cached_property
from typing import Any

import numpy as np

from .bits import BitRows, pack
from .dispatch import in_threads, usable
from .products import Matrix

_ROWS_PER_PLANE = 16  # fewer do not repay taking a plane of bits out of the queries
_PRODUCTS_PER_THREAD = 20_000_000  # fewer do not repay waking a thread


class ByteRows:
    """Rows of +1 and -1 are kept as bits, and a product is a Hamming distance for each bit that
    the queries' values need. Other bytes go to numkong. A board has neither, and multiplies."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows, dtype=np.int8)
        self._ternary = bool(self.rows.min() >= -1 and self.rows.max() <= 1)
        self.are_signs = self._ternary and bool(self.rows.all())

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteRows, (self.rows,)  # the layouts belong to this machine

    def times(self, queries: np.ndarray, low: int, high: int) -> np.ndarray:
        """`queries @ rows.T` as int64, for integers from `low` to `high`."""
        if usable("numkong") and len(queries) and low >= -128 and high < 128:
            if self.are_signs and (high - low).bit_length() * _ROWS_PER_PLANE <= len(self.rows):
                return self._by_planes(queries, low)
            if not self._ternary and self.rows.shape[1] < 2**16:  # numkong's sums have 32 bits
                return self._by_numkong(np.ascontiguousarray(queries, dtype=np.int8))
        return self._matrix.times(queries)

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray] | None:
        """If all is +1 and -1: each query's `k` rows of the greatest products, and those. None
        if not, or where it is sooner to choose them from `times`."""
        if not self.are_signs or not self._bits.keeps_best(len(queries), k):
            return None
        packed = np.empty((len(queries), self._bits.rows.shape[1]), dtype=np.uint8)
        step = max(2**18 // queries.shape[1], 1)  # so that the second pass finds it in the cache
        for start in range(0, len(queries), step):
            block = queries[start : start + step]
            minus = block == -1
            if np.count_nonzero(minus) + np.count_nonzero(block == 1) < block.size:
                return None
            packed[start : start + step] = pack(minus)
        rows, distances = self._bits.nearest(packed, k)
        return rows, queries.shape[1] - 2 * distances

    @cached_property
    def _bits(self) -> BitRows:
        return BitRows(pack(self.rows < 0))

    @cached_property
    def _minus_ones(self) -> np.ndarray:
        return (self.rows < 0).sum(axis=1, dtype=np.int64)

    def _by_planes(self, queries: np.ndarray, low: int) -> np.ndarray:
        """A plane's product with a row is its distance from the row's -1s, less their number."""
        above = queries.astype(np.int8, copy=False).view(np.uint8) - np.uint8(low % 256)
        used = int(np.bitwise_or.reduce(above, axis=None))
        bits = np.array([1 << bit for bit in range(8) if used >> bit & 1], dtype=np.uint8)
        planes = pack(above & bits[:, None, None]).reshape(-1, self._bits.rows.shape[1])
        distances = self._bits.distances(planes).reshape(len(bits), len(above), len(self.rows))
        weighted = np.einsum("p,pqr", bits.astype(np.uint32), distances.view(np.uint32))
        return weighted + (low * self.rows.shape[1] - (2 * low + used) * self._minus_ones)

    @cached_property
    def _packed(self) -> Any:
        import numkong

        return numkong.dots_pack(self.rows, dtype="int8")

    def _by_numkong(self, queries: np.ndarray) -> np.ndarray:
        import numkong

        out, packed = np.empty((len(queries), len(self.rows)), dtype=np.int64), self._packed

        def work(start: int, stop: int) -> None:
            out[start:stop] = np.asarray(numkong.dots_packed(queries[start:stop], packed))

        in_threads(work, len(queries), _PRODUCTS_PER_THREAD // self.rows.size)
        return out

    @cached_property
    def _matrix(self) -> Matrix:
        return Matrix(self.rows, np.zeros(len(self.rows)))
