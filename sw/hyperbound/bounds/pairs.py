"""MAP bounds: for each rival, (gap - slack) times a constant that is worked out per pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base.errors import require
from ..base.fixed import GAP_MAX, NORM_FRACTION, NORM_ONE, RADIUS_FRACTION, RADIUS_MAX, ceil_div
from ..base.norms import DUAL, L1
from ..fronts.matrix_norms import pair_distances
from ..network import Network, Trace
from .line import EXPONENT_MAX, Line

# An entry is 18 bits, the width of a block RAM.
SLACK_BITS = 6
PAIR_GAIN_BITS = 12
NEVER = (1 << PAIR_GAIN_BITS) - 1  # the gain of a pair whose gap no input can move


def slack_shift(dim: int, prototype_bits: int) -> int:
    """Slacks are stored in units of 2^this, which makes room for the largest there can be."""
    largest = dim * ((1 << prototype_bits) - 2)
    return (ceil_div(largest, (1 << SLACK_BITS) - 1) - 1).bit_length()


def product_form(network: Network, norm: str, apart: dict[str, np.ndarray]) -> np.ndarray:
    """L_f times the dual norm of p_c - p_k, for the best choice of norm on the sums."""
    least = None
    for to, dual in DUAL.items():
        whole, part = divmod(network.front.lipschitz(norm, to, network.top), NORM_ONE)
        # In two halves, since the full product can pass 2^63.
        product = whole * apart[dual] - (-part * apart[dual] >> NORM_FRACTION)
        least = product if least is None else np.minimum(least, product, out=least)
    assert least is not None
    return least


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that differ, and each row's place among them."""
    index: dict[bytes, int] = {}
    places = np.array([index.setdefault(row.tobytes(), len(index)) for row in rows], dtype=np.intp)
    return rows[np.unique(places, return_index=True)[1]], places


def _gains(denominators: np.ndarray, power: int) -> np.ndarray:
    """floor(2^power / denominator) below NEVER, or NEVER for a denominator of 0."""
    divisors = np.maximum(denominators, 1).astype(np.int64 if power < 63 else object, copy=False)
    gains = np.minimum((1 << power) // divisors, NEVER - 1).astype(np.uint16)
    gains[denominators == 0] = NEVER
    return gains


@dataclass(frozen=True, eq=False)
class PairConstants:
    """radius = min over rivals k of (gap_k - slack[c, k]) * gain[c, k] >> exponent.

    The global and chip gains share one format, so rounding cannot put chip below global.
    `grid` is the form with L_q = 1 and no slack, which is the better one for the least gaps.
    """

    kind: ClassVar[str] = "pairs"

    norm: str
    slack: np.ndarray  # (prototypes, prototypes) uint8, in units of 2^slack_shift
    global_gain: np.ndarray  # uint16
    chip_gain: np.ndarray  # uint16
    exponent: int
    grid: np.ndarray  # a Line

    @classmethod
    def derive(
        cls, network: Network, norm: str, codes: np.ndarray | None = None
    ) -> "PairConstants":
        memory, shift = network.memory, network.quantizer.shift
        rows, places = _distinct(memory.prototypes)  # spare places hold copies
        apart = {p: pair_distances(rows, p) for p in DUAL}
        product = exact = product_form(network, norm, apart)
        l1 = apart[L1] >> NORM_FRACTION
        slack = l1 - (l1 >> shift)  # (1 - 2^-shift) |p_c - p_k|_1, rounded up
        slack = (-(-slack >> slack_shift(network.front.dim, memory.bits))).astype(np.uint8)
        del apart, l1  # with thousands of prototypes, each such table takes 100 MB
        if not network.can_clip:
            through = network.front.pair_lipschitz(rows, norm, network.top)
            exact = product if through is None else np.minimum(product, through)

        if len(rows) < len(memory):
            pairs = np.ix_(places, places)
            product, exact, slack = product[pairs], exact[pairs], slack[pairs]

        # Fill the gain's bits for the nearest pair, unless that starves the farthest of them.
        moving = exact[memory.rivals & (exact > 0)]
        nearest, farthest = (int(moving.min()), int(moving.max())) if moving.size else (1, 1)
        least = farthest << network.front.far_pair_bits
        power = max((nearest * (NEVER - 1)).bit_length() - 1, least.bit_length())
        base = shift + RADIUS_FRACTION + NORM_FRACTION
        exponent = min(max(power - base, 0), EXPONENT_MAX)
        return cls(
            norm,
            slack,
            _gains(product, base + exponent),
            _gains(exact, base + exponent),
            exponent,
            np.array(Line.of(1, int(product[memory.rivals].max())), dtype=np.int64),
        )

    def in_norm(self, network: Network, norm: str) -> "PairConstants":
        return self.derive(network, norm)

    def check(self, network: Network) -> None:
        square = (len(network.memory),) * 2
        require(
            network.quantizer.vsa == "map"
            and self.slack.shape == self.global_gain.shape == self.chip_gain.shape == square
            and self.grid.shape == (3,)
            and 0 <= self.exponent <= EXPONENT_MAX,
            "the pair constants do not match the prototypes",
        )

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self._radius(network, trace, "global")

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self._radius(network, trace, "chip")

    @cached_property
    def _tables(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {}

    def _radius(self, network: Network, trace: Trace, bound: str) -> np.ndarray:
        if bound not in self._tables:
            rivals = network.memory.rivals
            gain = (self.chip_gain if bound == "chip" else self.global_gain).astype(np.int32)
            slack = self.slack.astype(np.int32)
            slack <<= slack_shift(network.front.dim, network.memory.bits)
            # A prototype with the winner's label always trails, and can never catch up.
            slack[~rivals], gain[~rivals | (gain == NEVER)] = -1, -1
            self._tables[bound] = slack, gain
        least = kernels.least_lead(trace.scores, trace.winner, *self._tables[bound], GAP_MAX)
        nearest = np.minimum(least >> self.exponent, RADIUS_MAX)
        nearest[least == kernels.NOTHING] = RADIUS_MAX
        return np.maximum(nearest, Line(*self.grid.tolist())(trace.gap))
