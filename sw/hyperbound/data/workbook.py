"""Tables in xlsx workbooks. openpyxl is imported when it is needed."""

import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, count, islice, repeat
from operator import is_not
from typing import Any, BinaryIO

from ..base import limits
from ..base.errors import require
from ..columns import cells, packed
from ..columns.options import Options
from ..columns.table import Table, listed
from .grid import HEAD, Block, rows_to_skip, tabulate
from .header import Expected
from .layout import CAPTION_ROWS, Row

Sheet = dict[int, dict[int, Any]]  # the values by row, from 1, and by column, from 0
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


def _values(sheet: Any, size: int, most: int | None) -> Sheet:
    """The cells that hold something. One far from the table then costs no more than another."""
    sheet.reset_dimensions()  # some programs record them wrongly
    values: Sheet = {}
    spanned = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        spanned += len(row) + 1
        if spanned > limits.TEXT_FREE:
            limits.check_unpacked("its rows", 8 * spanned, size, "clear the cells far to the right")
        if row and (filled := list(compress(count(), map(is_not, row, repeat(None))))):
            values[number] = {place: row[place] for place in filled}
            if len(values) == most:
                break
        limits.check("a row's number", number, 1, limits.SHEET_ROWS)
    return values


def _fill_merged(values: Sheet, source: bytes) -> None:
    """A cell that is merged down a column shows its value in each of those rows."""
    from openpyxl.utils import column_index_from_string

    reached: dict[int, int] = {}
    merged = sorted((int(a), int(b), letters) for letters, a, b in _MERGED.findall(source))
    numbers = list(values)
    for first, last, letters in merged:
        place = column_index_from_string(letters.decode()) - 1
        if place in values.get(first, ()) and first > reached.get(place, 0):
            reached[place] = last
            for number in numbers[bisect(numbers, first) : bisect(numbers, last)]:
                values[number][place] = values[first][place]


def _rows(values: Sheet, places: list[int], skipped: int) -> Iterator[Row]:
    before = 0
    for number, row in values.items():
        written = [cells.spelled(row.get(place)) for place in places]
        if number > skipped and "".join(written).strip():
            yield number, before and number - before - 1, written
            before = number
    yield before, 0, []


def read_workbook(file: BinaryIO, size: int, options: Options, expected: Expected) -> Table:
    import openpyxl

    archive = zipfile.ZipFile(file)
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked("its sheets", unpacked, size, free=limits.TEXT_FREE)
    most = options.limit and options.limit + HEAD + (options.skip_rows or expected.skipped)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        shown = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        require(
            options.sheet in (None, *book.sheetnames),
            f"there is no sheet {options.sheet!r}; the workbook has {listed(book.sheetnames)}",
        )
        names = shown if options.sheet is None else [options.sheet]
        sheets = {name: _values(book[name], size, most) for name in names}
    sizes = {name: sum(map(len, sheet.values())) for name, sheet in sheets.items()}
    require(any(sizes.values()), "it is empty, or holds formulas that were never calculated")
    # A cover sheet or a few notes are no rival to the table.
    tables = [name for name, cells_in in sizes.items() if 20 * cells_in > max(sizes.values())]
    require(len(tables) == 1, f"it has the sheets {listed(tables)}; choose one with --sheet")
    values = sheets[tables[0]]
    places = sorted({place for row in values.values() for place in row})
    limits.check_unpacked("its table", 8 * len(places) * len(values), size)
    # In its read-only mode openpyxl does not say which cells are merged.
    _fill_merged(values, archive.read(book[tables[0]]._worksheet_path))

    top = islice(count(1), expected.skipped and expected.skipped + CAPTION_ROWS)
    texts = ["\t".join(map(str, values.get(number, {}).values())) for number in top]
    rows = _rows(values, places, rows_to_skip(options, expected, texts))
    size = packed.block_rows(len(places))
    blocks = map(Block.of, iter(lambda: list(islice(rows, size)), []))
    table = tabulate(blocks, options, expected)
    # Numbers were spelled with a point just now, whatever mark the cells of text may use.
    fractions = any(isinstance(v, float) and v % 1 for row in values.values() for v in row.values())
    return replace(table, decimal="." if fractions else "")
