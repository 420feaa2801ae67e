"""Training with the record and n-gram encoders."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from hyperbound import InputError, train
from hyperbound.core.design import Shape
from hyperbound.fronts.ngram import NGram
from hyperbound.fronts.record import Record
from hyperbound.inputs.text import Text
from hyperbound.training import Settings
from hyperbound.training.ngram.binder import NGramBinder
from hyperbound.training.ranges import fit_ranges
from hyperbound.training.record.binder import RecordBinder
from hyperbound.training.task import Task

X, Y = load_digits(return_X_y=True)
QUICK = {"dim": 128, "epochs": 20, "validation": 0}


def languages(seed, letters="abcdefgh", rows=240):
    """Texts from three Markov chains."""
    chains = np.random.default_rng(0).dirichlet(np.full(len(letters), 0.3), (3, len(letters)))
    rng, labels, texts = np.random.default_rng(seed), np.arange(rows) % 3, []
    for label in labels:
        text = [0]
        for draw in rng.random(rng.integers(30, 60)):
            text.append(np.searchsorted(chains[label, text[-1]].cumsum()[:-1], draw))
        texts.append("".join(letters[symbol] for symbol in text))
    return texts, labels


def certified(model, x, y, eps, bound="chip"):
    found = model.certify(x, bound=bound)
    return ((found.prediction == y) & (found.radius > eps)).mean()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"vsa": "map"},
        {"vsa": "map", "levels": 16},
        {"levels": 4},
        {"rows": "random", "dim": 512},
        {"method": "bundle", "dim": 1024},
        {"method": "retrain", "vsa": "map", "epochs": 2, "dim": 512},
    ],
    ids=str,
)
def test_each_way_of_training_learns(settings):
    model = train(X[::2], Y[::2], encoder="record", **QUICK | settings)
    assert model.norm == "linf"
    assert (model.predict(X[1::2]) == Y[1::2]).mean() > 0.85
    model = train(*languages(0), encoder="ngram", **QUICK | settings)
    texts, labels = languages(1)
    assert (model.predict(texts) == labels).mean() > 0.9


@pytest.mark.parametrize("vsa", ["bsc", "map"])
@pytest.mark.parametrize(("norm", "eps"), [("linf", 0.07), ("l1", 0.2), ("l0", 1)])
def test_a_record_model_gains_from_training_for_a_radius(vsa, norm, eps):
    settings = dict(QUICK, encoder="record", vsa=vsa, norm=norm, value_levels=2, bound="chip")
    plain, robust = (train(X, Y, eps=target, **settings) for target in (0, eps))
    assert certified(robust, X, Y, eps) > certified(plain, X, Y, eps) + 0.03


@pytest.mark.parametrize(("vsa", "eps"), [("bsc", 2), ("map", 5)])
def test_an_ngram_model_gains_from_training_for_a_radius(vsa, eps):
    settings, data = dict(QUICK, encoder="ngram", vsa=vsa, ngram=3, epochs=100), languages(0)
    plain, robust = (train(*data, eps=target, **settings) for target in (0, eps))
    assert certified(robust, *data, eps) > certified(plain, *data, eps) + 0.1


def test_the_sums_in_training_are_those_of_the_finished_front():
    settings = Settings(rows="learned", norm="l0")
    task = Task.of(X[:50], Y[:50], fit_ranges(X), settings)
    record, masked_record = (
        RecordBinder(task, Record.seeded(64, 100, levels=4, top=16), each) for each in (False, True)
    )
    texts, labels = languages(0, rows=9)
    text_task = Task.of([*texts, "", "ab"], [*labels, 0, 1], Text.fit(texts), settings)
    ngram = NGramBinder(text_task, NGram.seeded(9, 50, n=4))
    masked = NGramBinder(
        text_task, NGram.masked(np.random.default_rng(0).integers(-1, 2, (3, 10, 50)))
    )
    for binder, codes in (
        (record, task.codes),
        (masked_record, task.codes),
        (ngram, text_task.codes),
        (masked, text_task.codes),
    ):
        sums = binder.eval()(torch.from_numpy(codes)).value.detach().numpy()
        assert np.abs(sums - 0.499 - binder.front().sums(codes)).max() < 0.502


def test_default_map_models_cannot_clip():
    assert not train(X, Y, encoder="record", vsa="map", **QUICK).network.can_clip
    assert not train(*languages(0), encoder="ngram", vsa="map", **QUICK).network.can_clip


def test_equal_seeds_give_equal_models():
    first, second = (train(X[:300], Y[:300], encoder="record", **QUICK) for _ in range(2))
    assert np.array_equal(first.front.ids, second.front.ids)


def test_a_model_like_another_has_its_shape():
    quick = {"epochs": 2, "validation": 0}
    shape = Shape.of(train(X, Y, encoder="record", dim=96, value_levels=3, **quick))
    assert Shape.of(train(X[::2], Y[::2], like=shape, eps=0.1, **quick)) == shape
    shape = Shape.of(train(*languages(0), encoder="ngram", dim=96, ngram=2, **quick))
    for letters in ("xyz", "abcdefghijklmnopqrstuvwxyz"):
        assert Shape.of(train(*languages(0, letters, 30), like=shape, **quick)) == shape


def test_texts_without_a_window_can_be_trained_on():
    for settings in ({}, {"eps": 1}, {"eps": 0.5, "vsa": "map"}, {"method": "bundle"}):
        model = train(["a", "b", "", "ab"], [0, 1, 0, 1], encoder="ngram", **QUICK | settings)
        assert len(set(model.predict(["a", "b", ""]))) == 1


def test_settings_that_cannot_be_met_are_refused():
    with pytest.raises(InputError, match="record encoder has no proof in l2"):
        train(X, Y, encoder="record", norm="l2")
    with pytest.raises(InputError, match="ngram encoder has no proof in linf"):
        train(*languages(0), encoder="ngram", norm="linf")
    with pytest.raises(InputError, match="only the method certified"):
        train(X, Y, encoder="record", method="bundle", rows="learned")
