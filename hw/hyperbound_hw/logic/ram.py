"""Memories, cut into banks where that saves block RAM."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from amaranth import Elaboratable, Module, Mux, Shape, Signal
from amaranth.lib.memory import Memory

from ..targets.placement import BLOCK_DEPTH, block_rams
from .pipeline import Pipeline, in_block_ram, select, tree_stages

_LUTS_PER_BRAM36 = 120  # spend this much on choosing between banks to save one
_WIDE = 32  # bits, from which one port saves more than choosing its address costs
_MOST_BANKS = 16  # two levels of LUTs choose between them


def choice_luts(bits: float, ways: int) -> float:
    """A multiplexer. A LUT picks one of four."""
    return bits * (ways > 1) * max(ways / 3.2, 1)


def has_one_port(width: int, depth: int) -> bool:
    """Whether a table's ports share an address. That saves a quarter of a memory in LUTs."""
    return width >= _WIDE and not in_block_ram(width, depth)


@cache
def bank_depths(width: int, depth: int) -> tuple[int, ...]:
    """Vivado rounds a memory's depth up to a power of two. So all banks but the last have the
    same such depth, and only the last is rounded."""
    if not in_block_ram(width, depth):
        return (depth,)
    sizes = (1 << bits for bits in range(tree_stages(max(depth, BLOCK_DEPTH)), 0, -1))
    cuts = [
        tuple(min(size, depth - start) for start in range(0, depth, size))
        for size in sizes
        if size >= BLOCK_DEPTH and size * _MOST_BANKS >= depth
    ]

    def luts(banks: tuple[int, ...]) -> float:
        blocks = sum(block_rams(width, bank) for bank in banks)
        return blocks * _LUTS_PER_BRAM36 + choice_luts(width, len(banks))

    return min(cuts, key=luts)


class Ram(Elaboratable):
    """A memory that every synthesis tool puts where the resource estimate expects it.

    Ports: `writer` and `reader`, each with `addr`, `data` and `en`. A word that is read in the
    cycle of its writing is undefined. Given `contents` it is a ROM, and `writer` does nothing.
    If the ports are used `in_turn`, a write may spoil any read in its cycle.
    Latency: 1 cycle. Throughput: a write and a read a cycle.
    """

    def __init__(
        self, shape: Any, depth: int, contents: Sequence[int] | None = None, in_turn: bool = False
    ) -> None:
        # As plain bits: a layout would put a wire for each of its fields in the Verilog.
        width, self.depth = Shape.cast(shape).width, max(depth, 2)
        depths = bank_depths(width, self.depth)
        self._one_port = in_turn and contents is None and has_one_port(width, depth)
        style = "block" if in_block_ram(width, depth) else "distributed"
        attrs = {"ram_style": style}
        if contents is not None:  # a small ROM is plain logic
            attrs = {"rom_style": style} if style == "block" else {}
        words = [word % (1 << width) for word in contents or ()]
        self._banks = [
            Memory(shape=width, depth=max(each, 2), init=words[end - each : end], attrs=attrs)
            for each, end in zip(depths, accumulate(depths), strict=True)
        ]
        self._writes = [bank.write_port() for bank in self._banks if contents is None]
        self._reads = [bank.read_port() for bank in self._banks]
        self.writer, self.reader = (
            SimpleNamespace(addr=Signal(range(self.depth)), data=Signal(width), en=Signal())
            for _ in "wr"
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        low, writer, reader = tree_stages(self._banks[0].depth), self.writer, self.reader
        write_at, read_at = writer.addr, reader.addr
        if self._one_port:
            write_at = read_at = Signal.like(reader.addr)
            m.d.comb += read_at.eq(Mux(writer.en, writer.addr, reader.addr))
        for number, write in enumerate(self._writes):
            m.d.comb += [write.addr.eq(write_at), write.data.eq(writer.data)]
            m.d.comb += write.en.eq(writer.en & (writer.addr[low:] == number))
        for number, read in enumerate(self._reads):
            m.submodules[f"bank{number}"] = self._banks[number]
            m.d.comb += [read.addr.eq(read_at), read.en.eq(reader.en)]
        words = [read.data for read in self._reads]
        if len(words) > 1:
            words = [select(Pipeline(m, reader.en).reg(reader.addr[low:]), words)]
        m.d.comb += reader.data.eq(words[0])
        return m
