"""`denoise` as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenspike.adapters.inputs import seed_of, validated
from eigenspike.arrays import Array
from eigenspike.fit import denoise


class SpikeEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Embed the rows of a precomputed symmetric matrix, in as many dimensions as stand out from its noise.

    `fit` takes the n × n matrix, and `transform` any rows against those same n columns. Fitted and new rows pass
    through one linear map, the Nyström extension, so that a later step sees both alike. Refinement is not linear, and
    is off by default: with it, the map uses the refined components, and `fit_.embedding()` has their own embedding.
    At rank 0 the output is one column of zeros, since later steps refuse an array with none.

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
        What `transform` multiplies rows by.
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        kind: Any = "auto",
        refine: bool = False,
        false_alarm: float = 0.01,
        random_state: Any = 0,
    ) -> None:
        self.rank = rank
        self.kind = kind
        self.refine = refine
        self.false_alarm = false_alarm
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        matrix, seed = validated(self, X, reset=True), seed_of(self.random_state)
        self.fit_ = denoise(
            matrix, kind=self.kind, rank=self.rank, refine=self.refine, false_alarm=self.false_alarm, rng=seed
        )
        self.rank_ = self.fit_.rank
        points = np.asarray(self.fit_.embedding()) if self.rank_ else np.zeros((matrix.shape[0], 1))
        # For eigenvectors this is v/eigenvalue. In general it makes the fitted rows' images agree with the embedding
        # along every component, in the inner product of the scaled matrix.
        dual = self.fit_.record.scaling[:, None] ** 2 * points
        self.projection_ = dual @ np.linalg.pinv(dual.T @ _product(matrix, dual), rtol=1e-15) @ (dual.T @ points)
        self._n_features_out = points.shape[1]
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return _product(validated(self, X, reset=False), self.projection_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _product(rows: Any, block: Array) -> Array:
    """Rows times a block. A row with missing entries is scaled up from the share of each column that it sees."""
    product: Array = np.asarray(rows @ block)
    for i in np.flatnonzero(np.isnan(product).any(axis=1)):
        row = rows[i] if isinstance(rows, np.ndarray) else rows[[i]].toarray()[0]
        seen = ~np.isnan(row)
        share = (block[seen] ** 2).sum(axis=0) / np.maximum((block**2).sum(axis=0), np.finfo(float).tiny)
        product[i] = np.divide(row[seen] @ block[seen], share, out=np.zeros_like(share), where=share > 0)
    return product
