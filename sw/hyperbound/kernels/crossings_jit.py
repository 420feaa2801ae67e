"""The record encoder's tight bound, which no board runs: features cross edges, nearest first.

`Places` holds the query bits that can flip, in the order of their edges. docs/proofs/encoders.md
holds the proofs.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import below, fill, load, popcount

NEVER = 1 << 24  # beyond any distance between two rows of codes
CODES = 256
_FIRST_CROSSINGS = 16


class Places(NamedTuple):
    """Each edge has whole words of places. Those to spare have no votes, and never flip."""

    edges: np.ndarray
    starts: np.ndarray  # the first place of each edge, and then the end
    dims: np.ndarray
    thresholds: np.ndarray  # the least sum that sets the bit
    lowest: np.ndarray  # the least that the sum can be
    highest: np.ndarray
    rises: np.ndarray  # [feature, place] int8
    bits: np.ndarray  # [prototype, place] uint8
    prototypes: np.ndarray  # the same in words


@compiled()
def sort_features(codes: np.ndarray, order: np.ndarray, firsts: np.ndarray) -> None:
    """The features that have code v become `order[firsts[v] : firsts[v + 1]]`."""
    for code in range(CODES + 2):
        firsts[code] = 0
    for feature in range(len(codes)):
        firsts[np.uint64(codes[feature] + 2)] += 1
    for code in range(2, CODES + 2):
        firsts[code] += firsts[code - 1]
    for feature in range(len(codes)):
        at = np.uint64(codes[feature] + 1)
        order[firsts[at]] = feature
        firsts[at] += 1


@compiled()
def flips(sums: np.ndarray, dims: np.ndarray, thresholds: np.ndarray, changes: np.ndarray) -> None:
    """The votes that must turn round to flip each place: above 0 if it is set, below if not."""
    for place in range(len(dims)):
        above = sums[dims[place]] - thresholds[place]
        changes[place] = max(min((above >> 1) + (above >= 0), NEVER), -NEVER)


@njit(inline="always")
def _at_most(values: np.ndarray, most: int, words: np.ndarray) -> None:
    """`values` are unsigned."""
    for word in range(len(words)):
        words[word] = below(load(values, 64 * word, 64), fill(np.uint32(most + 1), 64))


@compiled()
def _can_lose(
    distances: np.ndarray,
    reach: int,
    words: np.ndarray,
    prototypes: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    winner: int,
) -> bool:
    """Whether the bits within reach are enough for a rival against all of the winner's class.
    `words` holds the query, and has a second row to work in."""
    _at_most(distances, reach, words[1])
    count = len(labels)
    for k in range(count):
        wins, c = labels[k] != labels[winner], winner
        for _ in range(count):
            if not wins:
                break
            need = (scores[c] - scores[k] + 1 + (k > c)) >> 1
            if labels[c] == labels[winner] and need > 0:
                helpful = np.int64(0)
                for word in range(words.shape[1]):
                    rival = prototypes[k, word]
                    some = (prototypes[c, word] ^ rival) & (words[0, word] ^ rival)
                    helpful += np.int64(popcount(some & words[1, word]))
                wins = helpful >= need
            c = c + 1 if c + 1 < count else 0
        if wins:
            return True
    return False


@compiled()
def _walk(
    places: Places,
    codes: np.ndarray,
    order: np.ndarray,
    firsts: np.ndarray,
    changes: np.ndarray,
    most: int,
    summed: bool,
    left: np.ndarray,
    found: np.ndarray,
) -> None:
    """Take at most `most` features across each edge, nearest first. A bit stops when it has met
    enough that move its sum towards flipping. One that still has some `left` gets a lower bound."""
    for place in range(len(left)):
        left[place], found[place] = abs(changes[place]), 0
    for e in range(len(places.edges)):
        edge, first, last = places.edges[e], places.starts[e], places.starts[e + 1]
        over = firsts[edge]
        under, cost = over - 1, 0
        for count in range(most + 1):
            rising = edge - np.int64(codes[order[under]]) if under >= 0 else NEVER
            falling = np.int64(codes[order[over]]) - edge + 1 if over < len(order) else NEVER
            cost, up = min(rising, falling), rising < falling
            if count == most or cost == NEVER:
                break
            feature, way, unfinished = (
                order[under if up else over],
                np.int32(2 * up - 1),
                np.int32(0),
            )
            under, over = under - up, over + (not up)
            for place in range(np.uint64(first), np.uint64(last)):
                push = np.int32(places.rises[feature, place] * way)
                helps = (np.int32(push * changes[place]) < 0) & (left[place] > 0)
                paid = np.uint32(found[place] + cost if summed else cost)
                found[place] = paid if helps else found[place]
                left[place] = np.int32(left[place] - helps)
                unfinished = np.int32(unfinished | left[place])
            if not unfinished:
                break
        for place in range(np.uint64(first), np.uint64(last)):
            least = min(found[place] + left[place] * cost if summed else cost, NEVER)
            found[place] = least if left[place] else found[place]


@compiled()
def per_bit(
    places: Places,
    codes: np.ndarray,
    sums: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    winners: np.ndarray,
    order: float,
    every: np.ndarray,
) -> np.ndarray:
    """The least distance, in the norm of this `order`, at which enough bits can each be flipped.

    Each bit's own distance is worked out only as far as that needs, unless `every` has a row for
    them all.
    """
    size, features, radii = len(places.dims), codes.shape[1], np.empty(len(codes), dtype=np.int64)
    by_code, firsts = np.empty(features, np.uint32), np.empty(CODES + 2, np.int32)
    changes, left = np.empty(size, np.int32), np.empty(size, np.int32)
    found, words = np.empty(size, np.uint32), np.empty((2, size // 64), np.uint64)
    for row in range(len(codes)):
        flips(sums[row], places.dims, places.thresholds, changes)
        _at_most(changes.view(np.uint32), NEVER, words[0])
        given = words, places.prototypes, scores[row], labels, winners[row]
        if order:
            sort_features(codes[row], by_code, firsts)
        low, most = 0, features if len(every) else _FIRST_CROSSINGS  # nothing loses at `low`
        while True:
            if order:
                _walk(places, codes[row], by_code, firsts, changes, most, order == 1, left, found)
            else:
                for place in range(size):
                    can = places.lowest[place] < places.thresholds[place] <= places.highest[place]
                    found[place] = abs(changes[place]) if can else NEVER
            high, step = NEVER, 1
            while high - low > 1:
                middle, step = min(low + step, (low + high) // 2), 2 * step
                low, high = (low, middle) if _can_lose(found, middle, *given) else (middle, high)
            if not order or most >= features or high == NEVER:
                break
            for place in range(size):
                found[place] = NEVER if left[place] else found[place]
            if _can_lose(found, high, *given):
                break
            most *= 3
        radii[row] = high
        for place in range(size if len(every) else 0):
            every[row, place] = found[place]
    return radii
