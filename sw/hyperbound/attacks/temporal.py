"""The attack on the temporal front."""

from functools import lru_cache

import numpy as np

from ..fronts.temporal import Temporal, compress, octaves
from ..kernels import filters_jit
from ..model import Model
from .moves import Moves, Plan
from .search import nearest_inputs


def search(
    model: Model, rows: np.ndarray, effort: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    return nearest_inputs(TemporalMoves(model, rows, lengths), effort)


@lru_cache(maxsize=2)
def _tables(front: Temporal) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    offsets = front.offsets + (front.bank.sum(axis=1, dtype=np.int64) << 15)
    offsets = np.pad(offsets, (0, -front.filters % filters_jit.LANES)).astype(np.int32)
    return filters_jit.panels(front.bank), offsets, filters_jit.panels(front.bank.T)


class TemporalMoves(Moves):
    """The slopes at a point come from the signs of the filters' outputs, which `sums` keeps."""

    # Between rest and motion, a row's radius can be anywhere in a range of a thousand to one.
    plan, first_share = Plan(targets=3, scouts=4, finalists=1, steps=14), 1 / 2000

    def __init__(self, model: Model, x: np.ndarray, lengths: np.ndarray | None = None) -> None:
        super().__init__(model, x, lengths)
        assert isinstance(model.front, Temporal)
        self.front = front = model.front
        self.places = front.start * front.channels, front.hop * front.channels
        self.weights, self.offsets, self.transposed = _tables(front)
        self.latest: np.ndarray | None = None

    def sums(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        front, count, self.latest = self.front, len(points), points
        self.z = np.empty((count, front.segments, front.filters), dtype=np.int64)
        self.signs = np.empty((count, front.steps, len(self.offsets)), dtype=np.int8)
        filters_jit.forwards(points, *self.places, self.weights, self.offsets, self.z, self.signs)
        return compress(self.z.reshape(count, -1), front.knee) + front.bias

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if points is not self.latest:
            self.sums(points, rows)
        dropped = octaves(self.z, self.front.knee).astype(np.int32)
        along = np.ldexp(slopes.reshape(dropped.shape), -dropped)
        given = self.signs, *self.places, self.transposed, self.front.features
        return filters_jit.backwards(along, *given)
