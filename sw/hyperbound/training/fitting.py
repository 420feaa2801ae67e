"""The best model whose core fits a chip. The caller says which shapes do."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..base import limits, registry
from ..base.errors import InputError
from ..base.fixed import ceil_div
from ..core.design import Shape
from ..model import Model
from .settings import Settings

Fits = Callable[[Shape], bool]
Sizes = dict[str, Any]  # settings

_TRIED = 3
_DIMS = tuple(sorted({step << power for step in (2, 3) for power in range(16)}, reverse=True))
_PROTOTYPES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32)  # of a class
_SHRUNK = ("dim", "prototypes", "levels", "prototype_bits")
_GROW_WITH_DIM = ("filters", "run")  # of a front's sizes
_FOUND = ("encoder", "vsa", "zero_sum", "augment")  # what the first search chose, beside its sizes
_COARSER = 0.7  # a step down in precision is thought to cost as much as this share of `dim`


def best_that_fits(fits: Fits, given: Settings, train: Callable[..., Model]) -> Model:
    """The default model if it fits. Otherwise the most promising of the largest shapes that fit are
    trained, and the one that validates best is taken. `train` takes further settings."""
    default = train()
    shape, used = Shape.of(default), default.training["settings"]
    if fits(shape):
        return default
    kept = {name: used[name] for name in (*_FOUND, *shape.front) if name in used}
    models: list[Model] = []
    for sizes in _largest(fits, shape, given, used.get("prototypes", 1)):
        model = train(**kept | sizes)
        if fits(Shape.of(model)):
            models.append(model)
            if len(models) == _TRIED or _validated(model) in (None, 1):
                break
    if not models:
        fixed = [name for name in _SHRUNK if getattr(given, name) is not None]
        raise InputError(
            f"no model of {shape.features:,} features in {len(default.classes):,} classes fits; "
            + (f"lower or leave out {' and '.join(fixed)}, or " if fixed else "")
            + "use fewer features or classes, another encoder, or a larger board"
        )
    return max(models, key=lambda model: _validated(model) or 0)


def _validated(model: Model) -> float | None:
    return model.training.get("validation_accuracy")


def _largest(fits: Fits, shape: Shape, given: Settings, each: int) -> list[Sizes]:
    """The sizes that fit and that no other that fits exceeds, the most promising first. `shape`
    has `each` prototypes a class."""
    multiple = shape.front.get("segments", 1)
    dims = [shape.dim, *(d for d in _DIMS if d < shape.dim and d % multiple == 0 and not given.dim)]
    counts = [*(n for n in _PROTOTYPES if n < each and not given.prototypes), each]
    spare = given.spare or 0
    totals = [ceil_div((shape.prototypes - spare) * count, each) + spare for count in counts]
    found: list[tuple[float, Sizes]] = []
    for step, precision in enumerate(_precisions(shape, given)):
        count = 0  # as `dim` falls, the prototypes that fit only grow
        for dim in dims:
            sizes, before = precision | {"dim": dim}, count
            while count < len(counts):
                options = (sizes | kind for kind in _certifiers(shape, given, totals[count]))
                fitting = next(
                    (o for o in options if fits(_resized(shape, o, totals[count]))), None
                )
                if fitting is None:
                    break
                sizes, count = fitting, count + 1
            most = counts[count - 1]
            exceeded = any(o["dim"] >= dim and o["prototypes"] >= most for _, o in found)
            if count > before and not exceeded:
                found.append((dim * most * _COARSER**step, sizes | {"prototypes": most}))
    return [sizes for _, sizes in sorted(found, key=lambda one: -one[0])]


def _precisions(shape: Shape, given: Settings) -> Iterator[Sizes]:
    """The shape's own levels and prototype bits, then coarser ones, as far as they are free."""
    steps: list[Sizes] = [{"levels": shape.levels}]
    if shape.vsa == "map":
        steps = [{"levels": shape.levels, "prototype_bits": shape.prototype_bits}]
        steps += [{"levels": 4096, "prototype_bits": 4}, {"levels": 256, "prototype_bits": 4}]
    else:
        steps += [{"levels": n - shape.wrap} for n in (17, 9, 5)]
    seen: list[Sizes] = []
    for step in steps:
        sizes = {n: getattr(given, n) or min(size, steps[0][n]) for n, size in step.items()}
        if sizes not in seen:
            seen.append(sizes)
            yield sizes


def _certifiers(shape: Shape, given: Settings, prototypes: int) -> list[Sizes]:
    """The certifiers to try: exact pair constants, then graded ones. A chip that is too small for
    the default model has better uses for its room than the in-range gain."""
    kinds = registry.encoder(shape.encoder).certifiers[shape.vsa]
    if given.certifier or kinds[:2] != registry.PAIRS:
        return [{}]
    return [{"certifier": kind} for kind in registry.PAIRS[prototypes > limits.EXACT_PAIRS :]]


def _resized(shape: Shape, sizes: Sizes, prototypes: int) -> Shape:
    front = {
        name: ceil_div(size * sizes["dim"], shape.dim) if name in _GROW_WITH_DIM else size
        for name, size in shape.front.items()
    }
    changes: dict[str, Any] = sizes | {"prototypes": prototypes}
    return replace(shape, front=front, **changes)
