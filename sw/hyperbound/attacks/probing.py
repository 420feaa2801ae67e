"""The attack on any other front: it measures the slopes by asking for the sums nearby."""

import numpy as np

from .. import kernels
from ..model import Model
from .moves import Moves
from .search import nearest_inputs

_PROBES = 64  # for each unit of effort; more features than that move in groups
_VALUES = 2**22  # of the slopes that are kept at a time


def search(
    model: Model, rows: np.ndarray, effort: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.full(len(rows), rows.shape[1]) if lengths is None else lengths
    probes = min(_PROBES * effort, rows.shape[1])
    size = max(_VALUES // (probes * model.front.dim), 1)
    parts = (slice(at, at + size) for at in range(0, len(rows), size))
    found = [
        nearest_inputs(ProbingMoves(model, rows[p], lengths[p], probes), effort) for p in parts
    ]
    examples, distances = map(np.concatenate, zip(*found, strict=True))
    return examples, distances


class ProbingMoves(Moves):
    """Each row's slopes are measured once, with a step each way for each group of features."""

    def __init__(self, model: Model, x: np.ndarray, lengths: np.ndarray, probes: int) -> None:
        super().__init__(model, x, lengths)
        top, each = self.ranges.top, np.arange(len(x))
        self.groups = np.arange(len(self.tops)) * probes // len(self.tops)
        self.changes = np.empty((len(x), probes, model.front.dim), dtype=np.float32)
        for group in range(probes):
            kernels.stop_if_abandoned()
            step = (self.groups == group) * np.int32(-(-top // 32))
            ends = (
                np.clip(self.origin + way, 0, top).astype(self.origin.dtype)
                for way in (step, -step)
            )
            self.changes[:, group] = np.subtract(*(self.sums(end, each) for end in ends))

    def pull(self, slopes: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        pulled = np.stack(
            [self.changes[row] @ slope for row, slope in zip(rows, slopes, strict=True)]
        )
        return pulled.take(self.groups, axis=1)
