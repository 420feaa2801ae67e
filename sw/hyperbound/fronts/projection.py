"""The projection front: z = W x + b with W in {-1, 0, 1}."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from .. import kernels
from ..base import limits
from ..base.errors import require
from ..base.fixed import NORM_ONE, ceil_div, norm_from_square
from ..base.norms import DUAL, L0, L1, L2, LINF
from ..inputs import Inputs
from . import Front
from .matrix_norms import pair_distances, spectral_norm


@dataclass(frozen=True, eq=False)
class Projection(Front):
    kind: ClassVar[str] = "projection"
    norms: ClassVar[tuple[str, ...]] = (L2, LINF, L1, L0)
    most_bits: ClassVar[int] = 16

    weights: np.ndarray  # (dim, features) int8
    bias: np.ndarray  # (dim,) int32
    spectral: int  # a proven upper bound on the l2 operator norm, in units of 1 / NORM_ONE

    def __post_init__(self) -> None:
        require(self.weights.dtype == np.int8 and self.weights.ndim == 2, "W must be int8 rows")
        limits.check("features times dimension", self.weights.size, 1, limits.WEIGHTS)
        require(self.weights.min() >= -1 and self.weights.max() <= 1, "W must hold -1, 0 and 1")
        require(self.bias.shape == self.weights.shape[:1], "each row of W must have one bias")

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray) -> "Projection":
        require(np.isin(weights, (-1, 0, 1)).all(), "W must hold -1, 0 and 1")
        weights = np.ascontiguousarray(weights, dtype=np.int8)
        return cls(weights, np.asarray(bias).astype(np.int32), spectral_norm(weights))

    @property
    def features(self) -> int:
        return self.weights.shape[1]

    def check(self, inputs: Inputs) -> None:
        if inputs.bits > 8:
            limits.check("the number of 16-bit features", self.features, 1, limits.WIDE_FEATURES)
        super().check(inputs)

    def proven(self) -> "Projection":
        norm = spectral_norm(self.weights)
        return self if norm == self.spectral else replace(self, spectral=norm)

    @cached_property
    def _matrix(self) -> kernels.Matrix:
        return kernels.Matrix(self.weights, self.bias)

    def sums(self, codes: np.ndarray) -> np.ndarray:
        return self._matrix.times(codes)

    def sum_range(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        falling = (self.weights < 0).sum(axis=1, dtype=np.int64)
        rising = (self.weights > 0).sum(axis=1, dtype=np.int64)
        return self.bias - top * falling, self.bias + top * rising

    def lipschitz(self, norm: str, to: str, top: int) -> int:
        if norm == L0:
            return top * self.lipschitz(L1, to, top)
        used = self.weights != 0
        rows, columns = used.sum(axis=1, dtype=np.int64), used.sum(axis=0, dtype=np.int64)

        def root(square: int) -> int:
            return int(norm_from_square(int(square)))

        def spread(constant: int, count: int) -> int:
            """A change of norm over `count` terms costs the square root of `count`."""
            return ceil_div(constant * root(count), NORM_ONE)

        linf_to_l2 = min(spread(self.spectral, self.features), root((rows * rows).sum()))
        return {
            (L2, L2): self.spectral,
            (L2, L1): min(spread(self.spectral, self.dim), root((columns * columns).sum())),
            (L2, LINF): root(rows.max()),
            (L1, L2): root(columns.max()),
            (L1, L1): int(columns.max()) * NORM_ONE,
            (L1, LINF): int(used.any()) * NORM_ONE,
            (LINF, L2): linf_to_l2,
            (LINF, L1): min(int(rows.sum()) * NORM_ONE, spread(linf_to_l2, self.dim)),
            (LINF, LINF): int(rows.max()) * NORM_ONE,
        }[norm, to]

    def pair_lipschitz(self, prototypes: np.ndarray, norm: str, top: int) -> np.ndarray:
        if norm == L0:
            return top * self.pair_lipschitz(prototypes, L1, top)
        return pair_distances(self.images(prototypes), DUAL[norm])

    def images(self, prototypes: np.ndarray) -> np.ndarray:
        """W' p: what a move of one code in each feature adds to p . z."""
        return kernels.dot(prototypes, self.weights.T, 128 * self.dim)
