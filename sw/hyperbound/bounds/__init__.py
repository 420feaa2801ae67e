"""Certified radii, in fixed point and in input codes. docs/proofs/ holds the proofs."""

from typing import ClassVar, Protocol

import numpy as np

from ..base import registry
from ..network import Network, Trace

BOUNDS = ("global", "chip", "tight")


class Certifier(Protocol):
    """The integer constants that a core loads to certify in one norm, and their arithmetic."""

    kind: ClassVar[str]

    @property
    def norm(self) -> str: ...

    @classmethod
    def derive(cls, network: Network, norm: str, codes: np.ndarray | None) -> "Certifier":
        """Typical `codes` may make the bound tighter; any leave it sound."""

    def in_norm(self, network: Network, norm: str) -> "Certifier":
        """The constants for another norm, from these and exact integer arithmetic."""

    def check(self, network: Network) -> None:
        """Refuse constants that cannot be this network's."""

    def global_radius(self, network: Network, trace: Trace) -> np.ndarray: ...

    def chip_radius(self, network: Network, trace: Trace) -> np.ndarray: ...


def derive_certifier(
    network: Network, norm: str, codes: np.ndarray | None = None, kind: str | None = None
) -> Certifier:
    """The constants of this `kind` of certifier, or of the encoder's default."""
    network.front.check_norm(norm)
    kind = registry.certifier(network.front.kind, network.quantizer.vsa, kind, len(network.memory))
    return registry.load(registry.CERTIFIERS[kind].constants).derive(network, norm, codes)


def rederive_certifier(network: Network, old: Certifier) -> Certifier:
    """New constants in the norm of `old`. They keep its kind if they can, as a core fixes that."""
    kinds = registry.encoder(network.front.kind).certifiers.get(network.quantizer.vsa, ())
    return derive_certifier(network, old.norm, kind=old.kind if old.kind in kinds else None)
