"""What the building blocks cost on a 7-series part. The coefficients are fitted to Yosys."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from hyperbound.base.fixed import ceil_div

from ..targets.placement import Cascades, block_rams
from .cells import Cell, Matches, Multipliers
from .compressor import Compressor
from .lookups import Lookups
from .matvec import Tiling
from .pipeline import SHALLOW, in_block_ram, queue_depth, tree_stages
from .ram import bank_depths, choice_luts, has_one_port
from .replay import replay_depth


class Store(NamedTuple):
    """Words that are kept. What they cost differs most from one family to another."""

    kind: Literal["table", "ram", "delay"]
    width: float
    banks: tuple[int, ...]  # their depths


@dataclass(frozen=True)
class Cost:
    lut: float = 0
    ff: float = 0
    bram36: float = 0
    dsp: float = 0
    cascades: Cascades = ()  # of the blocks in `dsp`; a length may come more than once
    stores: tuple[tuple[Store, float], ...] = ()  # that the counts include, and how many of each

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.lut + other.lut,
            self.ff + other.ff,
            self.bram36 + other.bram36,
            self.dsp + other.dsp,
            self.cascades + other.cascades,
            self.stores + other.stores,
        )

    def __mul__(self, count: float) -> "Cost":
        counts = self.lut * count, self.ff * count, self.bram36 * count, self.dsp * count
        cascades = self.cascades and tuple((n, int(c * count)) for n, c in self.cascades)
        return Cost(
            *counts, cascades, self.stores and tuple((s, c * count) for s, c in self.stores)
        )


def cascade(length: int) -> Cost:
    """DSP blocks that each add to the sum of the one before."""
    return Cost(dsp=length, cascades=((length, 1),))


def choice(bits: float, ways: int) -> Cost:
    return Cost(lut=choice_luts(bits, ways))


def _lut_ram(width: int, depth: int, one_port: bool) -> Cost:
    banks, bits = ceil_div(depth, 64), (3 + one_port) * (1 + (depth <= SHALLOW))
    luts = 4 * banks * ceil_div(width, bits) + one_port * tree_stages(depth)
    return Cost(lut=luts + 1, ff=width) + choice(width, banks)


def _ram(width: int, banks: tuple[int, ...], is_table: bool) -> Cost:
    if not in_block_ram(width, sum(banks)):
        return _lut_ram(width, sum(banks), is_table and has_one_port(width, sum(banks)))
    blocks = sum(block_rams(width, bank) for bank in banks)
    return Cost(lut=len(banks), bram36=blocks) + choice(width, len(banks))


@cache
def stored(store: Store) -> Cost:
    """In a delay, three or more registers in a row become a shift register in a LUT."""
    width, depth = store.width, sum(store.banks)
    if store.kind == "delay":
        cost = Cost(ff=width * depth) if depth < 3 else Cost(lut=width * ceil_div(depth, 32))
    else:
        cost = _ram(int(width), store.banks, store.kind == "table")
    return replace(cost, stores=((store, 1),))


def ram(width: int, depth: int) -> Cost:
    return stored(Store("ram", width, bank_depths(width, depth)))


def table(width: int, depth: int) -> Cost:
    return stored(Store("table", width, bank_depths(width, depth))) + Cost(lut=4, ff=1)


def fetched(width: int, depth: int) -> Cost:
    """A table with `Table.fetch`."""
    return table(width, depth) + Cost(ff=width if depth > SHALLOW else tree_stages(depth))


def compressor(counts: Compressor) -> Cost:
    """One sum."""
    luts, registers = counts.cost()
    return Cost(lut=1.05 * luts, ff=registers)


def fifo(width: int, depth: int) -> Cost:
    depth = queue_depth(width, depth)
    return stored(Store("ram", width, (depth,))) + Cost(lut=3, ff=3) * depth.bit_length()


def delay(bits: float, stages: int) -> Cost:
    return stored(Store("delay", bits, (stages,)))


def minimum(bits: int, lanes: int, carried: int = 0) -> Cost:
    """`arithmetic.least`."""
    compare = Cost(lut=0.8 * bits, ff=bits + carried) * lanes
    return compare + Cost(lut=(bits + carried) * (lanes - 1))


def product(bits: int, by: int, factor_bits: int) -> Cost:
    """`arithmetic.multiply`."""
    if not factor_bits:
        return Cost(lut=1.5 * bits * by, ff=(bits + 4) * ceil_div(by, 4) + bits + by)
    return Cost(dsp=1) if bits <= factor_bits else Cost(lut=bits - 5, ff=bits + 12) + cascade(2)


def shifter(bits: int) -> Cost:
    return Cost(lut=3 * bits, ff=2 * bits)


def accumulator(tiling: Tiling, counts: Compressor | None = None) -> Cost:
    """With the compressor that leads into it, if there is one."""
    part, total = _part_bits(tiling.cell), tiling.sum_shape(0).width
    adder = compressor(counts) if counts else Cost(lut=part * (tiling.beats > 1))
    cost = (adder + Cost(ff=2 * total)) * tiling.cell.rows
    cost += (choice(total, tiling.drain) + Cost(ff=total)) * tiling.out_lanes
    if tiling.biased:
        bits = tiling.out_bits * tiling.out_lanes
        cost += table(bits, tiling.out_beats) + Cost(lut=bits, ff=bits)
    return cost


def _products(cell: Multipliers) -> Cost:
    lanes, in_luts, part = cell.lanes, cell.rows - cell.dsp_rows, _part_bits(cell)
    row = sum((cascade(b - a) for a, b in pairwise((0, *cell.cuts, lanes))), Cost())
    cost = row * ceil_div(cell.dsp_rows, cell.rows_per_dsp)
    cost += Cost(
        lut=cell.packed * (cell.dsp_rows + lanes), ff=len(cell.cuts) * in_luts * (part - 1)
    )
    if cell.apart:  # an adder for each product, and half of one to join two weights
        cost += Cost(lut=cell.field_bits + 4, ff=cell.field_bits + 3) * (lanes * cell.dsp_rows)
    narrow = part - 2 * (cell.digits - 1)  # one digit's sum
    term = Cost(lut=cell.input_bits + 2 * (not cell.ternary), ff=narrow - 1)
    row = term * (lanes * cell.digits) + Cost(lut=narrow, ff=part) * (cell.digits - 1)
    return cost + row * in_luts


def _part_bits(cell: Cell) -> int:
    least, greatest = cell.span(0)
    return (greatest - least).bit_length()


def lookups(cell: Lookups, tiles: int) -> Cost:
    """The tables. The adders are its compressor's."""
    return sum((fetched(*size) for size in cell.table_sizes(tiles)), Cost())


