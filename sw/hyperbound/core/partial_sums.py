"""A ternary matrix as tables of partial sums, which a few narrow inputs address together."""

from dataclasses import dataclass

import numpy as np

from .blocks import block, padded, to_bits, vector


@dataclass(frozen=True)
class PartialSums:
    """`rows` sums of `lanes` products a cycle. Each `group` of lanes has a table, whose address
    is their inputs and above them the tile's number. An entry has every row's sum, as bit planes.
    """

    input_bits: int
    lanes: int
    rows: int
    group: int

    @property
    def groups(self) -> list[range]:
        starts = range(0, self.lanes, self.group)
        return [range(start, min(start + self.group, self.lanes)) for start in starts]

    def most(self, lanes: int) -> int:
        """For -1 a sum takes the input's complement, so it is never negative."""
        return lanes * ((1 << self.input_bits) - 1)

    def planes(self, group: range) -> int:
        return self.most(len(group)).bit_length()

    def blocks(
        self, name: str, weights: np.ndarray, bias: np.ndarray, bias_bits: int, out_lanes: int
    ) -> list[np.ndarray]:
        """The tables that make a matrix-vector unit compute `weights @ x + bias`."""
        excess = (weights < 0).sum(axis=1, dtype=np.int64) * self.most(1)
        return [
            *self.tables(name, weights),
            vector(f"{name}.bias", bias - excess, bias_bits, out_lanes),
        ]

    def tables(self, name: str, weights: np.ndarray) -> list[np.ndarray]:
        """Their sums exceed `weights @ x` by the greatest input for each weight of -1."""
        weights = padded(weights, self.rows, self.lanes).astype(np.int16)
        passes = weights.reshape(len(weights) // self.rows, self.rows, -1, self.lanes)
        tiles = passes.transpose(0, 2, 3, 1).reshape(-1, self.lanes, self.rows)
        tables = []
        for number, group in enumerate(self.groups):
            places = self.input_bits * np.arange(len(group), dtype=np.int16)
            addresses = np.arange(1 << self.input_bits * len(group), dtype=np.int16)
            inputs, own = addresses[:, None] >> places & self.most(1), tiles[:, group]
            sums = inputs @ own + self.most(1) * (own < 0).sum(1, np.int16, keepdims=True)
            planes = to_bits(sums.reshape(-1, self.rows), self.planes(group)).transpose(0, 2, 1)
            tables.append(block(f"{name}.{number}", planes))
        return tables
