"""The record front's certifier: `hyperbound.bounds.edges` on the chip."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In

from hyperbound.base.fixed import RADIUS_BITS, RADIUS_FRACTION
from hyperbound.bounds.edges import PASSED_BITS, WIDTH_BITS
from hyperbound.bounds.line import GAIN_BITS
from hyperbound.core import widths
from hyperbound.core.certifiers import rung_lanes
from hyperbound.core.design import Design, Shape
from hyperbound.core.record import walks

from ..logic import costs
from ..logic.accumulator import Accumulator
from ..logic.arithmetic import LINE, LINE_STAGES, excess, larger, line, product, saturate
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link, queue, tree_stages
from . import pair_certifier, per_bit_certifier, quantizer
from .kinds import CertifierCore, Part
from .memory import memory_tiling
from .needs import needs_stages
from .ports import certifier_ports, codes_layout, sums_layout
from .record import nearer_depth, nearer_tiling, record_tiling
from .search import search_stages
from .tally import count_votes
from .walk import Walk, walk_part


def _inner(shape: Shape) -> CertifierCore:
    return pair_certifier.CORE if shape.vsa == "map" else per_bit_certifier.CORE


def distance_stages(design: Design) -> int:
    """From a row's last rungs to its answer."""
    return max(5 + tree_stages(rung_lanes(design)), LINE_STAGES) + 1


class EdgeCertifier(wiring.Component):
    """Counts the features near an edge while a row passes through the other stages, and then turns
    the inner certifier's number of crossings into a distance. If the core has a `Walk`, that gives
    the inner certifier its heights.

    Ports: `certifier_ports`; `codes`, which takes the front's; and for BSC, `sums`.
    Latency: the inner certifier's and `_wait_for_walk`, a cycle for each beat of rungs, and
    `distance_stages`.
    Throughput: the inner certifier's, since the rungs take no more beats than the sums.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._tiling = design, nearer_tiling(design)
        shape, tiling = design.shape, self._tiling
        self._inner = _inner(shape).component(design, loader)
        self._walk = Walk(design, loader) if walks(shape) else None
        # With one bit every code is next to its edge, and there is nothing to count.
        lanes = design.folding.features if shape.input_bits > 1 else 0
        self._passed = [
            loader.table("passed", PASSED_BITS, 1 << shape.input_bits) for _ in range(lanes)
        ]
        widths = data.ArrayLayout(WIDTH_BITS, tiling.out_lanes)
        self._widths = loader.table("widths", widths, tiling.out_beats)
        self._line, self._at_once = loader.register("linear", LINE), loader.register("at_once", 1)
        ports = {**certifier_ports(design), "codes": In(stream.Signature(codes_layout(design)))}
        if shape.vsa == "bsc":
            ports["sums"] = In(stream.Signature(sums_layout(design)))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.inner = inner = self._inner
        link(m, self.i, inner.i)
        codes = self.codes
        if walk := self._walk:
            m.submodules.walk, codes = walk, stream.Signature(codes.payload.shape()).create()
            link(m, self.codes, codes, walk.codes)
            link(m, self.sums, inner.sums, walk.sums)
            link(m, walk.o, inner.walked)
        elif self._design.shape.vsa == "bsc":
            link(m, self.sums, inner.sums)
        # An answer waits here for all its rungs, so that the inner certifier need not.
        keep, answers = queue(m, inner.o.payload.shape(), 2)
        link(m, inner.o, keep)
        nearer, tiling, answer = self._nearer(m, codes), self._tiling, answers.payload

        pipe, valid = Pipeline.into(m, self.o), answers.valid & nearer.valid
        take, split = valid & pipe.advance, self._design.folding.factor_bits
        beat, last = counter(m, tiling.out_beats, take)
        m.d.comb += [nearer.ready.eq(take), answers.ready.eq(take & last)]
        crossings = pipe.reg(
            answer.radius[RADIUS_FRACTION:] + answer.radius[:RADIUS_FRACTION].any()
        )
        widths, terms = pipe.delay(self._widths.read(pipe, beat), 2), []
        for count, width in zip(pipe.reg(nearer.payload), widths, strict=True):
            left = pipe.reg(excess(crossings, count[:-1]))
            left = pipe.reg(Mux(self._at_once, left.any(), left))
            terms.append(pipe.reg(product(left, width, in_luts=not split)))
        part, summed = pipe.tree(terms, lambda a, b: a + b), 4 + tree_stages(len(terms))
        # The widths add up to a code, so the total is no wider than one term.
        total, first = Signal(len(terms[0]), reset_less=True), Signal(init=1)
        ends = pipe.delay(last, summed)
        with m.If(pipe.advance & pipe.flag(valid, summed)):
            m.d.sync += [total.eq(Mux(first, 0, total) + part), first.eq(ends)]

        stages = distance_stages(self._design)
        reached = saturate(Cat(Const(0, RADIUS_FRACTION), total), RADIUS_BITS)
        linear = line(pipe, pipe.delay(answer.radius, stages - 1 - LINE_STAGES), self._line, split)
        radius = larger(pipe.delay(reached, stages - 2 - summed), linear)
        m.d.comb += [
            self.o.payload.radius.eq(pipe.reg(radius)),
            self.o.payload.gap.eq(pipe.delay(answer.gap, stages)),
            self.o.payload.label.eq(pipe.delay(answer.label, stages)),
            self.o.valid.eq(pipe.flag(valid & last, stages)),
        ]
        return m

    def _nearer(self, m: Module, codes: Any) -> Any:
        """A stream of each row's counts, `rung_lanes` to a beat."""
        design, tiling = self._design, self._tiling
        if not self._passed:
            none = stream.Signature(data.ArrayLayout(2, 1)).create()
            m.d.comb += [none.valid.eq(1), codes.ready.eq(1)]
            return none
        counts = Accumulator(m, tiling)
        keep, kept = queue(m, counts.o.payload.shape(), nearer_depth(design))
        link(m, counts.o, keep)
        pipe = counts.pipe
        m.d.comb += codes.ready.eq(pipe.advance)
        _, last = counter(m, tiling.beats, codes.valid & pipe.advance)
        used = design.shape.features - (tiling.beats - 1) * design.folding.features
        passed, padding = [], pipe.reg(last)
        for lane, (table, code) in enumerate(zip(self._passed, codes.payload, strict=True)):
            rungs = table.read(pipe, code)
            passed.append(rungs if lane < used else Mux(padding, (1 << PASSED_BITS) - 1, rungs))
        votes = [pipe.reg(Cat(own <= rung for rung in range(tiling.outputs))) for own in passed]
        count_votes(counts, votes, codes.valid, last)
        return kept


