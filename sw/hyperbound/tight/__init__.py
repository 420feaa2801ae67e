"""The tight bound, for software only. Its proofs start in docs/proofs/tight.md."""

import numpy as np

from ..base import registry
from ..base.fixed import RADIUS_FRACTION, RADIUS_MAX, RADIUS_ONE, floor_sqrt
from ..base.norms import NORMS
from ..network import Network, Trace
from .bsc import exact_sort_radius
from .map import through_sums

# More than float64 loses in summing the prices of 2^24 bits.
_ROUNDING = 2.0**-27


def _on_grid(codes: np.ndarray, norm: str) -> np.ndarray:
    """Fixed point, after moving up to the next distance that two rows of codes can be apart."""
    codes = np.minimum(codes, RADIUS_MAX / RADIUS_ONE + 1) * (1 - _ROUNDING)
    if {"root": True, "whole": False}[NORMS[norm].grid]:
        fixed = floor_sqrt(np.ceil(codes**2).astype(np.int64) << 2 * RADIUS_FRACTION)
    else:
        fixed = np.ceil(codes).astype(np.int64) << RADIUS_FRACTION
    return np.minimum(fixed, RADIUS_MAX)


def tight_radius(network: Network, trace: Trace, norm: str) -> np.ndarray:
    """In fixed point. The model takes the larger of this and the chip's radius."""
    own = registry.encoder(network.front.kind).tight
    for_any_front = through_sums if network.quantizer.vsa == "map" else exact_sort_radius
    return _on_grid((registry.load(own) if own else for_any_front)(network, trace, norm), norm)
