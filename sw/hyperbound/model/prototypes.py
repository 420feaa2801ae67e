"""Prototypes while they learn: real entries, which are rounded whenever they score."""

from dataclasses import dataclass, replace

import numpy as np

from ..network import Network
from ..network.memory import Memory
from ..network.quantizer import Quantizer
from .bundling import entry_step, hypervectors, largest_entry, memory_of, middle
from .spares import originals

_STEPS = 40
_SETTLING = 5  # the last steps move the biases alone, to make up for the rounding
_RATE = 4.0
_MOMENTUM = 0.8


@dataclass(frozen=True, eq=False)
class Prototypes:
    """score = whole rows . (hypervector - origin) + bias, for MAP and for BSC."""

    rows: np.ndarray  # float32; in BSC the size of an entry is how firmly it holds its sign
    bias: np.ndarray  # float64
    labels: np.ndarray
    origin: np.ndarray
    bits: int
    width: int = 1  # BSC: each run of this many bits stays a thermometer code

    @classmethod
    def of(cls, network: Network, origin: np.ndarray) -> "Prototypes":
        memory = network.memory
        if memory.vsa == "map":
            rows = memory.prototypes.astype(np.float32)
            bias = memory.bias + rows @ (origin.astype(np.float64) + middle(network.quantizer))
        else:
            rows = hypervectors(network.quantizer, network.front.dim, memory.prototypes)
            bias = rows @ origin.astype(np.float64) - 2 * memory.bias
        found = cls(rows, bias - np.median(bias), memory.labels, origin, memory.bits)
        if memory.vsa == "map" or network.quantizer.wrap:
            return found
        # Scattered bits would give a rival more ways to gain, and so smaller radii.
        ordered = replace(found, width=network.quantizer.width)
        return ordered if np.array_equal(ordered.whole(), rows) else found

    def memory(self, quantizer: Quantizer) -> Memory:
        rows, origin = self.whole(), self.origin.astype(np.float64)
        if quantizer.vsa == "map":
            bias = self.bias - rows @ (origin + middle(quantizer))
        else:
            bias = (rows @ origin - self.bias) / 2
        bias -= (bias.min() + bias.max()) // 2
        return memory_of(quantizer, rows, bias, self.labels.astype(np.int32), self.bits)

    def whole(self) -> np.ndarray:
        if self.width > 1:
            # The thermometer code that agrees best with the entries.
            sums = np.pad(self.rows.reshape(-1, self.width).cumsum(axis=1), ((0, 0), (1, 0)))
            ones = sums.argmax(axis=1)[:, None]
            signs = np.where(np.arange(self.width) < ones, np.float32(1), np.float32(-1))
            return signs.reshape(self.rows.shape)
        if self.bits == 1:
            return np.copysign(np.float32(1), self.rows)
        return np.rint(self.rows)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """For hypervectors less the origin, as in all that follows."""
        return x @ self.whole().T + self.bias.astype(np.float32)

    def gaps(self, x: np.ndarray) -> np.ndarray:
        scores = self.scores(x)
        rivals = self.labels != self.labels[scores.argmax(axis=1), None]
        return scores.max(axis=1) - np.where(rivals, scores, -np.inf).max(axis=1)

    def clipped(self, rows: np.ndarray) -> np.ndarray:
        largest = largest_entry(self.bits)
        return rows.clip(-largest, largest).astype(np.float32)

    def loosened(self, rng: np.random.Generator) -> "Prototypes":
        """BSC: with bits of all degrees of firmness, so that a small push flips a few of them."""
        if self.bits > 1:
            return self
        return replace(self, rows=self.rows * (1 - rng.random(self.rows.shape[1], np.float32)))

    def refitted(self) -> "Prototypes":
        """The same scores with no copies and, for MAP, with entries that fill their bits."""
        kept = originals(self.rows, self.bias, self.labels)
        rows, bias = self.rows[kept], self.bias[kept]
        if self.bits > 1:
            rows = rows - rows.mean(axis=0)
            step = entry_step(rows, self.bits)
            rows, bias = rows / step, (bias - np.median(bias)) / step
        return replace(self, rows=self.clipped(rows), bias=bias, labels=self.labels[kept])

    def corrected(
        self, x: np.ndarray, wanted: np.ndarray, weights: np.ndarray, softness: float
    ) -> "Prototypes":
        """Bundle each row into each prototype, by how far its share of the row is from `wanted`.

        That is descent on the cross-entropy. Rows that already lead by much change nothing.
        """
        weights = weights.astype(np.float32)[:, None]
        spread = float((weights * np.square(x)).sum() / weights.sum()) or 1.0
        now, pull, push = self, np.zeros_like(self.rows), np.zeros_like(self.bias)
        for step in range(_STEPS):
            errors = (wanted - shares(now.scores(x), softness)) * weights
            rate = _RATE * min(1, 2 * (1 - step / _STEPS))
            push = _MOMENTUM * push + errors.sum(axis=0)
            now = replace(now, bias=now.bias + push * (min(rate, 1) * softness))
            if step < _STEPS - _SETTLING:
                pull = _MOMENTUM * pull + errors.T @ x
                now = replace(now, rows=now.clipped(now.rows + pull * (rate * softness / spread)))
        return now


def shares(scores: np.ndarray, softness: float) -> np.ndarray:
    """The softmax of each row. Its exponents stop short of subnormal numbers, which are slow."""
    powers = np.exp(((scores - scores.max(axis=1, keepdims=True)) / np.float32(softness)).clip(-30))
    return powers / powers.sum(axis=1, keepdims=True)
