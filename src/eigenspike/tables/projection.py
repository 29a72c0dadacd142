"""Scores for rows that were not fitted, on the scale of those that were.

A fitted row's own noise has pulled the loadings toward it, and a new row's has not, so plain projections of new rows
fall short. Regression on the loadings' posterior means has no such bias. The rows' prior is then applied, as it was to
the fitted rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.priors.channel import Mixture
from eigenspike.tables.completion import normal_equations
from eigenspike.tables.noise import TableNoise
from eigenspike.tables.records import GroupPrior, Projector, RowPrior
from eigenspike.tables.sources import Coding
from eigenspike.tables.stores import Store, divided

PROBES = 8
# Rows are the same if their fingerprints agree to this share of the noise. Two unrelated ones do so once in 10¹⁴ pairs.
_SAME_ROW = 0.03
# Rows whose noise is within this factor of each other's share a posterior's precision.
_LEVEL = 2**0.25


@dataclass(frozen=True, eq=False)
class Columns:
    """A fit's columns, in the order of some table's and in its store's coding."""

    levels: Array
    variances: Array
    basis: Array
    probes: Array

    @classmethod
    def of(cls, projector: Projector, means: Array, coding: Coding, places: Indices, flipped: np.ndarray) -> Self:
        """`places` gives each column's place in the fit, or −1. A flipped one counts the marker's other allele."""
        used = (places >= 0) & (projector.variances[places] > 0)
        signs = (np.where(flipped, -1.0, 1.0) * used)[:, None]
        levels = np.where(used, np.where(flipped, 2 - means[places], means[places]) - coding.centres, 0) / coding.units
        return cls(
            levels,
            projector.variances[places] * used,
            projector.basis[places] * signs,
            projector.probes[places] * signs,
        )


def fingerprints(store: Store, columns: Columns, noise: TableNoise) -> Array:
    """A few random projections of each row, which tell it from any other."""
    offset = np.ones((store.shape[0], 1)), columns.levels[:, None] * (not noise.sized)
    store.fill(offset)
    return store.product(0, columns.probes) - offset[1].T @ columns.probes


def fitted_places(fitted: Array, prints: Array) -> Indices:
    """Which fitted row each of these fingerprints is, or −1."""
    from scipy.spatial import KDTree

    tree = KDTree(fitted, balanced_tree=False, compact_nodes=False)
    places = tree.query(prints, p=np.inf, distance_upper_bound=_SAME_ROW)[1]
    return np.where(places < len(fitted), places, -1)


def project(store: Store, columns: Columns, projector: Projector, noise: TableNoise) -> Array:
    """Each row's scores."""
    (m, n), used = store.shape, (columns.variances > 0).astype(np.float64)
    store.fill((np.zeros((m, 0)), np.zeros((n, 0))))
    seen, precisions = store.seen_product(0, used), divided(used, columns.variances)
    sizes = divided(store.product(0, used), store.seen_product(0, columns.levels)) if noise.sized else np.ones(m)
    moments, products = normal_equations(store, 0, np.column_stack([columns.levels, columns.basis]), precisions)
    products, moments = products[:, 1:] - sizes[:, None] * moments[:, 1:, 0], moments[:, 1:, 1:]
    # A ridge steadies the rows with few entries. The shrinkage that it brings is undone, and left to the prior.
    shares = np.maximum(seen / np.count_nonzero(projector.variances), 1e-12)
    noises = np.diag(projector.prior.noise) + 1e-12
    whole = divided(projector.basis**2, projector.variances[:, None]).sum(axis=0) + np.finfo(float).tiny
    coefficients = np.linalg.solve(moments + np.diag(noises * whole), products[..., None])[..., 0]
    coefficients *= 1 + noises / shares[:, None]
    store.fill(offset := (sizes[:, None], columns.levels[:, None]))
    squares = store.squares((np.ones(m), precisions), offset)[0]
    freedom, modelled = np.maximum(seen - len(noises), 1), noise.row_variances(sizes)
    residuals = np.maximum(squares - np.vecdot(coefficients, products), 0)
    variances = modelled * projector.row_law.moderated(residuals / freedom / modelled, freedom)
    gains = np.sqrt(shares / variances)
    means = posterior_means(projector.prior, coefficients * gains[:, None], gains * sizes)
    return divided(means * projector.lengths, (gains * sizes)[:, None])[:, projector.shown]


def posterior_means(prior: RowPrior, observed: Array, loudness: Array) -> Array:
    sizes = (np.maximum(loudness, 1e-12) / prior.usual) ** prior.power
    sources, noise = observed @ prior.mixing, prior.mixing.T @ prior.noise @ prior.mixing
    means = sources / (1 + np.diag(noise) / sizes[:, None] ** 2)
    for group in prior.groups:
        change = _mixture_means(group, sources[:, group.members], noise, sizes) - means[:, group.members]
        means[:, group.members] += group.trust * change
    return np.asarray(means @ np.linalg.inv(prior.mixing))


def _mixture_means(group: GroupPrior, observed: Array, noise: Array, sizes: Array) -> Array:
    mixture, precision = (
        Mixture(group.masses, group.means, group.variances),
        np.linalg.inv(noise[np.ix_(group.members, group.members)]),
    )
    steps, means = np.round(2 * np.log(sizes) / np.log(_LEVEL)), np.empty(observed.shape)
    for step in np.unique(steps):
        rows, sharper = steps == step, precision * _LEVEL**step
        means[rows] = mixture.posterior(observed[rows] / sizes[rows, None] @ sharper, sharper).mean * sizes[rows, None]
    return means
