"""The best move of a given size along a slope, for a front with numeric inputs."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..base.norms import L0, L1, L2, LINF, NORMS
from ..inputs import Ranges, ranges_of
from ..kernels import moves_jit
from ..model import Model

_CACHED_VALUES = 2**15


class Plan(NamedTuple):
    targets: int  # rival classes
    scouts: int  # steps towards each of them
    finalists: int  # the nearest of them
    steps: int  # towards each of those


class Moves:
    """Points on the grid of `ranges` around a batch of inputs. Sizes are in codes, or counts.

    Several walkers may start from one input, so `rows` says which one each point belongs to.
    """

    is_linear = False  # whether the sums are linear in the points
    plan = Plan(targets=3, scouts=2, finalists=1, steps=14)
    first_share = 1 / 200  # of the largest size: the least that is tried first

    def __init__(self, model: Model, x: np.ndarray, lengths: np.ndarray | None = None) -> None:
        """The features of a row from its `lengths` on are padding, and stay."""
        ranges = ranges_of(model.inputs)
        assert ranges is not None
        self.model, self.ranges, self.x, self.norm = model, ranges, x, model.certifier.norm
        self.lengths = np.full(len(x), ranges.features) if lengths is None else lengths
        encoded = ranges.encode(x)
        self.origin = np.array(encoded.codes, order="C")
        self.exact = self.origin.astype(np.float32)
        if encoded.residue is not None:
            self.exact += encoded.residue
        self.tops = np.where(ranges.movable, ranges.top, 0).astype(np.float32)
        # A real input need only reach the near edge of a code, half a code short of it.
        self.edge = np.float32(0 if ranges.whole else 0.5)
        self.categories = _categories(ranges)
        self.axes = len(self.tops)  # of a direction
        self.whole_sizes = self.norm == L0 or (self.norm != L2 and ranges.whole)
        self.order = float(NORMS[self.norm].order)
        self.smallest = 1.0 if ranges.whole or self.norm == L0 else 0.01
        self.largest = float(np.linalg.norm(self.tops, self.order)) + 1

    def within(self, size: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(size, self.smallest), self.largest)

    def on_grid(self, radius: np.ndarray) -> np.ndarray:
        return np.ceil(radius) if self.whole_sizes else radius

    def finish(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An example for each row, and its distance in the units of a radius."""
        examples, distances = np.empty(points.shape), np.empty(len(points))
        size, every = max(_CACHED_VALUES // len(self.tops), 1), np.arange(len(points))
        for at in range(0, len(points), size):
            part = slice(at, at + size)
            examples[part] = self.examples(points[part], every[part])
            distances[part] = self.ranges.distance(self.x[part], examples[part], self.model.norm)
        return examples, distances

    def examples(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The inputs nearest to the rows that round to `points`. A category is exactly 0 or 1."""
        found = self.ranges.nearest(self.x[rows], points)
        if not self.categories:
            return found
        switched = (points != self.origin[rows]) & ~self.ranges.movable
        return np.where(switched, points > self.origin[rows], found)

    def codes(self, points: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """What the core is given for these points, which may belong to no row."""
        return points

    def sums(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.model.front.sums(self.codes(points, rows))

    def distance(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return moves_jit.distances(points, rows, self.exact, self.edge, self.order)

    def free(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows, the features that can take any value."""
        return self.ranges.movable & (np.arange(len(self.tops)) < self.lengths[rows, None])

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Slopes along the sums at `points`, in the form that `move` takes, at any scale."""
        return slopes

    def move(self, direction: np.ndarray, size: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The points within about `size` that go farthest in `direction`."""
        points = np.empty((len(rows), len(self.tops)), dtype=self.origin.dtype)
        size = np.floor(size) if self.whole_sizes else size
        given = direction, size, rows, self.exact, self.tops, self.lengths
        if self.norm in (L2, LINF):
            moves_jit.spread(*given, self.edge, self.norm == L2, points)
        else:
            moves_jit.concentrate(*given, self.norm == L1, points)
        return points

    def switch(self, direction: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`points` with the one further change of category that gains most, if any gains."""
        yields, each, origin = self._yields(direction), np.arange(len(rows)), self.origin[rows]
        yields = yields.astype(np.float32)
        best, old, new = np.zeros(len(rows)), np.zeros_like(each), np.zeros_like(each)
        for column in self.categories:
            here, there = column[points[:, column].argmax(1)], column[yields[:, column].argmax(1)]
            gain = (yields[each, there] - yields[each, here]) * (column[0] < self.lengths[rows])
            better = (gain > best) & (points[:, column] == origin[:, column]).all(axis=1)
            best[better], old[better], new[better] = gain[better], here[better], there[better]
        points = points.copy()
        points[each, old], points[each, new] = points[each, new], points[each, old]
        return points

    def _yields(self, direction: np.ndarray) -> np.ndarray:
        """What each feature gains from its least code to its greatest, up to a factor."""
        return direction


@lru_cache(maxsize=2)
def _categories(ranges: Ranges) -> list[np.ndarray]:
    """For each categorical column, its features that vary."""
    columns = ranges.schema.columns * ranges.schema.window if ranges.schema else []
    ends = np.cumsum([column.features for column in columns])
    features = (
        np.arange(end - c.features, end)
        for c, end in zip(columns, ends, strict=True)
        if c.categories
    )
    varying = (each[ranges.high[each] > ranges.low[each]] for each in features)
    return [each for each in varying if len(each) > 1]
