"""How far each feature is from the nearer end of its range, kept until a row's rivals are known."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring

from hyperbound.base.fixed import ceil_div
from hyperbound.bounds.in_range import RANGE_BITS
from hyperbound.core.certifiers import TOP_BITS
from hyperbound.core.design import Design

from ..logic import costs
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, queue, select, stage_ports
from .ports import codes_layout

_ROWS, _CYCLES = 8, 160  # the most that the stages on the way hold: so many rows, and cycles more


def room_layout(design: Design) -> data.StructLayout:
    """`upper` says which end is the nearer. A wide code's room is rounded up, to one bit more."""
    rounded = design.shape.input_bits > RANGE_BITS
    return data.StructLayout({"room": RANGE_BITS - 1 + rounded, "upper": 1})


def chunks(design: Design) -> int:
    """The beats of `folding.ranged` features in a row."""
    return ceil_div(design.shape.features, design.folding.ranged)


def _store(design: Design) -> tuple[int, int]:
    """The features in a word of the queue, and its depth."""
    lanes = max(design.folding.features, design.folding.ranged)
    words = ceil_div(design.shape.features, lanes)
    return lanes, words * (_ROWS + _CYCLES // (4 * chunks(design)))


class Rooms(wiring.Component):
    """Ports: `i` takes the front's codes. `o` gives each row as `chunks` beats of `room_layout`.

    Latency: under 5 cycles after a beat's last code. Throughput: a beat a cycle on either side.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._top = design, loader.register("top", design.shape.input_bits)
        self._top_bits = loader.register("top_bits", TOP_BITS)
        rooms = data.ArrayLayout(room_layout(design), design.folding.ranged)
        super().__init__(stage_ports(codes_layout(design), rooms))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, folding, layout = self._design, self._design.folding, room_layout(self._design)
        lanes, depth = _store(design)
        keep, kept = queue(m, layout.size * lanes, depth)
        pipe = Pipeline(m, keep.ready)
        m.d.comb += self.i.ready.eq(pipe.advance)
        rooms = Cat(self._room(pipe, code) for code in self.i.payload)

        # The lanes past a row's last feature keep what they had, which no point makes use of.
        parts = [Signal(len(rooms), reset_less=True) for _ in range(lanes // folding.features)]
        valid = pipe.flag(self.i.valid)
        step, beats = valid & pipe.advance, ceil_div(design.shape.features, folding.features)
        beat, ends_row = counter(m, beats, step)
        part = beat[: (len(parts) - 1).bit_length()]
        for number, register in enumerate(parts[:beats]):
            with m.If(step & (part == number)):
                m.d.sync += register.eq(rooms)
        full = pipe.flag(valid & (ends_row | (part == len(parts) - 1)))
        m.d.comb += [keep.payload.eq(Cat(parts)), keep.valid.eq(full)]

        width, step = self.o.payload.shape().size, self.o.valid & self.o.ready
        pieces = [kept.payload[at : at + width] for at in range(0, len(kept.payload), width)]
        chunk, ends_row = counter(m, chunks(design), step)
        piece = chunk[: (len(pieces) - 1).bit_length()]
        m.d.comb += [
            self.o.payload.eq(select(piece, pieces[: chunks(design)])),
            self.o.valid.eq(kept.valid),
            kept.ready.eq(self.o.ready & (ends_row | (piece == len(pieces) - 1))),
        ]
        return m

    def _room(self, pipe: Pipeline, code: Any) -> Any:
        """One stage."""
        bits, above = len(code), (self._top - code)[: len(code)]
        upper = code > self._top[1:]
        room = Cat(Const(0, RANGE_BITS), pipe.reg(Mux(upper, above, code), max(bits - 1, 1)))
        if bits > RANGE_BITS:
            room = -(-room >> self._top_bits)
        else:
            room >>= self._top_bits[: bits.bit_length()]
        return Cat(room[: room_layout(self._design)["room"].width], pipe.reg(upper))


def codes_cost(design: Design) -> Cost:
    """The share that is folded like the front."""
    bits = design.shape.input_bits
    return Cost(lut=5 * bits, ff=bits) * design.folding.features


def queue_cost(design: Design) -> Cost:
    lanes, depth = _store(design)
    width = room_layout(design).size * lanes
    return costs.fifo(width, depth) + Cost(lut=40, ff=width + 20)
