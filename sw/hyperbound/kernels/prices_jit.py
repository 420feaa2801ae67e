"""The tight bound for BSC, which no board runs: the cheapest flips that a rival needs.

Nothing is sorted. Each price has a *key*, a byte that never falls as the price rises, so that the
bits up to any key are counted a word at a time.
"""

# To numba, an int and an int64 are one type.
# mypy: disable-error-code="assignment"
import numpy as np

from .compiler import compiled, helper
from .intrinsics import below, fill, load, lowest_one, popcount

DISTANCE, STEP, COST = range(3)
_KEY_SHIFT = 48  # this keeps four bits of a float64's fraction
_RUNGS, _RUNG_KEYS = 20, 4


@compiled(error_model="numpy")
def prices(
    sums: np.ndarray, levels: int, shift: int, wrap: bool, kind: int, scales: np.ndarray
) -> np.ndarray:
    """For each query bit, its `flip_distances` over its sum's scale, or at most a STEP of it, or
    its `costs`."""
    width, step = levels // 2 if wrap else levels - 1, 1 << shift
    found, period = np.empty((len(sums), sums.shape[1], width)), width * step
    most = float(step) if width > 1 else np.inf
    for row in range(len(sums)):
        for dim in range(sums.shape[1]):
            first, scale = sums[row, dim] - (1 - levels // 2) * step, scales[dim]
            for bit in range(width):
                offset = first - (bit << shift)
                offset = ((offset + period // 2) & (period - 1)) - period // 2 if wrap else offset
                distance = float(max(offset, ~offset) + 1)
                last = min(distance, most)
                price = last * (2 * distance - last) if kind == COST else last
                found[row, dim, bit] = distance / scale if kind == DISTANCE else price
    return found.reshape(len(sums), sums.shape[1] * width)


@helper
def _under(keys: np.ndarray, word: int, key: int) -> np.uint64:
    return below(load(keys, 64 * word, 64), fill(np.uint8(key), 64))


@helper
def _least_few(values: np.ndarray, count: int, need: int) -> tuple[float, float]:
    """The sum and the largest of the `need` least among the first `count` values."""
    low, high = np.inf, 0.0
    for at in range(count):
        low, high = min(low, values[at]), max(high, values[at])
    while low < high:
        middle, under, over, taken = low + (high - low) / 4, low, high, 0
        for at in range(count):
            taken += values[at] <= middle
            under = max(under, values[at] if values[at] <= middle else low)
            over = min(over, high if values[at] <= middle else values[at])
        low, high = (low, under) if taken >= need else (over, high)
    total = 0.0
    for at in range(count):
        total, need = total + (values[at] if values[at] < low else 0.0), need - (values[at] < low)
    return total + need * low, low


@helper
def _price(
    prices: np.ndarray,
    keys: np.ndarray,
    helpful: np.ndarray,
    need: int,
    summed: bool,
    values: np.ndarray,
) -> tuple[float, int]:
    """The sum or the largest of the prices of the `need` cheapest helpful bits; the last's key."""
    key, cheaper, words = 0, 0, len(helpful)
    for bit in range(7, -1, -1):
        count = 0
        for word in range(words):
            count += np.int64(popcount(helpful[word] & _under(keys, word, key + (1 << bit))))
        key, cheaper = (key + (1 << bit), count) if count < need else (key, cheaper)
    if key == 255:
        return np.inf, key
    total, count = 0.0, 0
    for word in range(words):
        sure = helpful[word] & _under(keys, word, key)
        doubtful = helpful[word] & _under(keys, word, key + 1) & ~sure
        while summed and sure:
            total += prices[np.uint64(64 * word) + lowest_one(sure)]
            sure &= sure - np.uint64(1)
        while doubtful:
            values[count], count = prices[np.uint64(64 * word) + lowest_one(doubtful)], count + 1
            doubtful &= doubtful - np.uint64(1)
    rest, largest = _least_few(values, count, need - cheaper)
    return total + rest if summed else largest, key


@helper
def _at_least(
    rungs: np.ndarray, floors: np.ndarray, helpful: np.ndarray, need: int, summed: bool
) -> float:
    """No more than `_price`. The bits in `rungs[r]` are those below `floors[r + 1]`."""
    total = 0.0
    for rung in range(_RUNGS):
        short = need
        for word in range(len(helpful)):
            short -= np.int64(popcount(helpful[word] & rungs[rung, word]))
        if short <= 0:
            break
        total += (short if summed else 1) * (floors[rung + 1] - floors[rung])
    return total


@compiled(error_model="numpy")
def cheapest(
    prices: np.ndarray,
    summed: bool,
    query: np.ndarray,
    prototypes: np.ndarray,
    scores: np.ndarray,
    winners: np.ndarray,
    labels: np.ndarray,
    whole_class: bool,
    factors: np.ndarray,
    ranked: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The least over rivals of the sum, or the largest, of the prices of the bits they need; and
    that rival. Against the winner, a rival's price is multiplied by factors[row, rival].

    Prices are finite and not negative. Bit b of a word of the `query` or of the `prototypes` has
    the price b places on. `ranked` lists each row's prototypes, the best score first.
    """
    least, nearest = np.full(len(query), np.inf), np.zeros(len(query), dtype=np.int64)
    bits, words = prices.shape[1], query.shape[1]
    keys, values = np.zeros(64 * words, dtype=np.uint8), np.empty(bits)
    helpful, rungs = np.empty(words, np.uint64), np.empty((_RUNGS, words), np.uint64)
    floors = np.zeros(_RUNGS + 1)
    for row in range(len(query)):
        score, winner, patterns, top = scores[row], winners[row], prices[row].view(np.int64), 0
        for bit in range(bits):
            top = max(top, patterns[bit])
        lowest, laddered = max((top >> _KEY_SHIFT) - 254, 0), False
        for bit in range(bits):
            keys[bit] = max((patterns[bit] >> _KEY_SHIFT) - lowest, 0)
        for k in ranked[row]:
            dearest = np.inf if labels[k] == labels[winner] else 0.0
            for c in ranked[row]:
                need = (score[c] - score[k] + 1 + (k > c)) >> 1
                if dearest >= least[row] or score[c] < score[k]:
                    break
                if labels[c] != labels[winner] or need <= 0 or not (whole_class or c == winner):
                    continue
                for word in range(words):
                    rival = prototypes[k, word]
                    helpful[word] = (prototypes[c, word] ^ rival) & (query[row, word] ^ rival)
                factor = factors[row, k] if c == winner else 1.0
                price = _at_least(rungs, floors, helpful, need, summed) if laddered else 0.0
                if price * factor < least[row]:
                    price, key = _price(prices[row], keys, helpful, need, summed, values)
                    # The first pair's dearest bit shows where the others' prices are decided.
                    for rung in range(0 if laddered else _RUNGS):
                        under = max(min(key + (rung - _RUNGS + 5) * _RUNG_KEYS, 255), 1)
                        floors[rung + 1] = np.int64(lowest + under << _KEY_SHIFT).view(np.float64)
                        for word in range(words):
                            rungs[rung, word] = _under(keys, word, under)
                    laddered = True
                dearest = max(dearest, price * factor)
            if dearest < least[row]:
                least[row], nearest[row] = dearest, k
    return least, nearest
