"""The nearest of the rows that `sliced_jit` laid out, or the distances to all of them.

The best rows are kept as the totals are made. A total only grows, so a row whose total has passed
that of the worst row kept is out, and a block is left as soon as few of its rows are still in.

Queries go in pairs, which count the columns where both have a one only once. A pair has three
lists of picks: each query's own, and then the shared ones.
"""

import numpy as np

from . import sliced_jit as sliced
from .compiler import compiled, helper
from .dispatch import NOTHING
from .intrinsics import as_words, below, fill, lane_sum, load, lowest_one, popcount, store, word_at
from .planes_jit import GROUP, WORDS, at_most, least, ones
from .sliced_jit import BLOCK, COUNT_PLANES

_RUN = 7 * GROUP  # picks that are taken from a list at a time
_TILE = 64  # queries that share a run's columns while those are in the first-level cache
_FEW = 4  # rows that are sooner finished one by one
_ROW_BITS = 32  # a key is a distance above a row's number, so that keys settle ties too
_SHARED = 2
_BYTES = 8 * WORDS  # of a register


@compiled()
def search(
    queries: np.ndarray,
    start: int,
    stop: int,
    rows: np.ndarray,
    blocks: np.ndarray,
    found: np.ndarray,
    out: np.ndarray,
) -> None:
    """For this range of the queries, fill `found`, which is (2, queries, k), with the nearest rows
    and their distances. If k is 0, fill `out` with all distances."""
    tile = min(stop - start, _TILE)
    picks = np.empty(((tile + 1) // 2, 3, 8 * rows.shape[1] + GROUP), dtype=np.uint16)
    sizes, totals = np.empty((len(picks), 3), dtype=np.int64), sliced.room_for_totals(tile)
    best = np.empty((tile, found.shape[2]), dtype=np.int64)
    for first in range(start, stop, _TILE):
        last = min(first + _TILE, stop)
        best.fill(NOTHING)
        _tile(queries[first:last], rows, blocks, picks, sizes, totals, best, out[first:last])
        for query in range(first, last):
            _report(best[query - first], found, query)


@compiled()
def scan(queries: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """`search` with no layout, a row at a time."""
    best = np.empty(found.shape[2], dtype=np.int64)
    for query in range(len(queries)):
        best.fill(NOTHING)
        for row in range(len(rows)):
            distance = _distance(queries[query], rows, row)
            if distance < best[-1] >> _ROW_BITS:
                _keep(best, distance, row)
        _report(best, found, query)


@helper
def _tile(
    queries: np.ndarray,
    rows: np.ndarray,
    blocks: np.ndarray,
    picks: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    best: np.ndarray,
    out: np.ndarray,
) -> None:
    bits, longest, pairs = 1 + COUNT_PLANES, 1, (len(queries) + 1) // 2
    while 16 * rows.shape[1] >> bits:
        bits += 1
    for query in range(len(queries)):
        # A query that is left over may split its ones by any row.
        other = queries[query ^ 1] if query ^ 1 < len(queries) else rows[0]
        for bit in range(2 - query % 2):
            pair, which = query // 2, _SHARED if bit else query % 2
            sizes[pair, which] = sliced.pick(queries[query], other, bit, picks[pair, which])
            longest = max(longest, sizes[pair, which])
    if best.shape[1] == 1:
        _probe(queries, rows, blocks, picks, sizes, totals[0], best)
    for index in range(len(blocks)):
        block, first = blocks[index], index * BLOCK
        busy = ~np.uint64(0) >> np.uint64(64 - len(queries))
        for start in range(0, longest, _RUN):
            for pair in range(pairs if busy else 0):
                if not busy >> np.uint64(2 * pair) & np.uint64(3):
                    continue
                both = min(start + _RUN, sizes[pair, _SHARED])
                shared = sliced.count(sliced.no_misses(), block, picks[pair, _SHARED], start, both)
                for which in range(2):
                    query, mark = 2 * pair + which, np.uint64(1) << np.uint64(2 * pair + which)
                    if not busy & mark:
                        continue
                    own, total = min(start + _RUN, sizes[pair, which]), totals[query]
                    misses = sliced.count(shared, block, picks[pair, which], start, own)
                    sliced.add(misses, block, start > 0, total, bits)
                    weight = sizes[pair, which] + sizes[pair, _SHARED]
                    done = own + both == weight
                    if best.shape[1]:
                        done = _settle(
                            queries[query],
                            weight,
                            own + both,
                            rows,
                            block,
                            first,
                            total,
                            bits,
                            best[query],
                        )
                    elif done:
                        sliced.write(total, bits, weight, out[query, first : first + BLOCK])
                    busy ^= mark * np.uint64(done)


@helper
def _probe(
    queries: np.ndarray,
    rows: np.ndarray,
    blocks: np.ndarray,
    picks: np.ndarray,
    sizes: np.ndarray,
    planes: np.ndarray,
    best: np.ndarray,
) -> None:
    """Try the rows that stand out in the first columns. A noisy copy's original is then kept from
    the start, and every block can be left early."""
    few = min(rows.shape[1] // 3 & -GROUP, 3 * GROUP)  # from each list: a sixth at most
    for index in range(len(blocks) if few else 0):
        block, shared = blocks[index], sliced.no_misses()
        for query in range(len(queries)):
            pair, which = query // 2, query % 2
            own, both = min(few, sizes[pair, which]), min(few, sizes[pair, _SHARED])
            if not which:
                shared = sliced.count(sliced.no_misses(), block, picks[pair, _SHARED], 0, both)
            misses = sliced.count(shared, block, picks[pair, which], 0, own)
            for bit in range(COUNT_PLANES):
                store(planes, bit * WORDS, misses[bit])
            rare = (own + both) / 2 - 2 * np.sqrt(own + both)  # four deviations below the mean
            near = at_most(planes, COUNT_PLANES, sliced.existing(block), int(rare))
            if ones(near):
                store(planes, 0, least(planes, COUNT_PLANES, near, 1) if ones(near) > 1 else near)
                word = 0
                while not planes[word]:
                    word += 1
                row = index * BLOCK + sliced.row_at(word, np.int64(lowest_one(planes[word])))
                _keep(best[query], _distance(queries[query], rows, row), row)


@helper
def _settle(
    query: np.ndarray,
    weight: int,
    counted: int,
    rows: np.ndarray,
    block: np.ndarray,
    first: int,
    totals: np.ndarray,
    bits: int,
    best: np.ndarray,
) -> bool:
    """Keep the block's best rows and give True, unless too many are still undecided after
    `counted` of the query's ones."""
    limit = best[-1] - first - 1 >> _ROW_BITS  # the most that a row from `first` on may differ
    if counted < min(weight, limit):  # an unrelated row has not passed it yet
        return False
    left = at_most(totals, bits, sliced.existing(block), limit + weight)
    count = ones(left)
    if count == 0 or (counted < weight and count > _FEW):
        return count == 0
    if count > len(best) + _FEW:
        left = least(totals, bits, left, len(best))
    store(totals, bits * WORDS, left)
    words = below(fill(np.uint64(0), WORDS), left)
    while words:  # one loop, since the end of each is mispredicted
        word = np.int64(lowest_one(words))
        places = totals[bits * WORDS + word]
        place, places = lowest_one(places), places & places - np.uint64(1)
        totals[bits * WORDS + word], words = places, words & words - np.uint64(places == 0)
        row = first + sliced.row_at(word, np.int64(place))
        if counted < weight:
            _keep(best, _distance(query, rows, row), row)
        else:
            _keep(best, sliced.total_at(totals, bits, word, place) - weight, row)
    return True


@helper
def _distance(query: np.ndarray, rows: np.ndarray, row: int) -> np.int64:
    size = len(query)
    apart, start, whole = np.int64(0), row * size, size & -_BYTES
    if whole:
        counts = fill(np.uint64(0), WORDS)
        for byte in range(0, whole, _BYTES):
            differing = load(query, byte, _BYTES) ^ load(rows, start + byte, _BYTES)
            counts += popcount(as_words(differing))
        apart = np.int64(lane_sum(counts))
    byte = whole
    while byte + 8 <= size:
        apart += np.int64(popcount(word_at(query, byte) ^ word_at(rows, start + byte)))
        byte += 8
    if byte < size and size >= 8:  # the last word, less what is counted
        last = word_at(query, size - 8) ^ word_at(rows, start + size - 8)
        return apart + np.int64(popcount(last >> np.uint64(8 * (byte + 8 - size))))
    for at in range(byte, size):
        apart += popcount(np.int64(query[at] ^ rows[row, at]))
    return apart


@helper
def _keep(best: np.ndarray, distance: int, row: int) -> None:
    """Put a row in its place among the best, with no branch to mispredict."""
    key, before = distance << _ROW_BITS | row, 0
    for slot in range(len(best)):
        best[slot], before = max(before, min(best[slot], key)), best[slot]


@helper
def _report(best: np.ndarray, found: np.ndarray, query: int) -> None:
    for rank in range(len(best)):
        found[0, query, rank] = best[rank] & (1 << _ROW_BITS) - 1
        found[1, query, rank] = best[rank] >> _ROW_BITS
