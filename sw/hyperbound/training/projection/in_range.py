"""When the in-range certifier is worth its larger core, and the shape that goes with it."""

from typing import Any

import numpy as np

from ...base.norms import L2, LINF
from ..losses import Objective
from ..task import Task

_FAR = 1.75  # in `Objective.unit`; a smaller eps leaves few rows for the gain to certify
_NEAR_AN_END = 0.02  # of the range
_LEAST_SHARE = {L2: 0.5, LINF: 0.3}  # with which a few more rows in a hundred are certified
_FEWEST_LEVELS = 1024  # with fewer, sums clip, and the bound gains nothing
_MOST_POINTS = 320_000  # prototypes times features; they take 55 of a PYNQ-Z2's 140 block RAMs
_PROTOTYPES = 400
_USUAL_EACH = 20  # prototypes of a class
_ROWS_EACH = 50  # for a prototype


def share_at_the_ends(task: Task) -> float:
    """Of the values, each weighed by its feature's variance, as the prototypes will weigh it."""
    x = task.sample(1024).codes / np.float32(task.inputs.top)
    near, weights = (np.minimum(x, 1 - x) <= _NEAR_AN_END).mean(axis=0), x.var(axis=0)
    return float(near @ weights / (weights.sum() or 1))


def _room(task: Task) -> int:
    """The most prototypes to train."""
    return min(_MOST_POINTS // task.inputs.features, _PROTOTYPES) - (task.settings.spare or 0)


def is_far(task: Task) -> bool:
    """Whether a MAP model aims at a large eps, in a norm in which the range matters."""
    settings = task.settings
    if settings.vsa != "map" or settings.norm not in _LEAST_SHARE or not settings.eps:
        return False
    objective = Objective.of(task)
    return objective.eps >= _FAR * objective.unit


def pays_in_range(task: Task) -> bool:
    """Whether the aim is far, on rows that lie at the ends of their ranges, and there is room."""
    settings = task.settings
    return (
        (settings.bound, settings.certifier) == ("chip", None)
        and (settings.levels or _FEWEST_LEVELS) >= _FEWEST_LEVELS
        and (settings.prototypes or _USUAL_EACH) * len(task.classes) <= _room(task)
        and is_far(task)
        and share_at_the_ends(task) >= _LEAST_SHARE[str(settings.norm)]
    )


def far_shape(task: Task, usual: dict[str, Any]) -> dict[str, Any]:
    """A far aim needs more prototypes than accuracy does, and finer ones, if the rows allow."""
    classes = len(task.classes)
    each = min(_room(task) // classes, 2 * _USUAL_EACH)
    if len(task) < _ROWS_EACH * each * classes or task.settings.rows == "random":
        return {}
    # Prototypes of 6 bits share no multiplier, which then has room for a finer query.
    finer = {"levels": 2 * usual["levels"], "prototype_bits": 6}
    return {"dim": max(usual["dim"], 96), "prototypes": each, **finer}
