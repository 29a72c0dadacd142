"""`pca` as a scikit-learn transformer."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from eigenspike.adapters.inputs import RandomState, seed_of, validated
from eigenspike.arrays import Array
from eigenspike.principal import PCA, pca
from eigenspike.tables.noise import TableKind
from eigenspike.tables.preparation import FEWEST_ROWS

if TYPE_CHECKING:
    from eigenspike.aliases import Entries


class SpikePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """PCA that finds its own number of components. It takes NaN and sparse input, and needs no scaler before it.

    `transform` gives a fitted row its own score, and corrects any other so that it lands where fitted rows do. At rank
    0 the output is one column of zeros, since later steps refuse an array with none.

    Parameters
    ----------
    n_components : int, optional
        By default, as many as stand out from the noise.
    kind, refine, false_alarm
        As for `eigenspike.pca`.
    random_state
        Its `rng`.

    Attributes
    ----------
    fit_ : PCA
        The whole result of `pca`, without the table.
    rank_ : int
    n_components_ : int
        The width of the output, which is at least 1.
    components_ : array of shape (n_components_, n_features)
        The loadings, as unit rows.
    mean_, scale_ : arrays of shape (n_features,)
        `inverse_transform(scores)` is `mean_ + scores @ components_ * scale_`.
    explained_variance_ : array of shape (n_components_,)
        The variance of each column of scores.

    Examples
    --------
    >>> import eigenspike as es
    >>> table = es.TableModel([4, 3], ratio=0.2).sample(200, rng=0).matrix
    >>> es.adapters.SpikePCA().fit_transform(table).shape
    (200, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kind: TableKind | Literal["auto"] = "auto",
        refine: bool = True,
        false_alarm: float = 0.01,
        random_state: RandomState = 0,
    ) -> None:
        self.n_components = n_components
        self.kind = kind
        self.refine = refine
        self.false_alarm = false_alarm
        self.random_state = random_state

    def fit(self, X: "Entries", y: object = None) -> Self:
        """Find the components of X, which is samples × variables, and return the estimator. `y` is ignored."""
        table = validated(self, X, reset=True, ensure_min_samples=FEWEST_ROWS)
        if isinstance(self.n_components, float | str):
            raise ValueError(
                f"n_components={self.n_components!r} is not a whole number. Leave it out to have it found."
            )
        record = pca(
            table, self.kind, self.n_components, self.refine, self.false_alarm, seed_of(self.random_state)
        ).record
        self.fit_, self.rank_ = PCA(record), record.rank
        self.components_ = _at_least_one_column(record.components.vectors).T
        self.n_components_ = self._n_features_out = len(self.components_)
        self.mean_, self.scale_ = self.fit_.means, self.fit_.scales
        self.explained_variance_ = _at_least_one_column(record.scores).var(axis=0, ddof=1)
        return self

    def fit_transform(self, X: "Entries", y: object = None) -> Array:
        """Fit X and return its scores, samples × `n_components_`. `y` is ignored."""
        return _at_least_one_column(self.fit(X).fit_.record.scores)

    def transform(self, X: "Entries") -> Array:
        """The scores of these samples, on the scale of the fitted ones."""
        check_is_fitted(self)
        return _at_least_one_column(np.asarray(self.fit_.transform(validated(self, X, reset=False))))

    def inverse_transform(self, X: "Entries") -> Array:
        """The denoised rows that have these scores. For counts they are at the average depth."""
        check_is_fitted(self)
        scores = check_array(X, dtype=np.float64)
        if scores.shape[1] != self.n_components_:
            raise ValueError(f"X has {scores.shape[1]} columns, and the fit has {self.n_components_} components.")
        return self.fit_.record.restored(scores[:, : self.rank_], np.ones(len(scores)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _at_least_one_column(values: Array) -> Array:
    return values.copy() if values.shape[1] else np.zeros((len(values), 1))
