"""Training an n-gram model on its radii: each lead, over the most that an edit can take off it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding, softplus

from ...fronts.ngram import has_table
from ..intervals import IntervalLearner
from ..losses import FLOOR, contest, rival_count, soft_min
from ..relaxed import Sums
from ..rounding import at_least
from ..task import Task
from .binder import NGramBinder
from .worst import WorstEdits, without_table

_RIVALS = 6
_EDITS = 1024  # in a pool
_EDITS_FOR_A_PAIR = 64
_POOL_VALUES = 2**19  # edits times dimensions
_RADIUS_SHARE = 0.6  # of the loss; the rest is on the label alone
_MAP_SHARPNESS = 8
_SPARE_FLIPS = 2  # so that a lead which no bit threatens has a finite radius


class RadiusLearner(IntervalLearner):
    """A radius does not shrink with the prototypes, so the attack can be whole from the start."""

    def __init__(self, task: Task, binder: NGramBinder, run: int) -> None:
        super().__init__(task, binder, run)
        front, count = binder.start, len(self.owners)
        self.rng, self.window, self.resizes = (
            task.rng(),
            1.0,
            front.resizes(str(task.settings.norm)),
        )
        self.pools: list[WorstEdits] = []
        self.size = min(_EDITS, _EDITS_FOR_A_PAIR * math.comb(count, 2), _POOL_VALUES // front.dim)
        if self.is_map:
            self.rivals = rival_count(self.owners, _RIVALS)
            self.sharpness.data.fill_(math.log(_MAP_SHARPNESS))
        if self.is_map and has_table(front.top, front.n, front.dim, count):
            kinds = (False, True) if self.resizes else (False,)
            self.pools = [WorstEdits(self.rng, front.n, front.top, self.size, k) for k in kinds]

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        sums, prototypes, eps = self.binder(codes), self._prototypes(), self.task.settings.eps
        query = self._query(sums.value, sums.deviation)
        scores = query @ prototypes.T + self.offset * self.unit
        own, rivals, leads = contest(scores, self.owners, labels, self.rivals)
        clean = self._loss(leads)
        if not eps:
            return clean
        if self.is_map:
            each = self._pair_constants(sums, prototypes, own, rivals)
        else:
            # Each bit that can flip takes the value that suits the rival.
            low, high = (self._query(sums.value + s * sums.reach, sums.deviation) for s in (-1, 1))
            worst = (high + low - (high - low) * embedding(own[:, 0], prototypes)) / 2
            lost = (query - worst) @ prototypes.T
            each = (lost.gather(1, own) - lost.gather(1, rivals) + 2 * _SPARE_FLIPS) / max(eps, 1)
        width = max(eps, 1) / 2
        short = (eps - soft_min(leads / each, width / 3)) / width
        return clean.lerp(softplus(at_least(short, -FLOOR)), _RADIUS_SHARE)

    def _pair_constants(
        self, sums: Sums, prototypes: Tensor, own: Tensor, rivals: Tensor
    ) -> Tensor:
        signs, count = sums.units, len(prototypes)
        assert signs is not None
        keys = torch.minimum(own, rivals) * count + torch.maximum(own, rivals)
        keys, places = keys.unique(return_inverse=True)
        pairs = torch.stack([keys // count, keys % count], dim=1)
        apart = torch.sub(*embedding(pairs, prototypes).unbind(dim=1))
        for pool in self.pools:
            pool.step(*(each.detach().cpu().numpy() for each in (signs, prototypes, pairs)))
        if self.pools:
            found = torch.stack([pool.constants(signs, apart) for pool in self.pools]).amax(dim=0)
        elif self.resizes:
            found = (2 * len(signs) - 1) * apart.abs().sum(dim=1)
        else:
            found = without_table(self.rng, signs, apart, self.size // 4 + 1)
        return embedding(places, found[:, None] + 1)[..., 0] / self.step
