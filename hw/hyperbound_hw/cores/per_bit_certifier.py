"""The BSC certifier for the record and n-gram fronts: `hyperbound.bounds.per_bit` on the chip."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperbound.base.fixed import RADIUS_FRACTION
from hyperbound.bounds.flip_costs import MARGIN_BITS
from hyperbound.bounds.per_bit import HEIGHT_BITS, LADDER_BITS, RUNGS
from hyperbound.core import widths
from hyperbound.core.design import Design
from hyperbound.core.record import walks
from hyperbound.network.quantizer import SHIFT_BITS

from ..logic import costs
from ..logic.accumulator import READ_STAGES, Accumulator, Tiling
from ..logic.arithmetic import larger, least, least_stages, saturate, times
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link, queue
from ..logic.replay import Replay
from .discounts import MARGIN_STAGES, margins
from .kinds import CertifierCore, Part
from .needs import GLOBAL_STAGES, GlobalBound, join_rows, needs_cost, needs_stages, queued_needs
from .ports import certifier_ports, sums_layout
from .tally import Votes, count_votes, counting_cost, vote_tiling

BIT = data.StructLayout({"value": 1, "height": HEIGHT_BITS})
WINNER_STAGES = 3
_PIPELINE_ALLOWANCE = 48  # cycles of fixed latency that a queue must also bridge


def bit_lanes(design: Design) -> int:
    return design.folding.dims * design.shape.width


def heights_layout(design: Design) -> data.ArrayLayout:
    return data.ArrayLayout(HEIGHT_BITS, bit_lanes(design))


def ladder_tiling(design: Design) -> Tiling:
    """For each prototype and rung, the helpful bits that are lower than the rung."""
    shape, folding, lanes = design.shape, design.folding, bit_lanes(design)
    cell = Votes(lanes, folding.prototypes * RUNGS, BIT.size, 1)
    bits = widths.dim_beats(design) * lanes
    return vote_tiling(cell, bits, shape.prototypes * RUNGS, folding.rivals * RUNGS)


def queue_depths(design: Design) -> tuple[int, int, int]:
    """Room for the bits, the needs and the summaries of all the rows in flight."""
    rows = 3 + _PIPELINE_ALLOWANCE // ladder_tiling(design).cycles
    rows += 2 * walks(design.shape)
    return rows * widths.dim_beats(design), (rows + 1) * widths.rival_beats(design), rows + 1


def radius_stages(design: Design) -> int:
    """From a row's last counts to its answer."""
    return max(3 + least_stages(design.folding.rivals), GLOBAL_STAGES) + 1


