"""Which rows at the top of a table are headings, and the names that they give its columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from ..base.errors import InputError
from ..columns import cells

LABEL_NAMES = {"label", "labels", "class", "target", "y", "category", "outcome", "diagnosis"}
TEXT_NAMES = {
    *("text", "texts", "sentence", "sentences", "message", "review", "content", "document"),
    *("sequence", "tweet", "utterance"),
}
# What a logger writes in place of a reading. A row of these is data, and no row of units.
_FAILURES = {"err", "error", "fail", "failed", "invalid", "missing", "nodata", "ovf", "timeout"}
SAMPLE = 40  # rows that decide whether a column holds numbers
_FEW = 4  # rows enough for a first row that is like no other to stand out
_MANY = 20


@dataclass(frozen=True)
class Expected:
    """What a model, if there is one, leads us to expect of a file."""

    names: Sequence[str] = ()
    values: Collection[str] = ()  # its classes and categories
    text: bool = False  # sentences
    features: int | None = None  # None in training
    widths: Collection[int] = ()  # of the tables that it takes by position
    decimal: str = ""
    separator: str = ""
    skipped: int = 0  # rows above the training table
    headings: int = 0  # its rows of names and units
    adapting: bool = False  # whether the rows are to teach it

    @cached_property
    def _forms(self) -> set[str]:
        return set(map(cells.by_value, self.names))

    def named_in(self, row: Sequence[str]) -> int:
        """How many of the names this row holds."""
        return len(self._forms & set(map(cells.by_value, set(row)))) if self.names else 0

    def is_header(self, row: Sequence[str]) -> bool:
        return self.named_in(row) > 0.8 * len(self._forms)


def holds_numbers(column: Sequence[str]) -> bool:
    """The last cell breaks a tie, since the first few may be headings."""
    if all(map(str.isdecimal, column[-SAMPLE:])):  # as pixels are, in thousands of columns
        return len(column) > 0
    filled = [cell for cell in column[-SAMPLE:] if not cells.is_missing(cell)]
    return 2 * sum(map(cells.is_number, filled + filled[-1:])) > len(filled) + 1


def words_of(row: Sequence[str]) -> dict[int, str]:
    """The cells that are neither numbers nor missing, by their column."""
    return {j: c for j, c in enumerate(row) if not (cells.is_number(c) or cells.is_missing(c))}


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    cell, counts = cells.loose(cell), Counter(map(cells.loose, column))
    singles = sum(count == 1 for count in counts.values())
    return cell not in counts and len(column) >= _FEW and _MANY * singles <= len(column)


def _is_scale(first: Sequence[str], columns: Sequence[Sequence[str]], numeric: list[int]) -> bool:
    """Whether the numbers rise or fall along the row, far from those below, as wavelengths do."""
    places = [j for j in numeric if cells.is_number(first[j])]
    values = [cells.either_number(first[j]) for j in places]
    steps = Counter(b > a for a, b in pairwise(values) if a != b)
    if (
        len(places) < 3
        or len(columns[0]) < _FEW
        or max(steps.values(), default=0) < max(len(places) - 2, 2)
    ):
        return False
    far = 0
    for j, value in zip(places, values, strict=True):
        below = [cells.either_number(cell) for cell in columns[j] if cells.is_number(cell)]
        low, high = min(below), max(below)
        far += not 3 * low - 2 * high <= value <= 3 * high - 2 * low
    return far > 0.7 * len(places)


def _doubt(line: int, reason: str) -> InputError:
    return InputError(
        f"row {line} may be a header or data, since {reason}; say which with --header or "
        "--no-header, or leave rows above the table out with --skip-rows"
    )


def _heads_texts(
    first: list[str], columns: Sequence[Sequence[str]], line: int, expected: Expected
) -> bool:
    filled = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell]
    if any(cell in expected.values or cells.is_number(cell) for cell, _ in filled):
        return False
    if any(cells.loose(cell) in {*LABEL_NAMES, *TEXT_NAMES} - {"y"} for cell, _ in filled):
        return not any(cell in column[_FEW:] for cell, column in filled) or len(filled) > 1
    no_class = any(_stands_out(cell, column) for cell, column in filled)
    no_sentence = any(
        " " not in cell and len(column) >= _FEW and all(" " in text for text in column if text)
        for cell, column in filled
    )
    if no_class and no_sentence:
        return True
    if no_class or (no_sentence and len(filled) == 1):
        raise _doubt(line, "it is unlike the rows below it")
    return False


def _are_failures(row: Sequence[str], numeric: list[int]) -> bool:
    return all(row[j].lower() in _FAILURES or cells.is_missing(row[j]) for j in numeric)


def has_header(first: list[str], body: list[list[str]], line: int, expected: Expected) -> bool:
    columns = list(zip(*body, strict=True)) or [() for _ in first]
    words = words_of(first)
    new = {j: cell for j, cell in words.items() if cell not in expected.values}
    new = {j: cell for j, cell in new.items() if cell not in columns[j][_FEW:]}
    named = {cells.loose(cell) for cell in new.values()}
    if expected.text:
        return _heads_texts(first, columns, line, expected)
    if named & {*LABEL_NAMES, *map(cells.loose, expected.names)} - {"y"}:
        return True
    if expected.is_header(first):  # the model's names are numbers
        usual = all(cell in column for cell, column in zip(first, columns, strict=True))
        if not usual and (body or len(first) > 3):
            return True
        raise _doubt(line, "it holds the names of the model's columns")

    new = {j: cell for j, cell in new.items() if cell not in columns[j]}
    numeric = [j for j, column in enumerate(columns) if holds_numbers(column)]
    figures = [cell for cell in first if cells.is_number(cell)]
    if not figures and not numeric:
        return 2 * len(new) > len(first)
    # Data frames number their columns when they have no names.
    counting = any(figures == [str(n + i) for i in range(len(figures))] for n in (0, 1))
    if over_numbers := [j for j in numeric if j in words]:
        if not figures and len(numeric) > 1 and _are_failures(first, numeric):
            return False
        if counting or len(over_numbers) > len(figures):
            return True
        raise _doubt(line, f"{first[over_numbers[0]]!r} stands above numbers")
    if expected.names and not counting and not any(map(cells.is_number, expected.names)):
        return False  # this model's header is words
    is_scale = _is_scale(first, columns, numeric)
    if any(_stands_out(cell, columns[j]) for j, cell in new.items()):
        if figures and (is_scale or (counting and len(figures) >= 3)):
            return True
        if figures:
            raise _doubt(line, "it holds a word that no other row has")
    if counting and len(figures) >= 3 and not words and body:
        fractional = [j for j in numeric if any("." in c or "," in c for c in columns[j])]
        if len(figures) >= 8 or (len(fractional) >= 2 and len(body) >= _MANY):
            return True
        if len(body) >= _MANY or len(fractional) >= 2:
            raise _doubt(line, "it counts the columns")
    if is_scale and (len(body) >= _MANY // 2 or expected.features is None):
        raise _doubt(line, "its numbers run in order, far from those below them")
    return False


def is_reading(
    row: Sequence[str], numeric: list[int], columns: Sequence[Sequence[str]], expected: Expected
) -> bool:
    """Whether a row is data, though it may be bad data. If not, it is units or more headings."""
    words = words_of(row)
    if not numeric:  # among categories, headings are words that no row has
        new = [j for j, word in words.items() if word not in expected.values]
        return len(new) < max(len(row), 3) or not all(
            _stands_out(row[j], columns[j][1:]) for j in new
        )
    if not any(j in words for j in numeric):
        # A dash stands for no unit as well as for no value. Training has no answers to misplace.
        dashes = not words and all(row[j] == "-" for j in numeric)
        may_be_units = expected.features is None or expected.headings > 1
        return not (dashes and may_be_units) or any("-" in columns[j][1:] for j in numeric)
    if any(cells.is_number(row[j]) and row[j] != "1" for j in numeric):  # 1 is also a unit
        return True
    return _are_failures(row, numeric) or any(
        word in columns[j][_FEW:] or (j not in numeric and word in expected.values)
        for j, word in words.items()
    )


def _spanned(left: str, heading: str) -> str:
    """A heading reaches over the empty cells to its right."""
    return heading or left


def names_of(
    headings: list[list[str]], above: list[str] | None, filled: list[int], expected: Expected
) -> list[str]:
    """The one row of headings that names the `filled` columns, or else all of them joined.

    `above` is a sparse row on top of them, which may name groups of columns.
    """
    rows = [above, *headings] if above else headings
    spanning = [list(accumulate(row, _spanned)) for row in rows[:-1]]
    parts = zip(*spanning, rows[-1], strict=True)
    joined = [" ".join(dict.fromkeys(filter(None, part))) for part in parts]

    def merit(row: list[str]) -> tuple[int, int]:
        return expected.named_in(row), len({row[j] for j in filled if row[j] or not j})

    uncommented = [[row[0].lstrip("#%/ "), *row[1:]] for row in headings]
    return max([*headings, *uncommented, joined], key=merit)
