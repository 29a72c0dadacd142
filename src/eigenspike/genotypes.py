"""The calls in a PLINK .bed file, left on disk until a block of markers is asked for."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices

MISSING_CALL = -127


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Samples × markers: the copies, 0, 1 or 2, of each marker's first allele."""

    bed: Any  # from bed_reader.open_bed
    places: Indices  # of the markers among the file's
    chromosomes: NDArray[np.str_]
    positions: NDArray[np.int64]

    ndim: ClassVar[int] = 2
    dtype: ClassVar[np.dtype[np.int8]] = np.dtype(np.int8)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bed.iid_count, len(self.places)

    def markers(self, chosen: slice | Indices) -> NDArray[np.int8]:
        """Samples × these markers, each marker contiguous, with `MISSING_CALL` where there is no call."""
        return np.asarray(self.bed.read(np.s_[:, self.places[chosen]], dtype="int8", order="F"))

    def toarray(self) -> Array:
        """Every call in memory, with NaN for the missing ones."""
        return np.asarray(self.bed.read(np.s_[:, self.places], dtype="float64"))
