"""Cycles and resources of a design, before any tool runs."""

from dataclasses import dataclass, replace

from hyperbound.base.fixed import ceil_div
from hyperbound.core import widths
from hyperbound.core.design import Design

from ..cores import quantizer
from ..cores.kinds import Part, certifier_core, front_core
from ..cores.memory import memory_tiling
from ..cores.search import score_queue_depth, search_stages
from ..logic import costs
from ..logic.costs import Cost
from ..shells import uart
from ..targets.placement import Cascades, merged
from .lattice import on_lattice

SHELL = Cost(lut=500, ff=380)
STANDALONE_SHELL = Cost(lut=100, ff=30)


@dataclass(frozen=True)
class Estimate:
    cycles_per_sample: int  # for each row, or for each sample of a stream
    latency_cycles: int  # from a row's first beat to its result, in an empty core
    lut: int
    ff: int
    bram36: float
    dsp: int
    cascades: Cascades = ()


def memory_part(design: Design) -> Part:
    """The quantizer, the memory and the search."""
    shape, lanes, tiling = design.shape, design.folding.rivals, memory_tiling(design)
    sums, score, index = widths.sum_bits(shape), widths.score_bits(design), widths.index_bits(shape)
    cost = (costs.shifter(sums) + Cost(lut=shape.width, ff=shape.width)) * design.folding.dims
    cost += costs.matvec(tiling) + costs.table(index * lanes, tiling.out_beats)
    cost += costs.fifo((score + index) * lanes, score_queue_depth(design))
    cost += costs.fifo(score + 2 * index, 4) + costs.minimum(score, lanes, 2 * index)
    cost += Cost(lut=1.3 * score + 1.5 * index, ff=3 * score) * lanes + Cost(lut=30, ff=60)
    return Part(tiling.cycles, quantizer.STAGES + tiling.latency + search_stages(design), cost)


def front_part(design: Design) -> Part:
    return _in_family(front_core(design.shape).part(design), design)


def back_part(design: Design) -> Part:
    """All that follows the front."""
    memory, certifier = memory_part(design), certifier_core(design.shape).part(design)
    shell = STANDALONE_SHELL if design.folding.standalone else SHELL
    part = Part(
        ceil_div(max(memory.cycles, certifier.cycles), design.folding.stride or 1),
        memory.latency + certifier.latency + 1,
        memory.cost + certifier.cost + (uart.COST if design.folding.family else shell),
    )
    return _in_family(part, design)


def _in_family(part: Part, design: Design) -> Part:
    family = design.folding.family
    return replace(part, cost=on_lattice(part.cost, family)) if family else part


def combine(front: Part, back: Part) -> Estimate:
    cost = front.cost + back.cost
    return Estimate(
        max(front.cycles, back.cycles),
        front.latency + back.latency,
        *(round(cost.lut), round(cost.ff), cost.bram36, round(cost.dsp)),
        merged(cost.cascades),
    )


def estimate(design: Design) -> Estimate:
    return combine(front_part(design), back_part(design))
