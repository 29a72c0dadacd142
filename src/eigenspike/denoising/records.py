"""The plain records that denoising takes and gives."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from eigenspike.arrays import Array, Indices, Mask, Seed
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Labels
from eigenspike.laws import Empirical
from eigenspike.linalg.operator import LowRank
from eigenspike.theory.from_data import shrinkage_error

Kind: TypeAlias = Literal["additive", "covariance", "counts"]
_BY_COMPONENT = ("refined", "spectral_overlaps", "priors")


@dataclass(frozen=True)
class Settings:
    """The options of `denoise` that its steps share."""

    kind: Kind | Literal["auto"] = "auto"
    rank: int | None = None
    false_alarm: float = 0.01
    rng: Seed = 0
    refine: bool = True
    n_samples: float | None = None
    noise_level: float | None = None


@dataclass(eq=False, repr=False)
class Bulk(Empirical):
    """The noise's law: every bulk eigenvalue, or Lanczos quadrature's nodes. With no noise it is a single value."""

    nodes: Array
    masses: Array
    lower_edge: float
    upper_edge: float

    def __post_init__(self) -> None:
        if np.ptp(self.nodes):
            super().__init__(self.nodes, self.masses)
        else:
            self.mean, self.variance = float(self.nodes[0]), 0.0

    def __repr__(self) -> str:
        return f"Bulk(on [{self.lower_edge:.4g}, {self.upper_edge:.4g}], variance {self.variance:.4g})"


@dataclass(frozen=True, eq=False)
class Components:
    """The signal, a column or an entry for each component, by falling |strength|."""

    vectors: Array  # n × rank, unit columns
    eigenvalues: Array  # on the bulk's scale
    strengths: Array
    weights: Array
    overlaps: Array
    p_values: Array

    def select(self, chosen: Indices | Mask) -> "Components":
        return Components(*(getattr(self, field.name)[..., chosen] for field in fields(self)))

    def joined(self, other: "Components") -> "Components":
        parts = ([getattr(each, field.name) for each in (self, other)] for field in fields(self))
        return Components(*(np.concatenate(pair, axis=-1) for pair in parts))

    @property
    def support(self) -> Array:
        """How many rows each rests on."""
        return np.asarray(1 / np.sum(self.vectors**4, axis=0))

    def error(self, weights: Array | None = None) -> float:
        """The expected ‖X − X̂‖² over these components, with their own weights or others."""
        return shrinkage_error(self.strengths, self.overlaps, self.weights if weights is None else weights)

    @property
    def relative_error(self) -> float:
        """That over ‖X‖². With no component it is 0."""
        return self.error() / (float(np.sum(self.strengths**2)) or 1.0)

    def by_strength(self) -> Indices:
        """The order of falling |strength|, which rescaling or unmixing can disturb."""
        return np.argsort(-np.abs(self.strengths), kind="stable")


@dataclass(frozen=True, eq=False)
class Refinement:
    """What refinement did to each component."""

    refined: Mask
    spectral_overlaps: Array
    spectral_error: float  # the relative error before refinement
    deviations: Array  # n × rank: each entry's posterior standard deviation, on the scale of a unit column
    priors: Array  # rank × parts × (mass, mean, variance): the law of √n·entry, padded with parts of mass 0
    information: float  # Fisher information of the noise's entries over a Gaussian's; 1 if no score was applied

    def select(self, chosen: Indices) -> "Refinement":
        rows = {name: getattr(self, name)[chosen] for name in _BY_COMPONENT}
        return replace(self, deviations=self.deviations[:, chosen], **rows)

    def joined(self, other: "Refinement") -> "Refinement":
        rows: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _BY_COMPONENT
        }
        return replace(self, deviations=np.hstack([self.deviations, other.deviations]), **rows)


@dataclass(frozen=True, eq=False)
class WildEntries:
    """Entries far beyond the noise, held out of the fit. Each is listed once, with row ≥ column."""

    rows: Indices
    columns: Indices
    values: Array


@dataclass(frozen=True, eq=False)
class OfNetwork:
    """What was worked out from a network's edges, and cannot be from its components."""

    embedding: Array | None = None  # n × rank, if averaging along the edges changed it
    communities: Indices | None = None  # in a saved fit, which has no edges to find them from


@dataclass(frozen=True, eq=False)
class Denoised:
    """Everything learnt from a matrix, without the matrix."""

    kind: Kind
    verdict: Verdict
    false_alarm: float
    labels: Labels | None
    components: Components
    relative_error: float  # over the components found
    bulk: Bulk
    scaling: Array  # the bulk is that of sᵢYᵢⱼsⱼ: ones if the noise was even as it came, and 0 for an empty row
    missing: float  # the share of entries that are NaN
    wild: WildEntries
    refinement: Refinement | None
    fingerprint: Array  # tells the fitted matrix from any other
    n_samples: float | None = None  # as the user gave them
    noise_level: float | None = None
    notes: tuple[str, ...] = ()  # on how the file was read
    held_out_error: float | None = None  # what `validate()` gave, once a summary or a save has asked for it
    network: OfNetwork | None = None  # if the matrix was fitted as a network
    file: str | None = None  # the name of the file that it was read from

    @property
    def n(self) -> int:
        return len(self.components.vectors)

    @property
    def rank(self) -> int:
        return len(self.components.weights)

    @property
    def signal(self) -> LowRank:
        return LowRank(self.components.vectors, self.components.weights)

    @property
    def embedding(self) -> Array:
        if self.network and self.network.embedding is not None:
            return self.network.embedding
        return np.asarray(self.components.vectors * np.sqrt(self.lengths))

    @property
    def lengths(self) -> Array:
        """The squared length of each column of the embedding, which is never 0."""
        sizes = np.abs(self.components.weights)
        scaled = np.sum((self.components.vectors * self.scaling[:, None]) ** 2, axis=0)
        threshold = np.sqrt(self.bulk.variance) / np.where(scaled > 0, scaled, np.inf)
        weakest = sizes[sizes > 0].min(initial=np.inf)
        spare = np.minimum(np.where(threshold > 0, threshold, np.inf), weakest)
        return np.where(sizes > 0, sizes, np.where(np.isfinite(spare), spare, 1.0))
