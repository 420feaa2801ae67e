"""Products in LUTs are exact for every code, the most negative ones included."""

import itertools
import random

import numpy as np
import pytest
from amaranth import Cat, Const, Module, Signal
from amaranth.sim import Simulator

from hyperbound.core.blocks import entries
from hyperbound_hw.logic.arithmetic import MULTIPLY_STAGES, multiply
from hyperbound_hw.logic.cells import Multipliers
from hyperbound_hw.logic.pipeline import Pipeline


def check(m, inputs, cases, stages, output, expected):
    async def bench(context):
        for case in cases:
            for signal, value in zip(inputs, case, strict=True):
                context.set(signal, value)
            await context.tick().repeat(stages)
            assert context.get(output) == expected(*case), case

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize(
    "bits, signed", [*((n, True) for n in range(2, 9)), (3, False), (8, False)]
)
def test_weights_of_every_width(bits, signed):
    m, cell = Module(), Multipliers(3, bits, 2, 1, 0, 25, 0, signed)
    inputs, weights = [Signal(3), Signal(3)], [Signal(bits), Signal(bits)]
    (total,) = cell.sums(Pipeline(m, Const(1)), inputs, [weights])
    codes = itertools.product(
        (-4, -1, 3) if signed else (0, 5, 7), range(-(1 << bits - 1), 1 << bits - 1)
    )
    cases = [(x, other, w, w) for x, w in codes for other in (x, 1)]
    least, greatest = cell.span(0)
    assert all(least <= (x + y) * w <= greatest for x, y, w, _ in cases)
    check(m, inputs + weights, cases, cell.stages, total, lambda x, y, v, w: x * v + y * w - least)


@pytest.mark.parametrize("widths", [(1, 16), (3, 12), (26, 16), (7, 5)])
def test_the_certifiers_multiply(widths):
    m, rng, factors = Module(), random.Random(0), [Signal(width) for width in widths]
    result = multiply(Pipeline(m, Const(1)), *factors, factor_bits=0)
    cases = [[rng.getrandbits(width) for width in widths] for _ in range(50)]
    cases.append([(1 << width) - 1 for width in widths])
    check(m, factors, cases, MULTIPLY_STAGES, result, lambda a, b: a * b)


@pytest.mark.parametrize(("bits", "lanes", "shared"), [(8, 8, 3), (4, 4, 4)])
def test_packed_rows_stay_apart_at_both_ends_of_their_fields(bits, lanes, shared):
    m, cell = Module(), Multipliers(bits, 2, lanes, shared, shared, 25, 0, packed=True)
    assert cell.rows_per_dsp == shared
    inputs, tiles = [Signal(bits) for _ in range(lanes)], [Signal(2 * shared) for _ in range(lanes)]
    weights = [[tile.word_select(row, 2) for tile in tiles] for row in range(shared)]
    sums = cell.sums(Pipeline(m, Const(1)), [cell.centred(x) for x in inputs], weights)
    cases, expected = [], {}
    for signs in itertools.product((-1, 0, 1), repeat=shared):
        rows = np.array(signs)[:, None].repeat(lanes, 1)
        *tables, biases = (
            entries(b)[1] for b in cell.blocks("w", rows, np.zeros(shared, int), 16, 1)
        )
        for x in (0, (1 << bits) - 1):
            cases.append((*[x] * lanes, *(table[0] for table in tables)))
            parts = (rows.sum(axis=1) * x - biases - cell.span(0)[0]) % (1 << 16)
            expected[cases[-1]] = sum(int(part) << 16 * n for n, part in enumerate(parts))
    output = Cat(Cat(each, Const(0, 16 - len(each))) for each in sums)
    check(m, inputs + tiles, cases, cell.stages, output, lambda *case: expected[case])
