"""How far the features of a record can move before each sum changes its sign."""

from functools import cached_property

import numpy as np

from .dispatch import in_threads, loops, tuned
from .products import dot

_PRODUCTS_PER_SECOND = 10e9  # of the plain form
_PRODUCTS_PER_THREAD = 50_000_000


class Walks:
    """Sums of votes, in which a vote turns round when its feature crosses the sum's edge."""

    def __init__(self, rises: np.ndarray, edges: np.ndarray, rungs: np.ndarray, count: int) -> None:
        """`rises` are the (features, dim) int8 votes at or above each dimension's uint8 edge.

        `rungs[edge, code]` is the one of `count` at which that code crosses, or `count` if none.
        """
        self.rises, self.edges, self.rungs, self.count = rises, edges, rungs, count

    def heights(
        self, codes: np.ndarray, signs: np.ndarray, spares: np.ndarray, reached: np.ndarray
    ) -> np.ndarray:
        """For each row and dimension, as uint8: how many of the row's first `reached` rungs pass
        before more than `spares` votes with the sum's int8 sign have crossed."""
        out = np.zeros(signs.shape, dtype=np.uint8)
        if tuned(len(codes) * self.rises.size * self.count / _PRODUCTS_PER_SECOND):
            rows = [np.array(each, order="C") for each in (codes, signs, spares, reached)]
            tables, loop = self._tables, loops("walks").heights
            in_threads(
                lambda a, b: loop(*(each[a:b] for each in rows), *tables, self.count, out[a:b]),
                len(codes),
                _PRODUCTS_PER_THREAD // self.rises.size,
            )
            return out
        for edge in np.unique(self.edges).tolist():
            dims, rungs = np.flatnonzero(self.edges == edge), self.rungs[edge][codes]
            rises, sides = self.rises[:, dims].T, np.where(codes >= edge, np.int8(1), np.int8(-1))
            for rung in range(int(reached.max(initial=0))):
                crossed = rungs <= rung
                votes = dot(crossed, np.abs(rises), len(self.rises))
                lead = dot(crossed * sides, rises, len(self.rises)) * signs[:, dims]
                out[:, dims] += (votes + lead <= 2 * spares[:, dims]) & (rung < reached[:, None])
        return out

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        """The runs of dimensions that share an edge, and each code's first rung at any of them."""
        starts = np.flatnonzero(np.diff(self.edges.astype(np.int64), prepend=-1, append=-1))
        edges = self.edges[starts[:-1]]
        rungs = np.ascontiguousarray(self.rungs[edges].T)
        return np.array(self.rises, order="C"), starts, edges, rungs, rungs.min(axis=1)
