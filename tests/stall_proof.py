"""Exhaustive proofs that a stream core gives the right words under every pattern of stalls.

The core is fed a few different rows, over and over, by senders that may idle at any time, into
receivers that may push back at any time. One output, `bad`, rises if a word is wrong or out of
turn, is withdrawn before it is taken, or comes before its input. Another, `starved`, is high
while nobody stalls and yet no word comes. A search of every reachable state of the synthesized
circuit (`reachable`) shows that `bad` never rises and that `starved` cannot last.
"""

from types import SimpleNamespace

import numpy as np
from amaranth import Array, Cat, ClockDomain, Const, Module, Shape, Signal, signed
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperbound.core.blocks import ID_BITS, WORD_BITS, table_id
from hyperbound_hw.logic.loader import Table
from hyperbound_hw.logic.pipeline import counter
from hyperbound_hw.targets.yowasp import cached_run, run_yosys
from reachable import can_fail

SCRIPT = """\
read_rtlil proof.il
synth -flatten -top proof -noabc
dffunmap
setundef -zero -init
aigmap
opt_clean -purge
write_aiger -ascii -symbols -zinit proof.aag
"""


class Rom:
    fetch = Table.fetch

    def __init__(self, shape, entries):
        self.shape, self.entries = shape, entries
        self.memory = SimpleNamespace(depth=len(entries))

    def read(self, pipe, address):
        width = Shape.cast(self.shape).width
        bits = pipe.reg(Array(Const(entry, width) for entry in self.entries)[address], width)
        return self.shape(bits) if callable(self.shape) else bits


class Preloaded:
    """Stands in for the loader, with a model image as constants."""

    def __init__(self, image):
        self.blocks, words = {}, image.view("<u4").tolist()
        while words[0]:
            identity, size, count = words[0] % (1 << ID_BITS), words[0] >> ID_BITS, words[1]
            entries = np.reshape(words[2 : 2 + size * count], (count, size))[:, ::-1].tolist()
            self.blocks[identity] = [
                sum(word << WORD_BITS * n for n, word in enumerate(entry)) for entry in entries
            ]
            words = words[2 + size * count :]

    def table(self, name, shape, depth):
        return Rom(shape, self.blocks[table_id(name)])

    def register(self, name, shape):
        bits = Const(self.blocks[table_id(name)][0], Shape.cast(shape).width)
        return shape(bits) if callable(shape) else bits


class Proof(wiring.Component):
    """`ports` maps each stream of `core` to its `Transfers` for `rows` rows.

    At most `in_flight` rows are inside at once.
    """

    def __init__(self, core, ports, rows, in_flight):
        self.core, self.ports, self.rows, self.in_flight = core, ports, rows, in_flight
        inputs = {"clock": In(1), "reset": In(1), "free": In(len(ports))}
        super().__init__({**inputs, "bad": Out(1), "starved": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.clock), sync.rst.eq(self.reset)]
        m.submodules.core = self.core
        finished = Signal()  # a row's last word leaves by `o`
        faults, row_ends, receivers = [], {}, []
        for free, (name, transfers) in zip(self.free, self.ports.items(), strict=True):
            end = getattr(self.core, name)
            moves, waiting, payload = end.valid & end.ready, Signal(), Cat(end.payload)
            m.d.sync += waiting.eq(end.valid & ~end.ready)
            index, _ = counter(m, len(transfers.words), moves)
            beats = len(transfers.words) // self.rows
            row_ends[name] = moves & index.matches(*range(beats - 1, beats * self.rows, beats))
            word = Array(Const(word, len(payload)) for word in transfers.words)[index]
            if self.core.signature.members[name].flow == In:
                ahead = Signal(signed(5))
                m.d.sync += ahead.eq(ahead + row_ends[name] - finished)
                offer = free & (ahead < self.in_flight)
                m.d.comb += [end.valid.eq(waiting | offer), payload.eq(word)]
            else:
                masks = transfers.masks or [-1] * len(transfers.words)
                mask = Array(Const(mask, len(payload)) for mask in masks)[index]
                m.d.comb += end.ready.eq(free)
                faults += [end.valid & ((payload ^ word) & mask).any(), waiting & ~end.valid]
                receivers.append(name)

        m.d.comb += finished.eq(row_ends["o"])
        for name in receivers:
            owed = Signal(signed(5))
            m.d.sync += owed.eq(owed + row_ends["i"] - row_ends[name])
            faults.append(owed < 0)
        m.d.comb += self.starved.eq(self.free.all() & ~self.core.o.valid)
        m.d.comb += self.bad.eq(Cat(faults).any())
        return m


def holds(core, ports, rows, in_flight):
    proof = Proof(core, ports, rows, in_flight)
    files = {"proof.il": rtlil.convert(proof, name="proof", emit_src=False), "script.ys": SCRIPT}
    return not can_fail((cached_run("proof", files, run_yosys) / "proof.aag").read_text())
