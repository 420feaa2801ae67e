"""Training with the projection front: the defaults, and the choice of learner."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base import limits
from ...base.errors import require
from ...base.norms import L2
from ...bounds.graded_pairs import most_prototypes
from ...bounds.in_range import InRange
from ...fronts.projection import Projection
from ...inputs import Ranges
from ...model import Model
from ...network.quantizer import Quantizer
from ..classic import bundle
from ..selection import choose
from ..start import dither, random_rows
from ..task import Task

if TYPE_CHECKING:
    from .descent import ProjectionLearner

_TABLE_FEATURES = 256
_FEW_FEATURES = 24
_MOST_BSC_PROTOTYPES = 400
_ROWS_PER_PROTOTYPE = 10
_ROWS_PER_MIXED = 5  # for prototypes that train on noisy copies
_IMAGE_DIM, _IMAGE_PROTOTYPES = 48, 40
TAKES_START = True
# What `explore` tries: by VSA and setting, the name in its study and the values.
SEARCH = {
    "map": {
        "dim": ("map_dim", (8, 16, 24, 32, 48, 64, 96, 128)),
        "levels": ("map_levels", (1024, 16384)),
        "prototype_bits": ("prototype_bits", (2, 3, 4, 6)),
    },
    "bsc": {"dim": ("bsc_dim", (32, 64, 128, 256)), "levels": ("bsc_levels", (2, 5, 9, 17))},
}


def train(task: Task) -> Model:
    task = task.filled(vsa="map", norm=L2, bound="chip")
    Projection.check_norm(str(task.settings.norm))
    if task.settings.method != "certified":
        require(task.settings.rows != "learned", "only the certified method learns the rows")
        levels = 16 if task.settings.vsa == "map" else 2
        task = checked(task.filled(dim=1024, levels=levels, prototypes=1, rows="random"))
        return choose(_for_few_features(task), _classic)

    from ..augment import suits
    from .descent import is_table

    if task.settings.augment is None and not is_table(task.filled(**_shape(task))):
        task = task.filled(augment=suits(task))
    varying = task.codes.min(axis=0) < task.codes.max(axis=0)
    inputs = task.inputs
    if (
        task.settings.augment
        or task.start is not None
        or varying.all()
        or not varying.any()
        or not isinstance(inputs, Ranges)
    ):
        return _certified(task)
    # A feature that never varied says nothing, and any weight on it would only shrink the radii.
    codes = np.ascontiguousarray(task.codes[:, varying])
    model = _certified(replace(task, inputs=inputs.only(varying), codes=codes))
    assert isinstance(model.front, Projection)
    weights = np.zeros((model.front.dim, inputs.features), dtype=np.int8)
    weights[:, varying] = model.front.weights
    front = replace(model.front, weights=weights)  # columns of zeros leave its norm as it is
    task = task.filled(**model.training["settings"])
    return task.assemble(front, model.quantizer, model.memory, **model.training)


def _table(task: Task) -> Model:
    from .descent import descend

    if task.settings.eps or task.settings.augment:
        require(not task.settings.smooth, "smooth goes with neither eps nor augment")
        task = replace(task, settings=replace(task.settings, smooth=None))
        return choose(task, descend, [{"prototypes": n} for n in _sizes(task, (1, 4, 12, 32))])
    few, many = (_sizes(task, (each,), _ROWS_PER_MIXED)[0] for each in (16, 32))
    linear = {"prototypes": 1, "smooth": False}
    mixtures = [{"prototypes": few, "smooth": True}, {"prototypes": many, "smooth": False}]
    # A stream holds far fewer independent rows than it seems to, so it starts simpler.
    is_stream = task.split is not None and task.split.independent < math.inf
    ladder = [linear, *mixtures] if is_stream else [*mixtures, linear]
    if task.settings.prototypes == 1:
        ladder = [linear]
    # The smallest core, trained on the radius, is taken if that costs nothing.
    return choose(task, descend, ladder, preferred={"prototypes": 1})


def _has_many_images(task: Task) -> bool:
    """Whether a MAP model for accuracy has an open shape, and the moved images to fill it."""
    settings = task.settings
    asked = settings.dim, settings.prototypes, settings.eps, settings.rows, settings.spare
    return (
        bool(settings.augment)
        and (settings.vsa, settings.bound) == ("map", "chip")
        and not any(asked)
        and task.inputs.features > _TABLE_FEATURES
        and len(task.classes) * _IMAGE_PROTOTYPES <= limits.EXACT_PAIRS
        and len(task) >= 50 * _IMAGE_PROTOTYPES * len(task.classes)
    )


def _certified(task: Task) -> Model:
    from .descent import descend, is_table
    from .in_range import far_shape, pays_in_range

    if _has_many_images(task):
        # More prototypes gain more than more dimensions do, for the same products in the search.
        task = task.filled(dim=_IMAGE_DIM, prototypes=_IMAGE_PROTOTYPES)
    shape = _shape(task)
    # The in-range certifier would be most of the core of a model with few features.
    is_wide = task.inputs.features > _TABLE_FEATURES and not is_table(task.filled(**shape))
    if is_wide and pays_in_range(task):
        task = task.filled(certifier=InRange.kind, **far_shape(task, shape))
    task = _for_few_features(checked(task.filled(**shape)))
    if is_table(task):
        return _table(task)
    require(not task.settings.smooth, "smooth is for MAP in l2, with a dimension for each feature")
    most = 9 if task.settings.vsa == "bsc" and task.settings.levels != 2 else 20
    plenty = len(task) >= 50 * most * len(task.classes)
    ladder = [{"prototypes": each} for each in _sizes(task, (most,) if plenty else (2, most))]
    return choose(task, descend, ladder)


def learner(task: Task) -> "ProjectionLearner":
    """A learner with the default shape, for those who run `loop.fit` themselves."""
    from .descent import new_learner

    task = task.filled(vsa="map", norm=L2)
    return new_learner(checked(task.filled(**_shape(task), prototypes=_sizes(task, (8,))[0])))


def _shape(task: Task) -> dict[str, Any]:
    """The dimension and precision. They follow from the data's size alone."""
    settings, features = task.settings, task.inputs.features
    if settings.vsa == "bsc":
        if settings.levels == 2:
            # With more learned sums of a small image, a core could not keep up with its port.
            is_few = settings.augment and settings.rows != "random" and not settings.eps
            return {"dim": 256 if is_few else 1024}
        if settings.rows == "random":
            return {"dim": 128, "levels": 33}
        # The global bound gives up a step in each dimension, so it wants few, with fine steps.
        if settings.bound == "global":
            return {"dim": 32, "levels": 129}
        # 76 sums by 90 prototypes fill five passes of the 98 cycles in which a small image arrives.
        return {"dim": 64 if features <= _TABLE_FEATURES else 76, "levels": 64}
    # Enough levels for every sum, or as many as leave the rounding negligible.
    levels = min(1 << (features * ((1 << task.inputs.bits) - 1)).bit_length(), 2**14)
    if features <= _TABLE_FEATURES:
        dim = max(1 << (features - 1).bit_length(), 16)
        return {"dim": dim, "levels": levels, "prototype_bits": 8}
    dim = 64 if len(task.classes) <= 16 and settings.rows != "random" else 128
    return {"dim": dim, "levels": levels, "prototype_bits": 4}


