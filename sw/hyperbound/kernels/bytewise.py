"""Sums and products of MAP vectors: int8 in most batches, and int64 when they are single."""

from collections.abc import Sequence

import numpy as np

from .dispatch import loops, read_only, tuned
from .products import magnitude

_BYTES_PER_SECOND, _DOTS_PER_SECOND = 5e9, 1e9  # of the plain forms
_BRIEF = 2e-5  # seconds: below this, a call's own cost is most of it
_FEW = 8  # rows


def _tuned(*operands: np.ndarray) -> bool:
    seconds = max(operands[0].nbytes, operands[-1].nbytes) / _BYTES_PER_SECOND
    return tuned(seconds, _BRIEF) and all(rows.flags.c_contiguous for rows in operands)


def byte_sums(rows: np.ndarray) -> np.ndarray:
    """The sum of each column of fewer than 2^24 rows, as int32."""
    if _tuned(rows):
        return loops("bytewise").byte_sums(rows)
    step = 127 // max(magnitude(rows), 1) if len(rows) > _FEW else 0
    if step > _FEW:  # numpy adds bytes several times sooner than it widens them
        starts = range(0, len(rows), step)
        rows = np.array([rows[at : at + step].sum(axis=0, dtype=np.int8) for at in starts])
    return rows.sum(axis=0, dtype=np.int32)


def byte_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot products of two int8 arrays of one shape along the last axis, as int64."""
    if a.shape == b.shape and tuned(a.size / _DOTS_PER_SECOND):
        first = read_only(a).reshape(-1, a.shape[-1])
        second = first if b is a else read_only(b).reshape(first.shape)
        return loops("bytewise").byte_dots(first, second).reshape(a.shape[:-1])
    return np.einsum("...i,...i", a, b, dtype=np.int64)


def byte_products(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, int, int]:
    """a * b, wrapped to int8, and the `magnitude` of each. Either may be a single row."""
    fit = a.shape[1] == b.shape[1] and min(len(a), len(b)) in (1, max(len(a), len(b), 1))
    if fit and _tuned(a, b):
        out = np.empty((max(len(a), len(b)), a.shape[1]), dtype=np.int8)  # numba's has small pages
        most_a, most_b = loops("bytewise").byte_products(a, b, out)
        return out, most_a, most_b
    return a * b, magnitude(a), magnitude(b)


def word_products(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, int, int]:
    """`byte_products` for int64 rows."""
    if a.shape == b.shape and _tuned(a, b):
        return loops("bytewise").word_products(a, b)
    return a * b, magnitude(a), magnitude(b)


def word_sums(vectors: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """The sum of int64 vectors of one length, wrapped, and their `magnitude`."""
    if tuned(len(vectors) * vectors[0].nbytes / _BYTES_PER_SECOND):
        total, add = np.zeros(len(vectors[0]), dtype=np.int64), loops("bytewise").add_words
        return total, max(add(total, np.ascontiguousarray(each)) for each in vectors)
    rows = np.array(vectors)
    return rows.sum(axis=0), magnitude(rows)
