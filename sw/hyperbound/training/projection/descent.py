"""One run of gradient descent with the projection front."""

import math

from ...base.norms import L2
from ...fronts.projection import Projection
from ...model import Model
from ..loop import fit, steps_of
from ..losses import Objective
from ..start import principal_rows, random_rows
from ..task import Task
from .dot import DotLearner
from .in_range import is_far
from .majority import MajorityLearner
from .table import MixtureLearner, RadiusLearner, TableLearner
from .ternary import TernaryRows
from .thermometer import ThermometerLearner

ProjectionLearner = DotLearner | MajorityLearner | TableLearner | ThermometerLearner

_BATCH = 256
_EPOCHS = 40
_MOST_STEPS = 14_000
_MOST_WORK = 3_600_000_000  # steps times entries of W
_LONG_ROWS, _LONG_BATCH = 10_000, 512
_LONG_EPOCHS = {"map": 120, "bsc": 160}
_DENSITY = 0.4


def is_table(task: Task) -> bool:
    """Whether W can keep every feature, and the levels every sum finely enough."""
    settings, inputs = task.settings, task.inputs
    assert settings.dim and settings.levels
    return (
        settings.vsa == "map"
        and settings.rows is None
        and task.start is None
        and settings.norm == L2
        and settings.bound == "chip"
        and settings.dim >= inputs.features
        and settings.levels * 8 >= inputs.features * inputs.top
    )


def new_learner(task: Task) -> ProjectionLearner:
    settings, features = task.settings, task.inputs.features
    assert settings.dim
    objective = Objective.of(task)
    if is_table(task):
        return RadiusLearner(task, objective)
    if isinstance(task.start, Projection):
        rows = TernaryRows(task, task.start.weights, learned=settings.rows != "random")
    elif settings.rows == "random":
        rows = TernaryRows(task, random_rows(task.rng(), settings.dim, features), learned=False)
    else:
        start = principal_rows(task.rng(), task.centred(), settings.dim, _DENSITY)
        rows = TernaryRows(task, start, learned=True)
    if settings.vsa == "map":
        return DotLearner(task, rows, objective)
    return (MajorityLearner if settings.levels == 2 else ThermometerLearner)(task, rows, objective)


def _is_long(task: Task) -> bool:
    """Whether the rows are many moved images, from which accuracy goes on gaining. The many sums
    of majority bits would take too long."""
    settings = task.settings
    for_accuracy = settings.levels != 2 and settings.eps is None and not is_table(task)
    return for_accuracy and bool(settings.augment) and len(task) >= _LONG_ROWS


def default_epochs(task: Task) -> int:
    """More for few rows, and fewer for very many or for a very large W."""
    assert task.settings.dim
    each = max(len(task) // _BATCH, 1)
    steps = min(_EPOCHS * each, _MOST_STEPS, _MOST_WORK / task.settings.dim / task.inputs.features)
    steps *= _LONG_EPOCHS[str(task.settings.vsa)] / _EPOCHS if _is_long(task) else 1
    fewest = min(max(2 * len(task), 300), 700) if is_table(task) else 1000
    return math.ceil(max(steps, fewest) / each)


def _imitate(task: Task) -> Model:
    """Train a table's model for accuracy. Noise or a prior keeps it from overfitting, so the run
    goes to its end."""
    task = task.filled(epochs=default_epochs(task))
    assert task.settings.epochs
    steps = steps_of(task, task.settings.epochs, _BATCH)
    learner = MixtureLearner(task, steps * _BATCH)
    rows = learner.rows
    fit(learner, rows, epochs=-(-steps // steps_of(rows, 1, _BATCH)), batch=_BATCH)
    return learner.model()


def descend(task: Task, held_out: Task | None) -> Model:
    """Train once. `held_out` rows decide how many epochs are of use, unless those are given or the
    run is a long one, which does not overfit."""
    settings = task.settings
    if settings.smooth is not None and is_table(task):
        return _imitate(task)
    learner, augment = new_learner(task), settings.augment
    is_long = _is_long(task) and (settings.epochs or _EPOCHS) >= _EPOCHS
    if settings.epochs or is_long:
        held_out = None
    epochs = settings.epochs or default_epochs(task)
    batch = _LONG_BATCH if is_long else _BATCH
    # Moved images use up prototypes, which a far aim is short of, and a short run's steps.
    is_short = bool(settings.eps) and len(task) >= _LONG_ROWS and epochs <= _EPOCHS
    kept = fit(
        learner, task, epochs=epochs, batch=batch, held_out=held_out, hard=True,
        augment=augment, sparing=is_short or is_far(task),
    )  # fmt: skip
    model = learner.model()
    # A whole run, whose rate falls to 0, must be twice as long as a part of one to get as far.
    model.training["settings"]["epochs"] = min(math.ceil(2 * kept * epochs), epochs)
    return model