class Heights(wiring.Component):
    """Ports: `i` takes the front's beats, and `o` gives each query bit with its height, from the
    table `height`.

    Latency: at most MARGIN_STAGES + 2 cycles. Throughput: a beat a cycle.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._shape, lanes = design.shape, bit_lanes(design)
        self._shift = loader.register("shift", SHIFT_BITS)
        self._tables = [loader.table("height", HEIGHT_BITS, 1 << MARGIN_BITS) for _ in range(lanes)]
        bits = stream.Signature(data.ArrayLayout(BIT, lanes))
        super().__init__({"i": In(stream.Signature(sums_layout(design))), "o": Out(bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, stages = Pipeline.into(m, self.o), MARGIN_STAGES
        if self._shape.levels == 2:
            # The shift is MAJORITY_SHIFT, so a margin is the sum's own distance from zero.
            sizes = (Mux(z[-1], ~z[:-1], z[:-1]) for z in self.i.payload)
            found = [
                (pipe.reg(~z[-1]), pipe.reg(saturate(size, MARGIN_BITS)))
                for z, size in zip(self.i.payload, sizes, strict=True)
            ]
            stages = 1
        else:
            found = margins(pipe, self._shape, self.i.payload, self._shift)
        for out, (bit, margin), table in zip(self.o.payload, found, self._tables, strict=True):
            m.d.comb += out.eq(Cat(pipe.reg(bit), table.read(pipe, margin)))
        m.d.comb += self.i.ready.eq(pipe.advance)
        m.d.comb += self.o.valid.eq(pipe.flag(self.i.valid, stages + 1))
        return m


class PerBitCertifier(wiring.Component):
    """Once the winner is known, goes over the query again and counts, for every rival and rung,
    the helpful bits that do not withstand that rung.

    Ports: `certifier_ports`, and `sums`, which takes the front's beats. In a core that walks,
    `walked` takes another height for each bit, and the lower of the two counts.
    Latency: a row's pass through `FlipNeeds`, WINNER_STAGES, `ladder_tiling`, then `radius_stages`.
    Throughput: the memory's, since both are folded alike.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._tiling = design, ladder_tiling(design)
        lanes, tiling = bit_lanes(design), self._tiling
        self._heights, self._global = Heights(design, loader), GlobalBound(design, loader)
        self._winner = loader.table("winner", lanes, design.shape.prototypes * tiling.beats)
        tile = data.ArrayLayout(lanes, design.folding.prototypes)
        self._prototypes = loader.table("memory.0", tile, tiling.passes * tiling.beats)
        self._ladder = loader.table("ladder", LADDER_BITS, RUNGS + 1)
        ports = {**certifier_ports(design), "sums": In(stream.Signature(sums_layout(design)))}
        if walks(design.shape):
            ports["walked"] = In(stream.Signature(heights_layout(design)))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, tiling = self._design, self._tiling
        m.submodules.heights = self._heights
        counts = Accumulator(m, tiling)
        bit_depth, need_depth, row_depth = queue_depths(design)
        keep_bits, bits = queue(m, self._heights.o.payload.shape(), bit_depth)
        link(m, self.sums, self._heights.i)
        link(m, self._heights.o, keep_bits)
        needs, early, late = queued_needs(m, design, self.i, (need_depth, row_depth))
        agreeing = self._agreeing(m, bits, early)
        if tiling.passes > 1:
            m.submodules.replay = replay = Replay(bits.payload.shape(), tiling.beats, tiling.passes)
            link(m, agreeing, replay.i)
            agreeing = replay.o
        self._count(m, agreeing, counts)
        self._answer(m, counts.o, needs, late)
        return m

    def _agreeing(self, m: Module, bits: Any, summary: Any) -> Any:
        """The bits, with those in which the winner differs raised above every rung."""
        o, beats = stream.Signature(bits.payload.shape()).create(), self._tiling.beats
        pipe, valid, take = Pipeline.into(m, o), bits.valid & summary.valid, Signal()
        query = [(pipe.reg(bit.value), pipe.reg(bit.height)) for bit in bits.payload]
        if walks(self._design.shape):
            valid &= self.walked.valid
            m.d.comb += self.walked.ready.eq(take)
            both = zip(query, pipe.reg(self.walked.payload), strict=True)
            query = [(value, Mux(own < other, own, other)) for (value, own), other in both]
        m.d.comb += take.eq(valid & pipe.advance)
        beat, last = counter(m, beats, take)
        m.d.comb += [bits.ready.eq(take), summary.ready.eq(take & last)]
        m.d.comb += o.valid.eq(pipe.flag(valid, WINNER_STAGES))
        winner = self._winner.read(pipe, pipe.reg(times(summary.payload.winner, beats) + beat))
        # Past the last dimension every prototype holds 0, so no bit there is helpful.
        for lane, bit in enumerate(query):
            value, height = map(pipe.reg, bit)
            height = Mux(value == winner[lane], height, RUNGS)
            m.d.comb += o.payload[lane].eq(pipe.reg(Cat(value, height)))
        return o

    def _count(self, m: Module, bits: Any, counts: Accumulator) -> None:
        tiling, pipe = self._tiling, counts.pipe
        m.d.comb += bits.ready.eq(pipe.advance)
        take = bits.valid & pipe.advance
        _, last = counter(m, tiling.beats, take)
        address, _ = counter(m, tiling.passes * tiling.beats, take)
        tile = pipe.reg(self._prototypes.read(pipe, address))
        query = pipe.delay(bits.payload, READ_STAGES)
        votes = []
        for lane, bit in enumerate(query):
            weak = pipe.reg(Cat(bit.height <= rung for rung in range(RUNGS)))
            differs = pipe.reg(Cat(own[lane] for own in tile) ^ bit.value.replicate(len(tile)))
            votes.append(Cat(one.replicate(RUNGS) for one in differs) & weak.replicate(len(tile)))
        count_votes(counts, votes, bits.valid, last)

    def _answer(self, m: Module, counts: Any, needs: Any, summaries: Any) -> None:
        design, pipe = self._design, Pipeline.into(m, self.o)
        valid, last = join_rows(pipe, design, counts, needs, summaries)
        summary = summaries.payload
        highest: list[Value] = []
        for lane, entry in enumerate(needs.payload):
            helpful = (counts.payload[lane * RUNGS + rung][:-1] for rung in range(RUNGS))
            withstood = pipe.reg(Cat((count < entry.need) | ~entry.rival for count in helpful))
            highest.append(pipe.reg(sum(withstood), HEIGHT_BITS))
        height, done = least(pipe, highest, pipe.flag(valid, 2), pipe.delay(last, 2))
        stages, so_far = radius_stages(design), 3 + least_stages(design.folding.rivals)
        changes = pipe.delay(self._ladder.read(pipe, height), stages - 1 - so_far)
        floor = self._global.radius(pipe, pipe.delay(summary.need, stages - 1 - GLOBAL_STAGES))
        radius = larger(Cat(Const(0, RADIUS_FRACTION), changes), floor)
        m.d.comb += [
            self.o.payload.radius.eq(pipe.reg(radius)),
            self.o.payload.gap.eq(pipe.delay(summary.gap, stages)),
            self.o.payload.label.eq(pipe.delay(summary.label, stages)),
            self.o.valid.eq(pipe.flag(done, stages - so_far + 1)),
        ]


