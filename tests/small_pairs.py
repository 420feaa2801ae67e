"""Seeded MAP models for the graded and the in-range certifier, and rows near their ranges' ends."""

import numpy as np

from hyperbound import Model
from hyperbound.fronts.projection import Projection
from hyperbound.network.quantizer import Quantizer
from small_models import random_memory


def certifying(model, kind, norm=None):
    parts = model.inputs, model.front, model.quantizer, model.memory, model.classes
    return Model.assemble(*parts, norm=norm or model.norm, certifier=kind)


def unclipped_model(seed, inputs, *, dim=6, prototypes=9, levels=65536, norm="l2", kind="in_range"):
    """No sum can clip, so the in-range gain applies. Odd seeds have the least step that allows."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(-1, 2, (dim, inputs.features))
    front = Projection.of(weights, -weights.sum(axis=1) * inputs.top // 2)
    least = ((inputs.features * inputs.top + 2) // (levels - 1)).bit_length()
    quantizer = Quantizer("map", levels, least + (0 if seed % 2 else seed % 3))
    classes = int(rng.integers(2, min(prototypes, 5) + 1))
    sums = front.sums(near_the_ends(rng, 8, inputs))
    memory = random_memory(rng, quantizer, sums, prototypes, classes)
    parts = inputs, front, quantizer, memory, np.arange(classes)
    return Model.assemble(*parts, norm=norm, certifier=kind)


def near_the_ends(rng, count, inputs):
    """Codes at an end of the range, near one, or anywhere."""
    size = count, inputs.features
    room = (rng.random(size) ** rng.choice([1, 4, 30], (count, 1)) * (inputs.top + 1)).astype(int)
    return np.where(rng.random(size) < 0.4, inputs.top - room, room).astype(inputs.code_type)
