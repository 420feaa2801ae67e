"""Each certifier's constants, laid out in a core's tables."""

import numpy as np

from .. import kernels
from ..base import registry
from ..base.fixed import GAP_BITS, ceil_div
from ..base.norms import LINF
from ..bounds import Certifier
from ..bounds.edges import PASSED_BITS, WIDTH_BITS, EdgeDistances, edge_rungs
from ..bounds.flip_costs import PRICE_BITS, FlipCosts
from ..bounds.line import EXPONENT_BITS, GAIN_BITS
from ..bounds.pairs import PAIR_GAIN_BITS, SLACK_BITS, PairConstants
from ..bounds.per_bit import HEIGHT_BITS, LADDER_BITS, PerBit
from ..bounds.stretches import Stretches, ends, level_bits
from ..model import Model
from . import widths
from .blocks import Blocks, block, matrix, padded, register, to_bits, vector
from .design import Design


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


def pairs(constants: PairConstants, model: Model, design: Design) -> Blocks:
    rivals = design.folding.rivals
    entries = constants.chip_gain.astype(np.int32) << SLACK_BITS | constants.slack
    entries = padded(entries, 1, rivals).reshape(-1)
    yield vector("pairs", entries, SLACK_BITS + PAIR_GAIN_BITS, rivals)
    yield register("exponent", constants.exponent, EXPONENT_BITS)
    yield lines("grid", constants.grid)


def _prices(constants: FlipCosts, design: Design) -> Blocks:
    bits = constants.discount_bits(design.shape.levels)
    yield vector("price", constants.price, PRICE_BITS)
    yield vector("discount", constants.discount.reshape(-1), bits)
    yield lines("scale", constants.scale)
    yield from hamming_lines(constants.lines)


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
