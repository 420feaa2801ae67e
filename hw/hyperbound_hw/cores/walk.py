"""Directed intervals: `hyperbound.bounds.walk` on the chip."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperbound.base.fixed import ceil_div
from hyperbound.bounds.per_bit import HEIGHT_BITS, RUNGS
from hyperbound.bounds.walk import SPARE_BITS
from hyperbound.core import widths
from hyperbound.core.design import Design
from hyperbound.core.record import edge_sharing, id_tables, walk_period, walk_rows

from ..logic import costs
from ..logic.accumulator import Tiling
from ..logic.arithmetic import saturate, times
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link, queue, select
from ..logic.replay import Replay, replay_depth
from .crossings import Crossings, crossings_cost, step_layout
from .kinds import Part
from .per_bit_certifier import heights_layout
from .ports import codes_layout, sums_layout

_BIT = data.StructLayout({"spare": SPARE_BITS, "value": 1})
_VOTE_STAGES = 4  # from a step to its votes
_FIXED_LATENCY = 8


def _passes(design: Design) -> int:
    return ceil_div(design.shape.dim, walk_rows(design))


def _groups(design: Design) -> int:
    """The beats of sums in a full pass."""
    return walk_rows(design) // design.folding.dims


class Walk(wiring.Component):
    """Gives each of `walk_rows` query bits a counter of the votes that it can spare. Then it
    takes a step a cycle, and counts a bit down when the step turns one of its votes round.

    It has its own copy of the IDs, a feature to an address, in the tables `walk.ids` and
    `walk.mask`. `walk.edges` has the edges, and `walk.rungs` each rung's span of distances.

    Ports: `codes` and `sums` take the front's. `o` gives a beat of heights for each beat of sums.
    Latency and throughput: `walk_part`'s.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._rows, self._passes = design, walk_rows(design), _passes(design)
        shape, rows = design.shape, self._rows
        self._crossings, self._sharing = Crossings(design, loader), edge_sharing(design, rows)
        depth = self._passes * shape.features
        self._ids = [loader.table(f"walk.{name}", rows, depth) for name in id_tables(shape)]
        edges = data.ArrayLayout(shape.input_bits, rows // self._sharing)
        self._edges = loader.table("walk.edges", edges, self._passes)
        self._rungs = loader.table("walk.rungs", data.ArrayLayout(shape.input_bits, 2), RUNGS)
        super().__init__(
            {
                "codes": In(stream.Signature(codes_layout(design))),
                "sums": In(stream.Signature(sums_layout(design))),
                "o": Out(stream.Signature(heights_layout(design))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, count = self._design, self._design.shape.front["steps"]
        m.submodules.crossings = self._crossings
        link(m, self.codes, self._crossings.i)
        steps = self._crossings.o
        if self._passes > 1:
            m.submodules.replay = replay = Replay(step_layout(design), count, self._passes)
            link(m, steps, replay.i)
            steps = replay.o

        # A pass starts once its bits are staged, and its heights leave once the last ones have.
        staged, load, busy, finished, copy, full = (Signal() for _ in range(6))
        pipe, take = Pipeline(m, Const(1)), steps.valid & steps.ready
        _, last = counter(m, count, take)
        start, leave = staged & ~busy, finished & ~full
        m.d.sync += [
            load.eq(start),
            copy.eq(leave),
            busy.eq(start | (busy & ~leave)),
            steps.ready.eq(start | (steps.ready & ~(take & last))),
            finished.eq(pipe.flag(take & last, _VOTE_STAGES) | (finished & ~leave)),
        ]
        part, _ = counter(m, self._passes, take & last)
        bits = self._stage(m, staged, load)
        values = Signal(self._rows, reset_less=True)
        done = Signal(HEIGHT_BITS, reset_less=True)  # rungs
        ends_rung = pipe.flag(take & steps.payload.ends_rung, _VOTE_STAGES)
        with m.If(load):
            m.d.sync += [values.eq(Cat(bit.value for bit in bits)), done.eq(0)]
        with m.Elif(ends_rung):
            m.d.sync += done.eq(done + 1)
        lost = self._lost_votes(pipe, steps.payload, take, part, values)
        heights = [_height(m, bit.spare, load, lost[row], done) for row, bit in enumerate(bits)]
        self._send(m, heights, copy, full)
        return m

    def _group(self, m: Module, step: Value) -> tuple[Value, Value]:
        """A beat's place in its pass, and whether it ends the pass."""
        group = Signal(range(max(_groups(self._design), 2)))
        _, last = counter(m, widths.dim_beats(self._design), step)
        ends = last | (group == _groups(self._design) - 1)
        with m.If(step):
            m.d.sync += group.eq(Mux(ends, 0, group + 1))
        return group, ends

    def _stage(self, m: Module, staged: Signal, load: Value) -> list[Any]:
        """The next pass's bits, gathered while this one is walked."""
        design = self._design
        beat = data.ArrayLayout(_BIT, design.folding.dims)
        keep, kept = queue(m, beat, widths.dim_beats(design) + 2)
        pipe = Pipeline.into(m, keep)
        m.d.comb += [self.sums.ready.eq(pipe.advance), keep.valid.eq(pipe.flag(self.sums.valid))]
        for out, z in zip(keep.payload, self.sums.payload, strict=True):
            spare = pipe.reg(saturate(Mux(z[-1], ~z[1:-1], z[1:-1]), SPARE_BITS), SPARE_BITS)
            m.d.comb += out.eq(Cat(spare, pipe.reg(~z[-1])))
        take = kept.valid & ~staged
        group, ends = self._group(m, take)
        m.d.comb += kept.ready.eq(~staged)
        m.d.sync += staged.eq((take & ends) | (staged & ~load))
        bits: list[Any] = []
        for place in range(_groups(design)):
            held = Signal(beat.size, reset_less=True)
            with m.If(take & (group == place)):
                m.d.sync += held.eq(kept.payload)
            bits.extend(data.View(beat, held))
        return bits

    def _lost_votes(
        self, pipe: Pipeline, step: Any, take: Value, part: Value, values: Value
    ) -> Value:
        """For each row, whether this step turns round a vote for its bit, in _VOTE_STAGES."""
        address = pipe.reg(times(part, self._design.shape.features) + step.feature)
        ids, *masks = (table.fetch(pipe, address) for table in self._ids)
        least, beyond = self._rungs.fetch(pipe, step.rung)
        code, crosses = pipe.reg(step.code), pipe.flag(take & step.crosses)
        levels, crossed = [], []
        for edge in self._edges.read(pipe, part):
            above = code - edge
            # The distance across the edge, less one, as `walk.rungs` has it.
            between = pipe.reg(Mux(above[-1], ~above[:-1], above[:-1]))
            moves = pipe.flag(crosses & edge.any())
            crossed.append(pipe.flag(moves & (between >= least) & (between < beyond)))
            levels.append(pipe.delay(~above[-1], 2))
        level, lost = (Cat(b.replicate(self._sharing) for b in each) for each in (levels, crossed))
        for mask in masks:
            lost &= mask
        return pipe.reg(lost & ~(ids ^ level ^ values))

    def _send(self, m: Module, heights: list[Value], copy: Value, full: Signal) -> None:
        design, lanes = self._design, self._design.folding.dims
        held = [Signal(HEIGHT_BITS * lanes, reset_less=True) for _ in range(_groups(design))]
        with m.If(copy):
            m.d.sync += [own.eq(Cat(heights[n * lanes :][:lanes])) for n, own in enumerate(held)]
        # The heights wait here for the row's winner, which may need the sums of later passes.
        keep, kept = queue(m, heights_layout(design), 2 * widths.dim_beats(design))
        link(m, kept, self.o)
        pipe = Pipeline.into(m, keep)
        step = full & pipe.advance
        group, ends = self._group(m, step)
        m.d.sync += full.eq(copy | (full & ~(step & ends)))
        m.d.comb += [keep.payload.eq(pipe.reg(select(group, held))), keep.valid.eq(pipe.flag(full))]


def _height(m: Module, spare: Value, load: Value, lost: Value, done: Value) -> Value:
    """The rungs that were `done` while a bit still had a vote to spare."""
    left, sure = Signal(SPARE_BITS, reset_less=True), Signal(reset_less=True)
    height = Signal(HEIGHT_BITS, reset_less=True)
    with m.If(load):
        m.d.sync += [left.eq(spare), sure.eq(1)]
    with m.Elif(lost):
        # One less, written so that it needs no carry chain.
        m.d.sync += left.eq(left ^ Cat(left[:place] == 0 for place in range(SPARE_BITS)))
        m.d.sync += sure.eq(sure & left.any())
    with m.If(sure):
        m.d.sync += height.eq(done)
    return height


def _cost(design: Design) -> Cost:
    shape, rows, passes, lanes = (
        design.shape,
        walk_rows(design),
        _passes(design),
        design.folding.dims,
    )
    beats, edges = widths.dim_beats(design), rows // edge_sharing(design, rows)
    cost = crossings_cost(design) + Cost(lut=120 + _groups(design) + 8 * lanes, ff=100 + 12 * lanes)
    cost += costs.fetched(rows, passes * shape.features) * len(id_tables(shape))
    cost += costs.table(shape.input_bits * edges, passes) + costs.table(2 * shape.input_bits, RUNGS)
    cost += Cost(lut=3 * shape.input_bits, ff=shape.input_bits + 4) * edges
    cost += Cost(lut=SPARE_BITS + 4, ff=2 * (_BIT.size + HEIGHT_BITS + 1)) * rows
    cost += costs.fifo(_BIT.size * lanes, beats + 2) + costs.fifo(HEIGHT_BITS * lanes, 2 * beats)
    cost += costs.choice(HEIGHT_BITS * lanes, _groups(design))
    if passes > 1:
        steps = replay_depth(shape.front["steps"])
        cost += costs.ram(step_layout(design).size, steps) + Cost(lut=45, ff=30)
    return cost


def walk_part(design: Design, front: Tiling) -> Part:
    """Its latency is from the last beat of this front's sums to the last beat of heights."""
    groups, passes, beats = _groups(design), _passes(design), widths.dim_beats(design)
    period = max(walk_period(design), groups + 2)

    def arrival(beat: int) -> int:
        return beat // front.drain * max(front.beats, front.drain) + beat % front.drain

    ends = (min((part + 1) * groups, beats) - 1 for part in range(passes))
    start = max(arrival(end) + (passes - 1 - part) * period for part, end in enumerate(ends))
    latency = start - arrival(beats - 1) + walk_period(design) + beats - (passes - 1) * groups
    return Part(passes * period, latency + _FIXED_LATENCY, _cost(design))
