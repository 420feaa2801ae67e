"""Training for `bounds.in_range`: when it pays, and a smooth stand-in for its gain."""

from typing import Any

import torch
from torch import Tensor

from ...bounds.in_range import REFINED
from ..rounding import at_least

_STEP = 0.11  # of the points' deviation; what their rounding takes off each pull
_OVERPRICED = 1.4  # on average, since a tariff is a power of two


class _Lost(torch.autograd.Function):
    """What the features lose of each pair's norm, to the power `order`. Written out, it takes half
    as many passes over its large arrays."""

    @staticmethod
    def forward(
        ctx: Any, points: Tensor, own: Tensor, rivals: Tensor, x: Tensor, price: Tensor, order: int
    ) -> Tensor:
        side = (x - 0.5).sign_()[:, None]
        room = torch.minimum(x, 1 - x)[:, None]
        start = points.index_select(0, own)[:, None].addcmul_(side, _STEP * points.std())
        beyond = points.index_select(0, rivals.flatten()).view(*rivals.shape, -1)
        beyond.sub_(start).mul_(side).addcmul_(price[..., None], room, value=-1).relu_()
        lost = torch.linalg.vector_norm(beyond, order, dim=2) ** order
        ctx.save_for_backward((beyond if order == 2 else beyond.sign_()).mul_(side), own, rivals)
        ctx.shape, ctx.order = points.shape, order
        return lost

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        slopes, own, rivals = ctx.saved_tensors
        slopes = slopes * (ctx.order * outer[0][..., None])
        total = slopes.new_zeros(ctx.shape).index_add_(0, rivals.flatten(), slopes.flatten(0, 1))
        return total.index_add_(0, own, slopes.sum(dim=1).neg_()), *[None] * 5


def boosted(
    radii: Tensor, closeness: Tensor, pairs: tuple[Tensor, Tensor], points: Tensor, x: Tensor,
    order: int,
) -> Tensor:  # fmt: skip
    """Signed `radii`, the least first, with the gain of the nearest. `closeness` is 1 / the norm,
    of this `order`, of the difference of the `points` of each row's own prototype and its rivals.
    `x` is in range units."""
    near, closeness = radii[:, :REFINED], closeness[:, :REFINED]
    with torch.no_grad():
        pull = 1 / closeness if order == 2 else 2 * points.abs().amax()
        price = _OVERPRICED * pull / near.clamp(min=1e-3)
    lost = _Lost.apply(points, pairs[0], pairs[1][:, :REFINED], x, price, order)
    boost = at_least(1 - lost * closeness**order, 0.01) ** (-1 / order)
    return torch.cat([near + near.relu() * (boost - 1), radii[:, REFINED:]], dim=1)
