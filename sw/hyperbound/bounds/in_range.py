"""The projection's MAP bound for inputs that stay in range.

A rival pulls each feature one way, and a feature that lies near that end of its range has little
room to follow. For the nearest rivals the core adds up what such features lose of the pair's norm,
and raises the pair's radius by that share. docs/proofs/pairs.md has the proof.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base.errors import require
from ..base.fixed import RADIUS_BITS, RADIUS_FRACTION, RADIUS_MAX, ceil_div, floor_sqrt
from ..base.norms import L2, LINF
from ..fronts.projection import Projection
from ..network import Network, Trace
from .graded_pairs import GradedPairs

REFINED = 3  # rivals of each row; the next nearest keeps its pair's radius
POINT_BITS = 6
POINT_MAX = (1 << POINT_BITS) - 1
RANGE_BITS = 8  # room is counted in units of which the whole range has at most 2^this
# A unit of room costs 2^(tariff - TARIFF_FRACTION) steps. At the last tariff it costs all of them.
TARIFFS, TARIFF_FRACTION = 8, 2
NEED_BITS = RADIUS_BITS + TARIFFS - 2
LINEAR_SHIFT = 5  # makes a term in linf about as large as a square in l2
WEIGHT_BITS = 16
SHARE_BITS = 8
BOOST_BITS, BOOST_FRACTION = 16, 10

_PRICES = np.array([*(1 << np.arange(TARIFFS - 1)), POINT_MAX << TARIFF_FRACTION], dtype=np.int16)
_STEP_ONE = 256
_UNCLIPPED = 0.9  # the share of the features whose points all fit in POINT_BITS


def lost_bits(features: int) -> int:
    """Of the sum of a term for each feature."""
    return (features * (POINT_MAX - 1) ** 2).bit_length()


def share_shift(features: int) -> int:
    return lost_bits(features) - 2


def room_shift(top: int) -> int:
    """A unit of room is 2^this codes."""
    return top.bit_length() - RANGE_BITS


def boosts(norm: str) -> np.ndarray:
    """[share]: what a radius is multiplied by when that share of the pair's norm is lost. In l2
    it is a share of the square."""
    whole = 1 << SHARE_BITS
    left = whole - np.arange(whole, dtype=np.int64)
    if norm == L2:
        return floor_sqrt((whole << 2 * BOOST_FRACTION) // left)
    return np.minimum((whole << BOOST_FRACTION) // left, (1 << BOOST_BITS) - 1)


def _points(images: np.ndarray) -> tuple[np.ndarray, int]:
    """The images in POINT_BITS, and the step in units of 1 / _STEP_ONE. Two entries that are n
    steps apart here are more than n - 1 apart in truth, whatever is clipped."""
    low, high = images.min(axis=0), images.max(axis=0)
    spans = np.sort((high - low)[high > low])
    span = int(spans[int(_UNCLIPPED * len(spans))]) if len(spans) else 1
    step = ceil_div(span * _STEP_ONE, POINT_MAX)
    steps = (2 * images - low - high) * (_STEP_ONE // 2) // step + (POINT_MAX + 1) // 2
    return steps.clip(0, POINT_MAX).astype(np.uint8), step


@dataclass(frozen=True, eq=False)
class InRange:
    """The inner radius, with that of each of the REFINED nearest rivals times
    boosts[lost * weight[grade] >> share_shift]. `lost` sums, over the features, how far the rival's
    point lies beyond the winner's toward the nearer end, less a step and less the room's cost.
    """

    kind: ClassVar[str] = "in_range"

    norm: str
    inner: GradedPairs
    points: np.ndarray  # (prototypes, features) uint8: W' p, in steps
    need: np.ndarray  # int64 [grade]: a tariff holds for a radius above need >> tariff
    weight: np.ndarray  # uint16 [grade]

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None = None) -> "InRange":
        front, inner = network.front, GradedPairs.derive(network, norm)
        assert isinstance(front, Projection)
        points, step = _points(front.images(network.memory.prototypes).astype(np.int64))
        need, weight = np.zeros((2, len(inner.slack)), dtype=np.int64)
        if norm not in (L2, LINF) or network.can_clip:
            return cls(norm, inner, np.zeros_like(points), need, weight.astype(np.uint16))

        # A grade's norm, in steps, is at most reach / (gain * step).
        reach = _STEP_ONE << network.quantizer.shift + RADIUS_FRACTION + inner.exponent
        whole = 1 << SHARE_BITS + share_shift(front.features)
        unit = 1 << RADIUS_FRACTION + TARIFF_FRACTION + room_shift(network.top)
        for grade, gain in enumerate(inner.chip_gain.tolist()):
            if norm == L2:
                share = whole * (gain * step) ** 2 // reach**2
                least = ceil_div(unit * reach, max(gain * step, 1))
            else:
                share, least = whole * gain * step // (reach << LINEAR_SHIFT), unit * POINT_MAX
            need[grade] = min(least, (1 << NEED_BITS) - 1)
            weight[grade] = min(share, (1 << WEIGHT_BITS) - 1)
        return cls(norm, inner, points, need, weight.astype(np.uint16))

    def in_norm(self, network: Network, norm: str) -> "InRange":
        return self.derive(network, norm)

    def check(self, network: Network) -> None:
        require(
            isinstance(network.front, Projection)
            and isinstance(self.inner, GradedPairs)
            and self.inner.norm == self.norm
            and self.points.shape == (len(network.memory), network.front.features)
            and self.points.dtype == np.uint8
            and self.points.max() <= POINT_MAX
            and self.need.shape == self.weight.shape == self.inner.slack.shape,
            "the in-range constants do not match the model",
        )
        self.inner.check(network)

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return self.inner.global_radius(network, trace)

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        inner = self.inner
        products = inner.products(network, trace, "chip")
        # Which of two equal rivals is refined makes no difference, since the other is not.
        nearest = kernels.smallest(products, min(REFINED + 1, products.shape[1]))
        radii = inner.scaled(np.take_along_axis(products, nearest, axis=1))
        rivals, refined = nearest[:, :REFINED], radii[:, :REFINED]
        grades = inner.square[trace.winner[:, None], rivals]
        tariffs = refined[..., None] <= self.need[grades][..., None] >> np.arange(TARIFFS - 1)
        top, prices, squares = network.top, _PRICES[tariffs.sum(axis=2)], self.norm == L2
        lost = kernels.pulls_past_room(
            self.points, trace.winner, rivals, trace.codes,
            top, room_shift(top), prices, TARIFF_FRACTION, squares,
        )  # fmt: skip
        lost <<= 0 if squares else LINEAR_SHIFT
        share = lost * self.weight[grades] >> share_shift(network.front.features)
        boost = self._boosts[np.minimum(share, (1 << SHARE_BITS) - 1)]
        radii[:, :REFINED] = np.minimum(refined * boost >> BOOST_FRACTION, RADIUS_MAX)
        return np.maximum(radii.min(axis=1), inner.on_grid(trace))

    @cached_property
    def _boosts(self) -> np.ndarray:
        return boosts(self.norm)
