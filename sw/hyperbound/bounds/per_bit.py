"""The BSC per-bit bound, for fronts in which one change moves any sum by at most a known amount.

Each query bit withstands some number of changed features or symbols. The label withstands a
number if no rival finds the flips it needs among the helpful bits that do not. A core asks that
for each rung of a short ladder of numbers, with one popcount a rung.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..base.errors import require
from ..base.fixed import NORM_ONE, RADIUS_ONE
from ..base.norms import LINF, NORMS
from ..network import Network, Trace
from ..network.memory import HammingMemory
from .flip_costs import MARGIN_BITS, ByMargin, margin_distances, margin_fraction, margins
from .lipschitz import hamming_lines, hamming_radius

RUNGS = 12
HEIGHT_BITS = RUNGS.bit_length()
LADDER_BITS = 10
MAJORITY_SHIFT = MARGIN_BITS  # a majority bit ignores the shift; with this one margins are exact
_USUAL_REACH = 32
_CALIBRATION_BITS = 2**21


def changes_to_flip(network: Network, norm: str, distances: np.ndarray) -> np.ndarray:
    """The fewest changes to the input that can move a sum by these distances. Where a length in
    codes need not be a whole number, it is rounded down."""
    each = max(network.front.lipschitz(norm, LINF, network.top), NORM_ONE)
    if {"root": True, "whole": False}[NORMS[norm].grid]:
        return np.maximum(distances * NORM_ONE // each, 1)
    return -(-distances // (each // NORM_ONE))


def _margin_changes(network: Network, norm: str) -> np.ndarray:
    """`changes_to_flip` for the least distance that each margin can stand for."""
    least = margin_distances(network.quantizer, margin_fraction(network.quantizer.levels))
    return changes_to_flip(network, norm, least)


def _highest_withstood(network: Network, trace: Trace, height: np.ndarray, most: int) -> np.ndarray:
    """For each row the largest h up to `most` at which no rival can win by flipping only bits
    whose `height` is below h."""
    assert isinstance(network.memory, HammingMemory)
    return network.memory.flips.highest_short(trace.query, trace.winner, trace.needs, height, most)


def _ladder(reach: int) -> np.ndarray:
    """From 1 to `reach` or more, in steps of one at first and then in equal ratios."""
    rungs = [1]
    for left in range(RUNGS, 0, -1):
        last = rungs[-1]
        rungs.append(max(round(last * (reach / last) ** (1 / left)), last + 1))
    return np.array(rungs, dtype=np.int64)


def _reach(network: Network, norm: str, codes: np.ndarray) -> int:
    """A number of changes that few of these typical inputs withstand."""
    rows = max(_CALIBRATION_BITS // network.query_bits, 64)
    trace = network.trace(codes[:: max(len(codes) // rows, 1)])
    margin = margins(network.quantizer, trace.sums)
    highest = np.sort(_highest_withstood(network, trace, margin, (1 << MARGIN_BITS) - 1))
    changes = int(_margin_changes(network, norm)[highest[len(highest) * 9 // 10]])
    return min(changes, (1 << LADDER_BITS) - 1)


@dataclass(frozen=True, eq=False)
class PerBit:
    """radius = the larger of the global radius and the highest rung that the label withstands."""

    kind: ClassVar[str] = "per_bit"

    norm: str
    lines: np.ndarray  # the global bound's two Lines
    ladder: np.ndarray  # 1, then the RUNGS numbers of changes that are tried
    height: np.ndarray  # uint8 [margin]: no fewer changes than ladder[height] flip such a bit

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None) -> "PerBit":
        ladder = _ladder(_USUAL_REACH if codes is None else _reach(network, norm, codes))
        return cls._with_ladder(network, norm, ladder)

    @classmethod
    def _with_ladder(cls, network: Network, norm: str, ladder: np.ndarray) -> "PerBit":
        height = np.searchsorted(ladder, _margin_changes(network, norm), side="right") - 1
        return cls(norm, hamming_lines(network, norm), ladder, height.astype(np.uint8))

    def in_norm(self, network: Network, norm: str) -> "PerBit":
        return self._with_ladder(network, norm, self.ladder)

    def check(self, network: Network) -> None:
        require(
            not network.quantizer.wrap,
            f"the {network.front.kind} encoder has no proof with a wrapping quantizer",
        )
        require(
            network.quantizer.vsa == "bsc"
            and (network.quantizer.levels > 2 or network.quantizer.shift == MAJORITY_SHIFT)
            and (self.lines.shape, self.ladder.shape) == ((2, 3), (RUNGS + 1,))
            and self.ladder[0] == 1
            and (np.diff(self.ladder) > 0).all()
            and self.ladder[-1] < 1 << LADDER_BITS
            and (self.height.shape, self.height.dtype) == ((1 << MARGIN_BITS,), np.uint8)
            and self.height.max() <= RUNGS,
            "the per-bit tables do not match the model",
        )

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return hamming_radius(self.lines, trace)

    @cached_property
    def _height(self) -> ByMargin:
        return ByMargin(self.height[None])

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self.radius_at(network, trace, self._height(network.quantizer, trace.sums))

    def radius_at(self, network: Network, trace: Trace, height: np.ndarray) -> np.ndarray:
        """The radius if nothing nearer than `ladder[height]` flips each query bit."""
        changes = self.ladder[_highest_withstood(network, trace, height, RUNGS)]
        return np.maximum(changes * RADIUS_ONE, self.global_radius(network, trace))
