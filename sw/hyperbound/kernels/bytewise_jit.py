"""The compiled forms of `bytewise`."""

import numpy as np

from .compiler import compiled

_BYTES_IN_A_WORD = 256  # signed bytes whose sum fits in 16 bits
_PRODUCTS_IN_32_BITS = 2**16


@compiled()
def byte_sums(rows: np.ndarray) -> np.ndarray:
    out, part = np.zeros(rows.shape[1], dtype=np.int32), np.empty(rows.shape[1], dtype=np.int16)
    for first in range(0, len(rows), _BYTES_IN_A_WORD):
        part[:] = 0
        for row in rows[first : first + _BYTES_IN_A_WORD]:
            for column in range(len(part)):
                part[column] += row[column]
        for column in range(len(part)):
            out[column] += part[column]
    return out


@compiled()
def byte_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    out, step = np.zeros(len(a), dtype=np.int64), _PRODUCTS_IN_32_BITS
    for row in range(len(a)):
        for first in range(0, a.shape[1], step):
            x, y, part = a[row, first : first + step], b[row, first : first + step], np.int32(0)
            for column in range(len(x)):
                part = np.int32(part + x[column] * y[column])
            out[row] += part
    return out


@compiled()
def byte_products(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> tuple[int, int]:
    most_a = most_b = np.uint8(0)
    for row in range(len(out)):
        left, right, product = a[row % len(a)], b[row % len(b)], out[row]
        for column in range(len(product)):
            x, y = left[column], right[column]  # to read them again after the store would stall
            product[column] = x * y
            most_a, most_b = max(most_a, np.uint8(abs(x))), max(most_b, np.uint8(abs(y)))
    return int(most_a), int(most_b)


@compiled()
def word_products(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, int, int]:
    out, x, y = np.empty(a.size, dtype=np.int64), a.reshape(-1), b.reshape(-1)
    most_a = most_b = np.uint64(0)
    for place in range(len(out)):
        out[place] = x[place] * y[place]
        most_a = max(most_a, np.uint64(abs(x[place])))
        most_b = max(most_b, np.uint64(abs(y[place])))
    return out.reshape(a.shape), most_a, most_b  # type: ignore[return-value]


@compiled()
def add_words(total: np.ndarray, vector: np.ndarray) -> int:
    """Add `vector` to `total`, and give its magnitude."""
    most = np.uint64(0)
    for place in range(len(total)):
        total[place] += vector[place]
        most = max(most, np.uint64(abs(vector[place])))
    return most  # type: ignore[return-value]
