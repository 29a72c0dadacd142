"""How many Lanczos steps a spectrum needs: enough to show every clear component, and more only for a marginal one."""

import logging

import numpy as np

from eigenspike.denoising.outliers import Doubt, HypothesisTest, Outliers
from eigenspike.denoising.spectrum import TOLERANCE, Spectrum, lanczos_spectrum
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.lanczos import Lanczos, may_hide_copies, private_stream
from eigenspike.linalg.operator import Operator

log = logging.getLogger("eigenspike")

# A component this many times the threshold is always found. Its share of the basis starts at 1/√n and grows by that
# factor each step, until its residual is a thirtieth of the bulk's width.
# In the largest matrices, where those steps take most of the time, the promise is weaker.
WEAKEST, WEAKEST_IF_HUGE, _HUGE = 1.25, 1.4, 500_000
# A marginal component is resolved while work·size is below this, which costs about as much as LAPACK's largest job.
# A likely one is resolved in any matrix of up to this many rows; beyond them the outline misses few.
_MARGINAL_WORK, _MARGINAL_ROWS = 3e9, 8000
# Many components, close together, pass for a tail until the last is resolved. This basis resolves over a hundred.
_MOST_CROWDED = 400
_BASIS_ENTRIES, _BASIS_SIZE = 4e8, 2000


def search(
    operator: Operator,
    width: int,
    test: HypothesisTest,
    work: float | None = None,
    degree: int = 1,
    loud: float = np.inf,
) -> tuple[Spectrum, Outliers]:
    """The spectrum and its outliers. If they do not converge within the limits on the basis, the verdict says so.

    `work` is the entries that one product reads, if that is not n². A Gram operator is of `degree` 2 in its table, so
    each step does the work of two. While no edge is in sight, values beyond `loud` times the median are resolved.
    """
    n, rng = operator.n, private_stream(test.settings.rng)
    run = Lanczos(operator, rng.standard_normal((n, width)), rng)
    work, growth = work or n * n, (WEAKEST if n < _HUGE else WEAKEST_IF_HUGE) ** degree
    steps = fewest = round(np.log(30 * np.sqrt(n)) / np.log(growth))
    while True:
        log.info("Lanczos steps %d to %d", run.steps + 1, run.steps + steps)
        run.advance(steps, spare=0 if run.steps else steps // 3)
        spectrum = lanczos_spectrum(run, n, test.rounding.relative)
        outliers = test.outliers(spectrum)
        wanted = np.concatenate([outliers.signal, outliers.inside])
        found = len(wanted) >= (test.settings.rank or 0) and spectrum.converged[wanted].all()
        copies = _may_hide_copies(spectrum, outliers, run.width, test.rounding.relative)
        # Each outlier takes a vector or two of the basis that would have gone to the search.
        short = fewest + 2 * len(outliers.signal) // run.width - run.steps
        cheap = work * run.size < _MARGINAL_WORK or run.steps < 1.4 * fewest
        likely = outliers.doubt is Doubt.STRONG and n <= _MARGINAL_ROWS and work <= n * n
        worthwhile = likely or (cheap and outliers.doubt is not Doubt.NONE)
        crowded = outliers.verdict is Verdict.EDGELESS and run.size < _MOST_CROWDED
        worthwhile |= crowded and bool((spectrum.values[~spectrum.converged] > loud * abs(spectrum.median)).any())
        pursued = worthwhile and 3 * run.size < n and run.size < _BASIS_SIZE
        if found and not copies and short <= 0 and not pursued:
            return spectrum, outliers
        if run.size > min(n / 3, _BASIS_ENTRIES / n, _BASIS_SIZE):
            return spectrum, outliers.converged_part(spectrum)
        steps = max(3, short, run.steps // (4 if pursued else 10))
        if copies:
            run.widen(run.width)
            steps = 2 if outliers.verdict is Verdict.EXACT else fewest


def _may_hide_copies(spectrum: Spectrum, outliers: Outliers, width: int, rounding: float) -> bool:
    values = spectrum.values[outliers.signal[spectrum.converged[outliers.signal]]]
    return may_hide_copies(values, width, TOLERANCE**2 * np.abs(values - spectrum.median).min(initial=1e300) + rounding)
