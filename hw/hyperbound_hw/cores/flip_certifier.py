"""The BSC certifier: `hyperbound.bounds.flip_costs` on the chip."""

from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from hyperbound.base.fixed import GAP_BITS
from hyperbound.bounds.flip_costs import (
    DISCOUNT_BITS,
    NEED_BITS,
    PRICE_BITS,
    ROOT_FRACTION,
)
from hyperbound.bounds.line import GAIN_BITS
from hyperbound.core import widths
from hyperbound.core.design import Design

from ..logic import costs
from ..logic.arithmetic import (
    LINE,
    MULTIPLY_STAGES,
    SCALE_STAGES,
    excess,
    larger,
    least,
    least_stages,
    multiply,
    root,
    root_stages,
    saturate,
    scale,
)
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.matvec import MatVec, Tiling
from ..logic.pipeline import Pipeline, link, queue
from .discounts import BitDiscounts, Discounts, Price
from .kinds import CertifierCore, Part
from .needs import GLOBAL_STAGES, GlobalBound, join_rows, needs_cost, needs_stages, queued_needs
from .ports import certifier_ports, sums_layout

_PIPELINE_ALLOWANCE = 48  # cycles of fixed latency that a queue must also bridge


def helpful_tiling(kind: type[Discounts], design: Design) -> Tiling:
    """For each prototype, the sum of the discounts that count for it."""
    cell, beats, folding = kind.cell(design), widths.dim_beats(design), design.folding
    bits = (beats * cell.span(0)[1]).bit_length() + 1
    outputs = design.shape.prototypes, folding.rivals, bits
    return Tiling(cell, beats * cell.lanes, *outputs, biased=False)


def queue_depths(tiling: Tiling) -> tuple[int, int, int]:
    """Room for the sums, the needs and the summaries of all the rows in flight."""
    rows = 4 + (_PIPELINE_ALLOWANCE + tiling.stages) // tiling.cycles
    return rows * tiling.beats, rows * tiling.out_beats, rows


def root_bits(design: Design) -> int:
    return min(widths.gap_bits(design) + DISCOUNT_BITS, GAP_BITS) + 2 * ROOT_FRACTION


def radius_stages(design: Design) -> int:
    """From a row's last sums of discounts to its answer."""
    total = 3 + least_stages(design.folding.rivals)
    return total + root_stages(root_bits(design)) + MULTIPLY_STAGES + SCALE_STAGES + 1


class FlipCertifier(wiring.Component):
    """Once the winner is known, goes over the query again and adds up, for every rival, the
    discounts of its helpful bits, which a `kind` of `Discounts` gives.

    Ports: `certifier_ports`, and `sums`, which takes the front's beats.
    Latency: `FlipNeeds`, `Discounts` and `helpful_tiling`, then `radius_stages`.
    Throughput: the memory's, since both are folded alike.
    """

    def __init__(self, kind: type[Discounts], design: Design, loader: Loader) -> None:
        self._design, self._tiling = design, helpful_tiling(kind, design)
        self._discounts = kind(design, loader)
        self._helpful = MatVec("helpful", self._tiling, loader)
        self._price, self._global = Price(design, loader), GlobalBound(design, loader)
        self._scale = loader.table("scale", LINE, 1 << PRICE_BITS)
        sums = In(stream.Signature(sums_layout(design)))
        super().__init__({**certifier_ports(design), "sums": sums})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, discounts, helpful = self._design, self._discounts, self._helpful
        m.submodules.discounts, m.submodules.helpful = discounts, helpful
        sum_depth, need_depth, row_depth = queue_depths(self._tiling)
        keep_sums, sums = queue(m, sums_layout(design), sum_depth)
        link(m, self.sums, keep_sums)
        needs, early, late = queued_needs(m, design, self.i, (need_depth, row_depth))
        link(m, sums, discounts.sums)
        link(m, early, discounts.summary)
        link(m, discounts.o, helpful.i)

        pipe = Pipeline.into(m, self.o)
        valid, last = join_rows(pipe, design, helpful.o, needs, late)
        totals = []
        for entry, saved in zip(pipe.reg(needs.payload), pipe.reg(helpful.o.payload), strict=True):
            full = pipe.reg(Cat(Const(0, DISCOUNT_BITS), entry.need) - entry.need)[:-1]
            total = pipe.reg(excess(full, pipe.reg(saved[:-1])))
            totals.append(Cat(total, pipe.delay(~entry.rival, 2)))
        total, done = least(pipe, totals, pipe.flag(valid, 3), pipe.delay(last, 3))
        stages = 3 + least_stages(design.folding.rivals)
        self._answer(pipe, total[:-1], done, pipe.delay(late.payload, stages))
        return m

    def _answer(self, pipe: Pipeline, total: Value, done: Value, summary: Any) -> None:
        square = Cat(Const(0, 2 * ROOT_FRACTION), saturate(total, GAP_BITS))
        rooted = root_stages(len(square))
        price = pipe.delay(self._price.read(pipe, summary.need), rooted - 4)
        constants = self._scale.read(pipe, price)
        product = multiply(
            pipe, root(pipe, square), constants.gain, self._design.folding.factor_bits
        )
        radius = scale(pipe, product, pipe.delay(constants.exponent, MULTIPLY_STAGES))
        stages = rooted + MULTIPLY_STAGES + SCALE_STAGES
        floor = self._global.radius(pipe, pipe.delay(summary.need, stages - GLOBAL_STAGES))
        pipe.m.d.comb += [
            self.o.payload.radius.eq(pipe.reg(larger(radius, floor))),
            self.o.payload.gap.eq(pipe.delay(summary.gap, stages + 1)),
            self.o.payload.label.eq(pipe.delay(summary.label, stages + 1)),
            self.o.valid.eq(pipe.flag(done, stages + 1)),
        ]


def _part(kind: type[Discounts], design: Design) -> Part:
    shape, folding, tiling = design.shape, design.folding, helpful_tiling(kind, design)
    gap, sums = widths.gap_bits(design), widths.sum_bits(shape)
    summary, root = 2 * (gap + widths.index_bits(shape)), root_bits(design) // 2
    sum_depth, need_depth, row_depth = queue_depths(tiling)
    cost = needs_cost(design) + kind.cost(design) + costs.matvec(tiling)
    cost += costs.fifo(sums * folding.dims, sum_depth) + costs.fifo(summary, row_depth) * 2
    cost += costs.fifo((gap + 1) * folding.rivals, need_depth)
    cost += costs.table(PRICE_BITS, 1 << NEED_BITS)
    cost += Cost(lut=2.5 * gap + 10, ff=5 * gap) * folding.rivals
    cost += costs.minimum(gap + 5, folding.rivals) + costs.shifter(root + 16)
    cost += Cost(lut=root * (root + 6) + 3 * summary + 100, ff=root * (root + 6) + 200)
    cost += costs.product(root, GAIN_BITS, folding.factor_bits)
    latency = widths.rival_beats(design) + needs_stages(design) + kind.stages
    latency += tiling.beats - 1 + tiling.latency + radius_stages(design)
    return Part(tiling.cycles, latency, cost)


def core_with(kind: type[Discounts]) -> CertifierCore:
    return CertifierCore(
        partial(FlipCertifier, kind), partial(_part, kind), lambda shape: ("sums",)
    )


CORE = core_with(BitDiscounts)
