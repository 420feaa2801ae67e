"""Work that numpy does in several passes over an array, and a compiled loop in one."""

import numpy as np

from .dispatch import NOTHING, loops, tuned

_SECONDS_PER_PASS = 1e-9  # for one element
_INSERTION_LIMIT = 128  # beyond this many, keeping a sorted list loses to partitioning


def _tuned(array: np.ndarray, passes: int) -> bool:
    return tuned(array.size * passes * _SECONDS_PER_PASS)


def steps(sums: np.ndarray, shift: int, levels: int) -> np.ndarray:
    """clip((sums >> shift) + levels // 2, 0, levels - 1)."""
    if _tuned(sums, 2) and sums.dtype == np.int64:
        return loops("scans").steps(sums.ravel(), int(shift), int(levels)).reshape(sums.shape)
    level = sums >> shift
    level += levels // 2
    return np.minimum(np.maximum(level, 0, out=level), levels - 1, out=level)


def look_up(
    lines: np.ndarray, which: np.ndarray, sums: np.ndarray, width: int, shift: int, mask: int
) -> np.ndarray:
    """For each sum, side by side, a window of `width` bytes from the table `which[row]`.

    `lines` are uint8 (tables, 2^f, length). A sum's position is sum << f >> shift & mask. Its f
    low bits choose the line, and the rest move the window down from the middle, as far as it goes.
    """
    _, phases, length = lines.shape
    fraction, windows = phases.bit_length() - 1, length - width + 1
    if _tuned(sums, 8 + width // 4):
        return loops("scans").look_up(lines, which, sums, width, fraction, shift, mask)
    place = steps((sums << fraction >> shift) & mask, 0, windows * phases)
    every = np.lib.stride_tricks.sliding_window_view(lines, width, axis=2)[:, :, ::-1]
    found = every[which[:, None], place & phases - 1, place >> fraction]
    return found.reshape(len(sums), sums.shape[1] * width)


def at_most(table: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """[row, v]: how many codes have table[code] <= v, for v below `count`. No entry is above it."""
    if _tuned(codes, 6) and codes.dtype == np.uint8 and codes.max(initial=0) < len(table):
        return loops("scans").at_most(table, codes, count)
    bins = count + 1
    places = table[codes] + bins * np.arange(len(codes), dtype=np.intp)[:, None]
    counts = np.bincount(places.ravel(), minlength=bins * len(codes)).reshape(-1, bins)
    return counts.cumsum(axis=1, dtype=np.int64)[:, :-1]


def gaps(scores: np.ndarray, winner: np.ndarray, rivals: np.ndarray, none: int) -> np.ndarray:
    """[row, k]: the winner's lead over k if rivals[winner, k], and otherwise `none`."""
    best = scores[np.arange(len(scores)), winner][:, None]
    return np.where(rivals[winner], best - scores, np.int64(none))


def least_gap(scores: np.ndarray, winner: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """For each row, the winner's lead over the best k with rivals[winner, k]."""
    if _tuned(scores, 2):
        return loops("scans").least_gap(scores, winner, rivals)
    runner_up = np.where(rivals[winner], scores, np.int64(-NOTHING)).max(axis=1)
    return scores[np.arange(len(scores)), winner] - runner_up


def flips_needed(
    scores: np.ndarray, winner: np.ndarray, rivals: np.ndarray, none: int
) -> np.ndarray:
    """[row, k]: the steps of 2 after which k is ahead of the winner, or level with it and before
    it. The winner's lead over a k without rivals[winner, k] counts as `none`."""
    if _tuned(scores, 6):
        return loops("scans").flips_needed(scores, winner, rivals, none)
    loses_ties = np.arange(scores.shape[1]) > winner[:, None]
    return (gaps(scores, winner, rivals, none) + 1 + loses_ties) >> 1


def least_lead(
    scores: np.ndarray, winner: np.ndarray, slack: np.ndarray, gain: np.ndarray, cap: int
) -> np.ndarray:
    """For each row, the least over k of max(min(gap, cap) - slack[winner, k], 0) * gain[winner, k].

    A negative gain is infinite: it gives 0 for a lead of 0, and otherwise NOTHING. The tables are
    int32, and `cap` is below 2^30.
    """
    if _tuned(scores, 6):
        return loops("scans").least_lead(scores, winner, slack, gain, cap)
    lead = scores[np.arange(len(scores)), winner][:, None] - scores
    np.minimum(lead, cap, out=lead)
    lead -= slack[winner]
    np.maximum(lead, 0, out=lead)
    lead *= gain[winner]
    # As unsigned numbers, the negative products are above all others.
    return np.minimum(lead.view(np.uint64).min(axis=1), np.uint64(NOTHING)).view(np.int64)


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of each row's `count` least values, in order; among equals the lowest first."""
    if count == 1:
        return values.argmin(axis=1)[:, None]
    if count <= _INSERTION_LIMIT and _tuned(values, 8):
        return loops("scans").smallest(values, count)
    if len(values) == 1:  # in half the calls
        value = values[0]
        near = (value <= np.partition(value, count - 1)[count - 1]).nonzero()[0]
        return near[value[near].argsort(kind="stable")[None, :count]]
    last = np.partition(values, count - 1, axis=1)[:, count - 1 : count]
    row, place = np.nonzero(values <= last)
    ranked = place[np.lexsort((values[row, place], row))]
    return ranked[np.searchsorted(row, np.arange(len(values)))[:, None] + np.arange(count)]
