"""The graded and the in-range certifier: never too large, and as large as they are meant to be."""

from dataclasses import replace

import numpy as np
import pytest

from hyperbound import InputError, kernels, load, save
from hyperbound.base import limits
from hyperbound.base.fixed import RADIUS_ONE
from hyperbound.bounds.pairs import NEVER
from hyperbound.tight import tight_radius
from small_models import all_codes, random_model, true_radii, whole_inputs
from small_pairs import certifying, near_the_ends, unclipped_model

NORMS = ("l2", "linf", "l1", "l0")
GRIDS = ((1, 700, 16), (2, 24, 8), (3, 7, 4), (5, 2, 2), (9, 1, 1))  # features, top, bits


def grid_model(seed, norm):
    """Every third may clip. With 40 prototypes, pairs of unequal gains share a grade."""
    if seed % 3 == 0:
        return certifying(random_model(seed), "in_range", norm)
    inputs = whole_inputs(*GRIDS[seed % len(GRIDS)])
    return unclipped_model(seed, inputs, prototypes=(2, 3, 9, 40)[seed % 4], norm=norm)


def violations(model, inflation=1.0):
    codes = all_codes(model.inputs.features, model.inputs.top)
    graded = certifying(model, "graded_pairs").answer(codes).radius
    weakest, chip = (model.answer(codes, bound) for bound in ("global", "chip"))
    assert (weakest.radius <= graded).all() and (graded <= chip.radius).all()
    assert (graded <= certifying(model, "pairs").answer(codes).radius).all()
    truth = true_radii(codes, chip.label, model.norm) * RADIUS_ONE
    return int((chip.radius * np.where(chip.radius > graded, inflation, 1) > truth).sum())


@pytest.mark.parametrize("norm", NORMS)
def test_no_input_inside_a_radius_has_another_label(norm):
    seeds = range(60 if norm in ("l2", "linf") else 8)
    assert [seed for seed in seeds if violations(grid_model(seed, norm))] == []


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_the_check_catches_an_inflated_gain(norm):
    assert any(violations(grid_model(seed, norm), 1.03) for seed in range(60))


@pytest.mark.parametrize("norm", ["l2", "linf"])
@pytest.mark.parametrize("sizes", [(12, 255, 8), (60, 100, 8), (200, 1, 1), (9, 65535, 16)])
def test_on_many_features_the_gain_is_part_of_what_the_exact_distance_gives(norm, sizes):
    inputs, gains = whole_inputs(*sizes), []
    for seed in range(4):
        model = unclipped_model(seed, inputs, prototypes=(2, 12)[seed // 2], norm=norm)
        codes = near_the_ends(np.random.default_rng(seed), 200, inputs)
        with kernels.forced(False):
            chip, plain = (m.answer(codes).radius for m in (model, certifying(model, "pairs")))
        with kernels.forced(True):
            assert np.array_equal(model.answer(codes).radius, chip)
        exact = tight_radius(model.network, model.network.trace(codes), norm)
        assert (chip <= np.maximum(exact, plain)).all()
        gains.append((chip.sum() + 1) / (plain.sum() + 1))
    assert np.mean(gains) > 1.05


@pytest.mark.parametrize("count", [limits.EXACT_PAIRS, 1000])
def test_many_prototypes_get_grades_that_lose_little(count, tmp_path):
    inputs = whole_inputs(40, 255)
    model = unclipped_model(1, inputs, dim=16, prototypes=count, kind=None)
    assert model.certifier.kind == ("pairs" if count == limits.EXACT_PAIRS else "graded_pairs")
    graded, exact = certifying(model, "graded_pairs"), certifying(model, "pairs")
    grades, rivals = graded.certifier.square, model.memory.rivals
    for name, is_safe in (("slack", np.greater_equal), ("chip_gain", np.less_equal)):
        own, true = getattr(graded.certifier, name)[grades], getattr(exact.certifier, name)
        assert is_safe(own, true)[rivals].all()
    codes = near_the_ends(np.random.default_rng(0), 300, inputs)
    assert graded.answer(codes).radius.sum() > 0.95 * exact.answer(codes).radius.sum()
    save(graded, tmp_path / "graded.hb")
    assert (tmp_path / "graded.hb").stat().st_size < count**2 // 2


def test_twins_of_two_classes_keep_a_grade_of_their_own():
    model = unclipped_model(1, whole_inputs(8, 255), prototypes=60, kind="graded_pairs")
    memory = model.memory
    other = int(np.argmax(memory.rivals[0]))
    prototypes = memory.prototypes.copy()
    prototypes[other] = prototypes[0]
    constants = replace(model, memory=replace(memory, prototypes=prototypes)).certifier
    assert constants.chip_gain[constants.square[0, other]] == NEVER


@pytest.mark.parametrize("kind", ["pairs", "graded_pairs", "in_range"])
def test_a_model_keeps_its_kind_and_proves_its_constants_again(kind, tmp_path):
    model = unclipped_model(1, whole_inputs(2, 24), kind=kind)
    codes = all_codes(2, 24)
    flipped = replace(model.memory, prototypes=model.memory.prototypes[::-1])
    save(model, tmp_path / "model.hb")
    for changed in (
        load(tmp_path / "model.hb"),
        replace(model, memory=flipped),
        model.in_norm("linf"),
        model.with_spare(2).adapt(codes, np.where(codes[:, 0] < 5, 9, model.predict(codes))),
    ):
        assert changed.certifier.kind == kind
        fresh = certifying(changed, kind).answer(codes).radius
        assert np.array_equal(changed.answer(codes).radius, fresh)


def test_a_certifier_of_another_vsa_is_refused():
    with pytest.raises(InputError, match="no certifier 'in_range' for BSC"):
        certifying(random_model(1, "bsc"), "in_range")
