"""The tight bound for the n-gram encoder, in substituted symbols or in edits."""

from functools import lru_cache

import numpy as np

from ..base.fixed import NORM_ONE, ceil_div
from ..bounds.flip_costs import flip_distances
from ..bounds.per_bit import changes_to_flip
from ..fronts.ngram import NGram
from ..kernels.compiler import compiled
from ..network import Network, Trace
from .bsc import per_bit_radius
from .leads import least_spend
from .map import through_sums


@lru_cache(maxsize=2)
def _scores(network: Network, front: NGram, norm: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Each n-gram's scores, and the pair constants."""
    prototypes = network.memory.prototypes
    table = None if network.can_clip else front.score_table(prototypes)
    constants = None if table is None else front.pair_lipschitz(prototypes, norm, front.top)
    if table is None or constants is None:
        return None
    return table.reshape(len(table), -1), constants // NORM_ONE


@lru_cache(maxsize=2)
def _worst_cases(network: Network) -> dict[tuple[int, int], int]:
    """The least that any n-gram adds to (p_c - p_k) . z, filled in as pairs come up."""
    return {}


def radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    front = network.front
    assert isinstance(front, NGram)
    lengths = front.lengths(trace.codes)
    if network.quantizer.vsa == "bsc":
        changes = changes_to_flip(network, norm, flip_distances(network.quantizer, trace.sums))
        found = per_bit_radius(network, trace, changes)
    else:
        found = _map_radius(network, front, trace, norm, lengths)
        found = np.maximum(found, through_sums(network, trace, norm))
    if front.resizes(norm):
        return found
    # A text that keeps its length has only so many symbols to lose, and may have no window.
    return np.where((lengths < front.n) | (found > lengths), np.inf, found)


def _map_radius(
    network: Network, front: NGram, trace: Trace, norm: str, lengths: np.ndarray
) -> np.ndarray:
    if (scores := _scores(network, front, norm)) is None:
        return np.zeros(len(lengths))
    (table, constants), worst, resizes = scores, _worst_cases(network), front.resizes(norm)
    texts = trace.codes[:, : lengths.max(initial=0)].astype(np.int64) - 1

    def spend(row: int, c: int, k: int, lead: int) -> float:
        if (c, k) not in worst:
            worst[c, k] = int((table[c] - table[k]).min())
        given = table[c], table[k], texts[row, : lengths[row]], front.n, front.top, resizes
        fewest = _by_sites(*given, worst[c, k], lead)
        # The first edit is of this very text. Each later one takes at most the pair's constant.
        left, each = max(lead - _worst_edit(*given), 0), max(int(constants[c, k]), 1)
        return max(fewest, 1 + ceil_div(left, each))

    return least_spend(network, trace, norm, spend)


@compiled()
def _lead(own: np.ndarray, rival: np.ndarray, text: np.ndarray, n: int, top: int) -> int:
    """What the windows of a piece of text add to the lead."""
    total = 0
    for start in range(len(text) - n + 1):
        gram = 0
        for at in range(start, start + n):
            gram = gram * top + text[at]
        total += own[gram] - rival[gram]
    return total


@compiled()
def _worst_edit(
    own: np.ndarray, rival: np.ndarray, text: np.ndarray, n: int, top: int, resizes: bool
) -> int:
    """The most that one edit takes off the lead."""
    most, piece, leads = 0, np.empty(2 * n, np.int64), np.empty(top, np.int64)
    for taken in range(1 - resizes, 2):  # symbols that the edit takes out
        for site in range(len(text) + 1 - taken):
            start, stop = max(site - n + 1, 0), min(site + taken + n - 1, len(text))
            left, size = site - start, stop - start - taken
            before = _lead(own, rival, text[start:stop], n, top)
            for at in range(size):
                piece[at] = text[start + at + taken * (at >= left)]
            if resizes and taken:
                most = max(most, before - _lead(own, rival, piece[:size], n, top))
            leads[:] = 0
            for first in range(size - n + 2):  # each window over a new symbol
                gram, step = 0, 0
                for at in range(first, first + n):
                    gram = gram * top + (0 if at == left else piece[at - (at > left)])
                    step = step * top + (at == left)
                for symbol in range(top):
                    leads[symbol] += own[gram + symbol * step] - rival[gram + symbol * step]
            most = max(most, before - leads.min())
    return most


@compiled()
def _by_sites(
    own: np.ndarray,
    rival: np.ndarray,
    text: np.ndarray,
    n: int,
    top: int,
    resizes: bool,
    worst: int,
    lead: int,
) -> float:
    """An edit turns the windows over it into, at worst, the n-gram that helps the rival most.
    An insertion also adds one such window, and a deletion removes one."""
    symbols, gaps = np.zeros(len(text), np.int64), np.zeros(len(text) * resizes, np.int64)
    for start in range(len(text) - n + 1):
        loss = _lead(own, rival, text[start : start + n], n, top) - worst
        symbols[start : start + n] += loss
        gaps[start : start + n - 1] += loss
    added, removed = max(-worst, 0) * resizes, max(worst, 0) * resizes
    losses = np.sort(np.concatenate((symbols + removed, gaps + added)))
    edits = 0
    for loss in losses[::-1]:
        if lead <= 0 or loss <= added:  # there is no end to insertions
            break
        lead, edits = lead - loss, edits + 1
    if lead <= 0:
        return float(edits)
    return float(edits - -lead // added) if added else np.inf
