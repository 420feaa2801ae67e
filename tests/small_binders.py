"""Seeded record and n-gram models that are small enough to try on every input."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np

from hyperbound import Model, kernels
from hyperbound.bounds.per_bit import RUNGS
from hyperbound.fronts.ngram import NGram
from hyperbound.fronts.record import Record
from hyperbound.inputs.text import Text
from hyperbound.network.quantizer import Quantizer
from small_models import random_memory, whole_inputs


def _finish(rng, inputs, front, codes, vsa, levels, prototypes, norm):
    levels = levels or int(rng.choice((2, 2, 2, 3, 5) if vsa == "bsc" else (3, 16, 64, 64)))
    sums = front.sums(codes)
    fitting = (int(np.abs(sums).max()) * 2 // levels).bit_length()
    quantizer = Quantizer(vsa, levels, max(fitting + int(rng.integers(-2, 2)), 0))
    count = prototypes or int(rng.integers(2, 6))
    classes = int(rng.integers(2, min(count, 10) + 1))
    memory = random_memory(rng, quantizer, sums, count, classes)
    return Model.assemble(
        inputs, front, quantizer, memory, np.arange(classes), norm=norm, codes=codes
    )


def record_model(
    seed, vsa="bsc", *, inputs=None, dim=None, levels=None, prototypes=None, norm=None,
    edges=None, run=None, seeded=False, masked=False, steps=0,
):  # fmt: skip
    """What is not given is drawn, with ties, constant dimensions and crowded edges likely."""
    rng = np.random.default_rng(seed)
    if inputs is None:
        features = int(rng.choice((1, 2, 3, 4, 5, 9)))
        inputs = whole_inputs(features, {1: 200, 2: 24, 3: 7, 4: 4, 5: 2, 9: 1}[features])
    dim = dim or int(rng.integers(1, 10))
    run = run or int(rng.integers(1, dim + 1))
    choices = rng.integers(rng.random() < 0.8, inputs.top + 1, edges or rng.integers(1, 4))
    chosen = rng.choice(choices, -(-dim // run)).astype(np.uint8)
    ids = Record.seeded(inputs.features, dim, seed=seed).ids
    bias = rng.integers(-2, 3, dim).astype(np.int32)
    mask = kernels.pack(rng.random((inputs.features, dim)) < 0.7) if masked else None
    front = Record(ids, chosen, run, bias, seed if seeded else None, mask)
    if steps:
        rises = rng.integers(1, inputs.top // 12 + 3, RUNGS)
        front = replace(front, steps=steps, ladder=np.cumsum([1, *rises], dtype=np.int64))
    codes = rng.integers(inputs.top + 1, size=(64, inputs.features)).astype(np.uint8)
    return _finish(rng, inputs, front, codes, vsa, levels, prototypes, norm)


def random_texts(rng, inputs, rows):
    """Rows of codes of every length, each with its own mix of symbols."""
    mixes = rng.dirichlet(np.full(inputs.top, 0.3), rows).cumsum(axis=1)[:, None, :-1]
    codes = 1 + (rng.random((rows, inputs.length, 1)) > mixes).sum(axis=2)
    codes[np.arange(inputs.length) >= rng.integers(inputs.length + 1, size=(rows, 1))] = 0
    return codes.astype(np.uint8)


def ngram_model(
    seed, vsa="bsc", *, letters=None, length=None, n=None, dim=None, levels=None,
    prototypes=None, seeded=False, masked=False,
):  # fmt: skip
    rng = np.random.default_rng(seed)
    letters = letters or int(rng.integers(1, 3))
    inputs = Text(np.arange(97, 97 + letters, dtype=np.int32), length or (9, 6)[letters - 1])
    dim, n = dim or int(rng.integers(1, 10)), n or int(rng.choice((1, 1, 2, 3)))
    symbols = kernels.pack(rng.random((inputs.top + 1, dim)) < 0.5)
    if seeded:
        symbols = NGram.seeded(inputs.top, dim, seed=seed).symbols
    bias = rng.integers(-2, 3, dim).astype(np.int32)
    front = NGram(symbols, n, inputs.length, bias, seed if seeded else None)
    if masked:
        signs = rng.choice((-1, 0, 1), (n, inputs.top + 1, dim), p=(0.35, 0.2, 0.45))
        # Some sums take no notice of some places.
        signs = np.where(rng.random((n, 1, dim)) < 0.3, 1, signs)
        front = replace(NGram.masked(signs, length=inputs.length), bias=bias)
    return _finish(rng, inputs, front, random_texts(rng, inputs, 64), vsa, levels, prototypes, None)


@cache
def every_text(symbols, length, norm):
    """The texts up to this length, and the two ends of each single edit among them."""
    texts = [
        "".join(t) for size in range(length + 1) for t in itertools.product(symbols, repeat=size)
    ]
    index, news = {text: at for at, text in enumerate(texts)}, [*symbols, *[""] * (norm == "edits")]
    steps = [
        (index[text], index[text[:at] + new + text[at + 1 :]])
        for text in texts
        for at in range(len(text))
        for new in news
    ]
    return texts, np.array(steps + [step[::-1] for step in steps]).T


def truth_of(labels, steps):
    """Each text's distance to another label. The last step of a shortest way is the first to
    change the label, and deleting before inserting keeps the way within the length limit."""
    (starts, ends), truth = steps, np.full(len(labels), np.inf)
    reached, distance = starts[labels[starts] != labels[ends]], 1
    while len(reached):
        truth[reached] = distance
        reached = starts[(truth[ends] == distance) & np.isinf(truth[starts])]
        distance += 1
    return truth
