"""Record BSC in linf: branch and bound over the features that lie near an edge.

The per-bit bound lets each bit choose which of them cross. An input must choose once for all bits.
A crossing moves only the bits of its own edge, so each edge is a search of its own, for the most
bits that its crossings can take from the winner. They join nearest first, until the edges together
take enough for a rival, or the work runs out.

A bit's *leeway* is the crossings against it that take it from the winner's value. It is kept in a
byte, plus `_LOST`, so a bit is lost where that byte is at most `_LOST`.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="assignment, return-value"
from typing import Any

import numpy as np
from numba import njit

from .compiler import compiled
from .crossings_jit import CODES, NEVER, Places, flips, sort_features
from .intrinsics import aligned_empty, below, fill, lane_least, load, lowest_one, popcount, store

_DEPTH = 63  # crossings of one edge; with leeways within 64 of zero, every byte holds its sum
_LOST = 127
_SAFE = _LOST + _DEPTH + 1
_LISTED = 512
_AT_ONCE, _CHOICES = 7, 128  # crossings whose every choice is tried together, a choice in each lane
_MADE = -(np.arange(_CHOICES) >> np.arange(_AT_ONCE)[:, None] & 1).astype(np.uint64)
_SEARCH = 8  # what it costs to begin one, in nodes


@njit(inline="always")
def _under(leeways: Any, limit: int) -> np.uint64:
    return below(leeways, fill(np.uint8(limit), 64))


@njit(inline="always")
def _set(values: Any, bit: int) -> np.uint64:
    return below(fill(np.uint8(0), 64), values & fill(np.int8(bit), 64))


@njit(inline="always")
def _against_it(pushes: Any) -> Any:
    """1 for each push of -1."""
    return pushes >> fill(np.int8(7), 64)


@compiled()
def _tabulate(
    pushes: np.ndarray, first: int, words: int, crossings: np.ndarray, table: np.ndarray
) -> None:
    """`table[word, plane, choice]`: the relief of each choice among these few crossings."""
    for word in range(words):
        ones = twos = fours = fill(np.uint64(0), _CHOICES)
        for turn in range(len(crossings)):
            push = load(pushes, (2 * crossings[turn] + 1) * pushes.shape[2] + first + 64 * word, 64)
            without, differing = _set(push, 2), _set(push, 1)
            more = load(_MADE, turn * _CHOICES, _CHOICES) & fill(differing, _CHOICES)
            more = more ^ fill(without, _CHOICES)
            ones, twos, fours = ones ^ more, twos ^ (ones & more), fours | (twos & ones & more)
        store(table, 3 * word * _CHOICES, ones)
        store(table, (3 * word + 1) * _CHOICES, twos)
        store(table, (3 * word + 2) * _CHOICES, fours)


@compiled(forceinline=True)
def _saved(tree: np.ndarray, node: int, words: int, table: np.ndarray) -> int:
    """The fewest of a node's lost bits that any choice in the table saves. One of the 8 highest
    bytes that are lost is saved if its low three bits carry when the relief is added."""
    saved = fill(np.uint64(0), _CHOICES)
    for word in range(words):
        leeways, at = load(tree, node + 64 * word, 64), 3 * word * _CHOICES
        near = _under(leeways - fill(np.int8(_LOST - 7), 64), 8)
        carry = load(table, at, _CHOICES) & fill(near & _set(leeways, 1), _CHOICES)
        for plane in range(1, 3):
            own = fill(near & _set(leeways, 1 << plane), _CHOICES)
            given = load(table, at + plane * _CHOICES, _CHOICES)
            carry = (given & own) | (carry & (given | own))
        saved += popcount(carry)
    return np.int64(lane_least(saved))


@compiled()
def _most_lost(
    tree: np.ndarray,
    pushes: np.ndarray,
    first: int,
    words: int,
    crossings: np.ndarray,
    table: np.ndarray,
    best: int,
    enough: int,
    nodes: int,
) -> tuple[int, int]:
    """At least the most bits that any choice of the `crossings` loses, and at least `best`; and
    the nodes visited. It is exact unless that would be `enough`, or take more `nodes`.

    `tree[0, 0]` counts every crossing against every bit. Each choice gives back what it does not
    take, which is its *relief*.
    """
    _tabulate(pushes, first, words, crossings[:_AT_ONCE], table)
    crossings, width, depth, side, visited = crossings[_AT_ONCE:], tree.shape[2], 0, 0, 0
    waiting = np.empty((len(crossings) + 1, 2), dtype=np.int64)  # a sibling's loss, and its side
    saved = _saved(tree, 0, words, table)
    most = -saved
    for at in range(0, 64 * words, 64):
        most += np.int64(popcount(_under(load(tree, at, 64), _LOST + 1)))
    lost = most
    while True:
        best = max(best, lost) if depth == len(crossings) else best
        if best >= enough:
            return most, visited
        if lost <= best:
            while depth and waiting[depth, 0] <= best:
                depth -= 1
            if not depth:
                return best, visited
            side, waiting[depth, 0] = waiting[depth, 1], 0
        if visited >= nodes:
            return most, visited
        here, after = (2 * depth + side) * width, (2 * depth + 2) * width
        chosen = (2 * crossings[depth] + 1) * width + first
        without = made = 0
        for at in range(0, 64 * words, 64):
            push = load(pushes, chosen + at, 64)
            leeways = load(tree, here + at, 64) + _against_it(push)
            store(tree, after + at, leeways)
            store(tree, after + width + at, leeways + push)
            without += np.int64(popcount(_under(leeways, _LOST + 1)))
            made += np.int64(popcount(_under(leeways + push, _LOST + 1)))
        # The table saves about as many bits at each node, so it is asked only where that may do.
        last = depth + 1 == len(crossings)
        if best < without and (last or without - saved - saved // 8 <= best):
            saved = _saved(tree, after, words, table)
            without -= saved
        if best < made and (last or made - saved - saved // 8 <= best):
            saved = _saved(tree, after + width, words, table)
            made -= saved
        depth, side, lost, visited = depth + 1, int(made > without), max(without, made), visited + 1
        waiting[depth, 0], waiting[depth, 1] = min(without, made), 1 - side


@compiled()
def _list_crossings(
    edges: np.ndarray, order: np.ndarray, firsts: np.ndarray, listed: np.ndarray
) -> tuple[int, int]:
    """Fill `listed` with the distance, edge, feature and way of the nearest crossings, but of one
    edge no more than one past `_DEPTH`. Returns their number, and the distance of any others."""
    count, taken = 0, np.zeros(len(edges), dtype=np.int64)
    for distance in range(1, CODES):
        for e in range(len(edges)):
            for way in (1, -1):
                code = edges[e] - distance if way > 0 else edges[e] + distance - 1
                for at in (
                    range(firsts[code], firsts[code + 1]) if 0 <= code < CODES else range(0, 0)
                ):
                    if taken[e] > _DEPTH:
                        break
                    if count == _LISTED:
                        return count, distance
                    listed[count, 0], listed[count, 1] = distance, e
                    listed[count, 2], listed[count, 3] = order[at], way
                    count, taken[e] = count + 1, taken[e] + 1
    return count, NEVER


@compiled()
def _order(
    pushes: np.ndarray, first: int, count: int, crossings: np.ndarray, gains: np.ndarray
) -> None:
    """A crossing that pushes all bits one way gains least from being decided, so it is last."""
    for crossing in range(len(crossings)):
        moved = against = 0
        for at in range(0, count, 64):
            push = load(pushes, (2 * crossing + 1) * pushes.shape[2] + first + at, 64)
            used = ~np.uint64(0) >> np.uint64(max(at + 64 - count, 0))
            moved += np.int64(popcount(_set(push, 1) & used))
            against += np.int64(popcount(_set(push, 2) & used))
        turn, gain = crossing, min(against, moved - against)
        while turn and gains[turn - 1] < gain:
            crossings[turn], gains[turn], turn = crossings[turn - 1], gains[turn - 1], turn - 1
        crossings[turn], gains[turn] = crossing, gain


@compiled()
def _against(
    rises: np.ndarray,
    starts: np.ndarray,
    listed: np.ndarray,
    towards: np.ndarray,
    leeway: np.ndarray,
    need: int,
    work: int,
    at_once: bool,
    pushes: np.ndarray,
    tree: np.ndarray,
    table: np.ndarray,
) -> int:
    """How many of the `listed` crossings cannot take `need` more bits than are lost already.

    To save work where all are likely to be withstood, each edge can be searched `at_once`, with its
    last crossing. An answer of fewer than all then means nothing.

    `towards` is the winner's value of each bit as +-1, and then the opposite. The bits of an edge
    that can be lost have *slots* from the edge's first place on, which a search brings up to date
    when it needs them. `pushes[crossing]` is what it adds to each leeway, by place and by slot.
    """
    edges, size, worst, spare = len(starts) - 1, len(leeway), leeway.copy(), need - 1
    joined, laid, used, bests, costs, lasts = np.zeros((6, edges), np.int64)
    crossings, gains = np.empty(_DEPTH, np.int64), np.empty(_DEPTH, np.int64)
    slots, placed = np.empty(size, np.uint32), np.zeros(size // 64, np.uint64)
    unmoved = np.full(size, np.uint8(_SAFE).view(np.int8))
    for e in range(edges):
        for at in range(starts[e], starts[e + 1], 64):
            bests[e] += np.int64(popcount(_under(load(leeway, at, 64), _LOST + 1)))
    for index in range(len(listed)):
        lasts[listed[index, 1]] = index
    if edges == 1:  # no other edge needs what this one leaves, so the search may stop short
        bests[0], spare = bests[0] + spare, 0
    for index in range(len(listed)):
        e, feature, way = listed[index, 1], listed[index, 2], listed[index, 3] < 0
        first, last, newest, best, most = starts[e], starts[e + 1], joined[e], bests[e], 0
        if newest == _DEPTH:  # too many to follow: any bit of this edge may be lost
            most = last - first
        else:
            joined[e] = newest + 1
            for at in range(first, last, 64):
                push = load(rises, feature * size + at, 64) * load(towards, way * size + at, 64)
                store(pushes, 2 * newest * size + at, push)
                leeways = load(worst, at, 64) - _against_it(push)
                store(worst, at, leeways)
                most += np.int64(popcount(_under(leeways, _LOST + 1)))
        if at_once and index < lasts[e]:
            continue
        # A search costs about twice the last.
        if newest < _DEPTH and most > best and 3 * costs[e] < 2 * work:
            older, words = used[e], -(-most // 64)
            for at in range(first, last, 64):
                fresh = _under(load(worst, at, 64), _LOST + 1) & ~placed[at // 64]
                placed[at // 64] |= fresh
                while fresh:
                    slots[first + used[e]] = place = at + np.int64(lowest_one(fresh))
                    unmoved[first + used[e]] = leeway[place]
                    fresh, used[e] = fresh & fresh - np.uint64(1), used[e] + 1
            for c in range(newest + 1):
                start = first + older * (c < laid[e])
                for slot in range(np.uint64(start), np.uint64(first + most)):
                    pushes[c, 1, slot] = pushes[c, 0, slots[slot]]
            # Step by step, all that is new are the inputs in which the newest crossing is made.
            free = newest + at_once
            for at in range(first, first + 64 * words, 64):
                root = load(unmoved, at, 64)
                for c in range(newest + 1):
                    push = load(pushes, (2 * c + 1) * size + at, 64)
                    root = root - _against_it(push) if c < free else root + push
                store(tree, at - first, root)
            _order(pushes, first, most, crossings[:free], gains)
            given = crossings[:free], table, best, best + spare + 1, work // words
            most, nodes = _most_lost(tree, pushes, first, words, *given)
            laid[e], costs[e] = newest + 1, (nodes + _SEARCH) * words
            work -= costs[e]
        bests[e] = max(most, best)
        spare -= bests[e] - best
        if spare < 0:
            return index
    return len(listed)


def space_for(places: Places) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `radii` works in. A stale push is -1, 0 or 1, and so cannot lose a spare slot."""
    pushes, tree = (aligned_empty((_DEPTH, 2, len(places.dims)), np.int8) for _ in range(2))
    pushes.fill(0)
    return pushes, tree, aligned_empty((len(places.dims) // 64, 3, _CHOICES), np.uint64)


@compiled()
def radii(
    places: Places,
    codes: np.ndarray,
    sums: np.ndarray,
    needs: np.ndarray,
    rivals: np.ndarray,
    winners: np.ndarray,
    known: np.ndarray,
    work: int,
    space: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """In codes, and at least the `known` ones. `rivals` lists each row's prototypes by their
    `needs`, and `work` is for each of them."""
    size, found = len(places.dims), known.copy()
    order, firsts = np.empty(codes.shape[1], np.uint32), np.empty(CODES + 2, np.int32)
    changes, listed = np.empty(size, np.int32), np.empty((_LISTED, 4), np.int64)
    towards, leeways = np.empty((2, size), np.int8), np.empty((2, size), np.int8)
    for row in range(len(codes)):
        sort_features(codes[row], order, firsts)
        count, radius = _list_crossings(places.edges, order, firsts, listed)
        flips(sums[row], places.dims, places.thresholds, changes)
        winner = winners[row]
        for place in range(size):
            sign = 2 * np.int64(places.bits[winner, place]) - 1
            towards[0, place], towards[1, place], ahead = sign, -sign, changes[place] * sign
            leeways[0, place] = _LOST + max(min(ahead + (ahead < 0), _DEPTH + 1), -_DEPTH)
        for k in rivals[row]:
            while count and listed[count - 1, 0] >= radius:
                count -= 1
            if radius <= known[row] or needs[row, k] > size:
                break
            for place in range(size):
                differs = places.bits[k, place] != places.bits[winner, place]
                leeways[1, place] = leeways[0, place] if differs else _SAFE
            withstood, at_once = -1, k != rivals[row, 0]
            while withstood < 0:
                given = listed[:count], towards, leeways[1], needs[row, k], work, at_once
                withstood = _against(places.rises, places.starts, *given, *space)
                withstood, at_once = -1 if at_once and withstood < count else withstood, False
            radius = listed[withstood, 0] if withstood < count else radius
        found[row] = max(known[row], radius)
    return found
