"""The tight bound against every input of small models, and exact solutions of larger ones."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from hyperbound import Model
from hyperbound.base.fixed import NORM_ONE, RADIUS_ONE
from hyperbound.bounds.flip_costs import agreeing, costs, flip_distances
from hyperbound.fronts.projection import Projection
from hyperbound.inputs import Ranges
from hyperbound.kernels import unpack
from hyperbound.kernels.prices_jit import COST, DISTANCE
from hyperbound.network.quantizer import Quantizer
from hyperbound.tight import tight_radius
from hyperbound.tight.bsc import bit_prices, exact_sort_radius
from hyperbound.tight.map import solve
from small_models import all_codes, random_memory, random_model, true_radii, whole_inputs

KINDS = {"map": {"vsa": "map"}, "bsc": {"vsa": "bsc"}, "wrap": {"vsa": "bsc", "wrap": True}}
NORMS = ("l2", "linf", "l1", "l0")


def radii(model, points, norm, span):
    """The chip's radius, the tight one and the true one."""
    chip, tight = (model.certify(points, bound=bound, norm=norm) for bound in ("chip", "tight"))
    truth = true_radii(points, chip.prediction, norm) / (1 if norm == "l0" else span)
    return chip.radius, tight.radius, truth


def enumerated(seed, kind, norm):
    model = random_model(seed, norm=norm, **KINDS[kind])
    return radii(model, all_codes(model.inputs.features, model.inputs.top), norm, model.inputs.top)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_tight_gains_on_the_chip_and_never_passes_the_truth(kind, norm):
    caught = gained = 0
    for seed in range(50 if norm == "l0" else 30):
        chip, tight, truth = enumerated(seed, kind, norm)
        assert (tight <= truth).all(), seed
        caught += (tight * 1.01 > truth)[tight > chip].sum()
        gained += (tight > chip).sum()
    assert gained, "the bound adds nothing"
    assert caught, "this check would miss a radius that is 1% too large"


@pytest.mark.parametrize("kind", KINDS)
def test_tight_alone_reaches_any_chip_radius_above_one_code(kind):
    """The model takes the larger of the two, which would hide a tight bound that proves nothing."""
    for seed in range(20):
        model = random_model(seed, **KINDS[kind])
        codes = all_codes(model.inputs.features, model.inputs.top)
        alone = tight_radius(model.network, model.network.trace(codes), model.norm)
        chip = model.answer(codes).radius
        assert (alone >= chip)[chip > RADIUS_ONE].all(), seed


@pytest.mark.parametrize("seed", range(36))
def test_extreme_steps_levels_and_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    vsa, wrap = (("map", False), ("bsc", False), ("bsc", True))[seed % 3]
    levels = int(rng.choice((2, 4, 65536) if vsa == "map" else (2, 4, 256)))
    quantizer = Quantizer(vsa, levels, int(rng.choice((0, 1, 5, 24))), wrap)
    points, weights = all_codes(2, 9), rng.integers(-1, 2, (int(rng.choice((1, 3, 12))), 2))
    if seed % 4 == 0:
        weights[:] = weights[0]
    front = Projection.of(weights, rng.integers(-3, 4, len(weights)) - weights @ [4, 5])
    memory = random_memory(rng, quantizer, front.sums(points), 8, 2, bits=8)
    model = Model.assemble(whole_inputs(2, 9), front, quantizer, memory, [0, 1], codes=points[::9])
    for norm in NORMS:
        _, tight, truth = radii(model, points, norm, 9)
        assert (tight <= truth).all(), norm


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_real_inputs_on_either_side_of_each_rounding_edge(kind, norm):
    inputs = Ranges(False, 4, 15, np.zeros(2), np.full(2, 15.0))
    axis = np.concatenate([np.arange(15) + 0.5 - 1e-7, np.arange(15) + 0.5 + 1e-7])
    points = np.stack(np.meshgrid(axis, axis), axis=2).reshape(-1, 2)
    for seed in range(2):
        _, tight, truth = radii(random_model(seed, inputs=inputs, **KINDS[kind]), points, norm, 15)
        assert (tight <= truth).all()


