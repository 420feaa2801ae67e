"""From a file to rows and labels for a model."""

import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base import limits
from ..base.errors import InputError, require
from ..columns import cells
from ..columns.dataset import Dataset
from ..columns.frames import table_of
from ..columns.options import Options
from ..columns.schema import Column, Schema, describe, encode
from ..columns.table import Table, unmasked
from ..inputs import Ranges, ranges_of
from ..model import Model
from . import labels, recordings, roles, wav
from .arrays import Arrays
from .folders import read_folder
from .header import Expected
from .recordings import Recordings
from .roles import Roles
from .sources import open_source, read_labels
from .windows import window_ends, windows_at

_TRAINING_VALUES = 2**26  # in all windows, unless a stride is given


def read(
    source: Any,
    model: Model | None = None,
    *,
    text: bool = False,
    window_stride: int = 0,
    adapting: bool = False,
    like: Model | None = None,
    **options: Any,
) -> Dataset:
    """Read a table or arrays, as docs/reference/data.md describes.

    Args:
        source: the path of a file or a folder, or a data frame.
        model: the model that the rows are for; without one they are for training.
        text: take sentences in place of numbers.
        window_stride: the stride of any windows over a stream, if `stride` is not given.
        adapting: the rows are to teach `model`, so a label that it lacks is a new class.
        like: in training, the model whose core is kept; recordings get its length and depth.
        **options: the fields of `Options`.

    Examples:
        >>> data.read("iris.csv", label="target").x.shape
        (150, 4)
    """
    reading = _Reading(Options(**options), model, text, window_stride, adapting)
    if like is not None and not like.front.takes_text:
        reading.earlier = schema_of(like)
    if not isinstance(source, str | os.PathLike):
        table = table_of(source)
        return reading.dataset(Arrays(unmasked(source)) if table is None else table)
    path = Path(source)
    try:
        return reading.dataset(reading.open(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_table(path: str | os.PathLike[str], **options: Any) -> Table:
    """A file's header and cells, before any column is a feature or a label."""
    try:
        source = open_source(Path(path), Options(**options), Expected())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if isinstance(source, Arrays):
        raise InputError(f"{path} holds arrays, not a table")
    return source


def schema_of(model: Model) -> Schema:
    """The model's own, or for one that was trained on arrays, unnamed columns of numbers."""
    ranges = _ranges(model)
    return ranges.schema or Schema([Column()] * ranges.features)


def _ranges(model: Model) -> Ranges:
    ranges = ranges_of(model.inputs)
    assert ranges is not None
    return ranges


class _Reading:
    def __init__(
        self, options: Options, model: Model | None, text: bool, stride: int, adapting: bool
    ) -> None:
        self.options, self.model, self.stride = options, model, options.stride or stride
        self.adapting = adapting
        self.text = text or (model is not None and model.front.takes_text)
        self.schema = None if model is None or self.text else schema_of(model)
        self.classes = [] if model is None else cells.texts(model.classes).tolist()
        self.window = self.schema.window if self.schema else options.window
        self.notes: list[str] = []
        self.files: list[Path] = []
        self.groups: np.ndarray | None = None
        self.shape: list[int] = []
        self.earlier = self.schema or Schema([])
        self.whole = bool(self.schema and self.schema.padded and not options.stride)

    def _expected(self) -> Expected:
        schema = self.schema
        if schema is None:
            return Expected((), set(self.classes), self.text, None if self.model is None else 1)
        categories = (c for column in schema.columns for c in column.categories or ())
        layout, features, channels = schema.layout, len(schema.columns), len(schema.channels)
        return Expected(
            [name for name in schema.names if name],
            {*self.classes, *categories},
            features=features,
            widths={features, features + 1, len(layout), len(layout.replace("l", "")), channels},
            decimal=schema.decimal,
            separator=schema.separator,
            skipped=schema.skipped,
            headings=schema.headings,
        )

    def open(self, path: Path) -> Table | Arrays:
        if path.is_dir():
            folder = read_folder(path, self.options, self._expected(), self.earlier.depth)
            self.files += folder.files
            return folder
        # Labels that are apart are checked against the count of all rows.
        options = self.options if self.options.labels is None else replace(self.options, limit=None)
        source = open_source(path, options, replace(self._expected(), adapting=self.adapting))
        self.files.append(path)
        # IDX files come in pairs, such as t10k-images-idx3-ubyte and t10k-labels-idx1-ubyte.
        twin = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
        unlabelled = self.options.labels is None and self.options.label is None
        if unlabelled and "images" in path.name and "idx3" in path.name and twin.is_file():
            self.options = replace(self.options, labels=twin)
        return source

    def dataset(self, source: Table | Arrays) -> Dataset:
        if isinstance(source, Recordings):
            return self._from_recordings(source)
        self.notes += source.notes
        y = source.y if isinstance(source, Arrays) else None
        if isinstance(source, Arrays):
            require(source.x.ndim and source.x.size, "it is empty")
        count = len(source.x) if isinstance(source, Arrays) else source.span
        require(count, "it has a header but no rows")
        if isinstance(source, Arrays) and source.groups is not None:
            groups = source.groups.reshape(-1)
            require(len(groups) == count, f"it has {count:,} rows but {len(groups):,} groups")
            self.groups = groups[: self.options.limit]
        if self.options.labels is not None:
            self.files.append(Path(self.options.labels))
            y = read_labels(self.files[-1], count, self.options.encoding)
            if isinstance(source, Table) and len(y) == len(source):  # none for the empty rows
                source, count = replace(source, places=None, total=0), len(y)
        if y is not None:
            y = labels.as_vector(y)
            require(len(y) == count, f"it has {count:,} rows but {len(y):,} labels")
            y = y[: self.options.limit]
            y = y if y.dtype.kind in "buif" else cells.texts(y)
        if self.options.label == "none":
            y = None
        elif y is not None:
            require(self.options.label is None, "its labels are apart, so --label does not apply")
            self.options = replace(self.options, label="none")
        if isinstance(source, Arrays):
            return self._from_arrays(source, y)
        table = source.first(self.options.limit)
        require(len(table), "its first rows are empty")
        if self.options.missing == "impute" and self.schema is not None:
            table = table.with_empty_rows()
        if self.schema and self.schema.timed and table.width < len(self.schema.columns) / 2:
            self._by_sample()
        return self._from_table(table, None if y is None else y[table.rows])

    def _by_sample(self) -> None:
        """Let a model that was trained on a 3-D array take a table with a row for each sample."""
        assert self.schema and self.model
        ranges, (self.window, channels) = _ranges(self.model), self.schema.shape
        low, high = ranges.low[:channels], ranges.high[:channels]
        middles = (low + high) / 2
        fills = np.where(
            (low <= 0) & (high >= 0), 0, np.floor(middles) if ranges.whole else middles
        )
        self.schema = Schema([Column(fill=fill) for fill in fills.tolist()], window=self.window)

    def _from_recordings(self, source: Recordings) -> Dataset:
        require(not self.text or not source.is_bare, "it holds samples, and no texts")
        require(self.options.labels is None, "--labels does not apply to it")
        if source.rate:
            rate = self.earlier.rate or source.rate
            require(
                source.rate == rate,
                f"it has {source.rate:,} samples a second, but the model was trained on {rate:,}",
            )
            source = wav.at_depth(source, self.earlier.depth or source.depth)
        self.notes += source.notes
        has_column = not source.is_bare and roles.has_label(source, self.schema, self.options)
        if self.schema is None:
            self.whole = source.are_examples and self.window == 1 and not (has_column or self.text)
            require(
                self.whole or self.window > 1 or not source.is_bare,
                "with one recording of each class, give --window N to learn from its stretches",
            )
        elif len(self.schema.shape) == 2:
            self.whole = not self.options.stride
            self._by_sample()
        if self.schema and source.is_bare:
            wanted = len(self.schema.columns)
            require(source.width == wanted, f"it has {source.width} channels, not {wanted:,}")
            self.schema = replace(self.schema, layout="", group="")
        y = None if has_column or self.options.label == "none" else source.classes
        if (
            y is not None
            and self.model
            and source.files
            and (cells.find(y, self.classes) < 0).all()
        ):
            self.notes.append("No file or folder is named after a class, so there are no labels.")
            y = None
        if not has_column:
            self.options = replace(self.options, label="none")
        table = source if self.whole else source.first(self.options.limit)
        if y is not None and not self.whole:
            y = y[source.owners(table.rows)]
        return self._from_table(table, y, is_array=source.is_bare)

    def _from_arrays(self, source: Arrays, y: np.ndarray | None) -> Dataset:
        x, options, schema = source.x, self.options, self.schema
        if x.ndim == 1 and y is None and schema and len(x) == len(schema.columns) > 1:
            x = x if x.dtype.names else x[None]  # one row
        holds_label = x.ndim == 2 and options.label != "none"
        x = x[: options.limit]
        if x.dtype.names:
            return self._from_table(Table.of((x[n] for n in x.dtype.names), x.dtype.names), y)
        self.shape = list(x.shape[1:]) if x.ndim > 2 else []
        if schema:
            schema.check_shape(self.shape)
        elif len(self.shape) == 2 and self.shape[1] > 4 * self.shape[0]:
            self.notes.append(
                "Took each row for {:,} samples of {:,} channels; if the channels come first, "
                "save x.transpose(0, 2, 1).".format(*self.shape)
            )
        x = x.reshape(len(x), math.prod(x.shape[1:]))
        names = source.names if source.names and len(source.names) == x.shape[1] else None
        if schema and x.shape[1] == schema.step * schema.window and x.dtype.kind in "buif":
            holds_label, self.window = False, 1  # these are the model's features already
        if not self._needs_columns(x, names, holds_label):
            if schema is None and (self.window > 1 or self.shape) and not self.text:
                limits.check("the number of features", x.shape[1], 1, limits.FEATURES)
                self.schema = Schema([Column()] * x.shape[1], window=self.window, shape=self.shape)
            return self._finish(x, y, np.zeros(len(x), dtype=np.int64))
        if not holds_label and options.label is None:
            self.options = replace(options, label="none")
        return self._from_table(Table.of(x.T, names), y, is_array=not holds_label)

    def _needs_columns(self, x: np.ndarray, names: list[str] | None, holds_label: bool) -> bool:
        """Whether to take a matrix apart as a table. Otherwise it is used with no copy."""
        options, schema = self.options, self.schema
        if self.text:
            return x.dtype.kind not in "iu"  # whole numbers are sequences of symbols
        if options.drop or options.categorical or options.label not in (None, "none"):
            return True
        if options.group is not None:
            return True
        if x.dtype.kind not in "buif" or not np.isfinite([x.min(), x.max()]).all():
            return True
        if schema is None:
            return holds_label or bool(names) or options.missing == "impute"
        return x.shape[1] != schema.step * schema.window or bool(names and schema.names)

    def _from_table(self, table: Table, y: np.ndarray | None, is_array: bool = False) -> Dataset:
        options = self.options
        table = replace(table, decimal=table.decimal or options.decimal or "")
        if self.text:
            chosen = roles.for_texts(table, self.classes, options, self.notes)
            x, gaps = self._texts(table, chosen.features[0])
        else:
            if self.schema is not None:
                chosen = roles.for_model(
                    table, self.schema, self.classes, options, self.notes, self.adapting
                )
                if self.model is not None:
                    roles.refuse_label_as_feature(
                        table, chosen, _ranges(self.model), self.schema, self.classes, options
                    )
                table = self.schema.with_mark(table, chosen.features)
            else:
                keep = range(1, table.width + 1) if is_array else options.keep
                table = table.without_numbering()
                options, is_log = replace(options, keep=keep), self.whole or self.window > 1
                table, chosen = roles.for_training(table, options, self.notes, is_log)
                self.schema = self._describe(table, chosen, is_array)
            x, gaps = encode(table, chosen.features, self.schema.columns, options)
        if chosen.label is not None:
            y = table.values(chosen.label)
        if chosen.group is not None:
            self.groups = table.text(chosen.group)
        if self.whole and chosen.label is None:
            return self._one_row_each(x, y, gaps, table)
        if self.groups is None and isinstance(table, Recordings) and len(table.starts) > 1:
            self.groups = cells.objects(table.titles)[table.owners(table.rows)]
        return self._finish(x, y, gaps, table, chosen)

    def _one_row_each(
        self, samples: np.ndarray, y: np.ndarray | None, gaps: np.ndarray, table: Table
    ) -> Dataset:
        """Cut or pad each recording to the model's length. A plain table is one recording."""
        assert self.schema
        starts = table.starts if isinstance(table, Recordings) else np.zeros(1, dtype=np.int64)
        firsts = np.searchsorted(table.rows, starts)
        taken = slice(self.options.limit)
        lengths, gaps = np.diff(firsts, append=len(table))[taken], np.add.reduceat(gaps, firsts)
        if self.model is None:
            size, _ = self.earlier.series or (recordings.usual_length(lengths, self.schema.step), 0)
            self.schema = replace(self.schema, window=size, padded=True)
        size, self.window, self.whole = self.schema.window, 1, False
        x = recordings.as_rows(samples, lengths, size, recordings.padding(self.schema.columns))
        for count, what in (((lengths < size).sum(), "Padded"), ((lengths > size).sum(), "Cut")):
            if count:
                which = f"{count:,} of {len(lengths):,} recordings"
                self.notes.append(f"{what} {which} at the end, to {size:,} samples.")
        self.groups = None if self.groups is None else self.groups[firsts][taken]
        dataset = self._finish(x, None if y is None else y[taken], gaps[taken])
        kept = (size / lengths)[dataset.rows]
        return replace(dataset, kept=kept if (kept != 1).any() else None)

    def _texts(self, table: Table, place: int) -> tuple[np.ndarray, np.ndarray]:
        x = table.verbatim(place)  # a radius is for the text as it stands, with its spaces
        gaps = np.array([not text.strip() for text in x.tolist()], dtype=np.int64)
        if gaps.any() and self.options.missing != "drop":
            where = table.at(int(gaps.argmax()), place)
            raise InputError(f"{where} is empty; --missing drop leaves such rows out")
        return x, gaps

    def _describe(self, table: Table, chosen: Roles, is_array: bool) -> Schema:
        categorical = table.find_all(self.options.categorical)
        kinds = {chosen.label: "l", chosen.group: "g"} | dict.fromkeys(chosen.features, "f")
        layout = "".join(kinds.get(place, "d") for place in range(table.width))
        return Schema(
            describe(table, chosen.features, self.options, categorical),
            "" if is_array and set(layout) == {"f"} else layout,
            "" if chosen.label is None else table.name(chosen.label),
            [table.name(place) for place, kind in enumerate(layout) if kind == "d"],
            self.window,
            "" if chosen.group is None else table.name(chosen.group),
            self.shape,
            table.decimal,
            table.separator,
            self.options.skip_rows or 0,
            table.headings,
            units=table.units and [table.units[place][:16] for place in chosen.features],
            rate=getattr(table, "rate", 0),
            depth=getattr(table, "depth", 0),
        )

    def _finish(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        gaps: np.ndarray,
        table: Table | None = None,
        chosen: Roles | None = None,
    ) -> Dataset:
        """Leave out incomplete rows, form the windows, and put the labels in their final type."""
        options, count = self.options, len(x)
        places, total = (
            (table.rows, table.span) if table else (np.arange(count, dtype=np.int64), count)
        )
        if count < total:
            self.notes.append(f"Left out {total - count:,} empty row{'s' * (total - count > 1)}.")
        column = table.title(chosen.label) if table and chosen and chosen.label is not None else ""
        keep = gaps == 0 if options.missing == "drop" else np.ones(count, dtype=np.bool_)
        if gaps.any() and options.missing == "impute":
            self.notes.append(f"Filled in {gaps.sum():,} missing values from the training data.")
        blank = None if y is None else labels.blanks(y, self.classes)
        if blank is None or blank.all():
            require(
                self.model, "it has no labels; give a column with --label or a file with --labels"
            )
            y = blank = None
        elif blank.any() and self.window == 1:  # in a stream, a sample with no label is history
            row = int(blank.argmax())
            line = table.lines[row] if table and column else row + 1
            where = f"row {line}, {column}" if column else f"row {line}"
            require(
                options.missing != "refuse",
                f"the label in {where} is missing; --missing drop leaves such rows out"
                + ", and --label names another column" * (bool(column) and options.label is None),
            )
            keep &= ~blank
        rows = np.flatnonzero(keep)
        if len(rows) < count:
            require(len(rows), "every row has a missing value")
            self.notes.append(f"Left out {count - len(rows):,} rows with missing values.")
            x = x[rows]
        if self.window > 1:
            require(not self.text, "windows are for numbers, not for texts")
            breaks = np.diff(places[rows], prepend=-1) > 1
            if self.groups is not None:
                breaks[1:] |= self.groups[rows[1:]] != self.groups[rows[:-1]]
            if isinstance(table, Recordings):
                breaks[1:] |= np.diff(table.owners(places[rows])) > 0
            ends = self._window_ends(breaks, None if blank is None else blank[rows], x.shape[1])
            x, rows = windows_at(x, self.window, ends), rows[ends]
        else:
            x, rows = x[:: options.stride], rows[:: options.stride]
        if y is not None and blank is not None and self.model is not None:
            spell = partial(labels.for_model, classes=self.model.classes, notes=self.notes)
            if self.adapting:
                spell = partial(
                    labels.for_adapting,
                    classes=self.model.classes,
                    ignore_case=options.ignore_case,
                    where=column or "the array of labels",
                )
            y = labels.with_blanks(y[rows], blank[rows], spell, self.notes)
        elif y is not None:
            where, guessed = column or "the array of labels", options.label is None
            y = labels.for_training(y[rows], options.ignore_case, where, guessed)
        groups = None if self.groups is None else self.groups[rows]
        stride = self.stride if self.window > 1 else 0
        return Dataset(
            x, y, places[rows], total, self.schema, self.notes, self.files, groups, stride
        )

    def _window_ends(self, breaks: np.ndarray, blank: np.ndarray | None, step: int) -> np.ndarray:
        """Of the windows to answer for, or to train on."""
        given, self.stride = self.stride, self.stride or 1
        if self.model is not None or blank is None:
            return window_ends(self.window, self.stride, breaks)
        if not given and (needed := (~blank).sum() * self.window * step / _TRAINING_VALUES) > 1:
            self.stride = 1 << math.ceil(math.log2(needed))
            self.notes.append(f"Took a window every {self.stride:,} samples; --stride sets that.")
        ends = window_ends(self.window, self.stride, breaks)
        if unlabelled := int(blank[ends].sum()):
            require(unlabelled < len(ends), "no window ends on a row with a label")
            self.notes.append(f"{unlabelled:,} windows end on no label, and are not trained on.")
        return ends[~blank[ends]]
