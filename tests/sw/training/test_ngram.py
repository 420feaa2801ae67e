"""Training on texts: the defaults, and the stand-ins for the proof's constants."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from hyperbound import train
from hyperbound.base.fixed import NORM_ONE
from hyperbound.core.design import Shape
from hyperbound.fronts.ngram import NGram
from hyperbound.training.ngram.sums import window_sums
from hyperbound.training.ngram.worst import WorstEdits

QUICK = {"encoder": "ngram", "epochs": 40, "validation": 0}


def dialects(seed, letters=9, rows=150):
    """Texts of three classes, each of which is fond of letters of its own."""
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 3
    shares = np.where(np.arange(letters) % 3 == np.arange(3)[:, None], 4, 1) / (2 * letters)
    points = [rng.choice(letters, rng.integers(30, 50), p=shares[label]) for label in labels]
    return ["".join(map(chr, 0x400 + text)) for text in points], labels


@pytest.mark.parametrize("n", [1, 2, 4])
def test_the_slopes_of_the_sums_are_those_of_the_products(n):
    rng = np.random.default_rng(n)
    signs = torch.tensor(rng.integers(-1, 2, (n, 4, 7)), dtype=torch.float32, requires_grad=True)
    texts, lengths = rng.integers(1, 4, (3, 9), dtype=np.uint8), np.array([9, n - 1, 5])
    above = torch.tensor(rng.integers(-3, 4, (3, 7)), dtype=torch.float32)
    plain = sum(
        above[row] @ signs[range(n), texts[row, start : start + n].tolist()].prod(dim=0)
        for row, length in enumerate(lengths)
        for start in range(length - n + 1)
    )
    found = (window_sums(signs, texts, lengths) * above).sum()
    assert found == plain
    assert torch.equal(*(torch.autograd.grad(each, signs)[0] for each in (found, plain)))


@pytest.mark.parametrize("norm", ["symbols", "edits"])
def test_the_pool_climbs_to_near_the_exact_constants(norm):
    rng = np.random.default_rng(0)
    signs, prototypes = rng.integers(-1, 2, (3, 13, 40)), rng.integers(-7, 8, (4, 40), np.int8)
    signs[:, :, :20], prototypes[0, :20] = 1, 7  # with these, insertions do the most harm
    pairs = np.array(list(itertools.combinations(range(4), 2)))
    exact = NGram.masked(signs).pair_lipschitz(prototypes, norm, 12)[tuple(pairs.T)] / NORM_ONE
    signs, prototypes = signs.astype(np.float32), prototypes.astype(np.float32)
    apart, found = torch.tensor(prototypes[pairs[:, 0]] - prototypes[pairs[:, 1]]), 0
    for adds in {False, norm == "edits"}:
        pool = WorstEdits(rng, 3, 12, 256, adds)
        for _ in range(30):
            pool.step(signs, prototypes, pairs)
        found = np.maximum(found, pool.constants(torch.tensor(signs), apart).numpy())
    assert (found <= exact).all() and (found >= 0.85 * exact).all()


@pytest.mark.parametrize(
    ("letters", "settings", "n"),
    [(9, {}, 3), (9, {"norm": "edits"}, 3), (9, {"ngram": 9}, 9), (252, {"dim": 160}, 2)],
    ids=str,
)
def test_the_default_is_trained_for_a_radius(letters, settings, n):
    model = train(*dialects(0, letters), **QUICK | settings)
    assert (model.quantizer.vsa, model.front.n) == ("map", n) and model.front.mask is not None
    assert model.norm == settings.get("norm", "symbols")
    texts, labels = dialects(1, letters)
    found = model.certify(texts)
    assert ((found.prediction == labels) & (found.radius > 1)).mean() > 0.5


def test_a_core_with_permuted_vectors_gets_a_model_of_its_shape():
    quick, data = QUICK | {"epochs": 2}, dialects(0)
    shape = Shape.of(train(*data, **quick | {"rows": "random", "dim": 64, "vsa": "bsc"}))
    for like in (shape, replace(shape, front=shape.front | {"seeded": 0})):
        assert Shape.of(train(*data, like=like, **quick)) == like


def test_few_texts_in_a_large_alphabet_are_learned():
    """Hardly any of their trigrams comes twice, so some sums must start from single symbols."""
    model, (texts, labels) = train(*dialects(0, 120), **QUICK), dialects(1, 120)
    assert model.front.n == 3 and (model.predict(texts) == labels).mean() > 0.7
