"""Packed rows stored by column, so that a register holds one bit of each of BLOCK rows.

Call a one of the query that a row lacks a miss, and the number of ones the weight. Then

    distance + the query's weight = the row's weight + 2 misses,

which is the row's *total*. So a query reads only the columns of its ones, and takes each with one
carry-save adder: a third of the work of XOR, popcount and add. The totals stay bit-sliced.
"""

from typing import Any

import numpy as np
from numba import njit

from ..base.fixed import ceil_div
from .compiler import compiled, helper
from .dispatch import cpu_has
from .intrinsics import aligned_empty, compress, fill, load, popcount, store, widen, word_at
from .planes_jit import GROUP, WORDS, full_add, tally, transpose

BLOCK = 64 * WORDS
PLANES = 24  # room for a total
COUNT_PLANES = 9  # of a count of misses
_COMPRESSES = cpu_has("avx512vbmi2")
_LANES = np.arange(1, 33, dtype=np.uint16)
_ONES_FIRST = np.array(
    [sorted(range(1, 9), key=lambda place: ~byte >> place - 1 & 1) for byte in range(256)],
    np.uint16,
)


def laid_out(rows: np.ndarray) -> np.ndarray:
    """For each block: a plane of zeros, each column inverted, the planes of the rows' weights,
    and the set of the rows that exist."""
    planes = 1 + 64 * ceil_div(rows.shape[1], 8) + PLANES + 1
    blocks = aligned_empty((ceil_div(len(rows), BLOCK), planes * WORDS), np.uint64)
    _lay_out(rows, blocks)
    return blocks


@compiled()
def _lay_out(rows: np.ndarray, blocks: np.ndarray) -> None:
    words, last = (rows.shape[1] + 7) // 8, np.empty(BLOCK, dtype=np.uint64)
    for index in range(len(blocks)):
        block = blocks[index]
        for word in range(WORDS):
            block[word] = 0
        last.fill(0)
        for first in range(0, words, 8):  # a cache line of each row at a time
            for place in range(BLOCK):
                row = index * BLOCK + row_at(place % WORDS, place // WORDS)
                for word in range(first, min(first + 8, words)):
                    bits = _word(rows, row, word) if row < len(rows) else np.uint64(0)
                    block[np.uint64(WORDS + word * BLOCK + place)] = ~bits
                    last[place] += popcount(bits)
                last[place] |= np.uint64(row < len(rows)) << np.uint64(PLANES)
            for word in range(first, min(first + 8, words)):
                transpose(block, WORDS + word * BLOCK, 64, WORDS)
        transpose(last, 0, 64, WORDS)
        for word in range((PLANES + 1) * WORDS):
            block[WORDS + words * BLOCK + word] = last[word]


@helper
def _word(rows: np.ndarray, row: int, word: int) -> np.uint64:
    """Eight bytes of a row, with zeros past its end."""
    size, bits = rows.shape[1], np.uint64(0)
    if 8 * word + 8 <= size:
        return word_at(rows, row * size + 8 * word)
    for byte in range(size & 7):
        bits |= np.uint64(rows[row, 8 * word + byte]) << np.uint64(8 * byte)
    return bits


@helper
def row_at(word: int, bit: int) -> int:
    """The block's row at this bit of a plane. In this order, `write` needs no shuffle."""
    return (bit & 7) * 8 * WORDS + word * 8 + (bit >> 3)


@helper
def existing(block: np.ndarray) -> Any:
    return load(block, len(block) - WORDS, WORDS)


@njit
def room_for_totals(queries: int) -> np.ndarray:
    """Each query's planes, on cache lines."""
    space = np.empty(queries * PLANES * WORDS + 8, dtype=np.uint64)
    start = -np.int64(space.ctypes.data) % 64 // 8
    return space[start : start + len(space) - 8].reshape(queries, PLANES * WORDS)


@helper
def pick(query: np.ndarray, other: np.ndarray, bit: int, picks: np.ndarray) -> np.int64:
    """List the planes of the query's ones where `other` has this bit, and count them. A group of
    the plane of zeros follows them."""
    count, whole, flip = np.int64(0), len(query) & -8 if _COMPRESSES else 0, np.uint64(bit - 1)
    if _COMPRESSES:
        planes, step = load(_LANES, 0, 32), fill(np.uint16(32), 32)
        for at in range(0, whole, 8):
            bits = word_at(query, at) & (word_at(other, at) ^ flip)
            for half in (bits & np.uint64(2**32 - 1), bits >> np.uint64(32)):
                store(picks, count, compress(planes, half))
                count, planes = count + np.int64(popcount(half)), planes + step
    before, eight = fill(np.uint16(8 * whole), 8), fill(np.uint16(8), 8)
    for at in range(whole, len(query)):
        byte = np.int64(query[np.uint64(at)] & (other[np.uint64(at)] ^ flip))
        store(picks, count, load(_ONES_FIRST, 8 * byte, 8) + before)
        count, before = count + popcount(byte), before + eight
    store(picks, count, fill(np.uint16(0), GROUP))
    return count


@helper
def no_misses() -> Any:
    zero = fill(np.uint64(0), WORDS)
    return zero, zero, zero, zero, zero, zero, zero, zero, zero


@helper
def count(misses: Any, block: np.ndarray, picks: np.ndarray, start: int, stop: int) -> Any:
    """`misses` plus those in these picks, which start with a group."""
    for first in range(start, stop, GROUP):
        misses = tally(misses, block, picks, first)
    return misses


@helper
def add(misses: Any, block: np.ndarray, begun: bool, totals: np.ndarray, bits: int) -> None:
    """Add twice the misses to the totals, or if they are not `begun` to the rows' weights."""
    source, at = (totals, 0) if begun else (block, len(block) - (PLANES + 1) * WORDS)
    carry = fill(np.uint64(0), WORDS)
    store(totals, 0, load(source, at, WORDS))
    for bit in range(1, 1 + COUNT_PLANES):
        total, carry = full_add(load(source, at + bit * WORDS, WORDS), misses[bit - 1], carry)
        store(totals, bit * WORDS, total)
    for bit in range(1 + COUNT_PLANES, bits):
        held = load(source, at + bit * WORDS, WORDS)
        store(totals, bit * WORDS, held ^ carry)
        carry = held & carry


@helper
def total_at(totals: np.ndarray, bits: int, word: int, place: np.uint64) -> np.int64:
    total = np.int64(0)
    for bit in range(bits):
        total += np.int64(totals[np.uint64(bit * WORDS + word)] >> place & np.uint64(1)) << bit
    return total


@helper
def write(totals: np.ndarray, bits: int, weight: int, out: np.ndarray) -> None:
    """The distances to as many of a block's rows as `out` has room for. It spoils the totals."""
    for bit in range(bits, max(bits + 7 & -8, 16)):
        store(totals, bit * WORDS, fill(np.uint64(0), WORDS))
    for bit in range(0, bits, 8):
        transpose(totals, bit * WORDS, 8, WORDS)
    digits, whole = totals.view(np.uint8), len(out) & -16
    byte, less = fill(np.int32(8), 16), fill(np.int32(weight), 16)
    for row in range(0, whole, 16):
        low, high = widen(load(digits, row, 16)), widen(load(digits, BLOCK + row, 16))
        store(out, row, widen(low) + (widen(high) << byte) - less)
    for row in range(whole, len(out)):
        out[row] = digits[row] + (digits[BLOCK + row] << 8) - weight
    for row in range(len(out) if bits > 16 else 0):
        out[row] += digits[2 * BLOCK + row] << 16
