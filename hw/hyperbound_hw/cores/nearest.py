"""Finds each row's few nearest rivals, for the in-range certifier."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import Out

from hyperbound.bounds.graded_pairs import grade_bits
from hyperbound.bounds.in_range import REFINED
from hyperbound.bounds.pairs import PAIR_GAIN_BITS
from hyperbound.core import widths
from hyperbound.core.design import Design

from ..logic.arithmetic import least, least_stages
from ..logic.costs import Cost, delay
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, stage_ports, tree_stages
from .graded_certifier import GRADE_STAGES, GradedTable
from .kinds import Part
from .pair_certifier import PRODUCT_STAGES, pair_products
from .ports import rivals_layout

SLOTS = REFINED + 1
_STAGES = GradedTable.stages + PRODUCT_STAGES


def near_layout(design: Design) -> data.StructLayout:
    """A rival. The fields from `product` on order them."""
    return data.StructLayout(
        {
            "index": widths.index_bits(design.shape),
            "grade": grade_bits(design.shape.prototypes),
            "product": widths.gap_bits(design) + PAIR_GAIN_BITS,
            "harmless": 1,
        }
    )


def summary_layout(design: Design) -> data.StructLayout:
    label = widths.index_bits(design.shape)
    return data.StructLayout({"gap": widths.gap_bits(design), "label": label})


class _List:
    """SLOTS rivals in order, the nearest first."""

    def __init__(self, layout: data.StructLayout) -> None:
        self._key = layout["product"].offset
        self._values = [Signal(layout.size - 1, reset_less=True) for _ in range(SLOTS)]
        self.cells = [Cat(value, Signal(name="harmless", init=1)) for value in self._values]

    def drive(self, m: Module, step: Value, new: Value, shifts: Value, shifted: Value) -> None:
        """In each `step`, take `new` in its place; or, if it `shifts`, `shifted` in front."""
        moves = [shifts | (new[self._key :] < cell[self._key :]) for cell in self.cells]
        for place, cell in enumerate(self.cells):
            pushed, before = (
                (moves[place - 1], self.cells[place - 1]) if place else (shifts, shifted)
            )
            with m.If(step & moves[place]):
                m.d.sync += cell.eq(Mux(pushed, before, new))


class Nearest(wiring.Component):
    """Each lane keeps a list of its own. After a row the lists pass, end to end, through the first,
    which is then left with the nearest of all. That also empties them.

    Ports: `i` takes the search's beats. `o` gives a row's SLOTS nearest rivals, the farthest first
    and with the winner's index in place of its own. `summary` gives the row's gap and label before
    that; its `ready` must not wait on `valid`.
    Latency and throughput: `nearest_part`'s.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._table = design, GradedTable(design, loader)
        ports = stage_ports(rivals_layout(design), near_layout(design))
        super().__init__({**ports, "summary": Out(stream.Signature(summary_layout(design)))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, lanes, layout = self._design, self._design.folding.rivals, near_layout(self._design)
        emptying, rivals, valid = Signal(), self.i.payload, self.i.valid
        pipe = Pipeline(m, ~emptying & self.summary.ready)
        m.d.comb += self.i.ready.eq(pipe.advance)
        _, last = counter(m, widths.rival_beats(design), valid & pipe.advance)
        gap, _ = least(pipe, list(rivals.gap), valid, last)
        grades = self._table.grades(pipe, rivals, valid & pipe.advance)
        pairs = self._table.pairs(pipe, grades)
        products = pair_products(pipe, design, pipe.delay(rivals, GradedTable.stages), pairs)

        take, last = pipe.flag(valid, _STAGES) & pipe.advance, pipe.delay(last, _STAGES)
        first, winner = Signal(layout["index"].width), Signal.like(rivals.winner, reset_less=True)
        m.d.comb += [
            self.summary.valid.eq(take & last),
            self.summary.payload.gap.eq(pipe.delay(gap, _STAGES - least_stages(lanes))),
            self.summary.payload.label.eq(pipe.delay(rivals.label, _STAGES)),
        ]
        late_winner = pipe.delay(rivals.winner, _STAGES)
        with m.If(take):
            m.d.sync += [first.eq(Mux(last, 0, first + lanes)), winner.eq(late_winner)]
            m.d.sync += emptying.eq(last)

        moving = Signal()
        slot, ends_list = counter(m, SLOTS, moving)
        _, giving = counter(m, lanes, moving & ends_list)
        m.d.comb += moving.eq(emptying & (~giving | self.o.ready))
        with m.If(moving & ends_list & giving):
            m.d.sync += emptying.eq(0)

        lists = [_List(layout) for _ in range(lanes)]
        for lane, own in enumerate(lists):
            grade = pipe.delay(grades[lane], _STAGES - GRADE_STAGES)
            new = Cat((first + lane)[: len(first)], grade, products[lane])
            behind = lists[lane + 1].cells[-1] if lane + 1 < lanes else Cat(new[:-1], Const(1))
            if lane:
                own.drive(m, take | moving, new, emptying, behind)
            else:
                new = Mux(emptying, behind, new)
                own.drive(m, take | moving, new, emptying & giving, new)
        m.d.comb += [self.o.payload.eq(lists[0].cells[-1]), self.o.valid.eq(emptying & giving)]
        with m.If(slot == 0):
            m.d.comb += self.o.payload.index.eq(winner)
        return m


def nearest_part(design: Design) -> Part:
    """Without `pair_certifier.shared_cost`. The latency is to a row's first rival."""
    lanes, beats, layout = design.folding.rivals, widths.rival_beats(design), near_layout(design)
    cell = Cost(lut=layout.size + 0.8 * layout["product"].width, ff=layout.size)
    lane = cell * SLOTS + delay(layout["grade"].width, _STAGES - GRADE_STAGES) + Cost(lut=8)
    cost = GradedTable.cost(design) + lane * lanes + Cost(lut=50 + tree_stages(lanes), ff=40)
    return Part(beats + SLOTS * lanes, beats + _STAGES + SLOTS * (lanes - 1), cost)
