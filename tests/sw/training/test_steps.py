"""The parts of a training step that trade the plain formula for speed."""

from itertools import islice

import pytest
import torch

from hyperbound.training.draws import HardDraws
from hyperbound.training.losses import peaks, soft_min
from hyperbound.training.projection.dot import best_own


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_hard_rows_are_drawn_more_often_and_the_mean_loss_stays():
    losses = torch.where(torch.arange(1000) < 100, 1.5, 0.001)
    draws = HardDraws(1000, 100, 0, torch.device("cpu"))
    steps = [(rows, draws.mean(rows, losses[rows])) for rows in islice(draws, 300)][200:]
    drawn = torch.cat([rows for rows, _ in steps])
    assert (drawn < 100).float().mean() > 0.4
    assert len(drawn.unique()) > 900
    assert sum(float(mean) for _, mean in steps) / 100 == pytest.approx(0.1509, rel=0.02)


def test_soft_min_is_a_log_sum_exp():
    values = normal(5, 9).requires_grad_()
    ours, plain = soft_min(values, 0.3), -0.3 * torch.logsumexp(values / -0.3, dim=1)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), values) for each in (ours, plain)))


def test_peaks_are_exact_and_slope_as_a_high_norm_does():
    left, right = normal(1, 6).requires_grad_(), normal(6, 50).requires_grad_()
    ours, high = peaks(left, right)[0, 0], (left @ right).norm(18)
    torch.testing.assert_close(ours, (left @ right).abs().max())
    slopes = (torch.autograd.grad(each.log(), (left, right)) for each in (ours, high))
    torch.testing.assert_close(*slopes)


def test_best_own_is_the_best_of_the_class():
    scores, owners = 1e7 * normal(40, 7), torch.tensor([0, 0, 0, 1, 2, 2, 2])
    labels = torch.arange(40) % 3
    mine = owners == labels[:, None]
    own, excused = best_own(scores, owners, labels)
    assert torch.equal(own, scores.masked_fill(~mine, -torch.inf).argmax(dim=1))
    assert torch.equal(excused > 0, mine)
