"""`denoise` for a correlation whose samples are at hand.

In the plain correlation a loud sample is a component like any other, and gaps make the noise uneven. So the components
are taken from the correlation of the evened table.
"""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.pipeline import denoise_matrix, require_valid
from eigenspike.denoising.records import Denoised, Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Labels, Table
from eigenspike.linalg.checks import survey_checked
from eigenspike.linalg.stored import Dense, Stored
from eigenspike.tables.intake import as_table
from eigenspike.tables.preparation import prepared
from eigenspike.tables.refit import Refit, refit


def denoise_correlation(matrix: Stored, table: Table, labels: Labels | None, settings: Settings) -> Denoised:
    """The table has a column for each row of the matrix. If its samples add nothing, the matrix is fitted as it is."""
    require_valid(settings, matrix.n)
    if settings.kind not in ("auto", "covariance") or (survey := survey_checked(matrix, labels)) is None:
        return denoise_matrix(matrix, labels, settings)
    table = as_table(table)
    first = prepared(table, "measurements")[0]
    with first.store.own_threads():
        fitted = refit(table.values, first, Settings(false_alarm=settings.false_alarm, rng=settings.rng))
    evened, in_time = fitted.evened, fitted.triplets.verdict is Verdict.CORRELATED
    if in_time and settings.rank is None:
        settings = replace(settings, rank=fitted.triplets.rank)
    if evened.counts[1] == matrix.n and (evened.store.has_gaps or np.ptp(evened.variances[0])):
        record = denoise_matrix(Dense(_evened_correlation(fitted)), labels, replace(settings, kind="covariance"))
        record = replace(record, fingerprint=survey.image)
    else:
        record = denoise_matrix(matrix, labels, settings)
    return replace(record, verdict=Verdict.CORRELATED) if in_time else record


def _evened_correlation(fitted: Refit) -> Array:
    """The noise that gaps add stays on the diagonal, above 1, so that the other entries keep their size."""
    evened = fitted.evened
    rows = evened.table.product(0, np.eye(evened.counts[1]))
    gram, shares = rows.T @ rows, evened.coverage.shares
    noises = np.minimum(fitted.triplets.level * evened.counts[0], gram.diagonal())
    deviations = np.sqrt(gram.diagonal() - noises * (1 - shares[1] * shares[0][evened.kept[0]].mean()))
    return np.asarray(gram / np.outer(deviations, deviations))
