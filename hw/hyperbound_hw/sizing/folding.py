"""Chooses how much of a model's work a core does in each cycle."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from hyperbound.base import limits
from hyperbound.base.errors import InputError, require
from hyperbound.base.fixed import ceil_div
from hyperbound.core.design import DSP_PORT_BITS, Design, Folding, Shape

from ..cores.kinds import Part, certifier_core, front_core, unrollings
from ..logic.costs import Cost
from ..targets.boards import LATTICE_PORT_BITS, Board
from ..targets.placement import unplaced
from .budget import NO_BUDGET, Budget, Room, shortage
from .estimate import Estimate, back_part, combine, estimate, front_part

# By default a core leaves room to be routed, and for the estimate to be off.
_COMFORTABLE = {"lut": 0.55, "ff": 0.55, "bram36": 0.9, "dsp": 1.0}
_FULL = {"lut": 0.9, "ff": 0.9, "bram36": 0.97, "dsp": 1.0}
_DIMS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_RIVALS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32)
_GATHERED_LANES = (4, 8, 16)
_LATENCY_POWER = 0.25  # half the latency is worth a fifth more area
_FLOOR_POWER = 0.5  # half the cycles for a short text are worth two fifths more area
_NEAR_ENOUGH = 1.025  # a core this near the fastest is as good, if it is smaller
_SHORTLIST = 6
_SCARCE_DSPS, _SCARCE_DSP_LUTS = 8, 80  # the first few blocks of a small core, and each one's worth
_BACK_FIELDS = ("gather", "prototypes", "rivals", "lut_memory", "lut_certifier", "ranged", "apart")


class _Option(NamedTuple):
    folding: Folding
    part: Part


def _rows_apart(shape: Shape, back: Folding) -> set[int]:
    """A fast core that is folded again for narrow multipliers has too few of them for its rows."""
    fits = shape.width + 2 * shape.prototype_bits <= back.dsp_port_bits < DSP_PORT_BITS
    if back.family or not fits:
        return set()
    return {back.prototypes * tenths // 20 * 2 for tenths in range(5, 11)} - {0}


def _backs(shape: Shape, base: Folding, thrifty: bool) -> Iterator[Folding]:
    memories = (False, True) if thrifty and base.centred and shape.prototype_bits > 2 else (False,)
    for rivals in _RIVALS:
        if rivals <= shape.prototypes:
            for prototypes in unrollings(shape.prototypes, rivals):
                for memory, certifier in product(memories, {False, thrifty}):
                    in_luts: dict[str, Any] = {"lut_memory": memory, "lut_certifier": certifier}
                    back = replace(base, prototypes=prototypes, rivals=rivals, **in_luts)
                    for apart in (0, *(_rows_apart(shape, back) if memory else ())):
                        yield from certifier_core(shape).foldings(shape, replace(back, apart=apart))


def _gathered(shape: Shape, base: Folding) -> list[Folding]:
    """A MAP memory with more lanes than the front has fewer rows to accumulate."""
    counts = [lanes // base.dims for lanes in _GATHERED_LANES if lanes <= shape.dim]
    return [replace(base, gather=n) for n in sorted({1, *counts}) if n == 1 or (n and base.centred)]


def _area(use: Estimate | Cost, thrifty: bool) -> float:
    """In LUTs. Those are what a user's own logic competes for, so blocks count for little. But a
    small core is for a small chip, which has few DSP blocks."""
    scarce = _SCARCE_DSP_LUTS * min(use.dsp, _SCARCE_DSPS) * thrifty
    return use.lut + 8 * use.dsp + 20 * use.bram36 + scarce


def _is_within(use: Estimate | Cost, room: Room) -> bool:
    return all(getattr(use, name) <= most for name, most in room.items())


def _fullness(use: Estimate | Cost, room: Room) -> float:
    return max(getattr(use, name) / (most + 0.5) for name, most in room.items())


@lru_cache(maxsize=3)
class _Space:
    """Every folding of a shape. The front and the rest meet only in `dims`.

    A `thrifty` space also has products in LUTs, and its best core is the smallest.
    """

    def __init__(
        self,
        shape: Shape,
        base: Folding,
        thrifty: bool,
        widths: tuple[int, ...],
        gathers: bool = True,
    ) -> None:
        self._halves, self._thrifty = [], thrifty
        self._floors: dict[Folding, int] = {}
        self._minds_floor = shape.takes_text and not thrifty
        for dims in widths:
            if dims < 2 * shape.dim:
                base = replace(base, rows=dims, dims=dims)
                fronts = dict.fromkeys(front_core(shape).foldings(shape, base))
                bases = _gathered(shape, base) if gathers else [base]
                backs = [f for b in bases for f in _backs(shape, b, thrifty)] if fronts else ()
                self._halves.append(
                    (
                        [_Option(f, front_part(Design(shape, f))) for f in fronts],
                        [_Option(f, back_part(Design(shape, f))) for f in backs],
                    )
                )
        self.speeds = sorted({o.part.cycles for f, b in self._halves for o in f + b})

    def _shortlist(self, options: list[_Option], cycles: float, room: Room) -> list[_Option]:
        """Of the options that are fast enough, the best few in each thing that can run out."""
        options = [option for option in options if option.part.cycles <= cycles]
        orders: list[Callable[[Part], float]] = [
            lambda part: part.cost.lut + 8 * part.cost.dsp + 5 * part.latency,
            lambda part: part.cost.lut + 20 * part.cost.dsp,
            lambda part: part.cost.lut + 1e4 * part.cost.dsp,
            lambda part: part.cost.lut + 1e3 * part.cost.bram36,
        ]
        if self._thrifty:
            options = [
                option for option in options if _is_within(option.part.cost, room)
            ] or options
            orders[0] = lambda part: _area(part.cost, True)
            orders.append(lambda part: _fullness(part.cost, room))
        if self._minds_floor:
            orders.append(lambda part: part.cycles if _is_within(part.cost, room) else math.inf)
            orders.append(lambda part: _area(part.cost, False) * part.cycles)
        best = [sorted(options, key=lambda o: order(o.part))[:_SHORTLIST] for order in orders]
        return list(dict.fromkeys(option for some in best for option in some))

    def within(self, cycles: float, room: Room) -> Iterator[tuple[Folding, Estimate]]:
        for fronts, backs in self._halves:
            backs = self._shortlist(backs, cycles, room)
            for front in self._shortlist(fronts, cycles, room):
                for back in backs:
                    chosen = {name: getattr(back.folding, name) for name in _BACK_FIELDS}
                    folding = replace(front.folding, **chosen)
                    if self._minds_floor:
                        self._floors[folding] = max(front.part.floor, back.part.cycles)
                    yield folding, combine(front.part, back.part)

    def best(self, cycles: int | None, room: Room) -> Folding | None:
        """The one that fits with the least area, weighed with its latency and the cycles of a short
        text. A stream's latency is the time that its window takes to arrive, so it does not count.
        """
        merits = {
            folding: _area(use, self._thrifty)
            * (1 if folding.stride or self._thrifty else use.latency_cycles**_LATENCY_POWER)
            * self._floors.get(folding, 1) ** _FLOOR_POWER
            for folding, use in self.within(cycles or math.inf, room)
            if _is_within(use, room)
        }
        return min(merits, key=merits.__getitem__, default=None)

    def fastest(self, room: Room, near: float = _NEAR_ENOUGH) -> Folding | None:
        low, high = 0, len(self.speeds) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if self.best(self.speeds[middle], room) else (middle + 1, high)
            )
        return self.best(int(self.speeds[low] * near), room)


def _cut_to_columns(shape: Shape, folding: Folding, board: Board) -> Folding:
    """With the longest DSP cascades that can be placed. A cut adds a cycle of latency."""
    cascade = max(folding.features, folding.dims)
    while cascade > 1 and unplaced(estimate(Design(shape, folding)).cascades, board.columns):
        cascade //= 2
        folding = replace(folding, cascade=cascade)
    return folding


def stream_stride(shape: Shape, stride: int | None) -> int:
    """`Folding.stride`: the one that was asked for, or else the front's own."""
    own = front_core(shape).stride
    require(own or not stride, f"a stride is for a stream; the {shape.encoder} core takes rows")
    if stride:
        limits.check("the stride", stride, 1, limits.COUNT)
    return stride or (own(shape) if own else 0)


