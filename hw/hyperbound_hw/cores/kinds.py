"""What a kind of front or certifier gives to be built and sized. The registry names each one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from amaranth.lib import wiring

from hyperbound.base import registry
from hyperbound.base.fixed import ceil_div
from hyperbound.core.design import Design, Folding, Shape

from ..logic.costs import Cost
from ..logic.loader import Loader

_MOST_ROWS = 4096


@dataclass(frozen=True)
class Part:
    """A run of stages. `latency` is what it adds to the time that a row takes.

    `cycles` are for each row, or in a core that takes a stream, for each sample.
    """

    cycles: int
    latency: int
    cost: Cost
    floor: int = 0  # of a front whose rows vary in length: the cycles of the shortest


@dataclass(frozen=True)
class FrontCore:
    component: Callable[[Design, Loader], wiring.Component]  # with `front_ports`
    part: Callable[[Design], Part]
    foldings: Callable[[Shape, Folding], Iterator[Folding]]  # given `dims` and `stream_bits`
    stride: Callable[[Shape], int] | None = None  # if it takes a stream, the cheapest short one
    any_dims: bool = False  # whether its foldings also take `dims` that is no power of two


@dataclass(frozen=True)
class CertifierCore:
    component: Callable[[Design, Loader], wiring.Component]  # with `certifier_ports`
    part: Callable[[Design], Part]
    # Which it also takes of the front's `sums` and `codes`.
    taps: Callable[[Shape], tuple[str, ...]]
    # Given the memory's and the search's, with any choices of its own.
    foldings: Callable[[Shape, Folding], Iterator[Folding]] = lambda _, base: iter([base])


def front_core(shape: Shape) -> FrontCore:
    return registry.part(shape.encoder, "core")


def certifier_core(shape: Shape) -> CertifierCore:
    return registry.load(registry.CERTIFIERS[shape.certifier].core)


def feature_lanes(shape: Shape, base: Folding) -> list[int]:
    """The codes that a front can take in a cycle: a power of two, and at most a beat's."""
    most = min(base.stream_bits // shape.input_bits, 2 * shape.features - 1)
    return [1 << power for power in range(most.bit_length())]


def unrollings(count: int, multiple: int) -> list[int]:
    """For each number of passes over `count` rows, the fewest rows at a time that will do."""
    groups = ceil_div(count, multiple)
    sizes = {ceil_div(groups, passes) * multiple for passes in range(1, groups + 1)}
    return sorted(size for size in sizes if size <= _MOST_ROWS)
