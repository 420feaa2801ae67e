"""Vector registers for numba, whose own vectoriser finds neither byte look-ups nor pair products.

A `Lanes` value is an LLVM vector of any length; LLVM splits it over as many registers as it needs.
`look_up` and `pair_products` need AVX2. Offsets count elements of a flat array, unchecked.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its stub counts the typing context as a caller's argument
_REGISTER_BITS = 256
_LINE_BYTES = 64


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no load of a register spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(size + _LINE_BYTES, dtype=np.uint8)
    start = -space.ctypes.data % _LINE_BYTES
    return space[start : start + size].view(dtype).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.count)

    @property
    def suffix(self) -> str:
        """What stands for this type in the name of an LLVM intrinsic."""
        return f"v{self.count}i{self.dtype.bitwidth}"


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    """Emit a call of one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _pick(builder: Any, first: Any, second: Any, places: Any) -> Any:
    places = list(places)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
    return builder.shuffle_vector(first, second, mask)


def _by_register(builder: Any, name: str, result: Lanes, short: Any, long: Any) -> Any:
    """Call an AVX2 instruction on `short`, repeated to fill a register, and each one of `long`."""
    element = long.type.element
    size = _REGISTER_BITS // element.width
    repeated = range(_REGISTER_BITS // short.type.element.width)
    short = _pick(builder, short, short, (place % short.type.count for place in repeated))
    short = builder.bitcast(short, ir.VectorType(element, size))
    returned = Lanes(result.dtype, _REGISTER_BITS // result.dtype.bitwidth).vector
    pieces = (
        _pick(builder, long, long, range(at, at + size)) for at in range(0, long.type.count, size)
    )
    parts = [call(builder, f"llvm.x86.avx2.{name}", returned, [short, piece]) for piece in pieces]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_pick(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return parts[0]


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """Of a word, or of each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(word, Lanes):
            return builder.ctpop(args[0])
        return call(builder, f"llvm.ctpop.{word.suffix}", word.vector, [args[0]])

    return word(word), emit


@intrinsic
def lane_sum(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call(builder, f"llvm.vector.reduce.add.{lanes.suffix}", lanes.vector.element, args)

    return lanes.dtype(lanes), emit


@intrinsic
def lane_least(typing: Any, lanes: Any) -> Any:
    """Of unsigned lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call(builder, f"llvm.vector.reduce.umin.{lanes.suffix}", lanes.vector.element, args)

    return lanes.dtype(lanes), emit


@intrinsic
def as_words(typing: Any, lanes: Any) -> Any:
    """The same bits in lanes of 64."""
    words = Lanes(types.uint64, lanes.count * lanes.dtype.bitwidth // 64)
    return words(lanes), lambda context, builder, _, args: builder.bitcast(args[0], words.vector)


@intrinsic
def word_at(typing: Any, array: Any, offset: Any) -> Any:
    """The 64 bits that start at any element."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        return builder.load(
            address(context, builder, array, args[0], args[1], word), align=1, typ=word
        )

    return types.uint64(array, types.int64), emit


@intrinsic
def lowest_one(typing: Any, word: Any) -> Any:
    """The place of the lowest set bit of a word that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return word(word), emit


@intrinsic
def below(typing: Any, a: Any, b: Any) -> Any:
    """A bit for each of at most 64 unsigned lanes: whether a < b."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned("<", *args), ir.IntType(a.count))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(a, b), emit


@intrinsic(prefer_literal=True)
def fill(typing: Any, value: Any, count: Any) -> Any:
    """`count` lanes of one value, which sets their type."""
    lanes = Lanes(value, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one = builder.insert_element(lanes.vector(None), args[0], ir.IntType(32)(0))
        return _pick(builder, one, one, [0] * lanes.count)

    return lanes(value, count), emit


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = address(context, builder, array, args[0], args[1], lanes.vector)
        return builder.load(source, align=1, typ=lanes.vector)

    return lanes(array, types.int64, count), emit


@intrinsic
def compress(typing: Any, lanes: Any, kept: Any) -> Any:
    """The lanes whose bits are set in `kept`, moved to the front. It needs AVX-512's VBMI2."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.trunc(args[1], ir.IntType(lanes.count))
        mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), lanes.count))
        name = f"llvm.x86.avx512.mask.compress.{lanes.suffix}"
        return call(builder, name, lanes.vector, [args[0], args[0], mask])

    return lanes(lanes, kept), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args[0], args[1], lanes.vector), 1)

    return (types.void(array, types.int64, lanes), emit) if array.dtype == lanes.dtype else None


@intrinsic
def widen(typing: Any, lanes: Any) -> Any:
    """The same values in signed lanes of twice the width."""
    wide = Lanes(types.Integer.from_bitwidth(2 * lanes.dtype.bitwidth), lanes.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return (builder.sext if lanes.dtype.signed else builder.zext)(args[0], wide.vector)

    return wide(lanes), emit


@intrinsic
def look_up(typing: Any, table: Any, places: Any) -> Any:
    """table[place] in each byte lane, from a table of 16 bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _by_register(builder, "pshuf.b", places, *args)

    return places(table, places), emit


@intrinsic
def pair_products(typing: Any, pair: Any, weights: Any) -> Any:
    """a w[2i] + b w[2i + 1] in lanes of twice the width.

    `pair` is one lane that holds a and b: unsigned bytes for int8 weights, or else int16.
    """
    bits = weights.dtype.bitwidth
    sums = Lanes(types.Integer.from_bitwidth(2 * bits), weights.count // 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _by_register(builder, {8: "pmadd.ub.sw", 16: "pmadd.wd"}[bits], sums, *args)

    return sums(pair, weights), emit


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, _, args: getattr(builder, instruction)(*args)

    @overload(symbol)
    def on_lanes(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(a, Lanes) and a == b:
            return lambda a, b: apply(a, b)


for _symbol, _instruction in (
    *((operator.add, "add"), (operator.iadd, "add"), (operator.sub, "sub")),
    (operator.mul, "mul"),
    *((operator.lshift, "shl"), (operator.rshift, "lshr")),
    *((operator.and_, "and_"), (operator.or_, "or_"), (operator.xor, "xor")),
):
    _define(_symbol, _instruction)
