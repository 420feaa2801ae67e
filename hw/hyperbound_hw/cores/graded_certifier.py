"""`hyperbound.bounds.graded_pairs` on the chip: the pair certifier with a smaller table."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from amaranth import Mux, Signal, Value
from amaranth.lib import data

from hyperbound.bounds.graded_pairs import grade_bits, triangle
from hyperbound.core import widths
from hyperbound.core.certifiers import place_bits
from hyperbound.core.design import Design

from ..logic import costs
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, select
from .kinds import CertifierCore
from .pair_certifier import PAIR, PairCertifier, pair_part

FETCH_STAGES = 2
GRADE_STAGES = 2 * FETCH_STAGES + 2


class GradedTable:
    """A `PairTable` that holds each pair's grade once, in square tiles of a beat a side. A beat's
    grades are a row of a tile up to the winner's own beat, and a column of one after that."""

    stages: ClassVar[int] = GRADE_STAGES + FETCH_STAGES

    def __init__(self, design: Design, loader: Loader) -> None:
        count, lanes = design.shape.prototypes, design.folding.rivals
        self._beats, bits = widths.rival_beats(design), grade_bits(count)
        tile = data.ArrayLayout(data.ArrayLayout(bits, lanes), lanes)
        self._places = loader.table("places", data.StructLayout(place_bits(design)), count)
        self._tiles = loader.table("grades", tile, triangle(self._beats))
        self._pairs = [loader.table("pairs", PAIR, 1 << bits) for _ in range(lanes)]

    def grades(self, pipe: Pipeline, rivals: Any, step: Value) -> list[Value]:
        """Each lane's grade, in GRADE_STAGES."""
        winner = self._places.fetch(pipe, rivals.winner)
        beat, last = counter(pipe.m, self._beats, step)
        start = Signal.like(winner.start)  # of this beat's own row of tiles
        with pipe.m.If(step):
            pipe.m.d.sync += start.eq(Mux(last, 0, start + beat + 1))
        beat, start = pipe.delay(beat, FETCH_STAGES), pipe.delay(start, FETCH_STAGES)
        after = beat > winner.beat
        address = pipe.reg(Mux(after, start + winner.beat, winner.start + beat), len(start))
        tile = self._tiles.fetch(pipe, address)
        after, own = (pipe.delay(each, 1 + FETCH_STAGES) for each in (after, winner.lane))
        return [
            pipe.reg(Mux(after, select(own, list(tile[n])), select(own, [row[n] for row in tile])))
            for n in range(len(self._pairs))
        ]

    def pairs(self, pipe: Pipeline, grades: list[Value]) -> Sequence[Any]:
        """Each lane's constants, in FETCH_STAGES."""
        return [table.fetch(pipe, grade) for table, grade in zip(self._pairs, grades, strict=True)]

    def read(self, pipe: Pipeline, rivals: Any, step: Value) -> Sequence[Any]:
        return self.pairs(pipe, self.grades(pipe, rivals, step))

    @staticmethod
    def cost(design: Design) -> Cost:
        count, lanes = design.shape.prototypes, design.folding.rivals
        bits, place = grade_bits(count), sum(place_bits(design).values())
        cost = costs.fetched(place, count) + Cost(lut=3 * place, ff=4 * place)
        cost += costs.fetched(bits * lanes**2, triangle(widths.rival_beats(design)))
        lane = costs.choice(bits, 2 * lanes - 1) + Cost(ff=bits)
        lane += costs.fetched(PAIR.size, 1 << bits)
        return cost + (lane + costs.delay(widths.gap_bits(design), GRADE_STAGES)) * lanes


CORE = CertifierCore(
    partial(PairCertifier, table=GradedTable),
    partial(pair_part, table=GradedTable),
    lambda shape: (),
)
