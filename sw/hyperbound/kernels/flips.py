"""Sums over the query bits whose flip helps a rival: those in which it differs and the winner
does not. The BSC chip bounds are made of these."""

from functools import cached_property

import numpy as np

from .bits import unpack
from .dispatch import loops, tuned
from .products import Matrix, dot

_BITS_PER_SECOND = 10e9  # of the plain search, in query bits times prototypes
_ENDS_PER_SECOND = 2e9
_ENDS_AT_ONCE = 2**20


def _whole(array: np.ndarray, multiple: int) -> np.ndarray:
    """Rows of bytes, contiguous and filled with zeros up to a multiple of this length."""
    rows, size = array.shape
    if size % multiple == 0:
        return np.require(array, np.uint8, ["C", "W"])
    filled = np.zeros((rows, size + -size % multiple), dtype=np.uint8)
    filled[:, :size] = array
    return filled


def least_past(
    ends: np.ndarray, starts: np.ndarray, prices: np.ndarray, discounts: np.ndarray
) -> np.ndarray:
    """The least over prototypes of the price less, for each sum, the first discount if the
    prototype's high end is above the first start, OR the second if its low end is below the second.

    All but the prices are uint8: `Flips.ends`, and [row, 2, sum].
    """
    if tuned(len(starts) * ends.size / _ENDS_PER_SECOND):
        whole = (_whole(each.reshape(-1, each.shape[2]), 64) for each in (ends, starts, discounts))
        return loops("flips").least_past(prices, *whole)
    out, (low, high) = np.empty(len(starts), dtype=np.int64), ends
    size = max(_ENDS_AT_ONCE // ends.size, 1)
    for rows in (slice(at, at + size) for at in range(0, len(out), size)):
        start, discount = starts[rows, :, None], discounts[rows, :, None]
        saved = (high > start[:, 0]) * discount[:, 0] | (low < start[:, 1]) * discount[:, 1]
        out[rows] = (prices[rows] - saved.sum(axis=2, dtype=np.int32)).min(axis=1)
    return out


class Flips:
    """Packed prototypes. Each call takes packed queries, their winners, and for each query a
    number for each prototype and a uint8 for each bit."""

    def __init__(self, prototypes: np.ndarray) -> None:
        self.prototypes = prototypes
        self._ends: dict[tuple[int, int], np.ndarray] = {}

    def ends(self, dim: int, width: int) -> np.ndarray:
        """uint8 [2, prototype, sum]: the place of the first 0 among the sum's `width` bits, and
        the place after the last 1. Of a thermometer code, both are its level."""
        if (dim, width) not in self._ends:
            bits = unpack(self.prototypes, dim * width).reshape(-1, dim, width) != 0
            after = np.arange(1, width + 1, dtype=np.uint8)
            low, high = width - (~bits * after[::-1]).max(axis=2), (bits * after).max(axis=2)
            self._ends[dim, width] = np.array([low, high], dtype=np.uint8)
        return self._ends[dim, width]

    def least_left(
        self, query: np.ndarray, winner: np.ndarray, prices: np.ndarray, discounts: np.ndarray
    ) -> np.ndarray:
        """The least over prototypes of the price less the helpful bits' discounts, each to 15."""
        if tuned(0):  # the plain form's product counts its own time
            return loops("flips").least_left(*self._in_words(query, winner, prices, discounts))
        best, count = self.prototypes[winner], 8 * query.shape[1]
        agreeing = unpack(np.stack([~(query | best), query & best], axis=1), count)
        agreeing[:, :, : discounts.shape[1]] *= discounts[:, None]
        agreeing[:, :, discounts.shape[1] :] = 0
        return (prices - self._differing.times(agreeing.reshape(len(query), 2 * count))).min(axis=1)

    def highest_short(
        self,
        query: np.ndarray,
        winner: np.ndarray,
        needs: np.ndarray,
        heights: np.ndarray,
        most: int,
    ) -> np.ndarray:
        """The largest h up to `most` at which every prototype has fewer helpful bits with a height
        below h than it needs, or else 0."""
        if tuned(len(query) * 8 * self.prototypes.size / _BITS_PER_SECOND):
            words = self._in_words(query, winner, needs, heights)
            return loops("flips").highest_short(*words, most)
        count = heights.shape[1]
        bits, prototypes = (unpack(rows, count).view(np.int8) for rows in (query, self.prototypes))
        agree, away = unpack(~(query ^ self.prototypes[winner]), count).view(np.int8), 1 - 2 * bits
        found = np.zeros(len(query), dtype=np.uint8)
        for bit in reversed(range(most.bit_length())):
            trial = found | np.uint8(1 << bit)
            weak = agree & (heights < trial[:, None])
            helpful = dot(weak * away, prototypes, count)
            helpful += (weak & bits).sum(axis=1, dtype=np.int64)[:, None]
            found = np.where((helpful < needs).all(axis=1) & (trial <= most), trial, found)
        return found

    def _in_words(
        self, query: np.ndarray, winner: np.ndarray, numbers: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._words, _whole(query, 8).view(np.uint64), winner, numbers, _whole(values, 64)

    @cached_property
    def _words(self) -> np.ndarray:
        return _whole(self.prototypes, 8).view(np.uint64)

    @cached_property
    def _differing(self) -> Matrix:
        """Whether each bit differs from a 0, then whether it differs from a 1."""
        both = np.concatenate([self.prototypes, ~self.prototypes], axis=1)
        return Matrix(unpack(both, 8 * both.shape[1]).view(np.int8), np.zeros(len(both)))
