"""Which rows each step of training takes."""

from collections.abc import Iterator

import torch
from torch import Tensor

_EVEN = 0.2  # the share of draws that takes no notice of losses
_MEMORY = 0.7  # of a row's earlier losses, each time that it is drawn
_WORST = 2.0  # past this, a larger loss is no steeper


class Draws:
    """Batches of rows in a random order. An epoch is as many draws as there are rows."""

    def __init__(self, rows: int, batch: int, seed: int, device: torch.device) -> None:
        self.rows, self.batch, self.device = rows, batch, device
        self.generator = torch.Generator().manual_seed(seed)

    def __iter__(self) -> Iterator[Tensor]:
        while True:
            order = self._epoch()[: self.rows - self.rows % self.batch]
            yield from order.to(self.device).view(-1, self.batch)

    def _epoch(self) -> Tensor:
        return torch.randperm(self.rows, generator=self.generator)

    def mean(self, rows: Tensor, losses: Tensor) -> Tensor:
        """An estimate of all rows' mean loss, from those of a batch."""
        return losses.mean()


class HardDraws(Draws):
    """Importance sampling: rows with a large loss come more often, and count for less each time.

    The mean gradient stays the same, but far less work goes into rows that are already learned.
    """

    def __init__(self, rows: int, batch: int, seed: int, device: torch.device) -> None:
        super().__init__(rows, batch, seed, device)
        self.losses, self.weights = (torch.ones(rows, device=device) for _ in "12")

    def _epoch(self) -> Tensor:
        need = self.losses.cpu().double().nan_to_num(0).clamp(1e-12, _WORST).sqrt()
        expected = _EVEN + (1 - _EVEN) * need / need.mean()
        self.weights.copy_(1 / expected)
        # Evenly spaced points give each row its expected number of draws, to within one.
        points = torch.arange(self.rows).double() + torch.rand((), generator=self.generator)
        drawn = torch.searchsorted(expected.cumsum(0), points).clamp(max=self.rows - 1)
        return drawn[super()._epoch()]

    def mean(self, rows: Tensor, losses: Tensor) -> Tensor:
        self.losses[rows] = losses.detach().float().lerp(self.losses[rows], _MEMORY)
        return (losses * self.weights[rows]).mean()
