"""The types of what the public functions take and give. It is for type checkers: import it under TYPE_CHECKING."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix
from scipy.sparse.linalg import LinearOperator

from eigenspike.arrays import Array, Indices
from eigenspike.labelled import Labelled, Table


class Graph(Protocol):
    """A NetworkX or igraph graph."""

    def is_directed(self) -> bool: ...


class AnnData(Protocol):
    """A table as the anndata library holds it."""

    @property
    def obs_names(self) -> Iterable[Hashable]: ...


class DaskClient(Protocol):
    """A client of Dask's distributed scheduler."""

    def get_executor(self) -> object: ...


# ArrayLike covers mapped files, Dask arrays and PyTorch tensors.
Entries: TypeAlias = "ArrayLike | pd.DataFrame | sparray[Any, Any] | spmatrix[Any]"
MatrixLike: TypeAlias = "Entries | LinearOperator[Any] | Graph | Labelled"
TableLike: TypeAlias = "Entries | AnnData | Graph | Labelled | Table"
RowKeys: TypeAlias = Hashable | Iterable[Hashable] | ArrayLike
GroupsLike: TypeAlias = Iterable[Hashable] | Mapping[Any, Hashable]

# The second of each if the input had labels.
ArrayOrFrame: TypeAlias = Array | pd.DataFrame
IndicesOrSeries: TypeAlias = "Indices | pd.Series[int]"
