"""Every kind of encoder and certifier. The rest of the code asks here, and names no kind.

Code is given as "module:name" and loaded on use, so a board never imports what a host needs.
docs/how-to/add-an-encoder.md says what each piece must provide.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from . import limits
from .errors import InputError, require

PLUG_INS = "hyperbound.encoders"  # the entry point group; each point is an `Encoder`
IMPORTED = "hyperbound.training.imported"  # the trainer of a front that only an import makes
TIGHT = "hyperbound.tight:tight_radius"
PAIRS = ("pairs", "graded_pairs")  # the MAP certifiers that any front can have
FLIPS = ("flip_costs", "stretches")  # ... and the BSC ones


@dataclass(frozen=True)
class Encoder:
    """One value of `--encoder`. It needs a front and a trainer, and the rest is optional."""

    name: str
    front: str  # a `Front`, whose `kind` is the name of this row or of the one it is a variant of
    trainer: str  # a module with train(task), and optionally fit_inputs and SEARCH
    # For each VSA that it has, its certifiers, the default first. These need only L_f.
    certifiers: Mapping[str, tuple[str, ...]] = field(
        default_factory=lambda: {"map": PAIRS, "bsc": FLIPS}
    )
    tight: str | None = None  # radius(network, trace, norm), in codes
    # search(model, rows, effort): examples and their distances. This one asks the model alone.
    attack: str | None = "hyperbound.attacks.probing:search"
    layout: str | None = None  # a module with blocks(model, design) and pack_rows(codes, design)
    core: str | None = None  # a `hyperbound_hw.cores.kinds.FrontCore`
    wraps: bool = False  # whether its quantizer does


@dataclass(frozen=True)
class CertifierKind:
    constants: str  # a `Certifier`
    blocks: str  # blocks(constants, model, design): its tables in a core's image
    core: str  # a `hyperbound_hw.cores.kinds.CertifierCore`


def _built_in(name: str, front: str, **more: Any) -> Encoder:
    kind = front.lower()
    return Encoder(
        name,
        front=f"hyperbound.fronts.{kind}:{front}",
        trainer=f"hyperbound.training.{name}",
        tight=f"hyperbound.tight.{kind}:radius",
        attack=f"hyperbound.attacks.{kind}:search",
        layout=f"hyperbound.core.{kind}",
        core=f"hyperbound_hw.cores.{kind}:CORE",
        **more,
    )


def _imported(name: str, front: str) -> Encoder:
    return Encoder(name, f"hyperbound.fronts.{name}:{front}", IMPORTED)


DEFAULT_ENCODER = "projection"
SERIES_ENCODER = "temporal"  # tried beside the default on windows of time by channels
ENCODERS = {
    row.name: row
    for row in (
        _built_in(
            "projection",
            "Projection",
            certifiers={"map": (*PAIRS, "in_range"), "bsc": (*FLIPS, "per_bit")},
        ),
        _built_in("rff", "Projection", wraps=True, certifiers={"bsc": ("flip_costs",)}),
        _built_in(
            "record", "Record", certifiers={"map": ("edge_distances",), "bsc": ("edge_distances",)}
        ),
        _built_in("ngram", "NGram", certifiers={"map": PAIRS, "bsc": ("per_bit",)}),
        _built_in("temporal", "Temporal"),
        _imported("sinusoid", "Sinusoid"),
        _imported("record_ngram", "RecordNGram"),
    )
}
CERTIFIERS = {
    kind: CertifierKind(
        f"hyperbound.bounds.{constants}",
        f"hyperbound.core.certifiers:{kind}",
        f"hyperbound_hw.cores.{core}_certifier:CORE",
    )
    for kind, constants, core in (
        ("pairs", "pairs:PairConstants", "pair"),
        ("graded_pairs", "graded_pairs:GradedPairs", "graded"),
        ("in_range", "in_range:InRange", "in_range"),
        ("flip_costs", "flip_costs:FlipCosts", "flip"),
        ("stretches", "stretches:Stretches", "stretch"),
        ("per_bit", "per_bit:PerBit", "per_bit"),
        ("edge_distances", "edges:EdgeDistances", "edge"),
    )
}


@cache
def load(reference: str) -> Any:
    """What "module:name" or "module" stands for."""
    module, _, name = reference.partition(":")
    try:
        found = import_module(module)
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("hyperbound."):
            raise
        raise InputError(
            f"{error.name} is not in a build folder's runtime; install Hyperbound, and run this "
            "outside the folder"
        ) from None
    return getattr(found, name) if name else found


@cache
def plug_ins() -> dict[str, Any]:
    """The entry points of other packages' encoders, by name."""
    from importlib.metadata import entry_points  # slow, so only for a name that is not built in

    points: dict[str, Any] = {}
    for point in entry_points(group=PLUG_INS):
        first = points.setdefault(point.name, point)
        require(
            point.name not in ENCODERS and first.value == point.value,
            f"two encoders are named {point.name!r}; uninstall the package of {point.value}",
        )
    return points


def encoder(name: str | None) -> Encoder:
    name = DEFAULT_ENCODER if name is None else name
    if name in ENCODERS:
        return ENCODERS[name]
    require(
        name in plug_ins(),
        f"the encoder {name!r} is not one of {', '.join([*ENCODERS, *plug_ins()])}; install the "
        "package that provides it, or upgrade Hyperbound",
    )
    return _plug_in(name)


def encoder_of(kind: str, wraps: bool) -> Encoder:
    """The encoder that trains a front of this kind, for a quantizer that wraps or not."""
    own = encoder(kind)
    alike = (row for row in ENCODERS.values() if (row.front, row.wraps) == (own.front, wraps))
    return next(alike, own)


@cache
def _plug_in(name: str) -> Encoder:
    point = plug_ins()[name]
    try:
        row = point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the encoder {name!r} cannot be loaded: {error}") from None
    require(isinstance(row, Encoder) and row.name == name, f"{point.value} is no Encoder {name!r}")
    return row


def certifier(name: str | None, vsa: str, kind: str | None = None, prototypes: int = 0) -> str:
    """The certifier `kind`, if the encoder has it for this VSA. With none given, its default for
    this many prototypes."""
    row = encoder(name)
    kinds = row.certifiers.get(vsa, ())
    require(kinds, f"the {row.name} encoder has no certifier for {vsa.upper()}")
    require(
        kind in (None, *kinds),
        f"the {row.name} encoder has no certifier {kind!r} for {vsa.upper()}; "
        f"it has {', '.join(kinds)}",
    )
    if kind is None and kinds[:2] == PAIRS and prototypes > limits.EXACT_PAIRS:
        return kinds[1]
    return kind or kinds[0]


def part(kind: str | None, name: str) -> Any:
    """Load the field `name` of an encoder, or say that it has none."""
    reference = getattr(encoder(kind), name)
    require(reference, f"the {kind} encoder has no {name}; it trains, predicts and certifies")
    return load(reference)
