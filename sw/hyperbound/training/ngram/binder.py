"""The n-gram front in training: its sums, and how far an attack can move them."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ... import kernels
from ...fronts.ngram import NGram
from ..loop import Group
from ..relaxed import RATE, Sums, latent
from ..rounding import bipolar, rounded
from ..task import Task
from .sums import window_sums

_MASKED_RATE = 0.06
_SPREAD = 0.45  # of a latent sign about the whole number that it starts from


class NGramBinder(nn.Module):
    replayable = False

    def __init__(self, task: Task, front: NGram) -> None:
        super().__init__()
        self.start, self.is_masked = front, front.mask is not None
        self.budget, learned = math.floor(task.settings.eps or 0), task.settings.rows == "learned"
        if self.is_masked:
            signs = front.signs + task.rng().uniform(-_SPREAD, _SPREAD, front.signs.shape)
            self.latent = nn.Parameter(torch.from_numpy(signs).float().clamp(-1, 1), learned)
        else:
            self.latent = latent(kernels.unpack(front.symbols, front.dim), learned)

    def groups(self) -> list[Group]:
        rate = _MASKED_RATE if self.is_masked else RATE
        return [Group([self.latent], rate, 0.9, 1.0)] * self.latent.requires_grad

    def signs(self) -> Tensor:
        """`NGram.signs`, as they now stand."""
        if self.is_masked:
            return rounded(self.latent)
        vectors, n = bipolar(self.latent), self.start.n
        first, *rest = (vectors.roll(n - 1 - place, dims=1) for place in range(n))
        return torch.stack([first, *(-each for each in rest)])

    def forward(self, codes: Tensor) -> Sums:
        start, texts, signs = self.start, codes.cpu().numpy(), self.signs()
        value = window_sums(signs, texts, start.lengths(texts)) + signs.new_tensor(start.bias)
        changes = value.new_full((len(codes), 1), self.budget)
        deviation = value.detach().abs().mean(dim=1, keepdim=True) + 1
        return Sums(value, deviation, changes, value, 2 * start.n * changes, signs)

    def front(self) -> NGram:
        start, values = self.start, self.latent.detach().numpy()
        if not self.latent.requires_grad:
            return start
        if not self.is_masked:
            return replace(start, symbols=kernels.pack(values >= 0), seed=None)
        learned = NGram.masked(np.rint(values), length=start.length)
        return replace(learned, bias=start.bias, padded=start.padded)
