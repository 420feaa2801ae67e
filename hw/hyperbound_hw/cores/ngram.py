"""The n-gram front: the XOR of each window's symbol vectors, bundled."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring

from hyperbound.core.design import Design

from ..logic import costs
from ..logic.accumulator import Accumulator, Tiling
from ..logic.arithmetic import popcount, popcount_stages
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, link, queue
from . import tally
from .kinds import FrontCore, Part
from .ports import front_ports
from .texts import TextReplay, TextUnpack, most_pieces, symbol_bits
from .windows import windows_of

NOMINAL_TEXT = 127  # cycles are given for a text of this many symbols: 128 with its END
TEXTS_IN_FLIGHT = 32  # more than the stages from a text's last piece to its last sums
_BEATS_KEPT = 2


def ngram_tiling(design: Design, length: int) -> Tiling:
    """For a text of this many symbols, and its END."""
    cell = windows_of(design).cell
    return tally.vote_tiling(cell, length + 1, design.shape.dim, design.folding.dims)


class NGramFront(wiring.Component):
    """Counts the votes of `folding.features` windows in `folding.rows` dimensions each cycle.

    Ports: `front_ports`.
    Latency: 2 + SUM_STAGES more than `ngram_tiling`'s. Throughput: that tiling's, so a short text
    takes as long as its sums take to leave.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._tiling = design, ngram_tiling(design, design.shape.features)
        self._unpack, self._windows = TextUnpack(design, loader), windows_of(design)
        self._signs = tally.Signs(design, loader, halves=self._windows.cell.each == 2)
        self._windows.load(loader)
        super().__init__(front_ports(design))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, tiling, unpack = self._design, self._tiling, self._unpack
        m.submodules.unpack, counts = unpack, Accumulator(m, tiling, ragged=True)
        link(m, self.i, unpack.i)
        link(m, unpack.tags, self.tags)
        source = unpack.o
        if tiling.passes > 1:
            m.submodules.replay = replay = TextReplay(design, tiling.passes)
            link(m, source, replay.i)
            source = replay.o

        pipe, last = counts.pipe, source.payload.last
        m.d.comb += source.ready.eq(pipe.advance)
        part, _ = counter(m, tiling.passes, source.valid & pipe.advance & last)
        votes, voting = self._windows.votes(pipe, source, part)
        voters = self._count_voters(pipe, voting, source.valid & (part == 0), last)
        tally.count_votes(counts, votes, source.valid, last)
        # The queue keeps the memory's `ready` out of the enable of every count.
        keep, kept = queue(m, tiling.out_layout, _BEATS_KEPT)
        link(m, counts.o, keep)
        self._signs.connect(m, kept, self.o, voters)
        return m

    def _count_voters(self, pipe: Pipeline, voting: Value, valid: Value, last: Value) -> Any:
        """A stream of each text's number of voters."""
        m, stages = pipe.m, popcount_stages(len(voting))
        so_far = Signal(range(most_pieces(self._design) * len(voting) + 1))
        total, step = so_far + popcount(pipe, voting), pipe.flag(valid, stages) & pipe.advance
        last = pipe.delay(last, stages)
        keep, kept = queue(m, len(so_far), TEXTS_IN_FLIGHT)
        m.d.comb += [keep.payload.eq(total), keep.valid.eq(step & last)]
        with m.If(step):
            m.d.sync += so_far.eq(Mux(last, 0, total))
        return kept


def _cost(design: Design) -> Cost:
    tiling, lanes = ngram_tiling(design, design.shape.features), design.folding.features
    cost = tally.counting_cost(tiling) + costs.replay(tiling) + tally.signs_cost(design)
    cost += Cost(lut=90 + 25 * lanes, ff=60 + symbol_bits(design) * lanes)
    cost += costs.fifo(tiling.out_bits, TEXTS_IN_FLIGHT) + Cost(lut=12) * design.folding.dims
    cost += costs.fifo(tiling.out_bits * tiling.out_lanes, _BEATS_KEPT)
    return cost + windows_of(design).cost(tiling)


def _part(design: Design) -> Part:
    tiling = ngram_tiling(design, min(NOMINAL_TEXT, design.shape.features))
    latency = tiling.beats + tiling.latency + 1 + tally.SUM_STAGES
    return Part(tiling.cycles, latency, _cost(design), floor=tiling.out_beats)


CORE = FrontCore(NGramFront, _part, tally.vote_foldings)
