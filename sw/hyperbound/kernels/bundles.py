"""Bundles of bound hypervectors: the sums of the record and n-gram fronts."""

from functools import cached_property

import numpy as np

from .bits import BitRows, pack
from .dispatch import in_threads, loops, tuned

_RECORD_BITS_PER_SECOND = 30e9  # of the plain forms
_WINDOW_BITS_PER_SECOND = 2e9
_SECONDS_PER_EDGE = 1e-5
_BITS_PER_THREAD = 50_000_000  # fewer do not repay waking a thread


class Records:
    """Sums over features of ID XOR (code >= edge) as +-1, plus a bias."""

    def __init__(self, ids: np.ndarray, edges: np.ndarray, bias: np.ndarray) -> None:
        """`ids` are (features, dim) bits, and `edges` has one uint8 for each dimension."""
        self.ids, self.edges, self.bias = ids, edges, bias.astype(np.int64)
        self._plain_start = len(set(edges.tolist())) * _SECONDS_PER_EDGE

    def sums(self, codes: np.ndarray) -> np.ndarray:
        if codes.shape[1:] != self.ids.shape[:1]:
            raise ValueError(f"rows of {codes.shape} do not match {len(self.ids)} IDs")
        sums = np.empty((len(codes), len(self.bias)), dtype=np.int64)
        if not tuned(len(codes) * self.ids.size / _RECORD_BITS_PER_SECOND + self._plain_start):
            for edge, dims, columns in self._by_edge:
                sums[:, dims] = columns.distances(pack(codes >= edge))
            return 2 * sums + (self.bias - len(self.ids))
        codes, tables = np.array(codes, dtype=np.uint8, order="C"), self._tables
        in_threads(
            lambda a, b: loops("bundles").records(codes[a:b], *tables, sums[a:b]),
            len(codes),
            _BITS_PER_THREAD // self.ids.size,
        )
        return sums

    @cached_property
    def _by_edge(self) -> list[tuple[int, np.ndarray, BitRows]]:
        groups = ((edge, np.flatnonzero(self.edges == edge)) for edge in np.unique(self.edges))
        return [(edge, dims, BitRows(pack(self.ids[:, dims].T))) for edge, dims in groups]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        lowest = self.ids ^ (self.edges == 0)
        at_zero = 2 * lowest.sum(axis=0, dtype=np.int64) - len(self.ids) + self.bias
        order = np.argsort(self.edges, kind="stable")[np.count_nonzero(self.edges == 0) :]
        places = np.full(len(self.edges), len(order), dtype=np.uint32)
        places[order] = np.arange(len(order))
        if np.array_equal(order, np.arange(len(places))):
            places = places[:0]
        edges, sharing = np.unique(self.edges[order], return_counts=True)
        levels = np.searchsorted(edges, np.arange(256), side="right").astype(np.uint8)
        table = loops("bundles").sliced(
            np.concatenate([self.ids[:, order], edges[:, None] >= self.edges[order]])
        )
        return table, levels, np.cumsum([0, *sharing]), places, at_zero


def text_windows(
    codes: np.ndarray, lengths: np.ndarray, places: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The codes, held within a table of `count`, and each text's number of windows."""
    windows = (np.minimum(lengths, codes.shape[1]) - places + 1).clip(0).astype(np.int64)
    return np.minimum(codes, count - 1).astype(np.uint8, order="C"), windows


class Windows:
    """Sums over a text's windows of the XOR of a vector for each place, as +-1, plus a bias."""

    def __init__(self, vectors: np.ndarray, bias: np.ndarray) -> None:
        """`vectors` are bits by place in the window, code and dimension."""
        self.vectors, self.bias = vectors, bias.astype(np.int64)

    def sums(self, codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places, count, dim = self.vectors.shape
        codes, windows = text_windows(codes, lengths, places, count)
        sums, bits = np.empty((len(codes), dim), dtype=np.int64), int(windows.sum()) * dim
        if not tuned(bits / _WINDOW_BITS_PER_SECOND):
            for row, (text, size) in enumerate(zip(codes, windows.tolist(), strict=True)):
                bound = self.vectors[0, text[:size]]
                for place in range(1, places):
                    bound ^= self.vectors[place, text[place : place + size]]
                sums[row] = bound.sum(axis=0, dtype=np.uint16)
            return 2 * sums - windows[:, None] + self.bias
        jit, table = loops("bundles"), self._table
        in_threads(
            lambda a, b: jit.windows(codes[a:b], windows[a:b], table, places, self.bias, sums[a:b]),
            len(codes),
            _BITS_PER_THREAD * len(codes) // max(bits, 1),
        )
        return sums

    @cached_property
    def _table(self) -> np.ndarray:
        return loops("bundles").sliced(self.vectors.reshape(-1, self.vectors.shape[2]))
