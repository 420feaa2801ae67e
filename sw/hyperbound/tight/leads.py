"""MAP whose sums cannot clip: the least over rivals of what it costs to use up the lead."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .. import kernels
from ..base.fixed import NORM_ONE
from ..network import Network, Trace
from .map import rounding_slack

_OUT_OF_REACH = 2**62  # no input makes up such a lead, and a larger one could overflow
# (row, c, k, lead): no nearer input takes `lead` or more off (p_c - p_k) . z
Spend = Callable[[int, int, int, int], float]


@lru_cache(maxsize=2)
def _pairs(network: Network, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """For each [c, k], the slack and the most that a unit of distance takes off the lead."""
    slacks = rounding_slack(network)
    rates = network.front.pair_lipschitz(network.memory.prototypes, norm, network.top)
    return slacks, np.full(slacks.shape, np.inf) if rates is None else (rates / NORM_ONE).clip(1)


def leads(network: Network, trace: Trace, norm: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores in sums, with what the quantizer has rounded off put back; and `_pairs`."""
    step, memory = 1 << network.quantizer.shift, network.memory
    behind = trace.scores - trace.scores.max(axis=1, keepdims=True)
    scores = np.maximum(behind, -_OUT_OF_REACH // step) * step
    scores += kernels.dot(trace.sums % step, memory.prototypes, 128 * network.front.dim * step)
    return scores, *_pairs(network, norm)


def least_spend(network: Network, trace: Trace, norm: str, spend: Spend) -> np.ndarray:
    """Each rival must overtake every prototype of the winner's class that is now ahead of it."""
    memory, (scores, slacks, rates) = network.memory, leads(network, trace, norm)
    radii = np.full(len(scores), np.inf)
    for row, (score, winner) in enumerate(zip(scores, trace.winner.tolist(), strict=True)):
        rivals = np.flatnonzero(memory.rivals[winner])
        own = np.flatnonzero(~memory.rivals[winner])
        own = own[np.argsort(-score[own])].tolist()
        at_least = (score[winner] - score[rivals] - slacks[winner, rivals]) / rates[winner, rivals]
        for place in np.argsort(at_least).tolist():
            if at_least[place] >= radii[row]:
                break
            k, dearest = int(rivals[place]), 0.0
            for c in own:
                lead = int(score[c] - score[k] - slacks[c, k])
                if lead > 0 and dearest < radii[row]:
                    dearest = max(dearest, spend(row, c, k, lead))
            radii[row] = min(radii[row], dearest)
    return radii
