"""Training with the record front: the defaults, the level edges, and the choice of method."""

from dataclasses import replace

import numpy as np

from ...base.errors import require
from ...base.norms import LINF
from ...fronts.record import Record, even_edges, spread_edges
from ...model import Model
from ..classic import bundle
from ..defaults import fitting_quantizer, prepared
from ..selection import choose
from ..task import Task
from .walk import with_walk

_VALUE_LEVELS = 17
_TWO_TONES = 0.9  # images of whose variance one edge keeps this share need no other
_AIM = 0.5  # the usual eps, in `Objective.unit`
_DIMS = {"bsc": (1024, 320), "map": (256, 128)}  # with many edges, and with one
_PROTOTYPES = {"bsc": 2, "map": 8}  # of a class, at most
_MOST_PROTOTYPES = 200
_ROWS_PER_PROTOTYPE = 500
_BATCH = 256
_EPOCHS = (20, 30)  # without augmentation, and with it
_FEWEST_STEPS = 600
TAKES_START = True
SEARCH = {"bsc": {"dim": ("code_dim", (128, 256, 512))}}


def train(task: Task) -> Model:
    settings = task.settings
    if task.like is not None and task.like.front["run"] == task.like.dim:
        require(settings.value_levels in (None, 2), "the build fixes value_levels at 2")
        task = task.filled(value_levels=2)
    if task.start is not None and settings.rows == "random":
        task = task.filled(value_levels=task.inputs.top + 1)
    if settings.method == "certified":
        task = _for_descent(task)
    task = prepared(task, Record, dim=1024, rows="learned", value_levels=_edges(task) + 1)
    return choose(task, _run)


def _for_descent(task: Task) -> Task:
    """The defaults of the method certified."""
    from ..augment import suits

    given, is_linf = task.settings, task.settings.norm in (None, LINF)
    # Only MAP's bound knows that the few features which change are the same for every dimension.
    is_open = given.levels is None and task.start is None
    task = task.filled(vsa="map" if is_open and not is_linf else "bsc")
    is_image, vsa = suits(task), str(task.settings.vsa)
    if is_image and task.start is None and _kept_by_one_edge(task) >= _TWO_TONES:
        task = task.filled(value_levels=2)
    task = task.filled(augment=is_image, value_levels=_edges(task) + 1)
    if is_linf and task.inputs.bits > 1 and (vsa == "map" or _walks(task)):
        task = task.filled(eps=_usual_eps(task))
    elif is_linf:
        # Without a walk the chip's bound is so weak that training on it costs much accuracy.
        task = task.filled(bound="tight")
    each = min(len(task) // _ROWS_PER_PROTOTYPE, _MOST_PROTOTYPES) // len(task.classes)
    return task.filled(
        dim=_DIMS[vsa][task.settings.value_levels == 2 and given.rows != "random"],
        prototypes=min(max(each, 1), _PROTOTYPES[vsa]),
    )


def _range_in_units(task: Task) -> float:
    return task.inputs.top / getattr(task.inputs, "codes_per_unit", task.inputs.top)


def _edges(task: Task) -> int:
    settings, top = task.settings, task.inputs.top
    most = min(_VALUE_LEVELS - 1, top) if task.start is None else top
    if not settings.eps or settings.norm not in (None, LINF):
        return most
    # The fewer edges there are, the fewer features lie within eps of one.
    return int(min(max(0.15 * _range_in_units(task) / settings.eps + 1e-9, 1), most))


def _kept_by_one_edge(task: Task) -> float:
    """The share of the codes' variance that their sides of the middle explain."""
    codes = task.sample(1024).codes.astype(np.float64)
    sides = (codes >= even_edges(2, task.inputs.top)[0]).astype(np.float64)
    codes, sides = codes - codes.mean(axis=0), sides - sides.mean(axis=0)
    kept = np.square((codes * sides).sum(axis=0)) / np.square(sides).sum(axis=0).clip(1e-9)
    return float(kept.sum() / np.square(codes).sum())


def _usual_eps(task: Task) -> float:
    """A radius that is small for this data."""
    from ..losses import Objective

    unit = Objective.of(task.filled(norm=LINF, eps=0.0)).unit
    return float(f"{_AIM * unit * _range_in_units(task):.2g}")


def _walks(task: Task) -> bool:
    """A walk takes cycles and its own copy of the IDs. So it is not for a model that is trained
    for accuracy or for a host's bound, or whose IDs a core can regenerate."""
    settings = task.settings
    if task.like is not None:
        return "steps" in task.like.front
    return (
        settings.method == "certified"
        and settings.norm in (None, LINF)
        and (settings.vsa or "bsc", settings.levels or 2) == ("bsc", 2)
        and task.inputs.bits > 1
        and settings.eps != 0
        and settings.bound != "tight"
        and (settings.rows != "random" or getattr(task.start, "steps", 0) > 0)
    )


def _front(task: Task) -> Record:
    settings, inputs = task.settings, task.inputs
    assert settings.dim and settings.value_levels
    edges = even_edges(settings.value_levels, inputs.top)
    if isinstance(start := task.start, Record):  # each of its edges moves to the nearest of these
        nearest = edges[abs(start.edges[:, None] - edges).argmin(axis=1)]
        moved = (nearest * (start.edges > 0)).astype(start.edges.dtype)
        front = replace(start, edges=moved, steps=0, ladder=None)
    else:
        front = Record.seeded(inputs.features, settings.dim, seed=settings.seed)
        run = None if task.like is None else task.like.front["run"]
        front = Record(front.ids, *spread_edges(edges, settings.dim, run), front.bias, front.seed)
    return with_walk(front, task) if _walks(task) else front


def _run(task: Task, held_out: Task | None) -> Model:
    front = _front(task)
    if task.settings.method != "certified":
        return bundle(task, front, fitting_quantizer(task, front))
    from ..intervals import descend
    from .binder import RecordBinder

    masked = front.mask is not None or (front.steps > 0 and task.settings.rows == "learned")
    masked = masked if task.like is None else "masked" in task.like.front
    epochs = _EPOCHS[bool(task.settings.augment)]
    task = task.filled(epochs=max(epochs, _FEWEST_STEPS // max(len(task) // _BATCH, 1)))
    return descend(task, RecordBinder(task, front, masked), _BATCH, augment=task.settings.augment)
