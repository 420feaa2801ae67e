"""Training majority-bit BSC: for accuracy, and with an eps also on its flip-cost radius."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, softplus

from ...model import Model
from ...network.quantizer import Quantizer
from ..losses import FLOOR, Objective, contest, soft_min
from ..rounding import bipolar, through
from ..start import class_centres, dither
from ..task import Task
from .hamming import HammingLearner
from .ternary import TernaryRows


@torch.no_grad()
def _price(margins: Tensor, helpful: Tensor, gaps: Tensor) -> Tensor:
    """For each row, about the cost of the dearest bit that its nearest rival needs."""
    dim = margins.shape[1]
    need = gaps.clamp(min=dim**0.5 / 2) / 2
    reach, margins = need * (4 / dim), torch.where(helpful, margins, torch.inf)
    for _ in range(3):
        passed = (margins < reach).sum(dim=1, keepdim=True)
        reach = (reach * (need + 1) / (passed + 1)).clamp(max=3)
    return reach.square()


class MajorityLearner(HammingLearner):
    coarse = True

    def __init__(self, task: Task, rows: TernaryRows, objective: Objective) -> None:
        super().__init__(task, rows, objective)
        self.thresholds.data += torch.from_numpy(dither(task.rng(), rows.dim, rows.features))
        bits = self.sample_sums().sign().numpy()
        centres = class_centres(task.rng(), bits, self.sample.labels, task.prototype_labels())
        self.latent = nn.Parameter(torch.from_numpy(centres) / 2)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        weights, prototypes = self.rows.weights(), bipolar(self.latent)
        sums = self.sums(codes, weights)
        size = (sums.square().mean() + 1e-12).sqrt()
        sums = sums / size
        bits = through(bipolar(sums.detach()), (2 * sums).clamp(-1, 1))
        scores = bits @ prototypes.T / 2 - self.bias()
        own, rivals, gaps = contest(scores, self.owners, labels, self.rivals)
        # Leads by chance grow as the root of the dimension.
        lead = soft_min(gaps * (2.5 / self.rows.dim**0.5), 1.0)
        loss = softplus((1.5 - lead).clamp(min=-FLOOR))
        if not self.task.settings.eps:
            return loss

        l_f, (eps, unit) = self.rows.lipschitz(weights), (self.objective.eps, self.objective.unit)
        budget = self._budget(sums, prototypes, own[:, 0], rivals, gaps)
        # Most radii here are short of any eps, so all are pushed up alike. A negative one counts
        # as 0, or it would reward a larger L_f.
        radius = soft_min(budget.relu() * (size / l_f), 0.15 * unit).clamp(max=3 * eps)
        # Left alone, the rows crowd into a few directions, and L_f grows.
        crowding = l_f.log() - (weights.square().mean() + 1e-6).log() / 2
        return loss + 4 * min(eps / unit, 2) * (crowding - radius / unit)

    def _budget(
        self, sums: Tensor, prototypes: Tensor, own: Tensor, rivals: Tensor, gaps: Tensor
    ) -> Tensor:
        """The signed root of need * price less the helpful bits' discounts, for each rival.

        That is a sum over the bits in which the two prototypes differ, of what a bit costs if it
        is helpful, at most the price, less half the price. So it is one matrix product.
        """
        mine, bias = embedding(own, prototypes), self.bias()
        margins = sums * mine.detach()
        price = _price(margins, (mine != prototypes[rivals[:, 0]]) & (margins > 0), gaps[:, :1])
        # Each bit's share where the winner has a 1 and the rival a 0, and the other way round.
        up = sums.relu().square().minimum(price) - price / 2
        down = (-sums).relu().square().minimum(price) - price / 2
        up, down = up * (1 + mine), down * (1 - mine)
        total = ((up + down).sum(dim=1, keepdim=True) + (down - up) @ prototypes.T) / 4
        total = (total + price / 2 * (bias - embedding(own, bias[:, None]))).gather(1, rivals)
        return total / (total.abs() + 0.1).sqrt()

    @torch.no_grad()
    def model(self) -> Model:
        front, memory = self.front(), self.memory(self.latent.numpy() >= 0)
        # No label depends on the step, but the core tells margins apart only within one.
        codes = self.task.sample(512).codes
        above = int(front.sums(codes).std()).bit_length()
        quantizers = (Quantizer("bsc", 2, shift) for shift in range(max(above - 2, 0), above + 1))
        models = (self.task.assemble(front, quantizer, memory) for quantizer in quantizers)
        return max(models, key=lambda model: model.answer(codes).radius.sum())
