"""The directed intervals of record models, against every input of small ones."""

from dataclasses import replace

import numpy as np
import pytest

import hyperbound
from hyperbound import InputError, kernels
from hyperbound.bounds.per_bit import RUNGS
from hyperbound.bounds.walk import SPARE_BITS, walked_heights
from small_binders import record_model
from small_models import all_codes, distances, true_radii, whole_inputs


def walking_model(seed, steps=None, **more):
    steps = steps or (RUNGS, RUNGS + 3, 200)[seed % 3]
    return record_model(seed, levels=2, masked=seed % 4 > 0, steps=steps, **more)


@pytest.mark.parametrize("norm", ["linf", "l1", "l0"])
def test_no_record_inside_a_walked_radius_has_another_label(form, norm):
    exact = 0
    for seed in range(60 if norm == "linf" else 15):
        model = walking_model(seed).in_norm(norm)
        codes = all_codes(model.inputs.features, model.inputs.top)
        least, chip = (model.answer(codes, bound) for bound in ("global", "chip"))
        truth = true_radii(codes, chip.label, norm) * 256
        assert (least.radius <= chip.radius).all()
        assert (chip.radius <= truth).all()
        exact += ((chip.radius == truth) & (truth > 256)).sum()
    assert exact, "a radius that was any larger would have been caught"


def test_with_steps_enough_each_height_is_the_rung_of_the_nearest_flip(form):
    for seed in range(20):
        model = walking_model(seed, steps=200)
        codes = all_codes(model.inputs.features, model.inputs.top)
        trace, apart = model.network.trace(codes), distances(codes, codes, "linf")
        heights = walked_heights(model.front, trace)
        for place, bit in enumerate(kernels.unpack(trace.query, model.front.dim).T):
            nearest = np.where(bit[:, None] != bit, apart, 1 << 24).min(axis=1)
            rung = np.searchsorted(model.front.ladder, nearest, side="right") - 1
            assert np.array_equal(heights[:, place], rung)


def test_a_walk_gives_up_where_a_core_would(form):
    """Features that all cross at the first rung, in a sum that no vote can turn."""
    most = 1 << SPARE_BITS
    front = record_model(0, inputs=whole_inputs(60, 255), dim=1).front
    edge, ladder = np.full(1, 128, dtype=np.uint8), np.arange(1, RUNGS + 2)
    front = replace(front, ids=0 * front.ids, edges=edge, bias=np.int32([120]))
    network = walking_model(0, inputs=whole_inputs(60, 255), dim=1).network
    out_of_steps = [(20, 9, 12), (20, 10, 11), (20, 20, 1), (20, 21, 0)]
    for steps, crossing, height in [*out_of_steps, (99, most - 1, 12), (99, most, 0)]:
        walking = replace(front, steps=steps, ladder=ladder)
        codes = np.where(np.arange(60) < crossing, 128, 255).astype(np.uint8)[None]
        trace = replace(network, front=walking).trace(codes)
        assert walked_heights(walking, trace).tolist() == [[height]]


def test_a_walk_survives_a_file_another_norm_and_another_front(tmp_path):
    model = walking_model(5, inputs=whole_inputs(3, 40), dim=9)
    hyperbound.save(model, tmp_path / "model.hb")
    codes = all_codes(3, 40)[::7]
    radii = model.answer(codes).radius
    assert len(np.unique(radii)) > 3
    for same in (
        hyperbound.load(tmp_path / "model.hb"),
        model.in_norm("l0").in_norm("linf"),
        replace(model, front=replace(model.front)),
    ):
        assert np.array_equal(same.answer(codes).radius, radii)


def test_a_walk_that_no_core_could_make_is_refused():
    model = walking_model(0)
    for change, message in [
        ({"steps": 0}, "a walk needs steps and a ladder"),
        ({"steps": RUNGS - 1}, "the steps of a walk"),
        ({"ladder": model.front.ladder[::-1]}, "tables do not match"),
        ({"ladder": model.front.ladder[:5]}, "tables do not match"),
        ({"ladder": model.front.ladder * 1.0}, "must be 13 distances, as int64"),
    ]:
        with pytest.raises(InputError, match=message):
            replace(model, front=replace(model.front, **change))


@pytest.mark.parametrize("norm", ["linf", "l1", "l0"])
def test_a_wrapping_bit_is_refused_since_a_rising_sum_flips_it_too(norm):
    model = walking_model(0, norm=norm)
    with pytest.raises(InputError, match="no proof with a wrapping quantizer"):
        replace(model, quantizer=replace(model.quantizer, wrap=True))
