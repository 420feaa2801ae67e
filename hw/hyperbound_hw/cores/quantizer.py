"""The quantizer: sums to MAP levels, or to BSC thermometer or Johnson bits."""

from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring

from hyperbound.core.design import Design, Shape
from hyperbound.network.quantizer import SHIFT_BITS

from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, stage_ports
from .ports import sums_layout

STAGES = 1


def clip(value: Value, low: int, high: int) -> Value:
    return Mux(value < low, low, Mux(value > high, high, value))


def edge_offsets(shape: Shape, position: Value, fraction: int = 0) -> list[Value]:
    """How far a position, in steps with `fraction` bits, is above each code bit's rising edge."""
    steps = position[fraction:].as_signed()
    return [
        Cat(position[:fraction], steps - (bit + 1 - shape.levels // 2)).as_signed()
        for bit in range(shape.width)
    ]


def code_bits(shape: Shape, steps: Value) -> Value:
    """The BSC code of floor(z / 2^shift)."""
    if shape.wrap:
        half_turn = shape.levels.bit_length() - 2
        return Cat(~offset[half_turn] for offset in edge_offsets(shape, steps))
    return Cat(steps >= bit + 1 - shape.levels // 2 for bit in range(shape.width))


def narrowed(value: Value, bits: int, wrap: bool) -> Value:
    """A signed value in `bits` bits: its low bits with `wrap`, otherwise saturated."""
    value = Cat(value, value[-1].replicate(max(bits - len(value), 0)))
    if wrap:
        return value[:bits].as_signed()
    upper, sign = value[bits - 1 :], value[-1]
    limit = Cat((~sign).replicate(bits - 1), sign)
    return Mux(upper.all() | ~upper.any(), value[:bits], limit).as_signed()


def query_layout(design: Design) -> data.ArrayLayout:
    return data.ArrayLayout(design.shape.width, design.folding.dims)


class Quantizer(wiring.Component):
    """`hyperbound.network.quantizer.Quantizer`, with its shift in the register `shift`.

    Ports: `i` takes `folding.dims` sums a beat, and `o` gives their levels less
    `widths.query_centre` (MAP) or their bits (BSC).
    Latency: 1 cycle; MAP's clipping and BSC's code run into the memory's first register.
    Throughput: a beat a cycle.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._shape, self._centred = design.shape, design.folding.centred
        self._shift = loader.register("shift", SHIFT_BITS)
        super().__init__(stage_ports(sums_layout(design), query_layout(design)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, pipe = self._shape, Pipeline.into(m, self.o)
        m.d.comb += self.i.ready.eq(pipe.advance)
        m.d.comb += self.o.valid.eq(pipe.flag(self.i.valid, STAGES))
        half = shape.levels // 2
        bits = (shape.levels - 1).bit_length()
        for lane, total in enumerate(self.i.payload):
            # A majority bit is the sign, whatever the shift.
            shifted = (
                total[-1].as_signed() if bits == 1 and not shape.wrap else total >> self._shift
            )
            if shape.vsa == "bsc":
                # Clipped before the register, or every code bit's LUTs would do it again.
                code = code_bits(shape, pipe.reg(narrowed(shifted, bits, shape.wrap)))
            else:
                steps = narrowed(pipe.reg(shifted), bits, False)
                whole = shape.levels == 1 << bits
                code = steps if whole else clip(steps, -half, shape.levels - 1 - half)
                code = code if self._centred else code + half
            m.d.comb += self.o.payload[lane].eq(code)
        return m
