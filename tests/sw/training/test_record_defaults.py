"""What training chooses for a record model, and that the chip's bound then proves something."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from hyperbound import train
from hyperbound.core.design import Shape

X, Y = load_digits(return_X_y=True)
QUICK = {"encoder": "record", "dim": 96, "epochs": 15, "validation": 0}
BRIEF = QUICK | {"epochs": 1}


def certified(model, eps):
    found = model.certify(X)
    return ((found.prediction == Y) & (found.radius > eps)).mean()


@pytest.fixture(scope="module")
def walking():
    return train(X, Y, eps=0.07, **QUICK)


def test_a_model_for_linf_is_masked_and_certifies_on_the_chip(walking):
    assert 0 < walking.front.voting.mean() < 0.5
    assert certified(walking, 0.07) > 0.6


@pytest.mark.parametrize("real", [False, True])
def test_some_rung_is_the_least_that_certifies_the_radius_trained_for(real):
    model = train(X * 15, Y, eps=0.083, real=real, **BRIEF)
    assert (model.inputs.threshold(0.083, "linf") >> 8) + 1 in model.front.ladder


def test_without_an_eps_training_aims_at_a_small_radius():
    for vsa in ("bsc", "map"):
        assert 0 < train(X, Y, vsa=vsa, **BRIEF).training["settings"]["eps"] < 0.05


@pytest.mark.parametrize(
    "settings", [{"eps": 0}, {"bound": "tight"}, {"rows": "random"}, {"levels": 4}], ids=str
)
def test_a_model_that_has_no_use_for_a_walk_has_the_plain_core(settings):
    model = train(X, Y, **BRIEF | settings)
    assert set(model.front.sizes()) == {"run", "seeded"}
    assert Shape.of(train(X, Y, like=model, epochs=1, validation=0)) == Shape.of(model)


def test_counted_changes_get_map_unless_bsc_is_asked_for():
    assert train(X, Y, norm="l0", **BRIEF).quantizer.vsa == "map"
    assert train(X, Y, norm="l0", vsa="bsc", **BRIEF).quantizer.vsa == "bsc"
    assert train(X, Y, norm="l0", levels=2, **BRIEF).quantizer.vsa == "bsc"


@pytest.mark.parametrize("settings", [{}, {"eps": 0}, {"norm": "l0", "eps": 1}], ids=str)
def test_a_model_like_one_that_walks_runs_on_its_core(walking, settings):
    model = train(X[::2], Y[::2], like=walking, epochs=1, validation=0, **settings)
    assert Shape.of(model) == Shape.of(walking)


def test_masked_ids_can_be_kept_while_the_rest_is_trained(walking):
    model = train(X, Y, start=walking, rows="random", epochs=1, validation=0)
    assert np.array_equal(model.front.rises, walking.front.rises)
    assert model.front.steps


def test_only_images_of_two_tones_get_a_single_edge():
    images = np.kron(X[:400].reshape(-1, 8, 8), np.ones((3, 3))).reshape(400, -1)
    shuffled = np.random.default_rng(0).permutation(images.shape[1])
    for rows, edges in [
        (np.where(images > 7, 255, images), 1),
        (images * 15, 16),
        (np.where(images > 7, 255, images)[:, shuffled], 16),
    ]:
        assert len(train(rows, Y[:400], **BRIEF).front.level_edges) == edges


def test_a_class_inside_another_is_learned_from_three_features():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 3))
    y = np.linalg.norm(x, axis=1) < 0.95
    assert (train(x, y, encoder="record", validation=0).predict(x) == y).mean() > 0.85
