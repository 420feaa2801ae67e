"""Each certifier's constants, laid out in a core's tables."""

import numpy as np

from .. import kernels
from ..base import registry
from ..base.fixed import GAP_BITS, ceil_div
from ..base.norms import L2, LINF
from ..bounds import Certifier
from ..bounds.edges import PASSED_BITS, WIDTH_BITS, EdgeDistances, edge_rungs
from ..bounds.flip_costs import PRICE_BITS, FlipCosts
from ..bounds.graded_pairs import GradedPairs, grade_bits, triangle
from ..bounds.in_range import BOOST_BITS, NEED_BITS, POINT_BITS, WEIGHT_BITS, InRange, boosts
from ..bounds.line import EXPONENT_BITS, GAIN_BITS
from ..bounds.pairs import PAIR_GAIN_BITS, SLACK_BITS, PairConstants
from ..bounds.per_bit import HEIGHT_BITS, LADDER_BITS, PerBit
from ..bounds.stretches import Stretches, ends, level_bits
from ..model import Model
from . import widths
from .blocks import Blocks, block, matrix, padded, register, to_bits, vector
from .design import Design

TOP_BITS = 5  # of the number of bits in the largest code


def certifier_blocks(constants: Certifier, model: Model, design: Design) -> Blocks:
    return registry.load(registry.CERTIFIERS[constants.kind].blocks)(constants, model, design)


def rung_lanes(design: Design) -> int:
    """Rungs of distance that the record certifier takes in a cycle, to keep up with the rest."""
    return ceil_div(edge_rungs(design.shape.input_bits), widths.dim_beats(design))


def lines(name: str, values: np.ndarray) -> np.ndarray:
    """A table of `Line`s."""
    fields = zip(values.reshape(-1, 3).T, (GAP_BITS, GAIN_BITS, EXPONENT_BITS), strict=True)
    return block(name, np.concatenate([to_bits(*field) for field in fields], axis=1))


def prototype_words(model: Model, design: Design) -> np.ndarray:
    """BSC prototypes as (prototypes, beats, bits of one beat)."""
    width = design.folding.dims * design.shape.width
    bits = kernels.unpack(model.memory.prototypes, model.network.query_bits)
    return padded(bits, 1, width).reshape(len(bits), -1, width)


def hamming_lines(values: np.ndarray) -> Blocks:
    """The two lines of the global bound in Hamming distance."""
    yield lines("grid", values[0])
    yield lines("step", values[1])


def _pair_tables(constants: PairConstants | GradedPairs, lanes: int) -> Blocks:
    entries = constants.chip_gain.astype(np.int32) << SLACK_BITS | constants.slack
    entries = padded(np.atleast_2d(entries), 1, lanes).reshape(-1)
    yield vector("pairs", entries, SLACK_BITS + PAIR_GAIN_BITS, lanes)
    yield register("exponent", constants.exponent, EXPONENT_BITS)
    yield lines("grid", constants.grid)


def _prices(constants: FlipCosts, design: Design) -> Blocks:
    bits = constants.discount_bits(design.shape.levels)
    yield vector("price", constants.price, PRICE_BITS)
    yield vector("discount", constants.discount.reshape(-1), bits)
    yield lines("scale", constants.scale)
    yield from hamming_lines(constants.lines)


def pairs(constants: PairConstants, model: Model, design: Design) -> Blocks:
    return _pair_tables(constants, design.folding.rivals)


def place_bits(design: Design) -> dict[str, int]:
    """Of where a prototype is among the tiles of grades: `start` is its row's first tile."""
    beats = widths.rival_beats(design)
    sizes = {"lane": design.folding.rivals, "beat": beats, "start": triangle(beats)}
    return {name: max((size - 1).bit_length(), 1) for name, size in sizes.items()}


def graded_pairs(constants: GradedPairs, model: Model, design: Design) -> Blocks:
    """The grades are in square tiles of `folding.rivals` a side, those below the diagonal only."""
    lanes, beats, count = design.folding.rivals, widths.rival_beats(design), len(model.memory)
    tiles = padded(constants.square, lanes, lanes).reshape(beats, lanes, beats, lanes)
    tiles = tiles.transpose(0, 2, 1, 3)[np.tri(beats, dtype=bool)]
    yield block("grades", to_bits(tiles, grade_bits(count)))
    beat, lane = np.divmod(np.arange(count, dtype=np.int64), lanes)
    fields = zip((lane, beat, beat * (beat + 1) // 2), place_bits(design).values(), strict=True)
    yield block("places", np.concatenate([to_bits(*field) for field in fields], axis=1))
    yield from _pair_tables(constants, 1)


def in_range(constants: InRange, model: Model, design: Design) -> Blocks:
    lanes = design.folding.ranged
    yield from graded_pairs(constants.inner, model, design)
    yield vector("points", padded(constants.points, 1, lanes).reshape(-1), POINT_BITS, lanes)
    yield vector("need", constants.need, NEED_BITS)
    yield vector("weight", constants.weight, WEIGHT_BITS)
    yield vector("boosts", boosts(constants.norm), BOOST_BITS)
    yield register("squares", constants.norm == L2, 1)
    yield register("top_bits", model.inputs.top.bit_length(), TOP_BITS)


def flip_costs(constants: FlipCosts, model: Model, design: Design) -> Blocks:
    words = prototype_words(model, design)
    yield block("winner", words.reshape(-1, words.shape[2]))
    yield from matrix(
        "helpful", words.reshape(len(words), -1, 1), design.folding.prototypes, words.shape[2]
    )
    yield from _prices(constants, design)


def stretches(constants: Stretches, model: Model, design: Design) -> Blocks:
    folding, both = design.folding, ends(model.network).transpose(1, 2, 0)
    bits = padded(to_bits(both, level_bits(design.shape.levels)), 1, folding.dims)
    yield block("winner", bits.reshape(len(bits) * widths.dim_beats(design), -1))
    yield from matrix(
        "helpful", bits.reshape(*bits.shape[:2], -1), folding.prototypes, folding.dims
    )
    yield from _prices(constants, design)


def per_bit(constants: PerBit, model: Model, design: Design) -> Blocks:
    words = prototype_words(model, design)
    yield block("winner", words.reshape(-1, words.shape[2]))
    yield vector("height", constants.height, HEIGHT_BITS)
    yield vector("ladder", constants.ladder, LADDER_BITS)
    yield from hamming_lines(constants.lines)


def edge_distances(constants: EdgeDistances, model: Model, design: Design) -> Blocks:
    yield from certifier_blocks(constants.inner, model, design)
    rungs = edge_rungs(design.shape.input_bits)
    yield vector("passed", constants.passed, PASSED_BITS)
    yield vector("widths", constants.widths[:rungs], WIDTH_BITS, rung_lanes(design))
    yield register("at_once", constants.norm == LINF, 1)
    yield lines("linear", constants.line)
