"""Products of ternary bytes with no multiplier: bit 0 marks a value that is not zero, and bit 1 a
negative one."""

import numpy as np

from .compiler import compiled
from .intrinsics import aligned, fill, load, store, widen

_LANES = 128
_BLOCK = 127  # votes whose sum fits in a byte


def chunked(signs: np.ndarray) -> np.ndarray:
    """As (chunks, places, codes * _LANES)."""
    places, codes, dim = signs.shape
    signs = np.pad(signs, ((0, 0), (0, 0), (0, -dim % _LANES))).reshape(places, codes, -1, _LANES)
    return aligned(signs.transpose(2, 0, 1, 3)).reshape(-1, places, codes * _LANES)


@compiled()
def windows(
    codes: np.ndarray, sizes: np.ndarray, tables: np.ndarray, bias: np.ndarray, sums: np.ndarray
) -> None:
    places, stride = tables.shape[1:]
    counts = np.empty(len(tables) * _LANES, dtype=np.int32)
    zero, one = fill(np.int8(0), _LANES), fill(np.int8(1), _LANES)
    for row in range(len(codes)):
        text, out, size = codes[row], sums[row], sizes[row]
        counts[:] = 0
        for chunk in range(len(tables)):
            table, at = tables[chunk], chunk * _LANES
            for start in range(0, size, _BLOCK):
                total = zero
                for first in range(start, min(start + _BLOCK, size)):
                    voting, odd = one, zero
                    for place in range(places):
                        code = np.int64(text[np.uint64(first + place)])
                        factor = load(table, place * stride + code * _LANES, _LANES)
                        voting, odd = voting & factor, odd ^ factor
                    total = total + voting - (odd & (voting + voting))
                store(counts, at, load(counts, at, _LANES) + widen(widen(total)))
        for dim in range(len(out)):
            out[dim] = bias[dim] + counts[dim]
