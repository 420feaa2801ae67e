"""The record front: z = sum over features i of ID_i XOR Level(x_i), counted as +-1, plus b."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .. import kernels
from ..algebra.seeded import random_rows
from ..base import limits
from ..base.errors import require
from ..base.fixed import NORM_ONE, ceil_div
from ..base.norms import L0, L1, LINF
from ..inputs import Inputs
from ..kernels.bundles import Records
from . import Front
from .matrix_norms import pair_distances
from .vectors import PAIR_WORK, as_bits, check_vectors, tie_break, uniform_change

MOST_STEPS = 1 << 16
_RUN = 16  # a core shares one comparator among this many dimensions


def even_edges(levels: int, top: int) -> np.ndarray:
    """The first code of each level but the lowest, when codes round to the nearest level."""
    steps = min(levels - 1, top)
    return -(-top * (2 * np.arange(steps, dtype=np.int64) + 1) // (2 * steps))


def edge_distances(edges: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The least move that takes each code across each edge, which is the last axis."""
    above = codes.astype(np.int16)[..., None] - edges.astype(np.int16)
    return np.maximum(above + 1, -above)


def spread_edges(edges: np.ndarray, dim: int, run: int | None = None) -> tuple[np.ndarray, int]:
    """Share the dimensions evenly among these edges: an edge for each run, and a run's length."""
    if run is None:
        each = max(dim // len(edges), 1)
        run = dim if len(edges) == 1 else min(_RUN, 1 << (each.bit_length() - 1))
    runs = ceil_div(dim, run)
    return edges[(2 * np.arange(runs) + 1) * len(edges) // (2 * runs)].astype(np.uint8), run


@dataclass(frozen=True, eq=False)
class Record(Front):
    """Bit j of Level(v) is 1 where v is at or above dimension j's edge.

    That covers every level table in which a dimension flips at most once: the bits that it
    starts from belong to the IDs. A dimension whose edge is 0 never changes. With a `mask`,
    a feature votes only in the dimensions where its mask has a 1, so its ID is -1, 0 or +1.
    """

    kind: ClassVar[str] = "record"
    norms: ClassVar[tuple[str, ...]] = (LINF, L1, L0)
    votes: ClassVar[bool] = True

    ids: np.ndarray  # a packed hypervector for each feature
    edges: np.ndarray  # uint8, one for each `run` dimensions
    run: int
    bias: np.ndarray  # (dim,) int32
    seed: int | None = None  # set if the IDs are this seed's first rows
    mask: np.ndarray | None = None  # packed like `ids`
    # For `bounds.walk`: the steps that a core has for a row, and the distances that it tries.
    steps: int = 0
    ladder: np.ndarray | None = None  # int64, rising from 1

    def __post_init__(self) -> None:
        check_vectors("IDs", self.ids, self.bias, self.seed)
        if self.mask is not None:
            require(
                self.seed is None
                and (self.mask.shape, self.mask.dtype) == (self.ids.shape, np.uint8),
                "a mask must be packed like the IDs, and seeded IDs have none",
            )
        require(bool(self.steps) == (self.ladder is not None), "a walk needs steps and a ladder")
        if self.ladder is not None:
            limits.check("the steps of a walk", self.steps, len(self.ladder) - 1, MOST_STEPS)
        limits.check("the dimensions that share an edge", self.run, 1, self.dim)
        require(
            self.edges.dtype == np.uint8 and self.edges.shape == (ceil_div(self.dim, self.run),),
            "the level edges do not match the dimension",
        )

    @classmethod
    def seeded(
        cls, features: int, dim: int, *, levels: int = 17, top: int = 255, seed: int = 0
    ) -> "Record":
        """Random IDs, and `levels` level vectors spread over the codes 0 to `top`."""
        limits.check("features times dimension", features * dim, 1, limits.WEIGHTS)
        limits.check("the number of value levels", levels, 2, 256)
        ids = random_rows(seed, np.arange(features), dim)
        return cls(ids, *spread_edges(even_edges(levels, top), dim), tie_break(seed, dim), seed)

    @classmethod
    def of(cls, ids: Any, levels: Any) -> "Record":
        """From an ID for each feature and a level vector for each code from 0.

        Booleans are bound by XOR, and values of +-1 by their product.
        """
        (id_bits, signed), (table, also_signed) = as_bits("IDs", ids), as_bits("levels", levels)
        require(signed == also_signed, "the IDs and the levels must both be bits or both be +-1")
        require(
            id_bits.shape[1] == table.shape[1],
            f"the IDs have {id_bits.shape[1]} dimensions, but the levels have {table.shape[1]}",
        )
        limits.check("the number of level vectors", len(table), 2, 256)
        flipped = table != table[0]
        require(
            (flipped[1:] >= flipped[:-1]).all(),
            "a dimension of the levels may flip only once; circular and random levels do not fit",
        )
        edges = flipped.argmax(axis=0).astype(np.uint8)
        id_bits = id_bits ^ table[0] ^ (edges == 0) ^ signed
        return cls(kernels.pack(id_bits), edges, 1, np.zeros(len(edges), dtype=np.int32))

    @property
    def features(self) -> int:
        return len(self.ids)

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        limits.check("a level's edge", int(self.edges.max()), 0, inputs.top)

    def sizes(self) -> dict[str, int]:
        sizes = {"run": self.run, "seeded": int(self.seed is not None)}
        optional = {"masked": int(self.mask is not None), "steps": self.steps}
        return sizes | {name: size for name, size in optional.items() if size}

    @cached_property
    def dim_edges(self) -> np.ndarray:
        return np.repeat(self.edges, self.run)[: self.dim]

    @cached_property
    def level_edges(self) -> np.ndarray:
        """The codes at which some dimension flips, in order."""
        return np.unique(self.edges[self.edges > 0]).astype(np.int64)

    @cached_property
    def voting(self) -> np.ndarray:
        """(features, dim) uint8: whether a feature has a vote in a sum."""
        if self.mask is None:
            return np.ones((self.features, self.dim), dtype=np.uint8)
        return kernels.unpack(self.mask, self.dim)

    @cached_property
    def voters(self) -> np.ndarray:
        """(dim,) int64: the votes in each sum."""
        if self.mask is None:
            return np.full(self.dim, self.features, dtype=np.int64)
        return self.voting.sum(axis=0, dtype=np.int64)

    @cached_property
    def rises(self) -> np.ndarray:
        """(features, dim) int8: half of what a sum gains when a feature rises past its edge."""
        signs = 1 - 2 * kernels.unpack(self.ids, self.dim).view(np.int8)
        return signs if self.mask is None else signs * self.voting.view(np.int8)

    @cached_property
    def _records(self) -> Records:
        ids = kernels.unpack(self.ids, self.dim)
        if self.mask is None:
            return Records(ids, self.dim_edges, self.bias)
        # A masked sum is the mean of two plain ones, in which the masked votes are opposite.
        twins = np.stack([ids, ids ^ self.voting ^ 1], axis=2).reshape(self.features, -1)
        return Records(twins, self.dim_edges.repeat(2), self.bias.repeat(2))

    def sums(self, codes: np.ndarray) -> np.ndarray:
        sums = self._records.sums(codes)
        return sums if self.mask is None else (sums[:, ::2] + sums[:, 1::2]) >> 1

    def sum_range(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        bias = self.bias.astype(np.int64)
        return bias - self.voters, bias + self.voters

    def lipschitz(self, norm: str, to: str, top: int) -> int:
        """The constant for l1 holds for each crossing of an edge, however far the feature moves."""
        if norm == LINF:
            return self.features * self.lipschitz(L1, to, top)
        sharing = np.bincount(self.dim_edges, minlength=2)[1:]
        return uniform_change(2, int({L0: sharing.sum(), L1: sharing.max()}[norm]), to)

    def edge_steps(self, prototypes: np.ndarray) -> np.ndarray:
        """[k, e, i]: what p_k . z gains when feature i rises past edge e."""
        steps = np.zeros((len(prototypes), len(self.level_edges), self.features), dtype=np.int32)
        for place, edge in enumerate(self.level_edges):
            dims = self.dim_edges == edge
            steps[:, place] = 2 * kernels.dot(
                prototypes[:, dims], self.rises[:, dims], 128 * self.dim
            )
        return steps

    def pair_lipschitz(self, prototypes: np.ndarray, norm: str, top: int) -> np.ndarray | None:
        entries = len(prototypes) * len(self.level_edges) * self.features
        if not 0 < entries <= min(PAIR_WORK // len(prototypes), limits.WEIGHTS):
            return None
        steps = self.edge_steps(prototypes)
        if norm != L0:
            crossing = pair_distances(steps.reshape(len(steps), -1), LINF)
            return crossing * {LINF: self.features, L1: 1}[norm]
        heights = np.cumsum(steps, axis=1, dtype=np.int32)
        upper = np.zeros((len(steps), len(steps)), dtype=np.int64)
        for index, own in enumerate(heights):
            apart = heights[index:] - own
            spans = apart.max(axis=1, initial=0) - apart.min(axis=1, initial=0)
            upper[index, index:] = spans.max(axis=1)
        return (upper + upper.T) * NORM_ONE
