"""The edits that do most harm, among all texts: training's stand-in for the pair constants."""

import numpy as np
import torch
from torch import Tensor

from .sums import window_sums

_RESTARTS = 0.15  # the share of the edits that begin anew after each sweep


class WorstEdits:
    """A pool of edits, each with its context, that keep climbing as the model changes.

    Each is aimed at one pair of prototypes. A step gives one of its symbols the value that takes
    most off that pair's lead. The exact constants would take far longer than a step of
    training, and these come near them.
    """

    def __init__(self, rng: np.random.Generator, n: int, top: int, size: int, adds: bool) -> None:
        """The edits are insertions if `adds`, and otherwise substitutions."""
        self.rng, self.n, self.top, self.steps = rng, n, top, 0
        # An edit is its text of 2n - 1 symbols, and then the one that stood in the middle.
        self.after = list(range(2 * n - 1))
        self.before = [*self.after[: n - 1], *[2 * n - 1] * (not adds), *self.after[n:]]
        self.symbols = self._random(size)
        self.aims = np.zeros((size, 2), dtype=np.int64)

    def _random(self, count: int) -> np.ndarray:
        return self.rng.integers(1, self.top + 1, (count, 2 * self.n), dtype=np.uint8)

    def step(self, signs: np.ndarray, prototypes: np.ndarray, pairs: np.ndarray) -> None:
        """Edits that begin anew are aimed at some of these `pairs`, either way round."""
        rng, n, symbols, column = self.rng, self.n, self.symbols, self.steps % (2 * self.n)
        if column == 0:
            anew = np.flatnonzero(rng.random(len(symbols)) < (_RESTARTS if self.steps else 1))
            symbols[anew] = self._random(len(anew))
            self.aims[anew] = rng.permuted(rng.choice(pairs, len(anew)), axis=1)
        self.steps += 1
        apart = prototypes[self.aims[:, 0]] - prototypes[self.aims[:, 1]]
        harm = np.zeros((len(symbols), self.top), dtype=np.float32)
        small = signs.astype(np.int8)
        for place in range(n):
            others = np.zeros(apart.shape, dtype=np.int8)
            for sign, text in ((1, self.after), (-1, self.before)):
                start = text.index(column) - place if column in text else -1
                if 0 <= start <= len(text) - n:
                    product = np.full_like(others, sign)
                    for other in {*range(n)} - {place}:
                        product *= small[other].take(symbols[:, text[start + other]], axis=0)
                    others += product
            if others.any():
                harm += (apart * others) @ signs[place, 1:].T
        symbols[:, column] = harm.argmax(axis=1) + 1

    def moves(self, signs: Tensor, chosen: np.ndarray | slice) -> Tensor:
        """What these edits add to the sums."""
        after, before = (self.symbols[chosen][:, text] for text in (self.after, self.before))
        return window_sums(signs, after) - window_sums(signs, before)

    def constants(self, signs: Tensor, apart: Tensor) -> Tensor:
        """The most that an edit of the pool moves each of these differences of prototypes."""
        with torch.no_grad():
            moved = apart @ self.moves(signs, slice(None)).T
        chosen = moved.abs_().cpu().numpy().argmax(axis=1)
        return (apart * self.moves(signs, chosen)).sum(dim=1).abs()


def without_table(rng: np.random.Generator, signs: Tensor, apart: Tensor, size: int) -> Tensor:
    """`fronts.edits.from_vectors` for substitutions, from `size` of them that are drawn."""
    old, new = torch.from_numpy(rng.integers(1, signs.shape[1], (2, size))).to(signs.device)

    def steps(chosen: Tensor | slice) -> Tensor:
        return (
            (signs.index_select(1, old[chosen]) - signs.index_select(1, new[chosen])).abs().sum(0)
        )

    with torch.no_grad():
        chosen = (apart.abs() @ steps(slice(None)).T).argmax(dim=1)
    return (apart.abs() * steps(chosen)).sum(dim=1)
