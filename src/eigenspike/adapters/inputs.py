"""What every estimator does with scikit-learn's arguments."""

from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import validate_data

from eigenspike.arrays import Seed

RandomState: TypeAlias = Seed | np.random.RandomState


def seed_of(random_state: RandomState) -> Seed:
    """scikit-learn's `random_state` as an `rng`."""
    return random_state.randint(2**31) if isinstance(random_state, np.random.RandomState) else random_state


def validated(estimator: Any, X: Any, reset: bool, **limits: Any) -> Any:
    """X as a dense or CSR array of floats, in which NaN means missing. `reset` records its columns on the estimator."""
    floats = [np.float64, np.float32]
    return validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=floats, ensure_all_finite="allow-nan", **limits
    )
