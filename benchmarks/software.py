"""Time every software feature, beside its peers, and print Markdown tables.

    pip install -e '.[bench]'
    python benchmarks/software.py mnist.npz

The exit status is 1 if any answer differs from a peer's.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

SECTIONS = ("peers", "files", "api", "signals", "concepts", "driver", "commands")
_AVX2_ALONE = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("data", type=Path, help="an .npz of at least 10,000 8-bit images in x_train and x_test")
    add("--threads", type=int, default=1, help="for every library (default: 1)")
    add("--avx2", action="store_true", help="keep every library from using AVX-512")
    add("--model", type=Path, help="a fully trained default model, in place of one epoch's")
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    add(
        "--only", default="", metavar="TEXT", help="the contests and models with this in their name"
    )
    args = parser.parse_args()
    # The libraries read these as they load.
    for name in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{name}_NUM_THREADS"] = str(args.threads)
    os.environ.update(_AVX2_ALONE if args.avx2 else {})

    import features
    import numpy as np

    import hyperbound

    with np.load(args.data) as arrays:
        x, y, images, labels = (arrays[k] for k in ("x_train", "y_train", "x_test", "y_test"))
    x, images = x.reshape(len(x), -1), images.reshape(len(images), -1)
    print(f"{args.threads} thread{'s' * (args.threads > 1)}{', AVX2 alone' * args.avx2}")
    agreed = True
    if "peers" in args.sections:
        import peers

        if args.avx2:
            peers.keep_to_avx2()
        agreed = peers.run(images, args.only)
    if "files" in args.sections:
        import files

        with tempfile.TemporaryDirectory() as folder:
            agreed &= files.run(Path(folder), args.only)
    if "signals" in args.sections:
        with tempfile.TemporaryDirectory() as folder:
            features.signals(Path(folder))
    if "concepts" in args.sections:
        features.memory()
    if {"api", "driver", "commands"} & set(args.sections):
        names = [n for n in features.MODELS if "api" in args.sections and args.only in n]
        models = features.train(x, y, list(dict.fromkeys([features.DEFAULT, *names])))
        if args.model:
            models[features.DEFAULT] = hyperbound.load(args.model)
        if names:
            features.api({name: models[name] for name in names}, images)
        with tempfile.TemporaryDirectory() as folder:
            if "driver" in args.sections:
                features.driver(models[features.DEFAULT], images, Path(folder))
            if "commands" in args.sections:
                features.commands(models[features.DEFAULT], images, labels, Path(folder))
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
