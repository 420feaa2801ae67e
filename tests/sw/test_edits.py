"""N-gram radii in edits and in symbols against the truth, found by trying every short text."""

from dataclasses import replace

import numpy as np
import pytest

from hyperbound import Model, data
from hyperbound.base.fixed import NORM_ONE
from hyperbound.bounds import BOUNDS
from hyperbound.fronts import edits, ngram
from hyperbound.fronts.ngram import NGram
from hyperbound.inputs.text import Text
from hyperbound.network.memory import DotMemory
from hyperbound.network.quantizer import Quantizer
from small_binders import every_text, ngram_model, truth_of

NORMS = ("symbols", "edits")
FORMS = ("exact", "runs apart", "no table", "no pairs of symbols")


@pytest.fixture
def constants(request, monkeypatch):
    """Small models get the constants that larger ones would."""
    limits = (edits, "EXACT_WORK"), (ngram, "_TABLE_BITS"), (edits, "_PRODUCTS")
    for module, name in limits[: FORMS.index(request.param)]:
        monkeypatch.setattr(module, name, -1)
    return request.param


def radii_and_truth(model, norm, stride=1):
    """Of every `stride`-th text. Both "?" and "!" are outside the alphabet."""
    letters = "".join(map(chr, model.inputs.alphabet))
    texts, steps = every_text(letters + "?", model.inputs.length, norm)
    truth, rows = truth_of(model.predict(texts), steps), [t.replace("?", "!", 1) for t in texts]
    radii = [model.certify(rows[::stride], bound=bound, norm=norm).radius for bound in BOUNDS]
    return np.array([*radii, truth[::stride]])


def check(cases):
    """No radius is too large, and the check would catch one that was larger by one."""
    assert [at for at, case in enumerate(cases) if (case[:-1] > case[1:]).any()] == []
    _, chip, tight, truth = np.concatenate(cases, axis=1)
    assert ((chip > 1) & (chip == truth)).any() and ((tight > 1) & (tight == truth)).any()


def small(seed, vsa, **more):
    letters = 1 + seed // 2 % 2
    return ngram_model(seed, vsa, letters=letters, length=9 - 2 * letters, masked=seed % 2, **more)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("vsa", ["bsc", "map"])
def test_no_text_inside_a_radius_has_another_label(vsa, norm):
    check([radii_and_truth(small(seed, vsa), norm, 3) for seed in range(40)])


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("constants", FORMS, indirect=True)
def test_the_pair_constants_hold_for_every_edit(constants, norm):
    attained = []
    for seed in range(24):
        n = 1 + seed // 4 % 4
        symbols = "a?" if n == 4 else "ab?"
        sizes = dict(letters=len(symbols) - 1, length=2 * n, n=n, masked=seed % 2)
        model = ngram_model(seed, "map", **sizes)
        prototypes = model.memory.prototypes * np.int8(18 if seed % 3 else 1)
        texts, (starts, ends) = every_text(symbols, 2 * n, norm)
        scores = (
            model.front.sums(model.inputs.encode(model.inputs.check(texts)).codes) @ prototypes.T
        )
        moved = np.unique(scores[ends] - scores[starts], axis=0)
        truth = (moved[:, :, None] - moved[:, None]).max(axis=0) * NORM_ONE
        found = model.front.pair_lipschitz(prototypes, norm, model.inputs.top)
        assert (found >= truth).all(), seed
        attained.append(np.array_equal(found, truth))
    assert all(attained) if constants == "exact" else any(attained) and not all(attained)


@pytest.mark.parametrize("constants", FORMS[:2], indirect=True)
def test_scores_near_the_end_of_16_bits_do_not_overflow(constants):
    for dim in (21, 22, 43, 128):
        signs = np.ones((3, 3, dim), dtype=np.int8)
        signs[:, 2] = -1
        prototypes = np.repeat(np.int8([[127], [-127]]), dim, axis=1)
        found = NGram.masked(signs).pair_lipschitz(prototypes, "edits", 2)
        assert found[0, 1] == 6 * 254 * dim * NORM_ONE


def counting_model(padding=None):
    """Its label says whether a text has more than three windows of two symbols."""
    inputs = Text(np.int32([97]), 9, padding)
    front = replace(NGram.masked(np.ones((2, 3, 1)), length=9), padded=padding is not None)
    memory = DotMemory(np.int8([[0], [1]]), np.array([19, 0]), np.int32([0, 1]), 2)
    return Model.assemble(inputs, front, Quantizer("map", 32, 0), memory, ["short", "long"])


def test_a_label_that_goes_by_length_is_safe_from_substitutions_alone():
    model, texts = counting_model(), ["a" * size for size in range(10)]
    assert (model.certify(texts).radius[texts.index("aaaaaaaaa")] > 9) and model.norm == "symbols"
    found = model.certify(texts, norm="edits", bound="tight")
    assert found.prediction.tolist() == ["short"] * 5 + ["long"] * 5
    assert found.radius.tolist() == [5, 4, 3, 2, 1, 1, 2, 3, 4, 5]


def test_padding_counts_for_no_edit():
    padded = counting_model(padding=ord("_")).certify(["aaaaaaaa_", "aa_______"], norm="edits")
    plain = counting_model().certify(["aaaaaaaa", "aa"], norm="edits")
    assert np.array_equal(padded.radius, plain.radius) and padded.radius.tolist() == [4, 2]


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".txt"])
def test_reading_a_file_edits_no_text(suffix, tmp_path):
    texts = ["some words", "  a  b  ", "007", "1.50", "NA", "nan", "#a", "e\u0301", "a\0", "\xa0a"]
    form = {".tsv": "long\t{}\n", ".csv": "long,{}\n", ".txt": "{}\n"}[suffix]
    path = tmp_path / f"texts{suffix}"
    path.write_text("".join(map(form.format, texts)), encoding="utf-8")
    assert data.read(path, model=counting_model()).x.tolist() == texts
