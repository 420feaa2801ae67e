"""The BSC flip-cost bound: the bits that a rival needs share one budget, (L_f r)^2.

For any price tau, the `need` cheapest helpful bits cost at least
need * tau - sum over helpful bits of max(tau - cost, 0). A core counts that in fifteenths of
tau, looks each bit's discount up by its distance from flipping, and picks tau by the least need.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base.errors import require
from ..base.fixed import GAP_MAX, RADIUS_MAX, floor_sqrt
from ..base.norms import L2
from ..network import Network, Trace
from ..network.memory import HammingMemory
from ..network.quantizer import Quantizer
from .line import Line
from .lipschitz import hamming_lines, hamming_radius

DISCOUNT_BITS = 4
FULL_PRICE = (1 << DISCOUNT_BITS) - 1
MARGIN_BITS = 8
PRICE_BITS = 4
NEED_BITS = 10
ROOT_FRACTION = 4
_STEP_BITS = 4  # units are fine enough for a step of this many bits
_REACH = 1024  # a position farther from zero has the largest margin for every bit
_CALIBRATION_ROWS = 2048
_CALIBRATION_BITS = 2**22


def margin_fraction(levels: int) -> int:
    """Margins are in steps with this many fraction bits, so that they span half the levels."""
    return MARGIN_BITS - (levels // 2 - 1).bit_length()


def need_shift(query_bits: int) -> int:
    return max((query_bits // 2).bit_length() - NEED_BITS, 0)


def _edge_offsets(quantizer: Quantizer, position: np.ndarray, step: int) -> np.ndarray:
    """Each bit's distance to its nearest edge, less one unit, from positions `step` to a level."""
    edges = (np.arange(quantizer.width, dtype=np.int64) + 1 - quantizer.levels // 2) * step
    offset = position[:, :, None] - edges.astype(position.dtype)
    if quantizer.wrap:
        period = quantizer.width * step
        offset = (offset + period // 2) % period - period // 2
    return np.maximum(offset, ~offset).reshape(len(offset), offset.shape[1] * quantizer.width)


def flip_distances(quantizer: Quantizer, sums: np.ndarray) -> np.ndarray:
    """The least change of its sum that flips each query bit."""
    return _edge_offsets(quantizer, sums, 1 << quantizer.shift) + 1


@lru_cache(maxsize=4)
def _margin_lines(quantizer: Quantizer) -> np.ndarray:
    """The margins for `kernels.look_up`. A step up gives each bit the margin of the one before,
    so the positions that are whole steps apart share one line."""
    step, width = 1 << margin_fraction(quantizer.levels), quantizer.width
    falling = np.arange(-_REACH, _REACH, dtype=np.int16).reshape(-1, step)[::-1].T
    offsets = _edge_offsets(quantizer, falling, step).reshape(step, -1, width)
    lines = np.concatenate([offsets[:, :-1, 0], offsets[:, -1]], axis=1)
    return np.minimum(lines, (1 << MARGIN_BITS) - 1).astype(np.uint8)


class ByMargin:
    """Tables of a uint8 for each margin, laid out to be read with the sums."""

    def __init__(self, tables: np.ndarray) -> None:
        self._tables = tables.astype(np.uint8)
        self._lines: dict[Quantizer, np.ndarray] = {}

    def __call__(
        self, quantizer: Quantizer, sums: np.ndarray, which: np.ndarray | None = None
    ) -> np.ndarray:
        """Each query bit's entry, from the table `which[row]` or else the first."""
        if quantizer not in self._lines:
            self._lines[quantizer] = self._tables.take(_margin_lines(quantizer), axis=1)
        which = np.zeros(len(sums), dtype=np.uint8) if which is None else which
        period = quantizer.levels << margin_fraction(quantizer.levels)
        lines, mask = self._lines[quantizer], period - 1 if quantizer.wrap else -1
        return kernels.look_up(lines, which, sums, quantizer.width, quantizer.shift, mask)


def margins(quantizer: Quantizer, sums: np.ndarray) -> np.ndarray:
    """`flip_distances` as the core sees them: in fractions of a step, rounded down, capped."""
    return ByMargin(np.arange(1 << MARGIN_BITS)[None])(quantizer, sums)


def costs(quantizer: Quantizer, distances: np.ndarray) -> np.ndarray:
    """Each bit's share of t^2. The bits that one sum passes add up to the farthest one's square."""
    if quantizer.width == 1:
        return distances**2
    return distances**2 - np.maximum(distances - (1 << quantizer.shift), 0) ** 2


def agreeing(network: Network, trace: Trace) -> np.ndarray:
    """The query bits that equal the winner's. Those in which a rival differs are helpful to it."""
    return kernels.unpack(
        ~(trace.query ^ network.memory.prototypes[trace.winner]), network.query_bits
    )


def margin_distances(quantizer: Quantizer, fraction: int) -> np.ndarray:
    """The least distance that each margin with this many fraction bits can stand for."""
    margin = np.arange(1 << MARGIN_BITS, dtype=np.int64)
    return (margin << quantizer.shift >> fraction) + 1


def _margin_costs(quantizer: Quantizer) -> np.ndarray:
    return costs(quantizer, margin_distances(quantizer, margin_fraction(quantizer.levels)))


def _need_index(network: Network, trace: Trace) -> np.ndarray:
    least = trace.need >> need_shift(network.query_bits)
    return np.minimum(least, (1 << NEED_BITS) - 1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class FlipCosts:
    """radius = the larger of the global radius and scale[price](sqrt(least total))."""

    kind: ClassVar[str] = "flip_costs"

    norm: str
    lines: np.ndarray  # the global bound's two Lines
    price: np.ndarray  # uint8: which price to use, by the least need
    discount: np.ndarray  # uint8 [price, margin], in fifteenths of the price, rounded up
    scale: np.ndarray  # a Line for each price
    units: np.ndarray  # a fifteenth of each price, as a cost
    fraction: int = 0  # for the units, distances have this many fraction bits

    @staticmethod
    def discount_bits(levels: int) -> int:
        return DISCOUNT_BITS

    @staticmethod
    def discounts(quantizer: Quantizer, unit: int, fraction: int) -> np.ndarray:
        """The discount for each margin, at a price of FULL_PRICE units."""
        cost = _margin_costs(quantizer) << 2 * fraction
        return np.maximum(FULL_PRICE - cost // unit, 0)

    @staticmethod
    def margins(network: Network, trace: Trace) -> np.ndarray:
        """Those by which a row's discounts are looked up."""
        return margins(network.quantizer, trace.sums)

    @staticmethod
    def least_left(network: Network, trace: Trace, discount: np.ndarray) -> np.ndarray:
        """The least over rivals of need * FULL_PRICE less the discounts that count for them."""
        assert isinstance(network.memory, HammingMemory)
        prices = trace.needs * FULL_PRICE
        return network.memory.flips.least_left(trace.query, trace.winner, prices, discount)

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None) -> "FlipCosts":
        if codes is None:
            size, kind = (256, network.front.features), np.min_scalar_type(network.top)
            codes = np.random.RandomState(0).randint(network.top + 1, size=size, dtype=kind)
        # With a small step, even one whole unit would be too high a price.
        fraction = max(_STEP_BITS - network.quantizer.shift, 0)
        return cls._priced(network, norm, *cls._calibrate(network, codes, fraction), fraction)

    @classmethod
    def _calibrate(
        cls, network: Network, codes: np.ndarray, fraction: int
    ) -> tuple[np.ndarray, list[int]]:
        """Split the needs into equally likely bands, and find the best unit of price for each."""
        rows = max(min(_CALIBRATION_ROWS, _CALIBRATION_BITS // network.query_bits), 256)
        codes, quantizer = codes[:: max(len(codes) // rows, 1)], network.quantizer
        index = _need_index(network, network.trace(codes))
        bands = 1 << PRICE_BITS
        ends = np.sort(index)[np.arange(1, bands) * len(index) // bands]
        price = np.searchsorted(ends, np.arange(1 << NEED_BITS), side="left").astype(np.uint8)

        dearest = int(_margin_costs(quantizer)[-1]) << 2 * fraction
        tables = {}
        for unit in sorted({max(int(dearest / FULL_PRICE / 2 ** (i / 4)), 1) for i in range(64)}):
            table = cls.discounts(quantizer, unit, fraction)
            if table.max() >> cls.discount_bits(quantizer.levels) == 0:
                tables[unit] = table.astype(np.uint8)
        units = [min(tables)]
        for band in range(bands):
            members = codes[price[index] == band]
            if not len(members):
                units.append(units[-1])
                continue
            trace = network.trace(members)
            margin, reach = cls.margins(network, trace), {}
            for unit, table in tables.items():
                total = cls.least_left(network, trace, table[margin]).clip(0, GAP_MAX)
                reach[unit] = np.sqrt(total * float(unit)).sum()
            units.append(max(reach, key=reach.__getitem__))
        return price, units[1:]

    @classmethod
    def _priced(
        cls, network: Network, norm: str, price: np.ndarray, units: list[int], fraction: int
    ) -> "FlipCosts":
        l_f, one = network.front.lipschitz(norm, L2, network.top), 1 << 16 + ROOT_FRACTION
        roots = [Fraction(math.isqrt(unit << 32), one << fraction) for unit in units]
        tables = [cls.discounts(network.quantizer, unit, fraction) for unit in units]
        return cls(
            norm,
            hamming_lines(network, norm),
            price,
            np.array(tables, dtype=np.uint8),
            np.array([Line.of(root, l_f) for root in roots], dtype=np.int64),
            np.array(units, dtype=np.int64),
            fraction,
        )

    def in_norm(self, network: Network, norm: str) -> "FlipCosts":
        return self._priced(network, norm, self.price, self.units.tolist(), self.fraction)

    def check(self, network: Network) -> None:
        prices = 1 << PRICE_BITS
        require(
            network.quantizer.vsa == "bsc"
            and (self.lines.shape, self.scale.shape) == ((2, 3), (prices, 3))
            and (self.price.shape, self.discount.shape)
            == ((1 << NEED_BITS,), (prices, 1 << MARGIN_BITS))
            and self.price.dtype == self.discount.dtype == np.uint8
            and self.price.max() < prices
            and int(self.discount.max()) < 1 << self.discount_bits(network.quantizer.levels)
            and self.fraction in (0, max(_STEP_BITS - network.quantizer.shift, 0)),
            "the flip-cost tables do not match the model",
        )

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray:
        return hamming_radius(self.lines, trace)

    @cached_property
    def _discount(self) -> ByMargin:
        return ByMargin(self.discount)

    def looked_up(self, network: Network, trace: Trace, price: np.ndarray) -> np.ndarray:
        """`discount[price, margins]`, for each row."""
        return self._discount(network.quantizer, trace.sums, price)

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray:
        price = self.price[_need_index(network, trace)]
        total = self.least_left(network, trace, self.looked_up(network, trace, price))
        root = floor_sqrt(np.minimum(np.maximum(total, 0), GAP_MAX) << (2 * ROOT_FRACTION))
        _, gain, exponent = self.scale[price].T
        radius = np.minimum(root * gain >> exponent, RADIUS_MAX)
        return np.maximum(radius, self.global_radius(network, trace))
