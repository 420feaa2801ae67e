"""Many sums of bits side by side, as a tree of counters on carry chains.

Column w holds vectors whose bits are each worth 2^w; a vector has a bit for each sum. A carry
chain's LUT has five inputs to spare beside the operand that passes it, so one short adder takes a
carry, a bit of each column, and the count of five more bits: three LUTs remove five bits, where
LUTs alone remove three. All but the adders works on whole vectors, which keeps the Verilog short.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from amaranth import Cat, Const, Signal, Value

from .pipeline import Pipeline

_SPARE_INPUTS = 5
_LEVELS_A_STAGE = 2
_WORTHWHILE = 1.3  # bits removed for each LUT; a poorer adder waits for more bits
Columns = list[list[Value]]
Heights = tuple[int, ...]


class Xor(NamedTuple):
    """`shared ^ own`, where many sums have the same bit of `shared`. It is cheaper left apart."""

    shared: Value
    own: Value


Vector: TypeAlias = Value | Xor


class Addend(NamedTuple):
    """`value + carry`, still to be added: the adder that takes it also forms `value`."""

    value: Value
    carry: Value = Const(0, 1)


def added(total: Value, addend: Addend, bits: int) -> Value:
    """The low `bits` of an unsigned sum, in one LUT for each bit of the addend. No stage."""
    # A carry chain takes one operand past its LUTs, and that must be the total, not the addend.
    # Synthesis may swap the operands of a sum, so this is written as (2 a - ~(2 b + c)) / 2.
    doubled = Cat(addend.carry, addend.value, Const(0, max(bits - len(addend.value), 0)))
    return (Cat(Const(0, 1), total) - ~doubled)[1 : bits + 1]


class _Count(NamedTuple):
    """A number of `bits` bits that LUTs make of `takes` bits of each column from `low` up."""

    low: int
    takes: Heights
    bits: int


class _Adder(NamedTuple):
    """Adds counts that do not overlap, a carry from column `low`, and a bit of some columns."""

    low: int
    carry: bool
    passed: tuple[bool, ...]
    counts: tuple[_Count, ...]
    bits: int

    @property
    def luts(self) -> int:
        return sum(count.bits for count in self.counts)

    @property
    def removed(self) -> int:
        return self.carry + sum(self.passed) + sum(sum(c.takes) for c in self.counts) - self.bits


def _worth(heights: Sequence[int]) -> int:
    return sum(height << weight for weight, height in enumerate(heights))


def _take(left: list[int], column: int) -> bool:
    there = column < len(left) and left[column] > 0
    if there:
        left[column] -= 1
    return there


def _short_adder(heights: Sequence[int], low: int, span: int) -> tuple[_Adder, list[int]]:
    """The adder with `span` LUTs that takes most from column `low` up, and what it leaves."""
    left, takes = list(heights), [0] * span
    passed = tuple(_take(left, low + place) for place in range(span))
    carry = _take(left, low)
    for place in range(span):
        while (
            sum(takes) < _SPARE_INPUTS
            and _worth(takes) + (1 << place) < 1 << span
            and _take(left, low + place)
        ):
            takes[place] += 1
    room = len(left) - low
    count = _Count(low, tuple(takes[:room]), min(_worth(takes).bit_length(), room))
    bits = min((_worth(takes) + _worth(passed) + carry).bit_length(), room)
    return _Adder(low, carry, passed, (count,), bits), left


def _level(heights: Heights) -> tuple[tuple[_Adder, ...], Heights]:
    """Adders that work at once, and the columns after them."""
    adders: list[_Adder] = []
    left = list(heights)
    while True:
        options = [_short_adder(left, low, n) for low in range(len(left)) for n in (3, 2, 1)]
        options = [option for option in options if option[0].luts and option[0].removed > 0]
        best = max(options, key=lambda o: o[0].removed / o[0].luts, default=None)
        if best is None or (adders and best[0].removed < _WORTHWHILE * best[0].luts):
            break
        adders.append(best[0])
        left = best[1]
    for adder in adders:
        for place in range(adder.bits):
            left[adder.low + place] += 1
    return tuple(adders), tuple(left)


def _last_adder(heights: Heights, passes: bool) -> _Adder | None:
    """One that takes all that is left, if there is one. Unless it `passes` bits of the columns,
    that operand is free for the caller's total."""
    left, counts, low = list(heights), [], 0
    passed = tuple(passes and _take(left, column) for column in range(len(left)))
    carry = _take(left, 0)
    while low < len(left):
        end = low + 1
        while end < min(low + _worth(left[low:end]).bit_length(), len(left)):
            end += 1
        if sum(left[low:end]) > _SPARE_INPUTS:
            return None
        if left[low]:
            counts.append(_Count(low, tuple(left[low:end]), end - low))
        low = end
    return _Adder(0, carry, passed, tuple(counts), len(left))


class _Plan(NamedTuple):
    levels: tuple[tuple[_Adder, ...], ...]
    last: _Adder

    @property
    def luts(self) -> int:
        return self.last.luts + sum(adder.luts for adders in self.levels for adder in adders)


@cache
def _plan(heights: Heights) -> _Plan:
    if last := _last_adder(heights, passes=False):
        return _Plan((), last)
    steps = [_level(heights)]
    if whole := _last_adder(heights, passes=True):
        steps.append(((whole,), (1,) * len(heights)))
    plans = [(adders, _plan(after)) for adders, after in steps if adders]
    return min(
        (_Plan((adders, *rest.levels), rest.last) for adders, rest in plans),
        key=lambda plan: plan.luts + len(plan.levels),
    )


