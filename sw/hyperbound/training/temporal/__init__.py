"""Training with the temporal front: its defaults, and the search among them."""

from collections.abc import Callable
from typing import Any

from ...base.errors import require
from ...base.norms import L2
from ...fronts.temporal import Temporal, check_work, pooled_steps
from ...inputs import Ranges
from ...model import Model
from ...network.quantizer import Quantizer
from ..classic import bundle
from ..selection import Trial, Trials, right_rows
from ..series import LONG_WINDOW
from ..task import Task
from .signal import Signal, sample_windows, series_of, size_of

Choice = dict[str, Any]

_BATCH = 128
# A run has so many steps if each takes so many products. Cheaper ones are more, by the root.
_STEPS, _PRODUCTS = 1600, 12e6
_MOST_EPOCHS = 300
_MOST_DIM = 512
_PROTOTYPES = (2, 6, 24)  # of a class
_PAIR_TABLE = 256  # the most prototypes, so that their pair constants leave room for the taps
_ROWS_PER_PROTOTYPE = 10
_SIGMAS = 2
_PREFERRED_EPS = 0.03  # of the signal's own size; it is trained for if that costs no accuracy
# A short window has no loudness for an early logarithm to show. It is trained for this share of the
# rows' spread, unless that plainly costs accuracy.
_SHORT_EPS = 0.1
_NEEDED = 0.01, 0.4  # the errors in training that prototypes must remove: of all rows, and of those

