"""The MAP certifier: `hyperbound.bounds.pairs` on the chip."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring

from hyperbound.base.fixed import RADIUS_MAX
from hyperbound.bounds.line import EXPONENT_BITS, GAIN_BITS
from hyperbound.bounds.pairs import NEVER, PAIR_GAIN_BITS, SLACK_BITS, slack_shift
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
    scale,
)
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter
from .kinds import CertifierCore, Part
from .ports import certifier_ports

PAIR = data.StructLayout({"slack": SLACK_BITS, "gain": PAIR_GAIN_BITS})
PRODUCT_STAGES = 1 + MULTIPLY_STAGES
GRID_STAGES = MULTIPLY_STAGES + SCALE_STAGES


class PairTable(Protocol):
    """Where the constants of the pairs are kept."""

    stages: ClassVar[int]

    def __init__(self, design: Design, loader: Loader) -> None: ...

    def read(self, pipe: Pipeline, rivals: Any, step: Value) -> Sequence[Any]:
        """A PAIR for each lane of a beat of `rivals`, in `stages`. `step` ends the beat."""

    @staticmethod
    def cost(design: Design) -> Cost: ...


class ExactTable:
    """An entry for every pair."""

    stages: ClassVar[int] = 2

    def __init__(self, design: Design, loader: Loader) -> None:
        depth = design.shape.prototypes * widths.rival_beats(design)
        self._pairs = loader.table("pairs", data.ArrayLayout(PAIR, design.folding.rivals), depth)

    def read(self, pipe: Pipeline, rivals: Any, step: Value) -> Sequence[Any]:
        return list(pipe.reg(self._pairs.read(pipe, rivals.pair)))

    @staticmethod
    def cost(design: Design) -> Cost:
        depth = design.shape.prototypes * widths.rival_beats(design)
        return costs.table(PAIR.size * design.folding.rivals, depth)


def pair_products(pipe: Pipeline, design: Design, rivals: Any, pairs: Sequence[Any]) -> list[Value]:
    """For each lane, (gap - slack) * gain under a bit that says that the rival is harmless, in
    PRODUCT_STAGES."""
    unit = Const(0, slack_shift(design.shape.dim, design.shape.prototype_bits))
    products, split = [], design.folding.factor_bits
    for lane, pair in enumerate(pairs):
        lead = pipe.reg(excess(rivals.gap[lane], Cat(unit, pair.slack)))
        never, rival = pipe.reg(pair.gain == NEVER), pipe.reg(rivals.rival[lane])
        harmless = pipe.delay(~rival | (never & lead.any()), MULTIPLY_STAGES)
        products.append(Cat(multiply(pipe, lead, pipe.reg(pair.gain), split), harmless))
    return products


def grid_radius(pipe: Pipeline, design: Design, gap: Value, grid: Any) -> Value:
    """The grid form, which has no offset, in GRID_STAGES."""
    return scale(pipe, multiply(pipe, gap, grid.gain, design.folding.factor_bits), grid.exponent)


def shared_cost(design: Design) -> Cost:
    """The products, the least gap, the grid form and a shifter: what any use of the pairs takes."""
    lanes, gap = design.folding.rivals, widths.gap_bits(design)
    by_pair, by_grid = (
        costs.product(gap, by, design.folding.factor_bits) for by in (PAIR_GAIN_BITS, GAIN_BITS)
    )
    cost = (costs.delay(gap, 2) + Cost(lut=gap + 10, ff=gap + 30) + by_pair) * lanes
    cost += costs.minimum(gap, lanes)
    return cost + by_grid + costs.shifter(gap + 14) * 2 + Cost(lut=2 * gap + 90, ff=100)


class PairCertifier(wiring.Component):
    """The least over rivals of (gap - slack) * gain, with both constants looked up by pair.

    Ports: `certifier_ports`.
    Latency: `pair_part`'s. Throughput: a beat a cycle.
    """

    def __init__(self, design: Design, loader: Loader, table: type[PairTable] = ExactTable) -> None:
        self._design, self._table = design, table(design, loader)
        self._exponent = loader.register("exponent", EXPONENT_BITS)
        self._grid = loader.register("grid", LINE)
        super().__init__(certifier_ports(design))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, table = self._design, self._table
        pipe, rivals, valid = Pipeline.into(m, self.o), self.i.payload, self.i.valid
        m.d.comb += self.i.ready.eq(pipe.advance)
        _, last = counter(m, widths.rival_beats(design), valid & pipe.advance)
        gap, _ = least(pipe, list(rivals.gap), valid, last)
        gap_stages = least_stages(design.folding.rivals)

        pairs = table.read(pipe, rivals, valid & pipe.advance)
        products = pair_products(pipe, design, pipe.delay(rivals, table.stages), pairs)
        stages = table.stages + PRODUCT_STAGES
        nearest, done = least(pipe, products, pipe.flag(valid, stages), pipe.delay(last, stages))
        radius = scale(pipe, nearest[:-1], self._exponent)
        unbounded = pipe.delay(nearest[-1], SCALE_STAGES)

        gap = pipe.delay(gap, stages - MULTIPLY_STAGES)
        on_grid = grid_radius(pipe, design, gap, self._grid)
        m.d.comb += [
            self.o.payload.radius.eq(pipe.reg(Mux(unbounded, RADIUS_MAX, larger(radius, on_grid)))),
            self.o.payload.gap.eq(pipe.delay(gap, GRID_STAGES + 1)),
            self.o.payload.label.eq(
                pipe.delay(rivals.label, stages + gap_stages + SCALE_STAGES + 1)
            ),
            self.o.valid.eq(pipe.flag(done, SCALE_STAGES + 1)),
        ]
        return m


def pair_part(design: Design, table: type[PairTable] = ExactTable) -> Part:
    lanes, beats = design.folding.rivals, widths.rival_beats(design)
    cost = table.cost(design) + shared_cost(design)
    cost += costs.minimum(widths.gap_bits(design) + 13, lanes)
    stages = table.stages + PRODUCT_STAGES + least_stages(lanes) + SCALE_STAGES + 1
    return Part(beats, beats - 1 + stages, cost)


CORE = CertifierCore(PairCertifier, pair_part, lambda shape: ())
