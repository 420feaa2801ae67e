"""The record encoder's last step: from crossings of level edges to a distance in codes.

No sum changes until a feature crosses an edge. An inner certifier proves how many crossings it
takes to change the label, and the features' distances to their nearest edges say how far away
that many crossings are. A core counts the features nearer than each rung of a ladder.

That ignores which way a crossing pushes. In linf, a front that has a walk uses that instead.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base.errors import require
from ..base.fixed import NORM_ONE, RADIUS_FRACTION, RADIUS_MAX, RADIUS_ONE, ceil_div
from ..base.norms import L0, L1, LINF
from ..fronts.record import Record, edge_distances
from ..network import Network, Trace
from .line import Line
from .pairs import PairConstants
from .per_bit import RUNGS, PerBit
from .walk import has_walk, walk_constants, walked_heights

# With more distances than rungs, each rung lies just past a round eps, given here in thousandths.
_ROUND_EPS = (0, 5, *range(10, 201, 10), 225, 250, 275, 300, 350, 400, 450, 500, 750, 1000)
PASSED_BITS = len(_ROUND_EPS).bit_length()
WIDTH_BITS = 8


def edge_rungs(input_bits: int) -> int:
    return min((1 << input_bits) - 1, len(_ROUND_EPS))


def _front(network: Network) -> Record:
    assert isinstance(network.front, Record)
    return network.front


def _walks(network: Network, norm: str) -> bool:
    quantizer = network.quantizer
    return norm == LINF and has_walk(_front(network).steps, quantizer.vsa, quantizer.levels)


def _inner_norm(network: Network, norm: str) -> str:
    """In l1 the inner radius is a number of crossings. A walk's is a distance already."""
    return norm if _walks(network, norm) else {L0: L0, L1: L1, LINF: L1}[norm]


def _line(network: Network, norm: str, spacing: int = 1) -> Line:
    """From the inner radius to a distance, for edges that are at least `spacing` apart."""
    if norm != LINF or _walks(network, norm):
        return Line.of(Fraction(1, RADIUS_ONE), NORM_ONE)
    # Each feature may be next to an edge, but its later crossings take `spacing` each.
    features = network.front.features
    first = ceil_div(features * RADIUS_ONE * (spacing - 1), spacing)
    return Line.of(Fraction(spacing, RADIUS_ONE), features * NORM_ONE, first)


@dataclass(frozen=True, eq=False)
class EdgeDistances:
    """radius = the larger of line(inner radius) and the sum over rungs of width times what the
    features nearer than the rung leave of the crossings (in linf, times whether they leave any).
    """

    kind: ClassVar[str] = "edge_distances"

    norm: str
    inner: PairConstants | PerBit
    line: np.ndarray  # a Line
    widths: np.ndarray  # uint8: each rung's distance less that of the one before; 0 if unused
    passed: np.ndarray  # uint8 [code]: the rungs that this code's nearest edge is at or beyond

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None) -> "EdgeDistances":
        if _walks(network, norm):
            return cls.around(walk_constants(network, _front(network)), network, norm)
        inner = PairConstants if network.quantizer.vsa == "map" else PerBit
        return cls.around(inner.derive(network, _inner_norm(network, norm), codes), network, norm)

    @classmethod
    def around(cls, inner: PairConstants | PerBit, network: Network, norm: str) -> "EdgeDistances":
        edges, top, count = _front(network).level_edges, network.top, len(_ROUND_EPS)
        nearest = edge_distances(edges, np.arange(top + 1)).min(axis=1, initial=top)
        # Within the least spacing of two edges, a feature can cross only one.
        spacing = int(np.diff(edges).min(initial=top))
        reach = spacing if inner.norm == L1 else 0
        rungs = np.array([*range(1, count), top])
        if nearest.max() > count:
            rungs = np.array(_ROUND_EPS, dtype=np.int64) * top // 1000 + 1
        rungs = np.minimum(rungs, reach)
        widths = np.diff(rungs, prepend=0).astype(np.uint8)
        passed = np.searchsorted(rungs, nearest, side="right").astype(np.uint8)
        line = _line(network, norm, spacing)
        return cls(norm, inner, np.array(line, dtype=np.int64), widths, passed)

    def in_norm(self, network: Network, norm: str) -> "EdgeDistances":
        if _walks(network, norm) or _walks(network, self.norm):
            return self.derive(network, norm, None)
        inner, counted = self.inner, _inner_norm(network, norm)
        inner = inner if inner.norm == counted else inner.in_norm(network, counted)
        return self.around(inner, network, norm)

    def check(self, network: Network) -> None:
        require(
            isinstance(network.front, Record)
            and self.inner.norm == _inner_norm(network, self.norm)
            and (self.line.shape, self.widths.shape) == ((3,), (len(_ROUND_EPS),))
            and (self.passed.shape, self.passed.dtype) == ((network.top + 1,), np.uint8)
            and 1 <= self.passed.min() <= self.passed.max() <= len(self.widths)
            and not self.widths[network.top :].any(),
            "the edge distances do not match the model",
        )
        self.inner.check(network)
        ladder = _front(network).ladder
        require(
            ladder is None or (ladder.shape, ladder.dtype) == ((RUNGS + 1,), np.int64),
            f"a walk's ladder must be {RUNGS + 1} distances, as int64",
        )
        if _walks(network, self.norm):
            assert isinstance(self.inner, PerBit)
            require(
                self.inner.ladder.tolist() == np.asarray(ladder).tolist()
                and self.inner.height.min() == RUNGS,
                "the walk's tables do not match the front",
            )

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return _line(network, self.norm)(self.inner.global_radius(network, trace))

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        if _walks(network, self.norm):
            assert isinstance(self.inner, PerBit)
            inner = self.inner.radius_at(network, trace, walked_heights(_front(network), trace))
        else:
            inner = self.inner.chip_radius(network, trace)
        linear = Line(*self.line.tolist())(inner)
        if not self.widths.any():
            return linear
        crossings = -(-inner >> RADIUS_FRACTION)
        nearer = kernels.at_most(self.passed, trace.codes, len(self.widths))  # than each rung
        left = np.maximum(crossings[:, None] - nearer, 0)
        if self.norm == LINF:
            left = np.minimum(left, 1)
        reached = left @ self.widths.astype(np.int64)
        return np.maximum(linear, np.minimum(reached * RADIUS_ONE, RADIUS_MAX))
