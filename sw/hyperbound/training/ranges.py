"""Choosing each feature's range from the training rows."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..base import limits
from ..base.errors import InputError, require
from ..base.norms import NORMS
from ..columns.matrices import rows_for_training
from ..columns.schema import Column
from ..data import Schema
from ..fronts import Front
from ..inputs import Ranges, fractional
from . import tails
from .gains import fit_gains, in_bytes, is_lossless
from .settings import Settings
from .units import Unit, units_of

_FEWEST_PIXELS = 48  # that vary: 8 by 8, less a blank border
_ROUNDINGS = 20  # a unit or an eps of fewer than this many calls for more bits
_SAMPLE_VALUES = 2**22


def fit_for(front: type[Front], x: Any, y: Any, settings: Settings, **how: Any) -> Ranges:
    """The input stage that this kind of front takes. `how` is for `fit_ranges`."""
    fit = partial(fit_ranges, x, y, real=settings.real, series=front.takes_series, **how)
    norm = settings.norm or front.norms[0]
    if settings.input_bits or front.takes_series:
        bits = settings.input_bits or (None if front.most_bits > 8 else 8)
        # A count of changes has no unit, so the range is free to move.
        return fit(bits=bits, balance=bits == 1 and bool(NORMS[norm].counts))
    inputs = fit(bits=8)
    if how.get("unit") is None or inputs.whole or NORMS[norm].counts:
        return inputs
    costly = 0 < (settings.eps or 0) * inputs.per_radius(norm) < _ROUNDINGS * inputs.rounding(norm)
    is_coarse = costly or inputs.codes_per_unit < _ROUNDINGS
    may_widen = front.most_bits > 8 and inputs.features <= limits.WIDE_FEATURES
    return fit(bits=16) if is_coarse and may_widen else inputs


def fit_ranges(
    x: Any,
    y: Any = None,
    *,
    bits: int | None = 8,
    real: bool = False,
    span: tuple[Any, Any] | None = None,
    trim: float | None = None,
    bend: bool = True,
    unit: Unit | None = None,
    series: bool = False,
    balance: bool = False,
) -> Ranges:
    """Take the ranges from training data: all of it, or all but `trim` percent at each end.

    `x` is an array, a data frame or a `Dataset`. Its labels `y` help to choose how far to
    `bend` the scale of a heavy-tailed feature. A `span` (low, high) sets the numeric ranges.
    With `series`, any rows are taken for time by channels, and every scale is straight. With no
    `bits`, the samples of an 8-bit converter get 8, and all others 16. To `balance`
    is to move the middle of the pixels' range, where one bit cuts them, toward their mean.
    """
    x, schema = rows_for_training(x)
    require(x.size, "there is no data to train on")
    limits.check("the number of features", x.shape[1], 1, limits.FEATURES)
    require(span is None or trim is None, "give a range or a share to trim, not both")
    schema = with_time_axis(x, schema, series)
    table, window = None if schema is None else schema.to_dict(), 1
    if schema is not None and schema.series:
        window = schema.series[0]
    low, high = extremes(x, window)
    width, fitted = bits or 16, span is None and trim is None
    top = (1 << width) - 1
    ranges = Ranges(False, width, top, low, high, table=table)
    codes = fitted and not (real or series) and are_codes(x, low, high, schema, width)
    if not fitted:
        ends = given(span, len(low), window) if trim is None else trimmed(x, window, trim)
        if schema is not None:
            ends = tuple(np.where(schema.categorical(), (low, high), ends))
        ranges = replace(ranges, low=ends[0], high=ends[1])
    elif codes:
        largest = int(high[high > low].max())
        apart = (low == high) & ~np.isin(low, np.arange(largest + 1))
        low, high = np.where(apart, low, 0.0), np.where(apart, high, largest)
        ranges = Ranges(largest <= top, width, min(largest, top), low, high, table=table)
        if balance and unit is None and not ranges.whole:
            ranges = _balanced(ranges, x)
    needed = unit is not None or series
    may_be_counts = window > 1 and fitted and bend and not (codes or real)
    if (needed or may_be_counts) and (ranges.high > ranges.low).any():
        sizes, symbols = np.zeros(len(low)), list[str]()
        if unit is not None:
            sizes, symbols = units_of(unit, schema or Schema([Column()] * len(low)))
        gains = fit_gains(x, ranges, sizes, real=real, headroom=series and fitted and width > 8)
        if needed or is_lossless(gains) or (gains.whole and width > 8):
            return replace(gains if bits or not fitted else in_bytes(gains, x), symbols=symbols)
    return _with_tails_bent(ranges, x, y, window) if bend and fitted and not codes else ranges


def _balanced(pixels: Ranges, x: np.ndarray) -> Ranges:
    """The range widened at one end, until its middle is halfway to the mean. Thin strokes and dim
    shapes then keep more of their pixels, and nothing is clipped."""
    shared = pixels.high > pixels.low
    mean = float(x.mean(axis=0, dtype=np.float64)[shared].mean())
    largest = pixels.high[shared].max()
    middle = math.floor((mean + largest / 2) / 2) + 0.5  # so that no whole number lies on it
    move = (2 * middle - largest) * shared
    return replace(pixels, low=pixels.low + move.clip(max=0), high=pixels.high + move.clip(0))


def with_time_axis(x: np.ndarray, schema: Schema | None, insist: bool) -> Schema | None:
    """The schema, which now says whether the rows of an array are series."""
    if schema is not None and schema.series:
        return schema
    shape = schema.shape if schema else []
    if schema is not None and len(shape) == 2 and not schema.has_categories:
        return replace(schema, timed=insist or not _are_images(x.reshape(-1, *shape)))
    if not insist:
        return schema
    schema = schema or Schema([Column()] * x.shape[1])
    require(
        not (shape or schema.has_categories),
        "this encoder takes series: rows of numbers with --window N, or an array of rows by time "
        "by channels",
    )
    return replace(schema, shape=[x.shape[1], 1], timed=True)


def _are_images(x: np.ndarray) -> bool:
    """Pictures are about as wide as high, and lie within 0 to 255 or are alike in both directions.

    A sensor's channels are in no such order as its samples, and are usually far fewer.
    """
    _, height, width = x.shape
    if min(height, width) < 5 or max(height, width) > 3 * min(height, width):
        return False
    sample = x[:: -(-x.size // _SAMPLE_VALUES)].astype(np.float64)
    if sample.min() >= 0 and sample.max() <= 255:
        return True
    sample /= np.abs(sample).max()
    sample -= sample.mean(axis=0)
    down, across = (np.square(np.diff(sample, axis=axis)).mean() for axis in (1, 2))
    return bool(across < 1.5 * sample.var() and max(down, across) < 4 * min(down, across))


def _with_tails_bent(straight: Ranges, x: np.ndarray, y: Any, window: int) -> Ranges:
    stream = samples(x, window)

    @cache
    def at(width: float) -> Ranges:
        channels, knots = tails.bend(stream, straight.low, straight.high, width)
        lags = np.arange(window, dtype=np.int32)[:, None] * stream.shape[1]
        bent, knots = (lags + channels).ravel(), np.tile(knots, (window, 1))
        low, high = straight.low.copy(), straight.high.copy()
        low[bent], high[bent] = tails.unit_range(knots)
        return replace(straight, low=low, high=high, bent=bent, knots=knots)

    if y is None or not len(at(tails.WIDTHS[0]).bent):
        return at(tails.WIDTHS[0])
    return at(tails.best_width(x, y, lambda width, rows: at(width).encode(rows).codes))


def extremes(x: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's lowest and highest value. In windows, the lags of a channel share theirs."""
    low, high = (end.astype(np.float64).reshape(window, -1) for end in (x.min(0), x.max(0)))
    return np.tile(low.min(axis=0), window), np.tile(high.max(axis=0), window)


