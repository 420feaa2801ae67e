"""The cells of a table: which are numbers, which are missing, and which mean the same."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ..base.errors import InputError

BLANK = ("", "?")
BYTE_ORDER_MARK = "\N{BYTE ORDER MARK}"
_UNSEEN = "\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}"
_NO_WORD = {*BLANK, "nan", "<na>", "#n/a"}
_ERRORS = {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}  # of a spreadsheet
_DOUBTFUL = {"na", "n/a", "null"}  # NA is also North America, and "not applicable"
_NO_NUMBER = {*_NO_WORD, *_DOUBTFUL, *_ERRORS, "-nan", "none", "-", "--", "."}
_TRUTH = {"false": 0.0, "true": 1.0}
_MINUS = "\N{MINUS SIGN}"
_GROUPING = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,400}))(?:[.,]0*)?")
# A quantity, date or time: digits with at most a currency sign before and a short unit after.
_QUANTITY = re.compile(r"[(+\-$€£¥]{0,2} ?\d[\d.,:/ T-]*(\s?[^\W\d]{0,3}|\s?[%$€£¥°]C?)\)?")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"[+\-{_MINUS}]?(?:{digits}(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    mark: str.maketrans({**dict.fromkeys(_GROUPING + other), mark: ".", _MINUS: "-"})
    for mark, other in (".,", ",.")
}


def number(cell: str, decimal: str = ".") -> float | None:
    """The value written with this decimal mark, NaN for a missing one, or None for text."""
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_PLAIN[decimal]))
    return math.nan if is_missing(cell) else _TRUTH.get(cell.lower())


def is_figure(cell: str, decimal: str) -> bool:
    return _NUMBER[decimal].fullmatch(cell) is not None


def either_number(cell: str) -> float:
    """For a cell that `is_number`, where no wrong answer comes of mistaking the mark."""
    return number(cell, "." if is_figure(cell, ".") else ",") or 0.0


@lru_cache(maxsize=1024)
def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return is_figure(cell, ".") or is_figure(cell, ",")


def is_missing(cell: str) -> bool:
    """In a column of numbers."""
    return cell.lower() in _NO_NUMBER


def missing_words(cells: np.ndarray) -> set[str]:
    """In a column of words. A doubtful one is a word if it is common, or one of several codes."""
    counts = Counter(cells.tolist())
    codes = sum(len(cell) == 2 and cell.isupper() for cell in counts) > len(counts) / 2
    rare = {cell for cell, count in counts.items() if count < len(cells) / 10 and not codes}
    return {c for c in counts if c.lower() in _NO_WORD or (c.lower() in _DOUBTFUL and c in rare)}


def is_quantity(cell: str) -> bool:
    return _QUANTITY.fullmatch(cell) is not None


def numbers(written: list[str], decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value with NaN where there is none, and where it holds text."""
    other = "," if decimal == "." else "."

    def value(cell: str) -> float | None:
        if other not in cell and "_" not in cell:  # Python reads 1_2 as twelve
            try:
                return float(cell.replace(decimal, "."))
            except ValueError:
                pass
        return number(bare(cell), decimal)

    known = {cell: value(cell) for cell in set(written)}
    values = list(map(known.__getitem__, written))
    is_text = np.array([v is None for v in values], dtype=np.bool_)
    return narrowed(np.array(values, dtype=np.float64)), is_text


def bare(cell: str) -> str:
    """Without its padding."""
    return cell.strip().strip(_UNSEEN).strip()


def all_bare(row: list[str]) -> list[str]:
    joined = "".join(row)  # of all padding, only the space counts as printable
    return row if " " not in joined and joined.isprintable() else list(map(bare, row))


def spelled(value: Any) -> str:
    """A value from an array, a workbook or a data frame, as a cell. A text stays as it is."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return str(value)
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return ""
    return str(value).removesuffix(".0")


def text(value: Any) -> str:
    """A value as a label, a name or a category."""
    return bare(spelled(value))


def objects(values: list[Any]) -> np.ndarray:
    column = np.empty(len(values), dtype=np.object_)
    column[:] = values
    return column


def texts(column: Iterable[Any]) -> np.ndarray:
    return objects([text(value) for value in column])


def key(cell: str) -> str:
    """One spelling for a whole number (1, +1, 1.0) and for an accent. 007 stays as it is."""
    whole = _WHOLE.fullmatch(cell)
    return str(int(whole[1])) if whole else unicodedata.normalize("NFC", cell)


def loose(cell: str) -> str:
    """`key`, with no regard to case, width, runs of spaces or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", key(cell)).casefold().split()).removesuffix(".")


def unify(cells: np.ndarray, ignore_case: bool | None, where: str) -> np.ndarray:
    """Replace the spellings of one value by the commonest."""
    counts = Counter(cells.tolist())
    same = loose if ignore_case else key
    chosen: dict[str, str] = {}
    seen: dict[str, str] = {}
    for cell, _ in counts.most_common():
        chosen.setdefault(same(cell), cell)
        first = seen.setdefault(loose(cell), cell)
        if ignore_case is None and len(cell) > 1 and key(first) != key(cell):
            raise InputError(
                f"{where} holds both {first!r} and {cell!r}; say whether they are the same "
                "with --ignore-case or --no-ignore-case"
            )
    spelling = {cell: chosen[same(cell)] for cell in counts}
    return objects(list(map(spelling.__getitem__, cells.tolist())))


def by_value(cell: str) -> str:
    """`loose`, with one spelling for every number."""
    value = number(cell, "," if "," in cell else ".")
    return loose(cell) if value is None or math.isnan(value) else repr(value)


def find(cells: np.ndarray, known: list[str], ignore_case: bool | None = None) -> np.ndarray:
    """Each cell's place in `known`, or -1. Another spelling counts if only one fits."""
    places = dict.fromkeys(cells.tolist(), -1)
    for same in (str, key) if ignore_case is False else (str, key, loose, by_value):
        forms = [same(value) for value in known]
        counts = Counter(forms)
        single = {form: place for place, form in enumerate(forms) if counts[form] == 1}
        places.update({c: single.get(same(c), -1) for c, place in places.items() if place < 0})
    return np.array([places[cell] for cell in cells.tolist()], dtype=np.int64)


def narrowed(values: np.ndarray) -> np.ndarray:
    """As bytes where nothing is lost by it: images then take an eighth of the memory."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.uint8)
    return small if (small == values).all() else values
