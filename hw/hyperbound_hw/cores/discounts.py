"""BSC: each query bit's discount on the price of a flip, from how near it is to flipping."""

from typing import Any, ClassVar

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperbound.bounds.flip_costs import (
    DISCOUNT_BITS,
    MARGIN_BITS,
    NEED_BITS,
    PRICE_BITS,
    FlipCosts,
    margin_fraction,
    need_shift,
)
from hyperbound.core import widths
from hyperbound.core.design import Design, Shape
from hyperbound.network.quantizer import SHIFT_BITS

from ..logic import costs
from ..logic.arithmetic import saturate, times
from ..logic.cells import Cell, MaskedSums
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter
from .needs import summary_layout
from .ports import sums_layout
from .quantizer import edge_offsets, narrowed

MARGIN_STAGES = 4
_DISCOUNTS = 1 << (PRICE_BITS + MARGIN_BITS)
# No edge is more than 2^MARGIN_BITS from 0, so beyond twice that every margin is at its cap.
_POSITION_BITS = MARGIN_BITS + 2


def in_steps(pipe: Pipeline, total: Value, shift: Value, fraction: int) -> Value:
    """A sum over the step, with this many fraction bits. One stage, before the shifter."""
    return Cat(Const(0, fraction), pipe.reg(total)).as_signed() >> shift


def margins(pipe: Pipeline, shape: Shape, sums: Any, shift: Value) -> list[tuple[Value, Value]]:
    """Each query bit with its margin, as `flip_costs.margins` gives it, in MARGIN_STAGES."""
    fraction, offsets, found = margin_fraction(shape.levels), [], []
    for total in sums:
        position = pipe.reg(in_steps(pipe, total, shift, fraction))
        position = pipe.reg(narrowed(position, _POSITION_BITS, shape.wrap))
        offsets += edge_offsets(shape, position, fraction)
    for offset in offsets:
        if shape.wrap:
            bit, offset = ~offset[MARGIN_BITS], offset[:MARGIN_BITS]
        else:
            bit = ~offset[-1]
        margin = saturate(Mux(offset[-1], ~offset[:-1], offset[:-1]), MARGIN_BITS)
        found.append((pipe.reg(bit), pipe.reg(margin, MARGIN_BITS)))
    return found


class Price:
    """Which price a row uses, from the table `price`."""

    def __init__(self, design: Design, loader: Loader) -> None:
        self._shift = need_shift(design.shape.dim * design.shape.width)
        self._table = loader.table("price", PRICE_BITS, 1 << NEED_BITS)

    def read(self, pipe: Pipeline, need: Value) -> Value:
        """In 3 stages."""
        index = pipe.reg(saturate(need[self._shift :], NEED_BITS))
        return pipe.reg(self._table.read(pipe, index))


class Discounts(wiring.Component):
    """Goes over a row's sums once its winner and its price are known.

    Ports: `summary` takes a beat for each row and `sums` the front's beats. For each of those
    `o` gives a beat of inputs for the `cell` that sums the discounts of each rival.
    Latency: `stages` cycles. Throughput: a beat a cycle.
    """

    stages: ClassVar[int]
    constants: ClassVar[type[FlipCosts]]
    look_ups: ClassVar[int]  # in the table `discount`, for each of the cell's lanes

    @staticmethod
    def cell(design: Design) -> Cell:
        """Its weights are what the table `winner` holds too."""
        raise NotImplementedError

    @staticmethod
    def lane_cost(design: Design) -> Cost:
        """Of each of the cell's lanes, with its terms in all the rows, and less its tables."""
        raise NotImplementedError

    def _inputs(self, pipe: Pipeline, winner: Any, price: Value) -> list[Value]:
        """The cell's inputs. `winner` and `price` come MARGIN_STAGES after the sums."""
        raise NotImplementedError

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, cell = design, self.cell(design)
        self._shift = loader.register("shift", SHIFT_BITS)
        self._price = Price(design, loader)
        weights = data.ArrayLayout(cell.weight_bits, cell.lanes)
        depth = design.shape.prototypes * widths.dim_beats(design)
        self._winner = loader.table("winner", weights, depth)
        bits = self.constants.discount_bits(design.shape.levels)
        self._discounts = [
            loader.table("discount", bits, _DISCOUNTS) for _ in range(cell.lanes * self.look_ups)
        ]
        super().__init__(
            {
                "summary": In(stream.Signature(summary_layout(design))),
                "sums": In(stream.Signature(sums_layout(design))),
                "o": Out(stream.Signature(data.ArrayLayout(cell.input_bits, cell.lanes))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, beats = Module(), widths.dim_beats(self._design)
        pipe, summary = Pipeline.into(m, self.o), self.summary.payload
        valid = self.summary.valid & self.sums.valid
        beat, last = counter(m, beats, valid & pipe.advance)
        m.d.comb += [
            self.sums.ready.eq(valid & pipe.advance),
            self.summary.ready.eq(valid & pipe.advance & last),
            self.o.valid.eq(pipe.flag(valid, self.stages)),
        ]
        price = pipe.reg(self._price.read(pipe, summary.need))
        address = pipe.reg(times(pipe.reg(summary.winner), beats) + pipe.reg(beat))
        winner = pipe.reg(self._winner.read(pipe, address))
        m.d.comb += self.o.payload.eq(Cat(self._inputs(pipe, winner, price)))
        return m

    @classmethod
    def cost(cls, design: Design) -> Cost:
        shape, cell = design.shape, cls.cell(design)
        table = costs.table(cls.constants.discount_bits(shape.levels), _DISCOUNTS)
        depth = shape.prototypes * widths.dim_beats(design)
        cost = costs.table(cell.lanes * cell.weight_bits, depth)
        cost += costs.table(PRICE_BITS, 1 << NEED_BITS)
        cost += costs.shifter(widths.sum_bits(shape) + 4) * design.folding.dims
        return cost + (table * cls.look_ups + cls.lane_cost(design)) * cell.lanes


class BitDiscounts(Discounts):
    """Each query bit with, above it, its discount; that is 0 where the winner differs."""

    stages, constants, look_ups = MARGIN_STAGES + 2, FlipCosts, 1

    @staticmethod
    def cell(design: Design) -> Cell:
        folding = design.folding
        return MaskedSums(DISCOUNT_BITS, folding.dims * design.shape.width, folding.prototypes)

    @staticmethod
    def lane_cost(design: Design) -> Cost:
        term = Cost(lut=DISCOUNT_BITS, ff=BitDiscounts.cell(design).span(0)[1].bit_length() - 1)
        return Cost(lut=9, ff=16) + term * design.folding.prototypes

    def _inputs(self, pipe: Pipeline, winner: Any, price: Value) -> list[Value]:
        inputs, found = [], margins(pipe, self._design.shape, self.sums.payload, self._shift)
        for (bit, margin), own, table in zip(found, winner, self._discounts, strict=True):
            discount, agrees = table.read(pipe, Cat(margin, price)), pipe.reg(bit == own)
            inputs.append(pipe.reg(Cat(pipe.reg(bit), Mux(agrees, discount, 0))))
        return inputs
