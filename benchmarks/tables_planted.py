"""Tables with a planted signal, each drawn at a random size, shape, rank and strength."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter


class Planted(NamedTuple):
    table: np.ndarray
    signal: np.ndarray  # with the offsets
    rank: int


def shape(rng):
    """Tall or wide, from 30 to 2,000 a side."""
    m, n = np.exp(rng.uniform(np.log([100, 30]), np.log([2000, 400]))).astype(int)
    return (m, n) if rng.random() < 2 / 3 or n < 60 else (n, m)


def low_rank(rng, m, n, rank, weakest=1.8, strongest=8.0):
    """Strengths are in units of the threshold (mn)^¼ of white noise with unit variance."""
    strengths = np.exp(rng.uniform(np.log(weakest), np.log(strongest), rank)) * (m * n) ** 0.25
    left, right = (np.linalg.qr(rng.standard_normal((size, rank)))[0] for size in (m, n))
    return left * strengths @ right.T


def in_units(rng, signal, noise, rank):
    units, offsets = 10 ** rng.uniform(-3, 3, signal.shape[1]), rng.normal(0, 30, signal.shape[1])
    return Planted((signal + noise + offsets) * units, (signal + offsets) * units, rank)


def white(rng, rank):
    m, n = shape(rng)
    signal = low_rank(rng, m, n, rank)
    return Planted(signal + rng.standard_normal((m, n)), signal, rank)


def units(rng, rank):
    m, n = shape(rng)
    return in_units(rng, low_rank(rng, m, n, rank), rng.standard_normal((m, n)), rank)


def loud_samples(rng, rank):
    m, n = shape(rng)
    noise, count = rng.standard_normal((m, n)), rng.integers(1, 6)
    noise[rng.choice(m, count, replace=False)] *= rng.uniform(3, 30, (count, 1))
    return in_units(rng, low_rank(rng, m, n, rank), noise, rank)


def heavy_tailed_samples(rng, rank):
    """Multivariate t: a sample's signal is as much larger as its noise."""
    m, n = shape(rng)
    freedom = rng.uniform(2.5, 5)
    sizes = np.sqrt(freedom / rng.chisquare(freedom, (m, 1)))
    return in_units(rng, sizes * low_rank(rng, m, n, rank), sizes * rng.standard_normal((m, n)), rank)


def heavy_tailed_entries(rng, rank):
    m, n = shape(rng)
    return in_units(rng, low_rank(rng, m, n, rank), rng.standard_t(3, (m, n)) / 3**0.5, rank)


def autocorrelated(rng, rank):
    """The signal is raised with the threshold, which the noise's peak of power sets."""
    m, n = shape(rng)
    memory = rng.uniform(0.3, 0.8)
    noise = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.standard_normal((m + 50, n)), axis=0)[50:]
    return in_units(rng, low_rank(rng, m, n, rank) * ((1 + memory) / (1 - memory)) ** 0.5, noise, rank)


def a_fifth_missing(rng, rank):
    planted = units(rng, rank)
    planted.table[rng.random(planted.table.shape) < 0.2] = np.nan
    return planted


def late_listings(rng, rank):
    """Up to half of the columns start late, after up to four fifths of the rows."""
    m, n = shape(rng)
    planted = in_units(rng, low_rank(rng, m, n, rank, 2.0, 20.0), rng.standard_normal((m, n)), rank)
    starts = rng.uniform(0, 0.8, n) * m * (rng.random(n) < rng.uniform(0.1, 0.5))
    planted.table[np.arange(m)[:, None] < starts] = np.nan
    return planted


def poisson(rng, rank):
    """Samples of uneven depth from rank + 1 types, each with its own profile."""
    m, n = shape(rng)
    depths, levels = rng.lognormal(0, 0.5, (m, 1)), rng.lognormal(rng.uniform(0, 2), 1, n)
    change = rng.uniform(2.5, 6) * np.sqrt((rank + 1) / np.mean(levels) / np.sqrt(m * n))
    profiles = levels * np.exp(change * rng.standard_normal((rank + 1, n)))
    means = depths * profiles[np.arange(m) % (rank + 1)]
    return Planted(rng.poisson(means), means, rank)


def few_variables(rng, rank):
    """From four to six variables a component, each loading on one of them, as in a questionnaire."""
    m, n = rng.integers(200, 5000), max(rank, 2) * rng.integers(4, 7)
    loadings = rng.uniform(0.6, 1.5, n) * (np.arange(n) % max(rank, 1) == np.arange(rank)[:, None])
    return in_units(rng, rng.standard_normal((m, rank)) @ loadings, rng.standard_normal((m, n)), rank)


def few_samples(rng, rank):
    m, n = max(rank, 2) * rng.integers(4, 9), rng.integers(500, 5000)
    return in_units(rng, low_rank(rng, m, n, rank, 2.5), rng.standard_normal((m, n)), rank)


def all_at_once(rng, rank):
    planted = heavy_tailed_samples(rng, rank)
    m, n = planted.table.shape
    planted.table[rng.random((m, n)) < 0.05] = np.nan
    planted.table[np.arange(m)[:, None] < rng.uniform(0, 0.6, n) * m * (rng.random(n) < 0.2)] = np.nan
    return planted


KINDS = [white, units, loud_samples, heavy_tailed_samples, heavy_tailed_entries, autocorrelated]
KINDS += [a_fifth_missing, late_listings, poisson, few_variables, few_samples, all_at_once]


def genotypes(rng, samples, markers, populations, fst=0.02):
    """Balding and Nichols's model, as int8; and each sample's population."""
    ancestral, groups = rng.uniform(0.05, 0.5, markers), np.arange(samples) % populations
    frequencies = rng.beta(ancestral * (1 - fst) / fst, (1 - ancestral) * (1 - fst) / fst, (populations, markers))
    calls = np.zeros((samples, markers), np.int8)
    for row, group in zip(calls, groups, strict=True):
        row += (rng.random((2, markers), np.float32) < frequencies[group]).sum(axis=0, dtype=np.int8)
    return calls, groups
