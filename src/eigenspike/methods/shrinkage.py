"""The error of any estimate that puts weights on Y's extreme eigenvectors. Both papers' closed forms are this one."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.overlaps import axis_shares
from eigenspike.methods.results import Prediction
from eigenspike.model import AnyModel, TableModel
from eigenspike.theory.gram import principal_powers
from eigenspike.theory.outliers import Outlier, stands_out
from eigenspike.theory.tables import TableOutlier, table_threshold


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ShrinkagePrediction(Prediction):
    """The prediction for "bayes" and "spectral". The three terms add up to the mse."""

    weights: Array
    """The estimate's coefficient on each assumed component's eigenvector."""
    eigenvalues: Array
    """That eigenvector's eigenvalue: an outlier, or the edge of the bulk. For a table, a squared singular value."""
    inference_term: float
    """What the weights on outliers add; negative when they help."""
    overfitting_term: float
    """What the weights on noise add."""
    constant_term: float
    """‖X‖², the error of estimating zero."""
    alignment: float
    """⟨X, X̂⟩, the noise paper's M."""
    squared_norm: float
    """‖X̂‖², the noise paper's Q."""


def shrinkage_prediction(
    method: str,
    truth: AnyModel,
    assumed: AnyModel,
    pairs: Sequence[tuple[float, Outlier]] | Sequence[tuple[float, TableOutlier]],
    weights: Sequence[float],
    free_energy: float | None = None,
) -> ShrinkagePrediction:
    """mse = Σα² + Σw² − 2ΣwαC, for weights w on eigenpairs that have overlaps C with components of true powers α."""
    powers = principal_powers(truth)
    visible = _visible(truth, powers)
    alignment = on_signal = on_noise = 0.0
    inferred = overfitted = 0
    overlaps: list[Any] = []
    for place, weight in enumerate(weights):
        power, pair = pairs[place]
        if isinstance(pair, TableOutlier):
            overlaps.append((pair.row_overlap, pair.column_overlap) if weight else (0.0, 0.0))
        else:
            overlaps.append(pair.overlap if weight else 0.0)
        if weight and power in visible:
            inferred += 1
            on_signal += weight * weight
            alignment += weight * power * pair.overlap
        elif weight:
            overfitted += 1
            on_noise += weight * weight
    effective, constant, cosines = len(visible), sum([power * power for power in powers]), np.array(overlaps)
    if not truth.is_orthogonal:
        cosines *= axis_shares(truth, assumed).reshape(cosines.shape)
    return ShrinkagePrediction(
        method=method,
        mse=max(constant + on_signal - 2 * alignment, 0.0) + on_noise,
        overlaps=cosines,
        free_energy=free_energy,
        effective_rank=effective,
        inference_rank=inferred,
        overfitting_rank=effective + overfitted,
        weights=np.array([weight or 0.0 for weight in weights]),
        eigenvalues=np.array([pair.eigenvalue for _, pair in pairs]),
        inference_term=on_signal - 2 * alignment,
        overfitting_term=on_noise,
        constant_term=constant,
        alignment=alignment,
        squared_norm=on_signal + on_noise,
    )


def _visible(truth: AnyModel, powers: Sequence[float]) -> list[float]:
    """The powers that make an outlier."""
    law, scale = truth.noise, sqrt(truth.snr)
    if isinstance(truth, TableModel):
        threshold = table_threshold(law, truth.ratio)
        return [power for power in powers if scale * power > threshold]
    return [power for power in powers if stands_out(law, scale * power)]