def matvec(tiling: Tiling) -> Cost:
    """Less the terms of any kind of cell that is not named here."""
    cell, depth = tiling.cell, tiling.passes * tiling.beats
    lanes, rows = cell.lanes, cell.rows
    cost = accumulator(tiling, cell.compressor if isinstance(cell, Lookups | Matches) else None)
    if isinstance(cell, Lookups):
        cost += lookups(cell, depth)
    else:
        cost += (fetched(rows * cell.weight_bits, depth) + Cost(ff=depth.bit_length())) * lanes
        cost += delay(cell.input_bits, lanes // 2 + 2) * lanes
        if isinstance(cell, Matches):
            cost += Cost(lut=cell.input_bits / 3)
        elif isinstance(cell, Multipliers):
            cost += _products(cell)
    if tiling.gather > 1:
        cost += Cost(lut=12 + 2 * tiling.gather, ff=10 + cell.input_bits * lanes)
    if tiling.passes > 1:
        cost += ram(cell.input_bits * lanes, replay_depth(tiling.beats)) + Cost(lut=35, ff=20)
    return cost + Cost(lut=45, ff=30 + 2 * cell.stages)


def replay(tiling: Tiling) -> Cost:
    if tiling.passes == 1:
        return Cost()
    width = tiling.cell.input_bits * tiling.cell.lanes
    return ram(width, replay_depth(tiling.beats)) + Cost(lut=45, ff=30)
