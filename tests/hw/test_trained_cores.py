"""Trained models, whose sums and leads are unlike a random model's, equal their cores."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn

import hyperbound_sim
from hyperbound import neural, train
from hyperbound_hw.build import build

X, Y = load_digits(return_X_y=True)


def fourier():
    return train(X[::2], Y[::2], encoder="rff", dim=16, prototypes=2, epochs=40, validation=0)


def convolutional():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(1, 4, 4, stride=2, padding=1), neural.MinMax(), nn.Flatten(), nn.Linear(64, 12)
    )
    return neural.train(network, X[::2], Y[::2], shape=(1, 8, 8), prototypes=2, epochs=40)


@pytest.mark.parametrize("trained", [fourier, convolutional])
def test_the_core_gives_the_trained_models_labels_and_radii(trained, tmp_path):
    model, x = trained(), X[1::2]
    folder = build(model, "pynq-z2", tmp_path, cycles=200)
    with hyperbound_sim.connect(folder.path, backend="verilator") as core:
        found = core.certify(x)
    expected = model.certify(x)
    assert found.backend == "verilator"
    for field in ("prediction", "gap", "radius"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field), field)
    assert np.mean(found.prediction == Y[1::2]) > 0.8 and len(set(found.radius)) > 100
