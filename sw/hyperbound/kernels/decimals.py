"""Decimal numbers in text as floats. Both forms give the nearest float, so they agree."""

import sys
from contextlib import suppress

import numpy as np

from .dispatch import usable

_WORTH_A_CALL, _WORTH_LOADING = 2**12, 2**23  # characters


def floats(text: str, separator: str, coming: int = 0) -> np.ndarray:
    """The numbers between the separators of an ASCII text, or ValueError.

    `coming` is about how many characters the caller has in all.
    """
    loads = max(len(text), coming) > _WORTH_LOADING or "pyarrow.compute" in sys.modules
    if loads and len(text) > _WORTH_A_CALL and " " not in text and usable("pyarrow"):
        with suppress(ValueError, ImportError):
            return _by_arrow(text.encode(), separator.encode())
    return np.loadtxt([text], delimiter=separator, comments=None, ndmin=1)


def _by_arrow(text: bytes, separator: bytes) -> np.ndarray:
    """Two to five times sooner than numpy, the more so the more digits there are."""
    import pyarrow

    marks = np.flatnonzero(np.frombuffer(text, dtype=np.uint8) == separator[0])
    ends = np.concatenate([[0], marks - np.arange(len(marks)), [len(text) - len(marks)]])
    parts = ends.astype(np.int64, copy=False), text.translate(None, separator)
    buffers = [None, *map(pyarrow.py_buffer, parts)]
    values = pyarrow.Array.from_buffers(pyarrow.large_string(), len(ends) - 1, buffers)
    return np.frombuffer(values.cast("double").buffers()[1], np.float64, len(values)).copy()
