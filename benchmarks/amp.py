"""AMP and OAMP: predictions against runs and against published overlaps, and the speed of both."""

import argparse
import csv
from functools import partial
from itertools import product

import numpy as np
from harness import DATA, best_time, show

import eigenspike as es
from eigenspike.laws import Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.linalg.haar import Diagonal, LazyHaar, Rotated
from eigenspike.linalg.operator import LowRank, Sum
from eigenspike.methods.amp.starts import informed_start
from eigenspike.priors import Gaussian, Rademacher, Sparse, Spherical

LAWS = {"two-point": TwoPoint(), "uniform": Uniform(), "quartic": Quartic(0)}
PRIORS = {"spherical": Spherical(), "signs": Rademacher(), "20% sparse": Sparse(0.2)}
COSINE, STEPS = 0.6, 10


class Watched:
    """Y for a rank-one model of power 1, which notes the error of each iterate that it is asked to multiply.

    The eigenvalues are the law's quantiles, and the signal has norm 1 and is spread evenly over their eigenvectors.
    That keeps the limit, and takes out the fluctuation that a linear schedule would amplify at every step.
    """

    def __init__(self, truth, n, rng):
        nodes, masses = truth.noise.quadrature()
        order = np.argsort(nodes)
        eigenvalues = nodes[order][np.searchsorted(np.cumsum(masses[order]), (np.arange(n) + 0.5) / n)]
        self.n, self.errors, self.signal = n, [], _typical_component(truth.prior, n, rng)
        even = np.full((n, 1), n**-0.5)
        haar = LazyHaar(n, rng, known=(even, self.signal))
        self._matrix = Rotated(Sum(Diagonal(eigenvalues), LowRank(even, truth.strengths)), haar)

    def __matmul__(self, block):
        x = block.ravel() / np.sqrt(self.n)
        self.errors.append(1 + (x @ x) ** 2 - 2 * (x @ self.signal[:, 0]) ** 2)
        return self._matrix @ block


def _typical_component(prior, n, rng):
    if prior.is_gaussian:
        return prior.sample(n, 1, rng)
    entries = np.repeat(
        prior.mixture.means, np.diff(np.round(n * np.r_[0, np.cumsum(prior.mixture.masses)])).astype(int)
    )
    return (entries / np.linalg.norm(entries))[:, None]


def state_evolution_against_runs(n, trials, rng):
    """Each row is the worst of ten iterations, for a right and a wrong SNR under both tunings.

    Tuning from data never reads the assumed SNR, so one of those four is a repeat, and is left out.
    """
    for (law_name, law), (prior_name, prior), noise in product(LAWS.items(), PRIORS.items(), ("semicircle", "true")):
        truth, gaps, stderrs = es.Model([1], 4.5, law, prior), [], []
        for snr, tuning in ((4.5, "data"), (4.5, "schedule"), (5, "schedule")):
            assumed, runs = es.Model([1], snr, law if noise == "true" else Semicircle(), prior), []
            predicted = es.predict(truth, assumed, "amp", start=COSINE, iterations=STEPS, tuning=tuning)
            for _ in range(trials):
                matrix = Watched(truth, n, rng)
                start = informed_start(matrix.signal, COSINE, rng)
                es.estimate(matrix, assumed, "amp", start=start, iterations=STEPS + 1, tuning=tuning)
                runs.append(matrix.errors[1:] + [1.0] * (STEPS + 1 - len(matrix.errors)))
            gaps.append(np.abs(np.mean(runs, axis=0) - predicted.history["mse"]))
            stderrs.append(np.std(runs, axis=0, ddof=1) / np.sqrt(trials))
        worst = {"largest gap in mse": np.max(gaps), "largest stderr": np.max(stderrs)}
        yield {"noise": law_name, "prior": prior_name, "assumed noise": noise, **worst}


