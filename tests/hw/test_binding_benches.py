"""The cocotb benches on small record and n-gram cores whose sizes do not divide their foldings."""

import numpy as np

from hyperbound.core.design import Design, Folding, Shape
from hyperbound_hw.verilog import to_verilog
from hyperbound_sim.benches import simulate_design
from small_binders import ngram_model, random_texts, record_model
from small_models import whole_inputs


def assert_benches_pass(models, folding, codes):
    for model in models:
        assert len(np.unique(model.answer(codes).radius)) > 2, "the rows must test the certifier"
    design = Design(Shape.of(models[0]), folding)
    results = simulate_design(to_verilog(design), design, models, codes)
    assert len(results) > 30
    assert {name: failure for name, failure in results.items() if failure} == {}


def test_a_record_core():
    settings = dict(inputs=whole_inputs(37, 200), dim=22, levels=2, prototypes=5, run=2, edges=2)
    settings |= dict(masked=True, steps=24)
    models = [record_model(10, norm="linf", **settings), record_model(4, norm="l1", **settings)]
    codes = np.random.default_rng(0).integers(256, size=(16, 37)).astype(np.uint8)
    assert_benches_pass(models, Folding(64, 4, rows=12, dims=4, prototypes=4, rivals=2), codes)


def test_a_masked_ngram_core():
    settings = dict(letters=4, length=61, n=3, dim=11, levels=128, prototypes=3, masked=True)
    models = [ngram_model(0, "map", **settings), ngram_model(1, "map", **settings).in_norm("edits")]
    codes = random_texts(np.random.default_rng(0), models[0].inputs, 16)
    codes[0], codes[2], codes[3, 2:], codes[4, 8:] = 255, 0, 0, 0
    folding = Folding(64, 8, rows=6, dims=3, prototypes=3, rivals=1, centred=True)
    assert_benches_pass(models, folding, codes)
