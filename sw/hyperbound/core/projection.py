"""The projection front, laid out in a core's tables."""

from ..fronts.projection import Projection
from ..model import Model
from . import widths
from .blocks import Blocks, register
from .design import Design
from .packing import pack_evenly

pack_rows = pack_evenly


def blocks(model: Model, design: Design) -> Blocks:
    front = model.front
    assert isinstance(front, Projection)
    yield register("top", model.inputs.top, design.shape.input_bits)
    layout = widths.front_partial_sums if design.folding.lookup else widths.front_products
    yield from layout(design).blocks(
        "front", front.weights, front.bias, widths.sum_bits(design.shape), design.folding.dims
    )
