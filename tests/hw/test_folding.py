"""Choosing a folding from a board's budget."""

from dataclasses import replace
from pathlib import Path

import pytest

from hyperbound import InputError, load
from hyperbound.core.design import Design, Folding, Shape
from hyperbound_hw.sizing.budget import Budget
from hyperbound_hw.sizing.estimate import estimate
from hyperbound_hw.sizing.folding import choose_folding, fits
from hyperbound_hw.targets.boards import load_board

MNIST = Shape("projection", "map", "pairs", 784, 8, 64, 16384, False, 200, 4)


def folded(shape, board="pynq-z2", cycles=None, **most):
    folding = choose_folding(shape, load_board(board), cycles, budget=Budget(**most))
    return estimate(Design(shape, folding))


@pytest.mark.parametrize(("board", "beats"), [("pynq-z2", 98), ("kv260", 49)])
def test_the_default_core_keeps_up_with_its_port(board, beats):
    use = folded(MNIST, board)
    assert use.cycles_per_sample == beats
    assert load_board(board).fits(use)


@pytest.mark.parametrize(
    ("sizes", "luts"),
    [
        (dict(certifier="stretches", dim=76, levels=64, prototypes=90), 12_100),
        (dict(certifier="flip_costs", dim=96, levels=32, wrap=True, prototypes=80), 15_000),
        (dict(certifier="flip_costs", dim=256, levels=2), 25_000),
    ],
    ids=["thermometer", "rff", "majority"],
)
def test_the_default_bsc_cores_keep_up_with_their_port(sizes, luts):
    use = folded(replace(MNIST, vsa="bsc", prototype_bits=1, **sizes))
    assert use.cycles_per_sample == 98 and use.lut < luts


def test_more_cycles_buy_a_smaller_core():
    slow = folded(MNIST, cycles=1000)
    assert slow.cycles_per_sample <= 1000
    assert slow.lut < folded(MNIST).lut


def test_what_cannot_be_built_is_refused_with_the_cause():
    with pytest.raises(InputError, match="the fastest that fits takes 98"):
        folded(MNIST, cycles=50)
    with pytest.raises(InputError, match=r"bram36.*--prototypes"):
        folded(replace(MNIST, prototypes=2000))


@pytest.mark.parametrize("cycles", [None, 13])
def test_one_bit_pixels_keep_up_with_the_port(cycles):
    use = folded(replace(MNIST, input_bits=1, levels=1024, prototypes=80), cycles=cycles)
    assert use.cycles_per_sample == 13 and use.lut < 12_000


def test_a_released_folding_keeps_its_signature():
    folding = Folding(64, 8, 64, 4, 40, 5, 32, centred=True)
    assert Design(MNIST, folding).signature == 3690148399


def test_loose_cycles_give_one_multiplier_a_stage():
    folding = choose_folding(MNIST, load_board("pynq-z2"), 100_000)
    assert folding.features * folding.rows == folding.dims * folding.prototypes == 1
    use = estimate(Design(MNIST, folding))
    assert use.lut <= 2500 and use.dsp <= 4


@pytest.mark.parametrize("most", [{"dsp": 0}, {"lut": 3000, "dsp": 8}, {"bram36": 27}])
def test_a_budget_bounds_the_fastest_core(most):
    use = folded(MNIST, **most)
    assert all(getattr(use, name) <= bound for name, bound in most.items())
    assert use.cycles_per_sample < 10_000
    assert fits(MNIST, load_board("pynq-z2"), Budget(**most))


def test_a_board_with_no_dsp_gets_a_core():
    assert folded(MNIST, replace(load_board("pynq-z2"), dsp=0)).dsp == 0


def test_a_budget_that_cannot_be_met_is_refused_with_what_to_shrink():
    assert not fits(MNIST, load_board("pynq-z2"), Budget(bram36=10))
    with pytest.raises(
        InputError, match=r"2\d.* bram36 where 10 .* certifier .* lower --prototypes"
    ):
        folded(MNIST, bram36=10)
    with pytest.raises(InputError, match="within 3,000 lut; the fastest that fits takes"):
        folded(MNIST, cycles=100, lut=3000)
    with pytest.raises(InputError, match="0 or more, not nan"):
        Budget(lut=float("nan"))


@pytest.mark.parametrize(
    "name", ["projection-bsc", "wrapping", "record-map", "record-bsc", "ngram", "neural"]
)
def test_every_kind_of_model_has_a_core_with_no_dsp(name):
    model = load(Path(__file__).parents[1] / "sw" / "format_1" / f"{name}.hb")
    assert folded(Shape.of(model), dsp=0).dsp == 0
