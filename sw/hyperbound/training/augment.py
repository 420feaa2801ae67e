"""Slightly moved copies of square images."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from ..base.errors import require
from .task import Task

_MOVES, _FEW_MOVES = 2039, 251  # primes, so that a row meets them all
_LARGE_SIDE = 64  # past this, many moves would fill the memory
# Standard deviations, in half sides. Larger moves spend prototypes on images that never come.
_WARP, _SHIFT, _BEND = 0.04, 0.017, 0.033
_BUMPS = 5
_STILL, _MOSTLY_STILL = 0.15, 0.7  # the share of images that stay as they are
_TINT = 0.12  # of a coarse code: the most that an image is made lighter or darker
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
    task = task.subset(rows)
    codes, labels = torch.from_numpy(task.codes), task.labels
    held = len(rows) // 3 + 1

    def accuracy(known: Tensor) -> float:
        nearest = torch.cdist(codes[:held].float(), known[held:].float()).argmin(dim=1)
        return float((labels[held:][nearest.numpy()] == labels[:held]).mean())

    moved = Mover(task, codes.device)(codes, torch.arange(len(rows)), 0, sharing=1)
    return len(rows) >= _FEWEST_ROWS and accuracy(moved) >= accuracy(codes) - _MOST_LOSS


def _sources(side: int, rng: np.random.Generator, still: float) -> np.ndarray:
    """For each move and pixel, the place that it is taken from. The image spans -1 to 1."""
    line = np.linspace(-1, 1, side, dtype=np.float32)
    grid = np.stack(np.meshgrid(line, line)).reshape(2, -1)
    grid = np.vstack([grid, np.ones_like(grid[0])])
    count = _MOVES if side <= _LARGE_SIDE else _FEW_MOVES
    affine = rng.normal(0, (_WARP, _WARP, _SHIFT), (count, 2, 3)).astype(np.float32)
    # A smooth bend: a Gaussian bump at each point of a coarse grid.
    bumps = np.exp(-np.square((line[:, None] - np.linspace(-1, 1, _BUMPS)) * (_BUMPS - 1) / 2))
    bends = bumps @ rng.normal(0, _BEND, (count, 2, _BUMPS, _BUMPS)) @ bumps.T
    moves = affine @ grid + bends.reshape(count, 2, -1)
    moves[rng.random(count) < still] = 0
    return (grid[:2] + moves).astype(np.float32).transpose(0, 2, 1).reshape(count, side, side, 2)


class Mover:
    """A task's images, each slightly shifted, turned, stretched and bent."""

    def __init__(self, task: Task, device: torch.device, sparing: bool = False) -> None:
        features, rng = task.inputs.features, task.rng()
        self.side, self.top = math.isqrt(features), task.inputs.top
        require(
            self.side**2 == features, f"augment needs square images, not rows of {features} values"
        )
        sources = _sources(self.side, rng, _MOSTLY_STILL if sparing else _STILL)
        self.sources = torch.from_numpy(sources).contiguous().to(device)
        self.shades = None if task.shades is None else torch.from_numpy(task.shades).to(device)
        tints = rng.uniform(-_TINT, _TINT, (len(self.sources), 1, 1, 1)).astype(np.float32)
        self.tints = torch.from_numpy(tints).to(device)

    def __call__(
        self, codes: Tensor, rows: Tensor, draw: Tensor | int, sharing: int = 16
    ) -> Tensor:
        """These `rows` of the task's `codes`, moved as the random integer `draw` decides. Fetching
        a move costs more than making it, so several rows share one."""
        sharing = math.gcd(len(rows), sharing)
        chosen = (rows[::sharing] + draw) % len(self.sources)
        images = (codes if self.shades is None else self.shades).index_select(0, rows).float()
        images = images.view(-1, sharing, self.side, self.side)
        sources = self.sources.index_select(0, chosen)
        images = grid_sample(images, sources, padding_mode="border", align_corners=True)
        if self.shades is not None:
            images.mul_(self.top / 255).add_(self.tints[chosen]).clamp_(0, self.top)
        return images.round_().view(len(rows), -1).to(codes.dtype)
