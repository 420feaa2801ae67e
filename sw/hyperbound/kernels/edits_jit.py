"""The attack's edits of texts. They only propose, so they have no plain form.

A text lies in a row of *slots*, of which those that hold 0 are empty. Any edit then sets one slot.
Vectors are bit planes, as [chunk, plane, word]. The first plane says which entries are negative,
and the others hold their sizes, the highest bit first. A window's *worth* is slope . window.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="arg-type, assignment"
import numpy as np
from numba import njit

from .compiler import compiled
from .intrinsics import aligned, below, fill, lane_sum, load, popcount, store

_NONE = -(1 << 60)
_WORDS = 8
_CHUNK = 64 * _WORDS


@compiled(fastmath=True)
def planes(vectors: np.ndarray, bits: int) -> np.ndarray:
    """Rows of float32, each scaled so that its largest size just fits in this many bits."""
    chunks, zero = -(-vectors.shape[1] // _CHUNK), fill(np.uint8(0), 64)
    found = np.empty((len(vectors), chunks, 1 + bits, _WORDS), dtype=np.uint64)
    whole = np.zeros(chunks * _CHUNK, dtype=np.uint8)
    for row in range(len(vectors)):
        vector, patterns, most = vectors[row], vectors[row].view(np.int32), np.int32(1 << 23)
        for dim in range(len(vector)):
            most = max(most, np.int32(patterns[dim] & 0x7FFFFFFF))  # these order as the sizes do
        scale = np.float32((1 << bits) - 1) / max(np.int32(most).view(np.float32), np.float32(1e-9))
        for dim in range(len(vector)):
            size = np.int32(np.rint(abs(vector[dim]) * scale))
            whole[dim] = size + (1 << bits if vector[dim] < 0 else 0)
        for word in range(chunks * _WORDS):
            for plane in range(1 + bits):
                chosen = load(whole, 64 * word, 64) & fill(np.uint8(1 << bits - plane), 64)
                found[row, word // _WORDS, plane, word % _WORDS] = below(zero, chosen)
    return found


def sign_planes(signs: np.ndarray) -> np.ndarray:
    """The planes of ternary [place, code, dimension]."""
    found = planes(signs.reshape(-1, signs.shape[2]).astype(np.float32), 1)
    return aligned(found.reshape(*signs.shape[:2], *found.shape[1:]))


@njit(inline="always")
def _add_worths(
    signs: np.ndarray,
    text: np.ndarray,
    start: int,
    place: int,
    first: int,
    count: int,
    slope: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add to `totals`, as lanes still to be summed, the worth of a window with each of `count`
    codes from `first` at one place."""
    n, codes, chunks = signs.shape[:3]
    for chunk in range(chunks):
        voting, minus = (
            fill(~np.uint64(0), _WORDS),
            load(slope, chunk * slope.shape[1] * _WORDS, _WORDS),
        )
        for other in range(n):
            if other != place:
                at = ((other * codes + text[start + other]) * chunks + chunk) * 2 * _WORDS
                minus = minus ^ load(signs, at, _WORDS)
                voting = voting & load(signs, at + _WORDS, _WORDS)
        for code in range(count):
            at = ((place * codes + first + code) * chunks + chunk) * 2 * _WORDS
            against, used = (
                minus ^ load(signs, at, _WORDS),
                voting & load(signs, at + _WORDS, _WORDS),
            )
            worth = fill(np.uint64(0), _WORDS)
            for plane in range(1, slope.shape[1]):
                some = used & load(slope, (chunk * slope.shape[1] + plane) * _WORDS, _WORDS)
                half = worth - popcount(some & against)
                worth = half + half + popcount(some)
            store(totals, code * _WORDS, load(totals, code * _WORDS, _WORDS) + worth)


@compiled()
def _running_worths(
    signs: np.ndarray,
    text: np.ndarray,
    size: int,
    slope: np.ndarray,
    totals: np.ndarray,
    running: np.ndarray,
) -> int:
    """Fill in the worth of the first 0, 1, ... windows of `text[:size]`, and count the windows."""
    windows, running[0] = max(size - len(signs) + 1, 0), 0
    store(totals, 0, fill(np.uint64(0), _WORDS))
    for start in range(windows):
        _add_worths(signs, text, start, 0, np.int64(text[start]), 1, slope, totals)
        running[start + 1] = np.int64(lane_sum(load(totals, 0, _WORDS)))
    return windows


