"""CSV, TSV and their kin. Python's csv module, in its strict mode, is the one parser."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from operator import itemgetter, methodcaller
from typing import Any

from ..base.errors import InputError, require
from ..columns import cells, packed
from ..columns.options import Options
from ..columns.table import Table
from .grid import HEAD, Block, peek, tabulate
from .header import TEXT_NAMES, Expected, words_of
from .layout import Row

_SEPARATORS = ("\t", ";", "|", ",", " ")
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_COMMENT = re.compile(r"(#|%|//)([\s#%]|\w+:|$)")
_LINE_END = re.compile(r"\r\n?|\n")
_MARK = re.compile("[,;|]")
_FIRST = itemgetter(0)
_RUN = 32  # lines that are searched at once
_SAMPLE = 60  # lines that decide the separator
_SAMPLE_SIZE = 2**16  # or this many characters


class _Dialect:
    """One way to split lines into cells. Texts keep their padding, since a space is a symbol."""

    def __init__(self, separator: str, text: bool, quoted: bool = True) -> None:
        self.separator, self.text, self.quoted = separator, text, quoted
        self.padding = re.compile(f'" +(?=[{re.escape(separator)}\r\n]|$)')

    def reader(self, lines: Iterable[str]) -> Any:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        elif not self.text:
            lines = _edited(lines, '"', partial(self.padding.sub, '"'))
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=not self.text or self.separator == " ",
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=True,
        )

    def sample(self, lines: list[str]) -> list[list[str]]:
        """The rows of these lines that can be read, past any title."""
        rows, reader = [], self.reader(lines)
        for _ in lines:
            with suppress(csv.Error):
                rows.append(cells.all_bare(next(reader, [])))
        rows = [row for row in rows if any(row)]
        return rows[len(rows) // 2 :]

    def merit(self, lines: list[str]) -> tuple[float, float]:
        """The share of rows that agree on a width, then the share of cells that are numbers."""
        present = self.separator == " " or any(self.separator in line for line in lines)
        rows = self.sample(lines) if present else []
        if not rows:
            return 0.0, 0.0
        width, agreeing = Counter(map(len, rows)).most_common(1)[0]
        filled = [cell for row in rows[:8] for cell in row[:_SAMPLE] if not cells.is_missing(cell)]
        figures = sum(map(cells.is_number, filled)) / max(len(filled), 1)
        if 2 * agreeing <= len(rows) or width < 2:
            return 0.0, 0.0
        if not any(any(row[1:]) for row in rows):  # it only ends the lines
            return 0.05, figures
        # Spaces are common inside cells, so they come last unless they leave little but numbers.
        joined = (c[-1] in ",;" or (_MARK.search(c) and not cells.is_number(c)) for c in filled)
        wordy = figures < 1 - 1.01 / min(width, _SAMPLE) or any(joined)
        if self.separator == " " and wordy:
            return 0.1, 0.0
        return agreeing / len(rows) * min(2 * len(rows) / max(len(lines) // 2, 1), 1), figures

    def words(self, lines: list[str]) -> int:
        """The cells that are no numbers. Splitting "class 1" at its space leaves as many."""
        return sum(len(words_of(row)) for row in self.sample(lines))

    def swallows(self, row: list[str], known: set[tuple[int, str]]) -> bool:
        """Whether the lines of a row are rows themselves, between two stray quotes.

        `known` are the `_kinds` of other rows.
        """
        lines = [line for line in self.separator.join(row).splitlines() if line.strip()]
        parts = [line.split(self.separator if self.separator != " " else None) for line in lines]
        if not all(len(part) >= len(row) > 1 for part in parts):
            return False
        known = known | _kinds(row)
        return any(known & _kinds(part) for part in parts[1:])

    def blocks(self, lines: Iterable[str], sample: list[str], skipped: int) -> Iterator[Block]:
        """The rows for `tabulate`. An empty line is a row only in a file of one column."""
        some = self.sample(sample)
        single = 2 * sum(len(row) > 1 for row in some) <= len(some)
        known = {kind for row in some if len(row) > 1 for kind in _kinds(row)}
        reader, line, gap, written = self.reader(lines), skipped, 0, 0
        size = packed.block_rows(max(map(len, some), default=1))
        while True:
            block: list[list[str]] = []
            try:
                block.extend(islice(reader, size))
            except csv.Error as error:
                raise InputError(
                    f"row {line + sum(map(_lines_in, block)) + 1} cannot be read; is a quote left "
                    f"open, or not doubled? ({error})"
                ) from None
            if not block:
                break
            one_each = line + len(block) == skipped + reader.line_num
            if one_each and not gap and all(block) and all(map(str.strip, map(_FIRST, block))):
                # The loop below, but sooner.
                yield Block(range(line + 1, line + 1 + len(block)), bytes(len(block)), block)
                line += len(block)
                continue
            rows: list[Row] = []
            for row in block:
                first, line = line + 1, line + (1 if one_each else _lines_in(row))
                if line > first and self.swallows(row, known):
                    raise InputError(
                        f"a quote in row {first} closes only in row {line}, and would make one "
                        'cell of the rows between; write a lone quote as """"'
                    )
                if "".join(row).strip():
                    rows.append((first, gap, row))
                    gap = written = 0
                elif single or len(row) > 1:
                    gap += 1
                    written = gap if len(row) > 1 or row == [""] else written
            yield Block.of(rows)
        yield Block.of([(line, written, [])])


def _edited(lines: Iterable[str], mark: str, edit: Callable[[str], str]) -> Iterator[str]:
    """`edit` changes only lines that hold the mark, and most files have none."""
    rest = iter(lines)
    runs = iter(lambda: list(islice(rest, _RUN)), [])
    return chain.from_iterable(map(edit, run) if mark in "".join(run) else run for run in runs)


