"""The Bayes limit of a model in Gaussian noise, under any priors."""

import numpy as np

from eigenspike.methods.results import Prediction
from eigenspike.model import AnyModel, TableModel
from eigenspike.theory.bayes_limit import bayes_limit, limit_free_energy
from eigenspike.theory.gram import require_orthogonal


def limit_prediction(truth: AnyModel) -> Prediction:
    """Each component at its own limit. Orthogonal ones are taken to be as hard together as they are alone."""
    require_orthogonal(truth, "the Bayes limit")
    ratio, variance = (truth.ratio, 1.0) if isinstance(truth, TableModel) else (1.0, truth.noise.variance)
    levels = (truth.strengths**2 / variance).tolist()
    components = list(zip(truth.sides[0], truth.sides[-1], levels, strict=True))
    overlaps = np.array([bayes_limit(rows, columns, ratio, level).overlaps for rows, columns, level in components])
    mse = float(np.square(truth.powers) @ (1 - overlaps[:, 0] * overlaps[:, 1]))
    if isinstance(truth, TableModel):
        return Prediction(method="bayes", mse=mse, overlaps=overlaps)
    free_energy = sum(limit_free_energy(prior, level) for prior, _, level in components)
    return Prediction(method="bayes", mse=mse, overlaps=overlaps[:, 0], free_energy=free_energy)
