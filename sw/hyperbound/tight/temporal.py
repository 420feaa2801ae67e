"""The tight bound for the temporal front. The chip takes the compression's slope to be 1
everywhere; this takes it as it is around each sum."""

import numpy as np

from .. import kernels
from ..base.fixed import NORM_ONE
from ..base.norms import L2
from ..bounds.flip_costs import flip_distances
from ..fronts.temporal import Temporal, octaves
from ..network import Network, Trace
from .bsc import cheapest, exact_sort_radius, lipschitz
from .map import rounding_slack, through_sums

_ROUNDS = 6
_GUARD = 2.0**-24  # far more than float64 loses in a sum of 2^24 terms
_UNREACHED = 50  # no z has this many bits


def radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    front = network.front
    assert isinstance(front, Temporal)
    if network.quantizer.wrap:
        return exact_sort_radius(network, trace, norm)
    z = front.magnitudes(trace.codes)
    if network.quantizer.vsa == "bsc":
        return _bsc_radius(network, front, trace, z, norm)
    return np.maximum(
        _map_radius(network, front, trace, z, norm), through_sums(network, trace, norm)
    )


def _smooth(z: np.ndarray, knee: int) -> np.ndarray:
    """`compress` before it is rounded down: concave, and straight within each octave."""
    dropped = octaves(z, knee)
    return np.ldexp(z, -dropped.astype(np.int32)) + (dropped << knee)


def _map_radius(
    network: Network, front: Temporal, trace: Trace, z: np.ndarray, norm: str
) -> np.ndarray:
    memory, quantizer, knee = network.memory, network.quantizer, front.knee
    step, prototypes = 1 << quantizer.shift, memory.prototypes.astype(np.float64)
    each = np.tile(np.maximum(front.each_rate(norm), 1) / NORM_ONE, front.segments)
    here, rising = _smooth(z, knee), np.exp2(-octaves(z, knee))

    # Each rival's handicap, in sums: its gap, with what the quantizer has rounded off put back.
    lowest = -(quantizer.levels // 2) * step
    rest = trace.sums.clip(lowest, lowest + quantizer.levels * step - 1) % step
    scores = (trace.scores - trace.scores.max(axis=1, keepdims=True)) * float(step)
    scores += kernels.dot(rest, memory.prototypes, 128 * front.dim * step)
    leads = np.take_along_axis(scores, trace.winner[:, None], axis=1) - scores
    leads -= _GUARD * (np.abs(leads) + 256.0 * front.dim * step)
    leads -= rounding_slack(network)[trace.winner]

    def falling(rows: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The steepest chord from each sum down to where it can be at this distance."""
        drop = np.minimum(np.ceil(distance[:, None] * each), z[rows]).clip(1)
        return np.minimum((here[rows] - _smooth(z[rows] - drop, knee)) / drop + _GUARD, 1)

    def spent(rows: np.ndarray, rival: np.ndarray, down: np.ndarray) -> np.ndarray:
        """The distance that uses up the lead, if no sum falls more steeply than `down`."""
        apart = prototypes[trace.winner[rows]] - prototypes[rival]
        size = np.abs(apart)
        rate = front.rate(size * np.where(apart > 0, down, rising[rows]), norm).clip(1)
        lead = leads[rows, rival] - size.sum(axis=1)  # `compress` rounds each sum by less than 1
        return lead.clip(0) * NORM_ONE / rate * (1 - _GUARD)

    def proven(rows: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """Any trial distance proves the lesser of itself and what its slopes give."""
        low, high = spent(rows, rival, np.ones(1)), spent(rows, rival, rising[rows])
        for _ in range(_ROUNDS):
            trial = np.sqrt(low * high)
            reached = spent(rows, rival, falling(rows, trial))
            low = np.maximum(low, np.minimum(trial, reached))
            high = np.minimum(high, np.maximum(trial, reached))
        return low

    rows, is_rival = np.arange(len(z)), memory.rivals[trace.winner]
    order = np.argsort(np.where(is_rival, leads, np.inf), axis=1)
    least = proven(rows, order[:, 0])
    down = falling(rows, least)
    for rival in order.T[1:]:
        nearer = rows[is_rival[rows, rival] & (spent(rows, rival, down) < least)]
        least[nearer] = np.minimum(least[nearer], proven(nearer, rival[nearer]))
        down[nearer] = falling(nearer, least[nearer])
    return least


def _bsc_radius(
    network: Network, front: Temporal, trace: Trace, z: np.ndarray, norm: str
) -> np.ndarray:
    """The flip costs, with each bit's distance measured before the compression."""
    quantizer, knee = network.quantizer, front.knee
    away = flip_distances(quantizer, trace.sums)
    before = np.maximum(away - (1 << quantizer.shift), 0) * (quantizer.width > 1)
    is_set = kernels.unpack(trace.query, network.query_bits)
    start = z.repeat(quantizer.width, axis=1)
    compressed = (trace.sums - front.bias).repeat(quantizer.width, axis=1)

    def squared_move(change: np.ndarray) -> np.ndarray:
        """How far z must go for its sum to change by this much towards each bit's edge."""
        edge = np.where(is_set, compressed - change + 1, compressed + change)
        edge = np.minimum(edge, _UNREACHED - knee << knee)
        dropped = np.maximum((edge >> knee) - 1, 0)
        first = edge - (dropped << knee) << dropped  # the least z that compresses to `edge`
        return np.square(
            np.where(is_set, start - first + 1, first - start) * (change > 0), dtype=float
        )

    far = squared_move(away)
    prices = np.abs((far - squared_move(before) - far * 2.0**-48).clip(0))  # with no -0
    return np.sqrt(cheapest(network, trace, prices)[0]) / lipschitz(network, norm, L2)
