"""The input stream: each row's codes, first in the lowest bits, padded to whole beats."""

import numpy as np

from .. import kernels
from ..base import registry
from ..base.fixed import ceil_div
from .design import Design


def pack_rows(codes: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """The bytes to send, and the offset at which each row ends. A frame may end at any of them."""
    return registry.part(design.shape.encoder, "layout").pack_rows(codes, design)


def pack_evenly(codes: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """`pack_rows` for rows of one length."""
    bits, rows = design.shape.input_bits, len(codes)
    per_beat = design.folding.stream_bits // bits
    size = ceil_div(codes.shape[1], per_beat) * per_beat
    ends = size * bits // 8 * np.arange(1, rows + 1, dtype=np.int64)
    if bits == 1:  # such a core takes a row in a few cycles. Any code above 1 packs as 1.
        packed = np.zeros((rows, size // 8), dtype=np.uint8)
        packed[:, : ceil_div(codes.shape[1], 8)] = np.packbits(codes, axis=1, bitorder="little")
        return packed.reshape(-1), ends
    padded = np.zeros((rows, size), dtype=code_type(bits).newbyteorder("<"))
    padded[:, : codes.shape[1]] = np.minimum(codes, min((1 << bits) - 1, np.iinfo(codes.dtype).max))
    per_byte = max(8 // bits, 1)
    packed = padded.view(np.uint8)[:, ::per_byte]
    for place in range(1, per_byte):
        packed = packed | padded[:, place::per_byte] << np.uint8(place * bits)
    return packed.reshape(-1), ends


def unpack_evenly(packed: np.ndarray, count: int, bits: int) -> np.ndarray:
    """The first `count` codes of each row of bytes."""
    planes = kernels.unpack(np.asarray(packed), count * bits).reshape(-1, count, bits)
    codes = np.ascontiguousarray(kernels.pack(planes)[:, :, : code_type(bits).itemsize])
    return codes.view(code_type(bits).newbyteorder("<"))[:, :, 0]


def code_type(bits: int) -> np.dtype:
    return np.min_scalar_type((1 << bits) - 1)
