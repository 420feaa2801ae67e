"""The input stage: a user's numbers to the core's codes, and radii back to the user's units."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from ..base import limits
from ..base.errors import InputError, require
from ..base.fixed import RADIUS_MAX, RADIUS_ONE
from ..base.norms import L1, L2, LINF, NORMS
from ..columns.matrices import rows_for_model
from ..columns.schema import Schema

# Covers float64 rounding in scaling a value and summing residues, per feature, in codes.
_FLOAT_GUARD = 1e-9
_BLOCK_VALUES = 2**22
BITS = (1, 2, 4, 8, 16)
SEGMENTS = 32  # of a bent scale


@dataclass(frozen=True, eq=False)
class Encoded:
    codes: np.ndarray  # (rows, features) uint8, or uint16 above 8 bits
    residue: np.ndarray | None = None  # what rounding took off each value, in codes
    clipped: int = 0  # values that were outside their range


class Inputs(Protocol):
    """What a model asks of its input stage."""

    kind: ClassVar[str]

    @property
    def bits(self) -> int:
        """The width of a code on the stream."""

    @property
    def top(self) -> int:
        """The largest code."""

    @property
    def features(self) -> int: ...

    def check(self, x: Any) -> np.ndarray:
        """`x` as an array with one entry per row, or an error that names what is wrong."""

    def encode(self, rows: np.ndarray) -> Encoded:
        """The codes of any slice of what `check` returned."""

    def radius(self, fixed: np.ndarray, encoded: Encoded, norm: str) -> np.ndarray:
        """The core's fixed-point radii in the user's units, rounded down."""

    def threshold(self, eps: float, norm: str) -> int:
        """A fixed-point radius above this one is above `eps`, whatever the input."""


def _check_eps(eps: float) -> None:
    require(0 <= eps < math.inf, f"eps must be a finite number, 0 or more, not {eps}")


def count_threshold(eps: float) -> int:
    """`Inputs.threshold` for a radius that counts features or symbols."""
    _check_eps(eps)
    return min(math.floor(eps) * RADIUS_ONE, RADIUS_MAX)


def fractional(x: np.ndarray, among: np.ndarray) -> bool:
    """Whether a feature in this mask has a value that is no whole number."""
    size = max(_BLOCK_VALUES // x.shape[1], 1)
    blocks = (x[start : start + size] for start in range(0, len(x), size))
    return x.dtype.kind == "f" and any(
        (block != np.rint(block)).any(axis=0)[among].any() for block in blocks
    )


def _steepness(knots: np.ndarray, spans: np.ndarray) -> float:
    """How many times faster a code can change with its value than on straight scales this wide."""
    straight = spans / (knots.shape[1] - 1)
    return float((straight / np.diff(knots, axis=1).min(axis=1)).max(initial=1.0))


@dataclass(frozen=True, eq=False)
class Ranges:
    """Numeric features, each clipped to its range and mapped to the codes 0 to `top`.

    With `whole`, values are their own codes and a radius covers whole-number inputs. Otherwise
    they are rounded to the nearest code and a radius covers real inputs.

    The map is a straight line, except for the `bent` features, where it runs through their `knots`.
    These may reach past the range, which is then only the feature's unit of distance.
    """

    kind: ClassVar[str] = "ranges"

    whole: bool
    bits: int
    top: int
    low: np.ndarray
    high: np.ndarray
    bent: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    knots: np.ndarray = field(default_factory=lambda: np.zeros((0, SEGMENTS + 1)))
    table: dict[str, Any] | None = None  # a `Schema`: column names, categories and the window

    def __post_init__(self) -> None:
        require(self.bits in BITS, f"input bits must be 1, 2, 4, 8 or 16, not {self.bits}")
        limits.check("the largest code", self.top, 1, (1 << self.bits) - 1)
        limits.check("the number of features", self.features, 1, limits.FEATURES)
        with np.errstate(over="ignore"):
            span = self.high - self.low
        require(np.isfinite(span).all(), "a feature's range is too wide for a 64-bit float")
        require((span >= 0).all(), "a range must run from its lowest value to its highest")
        require(
            not (self.whole and len(self.bent))
            and np.isfinite(self.knots).all()
            and (self.knots[:, 0] <= self.low[self.bent]).all()
            and (self.knots[:, -1] >= self.high[self.bent]).all()
            and (span[self.bent] > 0).all()
            and (np.diff(self.knots, axis=1) > 0).all(),
            "the knots of a bent scale must rise from one end of its range to the other",
        )
        require(
            self.schema is None or self.schema.step * self.schema.window == self.features,
            "the columns do not match the ranges",
        )

    def only(self, kept: np.ndarray) -> "Ranges":
        """The same scales for the features in a mask, with no names."""
        bent = kept[self.bent]
        places = (np.cumsum(kept, dtype=np.int32) - 1)[self.bent[bent]]
        low, high, knots = self.low[kept], self.high[kept], self.knots[bent]
        return replace(self, low=low, high=high, bent=places, knots=knots, table=None)

    @property
    def features(self) -> int:
        return len(self.low)

    @property
    def code_type(self) -> Any:
        return np.uint16 if self.bits > 8 else np.uint8

    @property
    def series(self) -> tuple[int, int] | None:
        """(samples, channels), if a row is a series. Its oldest sample comes first."""
        return self.schema.series if self.schema else None

    @property
    def units(self) -> np.ndarray:
        """How much of each feature is a distance of 1."""
        return self._spans

    @property
    def codes_per_unit(self) -> float:
        """The most that a code can move when its feature moves by a unit."""
        return self.top * self.steepness

    @cached_property
    def schema(self) -> Schema | None:
        return None if self.table is None else Schema.from_dict(self.table)

    @cached_property
    def movable(self) -> np.ndarray:
        """The features that can take any value in their range: not constants, nor categories."""
        varying = self._varying
        return varying if self.schema is None else varying & ~self.schema.categorical()

    @cached_property
    def _varying(self) -> np.ndarray:
        return self.high > self.low

    @cached_property
    def steepness(self) -> float:
        """The most that a code can move per range unit, over `top`. It is 1 if nothing is bent."""
        if not len(self.bent):
            return 1.0
        return _steepness(self.knots, self._spans[self.bent]) * (1 + _FLOAT_GUARD)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The values past which each feature is clipped."""
        low, high = self.low.copy(), self.high.copy()
        low[self.bent], high[self.bent] = self.knots[:, 0], self.knots[:, -1]
        return low, high

    @cached_property
    def _all_own_codes(self) -> bool:
        """Not so where a constant that is no code stands among whole numbers. Its code is 0."""
        return self.whole and self.bits <= 8 and bool(self._varying.all())

    def check(self, x: Any) -> np.ndarray:
        x = rows_for_model(x, self.schema)
        window = self.schema.window if self.schema else 1
        require(
            x.shape[1] == self.features,
            f"the data has {x.shape[1]} features, but the model takes {self.features}"
            + (f": windows of {window} rows, which hyperbound.data.read forms" * (window > 1)),
        )
        if self.whole and fractional(x, self._varying):
            row, column = np.argwhere((x != np.rint(x)) & self._varying)[0]
            raise InputError(
                f"row {row + 1}, feature {column + 1} is {x[row, column]}, but this model takes "
                "whole numbers; train it with --real to accept fractions"
            )
        return x

    def encode(self, rows: np.ndarray) -> Encoded:
        if self._all_own_codes:
            if rows.dtype == np.uint8 and self.top == 255:
                return Encoded(rows)
            rows = rows.astype(np.int16) if rows.dtype.itemsize == 1 else rows
            codes = np.clip(rows, 0, self.top)
            return Encoded(codes.astype(np.uint8), None, int(np.count_nonzero(codes != rows)))
        scaled = self.scale(rows)
        clipped = int(np.count_nonzero((rows < self.ends[0]) | (rows > self.ends[1])))
        codes = np.rint(scaled)
        scaled -= codes
        return Encoded(codes.astype(self.code_type), None if self.whole else scaled, clipped)

    @cached_property
    def _spans(self) -> np.ndarray:
        return np.where(self._varying, self.high - self.low, 1.0)

    @cached_property
    def _knot_codes(self) -> np.ndarray:
        return np.linspace(0.0, self.top, self.knots.shape[1])

    def scale(self, rows: np.ndarray) -> np.ndarray:
        """The codes of `rows` before they are rounded."""
        scaled = np.clip(rows.astype(np.float64), self.low, self.high)
        scaled -= self.low
        if not self.whole:
            scaled /= self._spans
            scaled *= self.top
        for feature, knots in zip(self.bent, self.knots, strict=True):
            scaled[:, feature] = np.interp(rows[:, feature], knots, self._knot_codes)
        return scaled

    def _unscale(self, scaled: np.ndarray) -> np.ndarray:
        values = self.low + scaled / self.top * (self.high - self.low)
        for feature, knots in zip(self.bent, self.knots, strict=True):
            values[:, feature] = np.interp(scaled[:, feature], self._knot_codes, knots)
        return values

    def reachable(self, codes: np.ndarray) -> np.ndarray:
        """The nearest codes that some accepted input has."""
        return codes

    def nearest(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The accepted inputs nearest to `rows` that have these codes. A constant feature stays."""
        if self._all_own_codes:
            return np.where(self.encode(rows).codes == codes, rows, codes).astype(np.float64)
        values = codes.astype(np.float64)
        if self.whole:
            values = np.rint(self._unscale(values))
        else:
            inside = 0.5 - 1e-6
            edge = self._unscale(np.clip(self.scale(rows), values - inside, values + inside))
            values = np.where(self.encode(edge).codes == codes, edge, self._unscale(values))
        return np.where((self.encode(rows).codes == codes) | (self.low == self.high), rows, values)

    def distance(self, rows: np.ndarray, others: np.ndarray, norm: str) -> np.ndarray:
        """From each row to its counterpart, in the units of a radius."""
        apart = (others.astype(np.float64) - rows) / self.units
        return np.linalg.norm(apart, NORMS[norm].order, axis=1) / NORMS[norm].divisor(self.features)

    @cached_property
    def blur(self) -> np.ndarray:
        """How far, in codes, reading two values of each feature as floats can draw them apart.

        It counts only where a range is narrow beside its distance from 0, as a timestamp's is.
        """
        steps = np.spacing(np.maximum(np.abs(self.low), np.abs(self.high))) / self._spans * self.top
        sizes = np.maximum(np.abs(self.knots[:, 1:]), np.abs(self.knots[:, :-1]))
        segments = np.spacing(sizes) / np.diff(self.knots, axis=1) * np.diff(self._knot_codes)
        steps[self.bent] = segments.max(axis=1)
        return np.where(self._varying, steps, 0.0)

    def rounding(self, norm: str) -> float:
        """How far rounding can move an input, in codes."""
        if self.whole or NORMS[norm].counts:
            return 0.0
        varying = int(np.count_nonzero(self._varying))
        worst = {L2: math.sqrt(varying), L1: varying, LINF: 1}[NORMS[norm].proof] / 2
        blur = float(np.linalg.norm(self.blur, NORMS[norm].order))
        guard = _FLOAT_GUARD * self.features
        return worst + max(guard, blur + guard / 2)

    def radius(self, fixed: np.ndarray, encoded: Encoded, norm: str) -> np.ndarray:
        codes = fixed / RADIUS_ONE
        if NORMS[norm].counts:
            return np.ceil(codes)  # no count lies between a radius and the next whole number
        if encoded.residue is not None:
            residue = np.linalg.norm(encoded.residue, NORMS[norm].order, axis=1)
            codes = codes - residue - self.rounding(norm)
        return np.nextafter(np.maximum(codes, 0.0) / self.per_radius(norm), 0.0)

    def per_radius(self, norm: str) -> float:
        """The codes in a radius of 1, rounded up."""
        divisor = NORMS[norm].divisor(self.features)
        return self.codes_per_unit * (divisor * (1 + 2.0**-50) if divisor > 1 else 1)

    def threshold(self, eps: float, norm: str) -> int:
        if NORMS[norm].counts:
            return count_threshold(eps)
        _check_eps(eps)
        codes = eps * self.per_radius(norm) + 2 * self.rounding(norm) + _FLOAT_GUARD
        return math.floor(min(codes * RADIUS_ONE, RADIUS_MAX))


def ranges_of(inputs: Inputs) -> Ranges | None:
    """The user's own features, which a neural stage holds inside it. Texts have none."""
    return inputs if isinstance(inputs, Ranges) else getattr(inputs, "ranges", None)
