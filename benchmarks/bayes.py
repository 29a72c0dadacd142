"""The posterior mean at finite n: against brute force, against its limit, and its cost beside `eigh`."""

import argparse
import sys
from pathlib import Path

import numpy as np
from harness import best_time, show

import eigenspike as es
from eigenspike.laws import Quartic, TwoPoint, Uniform
from eigenspike.methods.bayes.weights import posterior_weights
from eigenspike.priors import Gaussian, Spherical

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from posterior_oracles import importance_sampled_mean

PRIORS = (Spherical(), Gaussian())
# A regime, its truth, and the assumed powers and SNR.
REGIMES = [
    ("matched", es.Model([1.5, 1], 4), [1.5, 1], 4),
    ("rank too low", es.Model([1.5, 1], 4), [1.5], 4),
    ("rank too high", es.Model([1.5, 1], 4), [1.5, 1, 1], 4),
    ("outlier ignored", es.Model([1.5, 1], 4), [1], 0.05),
    ("no outlier, overfitting", es.Model([1], 0.25), [1], 4),
    ("no outlier, cautious", es.Model([1], 0.25), [1], 0.25),
    ("uniform noise", es.Model([1], 4, Uniform()), [1], 2),
    ("two-point noise", es.Model([1], 0.8, TwoPoint()), [1], 4),
    ("quartic noise, overfitting", es.Model([1], 0.1, Quartic(0)), [1], 9),
]


def against_brute_force(powers, prior, rng):
    assumed = es.Model(powers, 1.5, prior=prior)
    matrix = assumed.sample(5, rng).matrix
    means = [importance_sampled_mean(matrix, powers, 1.5, prior == Gaussian(), rng) for _ in range(5)]
    expected = np.mean(means, axis=0)
    gap = np.linalg.norm(es.estimate(matrix, assumed, rng=rng).to_dense() - expected)
    noise = np.linalg.norm(np.std(means, axis=0)) / 2
    scale = 100 / np.linalg.norm(expected)
    return {"powers": powers, "prior": prior, "gap (%)": gap * scale, "brute force's own error (%)": noise * scale}


def against_the_limit(rng, n, trials):
    """The estimate is diagonal in Y's eigenbasis, so one `eigh` serves every assumed model."""
    spectra, rows = {}, []
    for regime, truth, powers, snr in REGIMES:
        if truth not in spectra:
            spectra[truth] = [spectrum_and_signal(truth.sample(n, rng)) for _ in range(trials)]
        row = {"regime": regime}
        for prior in PRIORS:
            assumed, errors = es.Model(powers, snr, prior=prior), []
            for eigenvalues, diagonal in spectra[truth]:
                weights = posterior_weights(eigenvalues, assumed, rng).weights
                errors.append(np.sum(np.square(truth.powers)) + weights @ (weights - 2 * diagonal))
            row[f"{prior} limit"] = f"{es.predict(truth, assumed).mse:.3f}"
            row[f"{prior} measured"] = f"{np.mean(errors):.3f} ± {np.std(errors, ddof=1) / np.sqrt(trials):.3f}"
        rows.append(row)
    return rows


def spectrum_and_signal(draw):
    """Y's eigenvalues, and the diagonal of X in its eigenbasis."""
    eigenvalues, vectors = np.linalg.eigh(draw.matrix)
    return eigenvalues, (vectors.T @ draw.vectors) ** 2 @ draw.factors.weights


def costs(rng, n):
    matrix = es.Model([2, 1.5, 1], 2).sample(n, rng).matrix
    eigh, rows = best_time(lambda: np.linalg.eigh(matrix)), []
    for powers in ([2], [2, 1.5, 1, 1, 1], [1] * 5, [0.3, 0.2, 0.2, 0.1, 0.1]):
        for prior in PRIORS:
            assumed, results = es.Model(powers, 2, prior=prior), []
            seconds = best_time(lambda a=assumed, r=results: r.append(es.estimate(matrix, a)), repeats=2)
            measured = {"seconds": seconds, "times eigh": seconds / eigh, "error": results[0].monte_carlo_error}
            rows.append({"powers": powers, "prior": prior, **measured, "converged": results[0].converged})
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n", type=int, default=2000)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    rng, n = np.random.default_rng(arguments.seed), arguments.n
    small = [against_brute_force(powers, prior, rng) for powers in ([1], [1, 0.5], [1, 1]) for prior in PRIORS]
    show("Against importance sampling from the prior, n = 5", small)
    show(f"Mean squared error against its limit, n = {n:,}", against_the_limit(rng, n, arguments.trials))
    show(f"Cost of the whole estimate, n = {n:,}", costs(rng, n))


if __name__ == "__main__":
    main()
