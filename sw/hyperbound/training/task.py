"""A training job: checked codes and labels, the settings, and the way to a finished model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import limits, registry
from ..base.errors import InputError, require
from ..core.design import Shape
from ..data.labels import indexed
from ..fronts import Front
from ..inputs import Encoded, Inputs, Ranges
from ..model import Model
from ..model.clusters import Clusters
from ..model.labels import MIXED, checked_labels
from ..network.memory import Memory
from ..network.quantizer import Quantizer
from .settings import Settings
from .splits import Split

_ENCODE_VALUES = 2**20
_SAMPLE_VALUES = 2**23
_LEARNED_ENTRIES = 2**26  # gradient descent keeps about ten floats for each
_HALFWAY = 0.4997
_COARSE = 3  # the largest code of two bits


@dataclass(frozen=True, eq=False)
class Task:
    inputs: Inputs
    codes: np.ndarray
    labels: np.ndarray  # int64 indices into `classes`
    classes: np.ndarray
    settings: Settings
    like: Shape | None = None
    progress: bool = False
    split: Split | None = None
    start: Front | None = None  # an earlier model's, to begin from or to keep
    stride: int = 1  # samples from one window to the next
    shades: np.ndarray | None = None  # images with coarse codes, on a scale from 0 to 255

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        inputs: Inputs,
        settings: Settings,
        like: Shape | None = None,
        progress: bool = False,
    ) -> "Task":
        rows = inputs.check(x)
        require(len(rows), "there is no data to train on")
        classes, labels = index_labels(y, len(rows))
        if like is not None:
            require(
                inputs.features == like.features,
                f"the data has {inputs.features} features, but the build takes {like.features}",
            )
        codes, shades = _encode(inputs, rows), _shades(inputs, rows)
        return cls(inputs, codes, labels, classes, settings, like, progress, shades=shades)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def validates(self) -> bool:
        return self.split is not None and bool(self.split.held.any())

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def filled(self, **defaults: Any) -> "Task":
        return replace(self, settings=self.settings.filled(**defaults))

    def subset(self, rows: np.ndarray) -> "Task":
        codes, shades = self.codes[rows], None if self.shades is None else self.shades[rows]
        return replace(self, codes=codes, labels=self.labels[rows], split=None, shades=shades)

    def sample(self, most: int) -> "Task":
        """At most this many rows, drawn at random."""
        if len(self) <= most:
            return self
        return self.subset(np.sort(self.rng().choice(len(self), most, replace=False)))

    def centred(self) -> np.ndarray:
        """A sample of the rows in range units, less its mean."""
        most = min(max(_SAMPLE_VALUES // self.inputs.features, 256), 8192)
        sample = self.sample(most).codes / np.float32(self.inputs.top)
        return sample - sample.mean(axis=0)

    def prototype_labels(self) -> np.ndarray:
        """Each prototype's class, in order. A build's prototypes go round the classes."""
        classes, each = len(self.classes), self.settings.prototypes or 1
        total = classes * each if self.like is None else self.like.prototypes
        limits.check(f"{classes:,} classes times {each:,} prototypes", total, 2, limits.PROTOTYPES)
        spare = self.settings.spare or 0
        limits.check("prototypes and spare places", total + spare, 2, limits.PROTOTYPES)
        require(
            classes <= total, f"the build has {total} prototypes, too few for {classes} classes"
        )
        return np.sort(np.arange(total, dtype=np.int32) % classes)

    def check_memory(self, length: int) -> None:
        """Refuse prototypes of this many entries if all of them would be too many to train."""
        most = _LEARNED_ENTRIES if self.settings.method == "certified" else limits.WEIGHTS
        limits.check(
            "prototypes times their length", len(self.prototype_labels()) * length, 1, most
        )

    def assemble(self, front: Front, quantizer: Quantizer, memory: Memory, **notes: Any) -> Model:
        """The finished model. `notes` join the settings in its record of training."""
        kind, spare = self.settings.certifier, self.settings.spare
        if spare and quantizer.levels > 2:  # two levels may turn out to be BSC
            kind = registry.certifier(front.kind, quantizer.vsa, kind, len(memory) + spare)
        return Model.assemble(
            self.inputs,
            front,
            quantizer,
            memory,
            self.classes,
            norm=self.settings.norm,
            codes=self.sample(4096).codes,
            certifier=kind,
            training={"settings": self.settings.given(), "rows": len(self), **notes},
        )

    def adaptable(self, model: Model) -> Model:
        """The trained model with what `adapt` needs: its clusters, and any spare places."""
        model = replace(model, clusters=Clusters.of(model.network, self.codes, self.labels))
        return model.with_spare(self.settings.spare or 0)


def _codes(encoded: Encoded) -> np.ndarray:
    """Values halfway between two codes all go up. Left to the last bit of a float, they would make
    the model depend on a column's unit."""
    if encoded.residue is None:
        return encoded.codes
    return encoded.codes + (encoded.residue > _HALFWAY)


def _blocks(inputs: Inputs, rows: np.ndarray) -> Iterator[np.ndarray]:
    size = max(_ENCODE_VALUES // inputs.features, 1)
    return (rows[at : at + size] for at in range(0, len(rows), size))


def _shades(inputs: Inputs, rows: np.ndarray) -> np.ndarray | None:
    """An image that is moved before it is rounded to a few codes has far more likenesses."""
    is_square = math.isqrt(inputs.features) ** 2 == inputs.features
    if not isinstance(inputs, Ranges) or inputs.whole or inputs.top > _COARSE or not is_square:
        return None
    blocks = (inputs.scale(block) * (255 / inputs.top) + 0.5 for block in _blocks(inputs, rows))
    return np.concatenate([block.astype(np.uint8) for block in blocks])


def _encode(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    blocks = (_codes(inputs.encode(block)) for block in _blocks(inputs, rows))
    if inputs.kind != "text":
        return np.concatenate(list(blocks))
    # Texts are padded with 0 to the longest that a core takes. The longest one here will do.
    cut = [
        block[:, : int(np.flatnonzero(block.any(axis=0)).max(initial=0)) + 1].copy()
        for block in blocks
    ]
    width = max(block.shape[1] for block in cut)
    return np.concatenate([np.pad(block, ((0, 0), (0, width - block.shape[1]))) for block in cut])


def index_labels(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's index into them."""
    try:
        classes, labels = indexed(checked_labels(y, rows))
    except TypeError:
        raise InputError(MIXED) from None
    require(len(classes) > 1, f"the data has one class only ({classes[0]}); it needs two or more")
    require(
        len(classes) <= limits.PROTOTYPES,
        f"the labels have {len(classes):,} different values, and the limit is "
        f"{limits.PROTOTYPES:,} classes; is this the right column?",
    )
    return classes, labels.astype(np.int64)
