"""Sorts the features of a row by the rung of distance at which they cross an edge."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from hyperbound.base.fixed import ceil_div
from hyperbound.bounds.per_bit import RUNGS
from hyperbound.core.design import Design

from ..logic import costs
from ..logic.costs import Cost
from ..logic.loader import Loader
from ..logic.pipeline import Pipeline, counter, queue, select, stage_ports, tree_stages
from ..logic.ram import Ram
from .ports import codes_layout

_BANK_BITS = 2  # a row is written, then waits for its sums, then is walked
_ROWS = 1 << _BANK_BITS


def _beats(design: Design) -> int:
    return ceil_div(design.shape.features, design.folding.features)


def _place_bits(design: Design) -> int:
    """Of a place in a list. A walk cannot read more entries than it has steps."""
    return tree_stages(min(_beats(design), design.shape.front["steps"]))


def _entry_layout(design: Design) -> data.StructLayout:
    """A beat of codes, and which of its lanes cross."""
    beat = max(tree_stages(_beats(design)), 1)
    return data.StructLayout({"beat": beat, "lanes": design.folding.features})


def step_layout(design: Design) -> data.StructLayout:
    """A step `crosses` unless its rung has no feature, or all rungs are done."""
    shape = design.shape
    return data.StructLayout(
        {
            "feature": range(shape.features),
            "code": shape.input_bits,
            "rung": range(RUNGS),
            "crosses": 1,
            "ends_rung": 1,
        }
    )


class Crossings(wiring.Component):
    """Keeps a list for each rung of the beats in which some feature crosses at that rung, by the
    table `marks`. Then it reads the lists in turn, a feature a step.

    Ports: `i` takes each row's codes. `o` gives exactly `steps` of `step_layout` for each row.
    Latency: 8 cycles from a row's last beat. Throughput: a beat a cycle in, and a row every
    `steps` + 3 cycles out.
    """

    def __init__(self, design: Design, loader: Loader) -> None:
        self._design, self._beats = design, _beats(design)
        self._marks = [
            loader.table("marks", RUNGS, 1 << design.shape.input_bits)
            for _ in range(design.folding.features)
        ]
        self._codes = Ram(codes_layout(design), _ROWS << tree_stages(self._beats))
        self._lists = [
            Ram(_entry_layout(design), _ROWS << _place_bits(design)) for _ in range(RUNGS)
        ]
        super().__init__(stage_ports(codes_layout(design), step_layout(design)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules += [self._codes, *self._lists]
        # Rows written and rows finished. Their low bits name the banks.
        written, finished = Signal(_BANK_BITS + 1), Signal(_BANK_BITS + 1)
        m.d.comb += self.i.ready.eq(written != finished ^ _ROWS)
        keep, lengths = queue(m, data.ArrayLayout(range(self._beats + 1), RUNGS), _ROWS)
        with m.If(self._write(m, written[:_BANK_BITS], keep)):
            m.d.sync += written.eq(written + 1)
        self._read(m, finished[:_BANK_BITS], lengths)
        with m.If(lengths.ready):
            m.d.sync += finished.eq(finished + 1)
        return m

    def _write(self, m: Module, bank: Value, lengths: Any) -> Value:
        """Fill a bank and give its lists' lengths. Returns whether a row's last beat is taken."""
        design, pipe, take = self._design, Pipeline(m, Const(1)), self.i.valid & self.i.ready
        beat, last = counter(m, self._beats, take)
        store = self._codes.writer
        m.d.comb += [store.addr.eq(Cat(bank, beat)), store.data.eq(self.i.payload)]
        m.d.comb += store.en.eq(take)
        used = design.shape.features - (self._beats - 1) * design.folding.features
        marks, padding = [], pipe.reg(last)
        for lane, (table, code) in enumerate(zip(self._marks, self.i.payload, strict=True)):
            own = table.read(pipe, code)
            marks.append(pipe.reg(own if lane < used else Mux(padding, 0, own)))
        valid, bank, beat = pipe.flag(take, 2), pipe.delay(bank, 2), pipe.delay(beat, 2)
        m.d.comb += lengths.valid.eq(pipe.flag(take & last, 2))
        for rung, ram in enumerate(self._lists):
            lanes, length = Cat(own[rung] for own in marks), Signal(range(self._beats + 1))
            adds, bits = valid & lanes.any(), _place_bits(design)
            m.d.comb += [
                ram.writer.addr.eq(Cat(bank, length[:bits])),
                ram.writer.data.eq(Cat(beat, lanes)),
                ram.writer.en.eq(adds & (length[bits:] == 0)),
                lengths.payload[rung].eq(length + adds),
            ]
            m.d.sync += length.eq(Mux(lengths.valid, 0, lengths.payload[rung]))
        return take & last

    def _read(self, m: Module, bank: Value, lengths: Any) -> None:
        design, out, entries = self._design, Pipeline.into(m, self.o), _entry_layout(self._design)
        step, rest = Signal(), Signal(design.folding.features)
        _, final = counter(m, design.shape.front["steps"], step)
        m.d.comb += lengths.ready.eq(step & final)
        # Entries are read ahead, and each is held until its last lane has had its step.
        filled = Signal(3)
        pipe = Pipeline(m, ~filled[-1] | (out.advance & (rest == 0)))
        rung, place, over = Signal(range(RUNGS)), Signal(range(self._beats + 1)), Signal()
        length = select(rung, list(lengths.payload))
        ends = place + 1 >= length
        with m.If(pipe.advance):
            m.d.sync += filled.eq(Cat(lengths.valid, filled))
            with m.If(lengths.valid):
                m.d.sync += place.eq(Mux(ends, 0, place + 1))
                with m.If(ends & (rung == RUNGS - 1)):
                    m.d.sync += over.eq(1)
                with m.Elif(ends):
                    m.d.sync += rung.eq(rung + 1)
        with m.If(lengths.ready):
            m.d.sync += [each.eq(0) for each in (filled, rung, place, over)]
        for ram in self._lists:
            m.d.comb += [ram.reader.addr.eq(Cat(bank, place)), ram.reader.en.eq(pipe.advance)]
        rung, blank = pipe.reg(rung), pipe.delay(over | (length == 0), 2)
        read = pipe.reg(select(rung, [ram.reader.data for ram in self._lists]))
        entry = data.View(entries, pipe.reg(Mux(blank, 0, read)))
        rung, ends = pipe.delay(rung, 2), pipe.delay(ends & ~over, 3)

        lanes = list(entry.lanes)
        earlier = [Cat(lanes[:lane]).any() for lane in range(len(lanes))]
        m.d.comb += [step.eq(filled[-1] & out.advance), rest.eq(entry.lanes & Cat(earlier))]
        with m.If(step & ~pipe.advance):
            m.d.sync += entry.lanes.eq(rest)
        first, bits = entry.lanes ^ rest, range(tree_stages(len(lanes)))
        lane = out.reg(
            Cat(Cat(first[n] for n in range(len(lanes)) if n >> b & 1).any() for b in bits)
        )
        load = self._codes.reader
        m.d.comb += [load.addr.eq(Cat(bank, entry.beat)), load.en.eq(out.advance)]
        code = select(lane, list(data.View(codes_layout(design), load.data)))
        m.d.comb += [
            self.o.payload.feature.eq(out.reg(Cat(lane, out.reg(entry.beat)))),
            self.o.payload.code.eq(out.reg(code)),
            self.o.payload.rung.eq(out.delay(rung, 2)),
            self.o.payload.crosses.eq(out.delay(entry.lanes.any(), 2)),
            self.o.payload.ends_rung.eq(out.delay(ends & (rest == 0), 2)),
            self.o.valid.eq(out.flag(filled[-1], 2)),
        ]


def crossings_cost(design: Design) -> Cost:
    lanes, bits = design.folding.features, design.shape.input_bits
    entry, length = _entry_layout(design).size, _beats(design).bit_length()
    cost = (costs.table(RUNGS, 1 << bits) + Cost(lut=bits / 2 + 3, ff=RUNGS)) * lanes
    cost += costs.ram(bits * lanes, _ROWS << tree_stages(_beats(design)))
    each = costs.ram(entry, _ROWS << _place_bits(design)) + Cost(lut=lanes / 4 + 4, ff=length)
    cost += each * RUNGS + costs.fifo(length * RUNGS, _ROWS) + costs.choice(entry + length, RUNGS)
    return cost + Cost(lut=100, ff=2 * entry + 80)