def _for_few_features(task: Task) -> Task:
    """Many majority bits of few features cannot move one by one, as flip costs let them. It proves
    more to ask how far each bit is from flipping."""
    settings, inputs = task.settings, task.inputs
    is_majority = (settings.vsa, settings.levels) == ("bsc", 2)
    few = inputs.features <= min(_FEW_FEATURES, (settings.dim or 0) // 8) and inputs.bits <= 8
    return task.filled(certifier="per_bit") if is_majority and few else task


def _sizes(task: Task, wanted: tuple[int, ...], rows: int = _ROWS_PER_PROTOTYPE) -> list[int]:
    """Prototypes per class to try, within what the rows can support and a board can hold."""
    if task.settings.prototypes:
        return [task.settings.prototypes]
    settings, held = task.filled(**_shape(task)).settings, _MOST_BSC_PROTOTYPES
    if settings.vsa == "map":
        assert settings.dim and settings.prototype_bits
        held = most_prototypes(settings.dim * settings.prototype_bits)
    most = min(held, len(task) // rows) // len(task.classes)
    return sorted({max(min(each, most), 1) for each in wanted})


def checked(task: Task, wrap: bool = False) -> Task:
    """Refuse sizes past the limits before any work is done."""
    settings = task.settings
    assert settings.dim and settings.levels and settings.vsa
    width = Quantizer("bsc", settings.levels, 0, wrap).width if settings.vsa == "bsc" else 1
    limits.check("features times dimension", settings.dim * task.inputs.features, 1, limits.WEIGHTS)
    if task.inputs.bits > 8:
        limits.check("the number of 16-bit features", task.inputs.features, 1, limits.WIDE_FEATURES)
    task.check_memory(settings.dim * width)
    return task


def _classic(task: Task, held_out: Task | None) -> Model:
    settings = task.settings
    assert settings.dim and settings.levels and settings.vsa
    inputs, rng = task.inputs, task.rng()
    weights = random_rows(rng, settings.dim, inputs.features)
    if isinstance(task.start, Projection):
        weights = task.start.weights
    deviation = float((task.centred()[:256] @ weights.T).std()) * inputs.top
    bias = -weights @ task.codes.mean(axis=0)
    if settings.levels == 2:
        bias += deviation * dither(rng, settings.dim, inputs.features)
    most = Projection.bias_limit(inputs)
    front = Projection.of(weights, np.rint(bias).clip(-most, most))
    shift = round(np.log2(max(4 * deviation / settings.levels, 1)))
    return bundle(task, front, Quantizer(settings.vsa, settings.levels, shift))
