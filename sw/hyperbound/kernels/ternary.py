"""Bundles of products of ternary vectors: the sums of a masked n-gram front."""

from functools import cached_property

import numpy as np

from .bundles import text_windows
from .dispatch import in_threads, loops, tuned

_VOTES_PER_SECOND = 2e9  # of the plain form
_VOTES_PER_THREAD = 20_000_000  # fewer do not repay waking a thread


class TernaryWindows:
    """Sums over a text's windows of the product of a vector for each place, plus a bias."""

    def __init__(self, signs: np.ndarray, bias: np.ndarray) -> None:
        """`signs` are int8 of -1, 0 and 1, by place in the window, code and dimension."""
        self.signs, self.bias = signs, bias.astype(np.int64)

    def sums(self, codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places, count, dim = self.signs.shape
        codes, windows = text_windows(codes, lengths, places, count)
        sums, votes = np.empty((len(codes), dim), dtype=np.int64), int(windows.sum()) * dim
        if not tuned(votes / _VOTES_PER_SECOND):
            for row, (text, size) in enumerate(zip(codes, windows.tolist(), strict=True)):
                bound = self.signs[0, text[:size]]
                for place in range(1, places):
                    bound *= self.signs[place, text[place : place + size]]
                sums[row] = bound.sum(axis=0, dtype=np.int32)
            return sums + self.bias
        jit, table = loops("ternary"), self._table
        in_threads(
            lambda a, b: jit.windows(codes[a:b], windows[a:b], table, self.bias, sums[a:b]),
            len(codes),
            _VOTES_PER_THREAD * len(codes) // max(votes, 1),
        )
        return sums

    @cached_property
    def _table(self) -> np.ndarray:
        return loops("ternary").chunked(self.signs)
