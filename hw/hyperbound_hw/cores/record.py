"""The record front: each feature's ID XOR its level, bundled."""

from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import Out

from hyperbound.algebra.seeded import SEED_BITS
from hyperbound.base.fixed import ceil_div
from hyperbound.bounds.edges import PASSED_BITS, edge_rungs
from hyperbound.core.certifiers import rung_lanes
from hyperbound.core.design import Design
from hyperbound.core.record import edge_sharing, id_tables

from ..logic import costs
from ..logic.accumulator import Accumulator, Tiling
from ..logic.arithmetic import times
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link
from ..logic.replay import Replay
from ..logic.seeded import RandomTile
from . import tally
from .kinds import FrontCore, Part
from .ports import codes_layout, front_ports
from .unpack import Unpack, unpack_cost

_PIPELINE_ALLOWANCE = 160  # cycles of fixed latency from a row's codes to its inner radius


def record_tiling(design: Design) -> Tiling:
    shape, folding = design.shape, design.folding
    cell = tally.Votes(folding.features, folding.rows, shape.input_bits, 0)
    return tally.vote_tiling(cell, shape.features, shape.dim, folding.dims)


class RecordFront(wiring.Component):
    """Binds `folding.features` features in `folding.rows` dimensions each cycle. A level vector is
    never stored: its bit is a comparison of the code with an edge from the table `edges`. The IDs
    are in the table `ids`, or with `folding.regenerate` are made from the register `seed`. Masked
    IDs also have the table `mask`.

    Ports: `front_ports`, and `codes`, which gives each row's clipped codes to the certifier.
    Latency: 1 + SUM_STAGES more than `record_tiling`'s. Throughput: that tiling's.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._tiling = design, record_tiling(design)
        folding, tiling = design.folding, self._tiling
        self._unpack, self._signs = Unpack(design, loader), tally.Signs(design, loader)
        edges = data.ArrayLayout(design.shape.input_bits, folding.rows // edge_sharing(design))
        self._edges = loader.table("edges", edges, tiling.passes)
        if folding.regenerate:
            self._seed = loader.register("seed", SEED_BITS)
        else:
            tile = data.ArrayLayout(folding.rows, folding.features)
            depth = tiling.passes * tiling.beats
            self._tables = [loader.table(name, tile, depth) for name in id_tables(design.shape)]
        codes = Out(stream.Signature(codes_layout(design)))
        super().__init__({**front_ports(design), "codes": codes})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, tiling, unpack = self._design, self._tiling, self._unpack
        m.submodules.unpack, counts = unpack, Accumulator(m, tiling)
        link(m, self.i, unpack.i)
        link(m, unpack.tags, self.tags)
        source = sink = stream.Signature(codes_layout(design)).create()
        if tiling.passes > 1:
            m.submodules.replay = replay = Replay(codes_layout(design), tiling.beats, tiling.passes)
            sink, source = replay.i, replay.o
        link(m, unpack.o, sink, self.codes)

        pipe = counts.pipe
        m.d.comb += source.ready.eq(pipe.advance)
        take = source.valid & pipe.advance
        beat, last = counter(m, tiling.beats, take)
        part, _ = counter(m, tiling.passes, take & last)
        ids, *masks = self._read_ids(pipe, take, beat, part)
        # Lanes past the last feature read as 0, and the bias takes their votes back.
        used = design.shape.features - (tiling.beats - 1) * design.folding.features
        codes = [
            pipe.reg(code if lane < used else Mux(last, 0, code))
            for lane, code in enumerate(source.payload)
        ]
        edges = self._edges.read(pipe, part)
        votes = []
        for code, own in zip(codes, ids, strict=True):
            level = pipe.reg(Cat(code >= edge for edge in edges))
            votes.append(own ^ Cat(bit.replicate(edge_sharing(design)) for bit in level))
        for mask in masks:
            votes = [vote & own for vote, own in zip(votes, mask, strict=True)]
        tally.count_votes(counts, votes, source.valid, last)
        self._signs.connect(m, counts.o, self.o)
        return m

    def _read_ids(self, pipe: Pipeline, take: Value, beat: Value, part: Value) -> list[list[Value]]:
        """This beat's part of each lane's ID, and of its mask if it has one, in READ_STAGES."""
        m, tiling, folding = pipe.m, self._tiling, self._design.folding
        if not folding.regenerate:
            address, _ = counter(m, tiling.passes * tiling.beats, take)
            return [list(pipe.reg(table.read(pipe, address))) for table in self._tables]
        lanes = folding.features
        m.submodules.ids = tile = RandomTile(
            folding.rows, lanes=lanes, rows=tiling.beats * lanes, parts=tiling.passes
        )
        m.d.comb += [tile.en.eq(pipe.advance), tile.seed.eq(self._seed), tile.part.eq(part)]
        m.d.comb += [row.eq(times(beat, lanes) | lane) for lane, row in enumerate(tile.rows)]
        return [list(tile.bits)]


def nearer_tiling(design: Design) -> Tiling:
    """For each rung, the features that are nearer to an edge."""
    shape, lanes = design.shape, rung_lanes(design)
    rungs = ceil_div(edge_rungs(shape.input_bits), lanes) * lanes
    cell = tally.Votes(design.folding.features, rungs, shape.input_bits, 0)
    return tally.vote_tiling(cell, shape.features, rungs, lanes)


def nearer_depth(design: Design) -> int:
    """Room for the counts of all the rows in flight."""
    tiling = nearer_tiling(design)
    return (8 + _PIPELINE_ALLOWANCE // tiling.cycles) * tiling.out_beats


def nearer_cost(design: Design) -> Cost:
    tiling, bits = nearer_tiling(design), design.shape.input_bits
    if bits == 1:
        return Cost()
    cost = (
        costs.table(PASSED_BITS, 1 << bits) + Cost(lut=1, ff=1) * tiling.outputs
    ) * tiling.cell.lanes
    width = tiling.out_bits * tiling.out_lanes
    return cost + tally.counting_cost(tiling) + costs.fifo(width, nearer_depth(design))


def _cost(design: Design) -> Cost:
    tiling, bits = record_tiling(design), design.shape.input_bits
    lanes, rows = tiling.cell.lanes, tiling.cell.rows
    edges = rows // edge_sharing(design)
    cost = tally.counting_cost(tiling) + costs.replay(tiling) + tally.signs_cost(design)
    cost += nearer_cost(design)
    cost += costs.table(bits * edges, tiling.passes) + Cost(lut=0.7 * bits, ff=1) * (lanes * edges)
    if design.folding.regenerate:
        return cost + tally.generator_cost(tiling)
    ids = costs.table(lanes * rows, tiling.passes * tiling.beats)
    cost += (ids + Cost(ff=lanes * rows)) * len(id_tables(design.shape))
    # A third input to each vote leaves a LUT room for two of them, not three.
    return cost + Cost(lut=0.7 * ("masked" in design.shape.front), ff=1) * (lanes * rows)


def _part(design: Design) -> Part:
    tiling, cost = record_tiling(design), unpack_cost(design) + _cost(design)
    return Part(tiling.cycles, tiling.beats + tiling.latency + tally.SUM_STAGES, cost)


CORE = FrontCore(RecordFront, _part, tally.vote_foldings)
