"""The record front, laid out in a core's tables."""

import math

import numpy as np

from .. import kernels
from ..algebra.seeded import random_rows
from ..fronts.record import Record
from ..model import Model
from .blocks import Blocks, block, padded, vector
from .design import Design, Shape
from .packing import pack_evenly
from .votes import vote_blocks

pack_rows = pack_evenly


def edge_sharing(design: Design) -> int:
    """How many neighbouring rows of the record front have the same edge in every pass."""
    run, rows = design.shape.front["run"], design.folding.rows
    return rows if run == design.shape.dim else math.gcd(run, rows)


def id_tables(shape: Shape) -> tuple[str, ...]:
    return ("ids", "mask") if "masked" in shape.front else ("ids",)


def _tiles(packed: np.ndarray, dim: int, lanes: int, rows: int) -> np.ndarray:
    """A vector for each feature, as the bits that `lanes` of them have in `rows` dimensions: a
    tile for each beat of each pass."""
    bits = padded(kernels.unpack(packed, dim), lanes, rows)
    tiles = bits.reshape(len(bits) // lanes, lanes, -1, rows).transpose(2, 0, 1, 3)
    return tiles.reshape(-1, lanes * rows)


def blocks(model: Model, design: Design) -> Blocks:
    front = model.front
    assert isinstance(front, Record)
    lanes, rows, bits = design.folding.features, design.folding.rows, design.shape.input_bits
    ids = padded(front.ids, lanes)
    if design.folding.regenerate:
        assert front.seed is not None
        ids = random_rows(front.seed, range(len(ids)), front.dim)
    else:
        yield block("ids", _tiles(ids, front.dim, lanes, rows))
    sharing = edge_sharing(design)
    yield vector("edges", front.dim_edges[::sharing], bits, rows // sharing)
    bias = front.bias - front.voters
    if front.mask is None:
        # The lanes past the last feature vote too, as codes of 0.
        spare = kernels.unpack(ids[front.features :], front.dim) ^ (front.dim_edges == 0)
        bias -= 2 * spare.sum(axis=0, dtype=np.int64)
    else:
        yield block("mask", _tiles(front.mask, front.dim, lanes, rows))
    yield from vote_blocks(front, bias, model, design)
