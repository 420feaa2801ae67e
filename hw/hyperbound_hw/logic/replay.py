"""Brings vectors into the form that a unit works on: in wider beats, and several times over."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from .pipeline import Pipeline, counter, stage_ports, tree_stages
from .ram import Ram


def replay_depth(beats: int) -> int:
    return 2 * beats


class Replay(wiring.Component):
    """Sends each run of `beats` words `times` over, while it takes in the next run.

    Ports: `i` and `o`, streams of `shape`.
    Latency: 2 cycles; the first pass does not wait for the run to end. Throughput: a word a cycle.
    """

    def __init__(self, shape: Any, beats: int, times: int) -> None:
        self._shape, self._beats, self._times = shape, beats, times
        super().__init__(stage_ports(shape, shape))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.banks = banks = Ram(self._shape, replay_depth(self._beats))
        writer, reader = banks.writer, banks.reader
        # Runs written and runs finished, modulo 4. Their low bits name the banks.
        written, finished = Signal(2), Signal(2)
        write, read = Signal(), Signal()
        write_at, write_ends = counter(m, self._beats, write)
        read_at, read_ends = counter(m, self._beats, read)
        _, last_time = counter(m, self._times, read & read_ends)
        with m.If(write & write_ends):
            m.d.sync += written.eq(written + 1)
        with m.If(read & read_ends & last_time):
            m.d.sync += finished.eq(finished + 1)

        pipe, bits = Pipeline.into(m, self.o), tree_stages(self._beats)
        available = (written != finished) | (read_at != write_at)
        m.d.comb += [
            self.i.ready.eq(written != finished ^ 2),
            write.eq(self.i.valid & self.i.ready),
            writer.addr.eq(Cat(written[0], write_at[:bits])),
            writer.data.eq(self.i.payload),
            writer.en.eq(write),
            read.eq(available & pipe.advance),
            reader.addr.eq(Cat(finished[0], read_at[:bits])),
            reader.en.eq(pipe.advance),
            self.o.payload.eq(reader.data),
            self.o.valid.eq(pipe.flag(available)),
        ]
        return m


class Gather(wiring.Component):
    """Joins every `count` words of a run of `beats`. What a run's last word lacks is stale.

    Ports: `i`, a stream of `bits`; `o`, of `count` times as many, with the first word lowest.
    Latency: 1 cycle. Throughput: an input word a cycle.
    """

    def __init__(self, bits: int, beats: int, count: int) -> None:
        self._bits, self._beats, self._count = bits, beats, count
        super().__init__(stage_ports(bits, bits * count))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, place = Pipeline.into(m, self.o), Signal(self._count, init=1)  # one-hot
        take = self.i.valid & pipe.advance
        _, last = counter(m, self._beats, take)
        ends = last | place[-1]
        with m.If(take):
            m.d.sync += place.eq(Mux(ends, 1, place << 1))
        m.d.comb += [
            self.i.ready.eq(pipe.advance),
            self.o.payload.eq(Cat(Pipeline(m, take & at).reg(self.i.payload) for at in place)),
            self.o.valid.eq(pipe.flag(self.i.valid & ends)),
        ]
        return m
