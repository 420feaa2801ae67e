"""The search among numeric inputs.

A few steps towards each of several rivals show which is nearest, and the rest go to that one.
A row leaves once it is close to its proven radius. No row's search depends on another's.
"""

import numpy as np

from .. import kernels
from ..base.fixed import RADIUS_ONE
from ..base.norms import L0, L1
from .moves import Moves, Plan
from .slopes import nearest_classes
from .walks import Search, Walkers

_FEW_FEATURES = 32  # steps are then cheap, and slopes tell less
_THOROUGH = Plan(targets=4, scouts=3, finalists=2, steps=20)
_SETTLED = 0.02  # a row this close to its proven radius needs no more search
_NEARLY = 0.06  # and one this close to the tight bound has found its rival
_TRIMS = 12


def nearest_inputs(moves: Moves, effort: int) -> tuple[np.ndarray, np.ndarray]:
    """An example for each of the rows of `moves`, and its distance."""
    search, model = Search(moves), moves.model
    few, sparse = len(moves.tops) <= _FEW_FEATURES, moves.norm in (L0, L1)
    plan = _THOROUGH if few or sparse else moves.plan
    plan = plan._replace(targets=plan.targets + effort - 1, steps=plan.steps * effort)
    if moves.is_linear and model.quantizer.vsa == "map":
        size = _from_halfspaces(search, effort)
    else:
        proven = model.certifier.chip_radius(model.network, search.start) / RADIUS_ONE
        proven *= moves.ranges is model.inputs
        if moves.ranges.whole or moves.norm == L0:
            search.enough = moves.on_grid(proven) * (1 + _SETTLED / effort)
        size = np.clip(2 * proven, max(moves.largest * moves.first_share, 1), moves.largest)

    if len(rows := search.unsettled()):
        rivals = nearest_classes(model.network, search.start, plan.targets)
        _race(search, rows, rivals, size, plan)
        for rival in rivals if moves.categories else ():
            search.by_categories(rows, rival[rows])
        if len(lost := search.lost()):
            search.retreats = True
            _race(search, lost, rivals, size, plan)
        if len(lost := search.unsettled() if few else search.lost()):
            search.towards_strangers(lost)
        if few or sparse:
            search.trim(search.unsettled(), _TRIMS * effort)
    return search.result()


def _race(
    search: Search, rows: np.ndarray, rivals: np.ndarray, size: np.ndarray, plan: Plan
) -> None:
    """Scout each rival, the nearest two again, and refine the nearest."""

    def nearest(walkers: Walkers, count: int) -> list[np.ndarray]:
        order = np.argsort(walkers.size.reshape(-1, len(rows)), axis=0, kind="stable")
        return list(order[:count] * len(rows) + np.arange(len(rows)))

    each = np.tile(rows, len(rivals))
    walkers = search.walkers(each, rivals[:, rows].ravel(), size[each])
    search.scout(walkers, plan.scouts)
    walkers = walkers.only(np.concatenate(nearest(walkers, max(plan.finalists, 2))))
    search.scout(walkers, 2)
    for chosen in nearest(walkers, plan.finalists):
        search.refine(walkers.only(chosen), plan.steps)


def _from_halfspaces(search: Search, effort: int) -> np.ndarray:
    """For a MAP projection the tight bound is all but exact, and says which way to go."""
    from ..tight.map import solve

    moves, network = search.moves, search.network
    radius, mix = solve(network, search.start, moves.norm, of_inputs=True)
    size = moves.on_grid(radius).clip(1, moves.largest)
    # In whole numbers, the product is the same in any order.
    slope = kernels.dot(np.rint(mix * 2**12), network.memory.prototypes.T, 2**24)
    walkers = search.walkers(search.all, mix.argmax(axis=1), size, slope.astype(np.float32))
    search.approach(walkers)
    if not network.can_clip:
        search.enough = size * (1 + _SETTLED / effort)
    search.refine(walkers, 6 * effort)
    search.enough *= 1 + (_NEARLY - _SETTLED) / effort
    return size
