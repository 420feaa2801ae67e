"""The BSC certifier for thermometer codes: `hyperbound.bounds.stretches` on the chip."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Mux, Value
from amaranth.lib import data

from hyperbound.bounds.flip_costs import MARGIN_BITS
from hyperbound.bounds.stretches import POSITION_BITS, Stretches, level_bits, position_fraction
from hyperbound.core.design import Design

from ..logic.arithmetic import larger, saturate
from ..logic.cells import Cell, chain
from ..logic.compressor import Addend
from ..logic.costs import Cost
from ..logic.pipeline import Pipeline
from .discounts import MARGIN_STAGES, Discounts, in_steps
from .flip_certifier import core_with
from .quantizer import clip, narrowed


def _is_above(a: Value, b: Value) -> Value:
    """a > b. For so few bits a ripple of gates takes half the LUTs of a carry chain."""
    above = Const(0)
    for x, y in zip(a, b, strict=True):
        above = Mux(x ^ y, x, above)
    return above


@dataclass(frozen=True)
class Reaches:
    """A `Cell`, as `kernels.least_past`. An input is a sum's two starts and their discounts, and a
    weight is a prototype's two ends."""

    level_bits: int
    discount_bits: int
    lanes: int
    rows: int

    @property
    def _layout(self) -> data.StructLayout:
        level, discount = self.level_bits, self.discount_bits
        return data.StructLayout({"up": level, "down": level, "rise": discount, "fall": discount})

    @property
    def input_bits(self) -> int:
        return 2 * (self.level_bits + self.discount_bits)

    @property
    def weight_bits(self) -> int:
        return 2 * self.level_bits

    @property
    def stages(self) -> int:
        """With one lane, the accumulator's adder forms the term."""
        return self.lanes + (self.lanes > 1)

    def span(self, row: int) -> tuple[int, int]:
        return 0, self.lanes * ((1 << self.discount_bits) - 1)

    def sums(self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]) -> list[Addend]:
        now = [self._layout(value) for value in inputs]
        later = [pipe.reg(value) for value in now]
        sums = []
        for row in weights:
            terms = []
            for start, discount, ends in zip(now, later, row, strict=True):
                rises = pipe.reg(_is_above(ends[self.level_bits :], start.up))
                falls = pipe.reg(_is_above(start.down, ends[: self.level_bits]))
                terms.append(Mux(rises, discount.rise, 0) | Mux(falls, discount.fall, 0))
            sums.append(Addend(chain(pipe, terms) if self.lanes > 1 else terms[0]))
        return sums


class StretchDiscounts(Discounts):
    """For each sum, where the winner lets a stretch start above and below it, and the discounts."""

    stages, constants, look_ups = MARGIN_STAGES + 4, Stretches, 2

    @staticmethod
    def cell(design: Design) -> Cell:
        levels, folding = design.shape.levels, design.folding
        bits = level_bits(levels), Stretches.discount_bits(levels)
        return Reaches(*bits, folding.dims, folding.prototypes)

    @staticmethod
    def lane_cost(design: Design) -> Cost:
        levels, folding = design.shape.levels, design.folding
        added = Stretches.discount_bits(levels) * (folding.dims > 1)
        term = Cost(lut=level_bits(levels) + added, ff=2 + 1.2 * added)
        return Cost(lut=100, ff=130) + term * folding.prototypes

    def _inputs(self, pipe: Pipeline, winner: Any, price: Value) -> list[Value]:
        shape, inputs, price = self._design.shape, [], pipe.delay(price, 2)
        fraction, bits = position_fraction(shape.levels), level_bits(shape.levels)
        for lane, (total, ends) in enumerate(zip(self.sums.payload, winner, strict=True)):
            # Twice as far as the levels go, every margin is at its cap.
            at = narrowed(in_steps(pipe, total, self._shift, fraction), POSITION_BITS + 1, False)
            at = pipe.reg(pipe.reg(at) + (shape.levels // 2 << fraction))
            level = pipe.reg(clip(at[fraction:].as_signed(), 0, shape.levels - 1), bits)
            up = pipe.reg(larger(level, ends[:bits]))
            down = pipe.reg(Mux(level < ends[bits:], level, ends[bits:]))
            # A margin is negative only toward an end of the levels, past which nothing reaches.
            at = pipe.delay(at, 2)
            margins = Cat(Const(-1, fraction), up) - at, at - Cat(Const(0, fraction), down)
            discounts = [
                table.fetch(pipe, Cat(pipe.reg(saturate(each[:-1], MARGIN_BITS)), price))
                for each, table in zip(margins, self._discounts[2 * lane :], strict=False)
            ]
            inputs.append(Cat(pipe.delay(Cat(up, down), 3), discounts))
        return inputs


CORE = core_with(StretchDiscounts)