# Each is tried on the best choice so far.
_CHANGES: tuple[Callable[[Choice], Choice], ...] = (
    lambda best: {"segments": 1 if best["segments"] > 1 else 4},
    lambda best: {"zero_sum": not best["zero_sum"]},
    lambda best: {"length": max(best["length"] // 4, 2)},
    lambda best: {"length": best["length"] * 2},
    lambda best: {"augment": not best["augment"]},
)


def train(task: Task) -> Model:
    task = _prepared(task)
    signal = Signal.of(task)
    choice = signal.first_choice() | {"prototypes": _PROTOTYPES[0]}
    if not task.validates:
        if signal.window < LONG_WINDOW:
            task = task.filled(eps=_preferred_eps(task, signal))
        return _run(task.filled(**_settings(task, signal, choice)), None)
    trials = Trials(task, _run)
    return trials.finish(_search(trials, signal, choice))


def _prepared(task: Task) -> Task:
    task = task.filled(vsa="map", norm=L2, bound="chip")
    settings = task.settings
    Temporal.check_norm(str(settings.norm))
    require(not settings.smooth, "smooth is for the projection encoder")
    if settings.method != "certified":
        require(settings.rows != "learned", "only the certified method learns the rows")
        task = task.filled(prototypes=1, rows="random", augment=False, levels=17)
    if settings.vsa == "bsc":
        return task.filled(levels=33)
    return task.filled(levels=2**14, prototype_bits=8)


def _search(trials: Trials, signal: Signal, choice: Choice) -> Trial:
    def attempt(choice: Choice) -> Trial:
        return trials.attempt(_settings(trials.task, signal, choice))

    best = attempt(choice)
    for change in _CHANGES:
        if best.right.all():
            break
        other = choice | change(choice)
        if other["segments"] > 1 and not signal.may_be_aligned:
            continue
        if trials.is_better(attempt(other), best, _SIGMAS):
            choice, best = other, attempt(other)

    # Held-out people cannot show what more prototypes do for those who are known. That shows in
    # the training rows, if a few prototypes cannot even fit those.
    known = trials.rest.sample(4096)
    for each in _PROTOTYPES[1:]:
        errors = 1 - right_rows(best.model, known).mean()
        enough = max(_NEEDED[0], _NEEDED[1] * errors)
        if best.right.all() and errors < enough:
            break
        more = attempt(choice | {"prototypes": each})
        needed = 1 - right_rows(more.model, known).mean() <= errors - enough
        if not (trials.is_better(more, best, _SIGMAS) or (needed and trials.split.by == "groups")):
            break
        choice, best = choice | {"prototypes": each}, more

    task = trials.task
    if (eps := _preferred_eps(task, signal)) is None:
        return best
    robust = trials.attempt(_settings(task, signal, choice) | {"eps": eps})
    if signal.window < LONG_WINDOW:
        return best if trials.is_better(best, robust, _SIGMAS) else robust
    return robust if trials.costs_nothing(robust, best) else best


def _preferred_eps(task: Task, signal: Signal) -> float | None:
    if task.settings.eps is not None or task.settings.method != "certified":
        return None
    assert isinstance(task.inputs, Ranges)
    spread = _PREFERRED_EPS * signal.spread
    if signal.window < LONG_WINDOW:
        spread = _SHORT_EPS * float(sample_windows(task)[0].var(axis=0).mean()) ** 0.5
    return size_of(task, spread) / task.inputs.codes_per_unit


def _hop(length: int, stride: int) -> int:
    """About half the length. A core has least work if the hop divides the stride."""
    dividing = [hop for hop in range(-(-length // 4), length + 1) if stride % hop == 0]
    if stride == 1 or not dividing:
        return max(length // 2, 1)
    return min(dividing, key=lambda hop: max(2 * hop / length, length / hop / 2))


def _settings(task: Task, signal: Signal, choice: Choice) -> dict[str, Any]:
    """A choice as settings, bent to fit those that the user gave."""
    given = task.settings
    length = given.length or min(max(choice["length"], given.hop or 1), signal.window)
    hop = given.hop or _hop(length, task.stride)
    steps = pooled_steps(signal.window, length, hop, 1)
    segments = given.segments or min(choice["segments"], steps)
    if not given.segments:
        # The oldest steps are left out if they do not fill a segment, so leave few.
        near = [n for n in range(segments, 0, -1) if not given.dim or given.dim % n == 0]
        segments = next(n for n in near if 8 * (steps % n) <= steps)
    dim = given.dim or segments * max(min(choice["filters"], _MOST_DIM // segments // 4 * 4), 4)
    require(
        dim % segments == 0, f"dim must be a multiple of the {segments:,} segments, not {dim:,}"
    )
    most = min(_PAIR_TABLE, len(task) // _ROWS_PER_PROTOTYPE) // len(task.classes)
    return {
        "length": length,
        "hop": hop,
        "segments": segments,
        "dim": dim,
        "prototypes": max(min(choice["prototypes"], most), 1),
        "zero_sum": choice["zero_sum"],
        "augment": choice["augment"],
    }


def _run(task: Task, held_out: Task | None) -> Model:
    from ..loop import fit, steps_of
    from .learners import DotLearner, HammingLearner

    settings, (window, channels) = task.settings, series_of(task)
    assert settings.dim and settings.levels and settings.vsa
    assert settings.length and settings.hop and settings.segments
    steps = settings.segments * pooled_steps(
        window, settings.length, settings.hop, settings.segments
    )
    filters, patch = settings.dim // settings.segments, settings.length * channels
    check_work(steps, filters, patch)
    width = Quantizer(settings.vsa, settings.levels, 0).width if settings.vsa == "bsc" else 1
    task.check_memory(settings.dim * width)

    batch = min(_BATCH, len(task))
    cheapness = (_PRODUCTS / (batch * steps * filters * patch)) ** 0.5
    wanted = _STEPS * min(max(cheapness, 1 / 8), 2)
    epochs = settings.epochs or min(max(round(wanted / (len(task) // batch)), 1), _MOST_EPOCHS)
    kind = DotLearner if settings.vsa == "map" else HammingLearner
    learner = kind(task, steps_of(task, epochs, batch))
    if settings.method != "certified":
        front, shift = learner.front()
        return bundle(task, front, Quantizer(settings.vsa, settings.levels, shift))
    fit(learner, task, epochs=epochs, batch=batch)
    return learner.model()
