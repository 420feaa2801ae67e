"""A file's column as one string. That takes a tenth of the memory of its cells, and numpy turns it
into numbers in one call."""

from collections.abc import Sequence
from functools import reduce
from operator import iconcat

import numpy as np

from .. import kernels
from . import cells

Stored = np.ndarray | str  # numbers, objects that are all str, or cells joined by _JOINT
_JOINT = "\x1f"
_DIGITS = f"0123456789{_JOINT}".encode()
_SIGNS = b".+-eE "


def block_rows(width: int) -> int:
    """So many rows stay in the processor's cache, and seldom wake the garbage collector."""
    return min(max(2**15 // width, 64), 192)


class Packer:
    """Takes rows of one length, a block at a time, and gives their columns."""

    def __init__(self, width: int) -> None:
        self.pieces: list[list[str | list[str]]] = [[] for _ in range(width)]

    def add(self, rows: Sequence[Sequence[str]]) -> None:
        flat: list[str] = reduce(iconcat, rows, [])
        for place, pieces in enumerate(self.pieces if rows else ()):
            column = flat[place :: len(self.pieces)]
            joined = _JOINT.join(column)
            pieces.append(joined if joined.count(_JOINT) < len(column) else column)

    def columns(self) -> list[Stored]:
        columns: list[Stored] = []
        for pieces in self.pieces:
            joined = [piece for piece in pieces if isinstance(piece, str)]
            if len(joined) == len(pieces):
                columns.append(_JOINT.join(joined))
            else:  # a cell holds the joint itself
                parts = (p.split(_JOINT) if isinstance(p, str) else p for p in pieces)
                columns.append(cells.objects([cell for part in parts for cell in part]))
            pieces.clear()
        return columns


def is_written(column: Stored) -> bool:
    return isinstance(column, str) or column.dtype.kind == "O"


def unpacked(column: Stored) -> np.ndarray:
    return cells.objects(column.split(_JOINT)) if isinstance(column, str) else column


def concatenated(parts: Sequence[Stored]) -> Stored:
    """One column after another."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts):
        return _JOINT.join(texts)
    arrays = list(map(unpacked, parts))
    if any(map(is_written, arrays)):
        arrays = [part if is_written(part) else cells.texts(part) for part in arrays]
    return np.concatenate(arrays)


def joined(column: Stored) -> str:
    """Every cell, for a search. A long text that many cells share comes once."""
    return column if isinstance(column, str) else _JOINT.join(dict.fromkeys(column.tolist()))


def is_empty(column: Stored) -> bool:
    return is_written(column) and not cells.bare(joined(column))  # the joint is white space


def first_cells(column: Stored, most: int) -> list[str]:
    return joined(column).split(_JOINT, most)[:most]


def _plain_numbers(column: str, decimal: str, width: int) -> np.ndarray | None:
    """The values, if every cell is digits with at most a sign, the mark and an exponent."""
    if not column.isascii() or (decimal == "," and "." in column):
        return None
    column = column.replace(decimal, ".")
    rest = column.encode().translate(None, _DIGITS)
    if rest.translate(None, _SIGNS) or not column.strip():
        return None
    if not rest and 2 * _JOINT not in f"{_JOINT}{column}{_JOINT}":
        whole = np.fromstring(column, np.uint64, sep=_JOINT)  # six times sooner than floats
        if whole.max() < 2**31:  # what is too large for a board's C library stops at its largest
            return whole.astype(np.uint8 if whole.max() < 256 else np.float64)
    try:
        return kernels.floats(column, _JOINT, width * len(column))
    except ValueError:
        return None


def numbers(column: Stored, decimal: str, width: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """A column's values with NaN where there is none, and where it holds text. `width` is its
    table's, and changes only the speed."""
    values = _plain_numbers(column, decimal, width) if isinstance(column, str) else column
    if values is None or values.dtype.kind == "O":
        return cells.numbers(unpacked(column).tolist(), decimal)
    return values, np.zeros(len(values), dtype=np.bool_)
