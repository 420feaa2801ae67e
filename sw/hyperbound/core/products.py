"""How an integer matrix product is split between LUTs and DSP blocks, and its weights stored."""

from dataclasses import dataclass

import numpy as np

from .blocks import matrix, padded, to_bits, vector


@dataclass(frozen=True)
class Products:
    """`rows` sums of `lanes` products a cycle, of unsigned inputs and signed weights.

    The first `dsp_rows` rows use DSP blocks. The others need ternary weights: for -1 they add
    the input's complement, and the bias takes back the excess.
    """

    input_bits: int
    weight_bits: int
    lanes: int
    rows: int
    dsp_rows: int
    dsp_port_bits: int

    @property
    def reach(self) -> int:
        """The largest magnitude of one row's sum in one cycle."""
        return self.lanes * ((1 << self.input_bits) - 1) * ((1 << (self.weight_bits - 1)) - 1)

    @property
    def field_bits(self) -> int:
        return (2 * self.reach).bit_length()

    @property
    def rows_per_dsp(self) -> int:
        """Two rows share a multiplier where both weights fit its port, a field apart."""
        return 2 if self.field_bits + self.weight_bits <= self.dsp_port_bits else 1

    def blocks(
        self, name: str, weights: np.ndarray, bias: np.ndarray, bias_bits: int, out_lanes: int
    ) -> list[np.ndarray]:
        """The tables that make a matrix-vector unit compute `weights @ x + bias`."""
        in_luts = np.arange(len(weights)) % self.rows >= self.dsp_rows
        excess = (weights < 0).sum(axis=1, dtype=np.int64) * ((1 << self.input_bits) - 1)
        stored = padded(weights, self.rows).reshape(-1, self.rows, weights.shape[1])
        if self.rows_per_dsp == 2:
            # The lower weight's sign extension takes one from the upper: w0 + (w1 << field).
            pairs = self.dsp_rows // 2 * 2
            stored[:, 1:pairs:2] -= stored[:, 0:pairs:2] < 0
        bits = to_bits(stored.reshape(-1, weights.shape[1]), self.weight_bits)
        return [
            *matrix(name, bits, self.rows, self.lanes),
            vector(f"{name}.bias", bias - excess * in_luts, bias_bits, out_lanes),
        ]
