"""One trial: draw settings, train, score on held-out rows, and fold the model several ways."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna

from hyperbound import Model
from hyperbound.base import limits, registry
from hyperbound.base.norms import proof_norm
from hyperbound.core.design import Design, Shape
from hyperbound.inputs import Inputs
from hyperbound.metrics import scores
from hyperbound.training import train
from hyperbound.training.splits import Split

from ..sizing.budget import NO_BUDGET, Budget
from ..sizing.estimate import Estimate, estimate
from ..sizing.folding import choose_folding, fits
from ..targets.boards import Board
from .points import Point

_SLOWDOWNS = (1, 2, 4, 8, 16)


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs."""

    x: np.ndarray
    y: np.ndarray
    split: Split
    inputs: dict[int, Inputs]  # by input bits
    board: Board
    fixed: dict[str, Any]  # training settings that are not searched
    budget: Budget = NO_BUDGET

    @property
    def most_per_class(self) -> int:
        return max(min(limits.USUAL_PROTOTYPES // len(np.unique(self.y)), 32), 1)


def starts(problem: Problem) -> list[dict[str, Any]]:
    """The first trials: what usually works, from the cheapest up."""
    usual = {
        "encoder": registry.DEFAULT_ENCODER,
        "vsa": "map",
        "prototype_bits": 4,
        "map_levels": 16384,
    }
    return [
        usual
        | {"input_bits": bits, "map_dim": dim, "prototypes": min(each, problem.most_per_class)}
        for bits, dim, each in ((4, 32, 1), (8, 64, 2), (8, 96, 8))
    ]


def suggest(trial: optuna.Trial, problem: Problem) -> dict[str, Any]:
    """Training settings. Radii can be compared only in one norm, so each encoder must have it."""

    def rung(name: str, ladder: tuple[int, ...]) -> int:
        return int(trial.suggest_categorical(name, ladder))

    spaces = {
        name: space
        for name in registry.ENCODERS
        if (space := getattr(registry.part(name, "trainer"), "SEARCH", None))
        and proof_norm(problem.fixed["norm"]) in registry.part(name, "front").norms
    }
    encoder = trial.suggest_categorical("encoder", list(spaces))
    vsas = tuple(spaces[encoder])
    vsa = trial.suggest_categorical("vsa", vsas) if len(vsas) > 1 else vsas[0]
    return {
        "encoder": encoder,
        "vsa": vsa,
        "input_bits": rung("input_bits", tuple(problem.inputs)),
        "prototypes": trial.suggest_int("prototypes", 1, problem.most_per_class, log=True),
        **{setting: rung(*ladder) for setting, ladder in spaces[encoder][vsa].items()},
    }


def evaluate(problem: Problem, number: int, settings: dict[str, Any]) -> tuple[Model, list[Point]]:
    held, fitted = problem.split.held, problem.split.fitted
    inputs = problem.inputs[settings["input_bits"]]
    model = train(
        problem.x[fitted],
        problem.y[fitted],
        inputs=inputs,
        validation=0,
        **settings,
        **problem.fixed,
    )
    certificates = model.certify(problem.x[held])
    found = scores(problem.y[held], certificates.prediction, certificates.radius)
    shape = Shape.of(model)
    # A model that is over the budget still gives points, which tell the search how far off it is.
    budget = problem.budget if fits(shape, problem.board, problem.budget) else NO_BUDGET

    def folded(cycles: int | None) -> Estimate:
        return estimate(Design(shape, choose_folding(shape, problem.board, cycles, budget=budget)))

    fastest = folded(None).cycles_per_sample
    speeds = {folded(fastest * slowdown).cycles_per_sample for slowdown in _SLOWDOWNS}
    # Each point is what `build --cycles` gives for its own number of cycles.
    uses = [use for speed in sorted(speeds) if (use := folded(speed)).cycles_per_sample == speed]
    quality = found["accuracy"], found["mean_radius"]
    figures = ({k: v for k, v in vars(use).items() if k != "cascades"} for use in uses)
    return model, [Point(number, settings, *quality, **each) for each in figures]
