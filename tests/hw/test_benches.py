"""The cocotb benches on small cores whose sizes do not divide their foldings.

The first has a front whose pipeline never holds (`Tiling.has_slack`); the other products can.
"""

import numpy as np
import pytest

from hyperbound.core.design import Design, Folding, Shape
from hyperbound_hw.verilog import to_verilog
from hyperbound_sim.benches import simulate_design
from small_models import random_model, whole_inputs

CORES = {
    "map": (
        dict(vsa="map", inputs=whole_inputs(19, 200), dim=11, levels=1024, prototypes=13, bits=4),
        Folding(64, 2, 6, 2, prototypes=9, rivals=3, dsp_rows=2, centred=True, cascade=1, gather=2),
    ),
    "bsc": (
        dict(vsa="bsc", inputs=whole_inputs(37, 13, bits=4), dim=7, levels=5, prototypes=7),
        Folding(128, features=8, rows=4, dims=2, prototypes=4, rivals=2),
    ),
}
CORES["stretches"] = dict(CORES["bsc"][0], levels=11, certifier="stretches"), CORES["bsc"][1]


@pytest.mark.parametrize("name", CORES)
def test_every_bench_passes(name):
    settings, folding = CORES[name]
    models = [random_model(seed, **settings) for seed in (1, 2)]
    design, inputs = Design(Shape.of(models[0]), folding), settings["inputs"]
    codes = np.random.default_rng(0).integers(1 << inputs.bits, size=(24, inputs.features))
    codes[:2] = [[0], [inputs.top]]
    results = simulate_design(to_verilog(design), design, models, codes.astype(np.uint8))
    assert len(results) == 39
    assert {name: failure for name, failure in results.items() if failure} == {}