def exact_distance(rows, demands, x, norm):
    """The nearest point in range with rows @ move >= demands, by a general solver."""
    size, ends = len(x), np.stack([-x, 255 - x], axis=1)
    if norm == "l2":
        met = {"type": "ineq", "fun": lambda d: rows @ d - demands, "jac": lambda d: rows}
        found = minimize(
            lambda d: (d @ d / 2, d), np.zeros(size), jac=True, bounds=ends, constraints=met
        )
        return np.linalg.norm(found.x) if (rows @ found.x > demands - 1e-3).all() else np.inf
    sizes = np.eye(size) if norm == "l1" else np.ones((size, 1))
    count = sizes.shape[1]
    found = linprog(
        np.r_[np.zeros(size), np.ones(count)],
        np.block(
            [[-rows, np.zeros((len(rows), count))], [np.eye(size), -sizes], [-np.eye(size), -sizes]]
        ),
        np.r_[-demands, np.zeros(2 * size)],
        bounds=[*ends, *[(0, None)] * count],
    )
    return found.fun if found.success else np.inf


@pytest.mark.parametrize("norm", ("l2", "linf", "l1"))
def test_map_is_just_below_the_exact_distance_to_a_rivals_cell(norm):
    rng = np.random.default_rng(1)
    front = Projection.of(rng.integers(-1, 2, (8, 20)), np.zeros(8))
    codes = rng.choice(np.array([0, 0, 20, 128, 255], dtype=np.uint8), (12, 20))
    quantizer = Quantizer("map", 2**14, 0)
    memory = random_memory(rng, quantizer, front.sums(codes), 8, 2)
    model = Model.assemble(whole_inputs(20, 255), front, quantizer, memory, [0, 1])
    trace, images = model.network.trace(codes), memory.prototypes @ front.weights.astype(float)
    exact = []
    for x, scores, winner in zip(codes.astype(float), trace.scores, trace.winner, strict=True):
        own = np.flatnonzero(~memory.rivals[winner])
        exact.append(
            min(
                exact_distance(
                    images[k] - images[own], scores[own] - scores[k] + (k > own), x, norm
                )
                for k in np.flatnonzero(memory.rivals[winner])
            )
        )
    shares = solve(model.network, trace, norm, of_inputs=True)[0] / exact
    assert shares.max() < 1 + 1e-5 and shares.mean() > 0.98


@pytest.mark.parametrize("kind", ("bsc", "wrap"))
def test_the_exact_sort_is_the_sum_of_the_cheapest_helpful_costs(kind):
    model = random_model(3, inputs=whole_inputs(30, 255), dim=40, levels=8, **KINDS[kind])
    network, rng = model.network, np.random.default_rng(0)
    trace = network.trace(rng.integers(256, size=(20, 30), dtype=np.uint8))
    prices = costs(model.quantizer, flip_distances(model.quantizer, trace.sums))
    differs = unpack(trace.query[:, None] ^ model.memory.prototypes, network.query_bits)
    helpful = differs & agreeing(network, trace)[:, None]
    totals = np.sort(np.where(helpful, prices[:, None], np.inf), axis=2).cumsum(axis=2)
    needs = np.minimum(trace.needs, network.query_bits)[..., None]
    least = np.where(needs, np.take_along_axis(totals, needs - 1, axis=2), 0).min(axis=(1, 2))
    expected = np.sqrt(least) * NORM_ONE / model.front.spectral
    assert exact_sort_radius(network, trace, "l2") == pytest.approx(expected)


@pytest.mark.parametrize(("levels", "wrap"), [(2, False), (2, True), (9, False), (16, True)])
def test_the_compiled_prices_are_the_chips_distances_and_costs(levels, wrap):
    model = random_model(1, "bsc", inputs=whole_inputs(30, 255), dim=40, levels=levels, wrap=wrap)
    trace = model.network.trace(
        np.random.default_rng(0).integers(256, size=(9, 30), dtype=np.uint8)
    )
    distances = flip_distances(model.quantizer, trace.sums)
    assert (bit_prices(model.network, trace, DISTANCE) == distances).all()
    assert (bit_prices(model.network, trace, COST) == costs(model.quantizer, distances)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_radius_does_not_depend_on_the_other_rows(kind):
    model = random_model(
        5, inputs=whole_inputs(9, 255), dim=24, levels=2, prototypes=9, **KINDS[kind]
    )
    x = np.random.default_rng(0).integers(256, size=(30, 9))
    alone = [replace(model).certify(row, bound="tight").radius[0] for row in x]
    assert model.certify(x, bound="tight").radius.tolist() == alone
    assert model.certify(x[:0], bound="tight").radius.shape == (0,)
