"""The tight bound for the projection, whose sums are linear in the input."""

from functools import lru_cache

import numpy as np

from .. import kernels
from ..base.fixed import NORM_ONE
from ..base.norms import L0, L1, L2, LINF
from ..fronts.projection import Projection
from ..kernels.prices_jit import COST, DISTANCE, STEP
from ..network import Network, Trace
from .bsc import bit_prices, cheapest, lipschitz, per_bit_radius
from .map import solve, through_sums

# Pairs times the cube of a matrix's side: beyond this, every pair shares the whole matrix's norm.
_PAIR_NORM_WORK = 2**38


def radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    front = network.front
    assert isinstance(front, Projection)
    by_vsa = _map_radius if network.quantizer.vsa == "map" else _bsc_radius
    return by_vsa(network, front, trace, norm)


def _until_clipping(network: Network, front: Projection, trace: Trace, norm: str) -> np.ndarray:
    """No nearer input takes a sum outside the levels."""
    levels, shift = network.quantizer.levels, network.quantizer.shift
    first, last = -(levels // 2) << shift, (levels - levels // 2 << shift) - 1
    low, high = front.sum_range(network.top)
    below = np.where(low < first, trace.sums - first + 1, np.inf)
    above = np.where(high > last, last - trace.sums + 1, np.inf)
    margin = np.maximum(np.minimum(below, above), 0)
    return (margin / _row_norms(front, norm, network.top)).min(axis=1)


def _row_norms(front: Projection, norm: str, top: int) -> np.ndarray:
    """At least what a move of size 1 can add to each sum, and never 0."""
    used = np.maximum(np.count_nonzero(front.weights, axis=1), 1).astype(np.float64)
    return {L2: np.sqrt(used), LINF: used, L1: used**0, L0: used**0 * top}[norm]


def _map_radius(network: Network, front: Projection, trace: Trace, norm: str) -> np.ndarray:
    radius, _ = solve(network, trace, norm, of_inputs=True)
    if not network.can_clip:
        return radius
    radius = np.minimum(radius, _until_clipping(network, front, trace, norm))
    return np.maximum(radius, through_sums(network, trace, norm))


@lru_cache(maxsize=2)
def _pair_factors(network: Network, norm: str) -> np.ndarray:
    """(L_f / the pair's own L_f)^2, filled in as pairs come up; 0 where not yet known."""
    front, rivals = network.front, network.memory.rivals
    work = int(rivals.sum()) // 2 * min(front.dim // 2, front.features) ** 3
    return np.full(rivals.shape, float(work > _PAIR_NORM_WORK))


def _pair_factor(network: Network, front: Projection, norm: str, c: int, k: int) -> float:
    """Only the sums in which two prototypes differ can help one against the other."""
    prototypes = network.memory.prototypes
    differing = kernels.unpack(prototypes[c] ^ prototypes[k], network.query_bits)
    rows = differing.reshape(front.dim, -1).any(axis=1)
    if rows.all() or not rows.any():
        return 1.0
    part = Projection.of(front.weights[rows], front.bias[rows])
    own = max(part.lipschitz(norm, L2, network.top), 1) / NORM_ONE
    return max(lipschitz(network, norm, L2) / own, 1.0) ** 2


def _shared_budget(network: Network, front: Projection, trace: Trace, norm: str) -> np.ndarray:
    factors, prices = _pair_factors(network, norm), bit_prices(network, trace, COST)
    winner = trace.winner
    total, rows = np.zeros(len(winner)), np.arange(len(winner))
    # A factor only raises a price, so a row is settled once its nearest rival's factor is known.
    while len(rows):
        known = factors[winner[rows]]  # a copy, since other threads fill them in too
        some = rows if len(rows) < len(winner) else slice(None)  # which copies no prices
        total[rows], rival = cheapest(network, trace, prices, factors=known.clip(1), rows=some)
        unsettled = (known[np.arange(len(rows)), rival] == 0) & np.isfinite(total[rows])
        rows, rival = rows[unsettled], rival[unsettled]
        for c, k in zip(winner[rows].tolist(), rival.tolist(), strict=True):
            if factors[c, k] == 0:
                factors[c, k] = factors[k, c] = _pair_factor(network, front, norm, c, k)
    return np.sqrt(total) / lipschitz(network, norm, L2)


def _intervals(network: Network, front: Projection, trace: Trace) -> np.ndarray:
    """linf: the least whole distance at which enough helpful bits are each within reach of an
    input that stays in range."""
    quantizer, memory, top = network.quantizer, network.memory, network.top
    agree, used = ~(trace.query ^ memory.prototypes[trace.winner]), np.abs(front.weights)
    kind = np.int16 if top < 256 else np.int32
    codes, bound = trace.codes.astype(kind), 2 * top * front.features
    safe: np.ndarray = np.zeros(len(codes), dtype=kind)
    for bit in reversed(range(top.bit_length())):
        size = (safe + (1 << bit))[:, None]
        rise, fall = np.minimum(size, top - codes), np.minimum(size, codes)
        span = kernels.dot(rise + fall, used, bound)
        lean = kernels.dot(rise - fall, front.weights, bound)
        ends = (span + lean) // 2, (span - lean) // 2  # how far a sum can rise, and fall
        if quantizer.wrap:  # half a turn flips every bit, and more would flip some back
            ends = (np.minimum(np.maximum(*ends), quantizer.width << quantizer.shift),) * 2
        high, low = quantizer.query(trace.sums + ends[0]), quantizer.query(trace.sums - ends[1])
        flips = agree & ((high ^ trace.query) | (low ^ trace.query))
        # Each of them takes 1 off the winner's score, and adds 1 to a rival's if it is helpful.
        gains = memory.scores(trace.query ^ flips) - trace.scores
        helpful = (gains - np.take_along_axis(gains, trace.winner[:, None], axis=1)) // 2
        safe = np.where((helpful < trace.needs).all(axis=1), size[:, 0], safe)
    return np.where(safe >= top, np.inf, safe + 1.0)


def _bsc_radius(network: Network, front: Projection, trace: Trace, norm: str) -> np.ndarray:
    radii = [_shared_budget(network, front, trace, norm)]
    if norm == LINF:
        radii.append(_intervals(network, front, trace))
    else:
        distances = bit_prices(network, trace, DISTANCE, _row_norms(front, norm, network.top))
        radii.append(per_bit_radius(network, trace, distances))
    if norm in (L1, L0):
        total, _ = cheapest(network, trace, bit_prices(network, trace, STEP))
        radii.append(total / lipschitz(network, norm, L1))
    return np.maximum.reduce(radii)