def _base(
    shape: Shape, board: Board, stream_bits: int, stride: int | None, **fields: Any
) -> Folding:
    """What all foldings of one build share."""
    require(
        stream_bits >= shape.input_bits,
        f"a stream of {stream_bits} bits is narrower than this model's codes of {shape.input_bits}",
    )
    fields |= {"centred": shape.vsa == "map", "stride": stream_stride(shape, stride)}
    if not board.zynq:
        fields |= {"standalone": True, "family": board.family}
        fields["dsp_port_bits"] = LATTICE_PORT_BITS[board.family]
    return Folding(stream_bits, 1, 1, 1, 1, 1, **fields)


def _widths(shape: Shape, stream_bits: int, cycles: int | None) -> tuple[int, ...]:
    """The `dims` to try: with the fewest that pass a query on in `cycles`, or keep up with the
    port. In a fast core the next power of two would leave many multipliers idle."""
    if not front_core(shape).any_dims:
        return _DIMS
    beats = cycles or ceil_div(shape.features, stream_bits // shape.input_bits)
    return tuple(sorted({*_DIMS, min(ceil_div(shape.dim, beats), _DIMS[-1])}))


def _room(board: Board, shares: Room, budget: Budget) -> Room:
    if not board.zynq:  # the estimate counts every block, and a small chip has none to spare
        shares = shares | {"bram36": 1.0}
    return budget.capped({name: share * board.budget[name] for name, share in shares.items()})


def choose_folding(
    shape: Shape,
    board: Board,
    cycles: int | None = None,
    dsp_port_bits: int = DSP_PORT_BITS,
    stride: int | None = None,
    *,
    budget: Budget = NO_BUDGET,
    standalone: bool = False,
    stream_bits: int | None = None,
) -> Folding:
    """The fastest folding that fits the board with room to spare, or the smallest that takes at
    most `cycles` for each row. Of a stream, that is each sample; it answers every `stride`.

    Either stays within `budget`. A `standalone` core may have other `stream_bits` than the board.
    """
    require(
        cycles is None or cycles > 0, f"the cycles for each row must be 1 or more, not {cycles}"
    )
    bits = stream_bits or board.stream_bits
    base = _base(shape, board, bits, stride, dsp_port_bits=dsp_port_bits, standalone=standalone)
    # Products in LUTs are for those who ask for less, or for a board that leaves no choice.
    for thrifty in (True,) if cycles or base.standalone or budget != NO_BUDGET else (False, True):
        space = _Space(shape, base, thrifty, _widths(shape, bits, cycles))
        for shares in (_COMFORTABLE, _FULL):
            room = _room(board, shares, budget)
            if folding := space.best(cycles, room) if cycles else space.fastest(room):
                return _cut_to_columns(shape, folding, board)

    where = budget.on(board)
    if folding := space.fastest(room, near=1):
        least = estimate(Design(shape, folding))
        each = f"sample with a stride of {base.stride:,}" if base.stride else "row"
        raise InputError(
            f"no core for this model takes {cycles} cycles a {each} on {where}; "
            f"the fastest that fits takes {least.cycles_per_sample}"
        )

    def distance(option: tuple[Folding, Estimate]) -> tuple[int, float]:
        over = sum(getattr(option[1], name) > most for name, most in room.items())
        return over, _fullness(option[1], room)

    nearest, _ = min(space.within(math.inf, room), key=distance)
    raise InputError(f"this model does not fit {where}: {shortage(Design(shape, nearest), room)}")


def fits(shape: Shape, board: Board, budget: Budget = NO_BUDGET) -> bool:
    """Whether `choose_folding` finds a core. This tries only the slow ones, so it is quick."""
    space = _Space(shape, _base(shape, board, board.stream_bits, None), True, _DIMS[:1], False)
    return space.best(None, _room(board, _FULL, budget)) is not None
