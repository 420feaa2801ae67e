"""Training with the n-gram front: the alphabet, the defaults, and the choice of method."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...base import limits
from ...core.design import Shape
from ...fronts.ngram import NGram, has_table
from ...inputs.text import Text, text_lengths
from ...model import Model
from ..classic import bundle
from ..defaults import fitting_quantizer, prepared
from ..selection import choose
from ..settings import Settings
from ..task import Task

_PRIVATE_USE = 0xF0000
_BATCH = 128
_BATCH_SYMBOLS = 2**16
_EPOCHS = 16
_FEWEST_STEPS = 600
_VOTES = 2**35  # symbols times dimensions in a run, unless it has the fewest steps
_SYMBOLS_FOR_AN_EDIT = 50  # a text of this many symbols is worth a radius of 1
_DENSITY = 0.4  # of the signs that training starts from
# The places that each sum starts from. Short runs learn from few texts, and a product of many
# signs would seldom be other than 0.
_HEEDED = (3, 2, 3, 1)
TAKES_START = True


def fit_inputs(x: Any, settings: Settings, like: Shape | None = None) -> Text:
    if like is None:
        return Text.fit(x)
    codes = like.front["codes"]
    alphabet = Text.fit(x, symbols=codes - 2).alphabet
    # A smaller alphabet would make a smaller shape, so code points that are unused fill it up.
    spare = np.setdiff1d(np.arange(_PRIVATE_USE, _PRIVATE_USE + codes), alphabet)
    alphabet = np.union1d(alphabet, spare[: max(codes // 2 - 1 - len(alphabet), 0)])
    return Text(alphabet.astype(np.int32), like.features)


def train(task: Task) -> Model:
    settings, inputs, classes = task.settings, task.inputs, len(task.classes)
    if isinstance(task.start, NGram):
        task = task.filled(ngram=task.start.n)
    if settings.method != "certified":
        return choose(prepared(task, NGram, dim=2048, ngram=3), _run)

    # So few levels would clip a MAP model's sums, which costs it the pair constants.
    task = task.filled(vsa="bsc" if (settings.levels or np.inf) <= limits.BSC_LEVELS else "map")
    is_map, count = task.settings.vsa == "map", classes * (settings.prototypes or 1)
    typical = float(np.median(text_lengths(task.sample(1024).codes)))
    eps = max(round(typical / _SYMBOLS_FOR_AN_EDIT), 1) if is_map else 1
    learned = 128 * min(classes // 64 + 1, 4) if is_map else 1024
    dim = settings.dim or (2048 if settings.rows == "random" else learned)
    if is_map:  # the pair constants are far smaller where the n-grams can be listed
        n = next((n for n in (3, 2) if has_table(inputs.top, n, dim, count)), 3)
    else:  # the per-bit bound has an edit move every sum by 2n, which a third symbol seldom repays
        n = 3 if settings.eps == 0 else 2
    task = task.filled(eps=eps, device="cpu")  # the windows are summed there in any case
    return choose(prepared(task, NGram, dim=dim, rows="learned", ngram=n, prototypes=1), _run)


def _first_front(task: Task) -> NGram:
    settings, inputs, rng = task.settings, task.inputs, task.rng()
    n, dim = settings.ngram, settings.dim
    assert n and dim
    if task.start is not None:
        assert isinstance(task.start, NGram)
        return task.start
    if settings.rows == "random" or (task.like and not task.like.front.get("masked")):
        return NGram.seeded(inputs.top, dim, n=n, length=inputs.features, seed=settings.seed)
    limits.check("the number of signs of the symbols", n * (inputs.top + 1) * dim, 1, 2**26)
    shares = _DENSITY / 2, 1 - _DENSITY, _DENSITY / 2
    signs = rng.choice(np.arange(-1, 2, dtype=np.int8), (n, inputs.top + 1, dim), p=shares)
    heeded = np.minimum(np.resize(_HEEDED, dim), n)
    place = np.arange(n)[:, None, None] - rng.integers(n - heeded + 1)
    signs = np.where((place >= 0) & (place < heeded), signs, 1)
    return NGram.masked(signs, length=inputs.features)


def _run(task: Task, held_out: Task | None) -> Model:
    assert isinstance(task.inputs, Text)
    front = replace(_first_front(task), padded=task.inputs.padding is not None)
    if task.settings.method != "certified":
        return bundle(task, front, fitting_quantizer(task, front))
    from ..loop import fit
    from .binder import NGramBinder
    from .learner import RadiusLearner

    symbols = front.lengths(task.sample(1024).codes).mean() + 1
    batch = min(max(int(_BATCH_SYMBOLS / symbols), 16), _BATCH)
    steps = max(len(task) // batch, 1)  # of an epoch
    most = int(_VOTES / (len(task) * symbols * front.dim * front.n))
    task = task.filled(epochs=max(min(_EPOCHS, most), _FEWEST_STEPS // steps, 1))
    epochs = task.settings.epochs or 1
    learner = RadiusLearner(task, NGramBinder(task, front), epochs * steps)
    fit(learner, task, epochs=epochs, batch=batch)
    return learner.model()
