"""Binary spatter codes: bind by XOR, bundle by majority, compare by Hamming distance."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .. import kernels
from ..base.errors import InputError, require
from ..base.fixed import ceil_div
from .arguments import from_tensor, is_tensor
from .compact import handed_out
from .space import Items, Space

_BLOCK_BITS = 2**21  # unpacked at a time


class BSC(Space):
    """A single vector is a `bitarray`. A batch is a uint8 matrix, eight bits to a byte with the
    first in the lowest place. A row of a batch, a list of single vectors, an array of booleans and
    torchhd's `BSCTensor` are accepted too."""

    def _array(self, vectors: Any) -> np.ndarray:
        size = ceil_div(self.dim, 8)
        if is_tensor(vectors):
            vectors = from_tensor(vectors, "BSC")
            if vectors.dtype != np.uint8 or vectors.shape[-1:] != (size,):
                return self._packed(vectors)
        if not isinstance(vectors, np.ndarray):
            return self._gathered(vectors)
        if vectors.dtype == np.bool_:
            return self._packed(vectors)
        if vectors.dtype != np.uint8 or vectors.shape[-1:] != (size,):
            raise InputError(
                f"vectors of dimension {self.dim:,} are uint8 rows of {size:,} packed bytes, not "
                f"{vectors.dtype} of shape {vectors.shape}; `pack` makes them from zeros and ones"
            )
        if self.dim % 8:
            last = vectors.item(-1) if vectors.size == size else vectors[..., -1].max(initial=0)
            if int(last) >> self.dim % 8:
                raise InputError(f"the vectors have bits beyond dimension {self.dim:,}")
        return vectors

    def _gathered(self, vectors: Any) -> np.ndarray:
        if isinstance(vectors, tuple) and not vectors:
            return np.zeros((0, ceil_div(self.dim, 8)), dtype=np.uint8)
        from bitarray import bitarray  # a board has none, and needs only batches

        if isinstance(vectors, bitarray):
            if len(vectors) != self.dim:
                raise InputError(f"the vector has dimension {len(vectors):,}, not {self.dim:,}")
            content = bitarray(vectors, endian="little").tobytes()
            return np.frombuffer(content, dtype=np.uint8)
        if not isinstance(vectors, Iterable) or isinstance(vectors, str):
            kind = type(vectors).__name__
            raise InputError(f"a BSC vector is a bitarray, not {kind}; see `pack` for other bits")
        return np.concatenate([self._gathered(()), *(self.rows(vector)[0] for vector in vectors)])

    def _result(self, vectors: np.ndarray) -> Any:
        if vectors.ndim > 1:
            return vectors
        from bitarray import bitarray

        vector = bitarray(endian="little")
        vector.frombytes(vectors.tobytes())
        return vector[: self.dim]

    def _from_packed(self, packed: np.ndarray) -> np.ndarray:
        return packed

    def items(self, vectors: Any = ()) -> "HammingItems":
        return HammingItems(self, vectors)

    def pack(self, bits: Any) -> Any:
        """A vector from `dim` zeros and ones, or a batch from rows of them."""
        bits = from_tensor(bits) if is_tensor(bits) else np.asarray(bits)
        return self._result(self._packed(bits))

    def _packed(self, bits: np.ndarray) -> np.ndarray:
        require(
            bits.shape[-1:] == (self.dim,),
            f"the bits must be rows of dimension {self.dim:,}, not of shape {bits.shape}",
        )
        if bits.dtype != np.bool_:
            require(((bits == 0) | (bits == 1)).all(), "the bits must be zeros and ones")
        return kernels.pack(bits.astype(bool, copy=False))

    def unpack(self, vectors: Any) -> np.ndarray:
        """The zeros and ones, as integers."""
        return handed_out(kernels.unpack(self._array(vectors), self.dim))

    def bind(self, a: Any, b: Any, *more: Any) -> Any:
        """XOR. The result resembles no operand, and binding with one key keeps all distances."""
        operands, _ = self._operands(a, b, *more)
        return self._result(reduce(np.bitwise_xor, operands))

    def unbind(self, bound: Any, key: Any) -> Any:
        """XOR is its own inverse."""
        return self.bind(bound, key)

    def _rotated(self, vectors: np.ndarray, shift: int) -> np.ndarray:
        rows = vectors.reshape(-1, vectors.shape[-1])
        rotated = np.zeros(rows.shape, dtype=np.uint8)
        for places in (shift, shift - self.dim):
            _move(rows, places, rotated)
        rotated[:, -1] &= np.uint8(0xFF >> (-self.dim % 8))
        return rotated.reshape(vectors.shape)

    def counts(self, vectors: Any) -> np.ndarray:
        """How many of the vectors have each bit set, over the last axis of the batch, as int64."""
        rows = self._array(vectors)
        rows = np.moveaxis(rows, -2, 0) if rows.ndim > 2 else np.atleast_2d(rows)
        total = np.zeros((*rows.shape[1:-1], self.dim), dtype=np.int64)
        step = min(max(_BLOCK_BITS // max(total.size, 1), 1), 255)  # so that counts fit in bytes
        for start in range(0, len(rows), step):
            total += kernels.unpack(rows[start : start + step], self.dim).sum(0, dtype=np.uint8)
        return total

    def _bundle(self, vectors: np.ndarray) -> Any:
        return self._result(self.majority(vectors))

    def votes(self, rows: np.ndarray) -> np.ndarray:
        return 1 - 2 * kernels.unpack(rows, self.dim).view(np.int8)

    def from_votes(self, sums: np.ndarray) -> Any:
        return self._result(kernels.pack(self._settled(sums < 0, sums == 0)))

    def majority(self, rows: np.ndarray) -> np.ndarray:
        """`bundle`, from a batch to a packed row."""
        counts, (half, odd) = self.counts(rows), divmod(rows.shape[-2], 2)
        won = counts > half
        return kernels.pack(won if odd else self._settled(won, counts == half))

    def distance(self, a: Any, b: Any) -> Any:
        """The number of differing bits, from each of `a` to each of `b`."""
        return self._each_to_each(a, b, kernels.hamming)

    def similarity(self, a: Any, b: Any) -> Any:
        """1 - 2 distance / dim: 1 for equal vectors, near 0 for unrelated ones."""
        return (self.dim - 2 * self.distance(a, b)) / self.dim


def _move(rows: np.ndarray, places: int, out: np.ndarray) -> None:
    """OR packed rows into `out`, each bit moved up by `places`, or down if that is negative."""
    size, (whole_bytes, bits) = rows.shape[1], divmod(places, 8)
    for spills in range(1 + (bits > 0)):  # a byte's high bits land on the byte after its low ones
        up = whole_bytes + spills
        first, last = max(up, 0), min(size + up, size)
        if first < last:
            part = rows[:, first - up : last - up]
            # numpy multiplies bytes ten times sooner than it shifts them up.
            out[:, first:last] |= (
                part >> np.uint8(8 - bits) if spills else part * np.uint8(1 << bits)
            )


class HammingItems(Items):
    """Scores and thresholds are Hamming distances: whole numbers, the lower the nearer."""

    @cached_property
    def _layout(self) -> kernels.BitRows:
        return kernels.BitRows(self._vectors)

    def expect(self, queries: int) -> None:
        """Say that this many queries are coming, in several calls. It changes only the speed."""
        self._layout.expect(queries)

    def _best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if not self._layout.keeps_best(len(queries), k):
            return super()._best(queries, k)
        found = self._layout.nearest(queries, k)
        return found[0], found[1]

    def _costs(self, queries: np.ndarray) -> np.ndarray:
        return self._layout.distances(queries)

    def _cost_limits(self, thresholds: np.ndarray) -> np.ndarray:
        require(thresholds.dtype.kind in "iu", "a BSC threshold is a whole number of bits")
        return np.clip(thresholds.astype(np.int64), -1, self.space.dim).astype(np.int32)

    def _scores(self, costs: np.ndarray) -> np.ndarray:
        return costs.astype(np.int64)
