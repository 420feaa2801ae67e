"""Record and n-gram cores of unusual shapes equal the model, at the speed of the estimate."""

import numpy as np
import pytest

from hyperbound.core.design import Design, Folding, Shape
from hyperbound.core.packing import pack_rows
from hyperbound.core.results import unpack_results
from hyperbound.driver.accelerator import Accelerator
from hyperbound.driver.engines import Core
from hyperbound_hw.cores.ngram import NOMINAL_TEXT
from hyperbound_hw.sizing.estimate import back_part, estimate, front_part
from hyperbound_hw.sizing.folding import choose_folding
from hyperbound_hw.targets.boards import load_board
from hyperbound_hw.verilog import to_verilog
from hyperbound_sim.verilated import VerilatedTransport
from small_binders import ngram_model, random_texts, record_model
from small_models import whole_inputs

# Folding: stream bits, features, rows, dims, prototypes, rivals.
RECORDS = {
    "one of everything": (
        dict(inputs=whole_inputs(1, 1, bits=1), dim=1, levels=2, prototypes=2, run=1),
        Folding(64, 1, 1, 1, 1, 1),
    ),
    "regenerated MAP": (
        dict(
            vsa="map",
            inputs=whole_inputs(21, 255),
            dim=70,
            levels=64,
            prototypes=5,
            run=16,
            seeded=True,
        ),
        Folding(128, 2, 64, 2, 3, 1, regenerate=True),
    ),
    "a beat for every rung": (
        dict(inputs=whole_inputs(6, 3, bits=2), dim=3, levels=2, prototypes=3, run=3),
        Folding(64, 8, 3, 1, 3, 1),
    ),
    "a walk that runs out of steps": (
        dict(
            inputs=whole_inputs(45, 200),
            dim=21,
            levels=2,
            prototypes=3,
            run=21,
            masked=True,
            steps=30,
        ),
        Folding(64, 8, 22, 2, 3, 1, lookup=3),
    ),
    "a walk in passes": (
        dict(
            inputs=whole_inputs(19, 13, bits=4),
            dim=23,
            levels=2,
            prototypes=3,
            run=2,
            masked=True,
            steps=14,
        ),
        Folding(64, 1, 8, 2, 2, 1),
    ),
    "thermometer": (
        dict(inputs=whole_inputs(45, 13, bits=4), dim=5, levels=4, prototypes=3, run=5, edges=1),
        Folding(64, 16, 6, 2, 3, 3),
    ),
}
NGRAMS = {
    "unigram MAP": (
        dict(vsa="map", letters=2, length=200, n=1, dim=5, levels=512, prototypes=3),
        Folding(64, 1, 5, 1, 2, 1),
    ),
    "regenerated vectors": (
        dict(letters=4, length=127, n=3, dim=75, levels=2, prototypes=3, seeded=True),
        Folding(64, 4, rows=32, dims=8, prototypes=3, rivals=1, regenerate=True),
    ),
    "masked MAP in one pass": (
        dict(vsa="map", letters=5, length=135, n=3, dim=7, levels=512, prototypes=3, masked=True),
        Folding(64, 8, 8, 2, 3, 1, centred=True),
    ),
    "masked passes from block RAM": (
        dict(letters=40, length=127, n=4, dim=41, levels=2, prototypes=3, masked=True),
        Folding(64, 2, 15, 3, 3, 1),
    ),
    "windows wider than a beat": (
        dict(letters=5, length=128, n=5, dim=11, levels=2, prototypes=4),
        Folding(64, 2, 4, 2, 4, 2),
    ),
}


def make_core(model, folding, folder):
    design = Design(Shape.of(model), folding)
    (folder / "core.v").write_text(to_verilog(design))
    return Core(design, VerilatedTransport(folder / "core.v", folding.stream_bits))


def compare(core, model, codes):
    got, expected = Accelerator(core, model).answer(codes), model.answer(codes)
    for field in ("label", "gap", "radius"):
        np.testing.assert_array_equal(getattr(got, field), getattr(expected, field), field)
    return got.rates


def assert_as_estimated(core, rates):
    timing = estimate(core.design)
    assert rates.cycles_per_sample == pytest.approx(timing.cycles_per_sample, rel=0.02)
    assert rates.latency_cycles == pytest.approx(timing.latency_cycles, rel=0.02)


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_core_equals_the_model_in_every_norm(name, tmp_path):
    settings, folding = RECORDS[name]
    inputs, models = settings["inputs"], [record_model(seed, **settings) for seed in range(10)]
    core = make_core(models[0], folding, tmp_path)
    codes = np.random.default_rng(0).integers(1 << inputs.bits, size=(400, inputs.features))
    for model in models:
        # These rows take each sum to both ends of its range.
        ends = np.concatenate([model.front.rises.T > 0, model.front.rises.T < 0]) * inputs.top
        for norm in model.front.norms:
            rates = compare(core, model.in_norm(norm), np.vstack([codes, ends]).astype(np.uint8))
    assert_as_estimated(core, rates)


@pytest.mark.parametrize("name", NGRAMS)
def test_an_ngram_core_equals_the_model_at_every_length(name, tmp_path):
    settings, folding = NGRAMS[name]
    models = [ngram_model(seed, **settings) for seed in range(8)]
    core, length = make_core(models[0], folding, tmp_path), settings["length"]
    codes = random_texts(np.random.default_rng(0), models[0].inputs, 300)
    codes[: length + 1] = np.tri(length + 1, length, -1) * codes[: length + 1].clip(1)
    codes[-40:, 3:], codes[length] = 0, 255
    for model in models:
        compare(core, model, codes)
        compare(core, model.in_norm("edits"), codes[::5])
    codes[:] = np.arange(length) < NOMINAL_TEXT
    assert_as_estimated(core, compare(core, model, codes))
    codes[:, 1:] = 0
    floor = max(front_part(core.design).floor, back_part(core.design).cycles)
    assert compare(core, model, codes).cycles_per_sample == pytest.approx(floor, rel=0.02)


def test_the_default_ngram_core_takes_a_beat_a_cycle_and_few_for_a_short_text():
    sizes = {"ngram": 3, "codes": 32, "seeded": 0, "masked": 1}
    shape = Shape("ngram", "map", "pairs", 4095, 8, 128, 8192, False, 21, 4, sizes)
    design = Design(shape, choose_folding(shape, load_board("pynq-z2")))
    assert estimate(design).cycles_per_sample == 16
    assert max(front_part(design).floor, back_part(design).cycles) <= 8


@pytest.mark.parametrize("masked", [False, True])
def test_a_text_past_the_limit_is_an_error_and_the_next_is_right(masked, tmp_path):
    settings, folding = NGRAMS["windows wider than a beat"]
    settings = settings | {"masked": masked}
    model, codes = ngram_model(0, **settings), np.full((1, 128), 2, dtype=np.uint8)
    core = make_core(model, folding, tmp_path)
    compare(core, model, codes)
    transport, results = core.driver.transport, np.zeros(16, dtype=np.uint8)
    for length in (129, 130, 135, 136, 1000):
        long = np.pad(np.ones(length, dtype=np.uint8), (0, 8 - length % 8))
        frame = np.concatenate([long, pack_rows(codes, core.design)[0]])
        transport.receive(results, len(results))
        transport.send(frame, 0, len(frame))
        assert transport.poll()
        got = unpack_results(results, 64)
        assert got["error"].tolist() == [1, 0]
        assert got["gap"][1] == model.answer(codes).gap[0]
