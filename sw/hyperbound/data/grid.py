"""From a stream of rows to a table, in which every row of data keeps its place."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np

from ..base import limits
from ..base.errors import require
from ..columns import cells, packed
from ..columns.options import Options
from ..columns.table import Table
from .header import Expected, words_of
from .layout import CAPTION_ROWS, Layout, Row, bare

T = TypeVar("T")
HEAD = 500  # rows that decide a table's layout
_LEAST_HEAD = 60  # where they are long
_HEAD_SIZE = 2**16


class Block(NamedTuple):
    """Some `Row`s, field by field, so that a long file needs no Python for each row."""

    lines: Sequence[int]
    gaps: Sequence[int]
    rows: Sequence[list[str]]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Block":
        return cls(*zip(*rows, strict=True)) if rows else cls((), (), ())


def _rows_of(blocks: Iterable[Block]) -> Iterator[Row]:
    return chain.from_iterable(zip(*block, strict=True) for block in blocks)


def peek(items: Iterator[T], size: Callable[[T], float]) -> tuple[list[T], Iterator[T]]:
    """The first items, and all of them again."""
    head, held = [], 0.0
    for item in islice(items, HEAD):
        head.append(item)
        held += size(item)
        if held > (_HEAD_SIZE if len(head) >= _LEAST_HEAD else 16 * limits.COLUMNS):
            break
    return head, chain(head, items)


def rows_to_skip(options: Options, expected: Expected, top: list[str]) -> int:
    """What was skipped in training is skipped again, if the header is below it again."""
    if options.skip_rows is not None:
        return options.skip_rows
    for place, text in enumerate(top):
        if expected.is_header(text.split()) or expected.is_header(re.split(r'[,;\t|"]', text)):
            return min(place, expected.skipped)
    return 0


class _Body:
    """The rows of data so far."""

    def __init__(self, layout: Layout, repeats: list[list[str]], limit: int | None) -> None:
        self.layout, self.repeats, self.limit = layout, repeats, limit or limits.COUNT
        self.packer = packed.Packer(layout.width)
        self.lines, self.places = array("q"), array("q")
        self.total = 0

    def add(self, block: Block) -> None:
        lines, gaps, rows = block
        end = self.total + len(rows)
        is_even = gaps.count(0) == len(gaps) and set(map(len, rows)) == {self.layout.width}
        if not is_even or end > self.limit or any(row in rows for row in self.repeats):
            return self._add_one_by_one(_rows_of([block]))
        self.lines.frombytes(_as_int64(lines))
        self.places.frombytes(_as_int64(range(self.total, end)))
        self.total = end
        self.packer.add(rows)

    def _add_one_by_one(self, rows: Iterable[Row]) -> None:
        block, width, total = [], self.layout.width, self.total
        for line, gap, row in rows:
            total += gap
            if total >= self.limit:
                break
            if row in self.repeats:
                continue
            squared = row if len(row) == width else self.layout.squared(line, row)
            if squared is not None:
                block.append(squared)
                self.lines.append(line)
                self.places.append(total)
                total += 1
        self.total = min(total, self.limit)
        self.packer.add(block)


def _as_int64(numbers: Sequence[int]) -> bytes:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, dtype=np.int64).tobytes()
    return np.array(numbers, dtype=np.int64).tobytes()


def _used(columns: list[packed.Stored], layout: Layout) -> list[int]:
    """All but margins, spacers, and remarks beside the table."""
    names, used = layout.names, []
    if not names and len(columns) in layout.expected.widths:
        return list(range(len(columns)))  # an empty column is then one of missing values
    for place, column in enumerate(columns):
        if not (names and names[place]) and packed.is_empty(column):
            continue
        if names and not names[place] and not layout.expected.text:
            written = packed.unpacked(column).tolist()
            remarks = list(filter(None, map(cells.bare, written)))
            if 2 * len(remarks) <= len(written):
                layout.notes.append(
                    f"Left out the cells with no heading, such as {remarks[0][:40]!r}."
                )
                continue
        used.append(place)
    return used


def tabulate(blocks: Iterator[Block], options: Options, expected: Expected) -> Table:
    """`blocks` hold the rows that are not empty. A last one with no cells counts the empty ones."""
    held: list[Block] = []  # read, and not yet in the body

    def holding(block: Block) -> Block:
        held.append(block)
        return block

    head, _ = peek(_rows_of(map(holding, blocks)), lambda row: len(row[2]))
    head = [row for row in head if row[2]]
    require(head, "it is empty")
    layout = Layout(bare(head), expected)
    layout.find(options.header)
    # Joined files repeat their header, but one of numbers or a lone text may recur as data.
    headings = [form[place][2] for place in layout.headings for form in (head, layout.head)]
    can_repeat = layout.width > 1 or not expected.text
    headings = [row for n, row in enumerate(headings) if row not in headings[:n]]
    repeats = [row for row in headings if can_repeat and words_of(list(map(cells.bare, row)))]
    body = _Body(layout, repeats, options.limit)

    top = list(_rows_of(held))[layout.start :]
    if layout.start and not layout.headings:
        top[0] = (top[0][0], 0, top[0][2])  # empty rows below a title belong to it
    held, waiting = [Block.of(top)], len(top)
    while body.total < body.limit and (more := next(blocks, None)) is not None:
        held.append(more)
        waiting += len(more.rows)
        while waiting - len(held[0].rows) >= CAPTION_ROWS:  # the last rows may be a footer
            waiting -= len(held[0].rows)
            body.add(held.pop(0))
    last = list(_rows_of(held))
    body.add(Block.of(last[:-CAPTION_ROWS]))
    if body.total < body.limit:
        *last, (_, trailing, _) = last[-CAPTION_ROWS:]
        footer = layout.footer(last)
        body.add(Block.of(last[: len(last) - footer]))
        # A spreadsheet leaves empty rows at its end. They are data only if gaps are expected.
        if options.missing != "refuse" and not footer:
            body.total = min(body.total + trailing, body.limit)
    require(body.lines, "it has a header but no rows" if layout.names else "it has no rows")

    columns = body.packer.columns()
    used = _used(columns, layout)
    return Table(
        [columns[place] for place in used],
        layout.names and [layout.names[place] for place in used],
        np.array(body.lines, dtype=np.int64),
        headings=len(layout.headings),
        units=layout.units and [layout.units[place] for place in used],
        notes=layout.notes,
        places=np.array(body.places, dtype=np.int64),
        total=body.total,
    )
