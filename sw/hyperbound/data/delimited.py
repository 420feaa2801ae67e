"""CSV, TSV and their kin."""

import csv
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError, require
from . import cells
from .grid import HEAD, Row, is_total, tabulate
from .header import Expected
from .options import Options
from .table import Table

_SEPARATORS = ("\t", ";", "|", ",", " ")
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE = 60  # lines that decide the separator
_BLOCK_CELLS = 2**21
# Asked for an integer, an older numpy silently reads 1.5 as 1. Later ones warn, or refuse.
_STRICT_INTEGERS = np.lib.NumpyVersion(np.__version__) >= "1.23.0"


def _rows(lines: Iterable[str], separator: str, quoting: bool = True) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {line} cannot be read; is a quote left open? ({error})") from None


def _all_rows(lines: list[str], separator: str, quoting: bool = True) -> list[Row]:
    """A quote that is left open would swallow the rows below it into one cell."""
    rows = list(_rows(lines, separator, quoting))
    for (first, _), (after, _) in pairwise([*rows, (len(lines) + 1, [])]):
        if after > first + 1:
            try:
                list(csv.reader(lines[first - 1 : after - 1], delimiter=separator, strict=True))
            except csv.Error:
                raise InputError(f"row {first} opens a quote that it does not close") from None
    return rows


def _merit(lines: list[str], separator: str) -> tuple[float, float]:
    """The share of rows that agree on a width, then the share of cells that are numbers."""
    try:
        rows = [row for _, row in _rows(lines, separator) if any(row)]
    except InputError:
        return 0.0, 0.0
    rows = rows[len(rows) // 2 :]  # past any title
    if not rows:
        return 0.0, 0.0
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    filled = [cell for row in rows[:8] for cell in row if not cells.is_missing(cell)]
    figures = sum(map(cells.is_number, filled)) / max(len(filled), 1)
    if 2 * agreeing <= len(rows) or all(len(row) < 2 or not any(row[1:]) for row in rows):
        return 0.0, 0.0
    # Spaces are common inside cells, so they come last unless they leave little but numbers.
    if separator == " " and (figures < 1 - 1.01 / width or any(c[-1] in ",;" for c in filled)):
        return 0.1, 0.0
    return agreeing / len(rows), figures


def _separator(options: Options) -> str | None:
    if options.separator is None:
        return None
    separator = _NAMED.get(options.separator, options.separator)
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"the separator must be one character, tab or space, not {separator!r}",
    )
    return separator


def read_delimited(lines: list[str], options: Options, expected: Expected) -> Table:
    sample = [line for line in lines[:HEAD] if line.strip()][:_SAMPLE]
    separator = _separator(options) or max(_SEPARATORS, key=lambda s: _merit(sample, s))
    likely_mark = None if separator == ";" else "."
    if len(lines) > 4 * HEAD and not expected.verbatim:
        head = tabulate(list(_rows(lines[:HEAD], separator))[:-1], options, expected, likely_mark)
        table = _read_plain(lines, separator, head, options)
        if table is not None:
            return table
    return tabulate(_all_rows(lines, separator), options, expected, likely_mark)


def _parsed(lines: list[str], kinds: list[str], separator: str, quoted: bool) -> np.ndarray | None:
    """A record for each line, or None if a cell is not of its column's kind."""
    record = np.dtype([(str(j), kind) for j, kind in enumerate(kinds)])
    quoting: dict[str, Any] = {"quotechar": '"'} if quoted else {}
    delimiter = None if separator == " " else separator
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DeprecationWarning)
            return np.loadtxt(lines, record, comments=None, delimiter=delimiter, ndmin=1, **quoting)
    except (ValueError, TypeError):  # the second: a board's numpy knows no quotes
        return None


def _read_plain(lines: list[str], separator: str, head: Table, options: Options) -> Table | None:
    """The same table as `tabulate` gives, sooner and in less memory, where its body is plain.

    Plain is: a row to a line, and numbers throughout any inner column that begins with them.
    """
    start = int(head.lines[0]) - 1
    numbered = [(n, line) for n, line in enumerate(lines[start:], start + 1) if line.strip()]
    numbered = numbered[: options.limit]
    quotes = {line.count('"') for _, line in numbered} - {0}
    if head.decimal != "." or any(count % 2 for count in quotes):
        return None
    if is_total(next(_rows([numbered[-1][1]], separator))[1]):
        return None
    written = {0, head.width - 1, *head.find_all(options.categorical)}
    if options.label not in (None, "none"):
        written.add(head.find(options.label))
    written |= {j for j, column in enumerate(head.columns) if not cells.is_number(column[0])}
    plain = [j for j in range(head.width) if j not in written]
    if not plain:
        return None
    kinds = ["O" if j in written else "f8" for j in range(head.width)]
    tries = [kinds]
    # Whole numbers are parsed nine times sooner, but numpy does so safely only in ASCII.
    if _STRICT_INTEGERS and all(line.isascii() for _, line in numbered):
        whole = {j for j in plain if "".join(head.columns[j]).replace("-", "").isdecimal()}
        tries.insert(0, ["i4" if j in whole else kind for j, kind in enumerate(kinds)])
    size = max(_BLOCK_CELLS // head.width, 1)
    blocks: list[np.ndarray] = []
    words: dict[int, list[str]] = {j: [] for j in written}
    for first in range(0, len(numbered), size):
        part = [line for _, line in numbered[first : first + size]]
        while (block := _parsed(part, tries[0], separator, bool(quotes))) is None:
            tries = [other for other in tries if other != tries[0]]
            if not tries:
                return None
        values = cells.narrowed(np.array([block[str(j)] for j in plain]))
        blocks.append(values if values.dtype == np.uint8 else values.astype(np.float64, copy=False))
        for j in written:
            words[j] += [cell.strip() for cell in block[str(j)].tolist()]
    if quotes and any('"' in "".join(column) for column in words.values()):
        return None
    columns = dict(zip(plain, np.concatenate(blocks, axis=1), strict=True))
    columns |= {j: np.array(column, dtype=np.object_) for j, column in words.items()}
    return replace(
        head,
        columns=[columns[j] for j in range(head.width)],
        lines=np.array([n for n, _ in numbered], dtype=np.int64),
    )


def read_texts(lines: list[str], suffix: str, options: Options, expected: Expected) -> Table:
    """Sentences, one to a line or in a column. Commas and quotes are common in them."""
    filled = [line for line in lines if line.strip()]
    separator = _separator(options)
    if separator is None and 2 * sum("\t" in line for line in filled) > len(filled):
        separator = "\t"
    elif separator is None and suffix == ".csv":
        separator = max(",;", key=lambda s: _merit(filled[:_SAMPLE], s))
    if separator is None:
        rows = [(n, [line.strip()]) for n, line in enumerate(lines, 1)]
    else:
        # A TSV is quoted only if a quote that opens a cell always closes it.
        opened = (c for line in filled for c in line.strip().split("\t") if c.startswith('"'))
        quoting = separator != "\t" or all(cell.endswith('"') for cell in opened)
        rows = _all_rows(lines, separator, quoting)
    return tabulate(rows, options, expected)
