"""The loud components, from a few Lanczos steps and untested. They are all that the scales and the fill turn on."""

import numpy as np

from eigenspike.denoising.spectrum import Spectrum
from eigenspike.linalg.lanczos import Lanczos
from eigenspike.linalg.operator import Operator

# A Ritz value is taken if it is this many times the edge of white noise, has at most this many times one eigenvalue's
# share of the start, and leaves in the residual at most this share of the bulk's deviation.
LOUD, _LIGHT, _ROUGH = 1.5, 12.0, 0.3


def loud_part(
    gram: Operator, trace: float, ratio: float, width: int, rng: np.random.Generator, least: float = 0.0
) -> Spectrum:
    """A rough spectrum, in which the loud values are those marked as converged. `ratio` is the table's, below 1.

    None is loud unless the largest has a share of the trace of at least `least`.
    """
    run, edge = Lanczos(gram, rng.standard_normal((gram.n, width)), rng), (1 + np.sqrt(ratio)) ** 2
    run.advance(2)
    while True:
        run.advance(1 + run.steps // 8)
        ritz = run.ritz()
        values, residuals = ritz.values[::-1], ritz.residuals[::-1]
        rests = (trace - np.cumsum(values)) / (gram.n - 1 - np.arange(len(values)))
        loud = (values > LOUD * edge * rests) & (ritz.masses[::-1] < _LIGHT / gram.n) & (values[0] >= least * trace)
        count = int(np.argmin(np.append((loud & (residuals**2 < _ROUGH * values * rests * ratio**0.5))[:-2], False)))
        # A block of vectors can lag behind loud values that it has yet to meet, which shows in the next one's residual.
        if (not loud[count] and residuals[count] < values[count] / 2) or run.size > gram.n / 3:
            break
    rest = len(values) - count
    counts = np.append(ritz.masses[:rest] / ritz.masses[:rest].sum() * (gram.n - count), np.ones(count))
    return Spectrum(ritz.values, counts, np.arange(len(counts)) >= rest, lambda chosen: run.vectors(ritz, chosen))
