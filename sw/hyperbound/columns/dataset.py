"""Rows that were read for a model, with where each came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..base.norms import RMS
from .schema import Schema

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Dataset:
    x: np.ndarray  # rows of features, or texts
    y: np.ndarray | None
    rows: np.ndarray  # the row of the input, from 0, that each row of `x` answers for
    total: int  # rows in the input
    schema: Schema | None = None
    notes: list[str] = field(default_factory=list)  # what was left out or filled in
    files: list[Path] = field(default_factory=list)
    groups: np.ndarray | None = None  # the subject or recording of each row of `x`
    stride: int = 0  # between windows, if the reader slid them over a stream
    kept: np.ndarray | None = None  # a row's length over its recording's, if any was cut or padded

    def __len__(self) -> int:
        return len(self.x)

    def labelled(self) -> "Dataset":
        """Without the windows whose labels are masked. Those have none, but get answers."""
        if self.y is None or not hasattr(self.y, "mask"):
            return self
        known = ~np.ma.getmaskarray(self.y)
        groups, kept = (None if each is None else each[known] for each in (self.groups, self.kept))
        x, y, rows = self.x[known], np.asarray(self.y)[known], self.rows[known]
        return replace(self, x=x, y=y, rows=rows, groups=groups, kept=kept)


def over_recordings(radius: np.ndarray, x: object, norm: str) -> np.ndarray:
    """Distances within the rows of `x`, as distances within the recordings that were cut to them.

    They differ in rms alone: a disturbance may lie wholly in the part that was kept.
    """
    if norm != RMS or not isinstance(x, Dataset) or x.kept is None:
        return radius
    return radius * np.where(x.kept < 1, np.sqrt(x.kept) * (1 - 2.0**-50), 1)


# Also a data frame, a sparse matrix or a torch tensor, which all offer themselves as arrays.
Rows: TypeAlias = "Dataset | ArrayLike"
