"""The scores at a point's sums, and which way each sum should move for a rival to gain."""

from functools import lru_cache

import numpy as np

from .. import kernels
from ..kernels import slopes_jit
from ..kernels.intrinsics import aligned
from ..network import Network, Trace


def _by_level(network: Network) -> bool:
    """Whether a sum's steps can differ in what they add to a score."""
    quantizer = network.quantizer
    return quantizer.vsa == "bsc" and (quantizer.levels > 2 or quantizer.wrap)


@lru_cache(maxsize=2)
def _steps(network: Network) -> np.ndarray:
    prototypes = network.memory.prototypes
    if network.quantizer.vsa == "map":
        return np.array(prototypes, order="C")
    return 2 * kernels.unpack(prototypes, network.query_bits).astype(np.int8, order="C") - 1


@lru_cache(maxsize=2)
def _level_distances(network: Network) -> np.ndarray:
    """BSC, [dimension, level, prototype]: the bits in which the two differ."""
    quantizer, count = network.quantizer, len(network.memory)
    bits = kernels.unpack(network.memory.prototypes, network.query_bits)
    bits = bits.reshape(count, -1, quantizer.width).transpose(1, 2, 0)
    bits = np.pad(bits, ((0, 0), (0, 0), (0, -count % slopes_jit.LANES)))
    # A step sets the next bit, and in the second half of a turn clears it. The bytes wrap alike.
    changes = 2 * bits - np.uint8(1)
    changes = [bits.sum(axis=1, keepdims=True, dtype=np.uint8), -changes, changes]
    changes = np.concatenate(changes[: 2 + quantizer.wrap], axis=1)[:, : quantizer.levels]
    return aligned(changes.cumsum(axis=1, dtype=np.uint8))


def scores(network: Network, sums: np.ndarray) -> np.ndarray:
    """Those of `Network.trace`. With many levels a table is faster than the query's bits."""
    quantizer, memory = network.quantizer, network.memory
    if not _by_level(network):
        return np.ascontiguousarray(memory.scores(quantizer.query(sums)))
    table = _level_distances(network)
    return slopes_jit.table_scores(sums, table, memory.bias, quantizer.shift, quantizer.wrap)


def slopes(
    network: Network, sums: np.ndarray, own: np.ndarray, rival: np.ndarray, width: np.ndarray
) -> np.ndarray:
    """What the prototype `rival` gains on `own` as each sum crosses a window around its value,
    `width` each way. The quantizer is flat almost everywhere, so no true slope would serve."""
    q, given = network.quantizer, (sums, own, rival, width)
    if _by_level(network):
        return slopes_jit.table_slopes(*given, _level_distances(network), q.shift, q.wrap)
    return slopes_jit.step_slopes(*given, _steps(network), q.shift, q.levels)


def wide(network: Network, width: np.ndarray) -> np.ndarray:
    """Windows that look about this far, and are sure to hold an edge if there are many."""
    quantizer = network.quantizer
    # The window around a lone edge tapers, so it must be wider to see as much.
    return 1.5 * width if quantizer.levels == 2 else np.maximum(width, 2.0 ** (quantizer.shift - 1))


def nearest_classes(network: Network, trace: Trace, count: int) -> np.ndarray:
    """(targets, rows): the best prototype of each of the `count` best rival classes."""
    labels, gaps, targets = network.memory.labels, trace.gaps.astype(np.float64), []
    gaps[labels == labels[trace.winner, None]] = np.inf
    for _ in range(min(count, len(set(labels.tolist())) - 1)):
        targets.append(gaps.argmin(axis=1))
        gaps[labels == labels[targets[-1], None]] = np.inf
    return np.array(targets)