@dataclass(frozen=True)
class Compressor:
    """Sums of `heights[w]` bits worth 2^w each, where no sum exceeds `most`.

    If they are `gated`, each bit may be a function of two others, such as an XOR, at no cost.
    """

    heights: Heights
    most: int
    gated: bool = False

    @staticmethod
    @cache
    def of_votes(count: int, gated: bool = True) -> "Compressor":
        return Compressor((count,), count, gated)

    @cached_property
    def _start(self) -> Heights:
        """The columns after the gates, whose LUTs also count the bits in threes."""
        start = [0] * (self.most.bit_length() + 1)
        for weight, height in enumerate(self.heights):
            threes = height // 3 * self.gated
            start[weight] += height - 2 * threes
            start[weight + 1] += threes
        return tuple(start[:-1])

    def stages(self) -> int:
        return self.gated + -(-len(_plan(self._start).levels) // _LEVELS_A_STAGE)

    def cost(self) -> tuple[int, int]:
        """The LUTs and the registers of one sum, with the LUTs of the adder that takes it."""
        plan, bits = _plan(self._start), sum(self._start)
        luts, registers = bits * self.gated + plan.luts, bits * self.gated
        for adders, ends_stage in _staged(plan.levels):
            bits -= sum(adder.removed for adder in adders)
            registers += bits * ends_stage
        return luts, registers

    def addends(self, pipe: Pipeline, given: Sequence[Sequence[Vector]]) -> list[Addend]:
        """Each sum, ready for the adder of an accumulator, in `stages`."""
        assert tuple(map(len, given)) == self.heights
        columns: Columns = [[] for _ in self._start]
        for weight, column in enumerate(given):
            in_threes = len(column) // 3 * 3 * self.gated
            for first in range(0, in_threes, 3):
                planes = _count_three(pipe, column[first : first + 3])
                for into, plane in zip(columns[weight:], planes, strict=False):
                    into.append(plane)
            columns[weight] += [_named(pipe, vector) for vector in column[in_threes:]]
        columns = [[pipe.delay(vector, self.gated) for vector in column] for column in columns]
        width = len(next(vector for column in columns for vector in column))
        levels, last = _plan(self._start)
        for adders, ends_stage in _staged(levels):
            results = [(adder, _take_operands(pipe, adder, columns, width)) for adder in adders]
            for adder, operands in results:
                sums = [_named(pipe, added(*pair, adder.bits)) for pair in operands]
                for place in range(adder.bits):
                    plane = _named(pipe, Cat(each[place] for each in sums))
                    columns[adder.low + place].append(plane)
            columns = [[pipe.delay(vector, ends_stage) for vector in column] for column in columns]
        return [addend for _, addend in _take_operands(pipe, last, columns, width)]


def _staged(levels: Sequence[tuple[_Adder, ...]]) -> Iterator[tuple[tuple[_Adder, ...], bool]]:
    """Each level, and whether registers follow it. They do follow the last."""
    for number, adders in enumerate(levels, 1):
        yield adders, number % _LEVELS_A_STAGE == 0 or number == len(levels)


def _take_operands(
    pipe: Pipeline, adder: _Adder, columns: Columns, width: int
) -> list[tuple[Value, Addend]]:
    """Takes the adder's vectors out of the columns, and gives each sum's two operands."""
    zero = Const(0, width)
    passed = [columns[n].pop(0) if on else zero for n, on in enumerate(adder.passed, adder.low)]
    carry = columns[adder.low].pop(0) if adder.carry else zero
    planes: list[Value] = []
    for low, takes, bits in adder.counts:
        taken = [[columns[n].pop(0) for _ in range(take)] for n, take in enumerate(takes, low)]
        planes += [zero] * (low - adder.low - len(planes)) + _add_up(pipe, taken, bits)
    return [
        (Cat(plane[n] for plane in passed), Addend(Cat(plane[n] for plane in planes), carry[n]))
        for n in range(width)
    ]


def _count_three(pipe: Pipeline, three: Sequence[Vector]) -> list[Value]:
    a, b, c = (_named(pipe, vector) for vector in three)
    pairs = [vector for vector in three if isinstance(vector, Xor)]
    if len(pairs) < len(three):
        return _add_up(pipe, [[a, b, c]], 2)
    # The sums share a parity, which leaves no LUT with six inputs for Yosys to split in two.
    shared, own = (x ^ y ^ z for x, y, z in zip(*pairs, strict=True))
    odd, unequal = _named(pipe, shared ^ own), _named(pipe, a ^ b)
    return [odd, unequal & ~odd | ~unequal & a]


def _named(pipe: Pipeline, value: Vector) -> Value:
    """A wire, so that each use does not repeat the expression."""
    if isinstance(value, Xor):
        value = value.shared ^ value.own
    if isinstance(value, Signal):
        return value
    wire = Signal(len(value), name="partial")
    pipe.m.d.comb += wire.eq(value)
    return wire


def _add_up(pipe: Pipeline, columns: Columns, bits: int) -> list[Value]:
    """The lowest `bits` planes of the columns' total, by full adders and with no register."""
    planes: list[Value] = []
    carries: list[Value] = []
    width = len(next(vector for column in columns for vector in column))
    for weight in range(bits):
        waiting, carries = [*(columns[weight] if weight < len(columns) else []), *carries], []
        while len(waiting) > 1:
            a, b, *others = waiting
            odd, carry = a ^ b, a & b
            if others:
                odd, carry = odd ^ others[0], carry | odd & others[0]
            waiting = [*others[1:], _named(pipe, odd)]
            carries.append(_named(pipe, carry))
        planes += waiting or [Const(0, width)]
    return planes
