"""The most flips of stored prototype bits, chosen by an adversary, that cannot change a label.

The label changes when some rival passes every prototype of the winner's class.
docs/proofs/faults.md has the fault model and the proof.
"""

from collections.abc import Iterator

import numpy as np

from ..kernels import NOTHING
from ..network import Network, Trace
from ..network.memory import DotMemory

EXACT_DIMS = 256  # a query's largest elements, whose prototype bits are looked at one by one
_PAIRS = 512  # of a row and a prototype, whose flips stay in the cache


def memory_flips(network: Network, trace: Trace) -> np.ndarray:
    memory = network.memory
    if isinstance(memory, DotMemory):
        return _least_attack(memory, trace, network.centre) - 1
    # A flip moves one Hamming distance by 1, and a rival with a lower index wins a tie.
    wins_ties = np.arange(len(memory)) < trace.winner[:, None]
    return (trace.gaps - wins_ties).min(axis=1)


class _Moves:
    """[row, n]: the most that n flips in one MAP prototype can move its score.

    An entry is linear in its bits, so each flip has an effect of its own: the largest go first.
    """

    def __init__(self, memory: DotMemory, query: np.ndarray) -> None:
        self._prototypes = memory.prototypes
        self._places = np.arange(memory.bits, dtype=np.int8)[:, None]
        weights = memory.bit_weights.astype(np.int32)[:, None]
        self._dims: np.ndarray | None = None
        self._others = np.zeros((len(query), 1), dtype=np.int32)  # the most a flip elsewhere does
        if query.shape[1] > EXACT_DIMS:
            dims = np.argpartition(-abs(query), EXACT_DIMS, axis=1)[:, : EXACT_DIMS + 1]
            query = np.take_along_axis(query, dims, axis=1)
            self._others = abs(query[:, -1:] * weights[-1])
            self._dims, query = dims[:, :-1], query[:, :-1]
        self._setting = query[:, None, :] * weights  # [row, place, dim]: when a 0 becomes a 1
        self.depth = memory.bits * query.shape[1]

    def of(self, rows: np.ndarray, chosen: np.ndarray, sign: int, depth: int) -> np.ndarray:
        """For one prototype in each of these rows, upward if `sign` is 1 and downward if -1."""
        entries = (
            self._prototypes[chosen]
            if self._dims is None
            else self._prototypes[chosen[:, None], self._dims[rows]]
        )
        ones = entries[:, None, :] >> self._places & 1
        effects = self._setting[rows]
        effects *= sign - 2 * sign * ones
        return self._totals(rows, effects, depth)

    def of_any(self, depth: int) -> np.ndarray:
        """For every row, whatever the prototype and the direction."""
        return self._totals(np.arange(len(self._setting)), abs(self._setting), depth)

    def _totals(self, rows: np.ndarray, effects: np.ndarray, depth: int) -> np.ndarray:
        effects = effects.reshape(len(rows), self.depth)
        effects.sort(axis=1)
        totals = np.zeros((len(rows), depth + 1), dtype=np.int64)
        totals[:, 1:] = np.maximum(effects[:, ::-1][:, :depth], self._others[rows])
        return totals.cumsum(axis=1, out=totals)


def _pairs(marked: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows and columns of the marked entries, some at a time, and where each row's start."""
    every = np.flatnonzero(marked)
    for start in range(0, len(every), _PAIRS):
        rows, columns = np.divmod(every[start : start + _PAIRS], marked.shape[1])
        yield rows, columns, np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))


def _count_above(values: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """[row, i]: how many of the row's values are above rising[row, i]."""
    is_value = np.hstack([values, rising]).argsort(axis=1, kind="stable") < values.shape[1]
    return values.shape[1] - is_value.cumsum(axis=1)[~is_value].reshape(rising.shape)


def _least_attack(memory: DotMemory, trace: Trace, centre: int) -> np.ndarray:
    """No fewer flips than this change the label."""
    moves = _Moves(memory, (trace.query - centre).astype(np.int32))
    # In ranks, a score counts `scale` and the index breaks ties, so no two are ever level.
    scale, every = len(memory), np.arange(len(trace.winner))
    ranks = trace.scores * scale - np.arange(scale)
    rivals, best = memory.rivals[trace.winner], ranks[every, trace.winner][:, None]
    runner_up = np.where(rivals, ranks, np.int64(-NOTHING)).argmax(axis=1)
    second = ranks[every, runner_up][:, None]

    # rise[row, n]: the highest rank that n flips give a rival. The runner-up alone shows how
    # many flips are `enough`, and only attacks of fewer remain to be tried.
    rise = moves.of(every, runner_up, 1, moves.depth)
    enough = (rise <= (best - second) // scale).sum(axis=1)
    depth = int(enough.max(initial=1)) - 1
    rise = second + scale * rise[:, : depth + 1]

    # Flips close a lead fastest when they are shared evenly between its two ends.
    most = moves.of_any(depth)
    reach = most[every, enough // 2] + most[every, (enough - 1) // 2]
    near = (ranks < second) & rivals & (ranks + scale * reach[:, None] > best)
    for rows, rival, starts in _pairs(near):
        raised = ranks[rows, rival][:, None] + scale * moves.of(rows, rival, 1, depth)
        rise[rows[starts]] = np.maximum(rise[rows[starts]], np.maximum.reduceat(raised, starts))

    # Every prototype that is still above the raised rival must be pushed below it.
    cost = np.tile(np.arange(depth + 1), (len(every), 1))
    for rows, own, starts in _pairs(ranks > second):
        fall = ranks[rows, own][:, None] - scale * moves.of(rows, own, -1, depth)
        cost[rows[starts]] += np.add.reduceat(_count_above(fall, rise[rows]), starts)
    return np.minimum(cost.min(axis=1), enough)
