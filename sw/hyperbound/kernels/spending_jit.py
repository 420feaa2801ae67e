"""Record MAP: the least distance at which the features together take a lead off (p_c - p_k) . z.

`steps[prototype, edge, feature]` is what a score gains when the feature rises past the edge.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="assignment"
import numpy as np

from .compiler import compiled
from .crossings_jit import CODES, sort_features

_HALVINGS = 26
_GUARD = 1 - 2.0**-30  # far more than float64 loses in a sum over the features


@compiled()
def _all_together(
    order: np.ndarray,
    firsts: np.ndarray,
    edges: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
    lead: int,
    enough: float,
    lost: np.ndarray,
) -> float:
    """linf: the distance at which each feature's worst loss within reach adds up to the lead.
    `lost` is for what each loses on its way up, on its way down, and at the worst."""
    for way in range(3):
        for feature in range(len(order)):
            lost[way, feature] = 0
    for distance in range(1, int(min(enough, CODES))):
        for e in range(len(edges)):
            for way in range(2):
                code = edges[e] + distance - 1 if way else edges[e] - distance
                for at in (
                    range(firsts[code], firsts[code + 1]) if 0 <= code < CODES else range(0, 0)
                ):
                    feature = order[np.uint64(at)]
                    lost[way, feature] += (rival[e, feature] - own[e, feature]) * (1 - 2 * way)
                    more = max(lost[way, feature] - lost[2, feature], 0)
                    lost[2, feature] += more
                    lead -= more
        if lead <= 0:
            return distance
    return np.inf


@compiled(error_model="numpy")
def _best_crossings(
    codes: np.ndarray,
    edges: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
    in_l1: bool,
    lost: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Each feature's worst loss, in `lost[2]`, and its best loss for a unit of distance or more."""
    so_far, worst, best = lost[0], lost[2], lost[1]
    for i in range(len(codes)):
        worst[i] = best[i] = 0
    for way in range(2):
        for i in range(len(codes)):
            so_far[i] = 0
        for turn in range(len(edges)):
            e, sign = len(edges) - 1 - turn if way else turn, np.int32(1 - 2 * way)
            target, mine, other = np.int32(edges[e] - way), own[e], rival[e]
            for i in range(len(codes)):
                distance = np.int32((target - codes[i]) * sign)
                step = np.int32((other[i] - mine[i]) * sign)
                so_far[i] = total = np.int32(so_far[i] + (step if distance > 0 else 0))
                worst[i] = max(worst[i], total)
                if in_l1:  # positive floats order as their bits do, which vectorize
                    rate = np.float32(total) / np.float32(max(distance, np.int32(1)))
                    best[i] = max(best[i], np.float32(rate).view(np.int32))
    for i in range(len(codes)):
        rates[i] = np.int32(best[i]).view(np.float32) * (1 + 2.0**-22) if in_l1 else worst[i]


@compiled(fastmath={"reassoc", "nsz"}, error_model="numpy")
def _knapsack(losses: np.ndarray, rates: np.ndarray, lead: int, enough: float) -> float:
    """Each feature is allowed its best rate for all of its loss. At any price, the features with
    a better rate give what they have, and the rest of the lead costs at least that price."""
    total, best = np.int64(0), np.int64(0)
    for i in range(len(losses)):
        total += losses[i]
    for pattern in rates.view(np.int64):  # these order as the rates do, and vectorize
        best = max(best, pattern)
    if total < lead:
        return np.inf
    low, high = 0.0, np.int64(best).view(np.float64)
    distance, inside, outside = lead / high, 0, len(losses)
    costs = np.empty(len(losses))
    for i in range(len(losses) if distance * _GUARD < enough else 0):
        costs[i] = losses[i] / max(rates[i], 1e-9)
    for _ in range(_HALVINGS):
        if distance * _GUARD >= enough or outside - inside == 1:
            break
        price, taken, spent, count = (low + high) / 2, np.int64(0), 0.0, np.int64(0)
        for i in range(len(losses)):
            better = rates[i] > price
            taken += losses[i] if better else 0
            spent += costs[i] if better else 0.0
            count += better
        if taken < lead:
            high, inside, distance = price, count, spent + (lead - taken) / price
        else:
            low, outside = price, count
    if distance * _GUARD >= enough:
        return distance * _GUARD
    price, taken, spent = 0.0, np.int64(0), 0.0
    for i in range(len(losses)):
        better = rates[i] > high
        taken += losses[i] if better else 0
        spent += costs[i] if better else 0.0
        price = price if better else max(price, rates[i])
    return (spent + (lead - taken) / price) * _GUARD


@compiled()
def radii(
    codes: np.ndarray,
    edges: np.ndarray,
    steps: np.ndarray,
    order: float,
    scores: np.ndarray,
    slacks: np.ndarray,
    rates: np.ndarray,
    labels: np.ndarray,
    winners: np.ndarray,
    ranked: np.ndarray,
) -> np.ndarray:
    """The least over rivals of the most over the winner's class, in the norm of this `order`.
    The other arguments are those of `tight.leads`; `ranked` lists the best scores first."""
    found, features = np.full(len(codes), np.inf), codes.shape[1]
    by_code, firsts = np.empty(features, np.uint32), np.empty(CODES + 2, np.int32)
    lost, best = np.empty((3, features), np.int32), np.empty(features)
    for row in range(len(codes)):
        score, winner = scores[row], winners[row]
        if order > 1:
            sort_features(codes[row], by_code, firsts)
        for k in ranked[row]:
            dearest = np.inf if labels[k] == labels[winner] else 0.0
            for c in ranked[row]:
                if dearest >= found[row]:
                    break
                lead, enough = score[c] - score[k] - slacks[c, k], found[row]
                if labels[c] != labels[winner] or lead <= 0:
                    continue
                if lead * _GUARD / rates[c, k] >= enough:
                    spent = enough
                elif order > 1:
                    given = steps[c], steps[k], lead, enough, lost
                    spent = _all_together(by_code, firsts, edges, *given)
                else:
                    _best_crossings(codes[row], edges, steps[c], steps[k], order == 1, lost, best)
                    spent = _knapsack(lost[2], best, lead, enough)
                dearest = max(dearest, np.ceil(spent))
            found[row] = min(found[row], dearest)
    return found
