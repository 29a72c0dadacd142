"""The compiled loop for large graphs. Importing this module imports Numba."""

import numpy as np

from eigenspike.linalg.compiled import kernel
from eigenspike.linalg.kernels import Buffer


@kernel
def scale_rows(
    starts: Buffer, columns: Buffer, values: Buffer, scaling: Buffer, start: int, stop: int, scaled: Buffer
) -> None:
    for i in range(start, stop):
        for index in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            scaled[index] = values[index] * (scaling[i] * scaling[np.uintp(columns[index])])
