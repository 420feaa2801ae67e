"""What the attack reads from the model's answers. It only steers, so it has no plain form.

A *lead* is that of a row's first label over all others. A tie counts a half for the prototype
that wins it, so a lead is below 0 just where the label has changed.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="return-value"
import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import fill, load, store, widen

_compiled = compiled(fastmath=True, error_model="numpy")
_LOWEST = -(1 << 62)
_LONGEST_STRIDE = 3.5
LANES = 32  # prototypes that `table_scores` takes at a time
_RUN = 128  # so many scores of a level fit in 16 bits


@njit(inline="always")
def _level(total: int, shift: int, levels: int, wrap: bool) -> int:
    level = (total >> shift) + levels // 2
    return level & (levels - 1) if wrap else min(max(level, 0), levels - 1)


@_compiled
def table_scores(
    sums: np.ndarray, table: np.ndarray, bias: np.ndarray, shift: int, wrap: bool
) -> np.ndarray:
    """A Hamming memory's scores, from the distances in `table[dimension, level, prototype]`."""
    dims, levels, width = table.shape
    scores = np.empty((len(sums), len(bias)), dtype=np.int64)
    places, totals = np.empty(dims, dtype=np.int64), np.empty(width, dtype=np.int32)
    for row in range(len(sums)):
        now, out = sums[row], scores[row]
        for dim in range(dims):
            places[dim] = (dim * levels + _level(now[dim], shift, levels, wrap)) * width
        for first in range(0, width, LANES):
            total = fill(np.int32(0), LANES)
            for start in range(0, dims, _RUN):
                part = fill(np.int16(0), LANES)
                for dim in range(start, min(start + _RUN, dims)):
                    part += widen(load(table, places[np.uint64(dim)] + first, LANES))
                total += widen(part)
            store(totals, first, total)
        for k in range(len(bias)):
            out[k] = -bias[k] - totals[k]
    return scores


@_compiled
def leads(
    scores: np.ndarray, labels: np.ndarray, label: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each walker's best prototype with the `label` of its row, and the lead."""
    own, lead, count = np.empty(len(rows), dtype=np.int64), np.empty(len(rows)), len(labels)
    for walker in range(len(rows)):
        score, first, mine, other = scores[walker], label[rows[walker]], _LOWEST, _LOWEST
        for k in range(count):
            mine = max(mine, score[k] if labels[k] == first else _LOWEST)
            other = max(other, _LOWEST if labels[k] == first else score[k])
        c = k = count
        for p in range(count):
            c = min(c, p if (score[p] == mine) & (labels[p] == first) else count)
            k = min(k, p if (score[p] == other) & (labels[p] != first) else count)
        own[walker], lead[walker] = c, mine - other + (0.5 if c < k else -0.5)
    return own, lead


@_compiled
def keep_nearest(
    points: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
    leads: np.ndarray,
    nearest: np.ndarray,
    least: np.ndarray,
) -> None:
    """Put each point that changed the label in its row of `nearest`, if it is nearer."""
    for walker in range(len(rows)):
        row = rows[walker]
        if leads[walker] < 0 and distances[walker] < least[row]:
            least[row], point, kept = distances[walker], points[walker], nearest[row]
            for i in range(len(point)):
                kept[i] = point[i]


@_compiled
def needed(
    scores: np.ndarray,
    own: np.ndarray,
    rows: np.ndarray,
    rival: np.ndarray,
    sizes: np.ndarray,
    first: np.ndarray,
    winner: np.ndarray,
    retreats: bool,
) -> np.ndarray:
    """The size that each walker needs, if its rival keeps closing the gap in its row's `first`
    scores as it has. A rival that has won takes the place of one that has not."""
    found = np.empty(len(rows))
    for walker in range(len(rows)):
        score, start, row = scores[walker], first[rows[walker]], rows[walker]
        mine, best = score[own[walker]], _LOWEST
        for k in range(len(score)):
            best = max(best, score[k])
        if best > mine >= score[rival[walker]]:
            for k in range(len(score)):
                rival[walker] = k if score[k] == best else rival[walker]
        gap = start[winner[row]] - start[rival[walker]] + 0.5
        gained = gap - (mine - score[rival[walker]])
        stretch = max(gap / max(gained, gap / _LONGEST_STRIDE), 1 / _LONGEST_STRIDE)
        found[walker] = sizes[walker] * (0.5 if retreats and gained < -gap / 8 else stretch)
    return found


@_compiled
def moved(sums: np.ndarray, rows: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The root mean square of how far each walker's sums are from its row's."""
    found = np.empty(len(rows))
    for walker in range(len(rows)):
        now, origin, total = sums[walker], origins[rows[walker]], np.float32(0)
        for dim in range(len(now)):
            apart = np.float32(now[dim] - origin[dim])
            total += apart * apart
        found[walker] = np.sqrt(total / len(now))
    return found


@njit(inline="always")
def _window(total: int, width: float, shift: int, levels: int) -> tuple[int, int, np.float32]:
    """The ends of a window around a sum, and its weight. One that is narrower than a step holds
    the nearest edge, which counts for more the nearer it is."""
    step = 1 << shift
    edge = 0 if levels == 2 else (total + (step >> 1)) >> shift << shift
    narrow, reach = (levels == 2) | (width < step / 2), np.int64(width + 0.5)
    apart = abs(np.float32(total - edge) + np.float32(0.5)) * np.float32(1 / (width + 1))
    low, high = edge - 1 if narrow else total - reach, edge if narrow else total + reach
    return low, high, max(np.float32(1) - apart, np.float32(0)) if narrow else np.float32(1)


@_compiled
def step_slopes(
    sums: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
    widths: np.ndarray,
    steps: np.ndarray,
    shift: int,
    levels: int,
) -> np.ndarray:
    """Slopes where each step of a level adds `steps[prototype, dimension]` to a score."""
    found = np.empty(sums.shape, dtype=np.float32)
    for row in range(len(sums)):
        now, out, mine, other = sums[row], found[row], steps[own[row]], steps[rival[row]]
        width = widths[row]
        for dim in range(len(now)):
            low, high, weight = _window(now[dim], width, shift, levels)
            rise = _level(high, shift, levels, False) - _level(low, shift, levels, False)
            out[dim] = np.float32(other[dim] - mine[dim]) * np.float32(rise) * weight
    return found


@_compiled
def table_slopes(
    sums: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
    widths: np.ndarray,
    table: np.ndarray,
    shift: int,
    wrap: bool,
) -> np.ndarray:
    """Slopes from the table of `table_scores`."""
    found, levels = np.empty(sums.shape, dtype=np.float32), table.shape[1]
    ends = np.empty((2, sums.shape[1]), dtype=np.uint32)
    for row in range(len(sums)):
        now, out, c, k = sums[row], found[row], np.uint64(own[row]), np.uint64(rival[row])
        # A quarter of a turn is the most that has a slope.
        width = min(widths[row], (levels << shift) / 4) if wrap else widths[row]
        for dim in range(len(now)):
            low, high, out[dim] = _window(now[dim], width, shift, levels)
            ends[0, dim] = _level(low, shift, levels, wrap)
            ends[1, dim] = _level(high, shift, levels, wrap)
        for dim in range(len(now)):
            low, high = ends[0, dim], ends[1, dim]
            before = np.int32(table[dim, low, c]) - np.int32(table[dim, low, k])
            after = np.int32(table[dim, high, c]) - np.int32(table[dim, high, k])
            out[dim] *= np.float32(after - before)
    return found
