"""Bit-sliced counting of bound vectors: plane p holds bit p of a count for each dimension."""

from typing import Any

import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import aligned, below, fill, load, lowest_one, store, widen
from .planes_jit import full_add, transpose

_WORDS = 8  # the planes of this many words of dimensions stay in registers
_BITS = 64 * _WORDS
_GROUP = 8  # vectors that one pass of carry-save adders takes in
_BLOCK = 248  # whole groups whose count fits in a byte
_RUN = 32  # dimensions that are filled at a time


def sliced(bits: np.ndarray) -> np.ndarray:
    """These rows, after one of zeros, as (chunks, rows * words). The bits are so ordered that
    the counts come out with no shuffle."""
    bits = np.pad(bits, ((1, 0), (0, -bits.shape[1] % _BITS))).astype(np.uint8)
    lanes = bits.reshape(len(bits), bits.shape[1] // _BITS, 8, _BITS // 8)
    packed = np.bitwise_or.reduce(lanes << np.arange(8, dtype=np.uint8)[:, None], axis=2)
    return aligned(packed.transpose(1, 0, 2)).view(np.uint64).reshape(-1, len(bits) * _WORDS)


@njit(inline="always")
def _pair(
    table: np.ndarray, picks: np.ndarray, index: np.uint64, places: int, masked: bool
) -> tuple[Any, Any]:
    """Two bound vectors, each the XOR of the first `places` rows that it picks or, if `masked`,
    the AND of two."""
    after = index + np.uint64(1)
    a, b = load(table, picks[0, index], _WORDS), load(table, picks[0, after], _WORDS)
    if masked:
        return a & load(table, picks[1, index], _WORDS), b & load(table, picks[1, after], _WORDS)
    for place in range(1, places):
        a = a ^ load(table, picks[place, index], _WORDS)
        b = b ^ load(table, picks[place, after], _WORDS)
    return a, b


@compiled()
def _count(
    tables: np.ndarray, picks: np.ndarray, places: int, ranges: np.ndarray, counts: np.ndarray
) -> None:
    """Count the ones in each dimension. For each chunk, `ranges` has the columns of `picks` that
    need no mask, and the columns in all. The rest of the last group must pick zeros."""
    counts[:] = 0
    planes = np.empty(8 * _WORDS, dtype=np.uint64)
    by_dimension, two, zero = planes.view(np.uint8), np.uint64(2), fill(np.uint64(0), _WORDS)
    for chunk in range(len(tables)):
        table, unmasked, total = tables[chunk], ranges[chunk, 0], ranges[chunk, 1]
        for start in range(0, total, _BLOCK):
            planes[:] = 0
            ones = twos = fours = zero
            for first in range(start, min(start + _BLOCK, total), _GROUP):
                index, masked = np.uint64(first), first + _GROUP > unmasked
                four_a = four_b = zero
                for _ in range(2):
                    a, b = _pair(table, picks, index, places, masked)
                    ones, two_a = full_add(ones, a, b)
                    a, b = _pair(table, picks, index + two, places, masked)
                    ones, two_b = full_add(ones, a, b)
                    four_a, index = four_b, index + two + two
                    twos, four_b = full_add(twos, two_a, two_b)
                fours, carry = full_add(fours, four_a, four_b)
                for plane in range(3, 8):
                    held = load(planes, plane * _WORDS, _WORDS)
                    store(planes, plane * _WORDS, held ^ carry)
                    carry = held & carry
            store(planes, 0, ones)
            store(planes, _WORDS, twos)
            store(planes, 2 * _WORDS, fours)
            transpose(planes, 0, 8, _WORDS)
            for bit in range(0, _BITS, 8):
                at = chunk * _BITS + bit
                store(counts, at, load(counts, at, 8) + widen(widen(load(by_dimension, bit, 8))))


@njit(inline="always")
def _keep(codes: np.ndarray, most: np.uint8, kept: np.ndarray) -> np.uint64:
    """List the features whose codes are above `most`, and count them."""
    total, whole = np.uint64(0), len(codes) & -64
    for first in range(0, whole, 64):
        left = below(fill(most, 64), load(codes, first, 64))
        while left:
            kept[total] = first + np.int64(lowest_one(left))
            total, left = total + np.uint64(1), left & left - np.uint64(1)
    for feature in range(whole, len(codes)):
        kept[total] = feature
        total += np.uint64(codes[feature] > most)
    return total


@njit(inline="always")
def _rank(
    codes: np.ndarray, levels: np.ndarray, kept: np.ndarray, past: np.ndarray, picks: np.ndarray
) -> None:
    """Pick each kept feature's ID and level, the highest level first, and count the features at
    or past each level."""
    past[:] = 0
    for feature in kept:
        past[levels[codes[feature]]] += 1
    above = 0
    for level in range(len(past) - 1, -1, -1):
        past[level], above = above, above + past[level]
    for feature in kept:
        level = levels[codes[feature]]
        place, past[level] = past[level], past[level] + 1
        picks[0, place], picks[1, place] = (1 + feature) * _WORDS, (len(codes) + level) * _WORDS
    picks[:, len(kept) : len(kept) + _GROUP] = 0


@compiled()
def records(
    codes: np.ndarray,
    tables: np.ndarray,
    levels: np.ndarray,
    ends: np.ndarray,
    places: np.ndarray,
    at_zero: np.ndarray,
    sums: np.ndarray,
) -> None:
    """From the sums of a row of zeros: a feature that has risen past an edge adds 2 where its ID
    is 0 and takes 2 where it is 1.

    A code's level is the number of edges that it has passed. `tables` has the IDs and then the
    levels from 1, for the dimensions that can change, in the order of their edges: a level has
    flipped the first `ends[level]`. So a chunk visits only the features past its first edge.
    `places` has each dimension's place in that order, or the place after the last; it is empty
    if every dimension is in its own place.
    """
    features, size = codes.shape[1], len(tables) * _BITS
    kept, past = np.empty(features, dtype=np.uint32), np.empty(len(ends), dtype=np.uint32)
    picks = np.empty((2, features + _GROUP), dtype=np.uint32)
    ranges, counts = np.empty((len(tables), 2), dtype=np.int64), np.empty(size, dtype=np.int32)
    changes, two = np.empty(size + _RUN, dtype=np.int32), fill(np.int32(2), 8)
    firsts = np.arange(0, size, _BITS)
    first_levels = np.searchsorted(ends, firsts, side="right")
    last_levels = np.searchsorted(ends, np.minimum(firsts + _BITS, ends[-1]))
    unmoved = np.uint8((levels == 0).sum() - 1)
    for row in range(len(codes)):
        _rank(codes[row], levels, kept[: _keep(codes[row], unmoved, kept)], past, picks)
        for chunk in range(len(tables)):
            ranges[chunk, 0], ranges[chunk, 1] = past[last_levels[chunk]], past[first_levels[chunk]]
        _count(tables, picks, 1, ranges, counts)
        for level in range(1, len(ends)):
            for at in range(ends[level - 1], ends[level], _RUN):  # the next level overwrites
                store(changes, at, fill(np.int32(2 * past[level]), _RUN))
        for at in range(0, size, 8):
            store(changes, at, load(changes, at, 8) - (load(counts, at, 8) << two))
        changes[ends[-1]], out = 0, sums[row]
        for dim in range(len(out)):
            out[dim] = at_zero[dim] + changes[places[dim] if len(places) else np.uint64(dim)]


@compiled()
def windows(
    codes: np.ndarray,
    sizes: np.ndarray,
    tables: np.ndarray,
    places: int,
    bias: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`tables` has every code's vector for the first place in a window, then the second, ..."""
    symbols = (tables.shape[1] // _WORDS - 1) // places
    counts = np.empty(len(tables) * _BITS, dtype=np.int32)
    picks = np.empty((places, codes.shape[1] + _GROUP), dtype=np.uint32)
    ranges = np.empty((len(tables), 2), dtype=np.int64)
    for row in range(len(codes)):
        total, out = sizes[row], sums[row]
        for place in range(places):
            for index in range(total):
                picks[place, index] = (1 + place * symbols + codes[row, index + place]) * _WORDS
        picks[:, total : total + _GROUP] = 0
        ranges[:, 0], ranges[:, 1] = total + _GROUP, total
        _count(tables, picks, places, ranges, counts)
        for dim in range(len(out)):
            out[dim] = bias[dim] + 2 * counts[dim] - total
