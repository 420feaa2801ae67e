"""The record encoder's searches, on models with too many features to try every input."""

from dataclasses import replace

import numpy as np
import pytest

from hyperbound import attack
from hyperbound.bounds import BOUNDS
from hyperbound.tight import record
from hyperbound.tight.bsc import per_bit_radius
from small_binders import record_model
from small_models import all_codes, whole_inputs

FEATURES, REACH = 13, 40


def near_edges(seed, edges):
    """A model of two prototypes, rows within REACH of an edge each, and their true radii in codes
    if those are within REACH too, which takes no feature across a second edge."""
    rng, dim = np.random.default_rng(seed), (200, 70)[seed % 3 == 0]
    given = {
        "dim": dim,
        "run": 10,
        "prototypes": 2,
        "levels": 2 + seed // 2 % 2,
        "masked": seed % 2,
    }
    model = record_model(seed, inputs=whole_inputs(FEATURES, 255), norm="linf", **given)
    front = replace(model.front, edges=rng.choice(edges, dim // 10).astype(np.uint8))
    model = replace(model, front=front)
    own = rng.choice(edges, (6, FEATURES), p=[0.8, 0.2] if len(edges) > 1 else None)
    x = own + rng.integers(-REACH, REACH, own.shape)
    across, crosses = own - (x >= own), all_codes(FEATURES, 1) > 0
    truth = []
    for row, other in zip(x, across, strict=True):
        inputs = np.where(crosses, other, row)
        fooled = model.predict(inputs) != model.predict(row)
        truth.append(np.abs(inputs - row).max(axis=1)[fooled].min(initial=REACH + 1))
    return model, x, np.array(truth)


@pytest.mark.parametrize("edges", [(100,), (70, 180)])
def test_the_branching_finds_the_true_radius_and_with_little_work_no_more(edges, monkeypatch):
    gained = lost = 0
    for seed in range(12):
        model, x, truth = near_edges(seed, edges)
        radii = []
        for work in (0, 60, 120, 10**7):
            monkeypatch.setattr(record, "_WORK", work)
            radii.append(np.rint(model.certify(x, bound="tight").radius * 255).clip(max=REACH + 1))
        assert (np.array(radii) <= truth).all() and (radii[-1] == truth).all(), seed
        gained, lost = gained + (radii[0] < radii[2]).sum(), lost + (radii[2] < truth).sum()
    assert gained and lost, "the work was never short, or never of use"


@pytest.mark.parametrize("norm", ("linf", "l1", "l0"))
@pytest.mark.parametrize("vsa", ("bsc", "map"))
def test_many_features_and_crowded_edges_keep_the_bounds_in_order(vsa, norm):
    for seed in range(8):
        given = {"dim": 150, "prototypes": 6, "masked": seed % 2, "edges": (1, 3, 12)[seed % 3]}
        inputs = whole_inputs(300, (255, 15, 1, 255)[seed % 4])
        model = record_model(seed, vsa, inputs=inputs, norm=norm, run=7, **given)
        x = np.random.default_rng(seed).integers(inputs.top + 1, size=(12, 300))
        x[::2, :200] = 0
        radii = [model.certify(x, bound=bound).radius for bound in BOUNDS]
        radii = np.array([*radii, attack(model, x).radius])
        assert (radii[:-1] <= radii[1:]).all(), seed
        if vsa == "bsc":  # each bit is followed only as far as needed, which must lose nothing
            trace = model.network.trace(model.inputs.encode(x).codes)
            distances = record.bit_distances(model.network, model.front, trace, norm)
            exact = per_bit_radius(model.network, trace, distances).clip(max=record.NEVER)
            none = np.empty((0, 0), dtype=np.int32)
            assert (record._per_bit(model.network, model.front, trace, norm, none) == exact).all()
