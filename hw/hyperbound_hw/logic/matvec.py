"""The folded matrix-vector unit behind the projection, the memories and the flip costs."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Value
from amaranth.lib import data, wiring

from .accumulator import READ_STAGES, Accumulator, Tiling
from .cells import Multipliers
from .compressor import Addend
from .loader import Loader
from .lookups import Lookups
from .pipeline import Pipeline, counter, link, stage_ports
from .replay import Gather, Replay


class MatVec(wiring.Component):
    """y = W x + b, `cell.rows` rows at a time, with W in the tables `name.<lane>` and b in
    `name.bias`.

    Ports: `i` takes x as `in_beats` beats of `cell.lanes / gather` values. `o` gives y as
    `out_beats` beats of `out_lanes` signed values.
    Latency: `tiling.latency`. Throughput: a vector every `tiling.cycles`.
    """

    def __init__(self, name: str, tiling: Tiling, loader: Loader) -> None:
        self._tiling, cell = tiling, tiling.cell
        tile = data.ArrayLayout(cell.weight_bits, cell.rows)
        depth = tiling.passes * tiling.beats
        if isinstance(cell, Lookups):
            self._weights = cell.new_tables(loader, name, depth)
        else:
            self._weights = [loader.table(f"{name}.{n}", tile, depth) for n in range(cell.lanes)]
        inputs = data.ArrayLayout(cell.input_bits, cell.lanes // tiling.gather)
        outputs, self._bias = tiling.out_layout, None
        if tiling.biased:
            self._bias = loader.table(f"{name}.bias", outputs, tiling.out_beats)
        super().__init__(stage_ports(inputs, outputs))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tiling, cell, source = self._tiling, self._tiling.cell, self.i
        beat = data.ArrayLayout(cell.input_bits, cell.lanes)
        if tiling.gather > 1:
            bits = beat.size // tiling.gather
            m.submodules.gather = gather = Gather(bits, tiling.in_beats, tiling.gather)
            link(m, source, gather.i)
            source = gather.o
        if tiling.passes > 1:
            m.submodules.replay = replay = Replay(beat, tiling.beats, tiling.passes)
            link(m, source, replay.i)
            source = replay.o

        totals = Accumulator(m, tiling, self._bias, stalls=not tiling.has_slack)
        pipe, take = totals.pipe, source.valid & source.ready
        _, last = counter(m, tiling.beats, take)
        m.d.comb += source.ready.eq(~(last & totals.owing) if tiling.has_slack else pipe.advance)
        address, _ = counter(m, tiling.passes * tiling.beats, take)
        sums = self._sums(pipe, beat(source.payload), address)
        totals.add(sums, take, last, READ_STAGES + cell.stages)
        link(m, totals.o, self.o)
        return m

    def _sums(self, pipe: Pipeline, beat: Any, address: Value) -> Sequence[Value | Addend]:
        cell = self._tiling.cell
        if isinstance(cell, Lookups):
            return cell.sums(pipe, cell.entries(pipe, self._weights, beat, address), [])
        inputs, tiles, lag = [], [], 0
        for lane, table in enumerate(self._weights):
            value = beat[lane]
            if isinstance(cell, Multipliers):
                value = cell.centred(value)
                if lane in cell.cuts:
                    address, lag = pipe.reg(address), lag + 1
            inputs.append(pipe.delay(value, lane + lag + READ_STAGES))
            tiles.append(table.fetch(pipe, address))
            address = pipe.reg(address)
        weights = [[tile[row] for tile in tiles] for row in range(cell.rows)]
        return cell.sums(pipe, inputs, weights)
