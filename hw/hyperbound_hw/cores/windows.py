"""From a text's codes to the votes of its windows: the two forms of the n-gram front."""

from functools import reduce
from operator import and_, xor
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from hyperbound.algebra.seeded import SEED_BITS
from hyperbound.base.fixed import ceil_div
from hyperbound.core.design import Design
from hyperbound.core.ngram import stored_symbol_bits
from hyperbound.inputs.text import END

from ..logic import costs
from ..logic.accumulator import READ_STAGES, Tiling
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, in_block_ram
from ..logic.seeded import RandomTile
from . import tally
from .texts import symbol_bits


class _Windows:
    """Binds `folding.features` windows in `folding.rows` dimensions each cycle."""

    def __init__(self, design: Design) -> None:
        self.design, self.n = design, design.shape.front["ngram"]
        self.lanes, self.rows = design.folding.features, design.folding.rows
        self.passes = ceil_div(design.shape.dim, self.rows)
        self.depth = self.passes * design.shape.front["codes"]  # of a table, by pass and code

    def _earlier(self, m: Module, lanes: list[Value], take: Value, last: Value) -> list[Value]:
        """The n - 1 values of the text that came before these lanes, or 0, and then the lanes."""
        values = [*(Signal(len(lanes[0])) for _ in range(self.n - 1)), *lanes]
        with m.If(take):
            for earlier, later in zip(values[: self.n - 1], values[len(lanes) :], strict=True):
                m.d.sync += earlier.eq(Mux(last, 0, later))
        return values


class Permuted(_Windows):
    """A permutation is wiring, but it brings in n - 1 bits from below the dimensions at hand. The
    table `symbols` holds those bits and then the rest; with `folding.regenerate` the rest is made
    from the register `seed`."""

    @property
    def cell(self) -> tally.Votes:
        return tally.Votes(self.lanes, self.rows, symbol_bits(self.design), 1, gated=False)

    def load(self, loader: Loader) -> None:
        width = stored_symbol_bits(self.design)
        lanes = self.lanes if width else 0
        self._symbols = [loader.table("symbols", width, self.depth) for _ in range(lanes)]
        if self.design.folding.regenerate:
            self._seed = loader.register("seed", SEED_BITS)

    def votes(self, pipe: Pipeline, source: Any, part: Value) -> tuple[list[Value], Value]:
        """The votes, after READ_STAGES and the cell's binding stages. And at once, the lanes that
        have a vote: those where a window of the text ends."""
        m, n, codes, whole = pipe.m, self.n, source.payload.codes, Signal(self.lanes)
        take, last = source.valid & pipe.advance, source.payload.last
        present = Cat(self._earlier(m, [code != END for code in codes], take, last))
        m.d.comb += whole.eq(Cat(present[lane : lane + n].all() for lane in range(self.lanes)))

        lanes = self._read(pipe, codes, part)
        vectors = [*(Signal(len(lanes[0]), reset_less=True) for _ in range(n - 1)), *lanes]
        with m.If(pipe.flag(source.valid, READ_STAGES) & pipe.advance):
            m.d.sync += [vectors[at].eq(vectors[at + self.lanes]) for at in range(n - 1)]
        votes = []
        for lane, counted in enumerate(pipe.delay(whole, READ_STAGES)):
            places = (vectors[lane + place][place : place + self.rows] for place in range(n))
            votes.append(pipe.reg(Mux(counted, reduce(xor, places), 0)))
        return votes, whole

    def _read(self, pipe: Pipeline, codes: Any, part: Value) -> list[Value]:
        """Each code's bits for this pass, after the n - 1 below them, in READ_STAGES."""
        m, stored = pipe.m, [Const(0, 0)] * self.lanes
        for lane, table in enumerate(self._symbols):
            stored[lane] = pipe.reg(table.read(pipe, Cat(codes[lane], part)))
        if not self.design.folding.regenerate:
            return stored
        m.submodules.symbols = tile = RandomTile(
            self.rows, lanes=self.lanes, rows=self.design.shape.front["codes"], parts=self.passes
        )
        m.d.comb += [tile.en.eq(pipe.advance), tile.seed.eq(self._seed)]
        m.d.comb += [tile.part.eq(part), tile.rows.eq(codes)]
        return [Cat(below, bits) for below, bits in zip(stored, tile.bits, strict=True)]

    def cost(self, tiling: Tiling) -> Cost:
        lanes, stored = self.lanes, stored_symbol_bits(self.design)
        cost = Cost(lut=lanes * (1 + self.n // 6), ff=lanes + self.n - 1) * self.rows
        cost += (costs.table(stored, self.depth) + Cost(ff=stored)) * lanes
        return cost + tally.generator_cost(tiling) * self.design.folding.regenerate


class Masked(_Windows):
    """Each lane reads a table `symbols.<place>` for each place of its window, and casts two half
    votes, which differ where the window has no vote. END's masks are empty, so a window that
    reaches past either end of its text needs no care."""

    @property
    def cell(self) -> tally.Votes:
        # Only a block RAM needs a register between it and the binding.
        slow = in_block_ram(2 * self.rows, self.depth)
        bits = symbol_bits(self.design)
        return tally.Votes(self.lanes, self.rows, bits, int(slow), gated=False, each=2)

    def load(self, loader: Loader) -> None:
        self._symbols = [
            [loader.table(f"symbols.{place}", 2 * self.rows, self.depth) for place in range(self.n)]
            for _ in range(self.lanes)
        ]

    def votes(self, pipe: Pipeline, source: Any, part: Value) -> tuple[list[Value], Value]:
        """As `Permuted.votes`."""
        take, last, votes = source.valid & pipe.advance, source.payload.last, []
        codes = self._earlier(pipe.m, list(source.payload.codes), take, last)
        for lane, tables in enumerate(self._symbols):
            words = [
                pipe.delay(table.read(pipe, Cat(code, part)), self.cell.binding_stages)
                for table, code in zip(tables, codes[lane:], strict=False)
            ]
            positive = ~reduce(xor, (word[: self.rows] for word in words))
            silent = ~reduce(and_, (word[self.rows :] for word in words))
            votes += [pipe.reg(positive), pipe.reg(positive ^ silent)]
        return votes, Const(-1, self.lanes)

    def cost(self, tiling: Tiling) -> Cost:
        width = 2 * self.rows
        place = costs.table(width, self.depth) + Cost(ff=width * self.cell.binding_stages)
        binding = Cost(lut=ceil_div(self.n + 1, 5), ff=1) * width
        return (place * self.n + binding) * self.lanes


def windows_of(design: Design) -> Permuted | Masked:
    return Masked(design) if design.shape.front.get("masked") else Permuted(design)
