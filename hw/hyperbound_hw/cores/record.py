"""The record front: each feature's ID XOR its level, bundled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import Out

from hyperbound.algebra.seeded import SEED_BITS
from hyperbound.base.fixed import ceil_div
from hyperbound.bounds.edges import PASSED_BITS, edge_rungs
from hyperbound.core.certifiers import rung_lanes
from hyperbound.core.design import Design, Folding, Shape
from hyperbound.core.record import edge_sharing, id_tables, vote_sums, walks

from ..logic import costs
from ..logic.accumulator import Accumulator, Tiling
from ..logic.arithmetic import times
from ..logic.compressor import Vector, Xor
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.lookups import Lookups
from ..logic.matvec import MatVec
from ..logic.pipeline import Pipeline, counter, link
from ..logic.replay import Replay
from ..logic.seeded import RandomTile
from . import tally
from .kinds import FrontCore, Part
from .ports import codes_layout, front_ports
from .unpack import Unpack, unpack_cost
from .walk import walk_part

_LOOKUPS = (1, 2, 3, 4)  # features in the address of a table of votes
_PIPELINE_ALLOWANCE = 160  # cycles of fixed latency from a row's codes to its inner radius


def record_tiling(design: Design) -> Tiling:
    shape, folding = design.shape, design.folding
    # A LUT has room for three votes of two bits each, but a masked vote has a third.
    masked = "masked" in shape.front
    cell = tally.Votes(folding.features, folding.rows, shape.input_bits, masked, not masked)
    tiling = tally.vote_tiling(cell, shape.features, shape.dim, folding.dims)
    return replace(tiling, cell=Lookups(**vars(vote_sums(design)))) if folding.lookup else tiling


def _ports(design: Design) -> dict[str, wiring.Member]:
    return {**front_ports(design), "codes": Out(stream.Signature(codes_layout(design)))}


class OneEdgeFront(wiring.Component):
    """Where all dimensions share the register `edge`, a feature is one bit. `folding.lookup` such
    bits address the counts of their votes in the tables `votes`, and binding takes no logic.

    Ports: as `RecordFront`'s.
    Latency: 2 + SUM_STAGES more than `record_tiling`'s. Throughput: that tiling's.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._unpack, self._signs = Unpack(design, loader), tally.Signs(design, loader)
        self._edge = loader.register("edge", design.shape.input_bits)
        self._counts = MatVec("votes", record_tiling(design), loader)
        super().__init__(_ports(design))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unpack, m.submodules.counts = unpack, counts = self._unpack, self._counts
        pipe, codes = (
            Pipeline.into(m, counts.i),
            stream.Signature(unpack.o.payload.shape()).create(),
        )
        link(m, self.i, unpack.i)
        link(m, unpack.tags, self.tags)
        link(m, unpack.o, codes, self.codes)
        m.d.comb += [
            codes.ready.eq(pipe.advance),
            counts.i.valid.eq(pipe.flag(codes.valid)),
            counts.i.payload.eq(pipe.reg(Cat(code >= self._edge for code in codes.payload))),
        ]
        self._signs.connect(m, counts.o, self.o)
        return m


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
        self._sharing = edge_sharing(design, folding.rows)
        edges = data.ArrayLayout(design.shape.input_bits, folding.rows // self._sharing)
        self._edges = loader.table("edges", edges, tiling.passes)
        if folding.regenerate:
            self._seed = loader.register("seed", SEED_BITS)
        else:
            tile = data.ArrayLayout(folding.rows, folding.features)
            depth = tiling.passes * tiling.beats
            self._tables = [loader.table(name, tile, depth) for name in id_tables(design.shape)]
        super().__init__(_ports(design))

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
        levels = [pipe.reg(Cat(code >= edge for edge in edges)) for code in codes]
        votes: list[Vector] = []
        for lane, level in enumerate(levels):
            shared = Cat(bit.replicate(self._sharing) for bit in level)
            votes.append(
                pipe.reg((shared ^ ids[lane]) & masks[0][lane]) if masks else Xor(shared, ids[lane])
            )
        tally.count_votes(counts, votes, source.valid, last)
        self._signs.connect(m, counts.o, self.o)
        return m

    def _read_ids(self, pipe: Pipeline, take: Value, beat: Value, part: Value) -> list[list[Value]]:
        """This beat's part of each lane's ID, and of its mask if it has one, in READ_STAGES."""
        m, tiling, folding = pipe.m, self._tiling, self._design.folding
        if not folding.regenerate:
            address, _ = counter(m, tiling.passes * tiling.beats, take)
            return [list(table.fetch(pipe, address)) for table in self._tables]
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


def _binding_cost(design: Design) -> Cost:
    tiling, bits = record_tiling(design), design.shape.input_bits
    lanes, rows = tiling.cell.lanes, tiling.cell.rows
    if design.folding.lookup:
        return costs.matvec(tiling) + Cost(lut=0.7 * bits, ff=1) * lanes
    edges = rows // edge_sharing(design, rows)
    cost = tally.counting_cost(tiling) + costs.replay(tiling)
    cost += costs.table(bits * edges, tiling.passes) + Cost(lut=0.7 * bits, ff=1) * (lanes * edges)
    if design.folding.regenerate:
        return cost + tally.generator_cost(tiling)
    ids = costs.fetched(lanes * rows, tiling.passes * tiling.beats)
    if "masked" in design.shape.front:
        return cost + ids * 2 + Cost(lut=1, ff=1) * (lanes * rows)
    return cost + ids


def _part(design: Design) -> Part:
    tiling = record_tiling(design)
    cost = unpack_cost(design) + _binding_cost(design) + tally.signs_cost(design)
    cycles, cost = tiling.cycles, cost + nearer_cost(design)
    if walks(design.shape):  # it is the certifier's, but is folded to keep up with the front
        walk = walk_part(design, tiling)
        cycles, cost = max(cycles, walk.cycles), cost + walk.cost
    stages = bool(design.folding.lookup) + tally.SUM_STAGES
    return Part(cycles, tiling.beats + tiling.latency + stages, cost)


def _component(design: Design, loader: Loader) -> wiring.Component:
    return (OneEdgeFront if design.folding.lookup else RecordFront)(design, loader)


def _foldings(shape: Shape, base: Folding) -> Iterator[Folding]:
    for folding in tally.vote_foldings(shape, base):
        yield folding
        if shape.front["run"] == shape.dim and not folding.regenerate:
            yield from (replace(folding, lookup=n) for n in _LOOKUPS if n <= folding.features)


CORE = FrontCore(_component, _part, _foldings)
