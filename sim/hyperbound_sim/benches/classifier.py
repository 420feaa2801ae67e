"""Runs every bench on one classifier."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from hyperbound import Model
from hyperbound.core.build_folder import BuildFolder, open_folder
from hyperbound.core.design import Design
from hyperbound.core.image import model_image
from hyperbound.core.samples import sample_bytes
from hyperbound_hw.cores.ngram import NOMINAL_TEXT
from hyperbound_hw.sizing.estimate import estimate

from .rack import run_rack
from .recordings import as_sent
from .runner import run_benches
from .stages import stage_makers, stage_scene

_CYCLES = 1500  # about how long one pass over a bench's rows should take
_FEWEST_ROWS = 6


def sibling(model: Model, codes: np.ndarray) -> Model:
    """Another model of the same shape, to load after the first."""
    front: Any = model.front
    memory = model.memory
    memory = replace(
        memory,
        prototypes=memory.prototypes[::-1],
        bias=memory.bias[::-1],
        labels=(memory.labels[::-1] + 1) % len(model.classes),
    )
    # Seeded vectors must stay their seed's. Any other table of weights is moved along its rows.
    tables = {k: v for k, v in asdict(front).items() if np.ndim(v) >= 2}
    moved = {} if getattr(front, "seed", None) is not None else tables
    front = replace(front, bias=front.bias // 2, **{k: np.roll(v, 1, 0) for k, v in moved.items()})
    parts = model.inputs, front, model.quantizer, memory, model.classes
    return Model.assemble(*parts, norm=model.norm, codes=codes, certifier=model.certifier.kind)


def _row_cycles(design: Design) -> int:
    """Of a stream's rows, some are a window long and the others a stride."""
    stride = design.folding.stride
    return estimate(design).cycles_per_sample * (design.shape.window // 2 + stride if stride else 1)


def _shell_case(models: list[Model], design: Design, codes: np.ndarray) -> dict[str, Any]:
    codes, sent = as_sent(codes, design)
    answers = [model.answer(codes) for model in models]
    threshold = int(np.sort(answers[0].radius)[len(codes) // 2])
    return {
        "stream_bits": design.folding.stream_bits,
        "signature": design.signature,
        "threshold": threshold,
        "rows": [row.tobytes().hex() for row in sent],
        "sample_bytes": sample_bytes(design) if design.takes_stream else 0,
        "models": [
            {
                "image": model_image(model, design).tobytes().hex(),
                "results": {
                    **{name: values.tolist() for name, values in vars(answer).items()},
                    "certified": (answer.radius > threshold).astype(int).tolist(),
                    "error": [0] * len(codes),
                },
            }
            for model, answer in zip(models, answers, strict=True)
        ],
    }


def simulate_design(
    verilog: str, design: Design, models: list[Model], codes: np.ndarray, waves: Path | None = None
) -> dict[str, str]:
    """Bench each stage of `design`, then `verilog` as a whole, on two models of its shape.

    Returns each bench's failure by name, or "" where it passed. `waves` is a folder for VCD files.
    """
    timing = estimate(design)
    cycles = len(codes) * _row_cycles(design) + timing.latency_cycles
    if design.shape.takes_text:
        cycles += int(np.count_nonzero(codes)) * timing.cycles_per_sample // NOMINAL_TEXT
    scenes = [stage_scene(model, design, codes) for model in models]
    stages = run_rack(stage_makers(design), scenes, cycles, waves and waves / "stages.vcd")
    case = _shell_case(models, design, codes) | {"cycles": cycles, "latency": timing.latency_cycles}
    whole = run_benches(verilog, f"{__package__}.shell_bench", case, waves and waves / "shell.vcd")
    return {f"stage/{k}": v for k, v in stages.items()} | {
        f"shell/{k}": v for k, v in whole.items()
    }


def simulate(folder: str | Path | BuildFolder, waves: bool = False) -> dict[str, str]:
    """`simulate_design` on a build folder's core, model and self-test rows."""
    folder = open_folder(folder)
    rows = max(_CYCLES // _row_cycles(folder.design), _FEWEST_ROWS)
    codes = folder.self_test.codes[:rows]
    models = [folder.model, sibling(folder.model, codes)]
    where = folder.path / "waves" if waves else None
    return simulate_design(folder.verilog.read_text(), folder.design, models, codes, where)
