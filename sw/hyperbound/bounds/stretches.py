"""The flip-cost bound for thermometer codes, worked out for each sum and not for each bit.

A rival's helpful bits lie in a stretch above the query's level, or one below it. Where each can
begin depends on the winner alone. So a sum has two discounts, for all that a rise or a fall can
save, and a rival gets the one toward which its own prototype reaches.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base.errors import require
from ..network import Network, Trace
from ..network.memory import HammingMemory
from ..network.quantizer import Quantizer
from .flip_costs import FULL_PRICE, MARGIN_BITS, FlipCosts, margin_distances

POSITION_BITS = 11  # all the levels, with their fraction
_LEAST_BITS = 6
_FARTHEST = 1 << 31  # a longer move costs at least as much, and its square would overflow


def level_bits(levels: int) -> int:
    return (levels - 1).bit_length()


def position_fraction(levels: int) -> int:
    """Margins are in steps with this many fraction bits. They need span only half of a move."""
    return POSITION_BITS - max(level_bits(levels), _LEAST_BITS)


def ends(network: Network) -> np.ndarray:
    """Where each prototype's ones give way to zeros, in each sum: `kernels.Flips.ends`."""
    assert isinstance(network.memory, HammingMemory)
    return network.memory.flips.ends(network.front.dim, network.quantizer.width)


def _starts(network: Network, trace: Trace) -> np.ndarray:
    """uint8 [row, 2, sum]: the levels past which a rise, and a fall, can flip a helpful bit."""
    level = network.quantizer.level(trace.sums).astype(np.uint8)
    low, high = ends(network)[:, trace.winner]
    return np.stack([np.maximum(level, low), np.minimum(level, high)], axis=1)


@dataclass(frozen=True, eq=False)
class Stretches(FlipCosts):
    """A margin is that of a stretch's first bit, and a discount is that of the whole stretch."""

    kind: ClassVar[str] = "stretches"

    @staticmethod
    def discount_bits(levels: int) -> int:
        """Enough for a move across a quarter of the levels."""
        return min(max(level_bits(levels) + 1, _LEAST_BITS), 8)

    @staticmethod
    def discounts(quantizer: Quantizer, unit: int, fraction: int) -> np.ndarray:
        """The most by which the price of the first n bits exceeds the square of the move."""
        more = np.arange(quantizer.width, dtype=np.int64)
        first = margin_distances(quantizer, position_fraction(quantizer.levels))
        move = first[:, None] + (more << quantizer.shift) << fraction
        saved = FULL_PRICE * (more + 1) - np.minimum(move, _FARTHEST) ** 2 // unit
        return saved.max(axis=1, initial=0)

    @staticmethod
    def margins(network: Network, trace: Trace) -> np.ndarray:
        quantizer, fraction = network.quantizer, position_fraction(network.quantizer.levels)
        position = (trace.sums << fraction >> quantizer.shift) + (network.centre << fraction)
        apart = (_starts(network, trace).astype(np.int64) << fraction) - position[:, None]
        apart[:, 0] += (1 << fraction) - 1
        apart[:, 1] *= -1
        return np.minimum(np.maximum(apart, 0), (1 << MARGIN_BITS) - 1)

    @staticmethod
    def least_left(network: Network, trace: Trace, discount: np.ndarray) -> np.ndarray:
        prices = trace.needs * FULL_PRICE
        return kernels.least_past(ends(network), _starts(network, trace), prices, discount)

    def looked_up(self, network: Network, trace: Trace, price: np.ndarray) -> np.ndarray:
        tables = price.astype(np.int64)[:, None, None] << MARGIN_BITS
        return self.discount.take((tables + self.margins(network, trace)).astype(np.intp))

    def check(self, network: Network) -> None:
        require(not network.quantizer.wrap, "stretches have no proof with a wrapping quantizer")
        super().check(network)
