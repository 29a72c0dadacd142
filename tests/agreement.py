"""Experiments that reach every route, and how far a route's trials lie from the dense experiment's."""

import numpy as np

import eigenspike as es
from eigenspike.laws import Empirical, MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.priors import Discrete, Gaussian, Rademacher, Sparse

_SIGNS = es.Model([1], 4, Uniform(), Rademacher())
_MIXED = es.Model([2, 1, -1.5], 2, Semicircle(0.3, 0.7), Sparse(0.3))
_TIED = es.Model([1, 1], 3, TwoPoint(), Gaussian())
_LOPSIDED = es.Model([1], 5, Semicircle(), Discrete([0, 1], [0.7, 0.3]))
_LUMPY = es.Model([1], 2, Empirical([-1, -0.2, 0.4, 0.5, 1.1]))

# The route, the truth, the assumed model, the method and its options.
EXPERIMENTS = {
    "spectral, uniform": ("reduced", _SIGNS, _SIGNS, "spectral", {}),
    "spectral, both signs": ("reduced", _MIXED, es.Model([2, 1, 1, -1], 4), "spectral", {}),
    "spectral, two-point ties": ("reduced", _TIED, es.Model([1, 1, 1], 3), "spectral", {}),
    "Bayes, uniform": ("resolvent", _SIGNS, es.Model([1], 3), "bayes", {}),
    "Bayes, negative": ("resolvent", _MIXED, es.Model([-1], 2, prior=Gaussian()), "bayes", {}),
    "Bayes, rank 3": ("spectrum", _TIED, es.Model([1, 1, 0.7], 3, prior=Gaussian()), "bayes", {"sweeps": 16}),
    "Bayes, both signs": ("spectrum", _MIXED, es.Model([2, -1], 2), "bayes", {"sweeps": 16}),
    "AMP, linear": ("reduced", _LUMPY, es.Model([1], 2), "amp", {"iterations": 3, "start": 0.5}),
    "AMP, signs": ("lazy Haar", _SIGNS, _SIGNS, "amp", {"iterations": 3}),
    "AMP, lopsided": ("lazy Haar", _LOPSIDED, _LOPSIDED, "amp", {"iterations": 3, "start": 0.4}),
    "AMP, rank 3": ("lazy Haar", _MIXED, _MIXED, "amp", {"iterations": 2}),
    "OAMP, quartic": ("lazy Haar", *[es.Model([1], 4, Quartic(0), Rademacher())] * 2, "oamp", {"iterations": 2}),
    "OAMP, Gaussian": ("reduced", *[es.Model([1], 4, MarchenkoPastur(0.5), Gaussian())] * 2, "oamp", {}),
}


def discrepancies(name, n, trials, seed):
    """The route taken, and its largest gap from the dense experiment in mean and in spread, in standard errors.

    The spread is the mean distance from the median, which stays well behaved under heavy tails.
    """
    _, truth, assumed, method, options = EXPERIMENTS[name]
    runs = [
        es.simulate(truth, assumed, method, n=n, trials=trials, rng=[seed, dense], dense=bool(dense), **options)
        for dense in (0, 1)
    ]
    samples = [run.trials.filter(regex="mse|overlap").to_numpy() for run in runs]
    spreads = [np.abs(sample - np.median(sample, axis=0)) for sample in samples]
    return runs[0].route, _gap(*samples), _gap(*spreads)


def _gap(first, second):
    error = np.sqrt((first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1)) / len(first))
    return float(np.max(np.abs(first.mean(axis=0) - second.mean(axis=0)) / (error + 1e-12)))
