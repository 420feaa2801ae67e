"""Hamming distances by byte look-ups, for processors with AVX2 and no vector popcount.

Rows are stored a nibble to a byte, 64 rows side by side. For a query's nibble, a 16-byte table
gives its distance to every nibble, so one look-up compares it with 32 rows. A distance is at most
4, so a table serves two queries, one in each half of a byte, and three results add without a carry.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import aligned, fill, load, look_up, store, widen

ROWS = 64
STEP = 3  # nibbles
RUN = 63  # nibbles whose distances fit in a byte
TILE = 64  # queries that share a block of rows while it is in the cache


def _tables() -> np.ndarray:
    apart = np.array([[(a ^ b).bit_count() for b in range(16)] for a in range(16)], dtype=np.uint8)
    return aligned(apart[None, :] + (apart[:, None] << 4)).reshape(-1)


_TABLES = _tables()


def searcher(rows: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
    """A function that fills `out` with the distances from `queries` to these rows."""
    padded = np.pad(rows, ((0, -len(rows) % ROWS), (0, -rows.shape[1] % STEP)))
    across = padded.reshape(-1, ROWS, padded.shape[1]).transpose(0, 2, 1).copy()
    blocks = aligned(np.stack([across & 15, across >> 4], axis=2)).reshape(len(across), -1)
    return lambda queries, out: _distances(queries, blocks, _TABLES, out)


@compiled()
def _distances(
    queries: np.ndarray, blocks: np.ndarray, tables: np.ndarray, out: np.ndarray
) -> None:
    nibbles, rows = blocks.shape[1] // ROWS, out.shape[1]
    tile = min(TILE, (len(queries) + 3) & -4)
    chosen = np.zeros((tile // 2, nibbles), dtype=np.uint16)
    totals = np.empty((4, ROWS), dtype=np.int16)
    four = fill(np.uint8(4), ROWS)
    for first in range(0, len(queries), TILE):
        count = min(TILE, len(queries) - first)
        for pair in range((count + 1) // 2):
            low, high = queries[first + 2 * pair], queries[first + min(2 * pair + 1, count - 1)]
            for byte in range(len(low)):
                chosen[pair, 2 * byte] = (low[byte] & 15) << 4 | (high[byte] & 15) << 8
                chosen[pair, 2 * byte + 1] = (low[byte] & 240) | (high[byte] & 240) << 4
        for index in range(len(blocks)):
            block, start = blocks[index], index * ROWS
            for query in range(0, count, 4):
                one, two = chosen[query // 2], chosen[query // 2 + 1]
                totals[:] = 0
                for run in range(0, nibbles, RUN):
                    # `both` overflows, but the low halves' sum is what is left without `high`.
                    both1 = high1 = both2 = high2 = fill(np.uint8(0), ROWS)
                    for step in range(min(RUN, nibbles - run) // STEP):
                        sum1 = sum2 = fill(np.uint8(0), ROWS)
                        for within in range(STEP):
                            at = np.uint64(run + STEP * step + within)
                            stored = load(block, at * np.uint64(ROWS), ROWS)
                            sum1 += look_up(load(tables, one[at], 16), stored)
                            sum2 += look_up(load(tables, two[at], 16), stored)
                        both1, high1 = both1 + sum1, high1 + (sum1 >> four)
                        both2, high2 = both2 + sum2, high2 + (sum2 >> four)
                    _add(totals, 0, both1 - (high1 << four))
                    _add(totals, 1, high1)
                    _add(totals, 2, both2 - (high2 << four))
                    _add(totals, 3, high2)
                for lane in range(min(4, count - query)):
                    if start + ROWS <= rows:
                        place = (first + query + lane) * rows + start
                        store(out, place, widen(load(totals, lane * ROWS, ROWS)))
                    else:
                        for row in range(rows - start):
                            out[first + query + lane, start + row] = totals[lane, row]


@njit(inline="always")
def _add(totals: np.ndarray, query: int, distances: object) -> None:
    store(totals, query * ROWS, load(totals, query * ROWS, ROWS) + widen(distances))
