"""What a matrix-vector unit computes in one cycle: the kinds of product that it can be given."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from amaranth import Cat, Const, Mux, Value, signed

from hyperbound.base.fixed import ceil_div
from hyperbound.core.products import Products

from .arithmetic import shifted_sum
from .compressor import Addend, Compressor, Xor, added
from .pipeline import Pipeline, tree_stages


class Cell(Protocol):
    """Sums one beat's products for each row.

    Lane `n` of the inputs and of the weights comes `n` stages after lane 0, so that a sum can
    pass from lane to lane through one adder a stage.
    """

    @property
    def lanes(self) -> int: ...

    @property
    def rows(self) -> int: ...

    @property
    def input_bits(self) -> int: ...

    @property
    def weight_bits(self) -> int: ...

    @property
    def stages(self) -> int:
        """From lane 0 to the sums."""

    def span(self, row: int) -> tuple[int, int]:
        """The least and the greatest value of a row's sum."""

    def sums(
        self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]
    ) -> Sequence[Value | Addend]:
        """Each row's sum less its least value, from `inputs[lane]` and `weights[row][lane]`."""


def chain(
    pipe: Pipeline, terms: list[Value], carries: Sequence[Value] = (), cuts: Container[int] = ()
) -> Value:
    """Add unsigned terms that come a stage apart, or two at `cuts`, each with its carry if there
    are any. Each adder's LUTs also form its term."""
    most = (1 << len(terms[0])) - (not carries)
    total = pipe.reg(terms[0] + carries[0] if carries else terms[0])
    for lane, term in enumerate(terms[1:], 1):
        most += (1 << len(term)) - (not carries)
        addend = Addend(term, carries[lane]) if carries else Addend(term)
        total = pipe.reg(added(pipe.delay(total, lane in cuts), addend, most.bit_length()))
    return total


