"""Straight-through roundings: exact going forward, and smooth for the gradient."""

import torch
from torch import Tensor
from torch.nn.functional import threshold


def through(value: Tensor, smooth: Tensor) -> Tensor:
    """`value`, with the gradient of `smooth`."""
    return value.detach() + (smooth - smooth.detach())


def rounded(x: Tensor) -> Tensor:
    copy = x.clone()
    copy.detach().round_()
    return copy


def at_least(x: Tensor, least: float) -> Tensor:
    """`x.clamp(min=least)`, whose gradient takes several times as long."""
    return threshold(x, least, least)


def bipolar(x: Tensor) -> Tensor:
    """1 at or above 0, else -1, with the gradient of `x` itself."""
    return through(torch.where(x >= 0, 1.0, -1.0), x)
