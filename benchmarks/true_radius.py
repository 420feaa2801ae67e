"""The median `chip` radius over the true one, for default models small enough to try every input.

    python benchmarks/true_radius.py [--encoder E]... [--vsa V]... [--side N] [--seed N]

A table has three features, and every point of a grid of `--side` values in each is classified. The
nearest grid point with another label is no nearer than the true radius, so the ratios err low.
Texts have 7 of 4 letters. It exits with 1 if any radius is too large.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from sklearn.datasets import load_iris, make_blobs

import hyperbound
from hyperbound.base import registry
from hyperbound.base.norms import NORMS

LETTERS, LENGTH, ROWS = "abcd", 7, 600


def tables(side: int, seed: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    cube = np.random.default_rng(seed).uniform(-1, 1, (ROWS, 3))
    flowers, species = load_iris(return_X_y=True)
    for name, (x, y) in {
        "blobs": make_blobs(ROWS, 3, centers=4, cluster_std=2, random_state=seed),
        "ball": (cube, np.linalg.norm(cube, axis=1) < 0.95),
        "iris": (flowers[:, 1:], species),
    }.items():
        yield name, (x - x.min(axis=0)) / np.ptp(x, axis=0) * (side - 1), y


def on_tables(how: dict[str, Any], side: int, seed: int) -> Iterator[tuple[str, Any, Any]]:
    """Each table's name, and the chip and true radii of its rows."""
    shape = (-1, 3, 1) if registry.part(how["encoder"], "front").takes_series else (-1, 3)
    grid = np.indices((side,) * 3).reshape(3, -1).T
    for name, x, y in tables(side, seed):
        model = hyperbound.train(x.reshape(shape), y, **how)
        labels, found = model.predict(grid.reshape(shape)), model.certify(x.reshape(shape))
        true, units = np.full(len(x), np.inf), model.inputs.units
        for label in np.unique(labels):
            tree = cKDTree(grid[labels == label] / units)
            apart = tree.query(x / units, p=NORMS[model.norm].order)[0]
            true = np.where(found.prediction == label, true, np.minimum(true, apart))
        yield name, found.radius, true


def on_texts(how: dict[str, Any], seed: int) -> Iterator[tuple[str, Any, Any]]:
    """Three classes, each a Markov chain over the letters."""
    rng, size = np.random.default_rng(seed), len(LETTERS)
    chains = rng.dirichlet(np.full(size, 0.4), (3, size)).cumsum(axis=2)
    y, x = rng.integers(3, size=ROWS), rng.integers(size, size=(ROWS, LENGTH))
    for place in range(1, LENGTH):
        x[:, place] = (rng.random((ROWS, 1)) > chains[y, x[:, place - 1], :-1]).sum(axis=1)
    every = np.indices((size,) * LENGTH).reshape(LENGTH, -1).T
    texts, all_texts = (["".join(LETTERS[i] for i in row) for row in each] for each in (x, every))
    model = hyperbound.train(texts, y, **how)
    labels, found = model.predict(all_texts), model.certify(texts)
    true = [
        (every[labels != label] != row).sum(axis=1).min(initial=LENGTH + 1)
        for row, label in zip(x, found.prediction, strict=True)
    ]
    yield "chains", found.radius, np.array(true)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--encoder", action="append")
    parser.add_argument("--vsa", action="append")
    parser.add_argument("--side", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    args, too_large = parser.parse_args(), 0
    trained = [row.name for row in registry.ENCODERS.values() if row.trainer != registry.IMPORTED]
    for encoder, vsa in product(args.encoder or trained, args.vsa or ("map", "bsc")):
        if registry.encoder(encoder).wraps and vsa == "map":
            continue
        how, cells = {"encoder": encoder, "vsa": vsa, "seed": args.seed}, []
        is_text = registry.part(encoder, "front").takes_text
        results = on_texts(how, args.seed) if is_text else on_tables(how, args.side, args.seed)
        for name, chip, true in results:
            cells.append(f"{name} {np.median(chip / true):.2f}")
            too_large += int((chip > true * (1 + 1e-9)).sum())
        print(f"{encoder}, {vsa}: {', '.join(cells)}", flush=True)
    print(f"{too_large} radii are too large")
    return int(too_large > 0)


if __name__ == "__main__":
    sys.exit(main())
