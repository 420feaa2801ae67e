"""Products of narrow inputs, looked up a group at a time, so that only the adders take LUTs."""

from functools import cached_property
from typing import Any, ClassVar

from amaranth import Cat, Value

from hyperbound.core.partial_sums import PartialSums

from .compressor import Addend, Compressor
from .loader import Loader, Table
from .pipeline import Pipeline


class Lookups(PartialSums):
    """A `Cell` whose lanes all come at once."""

    weight_bits: ClassVar[int] = 2

    @cached_property
    def compressor(self) -> Compressor:
        planes = [self.planes(group) for group in self.groups]
        heights = tuple(sum(each > place for each in planes) for place in range(planes[0]))
        return Compressor(heights, self.most(self.lanes))

    @property
    def stages(self) -> int:
        return self.compressor.stages()

    def span(self, row: int) -> tuple[int, int]:
        return 0, self.most(self.lanes)

    def table_sizes(self, tiles: int) -> list[tuple[int, int]]:
        """Each group's width and depth."""
        return [
            (self.rows * self.planes(g), tiles << self.input_bits * len(g)) for g in self.groups
        ]

    def new_tables(self, loader: Loader, name: str, tiles: int) -> list[Table]:
        sizes = enumerate(self.table_sizes(tiles))
        return [loader.table(f"{name}.{number}", *size) for number, size in sizes]

    def entries(self, pipe: Pipeline, tables: list[Table], codes: Any, tile: Value) -> list[Value]:
        """For `sums`, in READ_STAGES."""
        return [
            table.fetch(pipe, Cat(*(codes[lane] for lane in group), tile))
            for table, group in zip(tables, self.groups, strict=True)
        ]

    def sums(self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]) -> list[Addend]:
        """The inputs are the groups' `entries`, which hold the weights' part too."""
        columns = [
            [entry[at : at + self.rows] for entry in inputs if at < len(entry)]
            for at in range(0, len(inputs[0]), self.rows)
        ]
        return self.compressor.addends(pipe, columns)
