"""Training on images: their moves, their one-bit threshold, and their default shape."""

import numpy as np
import pytest
import torch

from hyperbound.training import Settings, projection, train
from hyperbound.training.augment import Mover
from hyperbound.training.ranges import fit_ranges
from hyperbound.training.task import Task

SIDE = 20


def bars(count, seed=0):
    """Thin grey strokes, which lie or stand."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    row, column = np.divmod(np.arange(SIDE * SIDE), SIDE)
    across = np.where(y[:, None], column, row) - rng.uniform(7, 12, (count, 1))
    along = np.where(y[:, None], row, column) - SIDE / 2
    return np.rint(255 * np.exp(-(across**2) / 3 - along**2 / 60)).astype(np.uint8), y


@pytest.mark.parametrize("bits", [1, 2, 8, 16])
@pytest.mark.parametrize("count", [48, 7])
def test_each_moved_image_is_near_its_own_and_has_valid_codes(bits, count):
    x, y = bars(100)
    task = Task.of(x, y, fit_ranges(x, bits=bits, real=bits == 16), Settings()).subset(y >= 0)
    codes, rows = torch.from_numpy(task.codes), torch.arange(count) * 2 - torch.arange(count) % 2
    moved = Mover(task, codes.device)(codes, rows, 5).numpy()
    assert moved.dtype == task.codes.dtype
    assert moved.max() <= task.inputs.top
    moved, own = moved.astype(float), task.codes[rows].astype(float)
    assert 0 < np.abs(moved - own).sum() < 0.6 * own.sum()


def test_an_image_is_moved_before_it_is_cut_to_one_bit():
    x = np.repeat(np.uint8([[0], [120], [255]]), SIDE * SIDE, axis=1)
    task = Task.of(x, [0, 1, 1], fit_ranges(x, bits=1), Settings())
    codes = torch.from_numpy(task.codes)
    move = Mover(task, codes.device)
    seen = torch.stack([move(codes, torch.arange(3), draw) for draw in range(40)]).float()
    blank, grey, full = seen.mean(dim=(0, 2))
    assert (blank, full) == (0, 1)
    assert 0.1 < grey < 0.6


@pytest.mark.parametrize("invert", [False, True])
def test_one_bit_keeps_faint_ink_when_radii_count_pixels(invert):
    x, y = bars(200)
    x = 255 - x if invert else x
    how = {"input_bits": 1, "epochs": 20, "prototypes": 2, "validation": 0, "device": "cpu"}
    counted, measured = (train(x, y, norm=norm, dim=16, **how) for norm in ("l0", "l2"))
    faint = np.full((1, SIDE * SIDE), 155 if invert else 100)
    assert (counted.inputs.encode(faint).codes != invert).all()
    assert (measured.inputs.encode(faint).codes == invert).all()
    x, y = bars(200, seed=1)
    certificates = counted.certify(255 - x if invert else x)
    assert certificates.clipped == 0
    assert ((certificates.prediction == y) & (certificates.radius > 2)).mean() > 0.9


def test_many_images_get_more_prototypes_unless_a_shape_or_a_radius_is_asked_for(monkeypatch):
    def shape(task, run, ladder):
        return task.settings.dim, ladder[-1]["prototypes"]

    def default(count, **settings):
        x, y = bars(count)
        chosen = Settings(**{"augment": True} | settings)
        return projection.train(Task.of(x, y, fit_ranges(x), chosen))

    monkeypatch.setattr(projection, "choose", shape)
    assert default(4000) == (48, 40)
    assert default(1000) == (64, 20)
    assert default(4000, prototypes=8) == (64, 8)
    assert default(4000, dim=32) == (32, 20)