def samples(x: np.ndarray, window: int) -> np.ndarray:
    """The samples in windows, one to a row. Of many windows, a few lags will do."""
    lags = x.reshape(len(x), window, -1)
    every = -(-4 * x.size // _SAMPLE_VALUES)
    return lags[:, ::-every].reshape(-1, lags.shape[2])


def trimmed(x: np.ndarray, window: int, percent: float) -> tuple[np.ndarray, np.ndarray]:
    """The ranges that leave out this share of each feature's values at each end."""
    require(
        isinstance(percent, int | float | np.number) and 0 <= percent < 50,
        "trim must be a percentage from 0 to below 50",
    )
    stream = samples(x, window)
    size = max(_SAMPLE_VALUES // len(stream), 1)
    blocks = (stream[:, at : at + size].astype(float) for at in range(0, stream.shape[1], size))
    ends = [np.percentile(block, (percent, 100 - percent), axis=0) for block in blocks]
    low, high = np.tile(np.hstack(ends), window)
    least, most = extremes(x, window)
    flat = low == high  # a rare event would vanish
    return np.where(flat, least, low), np.where(flat, most, high)


def given(span: Any, features: int, window: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The user's (low, high), for each feature. A series may have one for each channel."""
    try:
        ends = (np.tile(end, window) if np.size(end) * window == features else end for end in span)
        low, high = (np.full(features, end, dtype=np.float64) for end in ends)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"a range is a low and a high end: each one number, or one for each of the "
            f"{features:,} features"
        ) from None
    require(np.isfinite([low, high]).all(), "the ends of a range must be finite")
    require((low < high).any(), "a range must run from a lower value to a higher one")
    return low, high


def are_codes(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, schema: Schema | None, bits: int
) -> bool:
    """Whether the values are bytes on one scale, as pixels are. Constant features have no say.

    The columns of a table are not, even if they hold bytes: each has a unit of its own, and the
    model must not depend on which.
    """
    varying = high > low
    if not varying.any():
        return False
    if schema is not None and (schema.categorical() & varying).any():
        # In a range shared with larger numbers, the 0 and 1 of a category would count for nothing.
        return bool(schema.categorical()[varying].all())
    low, high = low[varying], high[varying]
    narrow = bits < 8 and high.max() < 1 << bits  # rounding to so few codes would cost too much
    many = int(varying.sum()) >= _FEWEST_PIXELS
    if not (narrow or many) or low.min() < 0 or high.max() > 255 or fractional(x, varying):
        return False
    sample = x[:: -(-x.size // _SAMPLE_VALUES)].astype(np.float64).clip(0, high.max())
    return _reach_alike(sample[:, varying], low, high) or (many and _neighbours_alike(sample))


def _reach_alike(sample: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Whether each feature uses much of the shared range, or is mostly blank like a border."""
    return bool(((high - low >= high.max() / 4) | (sample.astype(bool).mean(axis=0) < 0.2)).all())


def _neighbours_alike(sample: np.ndarray) -> bool:
    """Whether a value is usually near the next one, the next of its colour, or the one below."""
    lags = (1, 3, math.isqrt(sample.shape[1]))
    steps = (np.square(sample[:, lag:] - sample[:, :-lag]).mean() for lag in lags)
    return bool(min(steps) < sample.var(axis=0).mean() / 2)
