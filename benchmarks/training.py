"""Accuracy and certified accuracy on whole test sets, for docs/results.md.

    python benchmarks/training.py FOLDER [NAME...]

FOLDER holds mnist.npz, fashion_mnist.npz and isolet.npz.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import hyperbound
from hyperbound.tight.bsc import exact_sort_radius

# name: data set, the radius to report at, settings
RUNS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "mnist-map": ("mnist", 0.5, {}),
    "mnist-map-158": ("mnist", 1.58, {"eps": 1.58}),
    "mnist-1-bit": ("mnist", 2, {"input_bits": 1, "norm": "l0", "prototypes": 8}),
    "mnist-bsc": ("mnist", 0.5, {"vsa": "bsc"}),
    "mnist-map-global": ("mnist", 0.5, {"bound": "global"}),
    "mnist-bsc-global": ("mnist", 0.5, {"bound": "global", "vsa": "bsc"}),
    "mnist-majority": ("mnist", 0.5, {"vsa": "bsc", "levels": 2}),
    "mnist-majority-robust": ("mnist", 0.5, {"vsa": "bsc", "levels": 2, "eps": 1}),
    "mnist-bundle": ("mnist", 0.5, {"vsa": "bsc", "method": "bundle"}),
    "mnist-retrain": ("mnist", 0.5, {"vsa": "bsc", "method": "retrain"}),
    "mnist-accurate": ("mnist", 0.5, {"eps": 0.2, "dim": 128, "prototypes": 40, "epochs": 120}),
    "mnist-1000": ("mnist", 0.5, {"prototypes": 100}),
    "mnist-158-wide": ("mnist", 1.58, {"eps": 1.58, "dim": 256, "prototypes": 40}),
    "mnist-158-zcu104": ("mnist", 1.58, {"eps": 1.58, "dim": 256, "prototypes": 70}),
    "mnist-158-most": ("mnist", 1.58, {"eps": 1.58, "dim": 512, "prototypes": 400}),
    "fashion": ("fashion_mnist", 0.25, {"eps": 0.25}),
    "fashion-wide": ("fashion_mnist", 0.25, {"eps": 0.25, "dim": 128, "prototypes": 40}),
    "isolet": ("isolet", 0.25, {"eps": 0.25}),
}


def report(model: hyperbound.Model, x: np.ndarray, y: np.ndarray, eps: float) -> str:
    right = model.predict(x) == y
    parts = [f"clean {right.mean():.2%}"]
    is_bsc = model.quantizer.vsa == "bsc"
    for bound in ("global", "chip") if is_bsc else ("global", "chip", "tight"):
        radius = model.certify(x, bound=bound).radius * right
        parts.append(f"{bound} {(radius > eps).mean():.2%} at {eps}, mean {radius.mean():.3f}")
    if is_bsc:
        exact = [exact_sort_radius(model.network, trace, "l2") for _, trace in model.traces(x)]
        ratio = radius.sum() * model.inputs.top / (np.concatenate(exact) * right).sum()
        parts.append(f"chip / exact sort {ratio:.1%}")
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="a folder for the models")
    args = parser.parse_args()
    for name in args.names:
        source, eps, settings = RUNS[name]
        data = np.load(args.folder / f"{source}.npz")
        start, busy = time.perf_counter(), time.process_time()
        model = hyperbound.train(data["x_train"], data["y_train"], seed=args.seed, **settings)
        took = f"{time.perf_counter() - start:.0f} s, {time.process_time() - busy:.0f} s of CPU"
        if args.save:
            hyperbound.save(model, args.save / f"{name}.hb")
        scores = report(model, data["x_test"], data["y_test"], eps)
        print(f"{name}: {took}; {scores}", flush=True)


if __name__ == "__main__":
    main()
