"""The tight bound for the record encoder: each feature's own way to each edge, and its effect."""

from functools import lru_cache

import numpy as np

from .. import kernels
from ..base import limits
from ..base.norms import L1, LINF, NORMS
from ..fronts.record import Record
from ..kernels import branching_jit, crossings_jit, spending_jit
from ..kernels.crossings_jit import NEVER, Places
from ..network import Network, Trace
from .bsc import exact_sort_radius
from .leads import leads
from .map import through_sums

_WORK = 6800  # nodes times their words of 64 bits, for one rival of one row, at the most


def radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    front = network.front
    assert isinstance(front, Record)
    by_vsa = _bsc_radius if network.quantizer.vsa == "bsc" else _map_radius
    return by_vsa(network, front, trace, norm)


@lru_cache(maxsize=2)
def _places(network: Network, front: Record) -> tuple[Places, np.ndarray]:
    """The tables, and the query bit at each place: -1 where there is none."""
    quantizer, edges = network.quantizer, front.level_edges
    bit_edges = front.dim_edges.repeat(quantizer.width)
    groups = [np.flatnonzero(bit_edges == edge) for edge in edges]
    groups = [np.pad(bits, (0, -len(bits) % 64), constant_values=-1) for bits in groups]
    bits, starts = np.concatenate([edges[:0], *groups]), np.cumsum([0, *map(len, groups)])
    (dims, level), used = np.divmod(bits.clip(0), quantizer.width), bits >= 0
    thresholds = np.where(used, level + 1 - quantizer.levels // 2 << quantizer.shift, 1 << 40)
    lowest, highest = (ends[dims] for ends in front.sum_range(network.top))
    rises = np.ascontiguousarray(front.rises[:, dims] * used)
    values = kernels.unpack(network.memory.prototypes, network.query_bits)[:, bits] * used
    values = np.ascontiguousarray(values)
    words = np.packbits(values, axis=1, bitorder="little").view(np.uint64)
    tables = dims.astype(np.uint32), thresholds, lowest, highest, rises, values, words
    return Places(edges, starts, *tables), bits


def _codes(trace: Trace) -> np.ndarray:
    return np.array(trace.codes, dtype=np.uint8, order="C")  # so that numba compiles one form


def _per_bit(
    network: Network, front: Record, trace: Trace, norm: str, every: np.ndarray
) -> np.ndarray:
    given = _codes(trace), trace.sums, trace.scores, network.memory.labels, trace.winner
    order = float(NORMS[norm].order)
    return crossings_jit.per_bit(_places(network, front)[0], *given, order, every)


def bit_distances(network: Network, front: Record, trace: Trace, norm: str) -> np.ndarray:
    """Each query bit's distance to the nearest input that flips it, exactly."""
    bits = _places(network, front)[1]
    every = np.empty((len(trace.codes), len(bits)), dtype=np.int32)
    _per_bit(network, front, trace, norm, every)
    found = np.full((len(every), network.query_bits), NEVER, dtype=np.int32)
    found[:, bits[bits >= 0]] = every[:, bits >= 0]
    return found


def _bsc_radius(network: Network, front: Record, trace: Trace, norm: str) -> np.ndarray:
    found = _per_bit(network, front, trace, norm, np.empty((0, 0), dtype=np.int32))
    if norm == LINF:
        rivals = np.argsort(trace.needs, axis=1, kind="stable")
        # Each edge has few crossings if there are many, and sparse IDs are soon told apart.
        density = front.voters.mean() / front.features
        places, work = _places(network, front)[0], int(_WORK * density**2)
        work //= max(len(front.level_edges), 1)
        given = _codes(trace), trace.sums, trace.needs, rivals, trace.winner, found, work
        found = branching_jit.radii(places, *given, branching_jit.space_for(places))
    radii = np.where(found < NEVER, found, np.inf)
    # The bits' shared budget says more only if they are more than one crossing can move.
    if norm == L1 and len(front.level_edges) > 1:
        rows = np.flatnonzero(trace.need > np.bincount(front.dim_edges)[1:].max())
        if len(rows):
            shared = exact_sort_radius(network, network.trace(trace.codes[rows]), norm)
            radii[rows] = np.maximum(radii[rows], shared)
    return radii


@lru_cache(maxsize=2)
def _steps(network: Network, front: Record) -> np.ndarray:
    return front.edge_steps(network.memory.prototypes)


def _map_radius(network: Network, front: Record, trace: Trace, norm: str) -> np.ndarray:
    entries = len(network.memory) * len(front.level_edges) * front.features
    if network.can_clip or entries > limits.WEIGHTS:
        return through_sums(network, trace, norm)
    scores, slacks, rates = leads(network, trace, norm)
    given = _codes(trace), front.level_edges, _steps(network, front), float(NORMS[norm].order)
    ranked, labels = np.argsort(-scores, axis=1), network.memory.labels
    return spending_jit.radii(*given, scores, slacks, rates, labels, trace.winner, ranked)
