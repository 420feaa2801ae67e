"""What the two BSC learners share: sums of a ternary projection, and a Hamming memory."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ... import kernels
from ...fronts.projection import Projection
from ...network import memory_bias_limit
from ...network.memory import HammingMemory
from ..loop import Group, PrototypeLearner
from ..losses import Objective
from ..task import Task
from .ternary import TernaryRows


class HammingLearner(PrototypeLearner):
    latent: Tensor  # the prototypes, from -1 to 1
    rates = 0.02, 0.01  # of the rows and of the prototypes
    most_rivals = 4

    def __init__(self, task: Task, rows: TernaryRows, objective: Objective) -> None:
        super().__init__(task, self.most_rivals)
        self.rows, self.objective = rows, objective
        self.levels = task.settings.levels or 2
        self.sample = task.sample(max(min(30_000, 2**23 // rows.dim), 2_000))
        self.thresholds = nn.Parameter(torch.zeros(rows.dim))  # in deviations
        self.deviation = 1.0
        self.deviation = float(self.sample_sums().std()) or 1.0

    def groups(self) -> list[Group]:
        return [
            *(replace(group, rate=self.rates[0]) for group in self.rows.groups()),
            Group([self.latent], self.rates[1], until=0.97, limit=1.0),
            Group([self.offset], 0.01),
            Group([self.thresholds], 0.003),
        ]

    def sums(self, codes: Tensor, weights: Tensor) -> Tensor:
        """z, in range units."""
        return torch.addmm(self.thresholds * -self.deviation, self.rows.centred(codes), weights.T)

    @torch.no_grad()
    def sample_sums(self) -> Tensor:
        return self.sums(torch.from_numpy(self.sample.codes), self.rows.weights())

    def bias(self) -> Tensor:
        """What is added to each prototype's distance, in bits."""
        return self.offset * (0.03 * self.rows.dim * (self.levels - 1))

    def front(self) -> Projection:
        weights, inputs = self.rows.integers(), self.task.inputs
        thresholds = self.thresholds.detach().numpy() * (self.deviation * inputs.top)
        bias = np.floor(-thresholds - weights @ self.rows.mean.numpy())
        most = Projection.bias_limit(inputs)
        return Projection.of(weights, bias.clip(-most, most))

    def memory(self, bits: np.ndarray) -> HammingMemory:
        most = memory_bias_limit(self.rows.dim, self.levels, 1)
        bias = self.bias().detach().round().clamp(-most, most).long().numpy()
        return HammingMemory(kernels.pack(bits), bias, self.task.prototype_labels())
