"""Seeded random models that are small enough to try on every input."""

import itertools

import numpy as np

from hyperbound import Model, kernels
from hyperbound.fronts.projection import Projection
from hyperbound.inputs import Ranges
from hyperbound.network import memory_bias_limit
from hyperbound.network.memory import DotMemory, HammingMemory
from hyperbound.network.quantizer import Quantizer


def whole_inputs(features, top, bits=8):
    return Ranges(True, bits, top, np.zeros(features), np.full(features, float(top)))


def all_codes(features, top):
    return np.array(
        list(itertools.product(range(top + 1), repeat=features)), dtype=np.min_scalar_type(top)
    )


def random_memory(rng, quantizer, sums, count, classes, bits=4):
    """Prototypes near the given sums' queries, so that several of them win somewhere."""
    labels = rng.permutation(np.arange(count) % classes).astype(np.int32)
    levels = quantizer.level(sums)
    near = levels[rng.integers(len(levels), size=count)]
    twins = rng.random() < 0.25
    if quantizer.vsa == "bsc":
        rows = quantizer.bits(near)
        rows ^= rng.random(rows.shape) < rng.choice([0, 0.1, 0.5])
        if twins:
            rows[-1] = rows[0]
        return HammingMemory(kernels.pack(rows), rng.integers(-1, 2, count), labels)
    largest = (1 << (bits - 1)) - 1
    rows = rng.integers(-largest, largest + 1, near.shape).astype(np.int8)
    if twins:
        rows[-1] = rows[0]
    bias = -np.rint(rows @ levels.mean(axis=0)).astype(np.int64) + rng.integers(-3, 4, count)
    most = memory_bias_limit(near.shape[1], quantizer.levels, bits)
    return DotMemory(rows, bias.clip(-most, most), labels, bits)


def random_model(
    seed, vsa="map", *, inputs=None, dim=None, levels=None, prototypes=None, bits=None,
    wrap=False, norm="l2", certifier=None,
):  # fmt: skip
    """A projection model. What is not given is drawn, with ties, clipping and twins likely."""
    rng = np.random.default_rng(seed)
    if inputs is None:
        features = int(rng.integers(1, 4))
        inputs = whole_inputs(features, (60, 20, 7)[features - 1])
    dim = dim or int(rng.integers(1, 9))
    choices = (2, 4, 8) if wrap else (2, 3, 5, 9, 16) if vsa == "bsc" else (3, 4, 16, 256, 256)
    levels = levels or int(rng.choice(choices))
    weights = rng.integers(-1, 2, (dim, inputs.features))
    codes = rng.integers(inputs.top + 1, size=(64, inputs.features)).astype(inputs.code_type)
    most = Projection.bias_limit(inputs)
    bias = -weights @ codes[0].astype(int) // 2 - weights.sum(axis=1) * inputs.top // 4
    front = Projection.of(weights, bias.clip(-most, most))
    sums = front.sums(codes)
    fitting = (int(np.abs(sums).max()) * 2 // levels).bit_length()
    quantizer = Quantizer(vsa, levels, max(fitting + int(rng.integers(-2, 2)), 0), wrap)
    count = prototypes or int(rng.integers(2, 7))
    classes = int(rng.integers(2, min(count, 10) + 1))
    memory = random_memory(rng, quantizer, sums, count, classes, bits or int(rng.integers(2, 6)))
    parts = inputs, front, quantizer, memory, np.arange(classes)
    return Model.assemble(*parts, norm=norm, codes=codes, certifier=certifier)


def distances(points, others, norm):
    apart = np.abs(points[:, None, :].astype(float) - others[None, :, :])
    return np.linalg.norm(apart, {"l2": 2, "l1": 1, "linf": np.inf, "l0": 0}[norm], axis=2)


def true_radii(points, labels, norm):
    """Each point's distance to the nearest one with another label."""
    return np.where(labels[:, None] != labels, distances(points, points, norm), np.inf).min(axis=1)
