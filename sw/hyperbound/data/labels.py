"""Labels, kept as the user wrote them."""

import re
from collections.abc import Callable

import numpy as np

from ..base import limits
from ..base.errors import require
from ..columns import cells
from ..columns.table import listed

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_MANY = 20


def as_vector(y: np.ndarray) -> np.ndarray:
    """One label for each row, from a vector, a column or one-hot rows."""
    if y.ndim == 2 and y.shape[1] > 1:
        one_hot = y.dtype.kind in "buif" and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
        require(one_hot, f"the labels have {y.shape[1]} columns, and are not one-hot")
        return y.argmax(axis=1)
    require(y.ndim and y.size == len(y), f"the labels must be a vector, not of shape {y.shape}")
    return y.reshape(len(y))


def indexed(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them. Numbers in text go by their value."""
    classes, places = np.unique(y, return_inverse=True)
    names = classes.tolist()
    if not all(isinstance(name, str) and cells.is_number(name) for name in names):
        return classes, places
    values = [cells.either_number(name) for name in names]
    order = np.argsort(values, kind="stable")
    return classes[order], np.argsort(order)[places]


def blanks(y: np.ndarray, classes: list[str]) -> np.ndarray:
    """Where the label is missing."""
    if y.dtype.kind != "O":
        return ~np.isfinite(y)
    distinct = set(y.tolist())
    missing = {cell for cell in distinct if cells.is_missing(cell)}
    if not classes and not (distinct - missing and all(map(cells.is_number, distinct - missing))):
        missing = cells.missing_words(y)
    missing -= set(classes)
    if not missing:
        return np.zeros(len(y), dtype=np.bool_)
    return np.array([cell in missing for cell in y.tolist()], dtype=np.bool_)


def _check_length(y: np.ndarray, where: str) -> None:
    longest = max(set(y.tolist()), key=len) if y.dtype.kind == "O" else ""
    require(
        len(longest) <= limits.LABEL,
        f"{where} holds a label of {len(longest):,} characters, {longest[:40]!r} and so on, and "
        f"the limit is {limits.LABEL}; is this the right column?",
    )


def for_training(y: np.ndarray, ignore_case: bool | None, where: str, guessed: bool) -> np.ndarray:
    """Integers if that is how they are written, and otherwise strings.

    A column that was `guessed` to be the label must look like one.
    """
    _check_length(y, where)
    if y.dtype.kind in "fb":
        distinct, places = np.unique(y, return_inverse=True)
        y = cells.texts(distinct)[places]
    if y.dtype.kind == "O":
        y = cells.unify(y, ignore_case, where)
        y = y.astype(np.int64 if all(map(_INTEGER.fullmatch, set(y))) else np.str_)
    classes = np.unique(y).tolist()
    advice = "; name the label's column with --label" * guessed
    require(
        len(classes) > 1,
        f"{where} holds one class only, {classes[0]!r}, and a classifier needs two{advice}",
    )
    values = [cells.number(str(name).replace(",", ".")) for name in classes]
    measured = any(value is not None and value % 1 for value in values)
    require(
        not (guessed and len(classes) > _MANY and (measured or 2 * len(classes) > len(y))),
        f"{where} holds {len(classes):,} different values in {len(y):,} rows{advice}",
    )
    return y


def for_model(y: np.ndarray, classes: np.ndarray, notes: list[str]) -> np.ndarray:
    """The labels in the model's own spelling and type, so that `==` compares them."""
    if y.dtype.kind == "O":
        order = {label: place for place, label in enumerate(sorted(set(y.tolist())))}
        distinct, places = cells.objects(list(order)), np.array([order[label] for label in y])
    else:
        distinct, places = np.unique(y, return_inverse=True)
    written = cells.texts(distinct)
    found = cells.find(written, cells.texts(classes).tolist())
    if (found >= 0).all():
        return classes[found[places]]
    unknown = listed(written[found < 0].tolist())
    require(
        (found >= 0).any(),
        f"its labels, {unknown}, are not the model's classes, {listed(classes.tolist())}; "
        "to ignore them, use --label none, or --drop their column",
    )
    rows = np.count_nonzero(found[places] < 0)
    notes.append(f"{rows:,} rows count as wrong, since the model has no class {unknown}.")
    return np.where(found >= 0, classes.astype(np.object_)[found], written)[places]


def with_blanks(
    y: np.ndarray, blank: np.ndarray, spell: Callable[[np.ndarray], np.ndarray], notes: list[str]
) -> np.ndarray | None:
    """What `spell` makes of the labels, as a masked array if some rows have none."""
    if blank.all():
        return None
    known = spell(y[~blank])
    if not blank.any():
        return known
    notes.append(f"{blank.sum():,} answers have no label, and do not count in any accuracy.")
    return np.ma.masked_array(known[np.maximum(np.cumsum(~blank) - 1, 0)], blank)


def for_adapting(
    y: np.ndarray, classes: np.ndarray, ignore_case: bool | None, where: str
) -> np.ndarray:
    """The model's own spelling of the labels that it has, and one spelling of each new one."""
    _check_length(y, where)
    written, known = cells.texts(y), cells.texts(classes).tolist()
    found = cells.find(written, known, ignore_case)
    if ignore_case is None:  # as in training, the letters a and A are two classes
        letters = np.array([len(label) == 1 and label.isalpha() for label in written.tolist()])
        found[letters] = cells.find(written[letters], known, False)
    written[found < 0] = cells.unify(written[found < 0], ignore_case, where)
    return np.where(found >= 0, classes.astype(np.object_)[found], written)
