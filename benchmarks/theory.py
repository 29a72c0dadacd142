"""The Bayes limit, thresholds, tables and block state evolution: against references, dense runs and the clock."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import best_time, run_parts, show

import eigenspike as es
from eigenspike import laws, priors

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from dense_experiments import KINDS, dense_error, random_case

# The spinodal and information thresholds of a sparse prior, by its density, to three digits.
REFERENCE = {0.01: (0.210, 0.229), 0.02: (0.366, 0.393), 0.05: (0.721, 0.747)}


def thresholds(rng):
    rows = []
    for density, reference in REFERENCE.items():
        found = es.thresholds(es.Model([1], prior=priors.Sparse(density)))
        gap = np.abs(np.divide([found.spinodal, found.information], reference) - 1).max()
        rows.append({"density": density, "spinodal": found.spinodal, "information": found.information, "gap": gap})
    show("Thresholds, and their largest relative gap from the reference", rows)


def limit(rng, count=40):
    slopes, settled, unsettled = [], [], []
    for _ in range(count):
        prior, snr = priors.Sparse(10 ** rng.uniform(-2, 0)), rng.uniform(0.1, 4)
        below, at, above = (es.predict(es.Model([1], snr + step, prior=prior)) for step in (-1e-5, 0, 1e-5))
        slopes.append(1 + 4 * (above.free_energy - below.free_energy) / 2e-5 - at.mse)
        model = es.Model([1], snr, prior=prior)
        if not any(low < snr < high for low, high in es.thresholds(model).hard):
            amp = es.predict(model, method="amp")
            (settled if amp.converged else unsettled).append(amp.mse - at.mse)
    gaps = {"I-MMSE": slopes, "AMP, outside the hard phase": settled, "the same, cut off at 100 steps": unsettled}
    rows = [{"against": key, "models": len(row), "largest gap": np.abs(row).max()} for key, row in gaps.items() if row]
    show("The Bayes limit's mse", rows)


def dense(rng, n=600, models=4, trials=12):
    rows = []
    for kind in KINDS:
        scores, gaps = [], []
        for _ in range(models):
            case = random_case(kind, rng)
            errors = [dense_error(case, n, rng) for _ in range(trials)]
            gap = np.mean(errors) - es.predict(*case.models(), case.method, **case.options).mse
            scores.append(abs(gap) * np.sqrt(trials) / np.std(errors, ddof=1))
            gaps.append(abs(gap) / np.sum(np.square(case.powers)))
        shown = " ".join(f"{score:.1f}" for score in sorted(scores))
        rows.append({"prediction": kind, "gaps, in standard errors": shown, "largest, over Σα²": max(gaps)})
    show(f"Predictions against {trials} independent dense runs at n = {n}, on {models} random models each", rows)


def speed(rng):
    gapped = laws.Mixture([laws.Semicircle(0.5, 0.04), laws.Semicircle(2, 0.04)])
    structured = {"row_prior": priors.Rademacher(), "column_prior": priors.Sparse(0.1)}
    settings = {
        "white": partial(es.TableModel, [2], 0.5),
        "white, square": partial(es.TableModel, [2], 1),
        "gapped": partial(es.TableModel, [2], 0.5, noise=gapped),
        "white, signs and 10% sparse": partial(es.TableModel, [2], 0.5, **structured),
        "white, rank 5": partial(es.TableModel, [4, 3, 2.5, 2, 1.5], 0.5),
    }
    rows = []
    for name, build in settings.items():
        truth, row = build(), {"noise": name}
        plain = es.TableModel(truth.powers, truth.ratio, 1.2)
        for method in ("spectral", "bayes"):
            # Each call has an SNR of its own, so that no cache answers it.
            fresh = [build(snr) for snr in rng.uniform(1, 2, 601)]
            es.predict(fresh.pop(), plain, method)
            seconds = best_time(lambda: [es.predict(fresh.pop(), plain, method) for _ in range(200)])  # noqa: B023
            row[f"predict {method}, µs"] = seconds / 200 * 1e6
        for method in ("spectral", "bayes", "amp") if truth.rank == 1 else ("spectral",):
            assumed = truth if method == "amp" and truth.is_white else plain
            es.simulate(truth, assumed, method, n=1000, trials=1)
            row[f"{method} trial, s"] = best_time(partial(es.simulate, truth, assumed, method, n=10**6, trials=1), 2)
        rows.append(row)
    show("A table's prediction with its baseline, and a trial at a million rows", rows)


if __name__ == "__main__":
    run_parts(__doc__, thresholds, limit, dense, speed)
