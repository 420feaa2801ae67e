"""`hyperbound attack`: find the nearest inputs that change the label, and check the proofs."""

import argparse
from pathlib import Path

import numpy as np

from hyperbound import load
from hyperbound.attacks import attack
from hyperbound.base.errors import require
from hyperbound.base.files import atomic_write, check_writable
from hyperbound.metrics import certified_accuracy, scores

from .. import options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    options.add_norm(parser)
    options.add_eps(parser)
    options.add_output(parser)
    options.add_json(parser)
    add = parser.add_argument
    add("--effort", type=options.count, default=1, metavar="N", help="search N times as long")
    add("--examples", metavar="NPY", help="save the inputs found, one for each row answered")


def run(args: argparse.Namespace) -> int:
    model = load(args.model).in_norm(args.norm)
    dataset = options.read_data(args, model)
    if args.examples is not None:
        check_writable(args.examples)
        options.refuse_overwrite(args.examples, [args.model, *dataset.files])
        require(
            args.output is None or args.output.resolve() != Path(args.examples).resolve(),
            "-o and --examples name the same file",
        )
    progress = output.shows_progress(args)
    certificates = model.certify(dataset, bound="tight", progress=progress)
    proven = certificates.radius
    found = attack(model, dataset, effort=args.effort, progress=progress)
    hit, inside = np.isfinite(found.radius), found.radius < proven

    columns = {"prediction": found.prediction, "radius": proven, "attack_radius": found.radius}
    output.write_rows(args, dataset, {**columns, "attack_prediction": found.example_prediction})
    if args.examples is not None:
        with atomic_write(args.examples) as file:
            examples = found.examples
            np.save(file, examples.astype(str) if examples.dtype == object else examples)

    summary = scores(dataset.y, found.prediction, proven, args.eps)
    correct = found.prediction == (found.prediction if dataset.y is None else dataset.y)
    unbroken = {str(e): certified_accuracy(correct, found.radius, e) for e in args.eps}
    distance, ratio = (
        float(np.median(values)) if hit.any() else None
        for values in (found.radius[hit], proven[hit] / found.radius[hit])
    )
    summary |= {
        "norm": found.norm,
        "bound": "tight",
        "clipped": certificates.clipped,
        "found": int(hit.sum()),
        "violations": int(inside.sum()),
        "median_attack_radius": distance,
        "median_ratio": ratio,
        "accuracy_under_attack": unbroken,
    }
    lines = [*output.score_lines(summary), ("label changed", f"{hit.sum():,}")]
    if hit.any():
        lines.append((f"median distance ({found.norm})", f"{distance:.4g}"))
        lines.append(("median tight / attack", f"{ratio:.3f}"))
    for eps in args.eps:
        ends = (certified_accuracy(correct, r, eps) for r in (proven, found.radius))
        lines.append(
            (f"robust at {eps:g}", "{} proven, {} at most".format(*map(output.percent, ends)))
        )
    output.show(args, summary, [*lines, ("inside a certified radius", f"{inside.sum():,}")])
    if inside.any():
        row = dataset.rows[inside.argmax()] + 1
        output.note(f"hyperbound attack: a certificate is wrong, first in row {row}")
    return int(inside.any())
