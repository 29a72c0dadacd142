"""`load`: a saved fit of either kind."""

import os

from eigenspike.files import saved
from eigenspike.fit import Fit
from eigenspike.principal import PCA
from eigenspike.tables.records import TableRecord


def load(path: str | os.PathLike[str]) -> Fit | PCA:
    """Open a `Fit` or a `PCA` that its `save` wrote. Nothing in the file is run.

    The result has everything but the input itself, so pass that again to `cleaned` or `covariance`.

    Example:
        >>> import eigenspike as es
        >>> es.denoise(es.Model([4]).sample(100, rng=0).matrix).save("fit.npz")
        >>> es.load("fit.npz").rank
        1
    """
    record = saved.load(path)
    return PCA(record) if isinstance(record, TableRecord) else Fit(record)
