"""The attack on the record encoder."""

from functools import lru_cache

import numpy as np

from ..fronts.record import Record
from ..kernels import moves_jit
from ..model import Model
from .moves import Moves, Plan
from .search import nearest_inputs


def search(
    model: Model, rows: np.ndarray, effort: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    return nearest_inputs(RecordMoves(model, rows, lengths), effort)


@lru_cache(maxsize=2)
def _by_edge(front: Record) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dimensions that can change, in the order of their edges; their `rises`; and where those
    of each edge begin."""
    dims = np.argsort(front.dim_edges, kind="stable")[np.count_nonzero(front.dim_edges == 0) :]
    ends = np.searchsorted(front.dim_edges[dims], [*front.level_edges, 256])
    return dims, moves_jit.panels(front.rises[:, dims].T), ends


class RecordMoves(Moves):
    """A feature acts only through its level, and each level has a gain of its own."""

    plan = Plan(targets=3, scouts=3, finalists=2, steps=20)

    def __init__(self, model: Model, x: np.ndarray, lengths: np.ndarray | None = None) -> None:
        super().__init__(model, x, lengths)
        assert isinstance(model.front, Record)
        self.edges = model.front.level_edges
        self.dims, self.rises, self.ends = _by_edge(model.front)
        self.axes = len(self.dims)

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return slopes.take(self.dims, axis=1)

    def _yields(self, direction: np.ndarray) -> np.ndarray:
        return moves_jit.pull(direction, self.rises)

    def move(self, direction: np.ndarray, size: np.ndarray, rows: np.ndarray) -> np.ndarray:
        points = np.empty((len(rows), len(self.tops)), dtype=np.uint8)
        given = direction, size, rows, self.exact, self.tops, self.lengths, self.edge, self.order
        moves_jit.cross_edges(*given, self.rises, self.edges, self.ends, points)
        return points
