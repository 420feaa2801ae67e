"""The distance from a point in a box to where a rival overtakes every prototype of a class.

Prototype k overtakes c only if (image_k - image_c) . move >= demand(c, k). Any weighted mean of
these conditions is one more that must hold, so the distance to its half-space is a lower bound,
whatever the weights. The search for good weights therefore needs no proof of its own.
"""

import numpy as np

from ..base import norms
from ..kernels.compiler import compiled

L2, LINF, L1, L0 = range(4)
NORM_CODES = {norms.L2: L2, norms.LINF: LINF, norms.L1: L1, norms.L0: L0}

_MIXING_ROUNDS = 12
_MIXING_STEPS = 7
_CLOSE_ENOUGH = 1e-3
_PACKED = 1e-4

# Sums may be reordered: the caller's guard on each demand covers any order.
_compiled = compiled(fastmath={"reassoc", "nsz", "nnan"}, error_model="numpy")


@_compiled
def _fill(
    slopes: np.ndarray, room: np.ndarray, demand: float, norm: int, enough: float, move: np.ndarray
) -> float:
    """l2 and linf: raise one level until min(level * weight, room) meets the demand.

    The gain is concave in the level, so Newton's steps never pass the answer.
    """
    level = distance = 0.0
    for _ in range(64):
        gain = growth = square = 0.0
        for i in range(len(slopes)):
            weight = slopes[i] if norm == L2 else 1.0
            step = min(level * weight, room[i])
            move[i] = step
            gain += slopes[i] * step
            square += step * step
            growth += slopes[i] * weight if step < room[i] else 0.0
        distance = np.sqrt(square) if norm == L2 else level
        if distance >= enough or gain >= demand * (1 - 1e-7):
            break
        if growth == 0:
            return np.inf
        level += (demand - gain) / growth
    return distance


@_compiled
def _pack(
    slopes: np.ndarray, room: np.ndarray, demand: float, norm: int, enough: float, move: np.ndarray
) -> float:
    """l1 and l0: a fractional knapsack. Features whose yield is above `high` move all the way,
    and what is still short cannot be bought at a better yield than `high`."""
    total = low = high = paid = dearest = 0.0
    for i in range(len(slopes)):
        total += slopes[i] * room[i]
        dearest += room[i] if norm == L1 else 1.0
        high = max(high, slopes[i] * (1.0 if norm == L1 else room[i]))
    if total < demand:
        return np.inf
    taken, distance = 0.0, demand / high
    for _ in range(24):
        if distance >= enough:
            return distance
        middle, gain, spent = (low + high) / 2, 0.0, 0.0
        for i in range(len(slopes)):
            value = slopes[i] * room[i]
            chosen = (slopes[i] if norm == L1 else value) > middle
            gain += value if chosen else 0.0
            spent += (room[i] if norm == L1 else 1.0) if chosen else 0.0
        if gain < demand:
            high, taken, paid, distance = middle, gain, spent, spent + (demand - gain) / middle
        else:
            low, total, dearest = middle, gain, spent
        # A share of the features between the two yields meets the demand, so the answer is no more.
        meeting = paid + (dearest - paid) * (demand - taken) / (total - taken)
        if meeting <= distance * (1 + _PACKED) and distance < enough:
            break
    share = (demand - taken) / (total - taken)
    for i in range(len(slopes)):
        worth = slopes[i] * (1.0 if norm == L1 else room[i])
        move[i] = room[i] * (1.0 if worth > high else share if worth > low else 0.0)
    return distance


@_compiled
def _reach(
    direction: np.ndarray,
    demand: float,
    point: np.ndarray,
    top: float,
    norm: int,
    enough: float,
    work: np.ndarray,
) -> float:
    """The distance to direction . move >= demand within [0, top], or any lower bound on it that
    is at least `enough`. Below `enough`, the move is left in work[0]."""
    move, slopes, room = work[0], work[1], work[2]
    if demand <= 0:
        move.fill(0.0)
        return 0.0
    for i in range(len(point)):
        slopes[i] = abs(direction[i])
        room[i] = top - point[i] if direction[i] > 0 else point[i]
    if norm <= LINF:
        distance = _fill(slopes, room, demand, norm, enough, move)
    else:
        distance = _pack(slopes, room, demand, norm, enough, move)
    if distance < enough:
        for i in range(len(point)):
            move[i] = move[i] if direction[i] > 0 else -move[i]
    return distance


