"""A user's own bounds on a core, and what to shrink when a model cannot meet them."""

import math
import numbers
from dataclasses import dataclass, replace

from hyperbound.base import registry
from hyperbound.base.errors import require
from hyperbound.core.design import Design

from ..cores.kinds import certifier_core
from ..targets.boards import Board
from .estimate import estimate, front_part, memory_part

Room = dict[str, float]  # the most of each resource
_LUT_SHARE = 0.95  # a small core can take a few per cent more LUTs than its estimate


def _excess(use: object, room: Room) -> list[str]:
    return [
        f"{getattr(use, name):,g} {name} where {round(most, 1):,g} can be used"
        for name, most in room.items()
        if getattr(use, name) > most
    ]


@dataclass(frozen=True)
class Budget:
    """The most that a core may use, beside what its board allows.

    The estimate must keep within `dsp` and `bram36`, and within 95% of `lut`.
    """

    lut: float = math.inf
    dsp: float = math.inf
    bram36: float = math.inf

    def __post_init__(self) -> None:
        for name, most in vars(self).items():
            require(
                isinstance(most, numbers.Real) and float(most) >= 0,
                f"a budget's {name} must be a number, 0 or more, not {most!r}",
            )

    def on(self, board: Board) -> str:
        """Where a core must fit, in words."""
        given = [f"{most:,g} {name}" for name, most in vars(self).items() if most < math.inf]
        return f"the {board.name}" + f" within {' and '.join(given)}" * bool(given)

    @property
    def room(self) -> Room:
        """What the estimate may come to."""
        return vars(self) | {"lut": self.lut * _LUT_SHARE}

    def capped(self, room: Room) -> Room:
        return {name: min(most, self.room.get(name, most)) for name, most in room.items()}

    def excess(self, use: object) -> list[str]:
        """What `use` has too much of, in words."""
        return _excess(use, self.room)


NO_BUDGET = Budget()


def _smaller_certifier(design: Design, resource: str) -> str:
    """Advice, if graded pair constants would take less of this resource."""
    shape, graded = design.shape, registry.PAIRS[1]
    if graded not in registry.encoder(shape.encoder).certifiers[shape.vsa]:
        return ""
    other = replace(design, shape=replace(shape, certifier=graded))
    own, least = (getattr(certifier_core(d.shape).part(d).cost, resource) for d in (design, other))
    return f", or with --certifier {graded}" * (least < own)


def shortage(design: Design, room: Room) -> str:
    """What this design, a model's smallest, has too much of, and which settings would shrink it."""
    shape, use = design.shape, estimate(design)
    over = [name for name, most in room.items() if getattr(use, name) > most]
    needs = " and ".join(_excess(use, room))
    # Each query bit of a BSC core has logic and tables of its own.
    wide = "--levels, " if shape.width > 1 and shape.vsa == "bsc" else ""
    narrow = "--prototype-bits, --levels" if shape.vsa == "map" else "--levels"
    smaller = _smaller_certifier(design, over[0])
    parts = {
        "front": (front_part(design), "--dim or --input-bits, or with fewer features"),
        "memory": (memory_part(design), f"--prototypes, {narrow} or --dim"),
        "certifier": (certifier_core(shape).part(design), f"{wide}--prototypes or --dim{smaller}"),
    }
    taken = {name: getattr(part.cost, over[0]) for name, (part, _) in parts.items()}
    largest = max(taken, key=taken.__getitem__)
    return (
        f"its smallest core needs an estimated {needs}. It has {shape.prototypes:,} prototypes of "
        f"dimension {shape.dim:,} with {shape.levels:,} levels, and its {largest} takes the most "
        f"{over[0]}, {taken[largest]:,.0f}. Train with a lower {parts[largest][1]}; or let "
        "`train --board` choose; or allow more room"
    )
