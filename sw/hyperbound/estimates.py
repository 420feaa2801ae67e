"""Radii that hold on average over random encoders. They prove nothing about the one in use."""

from typing import Any

import numpy as np

from .bounds.pairs import product_form
from .fixed import NORM_ONE, RADIUS_MAX, RADIUS_ONE
from .fronts.projection import Projection
from .model import Model
from .network import NO_RIVAL, Network, Trace
from .norms import DUAL, pair_distances


def expected_radius(model: Model, x: Any, *, norm: str | None = None) -> np.ndarray:
    """An estimate, in the units of `Model.certify`: the distance at which the *expected* change
    of the query could first close the gap.

    A quantizer with a uniform random dither moves by |t| / step on average, so L_q = 1 / step
    with no slack. A majority bit has no step; over random rows, it flips with probability
    angle / pi.
    """
    model = model.in_norm(norm)
    network, norm = model.network, model.norm
    if network.quantizer.vsa == "map":
        apart = {p: pair_distances(network.memory.prototypes, p) for p in DUAL}
        l_e = np.maximum(product_form(network, norm, apart), 1) / NORM_ONE
    radii = []
    for encoded, trace in model.traces(x):
        if network.quantizer.vsa == "map":
            gaps = np.where(trace.gaps == NO_RIVAL, np.inf, trace.gaps)
            codes = (gaps / l_e[trace.winner]).min(axis=1) * 2.0**network.quantizer.shift
        else:
            codes = _in_hamming_distance(network, trace, norm)
        fixed = np.minimum(codes * RADIUS_ONE, RADIUS_MAX).astype(np.int64)
        radii.append(model.inputs.radius(fixed, encoded, norm))
    return np.concatenate(radii)


def _in_hamming_distance(network: Network, trace: Trace, norm: str) -> np.ndarray:
    front, quantizer, need = network.front, network.quantizer, trace.need
    if quantizer.levels > 2 or quantizer.wrap or not isinstance(front, Projection):
        l_f = max(front.lipschitz(norm, "l1", network.top), 1) / NORM_ONE
        return need * 2.0**quantizer.shift / l_f
    # The sums show how far the input is from the point that the rows' planes pass through.
    density = max(int(np.count_nonzero(front.weights)), 1) / front.weights.size
    length = np.sqrt((trace.sums.astype(np.float64) ** 2).mean(axis=1) / density)
    l2 = length * np.sin(np.pi * np.minimum(need / front.dim, 0.5))
    return {"linf": l2 / front.features**0.5, "l0": (l2 / network.top) ** 2}.get(norm, l2)
