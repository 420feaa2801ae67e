"""`Model.adapt`: what it learns, what it keeps, and what it refuses."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import hyperbound
from hyperbound import InputError
from hyperbound.core.design import Shape
from hyperbound.model.labels import evenly_spaced
from small_models import random_model

CENTRES = np.random.default_rng(0).normal(size=(5, 12))
WORN = CENTRES + 1.4 * np.random.default_rng(1).normal(size=CENTRES.shape)
KINDS = {
    "descent": {"epochs": 20, "prototypes": 2},
    "descent bsc": {"epochs": 20, "vsa": "bsc", "dim": 32},
    "bundle": {"method": "bundle", "dim": 64},
    "majority": {"method": "retrain", "vsa": "bsc", "levels": 2, "dim": 512},
    "rff": {"method": "bundle", "encoder": "rff", "dim": 256},
    "record": {"method": "bundle", "encoder": "record", "dim": 512},
}
every_kind = pytest.mark.parametrize("kind", KINDS)
stored_or_not = pytest.mark.parametrize("stored", [False, True], ids=["trained", "stored"])


def rows(centres, each, seed, classes=range(4)):
    y = np.repeat(classes, each)
    return centres[y] + 0.4 * np.random.default_rng(seed).normal(size=(len(y), 12)), y


@cache
def trained(kind, stored=False):
    """A stored model is one from before models kept their clusters."""
    if stored:
        return replace(trained(kind), clusters=None)
    return hyperbound.train(
        *rows(CENTRES, 80, 0), span=(-6, 6), spare=2, validation=0, **KINDS[kind]
    )


def accuracy(model, centres, classes=range(4)):
    x, y = rows(centres, 100, 99, classes)
    return (model.predict(x) == y).mean()


@every_kind
@stored_or_not
def test_a_new_wearer_is_learned_and_all_but_the_memory_stays(kind, stored):
    model = trained(kind, stored)
    before = model.memory.prototypes.copy()
    adapted = model.adapt(*rows(WORN, 10, 1))
    assert accuracy(model, WORN) < 0.85 and accuracy(adapted, WORN) > 0.97
    assert adapted.front is model.front and adapted.inputs is model.inputs
    assert Shape.of(adapted) == Shape.of(model) and (model.memory.prototypes == before).all()
    assert adapted.training["adapted_rows"] == 40 and "adapted_rows" not in model.training


@every_kind
@stored_or_not
def test_rows_like_the_training_rows_do_no_harm(kind, stored):
    model = trained(kind, stored)
    for each, classes in ((1, range(4)), (10, range(4)), (10, [2]), (300, range(4))):
        adapted = model.adapt(*rows(CENTRES, each, 2, classes))
        assert accuracy(adapted, CENTRES) > accuracy(model, CENTRES) - 0.015


@every_kind
def test_classes_that_the_rows_lack_still_compete(kind):
    adapted = trained(kind).adapt(*rows(WORN, 10, 3, [0, 1]))
    assert accuracy(adapted, WORN, [0, 1]) > 0.95 and accuracy(adapted, CENTRES, [2, 3]) > 0.95


@every_kind
def test_one_class_at_a_time_with_saving_between(kind, tmp_path):
    model = unsaved = trained(kind)
    for label in range(4):
        lesson = rows(WORN, 10, label, [label])
        hyperbound.save(model.adapt(*lesson), tmp_path / "m.hb")
        model, unsaved = hyperbound.load(tmp_path / "m.hb"), unsaved.adapt(*lesson)
    assert accuracy(model, WORN) > 0.95 and model.training["adapted_rows"] == 40
    np.testing.assert_array_equal(model.memory.prototypes, unsaved.memory.prototypes)


@every_kind
@stored_or_not
def test_a_new_label_becomes_a_class(kind, stored):
    model = trained(kind, stored)
    adapted = model.adapt(*rows(CENTRES, 20, 4, [4]))
    assert adapted.classes.tolist() == [0, 1, 2, 3, 4] and adapted.spare == model.spare - 1
    assert accuracy(adapted, CENTRES, [4]) > 0.9
    assert accuracy(adapted, CENTRES) > accuracy(model, CENTRES) - (0.05 if stored else 0.015)


@pytest.mark.parametrize("vsa", ["map", "bsc"])
def test_texts_teach_a_new_language(vsa):
    rng, letters = np.random.default_rng(0), ("abc ", "cde ", "ace ")

    def texts(labels):
        return ["".join(rng.choice(list(letters[label]), 60)) for label in labels], labels

    how = {"encoder": "ngram", "method": "bundle", "vsa": vsa, "dim": 512, "spare": 1}
    model = hyperbound.train(*texts([0, 1] * 40), **how).adapt(*texts([2] * 10))
    x, y = texts([0, 1, 2] * 30)
    trained_on_all = hyperbound.train(*texts([0, 1, 2] * 10), **how)
    assert (model.predict(x) == y).mean() > (trained_on_all.predict(x) == y).mean() - 0.05 > 0.7


@pytest.mark.parametrize("vsa", ["map", "bsc"])
def test_windows_teach_a_sensor_that_was_put_on_another_way(vsa):
    rng, y = np.random.default_rng(0), np.arange(150) % 3

    def windows(turn):
        return rng.normal(size=(len(y), 32, 3)) * (1 + 3 * np.eye(3)[(y + turn) % 3, None])

    how = {"encoder": "temporal", "method": "bundle", "vsa": vsa, "validation": 0}
    model, x = hyperbound.train(windows(0), y, **how), windows(1)
    adapted = model.adapt(windows(1), y, shots=10)
    assert (model.predict(x) == y).mean() < 0.3 and (adapted.predict(x) == y).mean() > 0.9


def test_spare_places_change_no_answer_and_fit_a_build():
    x, y = rows(CENTRES, 20, 0)
    plain, roomy = (hyperbound.train(x, y, method="bundle", dim=64, spare=n) for n in (0, 3))
    assert (plain.spare, roomy.spare, len(roomy.memory)) == (0, 3, 7)
    noise = np.random.default_rng(0).normal(size=(300, 12))
    for bound in ("global", "chip"):
        one, other = (model.certify(noise, bound=bound) for model in (plain, roomy))
        np.testing.assert_equal(vars(one), vars(other))
    alike = hyperbound.train(x, y, method="bundle", like=roomy, spare=2)
    assert Shape.of(alike) == Shape.of(roomy) and alike.spare == 2
    with pytest.raises(InputError, match="too few for 4 classes and 4 spare"):
        hyperbound.train(x, y, method="bundle", like=roomy, spare=4)


def test_with_no_room_the_message_says_how_to_get_some():
    x, _ = rows(CENTRES, 1, 0)
    with pytest.raises(InputError, match=r"no class 7, 8, 9, and room for 2 more.*--spare 3"):
        trained("bundle").adapt(x, [7, 8, 9, 0])


@pytest.mark.parametrize(
    ("classes", "y", "after"),
    [
        ([0, 1, 2, 3], [3.0, 300.0], [0, 1, 2, 3, 300]),
        ([0, 1, 2, 3], ["3", "-1"], [0, 1, 2, 3, -1]),
        ([0, 1, 2, 3], [True, False], [0, 1, 2, 3]),
        ([0, 1, 2, 3], [2, 2.5], [0.0, 1.0, 2.0, 3.0, 2.5]),
        ([0, 1, 2, 3], ["3", "wave"], ["0", "1", "2", "3", "wave"]),
        ([0, 1, 2, 3], ["007", "nan"], ["0", "1", "2", "3", "007", "nan"]),
        (["a", "b", "c", "4"], ["A", "a longer name"], ["a", "b", "c", "4", "A", "a longer name"]),
        (["a", "b", "c", "4"], [4, 5], ["a", "b", "c", "4", "5"]),
    ],
)
def test_known_classes_keep_their_places_and_new_ones_their_names(classes, y, after):
    model = replace(trained("bundle"), classes=np.array(classes))
    names = model.adapt(CENTRES[3:], y).classes.tolist()
    assert names == after and type(names[0]) is type(after[0])


@pytest.mark.parametrize(
    ("x", "y", "shots", "message"),
    [
        (CENTRES[:0], [], None, "no rows"),
        (CENTRES[:2], None, None, "needs a label"),
        (CENTRES[:2], [0], None, "2 rows but 1 labels"),
        (CENTRES[:2], [0, np.nan], None, "label of row 2 is nan"),
        (CENTRES[:2], ["x" * 300, 0], None, "label's length"),
        (CENTRES[:2, :5], [0, 1], None, "features"),
        (CENTRES[:2] * np.nan, [0, 1], None, "NaN"),
        *((CENTRES[:2], [0, 1], shots, "shots must be") for shots in (0, 1.5, True, "3")),
    ],
)
def test_bad_input_is_refused(x, y, shots, message):
    with pytest.raises(InputError, match=message):
        trained("bundle").adapt(x, y, shots=shots)


def test_shots_are_spread_over_each_class():
    assert evenly_spaced(np.array([1] * 9 + [0] * 2), 3).tolist() == [1, 4, 7, 9, 10]


def test_a_class_without_prototypes_can_be_taught():
    model = trained("bundle")
    memory = replace(model.memory, labels=np.array([0, 2, 3, 4, 4, 4], dtype=np.int32))
    gapped = replace(model, memory=memory, classes=np.array([0, 4, 1, 2, 3]))
    assert gapped.clusters is None
    assert accuracy(gapped.adapt(*rows(CENTRES, 20, 4, [4])), CENTRES, range(5)) > 0.97


def test_clusters_go_with_the_encoder_and_scores_with_the_prototypes():
    model = hyperbound.train(*rows(CENTRES, 80, 0), method="bundle", dim=64)
    assert model.in_norm("linf").clusters is model.clusters is not None
    assert replace(model, front=replace(model.front, bias=-model.front.bias)).clusters is None
    adapted = model.in_norm("rms").adapt(*rows(WORN, 3, 0))
    assert "validation_accuracy" in model.training.keys() - adapted.training.keys()
    assert adapted.norm == "rms"


def test_no_centre_in_the_file_is_a_lone_rows():
    x, y = rows(CENTRES, 12, 0)
    model = hyperbound.train(x, y, method="bundle", dim=64, prototypes=6, validation=0)
    for each in (model, model.adapt(*rows(WORN, 6, 1))):
        assert each.clusters.sizes.min() >= 4


def test_damaged_clusters_are_refused():
    clusters = trained("bundle").clusters
    for name in ("centres", "labels", "sizes", "scatter"):
        for change in (lambda a: a[..., 1:], lambda a: a * np.float32("nan")):
            with pytest.raises(InputError, match="clusters"):
                replace(clusters, **{name: change(getattr(clusters, name))})


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("format_1").glob("*.hb")), ids=lambda path: path.stem
)
def test_stored_models_adapt_and_keep_their_answers(path):
    model = hyperbound.load(path)
    with np.load(path.with_suffix(".npz")) as arrays:
        x = arrays["x"]
    y = model.predict(x)
    adapted = model.adapt(x, y)
    assert Shape.of(adapted) == Shape.of(model) and (adapted.predict(x) == y).mean() > 0.9


@pytest.mark.parametrize("vsa", ["map", "bsc"])
def test_rows_that_are_all_alike_give_a_model(vsa):
    for seed in range(20):
        model = random_model(seed, vsa).with_spare(1)
        x = np.zeros((4, model.inputs.features))
        for y in ([0, 0, 0, 0], [0, 1, 0, 1], [0, 99, 99, 99]):
            model = model.adapt(x, y)
        assert model.classes[-1] == 99
