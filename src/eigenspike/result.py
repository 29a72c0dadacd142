"""What the results of `denoise` and `pca` share."""

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from eigenspike.arrays import Array
from eigenspike.atomic import atomic_path
from eigenspike.denoising.records import Denoised
from eigenspike.denoising.verdict import Verdict
from eigenspike.files import saved
from eigenspike.tables.records import TableRecord

if TYPE_CHECKING:
    import pandas as pd

    from eigenspike.aliases import GroupsLike

Record = TypeVar("Record", Denoised, TableRecord)


class Result(ABC, Generic[Record]):
    """Some components, and how far to trust them."""

    record: Record

    @property
    def rank(self) -> int:
        """How many components there are: those that stand out from the noise, unless a rank was asked for."""
        return self.record.rank

    @property
    def strengths(self) -> Array:
        """Each component's true size, in the input's units. A symmetric matrix's are signed."""
        return self.record.components.strengths.copy()

    @property
    def weights(self) -> Array:
        """Each component's best coefficient in an estimate of the signal."""
        return self.record.components.weights.copy()

    @property
    def p_values(self) -> Array:
        """The chance that noise alone makes a component as large."""
        return self.record.components.p_values.copy()

    @property
    def support(self) -> Array:
        """How many variables each component rests on: 1/Σv⁴. A dense one with Gaussian entries has a third of them."""
        return self.record.components.support

    @property
    def relative_error(self) -> float:
        """The expected ‖X − X̂‖²/‖X‖² over the components found. It is not the error of the whole input."""
        return self.record.relative_error

    @property
    def verdict(self) -> Verdict:
        """Either "clear", or a word for why the model does not describe the input."""
        return self.record.verdict

    def price(self) -> "pd.DataFrame":
        """What truncation, the usual law of noise or a wrong rank would cost here, over the components found.

        Returns:
            A row for each way of estimating the signal. `mse` is its expected ‖X − X̂‖², `price` the excess over this
            fit's, and `relative_error` the mse over ‖X‖².

        Example:
            >>> print(fit.price().loc["this fit", "price"])
            0.0
        """
        import pandas as pd

        mse = pd.Series(self._errors_of_guesses()).rename_axis("estimate")
        table = pd.DataFrame({"mse": mse, "price": mse - mse["this fit"]})
        return table.assign(relative_error=mse / np.sum(self.strengths**2)) if self.strengths.any() else table

    def report(self, path: str | os.PathLike[str], groups: "GroupsLike | None" = None) -> None:
        """Write one self-contained HTML page: the answer, the input before and after, plots, and the details.

        Args:
            path: The file to write.
            groups: What orders the rows and colours the points: a group for each row in order, or a Series or a mapping
                by label. By default a matrix's are its `communities()`.

        Example:
            >>> fit.report("report.html")
        """
        page = self._page(groups)
        with atomic_path(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the factors, labels and the bulk's statistics, but not the input, as an npz for `load`.

        Example:
            >>> fit.save("fit.npz")
            >>> es.load("fit.npz").rank
            2
        """
        saved.save(self._to_save(), path)

    @abstractmethod
    def summary(self) -> str: ...

    def __repr__(self) -> str:
        return self.summary()

    def _to_save(self) -> Record:
        return self.record

    @abstractmethod
    def _errors_of_guesses(self) -> dict[str, float]: ...

    @abstractmethod
    def _page(self, groups: "GroupsLike | None") -> str: ...
