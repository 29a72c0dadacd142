"""`denoise` as a scikit-learn transformer."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenspike.adapters.inputs import RandomState, seed_of, validated
from eigenspike.arrays import Array
from eigenspike.denoising.noise import MODELS, Covariance
from eigenspike.denoising.records import Denoised, Kind
from eigenspike.fit import denoise
from eigenspike.tables.projection import PROBES, fitted_places

if TYPE_CHECKING:
    from eigenspike.aliases import Entries

# Rows are the same if they agree to about four digits.
_SHARPNESS = 300.0


class SpikeEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Embed the rows of a precomputed symmetric matrix, in as many dimensions as stand out from its noise.

    `fit` takes the n × n matrix, and `transform` any rows against those same n columns. Rows pass through a linear
    map, the Nyström extension. A fitted row's own noise has pulled the components toward it and a new row's has not, so
    new rows are scaled up to land where fitted ones do. Refinement is not linear, and is off by default: with it, the
    map uses the refined components, and `fit_.embedding()` has their own embedding. At rank 0 the output is one column
    of zeros, since later steps refuse an array with none.

    Parameters
    ----------
    kind, rank, refine, false_alarm
        As for `eigenspike.denoise`.
    random_state
        Its `rng`.

    Attributes
    ----------
    fit_ : Fit
        The whole result of `denoise`.
    rank_ : int
    projection_ : array of shape (n, max(rank_, 1))
        What `transform` multiplies the fitted rows by.
    new_projection_ : array of the same shape
        What it multiplies any other row by.

    Examples
    --------
    >>> import eigenspike as es
    >>> matrix = es.Model([4, 3]).sample(100, rng=0).matrix
    >>> es.adapters.SpikeEmbedding().fit_transform(matrix).shape
    (100, 2)
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        kind: Kind | Literal["auto"] = "auto",
        refine: bool = False,
        false_alarm: float = 0.01,
        random_state: RandomState = 0,
    ) -> None:
        self.rank = rank
        self.kind = kind
        self.refine = refine
        self.false_alarm = false_alarm
        self.random_state = random_state

    def fit(self, X: "Entries", y: object = None) -> Self:
        """Denoise the symmetric n × n matrix X, and return the estimator. `y` is ignored."""
        matrix, seed = validated(self, X, reset=True), seed_of(self.random_state)
        self.fit_ = denoise(
            matrix, kind=self.kind, rank=self.rank, refine=self.refine, false_alarm=self.false_alarm, rng=seed
        )
        self.rank_ = self.fit_.rank
        points = np.asarray(self.fit_.embedding()) if self.rank_ else np.zeros((matrix.shape[0], 1))
        # For eigenvectors this is v/eigenvalue. In general it makes the fitted rows' images agree with the embedding
        # along every component, in the inner product of the scaled matrix.
        dual = self.fit_.record.scaling[:, None] ** 2 * points
        seen, along = dual.T @ _product(matrix, dual), dual.T @ points
        self.projection_ = dual @ np.linalg.pinv(seen, rtol=1e-15) @ along
        self.new_projection_ = self.projection_ * (_shortfalls(self.fit_.record, dual, seen) if self.rank_ else 1)
        probes = np.random.default_rng(0).standard_normal((len(points), PROBES))
        prints = _product(matrix, probes)
        self._probes, self._n_features_out = probes * _SHARPNESS / (prints.std() or 1.0), points.shape[1]
        self._fingerprints = _product(matrix, self._probes)
        return self

    def transform(self, X: "Entries") -> Array:
        """A point for each row of X, whose n columns are those of the fitted matrix."""
        check_is_fitted(self)
        rows = validated(self, X, reset=False)
        fitted = fitted_places(self._fingerprints, _product(rows, self._probes)) >= 0
        return np.where(fitted[:, None], _product(rows, self.projection_), _product(rows, self.new_projection_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _shortfalls(record: Denoised, dual: Array, seen: Array) -> Array:
    """For each component, the matrix's own size along it over the size that a new row sees.

    A new row sees only the strength. For a covariance, whose noise multiplies, that ratio is γ·H(γ).
    """
    found, shortfalls = record.components.weights != 0, np.ones(record.rank)
    parts = record.components.select(found)
    if MODELS[record.kind] is not Covariance:
        signal = (dual[:, found].T @ parts.vectors) ** 2 @ parts.strengths
        shortfalls[found] = np.maximum(seen.diagonal()[found] / np.where(signal != 0, signal, np.inf), 1)
    elif record.bulk.variance:
        shortfalls[found] = parts.eigenvalues * record.bulk.hilbert(parts.eigenvalues)
    return shortfalls


def _product(rows: Any, block: Array) -> Array:
    """Rows times a block. A row with missing entries is scaled up from the share of each column that it sees."""
    product: Array = np.asarray(rows @ block)
    for i in np.flatnonzero(np.isnan(product).any(axis=1)):
        row = rows[i] if isinstance(rows, np.ndarray) else rows[[i]].toarray()[0]
        seen = ~np.isnan(row)
        share = (block[seen] ** 2).sum(axis=0) / np.maximum((block**2).sum(axis=0), np.finfo(float).tiny)
        product[i] = np.divide(row[seen] @ block[seen], share, out=np.zeros_like(share), where=share > 0)
    return product
