"""What a bitstream fixes: a model's shape, and how it is folded onto the chip."""

import json
import zlib
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any

from ..base import registry
from ..model import Model
from ..network.quantizer import Quantizer
from .registers import INTERFACE_VERSION

DSP_PORT_BITS = 25  # a DSP48's wider input


@dataclass(frozen=True)
class Shape:
    """Models of equal shape run on the same core."""

    encoder: str
    vsa: str
    certifier: str
    features: int
    input_bits: int
    dim: int
    levels: int
    wrap: bool
    prototypes: int  # of all classes together
    prototype_bits: int
    front: dict[str, int] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, model: Model) -> "Shape":
        return cls(
            encoder=model.front.kind,
            vsa=model.quantizer.vsa,
            certifier=model.certifier.kind,
            features=model.inputs.features,
            input_bits=model.inputs.bits,
            dim=model.front.dim,
            levels=model.quantizer.levels,
            wrap=model.quantizer.wrap,
            prototypes=len(model.memory),
            prototype_bits=model.memory.bits,
            front=model.front.sizes(),
        )

    @property
    def width(self) -> int:
        """Query bits for each dimension."""
        return Quantizer(self.vsa, self.levels, 0, self.wrap).width

    @property
    def takes_text(self) -> bool:
        return registry.part(self.encoder, "front").takes_text

    @property
    def channels(self) -> int:
        """Of one sample, for a front that takes a stream."""
        return self.front["channels"]

    @property
    def window(self) -> int:
        return self.features // self.channels

    def differences(self, other: "Shape") -> list[str]:
        mine, theirs = asdict(self), asdict(other)
        return [f"{k} {mine[k]}, not {theirs[k]}" for k in mine if mine[k] != theirs[k]]


@dataclass(frozen=True)
class Folding:
    """How much each stage does in a cycle. No size needs to divide the model's."""

    stream_bits: int
    features: int  # the front takes this many codes a cycle; of rows, a power of two within a beat
    rows: int  # ... into this many sums; a multiple of `dims`
    dims: int  # the quantizer and the memory take this many dimensions a cycle
    prototypes: int  # ... into this many scores; a multiple of `rivals`
    rivals: int  # the search and the certifier take this many scores a cycle
    dsp_rows: int = 0  # of the front's rows, this many use DSP blocks in place of LUTs
    regenerate: bool = False  # the front makes its seeded vectors anew each cycle, and stores none
    dsp_port_bits: int = DSP_PORT_BITS  # two rows share a multiplier if both weights fit in this
    centred: bool = False  # a MAP query is h - levels // 2; `build` makes no other MAP core
    cascade: int = 0  # a register cuts each sum's run of DSP blocks after this many; 0 for never
    stride: int = 0  # a core that takes a stream answers after this many samples; 0 for any other
    lut_memory: bool = False  # a MAP memory multiplies in LUTs, however wide its weights
    lut_certifier: bool = False  # the certifier multiplies in LUTs
    standalone: bool = False  # the model is in ROM, and the core has no loader and no registers
    family: str = ""  # "ice40" or "ecp5" for a core behind a UART, which is costed in their cells
    packed: bool = False  # the front's DSP blocks take centred codes, and as many rows as fit
    lookup: int = 0  # the front looks up the sums of this many codes at a time; 0 if it multiplies
    ranged: int = 0  # the in-range certifier takes this many features a cycle; a power of two
    gather: int = 1  # a MAP memory takes this many beats of `dims` as one
    apart: int = 0  # this many of a MAP memory's rows pair up in narrow multipliers; even

    @property
    def factor_bits(self) -> int:
        """The widest unsigned factor that the certifier gives one DSP block; 0 if it has none."""
        return 0 if self.lut_certifier else 16 if self.family == "ice40" else 17


@dataclass(frozen=True)
class Design:
    shape: Shape
    folding: Folding

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Design":
        """The inverse of `dataclasses.asdict`."""
        return cls(Shape(**values["shape"]), Folding(**values["folding"]))

    @property
    def takes_stream(self) -> bool:
        return self.folding.stride > 0

    @property
    def signature(self) -> int:
        """What the core's SHAPE register reads."""
        parts = [INTERFACE_VERSION, _given(self.shape), _given(self.folding)]
        return zlib.crc32(json.dumps(parts, sort_keys=True).encode())


def _given(part: Shape | Folding) -> dict[str, Any]:
    """The fields that differ from their defaults, so that a new one keeps old bitstreams valid."""
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(part)
    }
    return {name: value for name, value in asdict(part).items() if value != defaults[name]}
