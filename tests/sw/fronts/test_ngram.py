import numpy as np
import pytest

import hyperbound
from hyperbound import InputError, kernels
from hyperbound.fronts.ngram import NGram
from small_binders import ngram_model


@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_sums_are_torchhds_when_handed_its_vectors(n):
    import torch
    import torchhd

    generator = torch.Generator().manual_seed(0)
    vectors = torchhd.random(5, 300, "MAP", generator=generator)
    text = torch.randint(5, (4, 40), generator=generator)
    sums = NGram.of(vectors, n=n).sums(text.numpy().astype(np.uint8) + 1)
    # With a set bit as +1, the XOR of an even number of vectors is minus their product.
    assert np.array_equal(sums * (-1) ** (n - 1), torchhd.ngrams(vectors[text], n).numpy())


@pytest.mark.parametrize(("n", "dim"), [(1, 1), (3, 70), (4, 2049), (16, 9)])
def test_the_plain_and_tuned_forms_are_equal(n, dim):
    front = NGram.seeded(9, dim, n=n, length=600)
    codes = np.random.default_rng(n).integers(1, 12, size=(9, 600)).astype(np.uint8)
    codes[np.arange(7), [0, n - 1, n, n + 7, n + 8, n + 247, n + 248]] = 0
    codes[8] = 1
    with kernels.forced(False):
        plain = front.sums(codes)
    with kernels.forced(True):
        assert np.array_equal(front.sums(codes), plain)
        assert front.sums(codes[:0]).shape == (0, dim)
    assert (plain[:2] == front.bias).all()
    assert (abs(plain[8] - front.bias) == 601 - n).all()


@pytest.mark.parametrize(("n", "dim"), [(1, 1), (3, 128), (4, 300), (16, 9)])
def test_masked_sums_are_those_of_the_products_of_the_signs(form, n, dim):
    rng = np.random.default_rng(n)
    signs = rng.choice((-1, 0, 1), (n, 10, dim), p=(0.45, 0.1, 0.45))
    front, sizes = NGram.masked(signs, length=600), [0, n - 1, n, n + 126, n + 127, 599, 600]
    codes = rng.integers(1, 10, size=(7, 600)).astype(np.uint8)
    codes[6] = 1
    codes[np.arange(600) >= np.array(sizes)[:, None]] = 0
    for text, size, sums in zip(codes, sizes, front.sums(codes), strict=True):
        windows = text[np.arange(size - n + 1)[:, None] + np.arange(n)]
        assert np.array_equal(sums, signs[np.arange(n), windows].prod(axis=1).sum(axis=0))
    assert np.array_equal(front.signs[:, 1:], signs[:, 1:])


@pytest.mark.parametrize("n", [1, 2, 3])
def test_permuted_vectors_are_a_case_of_masked_ones(n):
    front, codes = NGram.seeded(4, 50, n=n), np.array([[1, 4, 2, 3, 3]], dtype=np.uint8)
    assert np.array_equal(NGram.masked(front.signs).sums(codes), front.sums(codes) - front.bias)


def test_the_score_table_adds_up_to_the_scores():
    front = NGram.seeded(4, 50, n=2)
    prototypes = np.random.default_rng(0).integers(-7, 8, (3, 50)).astype(np.int8)
    table, sums = front.score_table(prototypes), front.sums(np.array([[1, 4, 2]], dtype=np.uint8))
    assert np.array_equal(table[:, 0, 3] + table[:, 3, 1], prototypes @ (sums[0] - front.bias))


def test_a_norm_without_a_proof_is_refused_by_name():
    with pytest.raises(InputError, match="ngram encoder has no proof in l1; it has symbols"):
        ngram_model(0).in_norm("l1")


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("vsa", ["bsc", "map"])
def test_a_saved_model_gives_the_same_certificates(vsa, masked, tmp_path):
    model = ngram_model(1, vsa, letters=2, n=2, masked=masked)
    texts = ["", "a", "abba", "bbbbbb", "a?b"]
    hyperbound.save(model, tmp_path / "model.hb")
    before, after = model.certify(texts), hyperbound.load(tmp_path / "model.hb").certify(texts)
    assert np.array_equal(before.prediction, after.prediction)
    assert np.array_equal(before.radius, after.radius)
    assert after.clipped == 1
