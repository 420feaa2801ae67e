"""Slightly moved copies of square images."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..base.errors import require
from .task import Task

_MOVES = 2039  # a prime, so that a row meets them all
_MOVED = 0.6
_WARP = 0.045
_SHIFT = 0.016
_BEND = 0.0
_BUMPS = 5
_SHARING = 8
_LEAST_SIDE = 16  # in a smaller image, one pixel is a large move
_FEWEST_ROWS = 100
_TEST_ROWS = 3000
_MOST_LOSS = 0.05


def _is_grid(rows: np.ndarray) -> bool:
    """Whether centred rows are square images: a value is like the next one and the one below."""
    side = math.isqrt(rows.shape[1])
    if side < _LEAST_SIDE or side * side != rows.shape[1]:
        return False
    itself, beside, between, below = (
        (rows[:, lag:] * rows[:, : rows.shape[1] - lag]).mean() for lag in (0, 1, side // 2, side)
    )
    return bool(min(beside, below) > max(between, 0) + 0.25 * itself)


def suits(task: Task) -> bool:
    """Whether the rows are images whose labels do not depend on a pixel's exact place.

    The test of the second is that held-out rows find a nearest neighbour of their own class
    nearly as often among moved rows as among the rows themselves.
    """
    if not _is_grid(task.centred()[:1024]):
        return False
    rows = task.rng().permutation(len(task))[:_TEST_ROWS]
    codes, labels = torch.from_numpy(task.codes[rows]), task.labels[rows]
    held = len(rows) // 3 + 1
    move = mover(codes.shape[1], task.rng(), codes.device)

    def accuracy(known: Tensor) -> float:
        nearest = torch.cdist(codes[:held].float(), known[held:].float()).argmin(dim=1)
        return float((labels[held:][nearest.numpy()] == labels[:held]).mean())

    moved = move(codes, torch.arange(len(rows)), sharing=1)
    return len(rows) >= _FEWEST_ROWS and accuracy(moved) >= accuracy(codes) - _MOST_LOSS


def mover(features: int, rng: np.random.Generator, device: torch.device) -> Callable:
    """Small shifts, turns and stretches to the nearest pixel, by a random integer for each row."""
    side = math.isqrt(features)
    require(side * side == features, f"augment needs square images, not rows of {features} values")
    middle = (side - 1) / 2
    grid = np.stack(np.divmod(np.arange(features), side)) - middle
    warp = np.eye(2) + rng.normal(0, _WARP, (_MOVES, 2, 2))
    source = warp @ grid + rng.normal(0, _SHIFT * side, (_MOVES, 2, 1)) + middle
    still = rng.random(_MOVES) > _MOVED
    # A smooth field of displacements: a Gaussian bump at each point of a coarse grid.
    bumps = np.exp(-np.square(np.linspace(0, _BUMPS - 1, side)[:, None] - np.arange(_BUMPS)))
    bends = bumps @ rng.normal(0, _BEND * side, (_MOVES, 2, _BUMPS, _BUMPS)) @ bumps.T
    source += bends.reshape(source.shape)
    row, column = np.rint(source).clip(0, side - 1).astype(np.int64).transpose(1, 0, 2)
    table = row * side + column
    table[still] = np.arange(features)
    moves = torch.from_numpy(table).to(device)

    def move(codes: Tensor, draws: Tensor, sharing: int = _SHARING) -> Tensor:
        # Fetching a move costs more than making it, so a few rows share one.
        sharing = math.gcd(len(codes), sharing)
        places = moves.index_select(0, draws[::sharing] % _MOVES)[:, None].expand(-1, sharing, -1)
        return codes.view(places.shape).gather(2, places).view(codes.shape)

    return move
