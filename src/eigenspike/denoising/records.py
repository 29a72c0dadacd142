"""The plain records that denoising takes and gives."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from eigenspike.arrays import Array, Indices, Mask, Seed

Kind: TypeAlias = Literal["additive", "covariance", "counts"]
Labels: TypeAlias = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Labelled:
    """A matrix with a name for each row, or without. A PLINK or GCTA name is a pair: family and individual."""

    values: Any
    labels: Labels | None = None


@dataclass(frozen=True)
class Settings:
    """The options of `denoise` that its steps share."""

    kind: Kind | Literal["auto"] = "auto"
    rank: int | None = None
    false_alarm: float = 0.01
    rng: Seed = 0
    refine: bool = True
    known_edge: float | None = None  # where the noise ends at most, if its variance is known


@dataclass(frozen=True, eq=False)
class Bulk:
    """The noise's spectrum as a discrete law: every bulk eigenvalue, or Lanczos quadrature's nodes."""

    nodes: Array
    masses: Array
    lower_edge: float
    upper_edge: float

    @property
    def mean(self) -> float:
        return float(self.masses @ self.nodes)

    @property
    def variance(self) -> float:
        return float(self.masses @ (self.nodes - self.mean) ** 2)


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
        rows = {name: getattr(self, name)[chosen] for name in ("refined", "spectral_overlaps", "priors")}
        return replace(self, deviations=self.deviations[:, chosen], **rows)


@dataclass(frozen=True, eq=False)
class WildEntries:
    """Entries far beyond the noise, held out of the fit. Each is listed once, with row ≥ column."""

    rows: Indices
    columns: Indices
    values: Array


NO_WILD_ENTRIES = WildEntries(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Denoised:
    """Everything learnt from a matrix, without the matrix."""

    kind: Kind
    verdict: str  # a key of `verdict.ADVICE`
    false_alarm: float
    labels: Labels | None
    components: Components
    relative_error: float  # over the components found
    bulk: Bulk
    scaling: Array  # the bulk is that of sᵢYᵢⱼsⱼ: ones, but for counts and uneven variances, and 0 for a row left out
    missing: float  # the share of entries that are NaN
    wild: WildEntries
    refinement: Refinement | None
    fingerprint: Array  # tells the fitted matrix from any other

    @property
    def n(self) -> int:
        return len(self.components.vectors)

    @property
    def rank(self) -> int:
        return len(self.components.weights)
