"""`hyperbound info`: what a model file holds."""

import argparse
from dataclasses import asdict
from typing import Any

from hyperbound import describe, load, units
from hyperbound.base.norms import NORMS
from hyperbound.bounds.lipschitz import lipschitz_terms
from hyperbound.columns.table import listed
from hyperbound.core.design import Shape
from hyperbound.inputs.gains import Gains

from .. import options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_norm(parser)
    parser.add_argument("--features", action="store_true", help="list each feature and its range")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    model = load(args.model).in_norm(args.norm)
    ranges = describe.feature_ranges(model)
    summary: dict[str, Any] = {
        "shape": asdict(Shape.of(model)),
        "classes": model.classes,
        "norm": model.norm,
        **asdict(lipschitz_terms(model.network, model.certifier.norm)),
        "inputs": model.inputs.kind,
        "ranges": [dict(zip(("name", "low", "high"), row, strict=True)) for row in ranges],
        "units": [asdict(group) for group in units.groups(model)],
        "training": model.training,
    }
    if isinstance(inputs := model.inputs, Gains):
        for entry, zero, gain in zip(summary["ranges"], inputs.zero, inputs.gain, strict=True):
            entry.update(zero=zero, gain=gain)
    lines = [
        ("model", describe.shape_line(model)),
        ("classes", listed(model.classes.tolist(), 12)),
        ("inputs", describe.inputs_line(model)),
        *describe.tails_line(model),
        ("norm", units.units(model) if units.groups(model) else model.norm),
        *units.rounding_line(model),
        ("certifier", model.certifier.kind),
        *(
            (name, f"{value:.6g}  {meaning}")
            for name, value, meaning in describe.lipschitz_lines(model)
        ),
    ]
    if settings := model.training.get("settings"):
        lines.append(("trained with", ", ".join(f"{k} {v}" for k, v in settings.items())))
    lines += [*describe.held_out_lines(model), *describe.weak_line(model)]
    median = model.training.get("median_radius", {}).get(model.norm)
    if median and not NORMS[model.norm].counts:
        words = units.promise(model, median, "the answer")
        lines.append(("median radius", f"for half of the training rows, {words}"))
    if args.features:
        lines += [(f"  {name}", f"{low:.10g} to {high:.10g}") for name, low, high in ranges]
    output.show(args, summary, lines)
