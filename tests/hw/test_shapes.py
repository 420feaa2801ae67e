"""Cores of unusual shapes equal the model, and run as fast as the estimate says."""

import numpy as np
import pytest

from hyperbound.core.design import Design, Folding, Shape
from hyperbound.driver.accelerator import Accelerator
from hyperbound.driver.engines import Core
from hyperbound_hw.sizing.estimate import estimate
from hyperbound_hw.verilog import to_verilog
from hyperbound_sim.verilated import VerilatedTransport
from small_models import random_model, whole_inputs

STRETCHES = dict(vsa="bsc", certifier="stretches")
PER_BIT = dict(vsa="bsc", certifier="per_bit")
# Folding: stream bits, features, rows, dims, prototypes, rivals, DSP rows.
CORES = {
    "one of everything": (
        dict(inputs=whole_inputs(1, 1, bits=1), dim=1, levels=3, prototypes=2, bits=2),
        Folding(64, 1, 1, 1, 1, 1, centred=True),
    ),
    "a row every cycle": (
        dict(inputs=whole_inputs(3, 255), dim=2, levels=11, prototypes=3, bits=3),
        Folding(64, 4, 2, 2, 3, 3, 2, centred=True, cascade=1),
    ),
    "widest products": (
        dict(inputs=whole_inputs(70, 255), dim=9, levels=65536, prototypes=5, bits=8),
        Folding(128, 16, 8, 4, 2, 2, 4, centred=True, cascade=3),
    ),
    "narrow multipliers, pipelines that never hold, and an uncentred query": (
        dict(inputs=whole_inputs(20, 255), dim=24, levels=16384, prototypes=7, bits=4),
        Folding(64, 2, 8, 2, 4, 2, 4, dsp_port_bits=18),
    ),
    "three rows to a DSP block": (
        dict(inputs=whole_inputs(24, 255), dim=13, levels=256, prototypes=4, bits=4),
        Folding(64, 8, 9, 3, 4, 2, 8, centred=True, cascade=4, packed=True),
    ),
    "partial sums of bits, looked up": (
        dict(inputs=whole_inputs(150, 1, bits=1), dim=12, levels=256, prototypes=9, bits=4),
        Folding(64, 64, 15, 5, 9, 3, centred=True, lookup=5),
    ),
    "a memory with more lanes than the front": (
        dict(inputs=whole_inputs(8, 255), dim=14, levels=1024, prototypes=6, bits=4),
        Folding(64, 4, 5, 1, 2, 1, 3, centred=True, gather=4),
    ),
    "two products taken apart, beside rows in LUTs": (
        dict(inputs=whole_inputs(20, 255), dim=7, levels=16, prototypes=7, bits=4),
        Folding(64, 2, 3, 3, 7, 1, dsp_port_bits=18, centred=True, lut_memory=True, apart=4),
    ),
    "majority bit": (
        dict(vsa="bsc", inputs=whole_inputs(9, 3, bits=2), dim=45, levels=2, prototypes=6),
        Folding(64, 4, 16, 4, 6, 3, lookup=3),
    ),
    "stretches, a sum a cycle": (
        dict(STRETCHES, inputs=whole_inputs(9, 255), dim=12, levels=64, prototypes=5),
        Folding(64, 8, 4, 1, 5, 1),
    ),
    "stretches of the most levels": (
        dict(STRETCHES, inputs=whole_inputs(2, 15, bits=4), dim=3, levels=256, prototypes=3),
        Folding(64, 2, 2, 2, 1, 1),
    ),
    "majority bits, one by one": (
        dict(PER_BIT, inputs=whole_inputs(3, 255), dim=21, levels=2, prototypes=3),
        Folding(64, 4, 4, 4, 2, 1),
    ),
    "wrapping": (
        dict(vsa="bsc", inputs=whole_inputs(5, 255), dim=5, levels=8, prototypes=4, wrap=True),
        Folding(64, 8, 3, 1, 2, 1),
    ),
}


@pytest.mark.parametrize("name", CORES)
def test_the_core_equals_the_model(name, tmp_path):
    settings, folding = CORES[name]
    inputs = settings["inputs"]
    models = [random_model(seed, **settings) for seed in range(12)]
    design = Design(Shape.of(models[0]), folding)
    (tmp_path / "core.v").write_text(to_verilog(design))
    core = Core(design, VerilatedTransport(tmp_path / "core.v", folding.stream_bits))
    random = np.random.default_rng(0).integers(1 << inputs.bits, size=(600, inputs.features))
    for model in models:
        # These rows take each sum to both ends of its range.
        signs = np.concatenate([model.front.weights, -model.front.weights])
        codes = np.concatenate([random, (signs > 0) * inputs.top]).astype(np.uint8)
        got, expected = Accelerator(core, model).answer(codes), model.answer(codes)
        for field in ("label", "gap", "radius"):
            np.testing.assert_array_equal(getattr(got, field), getattr(expected, field), field)
    timing = estimate(design)
    assert got.rates.cycles_per_sample == pytest.approx(timing.cycles_per_sample, rel=0.02)
    assert got.rates.latency_cycles == pytest.approx(timing.latency_cycles, rel=0.02)
