"""The attack's moves. They only propose points, so they need not be exact and have no plain form.

Each walker starts from `exact[rows[walker]]`, in codes before rounding. A feature can move
between 0 and its `tops`, which is 0 if it must stay, as must those past a row's `lengths`.
"""

import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import aligned, fill, load, store, widen

_compiled = compiled(fastmath=True, error_model="numpy")
_inlined = njit(inline="always")
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-20)
_HALVINGS = 12
PANEL = 128  # features whose sums stay in registers
_LARGEST_TOTAL = 30_000  # of the slopes that share an int16 sum


@_inlined
def _rooms(
    direction: np.ndarray, exact: np.ndarray, tops: np.ndarray, length: int, room: np.ndarray
) -> None:
    for i in range(len(room)):
        ahead = tops[i] - exact[i] if direction[i] > 0 else exact[i]
        room[i] = ahead if (tops[i] > 0) & (direction[i] != 0) & (i < length) else _ZERO


@_inlined
def _step(direction: np.ndarray, exact: np.ndarray, steps: np.ndarray, point: np.ndarray) -> None:
    for i in range(len(point)):
        point[i] = np.int32(np.rint(exact[i] + (steps[i] if direction[i] > 0 else -steps[i])))


@_compiled
def spread(
    directions: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    exact: np.ndarray,
    tops: np.ndarray,
    lengths: np.ndarray,
    edge: np.float32,
    in_l2: bool,
    points: np.ndarray,
) -> None:
    """l2: steps in proportion to the slopes. linf: equal steps. Both as far as there is room."""
    steps = np.empty(len(tops), dtype=np.float32)
    for walker in range(len(rows)):
        direction, start, size = directions[walker], exact[rows[walker]], np.float32(sizes[walker])
        _rooms(direction, start, tops, lengths[rows[walker]], steps)
        scale = _ZERO
        for _ in range(3 if in_l2 else 0):
            full = free = _ZERO
            for i in range(len(steps)):
                stopped = scale * abs(direction[i]) >= steps[i]
                full += steps[i] * steps[i] if stopped else _ZERO
                free += _ZERO if stopped else direction[i] * direction[i]
            scale = max(scale, np.sqrt(max(size * size - full, _ZERO) / (free + _TINY)))
        for i in range(len(steps)):
            steps[i] = min(scale * abs(direction[i]) + edge if in_l2 else size, steps[i])
        _step(direction, start, steps, points[walker])


@_compiled
def afford(worth: np.ndarray, costs: np.ndarray, size: np.float32, divisible: bool) -> None:
    """Cut `costs` to what `size` pays for, the worthiest first."""
    low, best = _ZERO, np.int32(0)
    for bits in worth.view(np.int32):  # these order as positive floats do, and vectorize
        best = max(best, bits)
    high = np.int32(best).view(np.float32)
    left = size
    for _ in range(_HALVINGS):
        middle, spent = (low + high) * np.float32(0.5), _ZERO
        for i in range(len(worth)):
            spent += costs[i] if worth[i] > middle else _ZERO
        if spent > size:
            low = middle
        else:
            high, left = middle, size - spent
    for i in range(len(worth)):
        costs[i] = costs[i] if worth[i] > low else _ZERO
    for i in range(len(worth)):
        if (worth[i] > low) & (worth[i] <= high):
            costs[i] = min(costs[i], left) if divisible or costs[i] <= left else _ZERO
            left -= costs[i]


@_compiled
def concentrate(
    directions: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    exact: np.ndarray,
    tops: np.ndarray,
    lengths: np.ndarray,
    in_l1: bool,
    points: np.ndarray,
) -> None:
    """l1 and l0: the features that yield most go all the way."""
    count = len(tops)
    room, worth = np.empty(count, dtype=np.float32), np.empty(count, dtype=np.float32)
    costs = np.empty(count, dtype=np.float32)
    for walker in range(len(rows)):
        direction, start = directions[walker], exact[rows[walker]]
        _rooms(direction, start, tops, lengths[rows[walker]], room)
        for i in range(count):
            worth[i] = abs(direction[i]) * (np.float32(room[i] > 0) if in_l1 else room[i])
            costs[i] = room[i] if in_l1 else _ONE
        afford(worth, costs, np.float32(sizes[walker]), in_l1)
        for i in range(count):
            room[i] = costs[i] if in_l1 else room[i] * costs[i]
        _step(direction, start, room, points[walker])


