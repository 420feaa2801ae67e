"""Training. `train` checks the data and hands it to the encoder's module; torch loads only then."""

from dataclasses import fields, replace
from typing import Any

from numpy.typing import ArrayLike

from ..base import registry
from ..base.errors import require
from ..columns.dataset import Dataset, Rows
from ..core.design import Shape
from ..inputs import Inputs, ranges_of
from ..model import Model
from .baseline import linear_baseline
from .fitting import Fits, best_that_fits
from .like import Like, kept_inputs, shape_and_inputs, starting_from
from .ranges import fit_for
from .series import choose_encoder
from .settings import Settings
from .splits import split_rows
from .task import Task
from .units import Unit

__all__ = ["Settings", "train"]


def train(
    x: Rows,
    y: ArrayLike | None,
    *,
    inputs: Inputs | None = None,
    like: Like | None = None,
    start: Model | None = None,
    fits: Fits | None = None,
    span: tuple[ArrayLike, ArrayLike] | None = None,
    trim: float | None = None,
    unit: Unit | None = None,
    groups: ArrayLike | None = None,
    held_out: ArrayLike | None = None,
    baseline: bool = False,
    progress: bool = False,
    **settings: str | float | None,
) -> Model:
    """Train a model. What is not given is chosen on rows that are held out.

    Args:
        x: the rows: an array, a data frame, a torch tensor, a `Dataset`, or texts.
        y: a label for each row.
        inputs: a finished input stage, in place of one fitted to `x`.
        like: a model, build folder or `Shape` whose core, and input scales, are kept.
        start: a model, such as an import, to train further. Its inputs are kept, and its front is
            where learning starts; with rows="random" that is kept too.
        fits: whether a `Shape` fits your chip. The best model for which it holds is trained.
        span: the (low, high) of every numeric feature, or of each.
        trim: the percentage of values to leave out of each end of a range.
        unit: how much of a column is a radius of 1, in place of its range: one number, one for
            each column or channel, or some by name or number, as in {"ax,ay,az": 0.01}.
        groups: each row's subject or recording; whole groups are held out.
        held_out: a mask of the rows to validate on, in place of training's own choice.
        baseline: also score a linear classifier on the held-out rows.
        progress: show a bar on stderr.
        **settings: the fields of `Settings`, as `hyperbound train` takes them.

    Examples:
        >>> hyperbound.train(x, y, method="bundle", dim=256).classes
        array([0, 1, 2])
    """
    chosen, (shape, earlier) = Settings.of(**settings), shape_and_inputs(like)
    same: dict[str, Any] = {"span": span, "trim": trim, "unit": unit, "groups": groups, **settings}
    same |= {"inputs": inputs, "held_out": held_out, "baseline": baseline, "progress": progress}

    def again(**more: Any) -> Model:
        return train(x, y, **same | more)

    if fits is not None:
        require(
            like is start is None, "--like and --start fix the shape, so --board cannot pick it"
        )
        return best_that_fits(fits, chosen, again)
    if start is not None:
        fitted = inputs, span, trim, unit
        require(all(each is None for each in fitted), "start keeps its model's input scales")
        chosen, inputs = starting_from(start, chosen, x)
    is_open = chosen.encoder is shape is inputs is None
    if is_open and (model := choose_encoder(x, chosen, again)):
        return model
    chosen = (chosen.like(shape) if shape else chosen).filled(encoder=registry.DEFAULT_ENCODER)
    chosen, encoder = chosen.for_certifier(), registry.part(chosen.encoder, "trainer")
    front = registry.part(chosen.encoder, "front")
    require(
        front.takes_series or not chosen.is_for_series,
        f"length, hop, segments and zero_sum are for the {registry.SERIES_ENCODER} encoder",
    )
    front.check_bits(chosen.input_bits or 1)
    front.check_norm(chosen.norm or front.norms[0])
    ranged = span is not None or trim is not None or unit is not None
    require(inputs is None or unit is None, "a finished input stage has its units already")
    if inputs is None and hasattr(encoder, "fit_inputs"):
        require(not ranged, "texts have no range to set or trim, and no unit")
        inputs = encoder.fit_inputs(x, chosen, shape)
    if inputs is None and earlier is not None and not ranged:
        inputs = kept_inputs(earlier, x, chosen.real)
    if inputs is None:
        inputs = fit_for(front, x, y, chosen, span=span, trim=trim, unit=unit)
    asked, chosen = chosen, chosen.for_proof((ranges_of(inputs) or inputs).features)
    rows = None if inputs.kind == "text" else inputs.check(x)
    task = Task.of(x if rows is None else rows, y, inputs, chosen, shape, progress)
    how: dict[str, Any] = {
        "groups": groups,
        "held_out": held_out,
        "share": chosen.validation,
        "seed": chosen.seed,
    }
    split = split_rows(x, rows, task.labels, **how)
    stride = x.stride if isinstance(x, Dataset) else 1
    task = replace(task, start=start.front if start else None, split=split, stride=stride)
    if shape is not None:
        trained = shape.prototypes - (chosen.spare or 0)
        require(
            not chosen.spare or trained >= len(task.classes),
            f"the build has {shape.prototypes} prototypes, too few for {len(task.classes)} classes "
            f"and {chosen.spare} spare places",
        )
        task = replace(task, like=replace(shape, prototypes=trained))
        each = -(-trained // len(task.classes))
        require(
            chosen.prototypes in (None, each),
            f"the build fixes prototypes at {each} per class, not {chosen.prototypes}",
        )
        task = task.filled(prototypes=each)
    model = task.adaptable(asked.restored(encoder.train(task)))
    if shape is not None:
        differences = Shape.of(model).differences(shape)
        require(not differences, f"the model does not fit the build: {'; '.join(differences)}")
    if task.stride > 1:
        model.training["stride"] = task.stride
    if baseline and rows is not None and split.held.any():
        model.training["baseline"] = linear_baseline(rows, task.labels, split.held, split.fitted)
    return model


train.__doc__ = f"{train.__doc__}\n    Settings:\n" + "".join(
    f"        {setting.name}: {setting.metadata['help']}\n" for setting in fields(Settings)
)