def _cost(design: Design) -> Cost:
    """Without the counting of features, which is folded like the front and is part of `record`."""
    tiling = nearer_tiling(design)
    gap, lanes = widths.gap_bits(design), tiling.out_lanes
    cost = (
        costs.product(RADIUS_BITS, GAIN_BITS, design.folding.factor_bits)
        + costs.shifter(40)
        + costs.fifo(gap + 32, 2)
        + Cost(lut=gap + 150, ff=200)
    )
    cost += costs.table(WIDTH_BITS * lanes, tiling.out_beats)
    cost += Cost(lut=60, ff=80) * lanes
    if design.folding.lut_certifier:
        return cost + costs.product(RADIUS_BITS - RADIUS_FRACTION + 2, WIDTH_BITS, 0) * lanes
    return cost + costs.cascade(2) * (lanes // 2) + Cost(dsp=lanes % 2)


def _wait_for_walk(design: Design) -> int:
    """How much later the inner certifier's last beat of heights is there than it could be taken."""
    if not walks(design.shape):
        return 0
    winner = quantizer.STAGES + memory_tiling(design).latency + search_stages(design)
    winner += widths.rival_beats(design) + needs_stages(design)
    walked = walk_part(design, record_tiling(design)).latency
    return max(walked - winner - widths.dim_beats(design), 0)


def _part(design: Design) -> Part:
    inner = _inner(design.shape).part(design)
    tiling = nearer_tiling(design)
    latency = inner.latency + _wait_for_walk(design) + tiling.out_beats + distance_stages(design)
    cost = inner.cost + _cost(design)
    return Part(inner.cycles, latency, cost)


CORE = CertifierCore(EdgeCertifier, _part, lambda shape: ("codes", *_inner(shape).taps(shape)))
