"""The ternary projection in training, and smooth stand-ins for its operator norms."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ...base.norms import L2, LINF
from ..loop import Group
from ..rounding import rounded
from ..task import Task

_EXACT_SIZE = 256
_SQUARINGS = 7
_PROBES = 16


class TernaryRows(nn.Module):
    """W, for inputs that are centred and in range units."""

    mean: Tensor
    probes: Tensor

    def __init__(self, task: Task, start: np.ndarray, learned: bool) -> None:
        super().__init__()
        self.top, self.norm = task.inputs.top, task.settings.norm
        self.dim, self.features = start.shape
        self.latent = nn.Parameter(torch.tensor(start, dtype=torch.float32).clamp(-1, 1), learned)
        self.register_buffer("mean", torch.tensor(task.codes.mean(axis=0), dtype=torch.float32))
        probes = task.rng().standard_normal((self.dim, _PROBES), dtype=np.float32)
        self.register_buffer("probes", torch.from_numpy(probes))

    def groups(self) -> list[Group]:
        # W settles before the rest, which can then fit the entries that it ends on.
        group = Group([self.latent], 0.02, until=0.9, limit=1.0, settle=2.0)
        return [group] if self.latent.requires_grad else []

    def weights(self) -> Tensor:
        return rounded(self.latent)

    def centred(self, codes: Tensor) -> Tensor:
        return codes.to(self.mean.dtype, copy=True).sub_(self.mean).mul_(1 / self.top)

    def integers(self) -> np.ndarray:
        return self.latent.detach().round().numpy().astype(np.int8)

    def spectral(self, weights: Tensor) -> Tensor:
        """About the largest singular value. Its gradient reaches all that are nearly as large."""
        if min(weights.shape) > _EXACT_SIZE:
            return self._probed(weights)
        gram = weights @ weights.T if self.dim <= self.features else weights.T @ weights
        with torch.no_grad():
            power = gram
            for _ in range(_SQUARINGS):
                power = power @ power
                power = power / (power.diagonal().sum() + 1e-30)
        return ((power * gram).sum() + 1e-6).sqrt()

    def _probed(self, weights: Tensor) -> Tensor:
        """Power iteration on vectors that are stirred each time, so that they stay apart."""
        with torch.no_grad():
            probes = self.probes + 0.3 * self.probes.roll((1, 1), (0, 1))
            for _ in range(2):
                probes = normalize(weights @ (weights.T @ probes), dim=0)
            if self.training:
                self.probes.copy_(probes)
        return ((weights.T @ probes).square().sum() / _PROBES + 1e-6).sqrt()

    def lipschitz(self, weights: Tensor) -> Tensor:
        """L_f from the norm in use to l2."""
        if self.norm == L2:
            return self.spectral(weights)
        if self.norm == LINF:
            return self.spectral(weights) * self.features**0.5
        columns = weights.square().sum(dim=0) + 1e-6
        return (columns.detach().softmax(dim=0) * columns).sum().sqrt()
