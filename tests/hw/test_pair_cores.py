"""The graded and the in-range certifier on the chip, in sizes that do not divide their foldings."""

from dataclasses import replace

import numpy as np
import pytest

from hyperbound.core.design import Design, Folding, Shape
from hyperbound.driver.accelerator import Accelerator
from hyperbound.driver.engines import Core
from hyperbound_hw.sizing.estimate import estimate
from hyperbound_hw.sizing.folding import choose_folding
from hyperbound_hw.targets.boards import load_board
from hyperbound_hw.verilog import to_verilog
from hyperbound_sim.benches.rack import run_rack
from hyperbound_sim.benches.stages import stage_makers, stage_scene
from hyperbound_sim.verilated import VerilatedTransport
from small_models import whole_inputs
from small_pairs import near_the_ends, unclipped_model

# Folding: stream bits, features, rows, dims, prototypes, rivals.
CORES = {
    "graded": (
        dict(inputs=whole_inputs(5, 255), prototypes=41, kind="graded_pairs"),
        Folding(64, 4, 2, 2, 9, 3, centred=True),
    ),
    "in range, gathering codes": (
        dict(inputs=whole_inputs(37, 200), dim=3, prototypes=11),
        Folding(64, 2, 3, 3, 6, 3, centred=True, ranged=8),
    ),
    "in range, parting wide codes, with products in LUTs": (
        dict(inputs=whole_inputs(7, 65535, bits=16), dim=2, prototypes=3),
        Folding(64, 4, 2, 2, 1, 1, centred=True, lut_certifier=True, ranged=2),
    ),
}


def models_of(settings, count):
    norms = ("l2", "linf", "l2", "l1")
    return [unclipped_model(seed, norm=norms[seed % 4], **settings) for seed in range(count)]


@pytest.mark.parametrize("name", CORES)
def test_the_core_equals_the_model(name, tmp_path):
    settings, folding = CORES[name]
    inputs, models = settings["inputs"], models_of(settings, 12)
    narrow = whole_inputs(inputs.features, inputs.top // 50, inputs.bits)
    models += models_of(settings | {"inputs": narrow}, 4)
    design = Design(Shape.of(models[0]), folding)
    (tmp_path / "core.v").write_text(to_verilog(design))
    core = Core(design, VerilatedTransport(tmp_path / "core.v", folding.stream_bits))
    for model in models:
        codes = near_the_ends(np.random.default_rng(0), 400, model.inputs)
        got, expected = Accelerator(core, model).answer(codes), model.answer(codes)
        for field in ("label", "gap", "radius"):
            np.testing.assert_array_equal(getattr(got, field), getattr(expected, field), field)
    timing = estimate(design)
    assert got.rates.cycles_per_sample == pytest.approx(timing.cycles_per_sample, rel=0.02)
    assert got.rates.latency_cycles == pytest.approx(timing.latency_cycles, rel=0.02)


def test_the_in_range_certifier_survives_stalls_and_resets():
    models = models_of(dict(inputs=whole_inputs(11, 3, bits=2), dim=3, prototypes=7), 2)
    design = Design(Shape.of(models[0]), Folding(64, 2, 3, 3, 4, 2, centred=True, ranged=4))
    codes = near_the_ends(np.random.default_rng(0), 40, models[0].inputs)
    scenes = [stage_scene(model, design, codes) for model in models]
    scenes = [replace(s, cores={"certifier": s.cores["certifier"]}) for s in scenes]
    results = run_rack({"certifier": stage_makers(design)["certifier"]}, scenes, 700, None)
    assert results and {name: failure for name, failure in results.items() if failure} == {}


@pytest.mark.parametrize(("kind", "count"), [("graded_pairs", 1000), ("in_range", 400)])
def test_large_models_fit_a_pynq(kind, count):
    shape = Shape("projection", "map", kind, 784, 8, 64, 16384, False, count, 4)
    use = estimate(Design(shape, choose_folding(shape, load_board("pynq-z2"))))
    assert use.cycles_per_sample <= max(count // 5, 100)
