"""Training thermometer-coded BSC on its flip-cost radius, or on the global one.

Prototypes are thermometer codes too, so Hamming distance is l1 distance in levels, and a rival's
helpful bits in a dimension are one stretch of it. Sums over bits become integrals over that.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ...model import Model
from ...network.quantizer import Quantizer
from ..losses import Objective, contest
from ..rounding import at_least, rounded, through
from ..start import class_centres
from ..task import Task
from .hamming import HammingLearner
from .ternary import TernaryRows

_SPAN = 3.0  # of all levels, in deviations: fine steps are worth more than the tails
_KNOTS = 9


@torch.no_grad()
def _rough_distances(at: Tensor, prototypes: Tensor, middle: float) -> Tensor:
    """l1 distances by one matrix product. Each term is drawn straight from knot to knot."""
    knots = torch.linspace(-middle, middle, _KNOTS, device=at.device)[:, None]
    shares = (at.clamp(-middle, middle) - knots).abs_().mul_((1 - _KNOTS) / (2 * middle))
    return shares.add_(1).relu_().flatten(1) @ (prototypes[:, None] - knots).abs_().flatten(1).T


def stretches(
    at: Tensor,
    prototypes: Tensor,
    bias: Tensor,
    middle: float,
    owners: Tensor,
    labels: Tensor,
    count: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """For each row's `count` best rivals, where their helpful bits begin and end, and the flips
    that they need. All is in steps from the `middle` level, and `at` is (rows, 1, dim)."""
    scores = -bias.detach() - _rough_distances(at, prototypes, middle)
    own, rivals, _ = contest(scores, owners, labels, count)
    mine, theirs = embedding(own, prototypes), embedding(rivals, prototypes)
    lead = (embedding(rivals, bias[:, None]) - embedding(own, bias[:, None]))[..., 0]
    # Along each dimension, how far ahead the two prototypes lie on the way to the rival.
    way = torch.copysign(torch.ones_like(theirs), (theirs - mine).detach())
    mine, theirs = mine - at, theirs - at
    need = (theirs.abs().sum(dim=2) - mine.abs().sum(dim=2) + lead) / 2
    return mine * way, theirs * way, need


def flip_budget(near: Tensor, far: Tensor, need: Tensor, most: float) -> Tensor:
    """The least |t|, in steps, that passes `need` bits of the stretches from `near` to `far`."""
    flips, dim = need.abs() + 1, near.shape[2]
    with torch.no_grad():
        # A row that is wrong is as far inside the rival's side as the rival's own radius.
        wrong = (need < 0).to(near.dtype)[..., None]
        turn = (near + far).mul_(wrong)
        first, last = (near - turn).relu_(), (far - turn).relu_()
        # The best price is that of a bit at `reach`, within which just enough bits lie.
        reach = flips[..., None] * (2 / dim)
        for _ in range(3):
            passed = last.minimum(reach).sub_(first.minimum(reach)).sum(dim=2)
            reach = (reach * (flips / (passed + 0.5))[..., None]).clamp(max=most)
        start, end = (reach - first).relu_(), (reach - last).relu_()
        saved = (start - end).mul_(start + end).sum(dim=2)
        # The slopes are written out, since finding them op by op takes several times as long.
        start, end = start.mul_(first.sign_()), end.mul_(last.sign_())
        turn = (end - start).mul_(wrong)
        start, end = start.add_(turn), end.sub_(turn)
    saved = through(saved, 2 * (far * end - near * start).sum(dim=2))
    root = at_least(2 * reach[..., 0] * flips - saved, 1e-4).sqrt()
    # The first bit in each dimension is on average only half a step away.
    slack = (flips / root).detach().clamp(max=dim**0.5) / 2
    return root * (need / flips) - slack


class ThermometerLearner(HammingLearner):
    # Most entries of a prototype have far to go, since they end up near the first or last level.
    rates, most_rivals, coarse = (0.06, 0.06), 8, True

    def __init__(self, task: Task, rows: TernaryRows, objective: Objective) -> None:
        super().__init__(task, rows, objective)
        self.shift = max(round(math.log2(_SPAN * self.deviation * rows.top / self.levels)), 0)
        self.step = (1 << self.shift) / rows.top
        self.middle = (self.levels - 1) / 2
        self.origin = self.levels // 2 - 0.5 - self.middle  # a sum of 0, from the middle level
        steps = self.sample_sums().numpy() / self.step
        centres = class_centres(task.rng(), steps, self.sample.labels, task.prototype_labels())
        self.latent = nn.Parameter((torch.from_numpy(centres) * 1.5 / self.middle).clamp(-1, 1))

    def _levels(self) -> Tensor:
        return rounded((self.latent + 1) * self.middle)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        weights, prototypes, bias = self.rows.weights(), self._levels() - self.middle, self.bias()
        at = (self.sums(codes, weights) / self.step + self.origin)[:, None]
        near, far, need = stretches(
            at, prototypes, bias, self.middle, self.owners, labels, self.rivals
        )
        if self.task.settings.bound == "global":
            budget = (need - self.rows.dim) / self.rows.dim**0.5
        else:
            budget = flip_budget(near, far, need, self.levels)
        return self.objective(budget * (self.step / self.rows.lipschitz(weights)))

    @torch.no_grad()
    def model(self) -> Model:
        quantizer = Quantizer("bsc", self.levels, self.shift)
        bits = quantizer.bits(self._levels().round().long().numpy())
        task = self.task.filled(certifier="stretches")
        return task.assemble(self.front(), quantizer, self.memory(bits))
