"""The size of a model's walk: the distances that it tries, and the steps that a core has."""

from dataclasses import replace

import numpy as np

from ...base.fixed import RADIUS_FRACTION, RADIUS_ONE, ceil_div
from ...base.norms import LINF
from ...bounds.per_bit import RUNGS
from ...bounds.walk import marks, steps_taken
from ...core.record import WALK_PAUSE
from ...fronts.record import MOST_STEPS, Record
from ..task import Task

# Radii that people ask about, in thousandths of the range, the most asked first.
_ASKED = (100, 50, 20, 10, 200, 5, 30, 300, 150, 75, 500, 400, 40, 60, 15, 80, 125, 250)
_PORT_BITS = 64
_FEWEST_STEPS = 58
_SERVED = 0.98  # of typical rows, whose walk must get past the radius trained for


def _ladder(task: Task, aim: int, reach: int) -> np.ndarray:
    """`aim`, and a rung just past each radius up to `reach` that there is room for."""
    rounding = task.inputs.threshold(0, LINF) / RADIUS_ONE
    asked = (int(each * task.inputs.top / 1000 + rounding) + 1 for each in _ASKED)
    rungs = [1, aim, *(rung for rung in asked if rung <= reach), *range(2, RUNGS + 2)]
    return np.sort(np.array(list(dict.fromkeys(rungs))[: RUNGS + 1], dtype=np.int64))


def with_walk(front: Record, task: Task) -> Record:
    """The steps are as many as typical rows need, and at least those that cost no speed."""
    inputs, codes = task.inputs, task.sample(1024).codes
    aim = (inputs.threshold(task.settings.eps or 0, LINF) >> RADIUS_FRACTION) + 1
    aim = min(aim, inputs.top + 1)

    def needed(ladder: np.ndarray, share: float) -> np.ndarray:
        taken = steps_taken(marks(ladder, front.level_edges), codes)
        return np.quantile(taken, share, axis=0)

    ladder = _ladder(task, aim, inputs.top)
    if task.like is None:
        free = ceil_div(inputs.features * inputs.bits, _PORT_BITS) - WALK_PAUSE
        enough = needed(ladder, _SERVED)[min(ladder.tolist().index(aim), RUNGS - 1)]
        steps = min(max(int(enough), free, _FEWEST_STEPS), RUNGS * inputs.features, MOST_STEPS)
    else:
        steps = task.like.front["steps"]
    reach = int(ladder[np.count_nonzero(needed(ladder, 0.5) <= steps)])
    return replace(front, steps=steps, ladder=_ladder(task, aim, reach))
