"""Bit-sliced numbers: plane p holds bit p of a different number in each of its bits.

Planes are `Lanes` of 64-bit words, or lie one after another in a flat array, the lowest first.
A set of numbers is a plane too.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils

from .compiler import helper
from .dispatch import cpu_has
from .intrinsics import address, call, fill, intrinsic, lane_sum, load, popcount, store

WORDS = 8 if cpu_has("avx512f") else 4  # of a plane that fills a register
GROUP = 32  # planes that `tally` takes
_WAITING = WORDS  # planes wait for an adder, so that one adder need not wait for the last
_ODD, _CARRY_FROM_SUM = 0x96, 0xD4  # truth tables


def _full_add(builder: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    if a.type.count != 8 or not cpu_has("avx512f"):
        odd = builder.xor(a, b)
        return builder.xor(odd, c), builder.or_(builder.and_(a, b), builder.and_(odd, c))
    # LLVM would take three instructions. Each overwrites its first operand, so none is copied.
    logic, table = "llvm.x86.avx512.pternlog.q.512", ir.IntType(32)
    total = call(builder, logic, a.type, [c, a, b, table(_ODD)])
    return total, call(builder, logic, a.type, [a, b, total, table(_CARRY_FROM_SUM)])


@intrinsic
def full_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """The sum and the carry of each three bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, _full_add(builder, *args))

    return types.UniTuple(a, 2)(a, b, c), emit


@intrinsic
def tally(typing: Any, counts: Any, table: Any, picks: Any, first: Any) -> Any:
    """`counts`, a tuple of planes, plus GROUP planes of `table`, which the uint16 `picks` number
    from `first` on. It is a tree of carry-save adders, with one adder for each plane taken."""
    plane, word = counts.dtype.vector, ir.IntType(64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        by_weight: list[list[Any]] = [[] for _ in range(len(counts) + 1)]

        def add(weight: int, bits: Any, waiting: int = 2) -> None:
            by_weight[weight].append(bits)
            while len(by_weight[weight]) > waiting:
                total, carry = _full_add(builder, *by_weight[weight][:3])
                by_weight[weight] = [*by_weight[weight][3:], total]
                add(weight + 1, carry)

        for index in range(0, GROUP, 4):  # one load for four picks, as loads are scarce
            at = address(context, builder, picks, args[2], builder.add(args[3], word(index)), word)
            four = builder.load(at, align=1, typ=word)
            for shift in range(0, 64, 16):
                pick = builder.and_(builder.lshr(four, word(shift)), word(0xFFFF))
                offset = builder.mul(pick, word(plane.count))
                at = address(context, builder, table, args[1], offset, plane)
                add(0, builder.load(at, align=1, typ=plane), _WAITING)
        for weight, earlier in enumerate(cgutils.unpack_tuple(builder, args[0])):
            add(weight, earlier)
            if len(by_weight[weight]) == 2:
                by_weight[weight + 1].append(builder.and_(*by_weight[weight]))
                by_weight[weight] = [builder.xor(*by_weight[weight])]
        return context.make_tuple(builder, counts, [left[0] for left in by_weight[:-1]])

    return counts(counts, table, picks, types.int64), emit


@njit(inline="always")
def transpose(planes: np.ndarray, first: int, count: int, words: int) -> None:
    """In each `count` bits of `count` planes, exchange bit b of plane p with bit p of plane b."""
    apart, low = count // 2, ~np.uint64(0) // np.uint64((1 << count // 2) + 1)
    while apart:
        shift, mask = fill(np.uint64(apart), words), fill(low, words)
        for pair in range(count // 2):
            here = first + (pair + (pair & -apart)) * words
            a, b = load(planes, here, words), load(planes, here + apart * words, words)
            differing = (a >> shift ^ b) & mask
            store(planes, here, a ^ differing << shift)
            store(planes, here + apart * words, b ^ differing)
        apart //= 2
        low ^= low << np.uint64(apart)


@helper
def ones(plane: Any) -> np.int64:
    return np.int64(lane_sum(popcount(plane)))


@helper
def at_most(planes: np.ndarray, bits: int, among: Any, limit: int) -> Any:
    """Those numbers of the set `among` that are at most `limit`."""
    limit, above = min(limit, (1 << bits) - 1), fill(np.uint64(-(limit < 0)), WORDS)
    for bit in range(bits * (limit >= 0)):  # the carry out of number + ~limit
        lacking = fill(np.uint64((limit >> bit & 1) - 1), WORDS)
        _, above = full_add(load(planes, bit * WORDS, WORDS), lacking, above)
    return among ^ (among & above)


@helper
def least(planes: np.ndarray, bits: int, among: Any, count: int) -> Any:
    """The `count` least numbers of the set `among`, and all that equal the last of them."""
    sure = fill(np.uint64(0), WORDS)
    for bit in range(bits - 1, -1, -1):
        high = among & load(planes, bit * WORDS, WORDS)
        low = among ^ high
        enough = fill(np.uint64(-(ones(sure | low) >= count)), WORDS)
        sure, among = sure | (low ^ (low & enough)), high ^ (among & enough)
    return sure | among