def _cost(design: Design) -> Cost:
    shape, folding = design.shape, design.folding
    tiling, bit = ladder_tiling(design), BIT.size
    lanes, gap, sums = tiling.cell.lanes, widths.gap_bits(design), widths.sum_bits(shape)
    summary, tile = 2 * (gap + widths.index_bits(shape)), lanes * folding.prototypes
    bit_depth, need_depth, row_depth = queue_depths(design)
    cost = counting_cost(tiling) + costs.replay(tiling)
    cost += costs.fifo(bit * lanes, bit_depth) + costs.fifo(summary, row_depth) * 2
    cost += costs.fifo((gap + 1) * folding.rivals, need_depth)
    cost += costs.table(lanes, shape.prototypes * tiling.beats)
    cost += costs.table(tile, tiling.passes * tiling.beats) + Cost(lut=tile, ff=2 * tile)
    cost += (costs.table(HEIGHT_BITS, 1 << MARGIN_BITS) + Cost(lut=RUNGS + 20, ff=50)) * lanes
    cost += costs.shifter(sums + 4) * (folding.dims * (shape.levels > 2))
    return (
        cost + Cost(lut=RUNGS * 8 + 20, ff=24) * folding.rivals + Cost(lut=3 * summary + 60, ff=100)
    )


def _part(design: Design) -> Part:
    tiling = ladder_tiling(design)
    latency = widths.rival_beats(design) + needs_stages(design) + WINNER_STAGES
    latency += tiling.beats - 1 + tiling.latency + radius_stages(design)
    return Part(tiling.cycles, latency, needs_cost(design) + _cost(design))


CORE = CertifierCore(PerBitCertifier, _part, lambda shape: ("sums",))
