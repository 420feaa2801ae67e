"""The attack gives real examples, and on small models they are nearly always the nearest."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from hyperbound import InputError, train
from hyperbound.attacks import attack, probing, projection
from hyperbound.attacks.slopes import scores
from hyperbound.attacks.temporal import TemporalMoves
from hyperbound.inputs import Ranges
from hyperbound.kernels import batches, dispatch
from small_binders import every_text, ngram_model, random_texts, record_model, truth_of
from small_models import all_codes, distances, random_model, true_radii, whole_inputs
from small_temporal import random_codes, random_temporal

MODELS = {
    "map": lambda seed, **given: random_model(seed, "map", **given),
    "bsc": lambda seed, **given: random_model(seed, "bsc", **given),
    "wrap": lambda seed, **given: random_model(seed, "bsc", wrap=True, **given),
    "record": lambda seed, **given: record_model(seed, "bsc", **given),
    "record-map": lambda seed, **given: record_model(seed, "map", **given),
    "record-masked": lambda seed, **given: record_model(seed, "bsc", masked=True, **given),
}
CASES = [
    (kind, norm)
    for kind in MODELS
    for norm in ("l2", "linf", "l1", "l0")
    if norm != "l2" or not kind.startswith("record")
]


def check(model, x, found):
    hit = np.isfinite(found.radius)
    assert (found.prediction == model.predict(x)).all()
    assert (found.example_prediction == model.predict(found.examples)).all()
    assert (hit == (found.example_prediction != found.prediction)).all()
    assert (found.examples[~hit] == x[~hit]).all()
    assert (model.certify(x, bound="tight", norm=found.norm).radius <= found.radius).all()
    return hit


@pytest.mark.parametrize(("kind", "norm"), CASES)
def test_the_example_is_nearly_always_the_nearest_there_is(kind, norm):
    shares = []
    for seed in range(5):
        model = MODELS[kind](seed, inputs=whole_inputs(4, 4), norm=norm)
        points = all_codes(4, 4)
        truth = true_radii(points, model.predict(points), norm)[::25] / (1 if norm == "l0" else 4)
        found = attack(model, points[::25])
        hit = check(model, points[::25], found)
        apart = np.diagonal(distances(points[::25], found.examples, norm))
        assert found.radius[hit] * (1 if norm == "l0" else 4) == pytest.approx(apart[hit])
        shares += (truth[np.isfinite(truth)] / found.radius[np.isfinite(truth)]).tolist()
    assert min(shares) > 0 and np.mean(shares) > 0.93


@pytest.mark.parametrize("norm", ("l2", "linf", "l1", "l0"))
def test_with_many_features_a_map_attack_meets_the_tight_bound(norm):
    model = random_model(2, inputs=whole_inputs(100, 255), dim=16, levels=2**16, prototypes=12)
    assert not model.network.can_clip
    x = np.random.default_rng(0).choice([0, 0, 100, 255], (40, 100))
    found = attack(model, x, norm=norm)
    assert check(model, x, found).all()
    assert np.median(model.certify(x, bound="tight", norm=norm).radius / found.radius) > 0.9


@pytest.mark.parametrize(("kind", "norm"), CASES)
def test_real_inputs_with_a_constant_feature_and_values_out_of_range(kind, norm):
    low, high = np.array([-3.0, 7, 1e6, 0]), np.array([5.0, 7, 1e6 + 1, 1e-3])
    x = low + (high - low) * np.random.default_rng(0).uniform(-0.1, 1.1, (30, 4))
    hits = 0
    for seed in range(3):
        model = MODELS[kind](seed, inputs=Ranges(False, 8, 255, low, high), norm=norm)
        found = attack(model, x)
        hits += check(model, x, found).sum()
        assert (found.examples[:, 1] == 7).all()
    assert hits >= 30


@pytest.mark.parametrize("vsa", ("bsc", "map"))
def test_texts_need_about_as_few_substitutions_as_the_truth(vsa):
    shares = []
    for seed in range(6):
        model = ngram_model(seed, vsa, letters=2, length=6, dim=48, n=seed % 3 + 1)
        codes = all_codes(6, 2) + 1
        texts = np.array(model.inputs.decode(codes), dtype=object)
        truth = true_radii(codes, model.predict(texts), "l0")[::40]
        found = attack(model, texts[::40])
        check(model, texts[::40], found)
        assert {len(text) for text in found.examples} == {6}
        shares += (truth[np.isfinite(truth)] / found.radius[np.isfinite(truth)]).tolist()
    assert np.mean(shares) > 0.8


@pytest.mark.parametrize("masked", (False, True))
@pytest.mark.parametrize("vsa", ("bsc", "map"))
def test_texts_need_about_as_few_edits_as_the_truth(vsa, masked):
    shares, growths = [], set()
    texts, steps = every_text("ab?", 6, "edits")
    x = np.array(texts[:13] + texts[13::17], dtype=object)
    for seed in range(6):
        model = ngram_model(seed, vsa, letters=2, length=6, dim=48, n=seed % 3 + 1, masked=masked)
        truth = truth_of(model.predict(texts), steps)[[texts.index(text) for text in x]]
        found = attack(model, x, norm="edits")
        hit = check(model, x, found)
        for text, example, radius in zip(
            x[hit], found.examples[hit], found.radius[hit], strict=True
        ):
            assert edit_distance(text, example) == radius
            growths.add(len(example) - len(text))
        shares += (truth[np.isfinite(truth)] / found.radius[np.isfinite(truth)]).tolist()
    assert np.mean(shares) > 0.8 and {-1, 0, 1} <= growths


@cache
def edit_distance(a, b):
    if not (a and b):
        return len(a + b)
    shorter = min(edit_distance(a[1:], b), edit_distance(a, b[1:]))
    return min(edit_distance(a[1:], b[1:]) + (a[0] != b[0]), shorter + 1)


@pytest.mark.parametrize("kind", [*MODELS, "temporal", "probing", "symbols", "edits"])
def test_an_example_depends_neither_on_the_other_rows_nor_on_the_threads(kind, monkeypatch):
    rng, inputs = np.random.default_rng(0), whole_inputs(48, 255)
    x, norm = rng.integers(256, size=(70, 48)), None
    if kind in ("symbols", "edits"):
        model, norm = ngram_model(3, "map", letters=9, length=200, dim=600, n=3), kind
        x = np.array(model.inputs.decode(random_texts(rng, model.inputs, 70)), dtype=object)
    elif kind == "temporal":
        model = random_temporal(0, "map", inputs=inputs, channels=2)
    else:
        model = MODELS.get(kind, MODELS["bsc"])(3, inputs=inputs, dim=40, prototypes=8)
    if kind == "probing":
        monkeypatch.setattr(
            projection, "nearest_inputs", lambda m, _: probing.search(model, m.x, 1)
        )
    monkeypatch.setattr(dispatch, "threads", lambda: 3)
    monkeypatch.setattr(batches, "_SHARED_SECONDS", 0)
    together = attack(model, x, norm=norm)
    assert check(model, x, together).mean() > 0.5
    monkeypatch.setattr(dispatch, "threads", lambda: 1)
    assert (attack(model, x[::-1], norm=norm).examples[::-1] == together.examples).all()
    for row in range(0, 70, 9):
        assert (attack(model, x[[row]], norm=norm).examples == together.examples[[row]]).all()


@pytest.mark.parametrize(("vsa", "wrap"), [("map", False), ("bsc", False), ("bsc", True)])
def test_the_search_sees_the_models_own_scores(vsa, wrap):
    for seed, levels in enumerate((2, 4, 256, 256)):
        given = {"inputs": whole_inputs(9, 255), "dim": 150, "levels": levels, "prototypes": 35}
        network = random_model(seed, vsa, wrap=wrap, **given).network
        trace = network.trace(np.random.default_rng(0).integers(256, size=(9, 9), dtype=np.uint8))
        assert (scores(network, trace.sums) == trace.scores).all()


@pytest.mark.parametrize("seed", range(8))
def test_the_search_sees_the_temporal_fronts_own_sums(seed):
    model = random_temporal(seed, "map", filters=(3, 33)[seed % 2])
    codes = random_codes(np.random.default_rng(seed), 5, model.inputs)
    moves = TemporalMoves(model, codes)
    assert (moves.sums(moves.origin, np.arange(5)) == model.front.sums(moves.origin)).all()


def test_short_texts_and_unknown_symbols_are_left_as_written():
    model = ngram_model(1, letters=2, length=12, dim=64, n=3)
    texts = np.array(["", "ab", "aébbaüabbaéb"], dtype=object)
    found = attack(model, texts)
    assert check(model, texts, found).tolist() == [False, False, True]
    assert sum(a != b for a, b in zip(texts[2], found.examples[2], strict=True)) == found.radius[2]
    assert found.radius[2] < 3


@pytest.mark.parametrize("numbers", (True, False))
@pytest.mark.parametrize("encoder", ("projection", "record"))
def test_categories_change_whole_or_not_at_all(encoder, numbers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(["a", "b", "c"], 200) for name in ("one", "two")})
    y = (table.one == "a") | (table.two == "b")
    if numbers:
        table["size"] = rng.normal(size=200)
    model = train(table, y, encoder=encoder, method="retrain", dim=256, epochs=5, validation=0)
    x = model.inputs.check(table[:30])
    found = attack(model, x, norm="l1")
    assert check(model, x, found).all()
    columns = found.examples[:, :6].reshape(-1, 3)
    assert (np.sort(columns, axis=1) == [0, 0, 1]).all()


def test_no_rows_and_bad_arguments():
    model = random_model(0, inputs=whole_inputs(4, 4))
    assert attack(model, np.zeros((0, 4))).radius.shape == (0,)
    with pytest.raises(InputError, match="effort"):
        attack(model, np.zeros((1, 4)), effort=0)
    with pytest.raises(InputError, match="no proof in symbols"):
        attack(model, np.zeros((1, 4)), norm="symbols")
