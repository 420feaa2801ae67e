"""Stored MAP vectors in the forms that multiply them fastest, and an exact early exit."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .. import kernels
from .arithmetic import as_cosines, dot_bound, dots, float_type, is_real, pair_dots, squares

_STRIPS = 8
_LEAST_DIM, _LEAST_ROWS, _LEAST_PRODUCTS = 2048, 64, 2**22  # less does not repay the checks
_HOPEFUL = 0.25  # a lower cosine can save one strip at most
_GLANCED_QUERIES, _GLANCED_COLUMNS = 4, 128  # at most
_CHANCE_DEVIATIONS = 4.5  # an unrelated row's cosine is seldom higher


class StoredRows:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self._largest = 0 if is_real(vectors) else kernels.magnitude(vectors)
        self._floats: dict[Any, np.ndarray] = {}

    @cached_property
    def squares(self) -> np.ndarray:
        return squares(self.vectors)

    @cached_property
    def as_bytes(self) -> kernels.ByteRows | None:
        return kernels.ByteRows(self.vectors) if 0 < self._largest < 128 else None

    def times(self, queries: np.ndarray, ends: tuple[int, int] | None = None) -> np.ndarray:
        """`queries @ vectors.T`. Integer queries lie between `ends`, if those are known."""
        if is_real(queries, self.vectors):
            kind = float_type(queries, self.vectors)
            if kind not in self._floats:
                self._floats[kind] = self.vectors.astype(kind, copy=False)
            return dots(queries, self._floats[kind])
        if self.as_bytes is None or not len(queries):
            return dots(queries, self.vectors)
        low, high = ends or _ends(queries)
        dot_bound(max(-low, high), self._largest, queries.shape[1])
        return self.as_bytes.times(queries, low, high)

    def exits_early(self, queries: np.ndarray) -> bool:
        """Whether to ask for the `nearest`: the work is large, and a glance at a few columns of a
        few queries shows them to be copies. Any other queries are sooner multiplied whole."""
        count, dim = self.vectors.shape
        if dim < _LEAST_DIM or count < _LEAST_ROWS or queries.size * count < _LEAST_PRODUCTS:
            return False
        width = self._glance.shape[1]
        with np.errstate(all="ignore"):
            few = queries[:: -(-len(queries) // _GLANCED_QUERIES), :width].astype(np.float32)
            best = (few @ self._glance.T).max(axis=1)
            chance = _CHANCE_DEVIATIONS**2 / width
            stand_out = best * best > max(_HOPEFUL**2, chance) * (few * few).sum(axis=1)
        if 2 * np.count_nonzero(stand_out) < len(few):
            return False
        if is_real(queries, self.vectors):
            return True
        largest = 256 if queries.itemsize == 1 else kernels.magnitude(queries)
        return max(largest, self._largest) ** 2 * dim < 2**53  # float64 must hold every sum

    @cached_property
    def _glance(self) -> np.ndarray:
        """The first columns, scaled to length 1."""
        first = self.vectors[:, : min(self.vectors.shape[1] // 32, _GLANCED_COLUMNS)]
        return as_cosines(first, np.ones(1), squares(first)[:, None]).astype(np.float32)

    @cached_property
    def _strips(self) -> list[tuple[slice, "StoredRows"]]:
        """All but the last are of one width."""
        dim = self.vectors.shape[1]
        ends = [*((dim // _STRIPS & -64) * strip for strip in range(_STRIPS)), dim]
        return [(slice(a, b), StoredRows(self.vectors[:, a:b])) for a, b in pairwise(ends)]

    @cached_property
    def _scale(self) -> np.ndarray:
        """What makes each row's length 1."""
        return as_cosines(np.ones(1), np.ones(1), self.squares)

    @cached_property
    def _rests(self) -> np.ndarray:
        """[strip, row]: the length from that strip on, of the row scaled to length 1."""
        return _lengths_on(self._squares_by_strip(self.vectors), self.vectors) * self._scale

    @cached_property
    def _longest_rests(self) -> np.ndarray:
        return self._rests.max(axis=1, keepdims=True)

    def _squares_by_strip(self, rows: np.ndarray) -> np.ndarray:
        last = self._strips[-1][0].start
        others = squares(rows[:, :last].reshape(len(rows), _STRIPS - 1, -1))
        return np.concatenate([others.T, squares(rows[None, :, last:])])

    def nearest(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of the greatest cosine and that cosine, from a strip of columns at a time.

        The leader after the first strip is scored in full. The columns still to come can add at
        most the product of their lengths (Cauchy and Schwarz), so a query is done when even that
        leaves every other row behind its leader, by more than any rounding.
        """
        (first, head), left = self._strips[0], np.arange(len(queries))
        parts, ends = self._squares_by_strip(queries), None if is_real(queries) else _ends(queries)
        whole, rests = parts.sum(axis=0), _lengths_on(parts, queries)
        products = head.times(queries[:, first], ends).astype(np.float64)
        rows, scores = (products * self._scale).argmax(axis=1), np.zeros(len(queries))
        hopeful = products[left, rows] > _HOPEFUL * np.sqrt(parts[0] * head.squares[rows])
        if hopeful.any():
            leaders = rows[hopeful]
            full = pair_dots(queries if hopeful.all() else queries[hopeful], self.vectors[leaders])
            scores[hopeful] = as_cosines(full, whole[hopeful], self.squares[leaders])
        error = max(float(np.finfo(float_type(each)).eps) for each in (queries, self.vectors))
        to_beat = np.where(
            hopeful, (scores - 4 * queries.shape[1] * error) * np.sqrt(whole), -np.inf
        )
        due = rests * self._longest_rests < to_beat  # before that, a check is in vain
        for index, (cut, strip) in enumerate(self._strips[1:], 1):
            if due[index, left].any():
                most = products * self._scale + rests[index, left, None] * self._rests[index]
                most[np.arange(len(left)), rows[left]] = -np.inf
                going = most.max(axis=1) >= to_beat[left]
                if not going.any():
                    return rows, scores
                left, products = left[going], products[going]
            some = queries[:, cut] if len(left) == len(rows) else queries[left, cut]
            products += strip.times(some, ends)
        cosines = as_cosines(products, whole[left, None], self.squares)
        rows[left], scores[left] = cosines.argmax(axis=1), cosines.max(axis=1)
        return rows, scores


def _ends(integers: np.ndarray) -> tuple[int, int]:
    return int(integers.min()), int(integers.max())


def _lengths_on(parts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From each strip's squares, the length from it on, with all that can have underflowed."""
    lost = rows.shape[1] * float(np.finfo(float_type(rows)).tiny)
    return np.sqrt(parts[::-1].cumsum(axis=0)[::-1] + lost)
