"""`load`: a saved fit of either kind."""

import os
from typing import Any

from eigenspike.files import saved
from eigenspike.fit import Fit
from eigenspike.principal import PCA
from eigenspike.tables.records import TableRecord


def load(path: str | os.PathLike[str]) -> Any:
    """Open a `Fit` or a `PCA` that its `save` wrote. Nothing in the file is run."""
    record = saved.load(path)
    return PCA(record) if isinstance(record, TableRecord) else Fit(record)
