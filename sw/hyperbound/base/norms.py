"""The norms that a radius can be in. Files store a norm's name."""

import math
from dataclasses import dataclass
from typing import Literal

L2, RMS, LINF, L1, L0 = "l2", "rms", "linf", "l1", "l0"
SYMBOLS, EDITS = "symbols", "edits"  # between texts: Hamming's distance, and Levenshtein's


@dataclass(frozen=True)
class Norm:
    """No field has a default, and a formula with no case for a norm raises: a guess could make a
    radius too large."""

    name: str
    order: float  # for `numpy.linalg.norm`
    dual: str | None  # None for a count, which is no true norm, and for a norm proven by another
    counts: str | None  # what a radius counts, if it is not a length
    grid: Literal["whole", "root"]  # two rows of codes are a whole number apart, or the root of one
    proof: str  # the norm in codes that fronts, certifiers and cores prove it by

    def divisor(self, values: int) -> float:
        """A length in the norm of the proof, over the same length in this one."""
        return math.sqrt(values) if self.name == RMS else 1.0


NORMS = {
    norm.name: norm
    for norm in (
        Norm(L2, 2, L2, None, "root", L2),
        Norm(RMS, 2, None, None, "root", L2),
        Norm(LINF, math.inf, L1, None, "whole", LINF),
        Norm(L1, 1, LINF, None, "whole", L1),
        Norm(L0, 0, None, "changed features", "whole", L0),
        Norm(SYMBOLS, 0, None, "substituted symbols", "whole", SYMBOLS),
        Norm(EDITS, 0, None, "substituted, inserted or deleted symbols", "whole", EDITS),
    )
}
DUAL = {name: norm.dual for name, norm in NORMS.items() if norm.dual}


def proof_norm(norm: str) -> str:
    """An unknown name stays, for the front to refuse."""
    return NORMS[norm].proof if norm in NORMS else norm
