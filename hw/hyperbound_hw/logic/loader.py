"""The tables and registers that hold the model: filled from the stream, or fixed as ROM."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Elaboratable, Module, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperbound.core.blocks import ID_BITS, WORD_BITS, entries, table_id

from .pipeline import SHALLOW, Pipeline, select
from .ram import Ram


def beat(bits: int) -> data.StructLayout:
    """One transfer of the input stream. `whole` is low if any of its bytes is missing."""
    return data.StructLayout({"data": bits, "last": 1, "whole": 1})


def _crc_after(m: Module, crc: Value, word: Value) -> Value:
    """`zlib.crc32(word, crc)`. It is affine in their XOR, and smallest if that comes first."""
    mixed = Signal(WORD_BITS)
    m.d.comb += mixed.eq(crc ^ word)
    zero = zlib.crc32(bytes(4))
    columns = [zlib.crc32((1 << bit).to_bytes(4, "little")) ^ zero for bit in range(WORD_BITS)]
    rows = (
        [x for x, c in zip(mixed, columns, strict=True) if c >> n & 1] for n in range(WORD_BITS)
    )
    return Cat(Cat(row).xor() for row in rows) ^ zero


class Table:
    """One read port on loaded data."""

    def __init__(self, shape: Any, depth: int, contents: Sequence[int] | None = None) -> None:
        self._shape, self.memory = shape, Ram(shape, depth, contents, in_turn=True)
        self.write_port = self.memory.writer

    def read(self, pipe: Pipeline, address: Value) -> Any:
        """The entry at `address`, one stage later."""
        port = self.memory.reader
        pipe.m.d.comb += [port.addr.eq(address), port.en.eq(pipe.advance)]
        return self._shape(port.data) if isinstance(self._shape, data.Layout) else port.data

    def fetch(self, pipe: Pipeline, address: Value) -> Any:
        """The entry at `address`, from a register, two stages later. A block RAM needs the second
        stage behind it; before a shallow memory it takes fewer flip-flops."""
        if self.memory.depth > SHALLOW:
            return pipe.reg(self.read(pipe, address))
        return self.read(pipe, pipe.reg(address))


class Loader(Elaboratable):
    """Owns the model, so that a reset of the datapath leaves it in place.

    Cores ask for their tables and registers by name while they are constructed. Those of one
    name all hold the image's block of that name (`hyperbound.core.blocks`).
    """

    def __init__(self) -> None:
        self._tables: list[tuple[str, Table]] = []
        self._registers: list[tuple[str, Any]] = []

    def table(self, name: str, shape: Any, depth: int) -> Table:
        self._tables.append((name, Table(shape, depth, self._contents(name))))
        return self._tables[-1][1]

    def register(self, name: str, shape: Any) -> Any:
        (value,), bits = self._contents(name) or [0], Shape.cast(shape).width
        register = Signal(bits, name=name, init=value % (1 << bits), reset_less=True)
        self._registers.append((name, register))
        return shape(register) if isinstance(shape, data.Layout) else register

    def _contents(self, name: str) -> list[int] | None:
        """What is there from power-up, if it never changes."""
        return None

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, (name, table) in enumerate(self._tables):
            m.submodules[f"{name.replace('.', '_')}_table{number}"] = table.memory
        return m


class RomLoader(Loader):
    """Holds these blocks for good: tables are ROMs, and registers are constants."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        super().__init__()
        self._blocks = dict(map(entries, blocks))

    def _contents(self, name: str) -> list[int]:
        return self._blocks[table_id(name)]


class StreamLoader(wiring.Component, Loader):
    """Takes the image from the input stream.

    Ports: `start` forgets the model and begins a load; `abort` ends one. `i` takes the image, as
    one frame, while `loading`. `loaded` rises if that frame ends with the image's last word.
    `checksum` is the frame's CRC-32.
    Latency: `loaded` rises 2 cycles after the last beat. Throughput: 32 bits a cycle.
    """

    def __init__(self, stream_bits: int) -> None:
        Loader.__init__(self)
        wiring.Component.__init__(
            self,
            {
                "i": In(stream.Signature(beat(stream_bits))),
                "start": In(1),
                "abort": In(1),
                "loading": Out(1),
                "loaded": Out(1),
                "checksum": Out(32),
            },
        )

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        word, valid, final = self._words(m)
        with m.If(self.start):
            m.d.sync += self.checksum.eq(0)
        with m.Elif(valid):
            m.d.sync += self.checksum.eq(_crc_after(m, self.checksum, word))

        targets = [table.write_port.data for _, table in self._tables]
        targets += [register for _, register in self._registers]
        widest = max(map(len, targets), default=1)
        deepest = max((table.memory.depth for _, table in self._tables), default=2)
        entry = Signal(widest, reset_less=True)
        identity = Signal(ID_BITS, reset_less=True)
        words, filled = (Signal(range(widest // WORD_BITS + 2), reset_less=True) for _ in "wf")
        left, address = (Signal(range(deepest + 1), reset_less=True) for _ in "la")
        write, counting, filling = Signal(), Signal(), Signal()

        m.d.sync += write.eq(0)
        with m.If(write):
            m.d.sync += address.eq(address + 1)
        with m.If(valid & counting):
            m.d.sync += [left.eq(word), address.eq(0), filled.eq(1), counting.eq(0), filling.eq(1)]
        with m.Elif(valid & filling):
            m.d.sync += [entry.eq(Cat(word, entry)), filled.eq(filled + 1)]
            with m.If(filled == words):
                m.d.sync += [write.eq(1), filled.eq(1), left.eq(left - 1), filling.eq(left != 1)]
        with m.Elif(valid):
            m.d.sync += [identity.eq(word), words.eq(word[ID_BITS:]), counting.eq(word.any())]
            m.d.sync += self.loaded.eq(final & ~word.any())
        with m.If(self.abort | (valid & final)):
            m.d.sync += self.loading.eq(0)
        with m.If(self.start):
            m.d.sync += [self.loading.eq(1), self.loaded.eq(0), counting.eq(0), filling.eq(0)]

        # The block's name is decoded a cycle ahead: its count comes before its first entry.
        chosen = {}
        for name in dict(self._tables + self._registers):
            chosen[name] = Signal(name="chosen", reset_less=True)
            m.d.sync += chosen[name].eq(identity == table_id(name))
        assert len({table_id(name) for name in chosen}) == len(chosen), "two tables share an id"
        for name, table in self._tables:
            port = table.write_port
            m.d.comb += [port.addr.eq(address), port.data.eq(entry)]
            m.d.comb += port.en.eq(write & chosen[name])
        for name, register in self._registers:
            with m.If(write & chosen[name]):
                m.d.sync += register.eq(entry)
        return m

    def _words(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """The frame a word at a time: the word, whether there is one, and whether it is last."""
        payload = self.i.payload
        parts = [payload.data[at : at + WORD_BITS] for at in range(0, len(payload.data), WORD_BITS)]
        word, valid, final = Signal(WORD_BITS, reset_less=True), Signal(), Signal()
        part = Signal(range(len(parts)))
        active = self.loading & ~(valid & final) & ~self.start & ~self.abort
        ends_beat = part == len(parts) - 1
        m.d.comb += self.i.ready.eq(active & ends_beat)
        m.d.sync += [word.eq(select(part, parts)), valid.eq(active & self.i.valid)]
        m.d.sync += final.eq(payload.last & ends_beat)
        with m.If(self.start):
            m.d.sync += part.eq(0)
        with m.Elif(active & self.i.valid):
            m.d.sync += part.eq(part + 1)
        return word, valid, final
