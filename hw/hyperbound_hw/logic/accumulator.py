"""Sums over the beats of a pass, for a matrix that is worked through a tile at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Const, Module, Shape, Signal, Value, signed
from amaranth.lib import data, stream

from hyperbound.base.fixed import ceil_div

from .cells import Cell
from .compressor import Addend, added
from .loader import Table
from .pipeline import Pipeline, counter, select

READ_STAGES = 2  # a block RAM is slow without a register behind it


@dataclass(frozen=True)
class Tiling:
    """A matrix cut into tiles of one cell, and the timing that follows."""

    cell: Cell
    inputs: int
    outputs: int
    out_lanes: int  # divides the cell's rows
    out_bits: int
    biased: bool = True
    gather: int = 1  # this many beats of a matrix-vector unit's input make one of the cell's

    @property
    def beats(self) -> int:
        return ceil_div(self.inputs, self.cell.lanes)

    @property
    def in_beats(self) -> int:
        return ceil_div(self.inputs * self.gather, self.cell.lanes)

    @property
    def passes(self) -> int:
        return ceil_div(self.outputs, self.cell.rows)

    @property
    def out_beats(self) -> int:
        return ceil_div(self.outputs, self.out_lanes)

    @property
    def drain(self) -> int:
        """Output beats of a full pass."""
        return min(self.cell.rows // self.out_lanes, self.out_beats)

    @property
    def last_drain(self) -> int:
        return self.out_beats - (self.passes - 1) * self.drain

    @property
    def cycles(self) -> int:
        """A pass takes as long as the slower of summing it and sending it."""
        passes = (self.passes - 1) * max(self.beats, self.drain) + max(self.beats, self.last_drain)
        return max(passes, self.in_beats)

    @property
    def stages(self) -> int:
        """From a pass's last input beat to its first output beat."""
        before = (self.gather > 1) + 2 * (self.passes > 1)
        return before + READ_STAGES + self.cell.stages + 2 + self.biased

    @property
    def latency(self) -> int:
        """From the last input beat to the last output beat."""
        return self.stages + (self.passes - 1) * max(self.beats, self.drain) + self.last_drain - 1

    @property
    def has_slack(self) -> bool:
        """Whether a pass's totals can have left before the next pass's last beat comes in."""
        return READ_STAGES + self.cell.stages + self.drain < self.beats

    def sum_shape(self, row: int) -> Shape:
        least, greatest = self.cell.span(row)
        return Shape.cast(range(least * self.beats, greatest * self.beats + 1))

    @property
    def out_layout(self) -> data.ArrayLayout:
        return data.ArrayLayout(signed(self.out_bits), self.out_lanes)


class Accumulator:
    """Adds each row's sums up over a pass, and sends the totals on the stream `o` while the next
    pass is summed. All that leads up to the sums must be stages of `pipe`.

    With `stalls` off, `pipe` never holds, which spares its registers an enable that would reach
    across the chip. The caller must then keep a pass's last beat back while `owing`.
    Set `ragged` if a pass may have fewer beats than the tiling's.

    Latency: 2 cycles from a pass's last sums to its first totals, or 3 with a table of biases.
    """

    def __init__(
        self,
        m: Module,
        tiling: Tiling,
        bias: Table | None = None,
        stalls: bool = True,
        ragged: bool = False,
    ) -> None:
        self.tiling, self._bias, self._stalls = tiling, bias, stalls
        self._has_spare_cycles = tiling.drain < tiling.beats and not ragged
        self.o = stream.Signature(tiling.out_layout).create()
        self._done, self._room, self.owing = Signal(), Signal(), Signal()
        self.pipe = Pipeline(m, ~self._done | self._room)

    def add(self, sums: Sequence[Value | Addend], valid: Value, last: Value, stages: int) -> None:
        """`valid` and `last`, which ends a pass, come `stages` before the sums."""
        m, done, room = self.pipe.m, self._done, self._room
        add, finish, full = Signal(), Signal(), Signal()
        m.d.comb += [
            done.eq(self.pipe.flag(valid & last, stages)),
            add.eq(self.pipe.flag(valid, stages) & self.pipe.advance),
            finish.eq(done & room),
        ]
        emptying = self._send(m, self._accumulate(m, sums, add, finish), full)
        with m.If(emptying):
            m.d.sync += [full.eq(0), self.owing.eq(0)]
        with m.If(valid & last):
            m.d.sync += self.owing.eq(1)
        with m.If(finish):
            m.d.sync += full.eq(1)
        # Where there are cycles to spare, keep the consumer's `ready` out of the wide enable.
        vacant = ~full if self._has_spare_cycles else ~full | emptying
        m.d.comb += room.eq(vacant if self._stalls else 1)

    def _accumulate(
        self, m: Module, sums: Sequence[Value | Addend], add: Value, finish: Value
    ) -> list[Signal]:
        """Each row's total of the last finished pass."""
        tiling = self.tiling
        # The accumulators restart through their flip-flops' reset, which costs no LUT.
        fresh, restart = Signal(init=1), Signal()
        m.d.sync += fresh.eq(0)
        m.d.comb += restart.eq(fresh | finish)
        rows, adding, finishing, totals = [], [], [], []
        for row, part in enumerate(sums):
            so_far = Signal(tiling.sum_shape(row), reset_less=True)
            total = Signal.like(so_far)
            addend = part if isinstance(part, Addend) else Addend(part)
            start = Const(tiling.cell.span(row)[0] * tiling.beats, so_far.shape())
            rows.append((so_far, start))
            after = added(so_far if tiling.beats > 1 else start, addend, len(so_far))
            adding.append(so_far.eq(after))
            finishing.append(total.eq(after))
            totals.append(total)
        with m.If(restart):
            m.d.sync += [so_far.eq(start) for so_far, start in rows]
        with m.Elif(add):
            m.d.sync += adding
        with m.If(finish):
            m.d.sync += finishing
        return totals

    def _send(self, m: Module, totals: list[Signal], full: Value) -> Value:
        """Send the totals with their biases. Returns whether the last of them is leaving."""
        tiling, lanes = self.tiling, self.tiling.out_lanes
        pipe = Pipeline.into(m, self.o)
        step = full & pipe.advance
        beat, last_beat = counter(m, tiling.out_beats, step)
        group = Signal(range(max(tiling.drain, 2)))
        ends = last_beat | (group == tiling.drain - 1)
        with m.If(step):
            m.d.sync += group.eq(group + 1)
            with m.If(ends):
                m.d.sync += group.eq(0)
        values = [pipe.reg(select(group, totals[n::lanes][: tiling.drain])) for n in range(lanes)]
        if self._bias is not None:
            bias = self._bias.read(pipe, beat)
            values = [pipe.reg(value + bias[n], tiling.out_bits) for n, value in enumerate(values)]
        for lane, value in enumerate(values):
            m.d.comb += self.o.payload[lane].eq(value)
        m.d.comb += self.o.valid.eq(pipe.flag(full, 1 + tiling.biased))
        return step & ends
