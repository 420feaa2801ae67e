"""The n-gram front, laid out in a core's tables, and texts on the input stream."""

import numpy as np

from .. import kernels
from ..fronts.ngram import NGram
from ..inputs.text import END, text_lengths
from ..model import Model
from .blocks import Blocks, block, padded
from .design import Design
from .votes import vote_blocks


def stored_symbol_bits(design: Design) -> int:
    """Of a symbol's vector, for one pass."""
    return (
        design.shape.front["ngram"] - 1 + (0 if design.folding.regenerate else design.folding.rows)
    )


def _masked_blocks(front: NGram, design: Design) -> Blocks:
    """For each place, a table by pass and code: the negative dimensions, then those that vote."""
    codes, rows = design.shape.front["codes"], design.folding.rows
    for place, signs in enumerate(front.signs):
        tiles = padded(signs, codes, rows).reshape(codes, -1, rows).transpose(1, 0, 2)
        bits = np.concatenate([tiles < 0, tiles != 0], axis=2)
        yield block(f"symbols.{place}", bits.reshape(-1, 2 * rows))


def blocks(model: Model, design: Design) -> Blocks:
    front = model.front
    assert isinstance(front, NGram)
    if front.mask is not None:
        yield from _masked_blocks(front, design)
    elif stored_symbol_bits(design):
        bits = padded(kernels.unpack(front.symbols, front.dim), design.shape.front["codes"])
        starts = np.arange(0, front.dim, design.folding.rows) - (front.n - 1)
        dims = (starts[:, None] + np.arange(stored_symbol_bits(design))) % front.dim
        yield block("symbols", bits[:, dims].transpose(1, 0, 2).reshape(-1, dims.shape[1]))
    yield from vote_blocks(front, front.bias, model, design)


def pack_rows(codes: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """A text's codes are followed by at least one END, and then by more up to the end of the
    beat. So a text ends with the beat that holds its first END."""
    codes, per_beat = codes[:, : design.shape.features], design.folding.stream_bits // 8
    lengths = text_lengths(codes)
    sizes = (lengths // per_beat + 1) * per_beat
    place = np.arange(sizes.max(initial=0))
    padded = np.full((len(codes), len(place)), END, dtype=np.uint8)
    padded[:, : codes.shape[1]] = codes[:, : len(place)]
    padded[place >= lengths[:, None]] = END
    return padded[place < sizes[:, None]], sizes.cumsum(dtype=np.int64)
