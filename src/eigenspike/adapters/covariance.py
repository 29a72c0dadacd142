"""The covariance estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.linalg
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted

from eigenspike.adapters.inputs import RandomState, seed_of, validated
from eigenspike.arrays import Array
from eigenspike.cleaning.gaps import patterns
from eigenspike.cleaning.samples import Estimate, covariance_of_samples

if TYPE_CHECKING:
    from eigenspike.aliases import Entries


class SpikeCovariance(EmpiricalCovariance):  # type: ignore[misc]
    """A positive definite covariance, blended from several estimates by their error on held-out rows.

    It takes NaN, heavy tails, mixed units, and more variables than samples. Rows are held out in runs, so leave a
    time series in its order.

    Parameters
    ----------
    store_precision
        Whether `fit` also inverts the covariance.
    assume_centered
        Whether the mean is known to be zero.
    random_state
        Seeds the draws that fill the gaps.

    Attributes
    ----------
    location_ : array of shape (n_features,)
    covariance_, precision_ : arrays of shape (n_features, n_features)
    error_ : float
        The correlation's squared distance to that of as many new samples, over the raw correlation's.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenspike.adapters import SpikeCovariance
    >>> table = np.random.default_rng(0).standard_normal((30, 50))
    >>> table[:10, 0] = np.nan
    >>> bool(np.linalg.eigvalsh(SpikeCovariance().fit(table).covariance_)[0] > 0.1)
    True

    References
    ----------
    Ledoit and Wolf 2022, for quadratic-inverse shrinkage, which is one of the estimates.
    """

    def __init__(
        self, *, store_precision: bool = True, assume_centered: bool = False, random_state: RandomState = 0
    ) -> None:
        super().__init__(store_precision=store_precision, assume_centered=assume_centered)
        self.random_state = random_state

    def fit(self, X: "Entries", y: object = None) -> Self:
        """Estimate the covariance of X, which is samples × variables, and return the estimator. `y` is ignored."""
        table = self._table(X, reset=True, ensure_min_samples=2)
        estimate = covariance_of_samples(table, seed_of(self.random_state), centre=not self.assume_centered)
        self.location_, self.covariance_, self.error_ = estimate.location, estimate.covariance, estimate.error
        self.precision_ = estimate.precision() if self.store_precision else None
        return self

    def get_precision(self) -> Array:
        """The inverse of `covariance_`, whether or not it was stored."""
        check_is_fitted(self)
        stored = self.precision_
        return Estimate(self.location_, self.covariance_, self.error_).precision() if stored is None else stored

    def mahalanobis(self, X: "Entries") -> Array:
        """Each row's squared distance from the mean, over the variables that it has."""
        return self._distances_and_volumes(X)[0]

    def score(self, X_test: "Entries", y: object = None) -> float:
        """The mean Gaussian log-likelihood of the rows, each over the variables that it has."""
        return -float(np.mean(np.add(*self._distances_and_volumes(X_test)))) / 2

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _distances_and_volumes(self, X: "Entries") -> tuple[Array, Array]:
        """The two terms of each row's deviance: its distance, and log det(2πΣ)."""
        check_is_fitted(self)
        rows = self._table(X, reset=False) - self.location_
        distances, volumes = np.zeros(len(rows)), np.zeros(len(rows))
        for seen, some in patterns(~np.isnan(rows)):
            factor = np.linalg.cholesky(self.covariance_[np.ix_(seen, seen)])
            whitened = scipy.linalg.solve_triangular(factor, rows[np.ix_(some, seen)].T, lower=True)
            distances[some] = np.sum(whitened**2, axis=0)
            volumes[some] = np.sum(np.log(2 * np.pi) + 2 * np.log(factor.diagonal()))
        return distances, volumes

    def _table(self, X: "Entries", reset: bool, **limits: Any) -> Array:
        table = validated(self, X, reset, **limits)
        return np.asarray(table if isinstance(table, np.ndarray) else table.toarray(), dtype=np.float64)
