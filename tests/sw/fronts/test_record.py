import numpy as np
import pytest

import hyperbound
from hyperbound import InputError, kernels
from hyperbound.fronts.record import Record, even_edges
from small_binders import record_model
from small_models import all_codes


@pytest.mark.parametrize("vsa", ["BSC", "MAP"])
def test_the_sums_are_torchhds_when_handed_its_vectors(vsa):
    import torch
    import torchhd

    generator = torch.Generator().manual_seed(0)
    ids = torchhd.random(37, 500, vsa, generator=generator)
    levels = torchhd.level(20, 500, vsa, generator=generator)
    codes = torch.randint(20, (9, 37), generator=generator)
    bound = torchhd.bind(ids, levels[codes])
    expected = torchhd.multiset(bound) if vsa == "MAP" else 2 * bound.sum(dim=1) - 37
    sums = Record.of(ids, levels).sums(codes.numpy().astype(np.uint8))
    assert np.array_equal(sums, expected.numpy())


@pytest.mark.parametrize(
    ("features", "dim", "levels"), [(1, 1, 2), (8, 70, 3), (249, 2049, 256), (700, 300, 17)]
)
def test_the_plain_and_tuned_forms_follow_the_definition(features, dim, levels):
    front = Record.seeded(features, dim, levels=levels, seed=dim)
    front.edges[1::5] = 0
    codes = np.random.default_rng(dim).integers(256, size=(5, features)).astype(np.uint8)
    codes[0], codes[1] = 0, 255
    front.ids[:, 0] |= 1  # so that one count reaches the number of features
    bound = kernels.unpack(front.ids, dim) ^ (codes[:, :, None] >= front.dim_edges)
    expected = 2 * bound.sum(axis=1, dtype=np.int64) - features + front.bias
    for form in (False, True):
        with kernels.forced(form):
            assert np.array_equal(front.sums(codes), expected)
            assert front.sums(codes[:0]).shape == (0, dim)


@pytest.mark.parametrize("edges", [[0], [1], [255], [0, 7, 200], range(256)], ids=str)
@pytest.mark.parametrize("dim", [1, 512, 1300])
def test_the_tuned_form_takes_edges_in_any_order(edges, dim):
    rng = np.random.default_rng(dim)
    ids = rng.integers(256, size=(300, -(-dim // 8)), dtype=np.uint8)
    bias = rng.integers(-(2**31), 2**31, dim).astype(np.int32)
    front = Record(ids, rng.choice(edges, dim).astype(np.uint8), 1, bias)
    codes = rng.integers(256, size=(6, 300), dtype=np.uint8)
    codes[0], codes[2], codes[3, 9:] = 255, 0, 0
    with kernels.forced(False):
        plain = front.sums(codes)
    with kernels.forced(True):
        assert np.array_equal(front.sums(codes), plain)


@pytest.mark.parametrize(("levels", "top"), [(2, 255), (17, 255), (256, 255), (5, 16), (17, 1)])
def test_a_code_takes_its_nearest_level(levels, top):
    steps, codes = min(levels - 1, top), np.arange(top + 1)
    passed = (codes[:, None] >= even_edges(levels, top)).sum(axis=1)
    assert np.array_equal(passed, (2 * codes * steps + top) // (2 * top))


def test_vectors_that_do_not_fit_are_refused():
    ids, levels = np.ones((3, 4), dtype=bool), np.tri(3, 4, dtype=bool)
    with pytest.raises(InputError, match="4 dimensions, but the levels have 3"):
        Record.of(ids, levels[:, :3])
    with pytest.raises(InputError, match="flip only once"):
        Record.of(ids, levels[[0, 1, 0]])
    with pytest.raises(InputError, match="all bits or all"):
        Record.of(ids * 2, levels)
    with pytest.raises(InputError, match="not those of their seed"):
        Record(**{**vars(Record.seeded(3, 64)), "seed": 1})


def test_a_norm_without_a_proof_is_refused_by_name():
    with pytest.raises(InputError, match="record encoder has no proof in l2; it has linf, l1, l0"):
        record_model(0).in_norm("l2")


@pytest.mark.parametrize("vsa", ["bsc", "map"])
def test_a_saved_model_gives_the_same_answers(vsa, tmp_path):
    model = record_model(3, vsa, seeded=True, norm="l1")
    hyperbound.save(model, tmp_path / "model.hb")
    loaded = hyperbound.load(tmp_path / "model.hb")
    codes = all_codes(model.inputs.features, model.inputs.top)
    assert (loaded.norm, loaded.front.seed) == ("l1", 3)
    for name, values in vars(model.answer(codes)).items():
        assert np.array_equal(getattr(loaded.answer(codes), name), values)


def test_a_masked_feature_has_no_vote(form):
    rng, plain = np.random.default_rng(0), Record.seeded(21, 70, levels=4)
    voting = rng.random((21, 70)) < 0.4
    front = Record(plain.ids, plain.edges, plain.run, plain.bias, mask=kernels.pack(voting))
    codes = rng.integers(256, size=(30, 21)).astype(np.uint8)
    bound = kernels.unpack(front.ids, 70) ^ (codes[:, :, None] >= front.dim_edges)
    votes = (2 * bound.astype(int) - 1) * voting
    assert np.array_equal(front.sums(codes), votes.sum(axis=1) + front.bias)
    with pytest.raises(InputError, match="a mask must be packed like the IDs"):
        Record(plain.ids, plain.edges, plain.run, plain.bias, mask=front.mask[1:])
