"""No radius is too large: every input of many small models is tried against every other."""

import itertools

import numpy as np
import pytest

from hyperbound import kernels
from hyperbound.inputs import Ranges
from small_models import all_codes, random_model, true_radii

KINDS = {"map": {"vsa": "map"}, "bsc": {"vsa": "bsc"}, "wrap": {"vsa": "bsc", "wrap": True}}
KINDS["stretches"] = {"vsa": "bsc", "certifier": "stretches"}
KINDS["per_bit"] = {"vsa": "bsc", "certifier": "per_bit"}
NORMS = ("l2", "linf", "l1", "l0")


def violations(model, points, norm, span, inflation=1.0):
    low, high = (model.certify(points, bound=bound, norm=norm) for bound in ("global", "chip"))
    assert (low.radius <= high.radius).all()
    truth = true_radii(points, high.prediction, norm) / (1 if norm == "l0" else span)
    return int((high.radius * inflation > truth).sum())


def whole_number_violations(seed, kind, norm, inflation=1.0):
    model = random_model(seed, **KINDS[kind])
    top = model.inputs.top
    return violations(model, all_codes(model.inputs.features, top), norm, top, inflation)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_no_input_inside_a_radius_has_another_label(form, kind, norm):
    seeds = range(150 if norm == "l2" else 40)
    assert [seed for seed in seeds if whole_number_violations(seed, kind, norm)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_catches_a_slightly_inflated_radius(form, kind):
    assert any(whole_number_violations(seed, kind, "l2", 1.03) for seed in range(150))


def test_the_models_include_ties_clipping_and_identical_prototypes():
    models = [random_model(seed) for seed in range(40)]
    gaps = [m.certify(all_codes(m.inputs.features, m.inputs.top)).gap for m in models]
    assert any((gap == 0).any() for gap in gaps)
    assert {m.network.can_clip for m in models} == {False, True}
    assert any(len(np.unique(m.memory.prototypes, axis=0)) < len(m.memory) for m in models)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_real_inputs_on_either_side_of_each_rounding_edge(kind, norm):
    inputs = Ranges(False, 4, 15, np.full(2, -3.0), np.full(2, 4.5))
    edges = np.arange(15) + 0.5
    axis = np.concatenate([edges - 1e-7, edges + 1e-7, [-2, 0, 7, 15, 18]]) / 2 - 3
    points = np.array(list(itertools.product(axis, repeat=2)))
    for seed in range(8 if norm == "l2" else 2):
        model = random_model(seed, inputs=inputs, **KINDS[kind])
        assert violations(model, points, norm, 7.5) == 0


@pytest.mark.parametrize("seed", range(30))
def test_a_label_survives_the_stated_number_of_flipped_bits(seed):
    model = random_model(seed, "bsc", dim=4, levels=3)
    codes = all_codes(model.inputs.features, model.inputs.top)
    every_query = kernels.pack(all_codes(8, 1))
    labels = model.memory.labels[model.memory.scores(every_query).argmax(axis=1)]
    certificates = model.certify(codes)
    apart = kernels.hamming(model.network.trace(codes).query, every_query)
    nearest = np.where(certificates.prediction[:, None] != labels, apart, 99).min(axis=1)
    assert (certificates.flips < nearest).all()
