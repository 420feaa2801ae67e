"""The record front, laid out in a core's tables."""

import math

import numpy as np

from .. import kernels
from ..algebra.seeded import random_rows
from ..base.fixed import ceil_div
from ..base.norms import LINF
from ..bounds.walk import has_walk, marks
from ..fronts.record import Record
from ..model import Model
from .blocks import Blocks, block, padded, register, vector
from .design import Design, Shape
from .packing import pack_evenly
from .partial_sums import PartialSums
from .votes import vote_blocks

pack_rows = pack_evenly
WALK_PAUSE = 6  # cycles between two passes of a walk


def edge_sharing(design: Design, rows: int) -> int:
    """How many neighbours among `rows` dimensions at a time have the same edge in every pass."""
    run = design.shape.front["run"]
    return rows if run == design.shape.dim else math.gcd(run, rows)


def walks(shape: Shape) -> bool:
    return has_walk(shape.front.get("steps", 0), shape.vsa, shape.levels)


def walk_period(design: Design) -> int:
    return design.shape.front["steps"] + WALK_PAUSE


def walk_rows(design: Design) -> int:
    """The dimensions that a walk takes at a time: the fewest that keep up with the front."""
    shape, folding = design.shape, design.folding
    cycles = ceil_div(shape.dim, folding.rows) * ceil_div(shape.features, folding.features)
    rows = ceil_div(shape.dim, max(cycles // walk_period(design), 1))
    # Whole runs share their comparators.
    run = 1 if shape.front["run"] == shape.dim else math.gcd(shape.front["run"], folding.rows)
    multiple = math.lcm(folding.dims, run)
    return ceil_div(rows, multiple) * multiple


def vote_sums(design: Design) -> PartialSums:
    """Of a front with one edge, on a bit for each feature."""
    return PartialSums(1, design.folding.features, design.folding.rows, design.folding.lookup)


def id_tables(shape: Shape) -> tuple[str, ...]:
    return ("ids", "mask") if "masked" in shape.front else ("ids",)


def _tiles(packed: np.ndarray, dim: int, lanes: int, rows: int) -> np.ndarray:
    """A vector for each feature, as the bits that `lanes` of them have in `rows` dimensions: a
    tile for each beat of each pass."""
    bits = padded(kernels.unpack(packed, dim), lanes, rows)
    tiles = bits.reshape(len(bits) // lanes, lanes, -1, rows).transpose(2, 0, 1, 3)
    return tiles.reshape(-1, lanes * rows)


def _edges(name: str, front: Record, design: Design, rows: int) -> np.ndarray:
    sharing = edge_sharing(design, rows)
    return vector(name, front.dim_edges[::sharing], design.shape.input_bits, rows // sharing)


def _walk_blocks(front: Record, norm: str, design: Design) -> Blocks:
    rows, bits = walk_rows(design), design.shape.input_bits
    for name in id_tables(design.shape):
        yield block(f"walk.{name}", _tiles(getattr(front, name), front.dim, 1, rows))
    yield _edges("walk.edges", front, design, rows)
    assert front.ladder is not None
    between = np.minimum(front.ladder - 1, (1 << bits) - 1)
    yield vector("walk.rungs", np.stack([between[:-1], between[1:]], axis=1).ravel(), bits, 2)
    # With no marks a walk limits no bit, as the other norms need.
    yield block("marks", marks(front.ladder, front.level_edges)[: 1 << bits] & (norm == LINF))


def _id_blocks(front: Record, design: Design) -> Blocks:
    lanes, rows = design.folding.features, design.folding.rows
    for name in () if design.folding.regenerate else id_tables(design.shape):
        yield block(name, _tiles(getattr(front, name), front.dim, lanes, rows))
    yield _edges("edges", front, design, rows)


def _spare_votes(front: Record, design: Design) -> np.ndarray | int:
    """The lanes past the last feature vote too, as codes of 0, unless a mask stops them."""
    if front.mask is not None or design.folding.lookup:
        return 0
    ids = padded(front.ids, design.folding.features)
    if design.folding.regenerate:
        assert front.seed is not None
        ids = random_rows(front.seed, range(len(ids)), front.dim)
    votes = kernels.unpack(ids[front.features :], front.dim) ^ (front.dim_edges == 0)
    return votes.sum(axis=0, dtype=np.int64)


def blocks(model: Model, design: Design) -> Blocks:
    front = model.front
    assert isinstance(front, Record)
    if design.folding.lookup:
        yield from vote_sums(design).tables("votes", front.rises.T)
        yield register("edge", int(front.edges[0]), design.shape.input_bits)
    else:
        yield from _id_blocks(front, design)
    bias = front.bias - front.voters - 2 * _spare_votes(front, design)
    yield from vote_blocks(front, bias, model, design)
    if walks(design.shape):
        yield from _walk_blocks(front, model.certifier.norm, design)
