"""The attack on the record encoder."""

from functools import lru_cache

import numpy as np

from ..base.norms import L1, LINF
from ..fronts.record import Record
from ..kernels import levels_jit, moves_jit
from ..kernels.intrinsics import aligned
from ..model import Model
from .moves import Moves, Plan
from .search import nearest_inputs


def search(
    model: Model, rows: np.ndarray, effort: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    return nearest_inputs(RecordMoves(model, rows, lengths), effort)


@lru_cache(maxsize=2)
def _by_edge(front: Record) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The dimensions that can change, in the order of their edges; where those of each edge begin;
    and their `rises`, by feature and in panels."""
    dims = np.argsort(front.dim_edges, kind="stable")[np.count_nonzero(front.dim_edges == 0) :]
    ends = np.searchsorted(front.dim_edges[dims], [*front.level_edges, 256])
    rises = front.rises.take(dims, axis=1)
    return dims, ends, aligned(rises), moves_jit.panels(rises.T)


class RecordMoves(Moves):
    """A feature acts only through its level, and each level has a gain of its own."""

    plan = Plan(targets=3, scouts=4, finalists=1, steps=22)

    def __init__(self, model: Model, x: np.ndarray, lengths: np.ndarray | None = None) -> None:
        super().__init__(model, x, lengths)
        assert isinstance(model.front, Record)
        self.edges = model.front.level_edges
        self.dims, self.ends, self.rises, self.panels = _by_edge(model.front)
        self.axes = len(self.dims)
        self.in_order = np.array_equal(self.dims, np.arange(model.front.dim))

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return slopes if self.in_order else slopes.take(self.dims, axis=1)

    def _yields(self, direction: np.ndarray) -> np.ndarray:
        return moves_jit.pull(direction, self.panels)

    def move(self, direction: np.ndarray, size: np.ndarray, rows: np.ndarray) -> np.ndarray:
        points = np.empty((len(rows), len(self.tops)), dtype=np.uint8)
        given = direction, size, rows, self.exact, self.tops, self.lengths, self.edge
        if self.norm == LINF:
            levels_jit.best_within_reach(*given, self.edges, self.ends, self.rises, points)
        else:
            in_l1 = self.norm == L1
            levels_jit.best_for_cost(*given, in_l1, self.edges, self.ends, self.panels, points)
        return points