class Multipliers(Products):
    """Integer products: in LUTs, two bits of a weight to an adder, or in DSP blocks, as many
    products to a block as fit.

    Vivado makes one cascade, which must lie in one column, of the blocks that sum a row. A
    second register between two blocks cuts it, because a cascade's wires have no room for one.
    """

    @property
    def cuts(self) -> range:
        """The lanes that start a new cascade. Each comes two stages after the lane before it."""
        length = self.cascade if self.dsp_rows and self.cascade else self.lanes
        return range(length, self.lanes, length)

    @property
    def pre_adds(self) -> bool:
        """Whether two weights are joined by a DSP block's pre-adder, which takes a stage."""
        return self.signed and self.rows_per_dsp == 2 and self.dsp_rows > 1

    @property
    def digits(self) -> int:
        """Of a weight in LUTs: one for every two bits, each from -2 to 2 (Booth's recoding)."""
        return ceil_div(self.weight_bits, 2)

    @property
    def term_bits(self) -> int:
        """Of an input times a digit, less its sign."""
        return self.input_bits + (not self.signed)

    @property
    def stages(self) -> int:
        after = 1 + self.pre_adds if self.dsp_rows else tree_stages(self.digits)
        return self.lanes + len(self.cuts) + after

    def centred(self, x: Value) -> Value:
        """The bits of x - `centre`, or back. It comes before the registers that DSP blocks take."""
        return Cat(x[:-1], ~x[-1]) if self.packed else x

    def span(self, row: int) -> tuple[int, int]:
        if row < self.dsp_rows and self.apart:
            half = 1 << self.field_bits - 1 + row % 2
            return self.lanes * (1 - row % 2 - half), self.lanes * half
        if row < self.dsp_rows:
            return self.dsp_span
        if self.ternary:
            return 0, self.reach
        reach = (self.lanes << self.term_bits) * sum(4**digit for digit in range(self.digits))
        return -reach, reach

    def sums(self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]) -> list[Value]:
        """The inputs must be `centred`."""
        inputs = [x.as_signed() if self.signed or self.packed else x for x in inputs]
        factors = [pipe.delay(-x if self.apart else x, self.pre_adds) for x in inputs]
        multiply = self._multiply_apart if self.apart else self._multiply
        inputs = [self.centred(x) for x in inputs]
        sums, in_dsps = [], weights[: self.dsp_rows]
        for first in range(0, self.dsp_rows, self.rows_per_dsp):
            sums += multiply(pipe, factors, in_dsps[first : first + self.rows_per_dsp])
        for row in weights[self.dsp_rows :]:
            total = self._select(pipe, inputs, row)
            own = self.lanes + len(self.cuts) + tree_stages(self.digits)
            sums.append(pipe.delay(total, self.stages - own))
        return sums

    def _select(self, pipe: Pipeline, inputs: list[Value], row: list[Value]) -> Value:
        lanes = list(zip(inputs, row, strict=True))
        if self.ternary:
            return chain(pipe, [Mux(w[0], Mux(w[1], ~x, x), 0) for x, w in lanes], cuts=self.cuts)
        sums, shift = [self._digit_sum(pipe, lanes, n) for n in range(self.digits)], 2
        while len(sums) > 1:
            pairs = [sums[n : n + 2] for n in range(0, len(sums), 2)]
            sums, shift = [pipe.reg(shifted_sum(pair, shift)) for pair in pairs], 2 * shift
        return sums[0]

    def _digit_sum(self, pipe: Pipeline, lanes: list[tuple[Value, Value]], digit: int) -> Value:
        """Each input times one digit of its weight, summed."""
        terms, carries = [], []
        for x, weight in lanes:
            before, low, high = Cat(Const(0, 1), weight, weight[-1])[2 * digit : 2 * digit + 3]
            # -x is ~x and a carry. With its top bit inverted a term is unsigned, for any digit.
            size = Mux(low ^ before, x, Mux(high ^ low, x << 1, 0))
            size = size if self.signed else Cat(size, Const(0, 1))
            term = Mux(high, ~size, size)
            terms.append(Cat(term[: self.term_bits], ~term[self.term_bits]))
            carries.append(high)
        return chain(pipe, terms, carries, self.cuts)

    def _multiply(
        self, pipe: Pipeline, inputs: list[Value], rows: list[list[Value]]
    ) -> list[Value]:
        field, width = self.field_bits, self.field_bits * len(rows)
        # Starting each field at -least keeps it from borrowing from the next.
        start, less = (Const(-self.dsp_span[0] - n, field) for n in range(2))
        starts = [pipe.reg(Mux(row[0][-1], less, start)) if self.packed else start for row in rows]
        total = Cat(*starts, Const(0, 1)).as_signed()
        for lane, (x, *weights) in enumerate(zip(inputs, *rows, strict=True)):
            product = pipe.reg(self._joined(pipe, *weights) * x, attrs={"use_dsp": "yes"})
            total = pipe.reg(pipe.delay(total, lane in self.cuts) + product, signed(width + 1))
        return [total[field * n : field * (n + 1)] for n in range(len(rows))]

    def _multiply_apart(
        self, pipe: Pipeline, negated: list[Value], rows: list[list[Value]]
    ) -> list[Value]:
        """A field is too narrow for the greatest product, but holds its negative. The complement
        of that is the product less one, and the upper field also gives back what the lower took."""
        field, lows, highs, carries = self.field_bits, [], [], []
        for x, low, high in zip(negated, *rows, strict=True):
            joined = Cat(low, low[-1].replicate(field - len(low)), high.as_signed() - low[-1])
            product = pipe.reg(joined.as_signed(), signed(field + len(high) + 1)) * x
            product = pipe.reg(product, signed(2 * field + 1), attrs={"use_dsp": "yes"})
            lows.append(Cat(~product[: field - 1], product[field - 1]))
            highs.append(Cat(~product[field:-1], product[-1]))
            carries.append(~product[field - 1])
        return [chain(pipe, lows, cuts=self.cuts), chain(pipe, highs, carries, self.cuts)]

    def _joined(self, pipe: Pipeline, *weights: Value) -> Value:
        """One factor that holds all the weights, a field apart."""
        *lows, high = weights
        if self.pre_adds and lows:
            return pipe.reg(lows[0].as_signed() + high.as_signed().shift_left(self.field_bits))
        fields = (Cat(w, w[-1].replicate(self.field_bits - self.weight_bits)) for w in lows)
        return pipe.delay(Cat(*fields, high).as_signed(), self.pre_adds)


@dataclass(frozen=True)
class Matches:
    """XOR and popcount: the number of bits in which the input equals the row."""

    lanes: ClassVar[int] = 1

    input_bits: int
    rows: int

    @property
    def weight_bits(self) -> int:
        return self.input_bits

    @property
    def compressor(self) -> Compressor:
        return Compressor.of_votes(self.input_bits)

    @property
    def stages(self) -> int:
        return self.compressor.stages()

    def span(self, row: int) -> tuple[int, int]:
        return 0, self.input_bits

    def sums(self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]) -> list[Addend]:
        votes = [
            Xor((~bit).replicate(self.rows), Cat(row[place] for (row,) in weights))
            for place, bit in enumerate(inputs[0])
        ]
        return self.compressor.addends(pipe, [votes])


@dataclass(frozen=True)
class MaskedSums:
    """Each input is a bit with a value above it; a row sums the values where its bit differs."""

    weight_bits: ClassVar[int] = 1

    value_bits: int
    lanes: int
    rows: int

    @property
    def input_bits(self) -> int:
        return 1 + self.value_bits

    @property
    def stages(self) -> int:
        return self.lanes

    def span(self, row: int) -> tuple[int, int]:
        return 0, self.lanes * ((1 << self.value_bits) - 1)

    def sums(self, pipe: Pipeline, inputs: list[Value], weights: list[list[Value]]) -> list[Value]:
        return [
            chain(pipe, [Mux(x[0] ^ w, x[1:], 0) for x, w in zip(inputs, row, strict=True)])
            for row in weights
        ]
