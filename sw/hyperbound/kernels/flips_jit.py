"""The compiled forms of `flips`, by popcounts. The padding of a query equals every prototype's,
so it is helpful to none."""

import numpy as np

from .compiler import compiled
from .dispatch import NOTHING
from .intrinsics import below, fill, load, popcount

_PLANES = 4  # bits in a discount


@compiled()
def least_left(
    prototypes: np.ndarray,
    queries: np.ndarray,
    winner: np.ndarray,
    prices: np.ndarray,
    discounts: np.ndarray,
) -> np.ndarray:
    """A prototype starts with every discount, and loses the unhelpful ones a bit plane at a time,
    until it is dearer than the best so far. With the cheapest first, most are so at once."""
    rows, words = queries.shape
    out, planes = np.empty(rows, dtype=np.int64), np.empty((_PLANES, words), dtype=np.uint64)
    for row in range(rows):
        every, best = np.int64(0), winner[row]
        for word in range(words):
            agreeing = ~(queries[row, word] ^ prototypes[best, word])
            values = load(discounts, (row * words + word) * 64, 64)
            for plane in range(_PLANES):
                ones = (
                    below(fill(np.uint8(0), 64), values & fill(np.uint8(1 << plane), 64)) & agreeing
                )
                planes[plane, word] = ones
                every += np.int64(popcount(ones)) << plane
        cheapest = 0
        for rival in range(len(prototypes)):
            cheapest = rival if prices[row, rival] < prices[row, cheapest] else cheapest
        least = NOTHING
        for turn in range(len(prototypes)):
            rival = cheapest if turn == 0 else 0 if turn == cheapest else turn
            left, plane = prices[row, rival] - every, _PLANES
            while plane and left < least:
                plane, unhelpful = plane - 1, np.int64(0)
                for word in range(words):
                    same = ~(queries[row, word] ^ prototypes[rival, word])
                    unhelpful += np.int64(popcount(same & planes[np.uint64(plane), word]))
                left += unhelpful << plane
            least = min(least, left)
        out[row] = least
    return out


@compiled()
def highest_short(
    prototypes: np.ndarray,
    queries: np.ndarray,
    winner: np.ndarray,
    needs: np.ndarray,
    heights: np.ndarray,
    most: int,
) -> np.ndarray:
    """A lower h leaves a prototype no more bits, so h only ever steps down."""
    rows, words = queries.shape
    out, weak = np.empty(rows, dtype=np.uint8), np.empty(words, dtype=np.uint64)
    for row in range(rows):
        height, rival, best = most + 1, 0, winner[row]
        while height and rival < len(prototypes):
            height -= 1
            for word in range(words):
                values = load(heights, (row * words + word) * 64, 64)
                agreeing = ~(queries[row, word] ^ prototypes[best, word])
                weak[word] = below(values, fill(np.uint8(height), 64)) & agreeing
            while rival < len(prototypes):
                helpful = np.int64(0)
                for word in range(words):
                    differing = queries[row, word] ^ prototypes[rival, word]
                    helpful += np.int64(popcount(differing & weak[word]))
                if helpful >= needs[row, rival]:
                    break
                rival += 1
        out[row] = height
    return out


@compiled()
def least_past(
    prices: np.ndarray, ends: np.ndarray, starts: np.ndarray, discounts: np.ndarray
) -> np.ndarray:
    """Only a prototype that would be the cheapest with every discount needs its own sum."""
    (rows, count), dim = prices.shape, ends.shape[1]
    out = np.empty(rows, dtype=np.int64)
    for row in range(rows):
        up, down = starts[2 * row], starts[2 * row + 1]
        rise, fall = discounts[2 * row], discounts[2 * row + 1]
        every = 0
        for place in range(dim):
            every += rise[place] | fall[place]
        least = prices[row].min()
        for rival in range(count):
            if prices[row, rival] - every < least:
                low, high, saved = ends[rival], ends[count + rival], np.int32(0)
                for place in range(dim):
                    higher = np.uint8(rise[place] * (high[place] > up[place]))
                    lower = np.uint8(fall[place] * (low[place] < down[place]))
                    saved = np.int32(saved + (higher | lower))
                least = min(least, prices[row, rival] - saved)
        out[row] = least
    return out
