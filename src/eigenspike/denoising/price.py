"""What the usual guesses would cost on a fitted matrix, from the fit's own strengths and overlaps."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.noise import MODELS, Additive
from eigenspike.denoising.records import Components, Denoised
from eigenspike.laws import Empirical, Semicircle
from eigenspike.model import Model


def errors_of_guesses(record: Denoised) -> dict[str, float]:
    """The expected ‖X − X̂‖², over the components found, of this fit and of each alternative."""
    own, bulk, refinement = record.components, record.bulk, record.refinement
    plain = replace(own, overlaps=refinement.spectral_overlaps) if refinement and refinement.refined.any() else None
    # Eigenvalues are on the bulk's scale; this takes a weight there to the input's units.
    units = 1 / np.maximum(np.sum((own.vectors * record.scaling[:, None]) ** 2, axis=0), np.finfo(float).tiny)
    radius = max(bulk.upper_edge - bulk.mean, bulk.mean - bulk.lower_edge)
    guesses = {
        "truncation": own.eigenvalues * units,
        "Gaussian noise assumed": _gaussian_weights(record) * units * (own.weights != 0),
    }
    return priced(own, plain, guesses, (radius * np.mean(record.scaling[record.scaling > 0] ** -2)) ** 2)


def priced(own: Components, plain: Components | None, guesses: dict[str, Array], extra: float) -> dict[str, float]:
    """The errors of a fit, of its `plain` vectors if it was refined, and of those under each guess at the weights.

    `extra` is the squared size of the noise's first component.
    """
    found, errors = own.weights != 0, {"this fit": own.error()}
    if plain:
        errors["spectral shrinkage"] = plain.error(plain.strengths * plain.overlaps)
    errors |= {name: (plain or own).error(weights) for name, weights in guesses.items()}
    if found.any():
        errors["rank one too low"] = own.error(own.weights * (np.cumsum(found) < found.sum()))
    return errors | {"rank one too high": own.error() + float(extra)}


def _gaussian_weights(record: Denoised) -> Array:
    """The shrinkage of one who takes the bulk for a semicircle with the same mean and variance."""
    bulk, eigenvalues = record.bulk, record.components.eigenvalues
    if not bulk.variance:
        return eigenvalues - bulk.mean
    law, weights = Semicircle(bulk.mean, bulk.variance), np.zeros(len(eigenvalues))
    outside = (eigenvalues < law.edges[0]) | (eigenvalues > law.edges[1])
    weights[outside] = -law.hilbert(eigenvalues[outside]) / law.hilbert_derivative(eigenvalues[outside])
    return weights


def as_model(record: Denoised) -> Model:
    """The fitted strengths as powers at snr=1, in noise whose law is the bulk's."""
    if MODELS[record.kind] is not Additive:
        raise ValueError(
            f"A Model has additive noise, and this fit's kind is {record.kind!r}. Use fit.price() for the cost of "
            "wrong assumptions here, or denoise with kind='additive' if that describes the matrix."
        )
    strengths = record.components.strengths[record.components.strengths != 0]
    if not len(strengths):
        raise ValueError("This fit found no component, and a Model needs one. Build es.Model with powers of your own.")
    return Model(powers=strengths.tolist(), snr=1, noise=Empirical(record.bulk.nodes, record.bulk.masses))
