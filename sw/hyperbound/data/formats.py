"""Tables in Parquet and LIBSVM. Each imports its library when it is needed."""

import io
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np

from ..base import limits
from ..base.errors import InputError, require
from ..columns.frames import of_arrow
from ..columns.options import Options
from ..columns.table import Table
from .header import Expected

_SPARSE_ROW = re.compile(r"(?:([^\s:]+)\s+)?(?:qid:\d+\s+)?((?:\d+:[-+.\w]+(?:\s+|$))+)")


def read_parquet(file: BinaryIO, size: int, options: Options) -> Table:
    import pyarrow.parquet

    plain = pyarrow.parquet.ParquetFile(file)
    fields, meta = plain.schema_arrow, plain.metadata
    # As a dictionary, a long text that many rows share is held once.
    texts = [column.path for column in plain.schema if column.physical_type == "BYTE_ARRAY"]
    stored = pyarrow.parquet.ParquetFile(file, read_dictionary=texts)
    rows = min(meta.num_rows, options.limit or meta.num_rows)
    require(rows, "it has a header but no rows")
    batches, held = [], 0
    limits.check_unpacked("its table", 8 * rows * meta.num_columns, size)
    pages = sum(meta.row_group(n).total_byte_size for n in range(meta.num_row_groups))
    limits.check_unpacked("its pages", pages * rows // meta.num_rows, size)
    for batch in stored.iter_batches(batch_size=rows):
        batches.append(batch)
        if (held := held + len(batch)) >= rows:
            break
    table = of_arrow(pyarrow.Table.from_batches(batches).replace_schema_metadata(fields.metadata))
    chosen = {field.name for field in fields if pyarrow.types.is_dictionary(field.type)}
    declared = {p: values for p, values in table.declared.items() if table.name(p) in chosen}
    return replace(table, declared=declared)


def is_libsvm(lines: list[str]) -> bool:
    bare = (line.partition("#")[0].strip() for line in lines)
    # A label alone shows nothing.
    rows = list(islice((row for row in bare if ":" in row or len(row.split(None, 1)) > 1), 20))
    found = [match for row in rows if (match := _SPARSE_ROW.fullmatch(row))]
    # A lone pair behind a word, or behind nothing, is more likely a time of day.
    sure = any(m[2].count(":") > 1 or re.fullmatch(r"[+-]?[\d.]+", m[1] or "") for m in found)
    return sure and len(found) == len(rows)


def _first_index(least: int, most: int, options: Options, expected: Expected) -> int:
    """A file need not use its first or last feature, so the model's word comes first."""
    if options.first_index is not None:
        require(least >= options.first_index, "it uses the index 0, so --first-index is not 1")
        return options.first_index
    if least == 0 or "0" in expected.names[:1]:
        return 0
    if expected.features is None or most >= expected.features or _is_indexed(expected):
        return 1
    raise InputError(
        f"it uses neither the index 0 nor {expected.features}, so its features may be counted "
        "from either 0 or 1; say which with --first-index"
    )


def _is_indexed(expected: Expected) -> bool:
    """Whether the model's columns are named by their indices."""
    names = expected.names
    return bool(names) and all(map(str.isdecimal, names)) and int(names[0]) <= 2


def read_libsvm(lines: Iterable[str], skipped: int, options: Options, expected: Expected) -> Table:
    """Columns are named by their index, and the label comes last. What is left out is 0."""
    from sklearn.datasets import load_svmlight_file

    stripped = (line.partition("#")[0].strip() for line in lines)
    filled = ((number, row) for number, row in enumerate(stripped, skipped + 1) if row)
    numbers, labels, content = [], [], io.BytesIO()
    for number, row in islice(filled, options.limit):
        word = row.split(None, 1)[0]
        numbers.append(number)
        labels.append("" if ":" in word else word)
        content.write(f"0 {row[len(labels[-1]) :]}\n".encode())
    size = content.tell()
    content.seek(0)
    try:
        sparse, _ = load_svmlight_file(content, zero_based=True)
    except OverflowError:
        raise InputError(f"an index is far above {limits.FEATURES:,}, the most features") from None
    most = sparse.shape[1] - 1
    first = _first_index(int(sparse.indices.min(initial=1)), most, options, expected)
    indexed = expected.features is None or _is_indexed(expected)
    needed = max(map(int, expected.names), default=0) + 1 - first if indexed else expected.features
    width = max(most + 1 - first, needed or 0)
    limits.check("the number of features", width, 1, limits.FEATURES)
    limits.check_unpacked("its rows, with their zeros,", 8 * len(labels) * width, size)
    sparse.resize(sparse.shape[0], first + width)
    names = [*map(str, range(first, first + width)), "label"] if indexed else None
    columns = [*sparse.T.toarray(order="C")[first:], np.array(labels, dtype=np.object_)]
    return Table(columns, names, np.array(numbers, dtype=np.int64), label=width)
