"""Vivado's rules: as AMD states them, as `build` applies them, and on netlists from Yosys."""

import random
from dataclasses import replace

import pytest
from amaranth.sim import Simulator

from hyperbound import InputError
from hyperbound.concepts.design import SEEDED, STORED, Bank, ConceptDesign
from hyperbound.core.design import Design, Folding, Shape
from hyperbound_hw.build import build, concepts
from hyperbound_hw.logic.ram import Ram, bank_depths
from hyperbound_hw.sizing.estimate import estimate
from hyperbound_hw.sizing.folding import choose_folding
from hyperbound_hw.synthesis import synthesize, synthesize_blocks
from hyperbound_hw.targets.blocks import Blocks
from hyperbound_hw.targets.boards import load_board
from hyperbound_hw.targets.placement import block_rams, unplaced
from hyperbound_hw.verilog import to_verilog
from small_models import random_model, whole_inputs

Z2 = load_board("pynq-z2")


def map_shape(features, dim, prototypes):
    return Shape("projection", "map", "pairs", features, 8, dim, 16384, False, prototypes, 4)


@pytest.mark.parametrize(
    "width, depth, blocks",
    [
        (3, 1_146_880, 192),  # AMD's answer record 61995
        (36, 40_960, 72),  # AMD's UG906
        (72, 33, 1),
        (36, 512, 0.5),
        (37, 512, 1),
        (36, 513, 1),
        (13, 4096, 1.5),
        (14, 4096, 2),
        (5, 16_385, 5),
    ],
)
def test_block_ram_is_counted_at_a_power_of_two_depth(width, depth, blocks):
    assert block_rams(width, depth) == blocks


def test_cascades_must_lie_whole_in_columns():
    assert unplaced([(16, 12)], Z2.columns) == ((16, 1),)
    assert unplaced([(8, 26)], Z2.columns) == ((8, 1),)
    assert unplaced([(64, 1)], Z2.columns) == ((64, 1),)
    assert not unplaced([(4, 55)], Z2.columns)
    assert not unplaced([(2, 2), (4, 4), (8, 3), (16, 11)], Z2.columns)


def test_banks_keep_every_word_and_hold_their_output():
    width, depth = 72, 2100
    assert bank_depths(width, depth) == (2048, 52)
    ram, rng = Ram(width, depth), random.Random(0)
    words = {at: rng.getrandbits(width) for at in (0, 1, 51, 52, 2047, 2048, 2049, 2099)}

    async def bench(ctx):
        async def cycle(port, **values):
            for name, value in values.items():
                ctx.set(getattr(port, name), value)
            await ctx.tick()

        for at, word in words.items():
            await cycle(ram.writer, addr=at, data=word, en=1)
        await cycle(ram.writer, data=0, en=0)
        for at, word in words.items():
            await cycle(ram.reader, addr=at, en=1)
            await cycle(ram.reader, addr=depth - 1 - at, en=0)
            assert ctx.get(ram.reader.data) == word

    simulator = Simulator(ram)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


def test_banks_let_400_prototypes_fit_the_z2():
    shape = map_shape(784, 256, 400)
    use = estimate(Design(shape, choose_folding(shape, Z2)))
    assert Z2.fits(use) and use.cycles_per_sample == 392


@pytest.mark.parametrize("sizes", [(21, 128, 52), (60, 128, 52), (200, 64, 60)])
@pytest.mark.parametrize("columns", [Z2.columns, [11] * 20])
def test_cascades_are_cut_to_the_columns_at_no_cost_in_speed(sizes, columns):
    shape, board = map_shape(*sizes), replace(Z2, dsp_columns=columns)
    folding = choose_folding(shape, board)
    cut, whole = (estimate(Design(shape, f)) for f in (folding, replace(folding, cascade=0)))
    assert board.fits(cut) and not board.fits(whole)
    assert cut.cycles_per_sample == whole.cycles_per_sample


@pytest.mark.parametrize(
    "sizes, folding, message",
    [
        (dict(levels=16384, prototypes=24), Folding(64, 1, 16, 16, 24, 1), "1 more cascades of 16"),
        (dict(levels=4, prototypes=15), Folding(64, 1, 32, 32, 15, 1), "258 dsp of 220"),
        (dict(levels=4, prototypes=560), Folding(64, 1, 1, 1, 1, 1), "bram36 of 135"),
        (dict(levels=4, prototypes=2), Folding(64, 1, 1, 1, 1, 1, dsp_port_bits=26), "at most 25"),
    ],
)
def test_a_folding_that_vivado_cannot_place_is_refused(sizes, folding, message, tmp_path):
    model = random_model(0, inputs=whole_inputs(2, 20), dim=32, bits=3, certifier="pairs", **sizes)
    with pytest.raises(InputError, match=message):
        build(model, Z2, tmp_path / "out", folding=folding)
    assert not (tmp_path / "out").exists()


BREAKS_THE_RULES = """\
module top(input clk, input write, input [15:0] at, input [35:0] word, output reg [35:0] read,
           input [26:0] a, input [26:0] b, output reg [19:0] sum, output reg [3:0] narrow);
  reg [35:0] words [0:40959];
  reg [17:0] p0, p1, p2;
  reg [19:0] s0, s1;
  (* use_dsp = "yes" *) reg [3:0] marked;
  always @(posedge clk) begin
    if (write) words[at] <= word;
    read <= words[~at];
    p0 <= a[8:0] * b[8:0];
    p1 <= a[17:9] * b[17:9];
    p2 <= a[26:18] * b[26:18];
    s0 <= p0 + word[9:0];
    s1 <= s0 + p1;
    sum <= s1 + p2;
    marked <= at[1:0] * at[3:2];
    narrow <= marked;
  end
endmodule
"""


def test_a_netlist_is_counted_by_vivados_rules_and_not_by_yosyss():
    assert synthesize_blocks(BREAKS_THE_RULES, "top") == Blocks(72, 4, ((3, 1),))


def test_the_estimate_holds_on_a_classifier_that_it_was_not_fitted_to():
    """It has narrow products, cut cascades, and a table in banks."""
    shape = Shape("projection", "map", "pairs", 30, 4, 24, 8, False, 97, 3)
    design = Design(shape, Folding(64, 4, 8, 8, 3, 1, 3, centred=True, cascade=4))
    assert len(bank_depths(18, 97 * 97)) > 1
    ours, found = estimate(design), synthesize(to_verilog(design))
    assert (ours.bram36, ours.dsp, ours.cascades) == (found.bram36, found.dsp, found.cascades)
    assert (ours.lut, ours.ff) == pytest.approx((found.lut, found.ff), rel=0.15)
    assert Z2.fits(found) and not replace(Z2, dsp_columns=[3] * 74).fits(found)


def test_the_estimate_holds_the_concept_cores_block_ram():
    design = ConceptDesign(640, 3, 16, 64, Bank(9, SEEDED, 64), Bank(450, STORED, 64))
    ours, found = concepts.estimate(design), synthesize_blocks(concepts.to_verilog(design))
    assert found == Blocks(ours.bram36, 0, ()) and found.bram36 < block_rams(64, 4500)