def _lines_in(row: list[str]) -> int:
    return 1 + len(_LINE_END.findall(" ".join(row)))


def _kinds(row: list[str]) -> set[tuple[int, str]]:
    """The cells at the ends of a row, with their columns. "0" stands for any number."""
    ends = {place: cells.bare(row[place]) for place in (0, 1, -1)}
    return {(place, "0" if cells.is_number(cell) else cell) for place, cell in ends.items() if cell}


def _named_separator(options: Options) -> str | None:
    if options.separator is None:
        return None
    separator = _NAMED.get(options.separator, options.separator)
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"the separator must be one character, tab or space, not {separator!r}",
    )
    return separator


def _sampled(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    head, lines = peek(lines, len)
    sample = list(islice(filter(str.strip, head), _SAMPLE))
    while len(sample) > 6 and sum(map(len, sample)) > _SAMPLE_SIZE:
        sample.pop()
    return sample, lines


def _below_comments(lines: Iterator[str]) -> tuple[Iterator[str], int]:
    """Without all but the end of a long comment at the top, and how many lines that leaves out."""
    head, lines = peek(lines, lambda line: len(line) // 16 if _COMMENT.match(line) else math.inf)
    length = next((n for n, line in enumerate(head) if not _COMMENT.match(line)), 0)
    length = length - 2 if length > _SAMPLE // 6 else 0  # the last two may be names and units
    return islice(lines, length, None), length


def _unended(line: str) -> str:
    return line.rstrip("\r\n ;") + "\n"


def read_delimited(
    lines: Iterator[str], skipped: int, options: Options, expected: Expected
) -> Table:
    # Each of several files that were joined may begin with the mark.
    mark = cells.BYTE_ORDER_MARK
    lines = _edited(lines, mark, methodcaller("removeprefix", mark))
    lines, comments = _below_comments(lines)
    sample, lines = _sampled(lines)
    ended = 2 * sum(line.rstrip().endswith(";") for line in sample) > len(sample)
    ended &= not any(value.endswith(";") for value in expected.values)
    unended = list(map(_unended, sample)) if ended else sample
    separator = _named_separator(options)
    if separator is None:
        merits = {s: _Dialect(s, False).merit(sample if s == ";" else unended) for s in _SEPARATORS}
        separator = max(merits, key=merits.__getitem__)
        if separator == " " and merits["\t"][0] == merits[" "][0]:
            separator = min("\t ", key=lambda s: _Dialect(s, False).words(sample))
        if separator == expected.decimal == "," and expected.features == 1 and expected.separator:
            separator = expected.separator  # a lone 1,5 is one number
    if ended and separator != ";":
        sample, lines = unended, map(_unended, lines)
    blocks = _Dialect(separator, False).blocks(lines, sample, skipped + comments)
    return replace(tabulate(blocks, options, expected), separator=separator)


def _is_quoted(lines: list[str]) -> bool:
    """Whether a TSV's quotes were put there by a program, or are all part of its texts."""
    tabs = {line.count("\t") for line in lines}
    inside = r'[^"\r\n]' if len(tabs) == 1 else '[^"]'
    field = re.compile(rf'(?<![^\t\r\n])"({inside}*(?:""{inside}*)*)"(?![^\t\r\n])')
    content = "".join(lines)
    if '"' not in content:
        return False
    quoted = field.findall(content)
    if '"' in field.sub("", content):
        return False
    needed = any(not cell or re.search('[",\t\r\n]', cell) for cell in quoted)
    return needed or 2 * len(quoted) > len(lines)


def _beside_labels(sample: list[str], expected: Expected) -> str | None:
    """The separator, if lines that have no tab begin or end with a label all the same."""
    for separator, end in product(",;|", (0, -1)):
        ends = [cells.bare(s.split(separator)[end]).strip('"') for s in sample if separator in s]
        if expected.values:
            are_labels = 2 * sum(cell in expected.values for cell in ends) > len(ends)
        else:
            are_labels = 2 * len(set(ends)) <= len(ends)
        if are_labels and len(ends) == len(sample) > 1:
            return separator
    return None


def read_texts(
    lines: Iterator[str], skipped: int, suffix: str, options: Options, expected: Expected
) -> Table:
    """Sentences, one to a line or in a column. Commas and quotes are common in them."""
    held = list(islice(lines, options.limit and options.limit + HEAD))
    filled, lines = [line for line in held if line.strip()], chain(held, lines)
    sample, separator = filled[:_SAMPLE], _named_separator(options)
    # In plain lines, tabs at the ends are symbols of the text.
    tabbed = sum("\t" in (line if suffix == ".tsv" else line.strip()) for line in filled)
    if separator is None and tabbed and (suffix == ".tsv" or 2 * tabbed > len(filled)):
        separator = "\t"
    elif separator is None and suffix == ".csv":
        separator = max(",;", key=lambda s: _Dialect(s, True).merit(sample))
    elif separator is None and options.labels is None and options.label != "none":
        separator = _beside_labels(sample, expected)
    if separator is None:
        if options.header is None:  # among plain lines, a short one is no sign of a header
            options = replace(options, header=any(cells.loose(t) in TEXT_NAMES for t in held[:1]))
        dialect = _Dialect("\t", True, quoted=False)
        blocks = dialect.blocks(lines, [], skipped)  # a tab is then a symbol like any other
        whole = (b._replace(rows=[row and ["\t".join(row)] for row in b.rows]) for b in blocks)
        return tabulate(whole, options, expected)
    dialect = _Dialect(separator, True, separator != "\t" or _is_quoted(filled))
    return tabulate(dialect.blocks(lines, sample, skipped), options, expected)
