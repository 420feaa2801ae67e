"""The most that one edit of any text can move the difference of two prototypes' scores.

docs/proofs/ngram.md has the proofs. An edit is a substitution, or with `resizes` also an
insertion or a deletion. The n - 1 symbols on each side of it are its context.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce

import numpy as np

from .. import kernels
from .vectors import PAIR_WORK

EXACT_WORK = 2**32  # steps that the exact constants may take
_PRODUCTS = 2**36  # that the constants without a table may take
_BLOCK = 2**21


def _for_pairs(count: int, size: int, find: Callable[..., np.ndarray]) -> np.ndarray:
    """The symmetric matrix of `find(firsts, seconds)`, where a pair takes `size` entries."""
    found = np.zeros((count, count), dtype=np.int64)
    firsts, seconds = np.triu_indices(count, 1)
    step = max(_BLOCK // size, 1)
    for at in range(0, len(firsts), step):
        some = firsts[at : at + step], seconds[at : at + step]
        found[some] = find(*some)
    return found + found.T


def _best_run(windows: Iterable[np.ndarray], between: np.ndarray | None = None) -> np.ndarray:
    """For each pair, the greatest sum of neighbours among these windows, over all contexts and
    cases. The end of a text may cut off the others.

    Each window is [n - 1 symbols of context, case, pair], and starts a symbol after the one
    before. `between`, which is [n symbols, pair], is added for every two neighbours.
    """
    rest = iter(windows)
    total = next(rest)
    best = total.max(axis=0)
    for window in rest:
        # The first symbol of the earlier window is in no later one, so take its best.
        total = total[..., None, :, :]
        if between is None:
            carried = total.max(axis=0)
        else:
            sums = (run + more[..., None, :] for run, more in zip(total, between, strict=True))
            carried = reduce(np.maximum, sums)
        total = window + np.maximum(carried, 0)
        best = np.maximum(best, total.max(axis=0))
    return best.reshape(-1, best.shape[-1]).max(axis=0).astype(np.int64)


def _windows_over(apart: np.ndarray) -> list[np.ndarray]:
    """The n windows that hold one symbol, from the earliest, with that symbol as the case."""
    places = range(apart.ndim - 2, -1, -1)
    return [np.ascontiguousarray(np.moveaxis(apart, place, -2)) for place in places]


def _exact(apart: np.ndarray, resizes: bool) -> np.ndarray:
    windows = _windows_over(apart)
    found = [
        _best_run(np.roll(window, turn, axis=-2) - window for window in windows)
        for turn in range(1, len(apart))
    ]
    if resizes:
        found += [_best_run(windows, -apart), _best_run((-each for each in windows), apart)]
    return reduce(np.maximum, found, np.zeros(apart.shape[-1], dtype=np.int64))


def _apart_runs(apart: np.ndarray, resizes: bool) -> np.ndarray:
    """As if the windows that come and those that go had contexts of their own."""
    windows = _windows_over(apart)
    # A substitution keeps the number of windows, so no constant matters to it.
    centre = apart.reshape(-1, apart.shape[-1]).mean(axis=0).astype(apart.dtype)
    found = _best_run(each - centre for each in windows)
    found += _best_run(centre - each for each in windows)
    for sign in (1, -1) if resizes else ():
        moved = _best_run(sign * each for each in windows)
        if len(windows) > 1:
            moved += _best_run(-sign * each for each in windows[1:]).clip(0)
        found = np.maximum(found, moved)
    return found


def is_exact(count: int, symbols: int, n: int) -> bool:
    """Whether so many prototypes get the least constants that there are, given a table."""
    return count * (count - 1) // 2 * symbols ** (n + 1) * n <= EXACT_WORK


def from_table(table: np.ndarray, resizes: bool) -> np.ndarray:
    """`table` is `NGram.score_table`'s."""
    n, symbols = table.ndim - 1, table.shape[1]
    # No sum above has more than 2n terms, and a difference of two scores is at most twice one.
    table = table.astype(np.int16 if 4 * n * kernels.magnitude(table) < 2**15 else np.int32)
    find = _exact if is_exact(len(table), symbols, n) else _apart_runs

    def of_pairs(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        apart = np.moveaxis(table[firsts] - table[seconds], 0, -1)
        return find(np.ascontiguousarray(apart), resizes)

    return _for_pairs(len(table), symbols**n, of_pairs)


def _steps(signs: np.ndarray, pairs: int, resizes: bool) -> Iterator[np.ndarray]:
    """Blocks of rows. Every edit moves each sum by no more than some one of these rows says."""
    n, symbols, dim = signs.shape
    spans = np.ptp(signs, axis=1)
    if max(pairs, 32 * n) * symbols**2 // 2 * dim > _PRODUCTS:
        yield spans.sum(axis=0, keepdims=True, dtype=np.int8)
    else:
        for code in range(symbols):
            yield np.abs(signs[:, code:] - signs[:, code, None]).sum(axis=0, dtype=np.int8)
    if resizes:
        # A sum that takes no notice of a window's outer places is one of shorter windows.
        heeded = spans > 0
        width = np.where(heeded.any(axis=0), n - heeded.argmax(0) - heeded[::-1].argmax(0), 1)
        yield (2 * width[None] - 1).astype(np.int8)


def from_vectors(signs: np.ndarray, prototypes: np.ndarray, resizes: bool) -> np.ndarray | None:
    """For n-grams too many to list: as if every sum moved the way that does most harm.

    `signs` are `NGram.signs` of the codes from 1. None if even this is too much work.
    """
    count, (n, symbols, dim) = len(prototypes), signs.shape
    pairs, rows = count * (count - 1) // 2, prototypes.astype(np.int16)
    if pairs * dim > PAIR_WORK:
        return None

    def of_pairs(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        apart = np.abs(rows[firsts] - rows[seconds]).astype(np.float32)
        most = 2 * n * int(apart.sum(axis=1, dtype=np.float64).max())
        moved = (kernels.dot(apart, steps, most) for steps in _steps(signs, pairs, resizes))
        return reduce(np.maximum, (each.max(axis=1) for each in moved))

    return _for_pairs(count, max(dim, symbols) // 4 + 1, of_pairs)
