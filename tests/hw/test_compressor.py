import numpy as np
import pytest
from amaranth import Const, Module, Signal
from amaranth.sim import Simulator

from hyperbound_hw.logic.compressor import Compressor, Xor, added
from hyperbound_hw.logic.pipeline import Pipeline

SUMS = 24
VOTES = [Compressor.of_votes(count) for count in (1, 2, 3, 4, 8, 26, 27, 70)]
HEAPS = [
    Compressor((1,), 1),
    Compressor((19,), 19),
    Compressor((13, 13, 13), 64),  # the top columns are never full
    Compressor((2, 0, 3, 2, 2, 7), 286),
    Compressor((4, 4), 12, gated=True),
    Compressor((2, 2, 2, 2), 30),  # an adder counts nothing in its lowest column
    Compressor((4, 4, 4), 28),
]


def number(bits):
    return sum(1 << int(place) for place in np.flatnonzero(bits))


@pytest.mark.parametrize("xor", [False, True])
@pytest.mark.parametrize("compressor", VOTES + HEAPS, ids=str)
def test_every_sum_comes_out_after_the_stated_stages(compressor, xor):
    rng, weights = np.random.default_rng(0), np.arange(len(compressor.heights))
    worth = 1 << np.repeat(weights, compressor.heights)
    ones = rng.random((len(worth), SUMS)) < np.linspace(0, 1, SUMS)
    ones &= np.cumsum(ones * worth[:, None], axis=0) <= compressor.most
    m, shared = Module(), Signal(SUMS)
    columns = [[Signal(SUMS) for _ in range(height)] for height in compressor.heights]
    vectors = [[Xor(shared, v) for v in column] for column in columns] if xor else columns
    sums = [added(Const(0), a, 10) for a in compressor.addends(Pipeline(m, Const(1)), vectors)]

    async def bench(ctx):
        flips = (rng.random(SUMS) < 0.5) & xor
        ctx.set(shared, number(flips))
        signals = [signal for column in columns for signal in column]
        for signal, bits in zip(signals, ones, strict=True):
            ctx.set(signal, number(bits ^ flips))
        for _ in range(compressor.stages()):
            await ctx.tick()
            ctx.set(signals[0], 0)
        assert [ctx.get(each) for each in sums] == list(worth @ ones)

    simulator = Simulator(m)
    simulator.add_clock(1e-8, if_exists=True)
    simulator.add_testbench(bench)
    simulator.run()


def test_every_size_has_a_plan_of_about_a_lut_a_vote():
    for count in range(16, 600, 7):
        assert Compressor.of_votes(count).cost()[0] < 1.2 * count + 5
