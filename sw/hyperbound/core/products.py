"""How an integer matrix product is split between LUTs and DSP blocks, and its weights stored."""

from dataclasses import dataclass

import numpy as np

from .blocks import matrix, padded, to_bits, vector


@dataclass(frozen=True)
class Products:
    """`rows` sums of `lanes` products a cycle, of inputs and signed weights.

    The first `dsp_rows` rows use DSP blocks. With weights of more than two bits, that is all
    rows or none, unless they are `apart`: a port too narrow for two sums then holds two products,
    which are taken apart and summed in LUTs.

    With `signed` inputs the weights are stored as they are, and every code is multiplied exactly,
    so a flipped bit moves a sum by that bit's weight times its input and no more. Unsigned inputs
    take less logic, because `blocks` works part of each product into the tables.

    Ternary rows may be `packed`: DSP blocks then take each input less half its range. A sum has one
    value too many for a field with no sign bit, but no row of weights reaches both ends. So a row
    whose first stored weight is negative gives one less, and the bias makes up for it.
    """

    input_bits: int
    weight_bits: int
    lanes: int
    rows: int
    dsp_rows: int
    dsp_port_bits: int
    cascade: int
    signed: bool = False
    packed: bool = False
    apart: bool = False

    @property
    def ternary(self) -> bool:
        """Whether a row in LUTs only passes, inverts or drops each input."""
        return self.weight_bits == 2 and not self.signed

    @property
    def reach(self) -> int:
        """The greatest sum of one row in one cycle."""
        if self.signed:
            return self.lanes << (self.input_bits + self.weight_bits - 2)
        return self.lanes * ((1 << self.input_bits) - 1) * ((1 << (self.weight_bits - 1)) - 1)

    @property
    def centre(self) -> int:
        """What is taken from each input of a DSP block."""
        return self.packed << (self.input_bits - 1)

    @property
    def dsp_span(self) -> tuple[int, int]:
        """The least and the greatest sum of a row in DSP blocks."""
        if self.packed:
            return -self.lanes * self.centre, self.lanes * self.centre - 1
        return self.signed - self.reach, self.reach  # only two most negative codes give full size

    @property
    def field_bits(self) -> int:
        if self.apart:
            return self.input_bits + self.weight_bits - 1
        least, greatest = self.dsp_span
        return (greatest - least).bit_length()

    @property
    def rows_per_dsp(self) -> int:
        """Rows share a multiplier where their weights fit its port, each a field above the last.
        A signed weight can borrow from a most negative one, which takes a bit more."""
        fields = max(self.dsp_port_bits - self.weight_bits - self.signed, 0) // self.field_bits
        return 1 + (fields if self.packed else min(fields, 1))

    def blocks(
        self, name: str, weights: np.ndarray, bias: np.ndarray, bias_bits: int, out_lanes: int
    ) -> list[np.ndarray]:
        """The tables that make a matrix-vector unit compute `weights @ x + bias`."""
        stored = padded(weights, self.rows).reshape(-1, self.rows, weights.shape[1])
        in_luts = np.arange(len(weights)) % self.rows >= self.dsp_rows
        if self.ternary:
            # For -1 a row in LUTs adds the input's complement, and the bias takes back the excess.
            excess = (weights < 0).sum(axis=1, dtype=np.int64) * ((1 << self.input_bits) - 1)
            bias = bias - excess * in_luts
        for row in range(0 if self.signed else self.dsp_rows):
            # The lower weight's sign extension takes one from the upper: w0 + (w1 << field).
            if row % self.rows_per_dsp:
                stored[:, row] -= stored[:, row - 1] < 0
        rows = stored.reshape(-1, weights.shape[1])
        if self.packed:
            lowered = (rows[: len(weights), :: self.lanes] < 0).sum(axis=1, dtype=np.int64)
            bias = bias + (lowered + self.centre * weights.sum(axis=1, dtype=np.int64)) * ~in_luts
        bits = to_bits(rows, self.weight_bits)
        return [
            *matrix(name, bits, self.rows, self.lanes),
            vector(f"{name}.bias", bias, bias_bits, out_lanes),
        ]