def settled_against_runs(n, trials, rng):
    """From the spectral start."""
    for (law_name, law), (prior_name, prior) in product(LAWS.items(), list(PRIORS.items())[1:]):
        truth, row = es.Model([1], 3, law, prior), {"noise": law_name, "prior": prior_name}
        gaussian = es.Model([1], 3, prior=prior)
        for name, assumed, method in (
            ("Gaussian AMP", gaussian, "amp"),
            ("AMP", truth, "amp"),
            ("OAMP", truth, "oamp"),
        ):
            run = es.simulate(truth, assumed, method=method, n=n, trials=trials, rng=rng)
            row[name] = f"{es.predict(truth, assumed, method).mse:.4f} / {run.mse:.4f} ± {run.mse_stderr:.4f}"
        yield row


def published_overlaps():
    with (DATA / "published" / "replica-overlaps.csv").open() as file:
        rows = list(csv.DictReader(file))
    gaps = {"away from the threshold": [], "just below it": []}
    for row in rows:
        prior, published = Gaussian() if row["prior"] == "gaussian" else Rademacher(), float(row["m"])
        ours = es.predict(es.Model([float(row["theta"])], 1, Quartic(float(row["mu"])), prior), method="oamp")
        gaps["just below it" if 1e-5 < published < 1e-3 else "away from the threshold"].append(
            ours.overlaps[0] - published
        )
    return [{"rows": name, "count": len(found), "largest gap": np.abs(found).max()} for name, found in gaps.items()]


def numpy_loop(matrix, start):
    """Gaussian AMP for signs, tuned from the data, as one would first write it."""
    previous, current, slope = 0, start, 0
    for _ in range(STEPS):
        x = matrix @ current - slope * previous
        variance = np.mean(current**2)
        gain = np.sqrt(max(np.mean(x**2) - variance, 0)) / variance
        previous, current = current, np.tanh(gain * x)
        slope = gain * np.mean(1 - current**2)
    return current


def dense_speed(sizes, rng):
    model = es.Model([1], 4, prior=Rademacher())
    for n in sizes:
        draw = model.sample(n, rng)
        start = informed_start(draw.vectors, COSINE, rng).vectors[:, 0]
        ours = partial(es.estimate, draw.matrix, model, "amp", start=start, iterations=STEPS)
        plain = numpy_loop(draw.matrix, start)
        disagreement = 1 - (ours().vectors[:, 0] @ plain) ** 2 / (plain @ plain)
        seconds, baseline = best_time(ours, 5), best_time(partial(numpy_loop, draw.matrix, start), 5)
        yield {"n": n, "ours, s": seconds, "NumPy, s": baseline, "ratio": baseline / seconds, "1 − cos²": disagreement}


def prediction_speed():
    for (law_name, law), (prior_name, prior) in zip(LAWS.items(), PRIORS.items(), strict=True):
        models = es.Model([1], 4, law, prior), es.Model([1], 3, prior=prior)
        seconds = best_time(partial(es.predict, *models, "amp", start=COSINE, iterations=STEPS))
        yield {"noise": law_name, "prior": prior_name, "seconds, with its baseline": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n", type=int, default=100_000, help="size of the matrix-free runs")
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--only", choices=["evolution", "settled", "speed"])
    arguments = parser.parse_args()
    rng, n, trials = np.random.default_rng(arguments.seed), arguments.n, arguments.trials
    if arguments.only in (None, "evolution"):
        title = f"State evolution against {trials} runs at n = {n:,}"
        show(title, list(state_evolution_against_runs(n, trials, rng)))
    if arguments.only in (None, "settled"):
        title = f"Where runs settle from the spectral start, at n = {n // 4:,}: predicted / measured mse"
        show(title, list(settled_against_runs(n // 4, trials, rng)))
        if DATA.is_dir():
            show("OAMP's fixed point against published replica overlaps", published_overlaps())
    if arguments.only in (None, "speed"):
        show("A ten-step prediction", list(prediction_speed()))
        show("Ten AMP steps on a dense matrix, preparation included", list(dense_speed((5_000, 10_000), rng)))


if __name__ == "__main__":
    main()
