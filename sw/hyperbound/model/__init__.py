"""A trained model: input stage, integer network, class names and the certifier's constants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from .. import kernels
from ..base import limits, registry
from ..base.errors import require
from ..base.fixed import GAP_MAX
from ..base.norms import L2, RMS, proof_norm
from ..bounds import BOUNDS, Certifier, derive_certifier, rederive_certifier
from ..bounds.memory_flips import memory_flips as flips_survived
from ..bounds.per_bit import MAJORITY_SHIFT, PerBit
from ..columns.dataset import Dataset, Rows, over_recordings
from ..columns.table import listed
from ..fronts import Front
from ..inputs import Encoded, Inputs
from ..inputs.embedding import Embedding
from ..network import Network, Trace
from ..network.memory import HammingMemory, Memory
from ..network.quantizer import Quantizer
from .adapting import adapted, most_rows
from .clusters import Clusters
from .labels import checked_labels, evenly_spaced, extended
from .sealing import Parts, Proof, seal
from .spares import padded, without_copies

# What training measured, which no longer holds once a model is adapted.
_SCORES = ("validation_", "baseline", "median_radius", "agreement")


def _is_whole(number: object) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool)


@dataclass(frozen=True, eq=False)
class Answers:
    """The integers that a core gives for each row of codes."""

    label: np.ndarray  # an index into the model's classes
    gap: np.ndarray  # the lead over the best prototype of another class, at most GAP_MAX
    radius: np.ndarray  # in fixed point, in codes


@dataclass(frozen=True, eq=False)
class Certificates:
    """Every accepted input at a distance strictly below `radius` also gets `prediction`."""

    prediction: np.ndarray
    radius: np.ndarray  # in range units or those of `unit`; a count in l0 and for texts
    gap: np.ndarray
    norm: str
    bound: str
    clipped: int  # input values that were outside their range
    flips: np.ndarray | None = None  # BSC: how many flipped query bits each answer survives
    memory_flips: np.ndarray | None = None  # if asked for: the same for stored prototype bits


@dataclass(frozen=True, eq=False)
class Model:
    """Its arrays are read-only. One that is made from other parts, by `dataclasses.replace` or by
    this constructor, proves its constants again, in the norm of the certifier that it is given."""

    inputs: Inputs
    front: Front
    quantizer: Quantizer
    memory: Memory
    certifier: Certifier
    classes: np.ndarray
    training: dict[str, Any] = field(default_factory=dict)  # settings and scores, for people
    rms: bool = field(default=False, kw_only=True)  # whether l2 radii are given as rms
    clusters: Clusters | None = field(default=None, repr=False, kw_only=True)  # for `adapt`
    _proof: Proof | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        seal(*self._parts)
        self._check_parts()
        proof, clusters = self._proof, self.clusters
        same_front = proof is not None and proof.front is self.front
        same_encoder = proof is not None and same_front and proof.quantizer == self.quantizer
        if clusters is not None and not (same_encoder and clusters.fit(self.network)):
            object.__setattr__(self, "clusters", None)  # they were another network's
        if proof != Proof.of(self._parts):
            if not same_front:
                object.__setattr__(self, "front", self.front.proven())
            certifier = rederive_certifier(self.network, self.certifier)
            object.__setattr__(self, "certifier", certifier)
            object.__setattr__(self, "_proof", Proof.of(self._parts))
            seal(self.certifier)
        self.certifier.check(self.network)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        seal(*self._parts)  # arrays come back writable from `pickle` and `deepcopy`

    @property
    def _parts(self) -> Parts:
        return self.inputs, self.front, self.quantizer, self.memory, self.certifier

    def _check_parts(self) -> None:
        labels = self.memory.labels
        self.front.check(self.inputs)
        if isinstance(self.inputs, Embedding):
            self.inputs.check_proof()
        require(
            self.classes.ndim == 1
            and 0 <= labels.min() <= labels.max() < len(self.classes) <= len(labels),
            "the prototypes' labels do not match the classes",
        )
        self.front.check_norm(self.norm)

    @classmethod
    def _proven(
        cls,
        parts: Parts,
        classes: np.ndarray,
        training: dict[str, Any],
        rms: bool = False,
        clusters: Clusters | None = None,
    ) -> "Model":
        """Take the constants as they are: they were just derived, or stored with these parts."""
        return cls(*parts, classes, training, rms=rms, clusters=clusters, _proof=Proof.of(parts))

    @classmethod
    def assemble(
        cls,
        inputs: Inputs,
        front: Front,
        quantizer: Quantizer,
        memory: Memory,
        classes: Sequence[Any] | np.ndarray,
        *,
        norm: str | None = None,
        codes: np.ndarray | None = None,
        training: dict[str, Any] | None = None,
        certifier: str | None = None,
    ) -> "Model":
        """Prove the constants for these parts. `codes` are typical inputs, such as the training
        set's, on which a BSC certifier is tuned. `certifier` is a kind other than the default."""
        if quantizer.vsa == "map" and quantizer.levels == 2 and (abs(memory.prototypes) == 1).all():
            # This is BSC under another name, and BSC has the stronger bounds.
            ones = memory.prototypes > 0
            bias = -memory.bias - ones.sum(axis=1, dtype=np.int64)
            bias -= (int(bias.min()) + int(bias.max())) // 2
            quantizer = replace(quantizer, vsa="bsc")
            memory = HammingMemory(kernels.pack(ones), bias, memory.labels)
        by_bit = front.votes or certifier == PerBit.kind
        if by_bit and (quantizer.vsa, quantizer.levels) == ("bsc", 2):
            quantizer = replace(quantizer, shift=MAJORITY_SHIFT)
        seal(front, memory)
        front = front.proven()
        network = Network(front, quantizer, memory, inputs.top)
        constants = derive_certifier(network, proof_norm(norm or front.norms[0]), codes, certifier)
        names = np.asarray(classes)
        names = np.array(names.tolist()) if names.dtype.kind == "O" else names
        parts = inputs, front, quantizer, memory, constants
        return cls._proven(parts, names, training or {}, norm == RMS)

    @cached_property
    def network(self) -> Network:
        return Network(self.front, self.quantizer, self.memory, self.inputs.top)

    @property
    def norm(self) -> str:
        """The norm that a core loaded with this model certifies in."""
        return RMS if self.rms and self.certifier.norm == L2 else self.certifier.norm

    def in_norm(self, norm: str | None) -> "Model":
        """The same classifier, certifying in another norm."""
        if norm is None or norm == self.norm:
            return self
        self.front.check_norm(norm)
        certifier = self.certifier
        if proof_norm(norm) != certifier.norm:
            certifier = certifier.in_norm(self.network, proof_norm(norm))
        parts = *self._parts[:-1], certifier
        return self._proven(parts, self.classes, self.training, norm == RMS, self.clusters)

    @property
    def spare(self) -> int:
        """How many more classes `adapt` has room for."""
        return len(self.memory) - len(without_copies(self.memory))

    def with_spare(self, count: int) -> "Model":
        """The same answers, with room for `count` more classes. Its core has another shape."""
        require(_is_whole(count) and count >= 0, "the spare places must be a whole number")
        limits.check("prototypes and spare places", len(self.memory) + count, 2, limits.PROTOTYPES)
        memory = padded(self.memory, len(self.memory) + count) if count else self.memory
        return replace(self, memory=memory, training=dict(self.training))

    def adapt(self, x: Rows, y: Any = None, *, shots: int | None = None) -> "Model":
        """A new model of the same shape, whose prototypes have learned from a few labelled rows.

        The encoder and the input scales stay, and the constants are proven again. Classes that
        the rows lack are kept, and a label that the model lacks becomes a new class.

        Args:
            x: as for `predict`.
            y: a label for each row; a `Dataset` has its own.
            shots: take only this many rows of each class, evenly spaced.

        Examples:
            >>> model.adapt(x, y, shots=5).predict(x[:2])
            array([0, 0])
        """
        if y is None and isinstance(x, Dataset):
            x = x.labelled()
            y = x.y
        rows = self.inputs.check(x)
        require(len(rows), "there are no rows to adapt to")
        require(y is not None, "adapting needs a label for each row")
        require(
            shots is None or (_is_whole(shots) and shots > 0),
            "shots must be a whole number, 1 or more",
        )
        classes, labels = extended(self.classes, checked_labels(y, len(rows)))
        if added := classes[np.setdiff1d(labels, self.memory.labels)].tolist():
            require(
                len(added) <= self.spare,
                f"the model has no class {listed(added)}, and room for {self.spare or 'no'} more; "
                f"train it with --spare {len(added)} or more, or correct the labels",
            )
        # An import's hypervectors need not lie around zero, so its clusters are badly guessed.
        blind = self.clusters is None and "source" in self.training
        complete = np.isin(self.memory.labels, labels).all()
        require(
            complete or not (blind and added),
            "this imported model does not know where its classes lie, so adding one needs rows of "
            "every class; or import it with typical rows of every class as x",
        )
        most = most_rows(self.network, len(np.unique(labels)))
        chosen = evenly_spaced(labels, min(most, shots or most))
        codes = np.concatenate([self.inputs.encode(b).codes for b in self._batches(rows[chosen])])
        memory, clusters = adapted(self.network, self.clusters, codes, labels[chosen])

        training = {k: v for k, v in self.training.items() if not k.startswith(_SCORES)}
        training["adapted_rows"] = training.get("adapted_rows", 0) + len(chosen)
        if blind:
            network = replace(self.network, memory=memory)
            clusters = Clusters.of(network, codes, labels[chosen]) if complete else None
        return replace(self, memory=memory, classes=classes, training=training, clusters=clusters)

    def predict(self, x: Rows) -> np.ndarray:
        """The class of each row.

        Args:
            x: rows as in training. Named columns may come in any order.

        Examples:
            >>> model.predict(x[:2])
            array([0, 0])
        """
        winners = [trace.winner for _, trace in self.traces(x)]
        return self.classes[self.memory.labels[np.concatenate(winners)]]

    def certify(
        self,
        x: Rows,
        *,
        bound: str = "chip",
        norm: str | None = None,
        memory_flips: bool = False,
        progress: bool = False,
    ) -> Certificates:
        """The class of each row, and a radius within which it is proven not to change.

        Args:
            x: as for `predict`.
            bound: "chip", which the core computes; the weaker "global"; or "tight".
            norm: the norm of the radii, if not the model's own.
            memory_flips: also prove how many flipped prototype bits each answer survives.
            progress: show a bar on stderr if the work is long.

        Examples:
            >>> model.certify(x[:2], norm="linf").radius > 0.01
            array([ True,  True])
        """
        model, rows = self.in_norm(norm), self.inputs.check(x)

        def work(batch: slice) -> tuple[dict[str, np.ndarray], int]:
            encoded = model.inputs.encode(rows[batch])
            trace = model.network.trace(encoded.codes)
            answers = model._answer(trace, bound)
            radius = model.inputs.radius(answers.radius, encoded, model.norm)
            part = {"prediction": self.classes[answers.label], "radius": radius, "gap": answers.gap}
            if self.quantizer.vsa == "bsc":
                part["flips"] = trace.need - 1
            if memory_flips:
                part["memory_flips"] = flips_survived(model.network, trace)
            return part, encoded.clipped

        most = model.network.batch
        least = most // 4 if bound == "tight" else most
        done = kernels.in_batches(work, len(rows), least, most, "certifying" if progress else None)
        parts, clipped = [part for part, _ in done], sum(count for _, count in done)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        columns["radius"] = over_recordings(columns["radius"], x, model.norm)
        return Certificates(norm=model.norm, bound=bound, clipped=clipped, **columns)

    def answer(self, codes: np.ndarray, bound: str = "chip") -> Answers:
        """What a core gives for these codes, bit for bit."""
        parts = [
            self._answer(self.network.trace(np.minimum(batch, self.inputs.top)), bound)
            for batch in self._batches(codes)
        ]
        columns = zip(*((part.label, part.gap, part.radius) for part in parts), strict=True)
        return Answers(*map(np.concatenate, columns))

    def traces(self, x: Rows) -> Iterator[tuple[Encoded, Trace]]:
        """Check `x`, then run it through the network a batch at a time."""
        for batch in self._batches(self.inputs.check(x)):
            encoded = self.inputs.encode(batch)
            yield encoded, self.network.trace(encoded.codes)

    def _batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        size = self.network.batch
        return (rows[start : start + size] for start in range(0, max(len(rows), 1), size))

    def _answer(self, trace: Trace, bound: str) -> Answers:
        require(bound in BOUNDS, f"the bound must be one of {', '.join(BOUNDS)}, not {bound!r}")
        if bound == "global":
            radius = self.certifier.global_radius(self.network, trace)
        else:
            radius = self.certifier.chip_radius(self.network, trace)
        if bound == "tight":
            tight = registry.load(registry.TIGHT)(self.network, trace, self.certifier.norm)
            radius = np.maximum(radius, tight)
        return Answers(self.memory.labels[trace.winner], np.minimum(trace.gap, GAP_MAX), radius)
