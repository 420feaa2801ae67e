"""Where a table lies among rows as people lay them out, with titles, headings and totals."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from ..base import limits
from ..base.errors import InputError
from ..columns import cells
from . import header
from .header import Expected

# Its number in the file, how many empty rows come just before it, and its cells.
Row = tuple[int, int, list[str]]
CAPTION_ROWS = 50  # at most, above a table and below it
_HEADING_ROWS = 5
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
# These are also names, so they count only in a row that is plainly no data.
_STATISTICS = {"avg", "median", "count", "min", "max", "minimum", "maximum", "sd", "std", "std dev"}


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _reach(row: list[str]) -> int:
    if row[-1]:
        return len(row)
    return next((j + 1 for j in range(len(row) - 1, -1, -1) if row[j]), 0)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(("#", "%", "//")) and not cells.is_missing(row[0])


def bare(rows: list[Row]) -> list[Row]:
    return [(line, gap, cells.all_bare(row)) for line, gap, row in rows]


@dataclass
class Layout:
    """What the first rows of a file say about all of it."""

    head: list[Row]  # without padding
    expected: Expected
    notes: list[str] = field(default_factory=list)
    names: list[str] | None = None
    units: list[str] = field(default_factory=list)
    headings: range = range(0)  # in `head`
    start: int = 0  # the first row of data, in `head`

    def __post_init__(self) -> None:
        rows = [row for _, _, row in self.head]
        lower = rows[min(len(rows) // 2, CAPTION_ROWS) :]
        self.width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
        limits.check("the number of columns", self.width, 1, limits.COLUMNS)
        # Separators at the ends of lines do not count.
        self.needed = min(max(map(_reach, lower)), self.width)
        self.usual = Counter([len(row) - row.count("") for row in rows[::-1]]).most_common(1)[0][0]
        self.lower = self._fitting(lower)

    def _fitting(self, rows: list[list[str]]) -> list[list[str]]:
        if set(map(len, rows)) == {self.width}:
            return rows
        return [self._padded(row) for row in rows if self._fits(row)]

    def _fits(self, row: list[str]) -> bool:
        return len(row) >= self.needed and not any(map(cells.bare, row[self.width :]))

    def _padded(self, row: list[str]) -> list[str]:
        return [*row[: self.width], *[""] * (self.width - len(row))]

    def _ragged(self, line: int, row: list[str]) -> InputError:
        message = f"row {line} has {len(row)} columns, but most rows have {self.width}"
        on_top = line <= self.head[min(self.start + _HEADING_ROWS, len(self.head) - 1)][0]
        return InputError(message + "; --skip-rows leaves out rows above the table" * on_top)

    def squared(self, line: int, row: list[str]) -> list[str] | None:
        """A row of another length at the table's width, or None if it is a comment."""
        if not self.expected.text and _is_comment(row):
            return None
        if not self._fits(row):
            raise self._ragged(line, row)
        return self._padded(row)

    def _is_caption(self, row: list[str]) -> bool:
        """A title or a footnote: a few words, not a row of data that was cut short."""
        filled = _filled(row)
        if not filled or (_is_comment(row) and len(row) != self.width):
            return True
        odd = not self.needed - 1 <= len(row) <= self.width or len(row) == 1 < self.needed
        sparse = odd or 2 * len(filled) <= self.usual
        return sparse and not cells.is_number(filled[0]) and sum(map(cells.is_number, filled)) < 2

    def _is_marked_header(self, row: list[str]) -> bool:
        """numpy writes its header as a comment. Between spaces, the mark is a cell of its own."""
        fits = row[0] in ("#", "%") and len(set(row)) == len(row) == self.width + 1
        return fits and row is not self.head[-1][2] and not any(map(cells.is_number, row))

    def _top(self, numeric: list[int]) -> int:
        """The first row that is no title."""
        rows = [row for _, _, row in self.head[:CAPTION_ROWS]]
        for place, row in enumerate(rows):
            is_labelled = len(row) == self.width and cells.loose(row[-1]) in ("label", "class")
            if self.expected.is_header(row) or is_labelled:
                return place
            if self._is_marked_header(row) and not _is_comment(self.head[place + 1][2]):
                return place
            words = header.words_of(row)
            if len(row) == self.width and not any(j in words for j in numeric):
                break
        return next(
            (n for n, row in enumerate(rows[:-1]) if not self._is_caption(row)), len(rows) - 1
        )

    def _first(self, top: int) -> list[str]:
        """The table's first row. R gives its row names no heading."""
        line, _, first = self.head[top]
        if self._is_marked_header(first):
            return first[1:]
        if len(first) == self.needed - 1 and not any(map(cells.is_number, first)):
            keys = [row[0] for _, _, row in self.head[top + 1 :]]
            if len(set(keys)) == len(keys) > 1 and not any("." in key for key in keys):
                return self._padded(["", *first])
        if not self._fits(first):
            raise self._ragged(line, first)
        return self._padded(first)

    def find(self, has_header: bool | None) -> None:
        """Pass any title, and read the headings."""
        head, expected = self.head, self.expected
        columns = list(zip(*self.lower[-header.SAMPLE :], strict=True))
        numeric = [j for j, column in enumerate(columns) if header.holds_numbers(column)]
        top = self.start = self._top(numeric)
        first = self._first(top)
        rows = [first, *self._fitting([row for _, _, row in head[top + 1 :]])]
        # Joined files repeat their header, and the units below it.
        again = {n for n, row in enumerate(rows) if row == first}
        again |= {n + 1 for n in again if n and rows[n + 1 : n + 2] == rows[1:2]}
        body = [row for n, row in enumerate(rows) if n not in again]
        if has_header is None:
            has_header = header.has_header(first, body, head[top][0], expected)
        if has_header:
            if self.width == 1 if expected.text else not header.words_of(first):
                self.notes.append(f"Took row {head[top][0]} as the header, not as data.")
            self._read_headings(top, first, body, [] if expected.text else numeric)
        else:
            top = self.start = self._above_data(top, numeric, body)
        if top:
            self.notes.insert(0, f"Took the table to begin in row {head[top][0]}, below a title.")

    def _above_data(self, top: int, numeric: list[int], body: list[list[str]]) -> int:
        """With no header, what looked like a title may be a row that has few of its values."""
        if self.expected.text:
            return 0
        while top and not _is_comment(row := self.head[top - 1][2]):
            words = header.words_of(row)
            if len(row) != self.width or any(j in words for j in numeric):
                # Many words straight above numbers are a header that does not fit.
                many = len(_filled(row)) > max(2, self.width / 2)
                if many and any(map(cells.is_number, self.head[top][2])):
                    raise self._ragged(self.head[top - 1][0], row)
                break
            if not all(
                self._may_be_value(top, word, [r[j] for r in body]) for j, word in words.items()
            ):
                break
            top -= 1
        return top

    def _may_be_value(self, top: int, word: str, column: list[str]) -> bool:
        """Whether a word just above the row `top` is one of its column's, or one more name."""
        adjoins = self.head[top - 1][0] + 1 == self.head[top][0]
        is_name = adjoins and len(set(column)) == len(column) and " " not in word
        return is_name or word in column or word in self.expected.values

    def _read_headings(
        self, top: int, first: list[str], body: list[list[str]], numeric: list[int]
    ) -> None:
        head, columns = self.head, list(zip(*body, strict=True)) or [()] * self.width
        rows = [[first[0].removeprefix("# "), *first[1:]]]  # numpy writes its header as a comment
        end = top + 1
        for line, gap, row in head[end : min(top + _HEADING_ROWS, len(head) - 1)]:
            padded = self._padded(row)
            if any(row[self.width :]) or header.is_reading(padded, numeric, columns, self.expected):
                break
            self.notes.append(f"Took row {line} for units or headings, not for data.")
            apart = gap or line > head[end - 1][0] + 1  # from details of the export above
            rows = [padded] if apart and not self.expected.is_header(rows[0]) else [*rows, padded]
            end += 1
        above = head[top - 1][2] if top and head[top - 1][0] + 1 == head[top][0] else []
        filled = [j for j, column in enumerate(columns) if 2 * column.count("") < len(body)]
        groups = above if len(above) == self.width and len(_filled(above)) > 1 else None
        self.names = header.names_of(rows, groups, filled, self.expected)
        if len(rows) == 2 and self.names[1:] == rows[0][1:]:
            self.units = [cell.strip("()[] ") for cell in rows[1]]
        self.headings, self.start = range(top, end), end

    def footer(self, last: list[Row]) -> int:
        """How many of the file's `last` rows are totals and footnotes. The first is not."""
        if self.expected.text:
            return 0
        last = bare(last[-CAPTION_ROWS:])
        others = {line: row for line, _, row in [*self.head[self.start :], *last]}
        breaks = [b[0] for a, b in pairwise(last) if b[0] > a[0] + 1]
        # A few rows below an empty one stand apart from the table.
        foot = breaks[-1] if 0 < 2 * len(breaks) < len(last) else math.inf
        for count, (line, _, row) in enumerate(reversed(last[1:])):
            words = _filled(row) or [""]
            apart = line >= foot or len(row) == 1 < self.needed
            is_note = not cells.is_missing(words[0]) and self._is_caption(row)
            is_note &= apart or (len(words) == 1 and " " in words[0] and self.usual > 2)
            word = cells.loose(words[0]).rstrip(":")
            is_total = word in _TOTALS and (self.usual > 2 or apart)
            is_total |= word in _STATISTICS and (apart or 2 < len(words) < self.usual)
            if not (is_note or is_total) or words[0] in self.expected.values:
                return count
            if any(words[0] in other for n, other in others.items() if n != line):
                return count
            self.notes.append(f"Left out row {line}, which begins {words[0][:40]!r}.")
        return max(len(last) - 1, 0)
