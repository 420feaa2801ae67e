"""Training the temporal encoder, and choosing it for series."""

from dataclasses import replace

import numpy as np
import pytest

import hyperbound
from hyperbound import InputError
from hyperbound.core.design import Shape
from hyperbound.training import Settings, temporal
from hyperbound.training.ranges import fit_ranges
from hyperbound.training.selection import Trial, Trials
from hyperbound.training.splits import split_rows
from hyperbound.training.task import Task
from small_temporal import tones


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(temporal, "_STEPS", 20)


def trained(x, y, **settings):
    return hyperbound.train(x, y, **{"encoder": "temporal", "validation": 0} | settings)


def accuracy(model, x, y):
    return (model.predict(x) == y).mean()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"vsa": "bsc"},
        {"vsa": "bsc", "levels": 2},
        {"levels": 16, "prototype_bits": 2},
        {"bound": "global", "norm": "linf", "eps": 0.01},
        {"rows": "random"},
        {"method": "bundle"},
        {"method": "retrain", "vsa": "bsc"},
        {"length": 7, "hop": 3, "segments": 2, "dim": 10},
    ],
    ids=str,
)
def test_it_learns_a_pitch_at_any_phase(settings):
    model, (x, y) = trained(*tones(240), **settings), tones(90, seed=1)
    assert accuracy(model, x, y) > 0.9
    assert np.median(model.certify(x).radius) > 0


def test_a_radius_in_units_is_reached_and_never_passed_by_the_attack():
    how = {"unit": [0.1, 0.3], "norm": "rms"}
    x, shares = tones(60, seed=1)[0], []
    for eps in (0, 1):
        model = trained(*tones(240), eps=eps, epochs=150, **how)
        shares.append((model.certify(x).radius > 1).mean())
    assert shares[1] > max(shares[0], 0.6)
    proven, found = model.certify(x, bound="tight"), hyperbound.attack(model, x)
    moved = np.sqrt(np.square((found.examples.reshape(x.shape) - x) / [0.1, 0.3]).mean(axis=(1, 2)))
    assert (proven.radius <= moved).all()
    assert np.median(proven.radius / moved) > 0.6


def test_a_useful_radius_is_trained_for_where_it_costs_nothing():
    x, y = tones(150)
    model = hyperbound.train(x, y, unit=1, norm="rms")
    eps = model.training["settings"]["eps"]
    assert eps == pytest.approx(0.03 * np.sqrt(x.var(axis=1).mean()), rel=0.01)
    assert np.median(model.certify(tones(60, seed=1)[0]).radius) > eps


def test_offsets_that_drown_the_signal_are_ignored_exactly():
    model = trained(*tones(240, offset=200))
    assert not model.front.taps.sum(axis=1).any()
    assert accuracy(model, *tones(90, seed=1, offset=200)) > 0.9


def test_levels_count_where_they_may_be_the_signal():
    x, y = tones(240)
    x = np.random.default_rng(0).normal(0, 0.2, x.shape) + y[:, None, None]
    assert accuracy(trained(x[:180], y[:180]), x[180:], y[180:]) > 0.9


def test_order_counts_where_windows_start_with_their_event():
    y, x = np.arange(240) % 2, np.random.default_rng(0).normal(size=(240, 64, 1))
    x[y == 0, :32] *= 5
    x[y == 1, 32:] *= 5
    model = trained(x[:180], y[:180])
    assert model.front.segments > 1
    assert accuracy(model, x[180:], y[180:]) > 0.9


def test_a_gain_on_one_class_of_one_person_is_not_believed():
    x, y = tones(600)
    inputs, groups = fit_ranges(x, series=True), np.arange(600) // 60
    task = Task.of(x, y, inputs, Settings())
    trials = Trials(replace(task, split=split_rows(x, None, y, groups=groups)), None)
    people, labels = groups[trials.split.held], trials.held.labels
    lucky = (people == people[0]) & (labels == 0)
    spread = np.arange(len(labels)) % 7 == 0
    perfect = Trial(None, np.ones(len(labels), dtype=bool))
    assert trials.lead(perfect, Trial(None, ~lucky), 2) > 0
    assert not trials.is_better(perfect, Trial(None, ~lucky), 2)
    assert trials.is_better(perfect, Trial(None, ~spread), 2)


def test_a_seed_gives_one_model_and_like_keeps_its_core():
    first, second = (trained(*tones(120)) for _ in range(2))
    assert np.array_equal(first.front.taps, second.front.taps)
    assert Shape.of(hyperbound.train(*tones(150, seed=2), like=first)) == Shape.of(first)


@pytest.mark.parametrize("shape", [(6, 1, 3), (6, 2, 1), (6, 3, 70), (6, 9)])
@pytest.mark.parametrize("constant", [False, True])
def test_tiny_and_constant_windows_train(shape, constant):
    x = np.random.default_rng(0).normal(size=shape) * (not constant)
    model = trained(x, np.arange(6) % 2, epochs=3)
    assert np.isfinite(model.certify(x, bound="tight").radius).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"length": 33}, "length must be from 1 to 32"),
        ({"length": 4, "hop": 5}, "hop must be from 1 to 4"),
        ({"segments": 40}, "segments"),
        ({"segments": 3, "dim": 10}, "multiple of the 3 segments"),
        ({"norm": "l0"}, "no proof in l0"),
        ({"encoder": "projection", "hop": 2}, "temporal"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        trained(*tones(30), **settings)


@pytest.mark.parametrize(("stride", "hop"), [(1, 8), (64, 8), (25, 5), (50, 10), (37, 8)])
def test_the_hop_divides_a_stride_where_it_can(stride, hop):
    assert temporal._hop(16, stride) == hop


def test_series_get_it_by_default_but_images_and_tables_do_not():
    x, y = tones(150)
    assert hyperbound.train(x, y).front.kind == "temporal"
    quick = {"validation": 0, "epochs": 1}
    images = np.random.default_rng(0).integers(256, size=(150, 16, 16), dtype=np.uint8)
    for rows, more in ((x.reshape(150, -1), {}), (images, {}), (x, {"norm": "l1"})):
        assert hyperbound.train(rows, y, **quick, **more).front.kind == "projection"


def test_validation_prefers_the_projection_where_one_sample_decides():
    x = np.random.default_rng(0).normal(size=(400, 64, 1))
    x[:, 0] = np.sign(x[:, 0]) + x[:, 0] / 10
    assert hyperbound.train(x, x[:, 0, 0] > 0, epochs=8).front.kind == "projection"


@pytest.mark.parametrize("layout", [(3, 1), (1, 3)])
def test_a_short_window_is_trained_for_a_radius_by_default(layout, monkeypatch):
    monkeypatch.setattr(temporal, "_STEPS", 150)
    x = np.random.default_rng(0).random((256, *layout))
    side = x.mean(axis=(1, 2)) - 0.5
    radii = trained(x, side > 0).certify(x).radius
    assert np.median(radii / (np.abs(side) * 3**0.5)) > 0.25
