"""Training a record or n-gram model on the leads that are left after the worst attack."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, hardtanh, softplus

from .. import kernels
from ..model import Model
from ..network import memory_bias_limit
from ..network.memory import DotMemory, HammingMemory, Memory
from .defaults import fitting_quantizer
from .loop import Group, PrototypeLearner, fit
from .losses import contest
from .relaxed import RATE, Sums
from .rounding import bipolar, rounded, through
from .start import class_centres
from .task import Task

_PAIR_RIVALS = 4  # whose pair constants are worked out for each row
_GROWING = 0.4  # the share of the run over which the attack grows to eps
_WORST_SHARE = 0.5  # of the loss; the rest is on the input as it is


class IntervalLearner(PrototypeLearner):
    thresholds: Tensor
    grown: Tensor
    coarse = True

    def __init__(self, task: Task, binder: Any, run: int) -> None:
        """`run` is the number of steps that training takes."""
        owners = task.prototype_labels()
        super().__init__(task, _PAIR_RIVALS if task.settings.vsa == "map" else len(owners))
        self.binder, self.replayable = binder, binder.replayable
        self.quantizer = quantizer = fitting_quantizer(task, binder.start, binder.front())
        self.is_map, self.step = quantizer.vsa == "map", 1 << quantizer.shift
        self.largest = (1 << (task.settings.prototype_bits or 2) - 1) - 1 if self.is_map else 1
        # A full attack from the start is best met by prototypes that are all alike, so it grows.
        self.register_buffer("grown", torch.zeros(()))
        self.growth = 1 / (_GROWING * run)
        self.window = 0.4 if task.settings.eps else 1.0  # of a bit's gradient, in deviations
        steps = torch.arange(1 if self.is_map else quantizer.width) + 1 - quantizer.levels // 2
        self.register_buffer("thresholds", steps.float() * self.step)

        sample = task.sample(max(2**23 // (binder.start.dim * len(steps)), 256))
        with torch.no_grad():
            parts = [binder(codes) for codes in torch.from_numpy(sample.codes).split(64)]
            queries = torch.cat([self._query(sums.value, sums.deviation) for sums in parts])
        centres = class_centres(task.rng(), queries.numpy(), sample.labels, owners)
        centres -= centres.mean(axis=0)
        start = centres * ((0.3 if self.is_map else 0.1) / (centres.std() or 1))
        self.latent = nn.Parameter(torch.from_numpy(start).clamp(-1, 1))
        # A lead is measured against that of random prototypes.
        self.unit = (float(queries.std()) or 1) * math.sqrt(queries.shape[1]) * self.largest
        self.sharpness = nn.Parameter(torch.zeros(()))

    def groups(self) -> list[Group]:
        return [
            *self.binder.groups(),
            Group([self.latent], RATE, 0.97, 1.0),
            Group([self.offset], RATE),
            Group([self.sharpness], 0.3 * RATE),
        ]

    def _query(self, sums: Tensor, deviation: Tensor) -> Tensor:
        """Levels about the middle one for MAP, and bits as +-1 for BSC."""
        if self.is_map:
            half, steps = self.quantizer.levels // 2, sums / self.step
            return through(steps.floor(), steps).clamp(-half, self.quantizer.levels - 1 - half)
        above = sums[..., None] - self.thresholds
        smooth = hardtanh(above / (self.window * deviation[..., None]))
        return through(above.detach().sign().add_(0.5).sign_(), smooth).flatten(1)

    def _prototypes(self) -> Tensor:
        return rounded(self.latent * self.largest) if self.is_map else bipolar(self.latent)

    def _loss(self, leads: Tensor) -> Tensor:
        logits = -leads * (self.sharpness.exp() / self.unit)
        # The floor keeps far rivals from giving subnormal numbers, which are slow.
        return softplus(logits.clamp(min=-20).logsumexp(dim=1))

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        sums, prototypes = self.binder(codes), self._prototypes()
        bias = self.offset * self.unit
        query = self._query(sums.value, sums.deviation)
        scores = query @ prototypes.T + bias
        own, rivals, leads = contest(scores, self.owners, labels, self.rivals)
        clean = self._loss(leads)
        if not self.task.settings.eps:
            return clean
        grown = self.grown.add_(self.growth).clamp(max=1)
        if self.is_map:
            constants = self._pair_constants(sums, prototypes, own, rivals)
            worst = leads - grown * sums.changes * constants
        else:
            # Each bit that can flip takes the value that suits the rival.
            middle, reach = sums.value.lerp(sums.middle, grown), grown * sums.reach
            low, high = (
                self._query(end, sums.deviation) for end in (middle - reach, middle + reach)
            )
            sure, loose = (high + low) / 2, (high - low) / 2
            scores = (sure - loose * embedding(own[:, 0], prototypes)) @ prototypes.T + bias
            worst = scores.gather(1, own) - scores.gather(1, rivals)
        return clean.lerp(self._loss(worst), _WORST_SHARE)

    def _pair_constants(
        self, sums: Sums, prototypes: Tensor, own: Tensor, rivals: Tensor
    ) -> Tensor:
        """What one change can take off each lead."""
        assert sums.units is not None
        gains = self.binder.gains(sums.units, prototypes) / self.step
        apart = embedding(own, gains) - embedding(rivals, gains)
        return apart.abs().amax(dim=2)

    def _memory(self, moved: np.ndarray) -> Memory:
        """`moved` is what was taken off each of the front's levels."""
        prototypes, owners = self._prototypes().round().numpy(), self.owners.int().numpy()
        bias, levels = self.offset.double().numpy() * self.unit, self.quantizer.levels
        bits = (self.task.settings.prototype_bits or 2) if self.is_map else 1
        most = memory_bias_limit(self.binder.start.dim, levels, bits)
        if not self.is_map:
            bias = np.rint(-bias / 2).clip(-most, most).astype(np.int64)
            return HammingMemory(kernels.pack(prototypes > 0), bias, owners)
        bias += prototypes @ (moved.astype(np.float64) - levels // 2)
        bias = np.rint(bias).clip(-most, most).astype(np.int64)
        return DotMemory(prototypes.astype(np.int8), bias, owners, bits)

    @torch.no_grad()
    def model(self) -> Model:
        front, start = self.binder.front(), self.binder.start
        moved = np.zeros_like(front.bias)
        if self.is_map and not self.quantizer.clips(*start.sum_range(self.task.inputs.top)):
            # In the front a learned bias could make a sum clip, which costs the pair constants.
            moved = (front.bias + self.step // 2) // self.step
            front = replace(front, bias=(front.bias - moved * self.step).clip(-1, 0))
        return self.task.assemble(front, self.quantizer, self._memory(moved))


def descend(task: Task, binder: Any, batch: int, augment: bool | None = False) -> Model:
    epochs = task.settings.epochs or 1
    learner = IntervalLearner(task, binder, epochs * max(len(task) // batch, 1))
    # These models barely fit the images as they are, so few are moved.
    fit(learner, task, epochs=epochs, batch=batch, augment=augment, sparing=True, hard=True)
    return learner.model()
