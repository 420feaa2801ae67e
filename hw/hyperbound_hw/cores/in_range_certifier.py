"""`hyperbound.bounds.in_range` on the chip."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In

from hyperbound.base.fixed import RADIUS_BITS, RADIUS_MAX
from hyperbound.bounds import in_range as bound
from hyperbound.bounds.graded_pairs import grade_bits
from hyperbound.bounds.line import EXPONENT_BITS
from hyperbound.core.design import Design, Folding, Shape

from ..logic import costs
from ..logic.arithmetic import (
    LINE,
    MULTIPLY_STAGES,
    larger,
    least,
    multiply,
    saturate,
    scale,
    times,
)
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link, queue, select, tree_stages
from .graded_certifier import FETCH_STAGES
from .kinds import CertifierCore, Part
from .memory import memory_tiling
from .nearest import SLOTS, Nearest, nearest_part, summary_layout
from .pair_certifier import GRID_STAGES, grid_radius, shared_cost
from .ports import certifier_ports, codes_layout
from .rooms import Rooms, chunks, queue_cost

_MOST_LANES = 128
_SUMMARIES = 32
_JOB_STAGES = FETCH_STAGES + 2
_READ_STAGES = 1 + FETCH_STAGES
_TERM_STAGES = 3
_BOOST_STAGES = 2 * MULTIPLY_STAGES + 1 + FETCH_STAGES + 1


def _job_layout(design: Design) -> data.StructLayout:
    """A near rival: its pair's radius, and the address of its points. A row's first job reads the
    winner's points, and is not `refined`."""
    return data.StructLayout(
        {
            "radius": RADIUS_BITS,
            "grade": grade_bits(design.shape.prototypes),
            "refined": 1,
            "tariff": range(bound.TARIFFS),
            "address": range(design.shape.prototypes * chunks(design)),
        }
    )


def _sum_stages(design: Design) -> int:
    """From the issue of a job's last chunk to its total."""
    return _READ_STAGES + _TERM_STAGES + tree_stages(design.folding.ranged) + 1


def _ring(m: Module, step: Value, shape: Any) -> list[Any]:
    """A register for each slot. The caller fills the first, and the last has the slot in turn."""
    registers = [Signal(shape, name="ring", reset_less=True) for _ in range(SLOTS)]
    with m.If(step):
        m.d.sync += [later.eq(earlier) for earlier, later in pairwise(registers)]
    return registers


def _square(value: Value) -> Value:
    """As a table, a LUT for each bit. A product would take a DSP block."""
    size = 1 << len(value)
    tables = [sum((n * n >> bit & 1) << n for n in range(size)) for bit in range(2 * len(value))]
    return Cat(Const(table, size).bit_select(value, 1) for table in tables)


