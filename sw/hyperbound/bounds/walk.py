"""Directed intervals: how far in linf each majority bit of a record is from flipping.

A walk takes the features across the edges near them, a rung of distance at a time. A crossing
turns a vote round, and counts against a bit only if that vote was for the bit. A core takes one
feature a step and has `Record.steps` for a row, so the rungs that those do not finish are lost.
docs/proofs/encoders.md has the proof.
"""

from functools import lru_cache

import numpy as np

from .. import kernels
from ..base.norms import LINF
from ..fronts.record import Record, edge_distances
from ..kernels.walks import Walks
from ..network import Network, Trace
from .flip_costs import MARGIN_BITS
from .lipschitz import hamming_lines
from .per_bit import RUNGS, PerBit

SPARE_BITS = 5  # of a core's count of the votes that a bit can lose


def has_walk(steps: int, vsa: str, levels: int) -> bool:
    """Whether a front with these steps is walked. Only the majority bit can be."""
    return steps > 0 and (vsa, levels) == ("bsc", 2)


def walk_constants(network: Network, front: Record) -> PerBit:
    """The per-bit bound on a ladder of distances. The walk gives the heights, not the margins."""
    assert front.ladder is not None
    unlimited = np.full(1 << MARGIN_BITS, RUNGS, dtype=np.uint8)
    return PerBit(LINF, hamming_lines(network, LINF), front.ladder, unlimited)


def _rungs(ladder: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[edge, code]: r if the crossing takes at least ladder[r] and less than ladder[r + 1]."""
    distances = edge_distances(edges, np.arange(256)).T
    rungs = np.searchsorted(ladder, distances, side="right") - 1
    return np.where(edges[:, None] > 0, rungs, RUNGS).astype(np.uint8)


def marks(ladder: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[code, rung]: whether a feature with this code crosses an edge at this rung."""
    return (_rungs(ladder, edges)[:, :, None] == np.arange(RUNGS)).any(axis=0)


def steps_taken(marked: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """[row, rung]: the steps to a rung's end. One with no feature to take still takes a step."""
    places = codes + 256 * np.arange(len(codes), dtype=np.intp)[:, None]
    counts = np.bincount(places.ravel(), minlength=256 * len(codes)).reshape(-1, 256)
    crossing = kernels.dot(counts, marked.T, codes.shape[1])
    return np.maximum(crossing, 1).cumsum(axis=1)


@lru_cache(maxsize=2)
def _tables(front: Record) -> tuple[np.ndarray, Walks]:
    assert front.ladder is not None
    rungs = _rungs(front.ladder, np.arange(256))
    return marks(front.ladder, front.level_edges), Walks(front.rises, front.dim_edges, rungs, RUNGS)


def walked_heights(front: Record, trace: Trace) -> np.ndarray:
    """[row, bit]: h such that no input nearer than ladder[h] flips the bit."""
    marked, walks = _tables(front)
    reached = (steps_taken(marked, trace.codes) <= front.steps).sum(axis=1, dtype=np.int64)
    sums = trace.sums.astype(np.int32)
    negative = sums >> 31
    # A lost vote moves a sum by 2, and a sum of 0 gives a 1.
    spares = np.minimum((sums ^ negative) >> 1, (1 << SPARE_BITS) - 1).astype(np.uint8)
    codes = trace.codes.astype(np.uint8, copy=False)
    return walks.heights(codes, (negative | 1).astype(np.int8), spares, reached)
