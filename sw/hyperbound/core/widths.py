"""A core's widths and products. All follow from the design, so no model can overflow them."""

from ..base import registry
from ..base.fixed import GAP_BITS, ceil_div
from ..network import memory_bias_limit
from .design import Design, Shape
from .partial_sums import PartialSums
from .products import Products


def sum_bits(shape: Shape) -> int:
    """A front's sum, signed. Its bias is at most twice its reach."""
    reach = registry.part(shape.encoder, "front").reach
    return (3 * reach(shape.features, shape.input_bits, shape.front)).bit_length() + 1


def query_centre(design: Design) -> int:
    """What is taken from each level before the memory, and made up for in its biases."""
    return design.shape.levels // 2 if design.folding.centred else 0


def score_bits(design: Design) -> int:
    """A score, signed. BSC also counts the dimensions that fill the last beat, alike for all."""
    shape = design.shape
    weight = max((1 << (shape.prototype_bits - 1)) - 1, 1)
    most = (shape.levels - 1) * weight
    if design.folding.centred:  # the bias holds the centre's share, and any weight may be corrupt
        most = query_centre(design) * (2 * weight + 1)
    reach = dim_beats(design) * design.folding.dims * most
    return (
        reach + memory_bias_limit(shape.dim, shape.levels, shape.prototype_bits)
    ).bit_length() + 1


def gap_bits(design: Design) -> int:
    return min(score_bits(design), GAP_BITS)


def index_bits(shape: Shape) -> int:
    """A prototype's index, or a label: there are no more classes than prototypes."""
    return (shape.prototypes - 1).bit_length()


def dim_beats(design: Design) -> int:
    return ceil_div(design.shape.dim, design.folding.dims)


def rival_beats(design: Design) -> int:
    return ceil_div(design.shape.prototypes, design.folding.rivals)


def front_products(design: Design) -> Products:
    folding = design.folding
    tile = folding.features, folding.rows, folding.dsp_rows
    dsps = folding.dsp_port_bits, folding.cascade
    return Products(design.shape.input_bits, 2, *tile, *dsps, packed=folding.packed)


def front_partial_sums(design: Design) -> PartialSums:
    folding = design.folding
    return PartialSums(design.shape.input_bits, folding.features, folding.rows, folding.lookup)


def memory_products(design: Design) -> Products:
    shape, folding = design.shape, design.folding
    in_dsps = shape.prototype_bits > 2 and not folding.lut_memory
    dsp_rows = folding.apart or folding.prototypes * in_dsps
    tile = folding.dims * folding.gather, folding.prototypes, dsp_rows
    dsps = folding.dsp_port_bits, folding.cascade
    kind = {"signed": folding.centred, "apart": folding.apart > 0}
    return Products(shape.width, shape.prototype_bits, *tile, *dsps, **kind)
