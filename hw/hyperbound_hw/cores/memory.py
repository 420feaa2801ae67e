"""The associative memory: a query to one score for each prototype."""

from hyperbound.core import widths
from hyperbound.core.design import Design

from ..logic.cells import Matches, Multipliers
from ..logic.loader import Loader
from ..logic.matvec import MatVec, Tiling


def memory_tiling(design: Design) -> Tiling:
    shape, folding = design.shape, design.folding
    scores = shape.prototypes, folding.rivals, widths.score_bits(design)
    if shape.vsa == "map":
        cell = Multipliers(**vars(widths.memory_products(design)))
        return Tiling(cell, shape.dim, *scores, gather=folding.gather)
    matches = Matches(folding.dims * shape.width, folding.prototypes)
    return Tiling(matches, widths.dim_beats(design), *scores)


class AssociativeMemory(MatVec):
    """Dot products for MAP; XOR and popcount for BSC, where a score counts the equal bits.

    Ports: `i` takes the quantizer's beats. `o` gives `folding.rivals` scores a beat.
    Latency and throughput: `memory_tiling`'s.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        super().__init__("memory", memory_tiling(design), loader)
