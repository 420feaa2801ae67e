"""The attack's moves for the record encoder, where a feature acts only through its level.

The arguments are as in `moves_jit`. Directions are by dimension, in the order of the `edges`: those
of edge e are from `ends[e]` to `ends[e + 1]`.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="assignment, call-overload"
import numpy as np

from .compiler import compiled
from .moves_jit import PANEL, afford, combine, whole_scale

_compiled = compiled(fastmath=True, error_model="numpy")
_ZERO, _ONE = np.float32(0), np.float32(1)


@_compiled
def best_within_reach(
    directions: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    exact: np.ndarray,
    tops: np.ndarray,
    lengths: np.ndarray,
    edge: np.float32,
    edges: np.ndarray,
    ends: np.ndarray,
    rises: np.ndarray,
    points: np.ndarray,
) -> None:
    """linf: each feature takes its best level within reach. Few have a choice, so `rises` has a row
    for each feature."""
    count, whole = len(tops), np.empty(rises.shape[1], dtype=np.int16)
    passed, reach = np.zeros(256, dtype=np.uint8), np.empty((2, count), dtype=np.uint8)
    for e in range(len(edges)):
        for code in range(edges[e], 256):
            passed[code] += 1
    for walker in range(len(rows)):
        direction, start, point = directions[walker], exact[rows[walker]], points[walker]
        scale, size = whole_scale(direction), np.float32(sizes[walker]) + edge
        for dim in range(len(whole)):
            whole[dim] = np.int32(np.rint(direction[dim] * scale))
        for i in range(count):
            point[i] = np.int32(np.rint(start[i]))
            reach[0, i] = np.int32(np.ceil(max(start[i] - size, _ZERO)))
            reach[1, i] = np.int32(min(start[i] + size, np.float32(255)))
        for i in range(lengths[rows[walker]]):
            lowest, highest = np.int64(passed[reach[0, i]]), np.int64(passed[reach[1, i]])
            if lowest >= highest or tops[i] == 0:
                continue
            level, gain, best, chosen = np.int64(passed[point[i]]), 0, -(1 << 60), lowest
            for e in range(lowest, highest + 1):
                if gain > best or (gain == best and e <= level):
                    best, chosen = gain, e
                step = np.int16(0)
                for dim in range(np.uint64(ends[e]), np.uint64(ends[min(e + 1, highest)])):
                    step = np.int16(step + whole[dim] * rises[i, dim])
                gain += step
            if chosen != level:
                point[i] = edges[chosen] - 1 if chosen < level else edges[chosen - 1]


@_compiled
def best_for_cost(
    directions: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    exact: np.ndarray,
    tops: np.ndarray,
    lengths: np.ndarray,
    edge: np.float32,
    in_l1: bool,
    edges: np.ndarray,
    ends: np.ndarray,
    rises: np.ndarray,
    points: np.ndarray,
) -> None:
    """l1 and l0: the features whose best levels are worth most take them. `rises` is in panels."""
    count = len(tops)
    gains = np.empty((len(edges), len(rises) * PANEL), dtype=np.int16)
    used = np.empty((2, rises.shape[1]), dtype=np.int32)
    here, gain = np.empty(count, dtype=np.float32), np.empty(count, dtype=np.float32)
    worth, costs = np.empty(count, dtype=np.float32), np.empty(count, dtype=np.float32)
    chosen = np.empty(count, dtype=np.float32)
    for walker in range(len(rows)):
        direction, start, size = directions[walker], exact[rows[walker]], np.float32(sizes[walker])
        scale, reach = whole_scale(direction), size if in_l1 else np.float32(1e9)
        for e in range(len(edges)):
            first, last = ends[e], ends[e + 1]
            combine(direction[first:last], first, rises, scale, used, gains[e])
        length = lengths[rows[walker]]
        for i in range(count):
            chosen[i] = here[i] = np.rint(start[i])
            worth[i] = costs[i] = _ZERO
        for way in (_ONE, -_ONE):
            for i in range(count):
                gain[i] = _ZERO
            for turn in range(len(edges)):
                e = turn if way > 0 else len(edges) - 1 - turn
                code, more = np.float32(edges[e] - (way < 0)), gains[e]
                for i in range(count):
                    passed = (way * (code - here[i]) > 0) & (tops[i] > 0) & (i < length)
                    gain[i] += way * np.float32(more[i]) if passed else _ZERO
                    cost = max(abs(code - start[i]) - edge, np.float32(1e-3))
                    value = gain[i] / cost if in_l1 else gain[i]
                    better = passed & (value > worth[i]) & (cost <= reach)
                    worth[i] = value if better else worth[i]
                    costs[i] = (cost if in_l1 else _ONE) if better else costs[i]
                    chosen[i] = code if better else chosen[i]
        afford(worth, costs, size, False)
        point = points[walker]
        for i in range(count):
            point[i] = np.int32(chosen[i] if costs[i] > 0 else here[i])
