"""Training a MAP model on its certified radius."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ...base.norms import L2, LINF
from ...fronts.projection import Projection
from ...model import Model
from ...network import memory_bias_limit
from ...network.memory import DotMemory
from ...network.quantizer import Quantizer
from ..loop import Group, PrototypeLearner
from ..losses import Objective, peaks
from ..rounding import at_least, rounded
from ..start import class_centres
from ..task import Task
from .ternary import TernaryRows

_FAR = 1e6  # a radius that takes a prototype out of the contest


def least_shift(weights: np.ndarray, top: int, levels: int) -> int:
    """The finest step with which no valid input can clip, once each sum's range is centred."""
    widest = top * int(np.count_nonzero(weights, axis=1).max())
    return (widest // (levels - levels % 2)).bit_length()


def dot_model(
    task: Task, weights: np.ndarray, prototypes: np.ndarray, bias: np.ndarray, shift: int | None
) -> Model:
    """The integer model for scores `prototypes @ weights @ (codes - mean) + bias`.

    The levels are centred on the mean, where a flipped prototype bit does the least harm.
    Without a `shift`, they go only as far toward it as leaves no input able to clip.
    """
    settings, top = task.settings, task.inputs.top
    assert settings.levels and settings.prototype_bits
    mean = weights @ task.codes.mean(axis=0)
    middle = np.rint(mean).astype(np.int64)
    if shift is None:
        shift = least_shift(weights, top, settings.levels)
        lowest, highest = (top * weights.clip(*ends).sum(axis=1) for ends in ((-1, 0), (0, 1)))
        half = settings.levels // 2 << shift
        middle = middle.clip(highest - half + 1, lowest + half)
    step = 1 << shift
    at_mean = (mean - middle - (step - 1) / 2) / step + settings.levels // 2
    bias = bias.astype(np.float64) / step - prototypes @ at_mean
    most = memory_bias_limit(len(weights), settings.levels, settings.prototype_bits)
    bias = np.rint(bias - np.median(bias)).clip(-most, most).astype(np.int64)
    memory = DotMemory(
        prototypes.astype(np.int8), bias, task.prototype_labels(), settings.prototype_bits
    )
    quantizer = Quantizer("map", settings.levels, shift)
    return task.assemble(Projection.of(weights, -middle), quantizer, memory)


class DotLearner(PrototypeLearner):
    """Prototype k stands for the point scale * W' p_k, and starts as the nearest-point rule."""

    def __init__(self, task: Task, rows: TernaryRows, objective: Objective) -> None:
        super().__init__(task)
        settings = task.settings
        assert settings.levels and settings.prototype_bits
        self.rows, self.objective = rows, objective
        self.coarse = settings.prototype_bits <= 4
        self.largest = (1 << (settings.prototype_bits - 1)) - 1

        sample, weights = task.sample(30_000), rows.weights().detach()
        x = rows.centred(torch.from_numpy(sample.codes))
        sums = x @ weights.T
        self.variance = float(x.square().sum(dim=1).mean()) or 1.0
        centres = class_centres(task.rng(), sums.numpy(), sample.labels, task.prototype_labels())
        inverse = torch.linalg.pinv(weights, rtol=0.05)
        solved = torch.from_numpy(centres) @ inverse.T @ inverse
        reach = 2.5 * float(solved.std()) or 1.0
        self.latent = nn.Parameter((solved / reach).clamp(-1, 1))
        self.log_scale = nn.Parameter(torch.tensor(reach / self.largest).log())

        # With few levels, a step that could never clip would be too coarse to tell inputs apart.
        self.levels, self.shift = settings.levels, None
        deviation = float(sums.std()) * rows.top
        shift = least_shift(rows.integers(), rows.top, self.levels)
        if 1 << shift > max(deviation / 4, 1):
            fine = max(round(np.log2(max(6 * deviation / self.levels, 1))), 0)
            self.shift, shift = (fine, fine) if fine < shift else (None, shift)
        self.step = (1 << shift) / rows.top
        self.slack = ((1 << shift) - 1) / rows.top

    def groups(self) -> list[Group]:
        return [
            *self.rows.groups(),
            Group([self.latent], 0.01, until=0.97, limit=1.0),
            Group([self.log_scale, self.offset], 0.003),
        ]

    def _parts(self) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """W, the prototypes, two factors of their inner products in input space, and biases."""
        weights, prototypes = self.rows.weights(), rounded(self.latent * self.largest)
        if self.rows.dim <= self.rows.features:
            left, right = prototypes @ (weights @ weights.T), prototypes
        else:
            left = right = prototypes @ weights
        scale = self.log_scale.exp()
        bias = self.offset * (self.variance / 4) / scale - scale / 2 * (left * right).sum(dim=1)
        return weights, prototypes, left, right, bias

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        settings = self.task.settings
        weights, prototypes, left, right, bias = self._parts()
        sums = self.rows.centred(codes) @ weights.T
        if self.shift is not None:
            low = -(self.levels // 2)
            sums = rounded((sums / self.step - 0.5).clamp(low, low + self.levels - 1)) + 0.5
            sums = sums * self.step
        scores = torch.addmm(bias, sums, prototypes.T)
        own, mine = best_own(scores, self.owners, labels)
        gaps = scores.gather(1, own[:, None]) - scores

        if settings.bound == "global" or self.shift is not None:
            # The slack takes the l1 norm of a difference, which is about this times its l2 norm.
            slack = self.slack * 0.8 * self.rows.dim**0.5
            radii = gaps * closeness(prototypes, prototypes, own) - slack
            return self.objective(radii / self.rows.lipschitz(weights) + mine)
        # Without moved images, a loss so bent on being right would learn the rows by heart.
        for_accuracy = settings.eps is None and settings.augment
        close = closeness(left, right, own)
        radii = torch.addcmul(mine, gaps, close)
        if settings.norm == L2 and settings.bound == "chip":
            if for_accuracy:
                return self.objective.accuracy_first(radii, self.objective.unit)
            return self.objective(radii)
        if settings.norm not in (L2, LINF):
            # Every rival's normal is taken to be as peaked as that of the nearest.
            rival = radii.detach().min(dim=1).indices
            peak = peaks(embedding(own, prototypes) - embedding(rival, prototypes), weights)
            ratios = close.gather(1, rival[:, None]) * (peak + 1)
            if for_accuracy:
                return self.objective.accuracy_first(radii, ratios[:, 0] * self.objective.eps)
            return self.objective(radii / ratios)

        rivals = radii.detach().topk(self.rivals, dim=1, largest=False).indices
        points = prototypes @ weights
        normal = embedding(own, points)[:, None] - embedding(rivals, points)
        gaps = gaps.gather(1, rivals)
        if settings.norm == L2:
            x = codes / self.rows.top
            return self.objective(gaps / _in_range(normal, x, self.objective.eps))
        return self.objective(gaps / (normal.abs().sum(dim=2) + 1))

    @torch.no_grad()
    def model(self) -> Model:
        _, prototypes, _, _, bias = self._parts()
        bias = bias.double().numpy() * self.rows.top
        whole = prototypes.round().double().numpy()
        return dot_model(self.task, self.rows.integers(), whole, bias, self.shift)


@torch.no_grad()
def best_own(scores: Tensor, owners: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's best prototype of its own class, and what to add to radii to leave rivals only."""
    # Arithmetic, since masks and argmax are several times slower on a processor.
    foreign = (owners.float() - labels.float()[:, None]).abs_().clamp_(max=1)
    mine = torch.add(scores, foreign, alpha=-_FAR * 1e10)
    behind = mine.sub_(mine.amax(dim=1, keepdim=True)).sign_()
    places = torch.arange(len(owners), device=scores.device, dtype=scores.dtype)
    own = torch.add(places, behind, alpha=len(owners)).amax(dim=1).long().clamp_(min=0)
    return own, foreign.sub_(1).mul_(-_FAR)


def closeness(left: Tensor, right: Tensor, own: Tensor) -> Tensor:
    """1 / the distance from each row's `own` prototype to every other, from inner products."""
    squares = (left * right).sum(dim=1, keepdim=True)
    between = torch.addmm(squares.T, embedding(own, left), right.T, alpha=-2)
    return at_least(between + embedding(own, squares), 1).rsqrt()


def _in_range(normal: Tensor, x: Tensor, eps: float) -> Tensor:
    """The most that a gap can fall per unit of distance, within `eps` and the inputs' range."""
    with torch.no_grad():
        size = normal.abs()
        room = torch.where(normal > 0, x[:, None], 1 - x[:, None])
        reach = eps / (size.norm(dim=2, keepdim=True) + 1e-6)
        for _ in range(3):
            move = torch.minimum(size * reach, room)
            growth = eps / (move.norm(dim=2, keepdim=True) + 1e-6)
            reach = reach * growth
        move = move * normal.sign() * (growth / eps)
    return (normal * move).sum(dim=2) + 1
