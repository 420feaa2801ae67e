"""What commands print and write: one summary on stdout, notes on stderr, a CSV of rows."""

import argparse
import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hyperbound.base.errors import printable
from hyperbound.base.files import atomic_write
from hyperbound.columns.cells import is_number
from hyperbound.data import Dataset
from hyperbound.metrics import rounded

_BLOCK_ROWS = 2**14


def note(text: str) -> None:
    """Progress and remarks go to stderr, so that stdout holds the result alone."""
    print(printable(text), file=sys.stderr)


def shows_progress(args: argparse.Namespace) -> bool:
    """Only a person at a terminal wants a bar."""
    return sys.stderr.isatty() and not args.json


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}%"


def show(
    args: argparse.Namespace, summary: Mapping[str, Any], lines: Iterable[tuple[str, object]]
) -> None:
    """Print `summary` if --json was given, and otherwise `lines` of names and values."""
    if args.json:
        print(json.dumps(_plain(summary), allow_nan=False))
    else:
        print(columns(lines))


def score_lines(summary: Mapping[str, Any]) -> list[tuple[str, object]]:
    """For people: the accuracies in what `metrics.scores` gave, and any clipped values."""
    lines: list[tuple[str, object]] = [("samples", f"{summary['samples']:,}")]
    if "labelled_samples" in summary:
        lines.append(("with a label", f"{summary['labelled_samples']:,}"))
    for key in ("accuracy", "balanced_accuracy"):
        if key in summary:
            lines.append((key.replace("_", " "), percent(summary[key])))
    if summary.get("clipped"):
        lines.append(("clipped", f"{summary['clipped']:,} values were outside the model's range"))
    return lines


def columns(rows: Iterable[Sequence[object]]) -> str:
    """Rows of cells, aligned to the left."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _plain(value: Any) -> Any:
    """`value` in JSON's types. JSON has no infinity, so that becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def _as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r" and not is_number(cell):
        return f"'{cell}"
    return cell


def _cells(name: str, values: np.ndarray) -> list[Any]:
    if name.endswith("radius") and values.dtype.kind == "f":
        return rounded(values, up=name.startswith("attack"))
    return [_as_text(cell) for cell in values.tolist()]


def rows_csv(dataset: Dataset, results: Mapping[str, np.ndarray]) -> Iterator[str]:
    """A header, then a row for each input row; an empty one where the row gave no answer.

    Columns named `*radius` are rounded down, and `attack_radius` up. The text comes in pieces.
    """
    yield ",".join(results) + "\n"
    for start in range(0, dataset.total, _BLOCK_ROWS):
        part = slice(*np.searchsorted(dataset.rows, (start, start + _BLOCK_ROWS)))
        answers = zip(*(_cells(k, np.asarray(v)[part]) for k, v in results.items()), strict=True)
        rows: list[Sequence[Any]] = [[""] * len(results)] * min(dataset.total - start, _BLOCK_ROWS)
        for place, answer in zip(dataset.rows[part].tolist(), answers, strict=True):
            rows[place - start] = answer
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        yield text.getvalue()


def write_rows(
    args: argparse.Namespace, dataset: Dataset, results: Mapping[str, np.ndarray]
) -> None:
    """Write `rows_csv` to the file that -o names, if it names one."""
    if args.output is not None:
        with atomic_write(args.output) as file:
            file.writelines(piece.encode() for piece in rows_csv(dataset, results))


def print_rows(dataset: Dataset, results: Mapping[str, np.ndarray]) -> None:
    """`rows_csv` on stdout. A file or a pipe gets the labels exactly, and a terminal safely."""
    pieces = rows_csv(dataset, results)
    sys.stdout.writelines(map(printable, pieces) if sys.stdout.isatty() else pieces)
