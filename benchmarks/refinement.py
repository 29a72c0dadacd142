"""What refinement gains over every spectral method, that it does no harm elsewhere, and what it costs."""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
from harness import DATA, best_time, show
from peers import peer_weights
from scipy.sparse.linalg import eigsh

import eigenspike as es
from eigenspike.laws import Semicircle, Uniform
from eigenspike.linalg.operator import LowRank
from eigenspike.priors import Gaussian, Rademacher, Sparse

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from planted import NOISES, PRIORS, fit_error, plant

CASES = [
    ("Gaussian", "signs", Rademacher(), [2]),
    ("Gaussian", "5% sparse", Sparse(0.05), [1.5]),
    ("Gaussian", "20% sparse", Sparse(0.2), [-2]),
    ("Gaussian", "signs", Rademacher(), [3, -2]),
    ("Gaussian", "Gaussian", Gaussian(), [2]),
    ("uniform", "signs", Rademacher(), [2]),
    ("uniform", "5% sparse", Sparse(0.05), [1.5]),
    ("uniform", "20% sparse", Sparse(0.2), [2]),
    ("uniform", "Gaussian", Gaussian(), [2]),
    ("Laplace entries", "Gaussian", Gaussian(), [1.5]),
]


def bayes_limit(noise, prior, strengths):
    """Optimal AMP's fixed point for each component. Laplace entries have twice a Gaussian's information."""
    law, information = Uniform() if noise == "uniform" else Semicircle(), 2 if noise == "Laplace entries" else 1
    models = [es.Model([1], information * strength**2, law, prior) for strength in strengths]
    return np.average([es.predict(model, model, "oamp").mse for model in models], weights=np.square(strengths))


def draw(noise, prior, strengths, n, rng):
    if noise == "Laplace entries":
        return plant("gaussian", "laplace entries", strengths, n, rng)
    sample = es.Model(strengths, 1, Uniform() if noise == "uniform" else Semicircle(), prior).sample(n, rng)
    return sample.matrix, sample.factors


def spectral_errors(matrix, signal):
    """The peers' thresholds, on singular values from one decomposition; and the best weight for every eigenvector."""
    values, vectors = np.linalg.eigh(matrix)
    best = (vectors.T @ signal.vectors) ** 2 @ signal.weights
    weights = {"oracle spectral": best} | peer_weights(values)
    return {name: 1 + each @ (each - 2 * best) / signal.inner(signal) for name, each in weights.items()}


def ten_cases(rng, draws, n=2000):
    rows = []
    for noise, name, prior, strengths in CASES:
        trials = []
        for _ in range(draws):
            matrix, signal = draw(noise, prior, strengths, n, rng)
            fit = es.denoise(matrix)
            trials.append(
                {"refined": fit_error(fit, signal), "claimed": fit.relative_error} | spectral_errors(matrix, signal)
            )
        case = {"noise": noise, "signal": name, "strengths": strengths, "Bayes": bayes_limit(noise, prior, strengths)}
        means = {key: np.mean([trial[key] for trial in trials]) for key in trials[0]}
        rows.append(case | means | {"refined, ±": np.std([trial["refined"] for trial in trials], ddof=1) / draws**0.5})
    methods = ("Bayes", "refined", "oracle spectral", "optht", "ScreeNOT")
    overall = {key: np.exp(np.mean(np.log([row[key] for row in rows]))) for key in methods}
    ratios = {key: value / overall["oracle spectral"] for key, value in overall.items()}
    rows += [{"noise": "geometric mean"} | overall, {"noise": "over the oracle's"} | ratios]
    show(f"Relative error at n = {n:,}, over {draws} draws", rows)


def no_harm(rng, draws):
    """The change in the true error that refinement brings, for each prior, in its best and worst setting."""
    noises = [*(noise for noise in NOISES if noise != "cauchy entries"), "covariance"]
    shapes = [(200, [2]), (200, [4, 3, 3]), (250, [6, 4, 3, 3, 2])]
    rows = []
    for prior in ("skewed", "positive", "three-level", "uniform", "heavy-tailed", "unequal blocks", "blurred blocks"):
        changes = {}
        for noise, (n, strengths) in product(noises, shapes):
            planted = [plant(prior, noise, strengths, n, rng) for _ in range(draws)]
            pairs = [[fit_error(es.denoise(y, refine=refine), x) for refine in (False, True)] for y, x in planted]
            changes[f"{noise}, n = {n}, rank {len(strengths)}"] = np.diff(pairs).mean()
        worst = max(changes, key=changes.get)
        summary = {"median change": np.median(list(changes.values())), "worst change": changes[worst], "where": worst}
        rows.append({"signal": prior, "settings": len(changes)} | summary)
    show(f"Refined less spectral error, over {draws} draws a setting", rows)


def hapmap():
    replicate, rows = es.read(DATA / "hapmap3" / "even_chr.grm.bin"), []
    for name, refine in product(("odd_500snps", "odd_chr"), (False, True)):
        fit = es.denoise(es.read(DATA / "hapmap3" / f"{name}.grm.bin"), refine=refine)
        counts = {"rank": fit.rank, "refined": int(fit.refined.sum()), "wild entries": len(fit.wild_entries)}
        rows.append({"matrix": name, "refine": refine} | counts | {"replicate error": fit.validate(replicate)})
    show("HapMap, against the even chromosomes", rows)


def speed(rng, n=10_000):
    noise, rows = NOISES["gaussian"](rng, n), []
    for prior in ("gaussian", "signs", "sparse", "unequal blocks"):
        vectors = PRIORS[prior](rng, n, 5)
        signal = LowRank(vectors / np.linalg.norm(vectors, axis=0), np.array([4, 3, 2.5, 2, 1.45]))
        matrix = signal.to_dense() + noise
        fit = es.denoise(matrix)
        ours, theirs = best_time(lambda y=matrix: es.denoise(y)), best_time(lambda y=matrix: eigsh(y, 5, which="LA"), 2)
        seconds = {"denoise, s": ours, "eigsh, s": theirs, "times faster": theirs / ours}
        rows.append({"signal": prior, "rank": fit.rank, "error": fit_error(fit, signal)} | seconds)
    show(f"The default call at n = {n:,}, beside eigsh told the rank", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=8)
    parser.add_argument("--only", choices=["cases", "harm", "hapmap", "speed"])
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    if options.only in (None, "cases"):
        ten_cases(generator, options.draws)
    if options.only in (None, "harm"):
        no_harm(generator, options.draws)
    if options.only in (None, "hapmap") and DATA.is_dir():
        hapmap()
    if options.only in (None, "speed"):
        speed(generator)
