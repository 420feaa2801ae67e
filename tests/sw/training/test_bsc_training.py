"""What training gives a BSC projection: radii near the true ones, which adapting keeps."""

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree
from sklearn.datasets import make_blobs

from hyperbound import train
from hyperbound.bounds.stretches import ends
from hyperbound.core.design import Shape
from hyperbound.training.projection.thermometer import flip_budget
from small_models import all_codes, whole_inputs

QUICK = {"vsa": "bsc", "epochs": 40, "prototypes": 2, "validation": 0}


def blobs(top):
    x, y = make_blobs(300, 3, centers=4, cluster_std=2, random_state=0)
    return np.rint((x - x.min(axis=0)) / np.ptp(x, axis=0) * top), y


@pytest.mark.parametrize(
    ("settings", "certifier"),
    [
        ({}, "stretches"),
        ({"inputs": whole_inputs(3, 15)}, "stretches"),
        ({"inputs": whole_inputs(3, 15), "encoder": "rff"}, "flip_costs"),
        ({"levels": 2, "dim": 256}, "per_bit"),
        ({"method": "bundle"}, "per_bit"),
    ],
    ids=["thermometer", "few codes", "rff of few codes", "majority", "bundle"],
)
def test_three_features_get_a_quarter_of_the_true_radius(settings, certifier):
    (x, y), grid = blobs(15), all_codes(3, 15)
    model = train(x, y, **QUICK | settings)
    labels, found = model.predict(grid), model.certify(x)
    apart = {label: cKDTree(grid[labels != label]).query(x)[0] for label in np.unique(labels)}
    true = np.array([apart[label][row] for row, label in enumerate(found.prediction)]) / 15
    assert model.certifier.kind == certifier
    assert (found.radius <= true).all() and np.median(found.radius / true) > 0.25


def test_adapting_keeps_thermometers_and_their_radii():
    x, y = blobs(255)
    model = train(x, y, **QUICK)
    adapted = model.adapt(x[::-1] * 0.8 // 1, y[::-1], shots=10)
    assert not np.array_equal(adapted.memory.prototypes, model.memory.prototypes)
    assert np.array_equal(*ends(adapted.network))
    assert adapted.certify(x * 0.8 // 1).radius.mean() > 0.6 * model.certify(x).radius.mean()


def test_a_core_with_flip_costs_still_gets_new_models():
    first = train(*blobs(15), **QUICK | {"epochs": 1, "dim": 8, "certifier": "flip_costs"})
    assert Shape.of(train(*blobs(15), like=first, epochs=1)) == Shape.of(first)


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [({}, (76, 64)), ({"encoder": "rff"}, (96, 32)), ({"levels": 2}, (256, 2))],
    ids=str,
)
def test_images_get_the_shapes_that_keep_up_with_a_port(settings, sizes):
    x = np.random.default_rng(0).integers(256, size=(40, 17 * 17))
    shape = Shape.of(train(x, x[:, 0] > 127, **QUICK | settings | {"epochs": 1, "augment": True}))
    assert (shape.dim, shape.levels) == sizes


@pytest.mark.parametrize("need", [60.0, -60.0])
def test_the_written_out_slopes_are_those_of_the_budget(need):
    generator = torch.Generator().manual_seed(0)
    stretch = (8 * torch.randn(2, 50, 1, 48, generator=generator)).sort(dim=0).values.double()
    needs = torch.full((50, 1), need)
    (slopes,) = torch.autograd.grad(
        flip_budget(*stretch.requires_grad_(), needs, 64).sum(), stretch
    )
    more, less = (flip_budget(*(stretch + way * slopes), needs, 64).sum() for way in (0.1, -0.1))
    assert ((more - less) / (0.2 * slopes.square().sum())).item() == pytest.approx(1, rel=0.3)
