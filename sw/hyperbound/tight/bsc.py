"""The tight bound for BSC: the flips that a rival needs, priced exactly, the cheapest first."""

import numpy as np

from ..base.fixed import NORM_ONE
from ..base.norms import L2
from ..kernels import prices_jit
from ..kernels.prices_jit import COST
from ..network import Network, Trace


def bit_prices(
    network: Network, trace: Trace, kind: int, scales: np.ndarray | None = None
) -> np.ndarray:
    """`prices_jit.prices` for each query bit."""
    q, scales = network.quantizer, np.ones(network.front.dim) if scales is None else scales
    return prices_jit.prices(trace.sums, q.levels, q.shift, q.wrap, kind, scales)


def _words(packed: np.ndarray) -> np.ndarray:
    words = np.zeros((len(packed), -(-packed.shape[1] // 8)), dtype=np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def cheapest(
    network: Network,
    trace: Trace,
    prices: np.ndarray,
    *,
    summed: bool = True,
    whole_class: bool = True,
    factors: np.ndarray | None = None,
    rows: np.ndarray | slice = slice(None),
) -> tuple[np.ndarray, np.ndarray]:
    """`prices_jit.cheapest` for these rows."""
    memory, scores = network.memory, np.ascontiguousarray(trace.scores[rows])
    return prices_jit.cheapest(
        np.ascontiguousarray(prices[rows], dtype=np.float64),
        summed,
        _words(trace.query[rows]),
        _words(memory.prototypes),
        scores,
        trace.winner[rows].astype(np.int64),
        memory.labels.astype(np.int64),
        whole_class,
        np.ones(scores.shape) if factors is None else factors,
        np.argsort(-scores, axis=1),
    )


def lipschitz(network: Network, norm: str, to: str) -> float:
    return max(network.front.lipschitz(norm, to, network.top), 1) / NORM_ONE


def exact_sort_radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    """In codes, as floats: the chip's flip-cost bound with exact costs and an exact sort."""
    total, _ = cheapest(network, trace, bit_prices(network, trace, COST), whole_class=False)
    return np.sqrt(total) / lipschitz(network, norm, L2)


def per_bit_radius(network: Network, trace: Trace, distances: np.ndarray) -> np.ndarray:
    """The radius from each query bit's own least flipping distance, which must be finite."""
    return cheapest(network, trace, distances, summed=False)[0]
