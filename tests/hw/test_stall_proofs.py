"""Small stream stages never drop, repeat or reorder a word, whatever the stalls."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hyperbound.core import widths
from hyperbound.core.design import Design, Folding, Shape
from hyperbound_hw.cores import edge_certifier, flip_certifier, per_bit_certifier
from hyperbound_hw.cores.edge_certifier import nearer_tiling
from hyperbound_hw.cores.projection import projection_tiling
from hyperbound_hw.logic.pipeline import Pipeline, link, queue
from hyperbound_sim.benches.rack import Transfers
from hyperbound_sim.benches.stages import stage_makers, stage_scene
from small_binders import ngram_model, record_model
from small_models import random_model, whole_inputs
from stall_proof import Preloaded, holds

MEMORY = dict(dim=3, prototypes=3)
SIZES = dict(inputs=whole_inputs(3, 3, bits=2), **MEMORY)
MODELS = {
    "map": lambda seed: random_model(seed, "map", levels=4, bits=2, **SIZES),
    "bsc": lambda seed: random_model(seed, "bsc", levels=3, **SIZES),
    "record": lambda seed: record_model(seed, levels=2, run=1, edges=1, **SIZES),
    "record map": lambda seed: record_model(seed, "map", levels=4, run=1, edges=1, **SIZES),
    "ngram": lambda seed: ngram_model(seed, letters=2, length=3, n=2, levels=2, **MEMORY),
}
CODES = np.array([[1, 1, 3], [3, 2, 0]], dtype=np.uint8)
STAGES = [
    *(("map", stage) for stage in ("front", "quantizer", "memory", "search", "certifier")),
    *(("bsc", stage) for stage in ("quantizer", "memory")),
    ("record", "front"),
    ("ngram", "front"),
]


def design_for(make, codes, folding):
    # The two rows must differ at every stage, or swapping them would not show.
    models = map(make, range(100))
    model = next(m for m in models if len(set(m.answer(np.minimum(codes, m.inputs.top)).label)) > 1)
    return model, Design(Shape.of(model), replace(folding, centred=model.memory.vsa == "map"))


def stage_holds(stage, model, design, codes, in_flight):
    scene = stage_scene(model, design, np.minimum(codes, model.inputs.top))
    core = stage_makers(design)[stage](Preloaded(scene.image))
    return holds(core, scene.cores[stage], rows=2, in_flight=in_flight)


@pytest.mark.parametrize(("kind", "stage"), STAGES)
def test_a_stage_keeps_its_words(kind, stage):
    folding = Folding(64, features=2, rows=2, dims=1, prototypes=2, rivals=1)
    assert stage_holds(stage, *design_for(MODELS[kind], CODES, folding), CODES, in_flight=8)


@pytest.mark.parametrize("kind", ["bsc", "ngram", "record map"])
def test_a_certifier_with_queues_keeps_its_words(kind, monkeypatch):
    """Its queues are cut to one row, so that two rows are enough to fill them."""

    def one_row(design):
        return widths.dim_beats(design), widths.rival_beats(design), 1

    monkeypatch.setattr(flip_certifier, "queue_depths", lambda t: (t.beats, t.out_beats, 1))
    monkeypatch.setattr(per_bit_certifier, "queue_depths", one_row)
    monkeypatch.setattr(edge_certifier, "nearer_depth", lambda d: nearer_tiling(d).out_beats)
    folding = Folding(64, features=2, rows=2, dims=2, prototypes=2, rivals=2)
    assert stage_holds("certifier", *design_for(MODELS[kind], CODES, folding), CODES, in_flight=2)


def test_a_product_whose_pipeline_never_holds_keeps_its_words():
    codes = np.hstack([CODES, CODES])
    make = partial(random_model, inputs=whole_inputs(6, 3, bits=2), levels=4, bits=2, **MEMORY)
    model, design = design_for(make, codes, Folding(64, 1, rows=2, dims=1, prototypes=2, rivals=1))
    assert projection_tiling(design).has_slack
    assert stage_holds("front", model, design, codes, in_flight=8)


class Buffer(wiring.Component):
    """A register and a queue, with a fault that shows only after a long stall."""

    i: In(stream.Signature(2))
    o: Out(stream.Signature(2))

    def __init__(self, fault):
        self.fault = fault
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        back, front = queue(m, 2, 4)
        pipe, was_full = Pipeline.into(m, back), Signal()
        m.d.sync += was_full.eq(was_full | ~back.ready)
        accept = {"drops": 1, "repeats": pipe.advance & ~was_full}.get(self.fault, pipe.advance)
        hung = was_full if self.fault == "hangs" else 0
        m.d.comb += self.i.ready.eq(accept & ~hung)
        m.d.comb += back.valid.eq(pipe.flag(self.i.valid & ~hung))
        m.d.comb += back.payload.eq(pipe.reg(self.i.payload))
        link(m, front, self.o)
        return m


@pytest.mark.parametrize("fault", [None, "drops", "repeats", "hangs"])
def test_the_proof_fails_for_a_faulty_core_alone(fault):
    words = Transfers([0, 1, 2])
    assert holds(Buffer(fault), {"i": words, "o": words}, rows=3, in_flight=8) == (fault is None)
