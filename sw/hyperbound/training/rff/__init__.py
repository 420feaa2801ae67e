"""Random Fourier features in integers: a projection whose quantizer wraps, so a sum is a phase."""

import math

import numpy as np

from ...base.errors import require
from ...base.norms import L2
from ...fronts.projection import Projection
from ...model import Model
from ...network.quantizer import SHIFT_MAX, Quantizer
from ..classic import bundle
from ..projection import checked
from ..selection import choose
from ..start import principal_rows
from ..task import Task

_BANDWIDTHS = (1.0, 0.5, 0.25, 0.125)  # to try, as shares of the data's spread
_TURN = 8  # a learned row wraps within this many standard deviations of its sum
SEARCH = {"bsc": {"dim": ("code_dim", (128, 256, 512))}}


def train(task: Task) -> Model:
    task = _filled(task)
    if task.settings.rows == "learned":
        return choose(task, _learned)
    spread = float(np.sqrt(np.square(task.centred()).sum(axis=1).mean())) or 1.0
    shares = _BANDWIDTHS[:1] if task.settings.bandwidth else _BANDWIDTHS
    return choose(task, _random, [{"bandwidth": share * spread} for share in shares])


def _filled(task: Task) -> Task:
    task = task.filled(vsa="bsc", norm=L2, bound="chip")
    Projection.check_norm(str(task.settings.norm))
    require(task.settings.vsa == "bsc", "the rff encoder is BSC only")
    if task.settings.method != "certified":
        require(task.settings.rows != "learned", "only the method certified learns the rows")
        task = task.filled(rows="random", dim=1024, levels=8, prototypes=1)
    most = min(200, len(task) // 50) // len(task.classes)
    task = task.filled(rows="learned", prototypes=min(max(most, 1), 8))
    learned = task.settings.rows == "learned"
    task = task.filled(dim=96 if learned else 512, levels=32 if learned else 16)
    return checked(task, wrap=True)


def _quantizer(task: Task, turn: float) -> Quantizer:
    """The coarsest quantizer that wraps within `turn` of a sum."""
    levels = task.settings.levels or 2
    shift = math.floor(math.log2(min(max(turn / levels, 1), 1 << SHIFT_MAX)))
    return Quantizer("bsc", levels, shift, wrap=True)


def _front(
    task: Task, weights: np.ndarray, quantizer: Quantizer, at_mean: np.ndarray
) -> Projection:
    """The projection whose sums are `at_mean`, up to whole turns, for the mean input."""
    turn = quantizer.levels << quantizer.shift
    bias = np.floor(at_mean - weights @ task.codes.mean(axis=0) + turn / 2) % turn - turn / 2
    most = Projection.bias_limit(task.inputs)
    return Projection.of(weights, bias.clip(-most, most))


def _random(task: Task, held_out: Task | None) -> Model:
    settings, features = task.settings, task.inputs.features
    assert settings.dim and settings.bandwidth
    draws = task.rng().standard_normal((settings.dim, features), dtype=np.float32)
    return from_draws(task, draws, np.full(features, settings.bandwidth), held_out)


def from_draws(
    task: Task, draws: np.ndarray, bandwidth: np.ndarray, held_out: Task | None = None
) -> Model:
    """The model whose frequencies are nearest to standard normal `draws` over `bandwidth`.

    A turn is a power of two of sums, so the share of non-zero weights makes up the difference.
    """
    from scipy.special import ndtri

    task, turns = _filled(task), 2 * math.pi * task.inputs.top * bandwidth
    quantizer = _quantizer(task, float(turns.min()))
    density = np.minimum(((quantizer.levels << quantizer.shift) / turns) ** 2, 1)
    weights = np.sign(draws) * (np.abs(draws) > ndtri(1 - density / 2))
    if task.settings.method == "certified":
        return _descend(task, weights, quantizer, held_out)
    dither = task.rng().uniform(0, 1 << quantizer.shift, len(weights))
    return bundle(task, _front(task, weights, quantizer, dither), quantizer)


def _learned(task: Task, held_out: Task | None) -> Model:
    settings, sample = task.settings, task.centred()
    assert settings.dim
    start = principal_rows(task.rng(), sample, settings.dim, 0.4)
    weights = start.clip(-1, 1).round()
    turn = _TURN * float((sample @ weights.T).std())
    if settings.bandwidth is not None:
        turn = 2 * math.pi * settings.bandwidth * float(np.abs(weights).mean()) ** 0.5
    return _descend(task, start, _quantizer(task, turn * task.inputs.top), held_out)


def _descend(task: Task, start: np.ndarray, quantizer: Quantizer, held_out: Task | None) -> Model:
    from ..loop import fit
    from ..losses import Objective
    from ..projection.descent import default_epochs
    from ..projection.ternary import TernaryRows
    from .phases import PhaseLearner

    settings = task.settings
    rows = TernaryRows(task, start, learned=settings.rows == "learned")
    learner = PhaseLearner(task, rows, quantizer, Objective.of(task))
    epochs = settings.epochs or default_epochs(task)
    held_out = None if settings.epochs else held_out
    kept = fit(learner, task, epochs=epochs, held_out=held_out, augment=settings.augment)
    front = _front(task, rows.integers(), quantizer, learner.sums_at_mean())
    return task.filled(epochs=math.ceil(kept * epochs)).assemble(front, quantizer, learner.memory())
