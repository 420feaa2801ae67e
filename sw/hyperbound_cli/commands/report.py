"""`hyperbound report`: one HTML page about a model and, if there is one, its build."""

import argparse
from pathlib import Path

import hyperbound_sim
from hyperbound import Model, load
from hyperbound.base.errors import require
from hyperbound.base.files import atomic_write
from hyperbound.compare import MISMATCH
from hyperbound.core.build_folder import BuildFolder, open_folder
from hyperbound.data import Dataset
from hyperbound.driver.backends import BACKENDS
from hyperbound.metrics import scores
from hyperbound.report import Hardware, examine, render
from hyperbound_hw.flows import lattice, vivado
from hyperbound_hw.synthesis import synthesize
from hyperbound_hw.targets.boards import board_of
from hyperbound_hw.targets.usage import estimated_usage

from .. import options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a model file, or a folder from `build`")
    options.add_data(parser)
    options.add_output(parser, "HTML", "the page to write", required=True)
    options.add_eps(parser)
    options.add_norm(parser)
    add("--sample", type=options.count, default=1000, metavar="N", help="rows to attack and chart")
    add(
        "--build",
        type=Path,
        metavar="DIR",
        help="compare this build's core, and show its resources",
    )
    add("--backend", choices=BACKENDS, help="default: pynq on a board, else verilator")
    add("--port", help="the serial port of a Lattice board")
    add("--synth", action="store_true", help="take the resources from Yosys, not from the estimate")
    options.add_json(parser)


def _hardware(args: argparse.Namespace, folder: BuildFolder, model: Model, x: Dataset) -> Hardware:
    board, usage = board_of(folder), (lattice if folder.has_uart else vivado).routed_usage(folder)
    if usage is None and args.synth and folder.has_uart:
        usage = lattice.usage(folder, lattice.route(folder))
    elif usage is None and args.synth:
        usage = synthesize(folder.verilog.read_text(), family=board.family)
    usage = usage or estimated_usage(folder)
    result = hyperbound_sim.compare(folder, x, model=model, backend=args.backend, port=args.port)
    on_board = result.backend in ("pynq", "serial")  # elsewhere, time is the simulator's
    return Hardware(
        board=board.name,
        mismatches=result.mismatches,
        core_tested=result.summary()["core_tested"],
        comparison=[line for line in result.lines() if on_board or line[0] != "end to end"],
        source=usage.source,
        resources=[(k.upper(), getattr(usage, k), most) for k, most in board.budget.items()],
        fits=board.fits(usage),
    )


def run(args: argparse.Namespace) -> int:
    built = args.build or (args.model if args.model.is_dir() else None)
    require(
        built or not (args.backend or args.port or args.synth),
        "--backend, --port and --synth need --build DIR",
    )
    folder = None if built is None else open_folder(built)
    if folder is not None:
        options.refuse_overwrite(args.output, (folder.path / n for n in folder.manifest["files"]))
    model = (open_folder(args.model).model if args.model.is_dir() else load(args.model)).in_norm(
        args.norm
    )
    stride = 0 if folder is None else folder.design.folding.stride
    dataset = options.read_data(args, model, window_stride=stride)
    hardware = None if folder is None else _hardware(args, folder, model, dataset)
    dataset = dataset.labelled()
    progress = output.shows_progress(args)
    findings = examine(model, dataset, dataset.y, rows=args.sample, progress=progress)
    page = render(
        findings,
        title=f"{args.model.name} on {args.data.name}",
        eps=args.eps,
        hardware=hardware,
        rows=dataset.rows,
        notes=dataset.notes,
        groups=dataset.groups,
    )
    with atomic_write(args.output) as file:
        file.write(page.encode(errors="replace"))
    summary = scores(dataset.y, findings.chip.prediction, findings.chip.radius, args.eps)
    summary["clipped"] = findings.chip.clipped
    lines = output.score_lines(summary)
    if hardware is not None:
        summary |= {"mismatches": hardware.mismatches, "fits": hardware.fits}
        lines.append(("mismatches", f"{hardware.mismatches:,}"))
    output.show(args, summary | {"report": args.output}, [*lines, ("report", args.output)])
    return MISMATCH if hardware and hardware.mismatches else 0