@_compiled
def _dot(image: np.ndarray, move: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(move)):
        total += image[i] * move[i]
    return float(total)


@_compiled
def nearest_rivals(
    points: np.ndarray,
    top: float,
    norm: int,
    images: np.ndarray,
    apart: np.ndarray,
    scores: np.ndarray,
    slack: np.ndarray,
    labels: np.ndarray,
    winners: np.ndarray,
    orders: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, a lower bound on the distance at which a rival wins, and the weights of
    the prototypes in the half-space that gave it.

    demand(c, k) is scores[c] - scores[k] - slack[c, k]. `apart` holds the dual norms of the
    differences of images. `orders` lists the prototypes, the likeliest rivals first.
    """
    radii = np.full(len(points), np.inf)
    mixes = np.zeros(scores.shape, dtype=np.float32)
    size = points.shape[1]
    work, move = np.zeros((3, size)), np.zeros(size, dtype=np.float32)
    direction, trial, mix = np.zeros(size), np.zeros(size), np.zeros(len(labels))
    for row in range(len(points)):
        point, score, winner = points[row], scores[row], winners[row]
        for k in orders[row]:
            demand = score[winner] - score[k] - slack[winner, k]
            best = radii[row]
            if labels[k] == labels[winner] or (demand > 0 and demand >= best * apart[winner, k]):
                continue
            for i in range(size):
                direction[i] = images[k, i] - images[winner, i]
            radius = _reach(direction, demand, point, top, norm, best, work)
            if radius >= best:
                continue
            for i in range(size):
                move[i] = work[0, i]
            mix.fill(0.0)
            mix[winner] = -1.0

            for _ in range(_MIXING_ROUNDS):
                # The prototype of the winner's class that is farthest ahead after the move.
                guard, ahead, gained = -1, radius * _CLOSE_ENOUGH, _dot(images[k], move)
                for c in range(len(labels)):
                    if labels[c] == labels[winner]:
                        lead = score[c] - score[k] - slack[c, k] - gained + _dot(images[c], move)
                        if lead > ahead * apart[c, k]:
                            guard, ahead = c, lead / max(apart[c, k], 1e-9)
                if guard < 0:
                    break
                extra = score[guard] - score[k] - slack[guard, k]
                low, high, share, kept = 0.0, 1.0, 1.0, 0.0
                for _ in range(_MIXING_STEPS):
                    for i in range(size):
                        other = images[k, i] - images[guard, i]
                        trial[i] = (1 - share) * direction[i] + share * other
                    wanted = (1 - share) * demand + share * extra
                    found = _reach(trial, wanted, point, top, norm, best, work)
                    short = extra
                    for i in range(size):
                        short -= (images[k, i] - images[guard, i]) * work[0, i]
                    if found > radius:
                        radius, kept = found, share
                        for i in range(size):
                            move[i] = work[0, i]
                    if radius >= best:
                        break
                    if share < 1:
                        low, high = (share, high) if short > 0 else (low, share)
                    share = (low + high) / 2
                if kept == 0 or radius >= best:
                    break
                for i in range(size):
                    other = images[k, i] - images[guard, i]
                    direction[i] = (1 - kept) * direction[i] + kept * other
                demand = (1 - kept) * demand + kept * extra
                for c in range(len(mix)):
                    mix[c] *= 1 - kept
                mix[guard] -= kept

            if radius < best:
                radii[row], mix[k] = radius, 1.0
                for c in range(len(mix)):
                    mixes[row, c] = mix[c]
    return radii, mixes
