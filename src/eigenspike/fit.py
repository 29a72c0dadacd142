"""`denoise`, and the fit that it returns."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from eigenspike.arrays import Array, Indices, Mask, Seed
from eigenspike.cleaning.lookup import paired
from eigenspike.denoising.pipeline import denoise_matrix
from eigenspike.denoising.records import Denoised, Kind, Settings
from eigenspike.denoising.verdict import ADVICE
from eigenspike.display import summary
from eigenspike.labelled import Labelled, Labels, Table, component_names
from eigenspike.linalg.matrices import as_stored, labels_of
from eigenspike.linalg.operator import require_dense
from eigenspike.linalg.stored import Stored
from eigenspike.networks.graphs import adjacency, is_graph
from eigenspike.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from eigenspike.aliases import ArrayOrFrame, GroupsLike, IndicesOrSeries, MatrixLike, RowKeys
    from eigenspike.cleaning.result import Cleaning
    from eigenspike.model import Model

# Beyond this many rows, a summary does not wait for communities, nor a report's picture for cleaned entries.
_QUICK_ROWS = 20_000


def denoise(
    matrix: "MatrixLike",
    kind: Kind | Literal["auto"] = "auto",
    rank: int | None = None,
    refine: bool = True,
    false_alarm: float = 0.01,
    rng: Seed = 0,
    *,
    n_samples: float | None = None,
    noise_level: float | None = None,
) -> "Fit":
    """Find the low-rank signal in a noisy symmetric matrix.

    Args:
        matrix: An array, DataFrame, SciPy sparse matrix, LinearOperator, memmap, Dask array or PyTorch tensor, a
            NetworkX or igraph graph, or what `read` returns. NaN means missing. It is never changed.
        kind: How noise enters: "additive", "covariance", or "counts", which includes networks. By default the
            matrix decides.
        rank: How many components to return. By default, as many as stand out from the noise.
        refine: Whether to learn the components' priors and the law of the noise's entries, where that helps.
        false_alarm: The accepted chance of finding a component in pure noise.
        rng: The seed of the random start vectors and samples.
        n_samples: How many independent samples are behind a covariance, if you know.
        noise_level: The standard deviation of an entry's additive noise, if you know.

    Returns:
        A `Fit`. Print it for a summary. It has the `rank`, the `components`, a `verdict` on how far to trust them,
        the `cleaned()` matrix and the rows' `communities()`.

    Raises:
        ValueError: If the matrix is not square and symmetric, or has infinite entries. For a table, use `pca`.

    Example:
        >>> import eigenspike as es
        >>> draw = es.Model(powers=[4, -3]).sample(200, rng=0)
        >>> fit = es.denoise(draw.matrix)
        >>> print(fit.rank, fit.verdict, fit.strengths.round())
        2 clear [ 4. -3.]

    References:
        Benaych-Georges and Nadakuditi, for an outlier's strength and overlap. Zhong, Su and Fan's EB-PCA, for learned
        priors. Saade, Krzakala and Zdeborová 2014, for a network's Bethe Hessian.
    """
    stored, labels = _unpack(matrix)
    settings = Settings(kind, rank, false_alarm, rng, refine, n_samples, noise_level)
    if isinstance(matrix, Labelled) and matrix.table:
        from eigenspike.tables.correlation import denoise_correlation

        record = denoise_correlation(stored, matrix.table, labels, settings)
    else:
        record = denoise_matrix(stored, labels, settings)
    if isinstance(matrix, Labelled):
        return Fit(replace(record, notes=matrix.notes, file=matrix.file), stored, table=matrix.table)
    return Fit(record, stored, _index_of(matrix))


class Fit(Result[Denoised]):
    """The signal in a matrix, and how far to trust it. `denoise` and `load` make one.

    Components come by falling |strength|. Whatever has a row for each row of the matrix is a DataFrame if the matrix
    had labels, and otherwise an array. The methods' examples continue from this one.

    Example:
        >>> import numpy as np, eigenspike as es
        >>> model = es.Model(powers=[4, 3], prior=es.priors.Rademacher())
        >>> draw = model.sample(200, rng=0)
        >>> fit = es.denoise(draw.matrix)
        >>> fit.components.shape
        (200, 2)
    """

    def __init__(
        self,
        record: Denoised,
        matrix: Stored | None = None,
        index: "pd.Index[Any] | None" = None,
        table: Table | None = None,
    ) -> None:
        self.record, self._matrix, self._index, self._table = record, matrix, index, table
        self._cached: Cleaning | None = None

    @property
    def kind(self) -> Kind:
        """How noise enters the matrix: "additive", "covariance" or "counts", which includes networks."""
        return self.record.kind

    @property
    def components(self) -> "ArrayOrFrame":
        """n × rank, with unit columns, by falling |strength|."""
        return self._by_component(self.record.components.vectors)

    @property
    def overlaps(self) -> Array:
        """Each component's squared cosine with the truth."""
        return self.record.components.overlaps.copy()

    @property
    def advice(self) -> str:
        """The verdict as a sentence on what to do."""
        return ADVICE[self.verdict]

    @property
    def refined(self) -> Mask:
        """Whether each component was refined."""
        refinement = self.record.refinement
        return np.zeros(self.rank, bool) if refinement is None else refinement.refined.copy()

    @property
    def deviations(self) -> "ArrayOrFrame":
        """n × rank: the posterior standard deviation of each entry of the true unit components."""
        if self.record.refinement is not None:
            return self._by_component(self.record.refinement.deviations)
        return self._by_component(np.tile(np.sqrt((1 - self.overlaps) / self.record.n), (self.record.n, 1)))

    @property
    def wild_entries(self) -> "pd.DataFrame":
        """Entries far beyond the noise, such as close relatives. They are left out of the components."""
        import pandas as pd

        wild, names = self.record.wild, self.record.labels or range(self.record.n)
        rows, columns = ([names[place] for place in places] for places in (wild.rows, wild.columns))
        return pd.DataFrame({"row": rows, "column": columns, "value": wild.values})

    @property
    def model(self) -> "Model":
        """An additive fit as a model with snr=1, for `predict` and `simulate`."""
        from eigenspike.denoising.price import as_model

        return as_model(self.record)

    def to_dense(self) -> "ArrayOrFrame":
        """The n × n low-rank signal, Σ weight·vvᵀ, in the input's units. On real data, prefer `cleaned()`.

        Example:
            >>> print(np.linalg.matrix_rank(fit.to_dense()))
            2
        """
        return self._square(self.record.signal.to_dense())

    def embedding(self) -> "ArrayOrFrame":
        """n × rank, ready for clustering: each component times √|weight|.

        A component that was asked for but lies in the noise has no weight. It is as long as the weakest that has, or
        as one at the threshold if that is shorter. In a clustered network, each row's direction is then averaged
        along the edges.

        Example:
            >>> fit.embedding().shape
            (200, 2)
        """
        return self._by_component(self.record.embedding)

    def communities(self, count: int | None = None, matrix: "MatrixLike | None" = None) -> "IndicesOrSeries":
        """A group for each row: a network's communities, a kinship's populations or a correlation's sectors.

        A network's are improved on its edges by belief propagation (Decelle, Krzakala, Moore and Zdeborová 2011). A
        random graph has one, and each of a bipartite graph's holds nodes from both sides.

        Args:
            count: How many groups to make. By default, as many as the data supports.
            matrix: The matrix that was fitted, for a loaded fit of a network that is given a count.

        Returns:
            Integers from 0, by falling size of group; a Series if the matrix had labels. A row that no component
            reaches, such as an isolated node, is in group 0.

        Example:
            >>> import numpy as np, eigenspike as es
            >>> cliques = np.kron(np.eye(2), np.ones((8, 8))) - np.eye(16)
            >>> es.denoise(cliques).communities().tolist()
            [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1]
        """
        from eigenspike.denoising.groups import groups_of

        network = self.record.network
        if network and network.communities is not None and count is None:
            groups = network.communities
        else:
            groups = groups_of(self.record, self._fitted(matrix)[0] if network else None, count)
            if network and count is None:
                self.record = replace(self.record, network=replace(network, communities=groups))
        table = self._labelled(groups[:, None].copy(), ["community"])
        column: IndicesOrSeries = table[:, 0] if self.record.labels is None else table["community"]
        return column

    def cleaned(self, matrix: "MatrixLike | None" = None) -> "ArrayOrFrame":
        """The best estimate of the whole matrix: a blend of several, weighted by their error on held-out noise.

        Args:
            matrix: The matrix that was fitted. Only a loaded fit needs it.

        Returns:
            An n × n matrix in the input's units. Gaps are filled, and a covariance comes back positive definite.

        Example:
            >>> print(np.linalg.norm(fit.cleaned() - draw.signal) < np.linalg.norm(draw.matrix - draw.signal) / 5)
            True
        """
        require_dense(self.record.n, copies=2)
        return self._square(self._cleaning(matrix).matrix.to_dense())

    def cleaned_blocks(self, matrix: "MatrixLike | None" = None) -> Iterator[Array]:
        """The rows of `cleaned()` in order, a few at a time, for a matrix too large to hold.

        A loaded fit needs the `matrix` again.

        Example:
            >>> sum(len(block) for block in fit.cleaned_blocks())
            200
        """
        return (block for _, block in self._cleaning(matrix).matrix.blocks())

    def entries(self, rows: "RowKeys", columns: "RowKeys", matrix: "MatrixLike | None" = None) -> Array | float:
        """Some entries of `cleaned()`, at any size.

        Args:
            rows, columns: Labels if the matrix had them, and otherwise positions. They are paired as NumPy pairs
                them: two lists give an entry for each pair, and `np.ix_(rows, columns)` gives a block.
            matrix: The matrix that was fitted, for a loaded fit.

        Returns:
            An array of the shape that the two broadcast to, or a number for a single pair.

        Example:
            >>> fit.entries([0, 1], [5, 6]).shape, fit.entries(*np.ix_([0, 1], [5, 6, 7])).shape
            ((2,), (2, 3))
        """
        first, second = paired(rows, columns, self.record.labels, self.record.n)
        cleaning = self._cached if matrix is None and self._cached else self._cleaning(matrix)
        return cleaning.matrix.entries(first.ravel(), second.ravel()).reshape(first.shape)[()]

    def validate(self, replicate: "MatrixLike | None" = None, matrix: "MatrixLike | None" = None) -> float:
        """The squared distance from `cleaned()` to an independent copy, off the diagonal, over the raw matrix's.

        Below 1 is a gain, and against a copy as noisy as the matrix the truth itself scores ½.

        Args:
            replicate: The copy, whose rows are matched by label. Without one, the measure is estimated by holding
                out part of the matrix's own noise.
            matrix: The matrix that was fitted, for a loaded fit.

        Example:
            >>> print(f"{fit.validate():.1f}")
            0.5
        """
        from eigenspike.cleaning.validation import replicate_error

        if replicate is None:
            saved_error = self.record.held_out_error if matrix is None else None
            return self._cleaning(matrix).error if saved_error is None else saved_error
        cleaned, (other, labels) = self._cleaning(matrix).matrix, _unpack(replicate)
        return replicate_error(cleaned, self._given(matrix)[0], other, (self.record.labels, labels))

    def summary(self) -> str:
        """What was found, how far to trust it and what to do next, and then a line for each component. It is the repr.

        Example:
            >>> fit.summary().splitlines()[0]
            'Rank 2 in a 200 × 200 matrix.'
        """
        return summary.text(self._validated())

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the spectrum, its noise edges and the components kept, on `ax` or a new figure. Return the figure.

        Example:
            >>> fit.plot().savefig("spectrum.png")
        """
        from eigenspike.display import plots

        return plots.spectrum(self.record, ax)

    def plot_priors(self) -> "Figure":
        """Draw the law learned for each refined component's entries, and return the figure.

        Example:
            >>> fit.plot_priors().savefig("priors.png")
        """
        from eigenspike.display import plots

        return plots.priors(self.record)

    def _repr_html_(self) -> str:
        return summary.html(self._validated())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached": None}

    def _errors_of_guesses(self) -> dict[str, float]:
        from eigenspike.denoising.price import errors_of_guesses

        return errors_of_guesses(self.record)

    def _page(self, groups: "GroupsLike | None") -> str:
        from eigenspike.denoising.groups import in_row_order
        from eigenspike.display import report

        colours = (
            np.asarray(self.communities()).tolist()
            if groups is None
            else in_row_order(groups, self.record.labels, self.record.n)
        )
        record = self._validated()
        # `_validated` has cleaned the matrix if that is quick, and if it is still the one that was fitted.
        matrix = self._matrix if self._cached else None
        cleaned = self._cached.matrix.entries if self._cached and record.n <= _QUICK_ROWS else None
        comparison = report.compare(record, colours, matrix, cleaned)
        return report.page(record, self.embedding(), self.price(), colours, comparison)

    def _to_save(self) -> Denoised:
        if self.record.network:
            self.communities()  # They are found from the edges, which a loaded fit lacks.
        return self._validated()

    def _given(self, matrix: Any) -> tuple[Stored, Table | None]:
        if matrix is not None:
            return _unpack(matrix)[0], matrix.table if isinstance(matrix, Labelled) else None
        if self._matrix is None:
            raise ValueError("A saved fit does not hold its matrix. Pass it again, as in fit.cleaned(matrix).")
        return self._matrix, self._table

    def _fitted(self, matrix: Any) -> tuple[Stored, Table | None]:
        from eigenspike.cleaning.validation import was_fitted

        stored, table = self._given(matrix)
        if not was_fitted(self.record, stored):
            raise ValueError(
                "This is not the matrix that was fitted: its size, order or entries differ, or it has been changed "
                "since. Pass the original, or denoise this one."
            )
        return stored, table

    def _cleaning(self, matrix: Any) -> "Cleaning":
        from eigenspike.cleaning.pipeline import clean

        stored, table = self._fitted(matrix)
        if matrix is not None:
            return clean(self.record, stored, table)
        self._cached = self._cached or clean(self.record, stored, table)
        return self._cached

    def _validated(self) -> Denoised:
        """The record, with the held-out error and a network's communities if they are quick to find."""
        if self.record.held_out_error is None and self._matrix is not None:
            from eigenspike.cleaning.pipeline import clean, is_quick
            from eigenspike.cleaning.validation import was_fitted

            if not self._cached and is_quick(self._matrix) and was_fitted(self.record, self._matrix):
                self._cached = clean(self.record, self._matrix, self._table)
            if self._cached:
                self.record = replace(self.record, held_out_error=self._cached.error)
                if self.record.network and self.record.n <= _QUICK_ROWS and was_fitted(self.record, self._matrix):
                    self.communities()
        return self.record

    def _by_component(self, values: Array) -> "ArrayOrFrame":
        table: ArrayOrFrame = self._labelled(values.copy(), component_names(self.rank))
        return table

    def _square(self, values: Array) -> "ArrayOrFrame":
        table: ArrayOrFrame = self._labelled(values, None)
        return table

    def _labelled(self, values: Array | Indices, columns: list[str] | None) -> Any:
        if self.record.labels is None:
            return values
        import pandas as pd

        index = pd.Index(self.record.labels) if self._index is None else self._index
        return pd.DataFrame(values, index, index if columns is None else columns, copy=False)


def _unpack(matrix: Any) -> tuple[Stored, Labels | None]:
    matrix = adjacency(matrix) if is_graph(matrix) else matrix
    if isinstance(matrix, Labelled):
        return as_stored(matrix.values), matrix.labels
    return as_stored(matrix), labels_of(matrix)


def _index_of(matrix: Any) -> "pd.Index[Any] | None":
    return matrix.index if "pandas" in sys.modules and isinstance(matrix, sys.modules["pandas"].DataFrame) else None
