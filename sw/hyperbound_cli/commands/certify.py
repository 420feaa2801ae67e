"""`hyperbound certify`: the class of each row, and a radius within which it cannot change."""

import argparse
from dataclasses import asdict
from typing import Any

import numpy as np

from hyperbound import load
from hyperbound.base.norms import NORMS
from hyperbound.bounds import BOUNDS
from hyperbound.describe import weak_line
from hyperbound.estimates import expected_radius
from hyperbound.faults import memory_bits
from hyperbound.metrics import scores
from hyperbound.units import groups, promise, rounding_line, units

from .. import options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    options.add_eps(parser)
    options.add_norm(parser)
    parser.add_argument(
        "--bound", choices=BOUNDS, default="chip", help="default: chip, which the core computes"
    )
    options.add_output(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    trained = load(args.model)
    model = trained.in_norm(args.norm)
    dataset = options.read_data(args, model)
    trained_for = model.training.get("settings", {}).get("eps") if model is trained else None
    eps = args.eps or ([trained_for] if trained_for else [])
    progress = output.shows_progress(args)
    proven = model.certify(dataset, bound=args.bound, memory_flips=True, progress=progress)
    columns = {"prediction": proven.prediction, "radius": proven.radius}
    if len(args.eps) == 1:
        columns["certified"] = (proven.radius > args.eps[0]).astype(np.uint8)
    summary = scores(dataset.y, proven.prediction, proven.radius, eps)
    expected = scores(dataset.y, proven.prediction, expected_radius(model, dataset))
    summary |= {
        "norm": proven.norm,
        "units": [asdict(group) for group in groups(model)],
        "bound": proven.bound,
        "clipped": proven.clipped,
        "estimated_mean_radius": expected["mean_radius"],
    }

    lines = output.score_lines(summary)
    lines.append(("bound", f"{proven.bound}, in {units(model)}"))
    for e in summary.get("coverage", ()):
        lines.append((f"certified at {float(e):g}", _at(summary, e)))
        if groups(model) and float(e) and not NORMS[model.norm].counts:
            lines.append(("", promise(model, float(e), "a certified answer")))
    wrong = "" if dataset.y is None else "; wrong answers count 0"
    lines.append(("mean radius", f"{summary['mean_radius']:.4g} proven{wrong}"))
    if groups(model) and not (eps or NORMS[model.norm].counts):
        words = promise(model, float(np.median(proven.radius)), "the answer")
        lines.append(("median radius", "for half of the rows, " * (len(dataset) > 1) + words))
    lines += rounding_line(model)
    lines.append(("in expectation", f"{expected['mean_radius']:.4g}, an estimate and no proof"))
    for name, place, flips, bits in (
        ("flips", "query", proven.flips, model.network.query_bits),
        ("memory_flips", "memory", proven.memory_flips, memory_bits(model)),
    ):
        if flips is not None:
            columns[name] = flips
            mean = scores(dataset.y, proven.prediction, flips)["mean_radius"]
            summary[f"mean_{name}"] = mean
            spread = f"{mean:.1f} on average, {flips.min():,} at the least, of {bits:,} bits"
            lines.append((f"{place} flips survived", spread))
    output.write_rows(args, dataset, columns)
    output.show(args, summary, lines)
    for name, remark in weak_line(model, proven.radius):
        output.note(f"{name}: {remark}")


def _at(summary: dict[str, Any], eps: str) -> str:
    coverage = output.percent(summary["coverage"][eps])
    right = summary.get("accuracy_when_certified", {}).get(eps)
    if right is None:
        return coverage
    certified = output.percent(summary["certified_accuracy"][eps])
    if "labelled_samples" in summary:
        return (
            f"{certified} of the labelled rows, where {output.percent(right)} of those that reach "
            f"it are right; {coverage} of all rows reach it"
        )
    return (
        f"{certified} ({coverage} of rows reach it, and {output.percent(right)} of those are right)"
    )