class InRangeCertifier(wiring.Component):
    """Takes a row's features `folding.ranged` at a time. Each such chunk meets the points of the
    winner and then of each near rival, one a cycle, and every rival has a sum of its own.

    Ports: `certifier_ports`, and `codes`, which takes the front's.
    Latency: `_part`'s. Throughput: a row in SLOTS cycles for each chunk, or `Nearest`'s if slower.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, count = design, design.shape.prototypes
        self._nearest, self._rooms = Nearest(design, loader), Rooms(design, loader)
        points = data.ArrayLayout(bound.POINT_BITS, design.folding.ranged)
        self._points = loader.table("points", points, count * chunks(design))
        self._need = loader.table("need", bound.NEED_BITS, 1 << grade_bits(count))
        self._weight = loader.table("weight", bound.WEIGHT_BITS, 1 << grade_bits(count))
        self._boosts = loader.table("boosts", bound.BOOST_BITS, 1 << bound.SHARE_BITS)
        self._squares = loader.register("squares", 1)
        self._exponent = loader.register("exponent", EXPONENT_BITS)
        self._grid = loader.register("grid", LINE)
        codes = In(stream.Signature(codes_layout(design)))
        super().__init__({**certifier_ports(design), "codes": codes})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, rooms = self._design, self._rooms
        m.submodules.nearest, m.submodules.rooms = self._nearest, rooms
        keep, summaries = queue(m, summary_layout(design), _SUMMARIES)
        link(m, self.i, self._nearest.i)
        link(m, self._nearest.summary, keep)
        link(m, self.codes, rooms.i)
        jobs = self._jobs(m)

        answer, answers = queue(m, self.o.payload.shape(), 2)
        link(m, answers, self.o)

        reading, first = Signal(), Signal(init=1)
        pipe = Pipeline(m, answer.ready & (rooms.o.valid | ~reading))
        valid = jobs.valid | ~first
        step = valid & pipe.advance
        slot, ends_chunk = counter(m, SLOTS, step)
        chunk, last = counter(m, chunks(design), step & ends_chunk)
        ring = _ring(m, step, jobs.payload.shape())
        job = jobs.payload.shape()(Mux(first, jobs.payload, ring[-1]))
        m.d.comb += jobs.ready.eq(first & pipe.advance)
        with m.If(step):
            m.d.sync += [ring[0].eq(job), first.eq(Mux(ends_chunk, last, first))]

        points = self._points.fetch(pipe, pipe.reg(job.address + chunk, len(job.address)))
        m.d.comb += reading.eq(pipe.flag(valid, _READ_STAGES))
        m.d.comb += rooms.o.ready.eq(reading & pipe.advance & pipe.delay(ends_chunk, _READ_STAGES))
        is_winner = reading & pipe.delay(slot == 0, _READ_STAGES)
        tariff = pipe.delay(job.tariff, _READ_STAGES)
        terms = [
            self._term(pipe, point, room, tariff, is_winner)
            for point, room in zip(points, rooms.o.payload, strict=True)
        ]
        part, stages = pipe.tree(terms, lambda a, b: a + b), _sum_stages(design)
        adding = pipe.flag(reading, stages - 1 - _READ_STAGES) & pipe.advance
        totals = _ring(m, adding, bound.lost_bits(design.shape.features))
        before = Mux(pipe.delay(first, stages - 1), 0, totals[-1])
        with m.If(adding):
            m.d.sync += totals[0].eq(before + part)

        radius = self._boosted(pipe, totals[0], pipe.delay(job, stages - FETCH_STAGES))
        stages += _BOOST_STAGES
        early = stages + 1 - GRID_STAGES
        ends_row = pipe.flag(valid & last & ends_chunk, early)
        # A row's summary is always there before its jobs.
        m.d.comb += summaries.ready.eq(ends_row & pipe.advance)
        nearest, done = least(
            pipe, [radius], pipe.flag(valid & last, stages), pipe.delay(ends_row, stages - early)
        )
        on_grid = grid_radius(pipe, design, summaries.payload.gap, self._grid)
        summary = pipe.delay(summaries.payload, GRID_STAGES)
        m.d.comb += [
            answer.payload.radius.eq(larger(nearest, on_grid)),
            answer.payload.gap.eq(summary.gap),
            answer.payload.label.eq(summary.label),
            answer.valid.eq(done & pipe.advance),
        ]
        return m

    def _jobs(self, m: Module) -> Any:
        """A stream of the near rivals as jobs, _JOB_STAGES and a cycle later."""
        source, near = self._nearest.o, self._nearest.o.payload
        keep, jobs = queue(m, _job_layout(self._design), SLOTS)
        pipe = Pipeline.into(m, keep)
        m.d.comb += source.ready.eq(pipe.advance)
        slot, _ = counter(m, SLOTS, source.valid & pipe.advance)
        radius, need = scale(pipe, near.product, self._exponent), self._need.fetch(pipe, near.grade)
        short = pipe.reg(Cat(radius <= need[tariff:] for tariff in range(bound.TARIFFS - 1)))
        harmless = pipe.delay(near.harmless, FETCH_STAGES)
        index = pipe.delay(near.index, _JOB_STAGES - 1)
        m.d.comb += [
            keep.payload.radius.eq(pipe.delay(Mux(harmless, RADIUS_MAX, radius), 2)),
            keep.payload.grade.eq(pipe.delay(near.grade, _JOB_STAGES)),
            keep.payload.refined.eq(pipe.delay((slot != 0) & ~near.harmless, _JOB_STAGES)),
            keep.payload.tariff.eq(pipe.reg(sum(short))),
            keep.payload.address.eq(pipe.reg(times(index, chunks(self._design)))),
            keep.valid.eq(pipe.flag(source.valid, _JOB_STAGES)),
        ]
        return jobs

    def _term(
        self, pipe: Pipeline, point: Value, room: Any, tariff: Value, is_winner: Value
    ) -> Value:
        """One feature's part of the sum, in _TERM_STAGES."""
        bits, fraction = bound.POINT_BITS, bound.TARIFF_FRACTION
        # Toward the lower end, complements make the same difference serve.
        point, own = point ^ (~room.upper).replicate(bits), Signal(bits, reset_less=True)
        with pipe.m.If(pipe.advance & is_winner):
            pipe.m.d.sync += own.eq(point)
        pull = pipe.reg(Cat(~own, Const(1)) + point, bits + 1).as_signed()  # less a step
        costs = [room.room << n for n in range(bound.TARIFFS - 1)]
        too_dear = pipe.reg(
            select(tariff, [*(cost[fraction + bits :].any() for cost in costs), room.room.any()])
        )
        cost = (room.room << tariff)[: fraction + bits]
        cost = pipe.reg(Cat(cost[:fraction].any(), cost[fraction:]))  # with a bit to round it up
        beyond = (Cat(Const(0, 1), pull).as_signed() - cost)[1:]
        beyond = pipe.reg(Mux(too_dear | beyond[-1], 0, beyond[:bits]), bits)
        return pipe.reg(Mux(self._squares, _square(beyond), beyond << bound.LINEAR_SHIFT), 2 * bits)

    def _boosted(self, pipe: Pipeline, lost: Value, job: Any) -> Value:
        """A job's radius, _BOOST_STAGES after `lost`, which comes FETCH_STAGES after the job."""
        shift, split = (
            bound.share_shift(self._design.shape.features),
            self._design.folding.factor_bits,
        )
        share = multiply(pipe, lost, self._weight.fetch(pipe, job.grade), split)[shift:]
        refined = pipe.delay(job.refined, FETCH_STAGES + MULTIPLY_STAGES)
        share = pipe.reg(Mux(refined, saturate(share, bound.SHARE_BITS), 0), bound.SHARE_BITS)
        radius = pipe.delay(job.radius, 2 * FETCH_STAGES + MULTIPLY_STAGES + 1)
        radius = multiply(pipe, radius, self._boosts.fetch(pipe, share), split)
        return pipe.reg(saturate(radius[bound.BOOST_FRACTION :], RADIUS_BITS))


