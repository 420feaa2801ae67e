"""Losses on a signed radius, which is negative for a row that gets the wrong label."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus, threshold

from ..base.fixed import RADIUS_ONE
from ..base.norms import L0, L2, LINF
from .rounding import through
from .task import Task

FLOOR = 20  # exponents stop here, since subnormal numbers slow a processor many times over
_UNIT = 0.07  # of the rows' typical distance from their mean
_PAST = 1.5
_UNCERTIFIED = 0.7  # the loss of a row that is right, but far short of the aim
_GIVE_UP = 4  # the loss past which a wrong row stops pulling


def soft_min(values: Tensor, softness: float) -> Tensor:
    """A smooth minimum of each row, a little below the true one."""
    with torch.no_grad():
        least = values.amin(dim=1, keepdim=True)
        shares = (values - least).mul_(-1 / softness).clamp_(min=-FLOOR).exp_()
        total = shares.sum(dim=1)
        slopes = threshold(shares, 2 * math.exp(-FLOOR), 0, inplace=True).div_(total[:, None])
    return through(least[:, 0] - softness * total.log(), (values * slopes).sum(dim=1))


def peaks(left: Tensor, right: Tensor) -> Tensor:
    """The largest absolute entry in each row of `left @ right`. Its gradient reaches all that are
    nearly as large, as that of a norm of order 18 does."""
    with torch.no_grad():
        rows = left @ right
        power = rows.square()
        largest = power.amax(dim=1, keepdim=True).clamp_(min=1e-6)
        power.div_(largest).clamp_(min=0.01)
        for _ in range(3):
            power.square_()
        slopes = rows.mul_(power)
    smooth = ((slopes @ right.T) * left).sum(dim=1, keepdim=True)
    return smooth * (largest.sqrt() / (smooth.detach() + 1e-12))


def contest(scores: Tensor, owners: Tensor, labels: Tensor, count: int) -> tuple[Tensor, ...]:
    """Each row's best prototype of its own class, its `count` best rivals, and its leads."""
    with torch.no_grad():
        mine = owners == labels[:, None]
        own = scores.masked_fill(~mine, -torch.inf).argmax(dim=1, keepdim=True)
        rivals = scores.masked_fill(mine, -torch.inf).topk(count, dim=1).indices
    return own, rivals, scores.gather(1, own) - scores.gather(1, rivals)


def rival_count(owners: Tensor, most: int) -> int:
    """`most`, or the fewest rivals that any class has."""
    return min(most, len(owners) - int(owners.bincount().max()))


@dataclass(frozen=True)
class Objective:
    """Be right, and be certified at `eps`. `unit` is a radius that is small for this data."""

    eps: float
    unit: float
    l2_unit: float = 1.0  # the same in l2

    @classmethod
    def of(cls, task: Task) -> "Objective":
        settings, inputs, rows = task.settings, task.inputs, task.centred()
        norm = str(settings.norm)
        spread = float(np.sqrt(np.square(rows).sum(axis=1).mean()))
        l2_unit = _UNIT * spread or 1.0
        if spread and norm != L2:
            # Radii in another norm scale as the dual norm of a typical direction does.
            dual = np.abs(rows).sum(axis=1) if norm == LINF else np.abs(rows).max(axis=1)
            spread *= spread / float(dual.mean())
        unit = _UNIT * spread or 1.0
        if settings.eps is None:
            # MAP's global bound is asked for to get radii, and costs it little accuracy.
            far = settings.vsa == "map" and settings.bound == "global"
            return cls(unit * (1.5 if far else 0.5), unit, l2_unit)
        if settings.eps == 0:
            return cls(unit / 4, unit)
        # A count of changed features is an l1 distance in range units.
        codes = inputs.threshold(settings.eps, norm) / RADIUS_ONE
        eps = codes if norm == L0 else codes / inputs.top
        return cls(max(eps, unit / 8), unit)

    def accuracy_first(self, radii: Tensor, aims: Tensor | float) -> Tensor:
        """Each row's loss, from its (rows, rivals) signed radii in l2 and the one to aim for.

        Being right is judged in l2 whatever the norm. In another, a wrong row would gain from a
        larger pair constant, which costs all the others their radii.
        """
        radius = soft_min(radii, 0.045 * self.l2_unit)
        wrong = (2 - radius / (0.1 * self.l2_unit)).clamp(min=_GIVE_UP - FLOOR)
        short = ((1 - radius / aims) / 0.22).clamp(-FLOOR, FLOOR)
        return softplus(wrong) - softplus(wrong - _GIVE_UP) + _UNCERTIFIED * torch.sigmoid(short)

    def __call__(self, radii: Tensor) -> Tensor:
        """Each row's loss, from its (rows, rivals) signed radii."""
        # Aiming past a small eps makes up for the radii of new rows being shorter.
        margin = min(_PAST * self.eps, self.unit)
        radius = soft_min(radii, 0.12 * margin)
        loss = softplus(((margin - radius) / (0.33 * margin)).clamp(min=-FLOOR))
        # A row far short of the aim is given up, so that it does not drag the others.
        aim = max(self.eps, min(_PAST * self.eps, 1.4 * self.unit))
        short = (aim - radius) / max(0.15 * aim, 0.25 * margin)
        weight = 3.0 * min(aim / margin, 4.0)
        return loss + weight * torch.sigmoid(short.clamp(-FLOOR, FLOOR))
