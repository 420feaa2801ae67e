"""A table as a file held it, before any column is a feature or a label."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..base import limits
from ..base.errors import InputError, require
from . import cells, packed


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (
        ", ".join(repr(name[:60] if isinstance(name, str) else name) for name in names[:most])
        + more
    )


def unmasked(x: Any) -> np.ndarray:
    """`x` as an array. What lies under a mask is no value, so it becomes NaN."""
    if hasattr(x, "recordmask") and np.ma.is_masked(x):
        x = x.astype(np.float64 if x.dtype.kind in "buif" else np.object_).filled(np.nan)
    return np.asarray(x)


def _stored(column: Any) -> np.ndarray:
    values = unmasked(column)
    require(values.ndim == 1, f"a column must hold one value for each row, not {values.shape[1:]}")
    require(values.dtype.kind != "c", "complex numbers are not supported")
    if values.dtype.kind in "buif":
        return values
    # The shortest spelling of a 32-bit float is another number when it is read as a 64-bit one.
    exact = (float(v) if isinstance(v, np.floating) else v for v in values)
    return cells.objects(list(map(cells.spelled, exact)))


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[packed.Stored]  # texts as they were written, with their padding
    names: list[str] | None
    lines: np.ndarray  # the number by which the user finds each row
    decimal: str = ""  # the mark, once it is known
    separator: str = ""  # of a text file
    headings: int = 0  # rows of names and units, in a text file or a sheet
    units: list[str] = field(default_factory=list)  # of each column, from a row of them
    declared: dict[int, list[str]] = field(default_factory=dict)  # categories, by column
    dates: Collection[int] = ()  # the columns that are declared to hold dates
    label: int | None = None  # its column, in a format that fixes it
    numbered: bool = False  # whether the names are a data frame's whole numbers
    notes: list[str] = field(default_factory=list)
    # Empty rows are not held, but they count: each row's place among all, from 0, and their number.
    places: np.ndarray | None = None
    total: int = 0
    _parsed: dict[tuple[int, str], tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Iterable[Any], names: Iterable[Any] | None = None) -> "Table":
        """From columns of any type, with rows counted from 1."""
        arrays = list(map(_stored, columns))
        require(arrays, "the data has no columns")
        header = None if names is None else [cells.text(name) for name in names]
        return cls(arrays, header, np.arange(1, len(arrays[0]) + 1))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def span(self) -> int:
        """The number of rows, with the empty ones."""
        return self.total or len(self)

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int64) if self.places is None else self.places

    def first(self, limit: int | None) -> "Table":
        if limit is None or limit >= self.span:
            return self
        kept = slice(int(np.searchsorted(self.rows, limit)))
        columns = [packed.unpacked(column)[kept] for column in self.columns]
        lines, places = self.lines[kept], self.rows[kept]
        return replace(self, columns=columns, lines=lines, places=places, total=limit, _parsed={})

    def without_numbering(self) -> "Table":
        """A data frame counts its columns from 0 when they have no names."""
        counts = self.numbered and self.names == list(map(str, range(self.width)))
        return replace(self, names=None) if counts else self

    def with_empty_rows(self) -> "Table":
        if len(self) == self.span:
            return self
        size = 8 * self.width
        limits.check_unpacked("its empty rows", size * self.span, size * len(self))
        columns = [np.full(self.span, "", dtype=np.object_) for _ in self.columns]
        for column, stored in zip(columns, self.columns, strict=True):
            column[self.rows] = packed.unpacked(stored)
        lines = np.interp(np.arange(self.span), self.rows, self.lines).astype(np.int64)
        return replace(self, columns=columns, lines=lines, places=None, _parsed={})

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def title(self, column: int) -> str:
        """A column, as messages name it."""
        name = self.name(column)
        return f"column {column + 1}" + (f" ({name!r})" if name else "")

    def at(self, row: int, column: int) -> str:
        return f"row {self.lines[row]}, {self.title(column)}"

    def is_written(self, column: int) -> bool:
        return packed.is_written(self.columns[column])

    def verbatim(self, column: int) -> np.ndarray:
        values = packed.unpacked(self.columns[column])
        return values if values.dtype.kind == "O" else self.text(column)

    def text(self, column: int) -> np.ndarray:
        """The cells without their padding."""
        values = packed.unpacked(self.columns[column])
        if values.dtype.kind == "O":
            bare = {cell: cells.bare(cell) for cell in set(values.tolist())}
            return cells.objects(list(map(bare.__getitem__, values.tolist())))
        distinct, places = np.unique(values, return_inverse=True)
        return cells.texts(distinct)[places]

    def values(self, column: int) -> np.ndarray:
        """Numbers if the file held them as such, and otherwise `text`."""
        return (
            self.text(column) if self.is_written(column) else packed.unpacked(self.columns[column])
        )

    def numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The values with NaN where there is none, and where the column holds text."""
        key = (column, self.decimal or ".")
        if key not in self._parsed:
            self._parsed[key] = packed.numbers(self.columns[column], key[1], self.width)
        return self._parsed[key]

    def locate(self, names: Sequence[str]) -> list[int | None]:
        """The column of each name, exactly or else with no regard to case and spacing."""
        header = self.names or []
        counts = Counter(header)
        exact = {name: place for place, name in enumerate(header)}
        others = Counter(cells.loose(name) for name in set(header) - set(names))
        near = {cells.loose(name): exact[name] for name in set(header) - set(names)}
        places: list[int | None] = []
        for name in names:
            form = cells.loose(name)
            place = exact.get(name, near[form] if others[form] == 1 else None)
            if place is not None and counts[header[place]] > 1:
                raise InputError(f"{counts[header[place]]} columns are named {name!r}; rename them")
            places.append(place)
        return places

    def find(self, column: str | int) -> int:
        """The column that an option names. A name comes before a number."""
        place = self.locate([column])[0] if isinstance(column, str) else None
        if place is not None:
            return place
        position = {"first": "1", "last": "-1"}.get(str(column), str(column))
        if re.fullmatch(r"-?\d{1,9}", position) and abs(int(position)) <= self.width:
            return int(position) % self.width if int(position) <= 0 else int(position) - 1
        has = f"columns {listed(self.names)}" if self.names else f"{self.width} unnamed columns"
        raise InputError(f"there is no column {column!r}; the table has {has}")

    def find_all(self, columns: Iterable[str | int]) -> list[int]:
        """As `find`; "a,b" is two columns unless one has that name."""
        places: list[int] = []
        for column in columns:
            several = isinstance(column, str) and self.locate([column])[0] is None
            places += map(self.find, str(column).split(",") if several else [column])
        return places
