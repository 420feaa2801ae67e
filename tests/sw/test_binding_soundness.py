"""Record and n-gram radii against the truth, found by trying every input of small models."""

import itertools

import numpy as np
import pytest

from hyperbound import kernels
from hyperbound.inputs import Ranges
from hyperbound.tight.record import bit_distances
from small_binders import ngram_model, record_model
from small_models import all_codes, distances, true_radii

BOUNDS = ("global", "chip", "tight")
NORMS = ("linf", "l1", "l0")
VSAS = ("bsc", "map")


def radii_and_truth(model, x, points, norm, span=1):
    found = [model.certify(x, bound=bound, norm=norm) for bound in BOUNDS]
    for looser, tighter in itertools.pairwise(found):
        assert (looser.radius <= tighter.radius).all()
    truth = true_radii(points, found[0].prediction, "l0" if norm == "symbols" else norm)
    return dict(zip(BOUNDS, (c.radius for c in found), strict=True)), truth / span


def record_case(seed, vsa, norm):
    model = record_model(seed, vsa)
    top = model.inputs.top
    codes = all_codes(model.inputs.features, top)
    return radii_and_truth(model, codes, codes, norm, 1 if norm == "l0" else top)


def ngram_case(seed, vsa):
    model = ngram_model(seed, vsa)
    length = model.inputs.length if seed % 4 else 1 + seed // 4 % model.inputs.length
    codes = all_codes(length, model.inputs.top - 1) + 1
    return radii_and_truth(model, model.inputs.decode(codes), codes, "symbols")


def check(cases):
    """No radius is too large, and the check would catch one that was 3% larger."""
    assert [i for i, (radii, truth) in enumerate(cases) if (radii["tight"] > truth).any()] == []
    for bound in ("chip", "tight"):
        assert any((radii[bound] * 1.03 > truth).any() for radii, truth in cases)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("vsa", VSAS)
def test_no_record_inside_a_radius_has_another_label(form, vsa, norm):
    check([record_case(seed, vsa, norm) for seed in range(60)])


@pytest.mark.parametrize("vsa", VSAS)
def test_no_text_inside_a_radius_has_another_label(form, vsa):
    cases = [ngram_case(seed, vsa) for seed in range(60)]
    check(cases)
    assert any(((radii["chip"] > 1) & (radii["chip"] == truth)).any() for radii, truth in cases)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("vsa", VSAS)
def test_real_inputs_on_either_side_of_each_rounding_edge(vsa, norm):
    inputs = Ranges(False, 4, 15, np.zeros(2), np.full(2, 15.0))
    edges = np.arange(15) + 0.5
    axis = np.concatenate([edges - 1e-7, edges + 1e-7, [-2, 7, 18]])
    points = np.array(list(itertools.product(axis, repeat=2)))
    for seed in range(4):
        model = record_model(seed, vsa, inputs=inputs)
        radii, truth = radii_and_truth(model, points, points, norm, 1 if norm == "l0" else 15)
        assert (radii["tight"] <= truth).all()


@pytest.mark.parametrize("norm", NORMS)
def test_the_tight_distance_of_each_record_bit_is_exact(norm):
    for seed in range(12):
        model = record_model(seed, masked=seed % 2)
        codes = all_codes(model.inputs.features, model.inputs.top)
        trace = model.network.trace(codes)
        found = bit_distances(model.network, model.front, trace, norm)
        apart = distances(codes, codes, norm)
        for place, bit in enumerate(kernels.unpack(trace.query, model.network.query_bits).T):
            nearest = np.where(bit[:, None] != bit, apart, 1 << 24).min(axis=1)
            assert np.array_equal(found[:, place], nearest)
