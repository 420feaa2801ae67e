# amaranth: UnusedElaboratable=no
"""A core with its model in ROM equals the model from reset, for every front and certifier."""

import numpy as np
import pytest
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.sim import Simulator

from hyperbound import InputError
from hyperbound.core.design import Folding
from hyperbound.core.packing import pack_rows
from hyperbound.driver.engines import result_fields
from hyperbound_hw.logic.ram import Ram
from hyperbound_hw.logic.replay import Replay
from hyperbound_hw.shells.standalone import Standalone
from hyperbound_hw.sizing.estimate import estimate
from hyperbound_hw.targets.roms import contents_apart
from hyperbound_hw.verilog import export
from small_binders import ngram_model, random_texts, record_model
from small_builds import bsc_model, map_model
from small_models import whole_inputs
from small_temporal import random_temporal

CASES = {
    "projection MAP": (map_model, Folding(8, 1, 2, 1, 2, 1)),
    "projection BSC": (bsc_model, Folding(8, 2, 2, 1, 2, 1)),
    "record BSC": (
        lambda: record_model(3, inputs=whole_inputs(5, 9), dim=7, levels=2, prototypes=3),
        Folding(16, 2, 3, 1, 1, 1),
    ),
    "record with a walk": (
        lambda: record_model(
            3, inputs=whole_inputs(5, 40), dim=7, levels=2, run=7, masked=True, steps=13
        ),
        Folding(16, 2, 4, 2, 1, 1, lut_certifier=True, lookup=2),
    ),
    "BSC in LUTs": (bsc_model, Folding(8, 1, 1, 1, 1, 1, lut_certifier=True)),
    "record MAP in LUTs": (
        lambda: record_model(4, "map", inputs=whole_inputs(5, 99), dim=7, levels=64, prototypes=3),
        Folding(8, 1, 4, 2, 2, 1, lut_memory=True, lut_certifier=True),
    ),
    "temporal in LUTs": (
        lambda: random_temporal(1, channels=2, window=8, length=4, hop=2, filters=3, segments=1),
        Folding(16, 1, 2, 1, 1, 1, stride=2, lut_memory=True, lut_certifier=True),
    ),
    "n-gram MAP": (
        lambda: ngram_model(2, "map", letters=2, n=2, dim=5, levels=16, prototypes=3, masked=True),
        Folding(8, 1, 3, 1, 1, 1),
    ),
}


def codes_for(model, rows):
    rng = np.random.default_rng(0)
    if model.inputs.kind == "text":
        return random_texts(rng, model.inputs, rows)
    inputs = model.inputs
    return rng.integers(inputs.top + 1, size=(rows, inputs.features), dtype=inputs.code_type)


def simulate(core, codes):
    beats = pack_rows(codes, core.design)[0].view(f"<u{len(core.i.payload.data) // 8}")
    results = []

    async def send(context):
        context.set(core.i.valid, 1)
        for beat in beats:
            context.set(core.i.payload.data, int(beat))
            await context.tick().until(core.i.ready)
        context.set(core.i.valid, 0)

    async def receive(context):
        context.set(core.o.ready, 1)
        for _ in range(200 * len(codes)):
            *_, valid, result = await context.tick().sample(core.o.valid, core.o.payload)
            results.extend([result] * valid)
            if len(results) == len(codes):
                return

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(send, background=True)
    simulator.add_testbench(receive)
    simulator.run()
    return results


@pytest.mark.parametrize("name", CASES)
def test_it_answers_from_reset(name):
    make, folding = CASES[name]
    model = make()
    codes = codes_for(model, 12)
    core = Standalone(model, folding, eps=0.01)
    results = simulate(core, codes)
    for field, values in result_fields(model.answer(codes), core.threshold).items():
        assert [result[field] for result in results] == values.tolist(), field


@pytest.mark.parametrize("name", [name for name in CASES if "LUTs" in name])
def test_a_core_with_no_dsp_has_no_product_for_a_tool_to_infer(name):
    make, folding = CASES[name]
    core = Standalone(make(), folding)
    assert estimate(core.design).dsp == 0
    assert "$mul" not in rtlil.convert(core)


def test_a_stream_too_narrow_for_the_folding_is_refused():
    with pytest.raises(InputError, match="16, 32, 64, 128 bits, not 8"):
        Standalone(map_model(), Folding(8, 2, 2, 1, 2, 1))


def test_a_rom_keeps_its_zeros_and_a_ram_does_not():
    class Reader(wiring.Component):
        def elaborate(self, platform):
            return Ram(8, 250, [0] * 250)

    rom = export(Reader({}))
    assert rom.count("] = 8'h00;") == 250 and rom.count("initial begin") == 3
    assert list(contents_apart(rom)[1].values()) == ["00\n" * 250]
    assert "] = 8'h00;" not in export(Replay(8, 2, 2))
