"""Packed bits and Hamming distances between them."""

from functools import cached_property
from typing import Any

import numpy as np

from .dispatch import cpu_has, expect, in_threads, loops, read_only, threads, tuned, usable

_BITS_PER_SECOND = 100e9  # of numkong without a vector popcount
_BITS_PER_THREAD = 50_000_000  # fewer do not repay waking a thread
_PLAIN_BLOCK_BYTES = 2**18
_TABLE_ROWS = 16  # the table kernel takes 64 rows at a time, and wastes its time on fewer
_TABLE_BYTES = 4095  # it counts in signed 16-bit lanes
_SLICED_BYTES = 8191  # columns are numbered in 16 bits
_SLICED_SHARE = 0.6  # of the places in its blocks must hold rows, or the sliced kernel loses
_SLICED_ROWS = 150  # fewer never fill that share
_LAYOUT_QUERIES = 64  # laying the rows out costs about as much as this many queries
_OFTEN = 1000  # queries
_SCAN_QUERIES = 2  # more are worth a kernel that reads a row once for several of them
_MOST_KEPT = 128  # beyond this many, keeping a sorted list loses to partitioning
_NONE_FOUND, _NO_DISTANCES = np.empty((2, 0, 0), dtype=np.int64), np.empty((0, 0), dtype=np.int32)


def pack(bits: np.ndarray) -> np.ndarray:
    """Bits along the last axis, eight to a byte, the first in the lowest place."""
    return np.packbits(bits, axis=-1, bitorder="little")


def unpack(packed: np.ndarray, count: int) -> np.ndarray:
    return np.unpackbits(packed, axis=-1, count=count, bitorder="little")


_ONES = unpack(np.arange(256, dtype=np.uint8)[:, None], 8).sum(axis=1, dtype=np.uint8)


class BitRows:
    """Packed rows, kept in the layout that searches them fastest.

    Many rows are stored by column. For fewer, numkong does the work, unless the processor has
    AVX2 and no vector popcount: there a table kernel is several times faster.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = read_only(rows)
        self._queries = 0
        self._seconds = 8 * self.rows.size / _BITS_PER_SECOND  # of one query
        self._least = _BITS_PER_THREAD // max(8 * self.rows.size, 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return BitRows, (self.rows,)  # the layouts belong to this machine

    def distances(self, queries: np.ndarray) -> np.ndarray:
        """From each packed query to each row, as int32."""
        queries, count = self._checked(queries), len(queries)
        if not count * self.rows.size:
            return np.zeros((count, len(self.rows)), dtype=np.int32)
        kernel = self._kernel(count)
        if kernel == self._by_numkong and (count < 2 * self._least or threads() == 1):
            return self._numkongs(queries)  # which spares a copy
        out = np.empty((count, len(self.rows)), dtype=np.int32)
        in_threads(lambda a, b: kernel(queries[a:b], out[a:b]), count, self._least)
        return out

    def keeps_best(self, queries: int, k: int) -> bool:
        """Whether to ask for the `nearest` rows, rather than choose them from the `distances`."""
        return (
            0 < k <= min(_MOST_KEPT, len(self.rows))
            and self._compiled(queries)
            and (queries <= _SCAN_QUERIES or self._slices(queries))
        )

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """For each query its `k` nearest rows, among equals the lowest first, and their distances:
        int64 (2, queries, k). Ask only after `keeps_best`."""
        queries, count, jit = self._checked(queries), len(queries), loops("search")
        found = np.empty((2, count, k), dtype=np.int64)
        if self._slices(count):
            rows, blocks = self.rows, self._blocks
            in_threads(
                lambda a, b: jit.search(queries, a, b, rows, blocks, found, _NO_DISTANCES),
                count,
                self._least,
            )
        else:
            jit.scan(queries, self.rows, found)
        self._queries += count
        return found

    def expect(self, queries: int) -> None:
        """Say that this many queries are coming."""
        expect(queries * self._seconds)

    def _checked(self, queries: np.ndarray) -> np.ndarray:
        if queries.shape[1:] != self.rows.shape[1:] or queries.dtype != np.uint8:
            raise ValueError(f"queries of {queries.shape} do not match rows of {self.rows.shape}")
        return read_only(queries)

    def _compiled(self, queries: int) -> bool:
        """Whether to search with numba. Rows that are searched again will be searched often, so a
        loop over single queries loads it at its start, or else as their batch would."""
        if not tuned(0):
            self.expect(max(queries, self._queries, _OFTEN) if self._queries else queries)
            if not tuned(0):
                return False
        return cpu_has("avx2")

    def _kernel(self, queries: int) -> Any:
        slices = (
            len(self.rows) >= _SLICED_ROWS and self._compiled(queries) and self._slices(queries)
        )
        self._queries += queries
        if slices:
            return self._by_columns
        if (
            len(self.rows) >= _TABLE_ROWS
            and self.rows.shape[1] <= _TABLE_BYTES
            and self._queries >= _LAYOUT_QUERIES
            and tuned(queries * self._seconds)
            and not cpu_has("avx512vpopcntdq")
            and cpu_has("avx2")
        ):
            return self._by_tables
        return self._by_numkong if usable("numkong") else self._plain

    def _slices(self, queries: int) -> bool:
        return self._queries + queries >= _LAYOUT_QUERIES and self._slicing_pays

    @cached_property
    def _slicing_pays(self) -> bool:
        count, size = self.rows.shape
        places = count + -count % loops("sliced").BLOCK
        return size <= _SLICED_BYTES and count >= _SLICED_SHARE * places

    @cached_property
    def _blocks(self) -> np.ndarray:
        return loops("sliced").laid_out(self.rows)

    def _by_columns(self, queries: np.ndarray, out: np.ndarray) -> None:
        loops("search").search(queries, 0, len(queries), self.rows, self._blocks, _NONE_FOUND, out)

    @cached_property
    def _by_tables(self) -> Any:
        return loops("bits").searcher(self.rows)

    @cached_property
    def _numkongs(self) -> Any:
        import numkong

        packed = numkong.hammings_pack(self.rows, dtype="uint1")
        return lambda queries: np.asarray(numkong.hammings_packed(queries, packed)).view(np.int32)

    def _by_numkong(self, queries: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._numkongs(queries)

    def _plain(self, queries: np.ndarray, out: np.ndarray) -> None:
        step = max(_PLAIN_BLOCK_BYTES // self.rows.size, 1)
        for start in range(0, len(queries), step):
            differing = queries[start : start + step, None] ^ self.rows
            out[start : start + step] = _ONES[differing].sum(axis=2, dtype=np.int32)


def hamming(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Distances from each packed row of `a` to each of `b`, as int64."""
    return BitRows(b).distances(a).astype(np.int64)
