"""The n-gram front: z = sum over windows of the product of their symbols' vectors, plus b."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from typing import Any, ClassVar

import numpy as np

from .. import kernels
from ..algebra.seeded import random_rows
from ..base import limits
from ..base.errors import require
from ..base.fixed import NORM_ONE
from ..base.norms import EDITS, SYMBOLS
from ..inputs import Inputs
from ..inputs.text import DEFAULT_LENGTH, END, LONGEST, Text, text_lengths
from ..kernels.bundles import Windows
from ..kernels.ternary import TernaryWindows
from . import Front, edits
from .vectors import PAIR_WORK, as_bits, check_vectors, tie_break, uniform_change

WIDEST = 16
_TABLE_BITS = 2**31  # n-grams times dimensions in a table of every n-gram's score
_TABLE_ENTRIES = 2**26
_BLOCK_BITS = 2**22


def has_table(top: int, n: int, dim: int, prototypes: int) -> bool:
    """Whether the n-grams are few enough to list with their scores."""
    count, entries = top**n, top**n * prototypes
    return count * dim <= _TABLE_BITS and entries <= min(_TABLE_ENTRIES, PAIR_WORK // prototypes)


@dataclass(frozen=True, eq=False)
class NGram(Front):
    """In a window, the last symbol's vector is taken as it is, the one before it is permuted once
    (bit j moves to j + 1), and so on. A bit counts as +1 if it is set and -1 if not.

    With a `mask`, a symbol has a vector and a mask for each place in the window instead. A window
    votes only in the dimensions where all its masks have a 1.

    A row of codes ends at its first END, and may be narrower than `length`. A text of fewer than
    n symbols has no window, so its sums are the bias.
    """

    kind: ClassVar[str] = "ngram"
    norms: ClassVar[tuple[str, ...]] = (SYMBOLS, EDITS)
    takes_text: ClassVar[bool] = True
    votes: ClassVar[bool] = True

    symbols: np.ndarray  # a packed hypervector for each code; that of END is not used
    n: int
    length: int  # of the longest text
    bias: np.ndarray  # (dim,) int32
    seed: int | None = None  # set if the vectors are this seed's first rows
    padded: bool = False  # whether rows end in padding, so that a substitution can move their end
    mask: np.ndarray | None = None  # [place, code], packed; `symbols` then has this shape too

    def __post_init__(self) -> None:
        vectors = self.symbols
        if self.mask is not None:
            require(
                self.seed is None
                and (self.mask.shape, self.mask.dtype) == (vectors.shape, np.uint8)
                and (vectors.ndim, len(vectors)) == (3, self.n),
                "masked symbol vectors need a vector and a mask for each place, and no seed",
            )
            vectors = np.concatenate(list(vectors))
        check_vectors("symbol vectors", vectors, self.bias, self.seed)
        limits.check("the number of symbols", self.top, 1, 255)
        limits.check("the symbols in an n-gram", self.n, 1, WIDEST)
        limits.check("the longest text", self.length, self.n, LONGEST)

    @classmethod
    def seeded(
        cls, top: int, dim: int, *, n: int = 3, length: int = DEFAULT_LENGTH, seed: int = 0
    ) -> "NGram":
        """Random vectors for the codes 1 to `top`."""
        limits.check("the dimension", dim, 1, limits.DIM)
        return cls(
            random_rows(seed, np.arange(top + 1), dim), n, length, tie_break(seed, dim), seed
        )

    @classmethod
    def of(cls, vectors: Any, *, n: int = 3, length: int = DEFAULT_LENGTH) -> "NGram":
        """From a vector for each code from 1. In vectors of +-1, a 1 is a set bit."""
        bits, _ = as_bits("symbol vectors", vectors)
        symbols = kernels.pack(np.pad(bits, ((1, 0), (0, 0))))
        return cls(symbols, n, length, np.zeros(bits.shape[1], dtype=np.int32))

    @classmethod
    def masked(cls, signs: np.ndarray, *, length: int = DEFAULT_LENGTH) -> "NGram":
        """The front with these `signs`."""
        require(
            signs.ndim == 3 and signs.size and np.isin(signs, (-1, 0, 1)).all(),
            "the signs must be -1, 0 or 1, by place, code and dimension",
        )
        bits, bias = signs < 0, np.zeros(signs.shape[2], dtype=np.int32)
        bits[0] = signs[0] > 0
        return cls(kernels.pack(bits), len(signs), length, bias, mask=kernels.pack(signs != 0))

    @property
    def features(self) -> int:
        return self.length

    @property
    def top(self) -> int:
        return self.symbols.shape[-2] - 1

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        require(self.top == inputs.top, "the symbol vectors do not match the alphabet")
        assert isinstance(inputs, Text)
        require(self.padded or inputs.padding is None, "rows with padding need a `padded` front")

    def sizes(self) -> dict[str, int]:
        """A core has room for a power of two of codes, so that a new alphabet often fits."""
        codes = 1 << self.top.bit_length()
        sizes = {"ngram": self.n, "codes": codes, "seeded": int(self.seed is not None)}
        return sizes if self.mask is None else sizes | {"masked": 1}

    @cached_property
    def _placed(self) -> np.ndarray:
        """[place in the window, code]: the bits that a symbol brings there."""
        bits = kernels.unpack(self.symbols, self.dim)
        if self.mask is not None:
            return bits
        return np.stack([np.roll(bits, self.n - 1 - place, axis=1) for place in range(self.n)])

    @cached_property
    def signs(self) -> np.ndarray:
        """[place, code] int8: a window's votes are the product of its symbols'. END's are 0."""
        signs = 1 - 2 * self._placed.astype(np.int8)
        signs[0] *= -1  # with a set bit as +1, XOR is minus the product of the negated vectors
        if self.mask is not None:
            signs *= kernels.unpack(self.mask, self.dim).astype(np.int8)
        signs[:, END] = 0
        signs.flags.writeable = False
        return signs

    @cached_property
    def _windows(self) -> Windows | TernaryWindows:
        if self.mask is None:
            return Windows(self._placed, self.bias)
        return TernaryWindows(self.signs, self.bias)

    def lengths(self, codes: np.ndarray) -> np.ndarray:
        return text_lengths(codes[:, : self.length])

    def sums(self, codes: np.ndarray) -> np.ndarray:
        lengths = self.lengths(codes)
        return self._windows.sums(codes[:, : lengths.max(initial=0)], lengths)

    def sum_range(self, top: int) -> tuple[np.ndarray, np.ndarray]:
        bias, windows = self.bias.astype(np.int64), self.length - self.n + 1
        return bias - windows, bias + windows

    def resizes(self, norm: str) -> bool:
        """Whether one change can lengthen or shorten a text."""
        return {SYMBOLS: self.padded, EDITS: True}[norm]

    def lipschitz(self, norm: str, to: str, top: int) -> int:
        """Any edit takes away at most n windows, and brings at most n."""
        return uniform_change(2 * self.n, self.dim, to)

    def score_table(self, prototypes: np.ndarray) -> np.ndarray | None:
        """[k, first code - 1, ..., last code - 1]: what each n-gram adds to p_k . z.

        None if there are too many n-grams to list.
        """
        if not has_table(self.top, self.n, self.dim, len(prototypes)):
            return None
        # The products of the last places are listed once, and meet each choice of the others.
        *heads, tails = self.signs[:, 1:]
        while heads and len(tails) * self.top * self.dim <= _BLOCK_BITS:
            tails = (heads.pop()[:, None] * tails).reshape(-1, self.dim)
        tails, shape = tails.astype(np.float32), (self.top,) * len(heads)
        table = np.empty((len(prototypes), self.top ** len(heads), len(tails)), dtype=np.int32)
        for at, codes in enumerate(np.ndindex(*shape)):
            rows = reduce(np.multiply, map(getitem, heads, codes), prototypes)
            table[:, at] = kernels.dot(rows, tails, 128 * self.dim)
        return table.reshape(len(prototypes), *(self.top,) * self.n)

    def pair_lipschitz(self, prototypes: np.ndarray, norm: str, top: int) -> np.ndarray | None:
        table, resizes = self.score_table(prototypes), self.resizes(norm)
        if table is not None:
            return edits.from_table(table, resizes) * NORM_ONE
        found = edits.from_vectors(self.signs[:, 1:], prototypes, resizes)
        return None if found is None else found * NORM_ONE
