"""The search for the nearest input with another label: an upper bound on every radius."""

import inspect
from dataclasses import dataclass

import numpy as np

from .. import kernels
from ..base import limits, registry
from ..base.norms import RMS
from ..columns.dataset import Dataset, Rows, over_recordings
from ..model import Model

_VALUES = 2**19  # in a batch of rows: enough to hide Python's time, and few enough to be cached
_FEWEST_ROWS, _MOST_ROWS = 32, 1024


@dataclass(frozen=True, eq=False)
class Attacks:
    """For each row, an accepted input that the integer model was seen to label otherwise."""

    prediction: np.ndarray
    radius: np.ndarray  # to the example, in the units of `Model.certify`; infinite if none
    examples: np.ndarray  # the row itself if none was found
    example_prediction: np.ndarray
    norm: str


def attack(
    model: Model, x: Rows, *, norm: str | None = None, effort: int = 1, progress: bool = False
) -> Attacks:
    """Search for the nearest inputs with another label: an upper bound on each true radius.

    Args:
        model: the model to attack.
        x: the rows to start from. Where a `Dataset` has padded a recording, the padding stays.
        norm: the norm of the distances, if not the model's own.
        effort: search this many times as long.
        progress: show a bar on stderr if the work is long.

    Examples:
        >>> hyperbound.attack(model, x[:2]).radius >= model.certify(x[:2]).radius
        array([ True,  True])
    """
    limits.check("the effort", effort, 1, 100)
    model = model.in_norm(norm)
    rows, search = model.inputs.check(x), registry.part(model.front.kind, "attack")
    if not len(rows):
        return Attacks(model.classes[:0], np.zeros(0), rows, model.classes[:0], model.norm)
    filled = np.minimum(1 / x.kept, 1) if isinstance(x, Dataset) and x.kept is not None else None
    lengths = None if filled is None else np.rint(filled * rows.shape[1]).astype(np.int64)

    def work(part: slice) -> tuple[np.ndarray, ...]:
        batch = rows[part]
        if lengths is None:
            examples, radius = search(model, batch, effort)
        else:
            aware = "lengths" in inspect.signature(search).parameters
            examples, radius = search(model, batch, effort, *[lengths[part]] * aware)
            examples = np.where(np.arange(batch.shape[1]) < lengths[part, None], examples, batch)
        # Whatever the search believed, only the model's own answer counts.
        before, after = model.predict(batch), model.predict(examples)
        failed = before == after
        examples[failed], radius[failed] = batch[failed], np.inf
        return before, radius, examples, after

    size = rows.shape[1] if rows.ndim > 1 else max(map(len, rows))
    width = max(size, model.front.dim, len(model.memory))
    most = min(max(_VALUES // width, _FEWEST_ROWS), _MOST_ROWS)
    title = "attacking" if progress else None
    parts = kernels.in_batches(work, len(rows), _FEWEST_ROWS, most, title)
    before, radius, examples, after = map(np.concatenate, zip(*parts, strict=True))
    if filled is not None and model.norm == RMS:
        radius /= np.sqrt(filled)  # the mean is over the recording's own values
    return Attacks(before, over_recordings(radius, x, model.norm), examples, after, model.norm)
