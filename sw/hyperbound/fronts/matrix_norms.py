"""Proven upper bounds on norms of matrices; for integer ones, in units of 1 / NORM_ONE."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .. import kernels
from ..base.fixed import NORM_ONE, norm_from_square
from ..base.norms import L1, L2, LINF

_BITS = 18  # the Gram matrix of 2^16 such whole numbers is still exact in float64
_BLOCK = 16  # rows at a time, so that the roots' many passes stay in the cache
ROUND_UP = 1 + 2.0**-30  # covers the rounding of any sum of up to 2^20 positive terms


def _gram(rows: np.ndarray) -> np.ndarray:
    largest = max(int(rows.max()), -int(rows.min()))
    return kernels.dot(rows, rows, rows.shape[1] * largest**2)


def spectral_norm(matrix: np.ndarray) -> int:
    """An upper bound on the largest singular value.

    The eigenvalue solver only proposes one. The proof is that a Cholesky factorisation of
    bound^2 I - Gram runs to its end after the diagonal is lowered by more than the
    factorisation's worst rounding error, about (n + 1) 2^-53 times the trace.
    """
    return _spectral_norm(matrix.tobytes(), matrix.dtype, matrix.shape)


@lru_cache(maxsize=1)  # a model proves again the norm of the front that it is given
def _spectral_norm(entries: bytes, dtype: np.dtype, shape: tuple[int, ...]) -> int:
    matrix = np.frombuffer(entries, dtype).reshape(shape)
    gram = _gram(matrix if len(matrix) <= matrix.shape[1] else matrix.T).astype(np.float64)
    if not gram.any():
        return 0
    size = len(gram)
    bound = math.ceil(math.sqrt(np.linalg.eigvalsh(gram)[-1]) * NORM_ONE)
    while True:
        square = (bound / NORM_ONE) ** 2
        margin = 8 * (size + 1) * size * 2.0**-53 * square
        try:
            np.linalg.cholesky((square - margin) * np.eye(size) - gram)
        except np.linalg.LinAlgError:
            bound += 1 + (bound >> 16)
        else:
            return bound


def pair_distances(rows: np.ndarray, norm: str) -> np.ndarray:
    """The distance between every two rows in l1, l2 or linf."""
    apart = np.empty((len(rows), len(rows)), dtype=np.int64)
    if norm == L2:
        gram = _gram(rows)
        squares = np.diagonal(gram)
        for at in range(0, len(rows), _BLOCK):
            part = slice(at, at + _BLOCK)
            apart[part] = norm_from_square(squares[part, None] + squares - 2 * gram[part])
        return apart
    ways: dict[str, Any] = {L1: (np.add, np.int64), LINF: (np.maximum, None)}
    combine, total = ways[norm]
    rows = rows.astype(np.int16 if rows.dtype.itemsize == 1 else np.int32)
    for index, row in enumerate(rows):
        later = combine.reduce(np.abs(rows[index:] - row), axis=1, dtype=total)
        apart[index, index:] = apart[index:, index] = later
    apart *= NORM_ONE
    return apart


def real_spectral_norm(matrix: np.ndarray) -> float:
    """Split off whole numbers, whose norm has an exact proof; the rest is below its Frobenius."""
    largest = float(np.abs(matrix).max())
    if largest == 0:
        return 0.0
    bits = min(_BITS, (52 - max(matrix.shape).bit_length()) // 2)
    exponent = math.frexp(largest)[1] - bits
    scaled = np.ldexp(matrix.astype(np.float64), -exponent)
    whole = np.rint(scaled)
    rest = float(np.sqrt(np.square(scaled - whole).sum()))
    return math.ldexp(
        (spectral_norm(whole.astype(np.int32)) / NORM_ONE + rest) * ROUND_UP, exponent
    )
