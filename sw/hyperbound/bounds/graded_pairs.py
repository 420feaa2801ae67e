"""Pair constants for many prototypes: each pair keeps a short grade, and a grade has the constants
of its worst pair. A pair is stored once, so the table is a fifth or a sixth of the exact one.
docs/proofs/pairs.md has the proof."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base import limits
from ..base.errors import require
from ..base.fixed import GAP_MAX, RADIUS_MAX, floor_sqrt
from ..network import Network, Trace
from .line import EXPONENT_MAX, Line
from .pairs import NEVER, PairConstants, slack_shift

# What a PYNQ-Z2 can spare for the grades, and for those and the prototypes together.
_TABLE_BITS, _MEMORY_BITS = 3_100_000, 3_600_000
_FEWEST_BITS, _MOST_BITS = 5, 8
_NEAR_RIVALS = 8  # of each prototype, that count alike when the grades are shared out


def triangle(count: int) -> int:
    """The pairs c >= k among `count` things, which is also where the row c = `count` starts."""
    return count * (count + 1) // 2


def grade_bits(prototypes: int) -> int:
    return min(max(_TABLE_BITS // triangle(prototypes), _FEWEST_BITS), _MOST_BITS)


def most_prototypes(bits_each: int) -> int:
    """How many prototypes of this size a PYNQ-Z2 holds beside their grades."""
    count = limits.USUAL_PROTOTYPES
    while count > 2 and triangle(count) * grade_bits(count) + count * bits_each > _MEMORY_BITS:
        count -= 1
    return count


def _grading(gains: np.ndarray, prototypes: int) -> np.ndarray:
    """A grade for each value of a gain. The near pairs, whose gains are large, nearly always set
    the radius, so they get the finest grades. NEVER has the last to itself."""
    last = (1 << grade_bits(prototypes)) - 1
    counts = np.bincount(gains, minlength=NEVER + 1).astype(np.int64)
    used, counts = last + (not counts[NEVER]), counts[:NEVER]
    weights = np.sign(counts)
    if weights.sum() > used:
        nearer = counts[::-1].cumsum()[::-1]
        weights = floor_sqrt((counts << 32) // (nearer + _NEAR_RIVALS * prototypes // 2))
    grades = (weights.cumsum() - weights) * used // max(int(weights.sum()), 1)
    return np.append(np.minimum(grades, used - 1), last).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class GradedPairs:
    """`PairConstants`, with slack[grade of c and k] in place of slack[c, k], and so for gains."""

    kind: ClassVar[str] = "graded_pairs"

    norm: str
    grades: np.ndarray  # uint8 [triangle(c) + k] for c >= k; 0 for a pair with one label
    slack: np.ndarray  # uint8 [grade]
    global_gain: np.ndarray  # uint16
    chip_gain: np.ndarray  # uint16
    exponent: int
    grid: np.ndarray  # a Line

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None = None) -> "GradedPairs":
        exact, count = PairConstants.derive(network, norm), len(network.memory)
        lower = np.tri(count, dtype=bool)
        rivals = network.memory.rivals & lower
        gains = np.minimum(exact.chip_gain, exact.chip_gain.T)[rivals]
        graded = _grading(gains, count)[gains]
        grades = np.zeros(triangle(count), dtype=np.uint8)
        grades[rivals[lower]] = graded

        def worst(table: np.ndarray, pick: np.ufunc, best: int) -> np.ndarray:
            found = np.full(1 << grade_bits(count), best, dtype=table.dtype)
            pick.at(found, graded, pick(table, table.T)[rivals])
            return found

        return cls(
            norm,
            grades,
            worst(exact.slack, np.maximum, 0),
            worst(exact.global_gain, np.minimum, NEVER),
            worst(exact.chip_gain, np.minimum, NEVER),
            exact.exponent,
            exact.grid,
        )

    def in_norm(self, network: Network, norm: str) -> "GradedPairs":
        return self.derive(network, norm)

    def check(self, network: Network) -> None:
        count = len(network.memory)
        each = (1 << grade_bits(count),)
        require(
            network.quantizer.vsa == "map"
            and (self.grades.shape, self.grades.dtype) == ((triangle(count),), np.uint8)
            and self.slack.shape == self.global_gain.shape == self.chip_gain.shape == each
            and self.grades.max() < len(self.slack)
            and self.grid.shape == (3,)
            and 0 <= self.exponent <= EXPONENT_MAX,
            "the graded pair constants do not match the prototypes",
        )

    @cached_property
    def square(self) -> np.ndarray:
        """[c, k]: the pair's grade."""
        count = int(floor_sqrt(2 * len(self.grades)))
        square = np.zeros((count, count), dtype=np.uint8)
        square[np.tri(count, dtype=bool)] = self.grades
        return np.maximum(square, square.T)

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self._radius(network, trace, "global")

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self._radius(network, trace, "chip")

    @cached_property
    def _tables(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        return {}

    def products(self, network: Network, trace: Trace, bound: str) -> np.ndarray:
        """(rows, prototypes): each rival's lead times its gain, or `kernels.NOTHING`."""
        if bound not in self._tables:
            # One more grade is for the winner's own class, which always trails and cannot catch up.
            grades = np.where(network.memory.rivals, self.square, np.uint16(len(self.slack)))
            gain = (self.chip_gain if bound == "chip" else self.global_gain).astype(np.int64)
            gain[gain == NEVER] = -1
            slack = self.slack.astype(np.int64)
            slack <<= slack_shift(network.front.dim, network.memory.bits)
            self._tables[bound] = (
                grades.astype(np.uint16),
                np.append(slack, -1),
                np.append(gain, -1),
            )
        return kernels.graded_leads(trace.scores, trace.winner, *self._tables[bound], GAP_MAX)

    def scaled(self, products: np.ndarray) -> np.ndarray:
        """The radius that each product stands for."""
        radius = np.minimum(products >> self.exponent, RADIUS_MAX)
        return np.where(products == kernels.NOTHING, np.int64(RADIUS_MAX), radius)

    def on_grid(self, trace: Trace) -> np.ndarray:
        return Line(*self.grid.tolist())(trace.gap)

    def _radius(self, network: Network, trace: Trace, bound: str) -> np.ndarray:
        nearest = self.products(network, trace, bound).min(axis=1)
        return np.maximum(self.scaled(nearest), self.on_grid(trace))
