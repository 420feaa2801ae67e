"""The record front in training: its sums, and how far an attack can move them."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ... import kernels
from ...base.fixed import RADIUS_FRACTION
from ...base.norms import L0, L1, LINF
from ...fronts.record import Record
from ..loop import Group
from ..relaxed import RATE, Sums, latent
from ..rounding import bipolar
from ..task import Task

# Whole linf intervals let each bit meet its own worst case, and training on them costs much
# accuracy. The tight bound decides most crossings for all bits at once, which leaves this share.
_INTERVAL_SHARE = 0.33
_SILENT = 0.3  # a latent vote that is nearer than this to 0 is masked
_DENSITY = (0.2, 0.67)  # the share of votes that are not, at the start: the least and the most
_VOTES = 8  # in a sum, if that allows. Sums of one vote cannot see how features act together
_MOST_DROPOUT = 0.3
_DROPOUTS = 100_003  # a prime


class RecordBinder(nn.Module):
    """The dimensions of each edge form a block, and one batched product gives all the sums."""

    replayable = True
    edges: Tensor
    mean: Tensor
    places: Tensor
    noise: Tensor
    clock: Tensor

    def __init__(self, task: Task, front: Record, masked: bool = False) -> None:
        super().__init__()
        self.start, self.settings, self.inputs = front, task.settings, task.inputs
        edges, block, sizes = np.unique(front.dim_edges, return_inverse=True, return_counts=True)
        within = np.argsort(np.argsort(block, kind="stable")) - (sizes.cumsum() - sizes)[block]
        rises = np.zeros((len(edges), front.features, sizes.max()), dtype=np.int8)
        rises[block, :, within] = front.rises.T
        self.latent, self.masked = latent(rises > 0, task.settings.rows == "learned"), masked
        density = float(np.clip(_VOTES / front.features, *_DENSITY)) if masked else 1.0
        if masked:
            # New IDs start partly masked, and near enough to a change.
            size = task.rng().random(rises.shape) / (1 - density) if task.start is None else 1.5
            self.latent.data = torch.from_numpy(rises * size * _SILENT).float()
        self.offset = nn.Parameter(torch.zeros(front.dim))
        sample = task.sample(4096).codes
        mean = np.stack([2 * (sample >= edge).mean(axis=0) - 1 for edge in edges])
        variance = (1 - mean**2).sum(axis=1).mean() * density
        self.unit = math.sqrt(max(variance, 1))
        self.register_buffer("edges", torch.from_numpy(edges).float()[:, None, None])
        self.register_buffer("mean", torch.from_numpy(mean).float()[:, None])
        self.register_buffer("places", torch.from_numpy(block * sizes.max() + within))
        # The fewer rows there are for each feature, the more they need dropout.
        scarcity = min(10 * front.features / len(task), _MOST_DROPOUT)
        # Moved images are as good, and so is an attack that can reach any feature.
        is_noisy = task.settings.augment or (task.settings.eps and task.settings.norm != LINF)
        self.dropout = 0.0 if is_noisy else scarcity
        kept = task.rng().random(_DROPOUTS + front.features) >= self.dropout
        self.register_buffer("noise", torch.from_numpy(kept).float() / (1 - self.dropout))
        self.register_buffer("clock", torch.zeros((), dtype=torch.int64))

    def _kept(self, shape: torch.Size) -> Tensor:
        """Dropout masks cut from one seeded strip, since a replayed step cannot draw its own."""
        count = shape[0] * shape[1]
        starts = (torch.arange(count, device=self.clock.device) + self.clock.add_(count)) * 7919
        return self.noise.unfold(0, shape[2], 1).index_select(0, starts % _DROPOUTS).view(shape)

    def groups(self) -> list[Group]:
        learned: list[Tensor] = [self.latent] if self.latent.requires_grad else []
        return [
            Group(learned, RATE, 0.97, 1.0),
            Group([self.offset], RATE),
        ]

    def _by_dimension(self, blocks: Tensor) -> Tensor:
        if len(blocks) == 1:
            return blocks[0]
        return blocks.transpose(0, 1).flatten(1).index_select(1, self.places)

    def _by_edge(self, rows: Tensor) -> Tensor:
        edges, _, size = self.latent.shape
        blocks = rows.new_zeros(len(rows), edges * size).index_copy(1, self.places, rows)
        return blocks.view(len(rows), edges, size).transpose(0, 1)

    def _budget(self) -> int:
        """eps in whole codes, with room for the rounding of real inputs."""
        norm, eps = str(self.settings.norm), self.settings.eps or 0.0
        return self.inputs.threshold(eps, norm) >> RADIUS_FRACTION if eps else 0

    def _weights(self) -> Tensor:
        if not self.masked:
            return bipolar(self.latent)
        weights = self.latent.clone()
        weights.detach().div_(2 * _SILENT).round_().clamp_(-1, 1)
        return weights

    def forward(self, codes: Tensor) -> Sums:
        weights, budget, norm = self._weights(), self._budget(), self.settings.norm
        above = codes.float() - (self.edges - 0.5)
        sides = above.sign()
        centred = sides - self.mean
        if self.dropout and self.training:
            centred *= self._kept(centred.shape)
        value = self._by_dimension(centred @ weights) + self.offset * self.unit
        deviation = (value.detach() - value.detach().mean(dim=0)).square().mean(dim=0).sqrt() + 1
        changes = value.new_full((len(codes), 1), budget)
        if norm == L0 or not budget:
            return Sums(value, deviation, changes, value, 2 * changes, weights)
        between = above.abs_()  # half a code less than the distance across the edge
        if norm == L1 or self.settings.vsa == "map":
            nearest = between.amin(dim=0) + 0.5
            cost = nearest if norm == LINF else nearest.sort(dim=1).values.cumsum(dim=1)
            changes = (cost <= budget).sum(dim=1, keepdim=True).float()
            return Sums(value, deviation, changes, value, 2 * changes, weights)
        loose = between.neg_().add_(budget + 0.5).clamp_(0, 1)
        if self.settings.bound == "tight":
            loose *= _INTERVAL_SHARE
        middle = value - self._by_dimension(sides.mul_(loose) @ weights)
        if self.masked:
            # Whether each feature votes, with the gradient of its latent's size.
            voting = self.latent * self.latent.detach().sign()
            voting.detach().copy_(weights.detach().abs())
            reach = loose @ voting
        else:
            reach = loose.sum(dim=2, keepdim=True).expand(-1, -1, weights.shape[2])
        return Sums(value, deviation, changes, middle, self._by_dimension(reach), weights)

    def gains(self, units: Tensor, prototypes: Tensor) -> Tensor:
        """For each prototype, terms whose largest difference is a pair's constant."""
        steps = 2 * (self._by_edge(prototypes) @ units.transpose(1, 2)).transpose(0, 1)
        return (steps.cumsum(dim=1) if self.settings.norm == L0 else steps).flatten(1)

    @torch.no_grad()
    def front(self) -> Record:
        weights, start = self._weights(), self.start
        exact = self.offset * self.unit - self._by_dimension(self.mean @ weights)[0]
        most = start.bias_limit(self.inputs)
        bias = exact.floor().clamp(-most, most).int().numpy()
        if not self.latent.requires_grad:
            return replace(start, bias=bias)
        rises = self._by_dimension(weights).numpy()
        mask = kernels.pack(rises != 0) if self.masked else None
        return replace(start, ids=kernels.pack(rises < 0), bias=bias, seed=None, mask=mask)
