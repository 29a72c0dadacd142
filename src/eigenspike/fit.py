"""`denoise`, and the fit that it returns."""

import os
import sys
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.atomic import atomic_path
from eigenspike.denoising import cleaning, validation
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.pipeline import denoise_matrix
from eigenspike.denoising.records import Denoised, Kind, Settings
from eigenspike.denoising.verdict import ADVICE, Verdict
from eigenspike.display import summary
from eigenspike.files import saved
from eigenspike.labelled import Labelled, Labels
from eigenspike.linalg.checks import survey_checked
from eigenspike.linalg.matrices import as_stored, labels_of
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.stored import Dense, Stored

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from eigenspike.model import Model


def denoise(
    matrix: Any,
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
        matrix: An array, DataFrame, SciPy sparse matrix, LinearOperator, memmap, Dask array or PyTorch tensor, or
            what `read` returns. NaN means missing. It is never changed.
        kind: How noise enters: "additive", "covariance" or "counts". By default the matrix decides.
        rank: How many components to return. By default, as many as stand out from the noise.
        refine: Whether to learn the components' priors and the law of the noise's entries, where that helps.
        false_alarm: The accepted chance of finding a component in pure noise.
        rng: The seed of the random start vectors and samples.
        n_samples: How many independent samples are behind a covariance, if you know.
        noise_level: The standard deviation of an entry's additive noise, if you know.
    """
    stored, labels = _unpack(matrix)
    record = denoise_matrix(stored, labels, Settings(kind, rank, false_alarm, rng, refine, n_samples, noise_level))
    return Fit(record, stored, matrix.index if _is_frame(matrix) else None)


def load(path: str | os.PathLike[str]) -> "Fit":
    """Open a fit written by `Fit.save`."""
    return Fit(saved.load(path))


class Fit:
    """The signal in a matrix, and how far to trust it. Tables come as DataFrames if the matrix had labels."""

    def __init__(self, record: Denoised, matrix: Stored | None = None, index: "pd.Index[Any] | None" = None) -> None:
        self.record, self._matrix, self._index = record, matrix, index

    @property
    def kind(self) -> Kind:
        return self.record.kind

    @property
    def rank(self) -> int:
        return self.record.rank

    @property
    def components(self) -> Any:
        """n × rank, with unit columns, by falling |strength|."""
        return self._by_component(self.record.components.vectors)

    @property
    def strengths(self) -> Array:
        """Each component's true size: signed, in the input's units."""
        return self.record.components.strengths.copy()

    @property
    def weights(self) -> Array:
        """Each component's best coefficient in an estimate of the signal."""
        return self.record.components.weights.copy()

    @property
    def overlaps(self) -> Array:
        """Each component's squared cosine with the truth."""
        return self.record.components.overlaps.copy()

    @property
    def p_values(self) -> Array:
        """The chance that noise alone makes a component as large."""
        return self.record.components.p_values.copy()

    @property
    def support(self) -> Array:
        """How many rows each component rests on: 1/Σv⁴. A dense one with Gaussian entries has a third of them."""
        return self.record.components.support

    @property
    def relative_error(self) -> float:
        """The expected ‖X − X̂‖²/‖X‖² over the components found. It is not the error of the whole matrix."""
        return self.record.relative_error

    @property
    def verdict(self) -> Verdict:
        """Either "clear", or a word for why the model does not describe this matrix."""
        return self.record.verdict

    @property
    def advice(self) -> str:
        """The verdict as a sentence on what to do."""
        return ADVICE[self.verdict]

    @property
    def refined(self) -> np.ndarray:
        """Whether each component was refined."""
        refinement = self.record.refinement
        return np.zeros(self.rank, bool) if refinement is None else refinement.refined.copy()

    @property
    def deviations(self) -> Any:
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

    def to_dense(self) -> Any:
        """The low-rank signal, in the input's units."""
        return self._square(LowRank(self.record.components.vectors, self.weights).to_dense())

    def embedding(self) -> Any:
        """n × rank, ready for clustering: each component times √|weight|.

        A component that was asked for but lies in the noise has no weight. It is as long as the weakest that has, or
        as one at the threshold if that is shorter.
        """
        return self._by_component(self.record.components.vectors * np.sqrt(self.record.lengths))

    def cleaned(self, matrix: Any = None) -> Any:
        """The best estimate of the whole matrix. A loaded fit needs the matrix again."""
        return self._square(cleaning.cleaned(self.record, self._fitted(matrix)))

    def validate(self, replicate: Any, matrix: Any = None) -> float:
        """The squared distance from `cleaned()` to an independent copy, over the raw matrix's. Below 1 is a gain."""
        other, labels = _unpack(replicate)
        rows = validation.shared_rows(self.record.labels, self.record.n, labels, other.n)
        copy, fitted = Gappy.of(other), self._fitted(matrix)
        survey_checked(Dense(copy.values), labels, pack=False)
        return validation.replicate_error(cleaning.cleaned(self.record, fitted), fitted, copy, rows)

    def price(self) -> "pd.DataFrame":
        """What truncation, assumed Gaussian noise or a wrong rank would cost here, over the components found."""
        import pandas as pd

        from eigenspike.denoising.price import errors_of_guesses

        mse = pd.Series(errors_of_guesses(self.record)).rename_axis("estimate")
        table = pd.DataFrame({"mse": mse, "price": mse - mse["this fit"]})
        return table.assign(relative_error=mse / np.sum(self.strengths**2)) if self.strengths.any() else table

    def summary(self) -> str:
        return summary.text(self.record)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The spectrum, its noise edges and the components kept."""
        from eigenspike.display import plots

        return plots.spectrum(self.record, ax)

    def plot_priors(self) -> "Figure":
        """The law learnt for each component's entries."""
        from eigenspike.display import plots

        return plots.priors(self.record)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from eigenspike.display import report

        page = report.page(self.record, self.embedding(), self.price())
        with atomic_path(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the factors, labels and the bulk's statistics, but not the matrix, as an npz for `load`."""
        saved.save(self.record, path)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return summary.html(self.record)

    def _fitted(self, matrix: Any) -> Gappy:
        stored = self._matrix if matrix is None else _unpack(matrix)[0]
        if stored is None:
            raise ValueError("A saved fit does not hold its matrix. Pass it again, as in fit.cleaned(matrix).")
        return cleaning.fitted_matrix(self.record, stored)

    def _by_component(self, values: Array) -> Any:
        return self._labelled(values.copy(), [f"component_{number + 1}" for number in range(self.rank)])

    def _square(self, values: Array) -> Any:
        return self._labelled(values, None)

    def _labelled(self, values: Array, columns: list[str] | None) -> Any:
        if self.record.labels is None:
            return values
        import pandas as pd

        index = pd.Index(self.record.labels) if self._index is None else self._index
        return pd.DataFrame(values, index, index if columns is None else columns, copy=False)


def _unpack(matrix: Any) -> tuple[Stored, Labels | None]:
    if isinstance(matrix, Labelled):
        return as_stored(matrix.values), matrix.labels
    return as_stored(matrix), labels_of(matrix)


def _is_frame(matrix: Any) -> bool:
    return "pandas" in sys.modules and isinstance(matrix, sys.modules["pandas"].DataFrame)
