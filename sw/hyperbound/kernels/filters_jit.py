"""The temporal front forwards and backwards for the attack, which needs each output's sign.

Both ways are products of overlapping int16 rows with weights in panels: for each `LANES` outputs
and each pair of inputs, the pair's two weights for each output.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .compiler import compiled
from .intrinsics import Lanes, aligned, fill, intrinsic, load, store, widen

LANES, _WEIGHTS, _TILE = 32, 64, 4


def panels(weights: np.ndarray) -> np.ndarray:
    """(panels, pairs, weights of a pair), from a row of weights for each output."""
    padded = np.pad(weights, ((0, -len(weights) % LANES), (0, weights.shape[1] % 2)))
    pairs = padded.astype(np.int16).reshape(-1, LANES, padded.shape[1] // 2, 2)
    return aligned(pairs.transpose(0, 2, 1, 3)).reshape(len(pairs), -1, _WEIGHTS)


@intrinsic
def _pair_products(typing: Any, pair: Any, weights: Any) -> Any:
    """a w[2i] + b w[2i + 1], spelled out so that LLVM picks each processor's own instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(lanes: Any, places: Any) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), list(places))
            return builder.shuffle_vector(lanes, lanes, mask)

        word, wide = Lanes(types.int32, 1).vector, Lanes(types.int32, _WEIGHTS).vector
        both = builder.bitcast(pick(builder.bitcast(args[0], word), [0] * LANES), weights.vector)
        products = builder.mul(builder.sext(both, wide), builder.sext(args[1], wide))
        return builder.add(*(pick(products, range(odd, _WEIGHTS, 2)) for odd in (0, 1)))

    return Lanes(types.int32, LANES)(pair, weights), emit


@compiled()
def _add_products(
    rows: np.ndarray, apart: int, count: int, weights: np.ndarray, out: np.ndarray, out_apart: int
) -> None:
    """For each of `count` rows that begin `apart`, add its products to `out`, `out_apart` on."""
    pairs = weights.shape[1]
    for panel in range(len(weights)):
        for first in range(0, count, _TILE):
            a = b = c = d = fill(np.int32(0), LANES)
            at = first * apart
            for pair in range(pairs):
                some = load(weights, (panel * pairs + pair) * _WEIGHTS, _WEIGHTS)
                a += _pair_products(load(rows, at + 2 * pair, 2), some)
                b += _pair_products(load(rows, at + apart + 2 * pair, 2), some)
                c += _pair_products(load(rows, at + 2 * apart + 2 * pair, 2), some)
                d += _pair_products(load(rows, at + 3 * apart + 2 * pair, 2), some)
            for row in range(first, min(first + _TILE, count)):
                at = row * out_apart + panel * LANES
                store(out, at, load(out, at, LANES) + a)
                a, b, c = b, c, d


@compiled()
def forwards(
    points: np.ndarray,
    start: int,
    apart: int,
    weights: np.ndarray,
    offsets: np.ndarray,
    magnitudes: np.ndarray,
    signs: np.ndarray,
) -> None:
    """Fill `magnitudes[row, segment, filter]` and `signs[row, step, filter]`. A step's patch begins
    at `start` and `apart` from the last. The `offsets` are for codes less 2^15."""
    steps, width = signs.shape[1:]
    segments, filters = magnitudes.shape[1:]
    codes = np.zeros(points.shape[1] + _TILE * apart + 2, dtype=np.int16)
    outputs, pooled = np.empty(steps * width, dtype=np.int32), steps // segments
    totals = np.empty(width, dtype=np.int64)
    for row in range(len(points)):
        point, sign = points[row, start:], signs[row].reshape(-1)
        for i in range(len(point)):
            codes[i] = point[i] - 2**15
        for step in range(steps):
            for at in range(0, width, LANES):
                store(outputs, step * width + at, load(offsets, at, LANES))
        _add_products(codes, apart, steps, weights, outputs, width)
        for i in range(len(sign)):
            sign[i] = -1 if outputs[i] < 0 else 1
            outputs[i] = abs(outputs[i])
        for segment in range(segments):
            for at in range(0, width, LANES):
                total = fill(np.int64(0), LANES)
                for step in range(segment * pooled, (segment + 1) * pooled):
                    total += widen(load(outputs, step * width + at, LANES))
                store(totals, at, total)
            for f in range(filters):
                magnitudes[row, segment, f] = totals[f]


@compiled(fastmath=True)
def backwards(
    slopes: np.ndarray, signs: np.ndarray, start: int, apart: int, weights: np.ndarray, size: int
) -> np.ndarray:
    """About the slopes along `size` features, from those along the magnitudes, each row at a
    scale of its own."""
    steps, width = signs.shape[1:]
    segments, filters = slopes.shape[1:]
    pulled = np.empty((len(slopes), size), dtype=np.int32)
    totals, whole = np.empty(size + LANES, dtype=np.int32), np.zeros(width, dtype=np.int16)
    along, pooled = np.zeros((steps + _TILE) * width, dtype=np.int16), steps // segments
    for row in range(len(slopes)):
        total, every = np.float32(1e-20), slopes[row].reshape(-1)
        for i in range(len(every)):
            total += abs(every[i])
        for segment in range(segments):
            for f in range(filters):
                whole[f] = np.int32(np.rint(slopes[row, segment, f] * (np.float32(32_000) / total)))
            for step in range(segment * pooled, (segment + 1) * pooled):
                for at in range(0, width, LANES):
                    sign = widen(load(signs, (row * steps + step) * width + at, LANES))
                    store(along, step * width + at, sign * load(whole, at, LANES))
        for i in range(len(totals)):
            totals[i] = 0
        _add_products(along, width, steps, weights, totals[start:], apart)
        out = pulled[row]
        for i in range(size):
            out[i] = totals[i]
    return pulled
