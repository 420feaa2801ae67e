"""What the record and n-gram fronts share: counting votes, and turning counts into sums."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from amaranth import Cat, Const, Module, Value
from amaranth.lib import stream

from hyperbound.algebra.seeded import WORD_BITS
from hyperbound.core import widths
from hyperbound.core.design import Design, Folding, Shape

from ..logic import costs
from ..logic.accumulator import READ_STAGES, Accumulator, Tiling
from ..logic.compressor import Addend, Compressor, Vector
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter
from .kinds import feature_lanes, unrollings
from .ports import sums_layout

SUM_STAGES = 2


@dataclass(frozen=True)
class Votes:
    """For a `Tiling`: each cycle, each of `rows` counts takes a vote from each lane."""

    weight_bits: ClassVar[int] = 1

    lanes: int
    rows: int
    input_bits: int
    binding_stages: int  # from the vectors to the votes
    gated: bool = True  # whether a vote is still a function of two bits, and not from a register
    each: int = 1  # votes from a lane; two make a ternary one

    @property
    def compressor(self) -> Compressor:
        return Compressor.of_votes(self.each * self.lanes, self.gated)

    @property
    def stages(self) -> int:
        return self.binding_stages + self.compressor.stages()

    def span(self, row: int) -> tuple[int, int]:
        return 0, self.each * self.lanes

    def sums(
        self, pipe: Pipeline, inputs: Sequence[Vector], weights: list[list[Value]]
    ) -> list[Addend]:
        """Each lane's input is its votes for all rows, already bound with the weights."""
        return self.compressor.addends(pipe, [inputs])


def vote_tiling(cell: Votes, inputs: int, outputs: int, out_lanes: int) -> Tiling:
    most = -(-inputs // cell.lanes) * cell.lanes * cell.each
    return Tiling(cell, inputs, outputs, out_lanes, most.bit_length() + 1, biased=False)


def count_votes(counts: Accumulator, votes: Sequence[Vector], valid: Value, last: Value) -> None:
    """Add each lane's votes to the rows' counts. `valid` and `last` are the input's."""
    cell = counts.tiling.cell
    assert isinstance(cell, Votes)
    sums = cell.sums(counts.pipe, votes, [])
    counts.add(sums, valid, last, READ_STAGES + cell.stages)


class Signs:
    """Counts of ones to sums of +-1: twice the count, plus the table `front.bias`, less a row's
    number of votes if that varies. A count of `halves` of votes is not doubled.

    Takes SUM_STAGES.
    """

    def __init__(self, design: Design, loader: Loader, halves: bool = False) -> None:
        self._beats, self._halves = widths.dim_beats(design), halves
        self._bias = loader.table("front.bias", sums_layout(design), self._beats)

    def connect(
        self, m: Module, counts: stream.Interface, o: stream.Interface, voters: Any = None
    ) -> None:
        """`voters` is a stream with a number for each row, which must come before its counts."""
        pipe = Pipeline.into(m, o)
        take = counts.valid & pipe.advance
        beat, last = counter(m, self._beats, take)
        bias = self._bias.read(pipe, beat)
        m.d.comb += [counts.ready.eq(pipe.advance), o.valid.eq(pipe.flag(counts.valid, SUM_STAGES))]
        if voters is not None:
            m.d.comb += voters.ready.eq(take & last)
        for lane, count in enumerate(counts.payload):
            doubled = count if self._halves else Cat(Const(0, 1), count[:-1])
            votes = pipe.reg(doubled if voters is None else doubled - voters.payload)
            m.d.comb += o.payload[lane].eq(pipe.reg(votes + bias[lane], len(bias[lane])))


def counting_cost(tiling: Tiling) -> Cost:
    """Popcounts with a gate in front of each vote, and their accumulators."""
    assert isinstance(tiling.cell, Votes)
    return costs.accumulator(tiling, tiling.cell.compressor) + Cost(lut=30, ff=30)


def signs_cost(design: Design) -> Cost:
    bits = widths.sum_bits(design.shape) * design.folding.dims
    return costs.table(bits, widths.dim_beats(design)) + Cost(lut=bits, ff=1.5 * bits)


def generator_cost(tiling: Tiling) -> Cost:
    """`RandomTile`."""
    lanes, bits = tiling.cell.lanes, max(tiling.cell.rows, WORD_BITS)
    keys = lanes + (tiling.passes > 1) * bits / WORD_BITS
    return Cost(lut=3, ff=1) * (lanes * bits) + Cost(lut=200, ff=WORD_BITS) * keys


def vote_foldings(shape: Shape, base: Folding) -> Iterator[Folding]:
    """Seeded vectors are regenerated a word at a time, and comparators are shared within a run."""
    run = math.gcd(shape.front.get("run", 1), 16)
    sizes = {
        False: sorted(
            {*unrollings(shape.dim, base.dims), *unrollings(shape.dim, max(base.dims, run))}
        )
    }
    if shape.front["seeded"]:
        sizes[True] = unrollings(shape.dim, max(base.dims, WORD_BITS))
    for features in feature_lanes(shape, base):
        for regenerate, choices in sizes.items():
            for rows in choices:
                yield replace(base, features=features, rows=rows, regenerate=regenerate)
