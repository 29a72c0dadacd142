"""Tables whose truth is known, and what the tests measure on them."""

import numpy as np


def spiked(rng, m, n, strengths, left=None, right=None):
    """Unit noise and a signal; strengths are in units of the threshold, (mn)^¼. Returns the table and the signal."""
    left, right = (
        rng.standard_normal((size, len(strengths))) if given is None else given
        for given, size in ((left, m), (right, n))
    )
    signal = (
        left / np.linalg.norm(left, axis=0) * strengths @ (right / np.linalg.norm(right, axis=0)).T * (m * n) ** 0.25
    )
    return signal + rng.standard_normal((m, n)), signal


def error(estimate, signal):
    """Relative and squared, about the columns' means."""
    estimate, signal = (values - values.mean(axis=0) for values in (np.asarray(estimate), signal))
    return np.sum((estimate - signal) ** 2) / np.sum(signal**2)


def counts(rng, m, n, types, level=2.0, change=0.4):
    """Poisson counts of uneven depth, their means, and each row's type."""
    groups = np.arange(m) % types
    profiles = level * rng.lognormal(0, 1, n) * np.exp(change * rng.standard_normal((types, n)))
    means = rng.lognormal(0, 0.5, (m, 1)) * profiles[groups]
    return rng.poisson(means), means, groups


def calls(rng, m, n, populations, drift=0.08):
    """Genotypes as floats, and each row's population."""
    groups = np.arange(m) % populations
    frequencies = np.clip(rng.uniform(0.15, 0.85, n) + drift * rng.standard_normal((populations, n)), 0.01, 0.99)
    return rng.binomial(2, frequencies[groups]).astype(float), groups


def children(rng, mother, father, count):
    return sum(rng.binomial(1, parent / 2, (count, len(parent))) for parent in (mother, father)).astype(float)


def write_bed(path, genotypes, names=None, first="A", second="C"):
    from bed_reader import to_bed

    m, n = genotypes.shape
    properties = {
        "fid": [f"family{i}" for i in range(m)],
        "iid": [f"person{i}" for i in range(m)],
        "sid": [f"rs{j}" for j in range(n)] if names is None else names,
        "chromosome": ["1"] * n,
        "bp_position": np.arange(1, n + 1),
        "allele_1": np.broadcast_to(first, n),
        "allele_2": np.broadcast_to(second, n),
    }
    to_bed(path, np.ascontiguousarray(genotypes), properties=properties)
    return path