def _cost(design: Design) -> Cost:
    shape, lanes, split = design.shape, design.folding.ranged, design.folding.factor_bits
    grades, job = 1 << grade_bits(shape.prototypes), _job_layout(design).size
    lost, summary = bound.lost_bits(shape.features), summary_layout(design).size
    cost = costs.fetched(bound.POINT_BITS * lanes, shape.prototypes * chunks(design))
    cost += costs.fetched(bound.NEED_BITS, grades) + costs.fetched(bound.WEIGHT_BITS, grades)
    cost += costs.fetched(bound.BOOST_BITS, 1 << bound.SHARE_BITS)
    cost += costs.fifo(job, SLOTS) + costs.fifo(summary, _SUMMARIES)
    cost += costs.delay(job, SLOTS) + costs.delay(lost, SLOTS) + costs.delay(summary, 4)
    cost += costs.fifo(summary + RADIUS_BITS, 2)
    cost += costs.delay(job, _sum_stages(design)) + costs.minimum(RADIUS_BITS, 1)
    cost += costs.product(lost, bound.WEIGHT_BITS, split)
    cost += costs.product(RADIUS_BITS, bound.BOOST_BITS, split)
    return cost + queue_cost(design) + Cost(lut=80, ff=40) * lanes + Cost(lut=300, ff=200)


def _part(design: Design) -> Part:
    nearest, cycles = nearest_part(design), SLOTS * chunks(design)
    latency = nearest.latency + _JOB_STAGES + cycles + _sum_stages(design) + _BOOST_STAGES + 2
    cost = shared_cost(design) + nearest.cost + _cost(design)
    return Part(max(nearest.cycles, cycles), latency, cost)


def _foldings(shape: Shape, base: Folding) -> Iterator[Folding]:
    """The fewest lanes that keep up with the memory and the search, and two sizes below that."""
    design, lanes = Design(shape, base), 1
    cycles = max(memory_tiling(design).cycles, nearest_part(design).cycles)
    while SLOTS * shape.features > cycles * lanes and lanes < min(shape.features, _MOST_LANES):
        lanes *= 2
    for fewer in range(min(lanes.bit_length(), 3)):
        yield replace(base, ranged=lanes >> fewer)


CORE = CertifierCore(InRangeCertifier, _part, lambda shape: ("codes",), _foldings)