def panels(weights: np.ndarray) -> np.ndarray:
    """Ternary (dimensions, features) weights, as `combine` takes them."""
    padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % PANEL)))
    return aligned(padded.reshape(len(padded), padded.shape[1] // PANEL, PANEL).swapaxes(0, 1))


@_inlined
def combine(
    slopes: np.ndarray,
    first: int,
    weights: np.ndarray,
    scale: np.float32,
    used: np.ndarray,
    total: np.ndarray,
) -> None:
    """`total` = (scale * slopes, rounded) @ the rows of `weights` from `first`. Most slopes of a
    BSC model are 0."""
    count = np.uint64(0)
    for dim in range(len(slopes)):
        whole = np.int32(np.rint(slopes[dim] * scale))
        used[0, count], used[1, count] = dim * PANEL, whole
        count += np.uint64(whole != 0)
    for panel in range(len(weights)):
        part, start = fill(np.int16(0), PANEL), (panel * weights.shape[1] + first) * PANEL
        for at in range(count):
            some = widen(load(weights, start + used[0, at], PANEL))
            part += some * fill(np.int16(used[1, at]), PANEL)
        store(total, panel * PANEL, part)


@_inlined
def whole_scale(slopes: np.ndarray) -> np.float32:
    total = _TINY
    for dim in range(len(slopes)):
        total += abs(slopes[dim])
    return np.float32(_LARGEST_TOTAL) / total


@_compiled
def pull(slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """About `slopes @ weights`, each row at a scale of its own, and filled up with zeros."""
    pulled = np.empty((len(slopes), len(weights) * PANEL), dtype=np.int16)
    used = np.empty((2, weights.shape[1]), dtype=np.int32)
    for walker in range(len(slopes)):
        combine(slopes[walker], 0, weights, whole_scale(slopes[walker]), used, pulled[walker])
    return pulled


@_compiled
def distances(
    points: np.ndarray, rows: np.ndarray, exact: np.ndarray, edge: np.float32, order: float
) -> np.ndarray:
    """To the near edge of each point's cell, in the norm of this order."""
    found, apart = np.empty(len(rows)), np.empty(exact.shape[1], dtype=np.float32)
    for walker in range(len(rows)):
        point, start, total = points[walker], exact[rows[walker]], _ZERO
        if order > 2:
            for i in range(len(point)):
                apart[i] = max(abs(np.float32(point[i]) - start[i]) - edge, _ZERO)
            most, bits = np.int32(0), apart.view(np.int32)
            for i in range(len(bits)):
                most = max(most, bits[i])
            total = np.int32(most).view(np.float32)
        else:
            for i in range(len(point)):
                step = max(abs(np.float32(point[i]) - start[i]) - edge, _ZERO)
                total += step * step if order == 2 else step if order == 1 else np.float32(step > 0)
        found[walker] = np.sqrt(total) if order == 2 else total
    return found


@_compiled
def blend(directions: np.ndarray, seen: np.ndarray, shares: np.ndarray) -> None:
    """Turn each direction its share of the way to `seen`, taken at unit length."""
    for walker in range(len(seen)):
        direction, latest, square = directions[walker], seen[walker], _TINY
        for i in range(len(direction)):
            square += np.float32(latest[i]) * np.float32(latest[i])
        keep, scale = np.float32(1 - shares[walker]), np.float32(shares[walker]) / np.sqrt(square)
        for i in range(len(direction)):
            direction[i] = keep * direction[i] + scale * np.float32(latest[i])


@_compiled
def take_back(
    points: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    tops: np.ndarray,
    turn: int,
    kept: float,
) -> None:
    """Keep only this share of one changed feature's move. Each turn takes another feature."""
    for walker in range(len(rows)):
        point, start, changed = points[walker], origin[rows[walker]], 0
        for i in range(len(point)):
            changed += (point[i] != start[i]) & (tops[i] > 0)
        skipped = turn * 7919 % max(changed, 1)  # a prime, so that every feature has its turn
        for i in range(len(point)):
            if point[i] != start[i] and tops[i] > 0:
                if not skipped:
                    point[i] = start[i] + np.int64((np.int64(point[i]) - start[i]) * kept)
                    break
                skipped -= 1
