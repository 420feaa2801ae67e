"""The projection front: z = W x + b with ternary W."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amaranth import Module
from amaranth.lib import stream, wiring

from hyperbound.base.fixed import ceil_div
from hyperbound.core import widths
from hyperbound.core.design import Design, Folding, Shape

from ..logic import costs
from ..logic.cells import Cell, Multipliers
from ..logic.loader import Loader
from ..logic.lookups import Lookups
from ..logic.matvec import MatVec, Tiling
from ..logic.pipeline import link
from .kinds import FrontCore, Part, certifier_core, feature_lanes, unrollings
from .ports import codes_layout, front_ports
from .rooms import codes_cost
from .unpack import Unpack, unpack_cost

_LOOKUP_BITS = (3, 4, 5, 6)  # of codes, in the address of a table of partial sums
_DSP_SHARES = 12


def _cell(design: Design) -> Cell:
    if design.folding.lookup:
        return Lookups(**vars(widths.front_partial_sums(design)))
    return Multipliers(**vars(widths.front_products(design)))


def projection_tiling(design: Design) -> Tiling:
    shape, cell = design.shape, _cell(design)
    return Tiling(cell, shape.features, shape.dim, design.folding.dims, widths.sum_bits(shape))


def _is_tapped(shape: Shape) -> bool:
    return "codes" in certifier_core(shape).taps(shape)


class ProjectionFront(wiring.Component):
    """Ports: `front_ports`, and `codes` for a certifier that takes each row's clipped codes.

    Latency: 1 cycle more than `projection_tiling`'s. Throughput: that tiling's.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._unpack = Unpack(design, loader)
        self._product = MatVec("front", projection_tiling(design), loader)
        self._tapped, ports = _is_tapped(design.shape), front_ports(design)
        if self._tapped:
            ports["codes"] = wiring.Out(stream.Signature(codes_layout(design)))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unpack, m.submodules.product = self._unpack, self._product
        link(m, self.i, self._unpack.i)
        link(m, self._unpack.tags, self.tags)
        link(m, self._unpack.o, self._product.i, *([self.codes] if self._tapped else []))
        link(m, self._product.o, self.o)
        return m


def _part(design: Design) -> Part:
    tiling = projection_tiling(design)
    cost = unpack_cost(design) + costs.matvec(tiling)
    if _is_tapped(design.shape):
        cost += codes_cost(design)
    return Part(tiling.cycles, tiling.beats + tiling.latency, cost)


def _foldings(shape: Shape, base: Folding) -> Iterator[Folding]:
    for features in feature_lanes(shape, base):
        plain = replace(base, features=features)
        shared, packed = (
            widths.front_products(Design(shape, replace(plain, packed=each))).rows_per_dsp
            for each in (False, True)
        )
        groups = [n for n in _LOOKUP_BITS if n % shape.input_bits == 0 and shape.input_bits < n]
        groups = [n // shape.input_bits for n in groups if n <= features * shape.input_bits]
        for rows in unrollings(shape.dim, base.dims):
            yield replace(plain, rows=rows)
            yield from (replace(plain, rows=rows, lookup=group) for group in groups)
            for dsp_rows in _dsp_rows(rows, max(packed, 2)) if shape.input_bits >= 4 else ():
                yield replace(plain, rows=rows, dsp_rows=dsp_rows, packed=packed > shared)


def _dsp_rows(rows: int, step: int) -> list[int]:
    """Whole blocks' worth, in up to `_DSP_SHARES` sizes."""
    steps = ceil_div(rows, step)
    shares = {ceil_div(steps * n, _DSP_SHARES) * step for n in range(1, _DSP_SHARES + 1)}
    return sorted(min(share, rows) for share in shares) if rows > 1 else []


CORE = FrontCore(ProjectionFront, _part, _foldings, any_dims=True)
