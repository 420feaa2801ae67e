"""The stretch bound against the cheapest move of the sums, and what a small step does to prices."""

import numpy as np
import pytest

from hyperbound import InputError, Model, kernels
from hyperbound.base.fixed import NORM_ONE, RADIUS_ONE
from small_models import all_codes, random_model, true_radii, whole_inputs


def cheapest_move(model, trace, row):
    """The least |t| that flips as many helpful bits as some rival needs, by a knapsack."""
    quantizer, dim, least = model.quantizer, model.front.dim, np.inf
    prototypes = kernels.unpack(model.memory.prototypes, model.network.query_bits)
    prototypes = prototypes.reshape(-1, dim, quantizer.width)
    edges = np.arange(quantizer.width) + 1 - quantizer.levels // 2 << quantizer.shift
    above = trace.sums[row, :, None] - edges
    query, winner = above >= 0, trace.winner[row]
    for rival in np.flatnonzero(model.memory.rivals[winner]):
        helpful = (query == prototypes[winner]) & (query != prototypes[rival])
        squares = np.r_[0, np.full(trace.needs[row, rival], np.inf)]  # by the flips so far
        for offsets, useful in zip(above, helpful, strict=True):
            before = squares.copy()
            for moves in (-offsets[useful & (offsets < 0)], offsets[useful & (offsets >= 0)] + 1):
                for flips, move in enumerate(np.sort(moves), 1):
                    squares[flips:] = np.minimum(squares[flips:], before[:-flips] + move**2)
        least = min(least, squares[-1])
    return least**0.5


def shares(seed, levels, certifier, top=255):
    """Of the cheapest move, for some rows of a model too large to enumerate."""
    sizes = dict(inputs=whole_inputs(12, top), dim=10, levels=levels, prototypes=3)
    model = random_model(seed, "bsc", **sizes, certifier=certifier)
    codes = np.random.default_rng(seed).integers(top + 1, size=(10, 12), dtype=np.uint8)
    trace, radius = model.network.trace(codes), model.answer(codes).radius / RADIUS_ONE
    moves = np.array([cheapest_move(model, trace, row) for row in range(len(codes))])
    return (radius * model.front.spectral / NORM_ONE / moves)[radius > weakest(model, codes)]


def weakest(model, codes):
    return model.answer(codes, "global").radius / RADIUS_ONE


@pytest.mark.parametrize("levels", (2, 3, 16, 64, 65, 256))
def test_no_radius_passes_the_cheapest_move(form, levels):
    found = np.concatenate([shares(seed, levels, "stretches") for seed in range(8)])
    assert 0.85 < found.max() <= 1


@pytest.mark.parametrize("certifier", ("flip_costs", "stretches"))
def test_a_step_of_one_has_prices_that_are_low_enough(certifier):
    found = np.concatenate([shares(seed, 32, certifier, top=3) for seed in range(8)])
    assert len(found) > 60 and np.median(found) > 0.5 and found.max() <= 1


@pytest.mark.parametrize("seed", range(6))
def test_new_prototypes_keep_the_kind_and_get_their_own_stretches(seed):
    model = random_model(seed, "bsc", inputs=whole_inputs(2, 20), levels=9, certifier="stretches")
    codes = all_codes(2, 20)
    changed = model.adapt(codes, model.predict(codes[::-1]))
    found = changed.certify(codes)
    assert changed.certifier.kind == "stretches"
    assert (found.radius <= true_radii(codes, found.prediction, "l2") / 20).all()


def test_a_wrapping_quantizer_is_refused():
    model = random_model(1, "bsc", wrap=True)
    parts = model.inputs, model.front, model.quantizer, model.memory, model.classes
    with pytest.raises(InputError, match="wrapping"):
        Model.assemble(*parts, certifier="stretches")


@pytest.mark.parametrize("dim", (1, 64, 77))
def test_both_forms_of_the_kernel_follow_its_definition(form, dim):
    rng = np.random.default_rng(dim)
    ends, starts, discounts = (
        rng.integers(256, size=size, dtype=np.uint8) for size in ((2, 9, dim), *[(30, 2, dim)] * 2)
    )
    prices = rng.integers(50 * dim, size=(30, 9))
    rise = np.where(ends[1] > starts[:, :1], discounts[:, :1], 0)
    fall = np.where(ends[0] < starts[:, 1:], discounts[:, 1:], 0)
    expected = (prices - (rise | fall).sum(axis=2, dtype=np.int64)).min(axis=1)
    assert np.array_equal(kernels.least_past(ends, starts, prices, discounts), expected)
