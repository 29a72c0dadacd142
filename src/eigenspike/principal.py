"""`pca`, and the result that it returns."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, cast

from eigenspike.arrays import Array, Mask, Seed
from eigenspike.denoising.records import Settings
from eigenspike.display import table_summary
from eigenspike.labelled import Labels, component_names
from eigenspike.limits import require_memory
from eigenspike.linalg.matrices import library_of
from eigenspike.linalg.rows import runs
from eigenspike.result import Result
from eigenspike.tables.intake import as_table
from eigenspike.tables.new_rows import scores_of
from eigenspike.tables.noise import TableKind
from eigenspike.tables.pipeline import fit_table
from eigenspike.tables.records import TableRecord
from eigenspike.tables.sources import Source

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from eigenspike.aliases import ArrayOrFrame, TableLike
    from eigenspike.cleaning.samples import Estimate


def pca(
    table: "TableLike",
    kind: TableKind | Literal["auto"] = "auto",
    rank: int | None = None,
    refine: bool = True,
    false_alarm: float = 0.01,
    rng: Seed = 0,
) -> "PCA":
    """Find the principal components of a table that stand out from its noise.

    Rows and columns are first scaled until the noise is even, so the rank does not turn on units or on a few loud
    samples. Each component is then shrunk (Benaych-Georges and Nadakuditi 2012), and refined under a prior that is
    learned for each side (as in Zhong, Su and Fan's EB-PCA).

    Args:
        table: Samples in rows and variables in columns: an array, DataFrame, SciPy sparse matrix, memmap, Dask array
            or AnnData, or what `read_table` returns. NaN means missing. It is never changed.
        kind: What the entries are: "measurements", raw "counts" or "genotypes". By default their variance decides.
        rank: How many components to return. By default, as many as stand out from the noise.
        refine: Whether to learn the priors of the scores and of the loadings, where that helps.
        false_alarm: The accepted chance of finding a component in pure noise.
        rng: The seed of the random start vectors and samples.

    Returns:
        A `PCA`, with `scores`, `loadings`, a `verdict`, and `transform` for new rows.

    Example:
        >>> import numpy as np, eigenspike as es
        >>> rng = np.random.default_rng(0)
        >>> table = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 40)) + rng.normal(size=(500, 40))
        >>> es.pca(table).scores.shape
        (500, 2)
    """
    given = as_table(table)
    record = fit_table(given, kind, Settings(rank=rank, false_alarm=false_alarm, rng=rng, refine=refine))
    return PCA(record, given.values, _axes(table, given.columns))


class PCA(Result[TableRecord]):
    """The signal in a table, and how far to trust it. Tables come as DataFrames if the input had labels.

    Scores, loadings and strengths are those of the table with each column divided by its entry in `scales`.

    `pca` and `load` make one. The methods' examples continue from this one.

    Example:
        >>> import numpy as np, eigenspike as es
        >>> rng = np.random.default_rng(0)
        >>> table = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 40)) + rng.normal(size=(300, 40))
        >>> fit = es.pca(table[:250])
        >>> fit.scores.shape, fit.loadings.shape
        ((250, 2), (40, 2))
    """

    def __init__(self, record: TableRecord, source: Source | None = None, axes: tuple[Any, Any] | None = None) -> None:
        self.record, self._source = record, source
        self._rows: Any = axes[0] if axes else record.rows
        self._columns: Any = axes[1] if axes else record.columns

    @property
    def kind(self) -> TableKind:
        """What the entries were taken for: "measurements", "counts" or "genotypes"."""
        return self.record.kind

    @property
    def scores(self) -> "ArrayOrFrame":
        """Samples × rank, scaled for distances. For counts they are those of a sample of average depth."""
        return self._labelled(self.record.scores.copy(), self._rows, component_names(self.rank))

    @property
    def loadings(self) -> "ArrayOrFrame":
        """Variables × rank, with unit columns, by falling strength. A variable that was left out has zeros."""
        return self._labelled(self.record.components.vectors.copy(), self._columns, component_names(self.rank))

    @property
    def means(self) -> Array:
        """Each variable's mean, in which a noisy sample counts for less."""
        return self.record.means.copy()

    @property
    def scales(self) -> Array:
        """Each variable's noise over the geometric mean of them all: about 1 if they are alike, and 0 if left out."""
        return self.record.scales.copy()

    @property
    def overlaps(self) -> Array:
        """Rank × 2: the squared cosine with the truth of each component's scores, and of its loadings."""
        return self.record.overlaps.copy()

    @property
    def refined(self) -> Mask:
        """Rank × 2: whether a prior was learned for each component's scores, and for its loadings."""
        return self.record.refined.copy()

    @property
    def advice(self) -> str:
        """The verdict as a sentence on what to do."""
        return table_summary.ADVICE[self.verdict]

    @property
    def relatives(self) -> "pd.DataFrame":
        """Among genotypes, the pairs of close relatives that were found. One of each pair is projected, not fitted."""
        import pandas as pd

        found, names = self.record.relatives, self.record.rows or range(self.record.shape[0])
        first, second = ([names[row] for row in rows] for rows in found.pairs)
        return pd.DataFrame({"first": first, "second": second, "kinship": found.kinships})

    def transform(self, new_rows: "TableLike") -> "ArrayOrFrame":
        """Scores for more samples, on the same scale as `scores`. A row of the fitted table gets its own score.

        If both tables have names, variables are matched by name, and markers by their alleles too.

        Example:
            >>> fit.transform(table[250:]).shape
            (50, 2)
        """
        given = as_table(new_rows)
        rows = cast("pd.DataFrame", new_rows).index if library_of(new_rows) == "pandas" else given.rows
        scores = scores_of(given, self.record)
        return (
            scores if given.rows is None and given.columns is None else _frame(scores, rows, component_names(self.rank))
        )

    def to_dense(self) -> "ArrayOrFrame":
        """The denoised table, in the input's units, with its means and no gaps.

        Example:
            >>> fit.to_dense().shape
            (250, 40)
        """
        m, n = self.record.shape
        require_memory(8.0 * m * n, f"A dense {m:,} × {n:,} table", "Work with the scores and loadings instead.")
        return self._labelled(self.record.denoised(slice(None)), self._rows, self._columns)

    def blocks(self) -> Iterator[Array]:
        """The rows of `to_dense()` in order, a few megabytes at a time.

        Example:
            >>> sum(len(block) for block in fit.blocks())
            250
        """
        m, n = self.record.shape
        return (self.record.denoised(part) for part in runs(m, max(2**19 // n, 1)))

    def covariance(self, table: "TableLike | None" = None) -> "ArrayOrFrame":
        """The best estimate of the variables' covariance, from the samples. A loaded fit needs the table again.

        Example:
            >>> fit.covariance().shape
            (40, 40)
        """
        return self._labelled(self._estimate_from(table).covariance.copy(), self._columns, self._columns)

    def precision(self, table: "TableLike | None" = None) -> "ArrayOrFrame":
        """The inverse of `covariance()`.

        Example:
            >>> np.allclose(fit.precision() @ fit.covariance(), np.eye(40))
            True
        """
        return self._labelled(self._estimate_from(table).precision(), self._columns, self._columns)

    def summary(self) -> str:
        """What was found, how far to trust it and what to do next, and then a line for each component. It is the repr.

        Example:
            >>> fit.summary().splitlines()[0]
            'Rank 2 in a table of 250 samples by 40 variables.'
        """
        return table_summary.text(self.record)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the squared singular values, their noise edges and the components kept. Return the figure.

        Example:
            >>> fit.plot().savefig("spectrum.png")
        """
        from eigenspike.display import table_report

        return table_report.spectrum(self.record, ax)

    def _repr_html_(self) -> str:
        return table_summary.html(self.record)

    def _errors_of_guesses(self) -> dict[str, float]:
        from eigenspike.tables.price import errors_of_guesses

        return errors_of_guesses(self.record)

    def _page(self, groups: Any) -> str:
        from eigenspike.denoising.groups import in_row_order
        from eigenspike.display import table_report

        colours = None if groups is None else in_row_order(groups, self.record.rows, self.record.shape[0])
        return table_report.page(self.record, self.price(), colours, self._source)

    def _estimate_from(self, table: Any) -> "Estimate":
        if table is None:
            return self._own_estimate
        given = as_table(table)
        named = None not in (given.columns, self.record.columns)
        if given.values.shape[1] != self.record.shape[1] or (named and given.columns != self.record.columns):
            raise ValueError("This table has other columns than the fitted one. Pass that one, or fit this one.")
        return _covariance_of(given.values)

    @cached_property
    def _own_estimate(self) -> "Estimate":
        if self._source is None:
            raise ValueError("A saved fit does not hold its table. Pass it again, as in pca.covariance(table).")
        return _covariance_of(self._source)

    def _labelled(self, values: Array, rows: Any, columns: Any) -> "ArrayOrFrame":
        return values if self._rows is None and self._columns is None else _frame(values, rows, columns)


def _covariance_of(source: Source) -> "Estimate":
    from eigenspike.cleaning.samples import covariance_of_samples

    m, n = source.shape
    require_memory(24.0 * m * n, f"The covariance of {m:,} samples by {n:,} variables", "Fit fewer of either.")
    return covariance_of_samples(source.to_dense())


def _axes(table: Any, columns: Labels | None) -> tuple[Any, Any] | None:
    """A DataFrame's own index and columns, which keep their names and types."""
    if library_of(table) != "pandas" or columns is None:
        return None
    return table.index, table.columns if len(columns) == table.shape[1] else table.columns[table.columns.isin(columns)]


def _frame(values: Array, rows: Any, columns: Any) -> "pd.DataFrame":
    import pandas as pd

    index, header = (pd.Index(names) if isinstance(names, tuple) else names for names in (rows, columns))
    return pd.DataFrame(values, index, header, copy=False)
