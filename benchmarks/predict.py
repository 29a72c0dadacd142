"""How closely predictions follow the papers and dense matrices, and how long one takes."""

import argparse
import sys
from dataclasses import replace
from math import sqrt
from pathlib import Path

import numpy as np
from harness import best_time, show

import eigenspike as es
from eigenspike import laws, priors
from eigenspike.theory.outliers import outliers

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import printed_formulas as printed

CLOSED = [laws.Semicircle(), laws.Uniform(), laws.Quartic(0), laws.MarchenkoPastur(0.25), laws.TwoPoint()]


def against_the_papers(rng, count=10_000):
    named = {"semicircle": CLOSED[0], "uniform": CLOSED[1], "marchenko-pastur": CLOSED[3], "two-point": CLOSED[4]}
    gaps = []
    for _ in range(count):
        alpha, beta, true_snr, snr = model = printed.random_rank_model(rng)
        truth, assumed = es.Model(alpha, true_snr), es.Model(beta, snr)
        spherical, gaussian = es.predict(truth, assumed), es.predict(truth, replace(assumed, prior=priors.Gaussian()))
        name = rng.choice(list(named))
        one = es.Model([1], true_snr, named[name]), es.Model([1], snr)
        bayes, spectral = es.predict(*one), es.predict(*one, "spectral")
        m, q = printed.equation_9(name, true_snr, snr)
        optimal, mismatched = printed.spectral_errors(name, true_snr, snr)
        gaps.append(
            {
                "rank paper, Theorem 8": spherical.mse - sum(printed.theorem_8(*model)),
                "rank paper, Theorem 12": spherical.free_energy - printed.theorem_12(*model),
                "rank paper, Theorem 13": gaussian.mse - sum(printed.theorem_13(*model)),
                "noise paper, Theorem 1": bayes.mse / 2 - (1 - 2 * m + q) / 2,
                "noise paper, (11) squared": bayes.overlaps[0] - (m / sqrt(q) if q else 0),
                "noise paper, OptSpec": spectral.baseline.mse / 2 - optimal,
                "noise paper, GauSpec": spectral.mse / 2 - mismatched,
            }
        )
    return [{"formula": key, "models": count, "largest gap": max(abs(gap[key]) for gap in gaps)} for key in gaps[0]]


def against_the_numeric_route(law):
    numeric = laws.Empirical(law.edges) if law == laws.TwoPoint() else laws.FromDensity(law.density, law.edges)
    lower, upper = law.edges
    gaps = np.logspace(-6, 3, 19)
    outside = np.r_[upper + gaps, lower - gaps]
    inside = np.r_[lower + gaps[:12], upper - gaps[:12], np.linspace(lower, upper, 50)[1:-1]]
    h = np.outer(np.clip(law.edge_hilberts, -30, 30), [1e-6, 0.01, 0.5, 0.99, 1 - 1e-6]).ravel().tolist()
    measures = {
        "H": lambda law: law.hilbert(outside),
        "H′": lambda law: law.hilbert_derivative(outside),
        "H(x + i0)": lambda law: law.boundary_hilbert(inside),
        "R, overlap, ∫R": lambda law: np.array([law.invert(point) for point in h]),
        "κ₁ … κ₆₀": lambda law: law.free_cumulants(60),
    }
    return {"law": law} | {
        name: float(np.max(abs(measure(numeric) - measure(law)) / np.maximum(abs(measure(law)), 1)))
        for name, measure in measures.items()
    }


def against_dense_matrices(law, rng, n=1000, trials=10):
    model, ends, runs = es.Model([4, 2.5, -2], 1, law), [-1, -2, 0], []
    for _ in range(trials):
        draw = model.sample(n, rng)
        values, vectors = np.linalg.eigh(draw.matrix)
        runs.append([values[ends], np.einsum("ij,ij->j", vectors[:, ends], draw.vectors) ** 2])
    gaps = abs(np.mean(runs, axis=0) - np.array([(pair.eigenvalue, pair.overlap) for pair in outliers(model)]).T)
    errors = np.std(runs, axis=0, ddof=1) / sqrt(trials)
    names = ("eigenvalue gap", "its standard error", "overlap gap", "its standard error ")
    worst = [table[row, gaps[row].argmax()] for row in (0, 1) for table in (gaps, errors)]
    return {"law": law} | dict(zip(names, worst, strict=True))


def time_of_one(law, rng, count=1000):
    """Every model is new, so that no cache helps. The time includes the baseline and the free energy."""
    row = {"law": law}
    for name, powers, assumed in (
        ("rank 1", [1], es.Model([1], 3)),
        ("rank 3, assumed 5", [2, 1.5, 1], es.Model([2, 1.5, 1, 1, 0.2], 3)),
        ("the same, Gaussian prior", [2, 1.5, 1], es.Model([2, 1.5, 1, 1, 0.2], 3, prior=priors.Gaussian())),
    ):
        batches = [[es.Model(powers, snr, law) for snr in rng.uniform(0.3, 9, count)] for _ in range(3)]
        seconds = best_time(lambda b=batches, a=assumed: [es.predict(truth, a) for truth in b.pop()])
        row[f"{name} (µs)"] = round(seconds / count * 1e6)
    return row


def phase_diagram(law):
    snrs = np.linspace(0.05, 10, 200)
    grid = [(true_snr, snr) for true_snr in snrs for snr in snrs]
    seconds = best_time(lambda: [es.predict(es.Model([1], a, law), es.Model([1], b)) for a, b in grid], repeats=1)
    return {"law": law, "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    numeric = [laws.FromDensity(lambda x: x * (3 - x) ** 2, (0, 3)), laws.Empirical(CLOSED[2].sample(100_000, rng))]
    show("Against the formulas as printed", against_the_papers(rng))
    show("Closed forms against the numeric route, to 1e-6 from the edges", list(map(against_the_numeric_route, CLOSED)))
    show("Rank 3 against dense matrices, n = 1,000", [against_dense_matrices(law, rng) for law in CLOSED + numeric])
    show("One Bayes prediction", [time_of_one(law, rng) for law in CLOSED + numeric])
    show("A 200 × 200 phase diagram", [phase_diagram(law) for law in (CLOSED[1], numeric[0])])


if __name__ == "__main__":
    main()