@compiled()
def _best_symbol(
    signs: np.ndarray,
    text: np.ndarray,
    before: int,
    after: int,
    deletes: bool,
    slope: np.ndarray,
    piece: np.ndarray,
    totals: np.ndarray,
    running: np.ndarray,
) -> tuple[int, int]:
    """What is best put between `text[:before]` and `text[after:]`, a code or 0 for nothing, and
    the worth of the windows that it makes."""
    n, top, best, most = len(signs), signs.shape[1] - 1, 0, _NONE
    left, right = min(before, n - 1), min(len(text) - after, n - 1)
    for at in range(left + right):
        piece[at] = text[before - left + at if at < left else after - left + at]
    if deletes:
        most = running[_running_worths(signs, piece, left + right, slope, totals, running)]
    for at in range(right):
        piece[left + 1 + at] = text[after + at]
    for at in range(len(totals)):
        totals[at] = 0
    for start in range(left + right - n + 2):
        _add_worths(signs, piece, start, left - start, 1, top, slope, totals)
    for code in range(top):
        worth = np.int64(lane_sum(load(totals, code * _WORDS, _WORDS)))
        best, most = code + 1 if worth > most else best, max(most, worth)
    return best, most


@compiled()
def losses(
    slots: np.ndarray, slopes: np.ndarray, signs: np.ndarray, resizes: bool, longest: int
) -> np.ndarray:
    """For each slot, the worth of the windows that an edit there would take away. It is the
    largest number where there can be none, as at all but the first empty slot of a gap."""
    n, found, totals = len(signs), np.empty(slots.shape, np.int64), np.empty(_WORDS, np.uint64)
    text, running = np.empty(slots.shape[1], np.uint8), np.empty(slots.shape[1] + 1, np.int64)
    for row in range(len(slots)):
        size, at, opens = _close_up(slots[row], text), 0, True
        windows = _running_worths(signs, text, size, slopes[row], totals, running)
        for slot in range(slots.shape[1]):
            full = slots[row, slot] != 0
            loss = running[min(at + full, windows)] - running[min(max(at - n + 1, 0), windows)]
            found[row, slot] = loss if full or (opens and resizes and size < longest) else -_NONE
            at, opens = at + full, full
    return found


@compiled()
def _close_up(slots: np.ndarray, text: np.ndarray) -> int:
    size = 0
    for code in slots:
        text[size] = code
        size += code != 0
    return size


@compiled()
def close_up(slots: np.ndarray) -> np.ndarray:
    """The texts as rows of codes."""
    texts = np.zeros(slots.shape, dtype=np.uint8)
    for row in range(len(slots)):
        _close_up(slots[row], texts[row])
    return texts


@compiled()
def edit(
    slots: np.ndarray,
    slopes: np.ndarray,
    signs: np.ndarray,
    resizes: bool,
    longest: int,
    losses: np.ndarray,
    tried: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Make in each row the `counts` best edits among its `tried` slots that share no window, as
    far as they gain. A slot of -1 is skipped. Returns how many were made."""
    n, made = len(signs), np.zeros(len(slots), dtype=np.int64)
    text, places = np.empty(slots.shape[1], np.uint8), np.empty(slots.shape[1], np.int64)
    totals, running = np.empty(signs.shape[1] * _WORDS, np.uint64), np.empty(2 * n, np.int64)
    piece, gains = np.empty(2 * n, np.uint8), np.empty((2, tried.shape[1]), np.int64)
    for row in range(len(slots)):
        size, at, slope = _close_up(slots[row], text), 0, slopes[row]
        for slot in range(slots.shape[1]):
            places[slot], at = at, at + (slots[row, slot] != 0)
        for turn, slot in enumerate(tried[row]):
            gains[0, turn], at, full = 0, places[slot], slots[row, slot] != 0
            if slot >= 0 and losses[row, slot] != -_NONE:
                given = resizes and full, slope, piece, totals, running
                gains[1, turn], worth = _best_symbol(signs, text[:size], at, at + full, *given)
                # A text with no window gains by growing, whatever the symbol.
                gains[0, turn] = worth - losses[row, slot] + (size < n - 1 and not full)
        while made[row] < counts[row]:
            turn = 0
            for other in range(tried.shape[1]):
                turn = other if gains[0, other] > gains[0, turn] else turn
            slot = tried[row, turn]
            size += slots[row, slot] == 0
            if gains[0, turn] <= 0 or size > longest:
                break
            slots[row, slot], made[row] = gains[1, turn], made[row] + 1
            for other in range(tried.shape[1]):
                if abs(places[tried[row, other]] - places[slot]) < n:
                    gains[0, other] = 0
    return made


@compiled()
def edit_distance(a: np.ndarray, b: np.ndarray, most: int) -> int:
    """Levenshtein's, if it is known to be at most `most`."""
    costs = np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        first = max(i - most, 1)
        diagonal, costs[first - 1] = costs[first - 1], i
        for j in range(first, min(i + most, len(b)) + 1):
            cost = min(diagonal + (a[i - 1] != b[j - 1]), min(costs[j], costs[j - 1]) + 1)
            diagonal, costs[j] = costs[j], cost
    return costs[len(b)]
