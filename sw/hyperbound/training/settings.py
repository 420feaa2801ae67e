"""Everything that a user can ask of training. Importing this needs no torch."""

import numbers
import reprlib
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from ..base import limits, registry
from ..base.errors import require
from ..base.norms import NORMS, proof_norm
from ..bounds import BOUNDS
from ..core.design import Shape
from ..inputs import BITS, ranges_of
from ..model import Model

METHODS = ("certified", "bundle", "retrain")

_ENCODERS = [row.name for row in registry.ENCODERS.values() if row.trainer != registry.IMPORTED]
_FARTHEST = 10**12  # past any two inputs, in range units or in a converter's counts
_ACCEPTED = {int: numbers.Integral, float: numbers.Real, str: str, bool: bool}
_NAMES = {int: "a whole number", float: "a number", str: "text", bool: "True or False"}


def _option(kind: type, text: str, default: Any = None, **rules: Any) -> Any:
    """A setting: its type, its help text, and its `choices` or the ends it lies `within`."""
    return field(default=default, metadata={"type": kind, "help": text, **rules})


@dataclass(frozen=True)
class Settings:
    """A setting that is left as None is chosen from the data."""

    encoder: str | None = _option(str, f"{', '.join(_ENCODERS)} or a plug-in's name")
    vsa: str | None = _option(str, "integer (map) or binary (bsc) vectors", choices=("map", "bsc"))
    method: str = _option(
        str,
        "gradient descent on the certified radius, one-pass bundling, or bundling and retraining",
        "certified",
        choices=METHODS,
    )
    dim: int | None = _option(int, "sums that the front computes", within=(1, limits.DIM))
    levels: int | None = _option(
        int, "quantizer levels; 2 is the majority bit", within=(2, limits.MAP_LEVELS)
    )
    prototypes: int | None = _option(int, "prototypes per class", within=(1, limits.PROTOTYPES))
    spare: int | None = _option(
        int, "places for classes that `adapt` adds later", within=(0, limits.PROTOTYPES)
    )
    prototype_bits: int | None = _option(int, "bits of a MAP prototype's entries", within=(2, 8))
    rows: str | None = _option(
        str, "whether the encoder is learned or stays random", choices=("learned", "random")
    )
    eps: float | None = _option(
        float, "the radius to train for; 0 trains for accuracy alone", within=(0, _FARTHEST)
    )
    norm: str | None = _option(
        str, "the norm to train and certify in; symbols and edits are for texts", choices=NORMS
    )
    bound: str | None = _option(str, "the bound to train on; usually chip", choices=BOUNDS)
    epochs: int | None = _option(int, "passes over the data", within=(1, 1_000_000))
    augment: bool | None = _option(bool, "train on moved images, or on stretched and mixed windows")
    smooth: bool | None = _option(bool, "learn a table from a smooth teacher, not from its labels")
    validation: float | None = _option(
        float, "the share of rows held out to choose settings; 0 for none", within=(0, 0.5)
    )
    seed: int = _option(int, "seeds every random choice", 0, within=(0, 2**32 - 1))
    device: str | None = _option(str, "a torch device (default: a GPU if there is one)")
    input_bits: int | None = _option(int, "bits of an input code", choices=BITS)
    real: bool = _option(bool, "accept fractions even if the data is whole numbers", False)
    ngram: int | None = _option(int, "symbols in an n-gram", within=(1, 16))
    bandwidth: float | None = _option(
        float, "the rff kernel's width, in range units", within=(1e-9, _FARTHEST)
    )
    value_levels: int | None = _option(int, "level vectors of the record encoder", within=(2, 256))
    length: int | None = _option(int, "samples in a temporal filter", within=(1, limits.FEATURES))
    hop: int | None = _option(int, "samples between a filter's steps", within=(1, limits.FEATURES))
    segments: int | None = _option(
        int, "stretches of a window that are bundled apart", within=(1, limits.FEATURES)
    )
    zero_sum: bool | None = _option(bool, "make every temporal filter ignore a channel's offset")
    certifier: str | None = _option(
        str,
        "how the core computes the radius; each encoder has only some of these",
        choices=tuple(registry.CERTIFIERS),
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value, rules = option.name, getattr(self, option.name), option.metadata
            if value is None:
                object.__setattr__(self, name, option.default)
                continue
            kind = rules["type"]
            value = value.item() if getattr(value, "shape", None) == () else value
            huge = isinstance(value, int) and abs(value) >= 10**30  # may be too long to print
            shown = "a number that large" if huge else reprlib.repr(value)
            require(
                isinstance(value, _ACCEPTED[kind]), f"{name} must be {_NAMES[kind]}, not {shown}"
            )
            if "choices" in rules:
                choices = ", ".join(map(str, rules["choices"]))
                require(value in rules["choices"], f"{name} must be one of {choices}, not {shown}")
            if "within" in rules:
                least, most = rules["within"]
                ends = f"from {least:,} to {most:,}"
                require(least <= value <= most, f"{name} must be {ends}, not {shown}")
            object.__setattr__(self, name, kind(value))
        registry.encoder(self.encoder)

    @classmethod
    def of(cls, **values: Any) -> "Settings":
        names = [option.name for option in fields(cls)]
        for name in values:
            require(name in names, f"there is no setting {name!r}; there are {', '.join(names)}")
        return cls(**values)

    def filled(self, **defaults: Any) -> "Settings":
        """These settings, with the defaults where none was given."""
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def like(self, shape: Shape) -> "Settings":
        """These settings, with all that a core of this shape fixes."""
        fixed: dict[str, Any] = {
            "encoder": registry.encoder_of(shape.encoder, shape.wrap).name,
            "vsa": shape.vsa,
            "certifier": shape.certifier,
            "dim": shape.dim,
            "levels": shape.levels,
            "input_bits": shape.input_bits,
        }
        if shape.vsa == "map":
            fixed["prototype_bits"] = shape.prototype_bits
        fixed |= {name: size for name, size in shape.front.items() if hasattr(self, name)}
        for name, value in fixed.items():
            given = getattr(self, name)
            require(given in (None, value), f"the build fixes {name} at {value}, not {given}")
        return self.filled(**fixed)

    def for_certifier(self) -> "Settings":
        """These settings, with the VSA that their certifier is for. The encoder must have it."""
        if self.certifier is None:
            return self
        kinds = registry.encoder(self.encoder).certifiers
        vsas = [vsa for vsa in kinds if self.certifier in kinds[vsa]] or [*kinds]
        registry.certifier(self.encoder, self.vsa or vsas[0], self.certifier)
        return self.filled(vsa=vsas[0]) if len(vsas) == 1 else self

    def for_proof(self, values: int) -> "Settings":
        """These settings in the norm that fronts prove, for rows of this many values."""
        if self.norm is None:
            return self
        eps = self.eps and min(self.eps * NORMS[self.norm].divisor(values), _FARTHEST)
        return replace(self, norm=proof_norm(self.norm), eps=eps)

    def restored(self, model: Model) -> Model:
        """A model that was trained with `for_proof`, in the norm that was asked for."""
        if self.norm not in (None, model.norm):
            asked = {name: value for name, value in self.given().items() if name in ("norm", "eps")}
            used = model.training.get("settings", {})
            if used.get("eps") and self.eps is None:
                values = (ranges_of(model.inputs) or model.inputs).features
                asked["eps"] = used["eps"] / NORMS[str(self.norm)].divisor(values)
            model.training["settings"] = used | asked
        return model.in_norm(self.norm)

    @property
    def is_for_series(self) -> bool:
        return any(
            each is not None for each in (self.length, self.hop, self.segments, self.zero_sum)
        )

    @property
    def takes_text(self) -> bool:
        return registry.part(self.encoder, "front").takes_text

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
