"""What BSC and MAP share: seeded vectors, batches, tie-breaking and clean-up."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import kernels
from ..base import limits
from ..base.errors import require
from .accumulator import Accumulator
from .arguments import common_shape, numbers, whole, whole_numbers
from .arithmetic import added, weighted
from .seeded import ROW_BITS, check_seed, random_ranks, random_rows

MOST_DIM = 2**24
# Models, concept memories and cores number their rows from 0, so `random` keeps to the upper half.
FIRST_RANDOM_ROW = 1 << ROW_BITS - 1
TIE_ROW = (1 << ROW_BITS) - 1
# How far back a tie looks. No two pairs are equally far apart, so two ties share at most one vote.
TIE_TAPS = (1, 2, 4, 8, 13, 21, 31, 45, 66, 81, 97, 123)
_BLOCK_SCORES = 2**18  # a block of queries' scores stays in the cache
_BLOCK_QUERIES = 64
_BLOCK_VOTES = 2**24


class Matches(NamedTuple):
    """Rows of an item memory, the best first; among equals the lowest index."""

    row: Any
    score: Any  # a Hamming distance in BSC, a cosine in MAP


class Space(ABC):
    """Vectors of one dimension and one seed.

    An operation takes single vectors or batches, whose last axis is the vectors' own. The other
    axes broadcast as in numpy, so a single vector beside a batch is used for each of its rows.
    """

    def __init__(self, dim: int, seed: int = 0) -> None:
        check_seed(seed)
        self.dim, self.seed = whole("the dimension", dim, 1, MOST_DIM), int(seed)
        self._next_row = FIRST_RANDOM_ROW

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dim}, seed={self.seed})"

    @abstractmethod
    def _array(self, vectors: Any) -> np.ndarray:
        """`vectors` checked, and laid out as in a batch."""

    @abstractmethod
    def _result(self, vectors: np.ndarray) -> Any: ...

    @abstractmethod
    def _rotated(self, vectors: np.ndarray, shift: int) -> np.ndarray: ...

    @abstractmethod
    def _bundle(self, vectors: np.ndarray) -> Any: ...

    @abstractmethod
    def votes(self, rows: np.ndarray) -> np.ndarray:
        """What the vectors of a batch add to a sum."""

    @abstractmethod
    def from_votes(self, sums: np.ndarray) -> Any:
        """Sums of `votes` as vectors."""

    @abstractmethod
    def _from_packed(self, packed: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def items(self, vectors: Any = ()) -> "Items":
        """An item memory: a copy of these vectors, laid out for repeated clean-up."""

    def accumulator(self, count: int | None = None) -> Accumulator:
        """A running sum of vectors, or `count` of them, that starts at zero."""
        return Accumulator(self, count)

    def rows(self, vectors: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        """`vectors` checked and as a matrix, and the axes of their batch: none for one vector."""
        array = self._array(vectors)
        return array if array.ndim == 2 else array.reshape(-1, array.shape[-1]), array.shape[:-1]

    def seeded(self, rows: Any) -> Any:
        """The seed's random vectors with these row numbers, as a core regenerates them."""
        found = self._from_packed(random_rows(self.seed, rows, self.dim))
        return self._result(found.reshape(*np.shape(rows), found.shape[1]))

    def random(self, count: int | None = None) -> Any:
        """`count` fresh vectors, or one: the next seeded rows from FIRST_RANDOM_ROW on."""
        first = self._draw(1 if count is None else count)
        return self.seeded(
            first if count is None else np.arange(first, self._next_row, dtype=np.int64)
        )

    def levels(self, count: int) -> Any:
        """Vectors for ordered values: similarity falls evenly from 1 to 0 between the two ends."""
        count = whole("the number of levels", count, 1, limits.MAP_LEVELS)
        flipped = np.arange(count, dtype=np.int64) * (self.dim // 2) // max(count - 1, 1)
        return self._flipping(np.zeros_like(flipped), flipped)

    def circular(self, count: int) -> Any:
        """Vectors for angles: similarity falls evenly to 0 half way round, and rises again."""
        count = whole("the number of angles", count, 1, limits.MAP_LEVELS)
        half = self.dim // 2
        # Half of the bits flip on the way out, and flip back in the same order.
        travelled = np.arange(count, dtype=np.int64) * 2 * half // count
        return self._flipping(travelled - half, np.minimum(travelled, half))

    def permute(self, vectors: Any, shift: Any = 1) -> Any:
        """Rotate: element j moves to (j + shift) mod dim. A negative shift undoes it.

        `shift` is one number, or one for each vector. One vector and several shifts give a batch.
        """
        array = self._array(vectors)
        if isinstance(shift, int | np.integer):
            shift = whole("the shift", shift, -TIE_ROW, TIE_ROW)
            return self._result(self._rotated(array, shift % self.dim))
        shifts = whole_numbers("the shift", shift)
        whole("the shift's size", kernels.magnitude(shifts), 0, TIE_ROW)
        shape = common_shape(array.shape[:-1], shifts.shape)
        shifts = np.broadcast_to(shifts.astype(np.int64) % self.dim, shape).reshape(-1)
        rotated = np.array(np.broadcast_to(array, (*shape, array.shape[-1])), order="C")
        rows, order = rotated.reshape(-1, array.shape[-1]), np.argsort(shifts, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(shifts[order])) + 1):
            if len(alike):
                rows[alike] = self._rotated(rows[alike], int(shifts[alike[0]]))
        return self._result(rotated)

    def bundle(self, vectors: Any, weights: Any = None) -> Any:
        """The sum in MAP, and each bit's majority in BSC, over the last axis of the batch.

        Order does not matter, even where a vote is tied. `weights` are whole or real, one for each
        vector; several rows of them give a bundle for each row.
        """
        array = np.atleast_2d(self._array(vectors))
        count = array.shape[-2]
        require(count, "a bundle needs at least one vector")
        if weights is None:
            return self._bundle(array)
        weights = numbers("the weights", weights)
        require(
            weights.shape[-1:] == (count,),
            f"give a weight for each of the {count:,} vectors, not of shape {weights.shape}",
        )
        shape = common_shape(array.shape[:-2], weights.shape[:-1])
        if array.ndim == 2:
            sums = self._weighted(weights.reshape(-1, count), array)
        else:
            array = np.broadcast_to(array, (*shape, *array.shape[-2:]))
            weights = np.broadcast_to(weights, (*shape, count))
            sums = np.array([self._weighted(weights[i][None], array[i]) for i in np.ndindex(shape)])
        return self.from_votes(sums.reshape(*shape, self.dim))

    def _weighted(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        step = max(_BLOCK_VOTES // self.dim, 1)
        blocks = (slice(start, start + step) for start in range(0, len(rows), step))
        return reduce(added, (weighted(weights[:, b], self.votes(rows[b])) for b in blocks))

    def nearest(self, queries: Any, vectors: Any) -> Matches:
        return self.items(vectors).nearest(queries)

    def top_k(self, queries: Any, vectors: Any, k: int) -> Matches:
        return self.items(vectors).top_k(queries, k)

    def within(self, queries: Any, vectors: Any, threshold: Any) -> Any:
        return self.items(vectors).within(queries, threshold)

    def _settled(self, won: np.ndarray, tied: np.ndarray) -> np.ndarray:
        """A bundle's bits, from where the ones won the vote and where it was tied.

        A tie takes the seeded tie vector's bit, XORed with `won` at each of TIE_TAPS before it.
        Binding the members with a key keeps every tie and every count's parity, so a rule of those
        alone would relate bundles under unrelated keys. The key does change who wins, unless the
        taps are all tied too: one tie in 4,096 in a bundle of two, and fewer in larger ones.
        """
        bits = np.empty_like(won)
        bits[...] = self._ties
        for tap in TIE_TAPS:
            later = bits[..., tap:]
            later ^= won[..., :-tap]
        bits &= tied
        bits |= won
        return bits

    @cached_property
    def _ties(self) -> np.ndarray:
        return kernels.unpack(random_rows(self.seed, TIE_ROW, self.dim)[0], self.dim).view(bool)

    def _draw(self, count: int) -> int:
        first = self._next_row
        self._next_row += whole("the number of vectors", count, 0, TIE_ROW - first)
        return first

    def _flipping(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """A new random vector, with a range of its bits flipped in a random order."""
        row = self._draw(2)
        ranks = random_ranks(self.seed, row + 1, self.dim)
        flips = [
            kernels.pack((ranks >= a) & (ranks < b)) for a, b in zip(starts, stops, strict=True)
        ]
        packed = np.array(flips) ^ random_rows(self.seed, row, self.dim)
        return self._result(self._from_packed(packed))

    def _operands(self, *operands: Any) -> tuple[list[np.ndarray], tuple[int, ...]]:
        arrays = [self._array(vectors) for vectors in operands]
        return arrays, common_shape(*(array.shape[:-1] for array in arrays))

    def _each_to_each(self, a: Any, b: Any, compare: Any) -> Any:
        """`compare`'s matrix, with the axes of both batches."""
        (a, of_a), (b, of_b) = self.rows(a), self.rows(b)
        scores = compare(a, b).reshape(of_a + of_b)
        return scores if scores.ndim else scores.item()


class Items(ABC):
    """Clean-up: from noisy queries to the stored vectors that they resemble."""

    def __init__(self, space: Space, vectors: Any = ()) -> None:
        self.space, self._count = space, 0
        self._room = space.rows(())[0]  # the vectors, and then room for more
        self.add(vectors)

    def __len__(self) -> int:
        return self._count

    def add(self, vectors: Any) -> Any:
        """Store copies of more vectors, and give their row numbers. Earlier rows keep theirs."""
        rows, shape = self.space.rows(vectors)
        require(len(shape) < 2, f"an item memory takes a list of vectors, not a batch of {shape}")
        first, end = len(self), len(self) + len(rows)
        kind = np.result_type(self._room, rows) if first else rows.dtype
        if end > len(self._room) or kind != self._room.dtype:
            earlier = self._room[:first]
            self._room = np.empty((max(end, 2 * first), rows.shape[1]), dtype=kind)
            self._room[:first] = earlier
        self._room[first:end], self._count = rows, end
        self._vectors = self._room[:end]
        self._vectors.flags.writeable = False
        self.vectors = self.space._result(self._vectors)
        self.__dict__.pop("_layout", None)  # the next query lays them out again
        return np.arange(first, end) if shape else first

    @abstractmethod
    def _costs(self, queries: np.ndarray) -> np.ndarray:
        """(queries, items): the lower, the nearer."""

    @abstractmethod
    def _cost_limits(self, thresholds: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _scores(self, costs: np.ndarray) -> np.ndarray: ...

    def nearest(self, queries: Any) -> Matches:
        """The best row for each query."""
        queries, shape = self._asked(queries)
        rows, scores = self._best(queries, 1)
        if not shape:
            return Matches(rows.item(), scores.item())
        return Matches(rows.reshape(shape), scores.reshape(shape))

    def top_k(self, queries: Any, k: int) -> Matches:
        """The best `k` rows for each query, or all of them if there are fewer."""
        queries, shape = self._asked(queries)
        k = min(whole("k", k, 1, TIE_ROW), self._count)
        rows, scores = self._best(queries, k)
        if len(shape) != 1:
            rows, scores = rows.reshape(*shape, k), scores.reshape(*shape, k)
        return Matches(rows, scores)

    def _best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, each (queries, k)."""
        if len(queries) == 1:
            costs = self._costs(queries)
            best = kernels.smallest(costs, k)
            return best, self._scores(costs.take(best))
        rows, scores = [], []
        for block in self._blocks(len(queries)):
            costs = self._costs(queries[block])
            rows.append(kernels.smallest(costs, k))
            scores.append(self._scores(costs[np.arange(len(costs))[:, None], rows[-1]]))
        return np.concatenate(rows), np.concatenate(scores)

    def within(self, queries: Any, threshold: Any) -> Any:
        """Every row whose score is as good as `threshold` or better; for a batch, a list of them.

        `threshold` is one number, or one for each query.
        """
        queries, shape = self._asked(queries)
        threshold = np.asarray(threshold)
        require(
            threshold.shape in ((), shape or (1,)),
            f"give one threshold, or one for each of the {len(queries):,} queries",
        )
        most = np.broadcast_to(self._cost_limits(threshold).reshape(-1), len(queries))
        found = []
        for block in self._blocks(len(queries)):
            costs = self._costs(queries[block])
            near = np.flatnonzero(costs <= most[block, None])
            query, cost = near // len(self), costs.reshape(-1)[near]
            order = np.lexsort((cost, query))
            rows, scores = near[order] % len(self), self._scores(cost[order])
            ends = np.searchsorted(query, np.arange(len(costs) + 1)).tolist()
            found += [Matches(rows[a:b], scores[a:b]) for a, b in pairwise(ends)]
        return _nested(found, shape)

    def _asked(self, queries: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        require(self._count, "an item memory needs at least one vector to answer")
        return self.space.rows(queries)

    def _blocks(self, queries: int) -> Iterator[slice]:
        size = _BLOCK_QUERIES * max(_BLOCK_SCORES // len(self) // _BLOCK_QUERIES, 1)
        return (slice(start, start + size) for start in range(0, max(queries, 1), size))


def _nested(found: list[Matches], shape: tuple[int, ...]) -> Any:
    if len(shape) < 2:
        return found if shape else found[0]
    each = math.prod(shape[1:])
    return [_nested(found[at * each : (at + 1) * each], shape[1:]) for at in range(shape[0])]
