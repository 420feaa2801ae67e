"""The ways to walk among numeric inputs.

A walker heads for one rival. Each step takes the best move of its current size along the mean of
the slopes seen so far, and asks the integer model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..base.norms import L0
from ..kernels import moves_jit, slopes_jit
from .moves import Moves
from .slopes import scores, slopes, wide

_HALVINGS = 8
_STRANGERS = 256
_COARSE = 20  # levels: a sum that moves by fewer gains from ending just past an edge


@dataclass(eq=False)
class Walkers:
    rows: np.ndarray
    rival: np.ndarray
    size: np.ndarray
    direction: np.ndarray

    def only(self, kept: np.ndarray) -> "Walkers":
        return Walkers(*(values[kept] for values in vars(self).values()))


class Seen(NamedTuple):
    points: np.ndarray
    sums: np.ndarray
    scores: np.ndarray
    own: np.ndarray  # the best prototype of the row's first label
    lead: np.ndarray  # of that label; below 0 where it changed
    distance: np.ndarray


class Search:
    """The nearest point with another label so far, for each row of a batch."""

    def __init__(self, moves: Moves) -> None:
        self.network, self.moves, self.all = moves.model.network, moves, np.arange(len(moves.x))
        self.start = self.network.trace(moves.codes(moves.origin, self.all))
        self.label = self.network.memory.labels[self.start.winner]
        self.points, self.distance = moves.origin.copy(), np.full(len(self.all), np.inf)
        self.enough = np.zeros(len(self.all))  # no nearer point is worth seeking
        # A walker whose rival loses ground may have a hill to cross, or may have gone too far.
        self.retreats = False

    def unsettled(self) -> np.ndarray:
        return np.flatnonzero(self.distance > self.enough)

    def lost(self) -> np.ndarray:
        return np.flatnonzero(np.isinf(self.distance))

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        return self.moves.finish(self.points)

    def ask(self, points: np.ndarray, rows: np.ndarray) -> Seen:
        kernels.stop_if_abandoned()
        points = self.moves.ranges.reachable(points)
        sums, distance = self.moves.sums(points, rows), self.moves.distance(points, rows)
        found = scores(self.network, sums)
        own, lead = slopes_jit.leads(found, self.network.memory.labels, self.label, rows)
        slopes_jit.keep_nearest(points, rows, distance, lead, self.points, self.distance)
        return Seen(points, sums, found, own, lead, distance)

    def walkers(
        self, rows: np.ndarray, rival: np.ndarray, size: np.ndarray, slope: np.ndarray | None = None
    ) -> Walkers:
        start = self.start
        if slope is None:
            width = wide(self.network, start.sums.std(axis=1)[rows] / 2)
            slope = slopes(self.network, start.sums[rows], start.winner[rows], rival, width)
        direction = np.zeros((len(rows), self.moves.axes), dtype=np.float32)
        pulled = self.moves.pull(slope, self.moves.origin[rows], rows)
        moves_jit.blend(direction, pulled, np.ones(len(rows)))
        return Walkers(rows, rival, size.copy(), direction)

    def _step(self, walkers: Walkers) -> tuple[Seen, np.ndarray]:
        """What the walkers see, and the sizes at which their rivals would win, were all linear."""
        rows, start = walkers.rows, self.start
        seen = self.ask(self.moves.move(walkers.direction, walkers.size, rows), rows)
        given = rows, walkers.rival, walkers.size, start.scores, start.winner, self.retreats
        return seen, slopes_jit.needed(seen.scores, seen.own, *given)

    def _turn(
        self, walkers: Walkers, seen: Seen, window: float, share: float, polish: float = 0
    ) -> None:
        """Take in the slopes at what was seen, over this part of how far the sums have moved.

        To `polish` is to heed only the edges next to the sums, and to move each sum by about that
        part of a level. The sums then come to rest just past the edges that help.
        """
        quantizer, rows = self.network.quantizer, walkers.rows
        moved = slopes_jit.moved(seen.sums, rows, self.start.sums)
        width, shares = wide(self.network, window * moved), np.full(len(rows), share)
        if polish and quantizer.levels > 2:
            level = 1 << quantizer.shift
            coarse = moved < _COARSE * level
            width[coarse] = 0.45 * level
            np.minimum(polish * level / (moved + 1), 0.2, out=shares, where=coarse)
        latest = slopes(self.network, seen.sums, seen.own, walkers.rival, width)
        moves_jit.blend(walkers.direction, self.moves.pull(latest, seen.points, rows), shares)

    def scout(self, walkers: Walkers, steps: int) -> None:
        """Long strides, after which a walker's size tells how far off its rival is."""
        for _ in range(steps):
            # Rivals compare best at one size, since the scores can leap between two.
            best = self.distance[walkers.rows]
            walkers.size = np.where(np.isinf(best), walkers.size, self.moves.within(0.9 * best))
            seen, size = self._step(walkers)
            self._turn(walkers, seen, 0.7, 0.35)
            walkers.size = self.moves.within(size)

    def refine(self, walkers: Walkers, steps: int) -> None:
        """Keep just inside the nearest example, with a pace, a window and a weight of the latest
        slope that all shrink towards the end."""
        for step in range(steps + 1):
            best, left = self.distance[walkers.rows], 1 - step / steps
            if not (going := best > self.enough[walkers.rows]).all():
                walkers, best = walkers.only(going), best[going]
            if not len(best):
                return
            pace, size = 0.005 + 0.05 * left**2, walkers.size
            nearer = np.minimum(size * (1 + pace), best * (1 - pace))
            size = np.where(np.isinf(best), size * (1 + 0.02 * step), nearer)
            walkers.size = self.moves.within(size)
            if left:
                seen, walkers.size = self._step(walkers)
                polish = 0.15 + 0.3 * left if left <= 0.8 else 0
                self._turn(walkers, seen, 0.07 + 0.3 * left, 0.04 + 0.2 * left, polish)
        high = np.minimum(best, self.moves.largest)
        low = np.minimum(0.9 * high, walkers.size)
        for _ in range(3):
            walkers.size = size = (low + high) / 2
            fooled = self._step(walkers)[0].lead < 0
            low, high = np.where(fooled, low, size), np.where(fooled, size, high)

    def approach(self, walkers: Walkers) -> None:
        """Find the size that suffices in one direction, where the scores are nearly linear in it.
        The walkers' sizes are near it, and if they must be whole, not above it."""
        whole = self.moves.whole_sizes
        walkers = replace(walkers, size=walkers.size * (1 if whole else 1.006))
        for step in range(5):
            seen, size = self._step(walkers)
            going = (seen.lead > 0) | ((size < 0.993 * walkers.size) & (not whole))
            size *= 1 + 0.002 * 2**step
            walkers.size = np.maximum(size, walkers.size + 1) if whole else size
            if not going.any():
                return
            walkers = walkers.only(going)

    def by_categories(self, rows: np.ndarray, rival: np.ndarray) -> None:
        """Change one more categorical column at a time, and no number."""
        moves, points = self.moves, self.moves.origin[rows]
        sums, own = self.start.sums[rows], self.start.winner[rows]
        for _ in range(len(moves.categories)):
            slope = slopes(self.network, sums, own, rival, wide(self.network, sums.std(axis=1)))
            seen = self.ask(moves.switch(moves.pull(slope, points, rows), points, rows), rows)
            points, sums, own = seen.points, seen.sums, seen.own
            if (seen.distance >= self.distance[rows]).all():
                break

    def towards_strangers(self, rows: np.ndarray) -> None:
        """Where slopes led nowhere: bisect the way to a far point that has another label."""
        moves, rng = self.moves, np.random.default_rng(0)
        shape, kind = (_STRANGERS, len(moves.tops)), moves.origin.dtype
        shares = np.concatenate([rng.random(shape), rng.integers(2, size=shape)])
        pool = moves.ranges.reachable(np.rint(shares * moves.tops).astype(kind))
        labels = self.network.memory.labels[self.network.trace(moves.codes(pool, None)).winner]
        products = kernels.dot(moves.origin[rows], pool, len(moves.tops) * moves.ranges.top**2)
        apart = np.square(pool, dtype=np.float64).sum(axis=1) - 2 * products
        apart[labels == self.label[rows, None]] = np.inf
        exact = moves.exact[rows]
        way = (pool[apart.argmin(axis=1)] - exact) * moves.free(rows)
        low, high, share = np.zeros((len(rows), 1)), np.ones((len(rows), 1)), np.ones(1)
        for _ in range(_HALVINGS + 1):
            points = np.where(way != 0, np.rint(exact + share * way), moves.origin[rows])
            fooled = self.ask(points.astype(kind), rows).lead[:, None] < 0
            low, high = np.where(fooled, low, share), np.where(fooled, share, high)
            share = (low + high) / 2

    def trim(self, rows: np.ndarray, steps: int) -> None:
        """Take one changed feature at a time part or all of the way back."""
        for step in range(steps if len(rows) else 0):
            kept = (0.0, 0.5, 0.0, 0.9)[step % 4] * (self.moves.norm != L0)
            points = self.points[rows]
            moves_jit.take_back(points, rows, self.moves.origin, self.moves.tops, step, kept)
            self.ask(points, rows)
