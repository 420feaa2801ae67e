"""The search among texts: make the most telling edits, then undo those not needed.

Texts lie in slots, as `kernels/edits_jit.py` says. For `edits`, each symbol has an empty one before
it, so that an insertion or a deletion moves nothing, and is as easily undone as a substitution.
"""

from functools import lru_cache

import numpy as np

from .. import kernels
from ..base.fixed import RADIUS_ONE
from ..base.norms import EDITS
from ..fronts.ngram import NGram
from ..inputs.text import Text
from ..kernels import edits_jit, slopes_jit
from ..model import Model
from .slopes import nearest_classes, scores, slopes, wide

_TARGETS = 2
_SITES = {"bsc": 16, "map": 56}  # at which every symbol is tried, at the least
_PRODUCTS = 2**20  # a small model tries more sites, up to this many products of two votes
_SLOPE_BITS = {"bsc": 2, "map": 4}  # only MAP's slopes are exact enough to repay more of either
_STALLS = 8
_STEPS = 64
_UNDONE = 32  # edits of a text that are tried without, at a time
_TAIL = 32  # empty slots after the longest text


@lru_cache(maxsize=2)
def _signs(front: NGram) -> np.ndarray:
    return edits_jit.sign_planes(front.signs)


class _Search:
    """The text with another label and the fewest edits so far, for each row of a batch."""

    def __init__(self, model: Model, rows: np.ndarray, effort: int) -> None:
        assert isinstance(model.front, NGram)
        self.network, self.front, self.effort = model.network, model.front, effort
        self.resizes, codes = model.norm == EDITS, model.inputs.encode(rows).codes
        self.lengths = self.front.lengths(codes)
        codes = np.ascontiguousarray(codes[:, : max(self.lengths.max(), 1)])
        self.start = self.network.trace(codes)
        self.label = self.network.memory.labels[self.start.winner]
        self.origin = self.in_slots(codes)
        self.best, self.fewest = self.origin.copy(), np.full(len(rows), np.inf)
        self.proven = np.ceil(model.certifier.chip_radius(self.network, self.start) / RADIUS_ONE)
        if not self.resizes:
            self.proven[self.lengths < self.front.n] = np.inf

    def in_slots(self, texts: np.ndarray) -> np.ndarray:
        if not self.resizes:
            return texts
        slots = np.zeros((len(texts), 2 * texts.shape[1] + _TAIL), dtype=texts.dtype)
        slots[:, 1:-_TAIL:2] = texts
        return slots

    def ask(self, slots: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sums, the best prototype of the first label, and its lead: below 0 if it lost."""
        kernels.stop_if_abandoned()
        sums = self.front.sums(edits_jit.close_up(slots) if self.resizes else slots)
        labels = self.network.memory.labels
        own, lead = slopes_jit.leads(scores(self.network, sums), labels, self.label, rows)
        return sums, own, lead

    def _edit(self, slots: np.ndarray, slope: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """What an edit takes away is cheap to learn, and tells where to try every symbol."""
        front, vsa = self.front, self.network.quantizer.vsa
        given = (
            slots,
            edits_jit.planes(slope, _SLOPE_BITS[vsa]),
            _signs(front),
            self.resizes,
            front.length,
        )
        losses = edits_jit.losses(*given)
        affordable = _PRODUCTS // (front.n * front.top * max(front.dim, 512))
        sites = max(affordable, _SITES[vsa]) * self.effort * (1 + self.resizes) + 8 * (counts - 1)
        return edits_jit.edit(*given, losses, _least(losses, sites), counts)

    def towards(self, rows: np.ndarray, rival: np.ndarray) -> None:
        """Edit until the label changes, or until there are as many edits as the row's fewest."""
        start, front, effort = self.start, self.front, self.effort
        slots, sums, own = self.origin[rows], start.sums[rows], start.winner[rows]
        gap = start.scores[rows, own] - start.scores[rows, rival] + 0.5
        changed, stalls, lead = np.zeros_like(rows), np.zeros_like(rows), gap
        found = []
        for _ in range(_STEPS * effort):
            # An edit moves each sum by about the root of 2n; look a few of them ahead.
            width = np.sqrt(2 * front.n * (2 + changed / 2)) * 2.0 ** (stalls % 3)
            width = wide(self.network, width)
            left = changed * lead / np.maximum(gap - lead, 1e-9)
            counts = 1 + np.minimum(changed // (4 * effort), left // 2).astype(np.int64)
            stuck = self._edit(slots, slopes(self.network, sums, own, rival, width), counts) == 0
            # Look farther ahead, and then begin again from another first substitution.
            stalls += stuck
            if len(again := np.flatnonzero(stuck & (stalls > 2) & (self.lengths[rows] > 0))):
                slots[again] = self.origin[rows[again]]
                place = (
                    stalls[again] % self.lengths[rows[again]] * (1 + self.resizes) + self.resizes
                )
                slots[again, place] = stalls[again] % front.top + 1
            sums, own, lead = self.ask(slots, rows)
            changed = np.count_nonzero(slots != self.origin[rows], axis=1)
            found.append((slots[lead < 0], rows[lead < 0]))
            going = (lead > 0) & (changed < self.fewest[rows]) & (stalls <= _STALLS * effort)
            going &= (changed + 1 < self.fewest[rows]) | (changed > 1)
            if not going.any():
                break
            state = rows, rival, slots, sums, own, gap, changed, stalls, lead
            rows, rival, slots, sums, own, gap, changed, stalls, lead = (v[going] for v in state)
        self._undo(*map(np.concatenate, zip(*found, strict=True)))

    def _undo(self, slots: np.ndarray, rows: np.ndarray) -> None:
        """Keep these texts, after undoing one by one the edits that they fool it best without."""
        while len(rows):
            differs = slots != self.origin[rows]
            changed = np.count_nonzero(differs, axis=1)
            better = changed < self.fewest[rows]
            self.best[rows[better]], self.fewest[rows[better]] = slots[better], changed[better]
            differs &= (changed > np.maximum(self.proven[rows], 1))[:, None]
            text, slot = np.nonzero(differs)
            few = np.arange(len(text)) - np.searchsorted(text, text) < _UNDONE * self.effort
            text, slot, lead = text[few], slot[few], np.empty(np.count_nonzero(few))
            for at in range(0, len(text), self.network.batch):
                part = slice(at, at + self.network.batch)
                trials = self._without(slots, rows, text[part], slot[part])
                fits = np.count_nonzero(trials, axis=1) <= self.front.length
                lead[part] = np.where(fits, self.ask(trials, rows[text[part]])[2], np.inf)
            order = np.lexsort((lead, text))
            chosen = order[(np.diff(text, prepend=-1) > 0) & (lead[order] < 0)]
            slots, rows = self._without(slots, rows, text[chosen], slot[chosen]), rows[text[chosen]]

    def _without(
        self, slots: np.ndarray, rows: np.ndarray, text: np.ndarray, slot: np.ndarray
    ) -> np.ndarray:
        trials = slots[text]
        trials[np.arange(len(text)), slot] = self.origin[rows[text], slot]
        return trials


def _least(losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The slots of each row's `counts` least losses, the first among equals. The rest of a row
    is filled with -1."""
    width = losses.shape[1]
    keys, most = losses.clip(max=2**40) * width + np.arange(width), min(counts.max(), width)
    least = np.sort(np.partition(keys, most - 1, axis=1)[:, :most], axis=1) % width
    return np.where(np.arange(most) < counts[:, None], least, -1)


def _points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<i4")


def search(model: Model, rows: np.ndarray, effort: int) -> tuple[np.ndarray, np.ndarray]:
    """For each text, the nearest found that has another label, or itself."""
    found, inputs = _Search(model, rows, effort), model.inputs
    assert isinstance(inputs, Text)
    for rival in nearest_classes(model.network, found.start, _TARGETS * effort):
        if len(unsettled := np.flatnonzero(found.fewest > np.maximum(found.proven, 1))):
            found.towards(unsettled, rival[unsettled])

    # Unchanged symbols stay as written, even those outside the alphabet.
    symbols = ["", *inputs.decode(np.arange(1, inputs.top + 1)[None])[0]]
    examples, step = rows.copy(), 1 + found.resizes
    texts, slots = (each[::-1] for each in np.nonzero(found.best != found.origin))
    news, olds = found.best[texts, slots].tolist(), (found.origin[texts, slots] > 0).tolist()
    for row, slot, new, old in zip(texts.tolist(), slots.tolist(), news, olds, strict=True):
        text, at = examples[row], min(slot // step, len(rows[row]))
        examples[row] = text[:at] + symbols[new] + text[at + old :]
    for row in np.flatnonzero(np.isfinite(found.fewest) & (found.fewest > 1) & found.resizes):
        pair = _points(rows[row]), _points(examples[row])  # neighbouring edits may be fewer
        found.fewest[row] = edits_jit.edit_distance(*pair, int(found.fewest[row]))
    return examples, found.fewest
